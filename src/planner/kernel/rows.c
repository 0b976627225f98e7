/* Scattered lanes and 1D blocks. Each message moves a run of one row. */
#include "planner/kernel/messages.h"

enum { MAX_LANES = 32, MAX_BLOCK_BYTES = 256, MAX_IN_FLIGHT = 24 };

const char *block_rule(Generator *gen, int slot, const Site *site)
{
    const char *rule = contiguity_rule(gen, slot, site, COLUMNS);
    if (site->joint.exists)
        return "a 1D block cannot stop at a fused row's edge";
    if (rule)
        return rule;
    const Side *columns = &site->sides[COLUMNS];
    int bytes = type_bytes(type_of(gen, slot));
    if (largest_power_of_two_in(columns->size) * bytes < 32 ||
        !is_multiple(extent_of(gen, slot, columns->axis), columns->size))
        return "a 1D block has no tail, and at least 32 bytes";
    Scalar first = plus(outer_offset(gen, slot, site), scaled(first_coordinate(site, COLUMNS), bytes));
    if (!is_multiple(address_of(gen, slot), 4) || !is_multiple(first, 4) ||
        !is_multiple(stride_of(gen, slot, site->sides[ROWS].axis), 4))
        return "a 1D block must start on a multiple of 4 bytes";
    return NULL;
}

/* first + lane * step */
static Operand progression(Generator *gen, const LaneSide *lane_side, int size, Scalar first, Scalar step)
{
    Operand values = new_vector(gen->program, TYPE_D, size);
    if (is_constant(step, 1) || is_constant(step, -1))
        emit2(gen->program, OP_ADD, size, values,
              step.value < 0 ? negated(lane_side->lanes) : lane_side->lanes, value_of(gen, first));
    else
        emit_mad(gen->program, size, values, value_of(gen, first), value_of(gen, step), lane_side->lanes);
    return values;
}

/* Blocks are met only outside loops, so their part of the offset can be absolute. */
static void add_block_offsets(Access *access, int side)
{
    Generator *gen = access->gen;
    Program *program = gen->program;
    const Side *along = &access->site.sides[side];
    LaneSide *lane_side = &access->lane_sides[side];
    for (int i = 0; i < XEJIT_MAX_BLOCKS; i++) {
        if (gen->key->slots[access->slot].block_axes[i] != along->axis + 1)
            continue;
        const Block *block = &gen->problem->slots[access->slot].memory.blocks[i];
        Scalar divisor = parameter(gen, &block->divisor);
        Scalar bytes = scaled(parameter(gen, &block->stride), type_bytes(type_of(gen, access->slot)));
        Operand blocks =
            progression(gen, lane_side, along->size, scaled(first_coordinate(&access->site, side), 2),
                        scaled(along->step, 2));
        Operand raw = with_type(blocks, TYPE_UD);
        emit_multiply_high(program, along->size, raw, raw,
                           with_type(value_of(gen, division_multiplier(divisor)), TYPE_UD));
        emit2(program, OP_SHR, along->size, raw, raw, value_of(gen, division_shift(divisor)));
        emit_mad(program, along->size, lane_side->offsets, lane_side->offsets, offset_value(gen, bytes),
                 blocks);
    }
}

/* How far the side's first element is from each of its bounds, with the change from lane to lane. */
typedef struct Margins {
    int count;
    Scalar first[3], step[3];
} Margins;

static Margins margins_of(const Access *access, int side)
{
    const Side *along = &access->site.sides[side];
    Scalar extent = extent_of(access->gen, access->slot, along->axis);
    Scalar count = readable_count(access->gen, access->slot, &access->site, side);
    Margins margins = {1, {minus(offset_by(count, -1), along->index)}, {constant(-1)}};
    if (is_windowed(&access->site, along->axis)) {
        Scalar coordinate = first_coordinate(&access->site, side);
        margins = (Margins){3,
                            {margins.first[0], coordinate, minus(offset_by(extent, -1), coordinate)},
                            {margins.step[0], along->step, scaled(along->step, -1)}};
    }
    return margins;
}

static Scalar joint_coordinate(const Site *site)
{
    return plus(site->joint.origin, plus(times(site->sides[ROWS].index, site->joint.steps[ROWS]),
                                         times(site->sides[COLUMNS].index, site->joint.steps[COLUMNS])));
}

