/* A problem's epilogue, as nodes of a whole graph. */
#ifndef XEJIT_PLANNER_OPS_POST_OPS_H
#define XEJIT_PLANNER_OPS_POST_OPS_H

#include "planner/fused/fused.h"

/* Loads an operand, which lies on the axes of the problem's output, at the graph's current point. */
typedef struct OperandLoader {
    Value (*load)(const void *context, const Memory *operand);
    const void *context;
} OperandLoader;

/* `value` is an f32, and none of the problem's items is exact. */
Value apply_post_ops(Fused *fused, const Problem *problem, Value value, OperandLoader operands);
/* What an output of this type is to store: an integer is rounded to even and clamped, and a NaN becomes 0. */
Value saturated(Graph *graph, Value value, xejit_type type);

#endif
