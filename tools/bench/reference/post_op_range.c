#include "reference/post_op.h"
#include "reference/range.h"

/* What a function built from exp, log and a reciprocal may lose. */
#define RELATIVE_ERROR 4e-6
#define ABSOLUTE_ERROR 1e-6

static BenchRange clamp(BenchRange x, float low, float high)
{
    return (BenchRange){x.low < low    ? low
                        : x.low > high ? high
                                       : x.low,
                        x.high < low    ? low
                        : x.high > high ? high
                                        : x.high};
}

static BenchRange leaky(BenchRange x, float slope)
{
    if (x.low >= 0)
        return x;
    BenchRange negative = bench_range_multiply((BenchRange){x.low, x.high < 0 ? x.high : 0}, slope);
    return x.high <= 0 ? negative : bench_range_join(negative, (BenchRange){0, x.high});
}

/* The product may be rounded, and so overflow, or be fused with the addition. */
static BenchRange linear(BenchRange x, const BenchPostOp *op)
{
    double alpha = op->alpha;
    return bench_range_join(bench_range_add(bench_range_multiply(x, alpha), op->beta),
                            bench_enclose(x.low * alpha + op->beta, x.high * alpha + op->beta));
}

static BenchRange product(BenchRange x, BenchRange y)
{
    return bench_range_join(bench_range_multiply(x, y.low), bench_range_multiply(x, y.high));
}

/* GPUs multiply by an approximate reciprocal. */
static BenchRange divide(BenchRange x, float y)
{
    BenchRange quotient = bench_range_multiply(x, 1.0 / y);
    return bench_is_power_of_two(y) ? quotient : bench_range_widen(quotient, 4 * BENCH_F32_ROUNDOFF, 0);
}

static double absolute_error(const BenchPostOp *op, BenchRange x)
{
    double width = (double)x.high - x.low;
    switch (op->eltwise) {
    case XEJIT_EXP:
    case XEJIT_SQRT:
    case XEJIT_POW: return FLT_MIN;
    case XEJIT_ELU: return ABSOLUTE_ERROR * fabsf(op->alpha);
    case XEJIT_SOFT_RELU: return ABSOLUTE_ERROR / fabsf(op->alpha);
    case XEJIT_SWISH:
    case XEJIT_MISH:
    case XEJIT_GELU_ERF:
    case XEJIT_GELU_TANH: /* these have a dip, which may lie between the ends */
        return 2 * ABSOLUTE_ERROR + fmin(width / 2, width * width * (1 + fabsf(op->alpha)) / 8);
    default: return ABSOLUTE_ERROR;
    }
}

/* A range does not know the sign of a zero, which some poles turn into that of an infinity. */
static bool straddles_pole(const BenchPostOp *op, BenchRange x)
{
    bool has_pole = op->eltwise == XEJIT_LOG || (op->eltwise == XEJIT_POW && op->beta < 0);
    return has_pole && x.low <= 0 && x.high >= 0 &&
           (x.low != x.high || bench_post_op_value(op, -0.0, 0) != bench_post_op_value(op, 0, 0));
}

/* A whole power or a square root must be exact where f32 holds it. */
static bool is_exact_power(const BenchPostOp *op, BenchRange x)
{
    float exponent = op->eltwise == XEJIT_SQRT ? 0.5f : op->beta;
    if ((op->eltwise != XEJIT_SQRT && op->eltwise != XEJIT_POW) || x.low != x.high ||
        (exponent != rintf(exponent) && fabsf(exponent) != 0.5f))
        return false;
    double value = bench_post_op_value(op, x.low, 0);
    /* Now and then a double only rounds to a float's value, so a wider type confirms it. */
    return (float)value == value && powl(x.low, exponent) == value;
}

static BenchRange smooth(const BenchPostOp *op, BenchRange x)
{
    if (straddles_pole(op, x))
        return BENCH_ANYTHING;
    if (is_exact_power(op, x))
        return bench_around(bench_post_op_value(op, x.low, 0), 0);
    x = bench_range_widen(x, 4 * BENCH_F32_ROUNDOFF, 0); /* scaling the argument for exp2 rounds it */
    double a = bench_post_op_value(op, x.low, 0), b = bench_post_op_value(op, x.high, 0);
    if (isnan(a) || isnan(b))
        return isnan(a) && isnan(b) ? (BenchRange){NAN, NAN} : BENCH_ANYTHING;
    BenchRange y = bench_enclose(a, b);
    if (x.low < 0 && x.high > 0)
        y = bench_range_join(y, bench_around(bench_post_op_value(op, 0, 0), 0));
    return bench_range_widen(y, RELATIVE_ERROR * (op->eltwise == XEJIT_POW ? 4 : 1), absolute_error(op, x));
}

static BenchRange eltwise(const BenchPostOp *op, BenchRange x)
{
    switch (op->eltwise) {
    case XEJIT_RELU: return leaky(x, op->alpha);
    case XEJIT_LINEAR: return linear(x, op);
    case XEJIT_CLIP: return clamp(x, op->alpha, op->beta);
    case XEJIT_ROUND: return (BenchRange){rintf(x.low), rintf(x.high)};
    case XEJIT_ABS: return leaky(x, -1);
    case XEJIT_SQUARE: return product(leaky(x, -1), leaky(x, -1));
    case XEJIT_HARDSIGMOID: return clamp(linear(x, op), 0, 1);
    case XEJIT_HARDSWISH: return product(x, clamp(linear(x, op), 0, 1));
    default: return smooth(op, x);
    }
}

