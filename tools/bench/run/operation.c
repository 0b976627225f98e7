#include "run/operation.h"

#include <string.h>

bool bench_succeeds(xejit_status status, BenchError *error)
{
    switch (status) {
    case XEJIT_SUCCESS: return true;
    case XEJIT_UNIMPLEMENTED: return bench_fail(error, BENCH_UNIMPLEMENTED, "%s", xejit_last_error());
    case XEJIT_INVALID_ARGUMENT: return bench_fail(error, BENCH_REFUSED, "%s", xejit_last_error());
    default: return bench_fail(error, BENCH_FAILED, "%s: %s", xejit_status_name(status), xejit_last_error());
    }
}

static bool describe(const BenchProblem *problem, int arg, xejit_tensor *tensor, BenchError *error)
{
    const BenchTensor *from = &problem->tensors[arg];
    const BenchShape *shape = &from->shape;
    *tensor = (xejit_tensor){0};
    if (!from->type)
        return true;
    return bench_succeeds(
        from->layout.stride_count
            ? xejit_tensor_init_strided(tensor, from->type, shape->rank, shape->sizes, from->layout.strides)
            : xejit_tensor_init(tensor, from->type, shape->rank, shape->sizes, from->layout.tag),
        error);
}

static bool add_post_op(const BenchProblem *problem, int index, xejit_attr *attr, BenchError *error)
{
    const BenchPostOp *op = &problem->post_ops[index];
    if (op->kind == BENCH_SUM)
        return bench_succeeds(xejit_attr_add_sum(attr, op->scale, op->zero_point, op->type), error);
    if (op->kind == BENCH_ELTWISE)
        return bench_succeeds(xejit_attr_add_eltwise(attr, op->eltwise, op->alpha, op->beta, op->scale),
                              error);
    xejit_tensor operand;
    return describe(problem, XEJIT_ARG_POST_OP + index, &operand, error) &&
           bench_succeeds(xejit_attr_add_binary(attr, op->binary, &operand), error);
}

static bool set_attributes(const BenchProblem *problem, xejit_attr *attr, BenchError *error)
{
    static const xejit_arg owners[] = {XEJIT_ARG_SRC, XEJIT_ARG_WEIGHTS, XEJIT_ARG_DST};
    for (int i = 0; i < 3; i++) {
        const BenchTensor *scales = &problem->tensors[XEJIT_ARG_SRC_SCALES + i];
        const BenchTensor *zeros = &problem->tensors[XEJIT_ARG_SRC_ZERO_POINTS + i];
        if (scales->type &&
            !bench_succeeds(xejit_attr_set_scales(attr, owners[i], scales->mask, scales->type), error))
            return false;
        if (zeros->type &&
            !bench_succeeds(xejit_attr_set_zero_points(attr, owners[i], zeros->mask, zeros->type), error))
            return false;
    }
    for (int i = 0; i < problem->post_op_count; i++)
        if (!add_post_op(problem, i, attr, error))
            return false;
    return bench_succeeds(xejit_attr_set_fpmath(attr, problem->fpmath), error) &&
           bench_succeeds(xejit_attr_set_batch_invariant(attr, problem->batch_invariant), error);
}

/* `tensors` are src, weights, bias and dst. */
static xejit_status create_conv(xejit_engine *engine, const BenchProblem *problem,
                                const xejit_tensor *tensors, const xejit_attr *attr, xejit_op **op)
{
    xejit_conv conv = {.direction = problem->direction,
                       .transposed = problem->driver == BENCH_DECONV,
                       .src = tensors[0],
                       .weights = tensors[1],
                       .bias = tensors[2],
                       .dst = tensors[3]};
    for (int i = 0; i < problem->sizes.axis_count; i++) {
        const BenchAxis *axis = &problem->sizes.axes[i];
        conv.strides[i] = axis->stride;
        conv.dilations[i] = axis->dilation;
        conv.pad_begin[i] = axis->pad_begin;
        conv.pad_end[i] = axis->pad_end;
    }
    return xejit_conv_create(engine, &conv, attr, op);
}

static bool create(xejit_engine *engine, const BenchProblem *problem, const xejit_attr *attr, xejit_op **op,
                   BenchError *error)
{
    xejit_tensor tensors[4];
    for (int role = 0; role < 4; role++)
        if (!describe(problem, (int)problem->roles[role], &tensors[role], error))
            return false;
    if (problem->driver == BENCH_MATMUL) {
        xejit_matmul matmul = {tensors[0], tensors[1], tensors[2], tensors[3]};
        return bench_succeeds(xejit_matmul_create(engine, &matmul, attr, op), error);
    }
    if (problem->driver != BENCH_GNORM)
        return bench_succeeds(create_conv(engine, problem, tensors, attr, op), error);
    xejit_group_norm norm = {.direction = problem->direction,
                             .src = tensors[0],
                             .dst = tensors[3],
                             .groups = problem->sizes.groups,
                             .epsilon = problem->sizes.epsilon,
                             .flags = problem->norm_flags};
    if (problem->tensors[XEJIT_ARG_MEAN].is_output)
        norm.flags |= XEJIT_NORM_SAVE_STATISTICS;
    return describe(problem, XEJIT_ARG_DIFF_SRC, &norm.diff_src, error) &&
           bench_succeeds(xejit_group_norm_create(engine, &norm, attr, op), error);
}

bool bench_create_op(xejit_engine *engine, const BenchProblem *problem, xejit_op **op, BenchError *error)
{
    *op = NULL;
    if (problem->missing[0])
        return bench_fail(error, BENCH_UNIMPLEMENTED, "%s", problem->missing);
    xejit_attr *attr;
    if (!bench_succeeds(xejit_attr_create(&attr), error))
        return false;
    bool created = set_attributes(problem, attr, error) && create(engine, problem, attr, op, error);
    xejit_attr_destroy(attr);
    return created;
}

bool bench_placed_tensor(const BenchProblem *problem, const xejit_op *op, int arg, xejit_tensor *tensor,
                         BenchError *error)
{
    if (!describe(problem, arg, tensor, error))
        return false;
    if (!tensor->any_layout)
        return true;
    const BenchTensor *wanted = &problem->tensors[arg];
    if (!bench_succeeds(xejit_op_tensor(op, (xejit_arg)arg, tensor), error))
        return false;
    if (tensor->any_layout || tensor->type != wanted->type || tensor->rank != wanted->shape.rank ||
        memcmp(tensor->sizes, wanted->shape.sizes, (size_t)tensor->rank * sizeof(int64_t)) != 0)
        return bench_fail(error, BENCH_FAILED, "xejit_op_tensor gives %s no layout, or another type or shape",
                          bench_arg_name(arg));
    return true;
}
