/* Threads are taken in the order in which they become ready, which is the driver's round-robin policy.
 *
 * The clock sees only the traced passes of each loop. A thread counts the time of the others as it goes, from
 * the weights of its steps, and the work-group that takes its place inherits the count. */
#include "sim/timing/core.h"

#include <math.h>

enum { TOKENS = 32, DISTANCES = 8, MAX_SEND_QUEUE = 64, TICKS_PER_CYCLE = 16, SLOT_BITS = 8 };

typedef struct Eu {
    Server pipes[PIPE_COUNT], writeback;
    uint32_t last_slot[PIPE_COUNT];
    double accepted[MAX_SEND_QUEUE]; /* when its latest messages left the queue */
    uint32_t sent, threads;
} Eu;

typedef struct Thread {
    const TraceStep *step; /* its next; NULL if the slot is free */
    uint32_t group, eu;
    double ready;
    double left_out, weighed_until; /* its own cycles in passes that were not traced */
    double sources_free[TOKENS], results_ready[TOKENS];
    uint32_t dpas_tokens;
    double completions[IN_ORDER_PIPES][DISTANCES];
    uint32_t issued[IN_ORDER_PIPES];
    double interlocks[INTERLOCK_COUNT];
    double stores_done;
    uint32_t signals;
    bool blocked;
    struct Thread *partner; /* in a fused pair, until that one ends */
    bool shares_path;       /* with its partner, from start to end */
    bool awaits_partner;
    float stalls[STALL_COUNT];
} Thread;

typedef struct Group {
    uint32_t running;
    uint32_t barriers, arrivals; /* complete; signals towards the next */
    double started, released, left_out;
    double delay; /* of its start, by the passes left out of the groups before it */
    uint32_t predecessors;
} Group;

typedef struct Core {
    const CoreSetup *setup;
    const TimingParameters *parameters;
    const Trace *trace;
    CoreResult *result;
    IssueLog *log;
    Memory memory;
    Eu eus[MAX_EUS];
    Group groups[MAX_SAMPLED_GROUPS];
    bool group_ended[MAX_SAMPLED_GROUPS];
    uint32_t group_count, started, ended, free_slots, next_eu;
    uint32_t slots, leaves, send_queue;
    uint64_t queue[2 * MAX_CORE_THREADS]; /* a tournament of ready times, each with its slot */
    double dispatch_cycles, dispatcher_free, finish;
    double now, left_out_sum;
    uint32_t shortened_threads;
    double *fetched; /* by burst: when its code is in the instruction cache, or 0 before anyone asks */
    Thread threads[];
} Core;

static void enqueue(Core *core, uint32_t slot, uint64_t key)
{
    for (uint32_t node = core->leaves + slot; node > 1; node /= 2) {
        core->queue[node] = key;
        key = core->queue[node ^ 1] < key ? core->queue[node ^ 1] : key;
    }
    core->queue[1] = key;
}

static void wait_until(Thread *thread, double time, StallCause cause)
{
    if (time > thread->ready) {
        thread->stalls[cause] += (float)(time - thread->ready);
        thread->ready = time;
    }
}

static void wait_for_dependencies(Thread *thread, const Burst *burst)
{
    for (uint32_t pipes = burst->distance_pipes; pipes; pipes &= pipes - 1) {
        int pipe = __builtin_ctz(pipes);
        wait_until(thread, thread->completions[pipe][(thread->issued[pipe] - burst->distance) % DISTANCES],
                   STALL_DISTANCE);
    }
    for (uint32_t read = burst->interlocks_read; read; read &= read - 1)
        wait_until(thread, thread->interlocks[__builtin_ctz(read)], STALL_INTERLOCK);
    for (uint32_t tokens = burst->awaited_sources; tokens; tokens &= tokens - 1)
        wait_until(thread, thread->sources_free[__builtin_ctz(tokens)], STALL_SOURCE);
    uint32_t reused = burst->token == NO_TOKEN ? 0 : 1U << burst->token;
    for (uint32_t tokens = burst->awaited_results | reused; tokens; tokens &= tokens - 1) {
        int token = __builtin_ctz(tokens);
        wait_until(thread, thread->results_ready[token],
                   thread->dpas_tokens >> token & 1 ? STALL_DPAS : STALL_LOAD);
    }
}

