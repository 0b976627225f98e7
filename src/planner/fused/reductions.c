/* Each reduction as a state that can be combined in any grouping: a sum is its total, an argmax the best
 * value and its position, and a variance its moments. */
#include <math.h>

#include "planner/fused/tiler.h"

enum { BEST, POSITION };
enum { FEW_SETS = 32 };
/* A mean also sums its points in this unit, for when the plain sum overflows. */
enum { PLAIN_SUM, SCALED_SUM };
static const float MEAN_UNIT = 0x1p64F;

static bool gives_position(xejit_reduction reduction)
{
    return reduction == XEJIT_REDUCE_ARGMIN || reduction == XEJIT_REDUCE_ARGMAX;
}

/* The reduction that its first part takes. */
static xejit_reduction underlying(xejit_reduction reduction)
{
    if (gives_position(reduction))
        return reduction == XEJIT_REDUCE_ARGMIN ? XEJIT_REDUCE_MIN : XEJIT_REDUCE_MAX;
    return reduction >= XEJIT_REDUCE_MEAN ? XEJIT_REDUCE_SUM : reduction;
}

static Value identity(Graph *graph, xejit_reduction reduction, xejit_type type)
{
    bool is_extreme = reduction == XEJIT_REDUCE_MIN || reduction == XEJIT_REDUCE_MAX;
    if (type == XEJIT_F32 && is_extreme)
        return build_float(graph, reduction == XEJIT_REDUCE_MIN ? INFINITY : -INFINITY);
    if (!is_extreme)
        return type == XEJIT_F32 ? build_float(graph, reduction == XEJIT_REDUCE_PRODUCT ? 1.0F : 0)
                                 : build_constant(graph, type, reduction == XEJIT_REDUCE_PRODUCT);
    int64_t least = is_unsigned_type(type) ? 0 : element_bytes(type) == 8 ? INT64_MIN : INT32_MIN;
    return build_constant(graph, type, reduction == XEJIT_REDUCE_MAX ? least : ~least);
}

/* Whether a whole graph's f32 comes from an f16 or an integer, so that its squares and sums stay in range. */
static bool has_narrow_range(const Graph *graph, Value value)
{
    const Node *node = node_of(graph, value);
    if (node->op == NODE_LOAD)
        return graph->views[node->number].type == XEJIT_F16;
    if (node->op != NODE_CAST)
        return false;
    xejit_type from = type_of_value(graph, node->operands[0]);
    return node->detail == XEJIT_F16 || (is_integer_type(from) && element_bytes(from) <= 4);
}

static State state_of_moments(Moments moments)
{
    return (State){XEJIT_REDUCE_VARIANCE, moments.parts[MOMENT_UNIT] ? MOMENT_PARTS : MOMENT_UNIT,
                   .moments = moments};
}

State empty_state(Tiler *tiler, const Node *node)
{
    Graph *graph = tiler->graph;
    bool is_narrow = has_narrow_range(tiler->space->graph, node->operands[0]);
    if (node->detail == XEJIT_REDUCE_VARIANCE)
        return state_of_moments(empty_moments(graph, !is_narrow));
    Value first =
        identity(graph, underlying(node->detail), type_of_value(tiler->space->graph, node->operands[0]));
    if (gives_position(node->detail))
        return (State){node->detail, 2, .parts = {first, build_int(graph, INT32_MAX)}};
    return (State){node->detail, node->detail == XEJIT_REDUCE_MEAN && !is_narrow ? 2 : 1,
                   .parts = {first, first}};
}

static Value row_major_position(Tiler *tiler)
{
    Graph *graph = tiler->graph;
    Value position = build_int(graph, 0);
    for (int dim = 0; dim < MAX_DIMS; dim++)
        if (tiler->space->reduced >> dim & 1)
            position = build_binary(graph, XEJIT_FN_ADD,
                                    build_binary(graph, XEJIT_FN_MUL, position, tiler->sizes[dim]),
                                    tile_indices(tiler, dim));
    return position;
}

/* Whether a whole graph's value is a load that gives 0 past the end of each of these dimensions. */
static bool is_zero_outside(const Space *space, Value value, Dims dims)
{
    if (space->fused->fixed && space->fused->fixed->needs_no_masks)
        return true;
    const Reach *reach = space->reaches[value];
    for (int dim = 0; dim < MAX_DIMS && reach; dim++)
        if (dims >> dim & 1 && axis_along(reach, dim) < 0)
            return false;
    return reach != NULL;
}

