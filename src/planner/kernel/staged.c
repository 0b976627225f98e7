/* In SLM, A is panels of 32 bytes of K, row by row, and B is panels of 8 columns, in VNNI. Either way a line
 * of SLM is a register of 8 dwords, and a dword is consecutive elements of K.
 *
 * A piece is 16 lanes of 4 such dwords, which are neighbours along the side that is contiguous in memory.
 * Where SLM's lines run the same way, the lanes scatter them. Where they run across, 8 lanes make a line, and
 * the piece is one block. */
#include "planner/kernel/staged.h"

#include "planner/kernel/messages.h"
#include "planner/kernel/slm.h"

enum { LANES = 16, LANE_DWORDS = 4, LINE_DWORDS = 8, LINE_BYTES = 32, PIECE_BYTES = 256 };

struct StagedTile {
    Generator *gen;
    int slot;
    Site site; /* of this thread's share */
    Guards guards;
    Guard is_sharer;
    int along, depth_side; /* the sides that memory and K run along */
    bool is_turned;        /* SLM's lines run across memory's */
    int pack;              /* elements in a dword */
    int whole[2];          /* the tile's sides */
    int lane_span[2], piece[2], pieces[2];

    Scalar address, tile_start;
    Operand lane_indices[2], lane_offsets, lane_places;
    Operand buffer; /* the offset of the one that loads read */
    int buffer_bytes;
    Operand *fetched;
};

/* Elements that a lane reads in a row. Across K, it reads `pack` such rows, and interleaves them. */
static int lane_run(const Site *site, int side, int bytes)
{
    return site->sides[side].is_reduced ? LANE_DWORDS * 4 / bytes : LANE_DWORDS;
}

const char *staging_rule(Generator *gen, int slot, const Site *site, int side)
{
    const char *rule = contiguity_rule(gen, slot, site, side);
    if (rule)
        return rule;
    int bytes = type_bytes(type_of(gen, slot));
    if (!is_multiple(extent_of(gen, slot, site->sides[side].axis), lane_run(site, side, bytes)))
        return site->sides[side].is_reduced ? "staging in SLM needs rows that are multiples of 16 bytes"
                                            : "staging in SLM needs rows that are multiples of 4 elements";
    Scalar first = plus(outer_offset(gen, slot, site), scaled(first_coordinate(site, side), bytes));
    if (!is_multiple(address_of(gen, slot), 4) || !is_multiple(first, 4) ||
        !is_multiple(stride_of(gen, slot, site->sides[!side].axis), 4))
        return "staging in SLM needs rows that start on multiples of 4 bytes";
    return NULL;
}

/* ---- Places in SLM ---- */

static int dword_span(const StagedTile *stage, int side)
{
    return side == stage->depth_side ? stage->pack : 1;
}

/* The bytes that an index adds. Columns run along the lines, and rows down a panel. */
static Scalar place_along(const StagedTile *stage, int side, Scalar index)
{
    Scalar dwords = quotient(index, constant(dword_span(stage, side)));
    if (side == ROWS)
        return scaled(dwords, LINE_BYTES);
    int panel_bytes = stage->whole[ROWS] / dword_span(stage, ROWS) * LINE_BYTES;
    return plus(scaled(quotient(dwords, constant(LINE_DWORDS)), panel_bytes),
                scaled(modulo(dwords, constant(LINE_DWORDS)), 4));
}

static int place_of(const StagedTile *stage, int row, int column)
{
    return (int)plus(place_along(stage, ROWS, constant(row)), place_along(stage, COLUMNS, constant(column)))
        .value;
}

/* ---- Sharing a tile out ---- */

static void shape_pieces(StagedTile *stage)
{
    int along = stage->along;
    stage->lane_span[along] = lane_run(&stage->site, along, 4 / stage->pack);
    stage->lane_span[!along] = dword_span(stage, !along);
    int runs = stage->whole[along] / stage->lane_span[along];
    int lanes_along =
        stage->is_turned ? LANES / LINE_DWORDS : min_int(largest_power_of_two_in(runs), LANES / 2);
    stage->piece[along] = lanes_along * stage->lane_span[along];
    stage->piece[!along] = LANES / lanes_along * stage->lane_span[!along];
}

static int largest_divisor(int count, int most)
{
    for (int divisor = min_int(count, most); divisor > 1; divisor--)
        if (count % divisor == 0)
            return divisor;
    return 1;
}

/* Each sharer takes a rectangle of pieces. Where they do not come out even, the last sharers take none.
 * Returns where the rectangle starts in the tile's SLM. */
