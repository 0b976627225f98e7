#include "lab.h"

#include <math.h>
#include <stdlib.h>

#include "planner/text_file.h"
#include "run/case.h"
#include "run/operation.h"

enum { MAX_DRAWS = 1000, KERNEL_CACHE_BYTES = 1 << 20 };

static const double MOST_OPERATIONS = 1e12, MOST_ELEMENTS = 3e8;

void open_lab(Job *job, Lab *lab, const ToolDeviceChoice *choice)
{
    lab->job = job;
    if (!tool_open_device(&lab->device, choice))
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s", lab->device.error);
    lab->engine = lab->device.engine;
    lab->queue = tool_create_queue(&lab->device, true, 0);
    if (!lab->queue)
        job_fail(job, XEJIT_OPENCL_ERROR, "%s", lab->device.error);
    pass_on(job, xejit_engine_set_cache_limit(lab->engine, KERNEL_CACHE_BYTES));
    const char *scale = getenv("XEJIT_SIM_TIMING_SCALE");
    Text identity = {.job = job};
    text_append(&identity, "%s %s %d %s", xejit_version(), lab->device.label, lab->engine->cores,
                scale ? scale : "");
    lab->identity = hash_bytes(0, identity.chars, identity.length);
}

void close_lab(Lab *lab)
{
    close_journal(&lab->journal);
    if (lab->queue)
        clReleaseCommandQueue(lab->queue);
    tool_close_device(&lab->device);
}

const char *descriptor_text(Job *job, const Descriptor *desc)
{
    Text text = {.job = job};
    print_descriptor(&text, desc);
    return text.chars;
}

/* Returns the one that the engine had. */
static Registry swap_registry(Lab *lab, Registry registry)
{
    Registry old = lab->engine->registry;
    lab->engine->registry = registry;
    return old;
}

/* ---- Problems ---- */

bool is_modest(const BenchProblem *problem)
{
    double elements = 0;
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++)
        elements +=
            problem->tensors[arg].type ? (double)bench_element_count(&problem->tensors[arg].shape) : 0;
    return elements <= MOST_ELEMENTS && bench_operation_count(problem) <= MOST_OPERATIONS;
}

static void parse_problem(Job *job, const char *text, BenchProblem *problem)
{
    BenchError error;
    if (!bench_parse_problem(text, problem, &error))
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s", error.message);
}

bool read_trial(Job *job, Lab *lab, const Registry *registry, const char *text, bool must_be_modest,
                Trial *trial)
{
    BenchProblem problem;
    parse_problem(job, text, &problem);
    if (must_be_modest && !is_modest(&problem))
        return false;
    BenchError error;
    xejit_op *op;
    Registry own = swap_registry(lab, *registry);
    bool is_created = bench_create_op(lab->engine, &problem, &op, &error);
    swap_registry(lab, own);
    if (!is_created)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s: %s", text, error.message);
    trial->text = text;
    trial->request = op->request;
    memcpy(&trial->attr, op->attr, attr_bytes(op->attr));
    xejit_op_destroy(op);
    return true;
}

/* A driver's name comes first, as it resets the options. */
static const char *typed_problem(Job *job, const char *problem, const Arithmetic *type)
{
    Text text = {.job = job};
    int driver = (int)strcspn(problem, " \t");
    text_append(&text, "%.*s %s%s", driver, problem, type->bench_options, problem + driver);
    return text.chars;
}

Trial *draw_trials(Job *job, Lab *lab, const Registry *registry, const Strings *patterns,
                   const Arithmetic *type, uint64_t seed, int count)
{
    static const double GOLDEN_RATIO = 0.6180339887498949;
    Trial *trials = JOB_NEW(job, Trial, count);
    for (int i = 0; i < count; i++) {
        /* Any run of problems has the patterns in about their proportions. */
        const char *pattern = patterns->items[(int)(fmod(i * GOLDEN_RATIO, 1) * patterns->count)];
        int draws = 0;
        while (!read_trial(job, lab, registry, typed_problem(job, draw_pattern(job, pattern, &seed), type),
                           true, &trials[i]))
            if (++draws == MAX_DRAWS)
                job_fail(job, XEJIT_INVALID_ARGUMENT, "the problems of '%.200s' are too large to time",
                         pattern);
    }
    return trials;
}

