/* The builder's elementwise calls. Each checks its values in the API's words, and the tile IR does the rest.
 */
#include "builder/expression.h"
#include "emit/eltwise.h"
#include "planner/kernel/tile.h"

/* ---- Constants and conversions ---- */

xejit_value xejit_build_int64(xejit_builder *builder, int64_t value)
{
    BUILDING(builder, no_value);
    Expression expression = new_expression(builder, 1, 1);
    return add_value(builder, evaluate(&expression, build_constant(expression.graph, XEJIT_S64, value), 1));
}

/* The IR's casts wrap, so an integer is first brought into the range of the new type. */
static Value clamp_to(Graph *graph, Value value, xejit_type type)
{
    xejit_type from = type_of_value(graph, value);
    int bits = 8 * element_bytes(type) - !is_unsigned_type(type);
    int own_bits = 8 * element_bytes(from) - !is_unsigned_type(from);
    if (bits < own_bits)
        value = build_binary(graph, XEJIT_FN_MIN, value,
                             build_constant(graph, from, (int64_t)(UINT64_MAX >> (64 - bits))));
    if (!is_unsigned_type(from) && (is_unsigned_type(type) || bits < own_bits))
        value = build_binary(graph, XEJIT_FN_MAX, value,
                             build_constant(graph, from, is_unsigned_type(type) ? 0 : INT32_MIN));
    return value;
}

static BuilderValue convert(xejit_builder *builder, BuilderValue from, xejit_type type)
{
    if (is_arithmetic_type(from.type) && is_arithmetic_type(type)) {
        Expression expression = new_expression(builder, from.count, 1);
        Graph *graph = expression.graph;
        Value value = add_input(&expression, from);
        if (type != XEJIT_F32)
            value = from.type == XEJIT_F32 ? build_unary(graph, XEJIT_FN_ROUND, value)
                                           : clamp_to(graph, value, type);
        return evaluate(&expression, build_cast(graph, value, type), from.count);
    }
    /* The IR has no narrow values. They are packed and unpacked as memory's are, by way of f32 or s32. */
    if (from.type >= XEJIT_U32 || type >= XEJIT_U32) {
        xejit_type narrow = type >= XEJIT_U32 ? from.type : type;
        return convert(builder, convert(builder, from, is_integer_type(narrow) ? XEJIT_S32 : XEJIT_F32),
                       type);
    }
    BuilderValue to = new_value(builder, type, from.count);
    convert_elements(builder->program, from.count, plain(to.operand), plain(from.operand));
    return to;
}

xejit_value xejit_build_convert(xejit_builder *builder, xejit_value value, xejit_type type)
{
    BUILDING(builder, no_value);
    BuilderValue from = find_value(builder, value, "the value");
    DEMAND(builder, from.type != ADDRESS, "an address cannot be converted: work on its offset");
    if (type != XEJIT_TF32)
        checked_type(builder, type);
    return add_value(builder, convert(builder, from, type));
}

/* ---- Operators and functions ---- */

/* The count of the result. */
static int common_count(xejit_builder *builder, const char *name, const BuilderValue *values, int value_count)
{
    int count = 1;
    for (int i = 0; i < value_count; i++) {
        DEMAND(builder, count == 1 || values[i].count == 1 || values[i].count == count,
               "%s was given %d elements and %d: expected equal counts, or a single element", name, count,
               values[i].count);
        count = max_int(count, values[i].count);
    }
    return count;
}

/* `types` has a bit for each type that will do. */
static void check_types(xejit_builder *builder, const char *name, unsigned types, const BuilderValue *values,
                        int value_count)
{
    Text taken = {.job = &builder->job};
    for (int i = 0; i < value_count; i++) {
        xejit_type type = values[i].type;
        if (is_arithmetic_type(type) && types >> type & 1)
            continue;
        for (xejit_type other = XEJIT_F32; other <= XEJIT_U64; other++)
            if (is_arithmetic_type(other) && types >> other & 1)
                text_append(&taken, "%s%s",
                            !taken.length        ? ""
                            : types >> other > 1 ? ", "
                                                 : " or ",
                            name_of_type(other));
        job_fail(&builder->job, XEJIT_INVALID_ARGUMENT, "%s takes %s, not %s: %s", name, taken.chars,
                 name_of_type(type), type == ADDRESS ? "work on its offset" : "convert it first");
    }
    for (int i = 1; i < value_count; i++)
        DEMAND(builder, values[i].type == values[0].type,
               "%s was given %s and %s: convert one to the other's type", name, name_of_type(values[0].type),
               name_of_type(values[i].type));
}

