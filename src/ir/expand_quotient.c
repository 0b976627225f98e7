/* Division of floats, and its remainders. */
#include "ir/expand_float.h"

Expr tame_quotient(Expr a, Expr b)
{
    Expr reciprocal = rough_reciprocal(b), quotient = mul(a, reciprocal);
    return mad(mad(neg(quotient), b, a), reciprocal, quotient);
}

/* A power of two that brings an extreme divisor to where its reciprocal is a normal number. */
static Expr taming_scale(Expr b)
{
    return where(gt(magnitude(b), K(0x1p64)), K(0x1p-64),
                 where(lt(magnitude(b), K(0x1p-64)), K(0x1p64), K(1)));
}

/* At 0 and infinity the error is NaN, and any positive number in its place leaves the rough result as it is.
 */
static Expr refined_reciprocal(Expr b)
{
    Expr rough = rough_reciprocal(b);
    return mad(min_number(mad(neg(b), rough, K(1)), K(1)), rough, rough);
}

static bool is_tame_constant(Expr b, float *value)
{
    return float_in(b, value) && fabsf(*value) >= 0x1p-64F && fabsf(*value) <= 0x1p64F;
}

static bool is_power_of_two_float(float value)
{
    int exponent;
    return fabsf(frexpf(value, &exponent)) == 0.5F;
}

/* The steps of a division that depend on the divisor alone. The reciprocal, that of b * scale, has about 42
 * bits. Its high part falls short, so that both parts have one sign, which keeps infinities and signed zeros
 * right. */
typedef struct Divisor {
    Expr scale, raised_scale, small_dividend;
    Extended reciprocal;
} Divisor;

static Divisor prepare_divisor(Expr b)
{
    const double shortfall = 1 - 0x1.8p-21;
    float value;
    if (is_tame_constant(b, &value)) {
        float high = (float)((1 - 0x1p-23) / value);
        return (Divisor){K(1), K(0x1p32), K(fabsf(value) * 0x1p-96), {K(high), K(1.0 / value - high)}};
    }
    Expr scale = taming_scale(b), scaled = mul(b, scale);
    Expr high = mul(rough_reciprocal(scaled), K(shortfall));
    Expr error = min_number(mad(neg(scaled), high, K(1)), K(1));
    return (Divisor){scale,
                     mul(scale, K(0x1p32)),
                     mul(magnitude(b), K(0x1p-96)),
                     {high, mul(mad(error, error, error), high)}};
}

static Expr times_reciprocal(Expr a, Extended reciprocal)
{
    return mad(a, reciprocal.high, mul(a, reciprocal.low));
}

/* A quotient near the denormals is computed 2^32 times too large, so that the smaller product keeps its
 * digits. */
static Expr divide(Expr a, Expr b)
{
    float value;
    if (is_tame_constant(b, &value) && is_power_of_two_float(value))
        return mul(a, K(1 / value));
    if (float_in(a, &value) && value == 1)
        return unary(XEJIT_FN_RECIPROCAL, b);
    Divisor divisor = prepare_divisor(b);
    Expr is_small = lt(magnitude(a), divisor.small_dividend);
    Expr quotient =
        times_reciprocal(mul(a, where(is_small, divisor.raised_scale, divisor.scale)), divisor.reciprocal);
    return where(is_small, mul(quotient, K(0x1p-32)), quotient);
}

/* `divide` may round a near tie the wrong way. Overcorrecting gives the float on the tie's other side, and
 * the one that leaves less of the dividend is right. */
static Expr rounded_quotient(Expr a, Expr b)
{
    Expr quotient = divide(a, b), scale = taming_scale(b), dividend = mul(a, scale), divisor = mul(b, scale);
    Expr rest = mad(neg(quotient), divisor, dividend);
    Expr other = mad(rest, mul(rough_reciprocal(divisor), K(1.25)), quotient);
    return where(lt(magnitude(mad(neg(other), divisor, dividend)), magnitude(rest)), other, quotient);
}

static Expr has_opposite_sign(Expr rest, Expr b)
{
    return bit_or(bit_and(lt(rest, K(0)), gt(b, K(0))), bit_and(gt(rest, K(0)), lt(b, K(0))));
}

/* The floor of the true quotient, which the rounded one may have passed. */
static Expr floored_quotient(Expr a, Expr b)
{
    Expr whole = round_down(rounded_quotient(a, b));
    Expr rest = where(eq(whole, K(0)), a, mad(neg(whole), b, a));
    Expr quotient = where(has_opposite_sign(rest, b), sub(whole, K(1)), whole);
    return where(bit_and(unary(XEJIT_FN_ISINF, a), ne(b, K(0))), K(NAN), quotient);
}

/* Long division of the mantissas, in digits of up to 22 bits. A digit is rounded and may be off by 7/8, so
 * the rest stays below the divisor in magnitude, and is exact. For finite a and b, with a >= b > 0. */
static Expr remainder_of_magnitudes(Expr a, Expr b)
{
    enum { DIGIT_BITS = 22, WIDEST_GAP = 127 + 149 };
    Parts dividend = split_float(a, 0.5F), divisor = split_float(b, 0.5F);
    Expr reciprocal = refined_reciprocal(divisor.mantissa), gap = sub(dividend.exponent, divisor.exponent);
    Expr rest = sub(dividend.mantissa, divisor.mantissa);
    for (int bits = 0; bits < WIDEST_GAP; bits += DIGIT_BITS) {
        Expr step = binary(XEJIT_FN_MIN, gap, K(DIGIT_BITS));
        gap = sub(gap, step);
        rest = mul(rest, power_of_two(step));
        rest = mad(round_to_even(mul(rest, reciprocal)), neg(divisor.mantissa), rest);
    }
    return scale_by_power_of_two(where(lt(rest, K(0)), add(rest, divisor.mantissa), rest), divisor.exponent);
}

static Expr truncated_remainder(Expr a, Expr b)
{
    Expr dividend = magnitude(a), divisor = magnitude(b);
    float value;
    if (is_tame_constant(b, &value) && is_power_of_two_float(value) && fabsf(value) >= 1)
        return with_sign_of(mad(round_down(mul(dividend, K(1 / fabsf(value)))), K(-fabsf(value)), dividend),
                            a);
    Expr is_defined = bit_and(lt(dividend, K(INFINITY)), gt(divisor, K(0)));
    Expr rest = with_sign_of(remainder_of_magnitudes(dividend, divisor), a);
    return where(lt(dividend, divisor), a, where(is_defined, rest, K(NAN)));
}

Expr expand_quotient(int function, Expr a, Expr b)
{
    switch (function) {
    case XEJIT_FN_RECIPROCAL: return mul(refined_reciprocal(mul(a, taming_scale(a))), taming_scale(a));
    case XEJIT_FN_DIV: return divide(a, b);
    case XEJIT_FN_FLOOR_DIV: return floored_quotient(a, b);
    case XEJIT_FN_TRUNC_DIV: return unary(XEJIT_FN_TRUNC, rounded_quotient(a, b));
    case XEJIT_FN_FMOD: return truncated_remainder(a, b);
    default: {
        Expr rest = truncated_remainder(a, b);
        return where(has_opposite_sign(rest, b), add(rest, b), rest);
    }
    }
}
