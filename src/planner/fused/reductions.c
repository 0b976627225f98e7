/* Each reduction as a state that can be combined in any grouping: a sum is its total, an argmax the best
 * value and its position, and a variance the count, the mean and the squared distances from that mean. */
#include <math.h>

#include "planner/fused/tiler.h"

enum { BEST, POSITION };
enum { COUNT, MEAN, SQUARES };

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
        return type == XEJIT_F32 ? build_float(graph, reduction == XEJIT_REDUCE_PRODUCT)
                                 : build_constant(graph, type, reduction == XEJIT_REDUCE_PRODUCT);
    int64_t least = is_unsigned_type(type) ? 0 : element_bytes(type) == 8 ? INT64_MIN : INT32_MIN;
    return build_constant(graph, type, reduction == XEJIT_REDUCE_MAX ? least : ~least);
}

State empty_state(Tiler *tiler, const Node *node)
{
    Graph *graph = tiler->graph;
    Value first =
        identity(graph, underlying(node->detail), type_of_value(tiler->space->graph, node->operands[0]));
    if (gives_position(node->detail))
        return (State){node->detail, 2, {first, build_int(graph, INT32_MAX)}};
    return (State){node->detail, node->detail == XEJIT_REDUCE_VARIANCE ? 3 : 1, {first, first, first}};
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

State state_of_points(Tiler *tiler, const Node *node)
{
    State empty = empty_state(tiler, node), state = empty;
    state.parts[0] = tiler->values[node->operands[0]];
    if (gives_position(node->detail))
        state.parts[POSITION] = row_major_position(tiler);
    if (node->detail == XEJIT_REDUCE_VARIANCE) {
        state.parts[MEAN] = state.parts[0];
        state.parts[COUNT] = build_float(tiler->graph, 1);
    }
    return state_where(tiler->graph, is_inside(tiler, tiler->space->reduced), &state, &empty);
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

static Value product(Graph *graph, Value a, Value b)
{
    return build_binary(graph, XEJIT_FN_MUL, a, b);
}

static Value at_least_one(Graph *graph, Value count)
{
    return build_binary(graph, PRIMITIVE_MAX_NUMBER, count, build_float(graph, 1));
}

State combine_states(Graph *graph, const State *a, const State *b)
{
    static const xejit_function combiners[XEJIT_REDUCE_COUNT] = {[XEJIT_REDUCE_SUM] = XEJIT_FN_ADD,
                                                                 [XEJIT_REDUCE_PRODUCT] = XEJIT_FN_MUL,
                                                                 [XEJIT_REDUCE_MIN] = XEJIT_FN_MIN,
                                                                 [XEJIT_REDUCE_MAX] = XEJIT_FN_MAX,
                                                                 [XEJIT_REDUCE_ANY] = XEJIT_FN_OR};
    State both = *a;
    both.parts[0] = build_binary(graph, (int)combiners[underlying(a->reduction)], a->parts[0], b->parts[0]);
    if (gives_position(a->reduction)) {
        Value first = winning_position(graph, a, both.parts[BEST]);
        both.parts[POSITION] =
            build_binary(graph, XEJIT_FN_MIN, first, winning_position(graph, b, both.parts[BEST]));
    }
    if (a->reduction != XEJIT_REDUCE_VARIANCE)
        return both;
    Value share = build_binary(graph, XEJIT_FN_DIV, b->parts[COUNT], at_least_one(graph, both.parts[COUNT]));
    Value gap = build_binary(graph, XEJIT_FN_SUB, b->parts[MEAN], a->parts[MEAN]);
    both.parts[MEAN] = build_map(graph, XEJIT_FN_FMA, gap, share, a->parts[MEAN]);
    Value weighted = product(graph, gap, product(graph, a->parts[COUNT], share));
    both.parts[SQUARES] = build_map(graph, XEJIT_FN_FMA, gap, weighted,
                                    build_binary(graph, XEJIT_FN_ADD, a->parts[SQUARES], b->parts[SQUARES]));
    return both;
}

/* A first mean is rounded, so the distances from it are summed too, and correct both results. */
static void collapse_moments(Graph *graph, const State *state, Dims dims, State *all)
{
    Value count = state->parts[COUNT];
    Value inverse = build_unary(graph, PRIMITIVE_RECIPROCAL, at_least_one(graph, all->parts[COUNT]));
    Value rough =
        product(graph, build_reduce(graph, XEJIT_REDUCE_SUM, product(graph, count, state->parts[MEAN]), dims),
                inverse);
    Value distance = build_binary(graph, XEJIT_FN_SUB, state->parts[MEAN], rough),
          weighted = product(graph, count, distance);
    Value residue = build_reduce(graph, XEJIT_REDUCE_SUM, weighted, dims),
          offset = product(graph, residue, inverse);
    Value squares =
        build_reduce(graph, XEJIT_REDUCE_SUM,
                     build_map(graph, XEJIT_FN_FMA, weighted, distance, state->parts[SQUARES]), dims);
    all->parts[MEAN] = build_binary(graph, XEJIT_FN_ADD, rough, offset);
    all->parts[SQUARES] =
        build_map(graph, XEJIT_FN_FMA, build_unary(graph, XEJIT_FN_NEG, offset), residue, squares);
}

State collapse_state(Graph *graph, const State *state, Dims dims)
{
    bool has_several = false;
    for (int dim = 0; dim < TILE_DIMS; dim++)
        has_several |= dims >> dim & 1 && graph->dimensions[dim].extent > 1;
    State all = *state;
    if (!has_several)
        return all;
    all.parts[0] = build_reduce(graph, underlying(state->reduction), state->parts[0], dims);
    if (gives_position(state->reduction))
        all.parts[POSITION] =
            build_reduce(graph, XEJIT_REDUCE_MIN, winning_position(graph, state, all.parts[BEST]), dims);
    if (state->reduction == XEJIT_REDUCE_VARIANCE)
        collapse_moments(graph, state, dims, &all);
    return all;
}

Value result_of_state(Tiler *tiler, const State *state)
{
    Graph *graph = tiler->graph;
    if (gives_position(state->reduction))
        return build_cast(graph, state->parts[POSITION], XEJIT_S64);
    if (state->reduction < XEJIT_REDUCE_MEAN)
        return state->parts[0];
    double points = 1;
    for (int dim = 0; dim < MAX_DIMS; dim++)
        points *= tiler->space->reduced >> dim & 1 ? (double)tiler->space->sizes[dim] : 1;
    if (!tiler->points)
        tiler->points = tiler_parameter(tiler, XEJIT_F32, float_bits((float)points));
    if (state->reduction == XEJIT_REDUCE_MEAN)
        return build_binary(graph, XEJIT_FN_DIV, state->parts[0], tiler->points);
    /* Rounding can leave the squares just below zero. An infinite mean must make them NaN, even for one
     * point. */
    Value squares = build_binary(graph, XEJIT_FN_MAX, state->parts[SQUARES], build_float(graph, 0));
    squares = build_map(graph, XEJIT_FN_FMA, state->parts[MEAN], build_float(graph, 0), squares);
    return build_binary(graph, XEJIT_FN_DIV, squares, tiler->points);
}
