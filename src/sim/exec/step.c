#include "sim/exec/operation.h"

static SimStatus dispatch(SimThread *thread, const SimOperation *operation, bool skip_data, SimStep *step)
{
    const SimInstruction *instruction = operation->instruction;
    bool succeeded = true;
    if (instruction->form == SIM_FORM_SYNC && instruction->function == SIM_SYNC_BAR)
        return sim_await_barrier(thread, operation, step);
    if (instruction->form == SIM_FORM_SEND)
        succeeded = sim_run_send(thread, operation, skip_data, step);
    else if (operation->run == sim_general_handler)
        succeeded = sim_run_alu(thread, operation, skip_data, step);
    else if (!skip_data)
        succeeded = operation->run(thread, operation, operation + 1) != NULL;
    if (!succeeded)
        return SIM_FAULTED;
    thread->ended = instruction->end_of_thread && step->lanes;
    return thread->ended ? SIM_ENDED : SIM_RAN;
}

SimStatus sim_step(SimThread *thread, bool skip_data, SimStep *step)
{
    const SimOperation *operation = &thread->group->kernel->operations[thread->next];
    const SimInstruction *instruction = operation->instruction;
    step->instruction = instruction;
    step->index = thread->next;
    if (operation->problem) {
        THREAD_FAULT(thread, instruction, "illegal instruction", "%s", operation->problem);
        return SIM_FAULTED;
    }
    step->lanes = enabled_lanes(thread, instruction);
    if (instruction->form == SIM_FORM_BRANCH)
        return sim_run_branch(thread, operation, step) ? SIM_RAN : SIM_FAULTED;
    SimStatus status = dispatch(thread, operation, skip_data, step);
    thread->next += status == SIM_RAN || status == SIM_ENDED;
    return status;
}
