/* The four divisions of integers, in straight-line code. */
#include "ir/expand_expr.h"

typedef struct Division {
    Expr quotient, remainder;
} Division;

/* 2^width / divisor, short by less than 2. The float's estimate is scaled down by more than the math unit's
 * error, because Newton's step in wrapping arithmetic only works from below. Each step doubles its 18 bits.
 */
static Expr fixed_point_reciprocal(Expr divisor)
{
    int width = width_of(divisor);
    Expr estimate = rough_reciprocal(cast(divisor, XEJIT_F32));
    Expr reciprocal =
        cast(mul(estimate, K((width == 32 ? 0x1p32 : 0x1p64) * (1 - 0x1p-19))), expr_type(divisor));
    for (int bits = 18; bits < width; bits *= 2)
        reciprocal = add(reciprocal, multiply_high(reciprocal, mul(neg(divisor), reciprocal)));
    return reciprocal;
}

/* The quotient by the reciprocal is short by at most `corrections`. */
static Division divide_by_reciprocal(Expr a, Expr b, Expr reciprocal, int corrections)
{
    Expr quotient = multiply_high(a, reciprocal), remainder = sub(a, mul(quotient, b));
    for (int i = 0; i < corrections; i++) {
        Expr is_short = ge(remainder, b);
        quotient = add(quotient, cast(is_short, expr_type(a)));
        remainder = where(is_short, sub(remainder, b), remainder);
    }
    return (Division){quotient, remainder};
}

static Division divide_unsigned(Expr a, Expr b)
{
    int64_t bits;
    bool is_constant = integer_in(b.graph, b.value, &bits);
    uint64_t divisor = (uint64_t)bits;
    if (is_constant && !divisor)
        return (Division){b, b};
    if (is_constant && !(divisor & (divisor - 1)))
        return (Division){shr(a, K(__builtin_ctzll(divisor))), bit_and(a, sub(b, K(1)))};
    if (width_of(a) == 64 && is_extended_from(a, XEJIT_U32) && is_extended_from(b, XEJIT_U32)) {
        Division narrow = divide_unsigned(low_half(a), low_half(b));
        return (Division){cast(narrow.quotient, XEJIT_U64), cast(narrow.remainder, XEJIT_U64)};
    }
    if (is_constant) {
        uint64_t reciprocal = (UINT64_MAX >> (64 - width_of(a))) / divisor;
        return divide_by_reciprocal(a, b, constant_like(a, (int64_t)reciprocal), 1);
    }
    /* Dividing by zero gives 0 for both, as 0 / 1 does. */
    Expr is_zero = eq(b, K(0)), safe = where(is_zero, K(1), b);
    return divide_by_reciprocal(where(is_zero, K(0), a), safe, fixed_point_reciprocal(safe), 2);
}

/* Of signed values, whose bits it takes as unsigned. */
static Division divide_bits(Expr a, Expr b)
{
    xejit_type type = expr_type(a), unsigned_type = type == XEJIT_S32 ? XEJIT_U32 : XEJIT_U64;
    Division division = divide_unsigned(bitcast(a, unsigned_type), bitcast(b, unsigned_type));
    return (Division){bitcast(division.quotient, type), bitcast(division.remainder, type)};
}

/* A negative dividend has floor(a / b) = ~(~a / b), where ~a is not negative. */
static Division floor_by_positive(Expr a, Expr b, int64_t divisor)
{
    if (!(divisor & (divisor - 1)))
        return (Division){shr(a, K(__builtin_ctzll((uint64_t)divisor))), bit_and(a, sub(b, K(1)))};
    Expr sign = sign_mask(a), folded = bit_xor(a, sign);
    Expr quotient =
        width_of(a) == 32 ? binary(PRIMITIVE_DIVIDE_INDEX, folded, b) : divide_bits(folded, b).quotient;
    quotient = bit_xor(quotient, sign);
    return (Division){quotient, sub(a, mul(quotient, b))};
}

static Expr negate_by_mask(Expr x, Expr mask)
{
    return sub(bit_xor(x, mask), mask);
}

static Division divide_signed(Expr a, Expr b, bool floors)
{
    int64_t divisor;
    if (integer_in(b.graph, b.value, &divisor) && divisor > 0) {
        if (width_of(a) == 64 && is_extended_from(a, XEJIT_S32) && divisor <= INT32_MAX) {
            Division narrow = divide_signed(cast(a, XEJIT_S32), cast(b, XEJIT_S32), floors);
            return (Division){cast(narrow.quotient, XEJIT_S64), cast(narrow.remainder, XEJIT_S64)};
        }
        /* Truncating rounds a negative quotient up. */
        Expr bias = floors ? constant_like(a, 0) : bit_and(sign_mask(a), sub(b, K(1)));
        Division floored = floor_by_positive(add(a, bias), b, divisor);
        return (Division){floored.quotient, sub(floored.remainder, bias)};
    }
    Division division = divide_bits(magnitude(a), magnitude(b));
    Expr signs_differ = bit_xor(sign_mask(a), sign_mask(b));
    Expr quotient = negate_by_mask(division.quotient, signs_differ);
    Expr remainder = negate_by_mask(division.remainder, sign_mask(a));
    if (!floors)
        return (Division){quotient, remainder};
    Expr step_down = where(eq(division.remainder, K(0)), K(0), signs_differ);
    return (Division){add(quotient, step_down), add(remainder, bit_and(step_down, b))};
}

Expr expand_division(int function, Expr a, Expr b)
{
    bool floors = function == XEJIT_FN_FLOOR_DIV || function == XEJIT_FN_REMAINDER;
    Division division = is_unsigned_type(expr_type(a)) ? divide_unsigned(a, b) : divide_signed(a, b, floors);
    return function == XEJIT_FN_FLOOR_DIV || function == XEJIT_FN_TRUNC_DIV ? division.quotient
                                                                            : division.remainder;
}
