#include "run/session.h"

#include "run/perf_line.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LISTED_FAILURES = 10, MAX_IMPLEMENTATIONS = 64 };

const char *const bench_status_names[BENCH_STATUS_COUNT] = {
    "PASSED", "SKIPPED", "MISTRUSTED",  "UNIMPLEMENTED", "INVALID_ARGUMENTS",
    "FAILED", "LISTED",  "INITIALIZED", "EXECUTED"};

typedef struct Implementation {
    char name[sizeof((BenchResult *)0)->implementation];
    int64_t uses;
} Implementation;

typedef struct Session {
    FILE *out, *errors;
    ToolDevice device;
    const char *perf_template; /* the latest one announced */
    bool saw_bad_input;
    int64_t cases, counts[BENCH_STATUS_COUNT], timed_cases;
    double phase_times[BENCH_PHASE_COUNT], least_time, mean_time;
    Implementation implementations[MAX_IMPLEMENTATIONS];
    int failure_count;
    char *failures[LISTED_FAILURES];
} Session;

static bool is_failure(BenchStatus status)
{
    return status == BENCH_STATUS_UNIMPLEMENTED || status == BENCH_INVALID_ARGUMENTS ||
           status == BENCH_STATUS_FAILED;
}

static void record(Session *session, const BenchResult *result, const char *line)
{
    session->cases++;
    session->counts[result->status]++;
    session->timed_cases += result->timed_runs > 0;
    session->least_time += result->least_time;
    session->mean_time += result->mean_time;
    for (int phase = 0; phase < BENCH_PHASE_COUNT; phase++)
        session->phase_times[phase] += result->phase_times[phase];
    if (is_failure(result->status) && session->failure_count < LISTED_FAILURES) {
        session->failures[session->failure_count] = strdup(line);
        session->failure_count += session->failures[session->failure_count] != NULL;
    }
    for (int i = 0; i < MAX_IMPLEMENTATIONS && result->implementation[0]; i++) {
        Implementation *entry = &session->implementations[i];
        if (!entry->uses || strcmp(entry->name, result->implementation) == 0) {
            memcpy(entry->name, result->implementation, sizeof entry->name);
            entry->uses++;
            break;
        }
    }
}

static void report(Session *session, const BenchCase *item, const BenchResult *result, double milliseconds)
{
    char line[BENCH_MAX_REPRO + 2 * sizeof result->cause.message] = "";
    BENCH_APPEND(line, "%" PRId64 ":%s", item->index, bench_status_names[result->status]);
    if (result->cause.message[0])
        BENCH_APPEND(line, " (%s)", result->cause.message);
    if (result->tally.errors)
        BENCH_APPEND(line, " (errors:%" PRId64 " total:%" PRId64 ")", result->tally.errors,
                     result->tally.total);
    BENCH_APPEND(line, " (%.0f ms) __REPRO: %s", milliseconds, item->repro);
    for (char *end = line; (end = strchr(end, '\n'));)
        *end = ' ';
    fprintf(session->out, "%s\n", line);
    record(session, result, line);
    if (result->timed_runs) {
        const char *text = bench_perf_template(item->settings->perf_template);
        if (!session->perf_template || strcmp(session->perf_template, text) != 0)
            fprintf(session->out, "Output template: %s\n", text);
        session->perf_template = text;
        BenchPerfFacts facts = {item->problem, result, session->device.label, item->repro, item->index};
        bench_print_perf_line(session->out, text, &facts);
    }
    fflush(session->out);
}

static bool run_case(void *context, const BenchCase *item, BenchError *error)
{
    Session *session = context;
    const BenchSettings *settings = item->settings;
    bool runs = !item->flaw && settings->mode != BENCH_MODE_LIST;
    if (runs && !session->device.engine) {
        if (!tool_open_device(&session->device, &settings->device))
            return bench_fail(error, BENCH_FAILED, "%s", session->device.error);
        fprintf(session->errors, "xejit-bench: %s\n", session->device.description);
    }
    BenchResult result = {.status = BENCH_LISTED};
    double start = bench_milliseconds();
    if (item->flaw)
        result = (BenchResult){.status = BENCH_INVALID_ARGUMENTS, .cause = *item->flaw};
    if (runs && settings->verbosity >= 1)
        fprintf(session->out, "run: %s\n", item->repro);
    fflush(session->out);
    if (runs)
        bench_run_case(&session->device, settings, item->problem, session->out, &result);
    if (result.status == BENCH_INVALID_ARGUMENTS)
        fprintf(session->errors, "xejit-bench: %s: %s\n", item->origin, result.cause.message);
    session->saw_bad_input |= result.cause.kind == BENCH_BAD_INPUT;
    report(session, item, &result, bench_milliseconds() - start);
    return true;
}

