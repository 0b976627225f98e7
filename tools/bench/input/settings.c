#include "input/settings.h"

#include "run/perf_line.h"

#include <inttypes.h>
#include <math.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *const mode_names[] = {"C", "L", "I", "R", "P", "F", "B", "S", "CP"};

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

static const char *or_default(const char *text, const char *otherwise)
{
    return *text ? text : otherwise;
}

static bool set_mode(BenchSettings *settings, const char *text, BenchError *error)
{
    int index;
    if (!bench_parse_choice(or_default(text, "C"), "C|L|I|R|P|F|B|S|CP|PC", &index, error))
        return false;
    settings->mode = index > BENCH_MODE_CHECK_PERF ? BENCH_MODE_CHECK_PERF : (BenchMode)index;
    return true;
}

static bool set_engine(BenchSettings *settings, const char *text, BenchError *error)
{
    settings->engine_text = or_null(text);
    return tool_parse_device_choice(or_default(text, "gpu"), &settings->device) ||
           bench_bad_input(error, "expected " TOOL_DEVICE_CHOICES);
}

static bool set_verbosity(BenchSettings *settings, const char *text, BenchError *error)
{
    int64_t level;
    bool parsed = bench_parse_integer(or_default(text, "0"), 0, INT32_MAX, &level, error);
    settings->verbosity = parsed ? (int)level : 0;
    return parsed;
}

static bool set_start(BenchSettings *settings, const char *text, BenchError *error)
{
    return bench_parse_integer(or_default(text, "0"), 0, INT32_MAX, &settings->start, error);
}

/* regcomp unrolls counted repetitions, so nested ones can take all memory. */
static bool repeats_too_often(const char *pattern)
{
    double copies = 1;
    for (const char *at = pattern; (at = strchr(at, '{')); at++) {
        char *end;
        long count = strtol(at + 1, &end, 10);
        long most = *end == ',' ? strtol(end + 1, NULL, 10) : 0;
        copies *= 1 + fmax(0, fmax((double)count, (double)most));
    }
    return copies > 1000;
}

static bool set_pattern(BenchSettings *settings, const char *text, BenchError *error)
{
    regex_t compiled;
    if (strlen(text) > 1000 || repeats_too_often(text))
        return bench_bad_input(error,
                               "expected a regular expression of at most 1000 characters and repetitions");
    if (regcomp(&compiled, text, REG_EXTENDED | REG_NOSUB) != 0)
        return bench_bad_input(error, "expected a POSIX extended regular expression");
    regfree(&compiled);
    settings->pattern = or_null(text);
    return true;
}

static bool set_impl(BenchSettings *settings, const char *text, BenchError *error)
{
    (void)error;
    settings->filter = (BenchFilter){or_null(text), false};
    return true;
}

static bool set_skip_impl(BenchSettings *settings, const char *text, BenchError *error)
{
    (void)error;
    settings->filter = (BenchFilter){or_null(text), true};
    return true;
}

static bool set_global_impl(BenchSettings *settings, const char *text, BenchError *error)
{
    (void)error;
    settings->global_filter = (BenchFilter){or_null(text), false};
    return true;
}

static bool set_global_skip_impl(BenchSettings *settings, const char *text, BenchError *error)
{
    (void)error;
    settings->global_filter = (BenchFilter){or_null(text), true};
    return true;
}

static bool set_perf_template(BenchSettings *settings, const char *text, BenchError *error)
{
    settings->perf_template = or_null(text);
    return bench_check_perf_template(text, error);
}

static bool set_time_limit(BenchSettings *settings, const char *text, BenchError *error)
{
    return bench_parse_real(or_default(text, "3000"), &settings->max_milliseconds, error) &&
           ((settings->max_milliseconds >= 0 && settings->max_milliseconds <= 1e7f) ||
            bench_bad_input(error, "expected from 0 to 1e7 milliseconds"));
}

static bool set_fixed_runs(BenchSettings *settings, const char *text, BenchError *error)
{
    return bench_parse_integer(or_default(text, "0"), 0, INT32_MAX, &settings->fixed_runs, error);
}

static bool set_cold_cache(BenchSettings *settings, const char *text, BenchError *error)
{
    if (strchr(text, '+'))
        return bench_bad_input(error, "the extension '%s' is not supported: expected none, wei or all",
                               strchr(text, '+') + 1);
    if (strcmp(text, "custom") == 0)
        return bench_bad_input(error,
                               "'custom' needs arguments compiled into benchdnn: expected none, wei or all");
    int index;
    bool parsed = bench_parse_choice(or_default(text, "none"), "none|wei|all", &index, error);
    settings->cold_cache = parsed ? (BenchColdMode)index : BENCH_COLD_NONE;
    return parsed;
}

static bool set_load(BenchSettings *settings, const char *text, BenchError *error)
{
    struct stat status;
    settings->load_folder = or_null(text);
    return !*text || (stat(text, &status) == 0 && S_ISDIR(status.st_mode)) ||
           bench_bad_input(error, "no such folder: expected one with .npy files");
}

static bool set_save(BenchSettings *settings, const char *text, BenchError *error)
{
    (void)error;
    settings->save_folder = or_null(text);
    return true;
}

static bool set_profile(BenchSettings *settings, const char *text, BenchError *error)
{
    int index;
    bool parsed = bench_parse_choice(or_default(text, "false"), "false|true|0|1", &index, error);
    settings->profiles = parsed && index % 2;
    return parsed;
}