static BenchRange truth(bool always, bool sometimes)
{
    return (BenchRange){always, sometimes};
}

static BenchRange binary(xejit_binary function, BenchRange x, float y)
{
    bool only_y = x.low == y && x.high == y, holds_y = x.low <= y && x.high >= y;
    switch (function) {
    case XEJIT_ADD: return bench_range_add(x, y);
    case XEJIT_SUB: return bench_range_add(x, -y);
    case XEJIT_MUL: return bench_range_multiply(x, y);
    case XEJIT_DIV: return divide(x, y);
    case XEJIT_MIN: return clamp(x, -INFINITY, y);
    case XEJIT_MAX: return clamp(x, y, INFINITY);
    case XEJIT_GE: return truth(x.low >= y, x.high >= y);
    case XEJIT_GT: return truth(x.low > y, x.high > y);
    case XEJIT_LE: return truth(x.high <= y, x.low <= y);
    case XEJIT_LT: return truth(x.high < y, x.low < y);
    case XEJIT_EQ: return truth(only_y, holds_y);
    case XEJIT_NE: return truth(!holds_y, !only_y);
    default: return leaky(x, y);
    }
}

static BenchRange sum(const BenchPostOp *op, BenchRange x, float old)
{
    BenchRange term = bench_range_multiply(bench_around((double)old - (float)op->zero_point, 0), op->scale);
    if (op->zero_point && !bench_is_power_of_two(op->scale)) /* the scale may apply to each part */
        term = bench_range_widen(term, 0, 4 * BENCH_F32_ROUNDOFF * fabs((double)op->scale * op->zero_point));
    BenchRange fused =
        bench_enclose(bench_post_op_value(op, x.low, old), bench_post_op_value(op, x.high, old));
    return bench_range_join(bench_enclose((double)x.low + term.low, (double)x.high + term.high), fused);
}

/* ---- Infinities and NaN ---- */

/* Only BENCH_ANYTHING admits both a NaN and a number. */
static BenchRange either(BenchRange a, BenchRange b)
{
    return !isnan(a.low) == !isnan(b.low) ? bench_range_join(a, b) : BENCH_ANYTHING;
}

static BenchRange exactly_at(const BenchPostOp *op, float x, float operand)
{
    return bench_around(bench_post_op_value(op, x, operand), 0);
}

static bool is_one_special_value(BenchRange x)
{
    return isnan(x.low) || (isinf(x.low) && x.low == x.high);
}

/* Whether the post-op's own numbers can take a finite input to an infinity or a NaN without overflow. */
static bool has_special_constant(const BenchPostOp *op, float operand)
{
    if (op->kind == BENCH_ELTWISE)
        return !isfinite(op->alpha) || !isfinite(op->beta) ||
               (op->eltwise == XEJIT_SOFT_RELU && op->alpha == 0);
    return !isfinite(operand) ||
           (op->kind == BENCH_SUM ? !isfinite(op->scale) : op->binary == XEJIT_DIV && operand == 0);
}

static BenchRange of_finite_input(const BenchPostOp *op, BenchRange x, float operand)
{
    if (has_special_constant(op, operand)) {
        BenchRange probes = either(exactly_at(op, x.low, operand), exactly_at(op, x.high, operand));
        if (x.low < 0 && x.high > 0)
            probes = either(probes, exactly_at(op, 0, operand));
        if (is_one_special_value(probes) || bench_is_anything(probes))
            return probes;
    }
    BenchRange y = op->kind == BENCH_ELTWISE ? eltwise(op, x)
                   : op->kind == BENCH_SUM   ? sum(op, x, operand)
                                             : binary(op->binary, x, operand);
    return !isnan(y.low) == !isnan(y.high) ? y : BENCH_ANYTHING;
}

static BenchRange unscaled(const BenchPostOp *op, BenchRange x, float operand)
{
    if (isfinite(x.low) && isfinite(x.high))
        return of_finite_input(op, x, operand);
    if (is_one_special_value(x))
        return exactly_at(op, x.low, operand);
    if (bench_is_anything(x))
        return x;
    BenchRange finite = clamp(x, -FLT_MAX, FLT_MAX); /* the input may have overflowed, or not quite */
    return either(of_finite_input(op, finite, operand),
                  exactly_at(op, isinf(x.low) ? x.low : x.high, operand));
}

static BenchRange times(BenchRange x, float factor)
{
    static const BenchPostOp multiplication = {.kind = BENCH_BINARY, .binary = XEJIT_MUL};
    return factor == 1 ? x : unscaled(&multiplication, x, factor);
}

BenchRange bench_post_op_range(const BenchPostOp *op, BenchRange x, float operand)
{
    if (op->kind != BENCH_ELTWISE)
        return unscaled(op, x, operand);
    if (op->eltwise != XEJIT_POW)
        return times(unscaled(op, x, 0), op->scale);
    /* The power is rounded, and may overflow, before alpha applies. */
    BenchPostOp power = {.kind = BENCH_ELTWISE, .eltwise = XEJIT_POW, .alpha = 1, .beta = op->beta};
    return times(times(unscaled(&power, x, 0), op->alpha), op->scale);
}
