/* --cold-cache: each timed run takes the next of many copies of its cold arguments, so none is in a cache. */
#ifndef BENCH_COLD_CACHE_H
#define BENCH_COLD_CACHE_H

#include "input/settings.h"
#include "run/buffer.h"

typedef struct BenchColdCache {
    BenchBuffer
        stacks[BENCH_ARG_COUNT]; /* each holds all the copies of one argument; empty if that is warm */
    size_t copies, next;
} BenchColdCache;

/* `buffers` are by argument. `copies` stays 0 if none is of the kind that `mode` names. */
bool bench_create_cold_cache(BenchColdCache *cache, BenchColdMode mode, const BenchBuffer *buffers,
                             BenchError *error);
/* Writes `memories` to `next`, with each cold buffer replaced by its next copy. */
void bench_next_memories(BenchColdCache *cache, const BenchBuffer *buffers, const xejit_memory *memories,
                         size_t count, xejit_memory *next);
void bench_destroy_cold_cache(BenchColdCache *cache);

#endif
