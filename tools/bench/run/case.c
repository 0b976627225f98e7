#include "run/case.h"

#include "input/npy.h"
#include "reference/reference.h"
#include "run/bindings.h"
#include "run/operation.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PRINTED_MISMATCHES = 10, LEAST_TIMED_RUNS = 5, FAST_MODE_MILLISECONDS = 10, LEAST_TO_MISTRUST = 64 };

typedef struct Case {
    ToolDevice *device;
    const BenchSettings *settings;
    const BenchProblem *problem;
    FILE *out;
    BenchResult *result;
    BenchError *error;
    double clock;
    xejit_op *op;
    BenchBindings bound;
    BenchData data;
    const BenchData *whole_batch; /* or NULL: a run whose first image this one repeats */
} Case;

double bench_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Charges the time since the previous call to `phase`, and passes `outcome` on. */
static bool charge(Case *run, BenchPhase phase, bool outcome)
{
    double now = bench_milliseconds();
    run->result->phase_times[phase] += now - run->clock;
    run->clock = now;
    return outcome;
}

/* ---- Memory ---- */

/* The input whose buffer the main output shares, or -1. */
static int overwritten_input(const BenchProblem *problem)
{
    return !problem->in_place ? -1 : problem->direction == XEJIT_FORWARD ? XEJIT_ARG_SRC : XEJIT_ARG_DIFF_DST;
}

static void release_memory(Case *run)
{
    bench_release_bindings(&run->bound);
    bench_free_data(&run->data);
}

static bool place(Case *run, int arg, bool guards_inputs)
{
    const BenchProblem *problem = run->problem;
    BenchBuffer *buffer = &run->bound.buffers[arg];
    *buffer = (BenchBuffer){.device = run->device, .queue = run->bound.queue, .memory.arg = (xejit_arg)arg};
    BenchPlacement placement = {problem->offsets[arg], guards_inputs || problem->tensors[arg].is_output,
                                run->settings->uses_usm};
    if (arg == XEJIT_ARG_SCRATCH) {
        int64_t words = (int64_t)(xejit_op_scratch_bytes(run->op) + 3) / 4;
        buffer->tensor = (xejit_tensor){.type = XEJIT_F32, .rank = 1, .sizes = {words}, .strides = {1}};
        placement.has_guards = true;
    } else if (!bench_placed_tensor(problem, run->op, arg, &buffer->tensor, run->error)) {
        return false;
    }
    if (!bench_create_buffer(buffer, &placement, run->error))
        return false;
    run->bound.memories[run->bound.memory_count++] = buffer->memory;
    return true;
}

static bool allocate_memory(Case *run, bool timing_only, uint64_t shuffle_seed, bool guards_inputs)
{
    const BenchProblem *problem = run->problem;
    release_memory(run);
    run->bound.queue = tool_create_queue(run->device, timing_only, shuffle_seed);
    if (!run->bound.queue)
        return bench_fail(run->error, BENCH_FAILED, "%s", run->device->error);
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        bool is_needed = arg == XEJIT_ARG_SCRATCH
                             ? problem->user_scratch && xejit_op_scratch_bytes(run->op)
                             : problem->tensors[arg].type && arg != overwritten_input(problem);
        if (is_needed && !place(run, arg, guards_inputs))
            return false;
    }
    if (problem->in_place) {
        run->bound.memories[run->bound.memory_count] = run->bound.buffers[bench_main_output(problem)].memory;
        run->bound.memories[run->bound.memory_count++].arg = (xejit_arg)overwritten_input(problem);
    }
    return true;
}