void open_rows(Access *access, Walk *walk)
{
    Generator *gen = access->gen;
    const Site *site = &access->site;
    bool by_blocks = access->kind == ACCESS_BLOCK;
    Scalar offset = outer_offset(gen, access->slot, site);
    Operand indices = emit_lane_indices(
        gen->program, max_int(site->sides[ROWS].size, by_blocks ? 1 : site->sides[COLUMNS].size));
    for (int side = ROWS; side <= COLUMNS; side++) {
        const Side *along = &site->sides[side];
        LaneSide *lane_side = &access->lane_sides[side];
        Scalar stride = stride_of(gen, access->slot, along->axis);
        offset = plus(offset, offset_of(gen, first_coordinate(site, side), stride));
        lane_side->lanes = with_type(indices, TYPE_W);
        if (side == ROWS || !by_blocks) {
            lane_side->offsets = new_vector(gen->program, offset_type(gen), along->size);
            emit2(gen->program, OP_MUL, along->size, lane_side->offsets,
                  offset_value(gen, times(along->step, stride)), lane_side->lanes);
            add_block_offsets(access, side);
        }
        Margins margins = margins_of(access, side);
        for (int i = 0; walk && i < margins.count; i++) {
            prepare_value(gen, walk, margins.first[i]);
            prepare_value(gen, walk, margins.step[i]);
        }
    }
    access->address = plus(address_of(gen, access->slot), widened(offset));
    prepare_value(gen, walk, access->address);
    if (walk && site->joint.exists)
        prepare_value(gen, walk, joint_coordinate(site));
}

/* Negative for each row or column that lies outside. */
static Operand least_margins(const Access *access, int side, int size)
{
    Generator *gen = access->gen;
    const LaneSide *lane_side = &access->lane_sides[side];
    Margins margins = margins_of(access, side);
    Operand least = progression(gen, lane_side, size, margins.first[0], margins.step[0]);
    for (int i = 1; i < margins.count; i++)
        emit_min(gen->program, size, least, least,
                 progression(gen, lane_side, size, margins.first[i], margins.step[i]));
    return least;
}

/* What the messages of one run of an access share. */
typedef struct RowMover {
    const Access *access;
    Direction direction;
    Message message;
    int run, lanes; /* a message's elements, and its execution size */
    int stride;     /* of those elements in its payload */
    Operand column_margins, row_limits, column_addresses, joint[2];
    int sent;
} RowMover;

static RowMover start_mover(const Access *access, Direction direction, int panel)
{
    Generator *gen = access->gen;
    Program *program = gen->program;
    const Site *site = &access->site;
    int rows = site->sides[ROWS].size, columns = site->sides[COLUMNS].size;
    int bytes = type_bytes(type_of(gen, access->slot));
    RowMover mover = {.access = access, .direction = direction, .run = largest_power_of_two_in(columns)};
    mover.message = (Message){.kind = direction == STORING ? MESSAGE_STORE : MESSAGE_LOAD,
                              .cache = direction == STORING ? CACHE_DEFAULT : CACHE_BOTH};
    if (access->kind == ACCESS_BLOCK) {
        mover.run = min_int(mover.run, MAX_BLOCK_BYTES / bytes);
        mover.lanes = mover.stride = 1;
        mover.message.shape = SHAPE_BLOCK;
        mover.message.element_bytes = 4;
        mover.message.vector = (uint8_t)(mover.run * bytes / 4);
        mover.column_addresses = wide_value_of(gen, access->address);
    } else {
        /* Dwords land in place if a message keeps to one panel. */
        bool lands_in_place = bytes == 4 && panel * bytes >= gen->target->grf_bytes;
        int widest = 2 * gen->target->simd;
        mover.lanes = mover.run = min_int(mover.run, lands_in_place ? min_int(panel, widest) : widest);
        mover.stride = 4 / bytes;
        mover.message.element_bytes = (uint8_t)bytes;
        mover.message.vector = 1;
        mover.column_addresses = new_vector(program, TYPE_Q, columns);
        emit2(program, OP_ADD, columns, mover.column_addresses, wide_value_of(gen, access->address),
              access->lane_sides[COLUMNS].offsets);
    }
    /* An element exists where its column's margin reaches its row's limit: 0, or out of reach. */
    mover.column_margins = least_margins(access, COLUMNS, mover.lanes == 1 && mover.run > 1 ? 1 : columns);
    mover.row_limits = least_margins(access, ROWS, rows);
    emit2(program, OP_ASR, rows, mover.row_limits, mover.row_limits, int_immediate(31));
    emit2(program, OP_AND, rows, mover.row_limits, mover.row_limits, int_immediate(INT32_MAX));
    for (int side = ROWS; side <= COLUMNS && site->joint.exists; side++)
        mover.joint[side] =
            progression(gen, &access->lane_sides[side], site->sides[side].size,
                        side == ROWS ? joint_coordinate(site) : constant(0), site->joint.steps[side]);
    return mover;
}

/* Without 64-bit integers, adding an offset that has no sign takes half the instructions. */
static Operand row_offset(const Access *access, int row)
{
    Operand offset = lane_of(access->lane_sides[ROWS].offsets, row);
    bool only_grows = is_constant(access->site.sides[ROWS].step, 1) && !is_blocked(access->gen, access->slot);
    return only_grows && !access->gen->key->wide_offsets ? with_type(offset, TYPE_UD) : offset;
}

