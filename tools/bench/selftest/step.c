#include "selftest/step.h"

#include "run/case.h"
#include "run/operation.h"
#include "text.h"
#include "types.h"

#include <math.h>

enum { TIMED_RUNS = 10, DEVICE_IP_VERSION_INTEL = 0x4250 };

typedef struct Launch {
    ToolDevice *device;
    BenchOutcome *outcome;
    xejit_builder *builder;
    cl_command_queue queue;
    cl_program program;
    cl_kernel kernel;
    cl_mem buffers[2];
    cl_int status;
} Launch;

int bench_probe_input(int index)
{
    return (int)(((uint32_t)index + 1) * 2654435761U >> 8) % 201 - 100;
}

static bool called(Launch *launch, const char *call)
{
    return launch->status == CL_SUCCESS || bench_fail(&launch->outcome->error, BENCH_FAILED,
                                                      "%s failed with OpenCL error %d", call, launch->status);
}

#define CALL(launch, function, ...) ((launch)->status = function(__VA_ARGS__), called(launch, #function))
#define CREATE(launch, object, function, ...) \
    ((launch)->object = function(__VA_ARGS__, &(launch)->status), called(launch, #function))

static bool load_kernel(Launch *launch, const BenchProbe *probe)
{
    ToolDevice *device = launch->device;
    BenchError *error = &launch->outcome->error;
    xejit_kernel_shape shape = {.hw = xejit_engine_hw(device->engine),
                                .name = "probe",
                                .registers = probe->registers ? probe->registers : 128,
                                .threads = probe->threads ? probe->threads : 1,
                                .pointers = 2,
                                .scalars = 1,
                                .slm_bytes = probe->slm_bytes};
    if (!bench_succeeds(xejit_builder_create(&shape, &launch->builder), error))
        return false;
    xejit_builder *builder = launch->builder;
    probe->build(&(BenchProbeKernel){probe, shape.hw, builder, xejit_build_pointer(builder, 0),
                                     xejit_build_pointer(builder, 1),
                                     xejit_build_scalar(builder, 0, XEJIT_S32)});
    const void *zebin;
    size_t bytes;
    if (!bench_succeeds(xejit_builder_finish(builder, &zebin, &bytes, NULL), error))
        return false;
    const unsigned char *binary = zebin;
    return CREATE(launch, program, clCreateProgramWithBinary, device->context, 1, &device->device, &bytes,
                  &binary, NULL) &&
           CALL(launch, clBuildProgram, launch->program, 1, &device->device, NULL, NULL, NULL) &&
           CREATE(launch, kernel, clCreateKernel, launch->program, shape.name);
}

static bool pass_buffer(Launch *launch, cl_uint position, xejit_type type)
{
    float values[BENCH_PROBE_ELEMENTS], elements[BENCH_PROBE_ELEMENTS];
    for (int i = 0; i < BENCH_PROBE_ELEMENTS; i++)
        values[i] = (float)(position ? BENCH_UNTOUCHED : bench_probe_input(i));
    bench_store(type, elements, 1, values, BENCH_PROBE_ELEMENTS);
    return CREATE(launch, buffers[position], clCreateBuffer, launch->device->context, CL_MEM_COPY_HOST_PTR,
                  BENCH_PROBE_ELEMENTS * bench_types[type].bytes, elements) &&
           CALL(launch, clSetKernelArg, launch->kernel, position, sizeof(cl_mem), &launch->buffers[position]);
}

/* Keeps the least time. */
static bool launch_once(Launch *launch, const BenchProbe *probe)
{
    size_t groups = probe->groups ? (size_t)probe->groups : 1;
    size_t local[3] = {xejit_builder_group_size(launch->builder), 1, 1};
    size_t global[3] = {local[0] * groups, groups, groups};
    cl_event done;
    if (!CALL(launch, clEnqueueNDRangeKernel, launch->queue, launch->kernel, 3, NULL, global, local, 0, NULL,
              &done))
        return false;
    cl_ulong start = 0, end = 0;
    bool ran =
        CALL(launch, clWaitForEvents, 1, &done) &&
        CALL(launch, clGetEventProfilingInfo, done, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL) &&
        CALL(launch, clGetEventProfilingInfo, done, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    clReleaseEvent(done);
    launch->outcome->milliseconds = fmin(launch->outcome->milliseconds, (double)(end - start) / 1e6);
    return ran;
}

static bool run_probe(Launch *launch, const BenchProbe *probe)
{
    BenchOutcome *outcome = launch->outcome;
    const cl_int argument = BENCH_PROBE_ARGUMENT;
    float elements[BENCH_PROBE_ELEMENTS];
    launch->queue = tool_create_queue(launch->device, false, 0);
    if (!launch->queue)
        return bench_fail(&outcome->error, BENCH_FAILED, "%s", launch->device->error);
    outcome->milliseconds = INFINITY;
    bool ran = load_kernel(launch, probe) && pass_buffer(launch, 0, probe->input) &&
               pass_buffer(launch, 1, probe->output) &&
               CALL(launch, clSetKernelArg, launch->kernel, 2, sizeof argument, &argument) &&
               launch_once(launch, probe) &&
               CALL(launch, clEnqueueReadBuffer, launch->queue, launch->buffers[1], CL_TRUE, 0,
                    BENCH_PROBE_ELEMENTS * bench_types[probe->output].bytes, elements, 0, NULL, NULL);
    if (ran)
        bench_load(probe->output, elements, 1, outcome->values, BENCH_PROBE_ELEMENTS);
    /* The simulator's second run finds L3 warm, and further ones would take the same time. */
    for (int run = 1; ran && run < (launch->device->is_simulator ? 2 : TIMED_RUNS); run++)
        ran = launch_once(launch, probe);
    return ran;
}

static void release_launch(Launch *launch)
{
    for (size_t i = 0; i < BENCH_COUNT(launch->buffers); i++)
        if (launch->buffers[i])
            clReleaseMemObject(launch->buffers[i]);
    if (launch->kernel)
        clReleaseKernel(launch->kernel);
    if (launch->program)
        clReleaseProgram(launch->program);
    if (launch->queue)
        clReleaseCommandQueue(launch->queue);
    xejit_builder_destroy(launch->builder);
}

static bool run_case(void *context, const BenchCase *item, BenchError *error)
{
    Launch *launch = context;
    if (item->flaw)
        return bench_bad_input(error, "%s", item->flaw->message);
    BenchSettings settings = *item->settings;
    settings.fixed_runs = TIMED_RUNS;
    BenchResult result;
    bench_run_case(launch->device, &settings, item->problem, stdout, &result);
    launch->outcome->milliseconds = result.least_time;
    return result.status == BENCH_PASSED ||
           bench_fail(error, BENCH_FAILED, "%s%s", result.tally.errors ? "wrong answer, with " : "",
                      result.cause.message[0] ? result.cause.message : "the case tells nothing");
}

static void describe_device(const ToolDevice *device, BenchOutcome *outcome)
{
    char name[256] = "", driver[256] = "";
    cl_uint version = 0, eus = 0, megahertz = 0;
    clGetDeviceInfo(device->device, CL_DEVICE_NAME, sizeof name, name, NULL);
    clGetDeviceInfo(device->device, CL_DRIVER_VERSION, sizeof driver, driver, NULL);
    clGetDeviceInfo(device->device, DEVICE_IP_VERSION_INTEL, sizeof version, &version, NULL);
    clGetDeviceInfo(device->device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof eus, &eus, NULL);
    clGetDeviceInfo(device->device, CL_DEVICE_MAX_CLOCK_FREQUENCY, sizeof megahertz, &megahertz, NULL);
    outcome->is_simulator = device->is_simulator;
    BENCH_APPEND(outcome->hw, "%s", xejit_engine_hw(device->engine));
    BENCH_APPEND(outcome->description, "%s; %s, IP version 0x%x, %u EUs at %u MHz, driver %s", name,
                 outcome->hw, version, eus, megahertz, driver);
}

void bench_run_step(const BenchStep *step, const ToolDeviceChoice *choice, BenchOutcome *outcome)
{
    ToolDevice device;
    Launch launch = {.device = &device, .outcome = outcome};
    if (!tool_open_device(&device, choice))
        bench_set_error(&outcome->error, BENCH_FAILED, "%s", device.error);
    else if (!step)
        describe_device(&device, outcome);
    else if (step->command)
        bench_run_text(step->command, run_case, &launch, &outcome->error);
    else
        run_probe(&launch, &step->probe);
    release_launch(&launch);
    tool_close_device(&device);
    outcome->has_finished = true;
}
