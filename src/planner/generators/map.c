/* The map generator streams tiles from one layout to another: reorders, and the finish of a split reduction.
 */
#include "planner/generators/generators.h"
#include "planner/generators/pairs.h"
#include "planner/kernel/epilogue.h"

enum { MAX_PARTS_IN_FLIGHT = 16, REGISTERS_IN_FLIGHT = 64 };

static const Dim axis_dims[AXES] = {DIM_B0, DIM_B1, DIM_B2, DIM_B3, DIM_M, DIM_N};

/* Adds the partial tensors in order, so that the result is the same on every run. */
static Tile sum_parts(Generator *gen, const Site *site, Layout layout)
{
    Program *program = gen->program;
    Tile sum = new_tile(gen, layout, BANK_ANY);
    emit_zero(program, sum.data, tile_bytes(&sum));
    int in_flight = max_int(REGISTERS_IN_FLIGHT * gen->target->grf_bytes / tile_bytes(&sum), 1);
    in_flight = min_int(in_flight, gen->key->slots[SLOT_A].access == ACCESS_2D ? MAX_PARTS_IN_FLIGHT : 4);
    Scalar parts = size_of(gen, DIM_SPLIT), trips = quotient_up(parts, constant(in_flight));
    Scalar stride =
        scaled(parameter(gen, &gen->problem->constants[CONSTANT_SPLIT_STRIDE]), type_bytes(layout.type));

    Walk *walk = new_walk(gen, &trips, 1, constant(0));
    start_walk(walk);
    Access *loads[MAX_PARTS_IN_FLIGHT];
    for (int i = 0; i < in_flight; i++) {
        Scalar part = offset_by(scaled(walk->at[0], in_flight), i);
        Site part_site = *site;
        part_site.extra_offset = offset_of(gen, part, stride);
        loads[i] = open_load(gen, walk, SLOT_A, &part_site, layout);
        add_guard(&loads[i]->guards, part, parts);
        prepare_value(gen, walk, part);
    }
    Operand remaining = new_scalar(program, TYPE_D);
    emit_mov(program, 1, remaining, value_of(gen, larger(trips, constant(1))));
    prepare_value(gen, walk, parts);

    begin_loop(gen);
    refresh_fields(walk);
    Tile tiles[MAX_PARTS_IN_FLIGHT];
    for (int i = 0; i < in_flight; i++)
        tiles[i] = send_load_or_zero(loads[i]);
    for (int i = 0; i < in_flight; i++)
        emit2(program, OP_ADD, layout.rows * layout.columns, sum.data, sum.data,
              finish_load(loads[i], &tiles[i], BANK_ANY).data);
    advance_walk(walk);
    end_loop(gen, remaining);
    return sum;
}

static void check_map_descriptor(Generator *gen)
{
    const Descriptor *desc = gen->desc;
    int rows = tile_size(desc->iter, DIM_M), columns = tile_size(desc->iter, DIM_N);
    if (!desc->src.type || !desc->dst.type || !is_power_of_two(rows) || !is_power_of_two(columns) ||
        columns < 16 || rows * columns > 1024 || tile_product(desc->tg) > 32)
        job_fail(
            gen->job, XEJIT_INVALID_ARGUMENT,
            "op=map needs src, dst, a tg of at most 32, and an iter such as m8n32: powers of two, n at least "
            "16, and at most 1024 elements");
}

/* A tile past the input's end loads as zeros: by a jump, or in a fused pair by having no rows. */
static void pad_outer_axes(Generator *gen, Site *input)
{
    if (!gen->target->fuses_eus) {
        input->windowed = (1U << AXIS_ROW) - 1;
        return;
    }
    Scalar *rows = &input->sides[ROWS].count;
    for (int axis = 0; axis < AXIS_ROW; axis++)
        *rows = times(*rows, is_below(input->origin[axis], extent_of(gen, SLOT_A, axis)));
}

void generate_map(Generator *gen)
{
    check_map_descriptor(gen);
    unsigned variant = gen->key->variant;
    GridDim grid[AXES];
    for (int i = 0; i < AXES; i++) {
        Dim dim = axis_dims[AXES - 1 - i];
        grid[i] = (GridDim){.size = size_of(gen, dim), .tile = tile_size(gen->desc->iter, dim)};
    }
    Branch has_tile = deal_to_threads(gen, grid, AXES, tile_product(gen->desc->tg));

    Site output = {0};
    for (int axis = 0; axis < AXIS_ROW; axis++)
        output.origin[axis] = grid[AXES - 1 - axis].index;
    output.sides[ROWS] = plain_side(AXIS_ROW, grid[1].tile, grid[1].index, grid[1].size);
    output.sides[COLUMNS] = plain_side(AXIS_COLUMN, grid[0].tile, grid[0].index, grid[0].size);
    Site input = variant & MAP_TRANSPOSES ? swapped_sides(&output) : output;
    if (variant & MAP_PADS)
        pad_outer_axes(gen, &input);
    /* Packed stores have no mask, so there a follower with no tile writes its leader's bytes again. */
    output.sides[ROWS].count = times(output.sides[ROWS].count, has_tile.is_meant);
    choose_access(gen, SLOT_A, &input, BY_2D | BY_BLOCKS | BY_LANES);
    plan_epilogue(gen, &output);
    if (is_planning(gen))
        return;

    begin_guarded(gen, &has_tile.guards);
    Type type = type_of(gen, SLOT_A);
    int columns = input.sides[COLUMNS].size;
    int panel =
        variant & MAP_TRANSPOSES ? columns : 64 / min_int(type_bytes(type), type_bytes(type_of(gen, SLOT_C)));
    /* Many parts are added in the layout that they load in. */
    if ((variant & (MAP_SUMS | MAP_TRANSPOSES)) == MAP_SUMS)
        panel = 16;
    Layout layout = plain_layout(type, input.sides[ROWS].size, columns, panel);
    Tile tile = variant & MAP_SUMS ? sum_parts(gen, &input, layout) : load_tile(gen, SLOT_A, &input, layout);
    if (variant & MAP_TRANSPOSES)
        tile = transposed_tile(gen, &tile);
    emit_epilogue(gen, &output, &tile);
    end_guarded(gen, &has_tile.guards);
}