static Value product(Graph *graph, Value a, Value b)
{
    return build_binary(graph, XEJIT_FN_MUL, a, b);
}

static Value points_inside(Tiler *tiler, Dims dims)
{
    Graph *graph = tiler->graph;
    Value count = build_int(graph, 1);
    for (int side = ROWS; side <= COLUMNS; side++) {
        const TileSide *along = &tiler->shape->sides[side];
        if (!(register_dims(tiler, dims) >> side & 1))
            continue;
        Value left = build_binary(graph, XEJIT_FN_SUB, tiler->sizes[along->dim], tiler->starts[along->dim]);
        left = build_binary(graph, XEJIT_FN_MIN, left, build_int(graph, along->extent));
        count = product(graph, count, build_binary(graph, XEJIT_FN_MAX, left, build_int(graph, 0)));
    }
    return build_cast(graph, count, XEJIT_F32);
}

static State moments_of_tile(Tiler *tiler, Value points, Dims dims, bool has_unit)
{
    Graph *graph = tiler->graph;
    Value weights[2] = {0, build_float(graph, 1)};
    for (int side = ROWS, found = 0; side <= COLUMNS; side++) {
        if (!(register_dims(tiler, dims) >> side & 1))
            continue;
        weights[0] = found++ ? weights[1] : 0;
        weights[1] =
            build_cast(graph, is_inside(tiler, (Dims)(1 << tiler->shape->sides[side].dim)), XEJIT_F32);
    }
    return state_of_moments(moments_of_points(graph, points, weights, points_inside(tiler, dims),
                                              register_dims(tiler, dims), has_unit));
}

State state_of_tile(Tiler *tiler, const Node *node)
{
    Graph *graph = tiler->graph;
    Dims dims = dims_reduced_by(tiler->space, node);
    State empty = empty_state(tiler, node), state = empty;
    Value points = tiler->values[node->operands[0]];
    if (underlying(node->detail) != XEJIT_REDUCE_SUM ||
        !is_zero_outside(tiler->space, node->operands[0], dims))
        points = build_where(graph, is_inside(tiler, dims), points, empty.parts[0]);
    if (node->detail == XEJIT_REDUCE_VARIANCE)
        return moments_of_tile(tiler, points, dims, empty.parts[MOMENT_UNIT] != 0);
    state.parts[0] = points;
    if (gives_position(node->detail))
        state.parts[POSITION] =
            build_where(graph, is_inside(tiler, dims), row_major_position(tiler), empty.parts[POSITION]);
    else if (state.count > SCALED_SUM)
        state.parts[SCALED_SUM] = product(graph, points, build_float(graph, 1 / MEAN_UNIT));
    return collapse_state(graph, &state, register_dims(tiler, dims));
}

State state_where(Graph *graph, Value condition, const State *yes, const State *no)
{
    State state = *yes;
    for (int i = 0; i < state.count; i++)
        state.parts[i] = build_where(graph, condition, yes->parts[i], no->parts[i]);
    return state;
}

/* Its position if it holds the best value, which a NaN always is; and otherwise one past all others. */
static Value winning_position(Graph *graph, const State *state, Value best)
{
    Value own = state->parts[BEST];
    Value wins = build_binary(graph, XEJIT_FN_OR, build_binary(graph, XEJIT_FN_EQ, own, best),
                              build_binary(graph, XEJIT_FN_NE, own, own));
    return build_where(graph, wins, state->parts[POSITION], build_int(graph, INT32_MAX));
}

