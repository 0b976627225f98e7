/* The circular functions and their inverses. */
#include "ir/expand_float.h"

/* A magnitude is quarters * pi / 2 + rest, modulo a whole turn. The rest lies in [-1, 1]. */
typedef struct Angle {
    Expr quarters, rest;
} Angle;

/* The 96 bits of 2 / pi that matter to a float whose exponent is `exponent`, from 0 to 127. Earlier bits only
 * add whole turns. The most significant word comes first. */
static void select_window(Expr exponent, Expr window[3])
{
    /* 2 / pi * 2^199 */
    static const uint32_t digits[7] = {0x00000051, 0x7CC1B727, 0x220A94FE, 0x13ABE8FA,
                                       0x9A6EE06D, 0xB14ACC9E, 0x21C820FF};
    Expr skips_two = ne(bit_and(exponent, K(64)), K(0)), skips_one = ne(bit_and(exponent, K(32)), K(0));
    Expr words[5];
    for (int i = 0; i < 5; i++)
        words[i] = where(skips_two, constant_like(exponent, digits[i + 2]), K(digits[i]));
    for (int i = 0; i < 4; i++)
        words[i] = where(skips_one, words[i + 1], words[i]);
    for (int i = 0; i < 3; i++)
        window[i] =
            bit_or(shl_modulo(words[i], exponent), shr_modulo(shr(words[i + 1], K(1)), bit_not(exponent)));
}

/* Payne and Hanek's reduction: x * 2 / pi modulo 4, in fixed point with 62 bits of fraction. No float comes
 * closer than 2^-30 to a whole number of quarters, so the rest keeps all its digits. */
static Angle reduce_angle(Expr x)
{
    const double unit = M_PI_2 * 0x1p-30;
    Expr bits = bitcast(x, XEJIT_U32), window[3];
    select_window(sub(shr(bits, K(23)), K(127)), window);
    Expr mantissa = bit_or(bit_and(bits, K(0x7FFFFF)), K(0x800000));
    Expr fixed = add(mul(cast(mantissa, XEJIT_U64), pair(XEJIT_U64, window[1], window[0])),
                     cast(multiply_high(mantissa, window[2]), XEJIT_U64));
    /* Both halves are signed, so that they cannot cancel. */
    Expr low = bitcast(low_half(fixed), XEJIT_S32),
         high = sub(bitcast(high_half(fixed), XEJIT_S32), sign_mask(low));
    Expr fraction = cast(shr(shl(high, K(2)), K(2)), XEJIT_F32);
    Expr rest = mad(cast(low, XEJIT_F32), K(unit * 0x1p-32), mul(fraction, K(REST_OF(unit))));
    rest = mad(fraction, K(unit), rest);
    Expr is_small = lt(x, K(1)), nan_unless_finite = sub(x, x);
    return (Angle){where(is_small, K(0), shr(add(high, K(1 << 29)), K(30))),
                   where(is_small, x, add(rest, nan_unless_finite))};
}

/* This and the next hold on [-1, 1]. */
static Expr near_sine(Expr x)
{
    Expr square = mul(x, x);
    return mad(mul(x, square),
               POLYNOMIAL(square, -0.166666672, 0.00833335426, -0.000198423979, 2.72643547e-06), x);
}

static Expr near_cosine(Expr x)
{
    return POLYNOMIAL(mul(x, x), 1, -0.49999997, 0.0416664146, -0.00138821104, 2.40719746e-05);
}

Expr sin_pi(Expr x)
{
    return mul(x, POLYNOMIAL(mul(x, x), 3.14159274, -5.16772032, 2.55025911, -0.599367023, 0.0796946436));
}

static Expr is_odd(Expr quarters)
{
    return ne(bit_and(quarters, K(1)), K(0));
}

/* Negates x where the s32 `flips` is negative. */
static Expr flip_sign(Expr x, Expr flips)
{
    return bitcast(bit_xor(bitcast(x, XEJIT_S32), bit_and(flips, K(INT32_MIN))), XEJIT_F32);
}

