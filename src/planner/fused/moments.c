#include "planner/fused/moments.h"

#include "ir/expand_expr.h"

/* Between these, a unit and its reciprocal are both normal. */
static const float LEAST_UNIT = 0x1p-126F, LARGEST_UNIT = 0x1p126F;

/* Moments, in the notation of formulas. */
typedef struct Set {
    Expr count, centre, offset, squares, unit;
} Set;

static Set set_of(Graph *graph, const Moments *moments)
{
    const Value *parts = moments->parts;
    return (Set){expr_of(graph, parts[MOMENT_COUNT]), expr_of(graph, parts[MOMENT_CENTRE]),
                 expr_of(graph, parts[MOMENT_OFFSET]), expr_of(graph, parts[MOMENT_SQUARES]),
                 expr_of(graph, parts[MOMENT_UNIT])};
}

static Moments moments_of(Set set)
{
    return (Moments){
        {set.count.value, set.centre.value, set.offset.value, set.squares.value, set.unit.value}};
}

static Expr sum(Expr x, Dims dims)
{
    return expr_of(x.graph, build_reduce(x.graph, XEJIT_REDUCE_SUM, x.value, dims));
}

/* The float whose bits are the greatest s32. */
static Expr highest_bits(Expr x, Dims dims)
{
    Value bits = build_reduce(x.graph, XEJIT_REDUCE_MAX, bitcast(x, XEJIT_S32).value, dims);
    return bitcast(expr_of(x.graph, bits), XEJIT_F32);
}

static Expr invert_count(Expr count)
{
    return rough_reciprocal(max_number(count, K(1)));
}

static Set in_unit(Set set, Expr unit)
{
    Expr ratio = mul(set.unit, invert_power(unit));
    return (Set){set.count, mul(set.centre, ratio), mul(set.offset, ratio),
                 mul(mul(set.squares, ratio), ratio), unit};
}

Moments build_moments(Graph *graph, Value value)
{
    Value variance = build_reduce(graph, XEJIT_REDUCE_VARIANCE, value, graph->reduced);
    Node node = {
        .op = NODE_MOMENT, .type = XEJIT_F32, .dims = dims_of(graph, variance), .operands = {variance}};
    Moments moments;
    for (node.detail = 0; node.detail < MOMENT_PARTS; node.detail++)
        moments.parts[node.detail] = append_node(graph, node);
    return moments;
}

Moments empty_moments(Graph *graph, bool has_unit)
{
    Value zero = build_float(graph, 0);
    return (Moments){{zero, zero, zero, zero, has_unit ? build_float(graph, LEAST_UNIT) : 0}};
}

Moments moments_of_points(Graph *graph, Value points, const Value weights[2], Value count, Dims dims,
                          bool has_unit)
{
    Set set = {.count = expr_of(graph, count)};
    Expr x = expr_of(graph, points), inverse = invert_count(set.count);
    if (has_unit) {
        Expr powers = power_below(x);
        set.unit = min_number(max_number(highest_bits(powers, dims), K(LEAST_UNIT)), K(LARGEST_UNIT));
        x = mul(x, invert_power(set.unit));
    }
    Expr rough = mul(sum(x, dims), inverse);
    Expr shift = weights[0] ? mul(neg(rough), expr_of(graph, weights[0])) : neg(rough);
    Expr distances = mad(shift, expr_of(graph, weights[1]), x);
    Expr first = sum(distances, dims), second = sum(mul(distances, distances), dims);
    /* The sums move to the f32 nearest the mean. That is exact where the points are a few ulp apart. */
    set.centre = mad(first, inverse, rough);
    Expr back = sub(rough, set.centre), residue = mad(set.count, back, first);
    set.offset = mul(residue, inverse);
    set.squares = mad(neg(set.offset), residue, mad(back, add(first, residue), second));
    return moments_of(set);
}

Moments join_moments(Graph *graph, const Moments *a, const Moments *b)
{
    Set old = set_of(graph, a), new = set_of(graph, b), both = {.count = add(old.count, new.count)};
    if (old.unit.value) {
        both.unit = max_number(old.unit, new.unit);
        old = in_unit(old, both.unit);
        new = in_unit(new, both.unit);
    }
    Expr base = where(gt(old.count, K(0)), old.centre, new.centre);
    Expr gap = add(sub(new.centre, base), sub(new.offset, old.offset));
    Expr step = mul(gap, mul(new.count, invert_count(both.count))), offset = add(old.offset, step);
    both.centre = add(base, offset);
    both.offset = add(sub(base, both.centre), offset);
    both.squares = mad(mul(gap, old.count), step, add(old.squares, new.squares));
    return moments_of(both);
}

/* Distances are taken from the first set's centre, so equal points have a variance of exactly 0. The final
 * subtraction can magnify errors by the number of sets, unless that centre is first moved to the mean. */
Moments pool_moments(Graph *graph, const Moments *sets, Dims dims, Value is_first, bool are_many)
{
    Set each = set_of(graph, sets), all = {.count = sum(each.count, dims)};
    Expr centres = each.unit.value ? mul(each.centre, each.unit) : each.centre;
    Expr pivot = sum(where(expr_of(graph, is_first), centres, K(0)), dims);
    if (each.unit.value) {
        all.unit = highest_bits(each.unit, dims);
        each = in_unit(each, all.unit);
        pivot = mul(pivot, invert_power(all.unit));
    }
    Expr inverse = invert_count(all.count), distances = add(sub(each.centre, pivot), each.offset);
    if (are_many) {
        pivot = mad(sum(mul(each.count, distances), dims), inverse, pivot);
        distances = add(sub(each.centre, pivot), each.offset);
    }
    Expr weighted = mul(each.count, distances), second = mad(weighted, distances, each.squares);
    Expr first = sum(weighted, dims), squares = sum(second, dims), shift = mul(first, inverse);
    all.centre = add(pivot, shift);
    all.offset = add(sub(pivot, all.centre), shift);
    all.squares = mad(neg(shift), first, squares);
    return moments_of(all);
}
