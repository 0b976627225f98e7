/* benchdnn's performance templates. */
#ifndef BENCH_PERF_LINE_H
#define BENCH_PERF_LINE_H

#include "run/case.h"

typedef struct BenchPerfFacts {
    const BenchProblem *problem;
    const BenchResult *result;
    const char *engine, *repro;
    int64_t index;
} BenchPerfFacts;

/* The text that "def", "csv" or NULL stands for; any other template is itself. */
const char *bench_perf_template(const char *text);
bool bench_check_perf_template(const char *text, BenchError *error);
void bench_print_perf_line(FILE *out, const char *text, const BenchPerfFacts *facts);

#endif
