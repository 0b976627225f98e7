/* Every post-op function against libm in double precision. */
#include <float.h>
#include <math.h>

#include "emit/eltwise.h"
#include "kernel.h"
#include "support/random.h"

/* A part has several batches, and an odd register. */
enum { PART_REGISTERS = 23, PART_LANES = 16 * PART_REGISTERS, LANES = 3 * PART_LANES };

static const float specials[] = {0,       -0.0F,  1,       -1,       0.5F,     -0.5F,     2.5F,  -3,
                                 0.625F,  20,     -20,     87,       -87,      89,        -110,  1e-20F,
                                 -1e-20F, 1e-40F, 1e10F,   -1e10F,   1e30F,    -1e30F,    3e38F, -3e38F,
                                 11.99F,  -6.51F, FLT_MAX, -FLT_MAX, INFINITY, -INFINITY, NAN};

typedef struct Buffer {
    float values[LANES], operands[LANES];
    float alpha, beta, padding[14];
} Buffer;

static double logistic(double x)
{
    return 1 / (1 + exp(-x));
}

static double softplus(double x)
{
    return x > 100 ? x : log1p(exp(x));
}

static double overflowed(double x)
{
    return isinf((float)x) ? (float)x : x;
}

static double unit_clamp(double x)
{
    return x <= 0 ? 0 : x >= 1 ? 1 : x;
}

static double eltwise(xejit_eltwise function, double x, double alpha, double beta)
{
    switch (function) {
    case XEJIT_RELU: return x > 0 ? x : alpha * x;
    case XEJIT_LINEAR: return alpha * x + beta;
    case XEJIT_CLIP: return fmin(fmax(x, alpha), beta);
    case XEJIT_ROUND: return rint(x);
    case XEJIT_SWISH: return x * logistic(alpha * x);
    case XEJIT_HARDSWISH: return x * unit_clamp(alpha * x + beta);
    case XEJIT_MISH: return x * tanh(softplus(x));
    case XEJIT_ELU: return x > 0 ? x : alpha * expm1(x);
    case XEJIT_LOGISTIC: return logistic(x);
    case XEJIT_ABS: return fabs(x);
    case XEJIT_EXP: return exp(x);
    case XEJIT_LOG: return log(x);
    case XEJIT_SQRT: return sqrt(x);
    case XEJIT_SQUARE: return x * x;
    case XEJIT_POW: return x < 0 && beta != rint(beta) ? NAN : alpha * overflowed(pow(x == 0 ? 0 : x, beta));
    case XEJIT_TANH: return tanh(x);
    case XEJIT_GELU_ERF: return x == -INFINITY ? 0 : x * erfc(-x / sqrt(2)) / 2;
    case XEJIT_GELU_TANH: return x * logistic(2 * sqrt(2 / M_PI) * (x + 0.044715 * x * x * x));
    case XEJIT_SOFT_RELU: return softplus((float)(alpha * x)) / alpha;
    default: return unit_clamp(alpha * x + beta);
    }
}

static float binary(xejit_binary function, float x, float y)
{
    switch (function) {
    case XEJIT_ADD: return x + y;
    case XEJIT_SUB: return x - y;
    case XEJIT_MUL: return x * y;
    case XEJIT_DIV: return x / y;
    case XEJIT_MIN: return fminf(x, y);
    case XEJIT_MAX: return fmaxf(x, y);
    case XEJIT_GE: return (float)(x >= y);
    case XEJIT_GT: return (float)(x > y);
    case XEJIT_LE: return (float)(x <= y);
    case XEJIT_LT: return (float)(x < y);
    case XEJIT_EQ: return (float)(x == y);
    case XEJIT_NE: return (float)(x != y);
    default: return x > 0 ? x : x * y;
    }
}

static double ulp_of(double value)
{
    return ldexp(1, ilogb(fmax(fabs(value), FLT_MIN)) - 23);
}

