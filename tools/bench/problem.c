#include "problem.h"

#include "input/tag.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *const bench_driver_names[BENCH_DRIVER_COUNT] = {"conv", "deconv", "matmul", "gnorm"};
const char *const bench_dir_names[BENCH_DIR_COUNT] = {"FWD_I", "FWD_D",  "FWD_B", "BWD_D",
                                                      "BWD_W", "BWD_WB", "BWD_DW"};

enum { SRC = XEJIT_ARG_SRC, WEIGHTS = XEJIT_ARG_WEIGHTS, BIAS = XEJIT_ARG_BIAS, DST = XEJIT_ARG_DST };

const char *bench_arg_name(int arg)
{
    /* clang-format off */
    static const char *const names[BENCH_ARG_COUNT] = {
        "src", "wei", "bia", "dst", "diff_src", "diff_wei", "diff_bia", "diff_dst",
        "scale", "shift", "mean", "var", "diff_scale", "diff_shift",
        "src_scales", "wei_scales", "dst_scales", "src_zero_points", "wei_zero_points", "dst_zero_points",
        "scratch",
        [XEJIT_ARG_POST_OP] =
        "post_op0", "post_op1", "post_op2", "post_op3", "post_op4", "post_op5", "post_op6", "post_op7",
        "post_op8", "post_op9", "post_op10", "post_op11", "post_op12", "post_op13", "post_op14", "post_op15",
        "post_op16", "post_op17", "post_op18", "post_op19", "post_op20", "post_op21", "post_op22", "post_op23",
        "post_op24", "post_op25", "post_op26", "post_op27", "post_op28", "post_op29", "post_op30", "post_op31"};
    /* clang-format on */
    return names[arg];
}