static bool fits_host(const Case *run)
{
    double bytes = 0;
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        const BenchTensor *tensor = &run->problem->tensors[arg];
        /* The values, the image and the simulator's memory; for an output, the reference's sums and ranges
         * too. */
        size_t each = sizeof(float) + 2 * bench_types[tensor->type].bytes;
        if (tensor->type == XEJIT_S32)
            each += sizeof(int32_t);
        if (tensor->is_output && run->settings->mode == BENCH_MODE_CHECK)
            each += sizeof(double) + sizeof(BenchInteger) + sizeof(BenchRange);
        bytes += (double)bench_element_count(&tensor->shape) * (double)each;
    }
    return bytes < 0.8 * (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) ||
           bench_fail(run->error, BENCH_NO_MEMORY, "it needs %.3g GB of host memory", bytes / 1e9);
}

/* A new fill would not do: where images overlap in memory, the first was overwritten by the others. */
static void take_first_image(Case *run)
{
    const BenchData *whole = run->whole_batch;
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        size_t count = (size_t)bench_element_count(&run->problem->tensors[arg].shape);
        if (run->data.inputs[arg] && whole->inputs[arg])
            memcpy(run->data.inputs[arg], whole->inputs[arg], count * sizeof(float));
        if (run->data.s32_inputs[arg] && whole->s32_inputs[arg])
            memcpy(run->data.s32_inputs[arg], whole->s32_inputs[arg], count * sizeof(int32_t));
    }
}

static bool prepare(Case *run, BenchFill fill, uint64_t shuffle_seed)
{
    const BenchProblem *problem = run->problem;
    if (!fits_host(run) || !allocate_memory(run, false, shuffle_seed, fill == BENCH_FILL_INTEGERS) ||
        !bench_fill(problem, fill, &run->data, run->error))
        return false;
    if (run->whole_batch)
        take_first_image(run);
    else if (run->settings->load_folder &&
             !bench_load_inputs(run->settings->load_folder, problem, &run->data, run->error))
        return false;
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        int source =
            problem->in_place && arg == (int)bench_main_output(problem) ? overwritten_input(problem) : arg;
        if (run->bound.buffers[arg].size &&
            !bench_upload(&run->bound.buffers[arg], bench_input_type(problem, source),
                          run->data.inputs[source], run->data.s32_inputs[source], run->error))
            return false;
    }
    return true;
}

static bool collect(Case *run)
{
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        BenchBuffer *buffer = &run->bound.buffers[arg];
        bool is_written = run->data.outputs[arg] || arg == XEJIT_ARG_SCRATCH;
        if (buffer->size && !(is_written ? bench_download(buffer, run->data.outputs[arg],
                                                          run->data.s32_outputs[arg], run->error)
                                         : bench_check_unchanged(buffer, run->error)))
            return false;
    }
    const char *folder = run->settings->save_folder;
    return !folder || bench_save_tensors(folder, run->problem, &run->data, run->error);
}

/* ---- Modes ---- */

static bool launch(Case *run)
{
    cl_event done = NULL;
    if (!bench_succeeds(xejit_op_run(run->op, run->bound.queue, run->bound.memories, run->bound.memory_count,
                                     NULL, 0, &done),
                        run->error))
        return false;
    cl_int status = clWaitForEvents(1, &done);
    clReleaseEvent(done);
    return status == CL_SUCCESS ||
           bench_fail(run->error, BENCH_FAILED, "the launch failed with OpenCL error %d", status);
}

static bool execute(Case *run, BenchFill fill, uint64_t shuffle_seed)
{
    return charge(run, BENCH_FILL, prepare(run, fill, shuffle_seed)) &&
           charge(run, BENCH_EXECUTE, launch(run)) && charge(run, BENCH_COMPARE, collect(run));
}

