#include "ir/target.h"

#include <string.h>

#define IP_VERSION(architecture, release, revision) ((architecture) << 22 | (release) << 14 | (revision))

static const Target targets[HW_COUNT] = {
    [HW_XEHPC] = {.hw = HW_XEHPC,
                  .name = "xehpc",
                  .ip_versions = {12, 60, 60}, /* 12.61 has no dpas */
                  .core_family = 0xC08,
                  .grf_bytes = 64,
                  .simd = 16,
                  .eus_per_core = 8,
                  .threads_per_eu = {8, 4},
                  .tokens = {16, 32},
                  .flags = 8,
                  .slm_bytes = 128 * 1024,
                  .core_slm_bytes = 128 * 1024,
                  .bank_run = 1,
                  .denormal_controls = 0x4C0,
                  .releases_payload_early = true,
                  .has_block_2d = true,
                  .has_int64 = true,
                  .has_tf32 = true},
    [HW_XE2] = {.hw = HW_XE2,
                .name = "xe2",
                .ip_versions = {20, 1, 4},
                .core_family = 0xC09,
                .grf_bytes = 64,
                .simd = 16,
                .eus_per_core = 8,
                .threads_per_eu = {8, 4},
                .tokens = {16, 32},
                .flags = 8,
                .slm_bytes = 128 * 1024,
                .core_slm_bytes = 128 * 1024,
                .bank_run = 1,
                .denormal_controls = 0x400004C0,
                .reuses_stale_multiplier = true,
                .has_block_2d = true,
                .has_int64 = true,
                .has_tf32 = true},
    [HW_XE3] = {.hw = HW_XE3,
                .name = "xe3",
                .ip_versions = {30, 0, 5},
                .core_family = 0x1E00,
                .grf_bytes = 64,
                .simd = 16,
                .eus_per_core = 8,
                .threads_per_eu = {8, 4},
                .tokens = {32, 32},
                .flags = 8,
                .slm_bytes = 128 * 1024,
                .core_slm_bytes = 128 * 1024,
                .bank_run = 1,
                .denormal_controls = 0x400004C0,
                .reuses_stale_multiplier = true,
                .has_block_2d = true,
                .has_int64 = true,
                .has_tf32 = true},
    [HW_XEHPG] = {.hw = HW_XEHPG,
                  .name = "xehpg",
                  .ip_versions = {12, 55, 57},
                  .core_family = 0xC07,
                  .grf_bytes = 32,
                  .simd = 8,
                  .eus_per_core = 16,
                  .threads_per_eu = {8, 4},
                  .tokens = {16, 16},
                  .flags = 4,
                  .slm_bytes = 64 * 1024,
                  .core_slm_bytes = 128 * 1024,
                  .bank_run = 2,
                  .denormal_controls = 0x4C0,
                  .lacks_macl = true,
                  .has_short_swsb = true,
                  .math_takes_token = true,
                  .fuses_eus = true,
                  .needs_clean_exit = true},
};

const Target *target_of(Hw hw)
{
    return &targets[hw];
}

const Target *target_named(const char *name)
{
    for (Hw hw = 0; hw < HW_COUNT; hw++)
        if (strcmp(targets[hw].name, name) == 0)
            return &targets[hw];
    return NULL;
}

/* Drivers give architecture << 22 | release << 14 | revision. Older ones, which predate Xe2, gave
 * 12 << 16 | n << 8 | is_discrete, where n is 8 for XeHPC and 7 for XeHPG. The integrated XeHPG has no dpas.
 */
const Target *target_with_ip_version(uint32_t version)
{
    unsigned architecture = version >> 22, release = version >> 14 & 0xFF;
    if (version == (12 << 16 | 8 << 8 | 1))
        return &targets[HW_XEHPC];
    if (version == (12 << 16 | 7 << 8 | 1))
        return &targets[HW_XEHPG];
    for (Hw hw = 0; hw < HW_COUNT; hw++) {
        const IpVersions *known = &targets[hw].ip_versions;
        if (architecture == known->architecture && release >= known->first_release &&
            release <= known->last_release)
            return &targets[hw];
    }
    return NULL;
}

const char *early_stepping(uint32_t version)
{
    static const struct {
        uint32_t first, first_good;
        const char *name;
    } steppings[] = {{IP_VERSION(12, 55, 0), IP_VERSION(12, 55, 4), "DG2-G10 before B0 (12.55.4)"},
                     {IP_VERSION(12, 56, 0), IP_VERSION(12, 56, 4), "DG2-G11 before B0 (12.56.4)"},
                     {IP_VERSION(12, 60, 0), IP_VERSION(12, 60, 7), "Ponte Vecchio before C0 (12.60.7)"}};
    for (size_t i = 0; i < sizeof steppings / sizeof *steppings; i++)
        if (version >= steppings[i].first && version < steppings[i].first_good)
            return steppings[i].name;
    return NULL;
}
