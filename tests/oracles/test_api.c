/* Operations through the public API on Intel's driver. Nothing executes, so there are no results to compare:
 * what is tested is that the driver takes every call that the runtime makes. XEJIT_SIM_HW names the GPU that
 * the driver poses as. */
#include "oracles/intel_driver.h"
#include "runtime/engine.h"
#include "support/check_main.h"
#include "support/gpu.h"
#include "xejit/builder.h"

#define ASSERT_SUCCEEDS(call) ck_assert_msg((call) == XEJIT_SUCCESS, "%s", xejit_last_error())

static IntelDriver driver;
static xejit_engine *engine;

static void set_up(void)
{
    driver = open_intel_driver();
    ASSERT_SUCCEEDS(xejit_engine_create(driver.context, driver.device, &engine));
    ck_assert_str_eq(xejit_engine_hw(engine), test_hw());
}

static void tear_down(void)
{
    xejit_engine_destroy(engine);
    close_intel_driver(&driver);
}

static xejit_tensor tensor_of(xejit_type type, int rank, const int64_t *sizes, const char *tag)
{
    xejit_tensor tensor;
    ASSERT_SUCCEEDS(xejit_tensor_init(&tensor, type, rank, sizes, tag));
    return tensor;
}

/* Twice: on aligned buffers, and then, after that run's event, at offsets that need other kernels. */
static void run_and_destroy(xejit_op *op)
{
    enum { ODD_OFFSET = 4 };
    xejit_memory memories[XEJIT_ARG_SCRATCH];
    size_t count = 0;
    for (xejit_arg arg = 0; arg < XEJIT_ARG_SCRATCH; arg++) {
        xejit_tensor tensor;
        ASSERT_SUCCEEDS(xejit_op_tensor(op, arg, &tensor));
        if (tensor.type == XEJIT_TYPE_NONE)
            continue;
        size_t bytes = xejit_tensor_bytes(&tensor) + ODD_OFFSET;
        memories[count++] = (xejit_memory){
            .arg = arg, .buffer = clCreateBuffer(driver.context, CL_MEM_READ_WRITE, bytes, NULL, NULL)};
    }
    ck_assert_uint_ge(count, 2);
    cl_event first = NULL;
    ASSERT_SUCCEEDS(xejit_op_run(op, driver.queue, memories, count, NULL, 0, &first));
    for (size_t i = 0; i < count; i++)
        memories[i].offset = ODD_OFFSET;
    ASSERT_SUCCEEDS(xejit_op_run(op, driver.queue, memories, count, &first, 1, NULL));
    ck_assert_int_eq(clFinish(driver.queue), CL_SUCCESS);
    ck_assert_int_eq(clReleaseEvent(first), CL_SUCCESS);
    for (size_t i = 0; i < count; i++)
        clReleaseMemObject(memories[i].buffer);
    xejit_op_destroy(op);
}

static const struct {
    xejit_direction direction;
    xejit_type type;
} convolutions[] = {{XEJIT_FORWARD, XEJIT_F32},
                    {XEJIT_FORWARD, XEJIT_BF16},
                    {XEJIT_FORWARD, XEJIT_S8},
                    {XEJIT_BACKWARD_DATA, XEJIT_F16},
                    {XEJIT_BACKWARD_WEIGHTS, XEJIT_BF16}};

START_TEST(a_convolution_launches)
{
    xejit_type type = convolutions[_i].type;
    xejit_conv conv = {.direction = convolutions[_i].direction,
                       .src = tensor_of(type, 4, (int64_t[]){4, 64, 14, 14}, "axb"),
                       .weights = tensor_of(type, 4, (int64_t[]){128, 64, 3, 3}, "any"),
                       .dst = tensor_of(type, 4, (int64_t[]){4, 128, 7, 7}, "axb"),
                       .strides = {2, 2},
                       .dilations = {1, 1},
                       .pad_begin = {1, 1}};
    if (conv.direction != XEJIT_BACKWARD_DATA)
        conv.bias = tensor_of(XEJIT_F32, 1, (int64_t[]){128}, "a");
    xejit_op *op;
    ASSERT_SUCCEEDS(xejit_conv_create(engine, &conv, NULL, &op));
    run_and_destroy(op);
}
END_TEST

START_TEST(a_matmul_with_a_post_op_launches)
{
    xejit_matmul matmul = {.src = tensor_of(XEJIT_F16, 2, (int64_t[]){100, 256}, "ab"),
                           .weights = tensor_of(XEJIT_F16, 2, (int64_t[]){256, 96}, "ab"),
                           .dst = tensor_of(XEJIT_F16, 2, (int64_t[]){100, 96}, "ab")};
    xejit_attr *attr;
    xejit_op *op;
    ASSERT_SUCCEEDS(xejit_attr_create(&attr));
    ASSERT_SUCCEEDS(xejit_attr_add_eltwise(attr, XEJIT_RELU, 0, 0, 1));
    ASSERT_SUCCEEDS(xejit_matmul_create(engine, &matmul, attr, &op));
    xejit_attr_destroy(attr);
    run_and_destroy(op);
}
END_TEST

