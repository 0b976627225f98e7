/* Runs one fused kernel on a device, in one of the tool's modes. */
#ifndef BENCH_FUSED_CASE_H
#define BENCH_FUSED_CASE_H

#include "fused/expected.h"
#include "run/case.h"

typedef struct FusedCase {
    const char *source, *text, *words; /* as for read_fused_problem */
    bool runs_twice;                   /* mode C also compares the bits of two runs */
} FusedCase;

/* Times are in milliseconds. */
typedef struct FusedResult {
    BenchStatus status;
    char cause[REASON_BYTES];
    FusedTally tally;
    size_t launches;
    int64_t timed_runs;
    double bytes, create_time, least_time, mean_time;
} FusedResult;

/* Mode L needs no open device. */
FusedResult run_fused_case(ToolDevice *device, const BenchSettings *settings, const FusedCase *item,
                           FILE *out);

#endif
