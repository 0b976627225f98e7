/* Steps a work-group's threads through the instructions that feed addresses and branches. Of a long loop it
 * keeps the first passes and the last, and lets the settled ones stand for the rest. */
#include "sim/timing/trace.h"

#include "sim/timing/skip.h"

enum {
    MAX_NESTING = 16,
    FEWEST_PASSES = 3,
    MOST_PASSES = 12,
    LOOP_EVENTS = 900,    /* what one visit to a loop may cost the scheduler */
    THREAD_EVENTS = 1200, /* once a thread's loops have cost this, they get the fewest passes */
    MAX_THREAD_STEPS = 1 << 20
};

typedef struct LoopVisit {
    uint32_t loop, passes;
    uint32_t warm_passes, traced_passes;
    uint32_t settled_step; /* where the warm passes ended */
    double settled_work;
} LoopVisit;

typedef struct Walk {
    VECTOR(TraceStep) steps;
    LoopVisit visits[MAX_NESTING];
    uint32_t depth, loop_events;
    int calls;
    double work;
    bool ended;
    bool inexact; /* its addresses may not be the real ones, so a bad one is no fault of the kernel's */
} Walk;

struct Tracer {
    const TimedKernel *timed;
    SimReport *report;
    SimGroup *group;
    LoopSkipper *skipper;
    Walk *walks; /* by thread */
    SimStep step;
};

Tracer *tracer_create(const TimedKernel *timed, const SimLaunch *launch, SimReport *report)
{
    Tracer *tracer = malloc(sizeof *tracer);
    if (!tracer) {
        no_memory(report, timed->kernel);
        return NULL;
    }
    *tracer = (Tracer){.timed = timed,
                       .report = report,
                       .group = sim_group_create(timed->kernel, launch, SIM_MODE_TIMING, report)};
    if (tracer->group) {
        tracer->skipper = skipper_create(timed, report);
        tracer->walks = calloc(tracer->group->thread_count, sizeof *tracer->walks);
        if (tracer->skipper && tracer->walks)
            return tracer;
        no_memory(tracer->report, tracer->timed->kernel);
    }
    tracer_destroy(tracer);
    return NULL;
}

void tracer_destroy(Tracer *tracer)
{
    if (!tracer)
        return;
    for (uint32_t i = 0; tracer->walks && i < tracer->group->thread_count; i++)
        free(tracer->walks[i].steps.items);
    free(tracer->walks);
    skipper_destroy(tracer->skipper);
    if (tracer->group)
        sim_group_destroy(tracer->group);
    free(tracer);
}

uint32_t tracer_group_threads(const Tracer *tracer)
{
    return tracer->group->thread_count;
}

/* Depends on loop counts alone, so that threads which share barriers skip the same passes. */
static LoopVisit plan_visit(const TimedKernel *timed, const Walk *walk, uint32_t loop)
{
    uint32_t passes = walk->loop_events < THREAD_EVENTS ? LOOP_EVENTS / timed->loop_cost[loop] : 0;
    passes = passes < FEWEST_PASSES ? FEWEST_PASSES : passes > MOST_PASSES ? MOST_PASSES : passes;
    return (LoopVisit){.loop = loop, .warm_passes = (passes + 3) / 4, .traced_passes = passes};
}

static bool repeat_loop(Tracer *tracer, SimThread *thread, Walk *walk, uint32_t loop)
{
    const TimedKernel *timed = tracer->timed;
    if (walk->depth == 0 || walk->visits[walk->depth - 1].loop != loop) {
        if (walk->depth == MAX_NESTING)
            return true;
        walk->visits[walk->depth++] = plan_visit(timed, walk, loop);
    }
    LoopVisit *visit = &walk->visits[walk->depth - 1];
    walk->loop_events += timed->loop_cost[loop];
    if (++visit->passes == visit->warm_passes) {
        visit->settled_step = walk->steps.count;
        visit->settled_work = walk->work;
    }
    bool over_budget = walk->loop_events > 2 * THREAD_EVENTS && visit->passes > visit->warm_passes;
    if (visit->passes < visit->traced_passes && !over_budget)
        return true;

    double traced = walk->work - visit->settled_work;
    if (!skip_loop(tracer->skipper, thread, &timed->slice.loops[loop], &walk->work))
        return false;
    float factor = (float)((walk->work - visit->settled_work) / traced);
    for (uint32_t i = visit->settled_step; i < walk->steps.count; i++)
        walk->steps.items[i].weight *= factor;
    walk->inexact = true;
    walk->depth--;
    return true;
}

