/* Functions of floats that look at their bits, round them or take roots, and the steps that others share. */
#include "ir/expand_float.h"

#include <string.h>

enum { FRACTION_BITS = 23, EXPONENT_BIAS = 127 };

Expr polynomial(Expr x, const double *coefficients, int count)
{
    Expr sum = K(coefficients[count - 1]);
    for (int i = count - 2; i >= 0; i--)
        sum = mad(sum, x, K(coefficients[i]));
    return sum;
}

Extended extended_product(Extended x, double factor)
{
    Expr high = mul(x.high, K(factor));
    Expr low = mad(x.high, K(REST_OF(factor)), mad(x.high, K(factor), neg(high)));
    return (Extended){high, mad(x.low, K(factor), low)};
}

bool float_in(Expr x, float *value)
{
    int64_t bits;
    bool is_constant = constant_in(x.graph, x.value, &bits);
    uint32_t word = (uint32_t)bits;
    memcpy(value, &word, sizeof word);
    return is_constant;
}

static Expr bits_of(Expr x)
{
    return bitcast(x, XEJIT_S32);
}

Expr with_sign_of(Expr x, Expr sign)
{
    return bitcast(bit_or(bits_of(x), bit_and(bits_of(sign), K(INT32_MIN))), XEJIT_F32);
}

Expr power_of_two(Expr n)
{
    return bitcast(shl(add(n, K(EXPONENT_BIAS)), K(FRACTION_BITS)), XEJIT_F32);
}

Expr scale_by_power_of_two(Expr x, Expr n)
{
    Expr half = shr(n, K(1));
    return mul(mul(x, power_of_two(half)), power_of_two(sub(n, half)));
}

Parts split_float(Expr x, float least)
{
    Expr is_denormal = lt(x, K(0x1p-126));
    Expr bits = bits_of(where(is_denormal, mul(x, K(0x1p24)), x));
    Expr exponent = shr(sub(bits, bits_of(expr_of(x.graph, build_float(x.graph, least)))), K(FRACTION_BITS));
    return (Parts){bitcast(sub(bits, shl(exponent, K(FRACTION_BITS))), XEJIT_F32),
                   where(is_denormal, sub(exponent, K(24)), exponent)};
}

static Expr frexp_part(int function, Expr x)
{
    Expr size = magnitude(x), has_parts = bit_and(gt(size, K(0)), lt(size, K(INFINITY)));
    Parts parts = split_float(size, 0.5F);
    return function == XEJIT_FN_MANTISSA ? where(has_parts, with_sign_of(parts.mantissa, x), x)
                                         : where(has_parts, parts.exponent, K(0));
}

static Expr next_after(Expr a, Expr b)
{
    Expr shrinks = bit_xor(lt(a, b), gt(a, K(0)));
    Expr from_zero = bit_or(bit_and(bits_of(b), K(INT32_MIN)), K(1));
    Expr bits = where(eq(a, K(0)), from_zero, where(shrinks, sub(bits_of(a), K(1)), add(bits_of(a), K(1))));
    return where(bit_or(lt(a, b), gt(a, b)), bitcast(bits, XEJIT_F32), where(eq(a, a), b, a));
}

static Expr keep_nan(Expr operand, Expr result)
{
    float value;
    return float_in(operand, &value) && !isnan(value) ? result : where(eq(operand, operand), result, operand);
}

/* One step of Newton's method makes whole roots exact. It gives NaN at 0 and infinity, where the rough root
 * is right. A tiny x is scaled first, or the remainder would underflow. */
static Expr square_root(Expr x)
{
    Expr is_tiny = lt(x, K(0x1p-64)), scaled = where(is_tiny, mul(x, K(0x1p64)), x);
    Expr rough = rough_sqrt(scaled);
    Expr root = mad(mad(neg(rough), rough, scaled), mul(rough_rsqrt(scaled), K(0.5)), rough);
    return where(gt(root, K(0)), where(is_tiny, mul(root, K(0x1p-32)), root), rough);
}

/* At 0 and infinity the error is NaN, and any positive number in its place leaves the rough result as it is.
 */
static Expr reciprocal_square_root(Expr x)
{
    Expr rough = rough_rsqrt(x);
    Expr error = mad(mul(x, rough), mul(rough, K(-0.5)), K(0.5));
    return mad(min_number(error, K(1)), rough, rough);
}

/* Scaling keeps the squares in range. An infinity wins over a NaN. */
static Expr hypotenuse(Expr a, Expr b)
{
    Expr larger = max_number(magnitude(a), magnitude(b));
    Expr is_huge = gt(larger, K(0x1p50)), is_tiny = lt(larger, K(0x1p-50));
    Expr scale = where(is_huge, K(0x1p-90), where(is_tiny, K(0x1p100), K(1)));
    Expr x = mul(a, scale), y = mul(b, scale), root = square_root(mad(x, x, mul(y, y)));
    Expr length = mul(root, where(is_huge, K(0x1p90), where(is_tiny, K(0x1p-100), K(1))));
    return where(eq(larger, K(INFINITY)), larger, length);
}

Expr expand_float(int function, Expr a, Expr b)
{
    switch (function) {
    case XEJIT_FN_SQRT: return square_root(a);
    case XEJIT_FN_RSQRT: return reciprocal_square_root(a);
    case XEJIT_FN_HYPOT: return hypotenuse(a, b);
    case XEJIT_FN_CEIL: return neg(round_down(neg(a)));
    case XEJIT_FN_TRUNC: return with_sign_of(round_down(magnitude(a)), a);
    case XEJIT_FN_MANTISSA:
    case XEJIT_FN_EXPONENT: return frexp_part(function, a);
    case XEJIT_FN_ISNAN: return ne(a, a);
    case XEJIT_FN_ISINF: return eq(magnitude(a), K(INFINITY));
    case XEJIT_FN_SIGNBIT: return lt(bits_of(a), K(0));
    case XEJIT_FN_COPYSIGN: return with_sign_of(bitcast(bit_and(bits_of(a), K(INT32_MAX)), XEJIT_F32), b);
    case XEJIT_FN_NEXTAFTER: return next_after(a, b);
    case XEJIT_FN_SIGN: return where(gt(a, K(0)), K(1), where(lt(a, K(0)), K(-1), K(0)));
    case XEJIT_FN_MIN: return keep_nan(a, keep_nan(b, min_number(a, b)));
    case XEJIT_FN_MAX: return keep_nan(a, keep_nan(b, max_number(a, b)));
    case XEJIT_FN_RECIPROCAL:
    case XEJIT_FN_DIV:
    case XEJIT_FN_FLOOR_DIV:
    case XEJIT_FN_TRUNC_DIV:
    case XEJIT_FN_REMAINDER:
    case XEJIT_FN_FMOD: return expand_quotient(function, a, b);
    case XEJIT_FN_SIN:
    case XEJIT_FN_COS:
    case XEJIT_FN_TAN:
    case XEJIT_FN_ASIN:
    case XEJIT_FN_ACOS:
    case XEJIT_FN_ATAN:
    case XEJIT_FN_ATAN2: return expand_trigonometric(function, a, b);
    case XEJIT_FN_ERF:
    case XEJIT_FN_ERFC:
    case XEJIT_FN_ERFINV:
    case XEJIT_FN_LGAMMA: return expand_special(function, a);
    default: return expand_exponential(function, a, b);
    }
}
