/* What must not change an answer. */
#include <math.h>

#include "fixture.h"

static const Shape shapes[] = {{2, 64, 32, 20, 3}, {1, 1024, 16, 4, 3}, {3, 3, 32, 64, 7}, {2, 96, 48, 9, 1}};

static xejit_op *create(Shape shape, const xejit_attr *attr)
{
    xejit_conv conv = conv_of(shape);
    xejit_op *op;
    CHECK_XEJIT(xejit_conv_create(engine, &conv, attr, &op));
    return op;
}

START_TEST(pointer_alignment_does_not)
{
    Shape shape = shapes[_i];
    xejit_op *op = create(shape, NULL);
    float *src = random_floats(1 << 20, 1), *weights = random_floats(1 << 20, 2);
    float *aligned = run_conv(op, device.queue, src, weights, 0),
          *moved = run_conv(op, device.queue, src, weights, 4);
    ck_assert_double_eq_tol(aligned[5], expected_output(shape, src, weights, 5), 1e-3);
    ck_assert(memcmp(aligned, moved, (size_t)(shape.batch * shape.outputs * shape.width) * sizeof(float)) ==
              0);
    free(src), free(weights), free(aligned), free(moved);
    xejit_op_destroy(op);
}
END_TEST

START_TEST(batch_size_does_not_on_request)
{
    xejit_attr *attr;
    CHECK_XEJIT(xejit_attr_create(&attr));
    CHECK_XEJIT(xejit_attr_set_batch_invariant(attr, 1));
    float *src = random_floats(4 << 20, 1), *weights = random_floats(1 << 20, 2), *results[2];
    /* The fifth round forces a plan that splits the longest reduction. */
    Shape shape = shapes[_i < 4 ? _i : 1];
    if (_i == 4)
        force_plan(attr, "iter=ic8ow8oc16 stream_k=1");
    for (int i = 0; i < 2; i++) {
        shape.batch = i ? 70 : 1;
        xejit_op *op = create(shape, attr);
        results[i] = run_conv(op, device.queue, src, weights, 0);
        xejit_op_destroy(op);
    }
    ck_assert_double_eq_tol(results[0][5], expected_output(shape, src, weights, 5), 1e-3);
    ck_assert(memcmp(results[0], results[1], (size_t)(shape.outputs * shape.width) * sizeof(float)) == 0);
    free(src), free(weights), free(results[0]), free(results[1]);
    xejit_attr_destroy(attr);
}
END_TEST

/* The plan for the nominal batch loads by 2D messages, which reach only 2^24 rows. */
START_TEST(a_batch_invariant_plan_serves_any_batch)
{
    const int64_t rows = (1 << 24) + 64;
    xejit_matmul matmul = {0};
    CHECK_XEJIT(xejit_tensor_init(&matmul.src, XEJIT_BF16, 2, (int64_t[]){rows, 64}, "ab"));
    CHECK_XEJIT(xejit_tensor_init(&matmul.weights, XEJIT_BF16, 2, (int64_t[]){64, 1000}, "ab"));
    CHECK_XEJIT(xejit_tensor_init(&matmul.dst, XEJIT_BF16, 2, (int64_t[]){rows, 1000}, "ab"));
    xejit_attr *attr;
    xejit_op *op;
    CHECK_XEJIT(xejit_attr_create(&attr));
    CHECK_XEJIT(xejit_attr_set_batch_invariant(attr, 1));
    CHECK_XEJIT(xejit_matmul_create(engine, &matmul, attr, &op));
    ck_assert_str_eq(xejit_op_name(op), "xejit:ir_v2:dpas");
    xejit_op_destroy(op);
    xejit_attr_destroy(attr);
}
END_TEST

/* Zero weights on a tile's tail would turn an infinite neighbour into NaN. */
START_TEST(an_infinity_outside_the_window_does_not)
{
    static const char *const plans[] = {"iter=ic8ow8oc32", "iter=ic4kw4ow8oc32", "iter=ic4kw4mb8oc32 2d=1",
                                        "iter=ic4kw4ow8oc32 2d=b"};
    Shape shape = {2, 3, 32, 32, 3};
    xejit_attr *attr;
    CHECK_XEJIT(xejit_attr_create(&attr));
    force_plan(attr, plans[_i]);
    xejit_op *op = create(shape, attr);
    float *src = random_floats(4096, 1), *weights = random_floats(4096, 2);
    src[10 * 3] = src[31 * 3 + 2] = INFINITY;
    float *dst = run_conv(op, device.queue, src, weights, 0);
    for (int i = 0; i < 2 * 32 * 32; i++) {
        double expected = expected_output(shape, src, weights, i);
        if (isinf(expected) ? dst[i] != expected : !(fabs(dst[i] - expected) < 1e-4))
            ck_abort_msg("element %d is %g, not %g", i, dst[i], expected);
    }
    free(src), free(weights), free(dst);
    xejit_op_destroy(op);
    xejit_attr_destroy(attr);
}
END_TEST

