/* GroupNorm forward: one graph where a work-group takes a whole group, and otherwise three. */
#include "planner/fused/moments.h"
#include "planner/ops/group_norm.h"

static void normalise(const NormGraph *g, Statistics statistics)
{
    Normaliser normaliser = new_normaliser(statistics);
    Expr scale = load_channels(g, &g->norm->scale, 1), shift = load_channels(g, &g->norm->shift, 0);
    Expr slope = mul(normaliser.slope, scale), intercept = mad(neg(statistics.excess), scale, shift);
    store_output(g, mad(centred(load_pixels(g, SLOT_A), &normaliser), slope, intercept));
    add_fused(g->norm->schedule, g->fused);
}

/* Saves the statistics too, if they are wanted. */
static Statistics finish_moments(const NormGraph *g, Moments moments)
{
    Expr parts[MOMENT_PARTS];
    for (int i = 0; i < MOMENT_PARTS; i++)
        parts[i] = expr_of(g->graph, moments.parts[i]);
    Expr unit = parts[MOMENT_UNIT], centre = mul(parts[MOMENT_CENTRE], unit), offset = parts[MOMENT_OFFSET];
    Expr spread = mul(mul(magnitude(parts[MOMENT_SQUARES]), rough_reciprocal(parts[MOMENT_COUNT])), unit);
    store_result(g, &g->norm->mean, mad(offset, unit, centre));
    store_result(g, &g->norm->variance, mul(spread, unit));
    Expr reciprocal = reciprocal_deviation(g, spread, unit);
    return (Statistics){centre, reciprocal, mul(mul(offset, unit), reciprocal)};
}

static void normalise_in_three_launches(const Norm *norm)
{
    NormGraph g = graph_over_parts(norm, true);
    Moments moments = build_moments(g.graph, load_pixels(&g, SLOT_A).value);
    Memory records[MOMENT_PARTS];
    for (int i = 0; i < MOMENT_PARTS; i++)
        records[i] = leave_by_group(&g, expr_of(g.graph, moments.parts[i]));
    add_fused(norm->schedule, g.fused);

    g = graph_over_records(norm, records->extents[ROW_DIM], records->extents[RECORD_DIM],
                           records->extents[RECORD_DIM]);
    for (int i = 0; i < MOMENT_PARTS; i++)
        moments.parts[i] = load_records(&g, &records[i]).value;
    Value is_first = eq(expr_of(g.graph, build_index(g.graph, RECORD_DIM)), K(0)).value;
    Statistics merged = finish_moments(&g, pool_moments(g.graph, &moments, 1 << RECORD_DIM, is_first, true));
    Memory mean = new_group_scratch(norm), reciprocal = new_group_scratch(norm),
           excess = new_group_scratch(norm);
    store_result(&g, &mean, merged.mean);
    store_result(&g, &reciprocal, merged.reciprocal);
    store_result(&g, &excess, merged.excess);
    add_fused(norm->schedule, g.fused);

    g = graph_over_parts(norm, false);
    merged.mean = load_groups(&g, &mean);
    merged.reciprocal = load_groups(&g, &reciprocal);
    merged.excess = load_groups(&g, &excess);
    normalise(&g, merged);
}

void add_group_norm_forward(const Norm *norm)
{
    if (norm->has_given_statistics) {
        NormGraph g = graph_over_parts(norm, false);
        normalise(&g, load_statistics(&g));
    } else if (prefers_whole_groups(norm)) {
        NormGraph g = graph_over_groups(norm);
        normalise(&g, finish_moments(&g, build_moments(g.graph, load_pixels(&g, SLOT_A).value)));
    } else {
        normalise_in_three_launches(norm);
    }
}
