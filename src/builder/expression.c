#include "builder/expression.h"

#include "ir/expand.h"
#include "planner/lower/lower.h"

enum { PIECE_LANES = 32, SLM_ALIGNMENT = 64 };

Expression new_expression(xejit_builder *builder, int count, int threads)
{
    Graph *graph = new_graph(&builder->job, true);
    graph->dim_count = 2;
    graph->dimensions[DIM_LANES] = (Dimension){count, PLACE_COLUMNS};
    graph->dimensions[DIM_THREADS] = (Dimension){threads, PLACE_THREADS};
    return (Expression){.builder = builder, .graph = graph};
}

static bool is_wide(BuilderValue value)
{
    return element_bytes(value.type) == 8;
}

/* A 64-bit value lies as it does in memory, and the IR takes its halves apart. */
static Operand half_of(Operand qwords, int half)
{
    return with_stride(at_byte(with_type(qwords, TYPE_UD), 4 * half), 2 * qwords.stride);
}

/* Input i is load 2i, and its high half is load 2i + 1. */
Value add_input(Expression *expression, BuilderValue value)
{
    Graph *graph = expression->graph;
    if (value.operand.file == FILE_IMMEDIATE || value.is_wide_constant)
        return build_constant(graph, value.type, value.is_wide_constant ? value.bits : value.operand.bits);
    int number = 2 * expression->input_count;
    expression->inputs[expression->input_count++] = value;
    Dims dims =
        (Dims)((value.count > 1) << DIM_LANES | (graph->dimensions[DIM_THREADS].extent > 1) << DIM_THREADS);
    if (!is_wide(value))
        return build_input(graph, number, value.type, dims);
    Value low = build_input(graph, number, XEJIT_U32, dims);
    return build_pair(graph, value.type, low, build_input(graph, number + 1, XEJIT_U32, dims));
}

Value add_condition(Expression *expression, BuilderValue value)
{
    return build_cast(expression->graph, add_input(expression, value), XEJIT_BOOL);
}

static int lanes_of(const Expression *expression, const Node *node)
{
    return node->dims >> DIM_LANES & 1 ? expression->graph->dimensions[DIM_LANES].extent : 1;
}

static Operand supply_input(void *context, const Node *load)
{
    const Expression *expression = context;
    BuilderValue input = expression->inputs[load->number / 2];
    Operand data = at_lane(input.operand, expression->first);
    if (!is_wide(input))
        return data;
    int count = lanes_of(expression, load);
    Operand packed = new_value(expression->builder, XEJIT_U32, count).operand;
    emit_mov(expression->builder->program, count, packed, half_of(data, (int)(load->number % 2)));
    return packed;
}

static bool is_in_variable(const Expression *expression, Operand data)
{
    for (int i = 0; i < expression->input_count; i++)
        if (expression->inputs[i].is_variable && data.file == FILE_GRF &&
            data.vreg == expression->inputs[i].operand.vreg)
            return true;
    return false;
}

/* `x + 0` folds to x itself, and must not change when a variable x does. */
static void take_output(void *context, const Node *store, Operand data)
{
    Expression *expression = context;
    BuilderValue *result = &expression->result;
    int count = lanes_of(expression, store);
    if (count == result->count && !is_wide(*result) && !is_in_variable(expression, data)) {
        result->operand = with_stride(with_type(data, register_type(result->type)), count > 1);
        return;
    }
    if (result->operand.file == FILE_NULL)
        result->operand = new_value(expression->builder, result->type, result->count).operand;
    Operand to = at_lane(result->operand, expression->first);
    emit_mov(expression->builder->program, count,
             is_wide(*result) ? half_of(to, (int)store->number) : with_type(to, TYPE_UD),
             with_type(data, TYPE_UD));
}

/* Nothing spills, so a function of several steps goes piece by piece, which keeps its temporaries short. */
static int lanes_at_once(const Expression *expression)
{
    const Graph *graph = expression->graph;
    int count = graph->dimensions[DIM_LANES].extent, steps = 0;
    bool selects = false;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        if (node->op == NODE_REDUCE)
            return count;
        steps += (node->op == NODE_MAP || node->op == NODE_CAST) && node->type != XEJIT_BOOL;
        selects |= node->type == XEJIT_BOOL;
    }
    if (steps <= 1 && (!selects || count % PIECE_LANES == 0))
        return count;
    return min_int(count, 2 * expression->builder->program->target->simd);
}

BuilderValue evaluate(Expression *expression, Value value, int count)
{
    xejit_builder *builder = expression->builder;
    Graph *graph = expression->graph;
    if (type_of_value(graph, value) == XEJIT_BOOL)
        value = build_cast(graph, value, XEJIT_S32);
    BuilderValue *result = &expression->result;
    *result = value_in(no_operand, type_of_value(graph, value), count);
    result->is_wide_constant = is_wide(*result) && count == 1 && integer_in(graph, value, &result->bits);
    for (int half = 0; half <= is_wide(*result); half++)
        build_output(graph, half, is_wide(*result) ? build_half(graph, value, half) : value,
                     (Dims)((count > 1) << DIM_LANES));

    Program *program = builder->program;
    Generator gen = {
        .job = &builder->job, .target = program->target, .pool.job = &builder->job, .program = program};
    Embedding embedding = {expression, supply_input, take_output,
                           .threads[DIM_THREADS] =
                               scalar_leaf(&gen.pool, SCALAR_THREAD_ID, 0, LEVEL_THREAD, 0),
                           .slm_start = (int)round_up(builder->shape.slm_bytes, SLM_ALIGNMENT)};
    int total = graph->dimensions[DIM_LANES].extent, piece = lanes_at_once(expression);
    for (; expression->first < total; expression->first += piece) {
        graph->dimensions[DIM_LANES].extent = min_int(piece, total - expression->first);
        lower_embedded(&gen, graph, &embedding);
    }
    return *result;
}
