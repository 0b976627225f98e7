/* Where each value lives: with the host, in a scalar, or in vectors. */
#include "planner/lower/lowering.h"

Extents extents_of(const Graph *graph, Dims dims)
{
    Extents extents = {1, 1};
    for (int dim = 0; dim < graph->dim_count; dim++) {
        const Dimension *dimension = &graph->dimensions[dim];
        if (dims >> dim & 1 && dimension->place != PLACE_THREADS)
            *(dimension->place == PLACE_ROWS ? &extents.rows : &extents.columns) = dimension->extent;
    }
    return extents;
}

static bool is_scalar_function(int function)
{
    return function == XEJIT_FN_ADD || function == XEJIT_FN_SUB || function == XEJIT_FN_MUL ||
           function == XEJIT_FN_MIN || function == XEJIT_FN_MAX || function == PRIMITIVE_DIVIDE_INDEX;
}

void find_scalars(Lowering *lowering)
{
    for (Value value = 1; value < (Value)lowering->graph->count; value++) {
        const Node *node = node_of(lowering->graph, value);
        const Lowered *values = lowering->values;
        bool is_leaf = node->op <= NODE_GROUP || node->op == NODE_LOOP;
        bool is_built_from_scalars =
            values[node->operands[0]].is_scalar &&
            (node->op == NODE_RANGE || (node->op == NODE_MAP && is_scalar_function(node->detail) &&
                                        values[node->operands[1]].is_scalar));
        lowering->values[value].is_scalar =
            node->type == XEJIT_S32 && is_uniform(lowering, value) && (is_leaf || is_built_from_scalars);
    }
}

/* The host computes in 64 bits, and an s32 must wrap as it would on the GPU. */
static Scalar wrapped(Scalar x)
{
    const int64_t half = INT64_C(1) << 31;
    return level_of(x) > LEVEL_LAUNCH ? x : offset_by(modulo(offset_by(x, half), constant(2 * half)), -half);
}

static Scalar combine_scalars(int function, Scalar a, Scalar b)
{
    switch (function) {
    case XEJIT_FN_ADD: return wrapped(plus(a, b));
    case XEJIT_FN_SUB: return wrapped(minus(a, b));
    case XEJIT_FN_MUL: return wrapped(times(a, b));
    case XEJIT_FN_MIN: return smaller(a, b);
    case XEJIT_FN_MAX: return larger(a, b);
    default: return quotient(a, b);
    }
}

static Scalar new_scalar_for(Lowering *lowering, const Node *node)
{
    Generator *gen = lowering->gen;
    switch (node->op) {
    case NODE_CONSTANT: return constant(node->number);
    case NODE_PARAMETER: return parameter(gen, &gen->problem->parameters[node->number]);
    case NODE_INDEX: return lowering->threads[node->detail];
    case NODE_EXTENT: return extent_of(gen, (int)node->number, node->detail);
    case NODE_GROUP: return lowering->groups[node->detail];
    case NODE_LOOP: return new_variable(&gen->pool, LEVEL_THREAD);
    case NODE_RANGE: return scalar_of(lowering, node->operands[0]);
    default: break;
    }
    Scalar a = scalar_of(lowering, node->operands[0]);
    return combine_scalars(node->detail, a, scalar_of(lowering, node->operands[1]));
}

Scalar scalar_of(Lowering *lowering, Value value)
{
    Generator *gen = lowering->gen;
    Lowered *lowered = &lowering->values[value];
    if (!lowered->is_scalar)
        return is_planning(gen) ? new_variable(&gen->pool, LEVEL_THREAD)
                                : scalar_in(gen, with_type(data_of(lowering, value), TYPE_D));
    if (!lowered->has_scalar)
        lowered->scalar = new_scalar_for(lowering, node_of(lowering->graph, value));
    lowered->has_scalar = true;
    return lowered->scalar;
}

static Type type_in_registers(xejit_type type)
{
    return type == XEJIT_BOOL ? TYPE_D : register_type(type);
}

Operand new_data(Lowering *lowering, xejit_type type, int lanes)
{
    Program *program = lowering->gen->program;
    return lanes == 1 ? new_scalar(program, type_in_registers(type))
                      : new_vector(program, type_in_registers(type), lanes);
}

Operand as_scalar(Lowering *lowering, xejit_type type, Operand data)
{
    Operand scalar = new_data(lowering, type, 1);
    emit_mov(lowering->gen->program, 1, scalar, data);
    return scalar;
}

/* An index, or a range whose start is `base`. */
static Operand count_from(Lowering *lowering, const Node *node, Operand base)
{
    Program *program = lowering->gen->program;
    int count = lane_count(extents_of(lowering->graph, node->dims));
    if (count == 1)
        return base;
    Operand indices = new_vector(program, TYPE_D, count);
    emit2(program, OP_ADD, count, indices, with_type(emit_lane_indices(program, count), TYPE_W), base);
    return indices;
}

Operand data_of(Lowering *lowering, Value value)
{
    Generator *gen = lowering->gen;
    const Node *node = node_of(lowering->graph, value);
    Lowered *lowered = &lowering->values[value];
    Type type = type_in_registers(node->type);
    if (lowered->is_scalar)
        return value_of(gen, scalar_of(lowering, value));
    if (node->op == NODE_CONSTANT)
        return immediate(type, (uint32_t)(node->type == XEJIT_BOOL ? -node->number : node->number));
    if (node->op == NODE_PARAMETER) {
        Scalar bits = parameter(gen, &gen->problem->parameters[node->number]);
        return with_type(value_of(gen, node->type == XEJIT_BOOL ? scaled(bits, -1) : bits), type);
    }
    if (lowered->is_exchanging)
        finish_exchanges(lowering);
    if (lowered->load)
        lowered->data = receive_load(lowering, value);
    if (lowered->data.file != FILE_NULL)
        return lowered->data;
    Operand data = node->op == NODE_INDEX   ? count_from(lowering, node, int_immediate(0))
                   : node->op == NODE_RANGE ? count_from(lowering, node, data_of(lowering, node->operands[0]))
                                            : lower_elementwise(lowering, value);
    remember(gen, &lowered->data, data);
    return data;
}

Operand elements_at(Lowering *lowering, Value value, Extents whole, int first)
{
    Operand data = data_of(lowering, value);
    Extents own = extents_of(lowering->graph, dims_of(lowering->graph, value));
    if (lane_count(own) == lane_count(whole) || lane_count(own) == 1)
        return at_lane(data, first);
    return own.rows == 1 ? at_lane(data, first % whole.columns) : lane_of(data, first / whole.columns);
}

int longest_run(const Lowering *lowering, Extents whole, const Value *values, int count)
{
    for (int i = 0; i < count; i++) {
        int lanes = lane_count(extents_of(lowering->graph, dims_of(lowering->graph, values[i])));
        if (lanes > 1 && lanes < lane_count(whole))
            return whole.columns;
    }
    return lane_count(whole);
}

Operand broadcast_to(Lowering *lowering, Value value, Extents whole)
{
    Program *program = lowering->gen->program;
    Operand data = data_of(lowering, value);
    if (data.stride &&
        lane_count(extents_of(lowering->graph, dims_of(lowering->graph, value))) == lane_count(whole))
        return data;
    Operand copy = new_vector(program, data.type, lane_count(whole));
    int run = longest_run(lowering, whole, &value, 1);
    for (int first = 0; first < lane_count(whole); first += run)
        emit_mov(program, run, at_lane(copy, first), elements_at(lowering, value, whole, first));
    return copy;
}
