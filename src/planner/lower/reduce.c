/* Reductions and prefix sums: in a thread's registers, and across threads through SLM. Their order is fixed.
 */
#include "planner/kernel/slm.h"
#include "planner/lower/lowering.h"

enum { REGISTERS_READ_AT_ONCE = 16 };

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

/* Exchanges take turns with two areas, so that one barrier serves each. */
void reserve_slm(Lowering *lowering)
{
    const Graph *graph = lowering->graph;
    KernelInterface *interface = &lowering->gen->program->interface;
    for (int value = 1; value < graph->count; value++) {
        const Node *node = &graph->nodes[value];
        if (lowering->is_live[value] && (node->op == NODE_REDUCE || node->op == NODE_SCAN) &&
            node->number & lowering->thread_dims)
            lowering->exchange_bytes = max_int(
                lowering->exchange_bytes, interface->threads * 4 * lane_count(extents_of(graph, node->dims)));
    }
    interface->slm_bytes = 2 * lowering->exchange_bytes;
}

/* Each thread leaves its `count` elements in SLM. Returns where those of the threads that differ from this
 * one only along `dim` start, one after another. */
static Operand publish(Lowering *lowering, int dim, Operand data, int count)
{
    Generator *gen = lowering->gen;
    const Dimension *dimensions = lowering->graph->dimensions;
    Scalar team = constant(0);
    for (int other = 0; other < lowering->graph->dim_count; other++)
        if (other != dim && lowering->thread_dims >> other & 1)
            team = plus(scaled(team, dimensions[other].extent), lowering->threads[other]);
    Scalar start = offset_by(scaled(team, dimensions[dim].extent * 4 * count),
                             lowering->exchanges++ % 2 * lowering->exchange_bytes);
    Operand own = value_of(gen, plus(start, scaled(lowering->threads[dim], 4 * count)));
    move_slm_bytes(gen->program, MESSAGE_STORE, own, 0, data, 4 * count);
    emit_barrier(gen->program);
    return value_of(gen, start);
}

static Operand read_members(Program *program, Operand start, Type type, int count, int first, int members)
{
    Operand data = new_vector(program, type, members * count);
    move_slm_bytes(program, MESSAGE_LOAD, start, first * 4 * count, data, members * 4 * count);
    return data;
}

/* From member `first` on: a power of two, which never grows. */
static int members_at_once(const Lowering *lowering, int dim, int count, int first)
{
    int fit = REGISTERS_READ_AT_ONCE * lowering->gen->target->simd / count;
    return floor_power_of_two(min_int(max_int(fit, 1), lowering->graph->dimensions[dim].extent - first));
}

/* A loop's next iteration may write the same area. */
static void end_exchange(const Lowering *lowering)
{
    if (lowering->loop_depth)
        emit_barrier(lowering->gen->program);
}

static Operand fold_threads(Lowering *lowering, xejit_reduction reduction, int dim, Operand data, int count)
{
    Program *program = lowering->gen->program;
    Operand start = publish(lowering, dim, data, count), total = no_operand;
    for (int first = 0, batch; first < lowering->graph->dimensions[dim].extent; first += batch) {
        batch = members_at_once(lowering, dim, count, first);
        Operand parts = read_members(program, start, data.type, count, first, batch);
        total = first ? combined(program, reduction, batch * count, total, parts, total) : parts;
    }
    end_exchange(lowering);
    return fold_rows(program, reduction, total, (Extents){members_at_once(lowering, dim, count, 0), count});
}

static Operand as_value(Lowering *lowering, const Node *node, Operand data)
{
    return lane_count(extents_of(lowering->graph, node->dims)) > 1 ? data
                                                                   : as_scalar(lowering, node->type, data);
}

Operand lower_reduce(Lowering *lowering, const Node *node)
{
    const Graph *graph = lowering->graph;
    Program *program = lowering->gen->program;
    Extents whole = extents_of(graph, node->dims | (Dims)node->number), kept = extents_of(graph, node->dims);
    Operand data = broadcast_to(lowering, node->operands[0], whole);
    if (kept.rows < whole.rows)
        data = fold_rows(program, node->detail, data, whole);
    if (kept.columns < whole.columns)
        data = fold_columns(program, node->detail, data, (Extents){kept.rows, whole.columns});
    for (int dim = 0; dim < graph->dim_count; dim++)
        if ((node->number & lowering->thread_dims) >> dim & 1)
            data = fold_threads(lowering, node->detail, dim, data, lane_count(kept));
    return as_value(lowering, node, data);
}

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

static Operand scan_threads(Lowering *lowering, int dim, bool is_exclusive, Operand data, int count)
{
    Generator *gen = lowering->gen;
    Program *program = gen->program;
    Operand start = publish(lowering, dim, data, count), sums = new_vector(program, data.type, count);
    Operand last = value_of(gen, offset_by(lowering->threads[dim], -is_exclusive)), parts = no_operand;
    emit_zero(program, sums, 4 * count);
    int batch = 1, run = min_int(count, FLAG_LANES);
    for (int member = 0; member < lowering->graph->dimensions[dim].extent; member++) {
        if (member % batch == 0) {
            batch = members_at_once(lowering, dim, count, member);
            parts = read_members(program, start, data.type, count, member, batch);
        }
        int flag = next_flag(lowering);
        emit_compare(program, run, flag, last, CONDITION_GE, int_immediate(member));
        for (int first = 0; first < count; first += run)
            emit(program, OP_ADD, lanes_where(run, flag), at_lane(sums, first), at_lane(sums, first),
                 at_lane(parts, member % batch * count + first), no_operand);
    }
    end_exchange(lowering);
    return sums;
}

Operand lower_scan(Lowering *lowering, const Node *node)
{
    Program *program = lowering->gen->program;
    int dim = __builtin_ctzll((uint64_t)node->number), place = lowering->graph->dimensions[dim].place;
    Extents whole = extents_of(lowering->graph, node->dims);
    Operand data = broadcast_to(lowering, node->operands[0], whole);
    if (place == PLACE_THREADS)
        return as_value(lowering, node, scan_threads(lowering, dim, node->detail, data, lane_count(whole)));
    if (node->detail)
        job_fail(program->job, XEJIT_INTERNAL_ERROR, "only a scan across threads may be exclusive");
    return place == PLACE_ROWS ? scan_registers(program, data, 1, lane_count(whole), whole.columns)
                               : scan_registers(program, data, whole.rows, whole.columns, 1);
}
