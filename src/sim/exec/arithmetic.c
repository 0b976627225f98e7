#include "sim/exec/arithmetic.h"

#include "sim/exec/operation.h"

#include <math.h>

static unsigned source_bits(const SimInstruction *instruction, unsigned index)
{
    return sim_types[instruction->src[index].type].bits;
}

static unsigned shift_count(const SimInstruction *instruction, uint64_t count)
{
    unsigned mask =
        source_bits(instruction, 0) == 64 || sim_types[instruction->dst.type].bits == 64 ? 63 : 31;
    return (unsigned)count & mask;
}

static uint64_t shift_right(const SimInstruction *instruction, uint64_t value, uint64_t count)
{
    /* A negative source has ones up to the width of the execution type, which is at least a word. */
    unsigned bits = source_bits(instruction, 0) > source_bits(instruction, 1) ? source_bits(instruction, 0)
                                                                              : source_bits(instruction, 1);
    if (source_bits(instruction, 0) < 64)
        bits = bits < 16 ? 16 : bits > 32 ? 32 : bits;
    return (uint64_t)extend_bits(value, bits, false) >> shift_count(instruction, count);
}

static uint64_t rotate_left(const SimInstruction *instruction, uint64_t value, uint64_t count)
{
    unsigned bits = source_bits(instruction, 0);
    value = (uint64_t)extend_bits(value, bits, false);
    count &= bits - 1;
    return count ? value << count | value >> (bits - count) : value;
}

static uint64_t boolean_function(unsigned table, uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t result = 0;
    for (unsigned row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 1 ? a : ~a) & (row & 2 ? b : ~b) & (row & 4 ? c : ~c);
    return result;
}

static uint32_t reverse_bits(uint32_t value)
{
    uint32_t result = 0;
    for (unsigned i = 0; i < 32; i++)
        result |= (value >> i & 1) << (31 - i);
    return result;
}

static uint64_t first_bit_high(const SimInstruction *instruction, int64_t value)
{
    uint32_t bits = (uint32_t)(sim_types[instruction->src[0].type].is_signed && value < 0 ? ~value : value);
    return bits ? (uint64_t)__builtin_clz(bits) : UINT32_MAX;
}

static uint64_t extract_field(const SimInstruction *instruction, unsigned width, unsigned offset,
                              uint64_t value)
{
    bool is_signed = sim_types[instruction->dst.type].is_signed;
    return width ? (uint64_t)extend_bits((uint64_t)(extend_bits(value, 32, is_signed) >> offset), width,
                                         is_signed)
                 : 0;
}

static uint64_t dot_product(const SimInstruction *instruction, uint64_t b, uint64_t c)
{
    int64_t sum = 0;
    for (unsigned shift = 0; shift < 32; shift += 8)
        sum += extend_bits(b >> shift, 8, sim_types[instruction->src[1].type].is_signed) *
               extend_bits(c >> shift, 8, sim_types[instruction->src[2].type].is_signed);
    return (uint64_t)sum;
}

static uint64_t divide(const SimInstruction *instruction, int64_t a, int64_t b)
{
    if (b == 0)
        return UINT64_MAX;
    if (b == -1)
        return instruction->function == SIM_MATH_IREM ? 0 : 0 - (uint64_t)a;
    return (uint64_t)(instruction->function == SIM_MATH_IREM ? a % b : a / b);
}

/* Finishes the 32x32 product whose low-word half a mul has left in the accumulator. */
static uint64_t finish_product(const SimInstruction *instruction, const int64_t source[3],
                               int64_t *accumulator)
{
    uint64_t product = (uint64_t)*accumulator + ((uint64_t)source[0] * (uint64_t)(source[1] >> 16) << 16);
    *accumulator = (int64_t)product;
    /* XeHPG has no macl: its mach gives the low half unless it writes the accumulator. */
    return instruction->opcode == SIM_OP_MACH && instruction->writes_acc ? product >> 32 : product;
}

