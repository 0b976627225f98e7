/* A 1D block is the cheaper message, but it has no mask and must start on a dword. Scattered lanes take any
 * run. Where only some threads meet an edge or an odd address, the kernel holds both, and each thread picks.
 */
#include "planner/kernel/messages.h"
#include "planner/lower/rectangle.h"

enum { LEAST_BLOCK_BYTES = 32, MOST_BLOCK_BYTES = 256 };

static int elements_in(const Rectangle *rectangle)
{
    return rectangle->site.sides[ROWS].size * rectangle->site.sides[COLUMNS].size;
}

static int block_elements(const Generator *gen, const Rectangle *rectangle)
{
    return min_int(rectangle->site.sides[COLUMNS].size,
                   MOST_BLOCK_BYTES / type_bytes(type_of(gen, rectangle->slot)));
}

static Scalar stride_along(Generator *gen, const Rectangle *rectangle, int side)
{
    return stride_of(gen, rectangle->slot, rectangle->site.sides[side].axis);
}

static Scalar first_address(Generator *gen, const Rectangle *rectangle)
{
    Scalar offset = outer_offset(gen, rectangle->slot, &rectangle->site);
    for (int side = ROWS; side <= COLUMNS; side++)
        offset = plus(offset, offset_of(gen, first_coordinate(&rectangle->site, side),
                                        stride_along(gen, rectangle, side)));
    return plus(address_of(gen, rectangle->slot), widened(offset));
}

AccessKind best_kind_of_run(Generator *gen, const Rectangle *rectangle)
{
    const Side *columns = &rectangle->site.sides[COLUMNS];
    int bytes = type_bytes(type_of(gen, rectangle->slot)), run = block_elements(gen, rectangle);
    bool has_rows = rectangle->site.sides[ROWS].size > 1;
    /* Each block of several must fill whole registers. */
    if (run * bytes < (has_rows ? gen->target->grf_bytes : LEAST_BLOCK_BYTES) ||
        !is_constant(stride_along(gen, rectangle, COLUMNS), bytes) ||
        (has_rows && !is_multiple(stride_along(gen, rectangle, ROWS), 4)))
        return ACCESS_LANES;
    if (is_multiple(columns->index, run) && is_multiple(columns->count, run) &&
        is_multiple(first_address(gen, rectangle), 4))
        return ACCESS_BLOCK;
    /* A fused pair cannot branch apart. */
    return gen->target->fuses_eus || columns->count.value < columns->size ? ACCESS_LANES
                                                                          : ACCESS_BLOCK_OR_LANES;
}

/* ---- Sending ---- */

/* A sweep sends messages along a lone row, or down the rows. Each lane has an address and a coordinate, which
 * step on from one message to the next. The lane is switched off where its coordinate reaches `limit`. */
typedef struct Mover {
    Generator *gen;
    const Rectangle *rectangle;
    Message message;
    Operand data;
    int run, lanes;  /* a message's elements, and its execution size */
    int side;        /* that a sweep runs along */
    int advance;     /* of the coordinate */
    Operand limit;   /* 0 where a guard fails */
    Operand indices; /* 0, 1, 2... */
    int sent;
} Mover;

static Operand limit_of(Generator *gen, const Rectangle *rectangle, int side)
{
    const Side *sides = rectangle->site.sides;
    Guards guards = rectangle->guards;
    if (side == COLUMNS)
        add_guard(&guards, sides[ROWS].index, sides[ROWS].count);
    Operand count = value_of(gen, sides[side].count);
    if (!test_guards(gen, &guards))
        return count;
    Operand limit = new_scalar(gen->program, TYPE_D);
    emit(gen->program, OP_SEL, lanes_where(1, guard_flag(gen)), limit, count, int_immediate(0), no_operand);
    return limit;
}

