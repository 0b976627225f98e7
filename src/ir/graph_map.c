/* Elementwise nodes: their types are checked, and they fold. Floats are not folded, because the GPU may round
 * a function otherwise than the host does. */
#include "ir/expand.h"

static xejit_type check_operands(const Graph *graph, int function, const Value operands[3])
{
    Job *job = graph->job;
    const Function *known = &functions[function];
    for (int i = 0; i < 3; i++)
        if ((operands[i] != 0) != (i < known->operand_count))
            job_fail(job, XEJIT_INVALID_ARGUMENT, "%s takes %d operand(s), and operand %d is %s", known->name,
                     known->operand_count, i, operands[i] ? "given" : "no value");
    int first = function == XEJIT_FN_WHERE;
    if (first && type_of_value(graph, operands[0]) != XEJIT_BOOL)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "the condition of `where` is %s: expected a bool",
                 element_type_names[type_of_value(graph, operands[0])]);
    xejit_type type = type_of_value(graph, operands[first]);
    for (int i = first + 1; i < 3 && operands[i]; i++)
        if (type_of_value(graph, operands[i]) != type)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "%s was given %s and %s: cast one to the other's type",
                     known->name, element_type_names[type],
                     element_type_names[type_of_value(graph, operands[i])]);
    if (!(known->types >> type & 1))
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s cannot take %s: cast it first", known->name,
                 element_type_names[type]);
    return type;
}

static bool commutes(int function)
{
    return function == XEJIT_FN_ADD || function == XEJIT_FN_MUL || function == XEJIT_FN_AND ||
           function == XEJIT_FN_OR || function == XEJIT_FN_XOR || function == PRIMITIVE_MULTIPLY_HIGH;
}

/* What `a function bits` is without computing it, or 0. */
static Value fold_with_constant(Graph *graph, int function, Value a, Value b, int64_t bits)
{
    xejit_type type = type_of_value(graph, a);
    bool is_all_ones = bits == wrap_to(type, -1);
    switch (function) {
    case XEJIT_FN_ADD:
    case XEJIT_FN_SUB:
    case XEJIT_FN_XOR:
    case XEJIT_FN_SHIFT_LEFT:
    case XEJIT_FN_SHIFT_RIGHT:
    case PRIMITIVE_SHIFT_LEFT:
    case PRIMITIVE_SHIFT_RIGHT: return bits == 0 ? a : 0;
    case XEJIT_FN_MUL: return bits == 1 ? a : bits == 0 ? b : 0;
    case PRIMITIVE_MULTIPLY_HIGH: return bits == 0 || bits == 1 ? build_constant(graph, type, 0) : 0;
    case XEJIT_FN_FLOOR_DIV:
    case XEJIT_FN_TRUNC_DIV:
    case PRIMITIVE_DIVIDE_INDEX: return bits == 1 ? a : 0;
    case XEJIT_FN_AND: return is_all_ones ? a : bits == 0 ? b : 0;
    case XEJIT_FN_OR: return bits == 0 ? a : is_all_ones ? b : 0;
    case XEJIT_FN_LT:
    case XEJIT_FN_GE:
        return bits == 0 && is_unsigned_type(type)
                   ? build_constant(graph, XEJIT_BOOL, function == XEJIT_FN_GE)
                   : 0;
    default: return 0;
    }
}

static Value fold(Graph *graph, int function, xejit_type type, Value a, Value b, Value c)
{
    int64_t x, y;
    bool is_a_constant = integer_in(graph, a, &x), is_b_constant = integer_in(graph, b, &y);
    if (function == XEJIT_FN_WHERE)
        return is_a_constant ? (x ? b : c) : b == c ? b : 0;
    if (!is_integer_type(type) || (function >= XEJIT_FN_RANDOM_BITS && function < XEJIT_FN_COUNT))
        return 0;
    if (is_a_constant && (is_b_constant || !b))
        return build_constant(graph, functions[function].result ? functions[function].result : type,
                              evaluate_integers(function, type, x, y));
    if (a == b && (function == XEJIT_FN_AND || function == XEJIT_FN_OR))
        return a;
    if (a == b && function >= XEJIT_FN_EQ && function <= XEJIT_FN_GE)
        return build_constant(graph, XEJIT_BOOL, evaluate_integers(function, type, 0, 0));
    if (a == b && (function == XEJIT_FN_SUB || function == XEJIT_FN_XOR))
        return build_constant(graph, type, 0);
    if (is_a_constant && x == 0 && function >= PRIMITIVE_SHIFT_LEFT && function <= PRIMITIVE_DIVIDE_INDEX)
        return a;
    return is_b_constant ? fold_with_constant(graph, function, a, b, y) : 0;
}