/* The bounds that docs/emitter.md states. */
static double tolerance(xejit_eltwise function, double x, double alpha, double beta)
{
    double exact = eltwise(function, x, alpha, beta), ulp = ulp_of(exact);
    double input_ulp = fabs(eltwise(function, x * (1 + FLT_EPSILON), alpha, beta) - exact);
    switch (function) {
    case XEJIT_SWISH:
    case XEJIT_MISH:
    case XEJIT_LOGISTIC:
    case XEJIT_GELU_TANH:
    case XEJIT_SOFT_RELU: return 4 * ulp + 3 * input_ulp + 0x1p-120;
    case XEJIT_GELU_ERF: return 4 * ulp + (x < -1 ? 5e-8 : 0);
    case XEJIT_POW: return (isnormal((float)x) ? 4 + 2 * fabs(beta) : 64) * ulp + 0x1p-140;
    case XEJIT_TANH:
    case XEJIT_ELU: return 5 * ulp;
    case XEJIT_EXP:
    case XEJIT_LOG:
    case XEJIT_HARDSWISH: return 3 * ulp;
    default: return ulp;
    }
}

static bool is_close(float got, double exact, double allowed)
{
    return got == (float)exact || (isnan(got) && isnan(exact)) ||
           (isfinite(exact) && fabs(got - exact) <= allowed);
}

static float random_float(Random *random)
{
    float unit = (float)random_below(random, 1 << 24) / (1 << 23) - 1;
    return ldexpf(unit, RANDOM_OF(random, -20, -8, -2, 0, 0, 1, 1, 2, 3, 4, 6));
}

static void fill(Random *random, Buffer *buffer)
{
    int count = COUNT_OF(specials);
    for (int lane = 0; lane < LANES; lane++) {
        buffer->values[lane] = lane < count ? specials[lane] : random_float(random);
        buffer->operands[lane] = random_float(random);
    }
}

typedef struct Inputs {
    Operand values, operands, alpha, beta;
} Inputs;

/* The lanes go a part at a time, so that XeHPG's registers hold them. */
static Buffer results_of(Kernel *kernel, void (*apply)(Kernel *, const Inputs *), Buffer buffer)
{
    Program *program = kernel->program;
    begin_kernel(kernel);
    Operand constants = new_vector(program, TYPE_F, GRF / sizeof(float));
    transfer(kernel, MESSAGE_LOAD, constants, offsetof(Buffer, alpha), 1);
    for (int start = 0; start < LANES * (int)sizeof(float); start += PART_REGISTERS * GRF) {
        Inputs inputs = {new_vector(program, TYPE_F, PART_LANES), new_vector(program, TYPE_F, PART_LANES),
                         lane_of(constants, 0), lane_of(constants, 1)};
        int operands_start = (int)offsetof(Buffer, operands) + start;
        transfer(kernel, MESSAGE_LOAD, inputs.values, start, PART_REGISTERS);
        transfer(kernel, MESSAGE_LOAD, inputs.operands, operands_start, PART_REGISTERS);
        apply(kernel, &inputs);
        transfer(kernel, MESSAGE_STORE, inputs.values, start, PART_REGISTERS);
        transfer(kernel, MESSAGE_STORE, inputs.operands, operands_start, PART_REGISTERS);
    }
    end_kernel(kernel);
    run_kernel(kernel, &buffer, sizeof buffer);
    return buffer;
}

static void apply_eltwise(Kernel *kernel, const Inputs *inputs)
{
    xejit_eltwise function = kernel->seed % ELTWISE_COUNT;
    emit_eltwise(kernel->program, function, PART_LANES, inputs->values,
                 eltwise_uses_alpha(function) ? inputs->alpha : no_operand,
                 eltwise_uses_beta(function) ? inputs->beta : no_operand, 2);
}

