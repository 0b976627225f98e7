/* Whole graphs on the host, a node at a time. All stores come last, so that loads see the old values. */
#include "ir/interpret.h"

#include <math.h>

/* ---- Points ---- */

int64_t count_points(const Interpreter *interpreter, Dims dims)
{
    int64_t count = 1;
    for (int dim = 0; dim < interpreter->graph->dim_count; dim++)
        count *= dims >> dim & 1 ? interpreter->sizes[dim] : 1;
    return count;
}

void step_point(const Interpreter *interpreter, Dims dims, Point *point)
{
    for (int dim = interpreter->graph->dim_count - 1; dim >= 0; dim--) {
        if (!(dims >> dim & 1))
            continue;
        if (++point->at[dim] < interpreter->sizes[dim])
            return;
        point->at[dim] = 0;
    }
}

Dims *find_varying_dims(Job *job, const Graph *graph, const HostTensor *tensors)
{
    Dims *dims = JOB_NEW(job, Dims, graph->count);
    for (int value = 1; value < graph->count; value++) {
        const Node *node = &graph->nodes[value];
        unsigned varying = dims[node->operands[0]] | dims[node->operands[1]] | dims[node->operands[2]];
        if (node->op == NODE_INDEX)
            varying = node->dims;
        if (node->op == NODE_REDUCE)
            varying &= ~(unsigned)node->number;
        if (node->op == NODE_SCAN)
            varying |= (unsigned)node->number;
        if (node->op == NODE_STORE && node->detail)
            varying = (1U << graph->dim_count) - 1;
        if ((node->op == NODE_LOAD || node->op == NODE_STORE) && !node->operands[0])
            for (int dim = 0; dim < graph->dim_count; dim++)
                varying |= (unsigned)(tensors[node->number].sizes[dim] != 1) << dim;
        dims[value] = (Dims)varying;
    }
    return dims;
}

/* ---- Memory ---- */

bool locate_element(const Interpreter *interpreter, const Node *access, const Point *point, int64_t *offset)
{
    const HostTensor *tensor = &interpreter->tensors[access->number];
    Value coordinates[XEJIT_MAX_RANK];
    bool has_coordinates = coordinates_in(interpreter->graph, access->operands[0], coordinates);
    *offset = 0;
    for (int axis = 0; axis < interpreter->graph->views[access->number].rank; axis++) {
        int64_t coordinate = has_coordinates            ? bits_at(interpreter, coordinates[axis], point)
                             : tensor->sizes[axis] == 1 ? 0
                                                        : point->at[axis];
        if (coordinate < 0 || coordinate >= tensor->sizes[axis])
            return false;
        *offset += coordinate * tensor->strides[axis];
    }
    return true;
}

static xejit_type element_type(const Interpreter *interpreter, const Node *access)
{
    return (xejit_type)interpreter->graph->views[access->number].type;
}

/* NULL where the access is masked or out of range. */
static void *element_at(Interpreter *interpreter, const Node *access, const Point *point)
{
    int64_t offset;
    if (access->operands[1] && !bits_at(interpreter, access->operands[1], point))
        return NULL;
    if (!locate_element(interpreter, access, point, &offset)) {
        interpreter->has_faulted = true;
        return NULL;
    }
    return (char *)interpreter->tensors[access->number].data +
           offset * element_bytes(element_type(interpreter, access));
}

static void store_at(Interpreter *interpreter, const Node *store, const Point *point)
{
    xejit_type type = element_type(interpreter, store);
    void *element = element_at(interpreter, store, point);
    if (!element)
        return;
    int64_t bits = bits_at(interpreter, store->operands[2], point);
    if (store->detail)
        bits = evaluate_map(XEJIT_FN_ADD, value_type(type), read_element(type, element), bits, 0);
    write_element(type, element, bits);
}

/* ---- Reductions ---- */

/* Whether `bits` replaces the best so far. The first NaN wins, and so does the first of equals. */
static bool is_better(bool is_max, xejit_type type, int64_t bits, int64_t best)
{
    if (type == XEJIT_F32 && isnan(float_from_bits(bits)))
        return !isnan(float_from_bits(best));
    return evaluate_map(is_max ? XEJIT_FN_GT : XEJIT_FN_LT, type, bits, best, 0);
}

