/* Host-side costs of each case, as one JSON object a line:
 *   xejit-measure create|reshape|run|model REPEATS 'xejit-bench's options and problems' */
#include "input/script.h"
#include "run/operation.h"
#include "xejit/sim.h"

#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_REPEATS = 1000 };

typedef struct Measurement {
    ToolDevice device;
    int repeats;
    bool (*take)(struct Measurement *measurement, const BenchProblem *problem, BenchError *error);
} Measurement;

static double milliseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

/* 0 on any driver but the simulator. */
static double loading_milliseconds(const ToolDevice *device)
{
    cl_ulong nanoseconds = 0;
    if (device->is_simulator)
        clGetDeviceInfo(device->device, CL_DEVICE_LOAD_TIME_XEJIT, sizeof nanoseconds, &nanoseconds, NULL);
    return (double)nanoseconds * 1e-6;
}

static double status_mebibytes(const char *field)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    double found = NAN;
    while (status && fgets(line, sizeof line, status))
        if (!strncmp(line, field, strlen(field)))
            found = strtod(line + strlen(field), NULL) / 1024;
    if (status)
        fclose(status);
    return found;
}

/* Gives free memory back and restarts the kernel's high-water mark. Returns what is resident. */
static double restart_peak_memory(void)
{
    malloc_trim(0);
    FILE *control = fopen("/proc/self/clear_refs", "w");
    if (control) {
        fputs("5", control);
        fclose(control);
    }
    return status_mebibytes("VmRSS:");
}

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, compare_reals);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static void begin_line(const BenchProblem *problem, const xejit_op *op)
{
    printf("{\"problem\": \"%s", problem->options);
    for (const char *at = problem->text; *at; at++)
        if (*at != '"' && *at != '\\')
            putchar(*at);
    printf("\", \"implementation\": \"%s\"", xejit_op_name(op));
}

/* The thread's CPU time, less the simulator's loading. */
static bool time_creation(const ToolDevice *device, xejit_engine *engine, const BenchProblem *problem,
                          xejit_op **op, double *time, BenchError *error)
{
    double loading = loading_milliseconds(device), start = milliseconds(CLOCK_THREAD_CPUTIME_ID);
    bool created = bench_create_op(engine, problem, op, error);
    *time = milliseconds(CLOCK_THREAD_CPUTIME_ID) - start;
    *time -= loading_milliseconds(device) - loading;
    return created;
}

/* Each time on a new engine, so with nothing cached. The first, untimed, gives the memory. */
static bool measure_creation(Measurement *measurement, const BenchProblem *problem, BenchError *error)
{
    const ToolDevice *device = &measurement->device;
    double times[MAX_REPEATS + 1], peak = 0;
    for (int i = 0; i <= measurement->repeats; i++) {
        xejit_engine *engine;
        xejit_op *op = NULL;
        if (!bench_succeeds(xejit_engine_create(device->context, device->device, &engine), error))
            return false;
        double resident = i == 0 ? restart_peak_memory() : 0;
        bool created = time_creation(device, engine, problem, &op, &times[i], error);
        if (i == 0)
            peak = status_mebibytes("VmHWM:") - resident;
        if (created && i == measurement->repeats)
            begin_line(problem, op);
        xejit_op_destroy(op);
        xejit_engine_destroy(engine);
        if (!created)
            return false;
    }
    printf(", \"ms\": %.5f, \"first_ms\": %.5f, \"peak_mib\": %.3f}\n",
           median(times + 1, measurement->repeats), times[0], peak);
    return true;
}

/* After the problem itself, the same with each next batch size. */
static bool measure_new_shapes(Measurement *measurement, const BenchProblem *problem, BenchError *error)
{
    double times[MAX_REPEATS + 1];
    BenchProblem next = *problem;
    for (int i = 0; i <= measurement->repeats; i++, next.sizes.mb++) {
        xejit_op *op = NULL;
        if (!bench_derive_tensors(&next, error) ||
            !time_creation(&measurement->device, measurement->device.engine, &next, &op, &times[i], error))
            return false;
        if (i == measurement->repeats)
            begin_line(problem, op);
        xejit_op_destroy(op);
    }
    printf(", \"ms\": %.5f}\n", median(times + 1, measurement->repeats));
    return true;
}

enum { MEM_ALLOW_UNRESTRICTED_SIZE_INTEL = 1 << 23 };

typedef struct Operands {
    xejit_op *op;
    cl_command_queue queue;
    xejit_memory memories[BENCH_ARG_COUNT];
    size_t count, bytes;
} Operands;