static uint64_t plain_result(const SimInstruction *instruction, const int64_t source[3], int64_t accumulator)
{
    uint64_t a = (uint64_t)source[0], b = (uint64_t)source[1], c = (uint64_t)source[2];
    switch (instruction->opcode) {
    case SIM_OP_NOT: return ~a;
    case SIM_OP_AND: return a & b;
    case SIM_OP_OR: return a | b;
    case SIM_OP_XOR: return a ^ b;
    case SIM_OP_BFN: return boolean_function(instruction->function, a, b, c);
    case SIM_OP_SHL: return a << shift_count(instruction, b);
    case SIM_OP_SHR: return shift_right(instruction, a, b);
    case SIM_OP_ASR:
        return instruction->src[0].type == SIM_TYPE_UQ ? a >> (b & 63)
                                                       : (uint64_t)(source[0] >> shift_count(instruction, b));
    case SIM_OP_ROL: return rotate_left(instruction, a, b);
    case SIM_OP_ROR: return rotate_left(instruction, a, 0 - b);
    case SIM_OP_ADD: return a + b;
    case SIM_OP_ADD3: return a + b + c;
    case SIM_OP_AVG: return (uint64_t)((int64_t)(a + b + 1) >> 1);
    case SIM_OP_MUL: return a * b;
    case SIM_OP_MAC: return (uint64_t)accumulator + a * b;
    case SIM_OP_MAD: return a + b * c;
    case SIM_OP_DP4A: return a + dot_product(instruction, b, c);
    case SIM_OP_LZD: return (uint32_t)a ? (uint64_t)__builtin_clz((uint32_t)a) : 32;
    case SIM_OP_FBH: return first_bit_high(instruction, source[0]);
    case SIM_OP_FBL: return (uint32_t)a ? (uint64_t)__builtin_ctz((uint32_t)a) : UINT32_MAX;
    case SIM_OP_CBIT:
        return (uint64_t)__builtin_popcount((uint32_t)extend_bits(a, source_bits(instruction, 0), false));
    case SIM_OP_BFREV: return reverse_bits((uint32_t)a);
    case SIM_OP_BFE: return extract_field(instruction, a & 31, b & 31, c);
    case SIM_OP_BFI1: return (uint64_t)first_lanes(a & 31) << (b & 31);
    case SIM_OP_BFI2: return (uint32_t)a ? (b << __builtin_ctz((uint32_t)a) & a) | (c & ~a) : c;
    case SIM_OP_MATH: return divide(instruction, source[0], source[1]);
    default: return a;
    }
}

int64_t sim_integer_result(const SimInstruction *instruction, const int64_t source[3], int64_t *accumulator)
{
    int64_t a = (uint32_t)source[0], b = (uint32_t)source[1];
    switch (instruction->opcode) {
    case SIM_OP_MACH:
    case SIM_OP_MACL: return (int64_t)finish_product(instruction, source, accumulator);
    case SIM_OP_ADDC: *accumulator = (a + b) >> 32; return (uint32_t)(a + b);
    case SIM_OP_SUBB: *accumulator = a < b; return (uint32_t)(a - b);
    default: return *accumulator = (int64_t)plain_result(instruction, source, *accumulator);
    }
}

/* invm and rsqtm give the finished result and always signal early out, so the madm steps after them are
 * skipped. */
static double math_result(SimMathFunction function, double a, double b)
{
    switch (function) {
    case SIM_MATH_INV: return 1 / a;
    case SIM_MATH_LOG: return log2(a);
    case SIM_MATH_EXP: return exp2(a);
    case SIM_MATH_RSQT: return 1 / sqrt(a);
    case SIM_MATH_SIN: return sin(a);
    case SIM_MATH_COS: return cos(a);
    case SIM_MATH_POW: return pow(fabs(a), b);
    case SIM_MATH_SQRT:
    case SIM_MATH_RSQTM: return sqrt(a);
    default: return a / b;
    }
}

static double multiply_add(const SimInstruction *instruction, double a, double b, double addend,
                           Rounding rounding)
{
    /* Narrower factors multiply exactly, and two roundings in one direction equal one. */
    if (instruction->dst.type == SIM_TYPE_DF || rounding != ROUND_NEAREST_EVEN)
        return fma(a, b, addend);
    return sim_sticky_sum(a * b, addend);
}

double sim_float_result(const SimInstruction *instruction, const double source[3], double accumulator,
                        Rounding rounding)
{
    double a = source[0], b = source[1];
    switch (instruction->opcode) {
    case SIM_OP_ADD: return multiply_add(instruction, a, 1, b, rounding);
    case SIM_OP_MUL: return a * b;
    case SIM_OP_MAC: return multiply_add(instruction, a, b, accumulator, rounding);
    case SIM_OP_MAD:
    case SIM_OP_MADM: return multiply_add(instruction, b, source[2], a, rounding);
    case SIM_OP_FRC: return a - floor(a) > 0x1.fffffep-1 ? 0x1.fffffep-1 : a - floor(a);
    case SIM_OP_RNDU: return ceil(a);
    case SIM_OP_RNDD: return floor(a);
    case SIM_OP_RNDZ: return trunc(a);
    case SIM_OP_RNDE: return roundeven(a);
    case SIM_OP_MATH: return math_result((SimMathFunction)instruction->function, a, b);
    default: return a;
    }
}
