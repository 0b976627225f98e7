/* What the examples share: the first OpenCL device that xejit supports, and bf16. With no Intel GPU, run them
 * with OCL_ICD_VENDORS=PREFIX/share/xejit/xejit-sim.icd. */
#ifndef EXAMPLES_COMMON_H
#define EXAMPLES_COMMON_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xejit/builder.h>

static inline void require(int holds, const char *failure)
{
    if (!holds) {
        fprintf(stderr, "%s\n", failure);
        exit(1);
    }
}

static inline void check(xejit_status status)
{
    require(status == XEJIT_SUCCESS, xejit_last_error());
}

typedef struct Gpu {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    xejit_engine *engine;
} Gpu;

static inline Gpu open_gpu(void)
{
    cl_platform_id platforms[8];
    cl_uint count = 0;
    Gpu gpu = {0};
    clGetPlatformIDs(8, platforms, &count);
    cl_int error = CL_DEVICE_NOT_FOUND;
    for (cl_uint i = 0; i < count && i < 8 && error != CL_SUCCESS; i++)
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &gpu.device, NULL) == CL_SUCCESS &&
            xejit_device_check(gpu.device) == XEJIT_SUCCESS)
            gpu.context = clCreateContext(NULL, 1, &gpu.device, NULL, NULL, &error);
    require(error == CL_SUCCESS,
            "no supported GPU: set OCL_ICD_VENDORS to xejit-sim.icd to use the simulator");
    gpu.queue = clCreateCommandQueueWithProperties(gpu.context, gpu.device, NULL, &error);
    require(error == CL_SUCCESS, "no queue");
    check(xejit_engine_create(gpu.context, gpu.device, &gpu.engine));
    return gpu;
}

static inline void close_gpu(Gpu gpu)
{
    xejit_engine_destroy(gpu.engine);
    clReleaseCommandQueue(gpu.queue);
    clReleaseContext(gpu.context);
}

/* Finishes a kernel of your own, and loads it. */
static inline cl_kernel load_kernel(Gpu gpu, xejit_builder *builder, const char *name)
{
    const void *zebin;
    size_t bytes;
    check(xejit_builder_finish(builder, &zebin, &bytes, NULL));
    const unsigned char *binary = zebin;
    cl_int error;
    cl_program program =
        clCreateProgramWithBinary(gpu.context, 1, &gpu.device, &bytes, &binary, NULL, &error);
    require(error == CL_SUCCESS && clBuildProgram(program, 0, NULL, NULL, NULL, NULL) == CL_SUCCESS,
            "the driver refused the kernel");
    cl_kernel kernel = clCreateKernel(program, name, &error);
    require(error == CL_SUCCESS, "the program lacks the kernel");
    clReleaseProgram(program);
    return kernel;
}

static inline cl_mem upload(Gpu gpu, void *data, size_t bytes)
{
    cl_int error;
    cl_mem buffer = clCreateBuffer(gpu.context, CL_MEM_COPY_HOST_PTR, bytes, data, &error);
    require(error == CL_SUCCESS, "no device memory");
    return buffer;
}

static inline void download(Gpu gpu, cl_mem buffer, void *data, size_t bytes)
{
    require(clEnqueueReadBuffer(gpu.queue, buffer, CL_TRUE, 0, bytes, data, 0, NULL, NULL) == CL_SUCCESS,
            "the read failed");
}

/* Small whole numbers, so that every sum is exact. */
static inline float sample(int index)
{
    return (float)(index * 7 % 11 - 5);
}

static inline void fill_bf16(uint16_t *values, int count)
{
    for (int i = 0; i < count; i++) {
        float value = sample(i);
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        values[i] = (uint16_t)(bits >> 16);
    }
}

#endif