static void enqueue_ready(Core *core, const Thread *thread)
{
    uint32_t slot = (uint32_t)(thread - core->threads);
    enqueue(core, slot, (uint64_t)(int64_t)(thread->ready * TICKS_PER_CYCLE) << SLOT_BITS | slot);
}

/* A fused pair issues when both threads can. Where their paths differ, they meet only at dpasw. False means
 * that this one is the first there. */
static bool meet_partner(Core *core, Thread *thread, const Burst *burst)
{
    Thread *partner = thread->partner;
    if (!thread->shares_path && core->setup->timed->kernel->instructions[burst->first].opcode != SIM_OP_DPASW)
        return true;
    thread->awaits_partner = !partner->awaits_partner;
    if (thread->awaits_partner)
        return false;
    partner->awaits_partner = false;
    wait_until(thread, partner->ready, STALL_PARTNER);
    wait_until(partner, thread->ready, STALL_PARTNER);
    enqueue_ready(core, partner);
    return true;
}

/* Queues the thread for the time at which its next burst can issue, if a pipe is free. */
static void prepare(Core *core, Thread *thread)
{
    const TimedKernel *timed = core->setup->timed;
    const Burst *burst = &timed->bursts[thread->step->burst];
    double *fetched = &core->fetched[thread->step->burst];
    if (*fetched == 0)
        *fetched = thread->ready + core->parameters->fetch_cycles / LINE_BYTES * burst->count *
                                       timed->kernel->instructions[burst->first].bytes;
    wait_until(thread, *fetched, STALL_FETCH);
    wait_for_dependencies(thread, burst);
    uint32_t slot = (uint32_t)(thread - core->threads);
    const Group *group = &core->groups[thread->group];
    thread->blocked = burst->kind == BURST_AWAIT && thread->signals > group->barriers;
    if (thread->blocked) {
        enqueue(core, slot, UINT64_MAX);
        return;
    }
    if (burst->kind == BURST_AWAIT)
        wait_until(thread, group->released, STALL_BARRIER);
    if (thread->partner && !meet_partner(core, thread, burst))
        enqueue(core, slot, UINT64_MAX);
    else
        enqueue_ready(core, thread);
}

static void release_barrier(Core *core, uint32_t index, double now)
{
    Group *group = &core->groups[index];
    group->barriers++;
    group->arrivals = 0;
    group->released = now + core->parameters->barrier_latency;
    for (Thread *thread = core->threads; thread < core->threads + core->slots; thread++) {
        if (!thread->step || thread->group != index)
            continue;
        group->arrivals += thread->signals > group->barriers;
        if (thread->blocked)
            prepare(core, thread);
    }
}

/* For a fused pair, the slot on the even EU, which keeps the count for both. */
static Thread *take_slot(Core *core)
{
    const CoreSetup *setup = core->setup;
    uint32_t best = core->next_eu, width = setup->fused_threads;
    for (uint32_t i = width; i < setup->eus; i += width)
        if (core->eus[(core->next_eu + i) % setup->eus].threads < core->eus[best].threads)
            best = (core->next_eu + i) % setup->eus;
    core->next_eu = (best + width) % setup->eus;
    core->eus[best].threads++;
    core->free_slots -= width;
    Thread *thread = &core->threads[best * setup->threads_per_eu];
    while (thread->step || thread[(width - 1) * setup->threads_per_eu].step)
        thread++;
    *thread = (Thread){.eu = best};
    return thread;
}

static void free_slot(Core *core, const Thread *thread, double now)
{
    Thread *partner = thread->partner;
    if (!partner) {
        core->eus[thread->eu - thread->eu % core->setup->fused_threads].threads--;
        core->free_slots += core->setup->fused_threads;
        return;
    }
    partner->partner = NULL;
    if (partner->awaits_partner) {
        partner->awaits_partner = false;
        wait_until(partner, now, STALL_PARTNER);
        enqueue_ready(core, partner);
    }
}

static bool same_path(const Trace *trace, const ThreadTrace *a, const ThreadTrace *b)
{
    bool same = a->end_step - a->first_step == b->end_step - b->first_step;
    for (uint32_t i = 0; same && i < a->end_step - a->first_step; i++)
        same = trace->steps.items[a->first_step + i].burst == trace->steps.items[b->first_step + i].burst;
    return same;
}

