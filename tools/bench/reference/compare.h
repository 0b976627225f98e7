#ifndef BENCH_COMPARE_H
#define BENCH_COMPARE_H

#include "data.h"

#include <stdio.h>

typedef struct BenchTally {
    int64_t errors, total;
    int64_t telling; /* elements whose right value is bounded and not 0 */
} BenchTally;

/* Adds data->outputs against data->expected to the tally. Prints mismatches until it has counted `limit`. */
void bench_compare(const BenchProblem *problem, const BenchData *data, BenchTally *tally, FILE *out,
                   int64_t limit);

#endif
