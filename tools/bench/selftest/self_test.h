/* xejit-bench --self-test. Each step runs in a process of its own, so that a hang or a crash ends only that
 * step. The calling process must not have used OpenCL. */
#ifndef BENCH_SELF_TEST_H
#define BENCH_SELF_TEST_H

#include "selftest/step.h"

#include <stdio.h>

typedef struct BenchSelfTest {
    const BenchStep *steps;
    size_t step_count;
    bool has_gpu;
    ToolDeviceChoice gpu, simulator;
    float seconds;      /* for one step on one device */
    FILE *out, *report; /* both get every line */
} BenchSelfTest;

/* Returns how many steps failed. */
int bench_run_steps(const BenchSelfTest *test);
/* `arguments` come without the program's name. Returns the exit status. */
int bench_self_test(int count, const char *const *arguments, FILE *out, FILE *errors);

#endif
