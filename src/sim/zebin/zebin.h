/* Loads a zebin as Intel's driver does, refusing what that refuses. */
#ifndef XEJIT_SIM_ZEBIN_ZEBIN_H
#define XEJIT_SIM_ZEBIN_ZEBIN_H

#include "sim/zebin/product.h"
#include "sim/zebin/zeinfo.h"

enum { ZEBIN_MAX_ARGUMENTS = 1024, ZEBIN_MAX_CROSS_THREAD_BYTES = 4096, ZEBIN_MAX_SURFACES = 240 };

typedef enum ZebinArgumentKind {
    ZEBIN_ARG_UNUSED, /* the compiler dropped it */
    ZEBIN_ARG_VALUE,
    ZEBIN_ARG_POINTER,
    ZEBIN_ARG_LOCAL
} ZebinArgumentKind;

typedef struct ZebinArgument {
    ZebinArgumentKind kind;
    uint32_t value_bytes;  /* how far a value's spans reach */
    const ZeArgInfo *info; /* NULL without kernels_misc_info */
} ZebinArgument;

typedef struct ZebinKernel {
    SimKernelInfo info;
    const ZeKernel *declared;
    ZebinArgument *arguments;
    uint32_t argument_count, cross_thread_bytes, surface_count;
    uint32_t private_bytes;  /* of global memory, for each hardware thread */
    const char *unsupported; /* a feature that the kernel needs and the simulator lacks, or NULL */
} ZebinKernel;

typedef struct Zebin {
    const SimProduct *gpu;
    ZebinKernel *kernels;
    size_t kernel_count;
    SimAllocation constants, globals;
    bool has_ir;
    ZebinPool pool;
} Zebin;

/* Keeps no pointer into `bytes`. On failure nothing is left to free. */
bool zebin_load(Zebin *zebin, const uint8_t *bytes, size_t size, const SimProduct *gpu, ZebinLog *log);
void zebin_free(Zebin *zebin);

/* For zebin_load: checks one kernel's declaration and fills all of `kernel` but its code. */
bool zebin_declare_kernel(Zebin *zebin, ZebinKernel *kernel, const ZeKernelArgInfo *arg_info, bool has_ir,
                          ZebinLog *log);

#endif
