/* Loads and stores of rectangles: those whose coordinates are ranges or uniform, under a uniform mask. */
#include "planner/lower/lowering.h"

typedef struct Rectangle {
    int slot;
    Site site;
    Extents extents;    /* of the value */
    bool is_transposed; /* the site's rows are the value's columns */
    Guards guards;
} Rectangle;

/* ROWS or COLUMNS where a coordinate is a range along that side of the tile, and otherwise -1. */
static int side_of(const Lowering *lowering, Value coordinate)
{
    const Node *node = node_of(lowering->graph, coordinate);
    if (node->op != NODE_RANGE || node->detail == NO_DIM || !is_uniform(lowering, node->operands[0]))
        return -1;
    return lowering->graph->dimensions[node->detail].place == PLACE_ROWS ? ROWS : COLUMNS;
}

static bool is_rectangle(const Lowering *lowering, const Node *access)
{
    Value at[XEJIT_MAX_RANK];
    int rank = coordinates_in(lowering->graph, access->operands[0], at);
    for (int axis = 0; axis < rank; axis++)
        if (side_of(lowering, at[axis]) < 0 && !is_uniform(lowering, at[axis]))
            return false;
    Dims beyond = access->dims & (Dims)~dims_of(lowering->graph, access->operands[0]);
    return is_uniform(lowering, access->operands[1]) && !(beyond & ~lowering->thread_dims);
}

/* A fused pair cannot branch apart, so there a rectangle that is not wanted has no rows instead. */
static void fold_guards(Generator *gen, Rectangle *rectangle)
{
    if (!gen->target->fuses_eus || !rectangle->guards.count || is_planning(gen))
        return;
    Scalar *rows = &rectangle->site.sides[ROWS].count;
    Operand wanted = value_of(gen, *rows), kept = new_scalar(gen->program, TYPE_D);
    test_guards(gen, &rectangle->guards);
    emit(gen->program, OP_SEL, lanes_where(1, guard_flag(gen)), kept, wanted, int_immediate(0), no_operand);
    *rows = scalar_in(gen, kept);
    rectangle->guards.count = 0;
}

static Rectangle find_rectangle(Lowering *lowering, const Node *access)
{
    Generator *gen = lowering->gen;
    const Graph *graph = lowering->graph;
    Rectangle rectangle = {.slot = (int)access->number, .extents = extents_of(graph, access->dims)};
    Site *site = &rectangle.site;
    Value at[XEJIT_MAX_RANK];
    unsigned taken = 0;
    for (int axis = 0, rank = coordinates_in(graph, access->operands[0], at); axis < rank; axis++) {
        const Node *node = node_of(graph, at[axis]);
        int side = side_of(lowering, at[axis]);
        Scalar extent = extent_of(gen, rectangle.slot, axis);
        if (side >= 0) {
            site->sides[side] = plain_side(axis, graph->dimensions[node->detail].extent,
                                           scalar_of(lowering, node->operands[0]), extent);
            taken |= 1U << axis;
            continue;
        }
        site->origin[axis] = scalar_of(lowering, at[axis]);
        if (node->op != NODE_RANGE)
            add_guard(&rectangle.guards, site->origin[axis], extent);
    }
    for (int side = ROWS, axis = AXES - 1; side <= COLUMNS; side++) {
        while (taken >> axis & 1)
            axis--;
        if (!site->sides[side].size)
            site->sides[side] = plain_side(axis--, 1, constant(0), constant(1));
    }
    if (access->operands[1])
        add_guard(&rectangle.guards, offset_by(scalar_of(lowering, access->operands[1]), 1), constant(1));
    /* A column of values lies in the registers just as a row does. */
    bool is_matrix = rectangle.extents.rows > 1 && rectangle.extents.columns > 1;
    rectangle.is_transposed = is_matrix && graph->views[rectangle.slot].is_transposed;
    if (rectangle.is_transposed || (!is_matrix && rectangle.extents.rows > 1))
        *site = swapped_sides(site);
    fold_guards(gen, &rectangle);
    return rectangle;
}

