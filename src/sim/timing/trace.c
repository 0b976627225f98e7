/* Steps a work-group's threads through the instructions that feed addresses and branches. Of a long loop it
 * keeps the first passes and the last, and lets the settled ones stand for the rest. */
#include "sim/timing/trace.h"

#include "sim/timing/skip.h"

enum {
    MAX_NESTING = 16,
    MAX_THREAD_STEPS = 1 << 20,
    MOST_IDLE_PASSES = 512,
    MAX_CURSORS = 1024,
    LANDING_PASSES = 4 /* traced at the end of an inner loop, where a prefetch moves on to the next visit */
};

/* The passes that warm a loop up, and those that then stand for the rest. Loops tend to repeat in twos (half
 * a line each pass) and threes (taps). */
static const struct {
    uint8_t warm, settled;
} SAMPLINGS[] = {{6, 12}, {3, 6}, {2, 4}, {1, 2}};

typedef enum VisitPhase {
    VISIT_SAMPLING,
    VISIT_IDLING,   /* the settled passes did little, as in padding, and stand for others like them */
    VISIT_STRIDING, /* two more passes show how the cursors move */
    VISIT_LANDING   /* the few passes left are traced */
} VisitPhase;

/* A place in a thread's trace. */
typedef struct Mark {
    uint32_t step;
    double work;
} Mark;

typedef struct LoopVisit {
    VisitPhase phase;
    uint32_t loop, passes, events;
    uint32_t warm_passes, traced_passes; /* the second is where the phase ends */
    Mark settled, settled_end, pass_start;
    double busy_work; /* a pass with this much is not idle */
    bool has_idled;
} LoopVisit;

typedef struct Walk {
    VECTOR(TraceStep) steps;
    LoopVisit visits[MAX_NESTING];
    uint32_t depth, loop_events;
    uint8_t epoch;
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
    uint32_t budget;
    uint32_t cursors[MAX_NESTING][MAX_CURSORS];
    SimStep step;
};

