/* A graph's storage, and its nodes other than the elementwise ones. */
#include "ir/graph.h"

#include <string.h>

#include "ir/expand.h"
#include "ir/hash.h"

enum { BUCKET_BITS = 8 };

Graph *new_graph(Job *job, bool is_primitive)
{
    Graph *graph = JOB_NEW(job, Graph, 1);
    graph->job = job;
    graph->is_primitive = is_primitive;
    graph->buckets = JOB_NEW(job, Value, 1 << BUCKET_BITS);
    append_node(graph, (Node){0});
    return graph;
}

int add_view(Graph *graph, xejit_type type, int rank)
{
    if (graph->view_count == MAX_VIEWS)
        job_fail(graph->job, XEJIT_UNIMPLEMENTED, "a kernel that takes its tensors in over %d ways",
                 MAX_VIEWS);
    graph->views[graph->view_count] = (View){.type = (uint8_t)type, .rank = (uint8_t)rank};
    return graph->view_count++;
}

static Value *bucket_of(const Graph *graph, const Node *node)
{
    return &graph->buckets[mix_bytes(0, node, sizeof *node) >> (64 - BUCKET_BITS)];
}

static bool is_shared(const Node *node)
{
    return node->op != NODE_NONE && node->op != NODE_STORE && node->op < NODE_CARRY;
}

Value append_node(Graph *graph, Node node)
{
    Value *bucket = bucket_of(graph, &node);
    for (Value other = *bucket; other; other = graph->next_in_bucket[other])
        if (memcmp(&graph->nodes[other], &node, sizeof node) == 0)
            return other;
    if (graph->count == graph->capacity) {
        int capacity = graph->capacity;
        graph->next_in_bucket = job_grow(graph->job, graph->next_in_bucket, sizeof(Value), &capacity);
        graph->nodes = job_grow(graph->job, graph->nodes, sizeof(Node), &graph->capacity);
    }
    Value value = (Value)graph->count++;
    graph->nodes[value] = node;
    graph->next_in_bucket[value] = *bucket;
    if (is_shared(&node))
        *bucket = value;
    return value;
}

int coordinates_in(const Graph *graph, Value list, Value coordinates[XEJIT_MAX_RANK])
{
    if (!list)
        return 0;
    int count = coordinates_in(graph, node_of(graph, list)->operands[0], coordinates);
    coordinates[count] = node_of(graph, list)->operands[1];
    return count + 1;
}

bool *find_live_nodes(Job *job, const Graph *graph)
{
    bool *is_live = JOB_NEW(job, bool, graph->count);
    for (int axis = 0; axis < MAX_GRID; axis++)
        is_live[graph->grid[axis]] = true;
    /* A carry that comes alive revives its NEXT, which lies after it. */
    for (bool repeats = true; repeats;) {
        repeats = false;
        for (int value = graph->count - 1; value > 0; value--) {
            const Node *node = &graph->nodes[value];
            is_live[value] |= node->op == NODE_STORE || node->op == NODE_PREFETCH || node->op == NODE_END ||
                              (node->op == NODE_LOAD && graph->reports_faults) ||
                              (node->op == NODE_NEXT && is_live[node->operands[0]]);
            for (int i = 0; i < 3 && is_live[value]; i++) {
                Value operand = node->operands[i];
                repeats |= !is_live[operand] && node_of(graph, operand)->op == NODE_CARRY;
                is_live[operand] = true;
            }
        }
    }
    is_live[0] = false;
    return is_live;
}

/* The second half is taken from the last node back, so that the two do not collide together. */
void hash_graph(const Graph *graph, uint8_t hash[16])
{
    uint64_t halves[2] = {mix_bytes(1, graph->dimensions, sizeof graph->dimensions)};
    halves[0] = mix_bytes(halves[0], graph->views, sizeof(View) * (size_t)graph->view_count);
    halves[1] = halves[0] = mix_bytes(halves[0], graph->grid, sizeof graph->grid);
    for (int i = 0; i < graph->count; i++) {
        halves[0] = mix_bytes(halves[0], &graph->nodes[i], sizeof(Node));
        halves[1] = mix_bytes(halves[1], &graph->nodes[graph->count - 1 - i], sizeof(Node));
    }
    memcpy(hash, halves, sizeof halves);
}

/* ---- Leaves ---- */

static bool is_split_in_halves(const Graph *graph, xejit_type type)
{
    return graph->is_primitive && element_bytes(type) == 8;
}

Value build_constant(Graph *graph, xejit_type type, int64_t bits)
{
    if (is_split_in_halves(graph, type))
        return build_pair(graph, type, build_constant(graph, XEJIT_U32, bits),
                          build_constant(graph, XEJIT_U32, bits >> 32));
    return append_node(graph,
                       (Node){.op = NODE_CONSTANT, .type = (uint8_t)type, .number = wrap_to(type, bits)});
}

Value build_float(Graph *graph, float value)
{
    return build_constant(graph, XEJIT_F32, bits_from_float(value));
}