/* Each lane's row or column within its message. Short rows share one. */
static Operand lane_places(const Mover *mover, int side)
{
    int columns = mover->rectangle->site.sides[COLUMNS].size;
    if (mover->lanes == 1 || (side == ROWS && mover->run <= columns) || (side == COLUMNS && columns == 1))
        return int_immediate(0);
    if (mover->run <= columns)
        return mover->indices;
    Operand places = new_vector(mover->gen->program, TYPE_W, mover->lanes);
    emit2(mover->gen->program, side == ROWS ? OP_ASR : OP_AND, mover->lanes, places, mover->indices,
          int_immediate(side == ROWS ? __builtin_ctz((unsigned)columns) : columns - 1));
    return places;
}

/* first + the lane's place, or `first` itself where every lane has place 0. */
static Operand lane_coordinates(const Mover *mover, Scalar first, Operand places)
{
    Operand start = value_of(mover->gen, first);
    if (places.file == FILE_IMMEDIATE)
        return start;
    Operand coordinates = new_vector(mover->gen->program, TYPE_D, mover->lanes);
    emit2(mover->gen->program, OP_ADD, mover->lanes, coordinates, places, start);
    return coordinates;
}

static Operand lane_addresses(const Mover *mover, const Operand places[2])
{
    Generator *gen = mover->gen;
    Operand first = wide_value_of(gen, first_address(gen, mover->rectangle)), offsets = no_operand;
    for (int side = ROWS; side <= COLUMNS; side++) {
        if (places[side].file == FILE_IMMEDIATE)
            continue;
        Operand stride = offset_value(gen, stride_along(gen, mover->rectangle, side));
        Operand sum = new_vector(gen->program, offset_type(gen), mover->lanes);
        if (offsets.file == FILE_NULL)
            emit2(gen->program, OP_MUL, mover->lanes, sum, stride, places[side]);
        else
            emit_mad(gen->program, mover->lanes, sum, offsets, stride, places[side]);
        offsets = sum;
    }
    if (offsets.file == FILE_NULL)
        return first;
    Operand addresses = new_vector(gen->program, TYPE_Q, mover->lanes);
    emit2(gen->program, OP_ADD, mover->lanes, addresses, first,
          gen->key->wide_offsets ? offsets : with_type(offsets, TYPE_UD));
    return addresses;
}

static Operand addresses_after(const Mover *mover, Operand addresses, int side, int count)
{
    Generator *gen = mover->gen;
    Scalar stride = side == COLUMNS && mover->message.shape == SHAPE_BLOCK
                        ? constant(mover->message.vector * 4 / mover->run)
                        : stride_along(gen, mover->rectangle, side);
    Operand step = offset_value(gen, scaled(stride, count));
    Operand next = new_vector(gen->program, TYPE_Q, mover->lanes);
    emit2(gen->program, OP_ADD, mover->lanes, next, addresses,
          gen->key->wide_offsets ? step : with_type(step, TYPE_UD));
    return next;
}

static void move_elements(Program *program, int count, Operand to, Operand from)
{
    if (to.type == from.type)
        convert_elements(program, count, to, from);
    else
        emit_mov(program, count, to, from);
}

static Operand payload_of(const Mover *mover, int first)
{
    Generator *gen = mover->gen;
    int slot = mover->rectangle->slot;
    bool by_blocks = mover->message.shape == SHAPE_BLOCK;
    Operand data = at_lane(mover->data, first);
    bool has_low_bits = !by_blocks && type_bytes(data.type) == 4 && !type_is_float(data.type);
    if (mover->message.kind == MESSAGE_LOAD || has_low_bits ||
        (data.type == type_of(gen, slot) && (by_blocks || type_bytes(data.type) >= 4)))
        return with_stride(data, 1);
    int dwords = by_blocks ? mover->message.vector : mover->run;
    Operand payload = new_vector(gen->program, TYPE_UD, dwords);
    move_elements(gen->program, mover->run, as_payloads(gen, slot, payload, by_blocks), data);
    return payload;
}