static bool check(Case *run)
{
    const BenchSettings *settings = run->settings;
    BenchTally *tally = &run->result->tally;
    /* Files hold one set of values. */
    int first = settings->load_folder ? BENCH_FILL_REALS : BENCH_FILL_INTEGERS;
    int end = settings->load_folder ? first + 1 : bench_fill_count(run->problem);
    for (int fill = first; fill < end; fill++) {
        if (!execute(run, (BenchFill)fill, settings->shuffle_seed) ||
            !charge(run, BENCH_COMPUTE_REF, bench_reference(run->problem, &run->data, run->error)))
            return false;
        *tally = (BenchTally){.telling = tally->telling};
        bench_compare(run->problem, &run->data, tally, run->out,
                      settings->verbosity >= 99 ? INT64_MAX : PRINTED_MISMATCHES);
        if (!charge(run, BENCH_COMPARE, !tally->errors))
            return bench_fail(run->error, BENCH_FAILED, "fill: %s",
                              settings->load_folder ? "loaded" : bench_fill_names[fill]);
    }
    /* Without post-ops to hide the sums, zeros are a real check, as outputs start as poison. */
    if (!tally->telling && tally->total >= LEAST_TO_MISTRUST && run->problem->post_op_count &&
        bench_reduction_length(run->problem) && !settings->load_folder)
        run->result->status = BENCH_MISTRUSTED;
    return true;
}

static double output_at(const BenchData *data, int arg, int64_t index)
{
    return data->s32_outputs[arg] ? (double)data->s32_outputs[arg][index] : data->outputs[arg][index];
}

/* Compares the latest run's outputs with the start of `earlier`'s. */
static bool same_bits(Case *run, const BenchData *earlier, const char *change)
{
    BenchTally *tally = &run->result->tally;
    *tally = (BenchTally){0};
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        bool is_output = earlier->outputs[arg] && run->data.outputs[arg];
        int64_t count = is_output ? bench_element_count(&run->problem->tensors[arg].shape) : 0;
        for (int64_t i = 0; i < count; i++) {
            double before = output_at(earlier, arg, i), now = output_at(&run->data, arg, i);
            bool same = isnan(now) ? isnan(before) : now == before && !signbit(now) == !signbit(before);
            if (!same && tally->errors++ < PRINTED_MISMATCHES)
                fprintf(run->out, "[%4" PRId64 "][%s] first:%.10g then:%.10g\n", i, bench_arg_name(arg),
                        before, now);
        }
        tally->total += count;
    }
    return !tally->errors || bench_fail(run->error, BENCH_FAILED, "the bits change %s", change);
}

static bool same_bits_for_one_image(Case *run, const BenchData *whole_batch)
{
    BenchProblem single = *run->problem;
    BenchSizes *sizes = &single.sizes;
    if (single.direction == XEJIT_BACKWARD_WEIGHTS ||
        !bench_element_count(&single.tensors[bench_main_output(&single)].shape))
        return true;
    sizes->mb = sizes->src.sizes[0] = sizes->dst.sizes[0] = 1;
    if (sizes->weights.rank > 2)
        sizes->weights.sizes[0] = 1;
    BenchSettings settings = *run->settings;
    settings.save_folder = NULL;
    Case other = {run->device,
                  &settings,
                  &single,
                  run->out,
                  run->result,
                  run->error,
                  .clock = run->clock,
                  .whole_batch = whole_batch};
    bool same = bench_derive_tensors(&single, run->error) &&
                bench_create_op(run->device->engine, &single, &other.op, run->error) &&
                execute(&other, BENCH_FILL_REALS, 0) && same_bits(&other, whole_batch, "with the batch size");
    release_memory(&other);
    if (other.op)
        xejit_op_destroy(other.op);
    return same;
}

static bool check_repeatable(Case *run)
{
    uint64_t seed = run->settings->shuffle_seed;
    if (!execute(run, BENCH_FILL_REALS, seed))
        return false;
    BenchData first = run->data;
    run->data = (BenchData){0};
    bool same = execute(run, BENCH_FILL_REALS, seed + 1) && same_bits(run, &first, "from run to run");
    if (same && run->problem->batch_invariant)
        same = same_bits_for_one_image(run, &first);
    bench_free_data(&first);
    return same;
}

