/* The ranges of elementwise results. Between the ends of its operands' ranges, and zero, nearly every
 * function is monotonic, so its values there bound it. */
#include "fused/range.h"

static bool is_below(float a, float b)
{
    return a < b || (a == b && signbit(a) && !signbit(b));
}

Range join_ranges(Range a, Range b)
{
    if (isnan(a.low) || isnan(b.low))
        return isnan(a.low) && isnan(b.low) ? a : UNDECIDED;
    return (Range){is_below(a.low, b.low) ? a.low : b.low, is_below(a.high, b.high) ? b.high : a.high};
}

bool range_holds(Range range, float value)
{
    if (isnan(value) || isnan(range.low))
        return is_undecided(range) || (isnan(value) && isnan(range.low));
    return !is_below(value, range.low) && !is_below(range.high, value);
}

static bool spans_zero(Range range)
{
    return is_below(range.low, 0) && is_below(-0.0F, range.high);
}

typedef struct Samples {
    int64_t bits[4];
    int count;
} Samples;

static Samples samples_of(xejit_type type, Bounded operand)
{
    Range range = operand.range;
    if (type != XEJIT_F32)
        return (Samples){{operand.bits}, 1};
    return (Samples){{bits_from_float(range.low), bits_from_float(range.high), bits_from_float(-0.0F), 0},
                     is_exact(range)     ? 1
                     : spans_zero(range) ? 4
                                         : 2};
}

/* ---- The error of one step ---- */

const double function_ulps[XEJIT_FN_COUNT] = {
    [XEJIT_FN_SQRT] = 1,   [XEJIT_FN_RSQRT] = 1.5, [XEJIT_FN_RECIPROCAL] = 1, [XEJIT_FN_EXP] = 6,
    [XEJIT_FN_EXP2] = 5,   [XEJIT_FN_EXPM1] = 2,   [XEJIT_FN_LOG] = 6,        [XEJIT_FN_LOG2] = 1,
    [XEJIT_FN_LOG10] = 1,  [XEJIT_FN_LOG1P] = 6,   [XEJIT_FN_SIN] = 3,        [XEJIT_FN_COS] = 3,
    [XEJIT_FN_TAN] = 5,    [XEJIT_FN_ASIN] = 3,    [XEJIT_FN_ACOS] = 2,       [XEJIT_FN_ATAN] = 3,
    [XEJIT_FN_SINH] = 8,   [XEJIT_FN_COSH] = 6,    [XEJIT_FN_TANH] = 4,       [XEJIT_FN_ASINH] = 7,
    [XEJIT_FN_ACOSH] = 7,  [XEJIT_FN_ATANH] = 7,   [XEJIT_FN_ERF] = 2,        [XEJIT_FN_ERFC] = 5,
    [XEJIT_FN_ERFINV] = 5, [XEJIT_FN_LGAMMA] = 6,  [XEJIT_FN_SIGMOID] = 8,    [XEJIT_FN_DIV] = 1,
    [XEJIT_FN_ATAN2] = 3,  [XEJIT_FN_HYPOT] = 2,   [XEJIT_FN_FLOOR_DIV] = 1,  [XEJIT_FN_POW] = 4};

static double ulp_of(double value)
{
    return ldexp(0x1p-23, ilogb(fmax(fabs(value), 0x1p-126)));
}

/* The error never changes the value's sign. */
static Range around(double value, double error)
{
    if (!isfinite(value) || value == 0)
        return (Range){(float)value, (float)value};
    float least = (float)fmax(fabs(value) - error, 0), most = (float)(fabs(value) + error);
    return value < 0 ? (Range){-most, -least} : (Range){least, most};
}

static Range range_at_sample(int function, xejit_type type, int64_t a, int64_t b, int64_t c)
{
    double ulps = function_ulps[function];
    if (!ulps) {
        float rounded = float_from_bits(evaluate_map(function, type, a, b, c));
        return function == XEJIT_FN_RANDOM_NORMAL ? around(rounded, 1e-6 * fabsf(rounded))
                                                  : (Range){rounded, rounded};
    }
    float x = float_from_bits(a);
    double value = evaluate_real(function, x, float_from_bits(b), 0), error = ulps * ulp_of(value);
    if (function == XEJIT_FN_LGAMMA && x < -2 && x > -16 && fabs(value) < 4)
        return (Range){(float)(value - ulps * ulp_of(4)), (float)(value + ulps * ulp_of(4))};
    return around(value, function == XEJIT_FN_FLOOR_DIV && fabs(value) < 0x1p24 ? 0 : error);
}

/* ---- Functions that are not monotonic ---- */

