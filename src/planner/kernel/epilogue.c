#include "planner/kernel/epilogue.h"

#include "emit/eltwise.h"
#include "planner/kernel/messages.h"

enum { FUNCTION_LANES = 128, OPERAND_TILE_ELEMENTS = 512 };

static bool varies(const Generator *gen, int slot, const Site *site, int side)
{
    return !(gen->key->slots[slot].broadcast_axes >> site->sides[side].axis & 1);
}

/* An operand's site. One that is constant along a side has one row, so a column vector lies along it. */
static Site operand_site(const Generator *gen, int slot, const Site *output)
{
    Site site = *output;
    site.extra_offset = constant(0);
    for (int side = ROWS; side <= COLUMNS; side++) {
        int axis = site.sides[side].axis;
        if (varies(gen, slot, output, side))
            continue;
        site.sides[side] = plain_side(axis, 1, constant(0), constant(1));
        site.origin[axis] = constant(0);
    }
    site.windowed &= ~(unsigned)gen->key->slots[slot].broadcast_axes;
    if (varies(gen, slot, output, ROWS) && !varies(gen, slot, output, COLUMNS)) {
        Side rows = site.sides[ROWS];
        site.sides[ROWS] = site.sides[COLUMNS];
        site.sides[COLUMNS] = rows;
        site.sides[COLUMNS].size = (int)round_up(rows.size, 16);
    }
    return site;
}

static bool is_matrix(const Generator *gen, int slot, const Site *site)
{
    return varies(gen, slot, site, ROWS) && varies(gen, slot, site, COLUMNS);
}

void plan_epilogue(Generator *gen, const Site *site)
{
    unsigned any_kind = BY_LANES | BY_BLOCKS | BY_2D;
    for (int i = 0; i < gen->key->item_count; i++) {
        int slot = SLOT_EPILOGUE + i;
        if (gen->key->items[i].kind == ITEM_ELTWISE)
            continue;
        Site operand = operand_site(gen, slot, site);
        choose_access(gen, slot, &operand, is_matrix(gen, slot, site) ? any_kind : BY_LANES);
    }
    if (gen->problem->slots[SLOT_C].memory.packing)
        any_kind = BY_PACKED;
    /* With nothing known of the output, a descriptor that asks for 2D messages gets them here too. */
    bool is_bare = !is_planning(gen) && gen->key->slots[SLOT_C].access == ACCESS_UNCHOSEN;
    choose_access(gen, SLOT_C, site, is_bare && gen->desc->block_2d == OPERANDS_BOTH ? BY_2D : any_kind);
}

void prepare_epilogue(Generator *gen, const Site *site)
{
    Scalar columns =
        offset_of(gen, first_coordinate(site, COLUMNS), stride_of(gen, SLOT_C, site->sides[COLUMNS].axis));
    prepare_value(gen, NULL, outer_offset(gen, SLOT_C, site));
    prepare_value(gen, NULL, columns);
}

static void apply(Generator *gen, int position, int count, Operand values, Operand operand)
{
    Program *program = gen->program;
    const EpilogueItem *item = &gen->key->items[position];
    const Slot *slot = &gen->problem->slots[SLOT_EPILOGUE + position];
    if (item->kind == ITEM_BINARY) {
        emit_binary(program, item->function, count, values, operand, 0);
    } else if (item->kind == ITEM_SUM && !item->is_scaled) {
        emit2(program, OP_ADD, count, values, values, operand);
    } else if (item->kind == ITEM_SUM) {
        Operand centred = new_vector(program, TYPE_F, count);
        emit2(program, OP_ADD, count, centred, operand, negated(float_parameter(gen, &slot->beta)));
        emit_mad(program, count, values, values, centred, float_parameter(gen, &slot->scale));
    } else {
        Operand alpha = eltwise_uses_alpha(item->function) ? float_parameter(gen, &slot->alpha) : no_operand;
        Operand beta = eltwise_uses_beta(item->function) ? float_parameter(gen, &slot->beta) : no_operand;
        emit_eltwise(program, item->function, count, values, alpha, beta, 0);
        if (item->is_scaled)
            emit2(program, OP_MUL, count, values, values, float_parameter(gen, &slot->scale));
    }
}