void bench_lacks(BenchProblem *problem, const char *format, ...)
{
    if (problem->missing[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->missing, sizeof problem->missing, format, arguments);
    va_end(arguments);
}

int64_t bench_element_count(const BenchShape *shape)
{
    int64_t count = 1;
    for (int d = 0; d < shape->rank; d++)
        count *= shape->sizes[d];
    return count;
}

bool bench_check_size(const BenchShape *shape, const char *name, BenchError *error)
{
    double count = 1;
    for (int d = 0; d < shape->rank; d++)
        count *= shape->sizes[d] ? (double)shape->sizes[d] : 1;
    return count <= 0x1p48 ||
           bench_bad_input(error, "the sizes overflow: %s has %.3g elements; expected at most 2^48", name,
                           count);
}

/* ---- Tensors ---- */

static void add_size(BenchShape *shape, int64_t size)
{
    shape->sizes[shape->rank++] = size;
}

static BenchShape masked(BenchShape shape, int mask)
{
    for (int d = 0; d < shape.rank; d++)
        shape.sizes[d] = mask >> d & 1 ? shape.sizes[d] : 1;
    return shape;
}

static BenchTensor *add_tensor(BenchProblem *problem, xejit_arg arg, xejit_type type, BenchShape shape,
                               const BenchLayout *layout)
{
    problem->tensors[arg] = (BenchTensor){.type = type, .shape = shape, .layout.tag = "abx"};
    if (layout)
        problem->tensors[arg].layout = *layout;
    return &problem->tensors[arg];
}

static void add_role(BenchProblem *problem, int role, bool is_gradient, xejit_type type, BenchShape shape,
                     bool is_output)
{
    xejit_arg arg = (xejit_arg)(is_gradient ? role + XEJIT_ARG_DIFF_SRC : role);
    problem->roles[role] = arg;
    add_tensor(problem, arg, type, shape, role == BIAS ? NULL : &problem->layouts[role])->is_output =
        is_output;
}

static void derive_conv(BenchProblem *problem)
{
    const BenchSizes *sizes = &problem->sizes;
    BenchShape src = {2, {sizes->mb, sizes->ic}}, dst = {2, {sizes->mb, sizes->oc}}, weights = {0};
    if (sizes->has_groups)
        add_size(&weights, sizes->groups);
    add_size(&weights, sizes->oc / sizes->groups);
    add_size(&weights, sizes->ic / sizes->groups);
    for (int i = 0; i < sizes->axis_count; i++) {
        add_size(&src, sizes->axes[i].in);
        add_size(&weights, sizes->axes[i].taps);
        add_size(&dst, sizes->axes[i].out);
    }
    bool forward = problem->direction == XEJIT_FORWARD;
    bool to_data = problem->direction == XEJIT_BACKWARD_DATA, to_weights = !forward && !to_data;
    xejit_type bias = to_data ? XEJIT_TYPE_NONE : problem->types[BIAS];
    if (problem->dir == BENCH_FWD_B || problem->dir == BENCH_BWD_WB)
        bias = XEJIT_F32;
    add_role(problem, SRC, to_data, problem->types[SRC], src, to_data);
    add_role(problem, WEIGHTS, to_weights, problem->types[WEIGHTS], weights, to_weights);
    add_role(problem, BIAS, to_weights, bias, (BenchShape){1, {sizes->oc}}, to_weights);
    add_role(problem, DST, !forward, problem->types[DST], dst, forward);
}

static void derive_matmul(BenchProblem *problem)
{
    const BenchSizes *sizes = &problem->sizes;
    add_role(problem, SRC, false, problem->types[SRC], sizes->src, false);
    add_role(problem, WEIGHTS, false, problem->types[WEIGHTS], sizes->weights, false);
    add_role(problem, BIAS, false, problem->types[BIAS], masked(sizes->dst, problem->bias_mask), false);
    add_role(problem, DST, false, problem->types[DST], sizes->dst, true);
}

static void derive_gnorm(BenchProblem *problem)
{
    const BenchSizes *sizes = &problem->sizes;
    BenchShape data = {2, {sizes->mb, sizes->ic}}, channels = {1, {sizes->ic}};
    BenchShape statistics = {2, {sizes->mb, sizes->groups}};
    for (int i = 0; i < sizes->axis_count; i++)
        add_size(&data, sizes->axes[i].in);
    bool forward = problem->direction == XEJIT_FORWARD;
    bool given = !forward || problem->norm_flags & XEJIT_NORM_GIVEN_STATISTICS;
    bool to_parameters = problem->direction == XEJIT_BACKWARD_WEIGHTS;
    add_role(problem, SRC, false, problem->types[SRC], data, false);
    add_role(problem, DST, !forward, problem->types[DST], data, forward);
    BenchLayout *src = &problem->tensors[SRC].layout, *dst = &problem->tensors[problem->roles[DST]].layout;
    if (problem->in_place && strcmp(src->tag, "any") == 0)
        *src = (BenchLayout){.tag = "abx"};
    if (problem->in_place && strcmp(dst->tag, "any") == 0)
        *dst = *src;
    if (!forward)
        add_tensor(problem, XEJIT_ARG_DIFF_SRC, problem->types[SRC], data, src)->is_output = true;
    if (given || problem->dir == BENCH_FWD_D) {
        add_tensor(problem, XEJIT_ARG_MEAN, XEJIT_F32, statistics, NULL)->is_output = !given;
        add_tensor(problem, XEJIT_ARG_VARIANCE, XEJIT_F32, statistics, NULL)->is_output = !given;
    }
    if (problem->norm_flags & XEJIT_NORM_SCALE) {
        add_tensor(problem, XEJIT_ARG_SCALE, XEJIT_F32, channels, NULL);
        if (to_parameters)
            add_tensor(problem, XEJIT_ARG_DIFF_SCALE, XEJIT_F32, channels, NULL)->is_output = true;
    }
    if (problem->norm_flags & XEJIT_NORM_SHIFT && (forward || to_parameters))
        add_tensor(problem, forward ? XEJIT_ARG_SHIFT : XEJIT_ARG_DIFF_SHIFT, XEJIT_F32, channels, NULL)
            ->is_output = !forward;
}

/* `role` is negative for a post-op's operand, whose channels are dimension 1 in every driver. */
static int resolve_mask(const BenchProblem *problem, int role, int mask, int rank)
{
    bool last_is_channel = problem->driver == BENCH_MATMUL && role >= 0;
    bool is_filter = problem->driver != BENCH_MATMUL && role == WEIGHTS;
    int all = (1 << rank) - 1;
    switch (mask) {
    case BENCH_PER_TENSOR: return all;
    case BENCH_PER_DIM_1: return last_is_channel ? 1 << (rank - 1) : 2;
    case BENCH_PER_OC:
        return last_is_channel ? 1 << (rank - 1) : !is_filter ? 2 : problem->sizes.has_groups ? 3 : 1;
    case BENCH_PER_OCIC:
        return last_is_channel ? 3 << (rank - 2) : is_filter && problem->sizes.has_groups ? 6 : 3;
    default: return mask & all;
    }
}

static void add_quantization(BenchProblem *problem, const BenchQuantization *entries, xejit_arg first)
{
    static const int roles[] = {SRC, WEIGHTS, DST};
    for (int i = 0; i < 3; i++) {
        const BenchQuantization *entry = &entries[roles[i]];
        const BenchTensor *owner = &problem->tensors[roles[i]];
        if (!entry->type)
            continue;
        if (problem->direction != XEJIT_FORWARD) {
            bench_lacks(problem, "scales or zero points in a backward direction");
        } else if (!owner->type) {
            bench_lacks(problem, "scales or zero points of weights in GroupNorm");
        } else {
            int mask = resolve_mask(problem, roles[i], entry->mask, owner->shape.rank);
            add_tensor(problem, (xejit_arg)((int)first + i), entry->type, masked(owner->shape, mask), NULL)
                ->mask = mask;
        }
    }
}

static bool add_post_op_operands(BenchProblem *problem, BenchError *error)
{
    const BenchTensor *dst = &problem->tensors[problem->roles[DST]];
    if (problem->post_op_count && problem->direction != XEJIT_FORWARD)
        bench_lacks(problem, "post-ops in a backward direction");
    for (int i = 0; i < problem->post_op_count; i++) {
        const BenchPostOp *op = &problem->post_ops[i];
        if (op->kind == BENCH_BINARY)
            add_tensor(problem, (xejit_arg)(XEJIT_ARG_POST_OP + i), op->type,
                       masked(dst->shape, resolve_mask(problem, -1, op->mask, dst->shape.rank)), &op->layout);
        if (op->kind != BENCH_SUM || problem->missing[0])
            continue;
        xejit_type type = op->type ? op->type : dst->type;
        if (bench_types[type].bytes != bench_types[dst->type].bytes)
            return bench_bad_input(error, "sum reads a dst of %s as %s: expected a type of the same size",
                                   bench_types[dst->type].name, bench_types[type].name);
        if (type != bench_sum_type(problem))
            bench_lacks(problem, "sums that read dst as different types");
    }
    return true;
}

static bool check_layout(BenchTensor *tensor, BenchError *error)
{
    BenchLayout *layout = &tensor->layout;
    if (!layout->stride_count)
        return bench_expand_tag(layout->tag, tensor->shape.rank, error);
    if (layout->stride_count != tensor->shape.rank)
        return bench_bad_input(error, "expected %d strides, not %d", tensor->shape.rank,
                               layout->stride_count);
    double span = 0;
    for (int d = 0; d < tensor->shape.rank; d++)
        span += (double)layout->strides[d] * (double)(tensor->shape.sizes[d] - 1);
    return span <= 0x1p48 || bench_bad_input(error, "the strides overflow: expected a span of at most 2^48");
}

bool bench_derive_tensors(BenchProblem *problem, BenchError *error)
{
    memset(problem->tensors, 0, sizeof problem->tensors);
    for (int role = SRC; role <= DST; role++) {
        const BenchLayout *layout = &problem->layouts[role];
        problem->roles[role] = (xejit_arg)role;
        if (layout->stride_count && strcmp(layout->tag, "any") != 0)
            return bench_bad_input(error, "%s has both strides and the tag %s: expected one of them",
                                   bench_arg_name(role), layout->tag);
    }
    problem->direction = problem->dir <= BENCH_FWD_B   ? XEJIT_FORWARD
                         : problem->dir == BENCH_BWD_D ? XEJIT_BACKWARD_DATA
                                                       : XEJIT_BACKWARD_WEIGHTS;
    if (problem->missing[0])
        return true;
    switch (problem->driver) {
    case BENCH_MATMUL: derive_matmul(problem); break;
    case BENCH_GNORM: derive_gnorm(problem); break;
    default: derive_conv(problem); break;
    }
    add_quantization(problem, problem->scales, XEJIT_ARG_SRC_SCALES);
    add_quantization(problem, problem->zero_points, XEJIT_ARG_SRC_ZERO_POINTS);
    if (problem->driver == BENCH_GNORM && problem->zero_points[SRC].type)
        bench_lacks(problem, "zero points of src in GroupNorm");
    if (!add_post_op_operands(problem, error))
        return false;
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        BenchTensor *tensor = &problem->tensors[arg];
        if (tensor->type && !bench_check_size(&tensor->shape, bench_arg_name(arg), error))
            return false;
        if (tensor->type && !check_layout(tensor, error))
            return bench_fail_in(error, "%s", bench_arg_name(arg));
    }
    return true;
}

