#include "selftest/self_test.h"

#include "common/output.h"
#include "run/case.h"
#include "run/session.h"
#include "text.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_SECONDS = 60, MAX_SECONDS = 86400, MAX_CHATTER = 4096 };

/* Flushed at once, since the next step may hang. */
__attribute__((format(printf, 2, 3))) static void say(const BenchSelfTest *test, const char *format, ...)
{
    FILE *streams[] = {test->out, test->report};
    for (size_t i = 0; i < BENCH_COUNT(streams); i++) {
        va_list arguments;
        va_start(arguments, format);
        vfprintf(streams[i], format, arguments);
        va_end(arguments);
        fflush(streams[i]);
    }
}

/* ---- One step in one process ---- */

typedef struct Trial {
    BenchOutcome outcome;
    char chatter[MAX_CHATTER]; /* what the process printed */
} Trial;

/* False where the deadline came before the pipe's end. */
static bool listen_until(int pipe_end, double deadline, Trial *trial)
{
    for (double left; (left = deadline - bench_milliseconds()) > 0;) {
        char chunk[512];
        if (poll(&(struct pollfd){.fd = pipe_end, .events = POLLIN}, 1, (int)ceil(left)) <= 0)
            continue;
        ssize_t count = read(pipe_end, chunk, sizeof chunk);
        if (count <= 0)
            return true;
        BENCH_APPEND(trial->chatter, "%.*s", (int)count, chunk);
    }
    return false;
}

static void supervise(const BenchSelfTest *test, pid_t child, int pipe_end, const BenchOutcome *shared,
                      Trial *trial)
{
    BenchError *error = &trial->outcome.error;
    if (!listen_until(pipe_end, bench_milliseconds() + 1e3 * (double)test->seconds, trial)) {
        /* Not awaited: a process that is stuck in the driver may never end. */
        kill(child, SIGKILL);
        bench_set_error(error, BENCH_FAILED, "timed out after %g s", (double)test->seconds);
        return;
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (shared->has_finished)
        trial->outcome = *shared;
    else if (WIFSIGNALED(status))
        bench_set_error(error, BENCH_FAILED, "crashed: %s", strsignal(WTERMSIG(status)));
    else
        bench_set_error(error, BENCH_FAILED, "ended early, with status %d", WEXITSTATUS(status));
}

static bool run_apart(const BenchSelfTest *test, const BenchStep *step, const ToolDeviceChoice *device,
                      Trial *trial)
{
    memset(trial, 0, sizeof *trial);
    BenchOutcome *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int ends[2] = {-1, -1};
    fflush(NULL);
    pid_t child = shared != MAP_FAILED && pipe(ends) == 0 ? fork() : -1;
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        bench_run_step(step, device, shared);
        fflush(NULL);
        _exit(EXIT_SUCCESS);
    }
    if (child < 0)
        bench_set_error(&trial->outcome.error, BENCH_FAILED, "cannot start a process: %s", strerror(errno));
    close(ends[1]);
    if (child > 0)
        supervise(test, child, ends[0], shared, trial);
    close(ends[0]);
    if (shared != MAP_FAILED)
        munmap(shared, sizeof *shared);
    return trial->outcome.error.kind == BENCH_OK;
}

/* ---- Judging ---- */

static bool agrees(const BenchProbe *probe, BenchOutcome *outcome, const float *right, const char *judge)
{
    int wrong = 0, first = 0;
    for (int i = BENCH_PROBE_ELEMENTS - 1; i >= 0; i--) {
        if (fabs((double)outcome->values[i] - (double)right[i]) <= probe->tolerance * fabs((double)right[i]))
            continue;
        wrong++;
        first = i;
    }
    return !wrong || bench_fail(&outcome->error, BENCH_FAILED,
                                "wrong answer in %d of %d elements: [%d] is %.9g, and %s has %.9g", wrong,
                                BENCH_PROBE_ELEMENTS, first, (double)outcome->values[first], judge,
                                (double)right[first]);
}

static void say_failure(const BenchSelfTest *test, const char *device, const Trial *trial)
{
    if (trial->outcome.error.kind)
        say(test, "    on the %s: %s\n", device, trial->outcome.error.message);
    for (const char *line = trial->chatter; *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        say(test, "    | %.*s\n", length, line);
        line += length;
    }
}

/* A whole operation is held to xejit-bench's reference on each device. */
static bool run_step(const BenchSelfTest *test, const BenchStep *step)
{
    const BenchProbe *probe = &step->probe;
    float host[BENCH_PROBE_ELEMENTS];
    for (int i = 0; i < BENCH_PROBE_ELEMENTS; i++)
        host[i] = i < probe->count ? (float)probe->expected(probe, i) : BENCH_UNTOUCHED;
    Trial model, gpu = {0};
    bool is_modelled = run_apart(test, step, &test->simulator, &model) &&
                       (step->command || agrees(probe, &model.outcome, host, "the host"));
    bool is_measured =
        test->has_gpu && run_apart(test, step, &test->gpu, &gpu) &&
        (step->command || agrees(probe, &gpu.outcome, is_modelled ? model.outcome.values : host,
                                 is_modelled ? "the simulator" : "the host"));
    bool passed = is_modelled && is_measured == test->has_gpu;
    say(test, "%s", passed ? "ok    " : "FAILED");
    if (is_modelled)
        say(test, "  modelled %8.1f us", 1e3 * model.outcome.milliseconds);
    if (is_measured)
        say(test, "  measured %8.1f us", 1e3 * gpu.outcome.milliseconds);
    say(test, "\n");
    say_failure(test, "simulator", &model);
    say_failure(test, "GPU", &gpu);
    if (!passed && step->command)
        say(test, "    to repeat: xejit-bench %s\n", step->command);
    return passed;
}

