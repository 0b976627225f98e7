/* Post-ops on whole numbers. Products stop at HUGE_INTEGER, so far out that 32 additions of at most 2^113
 * cannot bring one back to where its value matters. */
#include "reference/post_op.h"

#include <math.h>

#define HUGE_INTEGER 0x1p125
#define LARGEST_ADDEND 0x1p80f /* a sum's scale makes that 2^113 */

static BenchInteger limited(double value)
{
    return (BenchInteger)fmax(-HUGE_INTEGER, fmin(value, HUGE_INTEGER));
}

static BenchInteger times(BenchInteger x, BenchInteger y)
{
    double estimate = (double)x * (double)y;
    return fabs(estimate) < HUGE_INTEGER ? x * y : limited(estimate);
}

static BenchInteger smaller(BenchInteger x, BenchInteger y)
{
    return x < y ? x : y;
}

static BenchInteger larger(BenchInteger x, BenchInteger y)
{
    return x > y ? x : y;
}

static BenchInteger power(BenchInteger x, float exponent)
{
    /* From 128 factors on, only their parity matters. */
    int count = (int)(exponent < 128 ? exponent : 128 + fmodf(exponent, 2));
    BenchInteger result = 1;
    for (int i = 0; i < count; i++)
        result = times(result, x);
    return result;
}

static BenchInteger eltwise(const BenchPostOp *op, BenchInteger x)
{
    switch (op->eltwise) {
    case XEJIT_RELU: return x > 0 ? x : times(x, limited(op->alpha));
    case XEJIT_LINEAR: return times(x, limited(op->alpha)) + limited(op->beta);
    case XEJIT_CLIP: return smaller(larger(x, limited(op->alpha)), limited(op->beta));
    case XEJIT_ABS: return larger(x, -x);
    case XEJIT_SQUARE: return times(x, x);
    case XEJIT_POW: return times(power(x, op->beta), limited(op->alpha));
    default: return x; /* round */
    }
}

static BenchInteger binary(xejit_binary function, BenchInteger x, BenchInteger y)
{
    switch (function) {
    case XEJIT_ADD: return x + y;
    case XEJIT_SUB: return x - y;
    case XEJIT_MUL: return times(x, y);
    case XEJIT_MIN: return smaller(x, y);
    case XEJIT_MAX: return larger(x, y);
    case XEJIT_GE: return x >= y;
    case XEJIT_GT: return x > y;
    case XEJIT_LE: return x <= y;
    case XEJIT_LT: return x < y;
    case XEJIT_EQ: return x == y;
    case XEJIT_NE: return x != y;
    default: return x > 0 ? x : times(x, y); /* prelu */
    }
}

BenchInteger bench_post_op_integer(const BenchPostOp *op, BenchInteger x, int64_t operand)
{
    switch (op->kind) {
    case BENCH_ELTWISE: return times(eltwise(op, x), limited(op->scale));
    case BENCH_BINARY: return binary(op->binary, x, operand);
    default: return x + times(operand - op->zero_point, limited(op->scale));
    }
}

static bool is_whole(float value)
{
    return isfinite(value) && value == rintf(value);
}

static bool is_integer_eltwise(const BenchPostOp *op)
{
    bool has_whole_parameters = is_whole(op->alpha) && is_whole(op->beta);
    switch (op->eltwise) {
    case XEJIT_RELU:
    case XEJIT_ABS:
    case XEJIT_SQUARE:
    case XEJIT_ROUND: return has_whole_parameters;
    case XEJIT_LINEAR: return has_whole_parameters && fabsf(op->beta) <= LARGEST_ADDEND;
    case XEJIT_POW: return has_whole_parameters && op->beta >= 0;
    case XEJIT_CLIP: return op->alpha == rintf(op->alpha) && op->beta == rintf(op->beta);
    default: return false;
    }
}

bool bench_is_integer_post_op(const BenchPostOp *op, xejit_type operand)
{
    switch (op->kind) {
    case BENCH_ELTWISE: return is_integer_eltwise(op) && is_whole(op->scale);
    case BENCH_BINARY: return bench_types[operand].is_integer && op->binary != XEJIT_DIV;
    default:
        return bench_types[operand].is_integer && is_whole(op->scale) && fabsf(op->scale) <= LARGEST_ADDEND;
    }
}
