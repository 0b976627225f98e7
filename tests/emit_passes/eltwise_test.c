/* Every post-op function against libm in double precision, with PyTorch's formulas at infinities and NaN. */
#include <float.h>
#include <math.h>

#include "emit/eltwise.h"
#include "kernel.h"
#include "support/random.h"

/* A part has several batches, and an odd register. */
enum { PART_REGISTERS = 23, PART_LANES = 16 * PART_REGISTERS, LANES = 3 * PART_LANES };

static const float specials[] = {
    0,         -0.0F,  1,     -1,     0.5F,   -0.5F,  2.5F,    -3,       0.625F,          20,
    -20,       87,     -87,   89,     -110,   1e-20F, -1e-20F, 1e-40F,   1e10F,           -1e10F,
    1e30F,     -1e30F, 3e38F, -3e38F, 11.99F, -6.51F, FLT_MAX, -FLT_MAX, 1 + FLT_EPSILON, INFINITY,
    -INFINITY, NAN};

_Static_assert(COUNT_OF(specials) * COUNT_OF(specials) <= LANES, "every pair of special values has a lane");

typedef struct Buffer {
    float values[LANES], operands[LANES];
    float alpha, beta, padding[14];
} Buffer;

static double logistic(double x)
{
    return 1 / (1 + exp(-x));
}

static double softplus(double x, double alpha)
{
    return alpha * x > 100 ? x : log1p(exp(alpha * x)) / alpha;
}

static double overflowed(double x)
{
    return isinf((float)x) ? (float)x : x;
}

static double clamp(double x, double low, double high)
{
    return isnan(x) || isnan(low) || isnan(high) ? NAN : fmin(fmax(x, low), high);
}

/* PyTorch takes roots where C's pow would drop the sign of -0 and -inf. */
static double power(double x, double exponent)
{
    return exponent == 0.5 ? sqrt(x) : exponent == -0.5 ? 1 / sqrt(x) : pow(x, exponent);
}

static double eltwise(xejit_eltwise function, double x, double alpha, double beta)
{
    switch (function) {
    case XEJIT_RELU: return alpha == 0 ? (x < 0 ? alpha : x) : x > 0 ? x : alpha * x;
    case XEJIT_LINEAR: return alpha * x + beta;
    case XEJIT_CLIP: return clamp(x, alpha, beta);
    case XEJIT_ROUND: return rint(x);
    case XEJIT_SWISH: return x * logistic(alpha * x);
    case XEJIT_HARDSWISH: return x * clamp(alpha * x + beta, 0, 1);
    case XEJIT_MISH: return x * tanh(softplus(x, 1));
    case XEJIT_ELU: return x < 0 ? alpha * expm1(x) : x;
    case XEJIT_LOGISTIC: return logistic(x);
    case XEJIT_ABS: return fabs(x);
    case XEJIT_EXP: return exp(x);
    case XEJIT_LOG: return log(x);
    case XEJIT_SQRT: return sqrt(x);
    case XEJIT_SQUARE: return x * x;
    case XEJIT_POW: return alpha * overflowed(power(x, beta));
    case XEJIT_TANH: return tanh(x);
    case XEJIT_GELU_ERF: return x * erfc(-x / sqrt(2)) / 2;
    case XEJIT_GELU_TANH: return x * logistic(2 * sqrt(2 / M_PI) * (x + 0.044715 * x * x * x));
    case XEJIT_SOFT_RELU: return softplus(x, alpha);
    default: return clamp(alpha * x + beta, 0, 1);
    }
}

