/* GroupNorm's loads and stores in each of its spaces, and the arithmetic that both directions share. */
#include <float.h>

#include "planner/ops/group_norm.h"
#include "planner/ops/post_ops.h"

enum { ALL_AXES = (1 << AXES) - 1 };

typedef struct Element {
    int view;
    Value at[AXES];
} Element;

/* Where the current point is in a tensor that has the axes of an activation, and varies along `axes`. */
static Element locate(const NormGraph *g, Memory memory, unsigned axes)
{
    axes &= ~(1U << AXIS_GROUP);
    if (g->is_grouped && axes >> AXIS_CHANNEL & 1) {
        axes |= 1 << AXIS_GROUP;
        memory.extents[AXIS_GROUP] = g->norm->groups;
        memory.extents[AXIS_CHANNEL] = g->fused->sizes[AXIS_CHANNEL];
        memory.strides[AXIS_GROUP] = memory.strides[AXIS_CHANNEL] * memory.extents[AXIS_CHANNEL];
    }
    Element element = {.view = add_fused_tensor(g->fused, &memory, AXES)};
    for (int axis = 0; axis < AXES; axis++)
        element.at[axis] = axes >> axis & 1 ? build_index(g->graph, axis) : build_int(g->graph, 0);
    return element;
}

/* Likewise, in one that has the shape of the statistics. */
static Element locate_group(const NormGraph *g, const Memory *memory)
{
    Element element = locate(g, *memory, 1 << AXIS_BATCH);
    element.at[AXIS_CHANNEL] = g->group;
    return element;
}

static Expr load(const NormGraph *g, Element element)
{
    return cast(expr_of(g->graph, build_load(g->graph, element.view, element.at, 0)), XEJIT_F32);
}

static void store(const NormGraph *g, Element element, Value value)
{
    build_store(g->graph, element.view, element.at, 0, value, false);
}

Expr load_pixels(const NormGraph *g, int slot)
{
    return load(g, locate(g, g->norm->problem->slots[slot].memory, ALL_AXES));
}

Expr load_channels(const NormGraph *g, const Memory *memory, float otherwise)
{
    return memory->type ? load(g, locate(g, *memory, 1 << AXIS_CHANNEL))
                        : expr_of(g->graph, build_float(g->graph, otherwise));
}

Expr load_groups(const NormGraph *g, const Memory *memory)
{
    return load(g, locate_group(g, memory));
}

static Value load_operand(const void *context, const Memory *operand)
{
    unsigned axes = 0;
    for (int axis = 0; axis < AXES; axis++)
        axes |= operand->strides[axis] ? 1U << axis : 0;
    return load(context, locate(context, *operand, axes)).value;
}

void store_output(const NormGraph *g, Expr value)
{
    const Problem *problem = g->norm->problem;
    const Memory *output = &problem->slots[SLOT_C].memory;
    Value result = apply_post_ops(g->fused, problem, value.value, (OperandLoader){load_operand, g});
    store(g, locate(g, *output, ALL_AXES), saturated(g->graph, result, output->type));
}

void store_result(const NormGraph *g, const Memory *memory, Expr value)
{
    if (!memory->type)
        return;
    if (g->is_grouped) {
        store(g, locate_group(g, memory), value.value);
        return;
    }
    Memory flat = {memory->type,
                   memory->arg,
                   memory->offset,
                   memory->alignment,
                   .extents = {memory->extents[AXIS_BATCH] * memory->extents[AXIS_CHANNEL], 1, 1, 1, 1, 1},
                   .strides = {1}};
    store(g, (Element){add_fused_tensor(g->fused, &flat, 1), {build_index(g->graph, ROW_DIM)}}, value.value);
}

Memory new_group_scratch(const Norm *norm)
{
    return scratch_over(norm->schedule, (int64_t[MAX_DIMS]){norm->sizes[AXIS_BATCH], 1, norm->groups},
                        (1 << (AXIS_CHANNEL + 1)) - 1, XEJIT_F32);
}

/* A channel's parts are neighbours. They are stored along the axis that pixels no longer need. */
static Memory leave_records(const NormGraph *g, Expr value, int64_t rows, bool is_by_channel)
{
    int64_t images = g->norm->sizes[AXIS_BATCH], channels = g->norm->sizes[AXIS_CHANNEL];
    int64_t parts = g->is_grouped ? 1 : g->fused->sizes[PART_DIM];
    Memory matrix =
        scratch_over(g->norm->schedule, (int64_t[MAX_DIMS]){rows, images * channels * parts / rows},
                     1 << ROW_DIM | 1 << RECORD_DIM, XEJIT_F32);
    Memory records = {matrix.type,
                      matrix.arg,
                      matrix.offset,
                      matrix.alignment,
                      .extents = {images, 1, channels, parts, 1, 1},
                      .strides = {[AXIS_BATCH] = is_by_channel ? parts : channels * parts,
                                  [AXIS_CHANNEL] = is_by_channel ? images * parts : parts,
                                  [AXIS_DEPTH] = 1}};
    Element element = locate(g, records, 1 << AXIS_BATCH | 1 << AXIS_CHANNEL);
    if (!g->is_grouped)
        element.at[AXIS_DEPTH] = build_index(g->graph, PART_DIM);
    store(g, element, value.value);
    return matrix;
}

Memory leave_by_group(const NormGraph *g, Expr value)
{
    return leave_records(g, value, g->norm->sizes[AXIS_BATCH] * g->norm->groups, false);
}

Memory leave_by_channel(const NormGraph *g, Expr value)
{
    return leave_records(g, value, g->norm->sizes[AXIS_CHANNEL], true);
}

Expr load_records(const NormGraph *g, const Memory *matrix)
{
    Value row = build_index(g->graph, ROW_DIM);
    return load(g,
                (Element){add_fused_tensor(g->fused, matrix, 2), {row, build_index(g->graph, RECORD_DIM)}});
}

/* The factor keeps the sum with epsilon finite, and clear of the denormals. An infinite variance gives NaN,
 * since 0 would pass for a result. */
Expr reciprocal_deviation(const NormGraph *g, Expr a, Expr b)
{
    Expr epsilon =
        expr_of(g->graph, add_fused_parameter(g->fused, XEJIT_F32, bits_from_float(g->norm->epsilon)));
    Expr variance = mul(a, b), factor = where(gt(max_number(variance, epsilon), K(1)), K(0.5), K(0x1p16));
    Expr square = mul(factor, factor), padded = mad(mul(a, square), b, mul(epsilon, square));
    padded = where(lt(padded, K(FLT_MIN)), K(__builtin_nan("")), padded);
    return mad(rough_rsqrt(padded), factor, mul(variance, K(0)));
}

Statistics load_statistics(const NormGraph *g)
{
    Expr mean = load_groups(g, &g->norm->mean), variance = load_groups(g, &g->norm->variance);
    Expr reciprocal = reciprocal_deviation(g, variance, expr_of(g->graph, build_float(g->graph, 1)));
    return (Statistics){mean, reciprocal, expr_of(g->graph, build_float(g->graph, 0))};
}

/* The factor is smaller where the mean would otherwise overflow. An infinite mean has lost what the result
 * depends on, and makes the slope NaN. */
Normaliser new_normaliser(Statistics statistics)
{
    Expr mean = statistics.mean,
         least = power_below(max_number(mul(magnitude(mean), K(0x1p-100)), K(FLT_MIN)));
    Expr unit = max_number(invert_power(power_below(statistics.reciprocal)), least),
         factor = invert_power(unit);
    return (Normaliser){factor, mul(neg(mean), factor), mad(statistics.reciprocal, unit, mul(mean, K(0)))};
}
