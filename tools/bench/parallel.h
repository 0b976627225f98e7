#ifndef BENCH_PARALLEL_H
#define BENCH_PARALLEL_H

#include <stdint.h>

/* Compiles a function for each vector width, chosen when the program loads. */
#if defined(__x86_64__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define BENCH_VECTORISED \
    __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), flatten))
#else
#define BENCH_VECTORISED
#endif

enum { BENCH_MAX_WORKERS = 64 };

/* `worker` is under bench_worker_count(), and no two running tasks share one. */
typedef void BenchTask(const void *context, int64_t index, int worker);

int bench_worker_count(void);
/* Runs tasks 0 to count - 1 on all cores, and waits. */
void bench_run_parallel(BenchTask *task, const void *context, int64_t count);

static inline int64_t bench_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t bench_divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

#endif
