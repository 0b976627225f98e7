#include "run/bindings.h"

void bench_release_bindings(BenchBindings *bound)
{
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++)
        bench_destroy_buffer(&bound->buffers[arg]);
    bench_destroy_cold_cache(&bound->cold_cache);
    if (bound->queue)
        clReleaseCommandQueue(bound->queue);
    bound->queue = NULL;
    bound->memory_count = 0;
}
