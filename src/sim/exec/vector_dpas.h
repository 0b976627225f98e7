/* dpas. Every input type is unpacked to floats, in which its products are exact; so are one instruction's
 * integer sums. */
#include "sim/exec/floats.h"
#include "sim/exec/vector_types.h"

enum {
    DEPTH = 8,
    MAX_ROWS = 8,
    MAX_COLUMNS = 16,
    MAX_PARTS = 8 /* the elements that a stage of the array takes */
};

typedef struct Factors {
    alignas(64) float a[MAX_PARTS][MAX_ROWS * DEPTH];
    alignas(64) float b[MAX_PARTS][DEPTH * MAX_COLUMNS];
} Factors;

/* Part p of each dword goes to to[p * stride]. */
VECTOR_INLINE void unpack_as(float *to, size_t stride, const uint8_t *from, size_t dwords, SimType type)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < dwords; i += LANES) {
        Dwords packed = load_vector(from + 4 * i);
        if (type == SIM_TYPE_TF32) {
            store_vector(to + i, packed & 0xFFFFE000);
        } else if (type == SIM_TYPE_BF) {
            store_vector(to + i, packed << 16);
            store_vector(to + stride + i, packed & 0xFFFF0000);
        } else if (type == SIM_TYPE_HF) {
            store_vector(to + i, (Dwords)halves_to_floats(packed & 0xFFFF));
            store_vector(to + stride + i, (Dwords)halves_to_floats(packed >> 16));
        } else {

#pragma GCC unroll 4
            for (unsigned part = 0; part < 4; part++) {
                Dwords top = packed << (24 - 8 * part);
                Integers value = type == SIM_TYPE_B ? (Integers)top >> 24 : (Integers)(top >> 24);
                store_vector(to + part * stride + i, (Dwords) __builtin_convertvector(value, Floats));
            }
        }
    }
}

/* A constant type gives each loop a plain body. */
VECTOR_INLINE void unpack(float *to, size_t stride, const uint8_t *from, size_t dwords, SimType type)
{
    switch (type) {
    case SIM_TYPE_BF: unpack_as(to, stride, from, dwords, SIM_TYPE_BF); break;
    case SIM_TYPE_HF: unpack_as(to, stride, from, dwords, SIM_TYPE_HF); break;
    case SIM_TYPE_B: unpack_as(to, stride, from, dwords, SIM_TYPE_B); break;
    case SIM_TYPE_UB: unpack_as(to, stride, from, dwords, SIM_TYPE_UB); break;
    default: unpack_as(to, stride, from, dwords, SIM_TYPE_TF32); break;
    }
}

static float packed_integer(const uint8_t *from, unsigned element, SimType type)
{
    unsigned bit = element * sim_types[type].bits;
    return (float)extend_bits((uint64_t)from[bit / 8] >> bit % 8, sim_types[type].bits,
                              sim_types[type].is_signed);
}

static void unpack_sub_byte(Factors *factors, const uint8_t *a, const uint8_t *b,
                            const SimInstruction *instruction, unsigned parts)
{
    SimType a_type = instruction->src[2].type, b_type = instruction->src[1].type;
    unsigned columns = instruction->exec_size, per_dword = 32u / sim_types[b_type].bits;
    memset(factors, 0, sizeof *factors);
    for (unsigned k = 0; k < DEPTH * parts; k++) {
        for (unsigned row = 0; row < instruction->repeat_count; row++)
            factors->a[k % parts][row * DEPTH + k / parts] =
                packed_integer(a, row * DEPTH * parts + k, a_type);
        for (unsigned column = 0; column < columns; column++)
            factors->b[k % parts][k / parts * columns + column] =
                packed_integer(b, (k / per_dword * columns + column) * per_dword + k % per_dword, b_type);
    }
}

VECTOR_INLINE void flush_denormals(float *values, size_t count)
{
    for (size_t i = 0; i < count; i += LANES) {
        Dwords bits = load_vector(values + i);
        store_vector(values + i, blend((bits & 0x7F800000) == 0, bits & 0x80000000, bits));
    }
}

/* Returns how many parts there are. All eight rows are unpacked, whatever the repeat count. */
VECTOR_INLINE unsigned unpack_factors(Factors *factors, const SimThread *thread,
                                      const SimOperation *operation)
{
    const SimInstruction *instruction = operation->instruction;
    const uint8_t *a = thread->registers + operation->at[3], *b = thread->registers + operation->at[2];
    SimType a_type = instruction->src[2].type, b_type = instruction->src[1].type;
    unsigned a_bits = sim_types[a_type].bits, b_bits = sim_types[b_type].bits;
    if (a_bits < 8 || b_bits < 8) {
        unsigned parts = a_bits == 8 || b_bits == 8 ? 4 : MAX_PARTS;
        unpack_sub_byte(factors, a, b, instruction, parts);
        return parts;
    }
    unpack((float *)factors->a, MAX_ROWS * DEPTH, a, MAX_ROWS * DEPTH, a_type);
    unpack((float *)factors->b, DEPTH * MAX_COLUMNS, b, DEPTH * MAX_COLUMNS, b_type);
    unsigned parts = a_bits == 32 ? 1 : a_bits == 16 ? 2 : 4;
    if ((instruction->hw == SIM_XE2 || instruction->hw == SIM_XE3) &&
        (a_type == SIM_TYPE_BF || a_type == SIM_TYPE_TF32) &&
        !(control_register(thread) & CR0_SYSTOLIC_DENORMALS)) {
        flush_denormals((float *)factors->a, (size_t)parts * MAX_ROWS * DEPTH);
        flush_denormals((float *)factors->b, (size_t)parts * DEPTH * MAX_COLUMNS);
    }
    return parts;
}

