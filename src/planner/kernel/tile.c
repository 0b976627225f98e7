#include "planner/kernel/tile.h"

Tile new_tile(Generator *gen, Layout layout, Bank bank)
{
    int bytes = type_bytes(layout.type);
    Tile tile = {.layout = layout};
    tile.panel_bytes = (int)round_up(layout.rows * layout.panel * bytes, gen->target->grf_bytes);
    tile.data = new_banked_vector(gen->program, layout.type, tile_bytes(&tile) / bytes, bank);
    return tile;
}

int tile_bytes(const Tile *tile)
{
    return (int)divide_up(tile->layout.columns, tile->layout.panel) * tile->panel_bytes;
}

Tile part_of_tile(const Tile *tile, int row, int column, int rows, int columns)
{
    Tile part = *tile;
    part.data = with_stride(tile_at(tile, row, column), 1);
    part.layout.rows = rows;
    part.layout.columns = columns;
    return part;
}

void convert_elements(Program *program, int count, Operand to, Operand from)
{
    static const Type raw_types[] = {[1] = TYPE_UB, [2] = TYPE_UW, [4] = TYPE_UD, [8] = TYPE_UQ};
    Mode mode = lanes(count);
    if (to.type == from.type) {
        to.type = from.type = (uint8_t)raw_types[type_bytes(to.type)];
    } else if (!type_is_float(to.type)) {
        mode.saturate = type_bytes(to.type) <= type_bytes(from.type);
        if (type_is_float(from.type)) {
            Operand rounded = new_vector(program, TYPE_F, count);
            if (from.type != TYPE_F)
                emit_mov(program, count, rounded, from);
            emit1(program, OP_RNDE, count, rounded, from.type == TYPE_F ? from : rounded);
            from = rounded;
        }
    }
    emit(program, OP_MOV, mode, to, from, no_operand, no_operand);
}

void copy_tile(Generator *gen, const Tile *to, const Tile *from)
{
    enum { LANES_AT_ONCE = 128 }; /* bounds the temporaries of a conversion */
    const Layout *layout = &to->layout;
    int run = min_int(layout->panel, from->layout.panel);
    bool same_order = layout->panel == from->layout.panel && layout->pack == from->layout.pack;
    for (int column = 0; column < layout->columns; column += run) {
        if (same_order) {
            Operand target = with_stride(tile_at(to, 0, column), 1);
            Operand source = with_stride(tile_at(from, 0, column), 1);
            for (int done = 0, count = layout->rows * run; done < count; done += LANES_AT_ONCE)
                convert_elements(gen->program, min_int(count - done, LANES_AT_ONCE), at_lane(target, done),
                                 at_lane(source, done));
            continue;
        }
        for (int row = 0; row < layout->rows; row++)
            convert_elements(gen->program, min_int(run, layout->columns - column), tile_at(to, row, column),
                             tile_at(from, row, column));
    }
}

Tile in_layout(Generator *gen, const Tile *tile, Layout layout)
{
    if (same_layout(tile->layout, layout))
        return *tile;
    Tile copy = new_tile(gen, layout, BANK_ANY);
    copy_tile(gen, &copy, tile);
    return copy;
}

/* Dealing the elements into even and odd ones rotates the bits of their index by one. Doing that once for
 * each bit of the column index swaps rows and columns, with full-width moves throughout. */
Tile transposed_tile(Generator *gen, const Tile *tile)
{
    Layout layout = tile->layout;
    Tile from = *tile;
    from.layout = plain_layout(layout.type, layout.columns, layout.rows, layout.rows);
    Tile to = new_tile(gen, from.layout, BANK_ANY);
    int half = layout.rows * layout.columns / 2;
    for (int bit = 1; bit < layout.columns; bit *= 2) {
        for (int odd = 0; odd < 2; odd++)
            convert_elements(gen->program, half, at_lane(to.data, odd * half),
                             with_stride(at_lane(from.data, odd), 2));
        Tile dealt = to;
        to = from;
        from = dealt;
    }
    return from;
}

/* Riffling the two halves together is the inverse of dealing, so it takes a pass for each bit of the row
 * index. */
void turn_vnni_blocks(Generator *gen, const Tile *tile)
{
    enum { ROW_BITS = 3, DWORDS = 128 };
    for (int start = 0; start < tile_bytes(tile); start += DWORDS * 4) {
        Operand block = with_type(at_byte(tile->data, start), TYPE_UD);
        Operand sides[2] = {block, new_vector(gen->program, TYPE_UD, DWORDS)};
        for (int pass = 0; pass < ROW_BITS; pass++)
            for (int odd = 0; odd < 2; odd++)
                emit_mov(gen->program, DWORDS / 2, with_stride(at_lane(sides[!(pass % 2)], odd), 2),
                         at_lane(sides[pass % 2], odd * DWORDS / 2));
        emit_mov(gen->program, DWORDS, block, sides[1]);
    }
}
