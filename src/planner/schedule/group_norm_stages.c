/* GroupNorm's launches: their tiles, how they split the pixels, and the scratch between them. */
#include "planner/schedule/group_norm.h"

enum { TILE_BYTES = 1024, TILES_AHEAD = 2 };
/* The loads in flight that keep a core's memory busy, and what starting and ending a thread costs, in tiles.
 */
enum { BUSY_LOADS = 32, THREAD_COST = 2 };
enum { MOST_GROUPS_PER_CORE = 32 };

typedef struct Split {
    int members;
    int64_t parts;
} Split;

/* Of `lines` lines of `tiles` tiles each: the split that gives the busiest core the least to do. */
static Split split_lines(int cores, int inputs, int64_t lines, int64_t tiles)
{
    Split best = {1, 1};
    int64_t least = INT64_MAX;
    for (int members = NORM_THREADS; members >= 1; members /= NORM_THREADS) {
        for (int64_t per_core = 1; per_core <= MOST_GROUPS_PER_CORE; per_core++) {
            int64_t room = max_int64(per_core * cores * NORM_THREADS / (lines * members), 1);
            int64_t trips = divide_up(tiles, room * members), parts = divide_up(tiles, trips * members);
            int64_t threads = round_up(divide_up(lines * members * parts, cores), NORM_THREADS);
            /* Lone threads leave more sums to merge. */
            int64_t cost = max_int64(threads, BUSY_LOADS / inputs) * trips + threads * THREAD_COST +
                           (members == 1 ? lines * parts / cores : 0);
            if (cost < least) {
                least = cost;
                best = (Split){members, parts};
            }
        }
    }
    return best;
}

static int input_count(const Problem *problem)
{
    return problem->slots[SLOT_A].memory.type && problem->slots[SLOT_B].memory.type ? 2 : 1;
}

static Step *add_stage(const Norm *norm, const Problem *problem, int stage)
{
    const Target *target = norm->schedule->target;
    Step *step = add_step(norm->schedule, problem);
    step->key.desc = (Descriptor){.hw = (uint8_t)target->hw,
                                  .op = OPERATION_GNORM,
                                  .prop = (uint8_t)norm->direction,
                                  .stage = (uint8_t)stage,
                                  .simd = (uint16_t)target->simd,
                                  .regs = 128};
    return step;
}

/* Describes a stage that streams the tensors, and splits its pixels as suits `images` images. */
static Step *add_sweep(const Norm *norm, const Problem *problem, int stage, int64_t images)
{
    Step *step = add_stage(norm, problem, stage);
    Descriptor *desc = &step->key.desc;
    const Slot *slots = problem->slots;
    xejit_type src = slots[SLOT_A].memory.type, diff_dst = slots[SLOT_B].memory.type;
    xejit_type output = stage == STAGE_APPLY ? slots[SLOT_C].memory.type : src;
    Tag tag = parse_tag(norm->schedule->job, norm->is_planar ? "abx" : "axb", 3);
    desc->src = (TensorFormat){tag, (uint8_t)(src ? src : output)};
    desc->dst = (TensorFormat){tag, (uint8_t)(diff_dst ? diff_dst : output)};
    int bytes = max_int(max_int(element_bytes(desc->src.type), element_bytes(desc->dst.type)), 2);
    bytes = max_int(bytes, element_bytes(output));
    desc->iter[DIM_IC] = norm->is_planar ? PLANAR_CHANNELS : RUN;
    desc->iter[DIM_IW] = (uint16_t)(TILE_BYTES / bytes / desc->iter[DIM_IC]);

    int64_t *sizes = step->problem.sizes;
    int64_t lines = images * sizes[DIM_ID] * sizes[DIM_IH] * divide_up(sizes[DIM_IC], desc->iter[DIM_IC]);
    Split split = split_lines(norm->schedule->cores, input_count(problem), lines,
                              divide_up(sizes[DIM_IW], desc->iter[DIM_IW]));
    desc->tg[DIM_IW] = (uint16_t)(split.members > 1 ? split.members : 0);
    sizes[DIM_SPLIT] = split.parts;
    return step;
}

