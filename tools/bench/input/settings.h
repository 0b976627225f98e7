/* The options that say how to run, as against what. */
#ifndef BENCH_SETTINGS_H
#define BENCH_SETTINGS_H

#include "common/device.h"
#include "error.h"

#include <stdio.h>

typedef enum BenchMode {
    BENCH_MODE_CHECK,
    BENCH_MODE_LIST,
    BENCH_MODE_INIT,
    BENCH_MODE_RUN,
    BENCH_MODE_PERF,
    BENCH_MODE_FAST_PERF,
    BENCH_MODE_BITWISE,
    BENCH_MODE_SIMULATE,
    BENCH_MODE_CHECK_PERF
} BenchMode;

typedef enum BenchColdMode { BENCH_COLD_NONE, BENCH_COLD_WEIGHTS, BENCH_COLD_ALL } BenchColdMode;

typedef struct BenchFilter {
    const char *names; /* a comma list of substrings of an implementation's name, or NULL */
    bool skips;
} BenchFilter;

/* Strings point into the caller's words, and are NULL unless set. */
typedef struct BenchSettings {
    BenchMode mode;
    ToolDeviceChoice device;
    const char *engine_text;
    int verbosity;
    int64_t start, fixed_runs;
    float max_milliseconds;
    BenchColdMode cold_cache;
    const char *perf_template, *load_folder, *save_folder, *trace_file;
    uint64_t shuffle_seed;
    bool uses_usm, profiles, tunes;
    BenchFilter global_filter;
    /* --reset clears these. */
    BenchFilter filter;
    const char *pattern;
} BenchSettings;

#define BENCH_DEFAULT_SETTINGS ((BenchSettings){.max_milliseconds = 3000})

bool bench_is_setting(const char *name);
/* An empty value restores the default. */
bool bench_change_setting(BenchSettings *settings, const char *name, const char *value, BenchError *error);
/* Appends, each followed by a space, the settings that a repro line needs. */
void bench_print_settings(const BenchSettings *settings, const char *driver, char *text, size_t size);
void bench_print_setting_help(FILE *out);

#endif
