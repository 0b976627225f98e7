/* What an engine holds, and when it lets go: scratch, kernels and queues. The linker routes the calls here.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "fixture.h"

static atomic_size_t scratch_bytes, scratch_buffers_made;
static atomic_int flushes, barriers, markers, released_buffers, released_kernels, released_programs;
static bool returns_program_with_error, refuses_callbacks;

static void CL_CALLBACK forget_scratch(cl_mem buffer, void *bytes)
{
    (void)buffer;
    scratch_bytes -= (size_t)bytes;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker chooses these names */
#define WRAPPER(Result, name, parameters) \
    Result __real_##name parameters;      \
    Result __wrap_##name parameters;      \
    Result __wrap_##name parameters
#define COUNT(counter, name, parameters, arguments) \
    WRAPPER(cl_int, name, parameters)               \
    {                                               \
        counter++;                                  \
        return __real_##name arguments;             \
    }

COUNT(flushes, clFlush, (cl_command_queue a), (a))
COUNT(barriers, clEnqueueBarrierWithWaitList, (cl_command_queue a, cl_uint b, const cl_event *c, cl_event *d),
      (a, b, c, d))
COUNT(markers, clEnqueueMarkerWithWaitList, (cl_command_queue a, cl_uint b, const cl_event *c, cl_event *d),
      (a, b, c, d))
COUNT(released_buffers, clReleaseMemObject, (cl_mem a), (a))
COUNT(released_kernels, clReleaseKernel, (cl_kernel a), (a))
COUNT(released_programs, clReleaseProgram, (cl_program a), (a))

WRAPPER(cl_int, clSetEventCallback, (cl_event a, cl_int b, void (*c)(cl_event, cl_int, void *), void *d))
{
    return refuses_callbacks ? CL_OUT_OF_RESOURCES : __real_clSetEventCallback(a, b, c, d);
}

/* Only the library asks for CL_MEM_READ_WRITE. */
WRAPPER(cl_mem, clCreateBuffer,
        (cl_context context, cl_mem_flags flags, size_t bytes, void *host, cl_int *error))
{
    cl_mem buffer = __real_clCreateBuffer(context, flags, bytes, host, error);
    if (buffer && flags & CL_MEM_READ_WRITE) {
        scratch_bytes += bytes;
        scratch_buffers_made++;
        clSetMemObjectDestructorCallback(buffer, forget_scratch, (void *)bytes);
    }
    return buffer;
}

WRAPPER(cl_program, clCreateProgramWithBinary,
        (cl_context a, cl_uint b, const cl_device_id *c, const size_t *d, const unsigned char **e, cl_int *f,
         cl_int *error))
{
    cl_program program = __real_clCreateProgramWithBinary(a, b, c, d, e, f, error);
    *error = returns_program_with_error ? CL_INVALID_BINARY : *error;
    return program;
}
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */

enum { CHANNELS = 16, MAX_WIDTH = 256, BYTES = MAX_WIDTH * CHANNELS * 4 };

/* A pointwise convolution whose blocked src passes through scratch. It fills dst with 16 * value. */
typedef struct Work {
    xejit_op *op;
    int64_t width;
    float value;
    xejit_memory memories[3];
} Work;

static cl_mem filled_buffer(float value)
{
    float values[BYTES / 4];
    for (int i = 0; i < BYTES / 4; i++)
        values[i] = value;
    return create_test_buffer(device, BYTES, values);
}

static Work create_work(int64_t width, float value)
{
    Work work = {.width = width,
                 .value = value,
                 .memories = {{.arg = XEJIT_ARG_SRC, .buffer = filled_buffer(value)},
                              {.arg = XEJIT_ARG_WEIGHTS, .buffer = filled_buffer(1)},
                              {.arg = XEJIT_ARG_DST, .buffer = filled_buffer(0)}}};
    xejit_conv conv = conv_of((Shape){1, CHANNELS, CHANNELS, width, 1});
    CHECK_XEJIT(xejit_tensor_init(&conv.src, XEJIT_F32, 3, (int64_t[]){1, CHANNELS, width}, "aBx4b"));
    CHECK_XEJIT(xejit_conv_create(engine, &conv, NULL, &work.op));
    return work;
}

