/* Decides which ALU instructions the vector handlers can run exactly. */
#include "sim/exec/vector.h"

#include <stdlib.h>

const VectorHandlers *sim_vector_handlers(bool *reference)
{
    const char *limit = getenv("XEJIT_SIM_VECTOR");
    limit = limit ? limit : "";
    *reference = !strcmp(limit, "off");
#ifdef __x86_64__
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl");
    if (avx2 && !*reference && strcmp(limit, "portable") != 0)
        return avx512 && strcmp(limit, "avx2") != 0 ? &sim_avx512_handlers : &sim_avx2_handlers;
#endif
    return &sim_portable_handlers;
}

static bool is_vector_type(SimType type)
{
    return (type >= SIM_TYPE_UB && type <= SIM_TYPE_D) || type == SIM_TYPE_HF || type == SIM_TYPE_BF ||
           type == SIM_TYPE_F;
}

static bool describe_operand(SimOperation *operation, unsigned index)
{
    const SimOperand *operand = operand_of(operation->instruction, index);
    const SimTypeInfo *type = &sim_types[operand->type];
    operation->shape[index] = VECTOR_NONE;
    if (operand->file == SIM_FILE_NONE || (index == 0 && operand->file == SIM_FILE_NULL))
        return true;
    if (!is_vector_type(operand->type) || operand->indirect)
        return false;
    if (operand->file == SIM_FILE_IMMEDIATE) {
        operation->shape[index] = VECTOR_CONSTANT;
        operation->constant[index - 1] = (uint32_t)operand->immediate;
        return true;
    }
    /* An integer accumulator takes more bits than a dword. */
    if (operand->file != SIM_FILE_GRF && (operand->file != SIM_FILE_ACC || (index == 0 && !type->is_float)))
        return false;
    int stride = sim_lane_stride(operand, operation->lane_count);
    if (stride < 0 || operation->at[index] % type->bytes)
        return false;
    operation->stride[index] = (uint8_t)stride;
    if (stride == 0)
        operation->shape[index] = index ? VECTOR_SCALAR : VECTOR_STRIDED;
    else if (stride == type->bytes)
        operation->shape[index] = stride == 4 ? VECTOR_DWORDS : stride == 2 ? VECTOR_WORDS : VECTOR_BYTES;
    else
        operation->shape[index] = stride == 4 ? VECTOR_ONE_PER_DWORD : VECTOR_STRIDED;
    return true;
}

/* What the sources have in common. */
typedef struct Sources {
    bool all_float, any_float, any_absolute, any_negated;
    bool like_dst;
    bool fit_signed, fit_unsigned; /* their values all compare rightly as such dwords */
} Sources;

static Sources survey_sources(const SimInstruction *instruction)
{
    Sources sources = {.all_float = true, .like_dst = true, .fit_signed = true, .fit_unsigned = true};
    for (unsigned i = 0; i < instruction->source_count; i++) {
        const SimOperand *source = &instruction->src[i];
        const SimTypeInfo *type = &sim_types[source->type];
        bool small_constant = source->file == SIM_FILE_IMMEDIATE && !(source->immediate >> (type->bits - 1));
        sources.all_float &= type->is_float;
        sources.any_float |= type->is_float;
        sources.any_absolute |= source->absolute;
        sources.any_negated |= source->negate;
        sources.like_dst &= source->type == instruction->dst.type;
        sources.fit_signed &= (source->type != SIM_TYPE_UD || small_constant) && !source->negate;
        sources.fit_unsigned &= (!type->is_signed || small_constant) && !source->negate;
    }
    return sources;
}

static bool is_ordering(SimCondition condition)
{
    return condition >= SIM_COND_EQ && condition <= SIM_COND_LE;
}

static bool is_extreme(const SimInstruction *instruction)
{
    return instruction->opcode == SIM_OP_SEL &&
           (instruction->condition == SIM_COND_GE || instruction->condition == SIM_COND_LT);
}

