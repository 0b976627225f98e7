/* A graph inside an enclosing kernel, which supplies its inputs and takes its outputs in registers. */
#include "planner/lower/lowering.h"

Value build_input(Graph *graph, int number, xejit_type type, Dims dims)
{
    return append_node(graph, (Node){.op = NODE_LOAD, .type = (uint8_t)type, .dims = dims, .number = number});
}

void build_output(Graph *graph, int number, Value value, Dims dims)
{
    append_node(graph, (Node){.op = NODE_STORE,
                              .dims = dims | dims_of(graph, value),
                              .operands = {0, 0, value},
                              .number = number});
}

bool lower_embedded_access(Lowering *lowering, Value value)
{
    const Embedding *embedding = lowering->embedding;
    const Node *node = node_of(lowering->graph, value);
    if (!embedding || (node->op != NODE_LOAD && node->op != NODE_STORE) || node->operands[0])
        return false;
    Extents whole = extents_of(lowering->graph, node->dims);
    bool is_single = lane_count(whole) == 1;
    if (node->op == NODE_LOAD) {
        Operand data = embedding->load(embedding->context, node);
        lowering->values[value].data = is_single ? lane_of(data, 0) : data;
    } else {
        Value stored = node->operands[2];
        embedding->store(embedding->context, node,
                         is_single ? data_of(lowering, stored) : broadcast_to(lowering, stored, whole));
    }
    return true;
}

void lower_embedded(Generator *gen, const Graph *graph, const Embedding *embedding)
{
    Lowering lowering = start_lowering(gen, graph);
    lowering.embedding = embedding;
    lowering.slm_start = embedding->slm_start;
    memcpy(lowering.threads, embedding->threads, sizeof lowering.threads);
    if (!is_planning(gen)) {
        lower_nodes(&lowering, 1);
        /* The enclosing kernel may write the same areas of SLM next. */
        if (lowering.exchange_count)
            emit_barrier(gen->program);
        return;
    }
    for (int value = 1; value < graph->count; value++) {
        const Node *node = &graph->nodes[value];
        if (lowering.is_live[value] && (node->op == NODE_LOAD || node->op == NODE_STORE) && node->operands[0])
            choose_messages(&lowering, node);
    }
}
