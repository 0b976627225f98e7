#include "run/cold_cache.h"

enum {
    CACHEFULS = 4,        /* at least, between two uses of a copy, as in benchdnn */
    COPY_ALIGNMENT = 4096 /* that of a buffer of its own */
};

static bool is_cold(BenchColdMode mode, int arg)
{
    return mode == BENCH_COLD_ALL ? arg != XEJIT_ARG_SCRATCH
                                  : mode == BENCH_COLD_WEIGHTS && arg == XEJIT_ARG_WEIGHTS;
}

static size_t copy_pitch(const BenchBuffer *buffer)
{
    return (buffer->size + COPY_ALIGNMENT - 1) / COPY_ALIGNMENT * COPY_ALIGNMENT;
}

/* The simulator times one run, and reads no tensor, so one untouched copy will do. A GPU gets a power of two:
 * then the last step of filling them sweeps them all, and leaves the first out of the cache. */
static size_t count_copies(const ToolDevice *device, size_t cold_bytes)
{
    cl_ulong cache_bytes = 0;
    if (!device->is_simulator)
        clGetDeviceInfo(device->device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, sizeof cache_bytes, &cache_bytes,
                        NULL);
    size_t copies = 1;
    while (copies * cold_bytes < CACHEFULS * cache_bytes)
        copies *= 2;
    return copies;
}

/* A GPU's speed depends on the values, so every copy gets the real ones. */
static bool fill_stack(const BenchBuffer *stack, const BenchBuffer *buffer, BenchError *error)
{
    bool ok = bench_copy_on_device(stack, 0, buffer, buffer->size, error);
    for (size_t done = copy_pitch(buffer); ok && done < stack->size; done *= 2)
        ok = bench_copy_on_device(stack, done, stack, done, error);
    return ok;
}

bool bench_create_cold_cache(BenchColdCache *cache, BenchColdMode mode, const BenchBuffer *buffers,
                             BenchError *error)
{
    size_t cold_bytes = 0;
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++)
        cold_bytes += is_cold(mode, arg) ? buffers[arg].size : 0;
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        const BenchBuffer *buffer = &buffers[arg];
        if (!is_cold(mode, arg) || !buffer->size)
            continue;
        cache->copies = count_copies(buffer->device, cold_bytes);
        BenchBuffer *stack = &cache->stacks[arg];
        *stack = (BenchBuffer){.device = buffer->device,
                               .queue = buffer->queue,
                               .memory.arg = buffer->memory.arg,
                               .size = cache->copies * copy_pitch(buffer)};
        if (!bench_allocate_on_device(stack, buffer->memory.usm != NULL, error) ||
            (!buffer->device->is_simulator && !fill_stack(stack, buffer, error)))
            return false;
    }
    return true;
}

void bench_next_memories(BenchColdCache *cache, const BenchBuffer *buffers, const xejit_memory *memories,
                         size_t count, xejit_memory *next)
{
    for (size_t i = 0; i < count; i++) {
        next[i] = memories[i];
        /* In place, two arguments share a buffer, and so its copy. */
        for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
            const xejit_memory *original = &buffers[arg].memory, *stack = &cache->stacks[arg].memory;
            if (!cache->stacks[arg].size || original->buffer != memories[i].buffer ||
                original->usm != memories[i].usm)
                continue;
            next[i].buffer = stack->buffer;
            next[i].usm = stack->usm;
            next[i].offset += cache->next % cache->copies * copy_pitch(&buffers[arg]);
        }
    }
    cache->next++;
}

void bench_destroy_cold_cache(BenchColdCache *cache)
{
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++)
        bench_destroy_buffer(&cache->stacks[arg]);
    *cache = (BenchColdCache){0};
}