Survey survey_trial(Job *job, const Lab *lab, const Registry *registry, const Trial *trial, Choice *choice)
{
    Survey survey = {0};
    xejit_attr attr = trial->attr;
    Schedule schedule = start_schedule(job, &(xejit_op){.engine = lab->engine, .attr = &attr});
    schedule.registry = registry;
    schedule.survey = &survey;
    run_scheduler(&schedule, &trial->request);
    if (choice)
        *choice = schedule.choice;
    return survey;
}

/* ---- Measurements ---- */

enum { CONTRACTION_LAUNCH = -2 };

/* Products that only feed its epilogue come before it. */
static int contraction_launch(const xejit_op *op)
{
    int launch = op->sequences->count - 1;
    while (launch > 0 && op->sequences->launches[launch].kernel->key.desc.op != op->choice.desc.op)
        launch--;
    return launch;
}

/* It covers the kernel's binary, so that a change to the generator retires the old timings. */
static uint64_t journal_key(const Lab *lab, const Trial *trial, const xejit_op *op, int index)
{
    xejit_launch launch = {0};
    xejit_op_export(op, (size_t)index, &launch);
    uint64_t key = hash_bytes(lab->identity + (uint64_t)op->choice.splits, trial->text, strlen(trial->text));
    return hash_bytes(key, launch.zebin, launch.zebin_bytes);
}

static xejit_status time_contraction(Lab *lab, const Trial *trial, xejit_op *op, uint64_t *new_key,
                                     double *time)
{
    int launch = contraction_launch(op);
    uint64_t key = journal_key(lab, trial, op, launch);
    if (recall(&lab->journal, key, time))
        return XEJIT_SUCCESS;
    *new_key = key;
    lab->launches_timed++;
    return time_on_own_buffers(op, lab->queue, launch, time);
}

double time_launch(Lab *lab, const Trial *trial, const Choice *choice, int launch)
{
    xejit_op *op;
    xejit_status status = create_op(lab->engine, &trial->request, &trial->attr, choice, &op);
    if (status == XEJIT_INVALID_ARGUMENT || status == XEJIT_UNIMPLEMENTED)
        return INFINITY;
    double time = INFINITY;
    uint64_t new_key = 0;
    if (status == XEJIT_SUCCESS)
        status = launch == CONTRACTION_LAUNCH ? time_contraction(lab, trial, op, &new_key, &time)
                                              : time_on_own_buffers(op, lab->queue, launch, &time);
    xejit_op_destroy(op);
    if (status == XEJIT_SUCCESS && new_key)
        write_down(lab->job, &lab->journal, new_key, time);
    if (status == XEJIT_OUT_OF_MEMORY)
        pass_on(lab->job, status);
    if (status == XEJIT_SUCCESS)
        return time;
    lab->wrong_kernels++;
    fprintf(stderr, "xejit-plan: %s fails on %s: %s\n", descriptor_text(lab->job, &choice->desc), trial->text,
            xejit_last_error());
    return INFINITY;
}

double time_kernel(Lab *lab, const Trial *trial, const Choice *choice)
{
    return time_launch(lab, trial, choice, CONTRACTION_LAUNCH);
}

static BenchStatus check_problem(Lab *lab, const Plan *plan, const char *text)
{
    BenchProblem problem;
    parse_problem(lab->job, text, &problem);
    Plan only = *plan;
    Registry registry = {.plans = &only, .count = 1};
    index_registry(&registry);
    Registry own = swap_registry(lab, registry);
    BenchResult result;
    bench_run_case(&lab->device, &BENCH_DEFAULT_SETTINGS, &problem, stderr, &result);
    swap_registry(lab, own);
    if (result.status == BENCH_STATUS_FAILED)
        fprintf(stderr, "xejit-plan: %s is wrong on %s: %s\n", descriptor_text(lab->job, &plan->desc), text,
                result.cause.message);
    return result.status;
}

bool is_correct(Lab *lab, const Plan *plan, const Arithmetic *type, const Strings *problems)
{
    /* A plan need not serve every problem, but one that serves none has not been checked. */
    bool has_passed = false;
    for (int i = 0; i < problems->count; i++) {
        BenchStatus status = check_problem(lab, plan, typed_problem(lab->job, problems->items[i], type));
        lab->wrong_kernels += status == BENCH_STATUS_FAILED;
        if (status == BENCH_STATUS_FAILED)
            return false;
        has_passed |= status == BENCH_PASSED;
    }
    return has_passed;
}