static Scalar take_share(StagedTile *stage, const Sharing *sharing)
{
    int along = stage->along, counts[2], parts[2] = {1, 1};
    for (int side = ROWS; side <= COLUMNS; side++)
        counts[side] = stage->whole[side] / stage->piece[side];
    for (int most = sharing->sharers; most > 0; most--) {
        int down = largest_divisor(counts[!along], most);
        int across = largest_divisor(counts[along], sharing->sharers / down);
        if (across * down > parts[ROWS] * parts[COLUMNS]) {
            parts[along] = across;
            parts[!along] = down;
        }
    }
    int busy = parts[ROWS] * parts[COLUMNS];
    stage->is_sharer = (Guard){busy < sharing->sharers ? sharing->share : constant(0), constant(busy)};
    Scalar place = constant(0), rest = sharing->share;
    for (int side = ROWS; side <= COLUMNS; side++) {
        stage->pieces[side] = counts[side] / parts[side];
        int size = stage->pieces[side] * stage->piece[side];
        Scalar part = modulo(rest, constant(parts[side]));
        rest = quotient(rest, constant(parts[side]));
        stage->site = part_of_site(&stage->site, side, scaled(part, size), size);
        place = plus(place, scaled(part, place_along(stage, side, constant(size)).value));
    }
    return place;
}

/* The lanes run along the columns first, as SLM's lines do. */
static void spread_lanes(StagedTile *stage, Scalar share_start)
{
    Generator *gen = stage->gen;
    Program *program = gen->program;
    int in_row = stage->piece[COLUMNS] / stage->lane_span[COLUMNS];
    Operand lane = with_type(emit_lane_indices(program, LANES), TYPE_W);
    Operand *indices = stage->lane_indices;
    for (int side = ROWS; side <= COLUMNS; side++) {
        indices[side] = new_vector(program, TYPE_W, LANES);
        emit2(program, side == ROWS ? OP_ASR : OP_AND, LANES, indices[side], lane,
              int_immediate(side == ROWS ? __builtin_ctz((unsigned)in_row) : in_row - 1));
    }
    if (stage->is_turned) {
        stage->lane_places = value_of(gen, share_start);
    } else {
        /* Two lanes fill a line. */
        Operand places = stage->lane_places = new_vector(program, TYPE_D, LANES);
        Operand panel = new_vector(program, TYPE_W, LANES), half = new_vector(program, TYPE_W, LANES);
        emit2(program, OP_ASR, LANES, panel, indices[COLUMNS], int_immediate(1));
        emit2(program, OP_AND, LANES, half, indices[COLUMNS], int_immediate(1));
        emit_mad(program, LANES, places, value_of(gen, share_start), int_immediate(LINE_BYTES),
                 indices[ROWS]);
        emit_mad(program, LANES, places, places,
                 int_immediate(place_of(stage, 0, 2 * stage->lane_span[COLUMNS])), panel);
        emit_mad(program, LANES, places, places, int_immediate(LINE_BYTES / 2), half);
    }
    stage->lane_offsets = new_vector(program, offset_type(gen), LANES);
    for (int side = ROWS; side <= COLUMNS; side++) {
        const Side *along = &stage->site.sides[side];
        emit2(program, OP_MUL, LANES, indices[side], indices[side], int_immediate(stage->lane_span[side]));
        Operand stride = offset_value(gen, times(along->step, stride_of(gen, stage->slot, along->axis)));
        if (side == ROWS)
            emit2(program, OP_MUL, LANES, stage->lane_offsets, stride, indices[side]);
        else
            emit_mad(program, LANES, stage->lane_offsets, stage->lane_offsets, stride, indices[side]);
    }
}

/* ---- The loads of a share ---- */

static int loads_in_piece(const StagedTile *stage)
{
    return stage->lane_span[!stage->along];
}

static int piece_count(const StagedTile *stage)
{
    return stage->pieces[ROWS] * stage->pieces[COLUMNS];
}

/* Where a load starts in the share. */
static int load_start(const StagedTile *stage, int load, int side)
{
    int piece = load / loads_in_piece(stage), in_row = stage->pieces[stage->along];
    if (side == stage->along)
        return piece % in_row * stage->piece[side];
    return piece / in_row * stage->piece[side] + load % loads_in_piece(stage);
}

static Scalar load_offset(const StagedTile *stage, int load)
{
    Generator *gen = stage->gen;
    const Side *across = &stage->site.sides[!stage->along];
    Scalar lines = times(constant(load_start(stage, load, !stage->along)), across->step);
    return offset_by(offset_of(gen, lines, stride_of(gen, stage->slot, across->axis)),
                     load_start(stage, load, stage->along) * 4 / stage->pack);
}

static Scalar indices_left(const StagedTile *stage, int side)
{
    const Side *along = &stage->site.sides[side];
    return minus(readable_count(stage->gen, stage->slot, &stage->site, side), along->index);
}

