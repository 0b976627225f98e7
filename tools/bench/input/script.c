#include "input/script.h"

#include "input/options.h"
#include "input/random_problem.h"
#include "input/verbose_line.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

typedef struct Script {
    BenchSettings settings;
    BenchOptions options;
    bool has_driver;
    BenchVisitor *visit; /* NULL while checking */
    void *context;
    FILE *warnings;
    int64_t problem_count, case_count;
    ToolDeviceChoice device_in_use;
    const BenchWord *word, *first_unused;
    regex_t pattern;
} Script;

static bool interpret(Script *script, const char *word, BenchError *error);

static bool visit_case(void *context, const BenchProblem *problem, const BenchError *flaw, BenchError *error)
{
    Script *script = context;
    char repro[BENCH_MAX_REPRO] = "", origin[512];
    bench_print_settings(&script->settings, bench_driver_names[problem->driver], repro, sizeof repro);
    BENCH_APPEND(repro, "%s%s", problem->options, problem->text);
    if (script->settings.pattern && regexec(&script->pattern, repro, 0, NULL, 0) != 0)
        return true;
    bench_describe_word(script->word, origin, sizeof origin);
    BenchCase item = {script->case_count++, &script->settings, problem, flaw, repro, origin};
    return item.index < script->settings.start || script->visit(script->context, &item, error);
}

static bool same_device(const ToolDeviceChoice *a, const ToolDeviceChoice *b)
{
    return a->simulator == b->simulator && a->index == b->index && strcmp(a->hw, b->hw) == 0;
}

static bool count_problem(Script *script, BenchError *error)
{
    if (!script->problem_count++)
        script->device_in_use = script->settings.device;
    script->first_unused = NULL;
    BenchMode mode = script->settings.mode;
    if (script->settings.save_folder &&
        (mode == BENCH_MODE_INIT || mode == BENCH_MODE_PERF || mode == BENCH_MODE_FAST_PERF))
        return bench_bad_input(error, "modes I, P and F have no results for --save: expected a mode such as "
                                      "R or CP, or --save= to stop saving");
    return same_device(&script->device_in_use, &script->settings.device) ||
           bench_bad_input(error, "--engine changed since the first problem: expected one engine in a run");
}

