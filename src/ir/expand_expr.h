/* The notation that expansions are written in, and what their files share.
 *
 * An Expr is a value that knows its graph, so that a formula reads as `mad(x, x, K(1))`. A literal, made by
 * K, has no graph yet, and takes the type of the operands beside it. Each step may itself be expanded. */
#ifndef XEJIT_IR_EXPAND_EXPR_H
#define XEJIT_IR_EXPAND_EXPR_H

#include "ir/expand.h"

typedef struct Expr {
    Graph *graph;
    union {
        Value value;
        double literal;
    };
} Expr;

#define K(number) ((Expr){.literal = (number)})
/* No operand, and no expansion. */
#define NO_EXPR K(0)

/* Operands beyond those that `function` takes are ignored. `where` between two literals gives an f32. */
Expr apply(int function, Expr a, Expr b, Expr c);

static inline Expr expr_of(Graph *graph, Value value)
{
    return (Expr){.graph = graph, .value = value};
}

static inline xejit_type expr_type(Expr x)
{
    return type_of_value(x.graph, x.value);
}

static inline int width_of(Expr x)
{
    return 8 * element_bytes(expr_type(x));
}

static inline Expr constant_like(Expr x, int64_t bits)
{
    return expr_of(x.graph, build_constant(x.graph, expr_type(x), bits));
}

static inline Expr cast(Expr x, xejit_type type)
{
    return expr_of(x.graph, build_cast(x.graph, x.value, type));
}

static inline Expr bitcast(Expr x, xejit_type type)
{
    return expr_of(x.graph, build_bitcast(x.graph, x.value, type));
}

static inline Expr low_half(Expr x)
{
    return expr_of(x.graph, build_half(x.graph, x.value, false));
}

static inline Expr high_half(Expr x)
{
    return expr_of(x.graph, build_half(x.graph, x.value, true));
}

/* The high half as an s32 if `x` is signed. */
static inline Expr signed_high_half(Expr x)
{
    return bitcast(high_half(x), expr_type(x) == XEJIT_S64 ? XEJIT_S32 : XEJIT_U32);
}

static inline Expr pair(xejit_type type, Expr low, Expr high)
{
    Value low_bits = bitcast(low, XEJIT_U32).value;
    return expr_of(low.graph, build_pair(low.graph, type, low_bits, bitcast(high, XEJIT_U32).value));
}

static inline Expr unary(int function, Expr a)
{
    return apply(function, a, NO_EXPR, NO_EXPR);
}

static inline Expr binary(int function, Expr a, Expr b)
{
    return apply(function, a, b, NO_EXPR);
}

/* a * b + c, rounded once. */
static inline Expr mad(Expr a, Expr b, Expr c)
{
    return apply(XEJIT_FN_FMA, a, b, c);
}

static inline Expr where(Expr condition, Expr yes, Expr no)
{
    return apply(XEJIT_FN_WHERE, condition, yes, no);
}

#define NAME_UNARY(name, function)  \
    static inline Expr name(Expr a) \
    {                               \
        return unary(function, a);  \
    }
#define NAME_BINARY(name, function)         \
    static inline Expr name(Expr a, Expr b) \
    {                                       \
        return binary(function, a, b);      \
    }

NAME_UNARY(neg, XEJIT_FN_NEG)
NAME_UNARY(magnitude, XEJIT_FN_ABS)
NAME_UNARY(bit_not, XEJIT_FN_NOT)
NAME_UNARY(round_down, XEJIT_FN_FLOOR)
NAME_UNARY(round_to_even, XEJIT_FN_ROUND)
NAME_UNARY(rough_reciprocal, PRIMITIVE_RECIPROCAL)
NAME_UNARY(rough_sqrt, PRIMITIVE_SQRT)
NAME_UNARY(rough_rsqrt, PRIMITIVE_RSQRT)
NAME_UNARY(rough_exp2, PRIMITIVE_EXP2)
NAME_UNARY(rough_log2, PRIMITIVE_LOG2)
NAME_BINARY(add, XEJIT_FN_ADD)
NAME_BINARY(sub, XEJIT_FN_SUB)
NAME_BINARY(mul, XEJIT_FN_MUL)
NAME_BINARY(eq, XEJIT_FN_EQ)
NAME_BINARY(ne, XEJIT_FN_NE)
NAME_BINARY(lt, XEJIT_FN_LT)
NAME_BINARY(le, XEJIT_FN_LE)
NAME_BINARY(gt, XEJIT_FN_GT)
NAME_BINARY(ge, XEJIT_FN_GE)
NAME_BINARY(bit_and, XEJIT_FN_AND)
NAME_BINARY(bit_or, XEJIT_FN_OR)
NAME_BINARY(bit_xor, XEJIT_FN_XOR)
NAME_BINARY(shl, XEJIT_FN_SHIFT_LEFT)
NAME_BINARY(shr, XEJIT_FN_SHIFT_RIGHT)
NAME_BINARY(shl_modulo, PRIMITIVE_SHIFT_LEFT)
NAME_BINARY(shr_modulo, PRIMITIVE_SHIFT_RIGHT)
NAME_BINARY(min_number, PRIMITIVE_MIN_NUMBER)
NAME_BINARY(max_number, PRIMITIVE_MAX_NUMBER)

/* The largest power of two in a normal f32's magnitude. */
static inline Expr power_below(Expr x)
{
    return bitcast(bit_and(bitcast(x, XEJIT_S32), K(0x7F800000)), XEJIT_F32);
}

/* Exact for a power of two from 2^-126 to 2^126, since only the exponent changes. */
static inline Expr invert_power(Expr power)
{
    return bitcast(sub(K(0x7F000000), bitcast(power, XEJIT_S32)), XEJIT_F32);
}

/* Each family's expansion, which is NO_EXPR for a primitive. */
Expr expand_integer(int function, Expr a, Expr b);
Expr expand_pair(int function, Expr a, Expr b);
Expr expand_division(int function, Expr a, Expr b);
Expr expand_random(int function, Expr seed, Expr counter);
Expr expand_float(int function, Expr a, Expr b);

/* Whether an integer is known to have a clear top bit. */
bool is_non_negative(Expr x);
/* All ones where a signed integer is negative, and otherwise 0. */
Expr sign_mask(Expr x);
/* Whether a 64-bit value is known to be its low half, extended as an s32 or a u32. */
bool is_extended_from(Expr x, xejit_type type);
/* The upper half of the product of two u32, or of two u64. */
Expr multiply_high(Expr a, Expr b);

#endif
