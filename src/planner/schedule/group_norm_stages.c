/* GroupNorm's launches, and the scratch between them. */
#include "planner/schedule/group_norm.h"

#include <float.h>
#include <math.h>

enum { TILES_AHEAD = 2 };
/* NORM_HIDDEN_VARIANCE loses up to 2^-86 of a variance, which is below the last digit of this. */
static const float LEAST_HIDING_EPSILON = 0x1p-60F;

/* What depends on the messages, and so on alignment, must leave the order of the sums alone. */
static void plan_sweep_step(Job *job, Step *step)
{
    plan_step(job, step);
    KernelKey *key = &step->key;
    bool is_2d = moves_2d_blocks(key), has_operands = false;
    for (int i = 0; i < key->item_count; i++)
        has_operands |= key->items[i].kind != ITEM_ELTWISE;
    key->desc.regs = is_2d && !has_operands ? 128 : 256;
    if (!is_2d)
        return;
    key->desc.block_2d = key->desc.prefetch_operands = OPERANDS_BOTH;
    key->desc.prefetch_distance = (uint8_t)(TILES_AHEAD / input_count(&step->problem));
}

static bool has_parameter_gradients(const Norm *norm)
{
    return norm->diff_scale.type || norm->diff_shift.type;
}

static Memory new_floats(Schedule *schedule, int64_t count)
{
    Memory shape = {.extents = {1, 1, count, 1, 1, 1}};
    return new_scratch(schedule, &shape, XEJIT_F32, AXIS_CHANNEL, 1);
}

/* Room for the records that the step's parts leave. */
static void give_scratch(const Norm *norm, Step *step)
{
    const int64_t *sizes = step->problem.sizes;
    int64_t floats = sizes[DIM_MB] * sizes[DIM_IC] * sizes[DIM_SPLIT] *
                     (norm->direction == XEJIT_FORWARD ? MOMENT_FIELDS : GRADIENT_FIELDS);
    if (!norm->has_given_statistics && step->key.desc.stage == STAGE_SUMS)
        step->problem.slots[SLOT_GROUP_PARTS].memory = new_floats(norm->schedule, floats);
    if (has_parameter_gradients(norm))
        step->problem.slots[SLOT_CHANNEL_PARTS].memory = new_floats(norm->schedule, floats);
}

static uint8_t variant_for_sums(const Norm *norm)
{
    if (norm->direction != XEJIT_FORWARD)
        return 0;
    if (norm->epsilon < LEAST_HIDING_EPSILON)
        return NORM_TINY_EPSILON;
    return norm->problem->slots[SLOT_VARIANCE].memory.type ? NORM_SAVED_VARIANCE : NORM_HIDDEN_VARIANCE;
}

/* Returns the step, whose scratch holds the sums. */
static const Step *add_sums(const Norm *norm)
{
    Schedule *schedule = norm->schedule;
    bool forward = norm->direction == XEJIT_FORWARD;
    Problem *problem = new_problem(schedule->job);
    memcpy(problem, norm->problem, offsetof(Problem, item_count));
    for (int slot = SLOT_A; slot <= (forward ? SLOT_A : SLOT_SCALE); slot++)
        if (slot != SLOT_C)
            problem->slots[slot] = norm->problem->slots[slot];
    for (int slot = SLOT_A; slot <= (forward ? SLOT_A : SLOT_B); slot++)
        flatten_pixels(&problem->slots[slot].memory);
    int64_t *sizes = problem->sizes;
    sizes[DIM_IW] = problem->slots[SLOT_A].memory.extents[AXIS_WIDTH];
    sizes[DIM_ID] = sizes[DIM_IH] = 1;

    Step *step = add_norm_stage(norm, problem, STAGE_SUMS);
    step->key.variant = variant_for_sums(norm);
    give_scratch(norm, step);
    plan_sweep_step(schedule->job, step);
    return step;
}

/* Leaves what the last stage needs in the slots of norm->problem. */
static void add_merge(const Norm *norm, const Problem *sums)
{
    Schedule *schedule = norm->schedule;
    Step *step = add_norm_stage(norm, sums, STAGE_MERGE);
    Slot *slots = step->problem.slots, *results = norm->problem->slots;
    const int64_t *sizes = sums->sizes;
    int64_t groups = sizes[DIM_MB] * sizes[DIM_G], channels = sizes[DIM_IC] / sizes[DIM_G];
    memset(slots, 0, sizeof *slots * SLOT_SCALE);
    slots[SLOT_SCALE].memory = norm->diff_scale;
    slots[SLOT_SHIFT].memory = norm->diff_shift;
    bool forward = norm->direction == XEJIT_FORWARD;
    for (int slot = SLOT_MEAN; slot <= SLOT_VARIANCE && forward; slot++) {
        slots[slot] = results[slot];
        results[slot] = (Slot){0};
    }
    if (slots[SLOT_GROUP_PARTS].memory.type)
        slots[SLOT_GROUP_RESULTS].memory = results[SLOT_GROUP_RESULTS].memory =
            new_floats(schedule, groups * (forward ? RESULT_FIELDS : GRADIENT_FIELDS));
    if (slots[SLOT_GROUP_PARTS].memory.type && channels * sizes[DIM_SPLIT] > 2 * MERGED_RECORDS)
        step->key.desc.tg[DIM_IW] = NORM_THREADS;
    plan_step(schedule->job, step);
}

static void merge_pixels(Problem *problem)
{
    int64_t *sizes = problem->sizes;
    for (int i = 1; i >= 0; i--) {
        if (!merge_axes(problem, 0, AXIS_DEPTH + i, AXIS_WIDTH, sizes[DIM_ID + i], sizes[DIM_IW]))
            continue;
        sizes[DIM_IW] *= sizes[DIM_ID + i];
        sizes[DIM_ID + i] = 1;
    }
}

static void add_whole_groups(const Norm *norm)
{
    Step *step = add_norm_stage(norm, norm->problem, STAGE_WHOLE);
    step->key.variant = variant_for_sums(norm);
    give_scratch(norm, step);
    plan_sweep_step(norm->schedule->job, step);
    if (has_parameter_gradients(norm))
        add_merge(norm, &step->problem);
}

/* Epsilon over its square is at most 2^98, or epsilon itself. */
static float least_unit(float epsilon)
{
    return epsilon == 0 ? FLT_MIN : ldexpf(1, min_int(ilogbf(epsilon) / 2 - 48, 0));
}

void add_group_norm(Norm *norm)
{
    Problem *problem = norm->problem;
    const int64_t *sizes = problem->sizes;
    merge_pixels(problem);
    int64_t group_size = sizes[DIM_IC] / sizes[DIM_G] * sizes[DIM_ID] * sizes[DIM_IH] * sizes[DIM_IW];
    problem->constants[CONSTANT_RECIPROCAL_OF_GROUP_SIZE] = float_bits((float)(1 / (double)group_size));
    problem->constants[CONSTANT_LEAST_UNIT] = float_bits(least_unit(norm->epsilon));
    if (prefers_whole_groups(norm)) {
        add_whole_groups(norm);
        return;
    }
    if (!norm->has_given_statistics || has_parameter_gradients(norm))
        add_merge(norm, &add_sums(norm)->problem);
    if (norm->direction != XEJIT_FORWARD && norm->has_given_statistics)
        problem->slots[SLOT_A] = (Slot){0};
    plan_sweep_step(norm->schedule->job, add_norm_stage(norm, problem, STAGE_APPLY));
}