Tracer *tracer_create(const TimedKernel *timed, const SimLaunch *launch, SimReport *report)
{
    Tracer *tracer = calloc(1, sizeof *tracer);
    if (!tracer) {
        no_memory(report, timed->kernel);
        return NULL;
    }
    tracer->timed = timed;
    tracer->report = report;
    tracer->group = sim_group_create(timed->kernel, launch, SIM_MODE_TIMING, report);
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
static LoopVisit plan_visit(const Tracer *tracer, const Walk *walk, uint32_t loop)
{
    if (tracer->budget == SURVEY_EVENTS)
        return (LoopVisit){.loop = loop, .warm_passes = 1, .traced_passes = UINT32_MAX};
    uint32_t left = walk->loop_events < tracer->budget ? tracer->budget - walk->loop_events : 0;
    uint32_t affordable = left / 2 / tracer->timed->loop_cost[loop];
    size_t i = 0;
    while (i + 1 < sizeof SAMPLINGS / sizeof *SAMPLINGS &&
           SAMPLINGS[i].warm + SAMPLINGS[i].settled > affordable)
        i++;
    return (LoopVisit){.loop = loop,
                       .warm_passes = SAMPLINGS[i].warm,
                       .traced_passes = SAMPLINGS[i].warm + SAMPLINGS[i].settled};
}

static Mark here(const Walk *walk)
{
    return (Mark){walk->steps.count, walk->work};
}

/* Lets the settled passes stand for all the work from their start to `work`. */
static void weigh(Walk *walk, const LoopVisit *visit, double work)
{
    float factor = (float)((work - visit->settled.work) / (visit->settled_end.work - visit->settled.work));
    for (uint32_t i = visit->settled.step; i < visit->settled_end.step; i++)
        walk->steps.items[i].weight *= factor;
}

static void end_visit(Walk *walk, LoopVisit *visit)
{
    weigh(walk, visit, walk->work);
    walk->inexact = true;
    visit->phase = VISIT_LANDING;
}

static bool skip_to_last_pass(Tracer *tracer, SimThread *thread, Walk *walk, LoopVisit *visit)
{
    if (!skip_loop(tracer->skipper, thread, &tracer->timed->slice.loops[visit->loop], &walk->work))
        return false;
    end_visit(walk, visit);
    return true;
}

/* An outer loop goes on from where this one leaves its addresses, so they must move with its counters. */
static bool stride_to_landing(Tracer *tracer, SimThread *thread, Walk *walk, LoopVisit *visit)
{
    const Loop *loop = &tracer->timed->slice.loops[visit->loop];
    uint32_t *cursors = tracer->cursors[walk->depth - 1];
    LoopRest rest, landing;
    visit->settled_end = here(walk);
    if (!measure_loop(tracer->skipper, thread, loop, &rest))
        return false;
    int64_t strides = (int64_t)(rest.passes - LANDING_PASSES) / 2;
    stride_cursors(thread, loop, cursors, strides);
    if (!measure_loop(tracer->skipper, thread, loop, &landing) ||
        landing.passes != rest.passes - 2 * (double)strides) {
        stride_cursors(thread, loop, cursors, -strides);
        return skip_to_last_pass(tracer, thread, walk, visit);
    }
    walk->work += rest.work - landing.work;
    end_visit(walk, visit);
    return true;
}

static bool end_sampling(Tracer *tracer, SimThread *thread, Walk *walk, LoopVisit *visit)
{
    const Slice *slice = &tracer->timed->slice;
    const Loop *loop = &slice->loops[visit->loop];
    LoopRest rest;
    if (!measure_loop(tracer->skipper, thread, loop, &rest))
        return false;
    visit->settled_end = visit->pass_start = here(walk);
    double settled_pass = (walk->work - visit->settled.work) / (visit->passes - visit->warm_passes);
    if (!visit->has_idled && rest.work > 2 * settled_pass * rest.passes) {
        visit->phase = VISIT_IDLING;
        visit->busy_work = rest.work / rest.passes;
        visit->traced_passes = visit->passes + (uint32_t)smaller(rest.passes, MOST_IDLE_PASSES);
        return true;
    }
    if (!loop->cursors || loop->cursor_count > MAX_CURSORS || loop->polls || slice->reads_slm)
        return skip_to_last_pass(tracer, thread, walk, visit);
    if (rest.passes < LANDING_PASSES + 4) {
        visit->phase = VISIT_LANDING;
        return true;
    }
    visit->phase = VISIT_STRIDING;
    visit->traced_passes = visit->passes + 2;
    save_cursors(thread, loop, tracer->cursors[walk->depth - 1]);
    return true;
}

/* Drops an idle pass from the trace. The first busy one starts the sampling again. */
static void end_idle_pass(const Tracer *tracer, Walk *walk, LoopVisit *visit)
{
    if (walk->work - visit->pass_start.work < 0.9 * visit->busy_work &&
        visit->passes < visit->traced_passes) {
        walk->steps.count = visit->pass_start.step;
        visit->pass_start = here(walk);
        return;
    }
    weigh(walk, visit, visit->pass_start.work);
    walk->loop_events -= visit->events;
    *visit = plan_visit(tracer, walk, visit->loop);
    visit->has_idled = true;
}

static bool repeat_loop(Tracer *tracer, SimThread *thread, Walk *walk, uint32_t loop)
{
    if (walk->depth == 0 || walk->visits[walk->depth - 1].loop != loop) {
        if (walk->depth == MAX_NESTING)
            return true;
        walk->visits[walk->depth++] = plan_visit(tracer, walk, loop);
    }
    LoopVisit *visit = &walk->visits[walk->depth - 1];
    visit->passes++;
    if (visit->phase == VISIT_IDLING) {
        end_idle_pass(tracer, walk, visit);
        return true;
    }
    visit->events += tracer->timed->loop_cost[loop];
    walk->loop_events += tracer->timed->loop_cost[loop];
    if (visit->phase == VISIT_LANDING)
        return true;
    if (visit->phase == VISIT_STRIDING)
        return visit->passes < visit->traced_passes || stride_to_landing(tracer, thread, walk, visit);
    if (visit->passes == visit->warm_passes)
        visit->settled = here(walk);
    bool over_budget = walk->loop_events > tracer->budget && visit->passes > visit->warm_passes &&
                       (visit->passes - visit->warm_passes) % 2 == 0;
    return (visit->passes < visit->traced_passes && !over_budget) ||
           end_sampling(tracer, thread, walk, visit);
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
        if (walk->visits[walk->depth].phase == VISIT_LANDING && walk->epoch < UINT8_MAX)
            walk->epoch++;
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
    if (!trace_access(trace, tracer->timed, thread, step))
        return no_memory(tracer->report, tracer->timed->kernel);
    trace->accesses.items[trace->accesses.count - 1].epoch = walk->epoch;
    return true;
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

bool trace_group(Tracer *tracer, uint64_t group, uint32_t threads, uint32_t budget, Trace *trace)
{
    tracer->budget = budget;
    uint32_t running = tracer->timed->slice.reads_slm ? tracer->group->thread_count : threads;
    sim_group_start_some(tracer->group, group, running);
    for (uint32_t i = 0; i < running; i++) {
        Walk *walk = &tracer->walks[i];
        *walk = (Walk){.steps = {walk->steps.items, 0, walk->steps.capacity},
                       .inexact = tracer->timed->slice.may_lack};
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
