#include "parallel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

typedef struct Pool {
    BenchTask *task;
    const void *context;
    int64_t count;
    _Atomic int64_t next_task;
    atomic_int next_worker;
} Pool;

int bench_worker_count(void)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    return cores < 1 ? 1 : (int)bench_min(cores, BENCH_MAX_WORKERS);
}

static void *work(void *argument)
{
    Pool *pool = argument;
    int worker = pool->next_worker++;
    for (int64_t index; (index = pool->next_task++) < pool->count;)
        pool->task(pool->context, index, worker);
    return NULL;
}

void bench_run_parallel(BenchTask *task, const void *context, int64_t count)
{
    Pool pool = {.task = task, .context = context, .count = count};
    pthread_t threads[BENCH_MAX_WORKERS];
    int64_t wanted = count > 1 ? bench_min(count, bench_worker_count()) - 1 : 0;
    int started = 0;
    while (started < wanted && pthread_create(&threads[started], NULL, work, &pool) == 0)
        started++;
    work(&pool);
    while (started)
        pthread_join(threads[--started], NULL);
}