/* The next message's operands are computed while this one waits for its flag. */
static void sweep(Mover *mover, int first, Operand addresses, Operand coordinates)
{
    Program *program = mover->gen->program;
    const Side *sides = mover->rectangle->site.sides;
    int spacing = mover->advance * (mover->side == ROWS ? sides[COLUMNS].size : 1);
    for (int left = sides[mover->side].size / mover->advance; left--; first += spacing) {
        int flag = mask_flag(mover->gen, mover->sent++);
        emit_compare(program, mover->lanes, flag, with_type(coordinates, TYPE_UD), CONDITION_LT,
                     with_type(mover->limit, TYPE_UD));
        Operand payload = payload_of(mover, first), own = addresses;
        if (left) {
            Operand next =
                coordinates.stride ? new_vector(program, TYPE_D, mover->lanes) : new_scalar(program, TYPE_D);
            emit2(program, OP_ADD, coordinates.stride ? mover->lanes : 1, next, coordinates,
                  int_immediate(mover->advance));
            coordinates = next;
            addresses = addresses_after(mover, addresses, mover->side, mover->advance);
        }
        emit_message(program, lanes_where(mover->lanes, flag), mover->message, own, payload);
    }
}

/* A lane whose column lies outside gets a row that no sweep brings inside. */
static Operand rows_where_columns_exist(Mover *mover, Operand rows, Operand columns)
{
    Generator *gen = mover->gen;
    int flag = mask_flag(gen, mover->sent++);
    Operand kept = new_vector(gen->program, TYPE_D, mover->lanes);
    emit_compare(gen->program, mover->lanes, flag, with_type(columns, TYPE_UD), CONDITION_LT,
                 with_type(value_of(gen, mover->rectangle->site.sides[COLUMNS].count), TYPE_UD));
    emit(gen->program, OP_SEL, lanes_where(mover->lanes, flag), kept, rows, int_immediate(INT32_MIN),
         no_operand);
    return kept;
}

static Mover start_mover(Generator *gen, const Rectangle *rectangle, MessageKind kind, Operand data,
                         bool by_blocks)
{
    const Side *sides = rectangle->site.sides;
    int bytes = type_bytes(type_of(gen, rectangle->slot));
    int run =
        by_blocks ? block_elements(gen, rectangle) : min_int(elements_in(rectangle), 2 * gen->target->simd);
    int side = sides[ROWS].size > 1 ? ROWS : COLUMNS, lanes = by_blocks ? 1 : run;
    Message message = {.kind = (uint8_t)kind,
                       .shape = by_blocks ? SHAPE_BLOCK : SHAPE_SCATTERED,
                       .element_bytes = (uint8_t)(by_blocks ? 4 : bytes),
                       .vector = (uint8_t)(by_blocks ? run * bytes / 4 : 1),
                       .cache = kind == MESSAGE_STORE ? CACHE_DEFAULT : CACHE_BOTH};
    Operand indices = lanes > 1 ? with_type(emit_lane_indices(gen->program, lanes), TYPE_W) : no_operand;
    return (Mover){.gen = gen,
                   .rectangle = rectangle,
                   .message = message,
                   .data = kind == MESSAGE_LOAD ? as_payloads(gen, rectangle->slot, data, by_blocks) : data,
                   .run = run,
                   .lanes = lanes,
                   .side = side,
                   .advance = side == COLUMNS ? run : max_int(run / sides[COLUMNS].size, 1),
                   .limit = limit_of(gen, rectangle, side),
                   .indices = indices};
}

