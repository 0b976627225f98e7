/* Which depthwise kernel to run. */
#include "planner/schedule/depthwise.h"

enum { HEIGHT = 1, WIDTH = 2, TAP_RUN = 8, TEAM_THREADS = 16, WIDE_PATCH = 16, LONG_FILTER = 6 };

typedef struct PatchSize {
    uint8_t height, width;
} PatchSize;

/* For the square filters that are unrolled whole: the fastest patches on the timing model, by direction. */
static const struct {
    int most_taps, stride;
    PatchSize patches[3];
} square_filters[] = {
    {3, 1, {{2, 8}, {2, 8}, {4, 4}}},
    {3, 2, {{2, 4}, {2, 8}, {2, 4}}},
    {5, 1, {{1, 8}, {1, 8}, {2, 8}}},
    {5, 2, {{1, 4}, {2, 8}, {2, 4}}},
};

static void fix(Descriptor *desc, const int64_t *sizes, int dim)
{
    desc->fixed_plus_one[dim] = (uint16_t)(sizes[dim] + 1);
}

static void fix_stepping(Descriptor *desc, const int64_t *sizes, int spatial)
{
    fix(desc, sizes, DIM_SD + spatial);
    fix(desc, sizes, DIM_DD + spatial);
    /* Otherwise the patches of a strided result may have to start before it, and take one more to cover it.
     */
    if (desc->prop == XEJIT_BACKWARD_DATA && sizes[DIM_SD + spatial] > 1 && !desc->iter[DIM_KD + spatial] &&
        sizes[DIM_PD + spatial] == (sizes[DIM_KD + spatial] - 1) / 2)
        fix(desc, sizes, DIM_PD + spatial);
}

static void unroll(Descriptor *desc, const int64_t *sizes, int spatial)
{
    fix(desc, sizes, DIM_KD + spatial);
    fix_stepping(desc, sizes, spatial);
}

static bool is_flat(const int64_t *sizes, int i)
{
    return sizes[DIM_ID + i] == 1 && sizes[DIM_OD + i] == 1 && sizes[DIM_KD + i] == 1 && !sizes[DIM_PD + i];
}

static void fix_trivial_sizes(Descriptor *desc, const int64_t *sizes)
{
    if (sizes[DIM_IC] == 1)
        fix(desc, sizes, DIM_IC);
    if (sizes[DIM_OC] == 1)
        fix(desc, sizes, DIM_OC);
    for (int i = 0; i < WIDTH && is_flat(sizes, i); i++) {
        static const int firsts[] = {DIM_ID, DIM_OD, DIM_KD, DIM_SD, DIM_DD, DIM_PD};
        for (size_t j = 0; j < COUNT_OF(firsts); j++)
            fix(desc, sizes, firsts[j] + i);
    }
}

/* The multiplies set the pace here. So the patch drops outputs that no row needs, and takes its groups in two
 * instructions, which keeps those that add to one sum far enough apart not to wait. */
static uint8_t fit_long_filter(Descriptor *desc, const Problem *problem)
{
    const int64_t *sizes = problem->sizes;
    enum { TRIMMED_PATCH = 14, GROUPS = 32 };
    if (!desc->iter[DIM_KW] && element_bytes(problem->slots[SLOT_A].memory.type) > 1 &&
        target_of(desc->hw)->simd >= GROUPS / 2 && sizes[DIM_G] % GROUPS == 0) {
        desc->simd = GROUPS / 2;
        desc->iter[DIM_G] = GROUPS;
    }
    int64_t outputs = sizes[desc->prop == XEJIT_BACKWARD_DATA ? DIM_IW : DIM_OW];
    return divide_up(outputs, TRIMMED_PATCH) == divide_up(outputs, WIDE_PATCH) ? TRIMMED_PATCH : WIDE_PATCH;
}

/* Unrolls as much of the filter as pays, from a bounded set of kernels. */
static PatchSize unroll_filter(Descriptor *desc, const Problem *problem)
{
    const int64_t *sizes = problem->sizes;
    int64_t taps = sizes[DIM_KW], stride = sizes[DIM_SW], dilation = sizes[DIM_DW];
    bool is_square = sizes[DIM_KH] == taps && sizes[DIM_SH] == stride && !sizes[DIM_DH] && !dilation;
    for (size_t i = 0; i < COUNT_OF(square_filters) && is_square && !is_flat(sizes, HEIGHT); i++) {
        if (taps > square_filters[i].most_taps || stride != square_filters[i].stride)
            continue;
        unroll(desc, sizes, HEIGHT);
        unroll(desc, sizes, WIDTH);
        PatchSize patch = square_filters[i].patches[desc->prop];
        /* Half as many lanes leave room for a second row. */
        patch.height = (uint8_t)max_int(patch.height, desc->simd == 16 ? 2 : 1);
        if (desc->prop == XEJIT_BACKWARD_WEIGHTS && taps > 3 && desc->simd > 16)
            desc->regs = 256;
        return patch;
    }
    bool is_backward = desc->prop == XEJIT_BACKWARD_DATA;
    PatchSize patch = {
        1, (stride == 1 || is_backward) && sizes[is_backward ? DIM_IW : DIM_OW] > 8 ? WIDE_PATCH : 8};
    if (stride > 2 || (dilation && (stride > 1 || taps > 3 || dilation > 5))) {
        if (stride == 1)
            fix(desc, sizes, DIM_SW);
        patch.width = stride == 1 ? patch.width : 8;
    } else if (taps < TAP_RUN) {
        unroll(desc, sizes, WIDTH);
        patch.width = dilation > 1 ? 8 : patch.width;
    } else {
        desc->iter[DIM_KW] = TAP_RUN;
        fix_stepping(desc, sizes, WIDTH);
        /* A mask for each product of a wide patch would not fit 128 registers. */
        patch.width = desc->prop == XEJIT_BACKWARD_WEIGHTS && desc->simd > 16 ? 8 : patch.width;
    }
    if (patch.width == WIDE_PATCH && taps >= LONG_FILTER && desc->prop != XEJIT_BACKWARD_WEIGHTS)
        patch.width = fit_long_filter(desc, problem);
    return patch;
}