static void check_eltwise(Kernel *kernel)
{
    static const float alphas[] = {1, 0.25F, -1.702F, 3}, betas[] = {0.5F, 2, -1, 3, 0, 1.7F, -4};
    xejit_eltwise function = kernel->seed % ELTWISE_COUNT;
    uint64_t round = kernel->seed / ELTWISE_COUNT;
    Random random = {kernel->seed};
    Buffer buffer = {.alpha = alphas[round % COUNT_OF(alphas)], .beta = betas[round % COUNT_OF(betas)]};
    if (function == XEJIT_RELU && round % 2)
        buffer.alpha = 0;
    fill(&random, &buffer);
    kernel->about = eltwise_name(function);
    Buffer result = results_of(kernel, apply_eltwise, buffer);
    for (int lane = 0; lane < LANES; lane++) {
        float x = buffer.values[lane];
        double exact = eltwise(function, x, buffer.alpha, buffer.beta);
        if (!is_close(result.values[lane], exact, tolerance(function, x, buffer.alpha, buffer.beta)))
            ck_abort_msg("%s(%.9g) with alpha %g and beta %g is %.9g, not %.9g: %.1f ulp", kernel->about, x,
                         buffer.alpha, buffer.beta, result.values[lane], exact,
                         fabs(result.values[lane] - exact) / ulp_of(exact));
    }
}

START_TEST(eltwise_functions_match_libm)
{
    for_seeds(28 * ELTWISE_COUNT, 256, check_eltwise);
}
END_TEST

/* Every pair of special values, then products of small whole numbers with one of their factors. */
static void fill_pairs(Random *random, Buffer *buffer, bool has_specials)
{
    int count = COUNT_OF(specials);
    fill(random, buffer);
    for (int lane = 0; lane < count * count; lane++) {
        float factor = (float)(random_below(random, 4000) - 2000);
        buffer->operands[lane] = has_specials ? specials[lane % count] : factor;
        buffer->values[lane] =
            has_specials ? specials[lane / count] : factor * (float)random_below(random, 4000);
    }
}

static void apply_with_vector(Kernel *kernel, const Inputs *inputs)
{
    emit_binary(kernel->program, kernel->seed % BINARY_COUNT, PART_LANES, inputs->values, inputs->operands,
                2);
}

static void apply_with_broadcast(Kernel *kernel, const Inputs *inputs)
{
    emit_binary(kernel->program, kernel->seed % BINARY_COUNT, PART_LANES, inputs->values, inputs->alpha, 2);
}

static void check_binary(Kernel *kernel)
{
    xejit_binary function = kernel->seed % BINARY_COUNT;
    uint64_t round = kernel->seed / BINARY_COUNT;
    bool broadcasts = round % 3 == 2;
    Random random = {kernel->seed};
    Buffer buffer = {.alpha = random_float(&random)};
    fill_pairs(&random, &buffer, round % 3 == 0);
    Buffer result = results_of(kernel, broadcasts ? apply_with_broadcast : apply_with_vector, buffer);
    ck_assert_mem_eq(result.operands, buffer.operands, sizeof buffer.operands);
    for (int lane = 0; lane < LANES; lane++) {
        float x = buffer.values[lane], y = broadcasts ? buffer.alpha : buffer.operands[lane];
        float expected = binary(function, x, y);
        bool is_inexact = function == XEJIT_DIV && (double)expected * y != x;
        if (!is_close(result.values[lane], expected, is_inexact ? ulp_of(expected) : 0))
            ck_abort_msg("%s(%.9g, %.9g) is %.9g, not %.9g", binary_name(function), x, y, result.values[lane],
                         expected);
    }
}

START_TEST(binary_functions_match_c)
{
    for_seeds(9 * BINARY_COUNT, 256, check_binary);
}
END_TEST

void add_eltwise_tests(Suite *suite)
{
    TCase *tests = tcase_create("eltwise");
    tcase_add_test(tests, eltwise_functions_match_libm);
    tcase_add_test(tests, binary_functions_match_c);
    suite_add_tcase(suite, tests);
}
