/* A case's results from oneDNN 2 on the CPU, built out of its primitives on plain tensors. */
#ifndef XEJIT_TESTS_BENCH_ONEDNN_H
#define XEJIT_TESTS_BENCH_ONEDNN_H

#include "data.h"

/* Overwrites data->outputs. A failure of oneDNN ends the program. */
void compute_with_onednn(const BenchProblem *problem, BenchFill fill, BenchData *data);
/* The bytes of f32 `values` in oneDNN's layout of that name. The caller frees them. */
void *arrange_with_onednn(const BenchShape *shape, const float *values, const char *tag, size_t *size);

#endif
