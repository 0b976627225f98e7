/* The runtime's own costs on the first OpenCL device, as one JSON object: what a repeated launch adds to the
 * OpenCL calls that it makes, and whether memory stays flat while a small cache churns. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "xejit/xejit.h"

enum { ROUNDS = 15, LAUNCHES = 200, CREATIONS = 100000, CACHE_BYTES = 1 << 20 };

typedef struct Bench {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    xejit_engine *engine;
    xejit_op *op;
    cl_mem buffer;
    xejit_launch launch;
    cl_kernel kernel;
} Bench;

static void require(int holds, const char *step)
{
    if (!holds) {
        fprintf(stderr, "%s failed: %s\n", step, xejit_last_error());
        exit(1);
    }
}

static xejit_op *create(xejit_engine *engine, int64_t pixels, const xejit_attr *attr)
{
    xejit_conv conv = {.strides = {1}, .dilations = {1}, .pad_begin = {1}, .pad_end = {1}};
    xejit_tensor_init(&conv.src, XEJIT_BF16, 3, (int64_t[]){1, 64, pixels}, "axb");
    xejit_tensor_init(&conv.weights, XEJIT_BF16, 3, (int64_t[]){64, 64, 3}, "xba");
    conv.dst = conv.src;
    xejit_op *op;
    require(xejit_conv_create(engine, &conv, attr, &op) == XEJIT_SUCCESS, "creation");
    return op;
}

static void launch_through_xejit(const Bench *bench)
{
    xejit_memory memories[] = {{.arg = XEJIT_ARG_SRC, .buffer = bench->buffer},
                               {.arg = XEJIT_ARG_WEIGHTS, .buffer = bench->buffer},
                               {.arg = XEJIT_ARG_DST, .buffer = bench->buffer, .offset = 1 << 15}};
    require(xejit_op_run(bench->op, bench->queue, memories, 3, NULL, 0, NULL) == XEJIT_SUCCESS, "a run");
}

static void launch_bare(const Bench *bench)
{
    const xejit_launch *launch = &bench->launch;
    cl_int error = 0;
    for (cl_uint i = 0; i < launch->pointer_count; i++)
        error |= clSetKernelArg(bench->kernel, i, sizeof(cl_mem), &bench->buffer);
    error |= clSetKernelArg(bench->kernel, (cl_uint)launch->pointer_count, launch->struct_bytes,
                            launch->struct_argument);
    size_t local[] = {launch->group_size[0], 1, 1};
    size_t global[] = {local[0] * launch->group_count[0], launch->group_count[1], launch->group_count[2]};
    error |= clEnqueueNDRangeKernel(bench->queue, bench->kernel, 3, NULL, global, local, 0, NULL, NULL);
    require(error == CL_SUCCESS, "a bare launch");
}

/* Lowers `best`, in milliseconds of this thread's CPU time. */
static void time_launches(const Bench *bench, void (*launch)(const Bench *), double *best)
{
    struct timespec start, end;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    for (int i = 0; i < LAUNCHES; i++)
        launch(bench);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    clFinish(bench->queue);
    double each =
        ((double)(end.tv_sec - start.tv_sec) * 1e3 + (double)(end.tv_nsec - start.tv_nsec) / 1e6) / LAUNCHES;
    *best = each < *best ? each : *best;
}

static void measure_launches(Bench *bench)
{
    bench->op = create(bench->engine, 256, NULL);
    require(xejit_op_launch_count(bench->op) == 1 &&
                xejit_op_export(bench->op, 0, &bench->launch) == XEJIT_SUCCESS,
            "finding a single launch");
    const unsigned char *binary = bench->launch.zebin;
    cl_program program = clCreateProgramWithBinary(bench->context, 1, &bench->device,
                                                   &bench->launch.zebin_bytes, &binary, NULL, NULL);
    require(clBuildProgram(program, 0, NULL, NULL, NULL, NULL) == CL_SUCCESS, "loading");
    bench->kernel = clCreateKernel(program, bench->launch.kernel_name, NULL);
    bench->buffer = clCreateBuffer(bench->context, 0, 1 << 16, NULL, NULL);
    double ours = 1e9, bare = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        time_launches(bench, launch_through_xejit, &ours);
        time_launches(bench, launch_bare, &bare);
    }
    printf("{\"launch_ms\": %g, \"bare_ms\": %g, ", ours, bare);
}

static double resident_mebibytes(void)
{
    char text[128] = "", *rest;
    FILE *file = fopen("/proc/self/statm", "r");
    require(file && fgets(text, sizeof text, file), "reading /proc/self/statm");
    fclose(file);
    strtol(text, &rest, 10);
    return strtod(rest, NULL) * (double)sysconf(_SC_PAGESIZE) / (1 << 20);
}

/* Every tenth creation has a chain of post-ops that is no longer cached. */
static void soak(const Bench *bench)
{
    xejit_engine_set_cache_limit(bench->engine, CACHE_BYTES);
    double early = 0;
    for (int i = 0; i < CREATIONS; i++) {
        xejit_attr *attr;
        require(xejit_attr_create(&attr) == XEJIT_SUCCESS, "attributes");
        for (int chain = i / 10 % 400, link = 0; link < 2; link++, chain /= 20)
            xejit_attr_add_eltwise(attr, (xejit_eltwise)(chain % 20), 1, 2, 1);
        xejit_op_destroy(create(bench->engine, 200 + i % 50, attr));
        xejit_attr_destroy(attr);
        early = i == CREATIONS / 10 ? resident_mebibytes() : early;
    }
    xejit_cache_stats stats;
    xejit_engine_cache_stats(bench->engine, &stats);
    printf("\"creations\": %d, \"evictions\": %llu, \"growth_mib\": %g}\n", CREATIONS,
           (unsigned long long)stats.evictions, resident_mebibytes() - early);
}

int main(void)
{
    Bench bench = {0};
    cl_platform_id platform;
    require(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS &&
                clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &bench.device, NULL) == CL_SUCCESS,
            "finding a GPU");
    bench.context = clCreateContext(NULL, 1, &bench.device, NULL, NULL, NULL);
    bench.queue = clCreateCommandQueueWithProperties(bench.context, bench.device, NULL, NULL);
    require(xejit_engine_create(bench.context, bench.device, &bench.engine) == XEJIT_SUCCESS, "the engine");
    measure_launches(&bench);
    soak(&bench);
    return 0;
}
