/* Runs a launch: each host thread takes one work-group after another. */
#include "sim/exec/operation.h"
#include "sim/exec/turn.h"

#include <fenv.h>
#include <sched.h>
#include <stdatomic.h>

enum { MAX_WORKERS = 256 };

typedef struct Run {
    SimKernel *kernel;
    const SimLaunch *launch;
    uint64_t group_count;
    uint32_t group_threads;
    atomic_uint_fast64_t next_group;
    atomic_uint next_worker;
    atomic_bool failed;
    SimReport *report; /* written by the first to fail */
} Run;

typedef struct Worker {
    Run *run;
    SimRunner runner;
    SimReport report;
} Worker;

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 31) * UINT64_C(0x9E3779B97F4A7C15);
    return value ^ value >> 29;
}

/* Threads that end a turn just as they ended the last, having read nothing, will do so for ever. */
static bool makes_progress(SimThread *threads, uint32_t count, bool read_memory)
{
    uint64_t state = threads->group->barriers_completed;
    for (const SimThread *thread = threads; thread < threads + count; thread++) {
        state = mix(state + ((uint64_t)thread->next << 32 | thread->active_mask));
        for (size_t at = 0; at < SIM_NULL_AT; at += 8)
            state = mix(state + load_bits(thread->registers + at, 8));
    }
    bool repeated = state == threads->last_state && !read_memory;
    threads->last_state = state;
    SimThread *looping = count == 2 ? sim_thread_behind(threads) : threads;
    return !repeated || THREAD_FAULT(looping, &looping->group->kernel->instructions[looping->next],
                                     "endless loop", "the thread's registers repeat, and it reads no memory");
}

static bool report_deadlock(SimGroup *group)
{
    uint32_t ended = 0;
    SimThread *waiting = group->threads;
    for (uint32_t i = group->thread_count; i-- > 0;) {
        if (group->threads[i].ended)
            ended++;
        else
            waiting = &group->threads[i];
    }
    if (sim_is_fused(group->kernel, group->launch))
        for (SimThread *even = group->threads; even + 1 < group->threads + group->thread_count; even += 2) {
            SimThread *behind = sim_thread_behind(even);
            if (!even[0].ended && !even[1].ended && even[0].next != even[1].next)
                return THREAD_FAULT(
                    behind, &group->kernel->instructions[behind->next], "fused pair",
                    "the barrier waits for thread %u, which shares this one's instruction pointer and "
                    "has branched around it",
                    behind->index ^ 1);
        }
    return sim_report(group->report, group->kernel, waiting, &group->kernel->instructions[waiting->next],
                      "barrier mismatch",
                      "%u threads wait for a barrier that cannot complete, and %u have ended",
                      group->thread_count - ended, ended);
}

/* Takes the threads singly, or in pairs where they are fused. */
static bool run_threads(Worker *worker, uint32_t first_thread)
{
    SimGroup *group = worker->runner.group;
    uint32_t width = sim_is_fused(group->kernel, group->launch) ? 2 : 1;
    uint32_t sets = (group->thread_count + width - 1) / width;
    for (uint32_t live = sets; live;) {
        uint32_t barriers_before = group->barriers_completed;
        bool looping = false;
        for (uint32_t i = 0; i < sets; i++) {
            SimThread *threads = &group->threads[(size_t)((first_thread + i) % sets) * width];
            uint32_t count = threads->index + width <= group->thread_count ? width : 1;
            if (threads[0].ended && threads[count - 1].ended)
                continue;
            uint64_t reads_before = group->memory_reads;
            SimStatus status = count == 2 ? sim_take_pair_turn(&worker->runner, threads)
                                          : sim_take_turn(&worker->runner, threads);
            if (status == SIM_FAULTED ||
                (status == SIM_RAN && !makes_progress(threads, count, group->memory_reads != reads_before)))
                return false;
            looping |= status == SIM_RAN;
            live -= status == SIM_ENDED;
        }
        if (live && atomic_load(&worker->run->failed))
            return false;
        if (live && !looping && group->barriers_completed == barriers_before)
            return report_deadlock(group);
    }
    return true;
}