START_TEST(a_reorder_packs_weights_and_zeroes_their_padding)
{
    xejit_tensor plain, packed;
    const int64_t sizes[] = {20, 5, 3};
    CHECK_XEJIT(xejit_tensor_init(&plain, XEJIT_S32, 3, sizes, "abc"));
    CHECK_XEJIT(xejit_tensor_init(&packed, XEJIT_F32, 3, sizes, "ABc2b16a3b"));
    xejit_op *op;
    CHECK_XEJIT(xejit_reorder_create(engine, &plain, &packed, &op));
    int32_t numbers[300];
    float result[2 * 3 * 96];
    for (int i = 0; i < 300; i++)
        numbers[i] = i + 1;
    memset(result, 0xFF, sizeof result);
    xejit_memory memories[] = {{XEJIT_ARG_SRC, create_test_buffer(device, sizeof numbers, numbers), NULL, 0},
                               {XEJIT_ARG_DST, create_test_buffer(device, sizeof result, result), NULL, 0}};
    CHECK_XEJIT(xejit_op_run(op, device.queue, memories, 2, NULL, 0, NULL));
    read_test_buffer(device, memories[1].buffer, sizeof result, result);
    for (int i = 0; i < 2 * 3 * 96; i++) {
        int a = i / 288 * 16 + i / 3 % 16, b = i / 48 % 2 * 3 + i % 3, c = i / 96 % 3;
        ck_assert_float_eq(result[i], a < 20 && b < 5 ? (float)(a * 15 + b * 3 + c + 1) : 0);
    }
    clReleaseMemObject(memories[0].buffer);
    clReleaseMemObject(memories[1].buffer);
    xejit_op_destroy(op);
}
END_TEST

START_TEST(a_reorder_zeroes_the_padding_of_a_broadcast_value)
{
    xejit_tensor from, to;
    CHECK_XEJIT(xejit_tensor_init_strided(&from, XEJIT_F32, 2, (int64_t[]){3, 1}, (int64_t[]){0, 1}));
    CHECK_XEJIT(xejit_tensor_init(&to, XEJIT_F32, 2, from.sizes, "aB8b"));
    xejit_op *op;
    CHECK_XEJIT(xejit_reorder_create(engine, &from, &to, &op));
    float value = 7, result[3 * 8];
    memset(result, 0xFF, sizeof result);
    xejit_memory memories[] = {{XEJIT_ARG_SRC, create_test_buffer(device, sizeof value, &value), NULL, 0},
                               {XEJIT_ARG_DST, create_test_buffer(device, sizeof result, result), NULL, 0}};
    CHECK_XEJIT(xejit_op_run(op, device.queue, memories, 2, NULL, 0, NULL));
    read_test_buffer(device, memories[1].buffer, sizeof result, result);
    for (int i = 0; i < 3 * 8; i++)
        ck_assert_float_eq(result[i], i % 8 ? 0 : value);
    clReleaseMemObject(memories[0].buffer);
    clReleaseMemObject(memories[1].buffer);
    xejit_op_destroy(op);
}
END_TEST

int main(void)
{
    TCase *tests = engine_test_case("answers");
    tcase_add_loop_test(tests, pointer_alignment_does_not, 0, 4);
    tcase_add_loop_test(tests, batch_size_does_not_on_request, 0, 5);
    /* The last two plans take 2D messages. */
    tcase_add_loop_test(tests, an_infinity_outside_the_window_does_not, 0, test_hw_is("xehpg") ? 2 : 4);
    tcase_add_test(tests, a_reorder_packs_weights_and_zeroes_their_padding);
    tcase_add_test(tests, a_reorder_zeroes_the_padding_of_a_broadcast_value);
    tcase_add_test(tests, a_batch_invariant_plan_serves_any_batch);
    return run_test_case("answers", tests);
}
