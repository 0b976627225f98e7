/* Reductions and prefix sums: in a thread's registers, and across threads through SLM. Their order is fixed.
 */
#include "planner/kernel/slm.h"
#include "planner/lower/lowering.h"

enum { REGISTERS_READ_AT_ONCE = 16, USUAL_SLM_BYTES = 8192 };

static Operand combined(Program *program, xejit_reduction reduction, int count, Operand a, Operand b,
                        Operand result)
{
    if (result.file == FILE_NULL)
        result = new_vector(program, a.type, count);
    if (reduction == XEJIT_REDUCE_MIN)
        emit_min(program, count, result, a, b);
    else if (reduction == XEJIT_REDUCE_MAX)
        emit_max(program, count, result, a, b);
    else
        emit2(program, reduction == XEJIT_REDUCE_SUM ? OP_ADD : OP_MUL, count, result, a, b);
    return result;
}

static Operand fold_rows(Program *program, xejit_reduction reduction, Operand data, Extents extents)
{
    for (int half = lane_count(extents) / 2; half >= extents.columns; half /= 2)
        data = combined(program, reduction, half, data, at_lane(data, half), no_operand);
    return data;
}

/* Once rows are shorter than a register, one instruction combines neighbours in all of them. */
static Operand fold_columns(Program *program, xejit_reduction reduction, Operand data, Extents extents)
{
    for (int half = extents.columns / 2; half; half /= 2) {
        if (extents.rows > 1 && half < program->target->simd) {
            data = combined(program, reduction, extents.rows * half, with_stride(data, 2),
                            with_stride(at_lane(data, 1), 2), no_operand);
            continue;
        }
        Operand folded = new_vector(program, data.type, extents.rows * half);
        for (int row = 0; row < extents.rows; row++)
            combined(program, reduction, half, at_lane(data, 2 * row * half),
                     at_lane(data, (2 * row + 1) * half), at_lane(folded, row * half));
        data = folded;
    }
    return data;
}

/* ---- Exchanges between threads ---- */

/* A team is the threads that differ only along some dimensions. Each member leaves `count` elements in SLM,
 * after those of the member before. */
struct Exchange {
    Value value;
    int members, count;
    Type type;
    Operand start;    /* of this thread's team */
    Operand ahead[2]; /* the first batches of members, where they were read early */
    Exchange *next;
};

/* From member `first` on: a power of two, which never grows. */
static int members_at_once(const Lowering *lowering, const Exchange *exchange, int first)
{
    int fit = REGISTERS_READ_AT_ONCE * lowering->gen->target->simd / exchange->count;
    return floor_power_of_two(min_int(max_int(fit, 1), exchange->members - first));
}

static Operand read_members(const Lowering *lowering, const Exchange *exchange, int first)
{
    Program *program = lowering->gen->program;
    if (first <= members_at_once(lowering, exchange, 0) && exchange->ahead[first > 0].file != FILE_NULL)
        return exchange->ahead[first > 0];
    int elements = members_at_once(lowering, exchange, first) * exchange->count;
    Operand data = new_vector(program, exchange->type, elements);
    move_slm_bytes(program, MESSAGE_LOAD, exchange->start, first * 4 * exchange->count, data, 4 * elements);
    return data;
}

static Operand as_value(Lowering *lowering, const Node *node, Operand data)
{
    return lane_count(extents_of(lowering->graph, node->dims)) > 1 ? data
                                                                   : as_scalar(lowering, node->type, data);
}

static void fold_members(Lowering *lowering, const Exchange *exchange)
{
    Program *program = lowering->gen->program;
    const Node *node = node_of(lowering->graph, exchange->value);
    Extents batch = {members_at_once(lowering, exchange, 0), exchange->count};
    Operand total = read_members(lowering, exchange, 0);
    for (int first = batch.rows, members; first < exchange->members; first += members) {
        members = members_at_once(lowering, exchange, first);
        combined(program, node->detail, members * exchange->count, total,
                 read_members(lowering, exchange, first), total);
    }
    lowering->values[exchange->value].is_exchanging = false;
    lowering->values[exchange->value].data =
        as_value(lowering, node, fold_rows(program, node->detail, total, batch));
}

static void wait_for_members(Lowering *lowering)
{
    emit_barrier(lowering->gen->program);
    /* Small reads all go out before any is waited for. */
    int room = REGISTERS_READ_AT_ONCE * lowering->gen->target->simd;
    for (Exchange *exchange = lowering->exchanges; exchange; exchange = exchange->next) {
        room -= 2 * max_int(exchange->members * exchange->count, lowering->gen->target->simd);
        for (int i = 0, first = 0; i < 2 && first < exchange->members && room >= 0; i++) {
            exchange->ahead[i] = read_members(lowering, exchange, first);
            first += members_at_once(lowering, exchange, first);
        }
    }
    for (; lowering->exchanges; lowering->exchanges = lowering->exchanges->next)
        fold_members(lowering, lowering->exchanges);
}

void finish_exchanges(Lowering *lowering)
{
    if (lowering->exchanges)
        wait_for_members(lowering);
}

/* Each exchange has an area of its own until SLM is crowded. Then a barrier frees them all. */
static int reserve_slm(Lowering *lowering, int bytes)
{
    KernelInterface *interface = &lowering->gen->program->interface;
    if (lowering->slm_bytes && lowering->slm_bytes + bytes > USUAL_SLM_BYTES) {
        finish_exchanges(lowering);
        emit_barrier(lowering->gen->program);
        lowering->slm_bytes = 0;
    }
    lowering->slm_bytes += bytes;
    lowering->exchange_count++;
    interface->slm_bytes = max_int(interface->slm_bytes, lowering->slm_start + lowering->slm_bytes);
    return lowering->slm_start + lowering->slm_bytes - bytes;
}

