/* The checker itself: its rounding, some results worked by hand, and that it rejects small faults. */
#include "checks.h"

#include "reference/compare.h"
#include "reference/reference.h"

#include <math.h>

static const struct {
    xejit_type type;
    float value, rounded;
} roundings[] = {
    {XEJIT_BF16, 257, 256},
    {XEJIT_BF16, 259, 260},
    {XEJIT_BF16, 3.4e38f, INFINITY},
    {XEJIT_F16, 2049, 2048},
    {XEJIT_F16, -2051, -2052},
    {XEJIT_F16, 65519, 65504},
    {XEJIT_F16, 65520, INFINITY},
    {XEJIT_F16, 0x1.8p-24f, 0x1p-23f},
    {XEJIT_F16, 0x1p-25f, 0},
    {XEJIT_S8, 2.5f, 2},
    {XEJIT_S8, -200, -128},
    {XEJIT_U8, -1, 0},
    {XEJIT_U8, 300, 255},
    {XEJIT_S32, -1e20f, -0x1p31f},
};

START_TEST(rounds_to_nearest_even_and_saturates)
{
    ck_assert(bench_round(roundings[_i].type, roundings[_i].value) == roundings[_i].rounded);
}
END_TEST

START_TEST(every_16_bit_number_survives_a_round_trip)
{
    for (xejit_type type = XEJIT_BF16; type <= XEJIT_F16; type++) {
        int changed = 0;
        for (int bits = 0; bits <= UINT16_MAX; bits++) {
            uint16_t before = (uint16_t)bits, after;
            float value;
            bench_load(type, &before, 1, &value, 1);
            bench_store(type, &after, 1, &value, 1);
            changed += after != before && !isnan(value);
        }
        ck_assert_int_eq(changed, 0);
    }
}
END_TEST

static BenchData filled(const BenchProblem *problem, BenchFill fill)
{
    BenchData data = {0};
    BenchError error;
    ck_assert(bench_fill(problem, fill, &data, &error));
    return data;
}

static void compute(const BenchProblem *problem, BenchData *data)
{
    BenchError error;
    ck_assert(bench_reference(problem, data, &error));
}

/* Inputs count 1, 2, 3... oneDNN refuses negative padding at the start, so it cannot check these. */
static const struct {
    const char *text;
    float expected[8];
} worked_examples[] = {
    {"--dir=FWD_I mb1ic1oc1iw8ow2kw2sw2", {3 + 4 * 2, 5 + 6 * 2}},
    {"--dir=BWD_D mb1ic1oc1iw8ow2kw2sw2", {0, 0, 1, 2, 2, 4, 0, 0}},
    {"--dir=BWD_W mb1ic1oc1iw8ow2kw2sw2", {3 + 5 * 2, 4 + 6 * 2}},
    {"--deconv --dir=FWD_I mb1ic1oc1iw2ow8kw2sw2", {0, 0, 1, 2, 2, 4, 0, 0}},
    {"--matmul --bia-dt=f32 --attr-post-ops=linear:2:1 1x0:0x2", {3, 5}},
};

START_TEST(matches_worked_examples_exactly)
{
    BenchProblem problem = parse(worked_examples[_i].text);
    BenchData data = filled(&problem, BENCH_FILL_INTEGERS);
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++)
        for (int i = 0; data.inputs[arg] && i < bench_element_count(&problem.tensors[arg].shape); i++)
            bench_set_input(&problem, &data, arg, i, i + 1);
    compute(&problem, &data);
    xejit_arg output = bench_main_output(&problem);
    for (int i = 0; i < bench_element_count(&problem.tensors[output].shape); i++) {
        ck_assert_float_eq(data.expected[output][i].low, worked_examples[_i].expected[i]);
        ck_assert_float_eq(data.expected[output][i].high, worked_examples[_i].expected[i]);
    }
    bench_free_data(&data);
}
END_TEST

/* Sets the outputs of `data` to the middles of the ranges of `source`. */
static void copy_results(const BenchProblem *problem, const BenchData *source, BenchData *data)
{
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        const BenchTensor *tensor = &problem->tensors[arg];
        for (int i = 0; data->outputs[arg] && i < bench_element_count(&tensor->shape); i++)
            data->outputs[arg][i] = bench_round(tensor->type, source->expected[arg][i].low / 2 +
                                                                  source->expected[arg][i].high / 2);
    }
    if (source->s32_expected)
        memcpy(data->s32_outputs[XEJIT_ARG_DST], source->s32_expected,
               sizeof(int32_t) * (size_t)bench_element_count(&problem->tensors[XEJIT_ARG_DST].shape));
}