static double idle_share_in_pairs(int64_t size, int tile)
{
    int64_t tiles = max_int64(divide_up(size, tile), 1);
    return (double)(tiles % 2) / (double)tiles;
}

/* Fused threads must branch alike, so they may differ only in their groups or along the width. */
static void pair_threads(Descriptor *desc, const int64_t *sizes, Dim width)
{
    if (desc->stream_k) {
        desc->tg[width] /= 2;
        desc->tg[DIM_G] = 2;
    } else if (desc->tg[width - 1]) {
        double along_width = idle_share_in_pairs(sizes[width], desc->iter[width]);
        double along_groups = idle_share_in_pairs(sizes[DIM_G], desc->iter[DIM_G]);
        /* Neighbouring groups share cache lines, and neighbouring patches a long filter's weights. */
        bool prefers_width = desc->iter[DIM_KW] ? along_width <= along_groups : along_width < along_groups;
        desc->tg[prefers_width ? width : DIM_G] = 2;
    }
}

static Descriptor describe(const Schedule *schedule, xejit_direction prop, const Problem *problem)
{
    const int64_t *sizes = problem->sizes;
    Descriptor desc = {.hw = (uint8_t)schedule->target->hw,
                       .prop = (uint8_t)prop,
                       .depthwise = true,
                       .src = {parse_tag(schedule->job, "axb", 3)},
                       .wei = {parse_tag(schedule->job, "xbca", 4)},
                       .block_2d = OPERANDS_BOTH,
                       .regs = plain_registers(schedule->target)};
    desc.dst = desc.src;
    /* A 2D message delivers rows of 64 bytes, and f32 is multiplied where it lands. */
    bool has_dwords = element_bytes(problem->slots[SLOT_A].memory.type) == 4;
    desc.simd = desc.iter[DIM_G] = has_dwords || sizes[DIM_G] <= 16 || schedule->target->simd < 16 ? 16 : 32;
    fix_trivial_sizes(&desc, sizes);
    PatchSize patch = unroll_filter(&desc, problem);
    Dim width = prop == XEJIT_BACKWARD_DATA ? DIM_IW : DIM_OW, height = width - 1;
    desc.iter[width] = patch.width;
    desc.iter[height] = patch.height > 1 ? patch.height : 0;
    desc.stream_k = prop == XEJIT_BACKWARD_WEIGHTS;
    /* Otherwise a work-group takes neighbouring patches, whose shared pixels then hit in L1. */
    if (desc.stream_k)
        desc.tg[width] = TEAM_THREADS;
    else if (sizes[height] > 1)
        desc.tg[height] = 4;
    else
        desc.tg[sizes[width] > 2 * (int64_t)patch.width ? width : DIM_G] = 8;
    if (schedule->target->fuses_eus)
        pair_threads(&desc, sizes, width);
    return desc;
}

/* As many parts as fill the GPU, unless a second launch to add them would cost more than they save. */
static int64_t count_parts(const Schedule *schedule, const Descriptor *desc, const Problem *problem)
{
    const int64_t *sizes = problem->sizes;
    const Memory *source = &problem->slots[SLOT_A].memory;
    /* A launch takes as long as three patches that come in blocks, or as one that comes in scattered lanes.
     */
    bool is_scattered =
        source->strides[AXIS_GROUP] != 1 || source->strides[AXIS_WIDTH] * element_bytes(source->type) % 16;
    int launch_patches = is_scattered ? 1 : 3;
    int teams = tile_size(desc->tg, DIM_G), threads = tile_product(desc->tg);
    double groups = (double)divide_up(sizes[DIM_G], teams * tile_size(desc->iter, DIM_G)) *
                    (double)(sizes[DIM_IC] * sizes[DIM_OC]);
    int64_t patches = sizes[DIM_MB];
    for (int i = 0; i < 3; i++) {
        patches *= divide_up(sizes[DIM_OD + i], tile_size(desc->iter, DIM_OD + i));
        if (i == 0 || !desc->fixed_plus_one[DIM_KD + i])
            groups *= (double)divide_up(sizes[DIM_KD + i], tile_size(desc->iter, DIM_KD + i));
    }
    const Target *target = schedule->target;
    int resident = max_int(target->eus_per_core * target->threads_per_eu[desc->regs > 128] / threads, 1);
    int64_t room = max_int64((int64_t)(schedule->cores * resident / groups), 1);
    int64_t share = divide_up(patches, threads / teams), split_share = divide_up(share, room);
    return share - split_share > launch_patches ? divide_up(share, split_share) : 1;
}

Choice choose_depthwise(const Schedule *schedule, xejit_direction prop, const Problem *problem)
{
    Choice choice = {schedule->forced ? *schedule->forced : describe(schedule, prop, problem), 1};
    if (prop == XEJIT_BACKWARD_WEIGHTS && choice.desc.stream_k)
        choice.splits = count_parts(schedule, &choice.desc, problem);
    return choice;
}
