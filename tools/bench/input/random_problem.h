#ifndef BENCH_RANDOM_PROBLEM_H
#define BENCH_RANDOM_PROBLEM_H

#include "problem.h"

/* Writes a driver, options and a problem string: a small, awkward, valid case that follows from the seed. */
void bench_random_problem(BenchDriver driver, uint64_t seed, char *command, size_t size);

#endif
