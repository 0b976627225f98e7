#include "planner/fused/tiler.h"

Value tiler_parameter(Tiler *tiler, xejit_type type, int64_t bits)
{
    Graph *graph = tiler->graph;
    if (element_bytes(type) == 8) {
        Value low = tiler_parameter(tiler, XEJIT_U32, bits);
        return build_pair(graph, type, low, tiler_parameter(tiler, XEJIT_U32, bits >> 32));
    }
    Value value = build_parameter(graph, type);
    tiler->problem->parameters[node_of(graph, value)->number] = wrap_to(type, bits);
    return value;
}

/* ---- Places ---- */

int side_along(const Tiler *tiler, int dim)
{
    return tiler->shape->sides[COLUMNS].dim == dim ? COLUMNS
           : tiler->shape->sides[ROWS].dim == dim  ? ROWS
                                                   : -1;
}

Dims register_dims(const Tiler *tiler, Dims dims)
{
    Dims tiled = 0;
    for (int dim = 0; dim < MAX_DIMS; dim++)
        if (dims >> dim & 1 && side_along(tiler, dim) >= 0)
            tiled |= (Dims)(1 << side_along(tiler, dim));
    return tiled;
}

Dims thread_dims(const Tiler *tiler, Dims dims)
{
    return (Dims)(register_dims(tiler, dims) << THREADS_ALONG);
}

Value start_of_tile(Tiler *tiler, int side, Value number)
{
    Graph *graph = tiler->graph;
    const TileSide *along = &tiler->shape->sides[side];
    Value own = build_index(graph, THREADS_ALONG + side);
    /* Rows a pitch apart can all fall on one channel of memory, so streaming threads keep far from each
     * other. */
    const FixedTile *fixed = tiler->space->fused->fixed;
    if (fixed && side == COLUMNS && fixed->streamed >> along->dim & 1)
        own = build_binary(graph, XEJIT_FN_MUL, own, tiler->tile_counts[along->dim]);
    else
        number = build_binary(graph, XEJIT_FN_MUL, number, build_int(graph, along->threads));
    return build_binary(graph, XEJIT_FN_MUL, build_binary(graph, XEJIT_FN_ADD, number, own),
                        build_int(graph, along->extent));
}

void move_to_tile(Tiler *tiler, int dim, Value number)
{
    int side = side_along(tiler, dim);
    tiler->starts[dim] = side < 0 ? number : start_of_tile(tiler, side, number);
}

Value tile_indices(Tiler *tiler, int dim)
{
    int side = side_along(tiler, dim);
    return side < 0 ? tiler->starts[dim]
                    : build_binary(tiler->graph, XEJIT_FN_ADD, tiler->starts[dim],
                                   build_index(tiler->graph, side));
}

Value is_inside(Tiler *tiler, Dims dims)
{
    Graph *graph = tiler->graph;
    Value inside = build_constant(graph, XEJIT_BOOL, true);
    for (int dim = 0; dim < MAX_DIMS; dim++) {
        int side = side_along(tiler, dim);
        if (!(dims >> dim & 1) || side < 0)
            continue;
        Value left = build_binary(graph, XEJIT_FN_SUB, tiler->sizes[dim], tiler->starts[dim]);
        inside = build_binary(graph, XEJIT_FN_AND, inside,
                              build_binary(graph, XEJIT_FN_LT, build_index(graph, side), left));
    }
    return inside;
}

Value direct_coordinate(Tiler *tiler, int dim)
{
    int side = side_along(tiler, dim);
    return build_range(tiler->graph, tiler->starts[dim], side < 0 ? NO_DIM : side);
}

Value is_first_holder(Tiler *tiler, Dims dims)
{
    Graph *graph = tiler->graph;
    Value place = build_int(graph, 0);
    for (int side = ROWS; side <= COLUMNS; side++)
        if (!(register_dims(tiler, dims) >> side & 1))
            place = build_binary(graph, XEJIT_FN_ADD, place, build_index(graph, THREADS_ALONG + side));
    return build_binary(graph, XEJIT_FN_EQ, place, build_int(graph, 0));
}

