/* Integer instructions that the vector handlers leave: a loop's one-lane counters, and whatever needs 64
 * bits. */
#include "sim/exec/arithmetic.h"
#include "sim/exec/operation.h"

/* A source's shape is its type, or this for a constant that fits a signed dword. dst's is its size. */
enum { SHAPE_CONSTANT = SIM_TYPE_NONE };

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

ALWAYS_INLINE void read_as(int64_t *to, const uint8_t *from, size_t stride, unsigned count, unsigned bytes,
                           bool is_signed)
{
    for (unsigned lane = 0; lane < count; lane++)
        to[lane] = extend_bits(load_bits(from + lane * stride, bytes), 8 * bytes, is_signed);
}

ALWAYS_INLINE void read_source(int64_t *to, const SimThread *thread, const SimOperation *operation,
                               unsigned index, unsigned count)
{
    const uint8_t *from = thread->registers + operation->at[index];
    size_t stride = operation->stride[index];
    switch (operation->shape[index]) {
    case SHAPE_CONSTANT:
        read_as(to, (const uint8_t *)&operation->constant[index - 1], 0, count, 4, true);
        break;
    case SIM_TYPE_D: read_as(to, from, stride, count, 4, true); break;
    case SIM_TYPE_UD: read_as(to, from, stride, count, 4, false); break;
    case SIM_TYPE_W: read_as(to, from, stride, count, 2, true); break;
    case SIM_TYPE_UW: read_as(to, from, stride, count, 2, false); break;
    case SIM_TYPE_B: read_as(to, from, stride, count, 1, true); break;
    case SIM_TYPE_UB: read_as(to, from, stride, count, 1, false); break;
    default: read_as(to, from, stride, count, 8, true); break;
    }
}

/* A mov or an add in which every lane runs, with no modifier. */
ALWAYS_INLINE const SimOperation *run_plain(SimThread *thread, const SimOperation *operation, unsigned count,
                                            bool adds)
{
    int64_t a[SIM_MAX_LANES], b[SIM_MAX_LANES];
    read_source(a, thread, operation, 1, count);
    if (adds)
        read_source(b, thread, operation, 2, count);
    uint8_t *to = thread->registers + operation->at[0];
    size_t stride = operation->stride[0];
    unsigned bytes = count == 1 ? operation->shape[0] : 8;
    for (unsigned lane = 0; lane < count; lane++)
        store_bits(to + lane * stride, bytes, (uint64_t)a[lane] + (adds ? (uint64_t)b[lane] : 0));
    return operation + 1;
}

static const SimOperation *move_one(SimThread *thread, const SimOperation *operation, const SimOperation *end)
{
    (void)end;
    return run_plain(thread, operation, 1, false);
}

static const SimOperation *add_one(SimThread *thread, const SimOperation *operation, const SimOperation *end)
{
    (void)end;
    return run_plain(thread, operation, 1, true);
}

static const SimOperation *add_qwords(SimThread *thread, const SimOperation *operation,
                                      const SimOperation *end)
{
    (void)end;
    return operation->lane_count == 8 ? run_plain(thread, operation, 8, true)
                                      : run_plain(thread, operation, 16, true);
}

static bool ordering_holds(SimCondition condition, int64_t a, int64_t b)
{
    /* For each condition, a bit for each of less, equal and greater. */
    static const uint8_t outcomes[] = {[SIM_COND_EQ] = 2, [SIM_COND_NE] = 5, [SIM_COND_GT] = 4,
                                       [SIM_COND_GE] = 6, [SIM_COND_LT] = 1, [SIM_COND_LE] = 3};
    return outcomes[condition] >> ((a >= b) + (a > b)) & 1;
}

ALWAYS_INLINE const SimOperation *run_any(SimThread *thread, const SimOperation *operation, unsigned count)
{
    const SimInstruction *instruction = operation->instruction;
    const SimTypeInfo *type = &sim_types[instruction->dst.type];
    int64_t sources[3][SIM_MAX_LANES];
    for (unsigned i = 0; i < instruction->source_count; i++) {
        read_source(sources[i], thread, operation, i + 1, count);
        for (unsigned lane = 0; lane < count && instruction->src[i].negate; lane++)
            sources[i][lane] = (int64_t)(0 - (uint64_t)sources[i][lane]);
    }
    uint32_t lanes = enabled_lanes(thread, instruction), flags = 0;
    FOR_EACH_LANE(lane, lanes)
    {
        int64_t source[3] = {0}, result;
        for (unsigned i = 0; i < instruction->source_count; i++)
            source[i] = sources[i][lane];
        uint32_t at = operation->at[0] + lane * operation->stride[0];
        /* An accumulator is here only if it has dwords in acc0 or acc1, whether it is dst or lies as dst
         * does. */
        uint32_t slot = (instruction->dst.offset + lane * operation->stride[0]) / 4;
        int64_t accumulator = instruction->reads_acc ? thread->wide_acc[slot] : 0;
        if (instruction->opcode == SIM_OP_CMP) {
            result = ordering_holds(instruction->condition, source[0], source[1]) ? -1 : 0;
            flags |= (uint32_t)-result << lane;
        } else {
            result = sim_integer_result(instruction, source, &accumulator);
            if (instruction->condition)
                flags |=
                    (uint32_t)ordering_holds(instruction->condition,
                                             extend_bits((uint64_t)result, type->bits, type->is_signed), 0)
                    << lane;
        }
        if (instruction->writes_acc || instruction->dst.file == SIM_FILE_ACC) {
            thread->wide_acc[slot] = accumulator;
            store_bits(thread->registers + SIM_ACC_AT + (size_t)4 * slot, 4, (uint64_t)accumulator);
        }
        if (instruction->dst.file != SIM_FILE_NULL)
            store_bits(thread->registers + at, type->bytes, (uint64_t)result);
    }
    if (instruction->condition)
        sim_write_flags(thread, instruction, lanes, flags);
    return operation + 1;
}