/* Returns the odd thread. */
static Thread *fuse(const Core *core, Thread *even, const ThreadTrace *traced)
{
    Thread *odd = even + core->setup->threads_per_eu;
    even->partner = odd;
    even->shares_path = same_path(core->trace, traced, traced + 1);
    *odd = (Thread){.eu = even->eu + 1, .partner = even, .shares_path = even->shares_path};
    return odd;
}

static void dispatch(Core *core, Group heir)
{
    const CoreSetup *setup = core->setup;
    while (core->started < core->group_count && core->free_slots >= setup->group_slots &&
           core->started - core->ended < setup->slm_groups) {
        heir.running = setup->group_threads;
        core->groups[core->started] = heir;
        Thread *partner = NULL;
        for (uint32_t i = 0; i < setup->group_threads; i++) {
            const ThreadTrace *traced = &core->trace->threads.items[core->started * setup->group_threads + i];
            Thread *thread = partner ? partner : take_slot(core);
            bool leads = setup->fused_threads == 2 && !partner && i + 1 < setup->group_threads;
            partner = leads ? fuse(core, thread, traced) : NULL;
            core->dispatcher_free = larger(core->dispatcher_free, heir.started);
            thread->step = core->trace->steps.items + traced->first_step;
            thread->group = core->started;
            thread->ready = core->dispatcher_free + core->parameters->dispatch_cycles;
            core->dispatcher_free += core->dispatch_cycles;
            prepare(core, thread);
        }
        core->started++;
    }
}

static void end_thread(Core *core, Thread *thread, double now)
{
    Group *group = &core->groups[thread->group];
    core->left_out_sum += thread->left_out;
    core->shortened_threads += thread->left_out > 0;
    enqueue(core, (uint32_t)(thread - core->threads), UINT64_MAX);
    thread->step = NULL;
    free_slot(core, thread, now);
    core->finish = larger(core->finish, larger(now, thread->stores_done));
    group->left_out = larger(group->left_out, thread->left_out);
    group->arrivals -= thread->signals > group->barriers;
    if (--group->running == 0) {
        core->group_ended[thread->group] = true;
        core->result->group_cycles += now - group->started + group->left_out;
        core->result->group_ends[core->ended++] = now + group->delay + group->left_out;
    } else if (group->arrivals == group->running) {
        release_barrier(core, thread->group, now);
    }
    dispatch(core, (Group){.started = now,
                           .delay = group->delay + group->left_out,
                           .predecessors = group->predecessors + (group->left_out > 0)});
}

/* Returns when the message's result is in registers. */
static double send_message(Core *core, Thread *thread, const Burst *burst, double sent, double *sources_free)
{
    const TimingParameters *parameters = core->parameters;
    const TraceStep *step = thread->step;
    Eu *eu = &core->eus[thread->eu];
    if (burst->kind == BURST_FENCE) {
        const SimMessage *message = &core->setup->timed->kernel->instructions[burst->first].send.message;
        double drained = message->unit == SIM_UNIT_SLM ? core->memory.slm.free_at : thread->stores_done;
        return larger(sent, drained) + parameters->fence_latency;
    }
    if (burst->kind != BURST_MESSAGE)
        return sent;
    const Access *access = &core->trace->accesses.items[step->detail];
    AccessTimes times = memory_access(&core->memory, access, thread->group, sent, step->weight);
    eu->accepted[eu->sent++ % MAX_SEND_QUEUE] = times.accepted;
    *sources_free = times.accepted;
    if ((access->kind == ACCESS_STORE || access->kind == ACCESS_ATOMIC) && access->line_count)
        thread->stores_done = core->memory.l3.free_at + parameters->l3_latency;
    if (access->returned_registers == 0)
        return times.done;
    double writing = access->returned_registers * parameters->writeback_cycles;
    serve(&eu->writeback, times.accepted, writing, step->weight);
    return larger(times.done + writing, eu->writeback.free_at + parameters->slm_latency);
}

static void note_results(const Core *core, Thread *thread, const Burst *burst, double last_start)
{
    const TimingParameters *parameters = core->parameters;
    if (burst->pipe < IN_ORDER_PIPES) {
        uint32_t count = burst->count, *issued = &thread->issued[burst->pipe];
        double gap = count > 1 ? burst->last_issue / (float)(count - 1) : 0;
        *issued += count;
        for (uint32_t back = 0; back < count && back < DISTANCES; back++)
            thread->completions[burst->pipe][(*issued - 1 - back) % DISTANCES] =
                last_start + burst->latency - back * gap;
    }
    for (uint32_t written = burst->interlocks_written; written; written &= written - 1) {
        int lock = __builtin_ctz(written);
        bool is_acc = lock >= INTERLOCK_ACC && lock < INTERLOCK_ADDRESS;
        thread->interlocks[lock] = last_start + (is_acc ? parameters->acc_latency : parameters->flag_latency);
    }
}