/* ---- Memory ---- */

TensorView add_tensor_view(Tiler *tiler, const Memory *memory, int rank, bool is_transposed)
{
    Memory own = *memory;
    own.type = own.type == XEJIT_BOOL ? XEJIT_U8 : own.type;
    is_transposed &= element_bytes(own.type) <= 4;
    /* The taps of a stencil share one, since a kernel can take only so many pointers. */
    for (int other = 0; other < tiler->graph->view_count; other++)
        if (tiler->graph->views[other].is_transposed == is_transposed &&
            memcmp(&tiler->problem->slots[other].memory, &own, offsetof(Memory, packing)) == 0)
            return (TensorView){memory->type, other};
    int number = add_view(tiler->graph, own.type, rank);
    tiler->graph->views[number].is_transposed = is_transposed;
    tiler->problem->slots[number].memory = own;
    return (TensorView){memory->type, number};
}

Value load_elements(Tiler *tiler, const TensorView *view, const Value *at)
{
    return build_cast(tiler->graph, build_load(tiler->graph, view->number, at, 0), value_type(view->type));
}

static const TensorView *view_for(Tiler *tiler, Value access)
{
    const Reach *reach = tiler->space->reaches[access];
    int rows = axis_along(reach, tiler->shape->sides[ROWS].dim),
        columns = axis_along(reach, tiler->shape->sides[COLUMNS].dim);
    bool is_transposed = rows >= 0 && columns >= 0 && reach->memory.strides[rows] == 1 &&
                         tiler->shape->sides[ROWS].extent >= 8;
    TensorView *view = &tiler->views[access];
    if (view->type)
        return view;
    *view = add_tensor_view(tiler, &reach->memory, reach->rank, is_transposed);
    const FixedTile *fixed = tiler->space->fused->fixed;
    tiler->graph->views[view->number].takes_lanes =
        fixed && !(dims_of(tiler->space->graph, access) & fixed->streamed);
    return view;
}

/* As an s32, which is negative if the coordinate does not fit one. */
static Value narrowed(Graph *graph, Value coordinate)
{
    if (element_bytes(type_of_value(graph, coordinate)) == 4)
        return build_bitcast(graph, coordinate, XEJIT_S32);
    Value fits = build_binary(graph, XEJIT_FN_EQ, build_half(graph, coordinate, true),
                              build_constant(graph, XEJIT_U32, 0));
    return build_where(graph, fits, build_bitcast(graph, build_half(graph, coordinate, false), XEJIT_S32),
                       build_int(graph, -1));
}

/* Returns the dimensions that the coordinates take directly. */
static Dims tile_coordinates(Tiler *tiler, const Reach *reach, Value at[XEJIT_MAX_RANK])
{
    Graph *graph = tiler->graph;
    Dims direct = 0;
    for (int axis = 0; axis < reach->rank; axis++) {
        int dim = reach->dims[axis];
        direct |= (Dims)(dim == NO_DIM ? 0 : 1 << dim);
        at[axis] = dim != NO_DIM     ? direct_coordinate(tiler, dim)
                   : reach->at[axis] ? narrowed(graph, tiler->values[reach->at[axis]])
                                     : build_range(graph, build_int(graph, 0), NO_DIM);
    }
    return direct;
}

/* Loading is safe anywhere, so a mask only clears the result and the messages stay wide. */
static Value tile_load(Tiler *tiler, Value load)
{
    const Node *node = node_of(tiler->space->graph, load);
    Value at[XEJIT_MAX_RANK];
    tile_coordinates(tiler, tiler->space->reaches[load], at);
    Value value = load_elements(tiler, view_for(tiler, load), at), mask = tiler->values[node->operands[1]];
    return mask ? build_where(tiler->graph, mask, value, build_constant(tiler->graph, node->type, 0)) : value;
}

