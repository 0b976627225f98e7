/* The limit that buffers and USM share. */
#ifndef XEJIT_SIM_ICD_ALLOCATION_H
#define XEJIT_SIM_ICD_ALLOCATION_H

#include "sim/icd/objects.h"

/* Intel's: a property that carries flags, and the flag that lifts the limit on size. */
#define MEM_FLAGS_PROPERTY 0x10001
#define UNRESTRICTED_SIZE ((cl_mem_flags)1 << 23)

/* Before XeHPC, kernels may address a buffer as a surface, so Intel's driver keeps it within a surface's
 * size. */
uint64_t largest_allocation(const SimProduct *gpu, cl_mem_flags flags);

#endif
