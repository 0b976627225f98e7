/* Each way of tiling a fused kernel, on small whole numbers, so that the interpreter's bits are the only
 * right ones. tests/fused has the random kernels. */
#include "ir/interpret.h"
#include "runtime/fixture.h"
#include "runtime/fused.h"
#include "support/process.h"

enum { TENSORS = 4 };

typedef struct Layout {
    int64_t sizes[5];
    const char *tag;
} Layout;

typedef struct Case {
    const char *text;
    int64_t sizes[3];
    size_t launches;
    Layout layouts[TENSORS]; /* a zeroed one has the space's sizes, row-major */
} Case;

#define MATRICES "tensor x: f16[_, _]\n tensor y: f32[_, _]\n"
#define ROW_SUM "space i, reduce j\n" MATRICES "y = sum(x)"
#define COLUMN_SUM "space reduce i, j\n" MATRICES "y = sum(x)"
#define CENTRE "space i, reduce j\n" MATRICES "m = max(x)\n y = x - m + sum(x - m)"
#define PICK "tensor x: f32[_, _]\n tensor at: s64[_]\n tensor y: f32[_, _]\n"

static const Case cases[] = {
    {"space i, j\n" MATRICES "y = x * x + 1.0", {64, 256}, 1},
    {"space i, j\n" MATRICES "y = x * x + 1.0", {37, 91}, 1},
    {"space i, j\n" MATRICES "y = x + f32(i - j)", {64, 96}, 1, {{{64, 96}, "ba"}}},
    {"space i, j\n" MATRICES "y = x", {67, 45}, 1, {{{0}}, {{67, 45}, "ba"}}},
    {"space i, j\n" MATRICES "y = x + y", {300, 3}, 1, {{{1, 3}, "ab"}}},
    {ROW_SUM, {50, 100}, 1, {{{0}}, {{50, 1}, "ab"}}},
    {ROW_SUM, {3, 5000}, 1, {{{0}}, {{3, 1}, "ab"}}},
    {ROW_SUM, {1, 70001}, 2, {{{0}}, {{1, 1}, "ab"}}},
    {ROW_SUM, {4, 0}, 1, {{{0}}, {{4, 1}, "ab"}}},
    {COLUMN_SUM, {100, 70}, 1, {{{0}}, {{1, 70}, "ab"}}},
    {COLUMN_SUM, {3000, 40}, 2, {{{0}}, {{1, 40}, "ab"}}},
    {CENTRE, {9, 768}, 1},
    {CENTRE, {600, 1025}, 1},
    {CENTRE, {3, 4097}, 1},
    {"space reduce i\n tensor x: s64[_]\n tensor y: s64[_]\n y = product(x | 1)",
     {65},
     1,
     {{{0}}, {{1}, "a"}}},
    {"space i, reduce j\n" MATRICES "y = prefix_sum(x)", {1100, 301}, 1},
    {"space i\n tensor x: f32[_, _, _, _, _]\n tensor y: f32[_]\n y = x[0, 0, 0, 0, 2]",
     {1},
     1,
     {{{1, 1, 1, 1, 3}, "abcde"}}},
    {"space reduce i, j, reduce k\n tensor x: s8[_, _, _]\n tensor y: s32[_, _, _]\n y = x * sum(x - max(x))",
     {3, 2, 600},
     1},
    {CENTRE, {1, 70000}, 3},
    {"space reduce i, j, reduce k\n tensor x: s8[_, _, _]\n tensor y: s64[_, _, _]\n y = argmax(x) + "
     "s64(min(x))",
     {5, 6, 49},
     1,
     {{{0}}, {{1, 6, 1}, "abc"}}},
    {"space i, reduce j\n" MATRICES "y = prefix_sum(x)", {5, 20001}, 1},
    {"space reduce i, j\n" MATRICES "y = prefix_sum(x)", {500, 33}, 1},
    {"space i, j\n" PICK "y = x[at[i], j]", {20, 128}, 1, {{{3, 128}, "ab"}, {{20}, "a"}}},
    {"space i, j\n" PICK "y = x[i, at[j]]", {20, 50}, 1, {{{20, 3}, "ab"}, {{50}, "a"}}},
    {"space i, j\n" PICK "y[at[i], j] += x", {40, 70}, 1, {{{0}}, {{40}, "a"}, {{3, 70}, "ab"}}},
    {"space i, j\n" PICK "y[at[i], j] = x", {40, 70}, 1, {{{0}}, {{40}, "a"}, {{3, 70}, "ab"}}},
    {"space i, j\n" PICK "y[at[i], j] = x + f32(i)", {600, 70}, 2, {{{0}}, {{600}, "a"}, {{5, 70}, "ab"}}},
    {"space i, j\n" PICK "y[at[i], j] += x * 0.1", {600, 70}, 2, {{{0}}, {{600}, "a"}, {{5, 70}, "ab"}}},
    {"space i, j\n tensor x: s8[_, _]\n tensor y: s32[_]\n y[x] += 1",
     {7, 300},
     1,
     {{{7, 300}, "ba"}, {{4}, "a"}}},
    {"space i, j\n tensor x: s32[_, _]\n x = x[j, i]", {40, 40}, 2},
    {"space i\n tensor x: s16[_]\n tensor y: bool[_]\n y[i + 2 if i % 3 != 0] = x[i // 2] > 0", {99}, 1},
};

