#include "formula.h"

void begin_formula(Formula *formula)
{
    *formula = (Formula){0};
    formula->graph = new_graph(&formula->job, true);
}

Value add_input(Formula *formula, xejit_type type)
{
    Graph *graph = formula->graph;
    if (element_bytes(type) < 8)
        return formula->inputs[formula->input_count++] = build_parameter(graph, type);
    Value low = build_parameter(graph, XEJIT_U32), high = build_parameter(graph, XEJIT_U32);
    return formula->inputs[formula->input_count++] = build_pair(graph, type, low, high);
}

/* The list at the top of ir/function.h. */
static bool is_primitive_function(int function, xejit_type type)
{
    bool is_comparison = function >= XEJIT_FN_EQ && function <= XEJIT_FN_GE;
    bool is_bitwise = function >= XEJIT_FN_NOT && function <= XEJIT_FN_XOR;
    bool is_arithmetic = function == XEJIT_FN_NEG || (function >= XEJIT_FN_ADD && function <= XEJIT_FN_MUL);
    if (function == XEJIT_FN_WHERE || function >= XEJIT_FN_COUNT)
        return true;
    if (type == XEJIT_BOOL)
        return is_bitwise;
    if (type == XEJIT_F32)
        return is_arithmetic || is_comparison || function == XEJIT_FN_ABS || function == XEJIT_FN_FMA ||
               function == XEJIT_FN_FLOOR || function == XEJIT_FN_ROUND;
    return is_arithmetic || is_comparison || is_bitwise || function == XEJIT_FN_MIN ||
           function == XEJIT_FN_MAX;
}

bool is_primitive_node(const Graph *graph, const Node *node)
{
    xejit_type from = type_of_value(graph, node->operands[0]);
    if (node->type == XEJIT_S64 || node->type == XEJIT_U64 || from == XEJIT_S64 || from == XEJIT_U64)
        return false;
    switch (node->op) {
    case NODE_MAP: return is_primitive_function(node->detail, from);
    case NODE_CAST:
        return node->detail == XEJIT_F16 || node->detail == XEJIT_BF16
                   ? from == XEJIT_F32
                   : from != XEJIT_BOOL && element_bytes(node->detail) == 4;
    case NODE_REDUCE: return node->detail <= (from == XEJIT_F32 ? XEJIT_REDUCE_PRODUCT : XEJIT_REDUCE_MAX);
    default: return true;
    }
}

static bool is_pair(const Formula *formula, Value value)
{
    const Node *node = node_of(formula->graph, value);
    return node->op == NODE_MAP && node->detail == PRIMITIVE_PAIR;
}

void end_formula(Formula *formula, Value result)
{
    const Graph *graph = formula->graph;
    bool *is_live = JOB_NEW(&formula->job, bool, graph->count);
    formula->result = result;
    formula->steps = JOB_NEW(&formula->job, Value, graph->count);
    formula->values = JOB_NEW(&formula->job, int64_t, graph->count);
    is_live[result] = true;
    for (Value value = result; value > 0; value--)
        for (int i = 0; i < 3 && is_live[value]; i++)
            is_live[node_of(graph, value)->operands[i]] = true;
    for (Value value = 1; value <= result; value++) {
        const Node *node = node_of(graph, value);
        if (!is_live[value] || node->op == NODE_PARAMETER || (value == result && is_pair(formula, value)) ||
            constant_in(graph, value, &formula->values[value]))
            continue;
        if (!is_primitive_node(graph, node))
            ck_abort_msg("node %u, of kind %d and detail %d, is not primitive", value, node->op,
                         node->detail);
        formula->steps[formula->step_count++] = value;
    }
}

int64_t run_formula(Formula *formula, const int64_t *inputs, const int *rough_ulps)
{
    const Graph *graph = formula->graph;
    int64_t *values = formula->values;
    for (int i = 0; i < formula->input_count; i++) {
        Value input = formula->inputs[i];
        values[input] = inputs[i];
        for (int half = 0; half < 2 && is_pair(formula, input); half++)
            values[node_of(graph, input)->operands[half]] = wrap_to(XEJIT_U32, inputs[i] >> 32 * half);
    }
    int rough_count = 0;
    for (int i = 0; i < formula->step_count; i++) {
        const Node *node = node_of(graph, formula->steps[i]);
        int64_t operands[3] = {values[node->operands[0]], values[node->operands[1]],
                               values[node->operands[2]]};
        bool is_map = node->op == NODE_MAP;
        if (is_map && node->detail == PRIMITIVE_DIVIDE_INDEX && (operands[0] < 0 || operands[1] <= 0))
            ck_abort_msg("divide_index was given %lld and %lld", (long long)operands[0],
                         (long long)operands[1]);
        bool is_rough = is_map && node->detail >= PRIMITIVE_RECIPROCAL && node->detail <= PRIMITIVE_LOG2;
        int ulps = is_rough && rough_ulps ? rough_ulps[rough_count++ % ROUGH_PATTERN] : 0;
        values[formula->steps[i]] = evaluate_node(graph, node, operands, ulps);
    }
    if (!is_pair(formula, formula->result))
        return values[formula->result];
    const Value *halves = node_of(graph, formula->result)->operands;
    return evaluate_map(PRIMITIVE_PAIR, XEJIT_U32, values[halves[0]], values[halves[1]], 0);
}

void release_formula(Formula *formula)
{
    job_release(&formula->job);
}

void draw_rough_ulps(Random *random, int limit, int rough_ulps[ROUGH_PATTERN])
{
    for (int i = 0; i < ROUGH_PATTERN; i++)
        rough_ulps[i] = RANDOM_OF(random, -limit, limit, random_below(random, 2 * limit + 1) - limit);
}
