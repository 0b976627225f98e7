/* Clearing what a load brings in beside a fused window, by starting early or as a whole 2D block. */
#include "planner/kernel/messages.h"

/* Negative outside [low, high), for the `count` values from `first` on. */
static Operand margins_within(Generator *gen, Operand indices, int count, Scalar first, Scalar low,
                              Scalar high)
{
    Program *program = gen->program;
    Operand above = new_vector(program, TYPE_D, count), below = new_vector(program, TYPE_D, count);
    emit2(program, OP_ADD, count, above, indices, value_of(gen, minus(first, low)));
    emit2(program, OP_ADD, count, below, negated(indices), value_of(gen, minus(offset_by(high, -1), first)));
    emit2(program, OP_OR, count, above, above, below);
    return above;
}

static void bounds_of_fused_side(const Site *site, Scalar *low, Scalar *high)
{
    *low = larger(site->joint.first, scaled(site->joint.origin, -1));
    *high = smaller(site->joint.end, minus(site->joint.extent, site->joint.origin));
}

void open_fused_mask(Access *access, Walk *walk)
{
    const Side *columns = &access->site.sides[COLUMNS];
    Scalar low, high;
    bounds_of_fused_side(&access->site, &low, &high);
    access->lane_sides[COLUMNS].lanes =
        with_type(emit_lane_indices(access->gen->program, columns->size), TYPE_W);
    prepare_value(access->gen, walk, minus(columns->index, low));
    prepare_value(access->gen, walk, minus(offset_by(high, -1), columns->index));
}

/* The neighbouring pixels that came with the window may be infinite, so zero weights would not cancel them.
 */
void mask_fused_tile(const Access *access, const Tile *tile)
{
    enum { PATTERN_BYTES = 128 };
    static const Type raw_types[] = {[1] = TYPE_B, [2] = TYPE_W, [4] = TYPE_D};
    Program *program = access->gen->program;
    const Layout *layout = &tile->layout;
    Scalar low, high;
    bounds_of_fused_side(&access->site, &low, &high);
    Operand keep = margins_within(access->gen, access->lane_sides[COLUMNS].lanes, layout->columns,
                                  access->site.sides[COLUMNS].index, low, high);
    emit2(program, OP_ASR, layout->columns, keep, keep, int_immediate(31));
    emit1(program, OP_NOT, layout->columns, keep, keep);
    int bytes = type_bytes(layout->type), dwords = layout->rows * layout->panel * bytes / 4;
    for (int column = 0; column < layout->columns; column += layout->panel) {
        Operand pattern = new_vector(program, TYPE_UD, PATTERN_BYTES / 4);
        emit_mov(program, layout->panel, with_type(pattern, raw_types[bytes]), at_lane(keep, column));
        for (int filled = layout->panel * bytes / 4; filled < PATTERN_BYTES / 4; filled *= 2)
            emit_mov(program, filled, at_lane(pattern, filled), pattern);
        for (int done = 0; done < dwords; done += PATTERN_BYTES / 4) {
            Operand data = at_lane(with_type(tile_at(tile, 0, column), TYPE_UD), done);
            emit2(program, OP_AND, min_int(dwords - done, PATTERN_BYTES / 4), data, data, pattern);
        }
    }
}