Value build_map(Graph *graph, int function, Value a, Value b, Value c)
{
    xejit_type type = check_operands(graph, function, (Value[]){a, b, c});
    int64_t bits;
    if (commutes(function) && integer_in(graph, a, &bits) && !integer_in(graph, b, &bits)) {
        Value constant = a;
        a = b;
        b = constant;
    }
    Value known = fold(graph, function, type, a, b, c);
    if (!known && graph->is_primitive)
        known = expand_map(graph, function, a, b, c);
    if (known)
        return known;
    return append_node(
        graph, (Node){.op = NODE_MAP,
                      .type = (uint8_t)(functions[function].result ? functions[function].result : type),
                      .detail = (uint8_t)function,
                      .dims = dims_of(graph, a) | dims_of(graph, b) | dims_of(graph, c),
                      .operands = {a, b, c}});
}

static void check_cast(const Graph *graph, Value value, xejit_type type)
{
    if (!value)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT, "a cast or a store was given no value");
    if (!is_tensor_type(type))
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT, "a cast to type %d: expected a tensor's type",
                 (int)type);
}

Value build_cast(Graph *graph, Value value, xejit_type type)
{
    check_cast(graph, value, type);
    xejit_type from = type_of_value(graph, value);
    int64_t bits;
    if (from == type)
        return value;
    if (constant_in(graph, value, &bits) && is_integer_type(from) && is_integer_type(type))
        return build_constant(graph, value_type(type), type == XEJIT_BOOL ? bits != 0 : wrap_to(type, bits));
    Value expanded = graph->is_primitive ? expand_cast(graph, value, type) : 0;
    if (expanded)
        return expanded;
    return append_node(graph, (Node){.op = NODE_CAST,
                                     .type = (uint8_t)value_type(type),
                                     .detail = (uint8_t)type,
                                     .dims = dims_of(graph, value),
                                     .operands = {value}});
}

Value build_bitcast(Graph *graph, Value value, xejit_type type)
{
    check_cast(graph, value, type);
    Node from = *node_of(graph, value);
    if (element_bytes(from.type) != element_bytes(type) || element_bytes(type) < 4)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT, "a bitcast from %s to %s: both must have 32 bits, or 64",
                 element_type_names[from.type], element_type_names[type]);
    if (from.type == type)
        return value;
    if (from.op == NODE_CONSTANT)
        return build_constant(graph, type, from.number);
    if (from.op == NODE_BITCAST)
        return build_bitcast(graph, from.operands[0], type);
    if (from.op == NODE_MAP && from.detail == PRIMITIVE_PAIR)
        return build_pair(graph, type, from.operands[0], from.operands[1]);
    return append_node(
        graph, (Node){.op = NODE_BITCAST, .type = (uint8_t)type, .dims = from.dims, .operands = {value}});
}

Value build_eltwise(Graph *graph, int variant, Value x, Value alpha, Value beta)
{
    return append_node(graph, (Node){.op = NODE_ELTWISE,
                                     .type = XEJIT_F32,
                                     .detail = (uint8_t)variant,
                                     .dims = dims_of(graph, x),
                                     .operands = {x, alpha, beta}});
}

Value build_pair(Graph *graph, xejit_type type, Value low, Value high)
{
    check_operands(graph, PRIMITIVE_PAIR, (Value[]){low, high, 0});
    return append_node(graph, (Node){.op = NODE_MAP,
                                     .type = (uint8_t)type,
                                     .detail = PRIMITIVE_PAIR,
                                     .dims = dims_of(graph, low) | dims_of(graph, high),
                                     .operands = {low, high}});
}

/* Every 64-bit value of a primitive graph is a pair. */
Value build_half(Graph *graph, Value value, bool is_high)
{
    return node_of(graph, value)->operands[is_high];
}
