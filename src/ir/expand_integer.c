/* Functions of bools, and those of integers that read the same at either width. */
#include "ir/expand_expr.h"

static bool has_clear_top_bit(const Graph *graph, Value value, int depth)
{
    const Node *node = node_of(graph, value);
    const Value *operands = node->operands;
    if (depth-- == 0)
        return false;
    switch (node->op) {
    case NODE_CONSTANT: return !(node->number >> 31 & 1);
    case NODE_INDEX:
    case NODE_GROUP:
    case NODE_LOOP:
    case NODE_RANGE: return true;
    case NODE_BITCAST: return has_clear_top_bit(graph, operands[0], depth);
    case NODE_MAP: break;
    default: return false;
    }
    switch (node->type == XEJIT_F32 ? FUNCTION_COUNT : node->detail) {
    case PRIMITIVE_DIVIDE_INDEX: return true;
    case PRIMITIVE_PAIR: return has_clear_top_bit(graph, operands[1], depth);
    case PRIMITIVE_SHIFT_RIGHT: return has_clear_top_bit(graph, operands[0], depth);
    case XEJIT_FN_AND:
        return has_clear_top_bit(graph, operands[1], depth) || has_clear_top_bit(graph, operands[0], depth);
    case XEJIT_FN_WHERE:
        return has_clear_top_bit(graph, operands[1], depth) && has_clear_top_bit(graph, operands[2], depth);
    default: return false;
    }
}

bool is_non_negative(Expr x)
{
    enum { SEARCH_DEPTH = 5 };
    return has_clear_top_bit(x.graph, x.value, SEARCH_DEPTH);
}

Expr sign_mask(Expr x)
{
    return is_non_negative(x) ? constant_like(x, 0) : shr(x, K(width_of(x) - 1));
}

static Expr compare_bools(int function, Expr a, Expr b)
{
    switch (function) {
    case XEJIT_FN_EQ: return bit_not(bit_xor(a, b));
    case XEJIT_FN_NE: return bit_xor(a, b);
    case XEJIT_FN_LT: return bit_and(bit_not(a), b);
    case XEJIT_FN_LE: return bit_or(bit_not(a), b);
    case XEJIT_FN_GT: return bit_and(a, bit_not(b));
    case XEJIT_FN_GE: return bit_or(a, bit_not(b));
    default: return NO_EXPR;
    }
}

static Expr shift_dword(bool is_left, Expr a, Expr count)
{
    Expr unsigned_count = bitcast(count, XEJIT_U32);
    if (!is_left && expr_type(a) == XEJIT_S32)
        return shr_modulo(a, bitcast(binary(XEJIT_FN_MIN, unsigned_count, K(31)), XEJIT_S32));
    return where(lt(unsigned_count, K(32)), is_left ? shl_modulo(a, count) : shr_modulo(a, count), K(0));
}

static Expr absolute_value(Expr a)
{
    if (is_unsigned_type(expr_type(a)) || is_non_negative(a))
        return a;
    if (width_of(a) == 32)
        return binary(XEJIT_FN_MAX, a, neg(a));
    if (is_extended_from(a, XEJIT_S32))
        return cast(bitcast(magnitude(cast(a, XEJIT_S32)), XEJIT_U32), XEJIT_S64);
    return sub(bit_xor(a, sign_mask(a)), sign_mask(a));
}

static Expr has_bit(Expr x, int bit)
{
    return ne(bit_and(cast(x, XEJIT_U32), K(1U << bit)), K(0));
}

static Expr constant_power(Expr base, uint64_t exponent)
{
    if (exponent < 2)
        return exponent ? base : constant_like(base, 1);
    Expr root = constant_power(base, exponent / 2), square = mul(root, root);
    return exponent % 2 ? mul(square, base) : square;
}

/* Square-and-multiply takes the lower half of the exponent's bits. By then an even base has become 0, and an
 * odd one 1 + u, where u * u wraps to 0, so that (1 + u)^n is 1 + n u. */
static Expr variable_power(Expr base, Expr exponent)
{
    int steps = width_of(base) / 2;
    Expr result = constant_like(base, 1), square = base;
    for (int bit = 0; bit < steps; bit++) {
        result = mul(result, where(has_bit(exponent, bit), square, K(1)));
        square = mul(square, square);
    }
    Expr rest = shr(exponent, K(steps));
    Expr of_odd = add(mul(rest, sub(square, K(1))), K(1));
    return mul(result, where(has_bit(base, 0), of_odd, cast(eq(rest, K(0)), expr_type(base))));
}

static Expr power(Expr base, Expr exponent)
{
    int64_t bits;
    Expr result = integer_in(base.graph, exponent.value, &bits) ? constant_power(base, (uint64_t)bits)
                                                                : variable_power(base, exponent);
    if (is_unsigned_type(expr_type(base)))
        return result;
    /* A negative exponent gives a fraction, and so 0, unless the base is 1 or -1. */
    return where(bit_and(lt(exponent, K(0)), ne(magnitude(base), K(1))), K(0), result);
}

Expr expand_integer(int function, Expr a, Expr b)
{
    xejit_type type = expr_type(a);
    if (type == XEJIT_BOOL)
        return compare_bools(function, a, b);
    switch (function) {
    case XEJIT_FN_ABS: return absolute_value(a);
    case XEJIT_FN_SIGN:
        return is_unsigned_type(type) ? cast(ne(a, K(0)), type)
                                      : bit_or(sign_mask(a), cast(ne(a, K(0)), type));
    case XEJIT_FN_POW: return power(a, b);
    case XEJIT_FN_FLOOR_DIV:
    case XEJIT_FN_TRUNC_DIV:
    case XEJIT_FN_REMAINDER:
    case XEJIT_FN_FMOD: return expand_division(function, a, b);
    default: break;
    }
    if (width_of(a) == 64)
        return expand_pair(function, a, b);
    if (function == XEJIT_FN_SHIFT_LEFT || function == XEJIT_FN_SHIFT_RIGHT)
        return shift_dword(function == XEJIT_FN_SHIFT_LEFT, a, b);
    return NO_EXPR;
}
