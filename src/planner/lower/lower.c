/* The pass over a graph: its grid, its loops, and each node in turn. Every thread of a work-group takes the
 * same path, so all of them reach each barrier, and fused pairs stay together. */
#include "planner/lower/lowering.h"

static void place_threads(Lowering *lowering)
{
    const Graph *graph = lowering->graph;
    GridDim grid[MAX_DIMS + MAX_GRID], *next = grid;
    for (int dim = 0; dim < graph->dim_count; dim++) {
        int threads = lowering->thread_dims >> dim & 1 ? graph->dimensions[dim].extent : 1;
        *next++ = (GridDim){.size = constant(threads), .tile = 1, .threads = threads};
    }
    for (int axis = 0; axis < MAX_GRID; axis++) {
        Scalar groups = graph->grid[axis] ? scalar_of(lowering, graph->grid[axis]) : constant(1);
        *next++ = (GridDim){.size = groups, .tile = 1, .threads = 1};
    }
    spread_grid(lowering->gen, grid, (int)(next - grid));
    for (int dim = 0; dim < graph->dim_count; dim++)
        lowering->threads[dim] = grid[dim].thread;
    for (int axis = 0; axis < MAX_GRID; axis++)
        lowering->groups[axis] = grid[graph->dim_count + axis].index;
}

static void copy_value(Lowering *lowering, Operand to, Value from, Extents whole)
{
    int run = longest_run(lowering, whole, &from, 1);
    for (int first = 0; first < lane_count(whole); first += run)
        emit_mov(lowering->gen->program, run, at_lane(to, first), elements_at(lowering, from, whole, first));
}

static Operand new_copy(Lowering *lowering, Value from, Dims dims)
{
    Extents whole = extents_of(lowering->graph, dims);
    Operand copy = new_data(lowering, type_of_value(lowering->graph, from), lane_count(whole));
    copy_value(lowering, copy, from, whole);
    return copy;
}

static bool is_carried(const Lowering *lowering, Operand data, Value first_next, Value end)
{
    for (Value next = first_next; next < end; next++)
        if (node_of(lowering->graph, next)->op == NODE_NEXT && data.file == FILE_GRF &&
            lowering->values[node_of(lowering->graph, next)->operands[0]].data.vreg == data.vreg)
            return true;
    return false;
}

/* No carry changes until every new value is safe in other registers. */
static void advance_carries(Lowering *lowering, Value loop, Value end)
{
    const Graph *graph = lowering->graph;
    Value first = end;
    while (first > loop && node_of(graph, first - 1)->op == NODE_NEXT)
        first--;
    for (Value next = first; next < end; next++) {
        Value source = node_of(graph, next)->operands[1];
        if (lowering->is_live[next] && is_carried(lowering, data_of(lowering, source), first, end))
            lowering->values[next].data = new_copy(lowering, source, dims_of(graph, next));
    }
    for (Value next = first; next < end; next++) {
        const Node *node = node_of(graph, next);
        Operand carry = lowering->values[node->operands[0]].data, saved = lowering->values[next].data;
        Extents whole = extents_of(graph, node->dims);
        if (saved.file != FILE_NULL)
            emit_mov(lowering->gen->program, lane_count(whole), carry, saved);
        else if (lowering->is_live[next])
            copy_value(lowering, carry, node->operands[1], whole);
    }
}

/* Returns its END. */
static Value lower_loop(Lowering *lowering, Value loop)
{
    Generator *gen = lowering->gen;
    for (Value value = 1; value < loop; value++)
        if (lowering->values[value].load)
            data_of(lowering, value);
    finish_exchanges(lowering);
    int exchanges_before = lowering->exchange_count;
    Operand index = new_scalar(gen->program, TYPE_D), remaining = new_scalar(gen->program, TYPE_D);
    emit_mov(gen->program, 1, index, int_immediate(0));
    emit_mov(gen->program, 1, remaining, data_of(lowering, node_of(lowering->graph, loop)->operands[0]));
    emit_compare(gen->program, 1, loop_flag(gen), remaining, CONDITION_GT, int_immediate(0));
    begin_if(gen, lanes_where(1, loop_flag(gen)));
    begin_loop(gen);
    lowering->values[loop].scalar = scalar_in(gen, index);
    lowering->values[loop].has_scalar = true;

    Value end = lower_nodes(lowering, loop + 1);
    advance_carries(lowering, loop, end);
    emit2(gen->program, OP_ADD, 1, index, index, int_immediate(1));
    finish_exchanges(lowering);
    /* The next iteration writes the same areas of SLM. */
    if (lowering->exchange_count > exchanges_before)
        emit_barrier(gen->program);
    end_loop(gen, remaining);
    end_if(gen);
    return end;
}

static bool is_comparison(const Node *node)
{
    return node->op == NODE_MAP && node->detail >= XEJIT_FN_EQ && node->detail <= XEJIT_FN_GE;
}

