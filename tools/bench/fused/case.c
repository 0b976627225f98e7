#include "fused/case.h"

#include "run/bindings.h"
#include "runtime/engine.h"
#include "runtime/error.h"

enum { GUARD = 256, PRINTED_MISMATCHES = 10 };

/* The arrays are by argument. An image is a whole buffer on the host, with poison around its elements. */
typedef struct Run {
    Job *job;
    ToolDevice *device;
    const BenchSettings *settings;
    const FusedCase *item;
    FILE *out;
    FusedResult *result;
    FusedProblem problem;
    xejit_op *op;
    BenchBindings bound;
    char *images[BENCH_ARG_COUNT]; /* before a run */
    BenchError error;
} Run;

#define FAIL(run, ...) job_fail((run)->job, XEJIT_INTERNAL_ERROR, __VA_ARGS__)

static void require(Run *run, bool has_succeeded)
{
    if (!has_succeeded)
        job_fail(run->job, run->error.kind == BENCH_NO_MEMORY ? XEJIT_OUT_OF_MEMORY : XEJIT_OPENCL_ERROR,
                 "%s", run->error.message);
}

/* ---- Memory ---- */

static void allocate(Run *run, int arg, size_t before, size_t bytes)
{
    BenchBuffer *buffer = &run->bound.buffers[arg];
    *buffer = (BenchBuffer){.device = run->device,
                            .queue = run->bound.queue,
                            .memory = {.arg = (xejit_arg)arg, .offset = before},
                            .size = before + (bytes ? bytes : 1)};
    require(run, bench_allocate_on_device(buffer, run->settings->uses_usm, &run->error));
    run->bound.memories[run->bound.memory_count++] = buffer->memory;
}

static void upload(Run *run, int arg)
{
    const BenchBuffer *buffer = &run->bound.buffers[arg];
    if (!run->images[arg]) {
        int position = arg - XEJIT_ARG_TENSOR;
        /* All ones are a NaN in every floating-point type, but a likely result in an integer one. */
        int poison = position < 0 || is_integer_type(run->problem.layouts[position].type) ? 0xa5 : 0xff;
        run->images[arg] = memset(job_alloc(run->job, buffer->size), poison, buffer->size);
        if (position >= 0)
            fill_fused_tensor(&run->problem, position, run->images[arg] + buffer->memory.offset);
    }
    require(run, bench_copy_with_host(buffer, true, 0, buffer->size, run->images[arg], &run->error));
}

/* Inputs have no guards, so that the simulator sees a read past either end. A run that is only timed there
 * needs just the values that decide its addresses. */
static void prepare(Run *run, bool timing_only, uint64_t shuffle_seed)
{
    const FusedProblem *problem = &run->problem;
    bench_release_bindings(&run->bound);
    run->bound.queue = tool_create_queue(run->device, timing_only, shuffle_seed);
    if (!run->bound.queue)
        FAIL(run, "%s", run->device->error);
    for (int i = 0; i < problem->graph->view_count; i++) {
        const FusedTensor *tensor = &problem->tensors[i];
        size_t guard = tensor->is_stored ? GUARD : 0;
        allocate(run, XEJIT_ARG_TENSOR + i,
                 guard + (size_t)(tensor->offset * element_bytes(problem->layouts[i].type)),
                 xejit_tensor_bytes(&problem->layouts[i]) + guard);
        if (!timing_only || tensor->steers)
            upload(run, XEJIT_ARG_TENSOR + i);
    }
    if (problem->graph->reports_faults) {
        allocate(run, XEJIT_ARG_FAULT, GUARD, sizeof(int32_t) + GUARD);
        upload(run, XEJIT_ARG_FAULT);
    }
}

static void launch(Run *run)
{
    cl_event done;
    pass_on(run->job, xejit_op_run(run->op, run->bound.queue, run->bound.memories, run->bound.memory_count,
                                   NULL, 0, &done));
    cl_int status = clWaitForEvents(1, &done);
    clReleaseEvent(done);
    if (status != CL_SUCCESS)
        FAIL(run, "the launch failed with OpenCL error %d", status);
}

static const char *name_of(const Run *run, int arg)
{
    return arg == XEJIT_ARG_FAULT ? "the fault flag" : run->problem.tensors[arg - XEJIT_ARG_TENSOR].name;
}

