#include "bounds.h"

#include <float.h>
#include <math.h>

#include "ir/interpret.h"

// clang-format off
const Bound bounds[] = {
    {XEJIT_FN_SQRT, 13, 1, true},
    {XEJIT_FN_RSQRT, 6, 1.5, true},
    {XEJIT_FN_RECIPROCAL, 12, 1, true},
    {XEJIT_FN_EXP, 7, 6, false},
    {XEJIT_FN_EXP2, 1, 5, false},
    {XEJIT_FN_EXPM1, 22, 2, false},
    {XEJIT_FN_LOG, 17, 6, false},
    {XEJIT_FN_LOG2, 40, 1, true},
    {XEJIT_FN_LOG10, 51, 1, true},
    {XEJIT_FN_LOG1P, 17, 6, false},
    {XEJIT_FN_SIN, 73, 3, false},
    {XEJIT_FN_COS, 73, 3, false},
    {XEJIT_FN_TAN, 78, 5, false},
    {XEJIT_FN_ASIN, 30, 3, false},
    {XEJIT_FN_ACOS, 33, 2, false},
    {XEJIT_FN_ATAN, 19, 3, false},
    {XEJIT_FN_SINH, 22, 8, false},
    {XEJIT_FN_COSH, 19, 6, false},
    {XEJIT_FN_TANH, 17, 4, false},
    {XEJIT_FN_ASINH, 45, 7, false},
    {XEJIT_FN_ACOSH, 39, 7, false},
    {XEJIT_FN_ATANH, 30, 7, false},
    {XEJIT_FN_ERF, 22, 2, false},
    {XEJIT_FN_ERFC, 74, 5, false},
    {XEJIT_FN_ERFINV, 41, 5, false},
    {XEJIT_FN_LGAMMA, 146, 6, false},
    {XEJIT_FN_SIGMOID, 17, 8, false},
    {XEJIT_FN_FLOOR, 1, 0, true},
    {XEJIT_FN_CEIL, 3, 0, true},
    {XEJIT_FN_TRUNC, 4, 0, true},
    {XEJIT_FN_ROUND, 1, 0, true},
    {XEJIT_FN_MANTISSA, 14, 0, true},
    {XEJIT_FN_EXPONENT, 12, 0, true},
    {XEJIT_FN_ISNAN, 1, 0, true},
    {XEJIT_FN_ISINF, 2, 0, true},
    {XEJIT_FN_SIGNBIT, 1, 0, true},
    {XEJIT_FN_DIV, 23, 1, true},
    {XEJIT_FN_ATAN2, 51, 3, false},
    {XEJIT_FN_HYPOT, 29, 2, false},
    {XEJIT_FN_COPYSIGN, 3, 0, true},
    {XEJIT_FN_NEXTAFTER, 15, 0, true},
    {XEJIT_FN_FMA, 1, 0, true},
    {XEJIT_FN_NEG, 1, 0, true},
    {XEJIT_FN_ABS, 1, 0, true},
    {XEJIT_FN_SIGN, 4, 0, true},
    {XEJIT_FN_ADD, 1, 0, true},
    {XEJIT_FN_SUB, 1, 0, true},
    {XEJIT_FN_MUL, 1, 0, true},
    {XEJIT_FN_FLOOR_DIV, 52, 1, true},
    {XEJIT_FN_TRUNC_DIV, 38, 0, true},
    {XEJIT_FN_REMAINDER, 158, 0, true},
    {XEJIT_FN_FMOD, 149, 0, true},
    {XEJIT_FN_POW, 94, 4, true},
    {XEJIT_FN_MIN, 5, 0, true},
    {XEJIT_FN_MAX, 5, 0, true},
    {XEJIT_FN_EQ, 1, 0, true},
    {XEJIT_FN_NE, 1, 0, true},
    {XEJIT_FN_LT, 1, 0, true},
    {XEJIT_FN_LE, 1, 0, true},
    {XEJIT_FN_GT, 1, 0, true},
    {XEJIT_FN_GE, 1, 0, true},
};
// clang-format on
const int bound_count = COUNT_OF(bounds);

/* Each comes with both signs. 0x1.f37c8ap95 is the float nearest to a multiple of pi / 2. */
static const float specials[] = {0,
                                 0.5F,
                                 1,
                                 2,
                                 3,
                                 4,
                                 10,
                                 FLT_MIN,
                                 FLT_MAX,
                                 0x1p-149F,
                                 0x1p-64F,
                                 0x1p64F,
                                 0x1p24F,
                                 0x1.fffffep23F,
                                 0x1.fffffep-1F,
                                 0x1.000002p0F,
                                 88.72283F,
                                 89.41598F,
                                 0x1.f37c8ap95F,
                                 INFINITY,
                                 NAN};
enum { SPECIAL_COUNT = 2 * COUNT_OF(specials) };

static float special(int index)
{
    return index % 2 ? -specials[index / 2] : specials[index / 2];
}

