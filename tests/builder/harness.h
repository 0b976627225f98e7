/* A builder, and a buffer to run its kernel on. */
#ifndef XEJIT_TESTS_BUILDER_HARNESS_H
#define XEJIT_TESTS_BUILDER_HARNESS_H

#include <math.h>
#include <string.h>

#include "support/check_main.h"
#include "support/gpu.h"
#include "support/opencl.h"
#include "xejit/builder.h"

enum { THREADS = 4, WORDS = 8192 };

static const xejit_value unmasked = {0};
static xejit_builder *b;
static union {
    int32_t integers[WORDS];
    int64_t longs[WORDS / 2];
    float floats[WORDS];
    int8_t bytes[4 * WORDS];
} memory;

static inline void start_for(const char *hw, int threads)
{
    xejit_kernel_shape shape = {hw, "test", 128, threads, 1, 4, 1024};
    xejit_builder_destroy(b);
    ck_assert_int_eq(xejit_builder_create(&shape, &b), XEJIT_SUCCESS);
}

static inline void start(void)
{
    start_for(test_hw(), THREADS);
    memset(&memory, 0, sizeof memory);
}

static inline void stop(void)
{
    xejit_builder_destroy(b);
    b = NULL;
}

static inline xejit_value with(xejit_value left, xejit_operator operation, int right)
{
    return xejit_build_compute(b, left, operation, xejit_build_int(b, right));
}

static inline xejit_value at(xejit_value offset)
{
    return xejit_build_compute(b, xejit_build_pointer(b, 0), XEJIT_PLUS, offset);
}

static inline void only_in_thread_zero(void)
{
    xejit_build_if(b, with(xejit_build_index(b, XEJIT_THREAD), XEJIT_EQUAL, 0));
}

/* One work-group, on `memory`, with scalars 0 and 2. */
static inline void run_with(int32_t scalar, int64_t wide_scalar)
{
    const void *zebin;
    const char *assembly;
    size_t bytes, size = xejit_builder_group_size(b);
    ck_assert_msg(xejit_builder_finish(b, &zebin, &bytes, &assembly) == XEJIT_SUCCESS, "%s",
                  xejit_last_error());
    ck_assert_ptr_nonnull(strstr(assembly, "EOT"));
    TestDevice device = open_test_device(NULL);
    const unsigned char *binary = zebin;
    cl_program program =
        clCreateProgramWithBinary(device.context, 1, &device.id, &bytes, &binary, NULL, NULL);
    CHECK_CL(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "test", NULL);
    cl_mem buffer = create_test_buffer(device, sizeof memory, &memory);
    CHECK_CL(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    int64_t scalars[] = {scalar, wide_scalar};
    CHECK_CL(clSetKernelArg(kernel, 1, sizeof scalars, scalars));
    CHECK_CL(clEnqueueNDRangeKernel(device.queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL));
    read_test_buffer(device, buffer, sizeof memory, &memory);
    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    close_test_device(device);
}

static inline void run(int32_t scalar)
{
    run_with(scalar, 0);
}

static inline void multiply_in_pairs(int rows, int own_rows)
{
    xejit_build_pair_mma(b, xejit_build_variable(b, XEJIT_F32, rows * 8),
                         xejit_build_variable(b, XEJIT_F16, own_rows * 16),
                         xejit_build_variable(b, XEJIT_F16, 128));
}

#endif