static int64_t reduce_floats(xejit_reduction reduction, const int64_t *items, int64_t count)
{
    double total = reduction == XEJIT_REDUCE_PRODUCT;
    for (int64_t i = 0; i < count; i++) {
        double item = float_from_bits(items[i]);
        total = reduction == XEJIT_REDUCE_PRODUCT ? total * item : total + item;
    }
    if (reduction == XEJIT_REDUCE_SUM || reduction == XEJIT_REDUCE_PRODUCT)
        return bits_from_float((float)total);
    double mean = count ? total / (double)count : NAN, squares = 0;
    if (reduction == XEJIT_REDUCE_MEAN)
        return bits_from_float((float)mean);
    for (int64_t i = 0; i < count; i++)
        squares += (float_from_bits(items[i]) - mean) * (float_from_bits(items[i]) - mean);
    return bits_from_float(count ? (float)(squares / (double)count) : NAN);
}

static int64_t reduce_items(Job *job, xejit_reduction reduction, xejit_type type, const int64_t *items,
                            int64_t count)
{
    if (reduction >= XEJIT_REDUCE_MIN && reduction <= XEJIT_REDUCE_ARGMAX) {
        if (!count)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "%s of no elements", reduction_names[reduction]);
        bool is_max = reduction == XEJIT_REDUCE_MAX || reduction == XEJIT_REDUCE_ARGMAX;
        int64_t best = 0;
        for (int64_t i = 1; i < count; i++)
            best = is_better(is_max, type, items[i], items[best]) ? i : best;
        return reduction <= XEJIT_REDUCE_MAX ? items[best] : best;
    }
    if (type == XEJIT_F32)
        return reduce_floats(reduction, items, count);
    int function = reduction == XEJIT_REDUCE_SUM   ? XEJIT_FN_ADD
                   : reduction == XEJIT_REDUCE_ANY ? XEJIT_FN_OR
                                                   : XEJIT_FN_MUL;
    int64_t total = function == XEJIT_FN_MUL;
    for (int64_t i = 0; i < count; i++)
        total = evaluate_integers(function, type, total, items[i]);
    return total;
}

/* `items` has room for the reduced dimensions. */
static int64_t reduce_at(const Interpreter *interpreter, const Node *node, Point point, int64_t *items)
{
    Dims reduced = (Dims)node->number;
    int64_t count = count_points(interpreter, reduced);
    for (int64_t i = 0; i < count; i++, step_point(interpreter, reduced, &point))
        items[i] = bits_at(interpreter, node->operands[0], &point);
    return reduce_items(interpreter->job, (xejit_reduction)node->detail,
                        type_of_value(interpreter->graph, node->operands[0]), items, count);
}

static void scan(const Interpreter *interpreter, const Node *node, const HostValue *result)
{
    Dims along = (Dims)node->number, across = result->dims & (Dims)~along;
    Point point = {0};
    for (int64_t row = count_points(interpreter, across); row > 0;
         row--, step_point(interpreter, across, &point)) {
        double real = 0;
        int64_t bits = 0;
        for (int64_t i = count_points(interpreter, along); i > 0;
             i--, step_point(interpreter, along, &point)) {
            int64_t item = bits_at(interpreter, node->operands[0], &point), before = bits;
            real += float_from_bits(item);
            bits = node->type == XEJIT_F32
                       ? bits_from_float((float)real)
                       : evaluate_integers(XEJIT_FN_ADD, (xejit_type)node->type, bits, item);
            result->bits[position_in(result, &point)] = node->detail ? before : bits;
        }
    }
}

/* ---- Nodes ---- */

static int64_t evaluate_at(Interpreter *interpreter, const Node *node, const Point *point)
{
    switch (node->op) {
    case NODE_CONSTANT: return node->number;
    case NODE_PARAMETER: return interpreter->scalars[node->number];
    case NODE_INDEX: return point->at[node->detail];
    case NODE_SIZE: return interpreter->sizes[node->detail];
    case NODE_LOAD: {
        const void *element = element_at(interpreter, node, point);
        return element ? read_element(element_type(interpreter, node), element) : 0;
    }
    default: {
        int64_t operands[3] = {0};
        for (int i = 0; i < 3 && node->operands[i]; i++)
            operands[i] = bits_at(interpreter, node->operands[i], point);
        return evaluate_node(interpreter->graph, node, operands, 0);
    }
    }
}