static float nudge(Random *random, float x)
{
    int reach = 1 << random_below(random, 22);
    return float_from_bits(bits_from_float(x) + random_below(random, 2 * reach + 1) - reach);
}

static double draw_between(Random *random, double low, double high)
{
    return low + (high - low) * ldexp((double)(random_bits(random) >> 11), -53);
}

/* A whole number of up to `bits` bits. */
static float draw_whole(Random *random, int bits)
{
    return (float)(1 + random_below(random, (1 << (1 + random_below(random, bits))) - 1));
}

static float draw_float(Random *random)
{
    float sign = (float)RANDOM_OF(random, -1, 1);
    switch (random_below(random, 8)) {
    case 0: return float_from_bits((int64_t)random_bits(random));
    case 1: return nudge(random, special(random_below(random, SPECIAL_COUNT)));
    case 2: return sign * nudge(random, draw_whole(random, 6) / 4);
    case 3: return sign * (float)(draw_whole(random, 20) * M_PI_2);
    case 4: return sign * draw_whole(random, 24);
    case 5: return sign * (float)exp2(draw_between(random, -26, 26));
    default: return sign * (float)draw_between(random, 0, RANDOM_OF(random, 1, 1, 2, 4, 11, 110));
    }
}

/* Operands whose result is in range or exact, which independent ones seldom are. */
static void relate_operands(Random *random, xejit_function function, float x[2])
{
    int scale = random_below(random, 277) - 149;
    bool is_exact = random_one_in(random, 2);
    if (function == XEJIT_FN_POW && is_exact) {
        x[1] = draw_whole(random, 4) * (float)RANDOM_OF(random, 1, 1, -1);
        x[0] = ldexpf(draw_whole(random, 24 / (int)fabsf(x[1])), scale / (int)x[1]) *
               (float)RANDOM_OF(random, 1, -1);
    } else if (function == XEJIT_FN_POW) {
        x[0] = fabsf(x[0]);
        x[1] = (float)(draw_between(random, -150, 129) / log2(x[0]));
    } else if (function == XEJIT_FN_SQRT) {
        float root = ldexpf(draw_whole(random, 12), scale / 2);
        x[0] = root * root;
    } else if (is_exact) {
        int bits = 1 + random_below(random, 23);
        x[1] = ldexpf(draw_whole(random, bits), random_below(random, 277) - 149);
        x[0] = x[1] * ldexpf(draw_whole(random, 24 - bits), scale);
    } else {
        x[0] = x[1] * (random_one_in(random, 2) ? draw_whole(random, 24) : draw_float(random));
    }
}

void draw_operands(Random *random, xejit_function function, int trial, int64_t operands[3])
{
    float x[3];
    for (int i = 0; i < 3; i++)
        x[i] = draw_float(random);
    if (trial < SPECIAL_COUNT * SPECIAL_COUNT) {
        x[0] = special(trial % SPECIAL_COUNT);
        x[1] = special(trial / SPECIAL_COUNT);
    } else if ((functions[function].operand_count == 2 || function == XEJIT_FN_SQRT) && trial % 2) {
        relate_operands(random, function, x);
    }
    for (int i = 0; i < 3; i++)
        operands[i] = i < functions[function].operand_count ? bits_from_float(x[i]) : 0;
}

/* Infinity counts as the float after the largest. */
static double saturate(double x)
{
    return fmax(fmin(x, 0x1p128), -0x1p128);
}

double error_in_ulps(const Bound *bound, const int64_t operands[3], int64_t got)
{
    xejit_function function = bound->function;
    int64_t rounded = evaluate_map(function, XEJIT_F32, operands[0], operands[1], operands[2]);
    bool are_both_nan =
        !functions[function].result && isnan(float_from_bits(got)) && isnan(float_from_bits(rounded));
    if (bound->ulps == 0 || isnan(float_from_bits(got)) || isnan(float_from_bits(rounded)))
        return got == rounded || are_both_nan ? 0 : INFINITY;

    double a = float_from_bits(operands[0]), b = float_from_bits(operands[1]), result = float_from_bits(got);
    double truth = evaluate_real(function, a, b, 0), size = fabs(truth);
    /* lgamma's zeros left of -2 come from a difference of terms that are far from 0. */
    bool cancels = function == XEJIT_FN_LGAMMA && a < -2 && a > -16 && isfinite(truth);
    bool is_promised = bound->is_exact && (function != XEJIT_FN_POW || b == floor(b));
    if ((is_promised && truth == (float)truth) || size == 0 || size >= 0x1p129)
        return got == rounded ? 0 : INFINITY;
    if (!signbit(result) != !signbit(truth) && !cancels)
        return INFINITY;
    int exponent = ilogb(fmin(fmax(size, cancels ? 4 : FLT_MIN), FLT_MAX));
    return ldexp(fabs(saturate(result) - saturate(truth)), 23 - exponent);
}