StagedTile *open_stage(Generator *gen, Walk *walk, int slot, const Site *site, const Guards *exists,
                       const Sharing *sharing)
{
    StagedTile *stage = JOB_NEW(gen->job, StagedTile, 1);
    int bytes = type_bytes(type_of(gen, slot)), rows = site->sides[ROWS].size,
        columns = site->sides[COLUMNS].size;
    bool is_turned = gen->key->slots[slot].access == ACCESS_STAGED_TRANSPOSED;
    *stage = (StagedTile){.gen = gen,
                          .slot = slot,
                          .site = *site,
                          .guards = new_access(gen, walk, slot, site, (Layout){0})->guards,
                          .along = is_turned ? ROWS : COLUMNS,
                          .depth_side = site->sides[ROWS].is_reduced ? ROWS : COLUMNS,
                          .is_turned = is_turned,
                          .pack = 4 / bytes,
                          .whole = {rows, columns},
                          .buffer_bytes = sharing->tiles * rows * columns * bytes};
    stage->tile_start =
        offset_by(scaled(sharing->tile, rows * columns * bytes), gen->program->interface.slm_bytes);
    gen->program->interface.slm_bytes += 2 * stage->buffer_bytes;
    stage->buffer = new_scalar(gen->program, TYPE_D);
    emit_mov(gen->program, 1, stage->buffer, int_immediate(0));

    shape_pieces(stage);
    spread_lanes(stage, plus(stage->tile_start, take_share(stage, sharing)));
    add_guards(&stage->guards, exists);
    add_guard(&stage->guards, stage->is_sharer.at, stage->is_sharer.extent);
    prepare_guards(gen, walk, &stage->guards);
    Scalar offset = outer_offset(gen, slot, &stage->site);
    for (int side = ROWS; side <= COLUMNS; side++) {
        const Side *along = &stage->site.sides[side];
        Scalar first = first_coordinate(&stage->site, side);
        offset = plus(offset, offset_of(gen, first, stride_of(gen, slot, along->axis)));
        prepare_value(gen, walk, indices_left(stage, side));
        if (is_windowed(site, along->axis))
            prepare_value(gen, walk, first);
    }
    stage->address = plus(address_of(gen, slot), widened(offset));
    prepare_value(gen, walk, stage->address);
    return stage;
}

/* Sets the flag for the lanes of a load that lie inside the tensor. */
static void test_lanes(const StagedTile *stage, int load, const Operand left[2], int flag)
{
    Generator *gen = stage->gen;
    Program *program = gen->program;
    Mode below = lanes_testing(LANES, CONDITION_LT, flag);
    for (int side = ROWS; side <= COLUMNS; side++) {
        const Side *along = &stage->site.sides[side];
        int start = load_start(stage, load, side);
        Operand limit = start ? new_scalar(program, TYPE_D) : left[side];
        if (start)
            emit2(program, OP_ADD, 1, limit, left[side], int_immediate(-start));
        emit(program, OP_CMP, below, no_operand, stage->lane_indices[side], limit, no_operand);
        below.predicate = PREDICATE_SET;
        if (!is_windowed(&stage->site, along->axis))
            continue;
        Operand coordinates = new_vector(program, TYPE_D, LANES);
        emit_mad(program, LANES, coordinates, value_of(gen, first_coordinate(&stage->site, side)),
                 value_of(gen, along->step), stage->lane_indices[side]);
        if (start)
            emit2(program, OP_ADD, LANES, coordinates, coordinates,
                  value_of(gen, scaled(along->step, start)));
        emit(program, OP_CMP, below, no_operand, with_type(coordinates, TYPE_UD),
             with_type(value_of(gen, extent_of(gen, stage->slot, along->axis)), TYPE_UD), no_operand);
    }
}

void fetch_share(StagedTile *stage, Operand passes_left)
{
    Generator *gen = stage->gen;
    Program *program = gen->program;
    /* A share that must not be read has no rows left. */
    Operand left[2] = {new_scalar(program, TYPE_D), value_of(gen, indices_left(stage, COLUMNS))};
    Operand rows_left = value_of(gen, indices_left(stage, ROWS));
    Mode goes_on = lanes_testing(1, CONDITION_GT, guard_flag(gen));
    goes_on.predicate = test_guards(gen, &stage->guards) ? PREDICATE_SET : PREDICATE_NONE;
    emit(program, OP_CMP, goes_on, no_operand, passes_left, int_immediate(1), no_operand);
    emit(program, OP_SEL, lanes_where(1, guard_flag(gen)), left[ROWS], rows_left, int_immediate(0),
         no_operand);

    int count = piece_count(stage) * loads_in_piece(stage), dwords = LANE_DWORDS / loads_in_piece(stage);
    Message message = {
        .kind = MESSAGE_LOAD, .element_bytes = 4, .vector = (uint8_t)dwords, .cache = CACHE_BOTH};
    stage->fetched = JOB_NEW(gen->job, Operand, count);
    for (int load = 0; load < count; load++) {
        Operand offsets = load ? new_vector(program, offset_type(gen), LANES) : stage->lane_offsets;
        if (load)
            emit2(program, OP_ADD, LANES, offsets, stage->lane_offsets,
                  offset_value(gen, load_offset(stage, load)));
        Operand addresses = new_vector(program, TYPE_Q, LANES);
        emit2(program, OP_ADD, LANES, addresses, wide_value_of(gen, stage->address),
              gen->key->wide_offsets ? offsets : with_type(offsets, TYPE_UD));
        int flag = load % 2;
        test_lanes(stage, load, left, flag);
        stage->fetched[load] = new_vector(program, TYPE_UD, dwords * LANES);
        emit_zero(program, stage->fetched[load], dwords * LANES * 4);
        emit_message(program, lanes_where(LANES, flag), message, addresses, stage->fetched[load]);
    }
}

