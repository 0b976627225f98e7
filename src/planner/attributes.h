/* What a user asks to have fused into an operation. */
#ifndef XEJIT_PLANNER_ATTRIBUTES_H
#define XEJIT_PLANNER_ATTRIBUTES_H

#include "planner/problem.h"

enum { ARG_COUNT = XEJIT_ARG_POST_OP + XEJIT_MAX_POST_OPS };
enum { OF_SRC, OF_WEIGHTS, OF_DST, QUANTIZED_TENSORS };

/* Scales or zero points; absent where the type is NONE. */
typedef struct Quantization {
    xejit_type type;
    int mask;
} Quantization;

typedef struct PostOp {
    ItemKind kind;
    int function;
    float alpha, beta, scale;
    int32_t zero_point;   /* a sum's */
    xejit_tensor operand; /* a sum has only the type */
} PostOp;

struct xejit_attr {
    Quantization scales[QUANTIZED_TENSORS], zero_points[QUANTIZED_TENSORS];
    xejit_type fpmath;
    bool is_batch_invariant, has_descriptor;
    Descriptor descriptor;
    int post_op_count;
    PostOp post_ops[XEJIT_MAX_POST_OPS];
};

/* Leaves out the unused post-ops. */
static inline size_t attr_bytes(const xejit_attr *attr)
{
    return offsetof(xejit_attr, post_ops) + sizeof(PostOp) * (size_t)attr->post_op_count;
}

#endif
