/* Small, awkward fused kernels that between them reach all of xejit/fused.h. */
#ifndef BENCH_FUSED_RANDOM_KERNEL_H
#define BENCH_FUSED_RANDOM_KERNEL_H

#include "ir/job.h"

typedef struct RandomKernel {
    const char *text, *words; /* as for read_fused_problem */
} RandomKernel;

/* A seed gives the same kernel on every machine. */
RandomKernel random_kernel(Job *job, uint64_t seed);

#endif