/* ---- Queries ---- */

xejit_arg bench_main_output(const BenchProblem *problem)
{
    if (problem->direction == XEJIT_FORWARD)
        return XEJIT_ARG_DST;
    return problem->tensors[XEJIT_ARG_DIFF_SRC].type ? XEJIT_ARG_DIFF_SRC : XEJIT_ARG_DIFF_WEIGHTS;
}

xejit_type bench_sum_type(const BenchProblem *problem)
{
    for (int i = 0; i < problem->post_op_count; i++)
        if (problem->post_ops[i].kind == BENCH_SUM)
            return problem->post_ops[i].type ? problem->post_ops[i].type : problem->types[DST];
    return XEJIT_TYPE_NONE;
}

int64_t bench_reduction_length(const BenchProblem *problem)
{
    const BenchSizes *sizes = &problem->sizes;
    if (problem->driver == BENCH_MATMUL)
        return sizes->src.sizes[sizes->src.rank - 1];
    if (problem->driver == BENCH_GNORM)
        return 1;
    bool to_weights = problem->direction == XEJIT_BACKWARD_WEIGHTS;
    int64_t length = to_weights
                         ? sizes->mb
                         : (problem->direction == XEJIT_FORWARD ? sizes->ic : sizes->oc) / sizes->groups;
    for (int i = 0; i < sizes->axis_count; i++) {
        const BenchAxis *axis = &sizes->axes[i];
        length *= !to_weights ? axis->taps : problem->driver == BENCH_CONV ? axis->out : axis->in;
    }
    return length;
}

