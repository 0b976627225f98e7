#include "ir/function.h"

#include "ir/element.h"

enum {
    FLOATS = 1 << XEJIT_F32,
    DWORDS = 1 << XEJIT_S32 | 1 << XEJIT_U32,
    SEEDS = 1 << XEJIT_S64,
    INTEGERS = DWORDS | 1 << XEJIT_S64 | 1 << XEJIT_U64,
    NUMBERS = FLOATS | INTEGERS,
    BITS = INTEGERS | 1 << XEJIT_BOOL,
    ANY_TYPE = NUMBERS | BITS
};

const Function functions[FUNCTION_COUNT] = {
    [XEJIT_FN_SQRT] = {"sqrt", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_RSQRT] = {"rsqrt", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_RECIPROCAL] = {"reciprocal", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_EXP] = {"exp", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_EXP2] = {"exp2", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_EXPM1] = {"expm1", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_LOG] = {"log", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_LOG2] = {"log2", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_LOG10] = {"log10", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_LOG1P] = {"log1p", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_SIN] = {"sin", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_COS] = {"cos", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_TAN] = {"tan", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_ASIN] = {"asin", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_ACOS] = {"acos", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_ATAN] = {"atan", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_SINH] = {"sinh", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_COSH] = {"cosh", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_TANH] = {"tanh", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_ASINH] = {"asinh", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_ACOSH] = {"acosh", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_ATANH] = {"atanh", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_ERF] = {"erf", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_ERFC] = {"erfc", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_ERFINV] = {"erfinv", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_LGAMMA] = {"lgamma", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_SIGMOID] = {"sigmoid", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_FLOOR] = {"floor", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_CEIL] = {"ceil", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_TRUNC] = {"trunc", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_ROUND] = {"round", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_MANTISSA] = {"mantissa", 1, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_EXPONENT] = {"exponent", 1, FLOATS, XEJIT_S32},
    [XEJIT_FN_ISNAN] = {"isnan", 1, FLOATS, XEJIT_BOOL},
    [XEJIT_FN_ISINF] = {"isinf", 1, FLOATS, XEJIT_BOOL},
    [XEJIT_FN_SIGNBIT] = {"signbit", 1, FLOATS, XEJIT_BOOL},
    [XEJIT_FN_DIV] = {"div", 2, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_ATAN2] = {"atan2", 2, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_HYPOT] = {"hypot", 2, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_COPYSIGN] = {"copysign", 2, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_NEXTAFTER] = {"nextafter", 2, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_FMA] = {"fma", 3, FLOATS, XEJIT_TYPE_NONE},
    [XEJIT_FN_NEG] = {"neg", 1, NUMBERS, XEJIT_TYPE_NONE},
    [XEJIT_FN_ABS] = {"abs", 1, NUMBERS, XEJIT_TYPE_NONE},
    [XEJIT_FN_SIGN] = {"sign", 1, NUMBERS, XEJIT_TYPE_NONE},
    [XEJIT_FN_ADD] = {"add", 2, NUMBERS, XEJIT_TYPE_NONE},
    [XEJIT_FN_SUB] = {"sub", 2, NUMBERS, XEJIT_TYPE_NONE},
    [XEJIT_FN_MUL] = {"mul", 2, NUMBERS, XEJIT_TYPE_NONE},
    [XEJIT_FN_FLOOR_DIV] = {"floor_div", 2, NUMBERS, XEJIT_TYPE_NONE},
    [XEJIT_FN_TRUNC_DIV] = {"trunc_div", 2, NUMBERS, XEJIT_TYPE_NONE},
    [XEJIT_FN_REMAINDER] = {"remainder", 2, NUMBERS, XEJIT_TYPE_NONE},
    [XEJIT_FN_FMOD] = {"fmod", 2, NUMBERS, XEJIT_TYPE_NONE},
    [XEJIT_FN_POW] = {"pow", 2, NUMBERS, XEJIT_TYPE_NONE},
    [XEJIT_FN_MIN] = {"min", 2, NUMBERS, XEJIT_TYPE_NONE},
    [XEJIT_FN_MAX] = {"max", 2, NUMBERS, XEJIT_TYPE_NONE},
    [XEJIT_FN_EQ] = {"eq", 2, ANY_TYPE, XEJIT_BOOL},
    [XEJIT_FN_NE] = {"ne", 2, ANY_TYPE, XEJIT_BOOL},
    [XEJIT_FN_LT] = {"lt", 2, ANY_TYPE, XEJIT_BOOL},
    [XEJIT_FN_LE] = {"le", 2, ANY_TYPE, XEJIT_BOOL},
    [XEJIT_FN_GT] = {"gt", 2, ANY_TYPE, XEJIT_BOOL},
    [XEJIT_FN_GE] = {"ge", 2, ANY_TYPE, XEJIT_BOOL},
    [XEJIT_FN_NOT] = {"not", 1, BITS, XEJIT_TYPE_NONE},
    [XEJIT_FN_AND] = {"and", 2, BITS, XEJIT_TYPE_NONE},
    [XEJIT_FN_OR] = {"or", 2, BITS, XEJIT_TYPE_NONE},
    [XEJIT_FN_XOR] = {"xor", 2, BITS, XEJIT_TYPE_NONE},
    [XEJIT_FN_SHIFT_LEFT] = {"shift_left", 2, INTEGERS, XEJIT_TYPE_NONE},
    [XEJIT_FN_SHIFT_RIGHT] = {"shift_right", 2, INTEGERS, XEJIT_TYPE_NONE},
    [XEJIT_FN_WHERE] = {"where", 3, ANY_TYPE, XEJIT_TYPE_NONE},
    [XEJIT_FN_RANDOM_BITS] = {"random_bits", 2, SEEDS, XEJIT_S64},
    [XEJIT_FN_RANDOM_UNIFORM] = {"random_uniform", 2, SEEDS, XEJIT_F32},
    [XEJIT_FN_RANDOM_NORMAL] = {"random_normal", 2, SEEDS, XEJIT_F32},
    [PRIMITIVE_RECIPROCAL] = {"rough_reciprocal", 1, FLOATS, XEJIT_TYPE_NONE},
    [PRIMITIVE_SQRT] = {"rough_sqrt", 1, FLOATS, XEJIT_TYPE_NONE},
    [PRIMITIVE_RSQRT] = {"rough_rsqrt", 1, FLOATS, XEJIT_TYPE_NONE},
    [PRIMITIVE_EXP2] = {"rough_exp2", 1, FLOATS, XEJIT_TYPE_NONE},
    [PRIMITIVE_LOG2] = {"rough_log2", 1, FLOATS, XEJIT_TYPE_NONE},
    [PRIMITIVE_MIN_NUMBER] = {"min_number", 2, FLOATS, XEJIT_TYPE_NONE},
    [PRIMITIVE_MAX_NUMBER] = {"max_number", 2, FLOATS, XEJIT_TYPE_NONE},
    [PRIMITIVE_SHIFT_LEFT] = {"shift_left_modulo", 2, DWORDS, XEJIT_TYPE_NONE},
    [PRIMITIVE_SHIFT_RIGHT] = {"shift_right_modulo", 2, DWORDS, XEJIT_TYPE_NONE},
    [PRIMITIVE_MULTIPLY_HIGH] = {"multiply_high", 2, 1 << XEJIT_U32, XEJIT_TYPE_NONE},
    [PRIMITIVE_DIVIDE_INDEX] = {"divide_index", 2, 1 << XEJIT_S32, XEJIT_TYPE_NONE},
    [PRIMITIVE_PAIR] = {"pair", 2, 1 << XEJIT_U32, XEJIT_TYPE_NONE}};

