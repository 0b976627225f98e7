#include "planner/kernel/epilogue_operand.h"

bool operand_varies(const Generator *gen, int slot, const Site *output, int side)
{
    return !(gen->key->slots[slot].broadcast_axes >> output->sides[side].axis & 1);
}

bool operand_is_matrix(const Generator *gen, int slot, const Site *output)
{
    return operand_varies(gen, slot, output, ROWS) && operand_varies(gen, slot, output, COLUMNS);
}

Site operand_site(const Generator *gen, int slot, const Site *output)
{
    Site site = *output;
    site.extra_offset = constant(0);
    for (int side = ROWS; side <= COLUMNS; side++) {
        int axis = site.sides[side].axis;
        if (operand_varies(gen, slot, output, side))
            continue;
        site.sides[side] = plain_side(axis, 1, constant(0), constant(1));
        site.origin[axis] = constant(0);
    }
    site.windowed &= ~(unsigned)gen->key->slots[slot].broadcast_axes;
    if (operand_varies(gen, slot, output, ROWS) && !operand_varies(gen, slot, output, COLUMNS)) {
        Side rows = site.sides[ROWS];
        site.sides[ROWS] = site.sides[COLUMNS];
        site.sides[COLUMNS] = rows;
        site.sides[COLUMNS].size = (int)round_up(rows.size, 16);
    }
    return site;
}

Tile load_vector_operand(Generator *gen, int slot, const Site *output, Type type)
{
    Site site = operand_site(gen, slot, output);
    int size = site.sides[COLUMNS].size;
    return load_tile(gen, slot, &site, plain_layout(type, 1, size, size));
}

Operand vector_operand_at(const Generator *gen, int slot, const Site *output, const Tile *vector, int row,
                          int column)
{
    if (vector->layout.columns == 1)
        return lane_of(vector->data, 0);
    return operand_varies(gen, slot, output, COLUMNS) ? at_lane(vector->data, column)
                                                      : lane_of(vector->data, row);
}

OutputPart *cut_outputs(Generator *gen, const Site *output, const Tile *values, int elements, int *count)
{
    const Layout *layout = &values->layout;
    /* The width divides the columns, which on XeHPG can be an odd multiple of 8. */
    int width = max_int(layout->panel, min_int(largest_power_of_two_in(layout->columns), 32));
    int height = max_int(elements / width, 1);
    *count = (int)(divide_up(layout->columns, width) * divide_up(layout->rows, height));
    OutputPart *parts = JOB_NEW(gen->job, OutputPart, *count), *part = parts;
    for (int column = 0; column < layout->columns; column += width) {
        for (int row = 0; row < layout->rows; row += height, part++) {
            int rows = min_int(height, layout->rows - row);
            Site band = part_of_site(output, ROWS, constant(row), rows);
            part->site = part_of_site(&band, COLUMNS, constant(column), width);
            part->values = part_of_tile(values, row, column, rows, width);
        }
    }
    return parts;
}
