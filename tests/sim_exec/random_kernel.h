/* Random OpenCL C whose every result the language defines exactly. */
#ifndef XEJIT_TESTS_SIM_EXEC_RANDOM_KERNEL_H
#define XEJIT_TESTS_SIM_EXEC_RANDOM_KERNEL_H

#include <stdbool.h>
#include <stdio.h>

/* Writes TEST(random_SEED), in the terms of tests/corpus/prelude.cl. */
void write_random_kernel(FILE *stream, unsigned seed, bool with_double);

#endif