/* Fails on a byte that has changed in a guard or an input. */
static char *download(Run *run, int arg)
{
    const BenchBuffer *buffer = &run->bound.buffers[arg];
    char *image = job_alloc(run->job, buffer->size);
    require(run, bench_copy_with_host(buffer, false, 0, buffer->size, image, &run->error));
    bool is_output = arg == XEJIT_ARG_FAULT || run->problem.tensors[arg - XEJIT_ARG_TENSOR].is_stored;
    for (size_t i = 0; i < buffer->size; i++) {
        if (is_output && i == buffer->memory.offset)
            i = buffer->size - GUARD;
        if (image[i] != run->images[arg][i])
            FAIL(run, "a write %s %s, at byte %td", is_output ? "outside" : "to the input", name_of(run, arg),
                 (ptrdiff_t)(i - buffer->memory.offset));
    }
    return image;
}

/* Returns the images after the run. */
static char **execute(Run *run, uint64_t shuffle_seed)
{
    prepare(run, false, shuffle_seed);
    launch(run);
    char **images = JOB_NEW(run->job, char *, BENCH_ARG_COUNT);
    for (size_t i = 0; i < run->bound.memory_count; i++)
        images[run->bound.memories[i].arg] = download(run, (int)run->bound.memories[i].arg);
    return images;
}

/* ---- Checking ---- */

static void check_fault_flag(Run *run, const Expected *expected, const char *image)
{
    int64_t flag = read_element(XEJIT_S32, image + GUARD);
    bool is_unchanged = flag == read_element(XEJIT_S32, run->images[XEJIT_ARG_FAULT] + GUARD);
    if (is_unchanged && expected->must_fault)
        FAIL(run, "an index is out of range, and the fault flag is not set");
    if (!is_unchanged && (flag != 1 || !expected->may_fault))
        FAIL(run, "the fault flag became %d%s", (int)flag, flag == 1 ? ", and no index is out of range" : "");
}

static void check(Run *run, char *const *images)
{
    const FusedProblem *problem = &run->problem;
    const BenchBuffer *buffers = &run->bound.buffers[XEJIT_ARG_TENSOR];
    void *before[XEJIT_MAX_FUSED_TENSORS];
    for (int i = 0; i < problem->graph->view_count; i++)
        before[i] = run->images[XEJIT_ARG_TENSOR + i] + buffers[i].memory.offset;
    Expected expected = expect_fused(run->job, problem, before);
    for (int i = 0; i < problem->graph->view_count; i++)
        if (problem->tensors[i].is_stored)
            compare_fused(problem, &expected, i, images[XEJIT_ARG_TENSOR + i] + buffers[i].memory.offset,
                          &run->result->tally, run->out,
                          run->settings->verbosity >= 99 ? INT64_MAX : PRINTED_MISMATCHES);
    if (run->result->tally.errors)
        FAIL(run, "wrong results");
    if (problem->graph->reports_faults)
        check_fault_flag(run, &expected, images[XEJIT_ARG_FAULT]);
}

/* The simulator runs the work-groups in another order. */
static void check_repeatable(Run *run, char *const *first)
{
    char *const *second = execute(run, run->settings->shuffle_seed + 1);
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++)
        if (first[arg] && memcmp(first[arg], second[arg], run->bound.buffers[arg].size) != 0)
            FAIL(run, "the bits of %s change from run to run", name_of(run, arg));
}

/* ---- Timing ---- */

static double time_run(Run *run)
{
    xejit_memory memories[BENCH_ARG_COUNT];
    double milliseconds;
    bench_next_memories(&run->bound.cold_cache, run->bound.buffers, run->bound.memories,
                        run->bound.memory_count, memories);
    pass_on(run->job,
            xejit_op_time(run->op, run->bound.queue, memories, run->bound.memory_count, &milliseconds));
    return milliseconds;
}