/* With a work-group for each group, and then in three stages; forward, and then backward. */
START_TEST(a_group_norm_launches)
{
    xejit_tensor tensor = tensor_of(XEJIT_F16, 4, (int64_t[]){2, 320, 32, 32}, _i % 2 ? "axb" : "abx");
    xejit_group_norm norm = {.direction = _i < 2 ? XEJIT_FORWARD : XEJIT_BACKWARD_WEIGHTS,
                             .src = tensor,
                             .dst = tensor,
                             .diff_src = tensor,
                             .groups = 32,
                             .flags = XEJIT_NORM_SCALE | XEJIT_NORM_SHIFT};
    xejit_op *op;
    ASSERT_SUCCEEDS(xejit_group_norm_create(engine, &norm, NULL, &op));
    run_and_destroy(op);
}
END_TEST

START_TEST(a_reorder_launches)
{
    const int64_t sizes[] = {2, 24, 5, 5};
    xejit_tensor src = tensor_of(XEJIT_F32, 4, sizes, "abx"), dst = tensor_of(XEJIT_BF16, 4, sizes, "axb");
    xejit_op *op;
    ASSERT_SUCCEEDS(xejit_reorder_create(engine, &src, &dst, &op));
    run_and_destroy(op);
}
END_TEST

static cl_mem part_of(cl_mem buffer, size_t origin, size_t bytes)
{
    cl_int error;
    cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                    &(cl_buffer_region){origin, bytes}, &error);
    ck_assert_int_eq(error, CL_SUCCESS);
    return part;
}

/* The driver takes small buffers from a pool, which must not show in where their parts seem to lie. */
START_TEST(sub_buffers_are_located_in_their_parent)
{
    enum { BYTES = 1024, ORIGIN = 128 };
    xejit_tensor src = tensor_of(XEJIT_F32, 2, (int64_t[]){16, 16}, "ab"),
                 dst = tensor_of(XEJIT_F32, 2, (int64_t[]){16, 16}, "ba");
    xejit_op *op;
    ASSERT_SUCCEEDS(xejit_reorder_create(engine, &src, &dst, &op));
    cl_mem parent = clCreateBuffer(driver.context, CL_MEM_READ_WRITE, 4 * BYTES, NULL, NULL);
    cl_mem part = part_of(parent, ORIGIN, BYTES);
    xejit_memory memories[] = {{XEJIT_ARG_SRC, part, NULL, 0},
                               {XEJIT_ARG_DST, parent, NULL, ORIGIN + BYTES - 4}};
    ck_assert_int_eq(xejit_op_run(op, driver.queue, memories, 2, NULL, 0, NULL), XEJIT_INVALID_ARGUMENT);
    memories[1].offset += 4;
    ASSERT_SUCCEEDS(xejit_op_run(op, driver.queue, memories, 2, NULL, 0, NULL));
    ck_assert_int_eq(clFinish(driver.queue), CL_SUCCESS);
    clReleaseMemObject(part);
    clReleaseMemObject(parent);
    xejit_op_destroy(op);
}
END_TEST

/* The launcher gives the driver these cores, and no kernel to learn the L3's size from. */
START_TEST(the_engine_reads_the_device)
{
    ck_assert_int_eq(engine->cores, test_hw_is("xehpc") ? 64 : test_hw_is("xehpg") ? 32 : 20);
    ck_assert_int_eq(engine->slm_bytes, engine->target->slm_bytes);
    ck_assert_int_eq(engine->l3_bytes, 0);
}
END_TEST

/* The driver's limit for a kernel depends on its registers, and can be below the device's. */
START_TEST(the_largest_work_groups_launch)
{
    const Target *target = engine->target;
    xejit_kernel_shape shape = {.hw = target->name,
                                .name = "largest",
                                .registers = _i ? 256 : 128,
                                .threads = target->eus_per_core * target->threads_per_eu[_i],
                                .pointers = 1,
                                .slm_bytes = target->slm_bytes};
    xejit_builder *builder;
    const void *zebin;
    size_t bytes;
    ASSERT_SUCCEEDS(xejit_builder_create(&shape, &builder));
    xejit_build_barrier(builder);
    ASSERT_SUCCEEDS(xejit_builder_finish(builder, &zebin, &bytes, NULL));
    char *complaint = check_launch(&driver, (Bytes){(uint8_t *)zebin, bytes});
    ck_assert_msg(complaint == NULL, "%d threads: %s", shape.threads, complaint);
    xejit_builder_destroy(builder);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("api");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, a_convolution_launches, 0, COUNT_OF(convolutions));
    tcase_add_test(tests, a_matmul_with_a_post_op_launches);
    tcase_add_loop_test(tests, a_group_norm_launches, 0, 4);
    tcase_add_test(tests, a_reorder_launches);
    tcase_add_test(tests, sub_buffers_are_located_in_their_parent);
    tcase_add_test(tests, the_engine_reads_the_device);
    tcase_add_loop_test(tests, the_largest_work_groups_launch, 0, 2);
    return run_test_case("oracles-api", tests);
}
