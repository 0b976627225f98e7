/* The ALU instructions that vector.c accepts, with every lane widened to a dword. */
#include "sim/exec/vector_types.h"

#include <math.h>

#define SIGN_BIT 0x80000000u

/* The host computes as the GPU does when that rounds to nearest and keeps denormals. */
static inline bool has_host_float_modes(const SimThread *thread)
{
    return (control_register(thread) & (CR0_ROUNDING | CR0_F_DENORMALS)) == CR0_F_DENORMALS;
}

/* Zero-extended. Lanes beyond the instruction's read whatever follows in the registers. */
VECTOR_INLINE Dwords load_lanes(const SimThread *thread, const SimOperation *operation, unsigned index,
                                unsigned first, unsigned bytes)
{
    size_t stride = operation->stride[index];
    const uint8_t *from = thread->registers + operation->at[index] + first * stride;
    Words words;
    Bytes narrow;
    Dwords value = {0};
    switch ((VectorShape)operation->shape[index]) {
    case VECTOR_DWORDS: return load_vector(from);
    case VECTOR_CONSTANT: return broadcast(operation->constant[index - 1]);
    case VECTOR_SCALAR: return broadcast((uint32_t)load_bits(from, bytes));
    case VECTOR_ONE_PER_DWORD: return load_vector(from) & first_lanes(8 * bytes);
    case VECTOR_WORDS: memcpy(&words, from, sizeof words); return __builtin_convertvector(words, Dwords);
    case VECTOR_BYTES:
        memcpy(&narrow, from, sizeof narrow);
        return __builtin_convertvector(__builtin_convertvector(narrow, Words), Dwords);
    default:
        for (unsigned lane = 0; lane < LANES && first + lane < operation->instruction->exec_size; lane++)
            value[lane] = (uint32_t)load_bits(from + lane * stride, bytes);
        return value;
    }
}

VECTOR_INLINE Dwords vector_source(const SimThread *thread, const SimOperation *operation, unsigned index,
                                   unsigned first, bool dwords)
{
    if (dwords) {
        const uint8_t *from = thread->registers + operation->at[index + 1];
        if (operation->shape[index + 1] == VECTOR_DWORDS)
            return load_vector(from + (size_t)4 * first);
        return broadcast(operation->shape[index + 1] == VECTOR_SCALAR ? load_dword(from)
                                                                      : operation->constant[index]);
    }
    const SimOperand *source = &operation->instruction->src[index];
    Dwords value = load_lanes(thread, operation, index + 1, first, sim_types[source->type].bytes);
    if (source->type == SIM_TYPE_B)
        value = (Dwords)((Integers)(value << 24) >> 24);
    else if (source->type == SIM_TYPE_W)
        value = (Dwords)((Integers)(value << 16) >> 16);
    else if (source->type == SIM_TYPE_BF && operation->kernel >= KERNEL_FLOAT_COPY)
        value <<= 16;
    else if (source->type == SIM_TYPE_HF && operation->kernel >= KERNEL_FLOAT_COPY)
        value = (Dwords)halves_to_floats(value);
    if (source->absolute)
        value &= ~SIGN_BIT;
    if (source->negate)
        value = sim_types[source->type].is_float ? value ^ SIGN_BIT : -value;
    return value;
}

VECTOR_INLINE void store_lanes(SimThread *thread, const SimOperation *operation, unsigned first,
                               uint32_t lanes, Dwords value)
{
    size_t stride = operation->stride[0];
    uint8_t *to = thread->registers + operation->at[0] + first * stride;
    unsigned bytes = sim_types[operation->instruction->dst.type].bytes;
    lanes = lanes >> first & first_lanes(LANES);
    bool all = lanes == first_lanes(LANES);
    if (operation->shape[0] == VECTOR_DWORDS && lanes == first_lanes(LANES / 2)) {
        memcpy(to, &value, sizeof value / 2);
    } else if (operation->shape[0] == VECTOR_DWORDS) {
        store_vector(to, all ? value : blend(lane_mask(lanes), value, load_vector(to)));
    } else if (operation->shape[0] == VECTOR_ONE_PER_DWORD) {
        store_vector(to, blend(lane_mask(lanes) & (int32_t)first_lanes(8 * bytes), value, load_vector(to)));
    } else if (operation->shape[0] == VECTOR_WORDS && all) {
        Words words = __builtin_convertvector(value, Words);
        memcpy(to, &words, sizeof words);
    } else if (operation->shape[0] == VECTOR_BYTES && all) {
        Bytes narrow = __builtin_convertvector(__builtin_convertvector(value, Words), Bytes);
        memcpy(to, &narrow, sizeof narrow);
    } else if (operation->shape[0] != VECTOR_NONE) {
        FOR_EACH_LANE(lane, lanes)
        store_bits(to + lane * stride, bytes, value[lane]);
    }
}