static bool add_buffer(Operands *operands, const ToolDevice *device, const BenchProblem *problem, int arg,
                       bool filled, BenchError *error)
{
    static const unsigned char small_number = 0x3C; /* in every float type */
    xejit_tensor tensor;
    if (!bench_placed_tensor(problem, operands->op, arg, &tensor, error))
        return false;
    size_t bytes = xejit_tensor_bytes(&tensor);
    cl_int status;
    cl_mem buffer = clCreateBuffer(device->context, MEM_ALLOW_UNRESTRICTED_SIZE_INTEL, bytes, NULL, &status);
    if (buffer)
        operands->memories[operands->count++] = (xejit_memory){.arg = (xejit_arg)arg, .buffer = buffer};
    if (buffer && filled) {
        status = clEnqueueFillBuffer(operands->queue, buffer, &small_number, 1, 0, bytes, 0, NULL, NULL);
        operands->bytes += bytes;
    }
    return status == CL_SUCCESS ||
           bench_fail(error, BENCH_FAILED, "a buffer failed with OpenCL error %d", status);
}

static bool launch(const Operands *operands, bool timing_only, BenchError *error)
{
    double modelled;
    if (timing_only)
        return bench_succeeds(
            xejit_op_time(operands->op, operands->queue, operands->memories, operands->count, &modelled),
            error);
    return bench_succeeds(xejit_op_run(operands->op, operands->queue, operands->memories, operands->count,
                                       NULL, 0, NULL),
                          error) &&
           (clFinish(operands->queue) == CL_SUCCESS || bench_fail(error, BENCH_FAILED, "the launch failed"));
}

/* A launch's least wall time and mean CPU time, and the process's peak memory beyond the buffers that were
 * filled.
 */
static bool measure_launches(Measurement *measurement, const BenchProblem *problem, bool timing_only,
                             BenchError *error)
{
    ToolDevice *device = &measurement->device;
    Operands operands = {.queue = timing_only ? tool_create_queue(device, true, 0)
                                              : clCreateCommandQueueWithProperties(
                                                    device->context, device->device, NULL, NULL)};
    if (!operands.queue)
        return bench_fail(error, BENCH_FAILED, "cannot create a queue");
    restart_peak_memory();
    bool ok = bench_create_op(device->engine, problem, &operands.op, error);
    for (int arg = 0; ok && arg < BENCH_ARG_COUNT; arg++)
        ok = !problem->tensors[arg].type || add_buffer(&operands, device, problem, arg, !timing_only, error);
    double wall = INFINITY, cpu = 0;
    for (int i = 0; ok && i < measurement->repeats; i++) {
        double wall_start = milliseconds(CLOCK_MONOTONIC), cpu_start = milliseconds(CLOCK_PROCESS_CPUTIME_ID);
        ok = launch(&operands, timing_only, error);
        wall = fmin(wall, milliseconds(CLOCK_MONOTONIC) - wall_start);
        cpu += (milliseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start) / measurement->repeats;
    }
    if (ok) {
        begin_line(problem, operands.op);
        printf(", \"ms\": %.4f, \"cpu_ms\": %.4f, \"peak_mib\": %.1f}\n", wall, cpu,
               status_mebibytes("VmHWM:") - (double)operands.bytes / (1 << 20));
    }
    for (size_t i = 0; i < operands.count; i++)
        clReleaseMemObject(operands.memories[i].buffer);
    xejit_op_destroy(operands.op);
    clReleaseCommandQueue(operands.queue);
    return ok;
}

static bool measure_execution(Measurement *measurement, const BenchProblem *problem, BenchError *error)
{
    return measure_launches(measurement, problem, false, error);
}

static bool measure_modelling(Measurement *measurement, const BenchProblem *problem, BenchError *error)
{
    return measure_launches(measurement, problem, true, error);
}

static bool visit(void *context, const BenchCase *item, BenchError *error)
{
    Measurement *measurement = context;
    if (item->flaw)
        *error = *item->flaw;
    return (!item->flaw && measurement->take(measurement, item->problem, error)) ||
           bench_fail_in(error, "%s", item->repro);
}

int main(int argc, char **argv)
{
    static bool (*const modes[])(Measurement *, const BenchProblem *, BenchError *) = {
        measure_creation, measure_new_shapes, measure_execution, measure_modelling};
    int mode = argc == 4 ? bench_find_word(argv[1], "create|reshape|run|model") : -1;
    int64_t repeats = 0;
    BenchError error = {0};
    if (mode < 0 || !bench_parse_integer(argv[2], 1, MAX_REPEATS, &repeats, &error)) {
        fprintf(stderr, "usage: %s create|reshape|run|model REPEATS 'OPTIONS AND PROBLEMS'\n", argv[0]);
        return 2;
    }
    Measurement measurement = {.repeats = (int)repeats, .take = modes[mode]};
    if (!tool_open_device(&measurement.device, &(ToolDeviceChoice){0})) {
        fprintf(stderr, "%s: %s\n", argv[0], measurement.device.error);
        return 1;
    }
    /* Else the tools would fall back on the simulator, and its times would pass for the driver's. */
    bool ok = !(getenv("XEJIT_PEER_IDLE_DRIVER") && measurement.device.is_simulator) ||
              bench_fail(&error, BENCH_FAILED, "Intel's driver offers no supported GPU");
    ok = ok && bench_run_text(argv[3], visit, &measurement, &error);
    if (!ok)
        fprintf(stderr, "%s: %s\n", argv[0], error.message);
    tool_close_device(&measurement.device);
    return !ok;
}
