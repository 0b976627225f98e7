/* An integer result is exact wherever every step is an integer one, and saturates once, at the end. */
#include <math.h>

#include "runtime/fixture.h"
#include "support/process.h"

enum { ROWS = 3, COLUMNS = 5, OUTPUTS = ROWS * COLUMNS, MAX_STEPS = 3 };
enum { NO_STEP, BIAS, SUM, BINARY, ELTWISE, SRC_ZERO_POINT, WEIGHTS_ZERO_POINT, DST_ZERO_POINT };

typedef struct Step {
    int kind, function;
    int32_t operand; /* a sum's old output */
    float alpha, beta;
    int32_t zero_point;
} Step;

/* Every element of an input is the same, so each sum is k times one product. */
typedef struct Case {
    int64_t k;
    int8_t src, weights;
    Step steps[MAX_STEPS];
    int32_t expected;
} Case;

enum { ODD = 16790289 }; /* 1041 x 127 x 127, which f32 rounds */

static const Case cases[] = {
    {1041, 127, 127, {{ELTWISE, XEJIT_RELU}}, ODD},
    {1041, 127, 127, {{BIAS, .operand = 0}}, ODD},
    {1041, 127, 127, {{SUM, .alpha = 1}}, ODD},
    {1041, 127, 127, {{DST_ZERO_POINT, .operand = 0}}, ODD},
    {1041, 127, -127, {{ELTWISE, XEJIT_RELU}}, 0},
    {1041, 127, -127, {{ELTWISE, XEJIT_RELU, .alpha = 3}}, -3 * ODD},
    {1041, 127, -127, {{ELTWISE, XEJIT_ABS}, {ELTWISE, XEJIT_ROUND}}, ODD},
    {1041, 127, 127, {{ELTWISE, XEJIT_LINEAR, .alpha = -5, .beta = 2}}, -5 * ODD + 2},
    {1041, 127, 127, {{ELTWISE, XEJIT_CLIP, .alpha = 0, .beta = INFINITY}}, ODD},
    {1041, 127, 127, {{BINARY, XEJIT_MIN, ODD - 2}}, ODD - 2},
    {1041, 127, 127, {{BINARY, XEJIT_MAX, ODD - 1}}, ODD},
    {1041, 127, 127, {{BINARY, XEJIT_GT, ODD - 1}}, 1},
    {1041, 127, 127, {{BINARY, XEJIT_EQ, ODD - 1}}, 0},
    {1041, 127, -127, {{BINARY, XEJIT_PRELU, -7}}, 7 * ODD},
    {1, 73, 67, {{ELTWISE, XEJIT_SQUARE}}, 4891 * 4891},
    {1, 3, -1, {{ELTWISE, XEJIT_POW, .alpha = 1, .beta = 19}}, -1162261467},
    {1, 1, -1, {{ELTWISE, XEJIT_POW, .alpha = 3, .beta = 1001}}, -3},
    {1, 1, 1, {{SUM, .operand = INT32_MAX, .alpha = 3, .zero_point = INT32_MAX - 2}}, 7},
    {0, 1, 1, {{BIAS, .operand = ODD}}, ODD},

    /* Steps that leave the range of s32, and some that come back. */
    {1041, 127, 127, {{BIAS, .operand = INT32_MAX}, {ELTWISE, XEJIT_RELU}}, INT32_MAX},
    {1041, 127, 127, {{BIAS, .operand = INT32_MAX}, {DST_ZERO_POINT, .operand = INT32_MIN}}, ODD - 1},
    {1041, 127, 127, {{BINARY, XEJIT_MUL, 200}, {BINARY, XEJIT_SUB, 2000000000}}, 1358057800},
    {1041, 127, 127, {{BINARY, XEJIT_MUL, -256}, {BINARY, XEJIT_LT, INT32_MIN}}, 1},
    {1, 1, 1, {{BINARY, XEJIT_SUB, INT32_MIN}, {BINARY, XEJIT_SUB, 2}}, INT32_MAX},
    {1, 1, 0, {{BIAS, .operand = INT32_MIN}, {ELTWISE, XEJIT_ABS}, {BINARY, XEJIT_SUB, 5}}, INT32_MAX - 4},
    {1, 2, -1, {{ELTWISE, XEJIT_POW, .alpha = 1, .beta = 301}}, INT32_MIN},
    {1, 2, 1, {{ELTWISE, XEJIT_POW, .alpha = 1, .beta = 300}, {BINARY, XEJIT_MUL, 0}}, 0},
    {140000, 127, 127, {{NO_STEP}}, INT32_MAX},
    {140000, 127, 127, {{BIAS, .operand = -1000000001}}, 1258059999},

    {1, -1, 1, {{SRC_ZERO_POINT, .operand = 40000}}, -40001},
    {1041, -1, 127, {{SRC_ZERO_POINT, .operand = 40000}}, INT32_MIN},
    {1041, 127, 127, {{SRC_ZERO_POINT, .operand = 126}, {WEIGHTS_ZERO_POINT, .operand = 128}}, -1041},
    {3, 5, 7, {{SRC_ZERO_POINT, .operand = 4}, {WEIGHTS_ZERO_POINT, .operand = 700000008}}, -2100000003},
    {1041, 5, 7, {{SRC_ZERO_POINT, .operand = 5}, {WEIGHTS_ZERO_POINT, .operand = INT32_MIN}}, 0},
    {140000, 127, 127, {{SRC_ZERO_POINT, .operand = 126}}, 17780000},
    /* Two huge corrections that cancel. */
    {129124, 127, 125, {{SRC_ZERO_POINT, .operand = 1837023648}, {WEIGHTS_ZERO_POINT, .operand = 125}}, 0},
};

