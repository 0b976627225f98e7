/* Memory that arguments share, or that an operation does not use, gives the right answer or a refusal. */
#include "fixture.h"

#include <CL/cl_ext.h>

enum { ARENA_BYTES = 4 << 20, ARGS = XEJIT_ARG_POST_OP + 1 };

typedef enum Kind { ONE_BUFFER, SUB_BUFFERS, USM, HOST_POINTERS, KINDS } Kind;

/* One allocation, in which tests place arguments. */
static struct {
    Kind kind;
    cl_mem buffer, parts[64];
    int part_count;
    char *address;
} arena;

static void open_arena(Kind kind)
{
    float *values = random_floats(ARENA_BYTES, 1);
    arena.kind = kind;
    if (kind == ONE_BUFFER || kind == SUB_BUFFERS) {
        arena.buffer = create_test_buffer(device, ARENA_BYTES, values);
    } else {
        cl_platform_id platform;
        CHECK_CL(clGetPlatformIDs(1, &platform, NULL));
        clHostMemAllocINTEL_fn allocate;
        void *function = clGetExtensionFunctionAddressForPlatform(platform, "clHostMemAllocINTEL");
        memcpy(&allocate, &function, sizeof function);
        arena.address = memcpy(allocate(device.context, NULL, ARENA_BYTES, 0, NULL), values, ARENA_BYTES);
    }
    free(values);
}

/* The caller frees the copy. */
static char *read_arena(void)
{
    char *bytes = malloc(ARENA_BYTES);
    CHECK_CL(clFinish(device.queue));
    if (arena.buffer)
        read_test_buffer(device, arena.buffer, ARENA_BYTES, bytes);
    else
        memcpy(bytes, arena.address, ARENA_BYTES);
    return bytes;
}

static void close_arena(void)
{
    while (arena.part_count)
        clReleaseMemObject(arena.parts[--arena.part_count]);
    if (arena.buffer)
        clReleaseMemObject(arena.buffer);
    memset(&arena, 0, sizeof arena);
}

static xejit_memory at(xejit_arg arg, size_t start)
{
    cl_int error = CL_SUCCESS;
    size_t offset = arena.kind == HOST_POINTERS ? start % 128 : 0;
    cl_buffer_region rest = {start - offset, ARENA_BYTES - (start - offset)};
    if (arena.kind == ONE_BUFFER)
        return (xejit_memory){arg, arena.buffer, NULL, start};
    if (arena.kind == USM)
        return (xejit_memory){arg, NULL, arena.address + start / 2, start - start / 2};
    cl_mem part = arena.parts[arena.part_count++] =
        arena.kind == SUB_BUFFERS
            ? clCreateSubBuffer(arena.buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &rest, &error)
            : clCreateBuffer(device.context, CL_MEM_USE_HOST_PTR, rest.size, arena.address + rest.origin,
                             &error);
    CHECK_CL(error);
    return (xejit_memory){arg, part, NULL, offset};
}

#define RUN(op, ...)                                              \
    xejit_op_run(op, device.queue, (xejit_memory[]){__VA_ARGS__}, \
                 sizeof((xejit_memory[]){__VA_ARGS__}) / sizeof(xejit_memory), NULL, 0, NULL)

static xejit_tensor tagged(int rank, const int64_t *sizes, const char *tag)
{
    xejit_tensor tensor;
    CHECK_XEJIT(xejit_tensor_init(&tensor, XEJIT_F32, rank, sizes, tag));
    return tensor;
}

enum { SIDE = 32, MATRIX_BYTES = SIDE * SIDE * 4, FAR = 1 << 20 };

/* Square, with rows of src and dst `pitch` elements apart. */
static xejit_op *create_matmul(int64_t pitch, const char *weights_tag, const xejit_attr *attr)
{
    const int64_t sizes[] = {SIDE, SIDE};
    xejit_matmul matmul = {.src = tagged(2, sizes, "ab"), .weights = tagged(2, sizes, weights_tag)};
    matmul.src.strides[0] = pitch;
    matmul.dst = matmul.src;
    xejit_op *op;
    CHECK_XEJIT(xejit_matmul_create(engine, &matmul, attr, &op));
    return op;
}

