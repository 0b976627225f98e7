/* Exponentials, logarithms, powers and the hyperbolic functions. */
#include "ir/expand_float.h"

/* ---- Exponentials ---- */

/* e^x, or half of it, whose power of two is a quarter so that only the product can overflow. Rounding x
 * log2(e) loses a residue that grows with x, and that comes back as the factor 1 + residue. Far out, where
 * the power is 0 or infinite, any positive factor will do. */
static Expr exponential(Expr x, bool is_halved)
{
    Expr power = mul(x, K(M_LOG2E));
    Expr residue = mad(power, K(-REST_OF(M_LN2)), mad(power, K(-M_LN2), x));
    Expr factor = is_halved ? mad(residue, K(2), K(2)) : add(residue, K(1));
    return mul(rough_exp2(is_halved ? sub(power, K(2)) : power), max_number(factor, K(0.5)));
}

/* (2^f - 1 - f ln 2) / f^2, on [-1/2, 1/2]. */
static Expr exp2_curvature(Expr f)
{
    return POLYNOMIAL(f, 0.240226477, 0.0555036254, 0.00961851049, 0.00133900333, 0.000153243833);
}

Expr exp2_of_extended(Extended x)
{
    Expr whole = round_to_even(x.high), f = sub(x.high, whole);
    Expr line = mad(f, K(M_LN2), K(1)), lost = mad(f, K(M_LN2), sub(K(1), line));
    Expr curve = mad(f, mad(f, exp2_curvature(f), K(REST_OF(M_LN2))), lost);
    Expr power = add(line, mad(mul(x.low, K(M_LN2)), add(line, curve), curve));
    return where(lt(magnitude(x.high), K(200)), scale_by_power_of_two(power, cast(whole, XEJIT_S32)),
                 rough_exp2(x.high));
}

/* With x = n ln 2 + r, it is 2^n (e^r - 1) + (2^n - 1), which is summed in halves since 2^n may overflow. */
static Expr exponential_minus_one(Expr x)
{
    Expr clamped = min_number(max_number(x, K(-20)), K(89));
    Expr n = round_to_even(mul(clamped, K(M_LOG2E)));
    Expr r = mad(n, K(-REST_OF(M_LN2)), mad(n, K(-M_LN2), clamped));
    Expr near =
        mad(mul(r, r), POLYNOMIAL(r, 0.49999997, 0.16666542, 0.0416674279, 0.00836687349, 0.00138721941),
            r); /* on [-0.35, 0.35] */
    Expr half = power_of_two(sub(cast(n, XEJIT_S32), K(1)));
    return where(ge(magnitude(x), K(0x1p-25)), mul(mad(half, near, sub(half, K(0.5))), K(2)), x);
}

/* The exponential never overflows, and the result never passes 1. */
static Expr sigmoid(Expr x)
{
    Expr small = exponential(neg(magnitude(x)), false);
    return tame_quotient(where(lt(x, K(0)), small, K(1)), add(small, K(1)));
}

/* ---- Logarithms ---- */

/* ln(x), given f = x - 1 too. Around 1, a math unit's logarithm may be good only to an absolute error. There
 * it is 2 atanh(s), with s = f / (2 + f) in [-1/3, 1/3], written so that f is the leading term. */
static Expr logarithm(Expr x, Expr f)
{
    Expr s = mul(f, rough_reciprocal(add(f, K(2)))), square = mul(s, s);
    Expr near =
        mad(s, mad(square, POLYNOMIAL(square, 0.666664124, 0.400217354, 0.279986292, 0.280267), neg(f)), f);
    return where(lt(magnitude(sub(x, K(1.25))), K(0.75)), near, mul(rough_log2(x), K(M_LN2)));
}

static Expr logarithm_of_one_plus(Expr x)
{
    return logarithm(add(x, K(1)), x);
}

static Extended exact_sum(Expr larger, Expr smaller)
{
    Expr high = add(larger, smaller);
    return (Extended){high, add(sub(larger, high), smaller)};
}

/* The same series, of a mantissa around 1, so that |s| is below 0.172. Here s has a low part too. */
Extended extended_log2(Expr x)
{
    Parts parts = split_float(x, (float)M_SQRT1_2);
    Expr f = sub(parts.mantissa, K(1)), reciprocal = rough_reciprocal(add(f, K(2)));
    Expr s = mul(f, reciprocal), square = mul(s, s);
    Expr s_low = mul(mad(neg(s), f, mad(s, K(-2), f)), reciprocal);
    Extended leading = extended_product((Extended){s, mad(s_low, square, s_low)}, 2 * M_LOG2E);
    Expr series = mad(mul(s, square), POLYNOMIAL(square, 0.961796701, 0.577078879, 0.411921293, 0.336632222),
                      leading.low);
    Extended sum = exact_sum(cast(parts.exponent, XEJIT_F32), leading.high);
    sum = exact_sum(sum.high, add(sum.low, series));
    return (Extended){where(bit_and(gt(x, K(0)), lt(x, K(INFINITY))), sum.high, rough_log2(x)), sum.low};
}

/* It is rounded once, so that a power of ten gives a whole number. */
static Expr decimal_logarithm(Expr x)
{
    Extended binary_log = extended_log2(x), product = extended_product(binary_log, M_LN2 / M_LN10);
    return where(lt(magnitude(binary_log.high), K(INFINITY)), add(product.high, product.low),
                 binary_log.high);
}

/* ---- Powers ---- */

