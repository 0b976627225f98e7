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

const Bound *bound_of(xejit_function function)
{
    for (int i = 0; i < bound_count; i++)
        if (bounds[i].function == function)
            return &bounds[i];
    return NULL;
}

bool is_same_float(int64_t a, int64_t b)
{
    return a == b || (isnan(float_from_bits(a)) && isnan(float_from_bits(b)));
}

/* The reference's cosine of a quarter turn is not quite 0. */
bool is_near_normal_number(float got, float expected)
{
    return fabsf(got - expected) <= 1e-6 * fabsf(expected) + 1e-14;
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
    if (functions[function].result)
        return got == rounded ? 0 : INFINITY;
    if (bound->ulps == 0 || isnan(float_from_bits(got)) || isnan(float_from_bits(rounded)))
        return is_same_float(got, rounded) ? 0 : INFINITY;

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
