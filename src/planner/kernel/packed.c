/* Operands that a map has repacked in dpas's own order, for GPUs without 2D messages. A unit is what one dpas
 * reads: 32 bytes of K for 8 rows of A, or for 8 columns of B. It moves as one 1D block, and needs no mask
 * because the tensor is padded with zeros to whole tiles. */
#include "planner/kernel/messages.h"

enum { UNIT_DEPTH_BYTES = 32, UNIT_BYTES = PACKED_WIDTH * UNIT_DEPTH_BYTES };

int packed_depth_side(AccessKind kind)
{
    return kind == ACCESS_PACKED_A ? COLUMNS : ROWS;
}

Layout packed_layout(AccessKind kind, Type type, int rows, int columns)
{
    if (kind == ACCESS_PACKED_A)
        return plain_layout(type, rows, columns, UNIT_DEPTH_BYTES / type_bytes(type));
    return (Layout){type, rows, columns, PACKED_WIDTH, 4 / type_bytes(type)};
}

static int unit_size(const Access *access, int side)
{
    bool is_depth = side == packed_depth_side(access->kind);
    return is_depth ? UNIT_DEPTH_BYTES / type_bytes(type_of(access->gen, access->slot)) : PACKED_WIDTH;
}

static int units_along(const Access *access, int side)
{
    return access->site.sides[side].size / unit_size(access, side);
}

/* Units follow each other along K. */
static Scalar stride_along(const Access *access, int side)
{
    if (side == packed_depth_side(access->kind))
        return constant(UNIT_BYTES / unit_size(access, side));
    return stride_of(access->gen, access->slot, access->site.sides[side].axis);
}

/* Units are counted down the rows first. */
static int unit_start(const Access *access, int unit, int side)
{
    int down = units_along(access, ROWS);
    return (side == ROWS ? unit % down : unit / down) * unit_size(access, side);
}

static Operand unit_offset(const Access *access, int unit)
{
    Generator *gen = access->gen;
    Scalar bytes = constant(0);
    for (int side = ROWS; side <= COLUMNS; side++)
        bytes =
            plus(bytes, offset_of(gen, constant(unit_start(access, unit, side)), stride_along(access, side)));
    return gen->key->wide_offsets ? wide_value_of(gen, bytes) : with_type(value_of(gen, bytes), TYPE_UD);
}

void open_packed(Access *access, Walk *walk)
{
    Generator *gen = access->gen;
    Scalar offset = outer_offset(gen, access->slot, &access->site);
    for (int side = ROWS; side <= COLUMNS; side++)
        offset =
            plus(offset, offset_of(gen, first_coordinate(&access->site, side), stride_along(access, side)));
    access->address = plus(address_of(gen, access->slot), widened(offset));
    prepare_value(gen, walk, access->address);
    for (int unit = 0; unit < units_along(access, ROWS) * units_along(access, COLUMNS); unit++)
        unit_offset(access, unit);
}

void run_packed(const Access *access, Direction direction, const Tile *tile)
{
    Generator *gen = access->gen;
    int count = units_along(access, ROWS) * units_along(access, COLUMNS);
    Message message = {.kind = direction == STORING ? MESSAGE_STORE : MESSAGE_LOAD,
                       .shape = SHAPE_BLOCK,
                       .element_bytes = 4,
                       .vector = UNIT_BYTES / 4,
                       .cache = CACHE_BOTH};
    /* All addresses come first, so that no message waits for its own. */
    Operand *addresses = JOB_NEW(gen->job, Operand, count);
    for (int unit = 0; unit < count; unit++) {
        addresses[unit] = new_vector(gen->program, TYPE_Q, 1);
        emit2(gen->program, OP_ADD, 1, addresses[unit], wide_value_of(gen, access->address),
              unit_offset(access, unit));
    }
    for (int unit = 0; unit < count; unit++) {
        int row = unit_start(access, unit, ROWS), column = unit_start(access, unit, COLUMNS);
        emit_message(gen->program, lanes(1), message, addresses[unit],
                     tile ? with_stride(tile_at(tile, row, column), 1) : no_operand);
    }
}
