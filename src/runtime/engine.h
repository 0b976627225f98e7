/* A device, and the kernels that have been made for it. */
#ifndef XEJIT_RUNTIME_ENGINE_H
#define XEJIT_RUNTIME_ENGINE_H

#include <pthread.h>
#include <stdatomic.h>

#include "planner/compile.h"
#include "planner/tuning.h"
#include "runtime/retirement.h"
#include "runtime/scratch.h"

typedef struct Kernel Kernel;

struct Kernel {
    KernelKey key;
    uint64_t hash;
    LaunchRecipe recipe;
    char name[32];
    char *description;
    Bytes zebin;
    cl_kernel kernel;  /* NULL on an offline engine */
    Epoch *next_epoch; /* for its retirement */
    pthread_mutex_t
        launch_lock; /* a cl_kernel holds its arguments from when they are set until it is enqueued */

    /* Under the engine's lock. */
    Kernel *next_in_bucket;
    int users;
    bool is_ready; /* until then, one thread is building it and others wait */
    size_t bytes;
    uint64_t last_use;
};

enum { CACHE_BUCKETS = 256 };

typedef cl_int (*SetUsmArgument)(cl_kernel kernel, cl_uint index, const void *pointer);

struct xejit_engine {
    atomic_int references;
    cl_context context; /* NULL where it is offline */
    cl_device_id device;
    SetUsmArgument set_usm_argument; /* NULL where the platform has no USM */
    const Target *target;
    int cores;
    int64_t l3_bytes;   /* 0 where it is unknown, as on an offline engine */
    cl_ulong slm_bytes; /* the device's limits on a work-group */
    size_t group_size;
    Job arena; /* holds the next two; once the engine is shared, under its lock */
    Registry registry;
    Tuning tuning;
    int verbosity;
    const char *dump_folder;
    ScratchPool scratch;
    Retirement retirement;

    pthread_mutex_t lock;
    pthread_cond_t kernel_finished;
    Kernel *buckets[CACHE_BUCKETS];
    xejit_cache_stats stats;
    size_t cache_limit;
    uint64_t clock;
    _Atomic double reuse_margin;
};

enum { VERBOSE_OFF, VERBOSE_CALLS, VERBOSE_LISTINGS };

/* A refusal names the GPUs that are supported. */
xejit_status find_target(const char *hw, const Target **target);

/* From the cache, or newly built. Give it back with release_kernel. */
xejit_status acquire_kernel(xejit_engine *engine, const KernelKey *key, Kernel **kernel);
/* `owner` is the engine. */
bool has_kernel(void *owner, const KernelKey *key);
void release_kernel(xejit_engine *engine, Kernel *kernel);
/* With the engine's lock held, or when no one else has it. */
void trim_cache(xejit_engine *engine, size_t limit);

/* Compiles `kernel->key` and loads it on the engine's device. */
xejit_status build_kernel(const xejit_engine *engine, Kernel *kernel);
void destroy_kernel(xejit_engine *engine, Kernel *kernel);

#endif
