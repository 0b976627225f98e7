/* What one post-op makes of one element. `operand` is a binary function's, or the old output for a sum. */
#ifndef BENCH_POST_OP_H
#define BENCH_POST_OP_H

#include "data.h"

/* PyTorch's formula in double precision, which settles infinities and NaN. An eltwise scale is left out. */
double bench_post_op_value(const BenchPostOp *op, double x, double operand);
/* Encloses what any sound f32 code can give for an input in `x`. */
BenchRange bench_post_op_range(const BenchPostOp *op, BenchRange x, float operand);

/* Whether it takes whole numbers to whole numbers, given an operand of this type. */
bool bench_is_integer_post_op(const BenchPostOp *op, xejit_type operand);
/* The true result of such a post-op; or, if that is vast, another vast number of its sign. */
BenchInteger bench_post_op_integer(const BenchPostOp *op, BenchInteger x, int64_t operand);

#endif