/* ---- Through SLM ---- */

/* A load leaves each dword of its lanes in a vector of its own. A turned piece has its lines in the order of
 * its lanes first. */
static Operand arrange_piece(const StagedTile *stage, const Operand *loads)
{
    Program *program = stage->gen->program;
    int count = loads_in_piece(stage), width = stage->is_turned ? LINE_DWORDS : LANES;
    if (count == 1 && !stage->is_turned)
        return loads[0];
    Type type = count == 1 ? TYPE_UD : count == 2 ? TYPE_UW : TYPE_UB;
    Operand piece = new_vector(program, type, PIECE_BYTES / type_bytes(type));
    for (int load = 0; load < count; load++) {
        for (int dword = 0; dword < LANE_DWORDS; dword++) {
            for (int lane = 0; lane < LANES; lane += width) {
                Operand to = at_lane(piece, (lane * LANE_DWORDS + dword * width) * count + load);
                Operand from = at_lane(with_type(loads[load], type),
                                       (dword / count * LANES + lane) * count + dword % count);
                emit_mov(program, width, with_stride(to, count), with_stride(from, count));
            }
        }
    }
    return with_type(piece, TYPE_UD);
}

void publish_share(const StagedTile *stage)
{
    Generator *gen = stage->gen;
    Program *program = gen->program;
    emit2(program, OP_XOR, 1, stage->buffer, stage->buffer, int_immediate(stage->buffer_bytes));
    Mode mode = lanes(stage->is_turned ? 1 : LANES);
    if (!is_constant(stage->is_sharer.at, 0)) {
        mode = lanes_where(mode.lanes, guard_flag(gen));
        emit_compare(program, mode.lanes, mode.flag, value_of(gen, stage->is_sharer.at), CONDITION_LT,
                     value_of(gen, stage->is_sharer.extent));
    }
    Message message = {.kind = MESSAGE_STORE,
                       .shape = stage->is_turned ? SHAPE_BLOCK : SHAPE_SCATTERED,
                       .space = SPACE_SLM,
                       .element_bytes = 4,
                       .vector = stage->is_turned ? PIECE_BYTES / 4 : LANE_DWORDS};
    for (int piece = 0; piece < piece_count(stage); piece++) {
        int load = piece * loads_in_piece(stage);
        int place = place_of(stage, load_start(stage, load, ROWS), load_start(stage, load, COLUMNS));
        Operand data = arrange_piece(stage, &stage->fetched[load]);
        Operand addresses = new_vector(program, TYPE_D, mode.lanes);
        emit(program, OP_ADD3, lanes(mode.lanes), addresses, stage->lane_places, stage->buffer,
             int_immediate(place));
        emit_message(program, mode, message, addresses, data);
    }
}

Access *open_staged_load(const StagedTile *stage, Walk *walk, const Site *site, Layout layout)
{
    Generator *gen = stage->gen;
    Access *access = new_access(gen, walk, stage->slot, site, layout);
    prepare_guards(gen, walk, &access->guards);
    access->stage = stage;
    access->address = stage->tile_start;
    for (int side = ROWS; side <= COLUMNS; side++)
        access->address = plus(access->address, place_along(stage, side, site->sides[side].index));
    value_of(gen, access->address);
    return access;
}

void read_staged(const Access *access, const Tile *tile)
{
    Program *program = access->gen->program;
    Operand start = new_scalar(program, TYPE_D);
    emit2(program, OP_ADD, 1, start, access->stage->buffer, value_of(access->gen, access->address));
    for (int column = 0; column < tile->layout.columns; column += tile->layout.panel)
        move_slm_bytes(program, MESSAGE_LOAD, start, place_of(access->stage, 0, column),
                       with_stride(tile_at(tile, 0, column), 1), tile->panel_bytes);
}