/* Eight rows of sums, MAX_COLUMNS apart, at `to`: those at `from` plus the products. */
VECTOR_INLINE void multiply(void *to, const void *from, const Factors *factors, unsigned parts,
                            size_t columns)
{
    for (size_t column = 0; column < columns; column += LANES) {
        Floats sum[MAX_ROWS];
#pragma GCC unroll 8
        for (size_t row = 0; row < MAX_ROWS; row++)
            sum[row] = (Floats)load_vector((const uint8_t *)from + 4 * (row * MAX_COLUMNS + column));
        for (unsigned part = 0; part < parts; part++) {
            const float *a = factors->a[part], *b = factors->b[part] + column;
#pragma GCC unroll 8
            for (size_t stage = 0; stage < DEPTH; stage++) {
                Floats b_row = (Floats)load_vector(b + stage * columns);
#pragma GCC unroll 8
                for (size_t row = 0; row < MAX_ROWS; row++)
                    sum[row] = exact_multiply_add(a[row * DEPTH + stage] - (Floats){0}, b_row, sum[row]);
            }
        }
#pragma GCC unroll 8
        for (size_t row = 0; row < MAX_ROWS; row++)
            store_vector((uint8_t *)to + 4 * (row * MAX_COLUMNS + column), (Dwords)sum[row]);
    }
}

VECTOR_INLINE void start_sums(float *sums, const uint8_t *from, const SimInstruction *instruction)
{
    const SimOperand *source = &instruction->src[0];
    unsigned columns = instruction->exec_size;
    if (source->file != SIM_FILE_NULL && source->type == SIM_TYPE_F) {
        for (size_t row = 0; row < MAX_ROWS; row++)
            for (size_t column = 0; column < MAX_COLUMNS; column += LANES)
                store_vector(sums + row * MAX_COLUMNS + column,
                             load_vector(from + 4 * (row * columns + column)));
        return;
    }
    for (size_t i = 0; i < (size_t)MAX_ROWS * MAX_COLUMNS; i += LANES)
        store_vector(sums + i, broadcast(0));
    if (source->file != SIM_FILE_NULL && sim_types[source->type].is_float)
        for (size_t i = 0; i < (size_t)instruction->repeat_count * columns; i++)
            sums[i / columns * MAX_COLUMNS + i % columns] =
                (float)sim_float_value(load_bits(from + 2 * i, 2), source->type);
}

VECTOR_INLINE void finish_sums(SimThread *thread, const SimOperation *operation, const float *sums)
{
    const SimInstruction *instruction = operation->instruction;
    SimType type = instruction->dst.type;
    uint8_t *to = thread->registers + operation->at[0];
    const uint8_t *addend = thread->registers + operation->at[1]; /* null reads as zeros */
    uint32_t lanes = enabled_lanes(thread, instruction);
    size_t columns = instruction->exec_size;
    for (size_t row = 0; row < instruction->repeat_count; row++) {
        if (sim_types[type].bytes == 2) {
            FOR_EACH_LANE(lane, lanes)
            store_bits(to + 2 * (row * columns + lane), 2,
                       sim_float_bits(sums[row * MAX_COLUMNS + lane], type, ROUND_NEAREST_EVEN));
            continue;
        }
        for (size_t column = 0; column < columns; column += LANES) {
            size_t at = 4 * (row * columns + column);
            Dwords sum = load_vector(sums + row * MAX_COLUMNS + column);
            if (type != SIM_TYPE_F)
                sum = (Dwords) __builtin_convertvector((Floats)sum, Integers) + load_vector(addend + at);
            store_vector(to + at, lanes == 0xFFFF
                                      ? sum
                                      : blend(lane_mask(lanes >> column), sum, load_vector(to + at)));
        }
    }
}

VECTOR_TARGET static const SimOperation *run_dpas(SimThread *thread, const SimOperation *operation,
                                                  const SimOperation *end)
{
    (void)end;
    Factors factors;
    alignas(64) float sums[MAX_ROWS * MAX_COLUMNS];
    unsigned parts = unpack_factors(&factors, thread, operation);
    const SimInstruction *instruction = operation->instruction;
    uint8_t *to = thread->registers + operation->at[0];
    const uint8_t *from = thread->registers + operation->at[1]; /* null reads as zeros */
    if (instruction->repeat_count == MAX_ROWS &&
        enabled_lanes(thread, instruction) == first_lanes(MAX_COLUMNS) &&
        instruction->dst.type == SIM_TYPE_F && instruction->src[0].type == SIM_TYPE_F) {
        multiply(to, from, &factors, parts, MAX_COLUMNS);
        return operation + 1;
    }
    start_sums(sums, from, instruction);
    multiply(sums, sums, &factors, parts, instruction->exec_size);
    finish_sums(thread, operation, sums);
    return operation + 1;
}