static void run_work(const Work *work, cl_command_queue queue, cl_event gate)
{
    CHECK_XEJIT(xejit_op_run(work->op, queue, work->memories, 3, &gate, gate != NULL, NULL));
}

static void check_work(const Work *work, cl_command_queue queue)
{
    float dst[BYTES / 4];
    CHECK_CL(clFinish(queue));
    CHECK_CL(clEnqueueReadBuffer(queue, work->memories[2].buffer, CL_TRUE, 0, BYTES, dst, 0, NULL, NULL));
    for (int64_t i = 0; i < work->width * CHANNELS; i++)
        if (dst[i] != CHANNELS * work->value)
            ck_abort_msg("element %ld is %g", i, dst[i]);
}

static void destroy_work(Work *work)
{
    xejit_op_destroy(work->op);
    for (int i = 0; i < 3; i++)
        clReleaseMemObject(work->memories[i].buffer);
}

static cl_command_queue new_queue(cl_command_queue_properties flags)
{
    return clCreateCommandQueueWithProperties(device.context, device.id,
                                              (cl_queue_properties[]){CL_QUEUE_PROPERTIES, flags, 0}, NULL);
}

static cl_event new_gate(void)
{
    return clCreateUserEvent(device.context, NULL);
}

static void open_gate(cl_event gate)
{
    CHECK_CL(clSetUserEventStatus(gate, CL_COMPLETE));
    clReleaseEvent(gate);
}

START_TEST(an_engine_holds_the_largest_need_and_gives_it_back)
{
    enum { SIZES = 20 };
    Work works[SIZES];
    size_t largest = 0;
    for (int i = 0; i < SIZES; i++) {
        works[i] = create_work(8 + 12 * i, (float)i + 1);
        run_work(&works[i], device.queue, NULL);
        size_t need = xejit_op_scratch_bytes(works[i].op);
        largest = need > largest ? need : largest;
    }
    ck_assert_uint_eq(scratch_bytes, largest);
    size_t made = scratch_buffers_made;
    for (int i = 0; i < SIZES; i++) {
        run_work(&works[i], device.queue, NULL);
        check_work(&works[i], device.queue);
    }
    ck_assert_uint_eq(scratch_buffers_made, made);
    for (int i = 1; i < SIZES; i++)
        destroy_work(&works[i]);
    run_work(&works[0], device.queue, NULL);
    ck_assert_uint_eq(scratch_bytes, xejit_op_scratch_bytes(works[0].op));
    destroy_work(&works[0]);
    ck_assert_uint_eq(scratch_bytes, 0);
}
END_TEST

