/* 2D block messages: their rules, their surfaces and their headers. */
#include "planner/kernel/messages.h"

enum { ROW_BYTES = 64, MAX_LOAD_ROWS = 32, MAX_STORE_ROWS = 8, MAX_SURFACE = 1 << 24 };
enum { FIELD_WIDTH = 2, FIELD_HEIGHT, FIELD_PITCH, FIELD_X, FIELD_Y, FIELD_SHAPE, HEADER_DWORDS };

/* Width and pitch are in bytes, and x is in the tensor's elements. */
typedef struct Surface {
    Scalar base, width, height, pitch, x, y;
    bool may_be_empty;
    bool may_start_early; /* by up to 60 bytes, to be aligned */
} Surface;

/* A fused side runs along the whole row of pixels. Where it is reduced it is masked after loading, so the
 * surface is free to start on the cache line before that row. */
static Scalar span_fused_row(Generator *gen, int slot, const Site *site, int inner, Surface *surface,
                             Scalar offset)
{
    int bytes = type_bytes(type_of(gen, slot));
    surface->width = scaled(site->joint.extent, bytes);
    surface->x = plus(site->joint.origin, site->sides[inner].index);
    if (!site->sides[inner].is_reduced || gen->key->wide_offsets)
        return offset;
    Scalar early = modulo(offset, constant(ROW_BYTES));
    surface->may_start_early = !is_constant(early, 0);
    if (is_planning(gen))
        return is_multiple(offset, 4) ? constant(0) : offset;
    surface->width = plus(surface->width, early);
    surface->x = plus(surface->x, quotient(early, constant(bytes)));
    return minus(offset, early);
}

/* How many of the surface's rows the other axes are worth, at these coordinates. */
static Scalar folded_rows(Generator *gen, int slot, const Site *site, int inner, const Scalar *coordinates)
{
    Scalar rows = constant(0), pitch = stride_of(gen, slot, site->sides[!inner].axis);
    for (int axis = 0; axis < AXES; axis++)
        if (axis != site->sides[ROWS].axis && axis != site->sides[COLUMNS].axis)
            rows = plus(rows, times(coordinates[axis], quotient(stride_of(gen, slot, axis), pitch)));
    return rows;
}

static const char *folding_rule(Generator *gen, int slot, const Site *site, int inner)
{
    const Side *down = &site->sides[!inner];
    Scalar pitch = stride_of(gen, slot, down->axis), last[AXES];
    bool folds = !down->is_strided && !down->is_reduced && !gen->key->wide_offsets &&
                 is_between(extent_of(gen, slot, down->axis), 2, MAX_SURFACE) &&
                 is_between(pitch, 1, MAX_SURFACE);
    for (int axis = 0; axis < AXES && folds; axis++) {
        last[axis] = offset_by(extent_of(gen, slot, axis), -1);
        folds = axis == site->sides[inner].axis || is_multiple(stride_of(gen, slot, axis), pitch.value);
    }
    if (folds &&
        is_between(plus(folded_rows(gen, slot, site, inner, last), last[down->axis]), 0, MAX_SURFACE - 1))
        return NULL;
    return "a tensor that is one 2D surface must have under 2^24 rows, evenly spaced and all read";
}

/* A message clips to its surface alone. So where the rows step over some of the tensor's, or must stop before
 * it does, the surface holds just the rows whose indices exist and whose coordinates lie inside. */