/* `operand` has the layout of `values`; or it is NULL, and `scalar` serves every element. */
static void apply_to_panels(Generator *gen, int position, const Tile *values, const Tile *operand,
                            Operand scalar)
{
    const Layout *layout = &values->layout;
    int count = layout->rows * layout->panel;
    for (int column = 0; column < layout->columns; column += layout->panel)
        for (int done = 0; done < count; done += FUNCTION_LANES)
            apply(gen, position, min_int(count - done, FUNCTION_LANES),
                  at_lane(tile_at(values, 0, column), done),
                  operand ? at_lane(tile_at(operand, 0, column), done) : scalar);
}

static void apply_matrix(Generator *gen, int position, const Site *site, const Tile *values)
{
    const Layout *layout = &values->layout;
    /* It divides the columns, which on XeHPG can be an odd multiple of 8. */
    int width = max_int(layout->panel, min_int(largest_power_of_two_in(layout->columns), 32));
    int height = max_int(OPERAND_TILE_ELEMENTS / width, 1);
    for (int column = 0; column < layout->columns; column += width) {
        for (int row = 0; row < layout->rows; row += height) {
            int rows = min_int(height, layout->rows - row);
            Tile part = part_of_tile(values, row, column, rows, width);
            Site part_site = part_of_site(site, ROWS, constant(row), rows);
            part_site = part_of_site(&part_site, COLUMNS, constant(column), width);
            Tile operand = load_tile(gen, SLOT_EPILOGUE + position, &part_site, part.layout);
            apply_to_panels(gen, position, &part, &operand, no_operand);
        }
    }
}

/* An operand that is a row, a column or a scalar. */
static void apply_vector(Generator *gen, int position, const Site *output, const Tile *values,
                         const Tile *vector)
{
    if (vector->layout.columns == 1) {
        apply_to_panels(gen, position, values, NULL, lane_of(vector->data, 0));
        return;
    }
    const Layout *layout = &values->layout;
    bool is_by_column = varies(gen, SLOT_EPILOGUE + position, output, COLUMNS);
    for (int column = 0; column < layout->columns; column += layout->panel)
        for (int row = 0; row < layout->rows; row++)
            apply(gen, position, layout->panel, tile_at(values, row, column),
                  is_by_column ? at_lane(vector->data, column) : lane_of(vector->data, row));
}

static void apply_item(Generator *gen, int position, const Site *outputs, const Tile *values, int count)
{
    int slot = SLOT_EPILOGUE + position;
    Tile vector = {0};
    for (int i = 0; i < count; i++) {
        if (gen->key->items[position].kind == ITEM_ELTWISE) {
            apply_to_panels(gen, position, &values[i], NULL, no_operand);
            continue;
        }
        Site site = operand_site(gen, slot, &outputs[i]);
        if (is_matrix(gen, slot, &outputs[i])) {
            apply_matrix(gen, position, &site, &values[i]);
            continue;
        }
        int size = site.sides[COLUMNS].size;
        if (i == 0 || !(gen->key->slots[slot].broadcast_axes >> AXIS_HEIGHT & 1))
            vector = load_tile(gen, slot, &site, plain_layout(TYPE_F, 1, size, size));
        apply_vector(gen, position, &outputs[i], &values[i], &vector);
    }
}

static Tile as_floats(Generator *gen, const Tile *values)
{
    Tile floats = *values;
    if (values->layout.type == TYPE_F)
        return floats;
    floats.layout.type = TYPE_F;
    floats.data.type = TYPE_F;
    if (type_bytes(values->layout.type) != 4)
        floats = new_tile(gen, floats.layout, BANK_ANY);
    copy_tile(gen, &floats, values);
    return floats;
}

/* Item by item over all the tiles, so that only one operand is in registers at a time. */
void emit_stacked_epilogue(Generator *gen, const Site *sites, const Tile *values, int count)
{
    Tile *floats = JOB_NEW(gen->job, Tile, count);
    for (int i = 0; i < count; i++)
        floats[i] = gen->key->item_count ? as_floats(gen, &values[i]) : values[i];
    for (int item = 0; item < gen->key->item_count; item++)
        apply_item(gen, item, sites, floats, count);
    for (int i = 0; i < count; i++)
        store_tile(gen, SLOT_C, &sites[i], &floats[i]);
}

void emit_epilogue(Generator *gen, const Site *site, const Tile *values)
{
    emit_stacked_epilogue(gen, site, values, 1);
}
