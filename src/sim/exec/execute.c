/* Runs a launch: each host thread takes one work-group after another. */
#include "sim/exec/hooks.h"
#include "sim/exec/operation.h"

#include <fenv.h>
#include <sched.h>
#include <stdatomic.h>

/* A thread that spins on another's write must let that one run. */
enum { BACK_EDGES_PER_TURN = 1 << 15, MAX_WORKERS = 256 };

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
    SimGroup *group;
    SimChecker *checker;
    const uint8_t *watched;
    SimReport report;
} Worker;

static uint32_t first_watched(const uint8_t *watched, uint32_t index, uint32_t end)
{
    if (!watched)
        return end;
    while (index + 8 <= end && !load_bits(watched + index, 8))
        index += 8;
    while (index < end && !watched[index])
        index++;
    return index;
}

/* Runs handlers up to the next instruction that needs a step. */
static bool run_stretch(const Worker *worker, SimThread *thread)
{
    const SimOperation *operations = worker->run->kernel->operations, *operation = &operations[thread->next];
    thread->next = first_watched(worker->watched, thread->next, operation->stretch_end);
    for (const SimOperation *end = &operations[thread->next]; operation != end;) {
        operation = operation->run(thread, operation, end);
        if (!operation)
            return false;
    }
    return true;
}

static bool close_run(const Worker *worker, SimThread *thread, uint32_t first, uint32_t end)
{
    return first == end || sim_check_run(worker->checker, thread, first, end);
}

/* SIM_RAN means that the thread's turn is over. */
static SimStatus take_turn(const Worker *worker, SimThread *thread)
{
    uint64_t turn_end = thread->back_edges + BACK_EDGES_PER_TURN;
    SimStep step;
    for (uint32_t first = thread->next; thread->back_edges < turn_end;) {
        if (!run_stretch(worker, thread))
            return SIM_FAULTED;
        uint32_t index = thread->next;
        bool watched =
            worker->watched && index < worker->run->kernel->instruction_count && worker->watched[index];
        if (watched && !close_run(worker, thread, first, index))
            return SIM_FAULTED;
        SimStatus status = sim_step(thread, false, &step);
        if (status == SIM_FAULTED)
            return status;
        if (status == SIM_BLOCKED)
            return watched || close_run(worker, thread, first, index) ? SIM_BLOCKED : SIM_FAULTED;
        if (!watched && status == SIM_RAN && thread->next == index + 1)
            continue;
        if (!(watched ? sim_check_step(worker->checker, thread, &step)
                      : close_run(worker, thread, first, index + 1)))
            return SIM_FAULTED;
        if (status == SIM_ENDED)
            return status;
        first = thread->next;
    }
    return SIM_RAN;
}

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 31) * UINT64_C(0x9E3779B97F4A7C15);
    return value ^ value >> 29;
}

/* A thread that ends a turn just as it ended the last, having read nothing, will do so for ever. */
static bool makes_progress(SimThread *thread, bool read_memory)
{
    uint64_t state =
        mix((uint64_t)thread->next << 32 | thread->active_mask) + thread->group->barriers_completed;
    for (size_t at = 0; at < SIM_NULL_AT; at += 8)
        state = mix(state + load_bits(thread->registers + at, 8));
    bool repeated = state == thread->last_state && !read_memory;
    thread->last_state = state;
    return !repeated || THREAD_FAULT(thread, &thread->group->kernel->instructions[thread->next],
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
    return sim_report(group->report, group->kernel, waiting, &group->kernel->instructions[waiting->next],
                      "barrier mismatch",
                      "%u threads wait for a barrier that cannot complete, and %u have ended",
                      group->thread_count - ended, ended);
}

static bool run_threads(Worker *worker, uint32_t first_thread)
{
    SimGroup *group = worker->group;
    for (uint32_t live = group->thread_count; live;) {
        uint32_t barriers_before = group->barriers_completed;
        bool looping = false;
        for (uint32_t i = 0; i < group->thread_count; i++) {
            SimThread *thread = &group->threads[(first_thread + i) % group->thread_count];
            if (thread->ended)
                continue;
            uint64_t reads_before = group->memory_reads;
            SimStatus status = take_turn(worker, thread);
            if (status == SIM_FAULTED ||
                (status == SIM_RAN && !makes_progress(thread, group->memory_reads != reads_before)))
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
        sim_group_start(worker->group, seed ? shuffled(number, run->group_count, seed) : number);
        sim_check_group_start(worker->checker);
        worker->watched = sim_checker_watched(worker->checker);
        if (!run_threads(worker, seed ? (uint32_t)(mix(mix(seed) + number) % run->group_threads) : 0) ||
            !barriers_are_complete(worker->group))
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
    worker.group = sim_group_create(run->kernel, run->launch, SIM_MODE_EXECUTE, &worker.report);
    if (worker.group) {
        worker.group->first_hardware_thread = atomic_fetch_add(&run->next_worker, 1) * run->group_threads;
        worker.checker = sim_checker_create(run->kernel, worker.group);
        if (!worker.checker)
            sim_report(&worker.report, run->kernel, NULL, NULL, "out of memory", "no room for the checks");
    }
    if (!(worker.group && worker.checker && run_groups(&worker)) && !atomic_exchange(&run->failed, true))
        *run->report = worker.report;
    if (worker.checker)
        sim_checker_destroy(worker.checker);
    sim_group_destroy(worker.group);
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