static void send_all(Generator *gen, const Rectangle *rectangle, MessageKind kind, Operand data,
                     bool by_blocks)
{
    Mover mover = start_mover(gen, rectangle, kind, data, by_blocks);
    const Side *sides = rectangle->site.sides;
    Operand places[2];
    for (int side = ROWS; side <= COLUMNS; side++)
        places[side] = lane_places(&mover, side);
    Operand addresses = lane_addresses(&mover, places);
    Operand coordinates = lane_coordinates(&mover, sides[mover.side].index, places[mover.side]);
    if (mover.side == COLUMNS) {
        sweep(&mover, 0, addresses, coordinates);
        return;
    }
    for (int column = 0; column < sides[COLUMNS].size; column += mover.run) {
        Operand columns = lane_coordinates(&mover, offset_by(sides[COLUMNS].index, column), places[COLUMNS]);
        if (column)
            addresses = addresses_after(&mover, addresses, COLUMNS, mover.run);
        sweep(&mover, column, addresses, rows_where_columns_exist(&mover, coordinates, columns));
    }
}

/* ---- Picking the messages ---- */

static AccessKind kind_of(const Generator *gen, const Rectangle *rectangle)
{
    return gen->key->slots[rectangle->slot].access;
}

/* They hold where all the columns exist, and the first is on a dword. */
static Guards guards_for_blocks(Generator *gen, const Rectangle *rectangle)
{
    const Side *columns = &rectangle->site.sides[COLUMNS];
    if (kind_of(gen, rectangle) != ACCESS_BLOCK_OR_LANES)
        return (Guards){0};
    Guards guards = {0};
    add_guard(&guards, columns->index, offset_by(columns->count, 1 - columns->size));
    Operand address = wide_value_of(gen, first_address(gen, rectangle));
    Operand low_bits = new_scalar(gen->program, TYPE_D);
    emit2(gen->program, OP_AND, 1, low_bits, with_type(address, TYPE_D), int_immediate(3));
    add_guard(&guards, scalar_in(gen, low_bits), constant(1));
    return guards;
}

static void send_either(Generator *gen, const Rectangle *rectangle, const Guards *takes_blocks,
                        MessageKind kind, Operand data)
{
    begin_guarded(gen, takes_blocks);
    send_all(gen, rectangle, kind, data, kind_of(gen, rectangle) != ACCESS_LANES);
    if (takes_blocks->count) {
        begin_else(gen);
        send_all(gen, rectangle, kind, data, false);
    }
    end_guarded(gen, takes_blocks);
}

SentRuns send_runs(Generator *gen, const Rectangle *rectangle)
{
    Type type = type_of(gen, rectangle->slot);
    int each = kind_of(gen, rectangle) == ACCESS_BLOCK ? type_bytes(type) : lane_bytes(type);
    SentRuns sent = {new_vector(gen->program, TYPE_UD, elements_in(rectangle) * each / 4),
                     guards_for_blocks(gen, rectangle)};
    /* Lanes that are switched off keep what they held. */
    emit_zero(gen->program, sent.payloads, elements_in(rectangle) * each);
    send_either(gen, rectangle, &sent.takes_blocks, MESSAGE_LOAD, sent.payloads);
    return sent;
}

Operand receive_runs(Generator *gen, const Rectangle *rectangle, const SentRuns *sent, Type type)
{
    int slot = rectangle->slot, count = elements_in(rectangle);
    Operand payloads = as_payloads(gen, slot, sent->payloads, kind_of(gen, rectangle) != ACCESS_LANES);
    if (payloads.type == type && (type_bytes(type) >= 4 || kind_of(gen, rectangle) == ACCESS_BLOCK))
        return payloads;
    Operand data = new_vector(gen->program, type, count);
    begin_guarded(gen, &sent->takes_blocks);
    move_elements(gen->program, count, data, payloads);
    if (sent->takes_blocks.count) {
        begin_else(gen);
        move_elements(gen->program, count, data, as_payloads(gen, slot, sent->payloads, false));
    }
    end_guarded(gen, &sent->takes_blocks);
    return data;
}

void store_runs(Generator *gen, const Rectangle *rectangle, Operand data)
{
    Guards takes_blocks = guards_for_blocks(gen, rectangle);
    send_either(gen, rectangle, &takes_blocks, MESSAGE_STORE, data);
}
