/* GroupNorm: checking it, and placing its tensors. */
#include "planner/ops/group_norm.h"

#include <math.h>

/* A side of a tile that has fewer elements than this is mostly idle. */
enum { SHORT_SIDE = 16 };

static void check_same_shape(Job *job, const xejit_tensor *src, const Placed *other)
{
    const xejit_tensor *tensor = &other->tensor;
    if (tensor->rank != src->rank)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "src has %d dimensions and %s has %d", src->rank,
                 arg_name(other->arg), tensor->rank);
    for (int dim = 0; dim < src->rank; dim++)
        if (tensor->sizes[dim] != src->sizes[dim])
            job_fail(job, XEJIT_INVALID_ARGUMENT, "src has size %lld in dimension %d and %s has %lld",
                     (long long)src->sizes[dim], dim, arg_name(other->arg), (long long)tensor->sizes[dim]);
}

static void check_request(const Schedule *schedule, const xejit_group_norm *request)
{
    enum {
        ALL_FLAGS =
            XEJIT_NORM_SCALE | XEJIT_NORM_SHIFT | XEJIT_NORM_GIVEN_STATISTICS | XEJIT_NORM_SAVE_STATISTICS
    };
    Job *job = schedule->job;
    const xejit_tensor *src = &request->src;
    if ((unsigned)request->direction > XEJIT_BACKWARD_WEIGHTS || request->flags & ~(uint32_t)ALL_FLAGS)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "GroupNorm has direction %d and flags %u: expected 0 to 2, and 0 to %d",
                 (int)request->direction, request->flags, ALL_FLAGS);
    check_tensor(job, src, "src");
    if (src->rank < 2 || src->rank > 5)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "src has %d dimensions: expected a batch, channels and up to three spatial ones", src->rank);
    if (request->groups < 1 || src->sizes[1] % request->groups)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%lld channels do not divide into %lld groups",
                 (long long)src->sizes[1], (long long)request->groups);
    if (isnan(request->epsilon))
        job_fail(job, XEJIT_INVALID_ARGUMENT, "epsilon is nan: expected a number");
    if (schedule->forced)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "a descriptor was forced, and GroupNorm chooses its own kernels");
    if (request->direction != XEJIT_FORWARD)
        refuse_fusions(schedule, "backward GroupNorm");
    if (schedule->attr->zero_points[OF_SRC].type || schedule->attr->zero_points[OF_WEIGHTS].type)
        job_fail(job, XEJIT_UNIMPLEMENTED, "zero points of src or weights in GroupNorm");
}

/* Tensors of any layout follow the first that has one. */
static const char *default_tag(const xejit_group_norm *request)
{
    const xejit_tensor *fixed = request->src.any_layout ? &request->dst : &request->src;
    return !fixed->any_layout && !fixed->block_count && fixed->strides[1] > 1 ? "abx" : "axb";
}

/* Statistics have `rows` images, and the rest are vectors. */
static Memory declare_floats(Schedule *schedule, xejit_arg arg, bool is_output, int rank, int64_t rows,
                             int64_t columns)
{
    xejit_tensor tensor = {.type = XEJIT_F32, .rank = rank, .sizes = {rows}, .any_layout = 1};
    tensor.sizes[rank - 1] = columns;
    Placed placed = (is_output ? declare_output : declare_input)(schedule, arg, &tensor, "ax");
    AxisMap map = {.axes = {rank > 1 ? AXIS_BATCH : AXIS_CHANNEL, AXIS_CHANNEL}};
    return memory_of(schedule, &placed, &map);
}

static void declare_small_tensors(Norm *norm, const xejit_group_norm *request)
{
    Schedule *schedule = norm->schedule;
    int64_t images = request->src.sizes[0], channels = request->src.sizes[1];
    bool forward = request->direction == XEJIT_FORWARD,
         to_parameters = request->direction == XEJIT_BACKWARD_WEIGHTS;
    if (!forward || request->flags & (XEJIT_NORM_GIVEN_STATISTICS | XEJIT_NORM_SAVE_STATISTICS)) {
        bool saves = forward && !(request->flags & XEJIT_NORM_GIVEN_STATISTICS);
        norm->mean = declare_floats(schedule, XEJIT_ARG_MEAN, saves, 2, images, request->groups);
        norm->variance = declare_floats(schedule, XEJIT_ARG_VARIANCE, saves, 2, images, request->groups);
    }
    if (request->flags & XEJIT_NORM_SCALE)
        norm->scale = declare_floats(schedule, XEJIT_ARG_SCALE, false, 1, 1, channels);
    if (request->flags & XEJIT_NORM_SHIFT && forward)
        norm->shift = declare_floats(schedule, XEJIT_ARG_SHIFT, false, 1, 1, channels);
    if (request->flags & XEJIT_NORM_SCALE && to_parameters)
        norm->diff_scale = declare_floats(schedule, XEJIT_ARG_DIFF_SCALE, true, 1, 1, channels);
    if (request->flags & XEJIT_NORM_SHIFT && to_parameters)
        norm->diff_shift = declare_floats(schedule, XEJIT_ARG_DIFF_SHIFT, true, 1, 1, channels);
}

static void add_zeros(Schedule *schedule, const Memory *memory)
{
    if (!memory->type || !memory->extents[AXIS_BATCH] || !memory->extents[AXIS_CHANNEL])
        return;
    Problem *problem = new_problem(schedule->job);
    problem->slots[SLOT_A].memory = problem->slots[SLOT_C].memory = *memory;
    add_sum_of_parts(schedule, problem, 0, 0);
}

