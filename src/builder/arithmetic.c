/* The builder's values, and what computes them. */
#include "builder/state.h"
#include "emit/eltwise.h"
#include "planner/kernel/tile.h"

xejit_value add_value(xejit_builder *builder, Operand operand, int count, bool is_variable)
{
    if (builder->value_count == builder->value_capacity)
        builder->values =
            job_grow(&builder->job, builder->values, sizeof(BuilderValue), &builder->value_capacity);
    builder->values[builder->value_count++] =
        (BuilderValue){with_stride(operand, count > 1), count, builder->depth,
                       builder->scopes[builder->depth].number, is_variable};
    return (xejit_value){(uint32_t)builder->value_count};
}

BuilderValue find_value(xejit_builder *builder, xejit_value value, const char *role)
{
    DEMAND(builder, value.id && value.id <= (uint32_t)builder->value_count, "%s is no value of this builder",
           role);
    BuilderValue found = builder->values[value.id - 1];
    DEMAND(builder, found.depth <= builder->depth && builder->scopes[found.depth].number == found.scope,
           "%s was made in a loop or branch that has ended: assign it to a variable made outside", role);
    return found;
}

Operand find_single(xejit_builder *builder, xejit_value value, Type type, const char *role)
{
    BuilderValue found = find_value(builder, value, role);
    DEMAND(builder, found.count == 1 && found.operand.type == type, "%s must be a single %s", role,
           type == TYPE_Q ? "address" : "s32");
    return found.operand;
}

Type checked_type(xejit_builder *builder, xejit_type type)
{
    DEMAND(builder, type > XEJIT_TYPE_NONE && type < XEJIT_TF32, "%d is not a tensor's type", (int)type);
    return register_type(type);
}

static Operand new_elements(xejit_builder *builder, Type type, int count)
{
    DEMAND(builder, count >= 1 && count <= MAX_ELEMENTS, "%d elements: expected 1 to %d", count,
           MAX_ELEMENTS);
    return count == 1 ? new_scalar(builder->program, type) : new_vector(builder->program, type, count);
}

/* TF32 is only a name for dpas to read f32 by. */
static Operand plain(Operand operand)
{
    return operand.type == TYPE_TF32 ? with_type(operand, TYPE_F) : operand;
}

Operand in_registers(xejit_builder *builder, BuilderValue value, int alignment)
{
    Operand operand = value.operand;
    if (operand.file == FILE_GRF && builder->program->vregs[operand.vreg].alignment >= alignment &&
        (int)operand.offset % alignment == 0)
        return with_stride(operand, 1);
    Operand copy = new_vector(builder->program, operand.type, value.count);
    convert_elements(builder->program, value.count, plain(copy), plain(operand));
    return copy;
}

xejit_value xejit_build_lanes(xejit_builder *builder, int count)
{
    BUILDING(builder, no_value);
    Operand indices = new_elements(builder, TYPE_D, count);
    emit_mov(builder->program, count, indices, emit_lane_indices(builder->program, count));
    return add_value(builder, indices, count, false);
}

xejit_value xejit_build_int(xejit_builder *builder, int32_t value)
{
    BUILDING(builder, no_value);
    return add_value(builder, int_immediate(value), 1, false);
}

xejit_value xejit_build_float(xejit_builder *builder, float value)
{
    BUILDING(builder, no_value);
    return add_value(builder, float_immediate(value), 1, false);
}

xejit_value xejit_build_variable(xejit_builder *builder, xejit_type type, int count)
{
    BUILDING(builder, no_value);
    Operand variable = new_elements(builder, checked_type(builder, type), count);
    emit_zero(builder->program, variable, (int)builder->program->vregs[variable.vreg].bytes);
    return add_value(builder, variable, count, true);
}

static BuilderValue find_variable(xejit_builder *builder, xejit_value value)
{
    BuilderValue variable = find_value(builder, value, "the target");
    DEMAND(builder, variable.is_variable, "the target must be a variable, or a slice of one");
    return variable;
}

void xejit_build_assign(xejit_builder *builder, xejit_value variable, xejit_value value)
{
    BUILDING(builder, );
    BuilderValue to = find_variable(builder, variable), from = find_value(builder, value, "the value");
    DEMAND(builder, to.operand.type == from.operand.type && (from.count == 1 || from.count == to.count),
           "the value must have the variable's type, and 1 or %d elements", to.count);
    if (from.operand.file == FILE_GRF && from.operand.vreg == to.operand.vreg) {
        Operand copy = new_elements(builder, from.operand.type, from.count);
        convert_elements(builder->program, from.count, copy, from.operand);
        from.operand = copy;
    }
    convert_elements(builder->program, to.count, to.operand, from.operand);
}

xejit_value xejit_build_slice(xejit_builder *builder, xejit_value value, int first, int count)
{
    BUILDING(builder, no_value);
    BuilderValue whole = find_value(builder, value, "the value");
    DEMAND(builder, first >= 0 && count >= 1 && count <= whole.count - first,
           "%d elements from %d on lie outside %d", count, first, whole.count);
    return add_value(builder, at_lane(whole.operand, first), count, whole.is_variable);
}

xejit_value xejit_build_convert(xejit_builder *builder, xejit_value value, xejit_type type)
{
    BUILDING(builder, no_value);
    BuilderValue from = find_value(builder, value, "the value");
    DEMAND(builder, from.operand.type != TYPE_Q, "an address cannot be converted");
    Operand to =
        new_elements(builder, type == XEJIT_TF32 ? TYPE_TF32 : checked_type(builder, type), from.count);
    convert_elements(builder->program, from.count, plain(to), plain(from.operand));
    return add_value(builder, to, from.count, false);
}

