/* Follows the interpreter from node to node, and keeps a range beside each of its values. */
#include "fused/expected.h"

#include <inttypes.h>

typedef struct Follower {
    Interpreter *interpreter;
    const FusedProblem *problem;
    Expected *expected;
    Bounded *items; /* room for the reduced dimensions */
} Follower;

static Bounded bounded_at(const Follower *follower, Value value, const Point *point)
{
    if (!value)
        return (Bounded){0, DECIDED};
    const HostValue *host = follower->interpreter->values[value];
    int64_t position = position_in(host, point);
    return (Bounded){host->bits[position], ((const Range *)host->notes)[position]};
}

/* ---- Memory ---- */

typedef enum Reach { REACHES_NOTHING, REACHES_ELEMENT, MAY_REACH_ELEMENT, MAY_REACH_ANY } Reach;

/* Also notes a fault. */
static Reach follow_access(const Follower *follower, const Node *access, const Point *point, int64_t *offset)
{
    Expected *expected = follower->expected;
    Bounded mask = bounded_at(follower, access->operands[1], point);
    bool is_sure = !is_undecided(mask.range);
    if (access->operands[1] && is_sure && !mask.bits)
        return REACHES_NOTHING;
    Value coordinates[XEJIT_MAX_RANK];
    for (int axis = coordinates_in(follower->problem->graph, access->operands[0], coordinates); axis-- > 0;) {
        if (is_undecided(bounded_at(follower, coordinates[axis], point).range)) {
            expected->may_fault = true;
            return MAY_REACH_ANY;
        }
    }
    if (locate_element(follower->interpreter, access, point, offset))
        return is_sure ? REACHES_ELEMENT : MAY_REACH_ELEMENT;
    expected->may_fault = true;
    /* An empty space has no point at which a load must happen. */
    expected->must_fault |=
        is_sure && (access->op == NODE_STORE || count_points(follower->interpreter, UINT8_MAX));
    return REACHES_NOTHING;
}

static void store_range(const Follower *follower, const Node *store, const Point *point, int64_t offset,
                        bool is_sure)
{
    const ExpectedTensor *tensor = &follower->expected->tensors[store->number];
    xejit_type type = follower->problem->layouts[store->number].type;
    Range old = tensor->ranges[offset];
    Bounded value = bounded_at(follower, store->operands[2], point);
    if (store->detail)
        value.range = range_of_map(XEJIT_FN_ADD, value_type(type), (Bounded[3]){{0, old}, value});
    Range range = range_of_cast(value_type(type), type, value);
    tensor->ranges[offset] = is_sure ? range : is_integer_type(type) ? UNDECIDED : join_ranges(old, range);
    tensor->may_change[offset] = true;
}

static void follow_store(const Follower *follower, const Node *store, Dims dims)
{
    bool may_reach_any = false;
    Point point = {0};
    for (int64_t i = count_points(follower->interpreter, dims); i > 0;
         i--, step_point(follower->interpreter, dims, &point)) {
        int64_t offset = 0;
        Reach reach = follow_access(follower, store, &point, &offset);
        may_reach_any |= reach == MAY_REACH_ANY;
        if (reach == REACHES_ELEMENT || reach == MAY_REACH_ELEMENT)
            store_range(follower, store, &point, offset, reach == REACHES_ELEMENT);
    }
    const ExpectedTensor *tensor = &follower->expected->tensors[store->number];
    const xejit_tensor *layout = &follower->problem->layouts[store->number];
    for (int64_t i = may_reach_any ? count_elements(layout) : 0; i-- > 0;) {
        tensor->ranges[offset_of_element(layout, i)] = UNDECIDED;
        tensor->may_change[offset_of_element(layout, i)] = true;
    }
}

/* ---- Values ---- */

static void follow_scan(const Follower *follower, const Node *node, const HostValue *result)
{
    const Interpreter *interpreter = follower->interpreter;
    Dims along = (Dims)node->number, across = result->dims & (Dims)~along;
    Point point = {0};
    for (int64_t row = count_points(interpreter, across); row > 0;
         row--, step_point(interpreter, across, &point)) {
        RangeSum sum = {0};
        for (int64_t i = count_points(interpreter, along); i > 0;
             i--, step_point(interpreter, along, &point)) {
            add_to_sum(&sum, bounded_at(follower, node->operands[0], &point).range);
            ((Range *)result->notes)[position_in(result, &point)] = range_of_sum(&sum);
        }
    }
}

