/* 64-bit arithmetic, comparisons and shifts, on pairs of u32. */
#include "ir/expand_expr.h"

static Value without_bitcast(const Graph *graph, Value value)
{
    const Node *node = node_of(graph, value);
    return node->op == NODE_BITCAST ? node->operands[0] : value;
}

bool is_extended_from(Expr x, xejit_type type)
{
    const Graph *graph = x.graph;
    Value low = without_bitcast(graph, low_half(x).value), high = without_bitcast(graph, high_half(x).value);
    int64_t bits;
    if (constant_in(graph, high, &bits) && bits == 0)
        return type == XEJIT_U32 || is_non_negative(low_half(x));
    if (type == XEJIT_U32)
        return false;
    if (integer_in(graph, x.value, &bits))
        return bits == (int32_t)bits;
    const Node *shift = node_of(graph, high);
    return shift->op == NODE_MAP && shift->detail == PRIMITIVE_SHIFT_RIGHT && shift->type == XEJIT_S32 &&
           constant_in(graph, shift->operands[1], &bits) && bits == 31 &&
           (high == low || without_bitcast(graph, shift->operands[0]) == low);
}

static Expr add_pairs(Expr a, Expr b)
{
    Expr low = add(low_half(a), low_half(b));
    Expr carry = cast(lt(low, low_half(b)), XEJIT_U32);
    return pair(expr_type(a), low, add(add(high_half(a), high_half(b)), carry));
}

static Expr subtract_pairs(Expr a, Expr b)
{
    Expr borrow = cast(lt(low_half(a), low_half(b)), XEJIT_U32);
    return pair(expr_type(a), sub(low_half(a), low_half(b)), sub(sub(high_half(a), high_half(b)), borrow));
}

static Expr full_product(Expr a, Expr b)
{
    return pair(XEJIT_U64, mul(a, b), multiply_high(a, b));
}

static Expr multiply_pairs(Expr a, Expr b)
{
    Expr product = full_product(low_half(a), low_half(b));
    Expr crossed = add(mul(low_half(a), high_half(b)), mul(high_half(a), low_half(b)));
    return pair(expr_type(a), low_half(product), add(high_half(product), crossed));
}

Expr multiply_high(Expr a, Expr b)
{
    if (width_of(a) == 32)
        return binary(PRIMITIVE_MULTIPLY_HIGH, a, b);
    Expr lowest = cast(multiply_high(low_half(a), low_half(b)), XEJIT_U64);
    Expr first = add(full_product(high_half(a), low_half(b)), lowest);
    Expr second = add(full_product(low_half(a), high_half(b)), cast(low_half(first), XEJIT_U64));
    Expr top = add(full_product(high_half(a), high_half(b)), cast(high_half(first), XEJIT_U64));
    return add(top, cast(high_half(second), XEJIT_U64));
}

/* The high halves decide, unless they are equal. */
static Expr compare_pairs(int function, Expr a, Expr b)
{
    Expr by_low = binary(function, low_half(a), low_half(b));
    Expr by_high = binary(function, signed_high_half(a), signed_high_half(b));
    if (function == XEJIT_FN_EQ || function == XEJIT_FN_NE)
        return function == XEJIT_FN_EQ ? bit_and(by_low, by_high) : bit_or(by_low, by_high);
    int64_t bits;
    if ((function == XEJIT_FN_LT || function == XEJIT_FN_GE) &&
        constant_in(b.graph, low_half(b).value, &bits) && bits == 0)
        return by_high;
    int strict = function == XEJIT_FN_LT || function == XEJIT_FN_LE ? XEJIT_FN_LT : XEJIT_FN_GT;
    return bit_or(binary(strict, signed_high_half(a), signed_high_half(b)),
                  bit_and(eq(high_half(a), high_half(b)), by_low));
}

/* The bits that a shift by `count`, below 32, moves from one half into the other. */
static Expr crossing_bits(bool is_left, Expr half, Expr count)
{
    int back = is_left ? PRIMITIVE_SHIFT_RIGHT : PRIMITIVE_SHIFT_LEFT;
    int64_t bits;
    if (constant_in(count.graph, count.value, &bits))
        return bits ? binary(back, half, K(32 - (int)bits)) : constant_like(half, 0);
    return binary(back, binary(back, half, K(1)), bit_not(count));
}

static Expr shift_pair(bool is_left, Expr a, Expr count)
{
    xejit_type type = expr_type(a);
    Expr within = bit_and(low_half(count), K(31)), zero = constant_like(within, 0);
    Expr is_short = lt(low_half(count), K(32)), is_in_range = lt(bitcast(count, XEJIT_U64), K(64));
    if (is_left) {
        Expr low = shl_modulo(low_half(a), within);
        Expr high = bit_or(shl_modulo(high_half(a), within), crossing_bits(true, low_half(a), within));
        return where(is_in_range, pair(type, where(is_short, low, zero), where(is_short, high, low)), K(0));
    }
    Expr top = signed_high_half(a);
    Expr fill = type == XEJIT_S64 ? bitcast(sign_mask(top), XEJIT_U32) : zero;
    Expr high = bitcast(shr_modulo(top, bitcast(within, expr_type(top))), XEJIT_U32);
    Expr low = bit_or(shr_modulo(low_half(a), within), crossing_bits(false, high_half(a), within));
    return where(is_in_range, pair(type, where(is_short, low, high), where(is_short, high, fill)),
                 pair(type, fill, fill));
}

/* Whether the function of two extended values is the extension of its 32-bit result. */
static bool commutes_with_extension(int function)
{
    return function >= XEJIT_FN_MIN && function <= XEJIT_FN_SHIFT_RIGHT && function != XEJIT_FN_SHIFT_LEFT;
}

Expr expand_pair(int function, Expr a, Expr b)
{
    xejit_type type = expr_type(a);
    if (functions[function].operand_count == 1)
        b = a;
    if (type == XEJIT_S64 && commutes_with_extension(function) && is_extended_from(a, XEJIT_S32) &&
        is_extended_from(b, XEJIT_S32)) {
        Expr narrow = binary(function, cast(a, XEJIT_S32), cast(b, XEJIT_S32));
        return expr_type(narrow) == XEJIT_BOOL ? narrow : cast(narrow, type);
    }
    switch (function) {
    case XEJIT_FN_NEG: return subtract_pairs(constant_like(a, 0), a);
    case XEJIT_FN_ADD: return add_pairs(a, b);
    case XEJIT_FN_SUB: return subtract_pairs(a, b);
    case XEJIT_FN_MUL: return multiply_pairs(a, b);
    case XEJIT_FN_MIN: return where(lt(a, b), a, b);
    case XEJIT_FN_MAX: return where(lt(a, b), b, a);
    case XEJIT_FN_NOT: return pair(type, bit_not(low_half(a)), bit_not(high_half(a)));
    case XEJIT_FN_AND:
    case XEJIT_FN_OR:
    case XEJIT_FN_XOR:
        return pair(type, binary(function, low_half(a), low_half(b)),
                    binary(function, high_half(a), high_half(b)));
    case XEJIT_FN_SHIFT_LEFT:
    case XEJIT_FN_SHIFT_RIGHT: return shift_pair(function == XEJIT_FN_SHIFT_LEFT, a, b);
    default: return compare_pairs(function, a, b);
    }
}
