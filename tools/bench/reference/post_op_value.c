#include "reference/post_op.h"

#include <math.h>

static double clamp(double x, double low, double high)
{
    return isnan(x) || isnan(low) || isnan(high) ? NAN : fmin(fmax(x, low), high);
}

static double leaky(double x, double slope)
{
    return x > 0 ? x : x * slope;
}

static double soft_plus(double x, double sharpness)
{
    return x * sharpness > 40 ? x : log1p(exp(x * sharpness)) / sharpness;
}

/* Roots differ from C's pow at -0 and -inf. */
static double power(double x, double exponent)
{
    return exponent == 0.5 ? sqrt(x) : exponent == -0.5 ? 1 / sqrt(x) : pow(x, exponent);
}

static double eltwise(xejit_eltwise function, double x, double alpha, double beta)
{
    switch (function) {
    case XEJIT_RELU: return alpha == 0 ? clamp(x, 0, INFINITY) : leaky(x, alpha);
    case XEJIT_LINEAR: return alpha * x + beta;
    case XEJIT_CLIP: return clamp(x, alpha, beta);
    case XEJIT_ROUND: return rint(x);
    case XEJIT_SWISH: return x / (1 + exp(-alpha * x));
    case XEJIT_HARDSWISH: return x * clamp(alpha * x + beta, 0, 1);
    case XEJIT_MISH: return x * tanh(soft_plus(x, 1));
    case XEJIT_ELU: return x < 0 ? alpha * expm1(x) : x;
    case XEJIT_LOGISTIC: return 1 / (1 + exp(-x));
    case XEJIT_ABS: return fabs(x);
    case XEJIT_EXP: return exp(x);
    case XEJIT_LOG: return log(x);
    case XEJIT_SQRT: return sqrt(x);
    case XEJIT_SQUARE: return x * x;
    case XEJIT_POW: return alpha * power(x, beta);
    case XEJIT_TANH: return tanh(x);
    case XEJIT_GELU_ERF: return x / 2 * erfc(-x * M_SQRT1_2);
    case XEJIT_GELU_TANH: return x / 2 * (1 + tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x)));
    case XEJIT_SOFT_RELU: return soft_plus(x, alpha);
    default: return clamp(alpha * x + beta, 0, 1);
    }
}

static double binary(xejit_binary function, double x, double y)
{
    switch (function) {
    case XEJIT_ADD: return x + y;
    case XEJIT_SUB: return x - y;
    case XEJIT_MUL: return x * y;
    case XEJIT_DIV: return x / y;
    case XEJIT_MIN: return clamp(x, -INFINITY, y);
    case XEJIT_MAX: return clamp(x, y, INFINITY);
    case XEJIT_GE: return x >= y;
    case XEJIT_GT: return x > y;
    case XEJIT_LE: return x <= y;
    case XEJIT_LT: return x < y;
    case XEJIT_EQ: return x == y;
    case XEJIT_NE: return x != y;
    default: return leaky(x, y);
    }
}

double bench_post_op_value(const BenchPostOp *op, double x, double operand)
{
    switch (op->kind) {
    case BENCH_ELTWISE: return eltwise(op->eltwise, x, op->alpha, op->beta);
    case BENCH_BINARY: return binary(op->binary, x, operand);
    default: return x + op->scale * (operand - op->zero_point);
    }
}