static bool set_tune(BenchSettings *settings, const char *text, BenchError *error)
{
    int index;
    bool parsed = bench_parse_choice(or_default(text, "false"), "false|true|0|1", &index, error);
    settings->tunes = parsed && index % 2;
    const char *path = getenv("XEJIT_TUNING");
    return parsed && (!settings->tunes || (path && *path) ||
                      bench_bad_input(error, "set XEJIT_TUNING to the file that is to keep the winners"));
}

static bool set_trace(BenchSettings *settings, const char *text, BenchError *error)
{
    (void)error;
    settings->trace_file = or_null(text);
    return true;
}

static bool set_shuffle(BenchSettings *settings, const char *text, BenchError *error)
{
    int64_t seed;
    bool parsed = bench_parse_integer(or_default(text, "0"), 0, INT64_MAX, &seed, error);
    settings->shuffle_seed = (uint64_t)seed;
    return parsed;
}

static bool set_memory_kind(BenchSettings *settings, const char *text, BenchError *error)
{
    int index;
    bool parsed =
        bench_parse_choice(or_default(text, "buffer"), "buffer|usm|usm_device|usm_shared", &index, error);
    settings->uses_usm = index > 0;
    return parsed;
}

typedef struct Setting {
    const char *name;
    bool (*set)(BenchSettings *settings, const char *text, BenchError *error);
    const char *help;
} Setting;

static const Setting table[] = {
    {"mode", set_mode, "C check, L list, I create, R or S run, B compare two runs' bits, P or F time, CP"},
    {"engine", set_engine, TOOL_DEVICE_CHOICES "; gpu falls back on the simulator"},
    {"verbose", set_verbosity, "or -vN. 1: each case before it runs; 5: its kernels; 99: every mismatch"},
    {"start", set_start, "the index of the first case to run"},
    {"match", set_pattern, "runs the cases whose repro line has this regular expression"},
    {"impl", set_impl, "runs implementations whose name has one of these parts"},
    {"skip-impl", set_skip_impl, "skips them"},
    {"global-impl", set_global_impl, "as --impl, but it overrides both and survives --reset"},
    {"global-skip-impl", set_global_skip_impl, "the same for --skip-impl"},
    {"perf-template", set_perf_template, "def, csv, or text with fields such as %prb% and %-Gflops%"},
    {"max-ms-per-prb", set_time_limit, "how long mode P times a case on a GPU; default 3000"},
    {"fix-times-per-prb", set_fixed_runs, "times this many runs instead"},
    {"cold-cache", set_cold_cache, "none, wei or all: the arguments that no timed run finds in a cache"},
    {"load", set_load, "a folder whose NAME.npy files replace generated inputs"},
    {"save", set_save, "a folder that gets every tensor as NAME.npy"},
    {"profile", set_profile,
     "alone, or true or false: prints each kernel's assembly with its modelled stalls"},
    {"tune", set_tune,
     "alone, or true or false: first times a few plans, and saves the best in XEJIT_TUNING"},
    {"trace", set_trace, "a file that gets the simulator's timeline, for Perfetto"},
    {"shuffle", set_shuffle, "a seed for the order of the simulator's work-groups"},
    {"memory-kind", set_memory_kind, "buffer or usm"},
};

/* benchdnn's, which change nothing here. */
static const char ignored[] =
    "allow-enum-tags-only|check-ref-impl|cpu-isa-hints|mode-modifier|fast-ref|"
    "fast-ref-gpu|canonical|mem-check|summary|stream-kind|attr-same-pd-check|ctx-init|ctx-exe";

static const Setting *find_setting(const char *name)
{
    for (size_t i = 0; i < BENCH_COUNT(table); i++)
        if (strcmp(name, table[i].name) == 0)
            return &table[i];
    return NULL;
}

bool bench_is_setting(const char *name)
{
    return find_setting(name) || bench_find_word(name, ignored) >= 0;
}

bool bench_change_setting(BenchSettings *settings, const char *name, const char *value, BenchError *error)
{
    const Setting *setting = find_setting(name);
    if (!value && setting && (setting->set == set_profile || setting->set == set_tune))
        value = "true";
    if (!value)
        return bench_bad_input(error, "expected --%s=VALUE", name);
    return !setting || setting->set(settings, value, error);
}

void bench_print_settings(const BenchSettings *settings, const char *driver, char *text, size_t size)
{
    const BenchFilter *filter = settings->global_filter.names ? &settings->global_filter : &settings->filter;
    if (settings->mode != BENCH_MODE_CHECK && settings->mode != BENCH_MODE_LIST)
        bench_append(text, size, "--mode=%s ", mode_names[settings->mode]);
    bench_append(text, size, "--%s ", driver);
    if (settings->engine_text)
        bench_append(text, size, "--engine=%s ", settings->engine_text);
    if (settings->cold_cache)
        bench_append(text, size, "--cold-cache=%s ", settings->cold_cache == BENCH_COLD_ALL ? "all" : "wei");
    if (settings->uses_usm)
        bench_append(text, size, "--memory-kind=usm ");
    if (settings->shuffle_seed)
        bench_append(text, size, "--shuffle=%" PRIu64 " ", settings->shuffle_seed);
    if (settings->load_folder)
        bench_append(text, size, "--load=%.500s ", settings->load_folder);
    if (filter->names)
        bench_append(text, size, "--%simpl=%.200s ", filter->skips ? "skip-" : "", filter->names);
}

void bench_print_setting_help(FILE *out)
{
    for (size_t i = 0; i < BENCH_COUNT(table); i++)
        fprintf(out, "  --%-22s %s\n", table[i].name, table[i].help);
}