static Expr general_power(Expr x, Expr y)
{
    Extended log = extended_log2(magnitude(x));
    Expr high = mul(y, log.high), low = mad(y, log.low, mad(y, log.high, neg(high)));
    Expr size = exp2_of_extended((Extended){high, low});
    size = where(bit_or(eq(magnitude(x), K(1)), eq(y, K(0))), K(1), size);
    Expr half = mul(magnitude(y), K(0.5)), is_odd = eq(sub(half, round_down(half)), K(0.5));
    Expr is_complex = bit_and(bit_and(lt(x, K(0)), gt(x, K(-INFINITY))), ne(round_down(y), y));
    return where(is_complex, K(NAN), where(is_odd, with_sign_of(size, x), size));
}

/* A root's base as C's pow takes it: -0 and minus infinity count as positive. */
static Expr base_of_root(Expr x)
{
    return where(eq(x, K(-INFINITY)), K(INFINITY), add(x, K(0)));
}

static Expr power(Expr x, Expr y)
{
    float exponent;
    if (!float_in(y, &exponent))
        return general_power(x, y);
    if (exponent == 0.5F || exponent == -0.5F)
        return unary(exponent > 0 ? XEJIT_FN_SQRT : XEJIT_FN_RSQRT, base_of_root(x));
    if (exponent != floorf(exponent) || exponent < -2 || exponent > 4)
        return general_power(x, y);
    if (exponent == 0)
        return expr_of(x.graph, build_float(x.graph, 1));
    Expr factor = exponent < 0 ? unary(XEJIT_FN_RECIPROCAL, x) : x, product = factor;
    for (int count = (int)fabsf(exponent); count > 1; count--)
        product = mul(product, factor);
    return product;
}

/* ---- Hyperbolic functions ---- */

static Expr hyperbolic_sine_or_cosine(bool is_sine, Expr x)
{
    Expr half = exponential(magnitude(x), true), square = mul(x, x);
    Expr far = mad(rough_reciprocal(half), K(is_sine ? -0.25 : 0.25), half);
    Expr near = is_sine ? mad(mul(x, square),
                              POLYNOMIAL(square, 0.166666672, 0.00833331607, 0.000198431895, 2.74647414e-06,
                                         2.70710778e-08),
                              x)
                        : POLYNOMIAL(square, 1, 0.50000006, 0.0416664444, 0.00138914608, 2.46758173e-05,
                                     3.02734634e-07); /* on [-2, 2] */
    return where(lt(square, K(4)), near, is_sine ? with_sign_of(far, x) : far);
}

/* 1 - 2 / (1 + e^2|x|), and a polynomial on [-0.75, 0.75], where that cancels. */
static Expr hyperbolic_tangent(Expr x)
{
    Expr square = mul(x, x), near = mul(x, POLYNOMIAL(square, 1, -0.333330691, 0.133265316, -0.0533907674,
                                                      0.0196659155, -0.00477018254));
    Expr growth = rough_exp2(mul(magnitude(x), K(2 * M_LOG2E)));
    Expr far = mad(rough_reciprocal(add(growth, K(1))), K(-2), K(1));
    return where(lt(square, K(0.5625)), near, with_sign_of(far, x));
}

/* ln(1 + near), which is ln(2 x) for an x whose square may overflow. */
static Expr hyperbolic_area(Expr x, Expr near)
{
    Expr is_huge = gt(x, K(0x1p30));
    return add(logarithm_of_one_plus(where(is_huge, x, near)), where(is_huge, K(M_LN2), K(0)));
}

static Expr inverse_sinh(Expr x)
{
    Expr size = magnitude(x), root = unary(XEJIT_FN_SQRT, mad(x, x, K(1)));
    return with_sign_of(hyperbolic_area(size, mad(size, tame_quotient(size, add(root, K(1))), size)), x);
}

static Expr inverse_cosh(Expr x)
{
    Expr near = add(sub(x, K(1)), unary(XEJIT_FN_SQRT, mad(x, x, K(-1))));
    return where(lt(x, K(1)), K(NAN), hyperbolic_area(x, near));
}

static Expr inverse_tanh(Expr x)
{
    Expr size = magnitude(x), ratio = tame_quotient(add(size, size), sub(K(1), size));
    Expr area = mul(logarithm_of_one_plus(ratio), K(0.5));
    return with_sign_of(where(eq(size, K(1)), K(INFINITY), area), x);
}

Expr expand_exponential(int function, Expr a, Expr b)
{
    switch (function) {
    case XEJIT_FN_EXP: return exponential(a, false);
    case XEJIT_FN_EXP2: return rough_exp2(a);
    case XEJIT_FN_EXPM1: return exponential_minus_one(a);
    case XEJIT_FN_SIGMOID: return sigmoid(a);
    case XEJIT_FN_LOG: return logarithm(a, sub(a, K(1)));
    case XEJIT_FN_LOG2: return extended_log2(a).high;
    case XEJIT_FN_LOG10: return decimal_logarithm(a);
    case XEJIT_FN_LOG1P: return logarithm_of_one_plus(a);
    case XEJIT_FN_POW: return power(a, b);
    case XEJIT_FN_SINH:
    case XEJIT_FN_COSH: return hyperbolic_sine_or_cosine(function == XEJIT_FN_SINH, a);
    case XEJIT_FN_TANH: return hyperbolic_tangent(a);
    case XEJIT_FN_ASINH: return inverse_sinh(a);
    case XEJIT_FN_ACOSH: return inverse_cosh(a);
    case XEJIT_FN_ATANH: return inverse_tanh(a);
    default: return NO_EXPR;
    }
}
