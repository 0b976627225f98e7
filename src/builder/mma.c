/* The builder's matrix products. */
#include "builder/state.h"

static void multiply(xejit_builder *builder, xejit_value sums, xejit_value a, xejit_value b, bool is_paired)
{
    const Target *target = builder->program->target;
    BuilderValue sum = find_variable(builder, sums, "the sums"), left = find_value(builder, a, "a"),
                 right = find_value(builder, b, "b");
    Type type = left.operand.type;
    int rows = sum.count / target->simd, bytes = type_bytes(type);
    bool are_bytes = bytes == 1 && type_bytes(right.operand.type) == 1;
    DEMAND(builder, are_bytes || (type == right.operand.type && type_is_float(type) && type != TYPE_F),
           "a is %s and b is %s: expected 8-bit integers, or both bf16, f16 or tf32", name_of_type(left.type),
           name_of_type(right.type));
    DEMAND(builder, type != TYPE_TF32 || target->has_tf32, "%s has no tf32: use bf16 or f16", target->name);
    DEMAND(builder, sum.operand.type == (are_bytes ? TYPE_D : TYPE_F),
           "the sums are %s: expected %s for products of %s", name_of_type(sum.type),
           are_bytes ? "s32" : "f32", name_of_type(left.type));
    DEMAND(builder, sum.count % target->simd == 0 && rows <= 8,
           "there are %d sums: expected 1 to 8 whole rows of %d", sum.count, target->simd);
    DEMAND(builder, (int)sum.operand.offset % target->grf_bytes == 0,
           "the sums start at element %d of their variable: expected a multiple of %d",
           (int)sum.operand.offset / 4, target->simd);
    DEMAND(builder, rows == 8 || !is_paired, "a pair makes 8 rows of sums, not %d", rows);
    int own_rows = is_paired ? rows / 2 : rows;
    DEMAND(builder, left.count * bytes == own_rows * 32 && right.count * bytes == 8 * target->grf_bytes,
           "for %d rows, a must have %d elements and b %d, not %d and %d", rows, own_rows * 32 / bytes,
           8 * target->grf_bytes / bytes, left.count, right.count);
    Operand weights = in_registers(builder, right, target->grf_bytes);
    Operand factors = in_registers(builder, left, target->grf_bytes);
    if (is_paired)
        emit_dpasw(builder->program, sum.operand, sum.operand, weights, factors);
    else
        emit_dpas(builder->program, rows, sum.operand, sum.operand, weights, factors);
}

void xejit_build_mma(xejit_builder *builder, xejit_value sums, xejit_value a, xejit_value b)
{
    BUILDING(builder, );
    multiply(builder, sums, a, b, false);
}

void xejit_build_pair_mma(xejit_builder *builder, xejit_value sums, xejit_value a, xejit_value b)
{
    BUILDING(builder, );
    const Target *target = builder->program->target;
    DEMAND(builder, target->fuses_eus, "%s has no pairs of threads: use xejit_build_mma", target->name);
    DEMAND(builder, builder->shape.threads % 2 == 0, "%d threads do not make pairs", builder->shape.threads);
    builder->needs_pairs = true;
    multiply(builder, sums, a, b, true);
}
