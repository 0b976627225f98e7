/* Bad input gets a status and a message that names its cause. */
#include "fixture.h"

/* The convolution, after `change`, is refused. */
#define CONV_REFUSED(change, reason)                                  \
    do {                                                              \
        xejit_conv conv = conv_of((Shape){2, 4, 6, 9, 3});            \
        xejit_op *op = (xejit_op *)&conv;                             \
        (change);                                                     \
        REFUSED(xejit_conv_create(engine, &conv, NULL, &op), reason); \
        ck_assert_ptr_null(op);                                       \
    } while (0)

START_TEST(inconsistent_convolutions_name_the_tensor_and_dimension)
{
    CONV_REFUSED(conv.dst.sizes[0] = 1, "dst has batch 1 in dimension 0, and src has 2");
    CONV_REFUSED(conv.src.sizes[1] = 3, "src has 3 channels in dimension 1");
    CONV_REFUSED(conv.dst.sizes[2] = 8, "dst has size 8 in dimension 2");
    CONV_REFUSED(conv.dst.strides[2] = 5, "dst overlaps itself: dimension 2 has stride 5");
    CONV_REFUSED(conv.dst.strides[0] = 0, "dst overlaps itself: dimension 0");
    CONV_REFUSED(conv.src.strides[0] = -36, "src has the negative stride -36 in dimension 0");
    CONV_REFUSED(conv.src.strides[0] = INT64_MAX, "the size of src overflows");
    CONV_REFUSED(conv.src.sizes[2] = INT64_MAX, "src has size 9223372036854775807 in dimension 2");
    CONV_REFUSED(conv.strides[0] = 0, "stride 0");
    CONV_REFUSED(conv.pad_end[0] = INT64_MIN, "must reach less than 2^31");
    CONV_REFUSED(conv.weights.rank = 2, "have 3, 2 and 3 dimensions");
    CONV_REFUSED(conv.weights.type = (xejit_type)42, "weights has type 42");
    CONV_REFUSED(conv.direction = (xejit_direction)3, "the direction is 3");
    CONV_REFUSED(xejit_tensor_init(&conv.bias, XEJIT_F32, 1, (int64_t[]){5}, "a"), "bias has size 5");
}
END_TEST

START_TEST(inconsistent_matmuls_name_the_sizes)
{
    static const struct {
        int64_t src[3], weights[3], dst[3];
        const char *reason;
    } cases[] = {
        {{2, 3, 4}, {2, 5, 6}, {2, 3, 6}, "src has 4 columns and weights 5 rows"},
        {{2, 3, 4}, {3, 4, 6}, {3, 3, 6}, "does not broadcast: src has 2 and weights 3"},
        {{1, 3, 4}, {2, 4, 6}, {1, 3, 6}, "dst has size 1 in dimension 0: expected 2"},
    };
    for (int i = 0; i < 3; i++) {
        xejit_matmul matmul = {0};
        xejit_op *op;
        CHECK_XEJIT(xejit_tensor_init(&matmul.src, XEJIT_F16, 3, cases[i].src, "abc"));
        CHECK_XEJIT(xejit_tensor_init(&matmul.weights, XEJIT_F16, 3, cases[i].weights, "any"));
        CHECK_XEJIT(xejit_tensor_init(&matmul.dst, XEJIT_F16, 3, cases[i].dst, "abc"));
        REFUSED(xejit_matmul_create(engine, &matmul, NULL, &op), cases[i].reason);
    }
}
END_TEST

START_TEST(tags_give_the_documented_strides)
{
    xejit_tensor tensor = {0};
    const int64_t sizes[] = {2, 20, 3, 5};
    CHECK_XEJIT(xejit_tensor_init(&tensor, XEJIT_BF16, 4, sizes, "aBx16b"));
    ck_assert(memcmp(tensor.strides, (int64_t[]){480, 240, 80, 16}, 4 * sizeof(int64_t)) == 0);
    ck_assert_uint_eq(xejit_tensor_bytes(&tensor), 2 * 960);
    REFUSED(xejit_tensor_init(&tensor, XEJIT_F32, 4, sizes, "abc"),
            "names 3 dimensions, and the tensor has 4");
    REFUSED(xejit_tensor_init(&tensor, XEJIT_F32, 7, sizes, "abx"), "has 7 dimensions");
    REFUSED(xejit_tensor_init(&tensor, XEJIT_F32, 3, (int64_t[]){1 << 30, 1 << 30, 1 << 30}, "abx"),
            "overflows");
    ck_assert_int_eq(tensor.type, XEJIT_BF16);
}
END_TEST