bool bench_has_timed_enough(const ToolDevice *device, const BenchSettings *settings, int64_t runs,
                            double start)
{
    if (device->is_simulator) /* the model gives every further run the same time */
        return true;
    if (settings->fixed_runs)
        return runs >= settings->fixed_runs;
    double budget =
        settings->mode == BENCH_MODE_FAST_PERF ? FAST_MODE_MILLISECONDS : settings->max_milliseconds;
    return runs >= LEAST_TIMED_RUNS && bench_milliseconds() - start >= budget;
}

/* An untimed run leaves the caches, and a GPU's clock, as a loop of runs finds them. */
static bool warm_up(Case *run)
{
    bool modelled = run->device->is_simulator;
    return charge(run, BENCH_FILL,
                  (modelled ? allocate_memory(run, true, 0, false) : prepare(run, BENCH_FILL_REALS, 0)) &&
                      bench_create_cold_cache(&run->bound.cold_cache, run->settings->cold_cache,
                                              run->bound.buffers, run->error)) &&
           charge(run, BENCH_EXECUTE, launch(run)) && (modelled || charge(run, BENCH_COMPARE, collect(run)));
}

static bool time_run(Case *run, double *milliseconds)
{
    xejit_memory memories[BENCH_ARG_COUNT];
    bench_next_memories(&run->bound.cold_cache, run->bound.buffers, run->bound.memories,
                        run->bound.memory_count, memories);
    return bench_succeeds(
        xejit_op_time(run->op, run->bound.queue, memories, run->bound.memory_count, milliseconds),
        run->error);
}

static bool measure(Case *run)
{
    BenchResult *result = run->result;
    if (!warm_up(run))
        return false;
    if (run->settings->cold_cache == BENCH_COLD_WEIGHTS && !run->bound.cold_cache.copies)
        fputs("warning: this case reads no weights, so --cold-cache=wei leaves it warm\n", run->out);
    double start = bench_milliseconds(), total = 0;
    do {
        double time;
        if (!time_run(run, &time))
            return false;
        result->least_time = result->timed_runs++ ? fmin(result->least_time, time) : time;
        result->most_time = fmax(result->most_time, time);
        total += time;
    } while (!bench_has_timed_enough(run->device, run->settings, result->timed_runs, start));
    result->mean_time = total / (double)result->timed_runs;
    return charge(run, BENCH_EXECUTE, true);
}

void bench_start_explaining(const BenchSettings *settings)
{
    setenv("XEJIT_SIM_PROFILE", settings->profiles ? "1" : "", 1);
    setenv("XEJIT_SIM_TRACE", settings->trace_file ? settings->trace_file : "", 1);
}

void bench_stop_explaining(void)
{
    unsetenv("XEJIT_SIM_PROFILE");
    unsetenv("XEJIT_SIM_TRACE");
}

/* Times the case once more, while the simulator explains its times. */
static bool explain(Case *run)
{
    const BenchSettings *settings = run->settings;
    if (!settings->profiles && !settings->trace_file)
        return true;
    if (!run->device->is_simulator)
        return bench_bad_input(run->error, "--profile and --trace need the simulator: add --engine=sim");
    if (!warm_up(run))
        return false;
    bench_start_explaining(settings);
    double time;
    bool timed = time_run(run, &time);
    bench_stop_explaining();
    return charge(run, BENCH_EXECUTE, timed);
}

static bool run_mode(Case *run)
{
    switch (run->settings->mode) {
    case BENCH_MODE_INIT: run->result->status = BENCH_INITIALIZED; return true;
    case BENCH_MODE_CHECK: return check(run);
    case BENCH_MODE_BITWISE: return check_repeatable(run);
    case BENCH_MODE_CHECK_PERF: return check(run) && measure(run);
    case BENCH_MODE_PERF:
    case BENCH_MODE_FAST_PERF: return measure(run);
    default:
        run->result->status = BENCH_EXECUTED;
        return execute(run, BENCH_FILL_REALS, run->settings->shuffle_seed);
    }
}

/* ---- The case ---- */

