/* One-lane integer instructions, which keep a loop's counters and addresses. */
#include "sim/exec/arithmetic.h"
#include "sim/exec/operation.h"

/* A shape is the source's type, or this for a constant that fits a signed dword. */
enum { SHAPE_CONSTANT = SIM_TYPE_NONE };

static inline int64_t scalar_source(const SimThread *thread, const SimOperation *operation, unsigned index)
{
    const uint8_t *from = thread->registers + operation->at[index];
    switch (operation->shape[index]) {
    case SHAPE_CONSTANT: return (int32_t)operation->constant[index - 1];
    case SIM_TYPE_D: return (int32_t)load_bits(from, 4);
    case SIM_TYPE_UD: return (int64_t)load_bits(from, 4);
    case SIM_TYPE_W: return (int16_t)load_bits(from, 2);
    case SIM_TYPE_UW: return (int64_t)load_bits(from, 2);
    case SIM_TYPE_B: return extend_bits(*from, 8, true);
    case SIM_TYPE_UB: return *from;
    default: return (int64_t)load_bits(from, 8);
    }
}

static const SimOperation *run_move(SimThread *thread, const SimOperation *operation, const SimOperation *end)
{
    (void)end;
    store_bits(thread->registers + operation->at[0], operation->shape[0],
               (uint64_t)scalar_source(thread, operation, 1));
    return operation + 1;
}

static const SimOperation *run_add(SimThread *thread, const SimOperation *operation, const SimOperation *end)
{
    (void)end;
    uint64_t sum =
        (uint64_t)scalar_source(thread, operation, 1) + (uint64_t)scalar_source(thread, operation, 2);
    store_bits(thread->registers + operation->at[0], operation->shape[0], sum);
    return operation + 1;
}

static const SimOperation *run_other(SimThread *thread, const SimOperation *operation,
                                     const SimOperation *end)
{
    (void)end;
    const SimInstruction *instruction = operation->instruction;
    if (!enabled_lanes(thread, instruction))
        return operation + 1;
    int64_t source[3] = {0}, accumulator = 0;
    for (unsigned i = 0; i < instruction->source_count; i++) {
        source[i] = scalar_source(thread, operation, i + 1);
        if (instruction->src[i].negate)
            source[i] = (int64_t)(0 - (uint64_t)source[i]);
    }
    store_bits(thread->registers + operation->at[0], operation->shape[0],
               (uint64_t)sim_integer_result(instruction, source, &accumulator));
    return operation + 1;
}

static bool is_plain_integer(const SimOperand *operand)
{
    return (operand->file == SIM_FILE_GRF || operand->file == SIM_FILE_FLAG ||
            operand->file == SIM_FILE_IMMEDIATE) &&
           !operand->indirect && !operand->absolute && operand->type <= SIM_TYPE_Q;
}

static bool describe_source(SimOperation *operation, unsigned index)
{
    const SimInstruction *instruction = operation->instruction;
    const SimOperand *source = &instruction->src[index];
    bool bitwise = instruction->opcode >= SIM_OP_NOT && instruction->opcode <= SIM_OP_XOR;
    if (!is_plain_integer(source) || (source->negate && bitwise))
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

Handler *sim_choose_scalar_handler(SimOperation *operation)
{
    const SimInstruction *instruction = operation->instruction;
    if (instruction->exec_size != 1 || instruction->condition || instruction->saturate ||
        instruction->reads_acc || instruction->writes_acc || instruction->opcode == SIM_OP_SEL ||
        instruction->opcode == SIM_OP_CSEL || instruction->opcode == SIM_OP_CMP ||
        instruction->opcode == SIM_OP_CMPN || !is_plain_integer(&instruction->dst))
        return NULL;
    bool always_plain = instruction->no_mask && !instruction->predicate;
    for (unsigned i = 0; i < instruction->source_count; i++) {
        if (!describe_source(operation, i))
            return NULL;
        always_plain &= !instruction->src[i].negate;
    }
    operation->shape[0] = sim_types[instruction->dst.type].bytes;
    if (always_plain && instruction->opcode == SIM_OP_MOV)
        return run_move;
    return always_plain && instruction->opcode == SIM_OP_ADD ? run_add : run_other;
}
