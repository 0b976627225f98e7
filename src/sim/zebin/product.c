#include "sim/zebin/product.h"

#include <strings.h>

#define IP_VERSION(architecture, release, revision) ((architecture) << 22 | (release) << 14 | (revision))

/* clang-format off */
static const SimProduct gpus[] = {
    {.hw = SIM_XEHPC, .key = "xehpc", .name = "Data Center GPU Max 1550, one stack", .ocloc_device = "pvc",
     .product_family = 1271, .core_family = 0xC08, .ip_version = IP_VERSION(12, 60, 7), .pci_id = 0x0BD5,
     .family_ip_mask = IP_VERSION(0x3FFu, 0xFFu, 0), .grf_bytes = 64, .native_simd = 16,
     .slices = 4, .cores_per_slice = 16, .eus_per_core = 8, .threads_per_eu = 8, .megahertz = 1600,
     .slm_bytes = 128 << 10, .cache_megabytes = 192, .memory_gigabytes = 64, .gigabytes_per_second = 1000,
     .has_f64 = true, .has_2d_blocks = true},
    {.hw = SIM_XE2, .key = "xe2", .name = "Arc B580", .ocloc_device = "bmg",
     .product_family = 1274, .core_family = 0xC09, .ip_version = IP_VERSION(20, 1, 0), .pci_id = 0xE20B,
     .family_ip_mask = IP_VERSION(0x3FFu, 0, 0), .grf_bytes = 64, .native_simd = 16,
     .slices = 5, .cores_per_slice = 4, .eus_per_core = 8, .threads_per_eu = 8, .megahertz = 2850,
     .slm_bytes = 128 << 10, .cache_megabytes = 18, .memory_gigabytes = 12, .gigabytes_per_second = 456,
     .has_f64 = true, .has_2d_blocks = true},
    {.hw = SIM_XE3, .key = "xe3", .name = "Panther Lake, 12 cores", .ocloc_device = "ptl",
     .product_family = 1300, .core_family = 0x1E00, .ip_version = IP_VERSION(30, 0, 4), .pci_id = 0xB080,
     .family_ip_mask = IP_VERSION(0x3FFu, 0, 0), .grf_bytes = 64, .native_simd = 16,
     .slices = 2, .cores_per_slice = 6, .eus_per_core = 8, .threads_per_eu = 10, .megahertz = 2500,
     .slm_bytes = 128 << 10, .cache_megabytes = 16, .memory_gigabytes = 16, .gigabytes_per_second = 150,
     .integrated = true, .has_f64 = true, .has_2d_blocks = true},
    {.hw = SIM_XEHPG, .key = "xehpg", .name = "Arc A770", .ocloc_device = "dg2",
     .product_family = 1270, .core_family = 0xC07, .ip_version = IP_VERSION(12, 55, 8), .pci_id = 0x56A0,
     .family_ip_mask = IP_VERSION(0x3FFu, 0xFFu, 0), .grf_bytes = 32, .native_simd = 8,
     .slices = 8, .cores_per_slice = 4, .eus_per_core = 16, .threads_per_eu = 8, .megahertz = 2400,
     .slm_bytes = 64 << 10, .cache_megabytes = 16, .memory_gigabytes = 16, .gigabytes_per_second = 560},
};
/* clang-format on */

const SimProduct *sim_product_find(const char *key)
{
    for (size_t i = 0; i < sizeof gpus / sizeof *gpus; i++)
        if (!strcasecmp(gpus[i].key, key))
            return &gpus[i];
    return NULL;
}