START_TEST(an_output_on_an_input_is_refused_and_nothing_is_written)
{
    open_arena(_i);
    char *before = read_arena();
    xejit_op *op = create_matmul(SIDE, "ab", NULL), *packing = create_matmul(SIDE, "AB4a4b", NULL);
    xejit_memory src = at(XEJIT_ARG_SRC, MATRIX_BYTES), weights = at(XEJIT_ARG_WEIGHTS, FAR);
    REFUSED(RUN(op, src, weights, at(XEJIT_ARG_DST, MATRIX_BYTES)), "dst overlaps src");
    REFUSED(RUN(op, src, weights, at(XEJIT_ARG_DST, 4)), "dst overlaps src");
    REFUSED(RUN(op, src, weights, at(XEJIT_ARG_DST, FAR + MATRIX_BYTES - 4)), "dst overlaps weights");
    xejit_memory dst = at(XEJIT_ARG_DST, 2 * FAR);
    REFUSED(RUN(packing, src, weights, dst, at(XEJIT_ARG_SCRATCH, FAR - 64)), "scratch overlaps weights");
    REFUSED(RUN(packing, src, weights, dst, at(XEJIT_ARG_SCRATCH, 2 * FAR)), "scratch overlaps dst");
    char *after = read_arena();
    ck_assert(memcmp(before, after, ARENA_BYTES) == 0);
    free(before), free(after);
    xejit_op_destroy(op);
    xejit_op_destroy(packing);
}
END_TEST

/* Also checks that no other byte changes. The starts are in elements. */
static void check_matmul(int64_t pitch, size_t src, size_t dst)
{
    float *expected = (float *)read_arena();
    xejit_op *op = create_matmul(pitch, "ab", NULL);
    CHECK_XEJIT(RUN(op, at(XEJIT_ARG_SRC, 4 * src), at(XEJIT_ARG_WEIGHTS, FAR), at(XEJIT_ARG_DST, 4 * dst)));
    float *found = (float *)read_arena();
    for (size_t i = 0; i < SIDE * SIDE; i++) {
        size_t row = i / SIDE * (size_t)pitch, column = i % SIDE;
        double sum = 0;
        for (size_t k = 0; k < SIDE; k++)
            sum += (double)expected[src + row + k] * expected[FAR / 4 + k * SIDE + column];
        ck_assert_double_eq_tol(found[dst + row + column], sum, 1e-3);
        expected[dst + row + column] = found[dst + row + column];
    }
    ck_assert(memcmp((char *)expected, (char *)found, ARENA_BYTES) == 0);
    free(expected), free(found);
    xejit_op_destroy(op);
}

START_TEST(views_that_share_no_element_are_right)
{
    open_arena(_i);
    check_matmul(SIDE, 0, SIDE * SIDE);
    check_matmul(2 * SIDE, SIDE, 0);
    /* 16 bytes in: as a sub-buffer's origin, that must keep 2D messages away. */
    check_matmul(2 * SIDE, 4, SIDE + 4);
    xejit_op *op = create_matmul(2 * SIDE, "ab", NULL);
    REFUSED(RUN(op, at(XEJIT_ARG_SRC, 0), at(XEJIT_ARG_WEIGHTS, FAR), at(XEJIT_ARG_DST, 4 * (SIDE + 1))),
            "dst overlaps src");
    xejit_op_destroy(op);
}
END_TEST

START_TEST(outputs_are_kept_apart_and_inputs_need_not_be)
{
    open_arena(ONE_BUFFER);
    xejit_tensor tensor = tagged(3, (int64_t[]){2, 8, 4}, "abx");
    xejit_group_norm norm = {
        .src = tensor, .dst = tensor, .groups = 2, .epsilon = 2, .flags = XEJIT_NORM_SAVE_STATISTICS};
    xejit_op *saving, *reading, *transposing;
    CHECK_XEJIT(xejit_group_norm_create(engine, &norm, NULL, &saving));
    norm.flags = XEJIT_NORM_GIVEN_STATISTICS;
    CHECK_XEJIT(xejit_group_norm_create(engine, &norm, NULL, &reading));
    xejit_tensor transposed = tagged(3, tensor.sizes, "axb");
    CHECK_XEJIT(xejit_reorder_create(engine, &tensor, &transposed, &transposing));
    xejit_memory src = at(XEJIT_ARG_SRC, 0), dst = at(XEJIT_ARG_DST, 1024), mean = at(XEJIT_ARG_MEAN, FAR);
    REFUSED(RUN(saving, src, dst, mean, at(XEJIT_ARG_VARIANCE, FAR + 12)), "mean overlaps variance");
    REFUSED(RUN(saving, src, dst, mean, at(XEJIT_ARG_VARIANCE, 0)), "variance overlaps src");
    CHECK_XEJIT(RUN(reading, src, dst, mean, at(XEJIT_ARG_VARIANCE, FAR)));
    REFUSED(RUN(reading, src, at(XEJIT_ARG_DST, 4), mean, at(XEJIT_ARG_VARIANCE, FAR)), "dst overlaps src");
    REFUSED(RUN(transposing, src, at(XEJIT_ARG_DST, 0)), "dst overlaps src");
    xejit_op_destroy(saving);
    xejit_op_destroy(reading);
    xejit_op_destroy(transposing);
}
END_TEST

