/* Elementwise nodes on the host. Functions of floats are libm's, in double, and are then rounded to f32. */
#include "ir/interpret.h"

#include <math.h>

static const double pi = 3.14159265358979323846;

/* ---- Functions of floats ---- */

/* Newton's method. Near 1 it solves log(erfc(x)) = log(1 - y), which keeps its digits and is concave. */
static double inverse_erf(double y)
{
    double target = fabs(y);
    if (!(target < 1))
        return target == 1 ? y * INFINITY : NAN;
    double x = target < 0.5 ? target : sqrt(-log(1 - target));
    for (int step = 0; step < 7; step++) {
        double slope = 2 / sqrt(pi) * exp(-x * x);
        x += (target < 0.5 ? target - erf(x) : log(erfc(x) / (1 - target)) * erfc(x)) / slope;
    }
    return copysign(x, y);
}

static double floored_remainder(double a, double b)
{
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* As in Python, it agrees with the remainder: 1 // 0.1f is 9, although 1 / 0.1f rounds to 10. */
static double floored_quotient(double a, double b)
{
    if (b == 0)
        return a / b;
    double rest = fmod(a, b);
    double quotient = rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
    return quotient != 0 ? quotient : copysign(0, a / b);
}

/* -0 counts as below +0. */
static double extreme_number(bool is_max, double a, double b)
{
    if (a == b)
        return (signbit(a) != 0) == is_max ? b : a;
    return is_max ? fmax(a, b) : fmin(a, b);
}

double evaluate_real(int function, double a, double b, double c)
{
    int unused;
    switch (function) {
    case PRIMITIVE_SQRT:
    case XEJIT_FN_SQRT: return sqrt(a);
    case PRIMITIVE_RSQRT:
    case XEJIT_FN_RSQRT: return 1 / sqrt(a);
    case PRIMITIVE_RECIPROCAL:
    case XEJIT_FN_RECIPROCAL: return 1 / a;
    case XEJIT_FN_EXP: return exp(a);
    case PRIMITIVE_EXP2:
    case XEJIT_FN_EXP2: return exp2(a);
    case XEJIT_FN_EXPM1: return expm1(a);
    case XEJIT_FN_LOG: return log(a);
    case PRIMITIVE_LOG2:
    case XEJIT_FN_LOG2: return log2(a);
    case XEJIT_FN_LOG10: return log10(a);
    case XEJIT_FN_LOG1P: return log1p(a);
    case XEJIT_FN_SIN: return sin(a);
    case XEJIT_FN_COS: return cos(a);
    case XEJIT_FN_TAN: return tan(a);
    case XEJIT_FN_ASIN: return asin(a);
    case XEJIT_FN_ACOS: return acos(a);
    case XEJIT_FN_ATAN: return atan(a);
    case XEJIT_FN_SINH: return sinh(a);
    case XEJIT_FN_COSH: return cosh(a);
    case XEJIT_FN_TANH: return tanh(a);
    case XEJIT_FN_ASINH: return asinh(a);
    case XEJIT_FN_ACOSH: return acosh(a);
    case XEJIT_FN_ATANH: return atanh(a);
    case XEJIT_FN_ERF: return erf(a);
    case XEJIT_FN_ERFC: return erfc(a);
    case XEJIT_FN_ERFINV: return inverse_erf(a);
    case XEJIT_FN_LGAMMA: return lgamma_r(a, &unused);
    case XEJIT_FN_SIGMOID: return 1 / (1 + exp(-a));
    case XEJIT_FN_FLOOR: return floor(a);
    case XEJIT_FN_CEIL: return ceil(a);
    case XEJIT_FN_TRUNC: return trunc(a);
    case XEJIT_FN_ROUND: return rint(a);
    case XEJIT_FN_MANTISSA: return frexp(a, &unused);
    case XEJIT_FN_DIV: return a / b;
    case XEJIT_FN_ATAN2: return atan2(a, b);
    case XEJIT_FN_HYPOT: return hypot(a, b);
    case XEJIT_FN_COPYSIGN: return copysign(a, b);
    case XEJIT_FN_NEXTAFTER: return nextafterf((float)a, (float)b);
    case XEJIT_FN_FMA: return fma(a, b, c);
    case XEJIT_FN_NEG: return -a;
    case XEJIT_FN_ABS: return fabs(a);
    case XEJIT_FN_SIGN: return (a > 0) - (a < 0);
    case XEJIT_FN_ADD: return a + b;
    case XEJIT_FN_SUB: return a - b;
    case XEJIT_FN_MUL: return a * b;
    case XEJIT_FN_FLOOR_DIV: return floored_quotient(a, b);
    case XEJIT_FN_TRUNC_DIV: return truncf((float)(a / b));
    case XEJIT_FN_REMAINDER: return floored_remainder(a, b);
    case XEJIT_FN_FMOD: return fmod(a, b);
    case XEJIT_FN_POW: return pow(a, b);
    case XEJIT_FN_MIN:
    case XEJIT_FN_MAX: return isunordered(a, b) ? NAN : extreme_number(function == XEJIT_FN_MAX, a, b);
    default: return extreme_number(function == PRIMITIVE_MAX_NUMBER, a, b);
    }
}

static int64_t evaluate_floats(int function, int64_t a_bits, int64_t b_bits, int64_t c_bits)
{
    const int64_t sign = 0x80000000;
    float a = float_from_bits(a_bits), b = float_from_bits(b_bits), c = float_from_bits(c_bits);
    int exponent = 0;
    switch (function) {
    case XEJIT_FN_EXPONENT: frexpf(isfinite(a) ? a : 0, &exponent); return exponent;
    case XEJIT_FN_ISNAN: return isnan(a) != 0;
    case XEJIT_FN_ISINF: return isinf(a) != 0;
    case XEJIT_FN_SIGNBIT: return (a_bits & sign) != 0;
    case XEJIT_FN_EQ: return a == b;
    case XEJIT_FN_NE: return a != b;
    case XEJIT_FN_LT: return a < b;
    case XEJIT_FN_LE: return a <= b;
    case XEJIT_FN_GT: return a > b;
    case XEJIT_FN_GE: return a >= b;
    /* A trip through double would change a NaN's payload, and would round an fma twice. */
    case XEJIT_FN_NEG: return a_bits ^ sign;
    case XEJIT_FN_ABS: return a_bits & ~sign;
    case XEJIT_FN_COPYSIGN: return (a_bits & ~sign) | (b_bits & sign);
    case XEJIT_FN_FMA: return bits_from_float(fmaf(a, b, c));
    default: return bits_from_float((float)evaluate_real(function, a, b, c));
    }
}

/* ---- Random numbers ---- */

/* Output words 0 and 1 of Philox 4x32-10. */
static uint64_t philox(uint64_t seed, uint64_t counter)
{
    uint32_t words[4] = {(uint32_t)counter, (uint32_t)(counter >> 32), 0, 0};
    uint32_t key[2] = {(uint32_t)seed, (uint32_t)(seed >> 32)};
    for (int round = 0; round < 10; round++) {
        uint64_t first = (uint64_t)0xD2511F53 * words[0], second = (uint64_t)0xCD9E8D57 * words[2];
        words[0] = (uint32_t)(second >> 32) ^ words[1] ^ key[0];
        words[1] = (uint32_t)second;
        words[2] = (uint32_t)(first >> 32) ^ words[3] ^ key[1];
        words[3] = (uint32_t)first;
        key[0] += 0x9E3779B9;
        key[1] += 0xBB67AE85;
    }
    return (uint64_t)words[1] << 32 | words[0];
}

static int64_t evaluate_random(int function, int64_t seed, int64_t counter)
{
    uint64_t bits = philox((uint64_t)seed, (uint64_t)counter);
    double first = (double)((uint32_t)bits >> 8) * 0x1p-24, second = (double)(bits >> 40) * 0x1p-24;
    if (function == XEJIT_FN_RANDOM_BITS)
        return (int64_t)bits;
    if (function == XEJIT_FN_RANDOM_UNIFORM)
        return bits_from_float((float)first);
    return bits_from_float((float)(sqrt(-2 * log(first + 0x1p-24)) * cos(2 * pi * second)));
}

int64_t evaluate_map(int function, xejit_type type, int64_t a, int64_t b, int64_t c)
{
    if (function == XEJIT_FN_WHERE)
        return a ? b : c;
    if (function == PRIMITIVE_PAIR)
        return (int64_t)((uint64_t)b << 32 | (uint64_t)a);
    if (function >= XEJIT_FN_RANDOM_BITS && function <= XEJIT_FN_RANDOM_NORMAL)
        return evaluate_random(function, a, b);
    return type == XEJIT_F32 ? evaluate_floats(function, a, b, c) : evaluate_integers(function, type, a, b);
}

/* ---- Casts and memory ---- */

/* To nearest, with ties to even. */
static float round_to_narrow(xejit_type type, float value)
{
    bool is_f16 = type == XEJIT_F16;
    if (!isfinite(value) || value == 0)
        return value;
    double ulp = fmax(ldexp(1, ilogbf(value) - (is_f16 ? 10 : 7)), is_f16 ? 0x1p-24 : 0x1p-133);
    double rounded = rint(value / ulp) * ulp;
    return (float)(fabs(rounded) < (is_f16 ? 0x1p16 : 0x1p128) ? rounded : rounded * INFINITY);
}

static int64_t truncate_float(xejit_type to, double value)
{
    if (isnan(value))
        return 0;
    switch (to) {
    case XEJIT_U64: return value >= 0x1p64 ? -1 : (int64_t)(uint64_t)fmax(value, 0);
    case XEJIT_S64: return value >= 0x1p63 ? INT64_MAX : (int64_t)fmax(value, -0x1p63);
    case XEJIT_U32: return (int64_t)fmin(fmax(value, 0), UINT32_MAX);
    default: return wrap_to(to, (int64_t)fmin(fmax(value, INT32_MIN), INT32_MAX));
    }
}

int64_t evaluate_cast(xejit_type from, xejit_type to, int64_t bits)
{
    if (from == to)
        return bits;
    if (from != XEJIT_F32 && is_integer_type(to))
        return to == XEJIT_BOOL ? bits != 0 : wrap_to(to, bits);
    float value = from == XEJIT_F32   ? float_from_bits(bits)
                  : from == XEJIT_U64 ? (float)(uint64_t)bits
                                      : (float)bits;
    if (is_integer_type(to))
        return to == XEJIT_BOOL ? value != 0 : truncate_float(to, value);
    return bits_from_float(to == XEJIT_F32 ? value : round_to_narrow(to, value));
}

static float decode_f16(int64_t bits)
{
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    float magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                      : exponent     ? ldexpf((float)(1024 + fraction), exponent - 25)
                                     : ldexpf((float)fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

/* `value` is exact in f16. */
static int64_t encode_f16(float value)
{
    int64_t sign = signbit(value) ? 0x8000 : 0, magnitude = bits_from_float(fabsf(value));
    if (!isfinite(value))
        return sign | (isnan(value) ? 0x7E00 : 0x7C00);
    return sign |
           (fabsf(value) < 0x1p-14F ? (int64_t)(fabsf(value) * 0x1p24F) : (magnitude >> 13) - (112 << 10));
}

int64_t read_element(xejit_type type, const void *element)
{
    int64_t bits = 0;
    memcpy(&bits, element, (size_t)element_bytes(type));
    switch (type) {
    case XEJIT_BOOL: return bits != 0;
    case XEJIT_BF16: return bits << 16;
    case XEJIT_F16: return bits_from_float(decode_f16(bits));
    default: return wrap_to(type, bits);
    }
}

void write_element(xejit_type type, void *element, int64_t bits)
{
    if (type == XEJIT_F16 || type == XEJIT_BF16) {
        float rounded = round_to_narrow(type, float_from_bits(bits));
        bits =
            type == XEJIT_F16 ? encode_f16(rounded) : bits_from_float(isnan(rounded) ? NAN : rounded) >> 16;
    }
    memcpy(element, &bits, (size_t)element_bytes(type));
}

/* ---- Nodes ---- */

static int64_t move_by_ulps(int64_t bits, int ulps)
{
    const int64_t infinity = 0x7F800000;
    int64_t magnitude = bits & INT32_MAX, moved = magnitude + ulps;
    return magnitude > 0 && magnitude < infinity && moved > 0 && moved < infinity ? bits + ulps : bits;
}

int64_t evaluate_node(const Graph *graph, const Node *node, const int64_t operands[3], int rough_ulps)
{
    xejit_type type = type_of_value(graph, node->operands[0]);
    if (node->op == NODE_BITCAST)
        return wrap_to((xejit_type)node->type, operands[0]);
    if (node->op == NODE_CAST)
        return evaluate_cast(type, (xejit_type)node->detail, operands[0]);
    int64_t bits = evaluate_map(node->detail, type, operands[0], operands[1], operands[2]);
    bool is_rough = node->detail >= PRIMITIVE_RECIPROCAL && node->detail <= PRIMITIVE_LOG2;
    return is_rough ? move_by_ulps(bits, rough_ulps) : bits;
}