static int64_t error_count(const BenchProblem *problem, const BenchData *data)
{
    BenchTally tally = {0};
    bench_compare(problem, data, &tally, stdout, 0);
    return tally.errors;
}

typedef void Fault(const BenchProblem *problem, BenchData *data);

static void drop_last_weight(const BenchProblem *problem, BenchData *data)
{
    float *weight =
        data->inputs[XEJIT_ARG_WEIGHTS] + bench_element_count(&problem->tensors[XEJIT_ARG_WEIGHTS].shape) - 1;
    *weight = *weight == 0 ? 1.0f : 0.0f;
}

static void round_src_to_f16(const BenchProblem *problem, BenchData *data)
{
    bench_round_all(XEJIT_F16, data->inputs[XEJIT_ARG_SRC],
                    bench_element_count(&problem->tensors[XEJIT_ARG_SRC].shape));
}

static void ignore_first_zero_point(const BenchProblem *problem, BenchData *data)
{
    bench_set_input(problem, data, XEJIT_ARG_SRC_ZERO_POINTS, 0, 0);
}

static void use_the_next_groups_mean(const BenchProblem *problem, BenchData *data)
{
    (void)problem;
    data->inputs[XEJIT_ARG_MEAN][0] = data->inputs[XEJIT_ARG_MEAN][1];
}

static const struct {
    const char *text;
    BenchFill fill;
    Fault *fault;
} faults[] = {
    {"--matmul 16x100000:100000x1", BENCH_FILL_INTEGERS, drop_last_weight},
    {"--dt=bf16 --attr-post-ops=gelu_erf ic512oc8ih7kh3ph1", BENCH_FILL_REALS, drop_last_weight},
    {"--dir=BWD_D --attr-fpmath=bf16 ic8oc64ih7kh3", BENCH_FILL_INTEGERS, drop_last_weight},
    {"--matmul 32x256:256x32", BENCH_FILL_REALS, round_src_to_f16},
    {"--dt=u8:s8:s32 --attr-zero-points=src:per_dim_1 ic64oc8ih5kh3", BENCH_FILL_REALS,
     ignore_first_zero_point},
    {"--gnorm --dir=FWD_I g2ic8ih30", BENCH_FILL_REALS, round_src_to_f16},
    {"--gnorm --dir=BWD_D g2ic8ih30", BENCH_FILL_REALS, use_the_next_groups_mean},
};

START_TEST(rejects_small_faults)
{
    BenchProblem problem = parse(faults[_i].text);
    BenchData right = filled(&problem, faults[_i].fill), wrong = filled(&problem, faults[_i].fill);
    faults[_i].fault(&problem, &wrong);
    compute(&problem, &right);
    compute(&problem, &wrong);
    copy_results(&problem, &right, &right);
    ck_assert_int_eq(error_count(&problem, &right), 0);
    copy_results(&problem, &wrong, &right);
    ck_assert_int_gt(error_count(&problem, &right), 0);
    bench_free_data(&right);
    bench_free_data(&wrong);
}
END_TEST

START_TEST(rejects_truncation_and_unwritten_elements)
{
    BenchProblem problem = parse("--matmul --dt=f32:f32:bf16 8x8:8x8");
    BenchData data = filled(&problem, BENCH_FILL_REALS);
    compute(&problem, &data);
    float *dst = data.outputs[XEJIT_ARG_DST];
    for (int i = 0; i < 64; i++) {
        uint16_t halves[2];
        memcpy(halves, &data.expected[XEJIT_ARG_DST][i].low, sizeof halves);
        bench_load(XEJIT_BF16, &halves[1], 1, &dst[i], 1);
    }
    ck_assert_int_gt(error_count(&problem, &data), 16);
    copy_results(&problem, &data, &data);
    dst[63] = NAN;
    ck_assert_int_eq(error_count(&problem, &data), 1);
    bench_free_data(&data);
}
END_TEST