static xejit_tensor tensor_for(const Case *test, const View *view, const Layout *layout)
{
    xejit_tensor tensor;
    CHECK_XEJIT(xejit_tensor_init(&tensor, view->type, view->rank, layout->tag ? layout->sizes : test->sizes,
                                  layout->tag ? layout->tag : "ax"));
    return tensor;
}

static void interpret(Job *job, void *interpreter)
{
    ((Interpreter *)interpreter)->job = job;
    interpret_graph(interpreter);
}

static void check_case(const Case *test)
{
    xejit_fused *fused;
    CHECK_XEJIT(xejit_fused_parse(test->text, &fused));
    int count = fused->graph->view_count;
    xejit_tensor tensors[TENSORS];
    HostTensor hosts[TENSORS];
    xejit_memory memories[TENSORS];
    Random random = {1};
    for (int i = 0; i < count; i++) {
        xejit_tensor *tensor = &tensors[i];
        *tensor = tensor_for(test, &fused->graph->views[i], &test->layouts[i]);
        size_t bytes = xejit_tensor_bytes(tensor), each = (size_t)element_bytes(tensor->type);
        char *data = hosts[i].data = calloc(1, bytes + 1);
        memcpy(hosts[i].sizes, tensor->sizes, sizeof tensor->sizes);
        memcpy(hosts[i].strides, tensor->strides, sizeof tensor->strides);
        for (size_t at = 0; at < bytes && tensor->type != XEJIT_BOOL; at += each) {
            int value = (int)random_below(&random, 7) - 2;
            write_element(tensor->type, data + at,
                          is_integer_type(tensor->type) ? value : bits_from_float((float)value));
        }
        memories[i] = (xejit_memory){.arg = XEJIT_ARG_TENSOR + i,
                                     .buffer = create_test_buffer(device, bytes + 1, data)};
    }
    xejit_op *op;
    CHECK_XEJIT(xejit_fused_create(engine, fused, test->sizes, tensors, NULL, &op));
    ck_assert_msg(xejit_op_launch_count(op) == test->launches, "%s", xejit_op_describe(op));
    CHECK_XEJIT(xejit_op_run(op, device.queue, memories, (size_t)count, NULL, 0, NULL));
    Job job = {0};
    Interpreter interpreter = {.graph = fused->graph, .sizes = test->sizes, .tensors = hosts};
    ck_assert_int_eq(job_try(&job, interpret, &interpreter), XEJIT_SUCCESS);
    for (int i = 0; i < count; i++) {
        size_t bytes = xejit_tensor_bytes(&tensors[i]) + 1;
        char *got = malloc(bytes);
        CHECK_CL(
            clEnqueueReadBuffer(device.queue, memories[i].buffer, CL_TRUE, 0, bytes, got, 0, NULL, NULL));
        ck_assert_msg(memcmp(got, hosts[i].data, bytes) == 0, "tensor %d differs after %s", i,
                      xejit_op_describe(op));
        clReleaseMemObject(memories[i].buffer);
        free(hosts[i].data);
        free(got);
    }
    job_release(&job);
    xejit_op_destroy(op);
    xejit_fused_destroy(fused);
}