static cl_mem filled_buffer(const void *element, size_t element_bytes, int64_t count)
{
    size_t bytes = element_bytes * (size_t)(count ? count : 1);
    cl_mem buffer = create_test_buffer(device, bytes, NULL);
    CHECK_CL(clEnqueueFillBuffer(device.queue, buffer, element, element_bytes, 0, bytes, 0, NULL, NULL));
    return buffer;
}

static xejit_matmul matmul_of(xejit_type inputs, xejit_type output, int64_t k)
{
    xejit_matmul matmul = {0};
    xejit_tensor_init(&matmul.src, inputs, 2, (int64_t[]){ROWS, k}, "ab");
    xejit_tensor_init(&matmul.weights, inputs, 2, (int64_t[]){k, COLUMNS}, "ab");
    xejit_tensor_init(&matmul.dst, output, 2, (int64_t[]){ROWS, COLUMNS}, "ab");
    return matmul;
}

/* Returns the argument that takes the step's operand, or DST where there is no other. */
static xejit_arg add_step(xejit_attr *attr, xejit_matmul *matmul, const Step *step, int *post_ops)
{
    switch (step->kind) {
    case BIAS: matmul->bias = matmul->dst; return XEJIT_ARG_BIAS;
    case BINARY:
        CHECK_XEJIT(xejit_attr_add_binary(attr, step->function, &matmul->dst));
        return XEJIT_ARG_POST_OP + (*post_ops)++;
    case SUM:
        CHECK_XEJIT(xejit_attr_add_sum(attr, step->alpha, step->zero_point, XEJIT_TYPE_NONE));
        ++*post_ops;
        return XEJIT_ARG_DST;
    case ELTWISE:
        CHECK_XEJIT(xejit_attr_add_eltwise(attr, step->function, step->alpha, step->beta, 1));
        ++*post_ops;
        return XEJIT_ARG_DST;
    default: {
        const xejit_arg tensors[] = {XEJIT_ARG_SRC, XEJIT_ARG_WEIGHTS, XEJIT_ARG_DST};
        CHECK_XEJIT(xejit_attr_set_zero_points(attr, tensors[step->kind - SRC_ZERO_POINT], 0, XEJIT_S32));
        return XEJIT_ARG_SRC_ZERO_POINTS + step->kind - SRC_ZERO_POINT;
    }
    }
}

