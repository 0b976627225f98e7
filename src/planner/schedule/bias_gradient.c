/* The bias gradient: one launch, or one that fills the GPU with partial sums and one that adds them. */
#include "planner/generators/generators.h"
#include "planner/schedule/conv.h"

enum { THREADS = 16, GROUPS_PER_CORE = 4, FEW_CHANNELS = 8 };
/* A thread with no more tiles than this finishes sooner than a second launch would. */
enum { TILES_WORTH_A_LAUNCH = 4 };

/* Moves a long axis to AXIS_WIDTH, where tiles lie, and joins to it those that continue it. */
static void gather_pixels(Problem *problem)
{
    static const int axes[] = {AXIS_HEIGHT, AXIS_DEPTH, AXIS_BATCH};
    static const Dim dims[] = {DIM_OH, DIM_OD, DIM_MB};
    int64_t *sizes = problem->sizes;
    for (size_t pass = 0; pass < 2 * COUNT_OF(axes); pass++) {
        size_t i = pass % COUNT_OF(axes);
        if (!merge_axes(problem, 0, axes[i], AXIS_WIDTH, sizes[dims[i]], sizes[DIM_OW]))
            continue;
        sizes[DIM_OW] *= sizes[dims[i]];
        sizes[dims[i]] = 1;
    }
}

static Descriptor describe_sum(const Schedule *schedule, const Problem *problem)
{
    const Memory *input = &problem->slots[SLOT_B].memory;
    int64_t channels = problem->sizes[DIM_OC], pixels = problem->sizes[DIM_OW];
    bool has_few_channels = channels <= FEW_CHANNELS && pixels >= 128;
    bool is_planar = has_few_channels || (input->strides[AXIS_WIDTH] == 1 && pixels >= 16);
    Descriptor desc = {.hw = (uint8_t)schedule->target->hw,
                       .prop = XEJIT_BACKWARD_WEIGHTS,
                       .stage = STAGE_BIAS_GRADIENT,
                       .dst = {parse_tag(schedule->job, is_planar ? "abx" : "axb", 3), (uint8_t)input->type},
                       .wei = {parse_tag(schedule->job, "a", 1)},
                       .simd = (uint16_t)schedule->target->simd,
                       .regs = plain_registers(schedule->target)};
    desc.iter[DIM_OC] = has_few_channels ? 4 : is_planar ? 16 : 32;
    desc.iter[DIM_OW] = (uint16_t)(512 / desc.iter[DIM_OC]);
    desc.tg[DIM_OW] = THREADS;
    return desc;
}

static int64_t count_parts(const Schedule *schedule, const Descriptor *desc, const int64_t *sizes)
{
    int64_t tiles =
        divide_up(sizes[DIM_OW], desc->iter[DIM_OW]) * sizes[DIM_OH] * sizes[DIM_OD] * sizes[DIM_MB];
    int64_t room = (int64_t)schedule->cores * GROUPS_PER_CORE / divide_up(sizes[DIM_OC], desc->iter[DIM_OC]);
    int64_t share = divide_up(tiles, THREADS);
    if (share <= TILES_WORTH_A_LAUNCH || room < 2)
        return 1;
    return divide_up(share, divide_up(share, room));
}

/* Sums the problem's B into `total`. Where it may split, it returns the partial sums that remain to be added,
 * which lie along AXIS_WIDTH. */
static Memory add_sum(Schedule *schedule, const Problem *problem, const Memory *total, bool may_split)
{
    Step *step = add_step(schedule, problem);
    Descriptor *desc = &step->key.desc;
    *desc = describe_sum(schedule, problem);
    int64_t parts = step->problem.sizes[DIM_SPLIT] =
        may_split ? count_parts(schedule, desc, problem->sizes) : 1;
    Memory *output = &step->problem.slots[SLOT_C].memory;
    *output = *total;
    if (parts > 1) {
        Memory shape = {.extents = {1, 1, problem->sizes[DIM_OC], 1, 1, parts},
                        .strides = {[AXIS_WIDTH] = 1}};
        *output = new_scratch(schedule, &shape, XEJIT_F32, AXIS_CHANNEL, FULL_ALIGNMENT / sizeof(float));
    }
    desc->wei.type = (uint8_t)output->type;
    plan_step(schedule->job, step);
    return *output;
}

void add_channel_sums(Schedule *schedule, const Memory *input, const int64_t sizes[AXES], const Memory *total)
{
    Problem *problem = new_problem(schedule->job);
    problem->slots[SLOT_B].memory = *input;
    problem->sizes[DIM_MB] = sizes[AXIS_BATCH];
    problem->sizes[DIM_OC] = sizes[AXIS_CHANNEL];
    memcpy(&problem->sizes[DIM_OD], &sizes[AXIS_DEPTH], 3 * sizeof *sizes);
    gather_pixels(problem);
    Memory partial = add_sum(schedule, problem, total, true);
    if (partial.extents[AXIS_WIDTH] == 1)
        return;
    problem = new_problem(schedule->job);
    problem->slots[SLOT_B].memory = partial;
    problem->sizes[DIM_OC] = sizes[AXIS_CHANNEL];
    problem->sizes[DIM_OW] = partial.extents[AXIS_WIDTH];
    add_sum(schedule, problem, total, false);
}

static Memory without_groups(Memory memory)
{
    if (memory.extents[AXIS_CHANNEL] == 1)
        memory.strides[AXIS_CHANNEL] = memory.strides[AXIS_GROUP];
    memory.extents[AXIS_CHANNEL] *= memory.extents[AXIS_GROUP];
    memory.extents[AXIS_GROUP] = 1;
    memory.strides[AXIS_GROUP] = 0;
    return memory;
}

void add_bias_gradient(Schedule *schedule, const Memory *gradient, const xejit_tensor *dst,
                       const Placed *bias)
{
    if (is_empty(&bias->tensor))
        return;
    Placed written = start_output(schedule, bias, 0);
    Memory total = memory_of(schedule, &written, &(AxisMap){.axes = {AXIS_CHANNEL}});
    if (is_empty(dst)) {
        Problem *zeros = new_problem(schedule->job);
        zeros->slots[SLOT_A].memory = zeros->slots[SLOT_C].memory = total;
        zeros->slots[SLOT_A].memory.type = XEJIT_F32;
        add_sum_of_parts(schedule, zeros, 0, 0);
    } else {
        int64_t sizes[AXES] = {1, 1, 1, 1, 1, 1};
        AxisMap map = activation_axes(dst->rank, 1);
        for (int dim = 0; dim < dst->rank; dim++)
            sizes[map.axes[dim]] = dst->sizes[dim];
        Memory input = without_groups(*gradient);
        add_channel_sums(schedule, &input, sizes, &total);
    }
    finish_output(schedule, &written, bias);
}
