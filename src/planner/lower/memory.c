/* Loads and stores: by 2D blocks, by runs, or with an address for each element. */
#include "planner/kernel/messages.h"
#include "planner/lower/lowering.h"

struct PendingLoad {
    Rectangle rectangle;
    SentRuns runs;
    Tile blocks; /* of a 2D load */
};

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

static Rectangle find_rectangle(Lowering *lowering, const Node *access)
{
    Generator *gen = lowering->gen;
    const Graph *graph = lowering->graph;
    Rectangle rectangle = {.slot = (int)access->number};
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
    Extents extents = extents_of(graph, access->dims);
    bool is_matrix = extents.rows > 1 && extents.columns > 1;
    rectangle.is_transposed = is_matrix && graph->views[rectangle.slot].is_transposed;
    if (rectangle.is_transposed || (!is_matrix && extents.rows > 1))
        *site = swapped_sides(site);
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
    bool suits_2d = type_bytes(type_of(gen, rectangle.slot)) <= 4 &&
                    row_bytes >= (rows > 1 ? LINE_BYTES / 2 : LINE_BYTES) &&
                    !lowering->graph->views[rectangle.slot].is_reread;
    if (lowering->graph->views[rectangle.slot].takes_lanes) {
        gen->key->slots[rectangle.slot].access = ACCESS_LANES;
        return;
    }
    AccessKind kind = best_kind_of_run(gen, &rectangle);
    /* A 1D block takes four lines of a row, and a 2D one takes one line of many rows. */
    bool has_fewer_blocks = kind != ACCESS_LANES && rows < 4 && (rows == 1 || row_bytes > 2 * LINE_BYTES);
    if (gen->target->has_block_2d && suits_2d && !has_fewer_blocks &&
        !block_2d_rule(gen, rectangle.slot, site, false))
        kind = ACCESS_2D;
    /* A view has one kind of message, and lanes serve accesses that want different ones. */
    uint8_t *chosen = &gen->key->slots[rectangle.slot].access;
    *chosen = (uint8_t)(*chosen == ACCESS_UNCHOSEN || *chosen == kind ? kind : ACCESS_LANES);
}

static bool moves_in_2d(const Generator *gen, const Rectangle *rectangle)
{
    return gen->key->slots[rectangle->slot].access == ACCESS_2D;
}

/* The site's rows, one after another. */
static Tile tile_in(const Generator *gen, const Site *site, Operand data)
{
    int rows = site->sides[ROWS].size, columns = site->sides[COLUMNS].size;
    return (Tile){plain_layout(data.type, rows, columns, columns), data,
                  (int)round_up(rows * columns * type_bytes(data.type), gen->target->grf_bytes)};
}

void lower_load(Lowering *lowering, Value value)
{
    Generator *gen = lowering->gen;
    const Node *node = node_of(lowering->graph, value);
    if (!is_rectangle(lowering, node)) {
        lowering->values[value].data = gather(lowering, node);
        return;
    }
    PendingLoad *load = lowering->values[value].load = JOB_NEW(gen->job, PendingLoad, 1);
    const Rectangle *rectangle = &load->rectangle;
    load->rectangle = find_rectangle(lowering, node);
    if (!moves_in_2d(gen, rectangle)) {
        load->runs = send_runs(gen, rectangle);
        return;
    }
    const Side *sides = rectangle->site.sides;
    Layout layout = plain_layout(type_of(gen, rectangle->slot), sides[ROWS].size, sides[COLUMNS].size,
                                 sides[COLUMNS].size);
    Access *access = open_load(gen, NULL, rectangle->slot, &rectangle->site, layout);
    add_guards(&access->guards, &rectangle->guards);
    load->blocks = send_load_or_zero(access);
}

/* Only a 2D prefetch is cheap enough to pay. */
void lower_prefetch(Lowering *lowering, const Node *prefetch)
{
    if (lowering->gen->key->slots[prefetch->number].access != ACCESS_2D)
        return;
    Rectangle rectangle = find_rectangle(lowering, prefetch);
    run_prefetch(open_prefetch(lowering->gen, NULL, rectangle.slot, &rectangle.site, constant(0), 1));
}

static Tile in_rows(Generator *gen, const Tile *tile, Type type)
{
    const Layout *layout = &tile->layout;
    return in_layout(gen, tile, plain_layout(type, layout->rows, layout->columns, layout->columns));
}

Operand receive_load(Lowering *lowering, Value value)
{
    Generator *gen = lowering->gen;
    const Node *node = node_of(lowering->graph, value);
    const PendingLoad *load = lowering->values[value].load;
    const Rectangle *rectangle = &load->rectangle;
    lowering->values[value].load = NULL;
    /* Narrow elements take fewer moves to transpose. */
    Type type = rectangle->is_transposed ? type_of(gen, rectangle->slot) : register_type(node->type);
    Tile tile = moves_in_2d(gen, rectangle)
                    ? in_rows(gen, &load->blocks, type)
                    : tile_in(gen, &rectangle->site, receive_runs(gen, rectangle, &load->runs, type));
    if (rectangle->is_transposed) {
        tile = transposed_tile(gen, &tile);
        tile = in_rows(gen, &tile, register_type(node->type));
    }
    return lane_count(extents_of(lowering->graph, node->dims)) > 1
               ? tile.data
               : as_scalar(lowering, node->type, tile.data);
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
    Site site = rectangle.is_transposed ? swapped_sides(&rectangle.site) : rectangle.site;
    Tile tile = tile_in(gen, &site, data);
    /* A 2D store would saturate an integer, and transposing overwrites its tile. */
    if (rectangle.is_transposed ||
        (moves_in_2d(gen, &rectangle) && type != data.type && !type_is_float(type))) {
        tile.layout.type = type;
        tile = new_tile(gen, tile.layout, BANK_ANY);
        emit_mov(gen->program, lane_count(extents), tile.data, data);
    }
    if (rectangle.is_transposed)
        tile = transposed_tile(gen, &tile);
    if (!moves_in_2d(gen, &rectangle)) {
        store_runs(gen, &rectangle, tile.data);
        return;
    }
    begin_guarded(gen, &rectangle.guards);
    store_tile(gen, rectangle.slot, &rectangle.site, &tile);
    end_guarded(gen, &rectangle.guards);
}
