/* Control flow. A lane that leaves the thread's path waits at an instruction, and rejoins when the thread is
 * there. */
#include "sim/exec/operation.h"

#include <inttypes.h>

#define DEFAULT_LOOP_LIMIT (UINT64_C(1) << 27)

typedef struct Branch {
    SimThread *thread;
    const SimInstruction *instruction;
    uint32_t here, jip, uip; /* instruction indexes */
    uint32_t taken, rest; /* the active lanes, in the thread's numbering, whose predicate holds and fails */
} Branch;

static void rejoin(SimThread *thread, uint32_t index)
{
    FOR_EACH_LANE(lane, ~thread->active_mask & thread->call_mask)
    if (thread->resume_at[lane] == index)
        thread->active_mask |= 1u << lane;
}

static void park(SimThread *thread, uint32_t lanes, uint32_t index)
{
    thread->active_mask &= ~lanes;
    FOR_EACH_LANE(lane, lanes)
    thread->resume_at[lane] = index;
}

static uint32_t next_or_jip(const Branch *branch)
{
    rejoin(branch->thread, branch->here + 1);
    return branch->thread->active_mask ? branch->here + 1 : branch->jip;
}

static uint32_t loop_back(const Branch *branch, uint32_t target)
{
    if (!branch->taken)
        return branch->here + 1;
    park(branch->thread, branch->rest, branch->here + 1);
    return target;
}

static uint32_t run_goto(const Branch *branch)
{
    if (branch->taken && (branch->instruction->branch_control || branch->uip <= branch->here))
        return loop_back(branch, branch->uip);
    park(branch->thread, branch->taken, branch->uip);
    return next_or_jip(branch);
}

static uint32_t run_break(const Branch *branch)
{
    const SimKernel *kernel = branch->thread->group->kernel;
    bool at_while =
        branch->uip < kernel->instruction_count && kernel->instructions[branch->uip].opcode == SIM_OP_WHILE;
    park(branch->thread, branch->taken, branch->uip + at_while);
    return next_or_jip(branch);
}

static uint32_t run_call(const Branch *branch, uint8_t *link)
{
    SimThread *thread = branch->thread;
    if (!branch->taken)
        return branch->here + 1;
    park(thread, branch->rest, branch->here + 1);
    store_bits(link, 4, branch->instruction->offset + branch->instruction->bytes);
    store_bits(link + 4, 4, thread->call_mask);
    thread->call_mask = branch->taken;
    thread->call_depth++;
    return branch->jip;
}

static uint32_t run_return(const Branch *branch, const uint8_t *link)
{
    SimThread *thread = branch->thread;
    park(thread, branch->taken, branch->jip);
    thread->call_mask &= ~branch->taken;
    if (thread->call_mask)
        return branch->here + 1;
    thread->call_mask = load_dword(link + 4) & thread->dispatch_mask;
    thread->call_depth--;
    return branch->jip;
}

static uint32_t follow(const Branch *branch, const SimOperation *operation)
{
    SimThread *thread = branch->thread;
    switch (branch->instruction->opcode) {
    case SIM_OP_GOTO: return run_goto(branch);
    case SIM_OP_WHILE: return loop_back(branch, branch->jip);
    case SIM_OP_BREAK: return run_break(branch);
    case SIM_OP_CALL:
    case SIM_OP_CALLA: return run_call(branch, thread->registers + operation->at[0]);
    case SIM_OP_RET: return run_return(branch, thread->registers + operation->at[1]);
    case SIM_OP_IF: park(thread, branch->rest, branch->jip); break;
    case SIM_OP_ELSE: park(thread, branch->taken | branch->rest, branch->uip); break;
    case SIM_OP_CONT:
    case SIM_OP_HALT: park(thread, branch->taken, branch->uip); break;
    default: break;
    }
    return next_or_jip(branch);
}

static uint32_t jump_target(const SimThread *thread, const SimOperation *operation)
{
    const SimInstruction *instruction = operation->instruction;
    uint32_t offset = instruction->jip;
    if (!instruction->has_jip) {
        bool absolute = instruction->opcode == SIM_OP_RET || instruction->opcode == SIM_OP_CALLA;
        offset = load_dword(thread->registers + operation->at[1]) + (absolute ? 0 : instruction->offset);
    }
    return sim_instruction_index(thread->group->kernel, offset);
}

static uint32_t follow_lanes(SimThread *thread, const SimOperation *operation, uint32_t here)
{
    const SimInstruction *instruction = operation->instruction;
    rejoin(thread, here);
    uint32_t holds = instruction->predicate ? sim_predicate_lanes(thread, instruction) : UINT32_MAX;
    uint32_t lanes = thread->active_mask;
    if (instruction->exec_size == 1) { /* one lane decides for all */
        holds = holds & 1 ? UINT32_MAX : 0;
    } else {
        holds <<= instruction->channel_offset;
        lanes &= first_lanes(instruction->exec_size) << instruction->channel_offset;
    }
    Branch branch = {.thread = thread,
                     .instruction = instruction,
                     .here = here,
                     .jip = jump_target(thread, operation),
                     .taken = lanes & holds,
                     .rest = lanes & ~holds};
    if (instruction->has_uip)
        branch.uip = sim_instruction_index(thread->group->kernel, instruction->uip);
    uint32_t next = follow(&branch, operation);
    rejoin(thread, next);
    return next;
}

bool sim_run_branch(SimThread *thread, const SimOperation *operation, const SimStep *step)
{
    const SimInstruction *instruction = operation->instruction;
    uint32_t next = step->index + 1;
    if (instruction->opcode != SIM_OP_JMPI)
        next = follow_lanes(thread, operation, step->index);
    else if (!instruction->predicate || sim_predicate_lanes(thread, instruction) & 1)
        next = jump_target(thread, operation);
    if (next == SIM_NO_INSTRUCTION)
        return THREAD_FAULT(thread, instruction, "branch target", "no instruction starts there");
    thread->next = next;
    uint64_t limit =
        thread->group->launch->loop_limit ? thread->group->launch->loop_limit : DEFAULT_LOOP_LIMIT;
    thread->back_edges += next <= step->index;
    /* The timing model steps threads its own way, and restarts their counts. */
    uint64_t count = thread->group->mode == SIM_MODE_TIMING
                         ? thread->back_edges
                         : (thread->group->back_edges += next <= step->index);
    if (count > limit)
        return THREAD_FAULT(thread, instruction, "endless loop",
                            "the work-group has branched back %" PRIu64 " times (XEJIT_SIM_LOOP_LIMIT)",
                            limit);
    return true;
}
