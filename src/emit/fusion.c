/* On fused EUs, threads 2i and 2i + 1 of a work-group share an instruction pointer. They start out differing
 * only in bit 0 of their index, and this pass follows that bit to see whether it can reach a jump. */
#include "emit/emit.h"
#include "emit/encode.h"
#include "ir/arithmetic.h"
#include "ir/operand.h"

enum { FLAG_BITS = 16, MAX_FLAGS = 8 };

/* How a value compares between the two threads. Only a virtual register's first element can be LOW_BIT. */
typedef enum Difference { ALIKE, LOW_BIT, UNLIKE } Difference;

typedef struct Flow {
    const Program *program;
    uint8_t *vregs;
    bool has_changed;
    /* Flags and the accumulator are reused, so these hold only since the latest jump or label. */
    int alike_bits[MAX_FLAGS];
    bool is_accumulator_alike;
} Flow;

static Difference in_header(const Flow *flow, const Instruction *instruction, int slot)
{
    uint32_t first = instruction->src[slot].offset, index = thread_in_group().offset;
    if (first > index || first + (uint32_t)footprint(flow->program->target, instruction, slot) <= index)
        return ALIKE;
    return first == index ? LOW_BIT : UNLIKE;
}

static Difference in_source(const Flow *flow, const Instruction *instruction, int slot)
{
    const Operand *source = &instruction->src[slot];
    if (source->file == FILE_ACCUMULATOR)
        return flow->is_accumulator_alike ? ALIKE : UNLIKE;
    if (source->file != FILE_GRF)
        return source->file == FILE_FLAG ? UNLIKE : ALIKE;
    if (!source->vreg)
        return in_header(flow, instruction, slot);
    Difference difference = flow->vregs[source->vreg];
    return difference && source->offset ? UNLIKE : difference;
}

static bool is_predicate_alike(const Flow *flow, Mode mode)
{
    for (int first = 0; mode.predicate && first < mode.lanes; first += FLAG_BITS)
        if (flow->alike_bits[mode.flag + first / FLAG_BITS] < min_int(mode.lanes - first, FLAG_BITS))
            return false;
    return true;
}

/* Where src0 is LOW_BIT, and nothing else differs. */
static Difference after_low_bit(const Instruction *instruction)
{
    const Operand *value = &instruction->src[0], *other = &instruction->src[1];
    if (instruction->mode.lanes > 1 || instruction->mode.saturate || value->modifiers ||
        type_is_float(value->type) || type_is_float(instruction->dst.type))
        return UNLIKE;
    bool is_constant = other->file == FILE_IMMEDIATE;
    switch (instruction->opcode) {
    case OP_MOV: return LOW_BIT;
    case OP_AND: return is_constant && !(other->bits & 1) ? ALIKE : LOW_BIT;
    case OP_SHR:
    case OP_ASR: return is_constant && other->bits % 32 ? ALIKE : LOW_BIT;
    default: return UNLIKE;
    }
}

static Difference in_result(const Flow *flow, const Instruction *instruction)
{
    Opcode opcode = instruction->opcode;
    if (!is_predicate_alike(flow, instruction->mode) ||
        ((opcode == OP_MACL || opcode == OP_MACH) && !flow->is_accumulator_alike))
        return UNLIKE;
    for (int slot = 1; slot < source_count(opcode); slot++)
        if (in_source(flow, instruction, slot))
            return UNLIKE;
    Difference first = source_count(opcode) ? in_source(flow, instruction, 0) : ALIKE;
    return first == LOW_BIT ? after_low_bit(instruction) : first;
}

static void follow(Flow *flow, const Instruction *instruction)
{
    Difference result = in_result(flow, instruction);
    const Operand *dst = &instruction->dst;
    Opcode opcode = instruction->opcode;
    Mode mode = instruction->mode;
    if (dst->file == FILE_GRF && result) {
        Difference written = dst->offset ? UNLIKE : result;
        flow->has_changed |= flow->vregs[dst->vreg] < written;
        flow->vregs[dst->vreg] = (uint8_t)max_int(flow->vregs[dst->vreg], (int)written);
    }
    if (dst->file == FILE_FLAG)
        memset(flow->alike_bits, 0, sizeof flow->alike_bits);
    if (dst->file == FILE_ACCUMULATOR || opcode == OP_ADDC || opcode == OP_MACL || opcode == OP_MACH)
        flow->is_accumulator_alike = !result;
    bool sets_flag = mode.condition && opcode != OP_SEL && opcode != OP_CSEL;
    for (int first = 0; sets_flag && first < mode.lanes; first += FLAG_BITS) {
        int *bits = &flow->alike_bits[mode.flag + first / FLAG_BITS];
        *bits = result ? 0 : max_int(*bits, min_int(mode.lanes - first, FLAG_BITS));
    }
}

static bool can_part_a_pair(const Program *program)
{
    Flow flow = {program, JOB_NEW(program->job, uint8_t, program->vreg_count), .has_changed = true};
    while (flow.has_changed) {
        flow = (Flow){.program = program, .vregs = flow.vregs};
        for (const Instruction *at = program->instructions; at < program->instructions + program->count;
             at++) {
            if (!is_flow_marker(at->opcode)) {
                follow(&flow, at);
                continue;
            }
            if (at->mode.predicate && !flow.alike_bits[at->mode.flag])
                return true;
            flow = (Flow){.program = program, .vregs = flow.vregs, .has_changed = flow.has_changed};
        }
    }
    return false;
}

void decide_fusion(Program *program)
{
    program->interface.runs_fused =
        program->target->fuses_eus && program->interface.threads % 2 == 0 && !can_part_a_pair(program);
}