static bool run_problem(Script *script, const char *text, BenchError *error)
{
    const char *pattern = script->settings.pattern;
    if (!count_problem(script, error))
        return false;
    if (!script->visit)
        return bench_check_problem_string(&script->options, text, error);
    if (pattern && regcomp(&script->pattern, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return bench_fail(error, BENCH_NO_MEMORY, "no memory for --match");
    bool done = bench_for_each_case(&script->options, text, visit_case, script, error);
    if (pattern)
        regfree(&script->pattern);
    return done;
}

/* Runs a driver, options and a problem from default options, and leaves the state as it was. */
static bool run_command(Script *script, char *command, BenchError *error)
{
    BenchOptions options = script->options;
    bool done = true;
    script->options = (BenchOptions){0};
    for (char *rest, *word = strtok_r(command, " ", &rest); done && word; word = strtok_r(NULL, " ", &rest))
        if (!bench_is_driver_option(word, &script->options.driver) && !interpret(script, word, error))
            done = error->kind == BENCH_BAD_INPUT && bench_fail_in(error, "'%.120s'", word);
    script->options = options;
    return done;
}

static bool run_verbose_line(Script *script, const char *line, BenchError *error)
{
    char command[BENCH_MAX_REPRO], origin[512];
    BenchError cause;
    if (bench_translate_verbose_line(line, command, sizeof command, &cause))
        return run_command(script, command, error);
    if (cause.kind != BENCH_UNIMPLEMENTED)
        return bench_bad_input(error, "%s", cause.message);
    bench_describe_word(script->word, origin, sizeof origin);
    if (script->warnings)
        fprintf(script->warnings, "xejit-bench: warning: %s: left out, as %s is UNIMPLEMENTED\n", origin,
                cause.message);
    return true;
}

static bool run_random(Script *script, const char *value, BenchError *error)
{
    BenchFields fields;
    int64_t count, seed = 1;
    if (!bench_split(&fields, value ? value : "", ':', 2, "COUNT[:SEED]", error) ||
        !bench_parse_integer(fields.at[0], 1, INT32_MAX, &count, error) ||
        (fields.count > 1 && !bench_parse_integer(fields.at[1], 0, INT32_MAX, &seed, error)))
        return false;
    if (!script->visit)
        return count_problem(script, error);
    for (int64_t i = 0; i < count; i++) {
        static const BenchDriver turns[] = {BENCH_CONV, BENCH_MATMUL, BENCH_CONV, BENCH_DECONV, BENCH_GNORM};
        char command[BENCH_MAX_REPRO];
        BenchDriver driver =
            script->has_driver ? script->options.driver : turns[(size_t)i % BENCH_COUNT(turns)];
        bench_random_problem(driver, (uint64_t)(seed << 32 | i), command, sizeof command);
        if (!run_command(script, command, error))
            return false;
    }
    return true;
}

static void reset(Script *script, BenchDriver driver)
{
    script->options = (BenchOptions){.driver = driver};
    script->settings.filter = (BenchFilter){0};
    script->settings.pattern = NULL;
}

static bool interpret_option(Script *script, const char *word, BenchError *error)
{
    char name[64] = "";
    const char *equals = strchr(word, '='), *value = equals ? equals + 1 : NULL;
    BENCH_APPEND(name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    if (strcmp(name, "random") == 0)
        return run_random(script, value, error);
    if (strcmp(name, "batch") == 0)
        return bench_bad_input(error, "expected --batch=FILE");
    if (bench_is_setting(name))
        return bench_change_setting(&script->settings, name, value, error);
    return bench_set_option(&script->options, name, value, error);
}

static bool interpret(Script *script, const char *word, BenchError *error)
{
    BenchDriver driver;
    if (bench_is_verbose_line(word))
        return run_verbose_line(script, word, error);
    if (*word != '-')
        return run_problem(script, word, error);
    if (!script->first_unused && !script->word->file)
        script->first_unused = script->word;
    if (bench_is_driver_option(word, &driver)) {
        /* Each driver has its own options, but those typed before the first driver are surely meant for it.
         */
        if (driver != script->options.driver && script->has_driver)
            reset(script, driver);
        script->has_driver = true;
        return bench_change_driver(&script->options, driver, error);
    }
    if (strcmp(word, "--reset") == 0) {
        reset(script, script->options.driver);
        return true;
    }
    if (word[1] == 'v')
        return bench_change_setting(&script->settings, "verbose", word + 2, error);
    if (word[1] != '-')
        return bench_bad_input(error, "expected an option with two dashes, or -vN");
    return interpret_option(script, word, error);
}

static bool interpret_all(Script *script, const BenchWords *words, BenchError *error)
{
    script->settings = BENCH_DEFAULT_SETTINGS;
    for (size_t i = 0; i < words->count; i++) {
        script->word = &words->at[i];
        if (interpret(script, script->word->text, error))
            continue;
        char origin[512];
        bench_describe_word(script->word, origin, sizeof origin);
        return error->kind == BENCH_BAD_INPUT && bench_fail_in(error, "%s", origin);
    }
    return true;
}

bool bench_check_script(const BenchWords *words, FILE *warnings, BenchError *error)
{
    Script script = {.warnings = warnings};
    if (!interpret_all(&script, words, error))
        return false;
    if (!script.problem_count)
        return bench_bad_input(error,
                               "no problem to run: expected one such as mb1ic3ih8oc4kh3, or --batch=FILE");
    if (script.first_unused && warnings)
        fprintf(warnings,
                "xejit-bench: warning: options after the last problem, from '%s' on, have no effect\n",
                script.first_unused->text);
    return true;
}

bool bench_run_script(const BenchWords *words, BenchVisitor *visit, void *context, BenchError *error)
{
    return interpret_all(&(Script){.visit = visit, .context = context}, words, error);
}

bool bench_run_text(const char *text, BenchVisitor *visit, void *context, BenchError *error)
{
    BenchWords words = {0};
    bool done = bench_read_text(&words, "text", text, error) && bench_check_script(&words, NULL, error) &&
                bench_run_script(&words, visit, context, error);
    bench_free_words(&words);
    return done;
}

/* Stops the script, with no error unless the case has a flaw. */
static bool keep_first(void *context, const BenchCase *item, BenchError *error)
{
    *(BenchProblem *)context = *item->problem;
    *error = item->flaw ? *item->flaw : (BenchError){BENCH_OK, ""};
    return false;
}

bool bench_parse_problem(const char *text, BenchProblem *problem, BenchError *error)
{
    if (bench_run_text(text, keep_first, problem, error))
        return bench_bad_input(error, "no case is left to run");
    return error->kind == BENCH_OK;
}
