/* Rebuilding a graph with what its sizes tell. */
#include <math.h>

#include "planner/fused/fused.h"

typedef struct Resolver {
    const Fused *given;
    Resolved result;
    Graph *graph;
    Value *values; /* for each of the given graph's nodes */
    Dims empty;
    int fault_view;
} Resolver;

Fused *new_fused(Job *job, int rank, const int64_t *sizes, Dims reduced)
{
    Fused *fused = JOB_NEW(job, Fused, 1);
    fused->graph = new_graph(job, false);
    fused->graph->dim_count = rank;
    fused->graph->reduced = reduced;
    memcpy(fused->sizes, sizes, sizeof *sizes * (size_t)rank);
    return fused;
}

int add_fused_tensor(Fused *fused, const Memory *memory, int rank)
{
    int view = add_view(fused->graph, memory->type, rank);
    fused->tensors[view] = *memory;
    return view;
}

Value add_fused_parameter(Fused *fused, xejit_type type, int64_t bits)
{
    Value value = build_parameter(fused->graph, type);
    fused->parameters[node_of(fused->graph, value)->number] = wrap_to(type, bits);
    return value;
}

Dims long_dims(const Fused *fused)
{
    Dims dims = fused->fixed ? fused->fixed->kept : 0;
    for (int dim = 0; dim < fused->graph->dim_count; dim++)
        dims |= (Dims)((fused->sizes[dim] != 1) << dim);
    return dims;
}

int direct_dim(const Fused *fused, int view, int axis, Value coordinate)
{
    const Node *node = node_of(fused->graph, coordinate);
    return node->op == NODE_INDEX && fused->tensors[view].extents[axis] >= fused->sizes[node->detail]
               ? node->detail
               : NO_DIM;
}

static Value index_along(const Resolver *resolver, int dim)
{
    return long_dims(resolver->given) >> dim & 1 ? build_index(resolver->graph, dim)
                                                 : build_int(resolver->graph, 0);
}

/* Widening an s32 does not move it. */
static Value unwidened(const Graph *graph, Value coordinate)
{
    const Node *node = node_of(graph, coordinate);
    bool is_widened = node->op == NODE_CAST && node->detail == XEJIT_S64 &&
                      type_of_value(graph, node->operands[0]) == XEJIT_S32;
    return is_widened ? node->operands[0] : coordinate;
}

static void resolve_coordinates(const Resolver *resolver, const Node *access, Value at[XEJIT_MAX_RANK])
{
    const Fused *given = resolver->given;
    int view = (int)access->number;
    const Memory *memory = &given->tensors[view];
    coordinates_in(given->graph, access->operands[0], at);
    for (int axis = 0; axis < given->graph->views[view].rank; axis++) {
        long long extent = memory->extents[axis];
        if (!access->operands[0] && extent != 1 && extent != given->sizes[axis])
            job_fail(resolver->graph->job, XEJIT_INVALID_ARGUMENT,
                     "tensor %d has size %lld in dimension %d: expected 1 or the space's %lld", view, extent,
                     axis, (long long)given->sizes[axis]);
        at[axis] = access->operands[0] ? unwidened(resolver->graph, resolver->values[at[axis]])
                   : extent == 1       ? build_int(resolver->graph, 0)
                                       : index_along(resolver, axis);
        if (access->op == NODE_LOAD && !memory->strides[axis] && extent > 1 &&
            direct_dim(resolver->result.fused, view, axis, at[axis]) != NO_DIM)
            at[axis] = build_int(resolver->graph, 0);
    }
}

/* Builds a store, and moves it from the graph to the list. */
static void list_store(Resolver *resolver, int view, const Value *at, Value mask, Value value, bool adds)
{
    Graph *graph = resolver->graph;
    build_store(graph, view, at, mask, value, adds);
    Node store = graph->nodes[--graph->count];
    if (!(resolver->empty & (adds ? (Dims)~0U : store.dims | (Dims)~graph->reduced)))
        resolver->result.stores[resolver->result.store_count++] = store;
}

static void report_fault(Resolver *resolver, int view, const Value *at, Value mask)
{
    Graph *graph = resolver->graph;
    Value is_outside = build_constant(graph, XEJIT_BOOL, false);
    for (int axis = 0; axis < graph->views[view].rank; axis++) {
        int64_t place;
        if (direct_dim(resolver->result.fused, view, axis, at[axis]) != NO_DIM ||
            (constant_in(graph, at[axis], &place) && place >= 0 &&
             place < resolver->given->tensors[view].extents[axis]))
            continue;
        /* As an unsigned number, a negative coordinate is past the end. */
        xejit_type type = element_bytes(type_of_value(graph, at[axis])) == 8 ? XEJIT_U64 : XEJIT_U32;
        Value is_past = build_binary(graph, XEJIT_FN_GE, build_cast(graph, at[axis], type),
                                     build_cast(graph, build_extent(graph, view, axis), type));
        is_outside = build_binary(graph, XEJIT_FN_OR, is_outside, is_past);
    }
    if (mask)
        is_outside = build_binary(graph, XEJIT_FN_AND, is_outside, mask);
    int64_t holds;
    if (!constant_in(graph, is_outside, &holds) || holds)
        list_store(resolver, resolver->fault_view, (Value[]){build_int(graph, 0)}, is_outside,
                   build_int(graph, 1), false);
}

