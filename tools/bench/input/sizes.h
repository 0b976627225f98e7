/* Problem strings, such as mb1ic3ih224oc64kh7sh2ph3 and 2x10x30:2x30x1. */
#ifndef BENCH_SIZES_H
#define BENCH_SIZES_H

#include "problem.h"

/* Sets `sizes` and `text`, for the problem's driver and with its --mb. */
bool bench_parse_problem_string(BenchProblem *problem, const char *text, BenchError *error);

#endif