/* The simulator keeps any queue in order, so only the barrier shows that runs could not overlap. */
START_TEST(only_an_out_of_order_queue_gets_a_barrier)
{
    cl_command_queue queue = new_queue(_i ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
    Work first = create_work(32, 1), second = create_work(16, 2);
    cl_event gate = new_gate();
    run_work(&first, queue, gate);
    run_work(&second, queue, NULL);
    run_work(&first, queue, NULL);
    ck_assert_int_eq(barriers, _i ? 2 : 0);
    ck_assert_int_eq(flushes + markers, 0);
    ck_assert_uint_eq(scratch_buffers_made, 1);
    open_gate(gate);
    check_work(&first, queue);
    check_work(&second, queue);
    destroy_work(&first), destroy_work(&second);
    clReleaseCommandQueue(queue);
}
END_TEST

START_TEST(a_queue_neither_waits_for_a_busy_one_nor_takes_its_scratch)
{
    cl_command_queue other = new_queue(0);
    Work first = create_work(32, 1), second = create_work(32, 2);
    cl_event gate = new_gate();
    run_work(&first, other, gate);
    run_work(&second, device.queue, NULL);
    check_work(&second, device.queue);
    ck_assert_uint_eq(scratch_buffers_made, 2);
    open_gate(gate);
    check_work(&first, other);
    destroy_work(&first), destroy_work(&second);
    clReleaseCommandQueue(other);
}
END_TEST

START_TEST(queues_that_come_and_go_leave_nothing_behind)
{
    Work work = create_work(8, 3);
    cl_command_queue first = new_queue(0);
    run_work(&work, first, NULL);
    for (int i = 0; i < 50; i++) {
        cl_command_queue queue = new_queue(i % 2 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
        run_work(&work, queue, NULL);
        check_work(&work, queue);
        clReleaseCommandQueue(queue);
    }
    ck_assert_uint_eq(scratch_buffers_made, 1);
    cl_uint references;
    CHECK_CL(clGetCommandQueueInfo(first, CL_QUEUE_REFERENCE_COUNT, sizeof references, &references, NULL));
    ck_assert_uint_eq(references, 1);
    clReleaseCommandQueue(first);
    destroy_work(&work);
}
END_TEST

START_TEST(outgrown_scratch_is_released_when_its_last_run_ends)
{
    Work small = create_work(8, 1), large = create_work(200, 2);
    cl_event gate = new_gate();
    run_work(&small, device.queue, gate);
    run_work(&large, device.queue, NULL);
    ck_assert_int_eq(released_buffers, 0);
    open_gate(gate);
    ck_assert_uint_eq(scratch_bytes, xejit_op_scratch_bytes(large.op));
    check_work(&small, device.queue);
    check_work(&large, device.queue);
    destroy_work(&small), destroy_work(&large);
}
END_TEST

static void *take_turns(void *context)
{
    int number = *(int *)context;
    cl_command_queue queue = number % 3 ? device.queue : new_queue(0);
    for (int round = 0; round < 8; round++) {
        Work work = create_work(8 + 8 * ((number + round) % 4), (float)(8 * number + round));
        for (int i = 0; i < 4; i++) {
            run_work(&work, queue, NULL);
            check_work(&work, queue);
        }
        destroy_work(&work);
    }
    if (queue != device.queue)
        clReleaseCommandQueue(queue);
    return NULL;
}

START_TEST(threads_on_shared_and_own_queues_keep_their_answers)
{
    enum { THREADS = 6 };
    pthread_t threads[THREADS];
    int numbers[THREADS];
    CHECK_XEJIT(xejit_engine_set_cache_limit(engine, 0));
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        pthread_create(&threads[i], NULL, take_turns, &numbers[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(scratch_bytes, 0);
}
END_TEST

/* By eviction or with the engine; and with the launch's queue remembered, or long since displaced. */
START_TEST(a_kernel_is_released_only_after_its_launches)
{
    Work work = create_work(8, 1);
    xejit_cache_stats stats;
    CHECK_XEJIT(xejit_engine_cache_stats(engine, &stats));
    cl_event gate = new_gate();
    run_work(&work, device.queue, gate);
    for (int i = 0; i < (_i / 2 ? 40 : 0); i++) {
        cl_command_queue queue = new_queue(0);
        run_work(&work, queue, NULL);
        clReleaseCommandQueue(queue);
    }
    xejit_op_destroy(work.op);
    work.op = NULL;
    if (_i % 2) {
        CHECK_XEJIT(xejit_engine_set_cache_limit(engine, 0));
    } else {
        xejit_engine_destroy(engine);
        engine = NULL;
    }
    ck_assert_int_eq(released_kernels, 0);
    open_gate(gate);
    ck_assert_int_eq(released_kernels, stats.kernels);
    ck_assert_uint_eq(scratch_bytes, 0);
    check_work(&work, device.queue);
    destroy_work(&work);
}
END_TEST

START_TEST(kernels_are_released_where_the_driver_refuses_callbacks)
{
    Work work = create_work(8, 1);
    xejit_cache_stats stats;
    CHECK_XEJIT(xejit_engine_cache_stats(engine, &stats));
    run_work(&work, device.queue, NULL);
    destroy_work(&work);
    refuses_callbacks = true;
    CHECK_XEJIT(xejit_engine_set_cache_limit(engine, 0));
    ck_assert_int_eq(released_kernels, stats.kernels);
}
END_TEST

/* The repacked weights alone take 4.6 GiB. Nothing executes, so no page is touched. */
START_TEST(scratch_may_exceed_4_gib)
{
    xejit_matmul matmul = {0};
    CHECK_XEJIT(xejit_tensor_init(&matmul.src, XEJIT_F32, 2, (int64_t[]){64, 8192}, "ab"));
    CHECK_XEJIT(xejit_tensor_init(&matmul.weights, XEJIT_S8, 2, (int64_t[]){8192, 152064}, "ab"));
    CHECK_XEJIT(xejit_tensor_init(&matmul.dst, XEJIT_F32, 2, (int64_t[]){64, 152064}, "ab"));
    xejit_op *op;
    CHECK_XEJIT(xejit_matmul_create(engine, &matmul, NULL, &op));
    cl_command_queue queue = clCreateCommandQueueWithProperties(
        device.context, device.id, (cl_queue_properties[]){CL_QUEUE_TIMING_ONLY_XEJIT, 1, 0}, NULL);
    cl_mem input = create_test_buffer(device, xejit_tensor_bytes(&matmul.weights), NULL);
    cl_mem output = create_test_buffer(device, xejit_tensor_bytes(&matmul.dst), NULL);
    xejit_memory memories[] = {{XEJIT_ARG_SRC, input, NULL, 0},
                               {XEJIT_ARG_WEIGHTS, input, NULL, 0},
                               {XEJIT_ARG_DST, output, NULL, 0}};
    CHECK_XEJIT(xejit_op_run(op, queue, memories, 3, NULL, 0, NULL));
    ck_assert_uint_gt(scratch_bytes, (size_t)4 << 30);
    clReleaseMemObject(input);
    clReleaseMemObject(output);
    clReleaseCommandQueue(queue);
    xejit_op_destroy(op);
}
END_TEST

START_TEST(a_refused_binary_is_an_error_whatever_comes_with_it)
{
    xejit_conv conv = conv_of((Shape){1, 4, 4, 4, 1});
    xejit_op *op;
    setenv("ONEAPI_PVC_SEND_WAR_WA", "0", 1);
    check_status(xejit_conv_create(engine, &conv, NULL, &op), XEJIT_OPENCL_ERROR,
                 "ONEAPI_PVC_SEND_WAR_WA=0: unset it");
    setenv("ONEAPI_PVC_SEND_WAR_WA", "1", 1);
    returns_program_with_error = true;
    check_status(xejit_conv_create(engine, &conv, NULL, &op), XEJIT_OPENCL_ERROR,
                 "clCreateProgramWithBinary failed with OpenCL error -42");
    ck_assert_int_eq(released_programs, 1);
}
END_TEST

int main(void)
{
    TCase *tests = engine_test_case("lifetimes");
    tcase_add_test(tests, an_engine_holds_the_largest_need_and_gives_it_back);
    tcase_add_loop_test(tests, only_an_out_of_order_queue_gets_a_barrier, 0, 2);
    tcase_add_test(tests, a_queue_neither_waits_for_a_busy_one_nor_takes_its_scratch);
    tcase_add_test(tests, queues_that_come_and_go_leave_nothing_behind);
    tcase_add_test(tests, outgrown_scratch_is_released_when_its_last_run_ends);
    tcase_add_test(tests, threads_on_shared_and_own_queues_keep_their_answers);
    tcase_add_loop_test(tests, a_kernel_is_released_only_after_its_launches, 0, 4);
    tcase_add_test(tests, kernels_are_released_where_the_driver_refuses_callbacks);
    tcase_add_test(tests, scratch_may_exceed_4_gib);
    tcase_add_test(tests, a_refused_binary_is_an_error_whatever_comes_with_it);
    return run_test_case("lifetimes", tests);
}