static int64_t failure_count(const int64_t *counts)
{
    int64_t count = 0;
    for (int status = 0; status < BENCH_STATUS_COUNT; status++)
        count += is_failure((BenchStatus)status) ? counts[status] : 0;
    return count;
}

int64_t bench_print_counts(FILE *out, int64_t cases, const int64_t *counts)
{
    fprintf(out,
            "tests:%" PRId64 " passed:%" PRId64 " skipped:%" PRId64 " mistrusted:%" PRId64
            " unimplemented:%" PRId64 " invalid_arguments:%" PRId64 " failed:%" PRId64 " listed:%" PRId64
            "\n",
            cases, counts[BENCH_PASSED] + counts[BENCH_INITIALIZED] + counts[BENCH_EXECUTED],
            counts[BENCH_SKIPPED], counts[BENCH_MISTRUSTED], counts[BENCH_STATUS_UNIMPLEMENTED],
            counts[BENCH_INVALID_ARGUMENTS], failure_count(counts), counts[BENCH_LISTED]);
    return failure_count(counts);
}

static void print_times(const Session *session, double total)
{
    static const char *const names[BENCH_PHASE_COUNT] = {"create_prim", "fill", "execute", "compute_ref",
                                                         "compare"};
    if (session->timed_cases)
        fprintf(session->out, "total perf: min(ms):%g avg(ms):%g%s\n", session->least_time,
                session->mean_time, session->device.is_simulator ? " (modelled)" : "");
    /* Creation is one step here, so benchdnn's first one takes no time. */
    fprintf(session->out, "total: %.2fs; create_pd: 0.00s (0%%);", total / 1e3);
    for (int phase = 0; phase < BENCH_PHASE_COUNT; phase++)
        fprintf(session->out, " %s: %.2fs (%.0f%%);", names[phase], session->phase_times[phase] / 1e3,
                100 * session->phase_times[phase] / total);
    fputc('\n', session->out);
}

static void print_summary(const Session *session, double total)
{
    FILE *out = session->out;
    const Implementation *implementations = session->implementations;
    if (implementations[0].uses)
        fputs("===== Implementation statistics =====\n", out);
    for (int i = 0; i < MAX_IMPLEMENTATIONS && implementations[i].uses; i++)
        fprintf(out, "| %s : %" PRId64 " (%.0f%%) |\n", implementations[i].name, implementations[i].uses,
                100 * (double)implementations[i].uses / (double)session->cases);
    if (session->failure_count)
        fputs("===== Failed cases summary =====\n", out);
    for (int i = 0; i < session->failure_count; i++)
        fprintf(out, "%s\n", session->failures[i]);
    bench_print_counts(out, session->cases, session->counts);
    print_times(session, total);
}

int bench_run_session(int count, const char *const *arguments, FILE *out, FILE *errors)
{
    Session session = {.out = out, .errors = errors};
    BenchError error = {BENCH_OK, ""};
    double start = bench_milliseconds();
    BenchWords words = {0};
    if (bench_read_arguments(&words, count, arguments, &error) &&
        bench_check_script(&words, errors, &error) && bench_run_script(&words, run_case, &session, &error))
        print_summary(&session, bench_milliseconds() - start);
    else
        fprintf(errors, "xejit-bench: %s\n", error.message);
    tool_close_device(&session.device);
    bench_free_words(&words);
    for (int i = 0; i < session.failure_count; i++)
        free(session.failures[i]);
    if (error.kind == BENCH_BAD_INPUT || session.saw_bad_input)
        return BENCH_EXIT_BAD_INPUT;
    return error.kind || failure_count(session.counts) ? BENCH_EXIT_FAILURE : BENCH_EXIT_SUCCESS;
}
