/* The builder's reductions. The IR reduces a power of two of elements, and the builder's values have any
 * count. */
#include "builder/expression.h"
#include "planner/kernel/tile.h"

static BuilderValue find_reduced(xejit_builder *builder, xejit_reduction reduction, xejit_value value)
{
    static const char known[] = "XEJIT_REDUCE_SUM, _PRODUCT, _MIN, _MAX or _ANY";
    BuilderValue found = find_value(builder, value, "the value");
    DEMAND(builder, (unsigned)reduction < XEJIT_REDUCE_COUNT, "there is no reduction %d: expected %s",
           (int)reduction, known);
    const char *name = reduction_names[reduction], *type = name_of_type(found.type);
    DEMAND(builder, reduction <= XEJIT_REDUCE_MAX || reduction == XEJIT_REDUCE_ANY,
           "%s is only for fused kernels: expected %s", name, known);
    DEMAND(builder, reduction != XEJIT_REDUCE_ANY || found.type == XEJIT_S32,
           "any takes s32 conditions, not %s", type);
    DEMAND(builder,
           reduction != XEJIT_REDUCE_PRODUCT ||
               (is_arithmetic_type(found.type) && element_bytes(found.type) == 4),
           "product takes f32, s32 or u32, not %s", type);
    DEMAND(builder, is_arithmetic_type(found.type), "%s takes f32, s32, u32, s64 or u64, not %s", name, type);
    return found;
}

static BuilderValue reduce_along(xejit_builder *builder, xejit_reduction reduction, BuilderValue value,
                                 int dim)
{
    Expression expression =
        new_expression(builder, value.count, dim == DIM_THREADS ? builder->shape.threads : 1);
    Value input =
        reduction == XEJIT_REDUCE_ANY ? add_condition(&expression, value) : add_input(&expression, value);
    return evaluate(&expression, build_reduce(expression.graph, reduction, input, (Dims)(1 << dim)),
                    dim == DIM_THREADS ? value.count : 1);
}

static BuilderValue reduce_lanes(xejit_builder *builder, xejit_reduction reduction, BuilderValue value)
{
    static const int combiners[] = {[XEJIT_REDUCE_SUM] = XEJIT_FN_ADD,
                                    [XEJIT_REDUCE_PRODUCT] = XEJIT_FN_MUL,
                                    [XEJIT_REDUCE_MIN] = XEJIT_FN_MIN,
                                    [XEJIT_REDUCE_MAX] = XEJIT_FN_MAX,
                                    [XEJIT_REDUCE_ANY] = XEJIT_FN_OR};
    int count = floor_power_of_two(value.count);
    BuilderValue head = reduce_along(builder, reduction, slice_of(value, 0, count), DIM_LANES);
    if (count == value.count)
        return head;
    BuilderValue tail = reduce_lanes(builder, reduction, slice_of(value, count, value.count - count));
    Expression expression = new_expression(builder, 1, 1);
    Value a = add_input(&expression, head), b = add_input(&expression, tail);
    return evaluate(&expression, build_binary(expression.graph, combiners[reduction], a, b), 1);
}

xejit_value xejit_build_reduce(xejit_builder *builder, xejit_reduction reduction, xejit_value value)
{
    BUILDING(builder, no_value);
    return add_value(builder, reduce_lanes(builder, reduction, find_reduced(builder, reduction, value)));
}

xejit_value xejit_build_reduce_threads(xejit_builder *builder, xejit_reduction reduction, xejit_value value)
{
    BUILDING(builder, no_value);
    Program *program = builder->program;
    BuilderValue own = find_reduced(builder, reduction, value);
    /* The copy also starts on a register, as a message to SLM needs. */
    BuilderValue padded = new_value(builder, own.type, floor_power_of_two(2 * own.count - 1));
    if (padded.count > own.count)
        emit_zero(program, padded.operand, padded.count * element_bytes(own.type));
    convert_elements(program, own.count, padded.operand, own.operand);
    BuilderValue total = reduce_along(builder, reduction, padded, DIM_THREADS);
    DEMAND(builder, program->interface.slm_bytes <= program->target->slm_bytes,
           "%s from each of %d threads bring the kernel's SLM to %d bytes, and %s has %d: reduce fewer "
           "elements, or lower slm_bytes",
           describe(builder, own), builder->shape.threads, program->interface.slm_bytes,
           program->target->name, program->target->slm_bytes);
    return add_value(builder, slice_of(total, 0, own.count));
}
