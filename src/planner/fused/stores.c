/* Threads run in no order, yet loads must see old values and stores must land in order. A store that could
 * race therefore only leaves its operands in scratch, and a later launch performs it. There, one thread takes
 * all the points that might meet at an element, one after another: see owners.c. */
#include "planner/fused/fused.h"

Memory scratch_over(Schedule *schedule, const int64_t *sizes, Dims dims, xejit_type type)
{
    Memory memory = {
        .type = type, .arg = XEJIT_ARG_SCRATCH, .alignment = FULL_ALIGNMENT, .extents = {1, 1, 1, 1, 1, 1}};
    double bytes = element_bytes(type);
    int64_t stride = 1;
    for (int dim = MAX_DIMS - 1, axis = __builtin_popcount(dims); dim >= 0; dim--) {
        if (!(dims >> dim & 1))
            continue;
        if ((bytes *= (double)sizes[dim]) > 0x1p48)
            job_fail(schedule->job, XEJIT_UNIMPLEMENTED,
                     "a fused kernel that needs over 2^48 bytes of scratch");
        memory.extents[--axis] = sizes[dim];
        memory.strides[axis] = stride;
        stride *= sizes[dim];
    }
    memory.offset = reserve_scratch(schedule, stride * element_bytes(type));
    return memory;
}

/* The dimension that a coordinate tells all the points of apart, as `index + offset` does; else none. */
static Dims dim_told_apart(const Graph *graph, Value coordinate)
{
    const Node *node = node_of(graph, coordinate);
    if (node->op == NODE_INDEX)
        return node->dims;
    if (node->op == NODE_CAST && element_bytes(node->detail) >= 4 && is_integer_type(node->detail) &&
        is_integer_type(type_of_value(graph, node->operands[0])))
        return dim_told_apart(graph, node->operands[0]);
    if (node->op != NODE_MAP || (node->detail != XEJIT_FN_ADD && node->detail != XEJIT_FN_SUB))
        return 0;
    bool is_first_fixed = !dims_of(graph, node->operands[0]);
    return is_first_fixed || !dims_of(graph, node->operands[1])
               ? dim_told_apart(graph, node->operands[is_first_fixed])
               : 0;
}

/* The dimensions along which two points may store to one element, and must do so in order. */
static Dims colliding_dims(const Fused *fused, const Node *store)
{
    Value at[XEJIT_MAX_RANK];
    Dims dims = store->detail ? long_dims(fused) : store->dims;
    for (int axis = coordinates_in(fused->graph, store->operands[0], at) - 1; axis >= 0; axis--)
        dims &= (Dims)~dim_told_apart(fused->graph, at[axis]);
    return dims;
}

/* Whether each element that it writes is read only by the point that writes it. */
static bool spares_loads(const Fused *fused, const Node *store)
{
    const Graph *graph = fused->graph;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->op == NODE_LOAD && node->number == store->number &&
            (node->operands[0] != store->operands[0] || store->dims != long_dims(fused)))
            return false;
    return true;
}

static bool can_happen_at_once(const Resolved *resolved, const Node *store)
{
    const Fused *fused = resolved->fused;
    if (fused->tensors[store->number].arg == XEJIT_ARG_FAULT)
        return true;
    for (const Node *earlier = resolved->stores; earlier < store; earlier++)
        if (earlier->number == store->number)
            return false;
    return !store->detail && !colliding_dims(fused, store) && spares_loads(fused, store);
}

static void indices_of(Graph *graph, Dims dims, Value at[XEJIT_MAX_RANK])
{
    at[0] = build_int(graph, 0);
    for (int dim = 0; dim < graph->dim_count; dim++)
        if (dims >> dim & 1)
            *at++ = build_index(graph, dim);
}

/* Whether a later launch can repeat the load: it is at plain indices, in a tensor that no store changes. */
static bool can_load_again(const Resolved *resolved, const Node *load)
{
    const Graph *graph = resolved->fused->graph;
    Value at[XEJIT_MAX_RANK];
    if (load->op != NODE_LOAD || load->operands[1])
        return false;
    for (int axis = coordinates_in(graph, load->operands[0], at) - 1; axis >= 0; axis--)
        if (node_of(graph, at[axis])->op != NODE_INDEX && node_of(graph, at[axis])->op != NODE_CONSTANT)
            return false;
    for (int i = 0; i < resolved->store_count; i++)
        if (resolved->stores[i].number == load->number)
            return false;
    return true;
}

/* Returns the same value in `later`'s graph. One that must be computed goes through scratch. */
static Value hand_over(Schedule *schedule, const Resolved *resolved, Fused *later, Value value)
{
    Fused *first = resolved->fused;
    Node node = *node_of(first->graph, value);
    Value at[XEJIT_MAX_RANK];
    if (!value || node.op == NODE_INDEX || node.op == NODE_CONSTANT)
        return value ? append_node(later->graph, node) : 0;
    if (can_load_again(resolved, &node)) {
        int rank = coordinates_in(first->graph, node.operands[0], at);
        for (int axis = 0; axis < rank; axis++)
            at[axis] = append_node(later->graph, *node_of(first->graph, at[axis]));
        return build_load(later->graph, add_fused_tensor(later, &first->tensors[node.number], rank), at, 0);
    }
    Memory scratch = scratch_over(schedule, first->sizes, node.dims, node.type);
    int rank = max_int(__builtin_popcount(node.dims), 1);
    indices_of(first->graph, node.dims, at);
    build_store(first->graph, add_fused_tensor(first, &scratch, rank), at, 0, value, false);
    indices_of(later->graph, node.dims, at);
    return build_load(later->graph, add_fused_tensor(later, &scratch, rank), at, 0);
}

static Fused *defer_store(Schedule *schedule, const Resolved *resolved, const Node *store)
{
    const Fused *first = resolved->fused;
    Fused *later =
        new_fused(schedule->job, first->graph->dim_count, first->sizes, colliding_dims(first, store));
    later->is_serial = true;
    later->retries = first->retries;
    Value at[XEJIT_MAX_RANK];
    int rank = coordinates_in(first->graph, store->operands[0], at);
    for (int axis = 0; axis < rank; axis++)
        at[axis] = hand_over(schedule, resolved, later, at[axis]);
    Value mask = hand_over(schedule, resolved, later, store->operands[1]);
    Value value = hand_over(schedule, resolved, later, store->operands[2]);
    build_store(later->graph, add_fused_tensor(later, &first->tensors[store->number], rank), at, mask, value,
                store->detail);
    return later;
}

void add_fused(Schedule *schedule, const Fused *fused)
{
    Resolved resolved = resolve_fused(schedule->job, fused);
    Fused **later = JOB_NEW(schedule->job, Fused *, resolved.store_count + 1), **end = later;
    for (const Node *store = resolved.stores; store < resolved.stores + resolved.store_count; store++) {
        if (can_happen_at_once(&resolved, store))
            append_node(resolved.fused->graph, *store);
        else
            *end++ = defer_store(schedule, &resolved, store);
    }
    add_tiled_launches(schedule, resolved.fused);
    for (; later < end; later++)
        add_tiled_launches(schedule, *later);
}