/* What depends on the messages, and so on alignment, must leave the order of the sums alone. */
static void plan_sweep_step(Job *job, Step *step)
{
    plan_step(job, step);
    KernelKey *key = &step->key;
    bool is_2d = true, has_operands = false;
    for (int slot = SLOT_A; slot <= SLOT_C; slot++)
        is_2d &= !key->slots[slot].type || key->slots[slot].access == ACCESS_2D;
    for (int i = 0; i < key->item_count; i++)
        has_operands |= key->items[i].kind != ITEM_ELTWISE;
    key->desc.regs = is_2d && !has_operands ? 128 : 256;
    if (!is_2d)
        return;
    key->desc.block_2d = key->desc.prefetch_operands = OPERANDS_BOTH;
    key->desc.prefetch_distance = (uint8_t)(TILES_AHEAD / input_count(&step->problem));
}

static Memory new_floats(Schedule *schedule, int64_t count)
{
    Memory shape = {.extents = {1, 1, count, 1, 1, 1}};
    return new_scratch(schedule, &shape, XEJIT_F32, AXIS_CHANNEL, 1);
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

    Step *step = add_sweep(norm, problem, STAGE_SUMS, schedule->attr->is_batch_invariant ? 1 : sizes[DIM_MB]);
    int64_t floats = sizes[DIM_MB] * sizes[DIM_IC] * step->problem.sizes[DIM_SPLIT] *
                     (forward ? MOMENT_FIELDS : GRADIENT_FIELDS);
    if (!norm->has_given_statistics)
        step->problem.slots[SLOT_GROUP_PARTS].memory = new_floats(schedule, floats);
    if (norm->diff_scale.type || norm->diff_shift.type)
        step->problem.slots[SLOT_CHANNEL_PARTS].memory = new_floats(schedule, floats);
    plan_sweep_step(schedule->job, step);
    return step;
}

/* Leaves what the last stage needs in the slots of norm->problem. */
static void add_merge(const Norm *norm, const Problem *sums)
{
    Schedule *schedule = norm->schedule;
    Step *step = add_stage(norm, sums, STAGE_MERGE);
    Slot *slots = step->problem.slots, *results = norm->problem->slots;
    const int64_t *sizes = sums->sizes;
    int64_t groups = sizes[DIM_MB] * sizes[DIM_G], channels = sizes[DIM_IC] / sizes[DIM_G];
    memset(slots, 0, sizeof *slots * SLOT_SCALE);
    slots[SLOT_SCALE].memory = norm->diff_scale;
    slots[SLOT_SHIFT].memory = norm->diff_shift;
    if (norm->direction == XEJIT_FORWARD) {
        for (int slot = SLOT_MEAN; slot <= SLOT_VARIANCE; slot++) {
            if (!results[slot].memory.type)
                results[slot].memory = new_floats(schedule, groups);
            slots[slot] = results[slot];
        }
    } else if (!norm->has_given_statistics) {
        slots[SLOT_GROUP_MEANS].memory = results[SLOT_GROUP_MEANS].memory =
            new_floats(schedule, groups * GRADIENT_FIELDS);
    }
    step->problem.constants[CONSTANT_RECIPROCAL_OF_GROUP_SIZE] =
        float_bits((float)(1 / (double)(channels * sizes[DIM_IW])));
    if (channels * sizes[DIM_SPLIT] > 2 * MERGED_RECORDS)
        step->key.desc.tg[DIM_IW] = NORM_THREADS;
    plan_step(schedule->job, step);
}

static void add_apply(const Norm *norm)
{
    Problem *problem = norm->problem;
    int64_t *sizes = problem->sizes;
    if (norm->direction != XEJIT_FORWARD && norm->has_given_statistics)
        problem->slots[SLOT_A] = (Slot){0};
    for (int i = 1; i >= 0; i--) {
        if (!merge_axes(problem, 0, AXIS_DEPTH + i, AXIS_WIDTH, sizes[DIM_ID + i], sizes[DIM_IW]))
            continue;
        sizes[DIM_IW] *= sizes[DIM_ID + i];
        sizes[DIM_ID + i] = 1;
    }
    plan_sweep_step(norm->schedule->job, add_sweep(norm, problem, STAGE_APPLY, sizes[DIM_MB]));
}

void add_group_norm(Norm *norm)
{
    if (!norm->has_given_statistics || norm->diff_scale.type || norm->diff_shift.type)
        add_merge(norm, &add_sums(norm)->problem);
    add_apply(norm);
}