static Expr sine_or_cosine(bool is_sine, Expr x)
{
    Angle angle = reduce_angle(magnitude(x));
    Expr quarters = add(angle.quarters, K(!is_sine)), flips = shl(quarters, K(30));
    return flip_sign(where(is_odd(quarters), near_cosine(angle.rest), near_sine(angle.rest)),
                     is_sine ? bit_xor(flips, bitcast(x, XEJIT_S32)) : flips);
}

static Expr tangent(Expr x)
{
    Angle angle = reduce_angle(magnitude(x));
    Expr sine = near_sine(angle.rest), cosine = near_cosine(angle.rest), swaps = is_odd(angle.quarters);
    return flip_sign(tame_quotient(where(swaps, neg(cosine), sine), where(swaps, sine, cosine)),
                     bitcast(x, XEJIT_S32));
}

/* angle + factor * x, where `angle` keeps more digits than an f32 has. */
static Expr offset_from(double angle, double factor, Expr x)
{
    return add(mad(x, K(factor), K(REST_OF(angle))), K(angle));
}

/* A polynomial holds on [0, 1/2]. Beyond that, acos(x) = 2 asin(sqrt((1 - x) / 2)). */
static Expr inverse_sine_or_cosine(bool is_sine, Expr x)
{
    Expr size = magnitude(x), is_far = gt(size, K(0.5));
    Expr square = where(is_far, mad(size, K(-0.5), K(0.5)), mul(x, x));
    Expr sine = where(is_far, unary(XEJIT_FN_SQRT, square), is_sine ? size : x);
    Expr angle =
        mad(mul(sine, square),
            POLYNOMIAL(square, 0.166667521, 0.0749531016, 0.0454690196, 0.0241855029, 0.042157013), sine);
    if (is_sine)
        return with_sign_of(where(is_far, offset_from(M_PI_2, -2, angle), angle), x);
    Expr far = where(lt(x, K(0)), offset_from(M_PI, -2, angle), add(angle, angle));
    return where(is_far, far, offset_from(M_PI_2, -1, angle));
}

/* The angle of a slope in [0, 1], which is measured from the vertical where `is_steep`. */
static Expr angle_of_slope(Expr slope, Expr is_steep)
{
    Expr square = mul(slope, slope),
         angle = mad(mul(slope, square),
                     POLYNOMIAL(square, -0.333331525, 0.199937686, -0.142110243, 0.106658928, -0.0755199343,
                                0.0432094261, -0.0163665209, 0.00292035984),
                     slope);
    return where(is_steep, offset_from(M_PI_2, -1, angle), angle);
}

static Expr inverse_tangent(Expr x)
{
    Expr size = magnitude(x), is_steep = gt(size, K(1));
    return with_sign_of(angle_of_slope(where(is_steep, rough_reciprocal(size), size), is_steep), x);
}

static Expr angle_of_point(Expr y, Expr x)
{
    Expr rise = magnitude(y), run = magnitude(x), is_steep = gt(rise, run);
    Expr slope = binary(XEJIT_FN_DIV, where(is_steep, run, rise), where(is_steep, rise, run));
    /* Two zeros or two infinities have no quotient. */
    slope = where(eq(rise, run), cast(ne(run, K(0)), XEJIT_F32), slope);
    Expr angle = angle_of_slope(slope, is_steep);
    return with_sign_of(where(unary(XEJIT_FN_SIGNBIT, x), offset_from(M_PI, -1, angle), angle), y);
}

Expr expand_trigonometric(int function, Expr a, Expr b)
{
    switch (function) {
    case XEJIT_FN_SIN:
    case XEJIT_FN_COS: return sine_or_cosine(function == XEJIT_FN_SIN, a);
    case XEJIT_FN_TAN: return tangent(a);
    case XEJIT_FN_ASIN:
    case XEJIT_FN_ACOS: return inverse_sine_or_cosine(function == XEJIT_FN_ASIN, a);
    case XEJIT_FN_ATAN: return inverse_tangent(a);
    default: return angle_of_point(a, b);
    }
}