static const SimOperation *run_one(SimThread *thread, const SimOperation *operation, const SimOperation *end)
{
    (void)end;
    return run_any(thread, operation, 1);
}

static const SimOperation *run_many(SimThread *thread, const SimOperation *operation, const SimOperation *end)
{
    (void)end;
    return run_any(thread, operation, operation->lane_count);
}

static bool describe_region(SimOperation *operation, unsigned index)
{
    const SimOperand *operand = operand_of(operation->instruction, index);
    int stride = sim_lane_stride(operand, operation->lane_count);
    operation->stride[index] = (uint8_t)stride;
    return stride >= 0 && !operand->indirect && !operand->absolute && operand->type <= SIM_TYPE_Q &&
           (operand->file == SIM_FILE_GRF || operand->file == SIM_FILE_FLAG ||
            operand->file == SIM_FILE_ACC || operand->file == (index ? SIM_FILE_IMMEDIATE : SIM_FILE_NULL));
}

static bool describe_source(SimOperation *operation, unsigned index)
{
    const SimInstruction *instruction = operation->instruction;
    const SimOperand *source = &instruction->src[index];
    bool bitwise = instruction->opcode >= SIM_OP_NOT && instruction->opcode <= SIM_OP_XOR;
    if (!describe_region(operation, index + 1) || (source->negate && bitwise) ||
        (source->type == SIM_TYPE_UQ && instruction->condition))
        return false;
    operation->shape[index + 1] = (uint8_t)source->type;
    if (source->file != SIM_FILE_IMMEDIATE)
        return true;
    int64_t value =
        extend_bits(source->immediate, sim_types[source->type].bits, sim_types[source->type].is_signed);
    operation->shape[index + 1] = SHAPE_CONSTANT;
    operation->constant[index] = (uint32_t)value;
    return value == (int32_t)value;
}

static bool is_within_reach(const SimInstruction *instruction)
{
    const SimOperand *dst = &instruction->dst;
    SimOpcode opcode = instruction->opcode;
    if (instruction->saturate || opcode == SIM_OP_SEL || opcode == SIM_OP_CSEL || opcode == SIM_OP_CMPN ||
        opcode == SIM_OP_MOVI || instruction->condition > SIM_COND_LE ||
        (instruction->condition ? dst->type == SIM_TYPE_UQ : opcode == SIM_OP_CMP))
        return false;
    if (dst->file != SIM_FILE_ACC && !instruction->reads_acc && !instruction->writes_acc)
        return true;
    return sim_types[dst->type].bytes == 4 && dst->offset % 4 == 0 && dst->hstride == 1 &&
           opcode != SIM_OP_MOV && opcode != SIM_OP_CMP &&
           (dst->file != SIM_FILE_ACC || (dst->reg == 0 && !instruction->writes_acc));
}

Handler *sim_choose_integer_handler(SimOperation *operation)
{
    const SimInstruction *instruction = operation->instruction;
    if (!is_within_reach(instruction) || !describe_region(operation, 0))
        return NULL;
    bool plain = instruction->no_mask && !instruction->predicate && !instruction->condition &&
                 !instruction->writes_acc && instruction->dst.file == SIM_FILE_GRF;
    for (unsigned i = 0; i < instruction->source_count; i++) {
        if (!describe_source(operation, i))
            return NULL;
        plain &= !instruction->src[i].negate;
    }
    operation->shape[0] = sim_types[instruction->dst.type].bytes;
    bool adds = plain && instruction->opcode == SIM_OP_ADD;
    if (operation->lane_count == 1)
        return adds ? add_one : plain && instruction->opcode == SIM_OP_MOV ? move_one : run_one;
    return adds && operation->shape[0] == 8 && (operation->lane_count == 8 || operation->lane_count == 16)
               ? add_qwords
               : run_many;
}
