/* The options that describe a problem. Each holds a comma list, and a problem runs their cross product. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include "problem.h"

#include <stdio.h>

enum { BENCH_MAX_OPTIONS = 40 };

/* Zeroed, it holds the defaults for convolution. The lists point into the caller's strings. */
typedef struct BenchOptions {
    BenchDriver driver;
    const char *lists[BENCH_MAX_OPTIONS];
} BenchOptions;

/* Returns false, with the error set, to stop. `flaw` is NULL, or says why the case makes no sense. */
typedef bool BenchCaseVisitor(void *context, const BenchProblem *problem, const BenchError *flaw,
                              BenchError *error);

/* Checks every item. `name` comes without its dashes; an unknown one is bad input. */
bool bench_set_option(BenchOptions *options, const char *name, const char *list, BenchError *error);
/* Carries the lists over to another driver, and fails on one that it does not take. */
bool bench_change_driver(BenchOptions *options, BenchDriver driver, BenchError *error);
/* Checks a problem string under the first value of each option. */
bool bench_check_problem_string(const BenchOptions *options, const char *text, BenchError *error);
bool bench_for_each_case(const BenchOptions *options, const char *text, BenchCaseVisitor *visit,
                         void *context, BenchError *error);
void bench_print_option_help(FILE *out);

#endif