START_TEST(memory_that_is_not_used_is_refused_by_name)
{
    open_arena(ONE_BUFFER);
    xejit_attr *attr;
    CHECK_XEJIT(xejit_attr_create(&attr));
    CHECK_XEJIT(xejit_attr_add_eltwise(attr, XEJIT_RELU, 0, 0, 1));
    xejit_op *op = create_matmul(SIDE, "ab", attr);
    xejit_attr_destroy(attr);
    xejit_memory src = at(XEJIT_ARG_SRC, 0), weights = at(XEJIT_ARG_WEIGHTS, 0), dst = at(XEJIT_ARG_DST, FAR);
    REFUSED(RUN(op, src, weights, dst, at(XEJIT_ARG_BIAS, 0)), "memory was given for bias");
    REFUSED(RUN(op, src, weights, dst, at(XEJIT_ARG_WEIGHTS_SCALES, 0)), "given for weights scales");
    REFUSED(RUN(op, src, weights, dst, at(XEJIT_ARG_SRC_ZERO_POINTS, 0)), "given for src zero points");
    REFUSED(RUN(op, src, weights, dst, at(XEJIT_ARG_POST_OP, 0)), "given for the operand of post-op 0");
    REFUSED(RUN(op, src, weights, dst, at(XEJIT_ARG_FAULT + 1, 0)), "argument 22 is unknown");
    CHECK_XEJIT(RUN(op, src, weights, dst, {.arg = XEJIT_ARG_BIAS}, at(XEJIT_ARG_SCRATCH, 2 * FAR)));
    xejit_op_destroy(op);

    xejit_matmul empty = {.src = tagged(2, (int64_t[]){4, 0}, "ab"),
                          .weights = tagged(2, (int64_t[]){0, 4}, "ab"),
                          .dst = tagged(2, (int64_t[]){4, 4}, "ab")};
    CHECK_XEJIT(xejit_matmul_create(engine, &empty, NULL, &op));
    CHECK_XEJIT(RUN(op, src, weights, at(XEJIT_ARG_DST, 0), at(XEJIT_ARG_SCRATCH, 0)));
    xejit_op_destroy(op);
}
END_TEST

/* ---- In place ---- */

/* Running on `input` itself must give the bits that running on a copy of it gives. Work-groups are shuffled.
 */
static void check_in_place(xejit_op *op, xejit_arg output, xejit_arg input, size_t offset)
{
    const cl_queue_properties shuffled[] = {CL_QUEUE_SHUFFLE_SEED_XEJIT, 5, 0};
    cl_command_queue queue = clCreateCommandQueueWithProperties(device.context, device.id, shuffled, NULL);
    xejit_memory memories[ARGS] = {0};
    size_t bytes[ARGS];
    for (xejit_arg arg = 0; arg < (xejit_arg)ARGS; arg++) {
        xejit_tensor tensor;
        CHECK_XEJIT(xejit_op_tensor(op, arg, &tensor));
        bytes[arg] = xejit_tensor_bytes(&tensor) + offset;
        float *values = random_floats(bytes[arg] + 4, arg == output ? input : arg);
        for (size_t i = 0; arg == XEJIT_ARG_VARIANCE && i < bytes[arg] / 4; i++)
            values[i] += 2;
        memories[arg] = (xejit_memory){
            arg, tensor.type ? create_test_buffer(device, bytes[arg], values) : NULL, NULL, offset};
        free(values);
    }
    char *results[2];
    cl_mem apart = memories[output].buffer;
    for (int i = 0; i < 2; i++) {
        memories[output].buffer = i ? memories[input].buffer : apart;
        CHECK_XEJIT(xejit_op_run(op, queue, memories, ARGS, NULL, 0, NULL));
        CHECK_CL(clFinish(queue));
        results[i] = malloc(bytes[output]);
        read_test_buffer(device, memories[output].buffer, bytes[output], results[i]);
    }
    ck_assert_msg(memcmp(results[0], results[1], bytes[output]) == 0, "%s", xejit_op_describe(op));
    memories[output].buffer = apart;
    for (int arg = 0; arg < ARGS; arg++)
        if (memories[arg].buffer)
            clReleaseMemObject(memories[arg].buffer);
    free(results[0]), free(results[1]);
    clReleaseCommandQueue(queue);
    xejit_op_destroy(op);
}