static float binary(xejit_binary function, float x, float y)
{
    switch (function) {
    case XEJIT_ADD: return x + y;
    case XEJIT_SUB: return x - y;
    case XEJIT_MUL: return x * y;
    case XEJIT_DIV: return x / y;
    case XEJIT_MIN: return isunordered(x, y) ? NAN : fminf(x, y);
    case XEJIT_MAX: return isunordered(x, y) ? NAN : fmaxf(x, y);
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

/* The bounds that docs/post-ops.md states. */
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
    case XEJIT_POW: return (isnormal((float)x) ? 4 + 2 * fmin(fabs(beta), 1e4) : 64) * ulp + 0x1p-140;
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

static bool is_other_zero(float got, double exact)
{
    return got == 0 && exact == 0 && !signbit(got) != !signbit(exact);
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
    int variant; /* of an eltwise function */
} Inputs;

/* The lanes go a part at a time, so that XeHPG's registers hold them. */
static Buffer results_of(Kernel *kernel, void (*apply)(Kernel *, const Inputs *), Buffer buffer, int variant)
{
    Program *program = kernel->program;
    begin_kernel(kernel);
    Operand constants = new_vector(program, TYPE_F, GRF / sizeof(float));
    transfer(kernel, MESSAGE_LOAD, constants, offsetof(Buffer, alpha), 1);
    for (int start = 0; start < LANES * (int)sizeof(float); start += PART_REGISTERS * GRF) {
        Inputs inputs = {new_vector(program, TYPE_F, PART_LANES), new_vector(program, TYPE_F, PART_LANES),
                         lane_of(constants, 0), lane_of(constants, 1), variant};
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
    emit_eltwise(kernel->program, inputs->variant, PART_LANES, inputs->values,
                 eltwise_uses_alpha(inputs->variant) ? inputs->alpha : no_operand,
                 eltwise_uses_beta(inputs->variant) ? inputs->beta : no_operand, 2);
}

static void check_eltwise(Kernel *kernel, xejit_eltwise function, float alpha, float beta)
{
    Random random = {kernel->seed};
    Buffer buffer = {.alpha = alpha, .beta = beta};
    fill(&random, &buffer);
    kernel->about = eltwise_name(function);
    Buffer result = results_of(kernel, apply_eltwise, buffer, eltwise_variant(function, alpha, beta));
    for (int lane = 0; lane < LANES; lane++) {
        float x = buffer.values[lane], got = result.values[lane];
        double exact = eltwise(function, x, alpha, beta);
        bool is_tie = function == XEJIT_CLIP && x == 0;
        if (!is_close(got, exact, isfinite(x) ? tolerance(function, x, alpha, beta) : 0) ||
            (is_other_zero(got, exact) && !is_tie))
            ck_abort_msg("%s(%.9g) with alpha %g and beta %g is %.9g, not %.9g: %.1f ulp", kernel->about, x,
                         alpha, beta, got, exact, fabs(got - exact) / ulp_of(exact));
    }
}

static void check_ordinary_parameters(Kernel *kernel)
{
    static const float alphas[] = {1, 0.25F, -1.702F, 3}, betas[] = {0.5F, 2, -1, 3, 0, 1.7F, -4};
    uint64_t round = kernel->seed / ELTWISE_COUNT;
    check_eltwise(kernel, kernel->seed % ELTWISE_COUNT, alphas[round % COUNT_OF(alphas)],
                  betas[round % COUNT_OF(betas)]);
}

START_TEST(eltwise_functions_match_libm)
{
    for_seeds(28 * ELTWISE_COUNT, 256, check_ordinary_parameters);
}
END_TEST

static const struct {
    xejit_eltwise function;
    float alpha, beta;
} special_parameters[] = {{XEJIT_RELU, 0, 0},
                          {XEJIT_RELU, -0.0F, 0},
                          {XEJIT_RELU, INFINITY, 0},
                          {XEJIT_RELU, NAN, 0},
                          {XEJIT_LINEAR, 0, 1},
                          {XEJIT_LINEAR, 1, -INFINITY},
                          {XEJIT_CLIP, 0, 6},
                          {XEJIT_CLIP, 0, INFINITY},
                          {XEJIT_CLIP, -INFINITY, INFINITY},
                          {XEJIT_CLIP, INFINITY, INFINITY},
                          {XEJIT_CLIP, 3, 1},
                          {XEJIT_CLIP, NAN, 1},
                          {XEJIT_CLIP, 0, NAN},
                          {XEJIT_SWISH, 0, 0},
                          {XEJIT_HARDSWISH, 0, 0.5F},
                          {XEJIT_HARDSWISH, 1, NAN},
                          {XEJIT_HARDSIGMOID, 0, 0.5F},
                          {XEJIT_HARDSIGMOID, NAN, 0},
                          {XEJIT_ELU, 0, 0},
                          {XEJIT_ELU, INFINITY, 0},
                          {XEJIT_SOFT_RELU, 0, 0},
                          {XEJIT_SOFT_RELU, INFINITY, 0},
                          {XEJIT_POW, 0, 2},
                          {XEJIT_POW, 1, 1},
                          {XEJIT_POW, 1, -0.5F},
                          {XEJIT_POW, 1, -1.5F},
                          {XEJIT_POW, 1, -2},
                          {XEJIT_POW, 1, -3},
                          {XEJIT_POW, 1, 7},
                          {XEJIT_POW, 1, 255},
                          {XEJIT_POW, 1, 256},
                          {XEJIT_POW, 1, 257},
                          {XEJIT_POW, 1, -257},
                          {XEJIT_POW, 1, 300.5F},
                          {XEJIT_POW, 1, 1e10F},
                          {XEJIT_POW, 1, INFINITY},
                          {XEJIT_POW, 1, -INFINITY},
                          {XEJIT_POW, 1, NAN}};

static void check_special_parameters(Kernel *kernel)
{
    uint64_t row = kernel->seed % COUNT_OF(special_parameters);
    check_eltwise(kernel, special_parameters[row].function, special_parameters[row].alpha,
                  special_parameters[row].beta);
}

START_TEST(special_parameters_follow_pytorch)
{
    for_seeds(COUNT_OF(special_parameters), 256, check_special_parameters);
}
END_TEST

/* The simulator's math unit rounds correctly and a GPU's does not, so each of its results is put 2 to 4 ulp
 * off. */
static void apply_with_rough_math(Kernel *kernel, const Inputs *inputs)
{
    Program *program = kernel->program;
    int first = program->count;
    apply_eltwise(kernel, inputs);
    int count = program->count - first;
    Instruction *emitted = JOB_NEW(program->job, Instruction, count);
    memcpy(emitted, program->instructions + first, sizeof *emitted * (size_t)count);
    program->count = first;
    Random random = {kernel->seed};
    for (const Instruction *each = emitted; each < emitted + count; each++) {
        *append_instruction(program, each->opcode) = *each;
        if (is_math_opcode(each->opcode))
            emit2(program, OP_MUL, each->mode.lanes, each->dst, each->dst,
                  float_immediate(random_below(&random, 2) ? 1 + 0x1p-22F : 1 - 0x1p-22F));
    }
}

static const float exact_exponents[] = {0,   1,   2,    3,    4,     5,  7,  10, 15,  24,   127,
                                        149, 256, 1001, 0.5F, -0.5F, -1, -2, -3, -31, -149, -1001};

/* Every power of two, then small whole numbers or their squares at many scales. */
static float exact_base(Random *random, int lane, bool is_square)
{
    float sign = random_below(random, 2) && !is_square ? -1 : 1;
    if (lane <= 149 + 127)
        return ldexpf(sign, lane - 149);
    int limit = RANDOM_OF(random, 4, 16, 256, 4096);
    float whole = (float)random_below(random, limit);
    int exponent = random_below(random, 2) ? 0 : random_below(random, 126) - 74;
    float base = ldexpf(whole, exponent);
    return sign * (is_square ? base * base : base);
}

/* The last seed is sqrt's. */
static void check_exact_powers(Kernel *kernel)
{
    uint64_t row = kernel->seed % (COUNT_OF(exact_exponents) + 1);
    xejit_eltwise function = row < COUNT_OF(exact_exponents) ? XEJIT_POW : XEJIT_SQRT;
    Buffer buffer = {.alpha = 1, .beta = function == XEJIT_POW ? exact_exponents[row] : 0.5F};
    Random random = {kernel->seed};
    for (int lane = 0; lane < LANES; lane++)
        buffer.values[lane] = exact_base(&random, lane, fabsf(buffer.beta) == 0.5F);
    Buffer result =
        results_of(kernel, apply_with_rough_math, buffer, eltwise_variant(function, 1, buffer.beta));
    int exact_count = 0;
    for (int lane = 0; lane < LANES; lane++) {
        double exact = power(buffer.values[lane], buffer.beta);
        if ((float)exact != exact)
            continue;
        exact_count += isnormal(exact);
        ck_assert_msg(result.values[lane] == exact, "%a to the power of %g is %a, not %a",
                      buffer.values[lane], buffer.beta, result.values[lane], exact);
    }
    ck_assert_int_gt(exact_count, 0);
}

START_TEST(powers_are_exact_with_a_rough_math_unit)
{
    for_seeds(COUNT_OF(exact_exponents) + 1, 256, check_exact_powers);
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
    Buffer result = results_of(kernel, broadcasts ? apply_with_broadcast : apply_with_vector, buffer, 0);
    ck_assert_mem_eq(result.operands, buffer.operands, sizeof buffer.operands);
    for (int lane = 0; lane < LANES; lane++) {
        float x = buffer.values[lane], y = broadcasts ? buffer.alpha : buffer.operands[lane];
        float expected = binary(function, x, y);
        bool is_inexact = function == XEJIT_DIV && (double)expected * y != x;
        bool is_tie = (function == XEJIT_MIN || function == XEJIT_MAX) && x == y;
        if (!is_close(result.values[lane], expected, is_inexact ? ulp_of(expected) : 0) ||
            (is_other_zero(result.values[lane], expected) && !is_tie))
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
    tcase_add_test(tests, special_parameters_follow_pytorch);
    tcase_add_test(tests, powers_are_exact_with_a_rough_math_unit);
    tcase_add_test(tests, binary_functions_match_c);
    suite_add_tcase(suite, tests);
}
