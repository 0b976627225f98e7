/* The kernel cache: bounded in bytes, and with one compilation however many threads want a kernel. */
#include <stdlib.h>

#include "runtime/engine.h"

enum { MAX_REUSE_MARGIN = 100 };

static Kernel **link_to(xejit_engine *engine, const KernelKey *key, uint64_t hash)
{
    Kernel **link = &engine->buckets[hash % CACHE_BUCKETS];
    while (*link && ((*link)->hash != hash || memcmp(&(*link)->key, key, KEY_BYTES) != 0))
        link = &(*link)->next_in_bucket;
    return link;
}

static void remove_kernel(xejit_engine *engine, Kernel *kernel)
{
    *link_to(engine, &kernel->key, kernel->hash) = kernel->next_in_bucket;
    destroy_kernel(engine, kernel);
}

void trim_cache(xejit_engine *engine, size_t limit)
{
    while (engine->stats.bytes > limit) {
        Kernel *oldest = NULL;
        for (int i = 0; i < CACHE_BUCKETS; i++)
            for (Kernel *kernel = engine->buckets[i]; kernel; kernel = kernel->next_in_bucket)
                if (!kernel->users && (!oldest || kernel->last_use < oldest->last_use))
                    oldest = kernel;
        if (!oldest)
            return;
        engine->stats.bytes -= oldest->bytes;
        engine->stats.kernels--;
        engine->stats.evictions++;
        remove_kernel(engine, oldest);
    }
}

/* Called with the lock held, which it drops while it compiles. */
static xejit_status build_and_insert(xejit_engine *engine, const KernelKey *key, uint64_t hash,
                                     Kernel **result)
{
    Kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return report(XEJIT_OUT_OF_MEMORY, "no host memory for a kernel");
    memcpy(&kernel->key, key, sizeof *key);
    kernel->hash = hash;
    kernel->users = 1;
    pthread_mutex_init(&kernel->launch_lock, NULL);
    *link_to(engine, key, hash) = kernel;
    engine->stats.misses++;

    pthread_mutex_unlock(&engine->lock);
    xejit_status status = build_kernel(engine, kernel);
    pthread_mutex_lock(&engine->lock);

    pthread_cond_broadcast(&engine->kernel_finished);
    if (status != XEJIT_SUCCESS) {
        remove_kernel(engine, kernel);
        return status;
    }
    kernel->is_ready = true;
    engine->stats.kernels++;
    engine->stats.bytes += kernel->bytes;
    trim_cache(engine, engine->cache_limit);
    *result = kernel;
    return XEJIT_SUCCESS;
}

xejit_status acquire_kernel(xejit_engine *engine, const KernelKey *key, Kernel **kernel)
{
    uint64_t hash = hash_key(key);
    xejit_status status = XEJIT_SUCCESS;
    pthread_mutex_lock(&engine->lock);
    Kernel *found;
    while ((found = *link_to(engine, key, hash)) && !found->is_ready)
        pthread_cond_wait(&engine->kernel_finished, &engine->lock);
    if (found) {
        found->users++;
        engine->stats.hits++;
        *kernel = found;
    } else {
        status = build_and_insert(engine, key, hash, kernel);
    }
    pthread_mutex_unlock(&engine->lock);
    return status;
}

bool has_kernel(void *owner, const KernelKey *key)
{
    xejit_engine *engine = owner;
    uint64_t hash = hash_key(key);
    pthread_mutex_lock(&engine->lock);
    bool exists = *link_to(engine, key, hash) != NULL;
    pthread_mutex_unlock(&engine->lock);
    return exists;
}

void release_kernel(xejit_engine *engine, Kernel *kernel)
{
    pthread_mutex_lock(&engine->lock);
    kernel->users--;
    kernel->last_use = ++engine->clock;
    trim_cache(engine, engine->cache_limit);
    pthread_mutex_unlock(&engine->lock);
}

xejit_status xejit_engine_cache_stats(xejit_engine *engine, xejit_cache_stats *stats)
{
    REQUIRE_ARGUMENT(engine);
    REQUIRE_ARGUMENT(stats);
    pthread_mutex_lock(&engine->lock);
    *stats = engine->stats;
    pthread_mutex_unlock(&engine->lock);
    return XEJIT_SUCCESS;
}

xejit_status xejit_engine_set_cache_limit(xejit_engine *engine, size_t bytes)
{
    REQUIRE_ARGUMENT(engine);
    pthread_mutex_lock(&engine->lock);
    engine->cache_limit = bytes;
    trim_cache(engine, bytes);
    pthread_mutex_unlock(&engine->lock);
    return XEJIT_SUCCESS;
}

xejit_status xejit_engine_set_reuse_margin(xejit_engine *engine, double margin)
{
    REQUIRE_ARGUMENT(engine);
    if (!(margin >= 0 && margin <= MAX_REUSE_MARGIN))
        return report(XEJIT_INVALID_ARGUMENT, "the reuse margin is %g: expected 0 to %d", margin,
                      MAX_REUSE_MARGIN);
    atomic_store(&engine->reuse_margin, margin);
    return XEJIT_SUCCESS;
}
