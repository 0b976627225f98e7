/* What differs between GPUs. Generators and passes read these fields and never test `hw`. */
#ifndef XEJIT_IR_TARGET_H
#define XEJIT_IR_TARGET_H

#include <stdbool.h>
#include <stdint.h>

typedef enum Hw { HW_XEHPC, HW_XE2, HW_XE3, HW_XEHPG, HW_COUNT } Hw;

typedef struct IpVersions {
    unsigned architecture, first_release, last_release;
} IpVersions;

typedef struct Target {
    Hw hw;
    const char *name;
    IpVersions ip_versions;
    uint32_t core_family; /* the zebin's compatibility note */
    int grf_bytes;
    int simd; /* 32-bit lanes in a register, and dpas's N */
    int eus_per_core;
    int threads_per_eu[2];         /* with 128 and with 256 registers */
    int tokens[2];                 /* likewise */
    int flags;                     /* 16-bit flag subregisters */
    int slm_bytes, core_slm_bytes; /* for one work-group, and for all */
    int bank_run;                  /* neighbouring registers in one bank */
    uint32_t denormal_controls;    /* the bits of cr0 that keep denormals */
    bool releases_payload_early;   /* a send's .src wait does not make its payload safe to overwrite */
    bool reuses_stale_multiplier;  /* a multiply may take the integer pipe's latest src1 in the wrong form */
    bool has_block_2d;
    bool has_int64;
    bool has_tf32;
    bool lacks_macl;
    bool has_short_swsb;   /* 8 bits, which moves the fields after it and pairs fewer waits */
    bool math_takes_token; /* it runs out of order, like a message */
    bool fuses_eus;        /* pairs of threads share an instruction pointer unless a kernel forbids it */
    bool needs_clean_exit; /* a thread ends with its stores in L1, acc0 zero and its pipes empty */
} Target;

/* The register mode that gives a thread 8 KiB, which the tiles of kernels without dpas are sized for. */
static inline uint16_t plain_registers(const Target *target)
{
    return (uint16_t)(8192 / target->grf_bytes);
}

const Target *target_of(Hw hw);
/* NULL where there is none. */
const Target *target_named(const char *name);
/* From CL_DEVICE_IP_VERSION_INTEL. NULL where the GPU is unknown. */
const Target *target_with_ip_version(uint32_t version);
/* Names the silicon where it predates the fixes that the kernels rely on. Else NULL. */
const char *early_stepping(uint32_t version);

#endif
