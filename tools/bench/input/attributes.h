/* The values of --attr-scales, --attr-zero-points and --attr-post-ops. */
#ifndef BENCH_ATTRIBUTES_H
#define BENCH_ATTRIBUTES_H

#include "problem.h"

/* A type that oneDNN has and xejit lacks parses, and is noted in the problem. */
bool bench_parse_type(BenchProblem *problem, const char *text, xejit_type *type, BenchError *error);
bool bench_parse_strides(const char *text, BenchLayout *layout, BenchError *error);

bool bench_parse_scales(BenchProblem *problem, const char *text, BenchError *error);
bool bench_parse_zero_points(BenchProblem *problem, const char *text, BenchError *error);
bool bench_parse_post_ops(BenchProblem *problem, const char *text, BenchError *error);

#endif
