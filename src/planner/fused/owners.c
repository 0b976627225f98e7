/* Stores that must keep their order, shared out among work-groups. Points can meet at an element only if they
 * agree in every coordinate, so the low bits of one coordinate name a point's owner. Each owner searches all
 * the points, a vector at a time, and takes its own in order. */
#include "planner/fused/tiler.h"

/* The tiled dimension that a search runs along. */
enum { SEARCHED = TILE_DIMS };

static Value low_bits_of_keys(Tiler *tiler, Value first_point)
{
    Graph *graph = tiler->graph;
    const Reach *reach = tiler->space->reaches[tiler->space->owner_key];
    Value at[XEJIT_MAX_RANK];
    for (int axis = 0; axis < reach->rank; axis++) {
        int dim = reach->dims[axis];
        at[axis] = dim == NO_DIM                            ? build_range(graph, build_int(graph, 0), NO_DIM)
                   : dim == last_dim(tiler->space->reduced) ? build_range(graph, first_point, SEARCHED)
                                                            : direct_coordinate(tiler, dim);
    }
    TensorView view = add_tensor_view(tiler, &reach->memory, reach->rank, false);
    Value keys = build_cast(graph, load_elements(tiler, &view, at), XEJIT_S32);
    return build_binary(graph, XEJIT_FN_AND, keys,
                        tiler_parameter(tiler, XEJIT_S32, tiler->shape->owners - 1));
}

OwnedLoop begin_owned_points(Tiler *tiler, Value owner)
{
    Graph *graph = tiler->graph;
    graph->dimensions[graph->dim_count++] = (Dimension){SEARCHED_POINTS, PLACE_COLUMNS};
    int dim = last_dim(tiler->space->reduced);
    Value first = build_binary(graph, XEJIT_FN_MUL, tiler->starts[dim], build_int(graph, SEARCHED_POINTS));
    Value lanes = build_index(graph, SEARCHED), none = build_int(graph, INT32_MAX);
    Value exists =
        build_binary(graph, XEJIT_FN_LT, lanes, build_binary(graph, XEJIT_FN_SUB, tiler->sizes[dim], first));
    Value owners = build_where(graph, exists, low_bits_of_keys(tiler, first), none);
    Value is_owned = build_binary(graph, XEJIT_FN_EQ, owners, owner);
    Value count =
        build_reduce(graph, XEJIT_REDUCE_SUM, build_cast(graph, is_owned, XEJIT_S32), 1 << SEARCHED);
    Value owned = build_where(graph, is_owned, lanes, none);

    OwnedLoop loop = {.previous = build_carry(graph, build_int(graph, -1), 0)};
    build_loop(graph, count);
    Value later = build_where(graph, build_binary(graph, XEJIT_FN_GT, owned, loop.previous), owned, none);
    loop.lane = build_reduce(graph, XEJIT_REDUCE_MIN, later, 1 << SEARCHED);
    move_to_tile(tiler, dim, build_binary(graph, XEJIT_FN_ADD, first, loop.lane));
    return loop;
}

void end_owned_points(Tiler *tiler, OwnedLoop loop)
{
    build_next(tiler->graph, loop.previous, loop.lane);
    build_end(tiler->graph);
}