static VectorKernel float_kernel(const SimInstruction *instruction, const Sources *sources)
{
    SimType dst = instruction->dst.type;
    if (instruction->opcode == SIM_OP_CMP)
        return is_ordering(instruction->condition) ? KERNEL_FLOAT_COMPARE : KERNEL_NONE;
    if (instruction->opcode == SIM_OP_MOV && !instruction->condition && !sim_types[dst].is_float)
        return dst == SIM_TYPE_UD ? KERNEL_NONE : KERNEL_TO_INTEGER;
    if (instruction->saturate || !sim_types[dst].is_float)
        return KERNEL_NONE;
    if (is_extreme(instruction))
        return KERNEL_FLOAT_EXTREME;
    if (instruction->opcode == SIM_OP_CSEL)
        return dst == SIM_TYPE_F && sources->like_dst && is_ordering(instruction->condition)
                   ? KERNEL_FLOAT_CHOOSE
                   : KERNEL_NONE;
    if (instruction->condition)
        return KERNEL_NONE;
    if (instruction->opcode == SIM_OP_MOV)
        return KERNEL_FLOAT_COPY;
    if (instruction->opcode == SIM_OP_SEL)
        return sources->like_dst && !sources->any_negated && !sources->any_absolute ? KERNEL_SELECT
                                                                                    : KERNEL_NONE;
    if (dst != SIM_TYPE_F) /* it would be rounded twice */
        return KERNEL_NONE;
    switch (instruction->opcode) {
    case SIM_OP_ADD: return KERNEL_FLOAT_ADD;
    case SIM_OP_MUL: return KERNEL_FLOAT_MUL;
    case SIM_OP_MAD: return KERNEL_FLOAT_MAD;
    case SIM_OP_MATH:
        return instruction->function == SIM_MATH_INV   ? KERNEL_FLOAT_INVERSE
               : instruction->function == SIM_MATH_EXP ? KERNEL_FLOAT_EXP
                                                       : KERNEL_NONE;
    case SIM_OP_RNDE: return KERNEL_FLOAT_ROUND_EVEN;
    default: return KERNEL_NONE;
    }
}

/* Operations whose low 32 bits depend only on the sources' low 32 bits, and right shifts of the matching
 * sign. */
static VectorKernel wrapping_kernel(const SimInstruction *instruction, const Sources *sources)
{
    bool source_is_signed = sim_types[instruction->src[0].type].is_signed;
    if (sources->any_negated && instruction->opcode >= SIM_OP_NOT && instruction->opcode <= SIM_OP_ASR)
        return KERNEL_NONE;
    switch (instruction->opcode) {
    case SIM_OP_MOV: return KERNEL_COPY;
    case SIM_OP_SEL: return KERNEL_SELECT;
    case SIM_OP_NOT: return KERNEL_NOT;
    case SIM_OP_AND: return KERNEL_AND;
    case SIM_OP_OR: return KERNEL_OR;
    case SIM_OP_XOR: return KERNEL_XOR;
    case SIM_OP_SHL: return KERNEL_SHL;
    case SIM_OP_SHR:
        return !source_is_signed || instruction->src[0].type == SIM_TYPE_D ? KERNEL_SHR : KERNEL_NONE;
    case SIM_OP_ASR: return source_is_signed ? KERNEL_ASR : KERNEL_SHR;
    case SIM_OP_ADD:
    case SIM_OP_ADD3: return KERNEL_ADD;
    case SIM_OP_MUL: return KERNEL_MUL;
    case SIM_OP_MAD: return KERNEL_MAD;
    default: return KERNEL_NONE;
    }
}