static Surface find_surface(Generator *gen, int slot, const Site *site, int inner)
{
    const Side *across = &site->sides[inner], *down = &site->sides[!inner];
    int bytes = type_bytes(type_of(gen, slot));
    Scalar origin = site->origin[down->axis], extent = extent_of(gen, slot, down->axis);
    Scalar stride = stride_of(gen, slot, down->axis);
    Site outer = *site;
    if (site->joint.exists)
        outer.origin[site->joint.axis] = constant(0);
    Scalar offset = outer_offset(gen, slot, &outer);
    Surface surface = {.width = scaled(extent_of(gen, slot, across->axis), bytes),
                       .height = extent,
                       .x = first_coordinate(site, inner),
                       .y = first_coordinate(site, !inner)};
    if (down->is_strided || (down->is_reduced && is_windowed(site, down->axis))) {
        Scalar first = quotient_up(larger(scaled(origin, -1), constant(0)), down->step);
        Scalar end = quotient_up(larger(minus(extent, origin), constant(0)), down->step);
        surface.height = minus(down->is_reduced ? smaller(end, down->count) : end, first);
        surface.y = minus(down->index, first);
        surface.may_be_empty = true;
        offset = plus(offset, offset_of(gen, plus(times(first, down->step), origin), stride));
    }
    if (site->folds_outer_axes) {
        Scalar before = folded_rows(gen, slot, site, inner, site->origin);
        surface.height = plus(surface.height, before);
        surface.y = plus(surface.y, before);
        offset = site->extra_offset;
    }
    if (site->joint.exists)
        offset = span_fused_row(gen, slot, site, inner, &surface, offset);
    surface.base = plus(address_of(gen, slot), widened(offset));

    /* A lone row has stride 0, and still needs a legal pitch. */
    Scalar is_lone = minus(constant(2), smaller(extent, constant(2)));
    Scalar full_width =
        site->joint.exists ? offset_by(scaled(site->joint.extent, bytes), ROW_BYTES) : surface.width;
    Scalar lone_pitch = scaled(quotient_up(full_width, constant(ROW_BYTES)), ROW_BYTES);
    surface.pitch = plus(times(down->step, stride), times(is_lone, lone_pitch));
    return surface;
}

/* A fused side's early start aligns its first window. The rest must keep in step, if it moves in the loop. */
static bool starts_on_dword(const Site *site, const Surface *surface, int bytes)
{
    if (!site->joint.exists)
        return is_multiple(scaled(surface->x, bytes), 4);
    return level_of(site->joint.origin) < LEVEL_LOOP ||
           is_multiple(scaled(moving_part(site->joint.origin), bytes), 4);
}

const char *block_2d_rule(Generator *gen, int slot, const Site *site, bool is_transposed)
{
    int inner = is_transposed ? ROWS : COLUMNS;
    const char *rule = contiguity_rule(gen, slot, site, inner);
    if (!rule && site->folds_outer_axes)
        rule = folding_rule(gen, slot, site, inner);
    if (rule)
        return rule;
    Surface surface = find_surface(gen, slot, site, inner);
    int bytes = type_bytes(type_of(gen, slot));
    if (!is_between(surface.width, ROW_BYTES, MAX_SURFACE))
        return "a 2D surface's rows must have from 64 to 2^24 bytes";
    if (!is_multiple(surface.width, 4) || !starts_on_dword(site, &surface, bytes) ||
        site->sides[inner].size * bytes % 4)
        return "a 2D surface's rows must be a multiple of 4 bytes";
    if (!is_between(surface.pitch, surface.width.value + (surface.may_start_early ? ROW_BYTES : 0),
                    MAX_SURFACE - 1) ||
        !is_multiple(surface.pitch, 16))
        return "a 2D surface's pitch must be a multiple of 16 bytes, at least its width and below 2^24";
    if (!is_between(extent_of(gen, slot, site->sides[!inner].axis), 1, MAX_SURFACE))
        return "a 2D surface may have 2^24 rows";
    if (!is_multiple(surface.base, ROW_BYTES))
        return "each 2D surface must start on a multiple of 64 bytes";
    return NULL;
}

Layout block_2d_layout(Type type, Layout wanted, bool is_transposed)
{
    int bytes = type_bytes(type);
    Layout raw = plain_layout(type, wanted.rows, wanted.columns, min_int(wanted.panel, ROW_BYTES / bytes));
    if (is_transposed)
        raw.panel = min_int(raw.panel, 16);
    if (is_transposed || (wanted.pack * bytes == 4 && raw.panel <= 16))
        raw.pack = 4 / bytes;
    return raw;
}