START_TEST(each_tiling_gives_the_interpreters_bits)
{
    check_case(&cases[_i]);
}
END_TEST

/* The values are used again in reverse, so all of them are live at once. */
START_TEST(no_kernel_is_refused_for_its_registers)
{
    enum { VALUES = 240 };
    Job job = {0};
    Text text = {.job = &job};
    text_append(&text, "space i\n tensor x: s64[_]\n tensor y: s64[_]\n v0 = x\n");
    for (int i = 1; i < VALUES; i++)
        text_append(&text, "v%d = v%d + %s\n", i, i - 1, i > 1 ? "v1" : "v0");
    text_append(&text, "w%d = v%d\n", VALUES - 1, VALUES - 1);
    for (int i = VALUES - 2; i >= 0; i--)
        text_append(&text, "w%d = w%d ^ v%d\n", i, i + 1, i);
    text_append(&text, "y = w0");
    check_case(&(Case){text.chars, {50}, 1});
    job_release(&job);
}
END_TEST

START_TEST(a_stencil_may_have_more_taps_than_a_kernel_has_pointers)
{
    Job job = {0};
    Text text = {.job = &job};
    text_append(&text, "space i, j\n" MATRICES "y = x");
    for (int tap = 1; tap < 49; tap++)
        text_append(&text, " + x[i + %d, j + %d]", tap / 7, tap % 7);
    check_case(&(Case){text.chars, {20, 20}, 1});
    job_release(&job);
}
END_TEST

static xejit_status create_for_matrices(const char *text, int64_t rows, int64_t columns, int64_t output_rows)
{
    xejit_fused *fused;
    xejit_tensor tensors[2];
    xejit_op *op;
    CHECK_XEJIT(xejit_fused_parse(text, &fused));
    xejit_tensor_init(&tensors[0], XEJIT_F16, 2, (int64_t[]){rows, columns}, "ab");
    xejit_tensor_init(&tensors[1], XEJIT_F32, 2, (int64_t[]){output_rows, columns}, "ab");
    xejit_status status = xejit_fused_create(engine, fused, (int64_t[]){rows, columns}, tensors, NULL, &op);
    xejit_op_destroy(op);
    xejit_fused_destroy(fused);
    return status;
}

START_TEST(sizes_are_launch_arguments)
{
    for (int64_t rows = 5000; rows < 5200; rows++)
        CHECK_XEJIT(create_for_matrices(CENTRE, rows, 1024, rows));
    xejit_cache_stats stats;
    CHECK_XEJIT(xejit_engine_cache_stats(engine, &stats));
    ck_assert_uint_eq(stats.kernels, 1);
}
END_TEST

/* Sums of these values round, so their order shows in the bits. */
static void run_at_offset(xejit_op *op, const uint16_t *x, float *y, size_t count, size_t offset)
{
    xejit_memory memories[2];
    for (int i = 0; i < 2; i++) {
        size_t each = i ? sizeof *y : sizeof *x;
        memories[i] =
            (xejit_memory){XEJIT_ARG_TENSOR + i, create_test_buffer(device, (offset + count) * each, NULL),
                           NULL, offset * each};
    }
    CHECK_CL(clEnqueueWriteBuffer(device.queue, memories[0].buffer, CL_TRUE, memories[0].offset,
                                  count * sizeof *x, x, 0, NULL, NULL));
    CHECK_XEJIT(xejit_op_run(op, device.queue, memories, 2, NULL, 0, NULL));
    CHECK_CL(clEnqueueReadBuffer(device.queue, memories[1].buffer, CL_TRUE, memories[1].offset,
                                 count * sizeof *y, y, 0, NULL, NULL));
    for (int i = 0; i < 2; i++)
        clReleaseMemObject(memories[i].buffer);
}

