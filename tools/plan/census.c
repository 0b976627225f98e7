/* What many different shapes cost one engine: kernels, memory and time. */
#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "commands.h"
#include "input/script.h"
#include "run/operation.h"

enum { DEFAULT_SHAPES = 10000, REPORTS = 5, MAX_DRAWS_FOR_A_NEW_SHAPE = 1000 };

typedef struct Census {
    Lab *lab;
    const char *pattern;
    uint64_t random_state;
    uint64_t *seen; /* open addressing, at most half full */
    size_t seen_size;
    double *microseconds;
    int count;
    double log_slowdown;
} Census;

static double cpu_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static const char *draw_new(Job *job, Census *census, BenchProblem *problem)
{
    for (int draws = 0; draws < MAX_DRAWS_FOR_A_NEW_SHAPE; draws++) {
        const char *text = draw_pattern(job, census->pattern, &census->random_state);
        uint64_t hash = hash_bytes(0, text, strlen(text)) | 1;
        size_t place = hash % census->seen_size;
        while (census->seen[place] && census->seen[place] != hash)
            place = (place + 1) % census->seen_size;
        BenchError error;
        if (!bench_parse_problem(text, problem, &error))
            job_fail(job, XEJIT_INVALID_ARGUMENT, "%s", error.message);
        if (census->seen[place] || !is_modest(problem))
            continue;
        census->seen[place] = hash;
        return text;
    }
    job_fail(job, XEJIT_INVALID_ARGUMENT,
             "the pattern gave only %d different problems of modest size: lower --problems", census->count);
}

/* Predicted, against the plan that an engine with an empty cache would select. */
static double slowdown(Job *job, const Lab *lab, const Trial *trial, const Choice *choice)
{
    const Registry *registry = &lab->engine->registry;
    Survey survey = survey_trial(job, lab, registry, trial, NULL);
    DeviceModel device = device_model(registry, lab->engine->cores);
    double best = INFINITY, chosen = 0;
    for (const Candidate *candidate = survey.candidates; candidate < survey.candidates + survey.count;
         candidate++) {
        best = fmin(best, candidate->time);
        Choice same = choice_with_splits(candidate, choice->splits);
        if (memcmp(&same.desc, &choice->desc, sizeof same.desc) == 0)
            chosen = candidate->time - candidate->prediction.time +
                     predict_split(&candidate->plan->model, &device, &candidate->workload, choice->splits,
                                   lab->engine->cores);
    }
    return chosen > 0 ? chosen / best : 1;
}

static void create_next(Job *job, void *context)
{
    Census *census = context;
    BenchProblem problem;
    Trial trial = {.text = draw_new(job, census, &problem)};
    BenchError error;
    xejit_op *op;
    double start = cpu_microseconds();
    if (!bench_create_op(census->lab->engine, &problem, &op, &error))
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s: %s", trial.text, error.message);
    census->microseconds[census->count++] = cpu_microseconds() - start;
    trial.request = op->request;
    memcpy(&trial.attr, op->attr, attr_bytes(op->attr));
    Choice choice = op->choice;
    xejit_op_destroy(op);
    census->log_slowdown += log(slowdown(job, census->lab, &trial, &choice));
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_kernels(const xejit_engine *engine)
{
    for (int i = 0; i < CACHE_BUCKETS; i++)
        for (const Kernel *kernel = engine->buckets[i]; kernel; kernel = kernel->next_in_bucket)
            printf("%s %s\n", kernel->name, kernel->description);
}

void take_census(Job *job, Lab *lab, const Options *options)
{
    int shapes = options->problems ? options->problems : DEFAULT_SHAPES;
    Census census = {lab,
                     options->words,
                     (uint64_t)options->seed,
                     JOB_NEW(job, uint64_t, 2 * shapes + 1),
                     2 * (size_t)shapes + 1,
                     .microseconds = JOB_NEW(job, double, shapes)};
    pass_on(job, xejit_engine_set_cache_limit(lab->engine, SIZE_MAX));
    pass_on(job, xejit_engine_set_reuse_margin(lab->engine, options->margin / 100.0));
    printf("%8s %8s %9s\n", "shapes", "kernels", "heap KiB");
    for (int report = 1; report <= REPORTS; report++) {
        while (census.count < shapes * report / REPORTS)
            pass_on(job, run_job(create_next, &census));
        struct mallinfo2 heap = mallinfo2();
        printf("%8d %8d %9zu\n", census.count, (int)lab->engine->stats.kernels,
               (heap.uordblks + heap.hblkhd) / 1024);
    }
    qsort(census.microseconds, (size_t)shapes, sizeof(double), ascending);
    printf("median creation: %.1f us of CPU time\npredicted cost of preferring cached kernels: %.1f%%\n",
           census.microseconds[shapes / 2], 100 * expm1(census.log_slowdown / shapes));
    if (options->is_verbose)
        print_kernels(lab->engine);
}