/* One message: the part of the tile that it moves, and its shape in the surface's terms. */
typedef struct Piece {
    int row, column, rows, columns;
    int width, height, count, element_bytes;
    Transform transform;
} Piece;

static Piece piece_at(const Access *access, Direction direction, int row, int column)
{
    const Layout *raw = &access->raw;
    int bytes = type_bytes(raw->type), rows_left = raw->rows - row, columns_left = raw->columns - column;
    Piece piece = {.row = row, .column = column, .count = 1, .element_bytes = bytes};
    if (access->kind == ACCESS_2D_TRANSPOSED) {
        bool loads = direction == LOADING;
        piece.element_bytes = 4;
        piece.width = floor_power_of_two(min_int(rows_left * bytes / 4, loads ? 8 : 16));
        piece.rows = piece.width * 4 / bytes;
        piece.columns = piece.height = loads ? raw->panel : min_int(columns_left, MAX_LOAD_ROWS);
        piece.transform = loads ? TRANSFORM_TRANSPOSE : TRANSFORM_NONE;
        return piece;
    }
    piece.rows = piece.height = min_int(rows_left, direction == STORING ? MAX_STORE_ROWS : MAX_LOAD_ROWS);
    piece.width = raw->panel;
    if (direction != LOADING)
        piece.width = floor_power_of_two(min_int(columns_left, ROW_BYTES / bytes));
    else if (raw->rows <= MAX_LOAD_ROWS)
        piece.count = floor_power_of_two(
            min_int(min_int(columns_left, ROW_BYTES / bytes) / raw->panel, bytes == 4 ? 2 : 4));
    piece.columns = piece.width * piece.count;
    piece.transform = direction == LOADING && raw->pack > 1 ? TRANSFORM_VNNI : TRANSFORM_NONE;
    return piece;
}

/* Down each column of pieces, then across. Start from a zeroed piece. */
static bool next_piece(const Access *access, Direction direction, Piece *piece)
{
    int row = piece->row + piece->rows, column = piece->column;
    if (row >= access->raw.rows) {
        row = 0;
        column += piece->columns;
    }
    if (column >= access->raw.columns)
        return false;
    *piece = piece_at(access, direction, row, column);
    return true;
}

static Operand shape_of(const Piece *piece)
{
    return int_immediate((piece->width - 1) + (piece->height - 1) * 0x100 + (piece->count - 1) * 0x10000);
}

static Operand base_field(Operand header)
{
    return with_type(header, TYPE_Q);
}

static void keep_if_varying(Generator *gen, Walk *walk, Operand field, Scalar value, bool is_set)
{
    if (!is_set || level_of(value) == LEVEL_LOOP)
        keep_in_field(gen, walk, field, value);
}

/* A loop keeps a header alive for each message, and patches only the fields that move. A store has one, from
 * which each piece's is made as it goes. */
