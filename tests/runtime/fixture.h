/* An engine on the simulator, and small f32 convolutions to run on it. */
#ifndef XEJIT_TESTS_RUNTIME_FIXTURE_H
#define XEJIT_TESTS_RUNTIME_FIXTURE_H

#include <stdio.h>
#include <string.h>

#include "support/check_main.h"
#include "support/gpu.h"
#include "support/opencl.h"
#include "support/random.h"
#include "xejit/xejit.h"

#define CHECK_XEJIT(call) ck_assert_msg((call) == XEJIT_SUCCESS, "%s", xejit_last_error())

static inline void check_status(xejit_status status, xejit_status expected, const char *reason)
{
    ck_assert_msg(status == expected && strstr(xejit_last_error(), reason), "status %d, '%s': expected '%s'",
                  status, xejit_last_error(), reason);
}

#define REFUSED(call, reason) check_status(call, XEJIT_INVALID_ARGUMENT, reason)

static TestDevice device;
static xejit_engine *engine;

static inline void open_engine(void)
{
    device = open_test_device(NULL);
    CHECK_XEJIT(xejit_engine_create(device.context, device.id, &engine));
}

static inline void close_engine(void)
{
    xejit_engine_destroy(engine);
    close_test_device(device);
}

/* Of an f32 channels-last convolution, on the simulator's GPU. */
static inline void force_plan(xejit_attr *attr, const char *keys)
{
    char descriptor[256];
    snprintf(descriptor, sizeof descriptor, "hw=%s src=axb:f32 wei=axcb:f32 dst=axb:f32 %s", test_hw(), keys);
    CHECK_XEJIT(xejit_attr_set_descriptor(attr, descriptor));
}

typedef struct Shape {
    int64_t batch, inputs, outputs, width, taps;
} Shape;

/* One-dimensional and channels-last, padded to keep its width. */
static inline xejit_conv conv_of(Shape shape)
{
    xejit_conv conv = {
        .strides = {1}, .dilations = {1}, .pad_begin = {shape.taps / 2}, .pad_end = {shape.taps / 2}};
    xejit_tensor_init(&conv.src, XEJIT_F32, 3, (int64_t[]){shape.batch, shape.inputs, shape.width}, "axb");
    xejit_tensor_init(&conv.weights, XEJIT_F32, 3, (int64_t[]){shape.outputs, shape.inputs, shape.taps},
                      "xba");
    xejit_tensor_init(&conv.dst, XEJIT_F32, 3, (int64_t[]){shape.batch, shape.outputs, shape.width}, "axb");
    return conv;
}

/* Values whose sums round, so that their order shows in the bits. The caller frees them. */
static inline float *random_floats(size_t bytes, uint64_t seed)
{
    float *values = calloc(1, bytes);
    Random random = {seed};
    for (size_t i = 0; i < bytes / sizeof(float); i++)
        values[i] = (float)random_below(&random, 1 << 24) / (1 << 23) - 1;
    return values;
}

/* Runs `op` with each tensor `offset` bytes into its buffer, and returns dst, which the caller frees. */
static inline float *run_conv(xejit_op *op, cl_command_queue queue, const float *src, const float *weights,
                              size_t offset)
{
    const xejit_arg args[] = {XEJIT_ARG_SRC, XEJIT_ARG_WEIGHTS, XEJIT_ARG_DST};
    xejit_memory memories[3];
    size_t bytes = 0;
    for (int i = 0; i < 3; i++) {
        xejit_tensor tensor;
        CHECK_XEJIT(xejit_op_tensor(op, args[i], &tensor));
        bytes = xejit_tensor_bytes(&tensor);
        memories[i] = (xejit_memory){args[i], create_test_buffer(device, bytes + offset, NULL), NULL, offset};
        if (i < 2)
            CHECK_CL(clEnqueueWriteBuffer(queue, memories[i].buffer, CL_TRUE, offset, bytes,
                                          i ? weights : src, 0, NULL, NULL));
    }
    cl_event done;
    CHECK_XEJIT(xejit_op_run(op, queue, memories, 3, NULL, 0, &done));
    float *dst = malloc(bytes);
    CHECK_CL(clEnqueueReadBuffer(queue, memories[2].buffer, CL_TRUE, offset, bytes, dst, 1, &done, NULL));
    clReleaseEvent(done);
    for (int i = 0; i < 3; i++)
        clReleaseMemObject(memories[i].buffer);
    return dst;
}

static inline double expected_output(Shape shape, const float *src, const float *weights, int64_t element)
{
    int64_t output = element % shape.outputs, x = element / shape.outputs % shape.width;
    int64_t image = element / shape.outputs / shape.width;
    double sum = 0;
    for (int64_t tap = 0; tap < shape.taps; tap++) {
        int64_t from = x + tap - shape.taps / 2;
        for (int64_t input = 0; input < shape.inputs && from >= 0 && from < shape.width; input++)
            sum += (double)src[(image * shape.width + from) * shape.inputs + input] *
                   weights[(tap * shape.inputs + input) * shape.outputs + output];
    }
    return sum;
}

/* Creates, runs and checks. */
static inline void check_conv(Shape shape, cl_command_queue queue)
{
    xejit_conv conv = conv_of(shape);
    xejit_op *op;
    CHECK_XEJIT(xejit_conv_create(engine, &conv, NULL, &op));
    float *src = random_floats(xejit_tensor_bytes(&conv.src), 1);
    float *weights = random_floats(xejit_tensor_bytes(&conv.weights), 2);
    float *dst = run_conv(op, queue, src, weights, 0);
    for (int64_t i = 0; i < shape.batch * shape.outputs * shape.width; i++)
        if (!(__builtin_fabs(dst[i] - expected_output(shape, src, weights, i)) < 1e-3))
            ck_abort_msg("element %ld is %g", i, dst[i]);
    free(src);
    free(weights);
    free(dst);
    xejit_op_destroy(op);
}

static inline TCase *engine_test_case(const char *name)
{
    TCase *tests = tcase_create(name);
    tcase_add_checked_fixture(tests, open_engine, close_engine);
    return tests;
}

#endif