const char *const reduction_names[XEJIT_REDUCE_COUNT] = {"sum",    "product", "min",  "max",     "argmin",
                                                         "argmax", "any",     "mean", "variance"};

int64_t wrap_to(xejit_type type, int64_t bits)
{
    if (type == XEJIT_BOOL)
        return bits & 1;
    int unused = 64 - 8 * element_bytes(type);
    uint64_t raised = (uint64_t)bits << unused;
    return is_integer_type(type) && !is_unsigned_type(type) ? (int64_t)raised >> unused
                                                            : (int64_t)(raised >> unused);
}

static bool is_below(xejit_type type, int64_t a, int64_t b)
{
    return type == XEJIT_U64 ? (uint64_t)a < (uint64_t)b : a < b;
}

/* Returns the quotient or the remainder. */
static int64_t divide(int function, xejit_type type, int64_t a, int64_t b)
{
    bool wants_quotient = function != XEJIT_FN_REMAINDER && function != XEJIT_FN_FMOD;
    if (!b)
        return 0;
    if (type == XEJIT_U64)
        return (int64_t)(wants_quotient ? (uint64_t)a / (uint64_t)b : (uint64_t)a % (uint64_t)b);
    if (b == -1)
        return wants_quotient ? (int64_t)(0 - (uint64_t)a) : 0;
    bool floors = function == XEJIT_FN_FLOOR_DIV || function == XEJIT_FN_REMAINDER;
    bool steps_down = floors && a % b && (a < 0) != (b < 0);
    return wants_quotient ? a / b - steps_down : a % b + (steps_down ? b : 0);
}