void open_block_2d(Access *access, Walk *walk, Direction direction)
{
    Generator *gen = access->gen;
    bool is_transposed = access->kind == ACCESS_2D_TRANSPOSED;
    Type type = type_of(gen, access->slot);
    access->raw = block_2d_layout(type, access->layout, is_transposed);
    Surface surface = find_surface(gen, access->slot, &access->site, is_transposed ? ROWS : COLUMNS);
    Scalar last_row = offset_by(surface.height, -1);
    if (surface.may_be_empty)
        add_guard(&access->guards, last_row, constant(MAX_SURFACE));

    int count = 0;
    for (Piece piece = {0}; next_piece(access, direction, &piece);)
        count++;
    count = direction == STORING ? 1 : count;
    access->headers = JOB_NEW(gen->job, Operand, count);
    Piece piece = {0};
    for (int i = 0; i < count; i++) {
        next_piece(access, direction, &piece);
        Operand header = access->headers[i] = new_vector(gen->program, TYPE_D, HEADER_DWORDS);
        if (i)
            emit_mov(gen->program, HEADER_DWORDS, header, access->headers[0]);
        else
            emit_zero(gen->program, header, gen->target->grf_bytes);
        keep_if_varying(gen, walk, at_lane(header, FIELD_WIDTH), offset_by(surface.width, -1), i);
        keep_if_varying(gen, walk, at_lane(header, FIELD_PITCH), offset_by(surface.pitch, -1), i);
        int across = is_transposed ? piece.row : piece.column,
            down = is_transposed ? piece.column : piece.row;
        int units = piece.element_bytes / type_bytes(type);
        keep_if_varying(gen, walk, base_field(header), surface.base, i);
        keep_if_varying(gen, walk, at_lane(header, FIELD_HEIGHT), last_row, i);
        keep_if_varying(gen, walk, at_lane(header, FIELD_X),
                        offset_by(exact_quotient(surface.x, units), across / units), i && !across);
        keep_if_varying(gen, walk, at_lane(header, FIELD_Y), offset_by(surface.y, down), i && !down);
        emit_mov(gen->program, 1, at_lane(header, FIELD_SHAPE), shape_of(&piece));
    }
}

static Operand header_for_store(const Access *access, const Piece *piece)
{
    Program *program = access->gen->program;
    Operand first = access->headers[0];
    if (!piece->row && !piece->column)
        return first;
    Operand header = new_vector(program, TYPE_D, HEADER_DWORDS);
    emit_mov(program, HEADER_DWORDS, header, first);
    if (piece->column)
        emit2(program, OP_ADD, 1, at_lane(header, FIELD_X), lane_of(first, FIELD_X),
              int_immediate(piece->column));
    if (piece->row)
        emit2(program, OP_ADD, 1, at_lane(header, FIELD_Y), lane_of(first, FIELD_Y),
              int_immediate(piece->row));
    Operand shape = shape_of(piece);
    Piece first_piece = piece_at(access, STORING, 0, 0);
    if (shape.bits != shape_of(&first_piece).bits)
        emit_mov(program, 1, at_lane(header, FIELD_SHAPE), shape);
    return header;
}

static Operand data_for_store(const Access *access, const Piece *piece, const Tile *tile)
{
    Layout layout = plain_layout(access->raw.type, piece->rows, piece->columns, piece->columns);
    Tile part = part_of_tile(tile, piece->row, piece->column, piece->rows, piece->columns);
    if (same_layout(part.layout, layout) && part.data.offset % (unsigned)access->gen->target->grf_bytes == 0)
        return part.data;
    Tile staged = new_tile(access->gen, layout, BANK_ANY);
    copy_tile(access->gen, &staged, &part);
    return staged.data;
}

void run_block_2d(const Access *access, Direction direction, Mode mode, const Tile *tile)
{
    Generator *gen = access->gen;
    Piece piece = {0};
    for (int i = 0; next_piece(access, direction, &piece); i++) {
        int block_bytes = piece.width * piece.height * piece.element_bytes;
        uint8_t registers = (uint8_t)(piece.count * divide_up(block_bytes, gen->target->grf_bytes));
        Message message = {.kind = direction == STORING ? MESSAGE_STORE : MESSAGE_LOAD,
                           .shape = SHAPE_BLOCK_2D,
                           .element_bytes = (uint8_t)piece.element_bytes,
                           .transform = (uint8_t)piece.transform,
                           .cache = direction == STORING ? CACHE_L3_ONLY : CACHE_BOTH,
                           .dst_registers = direction == LOADING ? registers : 0,
                           .data_registers = direction == STORING ? registers : 0};
        if (direction == STORING) {
            Operand header = header_for_store(access, &piece);
            emit_message(gen->program, mode, message, header, data_for_store(access, &piece, tile));
            continue;
        }
        Operand data =
            direction == LOADING ? with_stride(tile_at(tile, piece.row, piece.column), 1) : no_operand;
        emit_message(gen->program, mode, message, access->headers[i], data);
    }
}
