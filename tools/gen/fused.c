#include "gen/fused.h"

#include "ir/clock.h"
#include "planner/text_file_io.h"
#include "runtime/error.h"
#include "runtime/op.h"
#include "text.h"

typedef struct Options {
    const char *path, *hw;
    int64_t launch;
    Text words;
} Options;

static int64_t launch_in(Job *job, const char *argument)
{
    int64_t number;
    BenchError error;
    if (!bench_parse_integer(strchr(argument, '=') + 1, 0, MAX_STEPS, &number, &error))
        job_fail(job, XEJIT_INVALID_ARGUMENT, "'%.60s': %s", argument, error.message);
    return number;
}

static Options read_options(Job *job, const char *const *arguments, int count)
{
    Options options = {.hw = "xehpc", .launch = -1, .words = {.job = job}};
    for (int i = 0; i < count; i++) {
        const char *argument = arguments[i];
        if (bench_after(argument, "--hw="))
            options.hw = bench_after(argument, "--hw=");
        else if (bench_after(argument, "--launch="))
            options.launch = launch_in(job, argument);
        else if (*argument == '-')
            job_fail(job, XEJIT_INVALID_ARGUMENT,
                     "'%.60s': with --fused, expected --hw= or --launch=", argument);
        else if (options.path)
            text_append(&options.words, " %s", argument);
        else
            options.path = argument;
    }
    if (!options.path)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "--fused needs a kernel's file: see xejit-gen --help");
    return options;
}

void open_fused_file(Job *job, FusedFile *file, const char *const *arguments, int count)
{
    static const int simulated_cores[] = {[HW_XEHPC] = 64, [HW_XE2] = 20, [HW_XE3] = 12, [HW_XEHPG] = 32};
    Options options = read_options(job, arguments, count);
    const Target *target;
    pass_on(job, find_target(options.hw, &target));
    pass_on(job, xejit_engine_create_offline(options.hw, simulated_cores[target->hw], &file->engine));
    read_fused_problem(job, options.path, read_text_file(job, options.path, false),
                       options.words.chars ? options.words.chars : "", &file->problem);
    double start = milliseconds_now();
    file->op = create_fused_op(job, file->engine, &file->problem);
    file->create_milliseconds = milliseconds_now() - start;

    /* An operation keeps no graphs to list, so this schedules it again, with the same choice. */
    Schedule *schedule = JOB_NEW(job, Schedule, 1);
    *schedule = start_schedule(job, file->op);
    schedule->choice = file->op->choice;
    run_scheduler(schedule, &file->op->request);
    if (options.launch >= schedule->step_count)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "there is no launch %d: the operation has %d, counted from 0",
                 (int)options.launch, schedule->step_count);
    file->steps = schedule->steps + (options.launch < 0 ? 0 : options.launch);
    file->step_count = options.launch < 0 ? schedule->step_count : 1;
}

void close_fused_file(FusedFile *file)
{
    xejit_op_destroy(file->op);
    xejit_engine_destroy(file->engine);
    xejit_fused_destroy(file->problem.fused);
}