/* The input is src, times a weight of 1. `right` is PyTorch's result. */
static const struct {
    const char *options;
    float input, operand, right, wrong;
} special_values[] = {
    {"--attr-post-ops=relu", -INFINITY, 0, 0, NAN},
    {"--attr-post-ops=add:f32+relu", 1, -INFINITY, 0, NAN},
    {"--attr-post-ops=relu:0.5", -INFINITY, 0, -INFINITY, 0},
    {"--attr-post-ops=prelu", -INFINITY, 0, NAN, 0},
    {"--attr-post-ops=clip:0:6", NAN, 0, NAN, 0},
    {"--attr-post-ops=clip:0:6", INFINITY, 0, 6, INFINITY},
    {"--attr-post-ops=log+clip:0:6", -1, 0, NAN, 0},
    {"--attr-post-ops=exp+mul:f32", 200, 0, NAN, 0},
    {"--attr-post-ops=min:f32", NAN, 2, NAN, 2},
    {"--attr-post-ops=max:f32", 2, NAN, NAN, 2},
    {"--attr-post-ops=ge:f32", NAN, 2, 0, 1},
    {"--attr-post-ops=ne:f32", NAN, NAN, 1, 0},
    {"--attr-post-ops=div:f32", -3, 0, -INFINITY, INFINITY},
    {"--attr-post-ops=gelu_erf", -INFINITY, 0, NAN, 0},
    {"--attr-post-ops=tanh", -INFINITY, 0, -1, NAN},
    {"--attr-post-ops=soft_relu:3", 3e38f, 0, 3e38f, INFINITY},
    {"--attr-post-ops=pow:1:0", NAN, 0, 1, NAN},
    {"--attr-post-ops=pow:1:1.5", -INFINITY, 0, INFINITY, NAN},
    {"--attr-post-ops=pow:1:0.5", -INFINITY, 0, NAN, INFINITY},
    {"--attr-post-ops=pow:1:2", 5, 0, 25, 24.999998f},
    {"--attr-post-ops=sqrt", 4, 0, 2, 1.9999999f},
    {"--dt=f32:f32:s8", NAN, 0, 0, -128},
};

START_TEST(demands_pytorchs_special_values)
{
    char text[128] = "";
    BENCH_APPEND(text, "--matmul %s 1x1:1x1", special_values[_i].options);
    BenchProblem problem = parse(text);
    BenchData data = filled(&problem, BENCH_FILL_INTEGERS);
    data.inputs[XEJIT_ARG_SRC][0] = special_values[_i].input;
    data.inputs[XEJIT_ARG_WEIGHTS][0] = 1;
    for (int arg = XEJIT_ARG_POST_OP; arg < BENCH_ARG_COUNT; arg++)
        if (data.inputs[arg])
            data.inputs[arg][0] = special_values[_i].operand;
    compute(&problem, &data);
    data.outputs[XEJIT_ARG_DST][0] = special_values[_i].right;
    ck_assert_int_eq(error_count(&problem, &data), 0);
    data.outputs[XEJIT_ARG_DST][0] = special_values[_i].wrong;
    ck_assert_int_eq(error_count(&problem, &data), 1);
    bench_free_data(&data);
}
END_TEST

static void set_all(const BenchProblem *problem, BenchData *data, int arg, double value)
{
    for (int i = 0; data->inputs[arg] && i < bench_element_count(&problem->tensors[arg].shape); i++)
        bench_set_input(problem, data, arg, i, value);
}

static int64_t errors_with_result(const BenchProblem *problem, BenchData *data, int32_t result)
{
    xejit_arg output = bench_main_output(problem);
    data->outputs[output][0] = (float)result;
    if (data->s32_outputs[output])
        data->s32_outputs[output][0] = result;
    return error_count(problem, data);
}

#define S8_TO_S32 "--dt=s8:s8:s32 "

/* Every element of src and of the weights is `factor`; `other` is the bias, the operands and the old output.
 */