static void send_run(RowMover *mover, int row, int column, Operand payload)
{
    const Access *access = mover->access;
    Generator *gen = access->gen;
    Program *program = gen->program;
    bool by_blocks = access->kind == ACCESS_BLOCK;
    int count = mover->lanes, lane = by_blocks ? 0 : column, flag = mask_flag(gen, mover->sent++);
    emit_compare(program, count, flag, at_lane(mover->column_margins, lane), CONDITION_GE,
                 lane_of(mover->row_limits, row));
    if (access->site.joint.exists) {
        Operand coordinates = new_vector(program, TYPE_D, count);
        emit2(program, OP_ADD, count, coordinates, at_lane(mover->joint[COLUMNS], lane),
              lane_of(mover->joint[ROWS], row));
        Mode also = lanes_where(count, flag);
        also.condition = CONDITION_LT;
        emit(program, OP_CMP, also, no_operand, with_type(coordinates, TYPE_UD),
             with_type(value_of(gen, access->site.joint.extent), TYPE_UD), no_operand);
    }
    Operand addresses = new_vector(program, TYPE_Q, count);
    emit2(program, OP_ADD, count, addresses, at_lane(mover->column_addresses, lane), row_offset(access, row));
    if (by_blocks && column)
        emit2(program, OP_ADD, 1, addresses, addresses,
              int_immediate(column * type_bytes(type_of(gen, access->slot))));
    /* Lanes that are switched off keep what they held. */
    if (mover->direction == LOADING)
        emit_zero(program, payload, mover->run * mover->stride * type_bytes(payload.type));
    emit_message(program, lanes_where(count, flag), mover->message, addresses, with_stride(payload, 1));
}

/* A payload, seen as a tile of one row. Elements in dwords of their own look like the first row of a pack. */
static Tile new_payload(const RowMover *mover)
{
    Generator *gen = mover->access->gen;
    Layout layout = {type_of(gen, mover->access->slot), mover->stride, mover->run, mover->run, mover->stride};
    Tile payload = new_tile(gen, layout, BANK_ANY);
    payload.layout.rows = 1;
    return payload;
}

static bool can_be_payload(const RowMover *mover, const Tile *tile)
{
    const Layout *layout = &tile->layout;
    Generator *gen = mover->access->gen;
    int grf = gen->target->grf_bytes;
    return layout->type == type_of(gen, mover->access->slot) && layout->pack == 1 && mover->stride == 1 &&
           layout->panel >= mover->run && mover->run * type_bytes(layout->type) % grf == 0 &&
           (int)tile->data.offset % grf == 0;
}

static void exchange(const RowMover *mover, const Tile *tile, int row, int column, const Tile *payload)
{
    Program *program = mover->access->gen->program;
    int piece = min_int(mover->run, tile->layout.panel);
    for (int done = 0; done < mover->run; done += piece) {
        Operand in_tile = tile_at(tile, row, column + done), in_payload = tile_at(payload, 0, done);
        if (mover->direction == LOADING)
            convert_elements(program, piece, in_tile, in_payload);
        else
            convert_elements(program, piece, in_payload, in_tile);
    }
}

void run_rows(const Access *access, Direction direction, const Tile *tile)
{
    RowMover mover = start_mover(access, direction, tile ? tile->layout.panel : MAX_LANES);
    int runs = access->site.sides[COLUMNS].size / mover.run, total = access->site.sides[ROWS].size * runs;
    bool is_direct = !tile || can_be_payload(&mover, tile);
    /* Loads go out in batches before any is unpacked, so that their latencies overlap. */
    int batch =
        direction == LOADING && !is_direct ? access->is_in_loop ? MAX_IN_FLIGHT / 4 : MAX_IN_FLIGHT / 2 : 1;
    for (int first = 0; first < total; first += batch) {
        Tile payloads[MAX_IN_FLIGHT];
        int count = min_int(batch, total - first);
        for (int i = 0; i < count; i++) {
            int row = (first + i) / runs, column = (first + i) % runs * mover.run;
            if (is_direct) {
                send_run(&mover, row, column, tile ? tile_at(tile, row, column) : no_operand);
                continue;
            }
            payloads[i] = new_payload(&mover);
            if (direction == STORING)
                exchange(&mover, tile, row, column, &payloads[i]);
            send_run(&mover, row, column, payloads[i].data);
        }
        for (int i = 0; i < count && direction == LOADING && !is_direct; i++)
            exchange(&mover, tile, (first + i) / runs, (first + i) % runs * mover.run, &payloads[i]);
    }
}