static bool barriers_are_complete(const SimGroup *group)
{
    for (unsigned id = 0; id < sizeof group->barriers / sizeof *group->barriers; id++)
        if (group->barriers[id].expected_producers)
            return THREAD_FAULT(group->threads, NULL, "barrier mismatch",
                                "the work-group ends with barrier %u signalled by only some threads", id);
    return true;
}

/* A seeded permutation of 0 to count - 1: a bijection on the enclosing power of two, repeated until it lands
 * inside. */
static uint64_t shuffled(uint64_t index, uint64_t count, uint64_t seed)
{
    unsigned bits = 64 - (unsigned)__builtin_clzll(count);
    uint64_t mask = UINT64_MAX >> (64 - bits);
    do {
        for (uint64_t round = 0; round < 3; round++) {
            uint64_t key = mix(mix(seed) + round);
            index = (index * (key | 1) + (key >> 32)) & mask;
            index ^= index >> (bits / 2 + 1);
        }
    } while (index >= count);
    return index;
}

static bool run_groups(Worker *worker)
{
    Run *run = worker->run;
    uint64_t seed = run->launch->shuffle_seed;
    while (!atomic_load(&run->failed)) {
        uint64_t number = atomic_fetch_add(&run->next_group, 1);
        if (number >= run->group_count)
            break;
        sim_group_start(worker->runner.group, seed ? shuffled(number, run->group_count, seed) : number);
        sim_check_group_start(worker->runner.checker);
        worker->runner.watched = sim_checker_watched(worker->runner.checker);
        if (!run_threads(worker, seed ? (uint32_t)(mix(mix(seed) + number) % run->group_threads) : 0) ||
            !barriers_are_complete(worker->runner.group))
            return false;
    }
    return true;
}

static void *work(void *argument)
{
    Run *run = argument;
    Worker worker = {.run = run};
    /* The application may have changed the rounding mode, or flush denormals. */
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    worker.runner.group = sim_group_create(run->kernel, run->launch, SIM_MODE_EXECUTE, &worker.report);
    if (worker.runner.group) {
        worker.runner.group->first_hardware_thread =
            atomic_fetch_add(&run->next_worker, 1) * run->group_threads;
        worker.runner.checker = sim_checker_create(run->kernel, worker.runner.group);
        if (!worker.runner.checker)
            sim_report(&worker.report, run->kernel, NULL, NULL, "out of memory", "no room for the checks");
    }
    if (!(worker.runner.group && worker.runner.checker && run_groups(&worker)) &&
        !atomic_exchange(&run->failed, true))
        *run->report = worker.report;
    if (worker.runner.checker)
        sim_checker_destroy(worker.runner.checker);
    sim_group_destroy(worker.runner.group);
    fesetenv(&environment);
    return NULL;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t count_workers(const Run *run)
{
    cpu_set_t cores;
    uint64_t available = sched_getaffinity(0, sizeof cores, &cores) ? 1 : (uint64_t)CPU_COUNT(&cores);
    return smaller(smaller(available, MAX_WORKERS),
                   smaller(run->group_count, SIM_HARDWARE_THREADS / run->group_threads));
}

bool sim_execute(SimKernel *kernel, const SimLaunch *launch, SimReport *report)
{
    if (!sim_kernel_decode(kernel, report))
        return false;
    Run run = {.kernel = kernel,
               .launch = launch,
               .report = report,
               .group_threads = sim_count_group_threads(kernel, launch, report)};
    if (!run.group_threads)
        return false;
    if (__builtin_mul_overflow((uint64_t)launch->groups[0] * launch->groups[1], launch->groups[2],
                               &run.group_count))
        return sim_report(report, kernel, NULL, NULL, "illegal launch", "it has over 2^64 work-groups");
    pthread_mutex_lock(&kernel->lock);
    bool legal = sim_check_launch(kernel, launch, report);
    pthread_mutex_unlock(&kernel->lock);
    if (!legal)
        return false;
    pthread_t helpers[MAX_WORKERS];
    uint64_t started = 0, workers = count_workers(&run);
    while (started + 1 < workers && pthread_create(&helpers[started], NULL, work, &run) == 0)
        started++;
    work(&run);
    while (started)
        pthread_join(helpers[--started], NULL);
    return !atomic_load(&run.failed);
}
