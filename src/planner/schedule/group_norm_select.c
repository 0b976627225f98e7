/* GroupNorm's choices: tiles, how the pixels are split, and whether a work-group takes a whole group. */
#include "planner/schedule/group_norm.h"

enum { TILE_BYTES = 1024, MOST_GROUPS_PER_CORE = 32 };
/* The loads in flight that keep a core's memory busy, and what starting and ending a thread costs, in tiles.
 */
enum { BUSY_LOADS = 32, THREAD_COST = 2 };
/* Larger groups, one or two on every core, would have left the caches by their second pass. */
enum { MAX_WHOLE_GROUP_BYTES = 1 << 20 };
/* Where groups are plentiful, those with no more tiles than this get a small work-group. */
enum { FEW_TILES = 128 };

/* A core's cycles forward, fitted to the XeHPC model, and 1D blocks to XeHPG's. Backward they grow together.
 */
typedef struct Costs {
    int launches, thread, tile_by_2d, tile_by_1d, tile_by_lanes;
} Costs;

static const Costs whole_costs = {4000, 70, 48, 120, 400}, staged_costs = {12000, 70, 77, 170, 350};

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
            if (room * members >= tiles)
                break;
        }
    }
    return best;
}

/* The batch that choices which order the sums may depend on. */
static int64_t images_to_suit(const Norm *norm)
{
    return norm->schedule->attr->is_batch_invariant ? 1 : norm->problem->sizes[DIM_MB];
}

static void describe_tiles(const Norm *norm, Step *step)
{
    Descriptor *desc = &step->key.desc;
    const Slot *slots = step->problem.slots;
    xejit_type src = slots[SLOT_A].memory.type, diff_dst = slots[SLOT_B].memory.type;
    xejit_type output = desc->stage == STAGE_SUMS ? src : slots[SLOT_C].memory.type;
    Tag tag = parse_tag(norm->schedule->job, norm->is_planar ? "abx" : "axb", 3);
    desc->src = (TensorFormat){.tag = tag, .type = (uint8_t)(src ? src : output)};
    desc->dst = (TensorFormat){.tag = tag, .type = (uint8_t)(diff_dst ? diff_dst : output)};
    int bytes = max_int(max_int(element_bytes(desc->src.type), element_bytes(desc->dst.type)), 2);
    bytes = max_int(bytes, element_bytes(output));
    desc->iter[DIM_IC] = norm->is_planar ? PLANAR_CHANNELS : RUN;
    desc->iter[DIM_IW] = (uint16_t)(TILE_BYTES / bytes / desc->iter[DIM_IC]);
}

static int64_t tiles_along(const Step *step, Dim dim)
{
    bool is_one_group = dim == DIM_IC && step->key.desc.stage == STAGE_WHOLE;
    const int64_t *sizes = step->problem.sizes;
    return divide_up(sizes[dim] / (is_one_group ? sizes[DIM_G] : 1), step->key.desc.iter[dim]);
}

static void split_pixels(const Norm *norm, Step *step)
{
    int64_t *sizes = step->problem.sizes;
    int64_t images = step->key.desc.stage == STAGE_SUMS ? images_to_suit(norm) : sizes[DIM_MB];
    Split split = split_lines(norm->schedule->cores, input_count(&step->problem),
                              images * sizes[DIM_ID] * sizes[DIM_IH] * tiles_along(step, DIM_IC),
                              tiles_along(step, DIM_IW));
    step->key.desc.tg[DIM_IW] = (uint16_t)(split.members > 1 ? split.members : 0);
    sizes[DIM_SPLIT] = split.parts;
}

/* Groups become an axis, so that a tile stops at the end of its own. */
static void share_out_groups(const Norm *norm, Step *step)
{
    Problem *problem = &step->problem;
    int64_t groups = problem->sizes[DIM_G], channels = problem->sizes[DIM_IC] / groups;
    for (int slot = 0; slot < SLOT_EPILOGUE + problem->item_count; slot++) {
        Memory *memory = &problem->slots[slot].memory;
        if (!memory->type || (slot > SLOT_C && slot < SLOT_EPILOGUE))
            continue;
        memory->extents[AXIS_GROUP] = groups;
        memory->extents[AXIS_CHANNEL] = channels;
        memory->strides[AXIS_GROUP] = groups > 1 ? memory->strides[AXIS_CHANNEL] * channels : 0;
        memory->strides[AXIS_CHANNEL] *= channels > 1;
    }
    int64_t lines = tiles_along(step, DIM_IC), tiles = tiles_along(step, DIM_IW);
    bool are_plentiful =
        images_to_suit(norm) * groups * NORM_THREADS >= (int64_t)norm->schedule->cores * BUSY_LOADS;
    bool is_small = lines <= NORM_THREADS && lines * tiles <= (are_plentiful ? FEW_TILES : NORM_THREADS);
    int threads = is_small ? NORM_THREADS : MOST_NORM_THREADS;
    step->key.desc.tg[DIM_IW] = (uint16_t)threads;
    problem->sizes[DIM_SPLIT] = divide_up(tiles, divide_up(tiles, max_int64(threads / lines, 1)));
}