typedef struct Operator {
    const char *name;
    int of_floats, of_integers; /* functions of the IR; the second says which types will do */
} Operator;

static const Operator operators[] = {
    [XEJIT_PLUS] = {"XEJIT_PLUS", XEJIT_FN_ADD, XEJIT_FN_ADD},
    [XEJIT_MINUS] = {"XEJIT_MINUS", XEJIT_FN_SUB, XEJIT_FN_SUB},
    [XEJIT_TIMES] = {"XEJIT_TIMES", XEJIT_FN_MUL, XEJIT_FN_MUL},
    [XEJIT_LEAST] = {"XEJIT_LEAST", PRIMITIVE_MIN_NUMBER, XEJIT_FN_MIN},
    [XEJIT_GREATEST] = {"XEJIT_GREATEST", PRIMITIVE_MAX_NUMBER, XEJIT_FN_MAX},
    [XEJIT_BELOW] = {"XEJIT_BELOW", XEJIT_FN_LT, XEJIT_FN_LT},
    [XEJIT_EQUAL] = {"XEJIT_EQUAL", XEJIT_FN_EQ, XEJIT_FN_EQ},
    [XEJIT_OVER] = {"XEJIT_OVER", XEJIT_FN_DIV, XEJIT_FN_TRUNC_DIV},
    [XEJIT_AND] = {"XEJIT_AND", XEJIT_FN_AND, XEJIT_FN_AND},
    [XEJIT_OR] = {"XEJIT_OR", XEJIT_FN_OR, XEJIT_FN_OR},
    [XEJIT_XOR] = {"XEJIT_XOR", XEJIT_FN_XOR, XEJIT_FN_XOR},
    [XEJIT_SHIFT_LEFT] = {"XEJIT_SHIFT_LEFT", XEJIT_FN_SHIFT_LEFT, XEJIT_FN_SHIFT_LEFT},
    [XEJIT_SHIFT_RIGHT] = {"XEJIT_SHIFT_RIGHT", XEJIT_FN_SHIFT_RIGHT, XEJIT_FN_SHIFT_RIGHT}};

static Value shift_modulo_width(Graph *graph, int function, Value bits, Value distance)
{
    xejit_type type = type_of_value(graph, bits);
    if (element_bytes(type) == 4)
        return build_binary(graph,
                            function == XEJIT_FN_SHIFT_LEFT ? PRIMITIVE_SHIFT_LEFT : PRIMITIVE_SHIFT_RIGHT,
                            bits, distance);
    return build_binary(graph, function, bits,
                        build_binary(graph, XEJIT_FN_AND, distance, build_constant(graph, type, 63)));
}

xejit_value xejit_build_compute(xejit_builder *builder, xejit_value left, xejit_operator operation,
                                xejit_value right)
{
    BUILDING(builder, no_value);
    BuilderValue sides[2] = {find_value(builder, left, "the left side")};
    sides[1] = find_value(builder, right, "the right side");
    DEMAND(builder, (unsigned)operation < COUNT_OF(operators),
           "there is no operator %d: expected XEJIT_PLUS to XEJIT_SHIFT_RIGHT", (int)operation);
    const Operator *known = &operators[operation];
    int count = common_count(builder, known->name, sides, 2);
    if (sides[0].type == ADDRESS || sides[1].type == ADDRESS) {
        DEMAND(builder, operation == XEJIT_PLUS && (sides[1].type == XEJIT_S32 || sides[1].type == XEJIT_S64),
               "%s was given %s and %s: an address only takes XEJIT_PLUS, with s32 or s64 bytes on the right",
               known->name, name_of_type(sides[0].type), name_of_type(sides[1].type));
        return add_value(builder, offset_address(builder, sides[0], sides[1], count));
    }
    check_types(builder, known->name, functions[known->of_integers].types, sides, 2);
    Expression expression = new_expression(builder, count, 1);
    Value a = add_input(&expression, sides[0]), b = add_input(&expression, sides[1]);
    int function = sides[0].type == XEJIT_F32 ? known->of_floats : known->of_integers;
    Value result = operation >= XEJIT_SHIFT_LEFT ? shift_modulo_width(expression.graph, function, a, b)
                                                 : build_binary(expression.graph, function, a, b);
    return add_value(builder, evaluate(&expression, result, count));
}