/* The value's node names the dimensions of the team. */
static Exchange *publish(Lowering *lowering, Value value, Operand data)
{
    Generator *gen = lowering->gen;
    const Graph *graph = lowering->graph;
    const Node *node = node_of(graph, value);
    Exchange *exchange = JOB_NEW(gen->job, Exchange, 1);
    *exchange = (Exchange){
        .value = value, .members = 1, .count = lane_count(extents_of(graph, node->dims)), .type = data.type};
    Scalar team = constant(0), member = constant(0);
    for (int dim = 0; dim < graph->dim_count; dim++) {
        if (!(lowering->thread_dims >> dim & 1))
            continue;
        Scalar *number = node->number >> dim & 1 ? &member : &team;
        *number = plus(scaled(*number, graph->dimensions[dim].extent), lowering->threads[dim]);
        exchange->members *= number == &member ? graph->dimensions[dim].extent : 1;
    }
    int bytes = 4 * exchange->count;
    Scalar start = offset_by(scaled(team, exchange->members * bytes),
                             reserve_slm(lowering, gen->program->interface.threads * bytes));
    move_slm_bytes(gen->program, MESSAGE_STORE, value_of(gen, plus(start, scaled(member, bytes))), 0, data,
                   bytes);
    exchange->start = value_of(gen, start);
    if (exchange->start.file == FILE_IMMEDIATE)
        exchange->start = as_scalar(lowering, XEJIT_S32, exchange->start);
    return exchange;
}

void lower_reduce(Lowering *lowering, Value value)
{
    const Graph *graph = lowering->graph;
    const Node *node = node_of(graph, value);
    Program *program = lowering->gen->program;
    Extents whole = extents_of(graph, node->dims | (Dims)node->number), kept = extents_of(graph, node->dims);
    Operand data = broadcast_to(lowering, node->operands[0], whole);
    if (kept.rows < whole.rows)
        data = fold_rows(program, node->detail, data, whole);
    if (kept.columns < whole.columns)
        data = fold_columns(program, node->detail, data, (Extents){kept.rows, whole.columns});
    if (!(node->number & lowering->thread_dims)) {
        lowering->values[value].data = as_value(lowering, node, data);
        return;
    }
    Exchange *exchange = publish(lowering, value, data);
    exchange->next = lowering->exchanges;
    lowering->exchanges = exchange;
    lowering->values[value].is_exchanging = true;
}

/* ---- Prefix sums ---- */

/* Each of `lines` runs of `length` elements is scanned, in units of `step` elements. A round adds to every
 * element the one that lies twice as far back as in the round before. */
static Operand scan_registers(Program *program, Operand data, int lines, int length, int step)
{
    for (int distance = step; distance < length; distance *= 2) {
        Operand sums = new_vector(program, data.type, lines * length);
        for (int start = 0; start < lines * length; start += length) {
            emit_mov(program, distance, at_lane(sums, start), at_lane(data, start));
            emit2(program, OP_ADD, length - distance, at_lane(sums, start + distance),
                  at_lane(data, start + distance), at_lane(data, start));
        }
        data = sums;
    }
    return data;
}

static Operand scan_threads(Lowering *lowering, Value value, int dim, Operand data)
{
    Generator *gen = lowering->gen;
    Program *program = gen->program;
    const Exchange *exchange = publish(lowering, value, data);
    wait_for_members(lowering);
    int count = exchange->count, batch = 1, run = min_int(count, MAX_FLAGGED_LANES);
    bool is_exclusive = node_of(lowering->graph, value)->detail;
    Operand last = value_of(gen, offset_by(lowering->threads[dim], -is_exclusive));
    Operand sums = new_vector(program, data.type, count), parts = no_operand;
    emit_zero(program, sums, 4 * count);
    for (int member = 0; member < exchange->members; member++) {
        if (member % batch == 0) {
            batch = members_at_once(lowering, exchange, member);
            parts = read_members(lowering, exchange, member);
        }
        int flag = next_flag(lowering);
        emit_compare(program, run, flag, last, CONDITION_GE, int_immediate(member));
        for (int first = 0; first < count; first += run)
            emit(program, OP_ADD, lanes_where(run, flag), at_lane(sums, first), at_lane(sums, first),
                 at_lane(parts, member % batch * count + first), no_operand);
    }
    return sums;
}

Operand lower_scan(Lowering *lowering, Value value)
{
    Program *program = lowering->gen->program;
    const Node *node = node_of(lowering->graph, value);
    int dim = __builtin_ctzll((uint64_t)node->number), place = lowering->graph->dimensions[dim].place;
    Extents whole = extents_of(lowering->graph, node->dims);
    Operand data = broadcast_to(lowering, node->operands[0], whole);
    if (place == PLACE_THREADS)
        return as_value(lowering, node, scan_threads(lowering, value, dim, data));
    if (node->detail)
        job_fail(program->job, XEJIT_INTERNAL_ERROR, "only a scan across threads may be exclusive");
    return place == PLACE_ROWS ? scan_registers(program, data, 1, lane_count(whole), whole.columns)
                               : scan_registers(program, data, whole.rows, whole.columns, 1);
}