static const struct {
    const char *text;
    double factor, other;
    int32_t right, wrong;
} integer_results[] = {
    {S8_TO_S32 "--attr-post-ops=relu 1x1041:1041x1", 127, 0, 16790289, 16790288},
    {S8_TO_S32 "--bia-dt=s32 1x1041:1041x1", 127, 0, 16790289, 16790288},
    {S8_TO_S32 "--attr-post-ops=sum:-2:1 1x1041:1041x1", 127, 3, 16790285, 16790284},
    {S8_TO_S32 "--attr-zero-points=dst:common:2 1x1041:1041x1", 127, 0, 16790291, 16790292},
    {S8_TO_S32 "--attr-zero-points=src:common:40000 1x1:1x1", 1, 0, -39999, -32896},
    /* Operands and zero points keep the bits that a float lacks. */
    {S8_TO_S32 "--bia-dt=s32 1x1:1x1", 0, 16777217, 16777217, 16777216},
    {S8_TO_S32 "--attr-post-ops=sum:1:2147483644 1x1:1x1", 0, INT32_MAX, 3, 0},
    {S8_TO_S32 "--attr-post-ops=sub:s32 1x1:1x1", 0, INT32_MAX, -INT32_MAX, INT32_MIN},
    {S8_TO_S32 "--attr-zero-points=src:common:2147483647 1x1:1x1", 1, 0, -2147483646, INT32_MIN},
    /* A sum does not wrap, and only the result saturates. */
    {S8_TO_S32 "1x140000:140000x1", -128, 0, INT32_MAX, -2001207296},
    {S8_TO_S32 "--bia-dt=s32 1x140000:140000x1", -128, -0x1p31f, 146276352, -1},
    {S8_TO_S32 "--attr-zero-points=src:common:-16777216+wei:common:16777216 "
               "--attr-post-ops=linear:1:281474976710656 1x1:1x1",
     3, 0, 9, 0},
    {S8_TO_S32 "--attr-post-ops=pow:-1:200+pow:1:1001+add:s32+clip:-7:inf 1x1:1x1", 2, 0x1p30f, -7, 0},
    {S8_TO_S32 "--attr-post-ops=pow:1:200+linear:0:5 1x1:1x1", 2, 0, 5, 0},
    {"--dt=s8:s8:s8 --attr-post-ops=sub:s32+linear:1:-13000 1x1041:1041x1", 127, 0x1p24f, 73, 72},
    /* Before an f32 epilogue, the sum is still exact: 3 * 40001^2 lies between two floats. */
    {"--dt=s8:s8:f32 --attr-scales=src:common:0.25 --attr-zero-points=src:common:-40000+wei:common:-40000 "
     "1x3:3x1",
     1, 0, 1200060032, 1200060160},
};

START_TEST(demands_exact_integers)
{
    char text[256] = "";
    BENCH_APPEND(text, "--matmul %s", integer_results[_i].text);
    BenchProblem problem = parse(text);
    BenchData data = filled(&problem, BENCH_FILL_INTEGERS);
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++)
        if (arg <= XEJIT_ARG_DST || arg >= XEJIT_ARG_POST_OP)
            set_all(&problem, &data, arg,
                    arg <= XEJIT_ARG_WEIGHTS ? integer_results[_i].factor : integer_results[_i].other);
    compute(&problem, &data);
    ck_assert_int_eq(errors_with_result(&problem, &data, integer_results[_i].right), 0);
    ck_assert_int_eq(errors_with_result(&problem, &data, integer_results[_i].wrong), 1);
    bench_free_data(&data);
}
END_TEST

START_TEST(rejects_an_s32_product_that_went_through_f32)
{
    BenchProblem problem = parse("--matmul --dt=s32 1x2:2x1");
    BenchData data = filled(&problem, BENCH_FILL_INTEGERS);
    for (int i = 0; i < 2; i++) {
        bench_set_input(&problem, &data, XEJIT_ARG_SRC, i, i ? -4096 : 4097);
        bench_set_input(&problem, &data, XEJIT_ARG_WEIGHTS, i, 4097 + i);
    }
    compute(&problem, &data);
    ck_assert_int_eq(errors_with_result(&problem, &data, 1), 0);
    ck_assert_int_eq(errors_with_result(&problem, &data, 0), 1);
    bench_free_data(&data);
}
END_TEST

static const char *const integer_gradients[] = {"--dir=BWD_D --dt=s32:s8:s8 mb1ic1oc1041iw1kw1",
                                                "--dir=BWD_W --dt=s8:s32:s8 mb1ic1oc1iw1041kw1"};