VECTOR_INLINE Integers ordering_holds(SimCondition condition, Integers less, Integers equal, Integers greater)
{
    switch (condition) {
    case SIM_COND_EQ: return equal;
    case SIM_COND_NE: return ~equal;
    case SIM_COND_GT: return greater;
    case SIM_COND_GE: return greater | equal;
    case SIM_COND_LT: return less;
    default: return less | equal;
    }
}

VECTOR_INLINE Integers compare_signed(SimCondition condition, Dwords a, Dwords b)
{
    return ordering_holds(condition, (Integers)a<(Integers)b, a == b, (Integers)a>(Integers) b);
}

VECTOR_INLINE Integers compare_floats(SimCondition condition, Floats a, Floats b)
{
    return ordering_holds(condition, a<b, a == b, a> b);
}

VECTOR_INLINE Integers is_nan(Dwords value)
{
    return (Integers)(value & ~SIGN_BIT) > 0x7F800000;
}

VECTOR_INLINE Dwords float_extreme(SimCondition condition, Dwords a, Dwords b)
{
    Dwords chosen = blend(compare_floats(condition, (Floats)a, (Floats)b) | is_nan(b), a, b);
    return blend((Floats)a == (Floats)b, condition == SIM_COND_LT ? a | b : a & b,
                 chosen); /* -0 is the smaller zero */
}

VECTOR_INLINE Dwords clamp_to_type(Dwords value, SimType type)
{
    const SimTypeInfo *info = &sim_types[type];
    int32_t highest = (int32_t)first_lanes(info->bits == 32 ? 31u : (unsigned)info->bits - info->is_signed);
    int32_t lowest = info->is_signed ? -highest - 1 : 0;
    value = blend((Integers)value > highest, broadcast((uint32_t)highest), value);
    return blend((Integers)value < lowest, broadcast((uint32_t)lowest), value);
}

VECTOR_INLINE Dwords floats_to_integers(const SimThread *thread, Floats value, SimType type)
{
    if (control_register(thread) & CR0_ROUND_TO_INTEGER)
        value = round_to_even(value);
    Integers high = value >= 0x1p31f, low = value < -0x1p31f;
    Floats within = (Floats)blend(high | low | is_nan((Dwords)value), broadcast(0), (Dwords)value);
    Dwords result = (Dwords) __builtin_convertvector(within, Integers);
    return clamp_to_type(blend(high, broadcast(INT32_MAX), blend(low, broadcast(SIGN_BIT), result)), type);
}

VECTOR_INLINE Floats powers_of_two(Floats exponents)
{
    for (unsigned lane = 0; lane < LANES; lane++)
        exponents[lane] = (float)exp2((double)exponents[lane]);
    return exponents;
}

VECTOR_INLINE Dwords narrow_floats(Dwords value, SimType type)
{
    if (type == SIM_TYPE_BF)
        return blend(is_nan(value), value | 0x400000, value + 0x7FFF + (value >> 16 & 1)) >> 16;
    return type == SIM_TYPE_HF ? floats_to_halves((Floats)value) : value;
}