/* NULL where the GPU has what the step needs. */
static const char *what_is_lacking(const BenchStep *step, const xejit_hw_features *features)
{
    switch (step->need) {
    case BENCH_NEEDS_2D: return features->has_2d ? NULL : "2D messages";
    case BENCH_NEEDS_TF32: return features->has_tf32 ? NULL : "tf32";
    case BENCH_NEEDS_PAIRS: return features->has_pair_mma ? NULL : "dpasw";
    default: return NULL;
    }
}

static BenchStep fitted_step(BenchStep step, const xejit_hw_features *features)
{
    if (step.probe.mma_rows)
        step.probe.count =
            step.probe.mma_rows * features->mma_columns * (step.probe.threads ? step.probe.threads : 1);
    if (step.probe.slm_bytes == BENCH_ALL_SLM)
        step.probe.slm_bytes = features->slm_bytes;
    return step;
}

int bench_run_steps(const BenchSelfTest *test)
{
    xejit_hw_features features;
    if (xejit_hw_query(test->simulator.hw, &features) != XEJIT_SUCCESS) {
        say(test, "%s\n", xejit_last_error());
        return (int)test->step_count;
    }
    int passes = 0, failures = 0;
    for (size_t i = 0; i < test->step_count; i++) {
        say(test, "%2zu/%zu %-28s", i + 1, test->step_count, test->steps[i].name);
        BenchStep step = fitted_step(test->steps[i], &features);
        const char *lack = what_is_lacking(&step, &features);
        if (lack)
            say(test, "skipped: %s has no %s\n", test->simulator.hw, lack);
        else
            *(run_step(test, &step) ? &passes : &failures) += 1;
    }
    say(test, "%d steps passed and %d failed, %s.\n", passes, failures,
        test->has_gpu ? "on the GPU" : "on the simulator alone");
    return failures;
}

/* ---- The command ---- */

static bool read_option(const char *word, BenchSelfTest *test, const char **path, BenchError *error)
{
    const char *value;
    if (strcmp(word, "--self-test") == 0)
        return true;
    if ((value = bench_after(word, "--engine=")))
        return tool_parse_device_choice(value, &test->gpu) ||
               bench_bad_input(error, "expected " TOOL_DEVICE_CHOICES);
    if ((value = bench_after(word, "--report="))) {
        *path = value;
        return true;
    }
    if (!(value = bench_after(word, "--step-seconds=")))
        return bench_bad_input(error, "--self-test takes only --engine, --report and --step-seconds");
    return bench_parse_real(value, &test->seconds, error) &&
           ((test->seconds > 0 && test->seconds <= MAX_SECONDS) ||
            bench_bad_input(error, "expected more than 0 and at most %d", MAX_SECONDS));
}

static bool find_devices(BenchSelfTest *test)
{
    struct utsname system = {0};
    uname(&system);
    say(test, "xejit %s self-test, on %s %s\n", xejit_version(), system.sysname, system.release);
    Trial found;
    bool works = run_apart(test, NULL, &test->gpu, &found);
    test->has_gpu = works && !found.outcome.is_simulator;
    test->simulator.simulator = true;
    memcpy(test->simulator.hw, found.outcome.hw, sizeof test->simulator.hw);
    if (test->has_gpu) {
        say(test, "GPU: %s\n", found.outcome.description);
        works = run_apart(test, NULL, &test->simulator, &found);
    } else if (works) {
        say(test, "%s: this checks the simulator against the host, and says nothing about hardware.\n",
            test->gpu.simulator ? "No GPU was asked for" : "No supported Intel GPU was found");
    }
    if (works)
        say(test, "Simulator: %s\n", found.outcome.description);
    say_failure(test, "way to a device", &found);
    return works;
}

int bench_self_test(int count, const char *const *arguments, FILE *out, FILE *errors)
{
    BenchSelfTest test = {bench_steps, bench_step_count, .seconds = DEFAULT_SECONDS, .out = out};
    const char *path = "xejit-self-test.txt";
    for (int i = 0; i < count; i++) {
        BenchError error;
        if (!read_option(arguments[i], &test, &path, &error)) {
            fprintf(errors, "xejit-bench: '%s': %s\n", arguments[i], error.message);
            return BENCH_EXIT_BAD_INPUT;
        }
    }
    ToolOutput report;
    if (!tool_open_output(&report, path)) {
        fprintf(errors, "xejit-bench: cannot write the report '%s': %s\n", path, strerror(report.error));
        return BENCH_EXIT_BAD_INPUT;
    }
    test.report = report.stream;
    bool passed = find_devices(&test);
    /* A bad kernel can take the machine down. */
    report.syncs = test.has_gpu;
    passed = passed && bench_run_steps(&test) == 0;
    if (!tool_close_output(&report)) {
        fprintf(errors, "xejit-bench: cannot write the whole report '%s': %s\n", path,
                strerror(report.error));
        return BENCH_EXIT_FAILURE;
    }
    fprintf(out, "The report is in %s. Attach it to a bug.\n", path);
    return passed ? BENCH_EXIT_SUCCESS : BENCH_EXIT_FAILURE;
}
