#include "planner/kernel/epilogue.h"

#include "emit/eltwise.h"
#include "planner/kernel/epilogue_operand.h"
#include "planner/kernel/exact_epilogue.h"
#include "planner/kernel/messages.h"

enum { FUNCTION_LANES = 128, OPERAND_TILE_ELEMENTS = 512 };

void plan_epilogue(Generator *gen, const Site *site)
{
    unsigned any_kind = BY_LANES | BY_BLOCKS | BY_2D;
    for (int i = 0; i < gen->key->item_count; i++) {
        int slot = SLOT_EPILOGUE + i;
        if (gen->key->items[i].kind == ITEM_ELTWISE)
            continue;
        Site operand = operand_site(gen, slot, site);
        choose_access(gen, slot, &operand, operand_is_matrix(gen, slot, site) ? any_kind : BY_LANES);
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
        Operand alpha = eltwise_uses_alpha(item->variant) ? float_parameter(gen, &slot->alpha) : no_operand;
        Operand beta = eltwise_uses_beta(item->variant) ? float_parameter(gen, &slot->beta) : no_operand;
        emit_eltwise(program, item->variant, count, values, alpha, beta, 0);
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

static void apply_matrix(Generator *gen, int position, const Site *output, const Tile *values)
{
    int slot = SLOT_EPILOGUE + position, count;
    const OutputPart *parts = cut_outputs(gen, output, values, OPERAND_TILE_ELEMENTS, &count);
    for (const OutputPart *part = parts; part < parts + count; part++) {
        Site site = operand_site(gen, slot, &part->site);
        Tile operand = load_tile(gen, slot, &site, part->values.layout);
        apply_to_panels(gen, position, &part->values, &operand, no_operand);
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
    for (int column = 0; column < layout->columns; column += layout->panel)
        for (int row = 0; row < layout->rows; row++)
            apply(gen, position, layout->panel, tile_at(values, row, column),
                  vector_operand_at(gen, SLOT_EPILOGUE + position, output, vector, row, column));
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
        if (operand_is_matrix(gen, slot, &outputs[i])) {
            apply_matrix(gen, position, &outputs[i], &values[i]);
            continue;
        }
        if (i == 0 || !(gen->key->slots[slot].broadcast_axes >> AXIS_HEIGHT & 1))
            vector = load_vector_operand(gen, slot, &outputs[i], TYPE_F);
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
    int exact_items = exact_item_count(gen->key);
    Tile *results = JOB_NEW(gen->job, Tile, count);
    for (int i = 0; i < count; i++) {
        results[i] = exact_items ? apply_exact_items(gen, &sites[i], &values[i]) : values[i];
        if (gen->key->item_count > exact_items)
            results[i] = as_floats(gen, &results[i]);
    }
    for (int item = exact_items; item < gen->key->item_count; item++)
        apply_item(gen, item, sites, results, count);
    for (int i = 0; i < count; i++)
        store_tile(gen, SLOT_C, &sites[i], &results[i]);
}

void emit_epilogue(Generator *gen, const Site *site, const Tile *values)
{
    emit_stacked_epilogue(gen, site, values, 1);
}