START_TEST(every_output_is_the_true_integer)
{
    const Case *test = &cases[_i];
    xejit_matmul matmul = matmul_of(XEJIT_S8, XEJIT_S32, test->k);
    xejit_memory memories[3 + MAX_STEPS] = {
        {XEJIT_ARG_DST, filled_buffer(&test->steps[0].operand, sizeof(int32_t), OUTPUTS)},
        {XEJIT_ARG_SRC, filled_buffer(&test->src, 1, ROWS * test->k)},
        {XEJIT_ARG_WEIGHTS, filled_buffer(&test->weights, 1, test->k * COLUMNS)}};
    size_t count = 3;
    int post_ops = 0;
    xejit_attr *attr;
    CHECK_XEJIT(xejit_attr_create(&attr));
    for (const Step *step = test->steps; step < test->steps + MAX_STEPS && step->kind; step++) {
        xejit_arg arg = add_step(attr, &matmul, step, &post_ops);
        if (arg != XEJIT_ARG_DST)
            memories[count++] = (xejit_memory){arg, filled_buffer(&step->operand, sizeof(int32_t), OUTPUTS)};
    }
    xejit_op *op;
    CHECK_XEJIT(xejit_matmul_create(engine, &matmul, attr, &op));
    CHECK_XEJIT(xejit_op_run(op, device.queue, memories, count, NULL, 0, NULL));
    int32_t results[OUTPUTS];
    CHECK_CL(clEnqueueReadBuffer(device.queue, memories[0].buffer, CL_TRUE, 0, sizeof results, results, 0,
                                 NULL, NULL));
    for (int i = 0; i < OUTPUTS; i++)
        ck_assert_int_eq(results[i], test->expected);
    while (count)
        clReleaseMemObject(memories[--count].buffer);
    xejit_op_destroy(op);
    xejit_attr_destroy(attr);
}
END_TEST

START_TEST(what_f32_would_round_is_refused)
{
    xejit_op *op;
    xejit_matmul matmul = matmul_of(XEJIT_S32, XEJIT_S32, 2);
    ck_assert_int_eq(xejit_matmul_create(engine, &matmul, NULL, &op), XEJIT_UNIMPLEMENTED);
    ck_assert_ptr_nonnull(strstr(xejit_last_error(), "s32 input"));
    matmul.dst.type = XEJIT_F32;
    CHECK_XEJIT(xejit_matmul_create(engine, &matmul, NULL, &op));
    xejit_op_destroy(op);
}
END_TEST

/* Sums that f32 would round, that leave s32, and that leave a byte. */
static const struct {
    int64_t width;
    int8_t gradient;
    xejit_type type;
    int32_t expected;
} bias_gradients[] = {{140001, 127, XEJIT_S32, 17780127},
                      {17000001, -127, XEJIT_S32, INT32_MIN},
                      {9000001, -127, XEJIT_S32, -1143000127},
                      {3, 100, XEJIT_U8, 255}};

START_TEST(a_bias_gradient_is_the_true_integer)
{
    int64_t width = bias_gradients[_i].width;
    /* Only the first output meets src, so the product has little to do. */
    xejit_conv conv = conv_of((Shape){.batch = 1, .inputs = 1, .outputs = 1, .width = 1, .taps = 1});
    conv.direction = XEJIT_BACKWARD_WEIGHTS;
    conv.src.type = XEJIT_S8;
    conv.pad_end[0] = width - 1;
    xejit_tensor_init(&conv.dst, XEJIT_S8, 3, (int64_t[]){1, 1, width}, "abx");
    xejit_tensor_init(&conv.bias, bias_gradients[_i].type, 1, (int64_t[]){1}, "a");
    int32_t result = 0;
    xejit_memory memories[] = {
        {XEJIT_ARG_DIFF_BIAS, .buffer = filled_buffer(&result, sizeof result, 1)},
        {XEJIT_ARG_DIFF_WEIGHTS, .buffer = filled_buffer(&result, sizeof result, 1)},
        {XEJIT_ARG_SRC, .buffer = filled_buffer(&result, sizeof result, 1)},
        {XEJIT_ARG_DIFF_DST, .buffer = filled_buffer(&bias_gradients[_i].gradient, 1, width)}};
    size_t count = sizeof memories / sizeof *memories;
    xejit_op *op;
    CHECK_XEJIT(xejit_conv_create(engine, &conv, NULL, &op));
    CHECK_XEJIT(xejit_op_run(op, device.queue, memories, count, NULL, 0, NULL));
    CHECK_CL(clEnqueueReadBuffer(device.queue, memories[0].buffer, CL_TRUE, 0, sizeof result, &result, 0,
                                 NULL, NULL));
    ck_assert_int_eq(result, bias_gradients[_i].expected);
    while (count)
        clReleaseMemObject(memories[--count].buffer);
    xejit_op_destroy(op);
}
END_TEST