static Value resolve_access(Resolver *resolver, const Node *access)
{
    Graph *graph = resolver->graph;
    int view = (int)access->number;
    Value at[XEJIT_MAX_RANK], mask = resolver->values[access->operands[1]];
    Value value = resolver->values[access->operands[2]];
    resolve_coordinates(resolver, access, at);
    /* An access that an empty dimension leaves without points cannot fault. */
    Dims dims = access->detail ? (Dims)~0U : dims_of(graph, value) | dims_of(graph, mask);
    for (int axis = 0; axis < graph->views[view].rank; axis++)
        dims |= dims_of(graph, at[axis]);
    bool is_dropped = resolver->empty & dims;
    if (resolver->given->graph->reports_faults && !is_dropped)
        report_fault(resolver, view, at, mask);
    bool has_elements = true;
    for (int axis = 0; axis < graph->views[view].rank; axis++) {
        int64_t extent = resolver->given->tensors[view].extents[axis];
        has_elements &= extent > 0;
        if (access->op == NODE_STORE && !access->operands[0] && extent == 1 &&
            (dims_of(graph, value) | dims_of(graph, mask)) >> axis & 1)
            job_fail(graph->job, XEJIT_INVALID_ARGUMENT,
                     "tensor %d has size 1 in dimension %d, and what is stored there varies along it", view,
                     axis);
    }
    /* An empty dimension has no points, but a load along it must still vary, so that its stores are dropped.
     */
    if (access->op == NODE_LOAD) {
        Value loaded = build_load(graph, view, at, mask);
        return has_elements || dims_of(graph, loaded) & resolver->empty
                   ? loaded
                   : build_constant(graph, access->type, 0);
    }
    if (has_elements)
        list_store(resolver, view, at, mask, value, access->detail);
    return 0;
}

static Value reduction_of_nothing(Graph *graph, const Node *node)
{
    switch (node->detail) {
    case XEJIT_REDUCE_SUM:
    case XEJIT_REDUCE_ANY: return build_constant(graph, node->type, 0);
    case XEJIT_REDUCE_PRODUCT:
        return node->type == XEJIT_F32 ? build_float(graph, 1) : build_constant(graph, node->type, 1);
    case XEJIT_REDUCE_MEAN:
    case XEJIT_REDUCE_VARIANCE: return build_float(graph, NAN);
    default:
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT, "%s has no answer where a reduced dimension is empty",
                 reduction_names[node->detail]);
    }
}

static Value resolve_node(Resolver *resolver, const Node *node)
{
    Graph *graph = resolver->graph;
    Fused *fused = resolver->result.fused;
    const Value *values = resolver->values;
    Value first = values[node->operands[0]];
    switch (node->op) {
    case NODE_INDEX: return index_along(resolver, node->detail);
    case NODE_SIZE: return add_fused_parameter(fused, XEJIT_S32, fused->sizes[node->detail]);
    case NODE_MAP:
        return build_map(graph, node->detail, first, values[node->operands[1]], values[node->operands[2]]);
    case NODE_CAST: return build_cast(graph, first, node->detail);
    case NODE_BITCAST: return build_bitcast(graph, first, node->type);
    case NODE_ELTWISE:
        return build_eltwise(graph, node->detail, first, values[node->operands[1]],
                             values[node->operands[2]]);
    case NODE_MOMENT:
        return append_node(
            graph, (Node){NODE_MOMENT, XEJIT_F32, node->detail, dims_of(graph, first), .operands = {first}});
    case NODE_AT: return 0;
    case NODE_LOAD:
    case NODE_STORE: return resolve_access(resolver, node);
    case NODE_REDUCE:
        return resolver->empty & graph->reduced
                   ? reduction_of_nothing(graph, node)
                   : build_reduce(graph, node->detail, first,
                                  fused->fixed ? (Dims)node->number : graph->reduced);
    case NODE_SCAN: return build_scan(graph, first, graph->reduced & long_dims(fused), false);
    default: return append_node(graph, *node);
    }
}

Resolved resolve_fused(Job *job, const Fused *fused)
{
    const Graph *given = fused->graph;
    Fused *copy = new_fused(job, given->dim_count, fused->sizes, given->reduced);
    copy->fixed = fused->fixed;
    copy->retries = fused->retries;
    Resolver resolver = {.given = fused,
                         .result = {copy, JOB_NEW(job, Node, 2 * given->count), 0},
                         .graph = copy->graph,
                         .values = JOB_NEW(job, Value, given->count),
                         .fault_view = given->view_count - 1};
    for (int view = 0; view < given->view_count; view++)
        add_fused_tensor(copy, &fused->tensors[view], given->views[view].rank);
    for (int i = 0; i < given->parameter_count; i++)
        add_fused_parameter(copy, given->parameter_types[i], fused->parameters[i]);
    for (int dim = 0; dim < given->dim_count; dim++)
        resolver.empty |= (Dims)((fused->sizes[dim] == 0) << dim);
    for (int value = 1; value < given->count; value++)
        resolver.values[value] = resolve_node(&resolver, &given->nodes[value]);
    for (int dim = 0; dim < given->dim_count; dim++)
        copy->sizes[dim] = max_int64(copy->sizes[dim], 1);
    return resolver.result;
}
