/* The bias, post-ops and output quantization, on ranges: each step encloses what any sound f32 code can give.
 */
#include "parallel.h"
#include "reference/range.h"
#include "reference/reference.h"

enum { CHUNK = 1024, CHUNKS_PER_TASK = 16 };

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

static BenchRange linear(BenchRange x, const BenchPostOp *op)
{
    return bench_range_add(bench_range_multiply(x, op->alpha), op->beta);
}

static BenchRange product(BenchRange x, BenchRange y)
{
    return bench_range_join(bench_range_multiply(x, y.low), bench_range_multiply(x, y.high));
}

/* GPUs multiply by an approximate reciprocal. */
static BenchRange divide(BenchRange x, float y)
{
    if (y == 0)
        return BENCH_ANYTHING;
    BenchRange quotient = bench_range_multiply(x, 1.0 / y);
    return bench_is_power_of_two(y) ? quotient : bench_range_widen(quotient, 4 * BENCH_F32_ROUNDOFF, 0);
}

static double soft_plus(double x)
{
    return x > 40 ? x : log1p(exp(x));
}

static double smooth_function(const BenchPostOp *op, double x)
{
    double alpha = op->alpha;
    switch (op->eltwise) {
    case XEJIT_SWISH: return x / (1 + exp(-alpha * x));
    case XEJIT_MISH: return x * tanh(soft_plus(x));
    case XEJIT_ELU: return x > 0 ? x : alpha * expm1(x);
    case XEJIT_LOGISTIC: return 1 / (1 + exp(-x));
    case XEJIT_EXP: return exp(x);
    case XEJIT_LOG: return log(x);
    case XEJIT_SQRT: return sqrt(x);
    case XEJIT_POW: return alpha * pow(x, op->beta);
    case XEJIT_TANH: return tanh(x);
    case XEJIT_GELU_ERF: return x / 2 * erfc(-x * M_SQRT1_2);
    case XEJIT_GELU_TANH: return x / 2 * (1 + tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x)));
    default: return soft_plus(alpha * x) / alpha;
    }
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

static BenchRange smooth(const BenchPostOp *op, BenchRange x)
{
    bool has_pole = op->eltwise == XEJIT_LOG || (op->eltwise == XEJIT_POW && op->beta < 0);
    if ((has_pole && x.low <= 0 && x.high >= 0 && x.low != x.high) ||
        (op->eltwise == XEJIT_SOFT_RELU && op->alpha == 0))
        return BENCH_ANYTHING;
    x = bench_range_widen(x, 4 * BENCH_F32_ROUNDOFF, 0); /* scaling the argument for exp2 rounds it */
    double a = smooth_function(op, x.low), b = smooth_function(op, x.high);
    if (isnan(a) || isnan(b))
        return isnan(a) && isnan(b) ? (BenchRange){NAN, NAN} : BENCH_ANYTHING;
    BenchRange y = bench_enclose(a, b);
    if (x.low < 0 && x.high > 0)
        y = bench_range_join(y, bench_around(smooth_function(op, 0), 0));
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
    BenchRange term = bench_range_multiply(bench_around((double)old - op->zero_point, 0), op->scale);
    if (op->zero_point && !bench_is_power_of_two(op->scale)) /* the scale may apply to each part */
        term = bench_range_widen(term, 0, 4 * BENCH_F32_ROUNDOFF * fabs((double)op->scale * op->zero_point));
    return bench_enclose((double)x.low + term.low, (double)x.high + term.high);
}

static BenchRange apply(const BenchPostOp *op, BenchRange x, float operand)
{
    /* Libraries differ on what max, relu and the like make of a NaN, and so of an overflow. */
    if (!isfinite(x.low) || !isfinite(x.high))
        return BENCH_ANYTHING;
    if (op->kind != BENCH_ELTWISE)
        return op->kind == BENCH_SUM ? sum(op, x, operand) : binary(op->binary, x, operand);
    x = eltwise(op, x);
    return op->scale == 1 ? x
                          : apply(&(BenchPostOp){.kind = BENCH_BINARY, .binary = XEJIT_MUL}, x, op->scale);
}

typedef struct Step {
    BenchPostOp op;
    int arg; /* of its operand, if it has one */
} Step;

typedef struct Epilogue {
    const BenchProblem *problem;
    const BenchData *data;
    int step_count;
    Step steps[XEJIT_MAX_POST_OPS + 4];
} Epilogue;

static void add_binary_step(Epilogue *epilogue, xejit_binary function, int arg)
{
    if (epilogue->data->inputs[arg])
        epilogue->steps[epilogue->step_count++] = (Step){{.kind = BENCH_BINARY, .binary = function}, arg};
}

/* Nearly every case has a bias, so addition gets a loop that vectorises. */
BENCH_VECTORISED static void add_all(BenchRange *restrict ranges, const float *operands, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        ranges[i] = (BenchRange){bench_float_below((double)ranges[i].low + operands[i]),
                                 -bench_float_below(-((double)ranges[i].high + operands[i]))};
}

static void apply_steps(const void *context, int64_t task, int worker)
{
    (void)worker;
    const Epilogue *epilogue = context;
    const BenchShape *shape = &epilogue->problem->tensors[XEJIT_ARG_DST].shape;
    int64_t end = bench_min(bench_element_count(shape), (task + 1) * CHUNKS_PER_TASK * CHUNK);
    for (int64_t first = task * CHUNKS_PER_TASK * CHUNK; first < end; first += CHUNK) {
        BenchRange *ranges = epilogue->data->expected[XEJIT_ARG_DST] + first;
        int64_t count = bench_min(CHUNK, end - first);
        float operands[CHUNK] = {0};
        for (const Step *step = epilogue->steps; step < epilogue->steps + epilogue->step_count; step++) {
            if (step->op.kind != BENCH_ELTWISE)
                bench_broadcast(epilogue->problem, epilogue->data, step->arg, shape, first, count, operands);
            if (step->arg == XEJIT_ARG_BIAS)
                add_all(ranges, operands, count);
            else
                for (int64_t i = 0; i < count; i++)
                    ranges[i] = apply(&step->op, ranges[i], operands[i]);
        }
    }
}

void bench_reference_epilogue(const BenchProblem *problem, BenchData *data)
{
    Epilogue epilogue = {.problem = problem, .data = data};
    if (problem->driver == BENCH_GNORM)
        add_binary_step(&epilogue, XEJIT_MUL, XEJIT_ARG_SRC_SCALES);
    add_binary_step(&epilogue, XEJIT_ADD, XEJIT_ARG_BIAS);
    for (int i = 0; i < problem->post_op_count; i++) {
        const BenchPostOp *op = &problem->post_ops[i];
        epilogue.steps[epilogue.step_count++] =
            (Step){*op, op->kind == BENCH_SUM ? XEJIT_ARG_DST : XEJIT_ARG_POST_OP + i};
    }
    add_binary_step(&epilogue, XEJIT_DIV, XEJIT_ARG_DST_SCALES);
    add_binary_step(&epilogue, XEJIT_ADD, XEJIT_ARG_DST_ZERO_POINTS);
    int64_t count = epilogue.step_count ? bench_element_count(&problem->tensors[XEJIT_ARG_DST].shape) : 0;
    bench_run_parallel(apply_steps, &epilogue, bench_divide_up(count, CHUNKS_PER_TASK * CHUNK));
}