Value build_parameter(Graph *graph, xejit_type type)
{
    if (graph->parameter_count == MAX_PARAMETERS)
        job_fail(graph->job, XEJIT_INTERNAL_ERROR, "a kernel needs over %d parameters", MAX_PARAMETERS);
    graph->parameter_types[graph->parameter_count] = (uint8_t)type;
    return append_node(
        graph, (Node){.op = NODE_PARAMETER, .type = (uint8_t)type, .number = graph->parameter_count++});
}

/* Nothing varies along a dimension of one element. */
static Dims without_lone(const Graph *graph, Dims dims)
{
    for (int dim = 0; dim < graph->dim_count; dim++)
        dims &= (Dims) ~((graph->dimensions[dim].extent == 1) << dim);
    return dims;
}

static void check_dim(const Graph *graph, int dim)
{
    if (dim < 0 || dim >= graph->dim_count)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT, "there is no dimension %d: the space has %d", dim,
                 graph->dim_count);
}

Value build_index(Graph *graph, int dim)
{
    check_dim(graph, dim);
    Dims dims = without_lone(graph, (Dims)(1 << dim));
    if (!dims)
        return build_int(graph, 0);
    return append_node(graph,
                       (Node){.op = NODE_INDEX, .type = XEJIT_S32, .detail = (uint8_t)dim, .dims = dims});
}

Value build_size(Graph *graph, int dim)
{
    check_dim(graph, dim);
    if (graph->dimensions[dim].extent)
        return build_int(graph, graph->dimensions[dim].extent);
    return append_node(graph, (Node){.op = NODE_SIZE, .type = XEJIT_S32, .detail = (uint8_t)dim});
}

Value build_group(Graph *graph, int axis, Value count)
{
    graph->grid[axis] = count;
    return append_node(graph, (Node){.op = NODE_GROUP, .type = XEJIT_S32, .detail = (uint8_t)axis});
}

/* ---- Memory ---- */

Value build_extent(Graph *graph, int view, int axis)
{
    return append_node(graph,
                       (Node){.op = NODE_EXTENT, .type = XEJIT_S32, .detail = (uint8_t)axis, .number = view});
}

Value build_range(Graph *graph, Value base, int dim)
{
    Dims dims = dims_of(graph, base) | (dim == NO_DIM ? 0 : without_lone(graph, (Dims)(1 << dim)));
    return append_node(
        graph,
        (Node){
            .op = NODE_RANGE, .type = XEJIT_S32, .detail = (uint8_t)dim, .dims = dims, .operands = {base}});
}

static Value build_coordinates(Graph *graph, int view, const Value *at)
{
    int rank = graph->views[view].rank;
    if (!at && rank != graph->dim_count)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT,
                 "tensor %d has %d dimensions and the space has %d, so it needs coordinates", view, rank,
                 graph->dim_count);
    Value list = 0;
    for (int axis = 0; at && axis < rank; axis++) {
        xejit_type type = type_of_value(graph, at[axis]);
        if (!at[axis] || !is_integer_type(type) || type == XEJIT_BOOL)
            job_fail(graph->job, XEJIT_INVALID_ARGUMENT,
                     "coordinate %d of tensor %d is %s: expected an integer", axis, view,
                     at[axis] ? element_type_names[type] : "no value");
        Dims dims = dims_of(graph, list) | dims_of(graph, at[axis]);
        list = append_node(graph, (Node){.op = NODE_AT, .dims = dims, .operands = {list, at[axis]}});
    }
    return list;
}

static Node access_node(Graph *graph, NodeOp op, int view, const Value *at, Value mask)
{
    if (view < 0 || view >= graph->view_count)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT, "there is no tensor %d: %d were declared", view,
                 graph->view_count);
    if (mask && type_of_value(graph, mask) != XEJIT_BOOL)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT, "the mask for tensor %d is %s: expected a bool", view,
                 element_type_names[type_of_value(graph, mask)]);
    int64_t is_true;
    if (constant_in(graph, mask, &is_true) && is_true)
        mask = 0;
    Value list = build_coordinates(graph, view, at);
    Dims dims = at ? dims_of(graph, list) : without_lone(graph, (Dims)((1 << graph->dim_count) - 1));
    return (Node){
        .op = (uint8_t)op, .dims = dims | dims_of(graph, mask), .operands = {list, mask}, .number = view};
}

Value build_load(Graph *graph, int view, const Value *at, Value mask)
{
    Node node = access_node(graph, NODE_LOAD, view, at, mask);
    node.type = (uint8_t)value_type(graph->views[view].type);
    Value load = append_node(graph, node);
    if (!is_split_in_halves(graph, node.type))
        return load;
    Value low = append_node(graph, (Node){NODE_HALF, XEJIT_U32, false, node.dims, .operands = {load}});
    Value high = append_node(graph, (Node){NODE_HALF, XEJIT_U32, true, node.dims, .operands = {load}});
    return build_pair(graph, node.type, low, high);
}

void build_prefetch(Graph *graph, int view, const Value *at)
{
    append_node(graph, access_node(graph, NODE_PREFETCH, view, at, 0));
}

