/* Runs one case on a device, in one of benchdnn's modes. */
#ifndef BENCH_CASE_H
#define BENCH_CASE_H

#include "common/device.h"
#include "input/script.h"
#include "reference/compare.h"

typedef enum BenchStatus {
    BENCH_PASSED,
    BENCH_SKIPPED,
    BENCH_MISTRUSTED,
    BENCH_STATUS_UNIMPLEMENTED,
    BENCH_INVALID_ARGUMENTS,
    BENCH_STATUS_FAILED,
    BENCH_LISTED,
    BENCH_INITIALIZED,
    BENCH_EXECUTED,
    BENCH_STATUS_COUNT
} BenchStatus;

typedef enum BenchPhase {
    BENCH_CREATE,
    BENCH_FILL,
    BENCH_EXECUTE,
    BENCH_COMPUTE_REF,
    BENCH_COMPARE,
    BENCH_PHASE_COUNT
} BenchPhase;

/* Times are in milliseconds. */
typedef struct BenchResult {
    BenchStatus status;
    BenchError cause; /* its message is the reason, if there is one */
    char implementation[96];
    BenchTally tally;
    double phase_times[BENCH_PHASE_COUNT];
    int64_t timed_runs;
    double least_time, mean_time, most_time;
} BenchResult;

double bench_milliseconds(void);
/* After `runs` timed runs, which began at `start`. */
bool bench_has_timed_enough(const ToolDevice *device, const BenchSettings *settings, int64_t runs,
                            double start);
/* Between these two, the simulator explains its times as --profile and --trace ask. */
void bench_start_explaining(const BenchSettings *settings);
void bench_stop_explaining(void);
/* Prints mismatches, and what the settings' verbosity asks for, to `out`. */
void bench_run_case(ToolDevice *device, const BenchSettings *settings, const BenchProblem *problem, FILE *out,
                    BenchResult *result);

#endif
