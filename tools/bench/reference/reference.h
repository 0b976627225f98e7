/* What the results should be. It shares no code with the library. */
#ifndef BENCH_REFERENCE_H
#define BENCH_REFERENCE_H

#include "data.h"

/* Sets data->expected for every output, from data->inputs. */
bool bench_reference(const BenchProblem *problem, BenchData *data, BenchError *error);
/* The same for code that takes integer inputs as f32, and so may round their sums and results. */
bool bench_reference_in_f32(const BenchProblem *problem, BenchData *data, BenchError *error);

typedef struct BenchMoments {
    double mean, variance;
} BenchMoments;

/* `group` counts through the whole batch. */
BenchMoments bench_group_moments(const BenchProblem *problem, const float *src, int64_t group);

/* ---- Its parts ---- */

/* Convolution, deconvolution and matmul, up to the bias. */
bool bench_reference_products(const BenchProblem *problem, BenchData *data, BenchError *error);
/* The two inputs that are multiplied, in the order of their arguments. */
void bench_find_factors(const BenchProblem *problem, xejit_arg factors[2]);
/* Adds to `sums` the products of these values, which stand for the two factors. */
bool bench_add_products(const BenchProblem *problem, const float *first, const float *second, double *sums,
                        BenchError *error);
void bench_reference_bias_gradient(const BenchProblem *problem, BenchData *data);
/* Whether the sums must be exact, and then the whole of their reference. */
bool bench_has_exact_sums(const BenchProblem *problem);
bool bench_reference_integers(const BenchProblem *problem, BenchData *data, BenchError *error);
/* GroupNorm, up to the post-ops. */
bool bench_reference_norm(const BenchProblem *problem, BenchData *data, BenchError *error);
/* Carries the ranges of dst through the bias, the post-ops, and dst's scales and zero points. */
void bench_reference_epilogue(const BenchProblem *problem, BenchData *data);
/* Whether the main output and all those steps are of integers, and then the steps on dst's exact values. */
bool bench_has_integer_epilogue(const BenchProblem *problem);
void bench_integer_epilogue(const BenchProblem *problem, const BenchData *data, BenchInteger *values);

/* Input `arg`, broadcast to `shape`, from element `first` on. */
void bench_broadcast(const BenchProblem *problem, const BenchData *data, int arg, const BenchShape *shape,
                     int64_t first, int64_t count, float *values);
/* The same for an input of an integer type, exactly. */
enum { BENCH_MOST_INTEGERS = 1024 }; /* in one call */
void bench_broadcast_integers(const BenchProblem *problem, const BenchData *data, int arg,
                              const BenchShape *shape, int64_t first, int64_t count, int32_t *values);
/* The same for an array of shape `own`, of floats or of int32_t. One of rank 1 lies along the channels. */
void bench_broadcast_values(const void *array, BenchShape own, const BenchShape *shape, int64_t first,
                            int64_t count, void *values);

#endif
