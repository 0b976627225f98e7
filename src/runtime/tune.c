/* Autotuning: timing the candidates that the cost models cannot tell apart. */
#include <math.h>

#include "planner/schedule/survey.h"
#include "planner/text_file_io.h"
#include "runtime/stopwatch.h"

enum { TUNED_PLANS = 6 };

typedef struct Contest {
    const xejit_op *op;
    cl_command_queue queue;
    Tuned winner;
    double best_time;
} Contest;

static void enter(Job *job, Contest *contest, const Candidate *candidate, int64_t splits)
{
    const xejit_op *op = contest->op;
    Choice choice = choice_with_splits(candidate, splits);
    xejit_op *trial;
    xejit_status status = create_op(op->engine, &op->request, op->attr, &choice, &trial);
    if (status == XEJIT_INVALID_ARGUMENT) /* the kernel does not fit, with this epilogue */
        return;
    pass_on(job, status);
    double time;
    status = time_on_own_buffers(trial, contest->queue, ALL_LAUNCHES, &time);
    xejit_op_destroy(trial);
    pass_on(job, status);
    if (time >= contest->best_time)
        return;
    contest->best_time = time;
    contest->winner.plan = *candidate->plan;
    contest->winner.splits = splits;
}

/* The predicted split and its neighbours. Only a launch that leaves cores idle can gain from a first one. */
static void enter_splits(Job *job, Contest *contest, const Candidate *candidate)
{
    const Workload *workload = &candidate->workload;
    int64_t splits = candidate->prediction.splits;
    enter(job, contest, candidate, splits);
    if (splits > 1)
        enter(job, contest, candidate, splits / 2);
    if (may_split(candidate->plan) && 2 * splits * workload->k_threads <= workload->steps &&
        workload->groups * splits <= (int64_t)contest->op->engine->cores * workload->resident_groups)
        enter(job, contest, candidate, 2 * splits);
}

static void hold_contest(Job *job, void *context)
{
    Contest *contest = context;
    Survey survey = {0};
    Schedule schedule = start_schedule(job, contest->op);
    schedule.survey = &survey;
    run_scheduler(&schedule, &contest->op->request);
    contest->winner.problem = survey.problem;
    for (int i = 0; i < TUNED_PLANS && survey.problem; i++) {
        Candidate *next = survey.candidates;
        for (Candidate *candidate = next; candidate < survey.candidates + survey.count; candidate++)
            next = candidate->time < next->time ? candidate : next;
        if (isinf(next->time))
            break;
        next->time = INFINITY;
        enter_splits(job, contest, next);
    }
}

static void record_winner(Job *job, void *context)
{
    const Contest *contest = context;
    add_tuned(job, &contest->op->engine->tuning, &contest->winner);
}

xejit_status xejit_op_tune(const xejit_op *op, cl_command_queue queue)
{
    REQUIRE_ARGUMENT(op);
    REQUIRE_ARGUMENT(queue);
    Contest contest = {op, queue, .best_time = INFINITY};
    xejit_status status = run_job(hold_contest, &contest);
    if (status != XEJIT_SUCCESS || !contest.winner.splits)
        return status;
    xejit_engine *engine = op->engine;
    pthread_mutex_lock(&engine->lock);
    status = job_try(&engine->arena, record_winner, &contest);
    pthread_mutex_unlock(&engine->lock);
    return status == XEJIT_SUCCESS ? status : report(status, "no host memory for a tuned plan");
}

typedef struct Saving {
    xejit_engine *engine;
    const char *path, *real_path;
    SavedFile *file;
    int64_t serial; /* of the latest winner that is being saved */
} Saving;

static void find_saved_file(Job *job, void *context)
{
    Saving *saving = context;
    saving->file = saved_file(job, &saving->engine->tuning, saving->real_path);
}

static const char *add_winners(Job *job, const char *real_path, void *context)
{
    Saving *saving = context;
    xejit_engine *engine = saving->engine;
    saving->real_path = real_path;
    pthread_mutex_lock(&engine->lock);
    xejit_status status = job_try(&engine->arena, find_saved_file, saving);
    pthread_mutex_unlock(&engine->lock);
    if (status != XEJIT_SUCCESS)
        job_fail(job, status, "no host memory for a tuning file's name");
    saving->serial = atomic_load(&engine->tuning.last_serial);
    return revised_tuning(job, &engine->tuning, atomic_load(&saving->file->serial), saving->path,
                          engine->target->hw);
}

static void save(Job *job, void *context)
{
    Saving *saving = context;
    revise_file(job, saving->path, add_winners, saving);
    /* Another thread may have saved later winners since. */
    int64_t saved = 0;
    while (saved < saving->serial &&
           !atomic_compare_exchange_weak(&saving->file->serial, &saved, saving->serial))
        continue;
}

xejit_status xejit_engine_save_tuning(xejit_engine *engine, const char *path)
{
    REQUIRE_ARGUMENT(engine);
    REQUIRE_ARGUMENT(path);
    return run_job(save, &(Saving){.engine = engine, .path = path});
}
