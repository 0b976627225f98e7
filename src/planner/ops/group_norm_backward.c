/* GroupNorm backward. With n the normalised src, each channel sums dy and dy * n over its pixels. Those sums
 * add up to the gradients of shift and scale, and, times the scale, to the two means that diff_src needs. */
#include "planner/ops/group_norm.h"

enum { OF_DY, OF_PRODUCT, SUMS };

typedef struct Sums {
    Expr of[SUMS];
} Sums;

/* Sums that wait in scratch to be added up. Either kind may be absent. */
typedef struct Records {
    Memory by_group[SUMS], by_channel[SUMS];
} Records;

static const Memory *gradient_from(const Norm *norm, int sum)
{
    return sum == OF_DY ? &norm->diff_shift : &norm->diff_scale;
}

static Expr sum_over(Expr x, Dims dims)
{
    return expr_of(x.graph, build_reduce(x.graph, XEJIT_REDUCE_SUM, x.value, dims));
}

/* Returns each channel's share of the group's means, and leaves its share of the gradients. */
static Sums sum_pixels(const NormGraph *g, Statistics statistics, Expr scale, Records *records)
{
    const Norm *norm = g->norm;
    Normaliser normaliser = new_normaliser(statistics);
    Expr dy = load_pixels(g, SLOT_B), x = load_pixels(g, SLOT_A);
    Sums sums = {{sum_over(dy, PIXEL_DIMS)}};
    sums.of[OF_PRODUCT] = mul(sum_over(mul(dy, centred(x, &normaliser)), PIXEL_DIMS), normaliser.slope);
    double share = (double)norm->groups;
    for (int axis = AXIS_CHANNEL; axis < AXES; axis++)
        share /= (double)norm->sizes[axis];
    Expr weight = expr_of(g->graph, add_fused_parameter(g->fused, XEJIT_F32, bits_from_float((float)share)));
    for (int i = 0; i < SUMS; i++) {
        if (gradient_from(norm, i)->type)
            records->by_channel[i] = leave_by_channel(g, sums.of[i]);
        sums.of[i] = mul(mul(sums.of[i], weight), scale);
    }
    return sums;
}

/* `means` is NULL where the statistics are constants. */
static void differentiate(const NormGraph *g, Statistics statistics, Expr scale, const Sums *means)
{
    Expr rest = K(0);
    if (means) {
        Normaliser normaliser = new_normaliser(statistics);
        Expr slope = mul(mul(means->of[OF_PRODUCT], normaliser.slope), neg(statistics.reciprocal));
        Expr intercept = mul(means->of[OF_DY], neg(statistics.reciprocal));
        rest = mad(centred(load_pixels(g, SLOT_A), &normaliser), slope, intercept);
    }
    store_output(g, mad(load_pixels(g, SLOT_B), mul(scale, statistics.reciprocal), rest));
    add_fused(g->norm->schedule, g->fused);
}

/* One launch adds up both kinds of record. Only the means need an order that the batch does not change. */
static void add_up_records(const Norm *norm, const Records *records, const Memory means[SUMS])
{
    const int64_t *groups = records->by_group->extents;
    const int64_t *channels = records->by_channel[norm->diff_shift.type ? OF_DY : OF_PRODUCT].extents;
    int64_t length = max_int64(groups[RECORD_DIM], channels[RECORD_DIM]);
    if (!length)
        return;
    NormGraph g = graph_over_records(norm, max_int64(groups[ROW_DIM], channels[ROW_DIM]), length,
                                     norm->schedule->attr->is_batch_invariant ? groups[RECORD_DIM] : length);
    for (int i = 0; i < SUMS; i++) {
        if (records->by_group[i].type)
            store_result(&g, &means[i], sum_over(load_records(&g, &records->by_group[i]), 1 << RECORD_DIM));
        if (records->by_channel[i].type)
            store_result(&g, gradient_from(norm, i),
                         sum_over(load_records(&g, &records->by_channel[i]), 1 << RECORD_DIM));
    }
    add_fused(norm->schedule, g.fused);
}

static void differentiate_whole_groups(const Norm *norm)
{
    Records records = {0};
    NormGraph g = graph_over_groups(norm);
    Statistics statistics = load_statistics(&g);
    Expr scale = load_channels(&g, &norm->scale, 1);
    Sums means = sum_pixels(&g, statistics, scale, &records);
    for (int i = 0; i < SUMS; i++)
        means.of[i] = sum_over(means.of[i], 1 << AXIS_CHANNEL);
    differentiate(&g, statistics, scale, &means);
    add_up_records(norm, &records, NULL);
}

static void differentiate_in_parts(const Norm *norm)
{
    bool needs_means = !norm->has_given_statistics;
    Records records = {0};
    Memory scratch[SUMS];
    NormGraph g = graph_over_parts(norm, true);
    Sums means = sum_pixels(&g, load_statistics(&g), load_channels(&g, &norm->scale, 1), &records);
    for (int i = 0; i < SUMS && needs_means; i++) {
        records.by_group[i] = leave_by_group(&g, means.of[i]);
        scratch[i] = new_group_scratch(norm);
    }
    add_fused(norm->schedule, g.fused);
    add_up_records(norm, &records, scratch);

    g = graph_over_parts(norm, false);
    for (int i = 0; i < SUMS && needs_means; i++)
        means.of[i] = load_groups(&g, &scratch[i]);
    differentiate(&g, load_statistics(&g), load_channels(&g, &norm->scale, 1), needs_means ? &means : NULL);
}

void add_group_norm_backward(const Norm *norm)
{
    if (!norm->has_given_statistics && prefers_whole_groups(norm))
        differentiate_whole_groups(norm);
    else
        differentiate_in_parts(norm);
}
