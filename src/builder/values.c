/* The builder's values: their registers, their scopes, and the calls that only move them. */
#include "builder/state.h"
#include "planner/kernel/tile.h"

const char *name_of_type(xejit_type type)
{
    return type == ADDRESS ? "an address" : element_type_names[type];
}

const char *describe(xejit_builder *builder, BuilderValue value)
{
    Text text = {.job = &builder->job};
    if (value.count == 1)
        text_append(&text, "a single %s", value.type == ADDRESS ? "address" : name_of_type(value.type));
    else
        text_append(&text, "%d %s", value.count,
                    value.type == ADDRESS ? "addresses" : name_of_type(value.type));
    return text.chars;
}

BuilderValue new_value(xejit_builder *builder, xejit_type type, int count)
{
    DEMAND(builder, count >= 1 && count <= MAX_ELEMENTS, "%d elements: expected 1 to %d", count,
           MAX_ELEMENTS);
    Program *program = builder->program;
    Type held = type == ADDRESS ? TYPE_Q : register_type(type);
    return value_in(count == 1 ? new_scalar(program, held) : new_vector(program, held, count), type, count);
}

BuilderValue slice_of(BuilderValue value, int first, int count)
{
    value.operand = with_stride(at_lane(value.operand, first), count > 1);
    value.count = count;
    return value;
}

xejit_value add_value(xejit_builder *builder, BuilderValue value)
{
    if (builder->value_count == builder->value_capacity)
        builder->values =
            job_grow(&builder->job, builder->values, sizeof(BuilderValue), &builder->value_capacity);
    value.depth = builder->depth;
    value.scope = builder->scopes[builder->depth].number;
    builder->values[builder->value_count++] = value;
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

BuilderValue find_variable(xejit_builder *builder, xejit_value value, const char *role)
{
    BuilderValue variable = find_value(builder, value, role);
    DEMAND(builder, variable.is_variable, "%s must be a variable, or a slice of one", role);
    return variable;
}

Operand find_single(xejit_builder *builder, xejit_value value, xejit_type type, const char *role)
{
    BuilderValue found = find_value(builder, value, role);
    DEMAND(builder, found.count == 1 && found.type == type, "%s is %s: expected %s", role,
           describe(builder, found), describe(builder, value_in(no_operand, type, 1)));
    return found.operand;
}

Type checked_type(xejit_builder *builder, xejit_type type)
{
    static const char known[] = "f32, bf16, f16, s8, u8, s32, u32, s64 or u64";
    DEMAND(builder, type > XEJIT_TYPE_NONE && (int)type < ELEMENT_TYPE_COUNT,
           "there is no type %d: expected %s", (int)type, known);
    DEMAND(builder, type < XEJIT_TF32 || type >= XEJIT_U32, "the type is %s: expected %s", name_of_type(type),
           known);
    return register_type(type);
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
    BuilderValue indices = new_value(builder, XEJIT_S32, count);
    emit_mov(builder->program, count, indices.operand, emit_lane_indices(builder->program, count));
    return add_value(builder, indices);
}

xejit_value xejit_build_int(xejit_builder *builder, int32_t value)
{
    BUILDING(builder, no_value);
    return add_value(builder, value_in(int_immediate(value), XEJIT_S32, 1));
}

xejit_value xejit_build_float(xejit_builder *builder, float value)
{
    BUILDING(builder, no_value);
    return add_value(builder, value_in(float_immediate(value), XEJIT_F32, 1));
}

xejit_value xejit_build_variable(xejit_builder *builder, xejit_type type, int count)
{
    BUILDING(builder, no_value);
    checked_type(builder, type);
    BuilderValue variable = new_value(builder, type, count);
    variable.is_variable = true;
    emit_zero(builder->program, variable.operand, (int)builder->program->vregs[variable.operand.vreg].bytes);
    return add_value(builder, variable);
}

void xejit_build_assign(xejit_builder *builder, xejit_value variable, xejit_value value)
{
    BUILDING(builder, );
    BuilderValue to = find_variable(builder, variable, "the target"),
                 from = find_value(builder, value, "the value");
    DEMAND(builder, to.type == from.type && (from.count == 1 || from.count == to.count),
           "the value is %s and the variable %s: expected the variable's type, and its count or 1",
           describe(builder, from), describe(builder, to));
    if (from.operand.file == FILE_GRF && from.operand.vreg == to.operand.vreg) {
        Operand copy = new_value(builder, from.type, from.count).operand;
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
           "%d elements from %d on are no slice of %s", count, first, describe(builder, whole));
    return add_value(builder, slice_of(whole, first, count));
}

/* It copies, since the source may be a variable, or start where the new type cannot. */
xejit_value xejit_build_bitcast(xejit_builder *builder, xejit_value value, xejit_type type)
{
    BUILDING(builder, no_value);
    BuilderValue from = find_value(builder, value, "the value");
    Type held = checked_type(builder, type);
    int bytes = from.count * type_bytes(from.operand.type), count = bytes / type_bytes(held);
    DEMAND(builder, from.type != ADDRESS, "an address has no bits to read: work on its offset");
    DEMAND(builder, bytes % type_bytes(held) == 0 && count <= MAX_ELEMENTS,
           "the value is %s, of %d bytes: expected those of 1 to %d whole %s", describe(builder, from), bytes,
           MAX_ELEMENTS, name_of_type(type));
    Operand copy = new_vector(builder->program, from.operand.type, from.count);
    convert_elements(builder->program, from.count, plain(copy), plain(from.operand));
    return add_value(builder, value_in(with_type(copy, held), type, count));
}
