#include "sim/zebin/pool.h"

#include <stdint.h>
#include <stdlib.h>

enum { WIDEST_ALIGNMENT = 128, MAX_BYTES = 1 << 30 };

typedef struct ZebinBlock {
    struct ZebinBlock *next;
    max_align_t data[];
} ZebinBlock;

void *zebin_allocate(ZebinPool *pool, size_t bytes, ZebinLog *log)
{
    size_t slack = bytes % WIDEST_ALIGNMENT ? 0 : WIDEST_ALIGNMENT - 1;
    ZebinBlock *block = bytes <= MAX_BYTES ? calloc(1, sizeof *block + bytes + slack) : NULL;
    if (!block) {
        zebin_refuse(log, "cannot allocate the %zu bytes that the binary asks for", bytes);
        return NULL;
    }
    block->next = pool->blocks;
    pool->blocks = block;
    return (void *)(((uintptr_t)block->data + slack) & ~(uintptr_t)slack);
}

void zebin_pool_free(ZebinPool *pool)
{
    while (pool->blocks) {
        ZebinBlock *next = pool->blocks->next;
        free(pool->blocks);
        pool->blocks = next;
    }
}
