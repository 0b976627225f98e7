#include "fused/session.h"

#include "fused/case.h"
#include "fused/random_kernel.h"
#include "planner/text_file_io.h"
#include "run/session.h"
#include "runtime/error.h"

#include <inttypes.h>

typedef struct Session {
    FILE *out, *errors;
    int argument_count;
    const char *const *arguments;
    BenchSettings settings;
    bool is_random;
    int64_t random_count, random_seed;
    ToolDevice device;
    int64_t cases, counts[BENCH_STATUS_COUNT];
    FusedTally tally;
    bool has_named_columns, saw_bad_input;
} Session;

void bench_print_fused_help(FILE *out)
{
    fputs("\nFused kernels (--fused [--NAME=VALUE]... FILE WORD... [FILE WORD...]...), whose words "
          "are:\n" FUSED_WORDS_HELP,
          out);
}

/* ---- The command line ---- */

static bool read_random(Session *session, const char *value, BenchError *error)
{
    BenchFields fields;
    session->random_seed = 1;
    return bench_split(&fields, value ? value : "", ':', 2, "COUNT[:SEED]", error) &&
           bench_parse_integer(fields.at[0], 1, INT32_MAX, &session->random_count, error) &&
           (fields.count < 2 ||
            bench_parse_integer(fields.at[1], 0, INT32_MAX, &session->random_seed, error));
}

static bool read_option(Session *session, const char *word, BenchError *error)
{
    static const char taken[] =
        "mode|engine|verbose|start|max-ms-per-prb|fix-times-per-prb|cold-cache|profile|trace|"
        "shuffle|memory-kind";
    if (word[1] == 'v')
        return bench_change_setting(&session->settings, "verbose", word + 2, error);
    char name[64] = "";
    const char *equals = strchr(word, '='), *value = equals ? equals + 1 : NULL;
    if (word[1] == '-')
        BENCH_APPEND(name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    if (strcmp(name, "random") == 0)
        return read_random(session, value, error);
    if (!bench_is_setting(name) || bench_find_word(name, taken) < 0)
        return strcmp(word, "--fused") == 0 ||
               bench_bad_input(error, "with --fused, expected --random|%s", taken);
    return bench_change_setting(&session->settings, name, value, error) &&
           (session->settings.cold_cache != BENCH_COLD_WEIGHTS ||
            bench_bad_input(error, "a fused kernel has no weights: expected none or all"));
}

/* A word has a name before its '=', and a path has a slash there or no '=' at all. */
static bool is_path(const char *argument)
{
    return *argument != '-' && argument[strcspn(argument, "=/")] != '=';
}

/* ---- Cases ---- */

static void print_times(Session *session, const FusedResult *result, const char *repro)
{
    if (!session->has_named_columns)
        fputs("Output template: "
              "perf,%engine%,%prb%,%launches%,%iobytes%,%+ctime%,%-time%,%-Gbw%,%0time%,%0Gbw%\n",
              session->out);
    session->has_named_columns = true;
    double megabytes = result->least_time > 0 ? result->bytes / 1e6 : 0;
    fprintf(session->out, "perf,%s,%s,%zu,%.0f,%g,%g,%g,%g,%g\n", session->device.label, repro,
            result->launches, result->bytes, result->create_time, result->least_time,
            megabytes ? megabytes / result->least_time : 0, result->mean_time,
            megabytes ? megabytes / result->mean_time : 0);
}

/* `naming` is the part of a command line that names the case. */
static void run_case(Session *session, int64_t index, const FusedCase *item, const char *naming)
{
    char repro[BENCH_MAX_REPRO] = "";
    bench_print_settings(&session->settings, "fused", repro, sizeof repro);
    BENCH_APPEND(repro, "%s", naming);
    if (session->settings.verbosity >= 1)
        fprintf(session->out, "run: %s\n", repro);
    if (session->settings.verbosity >= 5 && session->is_random)
        fprintf(session->out, "#%s\n%s", item->words, item->text);
    fflush(session->out);
    double start = bench_milliseconds();
    FusedResult result = run_fused_case(&session->device, &session->settings, item, session->out);
    if (result.status == BENCH_INVALID_ARGUMENTS && !session->is_random) {
        fprintf(session->errors, "xejit-bench: %s\n", result.cause);
        session->saw_bad_input = true;
    }
    fprintf(session->out, "%" PRId64 ":%s", index, bench_status_names[result.status]);
    if (result.cause[0])
        fprintf(session->out, " (%s)", result.cause);
    if (result.tally.errors || result.tally.undecided)
        fprintf(session->out, " (errors:%" PRId64 " undecided:%" PRId64 " total:%" PRId64 ")",
                result.tally.errors, result.tally.undecided, result.tally.outputs);
    fprintf(session->out, " (%.0f ms) __REPRO: %s\n", bench_milliseconds() - start, repro);
    if (result.timed_runs)
        print_times(session, &result, repro);
    session->cases++;
    session->counts[result.status]++;
    session->tally.outputs += result.tally.outputs;
    session->tally.undecided += result.tally.undecided;
}

typedef struct RandomTurn {
    Session *session;
    int64_t index;
} RandomTurn;

static void run_random_case(Job *job, void *context)
{
    const RandomTurn *turn = context;
    Session *session = turn->session;
    RandomKernel kernel = random_kernel(job, (uint64_t)(session->random_seed << 32 | turn->index));
    Text naming = {.job = job};
    text_append(&naming, "--start=%" PRId64 " --random=%" PRId64 ":%" PRId64, turn->index, turn->index + 1,
                session->random_seed);
    run_case(session, turn->index, &(FusedCase){"random", kernel.text, kernel.words, true}, naming.chars);
}

static void run_random_cases(Job *job, Session *session)
{
    session->is_random = true;
    for (int64_t index = session->settings.start; index < session->random_count; index++)
        pass_on(job, run_job(run_random_case, &(RandomTurn){session, index}));
}

/* The words after a file are its own. */
static FusedCase read_case(Job *job, const Session *session, int position)
{
    const char *path = session->arguments[position];
    Text words = {.job = job};
    text_append(&words, "%s", "");
    for (int i = position + 1; i < session->argument_count && !is_path(session->arguments[i]); i++)
        if (*session->arguments[i] != '-')
            text_append(&words, " %s", session->arguments[i]);
    return (FusedCase){path, read_text_file(job, path, false), words.chars, false};
}

static void run_session(Job *job, void *context)
{
    Session *session = context;
    FusedCase *files = JOB_NEW(job, FusedCase, session->argument_count);
    int file_count = 0;
    for (int i = 0; i < session->argument_count; i++) {
        const char *argument = session->arguments[i];
        BenchError error;
        if (is_path(argument))
            files[file_count++] = read_case(job, session, i);
        else if (*argument == '-' && !read_option(session, argument, &error))
            job_fail(job, XEJIT_INVALID_ARGUMENT, "'%.100s': %s", argument, error.message);
        else if (*argument != '-' && !file_count)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "'%.100s': expected the kernel's file before it", argument);
    }
    if (!file_count && !session->random_count)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "no kernel to run: expected a file, or --random=COUNT");
    if (session->settings.mode != BENCH_MODE_LIST) {
        if (!tool_open_device(&session->device, &session->settings.device))
            job_fail(job, XEJIT_OPENCL_ERROR, "%s", session->device.error);
        fprintf(session->errors, "xejit-bench: %s\n", session->device.description);
    }
    for (int64_t i = session->settings.start; i < file_count; i++) {
        Text naming = {.job = job};
        text_append(&naming, "%s%s", files[i].source, files[i].words);
        run_case(session, i, &files[i], naming.chars);
    }
    run_random_cases(job, session);
}