static xejit_attr *multiplying_by(const xejit_tensor *operand)
{
    xejit_attr *attr;
    CHECK_XEJIT(xejit_attr_create(&attr));
    CHECK_XEJIT(xejit_attr_add_binary(attr, XEJIT_MUL, operand));
    return attr;
}

static const struct {
    Shape shape;
    const char *tag;
    size_t offset;
    int64_t groups, stride;
    xejit_direction direction;
} convolutions[] = {
    {{2, 16, 40, 37, 3}, "axb", 0, 1, 1, XEJIT_FORWARD},
    {{2, 5, 19, 37, 3}, "axb", 4, 1, 1, XEJIT_FORWARD},
    {{1, 2048, 16, 4, 3}, "axb", 0, 1, 1, XEJIT_FORWARD}, /* a split reduction */
    {{2, 8, 40, 520, 3}, "abx", 0, 1, 1, XEJIT_FORWARD},  /* transposed through scratch */
    {{2, 8, 20, 9, 3}, "aBx16b", 0, 1, 1, XEJIT_FORWARD},
    {{2, 40, 40, 37, 3}, "axb", 0, 40, 1, XEJIT_FORWARD}, /* depthwise */
    {{2, 40, 40, 37, 3}, "abx", 4, 40, 2, XEJIT_BACKWARD_DATA},
    {{2, 24, 16, 37, 3}, "axb", 0, 1, 2, XEJIT_BACKWARD_DATA},
    {{2, 24, 16, 37, 1}, "axb", 0, 1, 3, XEJIT_BACKWARD_DATA}}; /* phases that no tap reaches */

START_TEST(a_convolution_overwrites_its_post_ops_operand)
{
    Shape shape = convolutions[_i].shape;
    int64_t groups = convolutions[_i].groups;
    xejit_conv conv = conv_of(shape);
    conv.direction = convolutions[_i].direction;
    conv.strides[0] = convolutions[_i].stride;
    conv.src = tagged(3, conv.src.sizes, convolutions[_i].tag);
    conv.weights =
        tagged(4, (int64_t[]){groups, shape.outputs / groups, shape.inputs / groups, shape.taps}, "any");
    conv.dst = tagged(3, (int64_t[]){shape.batch, shape.outputs, (shape.width - 1) / conv.strides[0] + 1},
                      convolutions[_i].tag);
    bool is_forward = conv.direction == XEJIT_FORWARD;
    xejit_attr *attr = multiplying_by(is_forward ? &conv.dst : &conv.src);
    xejit_op *op;
    CHECK_XEJIT(xejit_conv_create(engine, &conv, attr, &op));
    xejit_attr_destroy(attr);
    check_in_place(op, is_forward ? XEJIT_ARG_DST : XEJIT_ARG_DIFF_SRC, XEJIT_ARG_POST_OP,
                   convolutions[_i].offset);
}
END_TEST