void build_store(Graph *graph, int view, const Value *at, Value mask, Value value, bool adds)
{
    Node node = access_node(graph, NODE_STORE, view, at, mask);
    xejit_type type = graph->views[view].type;
    if (adds && !at)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT, "adding to tensor %d needs coordinates", view);
    if (adds && type == XEJIT_BOOL)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT, "tensor %d holds bools, which cannot be added to", view);
    /* Storing itself rounds a float, and keeps an integer's low bits. */
    node.operands[2] = build_cast(graph, value, value_type(type));
    node.dims |= dims_of(graph, node.operands[2]);
    node.detail = adds;
    append_node(graph, node);
}

/* ---- Reductions ---- */

static void check_reduced_value(const Graph *graph, const char *name, Value value, bool is_suitable)
{
    if (!value)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT, "%s was given no value", name);
    if (!is_suitable)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT, "%s cannot take %s: cast it first", name,
                 element_type_names[type_of_value(graph, value)]);
}

Value build_reduce(Graph *graph, xejit_reduction reduction, Value value, Dims dims)
{
    if ((unsigned)reduction >= XEJIT_REDUCE_COUNT)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT, "the reduction is %d: expected 0 to %d", (int)reduction,
                 XEJIT_REDUCE_COUNT - 1);
    xejit_type type = type_of_value(graph, value);
    check_reduced_value(graph, reduction_names[reduction], value,
                        reduction >= XEJIT_REDUCE_MEAN
                            ? type == XEJIT_F32
                            : (type == XEJIT_BOOL) == (reduction == XEJIT_REDUCE_ANY));
    if (graph->is_primitive) {
        dims = without_lone(graph, dims);
        Value expanded = dims ? expand_reduce(graph, reduction, value, dims) : value;
        if (expanded)
            return expanded;
    }
    bool gives_position = reduction == XEJIT_REDUCE_ARGMIN || reduction == XEJIT_REDUCE_ARGMAX;
    return append_node(graph, (Node){.op = NODE_REDUCE,
                                     .type = (uint8_t)(gives_position ? XEJIT_S64 : type),
                                     .detail = (uint8_t)reduction,
                                     .dims = dims_of(graph, value) & (Dims)~dims,
                                     .operands = {value},
                                     .number = dims});
}

Value build_scan(Graph *graph, Value value, Dims dims, bool is_exclusive)
{
    xejit_type type = type_of_value(graph, value);
    check_reduced_value(graph, "a prefix sum", value, type != XEJIT_BOOL);
    dims = without_lone(graph, dims);
    if (!dims)
        return is_exclusive ? build_constant(graph, type, 0) : value;
    Value expanded = graph->is_primitive ? expand_scan(graph, value, dims, is_exclusive) : 0;
    if (expanded)
        return expanded;
    return append_node(graph, (Node){.op = NODE_SCAN,
                                     .type = (uint8_t)type,
                                     .detail = is_exclusive,
                                     .dims = dims_of(graph, value) | dims,
                                     .operands = {value},
                                     .number = dims});
}

/* ---- Loops ---- */

Value build_carry(Graph *graph, Value first, Dims dims)
{
    xejit_type type = type_of_value(graph, first);
    if (is_split_in_halves(graph, type)) {
        Value low = build_carry(graph, build_half(graph, first, false), dims);
        return build_pair(graph, type, low, build_carry(graph, build_half(graph, first, true), dims));
    }
    return append_node(graph, (Node){.op = NODE_CARRY,
                                     .type = (uint8_t)type,
                                     .dims = without_lone(graph, dims) | dims_of(graph, first),
                                     .operands = {first}});
}

Value build_loop(Graph *graph, Value trips)
{
    if (graph->loop_depth == MAX_LOOP_DEPTH)
        job_fail(graph->job, XEJIT_INTERNAL_ERROR, "loops nest deeper than %d", MAX_LOOP_DEPTH);
    return graph->loops[graph->loop_depth++] =
               append_node(graph, (Node){.op = NODE_LOOP, .type = XEJIT_S32, .operands = {trips}});
}

void build_next(Graph *graph, Value carry, Value next)
{
    if (is_split_in_halves(graph, type_of_value(graph, carry))) {
        build_next(graph, build_half(graph, carry, false), build_half(graph, next, false));
        build_next(graph, build_half(graph, carry, true), build_half(graph, next, true));
        return;
    }
    if (dims_of(graph, next) & ~dims_of(graph, carry))
        job_fail(graph->job, XEJIT_INTERNAL_ERROR, "a loop's value varies along more than its carry does");
    append_node(graph, (Node){.op = NODE_NEXT, .dims = dims_of(graph, carry), .operands = {carry, next}});
}

void build_end(Graph *graph)
{
    Value loop = graph->loops[--graph->loop_depth];
    for (int i = 0; i < 1 << BUCKET_BITS; i++)
        while (graph->buckets[i] > loop)
            graph->buckets[i] = graph->next_in_bucket[graph->buckets[i]];
    append_node(graph, (Node){.op = NODE_END, .operands = {loop}});
}
