/* Builds a launch from a kernel's arguments and an ND-range, as Intel's driver does. */
#ifndef XEJIT_SIM_ZEBIN_PAYLOAD_H
#define XEJIT_SIM_ZEBIN_PAYLOAD_H

#include "sim/zebin/zebin.h"

/* Compilers index private memory by the hardware thread's position in sr0, which stays below this. */
enum { PAYLOAD_HARDWARE_THREADS = 1 << 15 };

typedef struct PayloadArgument {
    void *value;              /* ZEBIN_ARG_VALUE */
    size_t bytes;             /* of the value, or of local memory */
    uint64_t address;         /* ZEBIN_ARG_POINTER: null, or within `allocation` */
    SimAllocation allocation; /* what the pointer may reach */
} PayloadArgument;

typedef struct PayloadRange {
    uint32_t dimensions, offset[3], groups[3], local_size[3];
} PayloadRange;

typedef struct Payload {
    SimLaunch launch; /* points into this struct; the caller adds the allocations and options */
    uint8_t cross_thread_data[ZEBIN_MAX_CROSS_THREAD_BYTES];
    SimAllocation surfaces[ZEBIN_MAX_SURFACES];
} Payload;

/* Static and dynamic together. */
uint64_t payload_slm_bytes(const ZebinKernel *kernel, const PayloadArgument *arguments);
uint32_t payload_max_group_size(const SimProduct *gpu, const ZebinKernel *kernel);
void payload_build(Payload *payload, const Zebin *zebin, const ZebinKernel *kernel,
                   const PayloadArgument *arguments, const PayloadRange *range, SimAllocation private_memory);

#endif