START_TEST(a_matmul_overwrites_its_bias_or_operand)
{
    static const int64_t sizes[][3] = {{70, 24, 50}, {3, 8192, 20}};
    int64_t m = sizes[_i % 2][0], k = sizes[_i % 2][1], n = sizes[_i % 2][2];
    xejit_matmul matmul = {.src = tagged(2, (int64_t[]){m, k}, "ab"),
                           .weights = tagged(2, (int64_t[]){k, n}, "ab")};
    matmul.bias = matmul.dst = tagged(2, (int64_t[]){m, n}, _i < 2 ? "ab" : "ba");
    xejit_attr *attr = multiplying_by(&matmul.dst);
    for (int i = 0; i < 2; i++) {
        xejit_op *op;
        CHECK_XEJIT(xejit_matmul_create(engine, &matmul, attr, &op));
        check_in_place(op, XEJIT_ARG_DST, i ? XEJIT_ARG_BIAS : XEJIT_ARG_POST_OP, 0);
    }
    xejit_attr_destroy(attr);
}
END_TEST

static const struct {
    int64_t sizes[3], groups;
    const char *tag;
} norms[] = {{{3, 24, 50}, 4, "abx"},  {{3, 24, 50}, 4, "axb"},   {{40, 64, 20}, 2, "axb"},
             {{1, 6, 9000}, 2, "abx"}, {{1, 32, 1500}, 2, "axb"}, {{2, 20, 30}, 5, "aBx16b"}};

START_TEST(a_group_norm_overwrites_any_input_of_its_shape)
{
    static const struct {
        xejit_direction direction;
        xejit_arg input;
    } uses[] = {{XEJIT_FORWARD, XEJIT_ARG_SRC},
                {XEJIT_FORWARD, XEJIT_ARG_POST_OP},
                {XEJIT_BACKWARD_DATA, XEJIT_ARG_SRC},
                {XEJIT_BACKWARD_WEIGHTS, XEJIT_ARG_SRC},
                {XEJIT_BACKWARD_WEIGHTS, XEJIT_ARG_DIFF_DST}};
    xejit_tensor tensor = tagged(3, norms[_i / 2].sizes, norms[_i / 2].tag);
    xejit_attr *attr = multiplying_by(&tensor);
    for (size_t i = 0; i < sizeof uses / sizeof *uses; i++) {
        xejit_group_norm norm = {uses[i].direction,
                                 tensor,
                                 tensor,
                                 tensor,
                                 norms[_i / 2].groups,
                                 1e-5F,
                                 XEJIT_NORM_SCALE | XEJIT_NORM_SHIFT |
                                     (_i % 2 ? XEJIT_NORM_GIVEN_STATISTICS : 0)};
        xejit_op *op;
        CHECK_XEJIT(
            xejit_group_norm_create(engine, &norm, uses[i].input == XEJIT_ARG_POST_OP ? attr : NULL, &op));
        check_in_place(op, norm.direction == XEJIT_FORWARD ? XEJIT_ARG_DST : XEJIT_ARG_DIFF_SRC,
                       uses[i].input, 0);
    }
    xejit_attr_destroy(attr);
}
END_TEST

START_TEST(a_reorder_converts_in_place)
{
    xejit_tensor src = tagged(3, (int64_t[]){3, 20, 70}, _i ? "aBx16b" : "axb"), dst = src;
    dst.type = XEJIT_S32;
    xejit_op *op;
    CHECK_XEJIT(xejit_reorder_create(engine, &src, &dst, &op));
    check_in_place(op, XEJIT_ARG_DST, XEJIT_ARG_SRC, 0);
}
END_TEST

int main(void)
{
    TCase *tests = engine_test_case("memories");
    tcase_add_checked_fixture(tests, NULL, close_arena);
    tcase_add_loop_test(tests, an_output_on_an_input_is_refused_and_nothing_is_written, 0, KINDS);
    tcase_add_loop_test(tests, views_that_share_no_element_are_right, 0, KINDS);
    tcase_add_test(tests, outputs_are_kept_apart_and_inputs_need_not_be);
    tcase_add_test(tests, memory_that_is_not_used_is_refused_by_name);
    tcase_add_loop_test(tests, a_convolution_overwrites_its_post_ops_operand, 0,
                        sizeof convolutions / sizeof *convolutions);
    tcase_add_loop_test(tests, a_matmul_overwrites_its_bias_or_operand, 0, 4);
    tcase_add_loop_test(tests, a_group_norm_overwrites_any_input_of_its_shape, 0,
                        2 * sizeof norms / sizeof *norms);
    tcase_add_loop_test(tests, a_reorder_converts_in_place, 0, 2);
    return run_test_case("memories", tests);
}