/* A pair of carries comes before their loop, and may be stored after it. */
static bool waits_for_use(const Node *node)
{
    return is_comparison(node) || (node->op == NODE_MAP && node->detail == PRIMITIVE_PAIR);
}

/* Up to the END of the loop that `first` is in, which it returns. Scalars, indices and comparisons wait for
 * their first use, which may need no registers for them. */
Value lower_nodes(Lowering *lowering, Value first)
{
    const Graph *graph = lowering->graph;
    for (Value value = first; value < (Value)graph->count; value++) {
        const Node *node = node_of(graph, value);
        Lowered *lowered = &lowering->values[value];
        if (!lowering->is_live[value] || (lowered->is_scalar && node->op != NODE_LOOP) ||
            waits_for_use(node) || lower_embedded_access(lowering, value))
            continue;
        switch (node->op) {
        case NODE_MAP:
        case NODE_CAST:
        case NODE_HALF:
        case NODE_BITCAST: lowered->data = lower_elementwise(lowering, value); break;
        case NODE_ELTWISE: lowered->data = lower_eltwise(lowering, node); break;
        case NODE_LOAD: lower_load(lowering, value); break;
        case NODE_PREFETCH: lower_prefetch(lowering, node); break;
        case NODE_STORE: lower_store(lowering, node); break;
        case NODE_REDUCE: lower_reduce(lowering, value); break;
        case NODE_SCAN: lowered->data = lower_scan(lowering, value); break;
        case NODE_CARRY: lowered->data = new_copy(lowering, node->operands[0], node->dims); break;
        case NODE_LOOP: value = lower_loop(lowering, value); break;
        case NODE_END: return value;
        default: break;
        }
    }
    return 0;
}

Lowering start_lowering(Generator *gen, const Graph *graph)
{
    Lowering lowering = {.gen = gen,
                         .graph = graph,
                         .is_live = find_live_nodes(gen->job, graph),
                         .values = JOB_NEW(gen->job, Lowered, graph->count)};
    for (int dim = 0; dim < graph->dim_count; dim++)
        lowering.thread_dims |= (Dims)((graph->dimensions[dim].place == PLACE_THREADS) << dim);
    find_scalars(&lowering);
    return lowering;
}

void lower_graph(Generator *gen)
{
    const Graph *graph = gen->key->graph;
    Lowering lowering = start_lowering(gen, graph);
    place_threads(&lowering);
    if (!is_planning(gen)) {
        lower_nodes(&lowering, 1);
        return;
    }
    for (int value = 1; value < graph->count; value++)
        if (lowering.is_live[value] &&
            (graph->nodes[value].op == NODE_LOAD || graph->nodes[value].op == NODE_STORE))
            choose_messages(&lowering, &graph->nodes[value]);
}

/* A value that a loop uses lives to that loop's end, and a comparison keeps its operands alive. */
int peak_bytes(Job *job, const Graph *graph, int register_bytes)
{
    const bool *is_live = find_live_nodes(job, graph);
    int *last_uses = JOB_NEW(job, int, graph->count), *freed = JOB_NEW(job, int, graph->count);
    for (int value = graph->count - 1, loop = 0, end = 0; value > 0; value--) {
        const Node *node = &graph->nodes[value];
        if (node->op == NODE_END && (!loop || value < loop)) {
            loop = (int)node->operands[0];
            end = value;
        }
        bool is_deferred = waits_for_use(node) || node->op == NODE_AT || node->op == NODE_BITCAST;
        for (int i = bounds_columns(graph, node); i < 3 && is_live[value]; i++) {
            int operand = (int)node->operands[i], use = is_deferred ? last_uses[value] : value;
            last_uses[operand] =
                max_int(last_uses[operand], value > loop && operand < loop ? max_int(use, end) : use);
        }
    }
    int peak = 0, spare = 0;
    for (int value = 1, bytes = 0; value < graph->count; value++) {
        const Node *node = &graph->nodes[value];
        int lanes = lane_count(extents_of(graph, node->dims));
        bool has_registers = last_uses[value] && node->type && node->op != NODE_CONSTANT &&
                             node->op != NODE_RANGE && node->op != NODE_BITCAST && !is_comparison(node);
        int each = has_registers ? max_int(element_bytes(node->type), 4) : 0;
        int own = lanes == 1 ? each : (int)round_up(each * lanes, register_bytes);
        freed[last_uses[value]] += own;
        peak = max_int(peak, bytes += own);
        bytes -= freed[value];
        /* Converting a tile, or finding registers in one piece, takes room for another. Transposing takes
         * two. */
        bool transposes = is_live[value] && (node->op == NODE_LOAD || node->op == NODE_STORE) &&
                          graph->views[node->number].is_transposed;
        spare = max_int(spare, transposes ? 2 * lanes * element_bytes(graph->views[node->number].type) : own);
    }
    return peak + spare;
}