/* A negative exponent gives a fraction, and so 0, unless the base is 1 or -1. */
static int64_t power(xejit_type type, int64_t base, int64_t exponent)
{
    if (is_below(type, exponent, 0))
        return base == 1 || base == -1 ? (exponent % 2 ? base : 1) : 0;
    uint64_t result = 1, square = (uint64_t)base;
    for (uint64_t rest = (uint64_t)exponent; rest; rest /= 2, square *= square)
        result *= rest % 2 ? square : 1;
    return (int64_t)result;
}

static int64_t shift(bool is_left, xejit_type type, int64_t a, int64_t count)
{
    if ((uint64_t)count >= 8U * (unsigned)element_bytes(type))
        return !is_left && is_below(type, a, 0) ? -1 : 0;
    if (is_left)
        return (int64_t)((uint64_t)a << count);
    return type == XEJIT_U64 ? (int64_t)((uint64_t)a >> count) : a >> count;
}

static int64_t unwrapped(int function, xejit_type type, int64_t a, int64_t b)
{
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    switch (function) {
    case XEJIT_FN_NEG: return (int64_t)(0 - x);
    case XEJIT_FN_ABS: return is_below(type, a, 0) ? (int64_t)(0 - x) : a;
    case XEJIT_FN_SIGN: return is_below(type, a, 0) ? -1 : a != 0;
    case XEJIT_FN_ADD: return (int64_t)(x + y);
    case XEJIT_FN_SUB: return (int64_t)(x - y);
    case XEJIT_FN_MUL: return (int64_t)(x * y);
    case XEJIT_FN_POW: return power(type, a, b);
    case XEJIT_FN_MIN: return is_below(type, a, b) ? a : b;
    case XEJIT_FN_MAX: return is_below(type, a, b) ? b : a;
    case XEJIT_FN_EQ: return a == b;
    case XEJIT_FN_NE: return a != b;
    case XEJIT_FN_LT: return is_below(type, a, b);
    case XEJIT_FN_LE: return !is_below(type, b, a);
    case XEJIT_FN_GT: return is_below(type, b, a);
    case XEJIT_FN_GE: return !is_below(type, a, b);
    case XEJIT_FN_NOT: return ~a;
    case XEJIT_FN_AND: return a & b;
    case XEJIT_FN_OR: return a | b;
    case XEJIT_FN_XOR: return a ^ b;
    case XEJIT_FN_SHIFT_LEFT: return shift(true, type, a, b);
    case XEJIT_FN_SHIFT_RIGHT: return shift(false, type, a, b);
    case PRIMITIVE_SHIFT_LEFT: return shift(true, type, a, b & 31);
    case PRIMITIVE_SHIFT_RIGHT: return shift(false, type, a, b & 31);
    case PRIMITIVE_MULTIPLY_HIGH: return (int64_t)(x * y >> 32);
    default: return divide(function, type, a, b);
    }
}

int64_t evaluate_integers(int function, xejit_type type, int64_t a, int64_t b)
{
    xejit_type result = functions[function].result ? functions[function].result : type;
    return wrap_to(result, unwrapped(function, type, a, b));
}