/* Beside the product itself there are only a row of ones and that row's product with the weights. */
START_TEST(a_zero_point_makes_no_copy_of_the_input)
{
    enum { SIDE = 1024 };
    xejit_matmul matmul = {0};
    xejit_tensor_init(&matmul.src, XEJIT_S8, 2, (int64_t[]){SIDE, SIDE}, "ab");
    matmul.weights = matmul.dst = matmul.src;
    xejit_attr *attr;
    xejit_op *plain, *shifted;
    CHECK_XEJIT(xejit_attr_create(&attr));
    CHECK_XEJIT(xejit_attr_set_zero_points(attr, XEJIT_ARG_SRC, 0, XEJIT_S32));
    CHECK_XEJIT(xejit_matmul_create(engine, &matmul, NULL, &plain));
    CHECK_XEJIT(xejit_matmul_create(engine, &matmul, attr, &shifted));
    /* XeHPG may repack the weights for each of the two products. */
    ck_assert_uint_lt(xejit_op_scratch_bytes(shifted), 2 * xejit_op_scratch_bytes(plain) + SIDE * SIDE / 4);
    xejit_op_destroy(plain);
    xejit_op_destroy(shifted);
    xejit_attr_destroy(attr);
}
END_TEST

START_TEST(other_operations_match_the_reference)
{
    ShellResult result =
        run_shell("'" XEJIT_BINARY_DIR "/bin/xejit-bench' --engine=sim --batch='" XEJIT_SOURCE_DIR
                  "/tests/integers/cases'");
    const char *failures = strstr(result.output, "Failed cases");
    ck_assert_msg(result.status == 0 && strstr(result.output, " skipped:0 mistrusted:0 unimplemented:0 "),
                  "%.3000s", failures ? failures : result.output);
    free(result.output);
}
END_TEST

/* The sums take half of XeHPG's registers, and integer steps do not fit beside them. */
START_TEST(a_large_forced_tile_takes_integer_steps)
{
    ShellResult result = run_shell(
        "XEJIT_DESC='hw=xehpg op=matmul src=ab:u8 wei=ab:s8 dst=ab:s32 iter=k64m32n32 tg=m2n2 2d=1' "
        "'" XEJIT_BINARY_DIR
        "/bin/xejit-bench' --engine=sim:xehpg --matmul --dt=u8:s8:s32 --attr-post-ops=abs+sub:s32:3+sum:2:3 "
        "--attr-zero-points=,src:common:7+wei:2 40x256:256x64");
    ck_assert_msg(strstr(result.output, "tests:2 passed:2 "), "%.3000s", result.output);
    free(result.output);
}
END_TEST

START_TEST(a_registry_of_integer_plans_serves_long_reductions)
{
    ShellResult result = run_shell("file=$(mktemp); printf 'xejit-registry 2\\nhw=%s op=matmul src=ab:s8 "
                                   "wei=ab:s8 dst=ab:s32 iter=k32m8n16\\n"
                                   "end\\n' >$file; XEJIT_REGISTRY=$file '" XEJIT_BINARY_DIR
                                   "/bin/xejit-bench' --engine=sim --mode=I --matmul "
                                   "--dt=u8:u8:s32 1x40000:40000x1; rm $file",
                                   test_hw());
    ck_assert_msg(strstr(result.output, "tests:1 passed:1 "), "%.700s", result.output);
    free(result.output);
}
END_TEST

int main(void)
{
    TCase *tests = engine_test_case("integers");
    tcase_add_loop_test(tests, every_output_is_the_true_integer, 0, sizeof cases / sizeof *cases);
    tcase_add_test(tests, what_f32_would_round_is_refused);
    tcase_add_loop_test(tests, a_bias_gradient_is_the_true_integer, 0,
                        sizeof bias_gradients / sizeof *bias_gradients);
    tcase_add_test(tests, a_zero_point_makes_no_copy_of_the_input);
    tcase_add_test(tests, other_operations_match_the_reference);
    tcase_add_test(tests, a_large_forced_tile_takes_integer_steps);
    tcase_add_test(tests, a_registry_of_integer_plans_serves_long_reductions);
    return run_test_case("integers", tests);
}