/* The memory of one interpretation. */
typedef struct Workspace {
    HostValue *spares[1 << MAX_DIMS]; /* by their dimensions */
    int64_t *reduced_items;
} Workspace;

static HostValue *new_value(const Interpreter *interpreter, Workspace *workspace, Dims dims)
{
    HostValue *value = workspace->spares[dims];
    if (value) {
        workspace->spares[dims] = value->next_spare;
        return value;
    }
    value = JOB_NEW(interpreter->job, HostValue, 1);
    *value = (HostValue){.dims = dims, .count = 1};
    for (int dim = interpreter->graph->dim_count - 1; dim >= 0; dim--) {
        if (dims >> dim & 1) {
            value->strides[dim] = value->count;
            value->count *= interpreter->sizes[dim];
        }
    }
    value->bits = JOB_NEW(interpreter->job, int64_t, value->count + 1);
    return value;
}

static void compute(Interpreter *interpreter, Workspace *workspace, Value value, Dims dims)
{
    const Node *node = node_of(interpreter->graph, value);
    HostValue *result = interpreter->values[value] = new_value(interpreter, workspace, dims);
    if (node->op == NODE_SCAN) {
        scan(interpreter, node, result);
        return;
    }
    Point point = {0};
    for (int64_t i = 0; i < result->count; i++, step_point(interpreter, dims, &point))
        result->bits[i] = node->op == NODE_REDUCE
                              ? reduce_at(interpreter, node, point, workspace->reduced_items)
                              : evaluate_at(interpreter, node, &point);
}

/* By node: the last one that needs it. That is past the end for what a store needs. */
static Value *find_last_uses(Job *job, const Graph *graph, const bool *is_live)
{
    Value *last_uses = JOB_NEW(job, Value, graph->count);
    for (Value value = (Value)graph->count - 1; value > 0; value--) {
        const Node *node = node_of(graph, value);
        Value use = node->op == NODE_STORE ? (Value)graph->count
                    : node->op == NODE_AT  ? last_uses[value]
                                           : value;
        for (int i = 0; i < 3 && is_live[value]; i++)
            if (last_uses[node->operands[i]] < use)
                last_uses[node->operands[i]] = use;
    }
    return last_uses;
}

static void run_stores(Interpreter *interpreter, const Dims *dims)
{
    for (Value value = 1; value < (Value)interpreter->graph->count; value++) {
        const Node *node = node_of(interpreter->graph, value);
        if (node->op != NODE_STORE)
            continue;
        Point point = {0};
        for (int64_t i = count_points(interpreter, dims[value]); i > 0;
             i--, step_point(interpreter, dims[value], &point))
            store_at(interpreter, node, &point);
        interpreter->values[value] = JOB_NEW(interpreter->job, HostValue, 1);
        interpreter->values[value]->dims = dims[value];
        if (interpreter->observe)
            interpreter->observe(interpreter, value);
    }
}

void interpret_graph(Interpreter *interpreter)
{
    Job *job = interpreter->job;
    const Graph *graph = interpreter->graph;
    if (!count_points(interpreter, (Dims)~graph->reduced))
        return;
    const bool *is_live = find_live_nodes(job, graph);
    const Dims *dims = find_varying_dims(job, graph, interpreter->tensors);
    const Value *last_uses = find_last_uses(job, graph, is_live);
    Workspace workspace = {.reduced_items =
                               JOB_NEW(job, int64_t, count_points(interpreter, graph->reduced) + 1)};
    interpreter->values = JOB_NEW(job, HostValue *, graph->count);
    for (Value value = 1; value < (Value)graph->count; value++) {
        if (!is_live[value] || node_of(graph, value)->op == NODE_AT ||
            node_of(graph, value)->op == NODE_STORE)
            continue;
        compute(interpreter, &workspace, value, dims[value]);
        if (interpreter->observe)
            interpreter->observe(interpreter, value);
        for (Value earlier = 1; earlier < value; earlier++) {
            HostValue *spent = last_uses[earlier] == value ? interpreter->values[earlier] : NULL;
            if (spent) {
                spent->next_spare = workspace.spares[spent->dims];
                workspace.spares[spent->dims] = spent;
            }
        }
    }
    run_stores(interpreter, dims);
}