static Range range_at(const Follower *follower, const Node *node, Point point, int64_t bits)
{
    const Graph *graph = follower->problem->graph;
    Range exact = exact_range((xejit_type)node->type, bits);
    if (node->op == NODE_LOAD) {
        int64_t offset;
        return follow_access(follower, node, &point, &offset) <= REACHES_ELEMENT ? exact : UNDECIDED;
    }
    xejit_type type =
        type_of_value(graph, node->operands[node->op == NODE_MAP && node->detail == XEJIT_FN_WHERE]);
    if (node->op == NODE_REDUCE) {
        int64_t count = count_points(follower->interpreter, graph->reduced);
        for (int64_t i = 0; i < count; i++, step_point(follower->interpreter, graph->reduced, &point))
            follower->items[i] = bounded_at(follower, node->operands[0], &point);
        return range_of_reduction((xejit_reduction)node->detail, type, follower->items, count);
    }
    Bounded operands[3];
    for (int i = 0; i < 3; i++)
        operands[i] = bounded_at(follower, node->operands[i], &point);
    switch (node->op) {
    case NODE_MAP: return range_of_map(node->detail, type, operands);
    case NODE_CAST: return range_of_cast(type, (xejit_type)node->detail, operands[0]);
    /* A NaN's bits are not defined. */
    case NODE_BITCAST:
        return is_exact(operands[0].range) && !isnan(operands[0].range.low) ? exact : UNDECIDED;
    default: return exact;
    }
}

static void follow_node(Interpreter *interpreter, Value value)
{
    const Follower *follower = interpreter->observer;
    const Node *node = node_of(interpreter->graph, value);
    HostValue *result = interpreter->values[value];
    if (node->op == NODE_STORE) {
        follow_store(follower, node, result->dims);
        return;
    }
    if (!result->notes)
        result->notes = JOB_NEW(interpreter->job, Range, result->count + 1);
    if (node->op == NODE_SCAN) {
        follow_scan(follower, node, result);
        return;
    }
    Point point = {0};
    for (int64_t i = 0; i < result->count; i++, step_point(interpreter, result->dims, &point))
        ((Range *)result->notes)[i] = range_at(follower, node, point, result->bits[i]);
}

static ExpectedTensor start_output(Job *job, const xejit_tensor *layout, const char *elements)
{
    size_t bytes = xejit_tensor_bytes(layout), each = (size_t)element_bytes(layout->type),
           count = bytes / each;
    ExpectedTensor tensor = {memcpy(job_alloc(job, bytes + 1), elements, bytes),
                             JOB_NEW(job, Range, count + 1), JOB_NEW(job, bool, count + 1)};
    for (size_t i = 0; i < count; i++)
        tensor.ranges[i] =
            exact_range(value_type(layout->type), read_element(layout->type, elements + i * each));
    return tensor;
}

Expected expect_fused(Job *job, const FusedProblem *problem, void *const *elements)
{
    Expected expected = {0};
    HostTensor *tensors = host_tensors_of(job, problem);
    for (int i = 0; i < problem->graph->view_count; i++) {
        if (problem->tensors[i].is_stored)
            expected.tensors[i] = start_output(job, &problem->layouts[i], elements[i]);
        tensors[i].data = problem->tensors[i].is_stored ? expected.tensors[i].elements : elements[i];
    }
    Interpreter interpreter = {job,     problem->graph,        problem->sizes, problem->scalars,
                               tensors, .observe = follow_node};
    Follower follower = {&interpreter, problem, &expected,
                         JOB_NEW(job, Bounded, count_points(&interpreter, problem->graph->reduced) + 1)};
    interpreter.observer = &follower;
    interpret_graph(&interpreter);
    return expected;
}

/* ---- Comparing ---- */

static void print_mismatch(FILE *out, xejit_type type, int64_t expected, int64_t got, Range range)
{
    if (type == XEJIT_U64)
        fprintf(out, "expected:%" PRIu64 " got:%" PRIu64 "\n", expected, got);
    else if (is_integer_type(type))
        fprintf(out, "expected:%" PRId64 " got:%" PRId64 "\n", expected, got);
    else
        fprintf(out, "expected:%.9g got:%.9g range:%.9g..%.9g\n", float_from_bits(expected),
                float_from_bits(got), range.low, range.high);
}

void compare_fused(const FusedProblem *problem, const Expected *expected, int position, const void *elements,
                   FusedTally *tally, FILE *out, int64_t print_limit)
{
    const ExpectedTensor *tensor = &expected->tensors[position];
    xejit_type type = problem->layouts[position].type;
    size_t each = (size_t)element_bytes(type), count = xejit_tensor_bytes(&problem->layouts[position]) / each;
    for (size_t i = 0; i < count; i++) {
        const char *want = (const char *)tensor->elements + i * each,
                   *got = (const char *)elements + i * each;
        Range range = tensor->ranges[i];
        bool may_change = tensor->may_change[i];
        tally->outputs += may_change;
        tally->undecided +=
            may_change && range.high - range.low > 0.02F * (1 + fminf(fabsf(range.low), 1e37F));
        if (memcmp(want, got, each) == 0)
            continue;
        int64_t bits = read_element(type, got);
        if (may_change &&
            (is_integer_type(type) ? is_undecided(range) : range_holds(range, float_from_bits(bits))))
            continue;
        if (tally->errors++ < print_limit) {
            fprintf(out, "[%s + %zu]%s ", problem->tensors[position].name, i,
                    may_change ? "" : " is not stored to:");
            print_mismatch(out, type, read_element(type, want), bits, range);
        }
    }
}
