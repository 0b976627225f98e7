/* The GPUs that the simulator can be, as a driver and a binary identify them. */
#ifndef XEJIT_SIM_ZEBIN_PRODUCT_H
#define XEJIT_SIM_ZEBIN_PRODUCT_H

#include "sim/sim.h"

typedef struct SimProduct {
    SimHw hw;
    const char *key, *name, *ocloc_device;
    uint32_t product_family, core_family, ip_version, pci_id;
    uint32_t family_ip_mask; /* the bits of a binary's IP version that must match */
    uint32_t grf_bytes, native_simd;
    uint32_t slices, cores_per_slice, eus_per_core, threads_per_eu, megahertz;
    uint32_t slm_bytes, cache_megabytes, memory_gigabytes, gigabytes_per_second;
    bool integrated, has_f64, has_2d_blocks;
} SimProduct;

/* NULL if `key` names none. */
const SimProduct *sim_product_find(const char *key);

#endif