void choose_messages(Lowering *lowering, const Node *access)
{
    enum { LINE_BYTES = 64 };
    if (!is_rectangle(lowering, access))
        return;
    Generator *gen = lowering->gen;
    Rectangle rectangle = find_rectangle(lowering, access);
    const Site *site = &rectangle.site;
    int rows = site->sides[ROWS].size,
        row_bytes = site->sides[COLUMNS].size * type_bytes(type_of(gen, rectangle.slot));
    /* A 2D store passes L1 by, where a later load might find the old line. */
    bool suits_2d = row_bytes >= (rows > 1 ? LINE_BYTES / 2 : LINE_BYTES) &&
                    !lowering->graph->views[rectangle.slot].is_reread;
    choose_access(gen, rectangle.slot, site, BY_BLOCKS | BY_LANES);
    bool has_long_blocks =
        gen->key->slots[rectangle.slot].access == ACCESS_BLOCK && (rows == 1 || row_bytes > 2 * LINE_BYTES);
    if (suits_2d && !has_long_blocks)
        choose_access(gen, rectangle.slot, site, BY_2D | BY_BLOCKS | BY_LANES);
}

static Layout site_layout(const Site *site, Type type)
{
    return plain_layout(type, site->sides[ROWS].size, site->sides[COLUMNS].size, site->sides[COLUMNS].size);
}

void lower_load(Lowering *lowering, Value value)
{
    Generator *gen = lowering->gen;
    const Node *load = node_of(lowering->graph, value);
    Lowered *lowered = &lowering->values[value];
    if (!is_rectangle(lowering, load)) {
        lowered->data = gather(lowering, load);
        return;
    }
    Rectangle rectangle = find_rectangle(lowering, load);
    /* Scattered lanes arrive a dword apart, so they are widened at once. */
    bool is_widened = gen->key->slots[rectangle.slot].access == ACCESS_LANES && !rectangle.is_transposed;
    Layout layout =
        site_layout(&rectangle.site, is_widened ? register_type(load->type) : type_of(gen, rectangle.slot));
    lowered->load = open_load(gen, NULL, rectangle.slot, &rectangle.site, layout);
    add_guards(&lowered->load->guards, &rectangle.guards);
    lowered->sent = send_load_or_zero(lowered->load);
}

Operand receive_load(Lowering *lowering, Value value)
{
    Generator *gen = lowering->gen;
    const Node *load = node_of(lowering->graph, value);
    Lowered *lowered = &lowering->values[value];
    const Access *access = lowered->load;
    Extents extents = extents_of(lowering->graph, load->dims);
    Tile tile = lowered->sent;
    if (extents.rows > 1 && extents.columns > 1 && lowering->graph->views[access->slot].is_transposed) {
        tile = finish_load(access, &tile, BANK_ANY);
        tile = transposed_tile(gen, &tile);
    }
    lowered->load = NULL;
    Layout layout = tile.layout;
    Operand data =
        in_layout(gen, &tile,
                  plain_layout(register_type(load->type), layout.rows, layout.columns, layout.columns))
            .data;
    if (lane_count(extents) > 1)
        return data;
    Operand scalar = new_data(lowering, load->type, 1);
    emit_mov(gen->program, 1, scalar, data);
    return scalar;
}

void lower_store(Lowering *lowering, const Node *store)
{
    if (!is_rectangle(lowering, store)) {
        scatter(lowering, store);
        return;
    }
    Generator *gen = lowering->gen;
    Extents extents = extents_of(lowering->graph, store->dims);
    Operand data = broadcast_to(lowering, store->operands[2], extents);
    Rectangle rectangle = find_rectangle(lowering, store);
    Type type = type_of(gen, rectangle.slot);
    Layout layout = rectangle.is_transposed
                        ? plain_layout(data.type, extents.rows, extents.columns, extents.columns)
                        : site_layout(&rectangle.site, data.type);
    Tile tile = {layout, data, (int)round_up(4 * lane_count(extents), gen->target->grf_bytes)};
    /* Storing would saturate an integer, and transposing overwrites its tile. */
    if (rectangle.is_transposed || (type != data.type && !type_is_float(type))) {
        layout.type = type;
        tile = new_tile(gen, layout, BANK_ANY);
        emit_mov(gen->program, lane_count(extents), tile.data, data);
    }
    if (rectangle.is_transposed)
        tile = transposed_tile(gen, &tile);
    begin_guarded(gen, &rectangle.guards);
    store_tile(gen, rectangle.slot, &rectangle.site, &tile);
    end_guarded(gen, &rectangle.guards);
}