/* An untimed run leaves the caches, and a GPU's clock, as a loop of runs finds them. */
static void warm_up(Run *run)
{
    prepare(run, run->device->is_simulator, 0);
    require(run, bench_create_cold_cache(&run->bound.cold_cache, run->settings->cold_cache,
                                         run->bound.buffers, &run->error));
    /* On the simulator the one cold copy starts empty, and a gather would find every index to be 0. */
    for (int i = 0;
         i < run->problem.graph->view_count && run->bound.cold_cache.copies && run->device->is_simulator;
         i++) {
        int arg = XEJIT_ARG_TENSOR + i;
        if (run->problem.tensors[i].steers)
            require(run, bench_copy_with_host(&run->bound.cold_cache.stacks[arg], true, 0,
                                              run->bound.buffers[arg].size, run->images[arg], &run->error));
    }
    launch(run);
}

static void measure(Run *run)
{
    FusedResult *result = run->result;
    warm_up(run);
    double start = bench_milliseconds(), total = 0;
    do {
        double time = time_run(run);
        result->least_time = result->timed_runs++ ? fmin(result->least_time, time) : time;
        total += time;
    } while (!bench_has_timed_enough(run->device, run->settings, result->timed_runs, start));
    result->mean_time = total / (double)result->timed_runs;
    result->bytes = fused_bytes_moved(run->job, &run->problem);
}

static void explain(Run *run)
{
    if (!run->device->is_simulator)
        job_fail(run->job, XEJIT_INVALID_ARGUMENT,
                 "--profile and --trace need the simulator: add --engine=sim");
    warm_up(run);
    bench_start_explaining(run->settings);
    time_run(run);
}

/* ---- The case ---- */

static void create_and_run(Job *job, void *context)
{
    Run *run = context;
    FusedResult *result = run->result;
    const BenchSettings *settings = run->settings;
    BenchMode mode = settings->mode;
    read_fused_problem(job, run->item->source, run->item->text, run->item->words, &run->problem);
    result->status = BENCH_LISTED;
    if (mode == BENCH_MODE_LIST)
        return;
    double start = bench_milliseconds();
    run->op = create_fused_op(job, run->device->engine, &run->problem);
    result->create_time = bench_milliseconds() - start;
    result->launches = xejit_op_launch_count(run->op);
    if (settings->verbosity >= 5)
        fprintf(run->out, "kernels:\n%s", xejit_op_describe(run->op));
    fflush(run->out);
    result->status = mode == BENCH_MODE_INIT                                 ? BENCH_INITIALIZED
                     : mode == BENCH_MODE_RUN || mode == BENCH_MODE_SIMULATE ? BENCH_EXECUTED
                                                                             : BENCH_PASSED;
    bool checks = mode == BENCH_MODE_CHECK || mode == BENCH_MODE_CHECK_PERF;
    if (checks || mode == BENCH_MODE_BITWISE || result->status == BENCH_EXECUTED) {
        char *const *images = execute(run, settings->shuffle_seed);
        if (checks)
            check(run, images);
        if (mode == BENCH_MODE_BITWISE || (checks && run->item->runs_twice))
            check_repeatable(run, images);
    }
    if (mode == BENCH_MODE_PERF || mode == BENCH_MODE_FAST_PERF || mode == BENCH_MODE_CHECK_PERF)
        measure(run);
    if (settings->profiles || settings->trace_file)
        explain(run);
}

FusedResult run_fused_case(ToolDevice *device, const BenchSettings *settings, const FusedCase *item,
                           FILE *out)
{
    Job job = {0};
    FusedResult result = {0};
    Run run = {&job, device, settings, item, out, .result = &result};
    int cores = device->engine ? device->engine->cores : 0;
    xejit_status status = job_try(&job, create_and_run, &run);
    if (status != XEJIT_SUCCESS) {
        result.status = status == XEJIT_INVALID_ARGUMENT ? BENCH_INVALID_ARGUMENTS
                        : status == XEJIT_UNIMPLEMENTED  ? BENCH_STATUS_UNIMPLEMENTED
                        : status == XEJIT_OUT_OF_MEMORY  ? BENCH_SKIPPED
                                                         : BENCH_STATUS_FAILED;
        memcpy(result.cause, job.reason, sizeof result.cause);
    }
    if (settings->profiles || settings->trace_file)
        bench_stop_explaining();
    bench_release_bindings(&run.bound);
    xejit_op_destroy(run.op);
    if (device->engine)
        device->engine->cores = cores;
    xejit_fused_destroy(run.problem.fused);
    job_release(&job);
    return result;
}