static bool follow_branch(Tracer *tracer, SimThread *thread, Walk *walk, uint32_t index)
{
    const Slice *slice = &tracer->timed->slice;
    const SimInstruction *branch = &tracer->timed->kernel->instructions[index];
    if (is_call(branch) || branch->opcode == SIM_OP_RET) {
        walk->calls += is_call(branch) ? 1 : -1;
        return true;
    }
    uint32_t loop = thread->next <= index ? slice->loop_at[thread->next] : NO_LOOP;
    while (walk->depth && walk->calls <= 0) {
        const Loop *visited = &slice->loops[walk->visits[walk->depth - 1].loop];
        if (loop_holds(visited, index) && loop_holds(visited, thread->next))
            break;
        walk->depth--;
    }
    return loop == NO_LOOP || repeat_loop(tracer, thread, walk, loop);
}

static bool trace_message(Tracer *tracer, SimThread *thread, Walk *walk, Trace *trace)
{
    uint32_t index = thread->next;
    bool needed = tracer->timed->slice.roles[index] & ROLE_ADDRESS;
    SimStep *step = &tracer->step;
    if (sim_step(thread, !needed, step) == SIM_FAULTED) {
        if (!walk->inexact)
            return false;
        step->message = tracer->timed->kernel->instructions[index].send.message;
        step->lanes = 0;
    }
    thread->next = index + 1;
    walk->inexact |= needed && step->lanes && step->space != SIM_SPACE_ARGUMENTS;
    return trace_access(trace, tracer->timed, thread, step) ||
           no_memory(tracer->report, tracer->timed->kernel);
}

static bool trace_burst(Tracer *tracer, SimThread *thread, Walk *walk, Trace *trace, const Burst *burst)
{
    const TimedKernel *timed = tracer->timed;
    TraceStep *step = &walk->steps.items[walk->steps.count++];
    uint32_t first = thread->next, end = burst->first + burst->count;
    *step = (TraceStep){.burst = timed->burst_at[first], .weight = 1};
    walk->work += timed->work_before[end] - timed->work_before[first];
    switch (burst->kind) {
    case BURST_COMPUTE:
        for (uint32_t index = first; index < end; index++) {
            thread->next = index;
            if (timed->slice.roles[index] & ROLE_ADDRESS &&
                sim_step(thread, false, &tracer->step) == SIM_FAULTED)
                return false;
        }
        break;
    case BURST_BRANCH:
        if (sim_step(thread, false, &tracer->step) == SIM_FAULTED)
            return false;
        step->detail = thread->next != end;
        return follow_branch(tracer, thread, walk, first);
    case BURST_MESSAGE:
        step->detail = trace->accesses.count;
        return trace_message(tracer, thread, walk, trace);
    case BURST_END: walk->ended = true; break;
    default: break;
    }
    thread->next = end;
    return true;
}

/* Runs to the thread's end, or just past a barrier if threads can steer each other through SLM. */
static bool trace_thread(Tracer *tracer, SimThread *thread, Walk *walk, Trace *trace)
{
    const TimedKernel *timed = tracer->timed;
    while (!walk->ended) {
        if (thread->next >= timed->kernel->instruction_count || walk->steps.count == MAX_THREAD_STEPS)
            return sim_report(tracer->report, timed->kernel, thread, NULL, "endless-loop",
                              "the timing model finds no end to this thread");
        if (!vector_reserve(walk->steps, 1))
            return no_memory(tracer->report, tracer->timed->kernel);
        const Burst *burst = &timed->bursts[timed->burst_at[thread->next]];
        if (!trace_burst(tracer, thread, walk, trace, burst))
            return false;
        if (burst->kind == BURST_AWAIT && timed->slice.reads_slm)
            break;
    }
    return true;
}

bool trace_group(Tracer *tracer, uint64_t group, uint32_t threads, Trace *trace)
{
    uint32_t running = tracer->timed->slice.reads_slm ? tracer->group->thread_count : threads;
    sim_group_start(tracer->group, group);
    for (uint32_t i = 0; i < running; i++) {
        Walk *walk = &tracer->walks[i];
        *walk = (Walk){.steps = {walk->steps.items, 0, walk->steps.capacity}};
    }
    for (bool ended = false; !ended;) {
        ended = true;
        for (uint32_t i = 0; i < running; i++) {
            if (!trace_thread(tracer, &tracer->group->threads[i], &tracer->walks[i], trace))
                return false;
            ended &= tracer->walks[i].ended;
        }
    }
    for (const Walk *walk = tracer->walks; walk < tracer->walks + threads; walk++) {
        if (!vector_reserve(trace->threads, 1) || !vector_reserve(trace->steps, walk->steps.count))
            return no_memory(tracer->report, tracer->timed->kernel);
        uint32_t first = trace->steps.count;
        memcpy(trace->steps.items + first, walk->steps.items, walk->steps.count * sizeof(TraceStep));
        trace->steps.count += walk->steps.count;
        trace->threads.items[trace->threads.count++] = (ThreadTrace){first, trace->steps.count, walk->work};
    }
    return true;
}