static bool contains_any(const char *name, const char *list)
{
    for (; *list; list += *list == ',') {
        size_t length = strcspn(list, ",");
        size_t quotes = length >= 2 && *list == '"' && list[length - 1] == '"';
        if (length && memmem(name, strlen(name), list + quotes, length - 2 * quotes))
            return true;
        list += length;
    }
    return false;
}

static bool is_filtered_out(const BenchFilter *filter, const char *name)
{
    return filter->names && *filter->names && contains_any(name, filter->names) == filter->skips;
}

static bool can_run_in_place(const BenchProblem *problem)
{
    const BenchTensor *input = &problem->tensors[overwritten_input(problem)];
    const BenchTensor *output = &problem->tensors[bench_main_output(problem)];
    return input->type == output->type && strcmp(input->layout.tag, output->layout.tag) == 0 &&
           !bench_sum_type(problem);
}

static void skip(BenchResult *result, const char *reason)
{
    result->status = BENCH_SKIPPED;
    bench_set_error(&result->cause, BENCH_OK, "%s", reason);
}

/* Replaces the operation with one that has the fastest of its plans. */
static bool tune(Case *run)
{
    xejit_engine *engine = run->device->engine;
    run->bound.queue = tool_create_queue(run->device, true, 0);
    if (!run->bound.queue)
        return bench_fail(run->error, BENCH_FAILED, "%s", run->device->error);
    if (!bench_succeeds(xejit_op_tune(run->op, run->bound.queue), run->error) ||
        !bench_succeeds(xejit_engine_save_tuning(engine, getenv("XEJIT_TUNING")), run->error))
        return false;
    xejit_op_destroy(run->op);
    run->op = NULL;
    return bench_create_op(engine, run->problem, &run->op, run->error);
}

static bool create_and_run(Case *run)
{
    const BenchSettings *settings = run->settings;
    BenchResult *result = run->result;
    if (run->problem->in_place && !run->problem->missing[0] && !can_run_in_place(run->problem)) {
        skip(result, "Invalid case");
        return true;
    }
    if (!charge(run, BENCH_CREATE, bench_create_op(run->device->engine, run->problem, &run->op, run->error)))
        return false;
    if (settings->tunes && !charge(run, BENCH_EXECUTE, tune(run)))
        return false;
    const char *name = xejit_op_name(run->op);
    if (is_filtered_out(settings->global_filter.names ? &settings->global_filter : &settings->filter, name)) {
        skip(result, "Skip-impl option hit");
        return true;
    }
    BENCH_APPEND(result->implementation, "%s", name);
    if (settings->verbosity >= 5) {
        const char *kernels = xejit_op_describe(run->op);
        fprintf(run->out, "implementation: %s\n", name);
        for (size_t length; (length = strcspn(kernels, "\n")); kernels += length + (kernels[length] == '\n'))
            fprintf(run->out, "kernel: %.*s\n", (int)length, kernels);
    }
    fflush(run->out);
    return run_mode(run) && explain(run);
}

void bench_run_case(ToolDevice *device, const BenchSettings *settings, const BenchProblem *problem, FILE *out,
                    BenchResult *result)
{
    static const BenchStatus statuses[] = {
        [BENCH_BAD_INPUT] = BENCH_INVALID_ARGUMENTS, [BENCH_UNIMPLEMENTED] = BENCH_STATUS_UNIMPLEMENTED,
        [BENCH_REFUSED] = BENCH_INVALID_ARGUMENTS,   [BENCH_NO_MEMORY] = BENCH_SKIPPED,
        [BENCH_FAILED] = BENCH_STATUS_FAILED,
    };
    *result = (BenchResult){.status = BENCH_PASSED};
    Case run = {device, settings, problem, out, result, &result->cause, .clock = bench_milliseconds()};
    if (!create_and_run(&run))
        result->status = statuses[result->cause.kind];
    if (result->cause.kind == BENCH_NO_MEMORY)
        bench_add_context(&result->cause, "Not enough RAM");
    release_memory(&run);
    if (run.op)
        xejit_op_destroy(run.op);
}
