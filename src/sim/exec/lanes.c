#include "sim/exec/operation.h"

static uint32_t flag_bits(const SimThread *thread, unsigned flag, unsigned channel_offset)
{
    return (uint32_t)(load_bits(thread->registers + SIM_FLAG_AT + 2 * flag, 8) >> channel_offset);
}

static uint32_t joined_lanes(const SimThread *thread, const SimInstruction *instruction)
{
    bool any = instruction->predicate == SIM_PRED_ANY;
    unsigned offset = instruction->channel_offset, group = instruction->predicate_group;
    uint32_t bits = flag_bits(thread, instruction->flag, 0), result = 0;
    if (!group && instruction->hw == SIM_XEHPG) { /* .anyv and .allv join f0 with f1 */
        uint32_t other = flag_bits(thread, instruction->flag ^ 2u, 0);
        return (any ? bits | other : bits & other) >> offset;
    }
    if (!group) {
        uint32_t all = first_lanes(instruction->exec_size), set = bits >> offset & all;
        return (any ? set != 0 : set == all) ? all : 0;
    }
    for (unsigned first = 0; first < SIM_MAX_LANES; first += group) {
        uint32_t members = first_lanes(group) << first;
        if (any ? (bits & members) != 0 : (bits & members) == members)
            result |= members;
    }
    return result >> offset;
}

uint32_t sim_predicate_lanes(const SimThread *thread, const SimInstruction *instruction)
{
    uint32_t lanes = instruction->predicate == SIM_PRED_LANES
                         ? flag_bits(thread, instruction->flag, instruction->channel_offset)
                         : joined_lanes(thread, instruction);
    return instruction->predicate_inverted ? ~lanes : lanes;
}

void sim_write_flags(SimThread *thread, const SimInstruction *instruction, uint32_t lanes, uint32_t values)
{
    uint8_t *flag = thread->registers + SIM_FLAG_AT + 2 * instruction->flag;
    uint32_t written = lanes << instruction->channel_offset;
    store_bits(flag, 4, (load_dword(flag) & ~written) | (values << instruction->channel_offset & written));
}