/* Pairs of a window and a tap that fall on one of `extent` positions. */
static double live_taps(const BenchAxis *axis, int64_t windows, int64_t extent)
{
    double count = 0;
    for (int64_t tap = 0; tap < axis->taps; tap++) {
        int64_t start = tap * axis->dilation - axis->pad_begin;
        int64_t first = start < 0 ? (axis->stride - 1 - start) / axis->stride : 0;
        int64_t end = start < extent ? (extent - start + axis->stride - 1) / axis->stride : 0;
        end = end < windows ? end : windows;
        count += end > first ? (double)(end - first) : 0;
    }
    return count;
}

double bench_operation_count(const BenchProblem *problem)
{
    const BenchSizes *sizes = &problem->sizes;
    if (problem->driver == BENCH_GNORM)
        return 0;
    if (problem->driver == BENCH_MATMUL)
        return 2 * (double)bench_element_count(&sizes->dst) * (double)bench_reduction_length(problem);
    double count = 2 * (double)sizes->mb * (double)sizes->oc * (double)sizes->ic / (double)sizes->groups;
    for (int i = 0; i < sizes->axis_count; i++) {
        const BenchAxis *axis = &sizes->axes[i];
        count *= problem->driver == BENCH_CONV ? live_taps(axis, axis->out, axis->in)
                                               : live_taps(axis, axis->in, axis->out);
    }
    return count;
}