static VectorKernel integer_kernel(const SimInstruction *instruction, const Sources *sources)
{
    bool plain_move = instruction->opcode == SIM_OP_MOV && !instruction->condition && sources->fit_signed;
    if (instruction->opcode == SIM_OP_CMP && is_ordering(instruction->condition))
        return sources->fit_signed     ? KERNEL_COMPARE
               : sources->fit_unsigned ? KERNEL_COMPARE_UNSIGNED
                                       : KERNEL_NONE;
    if (sim_types[instruction->dst.type].is_float)
        return plain_move && instruction->dst.type == SIM_TYPE_F && !instruction->saturate ? KERNEL_TO_FLOAT
                                                                                           : KERNEL_NONE;
    if (instruction->saturate)
        return plain_move ? KERNEL_CLAMP : KERNEL_NONE;
    if (is_extreme(instruction))
        return sources->fit_signed     ? KERNEL_EXTREME
               : sources->fit_unsigned ? KERNEL_EXTREME_UNSIGNED
                                       : KERNEL_NONE;
    return instruction->condition ? KERNEL_NONE : wrapping_kernel(instruction, sources);
}

static VectorKernel choose_kernel(const SimInstruction *instruction)
{
    Sources sources = survey_sources(instruction);
    bool modified =
        sources.any_negated || sources.any_absolute || instruction->saturate || instruction->condition;
    if (instruction->reads_acc || instruction->writes_acc)
        return KERNEL_NONE;
    if (instruction->opcode == SIM_OP_MOV && sources.like_dst && !modified)
        return KERNEL_COPY;
    if (sources.all_float)
        return float_kernel(instruction, &sources);
    return sources.any_float || sources.any_absolute ? KERNEL_NONE : integer_kernel(instruction, &sources);
}

/* The run handlers store each vector as they go, so the destination is a source exactly or not at all. */
static bool is_streamable_mad(const SimOperation *operation)
{
    const SimInstruction *instruction = operation->instruction;
    Sources sources = survey_sources(instruction);
    if (operation->kernel != KERNEL_FLOAT_MAD || instruction->predicate || instruction->exec_size < 16 ||
        !sources.like_dst || sources.any_negated || sources.any_absolute ||
        operation->shape[0] != VECTOR_DWORDS || operation->shape[1] != VECTOR_DWORDS)
        return false;
    for (unsigned i = 1; i < 4; i++)
        if (operation->shape[i] == VECTOR_DWORDS && operation->at[i] != operation->at[0] &&
            abs(operation->at[i] - operation->at[0]) < 4 * instruction->exec_size)
            return false;
    return (operation->shape[2] == VECTOR_DWORDS && operation->shape[3] == VECTOR_SCALAR) ||
           (operation->shape[2] == VECTOR_SCALAR && operation->shape[3] == VECTOR_DWORDS);
}

static bool has_only_plain_dwords(const SimOperation *operation)
{
    for (unsigned i = 0; i <= operation->source_count; i++) {
        const SimOperand *operand = operand_of(operation->instruction, i);
        if (operation->shape[i] > VECTOR_DWORDS || operand->negate || operand->absolute ||
            (sim_types[operand->type].bytes != 4 && operation->shape[i] != VECTOR_NONE))
            return false;
    }
    return true;
}

Handler *sim_choose_vector_handler(SimOperation *operation, const VectorHandlers *handlers)
{
    const SimInstruction *instruction = operation->instruction;
    operation->kernel = (uint8_t)choose_kernel(instruction);
    if (operation->kernel == KERNEL_NONE)
        return NULL;
    for (unsigned i = 0; i < 4; i++)
        if (!describe_operand(operation, i))
            return NULL;
    if (!is_streamable_mad(operation))
        return has_only_plain_dwords(operation) ? handlers->dword_alu : handlers->alu;
    bool swapped = operation->shape[2] == VECTOR_SCALAR;
    operation->constant[0] = operation->at[swapped ? 3 : 2];
    operation->constant[1] = operation->at[swapped ? 2 : 3];
    return instruction->exec_size == 16 ? handlers->mad16 : handlers->mad32;
}