static bool log_issue(Core *core, Thread *thread, const Burst *burst, double start, double result)
{
    if (!vector_reserve(*core->log, 1))
        return false;
    IssueEvent *event = &core->log->items[core->log->count++];
    *event = (IssueEvent){.burst = thread->step->burst,
                          .group = thread->group,
                          .eu = (uint16_t)thread->eu,
                          .slot = (uint16_t)(thread - core->threads),
                          .weight = thread->step->weight,
                          .start = start,
                          .end = start + burst->last_issue + core->parameters->issue_cycles,
                          .result = result};
    memcpy(event->stalls, thread->stalls, sizeof event->stalls);
    event->stalls[STALL_CONFLICT] = burst->conflicts;
    memset(thread->stalls, 0, sizeof thread->stalls);
    return true;
}

static bool issue(Core *core, Thread *thread)
{
    const TimingParameters *parameters = core->parameters;
    const TraceStep *step = thread->step;
    const Burst *burst = &core->setup->timed->bursts[step->burst];
    Eu *eu = &core->eus[thread->eu];
    uint32_t slot = (uint32_t)(thread - core->threads);
    double now = core->now = thread->ready;

    if (burst->kind == BURST_MESSAGE)
        wait_until(thread,
                   eu->accepted[(eu->sent - core->send_queue) % MAX_SEND_QUEUE] - parameters->send_latency,
                   STALL_SEND_QUEUE);
    if (burst->busy > 0) {
        double busy = burst->busy + (eu->last_slot[burst->pipe] != slot ? parameters->switch_cycles : 0);
        eu->last_slot[burst->pipe] = slot;
        wait_until(thread, serve(&eu->pipes[burst->pipe], thread->ready, busy, step->weight), STALL_PIPE);
    }
    double start = thread->ready, last_start = start + burst->last_issue;
    thread->left_out += (last_start - thread->weighed_until) * (step->weight - 1);
    thread->weighed_until = last_start;
    double result = last_start + burst->latency, sources_free = result - parameters->dpas_latency;
    if (burst->multiplying > 0)
        core->result->multiplying[burst->pipe] +=
            (double)burst->multiplying * step->weight / (core->setup->eus + core->setup->idle_eus);
    note_results(core, thread, burst, last_start);
    if (burst->pipe == PIPE_SEND) {
        sources_free = start + burst->busy + parameters->send_latency;
        result = send_message(core, thread, burst, sources_free, &sources_free);
    }
    if (burst->token != NO_TOKEN) {
        thread->sources_free[burst->token] = larger(sources_free, last_start);
        thread->results_ready[burst->token] = result;
        thread->dpas_tokens &= ~(1U << burst->token);
        thread->dpas_tokens |= (uint32_t)(burst->pipe == PIPE_SYSTOLIC) << burst->token;
    }
    if (core->log && !log_issue(core, thread, burst, start, result))
        return false;

    if (burst->kind == BURST_END) {
        end_thread(core, thread, now);
        return true;
    }
    thread->ready = last_start + parameters->issue_cycles;
    if (burst->kind == BURST_BRANCH && step->detail)
        wait_until(thread, start + parameters->branch_latency, STALL_BRANCH);
    if (burst->kind == BURST_SIGNAL) {
        Group *group = &core->groups[thread->group];
        if (++thread->signals == group->barriers + 1 && ++group->arrivals == group->running)
            release_barrier(core, thread->group, start);
    }
    thread->step++;
    prepare(core, thread);

    return true;
}

/* Named barriers, which only some threads signal, are released when nothing else can run. */
static void break_deadlock(Core *core)
{
    for (const Thread *thread = core->threads; thread < core->threads + core->slots; thread++)
        if (thread->step && thread->blocked)
            release_barrier(core, thread->group, core->now);
}

