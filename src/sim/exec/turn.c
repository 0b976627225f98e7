#include "sim/exec/turn.h"

#include "sim/exec/operation.h"

/* A thread that spins on another's write must let that one run. */
enum { BACK_EDGES_PER_TURN = 1 << 15 };

/* A thread, and the first of the instructions that it has run and the checks have not seen. */
typedef struct Cursor {
    SimThread *thread;
    uint32_t unchecked;
} Cursor;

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
static inline bool run_stretch(const SimRunner *runner, SimThread *thread)
{
    const SimOperation *operations = runner->group->kernel->operations,
                       *operation = &operations[thread->next];
    thread->next = first_watched(runner->watched, thread->next, operation->stretch_end);
    for (const SimOperation *end = &operations[thread->next]; operation != end;) {
        operation = operation->run(thread, operation, end);
        if (!operation)
            return false;
    }
    return true;
}

static bool close_run(const SimRunner *runner, Cursor *cursor, uint32_t end)
{
    uint32_t first = cursor->unchecked;
    cursor->unchecked = cursor->thread->next;
    return first == end || sim_check_run(runner->checker, cursor->thread, first, end);
}

static bool close_runs(const SimRunner *runner, Cursor *pair)
{
    return close_run(runner, &pair[0], pair[0].thread->next) &&
           close_run(runner, &pair[1], pair[1].thread->next);
}

static bool is_dpasw(const SimOperation *operation)
{
    return operation->instruction->opcode == SIM_OP_DPASW && !operation->problem;
}

static SimStatus refuse_lone_dpasw(SimThread *thread, const SimInstruction *instruction)
{
    const SimGroup *group = thread->group;
    const char *cause = "the other thread of the pair has branched around it, or has ended";
    if (group->kernel->info.disables_fusion)
        cause = ".ze_info sets require_disable_eufusion";
    else if (!sim_is_fused(group->kernel, group->launch))
        cause = "the driver turns fusion off for an odd number of work-items";
    else if ((thread->index ^ 1) >= group->thread_count)
        cause = "this is the last of an odd number of threads";
    THREAD_FAULT(thread, instruction, "fused pair", "dpasw needs both threads of a pair, and %s", cause);
    return SIM_FAULTED;
}

static inline SimStatus take_step(const SimRunner *runner, Cursor *cursor)
{
    const SimKernel *kernel = runner->group->kernel;
    SimThread *thread = cursor->thread;
    uint32_t index = thread->next;
    bool watched = runner->watched && index < kernel->instruction_count && runner->watched[index];
    if (watched && !close_run(runner, cursor, index))
        return SIM_FAULTED;
    SimStep step;
    SimStatus status = sim_step(thread, false, &step);
    if (status == SIM_FAULTED || (!watched && status == SIM_RAN && thread->next == index + 1))
        return status;
    if (status == SIM_BLOCKED)
        return close_run(runner, cursor, index) ? status : SIM_FAULTED;
    if (!watched)
        return close_run(runner, cursor, index + 1) ? status : SIM_FAULTED;
    cursor->unchecked = thread->next;
    return sim_check_step(runner->checker, thread, &step) ? status : SIM_FAULTED;
}

/* Work-groups of one thread pair with each other. */
static bool lacks_partner(const SimGroup *group)
{
    return sim_is_fused(group->kernel, group->launch) &&
           (group->thread_count > 1 || group->launch->groups[0] % 2);
}

static inline SimStatus step_alone(const SimRunner *runner, Cursor *cursor)
{
    SimThread *thread = cursor->thread;
    const SimOperation *operation = &runner->group->kernel->operations[thread->next];
    if (is_dpasw(operation))
        return refuse_lone_dpasw(thread, operation->instruction);
    if (operation->instruction->form == SIM_FORM_DPAS && lacks_partner(runner->group) &&
        !sim_check_lone_dpas(runner->checker, thread))
        return SIM_FAULTED;
    return take_step(runner, cursor);
}

SimStatus sim_take_turn(const SimRunner *runner, SimThread *thread)
{
    uint64_t turn_end = thread->back_edges + BACK_EDGES_PER_TURN;
    Cursor cursor = {thread, thread->next};
    SimStatus status = SIM_RAN;
    while (status == SIM_RAN && thread->back_edges < turn_end)
        status = run_stretch(runner, thread) ? step_alone(runner, &cursor) : SIM_FAULTED;
    return status;
}

SimThread *sim_thread_behind(SimThread *even)
{
    SimThread *odd = even + 1;
    if (even->ended || odd->ended)
        return even->ended ? odd : even;
    if (even->call_depth != odd->call_depth)
        return even->call_depth > odd->call_depth ? even : odd;
    return even->next <= odd->next ? even : odd;
}

/* Both threads are at a dpasw, and run it and any that follow. */
static bool multiply_together(const SimRunner *runner, Cursor *pair)
{
    const SimOperation *operations = runner->group->kernel->operations;
    SimThread *even = pair[0].thread;
    uint32_t first = even->next, end = first;
    if (!close_runs(runner, pair))
        return false;
    for (; is_dpasw(&operations[end]); end++)
        sim_run_dpasw(even, &operations[end]);
    for (unsigned i = 0; i < 2; i++)
        pair[i].unchecked = pair[i].thread->next = end;
    return sim_check_pair_run(runner->checker, even, first, end);
}

static SimStatus step_together(const SimRunner *runner, Cursor *pair)
{
    SimThread *even = pair[0].thread, *odd = pair[1].thread;
    const SimOperation *operation = &runner->group->kernel->operations[even->next];
    if (is_dpasw(operation))
        return multiply_together(runner, pair) ? SIM_RAN : SIM_FAULTED;
    SimStatus status = take_step(runner, &pair[0]);
    if (status == SIM_FAULTED || status == SIM_BLOCKED)
        return status;
    status = take_step(runner, &pair[1]);
    if (status == SIM_RAN && operation->instruction->opcode == SIM_OP_JMPI && even->next != odd->next) {
        THREAD_FAULT(even, operation->instruction, "fused pair",
                     "threads %u and %u share an instruction pointer, and disagree on this jump: branch with "
                     "goto or if, or set require_disable_eufusion",
                     even->index, odd->index);
        return SIM_FAULTED;
    }
    return status;
}

/* Where lanes branch apart, the pair's one instruction pointer visits both paths in the order of the code. */
SimStatus sim_take_pair_turn(const SimRunner *runner, SimThread *even)
{
    SimThread *odd = even + 1;
    uint64_t turn_end = even->back_edges + odd->back_edges + BACK_EDGES_PER_TURN;
    Cursor pair[2] = {{even, even->next}, {odd, odd->next}};
    SimStatus status = SIM_RAN;
    while (status != SIM_BLOCKED && even->back_edges + odd->back_edges < turn_end) {
        if ((!even->ended && !run_stretch(runner, even)) || (!odd->ended && !run_stretch(runner, odd)))
            return SIM_FAULTED;
        if (!even->ended && !odd->ended && even->next == odd->next)
            status = step_together(runner, pair);
        else
            status = step_alone(runner, &pair[sim_thread_behind(even) - even]);
        if (status == SIM_FAULTED || (even->ended && odd->ended))
            return status;
    }
    if (!close_runs(runner, pair))
        return SIM_FAULTED;
    return status == SIM_BLOCKED ? SIM_BLOCKED : SIM_RAN;
}