static void compare(Program *program, int count, Operand result, Operand left, Condition condition,
                    Operand right)
{
    for (int done = 0; done < count; done += 32) {
        int width = min_int(count - done, 32);
        emit_compare(program, width, FLAG_MASK, at_lane(left, done), condition, at_lane(right, done));
        emit(program, OP_SEL, lanes_where(width, FLAG_MASK), at_lane(result, done), int_immediate(1),
             int_immediate(0), no_operand);
    }
}

/* The post-op functions work in place, on multiples of 16. */
static Operand padded_copy(Program *program, Operand from, int count)
{
    Operand copy = new_vector(program, TYPE_F, (int)round_up(count, 16));
    if (count % 16)
        emit_mov(program, 16, at_lane(copy, count / 16 * 16), float_immediate(1));
    emit_mov(program, count, copy, from);
    return copy;
}

xejit_value xejit_build_compute(xejit_builder *builder, xejit_value left, xejit_operator operation,
                                xejit_value right)
{
    static const Opcode opcodes[] = {
        [XEJIT_PLUS] = OP_ADD, [XEJIT_TIMES] = OP_MUL,      [XEJIT_AND] = OP_AND,        [XEJIT_OR] = OP_OR,
        [XEJIT_XOR] = OP_XOR,  [XEJIT_SHIFT_LEFT] = OP_SHL, [XEJIT_SHIFT_RIGHT] = OP_ASR};
    BUILDING(builder, no_value);
    Program *program = builder->program;
    BuilderValue a = find_value(builder, left, "the left side"),
                 b = find_value(builder, right, "the right side");
    Type type = a.operand.type;
    int count = max_int(a.count, b.count);
    bool takes_floats = operation <= XEJIT_OVER, takes_integers = operation != XEJIT_OVER;
    DEMAND(builder, (unsigned)operation <= XEJIT_SHIFT_RIGHT, "there is no operator %d", (int)operation);
    DEMAND(builder, a.count == b.count || a.count == 1 || b.count == 1, "the sides have %d and %d elements",
           a.count, b.count);
    DEMAND(builder,
           type == TYPE_Q
               ? operation == XEJIT_PLUS && b.operand.type == TYPE_D
               : type == b.operand.type && (type == TYPE_F ? takes_floats : type == TYPE_D && takes_integers),
           "operator %d cannot take %s and %s: convert both to f32 or s32", (int)operation, type_name(type),
           type_name(b.operand.type));
    bool compares = operation == XEJIT_BELOW || operation == XEJIT_EQUAL;
    Operand result = new_elements(builder, compares ? TYPE_D : type, count);
    if (compares) {
        compare(program, count, result, a.operand, operation == XEJIT_BELOW ? CONDITION_LT : CONDITION_EQ,
                b.operand);
    } else if (operation == XEJIT_OVER) {
        result = padded_copy(program, a.operand, count);
        emit_binary(program, XEJIT_DIV, (int)round_up(count, 16), result,
                    padded_copy(program, b.operand, count), FLAG_MASK);
    } else if (operation == XEJIT_LEAST || operation == XEJIT_GREATEST) {
        (operation == XEJIT_LEAST ? emit_min : emit_max)(program, count, result, a.operand, b.operand);
    } else if (operation == XEJIT_MINUS) {
        emit2(program, OP_ADD, count, result, a.operand, negated(b.operand));
    } else {
        emit2(program, opcodes[operation], count, result, a.operand, b.operand);
    }
    return add_value(builder, result, count, false);
}

xejit_value xejit_build_eltwise(xejit_builder *builder, xejit_eltwise function, xejit_value value,
                                float alpha, float beta)
{
    BUILDING(builder, no_value);
    Program *program = builder->program;
    BuilderValue from = find_value(builder, value, "the value");
    DEMAND(builder, (unsigned)function <= XEJIT_HARDSIGMOID, "there is no function %d", (int)function);
    DEMAND(builder, from.operand.type == TYPE_F, "the value must be f32");
    Operand constants[2] = {new_scalar(program, TYPE_F), new_scalar(program, TYPE_F)};
    emit_mov(program, 1, constants[0], float_immediate(alpha));
    emit_mov(program, 1, constants[1], float_immediate(beta));
    Operand result = padded_copy(program, from.operand, from.count);
    emit_eltwise(program, eltwise_variant(function, alpha, beta), (int)round_up(from.count, 16), result,
                 constants[0], constants[1], FLAG_MASK);
    return add_value(builder, result, from.count, false);
}

static void multiply(xejit_builder *builder, xejit_value sums, xejit_value a, xejit_value b, bool is_paired)
{
    const Target *target = builder->program->target;
    BuilderValue sum = find_variable(builder, sums), left = find_value(builder, a, "a"),
                 right = find_value(builder, b, "b");
    Type type = left.operand.type;
    int rows = sum.count / target->simd, bytes = type_bytes(type);
    bool are_bytes = bytes == 1 && type_bytes(right.operand.type) == 1;
    DEMAND(builder, are_bytes || (type == right.operand.type && type_is_float(type) && type != TYPE_F),
           "a and b must be 8-bit integers, or both bf16, f16 or tf32");
    DEMAND(builder, type != TYPE_TF32 || target->has_tf32, "%s has no tf32: use bf16 or f16", target->name);
    DEMAND(builder, sum.operand.type == (are_bytes ? TYPE_D : TYPE_F), "the sums must be %s",
           are_bytes ? "s32" : "f32");
    DEMAND(builder,
           sum.count % target->simd == 0 && rows <= 8 && (int)sum.operand.offset % target->grf_bytes == 0,
           "the sums must be 1 to 8 whole rows of %d", target->simd);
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
