/* What the results should be. It shares no code with the library. */
#ifndef BENCH_REFERENCE_H
#define BENCH_REFERENCE_H

#include "data.h"

/* Sets data->expected for every output, from data->inputs. */
bool bench_reference(const BenchProblem *problem, BenchData *data, BenchError *error);

typedef struct BenchMoments {
    double mean, variance;
} BenchMoments;

/* `group` counts through the whole batch. */
BenchMoments bench_group_moments(const BenchProblem *problem, const float *src, int64_t group);

/* ---- Its parts ---- */

/* Convolution, deconvolution and matmul, up to the bias. */
bool bench_reference_products(const BenchProblem *problem, BenchData *data, BenchError *error);
/* GroupNorm, up to the post-ops. */
bool bench_reference_norm(const BenchProblem *problem, BenchData *data, BenchError *error);
/* Carries the ranges of dst through the bias, the post-ops, and dst's scales and zero points. */
void bench_reference_epilogue(const BenchProblem *problem, BenchData *data);

/* Input `arg`, broadcast to `shape`, from element `first` on. */
void bench_broadcast(const BenchProblem *problem, const BenchData *data, int arg, const BenchShape *shape,
                     int64_t first, int64_t count, float *values);

#endif