START_TEST(a_misaligned_pointer_changes_no_bit)
{
    static const Case sums[] = {{CENTRE, {5, 4096}},
                                {CENTRE, {2, 20001}},
                                {CENTRE, {70, 64}},
                                {CENTRE, {64, 96}, 0, {{{64, 96}, "ba"}}},
                                {"space reduce i, j\n" MATRICES "y = x * sum(x * x)", {300, 128}}};
    const Case *test = &sums[_i];
    xejit_fused *fused;
    xejit_tensor tensors[2];
    xejit_op *op;
    CHECK_XEJIT(xejit_fused_parse(test->text, &fused));
    for (int i = 0; i < 2; i++)
        tensors[i] = tensor_for(test, &fused->graph->views[i], &test->layouts[i]);
    CHECK_XEJIT(xejit_fused_create(engine, fused, test->sizes, tensors, NULL, &op));
    size_t count = (size_t)(test->sizes[0] * test->sizes[1]);
    uint16_t *x = calloc(count, sizeof *x);
    float *aligned = calloc(count, sizeof *aligned), *moved = calloc(count, sizeof *moved);
    Random random = {1};
    for (size_t i = 0; i < count; i++)
        x[i] = (uint16_t)random_below(&random, 0x5000);
    run_at_offset(op, x, aligned, count, 0);
    for (size_t offset = 1; offset <= 2; offset++) {
        run_at_offset(op, x, moved, count, offset);
        ck_assert_mem_eq(moved, aligned, count * sizeof *moved);
    }
    free(x);
    free(aligned);
    free(moved);
    xejit_op_destroy(op);
    xejit_fused_destroy(fused);
}
END_TEST

START_TEST(forty_kernels_serve_every_width)
{
    for (int64_t columns = 1; columns < 60000; columns += 1 + columns / 50)
        CHECK_XEJIT(create_for_matrices(CENTRE, 100000, columns, 100000));
    xejit_cache_stats stats;
    CHECK_XEJIT(xejit_engine_cache_stats(engine, &stats));
    ck_assert_uint_le(stats.kernels, 40);
}
END_TEST

START_TEST(a_misuse_is_named)
{
    ck_assert_int_eq(create_for_matrices(CENTRE, 4, 8, 3), XEJIT_INVALID_ARGUMENT);
    ck_assert_ptr_nonnull(strstr(xejit_last_error(), "tensor 1 has size 3 in dimension 0"));
    ck_assert_int_eq(create_for_matrices(CENTRE, 4, 8, 1), XEJIT_INVALID_ARGUMENT);
    ck_assert_ptr_nonnull(strstr(xejit_last_error(), "varies along it"));
    ck_assert_int_eq(create_for_matrices(CENTRE, 4, 0, 4), XEJIT_INVALID_ARGUMENT);
    ck_assert_ptr_nonnull(strstr(xejit_last_error(), "max has no answer"));

    xejit_fused *fused;
    xejit_op *op;
    CHECK_XEJIT(xejit_fused_begin(1, 0, &fused));
    xejit_fused_binary(fused, XEJIT_FN_ADD, xejit_fused_index(fused, 0), xejit_fused_float(fused, 1));
    xejit_fused_index(fused, 7);
    ck_assert_int_eq(xejit_fused_create(engine, fused, (int64_t[]){1}, NULL, NULL, &op),
                     XEJIT_INVALID_ARGUMENT);
    ck_assert_ptr_nonnull(strstr(xejit_last_error(), "add was given s32 and f32"));
    xejit_fused_destroy(fused);
}
END_TEST

int main(void)
{
    TCase *tests = engine_test_case("tiling");
    tcase_add_loop_test(tests, each_tiling_gives_the_interpreters_bits, 0, sizeof cases / sizeof *cases);
    tcase_add_test(tests, no_kernel_is_refused_for_its_registers);
    tcase_add_test(tests, a_stencil_may_have_more_taps_than_a_kernel_has_pointers);
    tcase_add_test(tests, sizes_are_launch_arguments);
    tcase_add_loop_test(tests, a_misaligned_pointer_changes_no_bit, 0, 5);
    tcase_add_test(tests, forty_kernels_serve_every_width);
    tcase_add_test(tests, a_misuse_is_named);
    return run_test_case("fused tiling", tests);
}