static bool has_one_quotient(Range a, Range b)
{
    double quotient = trunc((double)a.low / b.low);
    return !spans_zero(a) && !spans_zero(b) && fabs(quotient) < 0x1p24 &&
           quotient == trunc((double)a.low / b.high) && quotient == trunc((double)a.high / b.low) &&
           quotient == trunc((double)a.high / b.high) && fmodf(a.low, b.high) != 0 &&
           fmodf(a.high, b.low) != 0 && fmodf(a.low, b.low) != 0 && fmodf(a.high, b.high) != 0;
}

static bool has_one_exponent(Range range)
{
    return range.low == range.high || (!spans_zero(range) && ilogbf(range.low) == ilogbf(range.high));
}

/* Whether the samples bound the function: no pole or jump that they miss lies between them. */
static bool is_bounded_by_samples(int function, Range a, Range b)
{
    if ((function == XEJIT_FN_SIGNBIT && isnan(a.low)) || (function == XEJIT_FN_COPYSIGN && isnan(b.low)))
        return false;
    if ((is_exact(a) && is_exact(b)) || isnan(a.low) || isnan(b.low))
        return true;
    switch (function) {
    case XEJIT_FN_EQ:
    case XEJIT_FN_NE: return a.high < b.low || b.high < a.low || (a.low == a.high && b.low == b.high);
    case XEJIT_FN_TAN: return a.high - a.low < 1 && tan((double)a.low) <= tan((double)a.high);
    case XEJIT_FN_SIN:
    case XEJIT_FN_COS: return a.high - a.low < 1;
    case XEJIT_FN_LGAMMA: return a.low > 1.4617F || (a.low > 0 && a.high < 1.4616F);
    case XEJIT_FN_MANTISSA:
    case XEJIT_FN_EXPONENT: return has_one_exponent(a);
    case XEJIT_FN_REMAINDER:
    case XEJIT_FN_FMOD: return has_one_quotient(a, b);
    case XEJIT_FN_POW: return a.low >= 0 || b.low == b.high;
    default: return true;
    }
}

/* A sine's peak rises at most this far above the samples on either side. */
static Range widen_for_peak(Range result, Range angle)
{
    double width = (double)angle.high - angle.low, rise = width * width / 8;
    return rise > 0 ? (Range){(float)(result.low - rise), (float)(result.high + rise)} : result;
}

/* ---- Nodes ---- */

static Range range_of_where(xejit_type type, Bounded condition, Bounded yes, Bounded no)
{
    if (!is_undecided(condition.range))
        return condition.bits ? yes.range : no.range;
    return type == XEJIT_F32 || yes.bits == no.bits ? join_ranges(yes.range, no.range) : UNDECIDED;
}

Range range_of_map(int function, xejit_type type, const Bounded operands[3])
{
    if (function == XEJIT_FN_WHERE)
        return range_of_where(type, operands[0], operands[1], operands[2]);
    bool gives_float = (functions[function].result ? functions[function].result : type) == XEJIT_F32;
    Samples samples[3];
    for (int i = 0; i < 3; i++) {
        if (is_undecided(operands[i].range))
            return UNDECIDED;
        samples[i] = samples_of(type, operands[i]);
    }
    if (type != XEJIT_F32 && !gives_float)
        return DECIDED;
    if (!is_bounded_by_samples(function, operands[0].range, operands[1].range))
        return UNDECIDED;
    int64_t bits = gives_float ? 0 : evaluate_map(function, type, operands[0].bits, operands[1].bits, 0);
    Range result = DECIDED;
    for (int i = 0; i < samples[0].count * samples[1].count * samples[2].count; i++) {
        int64_t a = samples[0].bits[i % samples[0].count];
        int64_t b = samples[1].bits[i / samples[0].count % samples[1].count];
        int64_t c = samples[2].bits[i / samples[0].count / samples[1].count];
        if (gives_float) {
            Range range = range_at_sample(function, type, a, b, c);
            result = i ? join_ranges(result, range) : range;
        } else if (evaluate_map(function, type, a, b, c) != bits) {
            return UNDECIDED;
        }
    }
    return function == XEJIT_FN_SIN || function == XEJIT_FN_COS ? widen_for_peak(result, operands[0].range)
                                                                : result;
}

Range range_of_cast(xejit_type from, xejit_type to, Bounded operand)
{
    if (is_undecided(operand.range))
        return UNDECIDED;
    Samples samples = samples_of(from, operand);
    if (!is_integer_type(to))
        return (Range){float_from_bits(evaluate_cast(from, to, samples.bits[0])),
                       float_from_bits(evaluate_cast(from, to, samples.bits[samples.count > 1]))};
    /* Values that differ may wrap to the same narrow integer, so they are compared before that. */
    for (int i = 1; i < samples.count; i++)
        if (evaluate_cast(from, value_type(to), samples.bits[i]) !=
            evaluate_cast(from, value_type(to), samples.bits[0]))
            return UNDECIDED;
    return DECIDED;
}
