/* What a case holds on the device while it runs. */
#ifndef BENCH_BINDINGS_H
#define BENCH_BINDINGS_H

#include "run/cold_cache.h"

typedef struct BenchBindings {
    cl_command_queue queue;
    BenchBuffer buffers[BENCH_ARG_COUNT];   /* by argument */
    xejit_memory memories[BENCH_ARG_COUNT]; /* packed, as xejit_op_run takes them */
    size_t memory_count;
    BenchColdCache cold_cache;
} BenchBindings;

void bench_release_bindings(BenchBindings *bound);

#endif