/* Returns how many cases failed. */
static int64_t print_summary(const Session *session, double milliseconds)
{
    int64_t failures = bench_print_counts(session->out, session->cases, session->counts);
    if (session->tally.outputs)
        fprintf(session->out, "outputs:%" PRId64 " undecided:%" PRId64 " (%.2f%%)\n", session->tally.outputs,
                session->tally.undecided,
                100 * (double)session->tally.undecided / (double)session->tally.outputs);
    fprintf(session->out, "total: %.2fs%s\n", milliseconds / 1e3,
            session->has_named_columns && session->device.is_simulator ? "; the kernels' times are modelled"
                                                                       : "");
    return failures;
}

int bench_run_fused(int count, const char *const *arguments, FILE *out, FILE *errors)
{
    Session session = {out, errors, count, arguments, .settings = BENCH_DEFAULT_SETTINGS};
    double start = bench_milliseconds();
    xejit_status status = run_job(run_session, &session);
    if (status != XEJIT_SUCCESS)
        fprintf(errors, "xejit-bench: %s\n", xejit_last_error());
    bool has_failed = status != XEJIT_SUCCESS || print_summary(&session, bench_milliseconds() - start);
    tool_close_device(&session.device);
    if (status == XEJIT_INVALID_ARGUMENT || status == XEJIT_FILE_ERROR || session.saw_bad_input)
        return BENCH_EXIT_BAD_INPUT;
    return has_failed ? BENCH_EXIT_FAILURE : BENCH_EXIT_SUCCESS;
}