void prefetch_tile(Tiler *tiler, Value load)
{
    Value at[XEJIT_MAX_RANK];
    tile_coordinates(tiler, tiler->space->reaches[load], at);
    build_prefetch(tiler->graph, view_for(tiler, load)->number, at);
}

static void tile_store(Tiler *tiler, Value store)
{
    Graph *graph = tiler->graph;
    const Node *node = node_of(tiler->space->graph, store);
    const TensorView *view = view_for(tiler, store);
    Value at[XEJIT_MAX_RANK], value = tiler->values[node->operands[2]];
    Dims direct = tile_coordinates(tiler, tiler->space->reaches[store], at);
    Value mask = build_binary(graph, XEJIT_FN_AND, is_first_holder(tiler, node->dims),
                              is_inside(tiler, node->dims & (Dims)~direct));
    if (node->operands[1])
        mask = build_binary(graph, XEJIT_FN_AND, mask, tiler->values[node->operands[1]]);
    if (node->detail)
        value = build_binary(graph, XEJIT_FN_ADD, load_elements(tiler, view, at), value);
    graph->views[view->number].is_reread |= node->detail;
    build_store(graph, view->number, at, mask, value, false);
}

/* ---- Arithmetic ---- */

static bool is_positive_parameter(const Tiler *tiler, Value value)
{
    const Node *node = node_of(tiler->space->graph, value);
    return node->op == NODE_PARAMETER && node->type == XEJIT_S32 &&
           tiler->space->fused->parameters[node->number] > 0;
}

/* The host prepares a multiplier for such a divisor. A negative x rounds down as ~(~x / divisor) does. */
static Value divide_by_parameter(Graph *graph, int function, Value x, Value divisor)
{
    Value signs = build_binary(graph, PRIMITIVE_SHIFT_RIGHT, x, build_int(graph, 31));
    Value positive =
        build_binary(graph, PRIMITIVE_DIVIDE_INDEX, build_binary(graph, XEJIT_FN_XOR, x, signs), divisor);
    Value floor = build_binary(graph, XEJIT_FN_XOR, positive, signs);
    return function == XEJIT_FN_FLOOR_DIV
               ? floor
               : build_binary(graph, XEJIT_FN_SUB, x, build_binary(graph, XEJIT_FN_MUL, floor, divisor));
}

static Value tile_value(Tiler *tiler, Value value)
{
    Graph *graph = tiler->graph;
    const Fused *fused = tiler->space->fused;
    const Node *node = node_of(tiler->space->graph, value);
    Value a = tiler->values[node->operands[0]], b = tiler->values[node->operands[1]];
    switch (node->op) {
    case NODE_CONSTANT: return build_constant(graph, node->type, node->number);
    case NODE_PARAMETER: return tiler_parameter(tiler, node->type, fused->parameters[node->number]);
    case NODE_EXTENT:
        return tiler_parameter(tiler, XEJIT_S32, fused->tensors[node->number].extents[node->detail]);
    case NODE_INDEX: return tile_indices(tiler, node->detail);
    case NODE_CAST: return build_cast(graph, a, node->detail);
    case NODE_BITCAST: return build_bitcast(graph, a, node->type);
    case NODE_LOAD: return tile_load(tiler, value);
    case NODE_ELTWISE: return build_eltwise(graph, node->detail, a, b, tiler->values[node->operands[2]]);
    case NODE_MOMENT:
        a = tiler->states[node->operands[0]].parts[node->detail];
        return a ? a : build_float(graph, 1);
    default: break;
    }
    if ((node->detail == XEJIT_FN_FLOOR_DIV || node->detail == XEJIT_FN_REMAINDER) &&
        is_positive_parameter(tiler, node->operands[1]))
        return divide_by_parameter(graph, node->detail, a, b);
    return build_map(graph, node->detail, a, b, tiler->values[node->operands[2]]);
}

void tile_node(Tiler *tiler, Value value)
{
    if (node_of(tiler->space->graph, value)->op == NODE_STORE)
        tile_store(tiler, value);
    else
        tiler->values[value] = tile_value(tiler, value);
}