/* Sums of nothing are 0, and so are the statistics of an empty group. */
static void finish_empty(const Norm *norm, bool forward)
{
    add_zeros(norm->schedule, &norm->diff_scale);
    add_zeros(norm->schedule, &norm->diff_shift);
    if (!forward || norm->has_given_statistics)
        return;
    add_zeros(norm->schedule, &norm->mean);
    add_zeros(norm->schedule, &norm->variance);
}

/* Columns follow the output's memory, unless that side is short and the other is longer. */
static bool prefers_planar(const Norm *norm)
{
    const int64_t *sizes = norm->sizes;
    int64_t channels = sizes[AXIS_CHANNEL],
            pixels = sizes[AXIS_DEPTH] * sizes[AXIS_HEIGHT] * sizes[AXIS_WIDTH];
    if (min_int64(channels, pixels) < SHORT_SIDE)
        return pixels > channels;
    return norm->problem->slots[SLOT_C].memory.strides[AXIS_CHANNEL] != 1;
}

/* Indices are 32-bit. */
static void check_counts(const Norm *norm)
{
    const int64_t *sizes = norm->sizes;
    if ((double)sizes[AXIS_DEPTH] * (double)sizes[AXIS_HEIGHT] * (double)sizes[AXIS_WIDTH] > MAX_SIZE ||
        sizes[AXIS_BATCH] * sizes[AXIS_CHANNEL] > MAX_SIZE)
        job_fail(norm->schedule->job, XEJIT_UNIMPLEMENTED,
                 "GroupNorm with over %d pixels in a channel, or channels in a batch", MAX_SIZE);
}

/* Without its padding. */
static Memory place_input(const Norm *norm, const Placed *input, const AxisMap *map)
{
    Memory memory = plain_input(norm->schedule, input, map, norm->is_planar ? input->tensor.rank - 1 : 1);
    memcpy(memory.extents, norm->sizes, sizeof memory.extents);
    return memory;
}

/* Joins spatial axes to AXIS_WIDTH, where every tensor allows. */
static void merge_pixels(Norm *norm)
{
    int64_t *sizes = norm->sizes;
    for (int axis = AXIS_HEIGHT; axis >= AXIS_DEPTH; axis--) {
        if (!merge_axes(norm->problem, 0, axis, AXIS_WIDTH, sizes[axis], sizes[AXIS_WIDTH]))
            continue;
        sizes[AXIS_WIDTH] *= sizes[axis];
        sizes[axis] = 1;
    }
}

void schedule_group_norm(Schedule *schedule, const xejit_group_norm *request)
{
    check_request(schedule, request);
    bool forward = request->direction == XEJIT_FORWARD;
    const char *tag = default_tag(request);
    Placed src = declare_input(schedule, XEJIT_ARG_SRC, &request->src, tag);
    Placed diff_dst = forward ? src : declare_input(schedule, XEJIT_ARG_DIFF_DST, &request->dst, tag);
    Placed output = forward ? declare_output(schedule, XEJIT_ARG_DST, &request->dst, tag)
                            : declare_output(schedule, XEJIT_ARG_DIFF_SRC, &request->diff_src, tag);
    check_same_shape(schedule->job, &src.tensor, &diff_dst);
    check_same_shape(schedule->job, &src.tensor, &output);
    schedule->name = "xejit:ir_v2:gnorm";

    Problem *problem = new_problem(schedule->job);
    Norm norm = {.schedule = schedule,
                 .epsilon = request->epsilon,
                 .has_given_statistics = request->flags & XEJIT_NORM_GIVEN_STATISTICS,
                 .groups = request->groups,
                 .sizes = {1, 1, 1, 1, 1, 1},
                 .problem = problem};
    int rank = src.tensor.rank;
    AxisMap map = activation_axes(rank, 1);
    for (int dim = 0; dim < rank; dim++)
        norm.sizes[map.axes[dim]] = src.tensor.sizes[dim];
    declare_small_tensors(&norm, request);

    Placed written =
        start_output(schedule, &output, src.tensor.strides[1] > 1 && !src.tensor.block_count ? rank - 1 : 1);
    problem->slots[SLOT_C].memory = memory_of(schedule, &written, &map);
    norm.is_planar = !is_empty(&src.tensor) && prefers_planar(&norm);
    AxisMap operands = activation_axes(rank, norm.is_planar ? 0 : 1); /* without groups, "any" is row-major */
    Quantized tensors[QUANTIZED_TENSORS] = {
        [OF_SRC] = {&src.tensor, map, map}, [OF_DST] = {&output.tensor, map, operands}};
    add_attribute_items(schedule, problem, tensors, NULL);
    if (is_empty(&src.tensor)) {
        finish_empty(&norm, forward);
        return;
    }
    check_counts(&norm);
    problem->slots[SLOT_A].memory = place_input(&norm, &src, &map);
    if (!forward)
        problem->slots[SLOT_B].memory = place_input(&norm, &diff_dst, &map);
    merge_pixels(&norm);
    norm.retries = count_fused_retries(schedule);
    (forward ? add_group_norm_forward : add_group_norm_backward)(&norm);
    finish_output(schedule, &written, &output);
}