static void note_server(CoreResult *result, unsigned resource, const Server *server, double *left_out)
{
    result->busy[resource] = larger(result->busy[resource], server->weighted_busy);
    *left_out = larger(*left_out, server->weighted_busy - server->busy);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The passes left out take as long as the longest chain of threads counted, and no less than any resource
 * needs. */
static double left_out_cycles(const Core *core, double resource_cycles)
{
    const Group *last = core->groups;
    for (const Group *group = core->groups; group < core->groups + core->group_count; group++)
        last = group->delay + group->left_out > last->delay + last->left_out ? group : last;
    double longest = last->delay + last->left_out;
    if (longest == 0)
        return resource_cycles;
    /* Where threads queue for a resource, those with more passes speed up once the others are done. */
    double mean = smaller(core->left_out_sum / core->shortened_threads * (last->predecessors + 1), longest);
    double use = smaller(resource_cycles / mean, 1);
    double first_wave = smaller(core->slots, core->trace->threads.count);
    double stagger = (first_wave - 1) * (core->parameters->dispatch_cycles - core->dispatch_cycles);
    return larger(resource_cycles, longest - (longest - mean) * use * use + stagger * (1 - use));
}

static void summarise(const Core *core, CoreResult *result)
{
    const Memory *memory = &core->memory;
    double left_out = 0;
    for (const Eu *eu = core->eus; eu < core->eus + core->setup->eus; eu++) {
        for (unsigned pipe = 0; pipe < PIPE_COUNT; pipe++)
            note_server(result, pipe, &eu->pipes[pipe], &left_out);
        note_server(result, RESOURCE_WRITEBACK, &eu->writeback, &left_out);
    }
    note_server(result, RESOURCE_L1, &memory->l1, &left_out);
    note_server(result, RESOURCE_SLM, &memory->slm, &left_out);
    note_server(result, RESOURCE_L3, &memory->l3, &left_out);
    note_server(result, RESOURCE_DRAM, &memory->dram, &left_out);
    left_out = left_out_cycles(core, left_out);
    result->cycles = larger(core->finish, memory->dram.free_at) + left_out;

    qsort(result->group_ends, core->group_count, sizeof *result->group_ends, ascending);
    double stretch = (core->now + left_out) / result->group_ends[core->group_count - 1];
    for (uint32_t i = 0; i < core->group_count; i++)
        result->group_ends[i] *= stretch;
    result->l3_bytes = memory->l3_lines * LINE_BYTES;
    result->l1_hit_rate = 1 - memory->missed_lines / larger(memory->loaded_lines, 1);
}

static double mean_weight(const Trace *trace)
{
    double sum = 0;
    for (uint32_t i = 0; i < trace->steps.count; i++)
        sum += trace->steps.items[i].weight;
    return sum / trace->steps.count;
}

static bool run(Core *core)
{
    /* Threads start as far apart, for the length of their shortened loops, as they really do. */
    core->dispatch_cycles = core->parameters->dispatch_cycles / mean_weight(core->trace);
    for (core->leaves = 2; core->leaves < core->slots;)
        core->leaves *= 2;
    memset(core->queue, 0xFF, sizeof core->queue);
    dispatch(core, (Group){0});
    while (core->ended < core->group_count) {
        Thread *next =
            core->queue[1] == UINT64_MAX ? NULL : &core->threads[core->queue[1] % (1 << SLOT_BITS)];
        if (!next || !next->step)
            break_deadlock(core);
        else if (!issue(core, next))
            return false;
    }
    summarise(core, core->result);
    return true;
}

bool run_core(const CoreSetup *setup, const Trace *trace, CoreResult *result, IssueLog *log)
{
    const TimingParameters *parameters = &setup->timed->parameters;
    uint32_t slots = setup->eus * setup->threads_per_eu;
    Core *core = calloc(1, sizeof *core + slots * sizeof(Thread));
    if (!core)
        return false;
    memset(result, 0, sizeof *result);
    core->setup = setup;
    core->parameters = parameters;
    core->trace = trace;
    core->result = result;
    core->log = log;
    core->group_count = trace->threads.count / setup->group_threads;
    core->slots = core->free_slots = slots;
    core->send_queue = (uint32_t)smaller(ceil(parameters->send_queue), MAX_SEND_QUEUE);
    core->fetched = calloc(setup->timed->burst_count, sizeof *core->fetched);
    bool ok = core->fetched &&
              memory_init(&core->memory, parameters, &setup->surroundings, trace, core->group_ended) &&
              run(core);
    free(core->memory.lines);
    free(core->fetched);
    free(core);
    return ok;
}