START_TEST(attributes_are_checked)
{
    xejit_attr *attr;
    xejit_op *op;
    xejit_conv conv = conv_of((Shape){2, 4, 6, 9, 3});
    CHECK_XEJIT(xejit_attr_create(&attr));
    REFUSED(xejit_attr_add_eltwise(attr, (xejit_eltwise)99, 0, 0, 1), "function 99");
    REFUSED(xejit_attr_set_descriptor(attr, "iter=q4"), "'q4'");
    CHECK_XEJIT(xejit_attr_add_binary(attr, XEJIT_ADD, &conv.src));
    REFUSED(xejit_conv_create(engine, &conv, attr, &op), "post-op 0 has size 4 in dimension 1");
    for (int i = 1; i < XEJIT_MAX_POST_OPS; i++)
        CHECK_XEJIT(xejit_attr_add_sum(attr, 1, 0, XEJIT_TYPE_NONE));
    REFUSED(xejit_attr_add_sum(attr, 1, 0, XEJIT_TYPE_NONE), "32 post-ops");
    xejit_attr_destroy(attr);

    CHECK_XEJIT(xejit_attr_create(&attr));
    force_plan(attr, "iter=ic16oc16ow8 2d=1");
    REFUSED(xejit_conv_create(engine, &conv, attr, &op), test_hw_is("xehpg")
                                                             ? "cannot repack src in their place"
                                                             : "src: a 2D surface's rows must have from 64");
    force_plan(attr, "iter=ic16oc16ow8 spec=oc@4");
    REFUSED(xejit_conv_create(engine, &conv, attr, &op), "spec rules out oc6");
    force_plan(attr, "prop=bwd_w op=map iter=oc32ow16");
    conv.direction = XEJIT_BACKWARD_WEIGHTS;
    REFUSED(xejit_conv_create(engine, &conv, attr, &op), "op, prop or dw is not the problem's");
    xejit_attr_destroy(attr);
}
END_TEST

START_TEST(a_run_with_bad_memory_writes_nothing)
{
    xejit_conv conv = conv_of((Shape){1, 4, 4, 4, 1});
    xejit_op *op;
    CHECK_XEJIT(xejit_conv_create(engine, &conv, NULL, &op));
    float before[17] = {1, 2, 3}, after[17];
    cl_mem input = create_test_buffer(device, sizeof before, before);
    cl_mem output = create_test_buffer(device, sizeof before, before);
    xejit_memory memories[] = {{XEJIT_ARG_SRC, input, NULL, 0},
                               {XEJIT_ARG_DST, output, NULL, 0},
                               {XEJIT_ARG_WEIGHTS, input, NULL, 2}};
    REFUSED(xejit_op_run(op, device.queue, memories, 2, NULL, 0, NULL), "no memory was given for weights");
    REFUSED(xejit_op_run(op, device.queue, memories, 3, NULL, 0, NULL), "weights is not aligned to 4 bytes");
    memories[2].offset = 8;
    REFUSED(xejit_op_run(op, device.queue, memories, 3, NULL, 0, NULL),
            "needs 64 bytes from offset 8, and its buffer has 68");
    memories[2].arg = XEJIT_ARG_SRC;
    REFUSED(xejit_op_run(op, device.queue, memories, 3, NULL, 0, NULL), "given twice");
    read_test_buffer(device, output, sizeof after, after);
    ck_assert_mem_eq(before, after, sizeof before);
    clReleaseMemObject(input);
    clReleaseMemObject(output);
    xejit_op_destroy(op);
}
END_TEST

int main(void)
{
    TCase *tests = engine_test_case("errors");
    tcase_add_test(tests, inconsistent_convolutions_name_the_tensor_and_dimension);
    tcase_add_test(tests, inconsistent_matmuls_name_the_sizes);
    tcase_add_test(tests, tags_give_the_documented_strides);
    tcase_add_test(tests, attributes_are_checked);
    tcase_add_test(tests, a_run_with_bad_memory_writes_nothing);
    return run_test_case("errors", tests);
}