static xejit_value apply_function(xejit_builder *builder, xejit_function function, const char *name,
                                  const xejit_value *operands, int operand_count)
{
    static const char *const roles[2][3] = {{"a", "b", "c"},
                                            {"the condition", "the first choice", "the second choice"}};
    bool selects = function == XEJIT_FN_WHERE;
    BuilderValue values[3] = {0};
    for (int i = 0; i < operand_count; i++)
        values[i] = find_value(builder, operands[i], roles[selects][i]);
    DEMAND(builder, !selects || values[0].type == XEJIT_S32,
           "the condition is %s: expected s32, as a comparison gives", name_of_type(values[0].type));
    check_types(builder, name, functions[function].types, values + selects, operand_count - selects);
    int count = common_count(builder, name, values, operand_count);
    Expression expression = new_expression(builder, count, 1);
    Value in[3] = {0};
    for (int i = 0; i < operand_count; i++)
        in[i] = i < selects ? add_condition(&expression, values[i]) : add_input(&expression, values[i]);
    return add_value(
        builder, evaluate(&expression, build_map(expression.graph, function, in[0], in[1], in[2]), count));
}

static xejit_value call_function(xejit_builder *builder, xejit_function function, const xejit_value *operands,
                                 int operand_count)
{
    static const char *const calls[] = {NULL, "xejit_build_unary", "xejit_build_binary",
                                        "xejit_build_ternary"};
    DEMAND(builder, (unsigned)function < XEJIT_FN_COUNT,
           "there is no function %d: expected an XEJIT_FN_ constant", (int)function);
    const Function *known = &functions[function];
    DEMAND(builder, known->operand_count == operand_count, "%s needs %s", known->name,
           calls[known->operand_count]);
    return apply_function(builder, function, known->name, operands, operand_count);
}

xejit_value xejit_build_unary(xejit_builder *builder, xejit_function function, xejit_value a)
{
    BUILDING(builder, no_value);
    return call_function(builder, function, &a, 1);
}

xejit_value xejit_build_binary(xejit_builder *builder, xejit_function function, xejit_value a, xejit_value b)
{
    BUILDING(builder, no_value);
    return call_function(builder, function, (xejit_value[]){a, b}, 2);
}

xejit_value xejit_build_ternary(xejit_builder *builder, xejit_function function, xejit_value a, xejit_value b,
                                xejit_value c)
{
    BUILDING(builder, no_value);
    return call_function(builder, function, (xejit_value[]){a, b, c}, 3);
}

xejit_value xejit_build_select(xejit_builder *builder, xejit_value condition, xejit_value yes, xejit_value no)
{
    BUILDING(builder, no_value);
    return apply_function(builder, XEJIT_FN_WHERE, "select", (xejit_value[]){condition, yes, no}, 3);
}

/* A post-op's recipe reads alpha and beta from registers. */
static Value add_coefficient(Expression *expression, float coefficient)
{
    BuilderValue held = new_value(expression->builder, XEJIT_F32, 1);
    emit_mov(expression->builder->program, 1, held.operand, float_immediate(coefficient));
    return add_input(expression, held);
}

xejit_value xejit_build_eltwise(xejit_builder *builder, xejit_eltwise function, xejit_value value,
                                float alpha, float beta)
{
    BUILDING(builder, no_value);
    BuilderValue from = find_value(builder, value, "the value");
    DEMAND(builder, (unsigned)function <= XEJIT_HARDSIGMOID,
           "there is no function %d: expected XEJIT_RELU to XEJIT_HARDSIGMOID", (int)function);
    check_types(builder, eltwise_name(function), 1 << XEJIT_F32, &from, 1);
    int variant = eltwise_variant(function, alpha, beta);
    Expression expression = new_expression(builder, from.count, 1);
    Value x = add_input(&expression, from);
    Value first = eltwise_uses_alpha(variant) ? add_coefficient(&expression, alpha) : 0;
    Value second = eltwise_uses_beta(variant) ? add_coefficient(&expression, beta) : 0;
    return add_value(
        builder,
        evaluate(&expression, build_eltwise(expression.graph, variant, x, first, second), from.count));
}