VECTOR_INLINE Dwords compute_lanes(const SimThread *thread, const SimOperation *operation, unsigned first,
                                   bool dwords)
{
    const SimInstruction *instruction = operation->instruction;
    SimCondition condition = instruction->condition;
    Dwords a = vector_source(thread, operation, 0, first, dwords), b = {0}, c = {0};
    if (operation->source_count > 1)
        b = vector_source(thread, operation, 1, first, dwords);
    if (operation->source_count > 2)
        c = vector_source(thread, operation, 2, first, dwords);
    switch ((VectorKernel)operation->kernel) {
    case KERNEL_SELECT:
        return instruction->predicate
                   ? blend(lane_mask(sim_predicate_lanes(thread, instruction) >> first), a, b)
                   : a;
    case KERNEL_NOT: return ~a;
    case KERNEL_AND: return a & b;
    case KERNEL_OR: return a | b;
    case KERNEL_XOR: return a ^ b;
    case KERNEL_SHL: return a << (b & 31);
    case KERNEL_SHR: return a >> (b & 31);
    case KERNEL_ASR: return (Dwords)((Integers)a >> (Integers)(b & 31));
    case KERNEL_ADD: return a + b + c;
    case KERNEL_MUL: return a * b;
    case KERNEL_MAD: return a + b * c;
    case KERNEL_CLAMP: return clamp_to_type(a, instruction->dst.type);
    case KERNEL_COMPARE: return (Dwords)compare_signed(condition, a, b);
    case KERNEL_COMPARE_UNSIGNED: return (Dwords)compare_signed(condition, a ^ SIGN_BIT, b ^ SIGN_BIT);
    case KERNEL_EXTREME: return blend(compare_signed(condition, a, b), a, b);
    case KERNEL_EXTREME_UNSIGNED: return blend(compare_signed(condition, a ^ SIGN_BIT, b ^ SIGN_BIT), a, b);
    case KERNEL_FLOAT_COPY: return narrow_floats(a, instruction->dst.type);
    case KERNEL_FLOAT_ADD: return (Dwords)((Floats)a + (Floats)b);
    case KERNEL_FLOAT_MUL: return (Dwords)((Floats)a * (Floats)b);
    case KERNEL_FLOAT_MAD: return (Dwords)fused_multiply_add((Floats)b, (Floats)c, (Floats)a);
    case KERNEL_FLOAT_COMPARE: return (Dwords)compare_floats(condition, (Floats)a, (Floats)b);
    case KERNEL_FLOAT_EXTREME: return narrow_floats(float_extreme(condition, a, b), instruction->dst.type);
    case KERNEL_FLOAT_ROUND_EVEN: return (Dwords)round_to_even((Floats)a);
    case KERNEL_FLOAT_CHOOSE: return blend(compare_floats(condition, (Floats)c, (Floats){0}), a, b);
    case KERNEL_FLOAT_INVERSE: return (Dwords)(1 / (Floats)a);
    case KERNEL_FLOAT_EXP: return (Dwords)powers_of_two((Floats)a);
    case KERNEL_TO_FLOAT: return (Dwords) __builtin_convertvector((Integers)a, Floats);
    case KERNEL_TO_INTEGER: return floats_to_integers(thread, (Floats)a, instruction->dst.type);
    default: return a;
    }
}

VECTOR_INLINE const SimOperation *run_lanes(SimThread *thread, const SimOperation *operation,
                                            const SimOperation *end, bool dwords)
{
    const SimInstruction *instruction = operation->instruction;
    if (operation->kernel >= KERNEL_FLOAT_COPY &&
        !(has_host_float_modes(thread) && control_register(thread) & CR0_HF_DENORMALS))
        return sim_general_handler(thread, operation, end);
    uint32_t lanes = enabled_lanes(thread, instruction), flags = 0;
    Dwords results[SIM_MAX_LANES / LANES];
    unsigned count = (operation->lane_count + LANES - 1u) / LANES;
    for (unsigned i = 0; i < count; i++)
        results[i] = compute_lanes(thread, operation, i * LANES, dwords);
    for (unsigned i = 0; i < count; i++)
        store_lanes(thread, operation, i * LANES, lanes, results[i]);
    if (instruction->opcode == SIM_OP_CMP) {
        for (unsigned i = 0; i < count; i++)
            flags |= lane_bits((Integers)results[i]) << i * LANES;
        sim_write_flags(thread, instruction, lanes, flags);
    }
    return operation + 1;
}

VECTOR_TARGET static const SimOperation *run_alu(SimThread *thread, const SimOperation *operation,
                                                 const SimOperation *end)
{
    return run_lanes(thread, operation, end, false);
}

VECTOR_TARGET static const SimOperation *run_dword_alu(SimThread *thread, const SimOperation *operation,
                                                       const SimOperation *end)
{
    return run_lanes(thread, operation, end, true);
}

VECTOR_INLINE const SimOperation *run_mads(SimThread *thread, const SimOperation *operation,
                                           const SimOperation *end, size_t lanes)
{
    uint8_t *registers = thread->registers;
    uint32_t inactive = ~thread->active_mask;
    Handler *handler = operation->run;
    if (!has_host_float_modes(thread) || operation->needed_lanes & inactive)
        return run_alu(thread, operation, end);
    do {
        uint8_t *to = registers + operation->at[0];
        const uint8_t *addend = registers + operation->at[1], *factor = registers + operation->constant[0];
        Floats scalar = (Floats)broadcast(load_dword(registers + operation->constant[1]));
#pragma GCC unroll 8
        for (size_t at = 0; at < 4 * lanes; at += HOST_VECTOR_BYTES)
            store_vector(to + at, (Dwords)fused_multiply_add((Floats)load_vector(factor + at), scalar,
                                                             (Floats)load_vector(addend + at)));
    } while (++operation != end && operation->run == handler && !(operation->needed_lanes & inactive));
    return operation;
}

VECTOR_TARGET static const SimOperation *run_mad16(SimThread *thread, const SimOperation *operation,
                                                   const SimOperation *end)
{
    return run_mads(thread, operation, end, 16);
}

VECTOR_TARGET static const SimOperation *run_mad32(SimThread *thread, const SimOperation *operation,
                                                   const SimOperation *end)
{
    return run_mads(thread, operation, end, 32);
}
