/* The first OpenCL device, which under ctest is the simulator, for Check tests. */
#ifndef XEJIT_TESTS_SUPPORT_OPENCL_H
#define XEJIT_TESTS_SUPPORT_OPENCL_H

#include "xejit/sim.h"

#include <check.h>

#define CHECK_CL(call) ck_assert_int_eq(call, CL_SUCCESS)

typedef struct TestDevice {
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
} TestDevice;

/* `properties` are the queue's, and may be NULL. */
static inline TestDevice open_test_device(const cl_queue_properties *properties)
{
    TestDevice device;
    cl_platform_id platform;
    cl_int status;
    CHECK_CL(clGetPlatformIDs(1, &platform, NULL));
    CHECK_CL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device.id, NULL));
    device.context = clCreateContext(NULL, 1, &device.id, NULL, NULL, &status);
    CHECK_CL(status);
    device.queue = clCreateCommandQueueWithProperties(device.context, device.id, properties, &status);
    CHECK_CL(status);
    return device;
}

static inline void close_test_device(TestDevice device)
{
    CHECK_CL(clReleaseCommandQueue(device.queue));
    CHECK_CL(clReleaseContext(device.context));
}

/* `contents` may be NULL. */
static inline cl_mem create_test_buffer(TestDevice device, size_t bytes, const void *contents)
{
    const cl_mem_flags unrestricted_size = 1 << 23; /* Intel's, for 4 GiB on XeHPG */
    cl_int status;
    cl_mem buffer = clCreateBuffer(device.context, unrestricted_size | (contents ? CL_MEM_COPY_HOST_PTR : 0),
                                   bytes, (void *)contents, &status);
    CHECK_CL(status);
    return buffer;
}

static inline void read_test_buffer(TestDevice device, cl_mem buffer, size_t bytes, void *contents)
{
    CHECK_CL(clEnqueueReadBuffer(device.queue, buffer, CL_TRUE, 0, bytes, contents, 0, NULL, NULL));
}

#endif