START_TEST(demands_exact_gradients)
{
    BenchProblem problem = parse(integer_gradients[_i]);
    BenchData data = filled(&problem, BENCH_FILL_INTEGERS);
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++)
        set_all(&problem, &data, arg, 127);
    compute(&problem, &data);
    ck_assert_int_eq(errors_with_result(&problem, &data, 16790289), 0);
    ck_assert_int_eq(errors_with_result(&problem, &data, 16790288), 1);
    bench_free_data(&data);
}
END_TEST

START_TEST(the_large_fill_shows_an_operand_that_went_through_f32)
{
    BenchProblem problem = parse("--matmul " S8_TO_S32 "--bia-dt=s32 1x1:1x256");
    BenchData right = filled(&problem, BENCH_FILL_LARGE), wrong = filled(&problem, BENCH_FILL_LARGE);
    for (int i = 0; i < 256; i++)
        bench_set_input(&problem, &wrong, XEJIT_ARG_BIAS, i, wrong.inputs[XEJIT_ARG_BIAS][i]);
    compute(&problem, &right);
    compute(&problem, &wrong);
    copy_results(&problem, &wrong, &right);
    ck_assert_int_gt(error_count(&problem, &right), 32);
    bench_free_data(&right);
    bench_free_data(&wrong);
}
END_TEST

static const char *const f32_epilogues[] = {
    "--attr-scales=src:common:1",   "--attr-scales=dst:common:1", "--bia-dt=f32",
    "--attr-post-ops=add:f32",      "--attr-post-ops=div:s8",     "--attr-post-ops=relu:0.5",
    "--attr-post-ops=relu:0:0:0.5", "--attr-post-ops=pow:1:-1",   "--attr-post-ops=sum:0.5",
    "--attr-post-ops=sum:1:0:f32",  "--attr-post-ops=elu:1"};

START_TEST(lets_an_f32_epilogue_round)
{
    char text[128] = "";
    BENCH_APPEND(text, "--matmul " S8_TO_S32 "%s 1x1:1x1", f32_epilogues[_i]);
    BenchProblem problem = parse(text);
    BenchData data = filled(&problem, BENCH_FILL_INTEGERS);
    compute(&problem, &data);
    ck_assert_ptr_null(data.s32_expected);
    bench_free_data(&data);
}
END_TEST

START_TEST(rejects_a_variance_from_raw_moments)
{
    BenchProblem problem = parse("--gnorm g1mb1ic4ih32");
    BenchData data = filled(&problem, BENCH_FILL_LARGE);
    compute(&problem, &data);
    BenchMoments moments = bench_group_moments(&problem, data.inputs[XEJIT_ARG_SRC], 0);
    ck_assert_double_eq_tol(moments.mean, 1000, 0.1);
    ck_assert_double_eq_tol(moments.variance, 1, 0.1);
    copy_results(&problem, &data, &data);
    float mean = (float)moments.mean, mean_square = (float)(moments.variance + moments.mean * moments.mean);
    data.outputs[XEJIT_ARG_VARIANCE][0] = mean_square - mean * mean;
    ck_assert_int_eq(error_count(&problem, &data), 1);
    bench_free_data(&data);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("reference");
    ADD_TABLE_TEST(tests, rounds_to_nearest_even_and_saturates, roundings);
    tcase_add_test(tests, every_16_bit_number_survives_a_round_trip);
    ADD_TABLE_TEST(tests, matches_worked_examples_exactly, worked_examples);
    ADD_TABLE_TEST(tests, rejects_small_faults, faults);
    tcase_add_test(tests, rejects_truncation_and_unwritten_elements);
    ADD_TABLE_TEST(tests, demands_pytorchs_special_values, special_values);
    ADD_TABLE_TEST(tests, demands_exact_integers, integer_results);
    ADD_TABLE_TEST(tests, demands_exact_gradients, integer_gradients);
    tcase_add_test(tests, the_large_fill_shows_an_operand_that_went_through_f32);
    tcase_add_test(tests, rejects_an_s32_product_that_went_through_f32);
    ADD_TABLE_TEST(tests, lets_an_f32_epilogue_round, f32_epilogues);
    tcase_add_test(tests, rejects_a_variance_from_raw_moments);
    return run_test_case("bench_reference", tests);
}