static void describe_kernel(const Norm *norm, Step *step, int stage)
{
    const Target *target = norm->schedule->target;
    step->key.desc = (Descriptor){.hw = (uint8_t)target->hw,
                                  .op = OPERATION_GNORM,
                                  .prop = (uint8_t)norm->direction,
                                  .stage = (uint8_t)stage,
                                  .simd = (uint16_t)target->simd,
                                  .regs = plain_registers(target)};
    if (stage != STAGE_MERGE)
        describe_tiles(norm, step);
    if (stage == STAGE_WHOLE)
        share_out_groups(norm, step);
}

Step *add_norm_stage(const Norm *norm, const Problem *problem, int stage)
{
    Step *step = add_step(norm->schedule, problem);
    describe_kernel(norm, step, stage);
    if (stage == STAGE_SUMS || stage == STAGE_APPLY)
        split_pixels(norm, step);
    return step;
}

bool moves_2d_blocks(const KernelKey *key)
{
    bool is_2d = true;
    for (int slot = SLOT_A; slot <= SLOT_C; slot++)
        is_2d &= !key->slots[slot].type || key->slots[slot].access == ACCESS_2D;
    return is_2d;
}

/* As its slowest tensor moves. */
static int tile_cycles(const Costs *costs, const KernelKey *key)
{
    for (int slot = SLOT_A; slot <= SLOT_C; slot++)
        if (key->slots[slot].type && key->slots[slot].access == ACCESS_LANES)
            return costs->tile_by_lanes;
    return moves_2d_blocks(key) ? costs->tile_by_2d : costs->tile_by_1d;
}

/* The choice orders the sums, so it pretends that pointers are aligned, and that the batch is the one to
 * suit. */
static int64_t cycles_of(const Norm *norm, Step *trial, int stage)
{
    Problem *problem = &trial->problem;
    int64_t images = images_to_suit(norm), cores = norm->schedule->cores;
    memcpy(problem, norm->problem, offsetof(Problem, slots) + sizeof(Slot) * SLOT_EPILOGUE);
    problem->item_count = 0;
    problem->sizes[DIM_MB] = images;
    for (int slot = SLOT_A; slot <= SLOT_C; slot++) {
        problem->slots[slot].memory.alignment = FULL_ALIGNMENT;
        problem->slots[slot].memory.strides[AXIS_BATCH] *= images > 1;
    }
    describe_kernel(norm, trial, stage);
    plan_step(norm->schedule->job, trial);

    const Costs *costs = stage == STAGE_WHOLE ? &whole_costs : &staged_costs;
    int64_t lines = tiles_along(trial, DIM_IC), threads = trial->key.desc.tg[DIM_IW];
    int64_t line = tiles_along(trial, DIM_IW) * tile_cycles(costs, &trial->key);
    if (stage != STAGE_WHOLE)
        return costs->launches + images * lines * (line + 2 * (int64_t)costs->thread) / cores +
               images * problem->sizes[DIM_G] * costs->thread / cores;
    if (lines > threads)
        return INT64_MAX;
    return costs->launches +
           divide_up(images * problem->sizes[DIM_G], cores) * (lines * line + threads * costs->thread);
}

bool prefers_whole_groups(const Norm *norm)
{
    const Problem *problem = norm->problem;
    const int64_t *sizes = problem->sizes;
    int64_t elements = sizes[DIM_IC] / sizes[DIM_G] * sizes[DIM_IW];
    int bytes = element_bytes(problem->slots[SLOT_A].memory.type) * input_count(problem);
    if (norm->has_given_statistics || sizes[DIM_ID] * sizes[DIM_IH] > 1 ||
        elements > MAX_WHOLE_GROUP_BYTES / bytes)
        return false;
    Step *trial = JOB_NEW(norm->schedule->job, Step, 1);
    int64_t whole = cycles_of(norm, trial, STAGE_WHOLE);
    return whole < cycles_of(norm, trial, STAGE_APPLY);
}