State combine_states(Graph *graph, const State *a, const State *b)
{
    static const xejit_function combiners[XEJIT_REDUCE_COUNT] = {[XEJIT_REDUCE_SUM] = XEJIT_FN_ADD,
                                                                 [XEJIT_REDUCE_PRODUCT] = XEJIT_FN_MUL,
                                                                 [XEJIT_REDUCE_MIN] = XEJIT_FN_MIN,
                                                                 [XEJIT_REDUCE_MAX] = XEJIT_FN_MAX,
                                                                 [XEJIT_REDUCE_ANY] = XEJIT_FN_OR};
    if (a->reduction == XEJIT_REDUCE_VARIANCE)
        return state_of_moments(join_moments(graph, &a->moments, &b->moments));
    State both = *a;
    both.parts[0] = build_binary(graph, (int)combiners[underlying(a->reduction)], a->parts[0], b->parts[0]);
    if (gives_position(a->reduction)) {
        Value first = winning_position(graph, a, both.parts[BEST]);
        both.parts[POSITION] =
            build_binary(graph, XEJIT_FN_MIN, first, winning_position(graph, b, both.parts[BEST]));
    } else if (both.count > SCALED_SUM) {
        both.parts[SCALED_SUM] =
            build_binary(graph, XEJIT_FN_ADD, a->parts[SCALED_SUM], b->parts[SCALED_SUM]);
    }
    return both;
}

static Value is_first_along(Graph *graph, Dims dims)
{
    Value place = build_int(graph, 0);
    for (int dim = 0; dim < TILE_DIMS; dim++)
        if (dims >> dim & 1)
            place = build_binary(graph, XEJIT_FN_ADD, place, build_index(graph, dim));
    return build_binary(graph, XEJIT_FN_EQ, place, build_int(graph, 0));
}

State collapse_state(Graph *graph, const State *state, Dims dims)
{
    int members = 1;
    for (int dim = 0; dim < TILE_DIMS; dim++)
        members *= dims >> dim & 1 ? graph->dimensions[dim].extent : 1;
    State all = *state;
    if (members == 1)
        return all;
    if (state->reduction == XEJIT_REDUCE_VARIANCE)
        return state_of_moments(
            pool_moments(graph, &state->moments, dims, is_first_along(graph, dims), members > FEW_SETS));
    all.parts[0] = build_reduce(graph, underlying(state->reduction), state->parts[0], dims);
    if (gives_position(state->reduction))
        all.parts[POSITION] =
            build_reduce(graph, XEJIT_REDUCE_MIN, winning_position(graph, state, all.parts[BEST]), dims);
    else if (all.count > SCALED_SUM)
        all.parts[SCALED_SUM] = build_reduce(graph, XEJIT_REDUCE_SUM, state->parts[SCALED_SUM], dims);
    return all;
}

static Value divide_by_points(Tiler *tiler, Value total)
{
    double points = 1;
    for (int dim = 0; dim < MAX_DIMS; dim++)
        points *= tiler->space->reduced >> dim & 1 ? (double)tiler->space->sizes[dim] : 1;
    if (!tiler->points)
        tiler->points = tiler_parameter(tiler, XEJIT_F32, bits_from_float((float)points));
    return build_binary(tiler->graph, XEJIT_FN_DIV, total, tiler->points);
}

static Value mean_of(Tiler *tiler, const State *state)
{
    Graph *graph = tiler->graph;
    Value plain = state->parts[PLAIN_SUM];
    if (state->count <= SCALED_SUM)
        return divide_by_points(tiler, plain);
    Value fits = build_binary(graph, XEJIT_FN_LT, build_unary(graph, XEJIT_FN_ABS, plain),
                              build_float(graph, INFINITY));
    return product(graph, divide_by_points(tiler, build_where(graph, fits, plain, state->parts[SCALED_SUM])),
                   build_where(graph, fits, build_float(graph, 1), build_float(graph, MEAN_UNIT)));
}

/* Rounding can leave the squares just below zero. */
static Value variance_of(Tiler *tiler, const State *state)
{
    Graph *graph = tiler->graph;
    Value variance = divide_by_points(tiler, build_unary(graph, XEJIT_FN_ABS, state->parts[MOMENT_SQUARES])),
          unit = state->parts[MOMENT_UNIT];
    return unit ? product(graph, product(graph, variance, unit), unit) : variance;
}

Value finish_reduction(Tiler *tiler, Value reduction, const State *state)
{
    tiler->states[reduction] = *state;
    if (gives_position(state->reduction))
        return build_cast(tiler->graph, state->parts[POSITION], XEJIT_S64);
    if (state->reduction < XEJIT_REDUCE_MEAN)
        return state->parts[0];
    return state->reduction == XEJIT_REDUCE_MEAN ? mean_of(tiler, state) : variance_of(tiler, state);
}
