/* Allocations that are freed together. */
#ifndef XEJIT_SIM_ZEBIN_POOL_H
#define XEJIT_SIM_ZEBIN_POOL_H

#include "sim/zebin/log.h"

#include <stddef.h>

typedef struct ZebinPool {
    struct ZebinBlock *blocks;
} ZebinPool;

/* Zeroed, and aligned to 128 bytes if `bytes` is a multiple of that. Logs a failure. */
void *zebin_allocate(ZebinPool *pool, size_t bytes, ZebinLog *log);
void zebin_pool_free(ZebinPool *pool);

#endif
