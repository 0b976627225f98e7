#include "planner/kernel/generator.h"

#include <inttypes.h>

static Scalar known_multiple(Generator *gen, const int64_t *field, int zero_bits)
{
    if (is_planning(gen))
        return constant(*field);
    int64_t offset = (const char *)field - (const char *)gen->problem;
    return scalar_leaf(&gen->pool, SCALAR_PARAMETER, offset, LEVEL_LAUNCH, zero_bits);
}

Scalar parameter(Generator *gen, const int64_t *field)
{
    return known_multiple(gen, field, 0);
}

Scalar size_of(Generator *gen, Dim dim)
{
    const Descriptor *desc = gen->desc;
    if (desc->fixed_plus_one[dim])
        return constant(desc->fixed_plus_one[dim] - 1);
    return known_multiple(gen, &gen->problem->sizes[dim],
                          __builtin_ctz((unsigned)tile_size(desc->multiple, dim)));
}

Scalar extent_of(Generator *gen, int slot, int axis)
{
    return parameter(gen, &gen->problem->slots[slot].memory.extents[axis]);
}

Type type_of(const Generator *gen, int slot)
{
    return register_type(gen->key->slots[slot].type);
}

Scalar stride_of(Generator *gen, int slot, int axis)
{
    if (gen->key->slots[slot].broadcast_axes >> axis & 1)
        return constant(0);
    return scaled(parameter(gen, &gen->problem->slots[slot].memory.strides[axis]),
                  type_bytes(type_of(gen, slot)));
}

Scalar offset_of(Generator *gen, Scalar count, Scalar bytes)
{
    return times(gen->key->wide_offsets ? widened(count) : count, bytes);
}

Scalar address_of(Generator *gen, int slot)
{
    int64_t alignment = is_planning(gen) ? gen->problem->slots[slot].memory.alignment : 1;
    int zero_bits = __builtin_ctzll((uint64_t)alignment);
    return plus(scalar_leaf(&gen->pool, SCALAR_POINTER, slot, LEVEL_THREAD, zero_bits),
                scalar_leaf(&gen->pool, SCALAR_POINTER_OFFSET, slot, LEVEL_THREAD, zero_bits));
}

void require_32_bits(Generator *gen, Scalar count, const char *what)
{
    if (is_planning(gen) && !is_between(count, 0, INT32_MAX - (1 << 20)))
        job_fail(gen->job, XEJIT_UNIMPLEMENTED, "problems with 2^31 or more %s (this one has %" PRId64 ")",
                 what, count.value);
}

void remember(Generator *gen, Operand *home, Operand value)
{
    if (gen->remembered_count == gen->remembered_capacity)
        gen->remembered = job_grow(gen->job, gen->remembered, sizeof(Operand *), &gen->remembered_capacity);
    gen->remembered[gen->remembered_count++] = home;
    *home = value;
}

void begin_scope(Generator *gen)
{
    if (gen->scope_count == MAX_SCOPES)
        job_fail(gen->job, XEJIT_INTERNAL_ERROR, "control flow nests deeper than %d", MAX_SCOPES);
    gen->scope_starts[gen->scope_count++] = gen->remembered_count;
}

void end_scope(Generator *gen)
{
    int start = gen->scope_starts[--gen->scope_count];
    while (gen->remembered_count > start)
        *gen->remembered[--gen->remembered_count] = no_operand;
}

void begin_if(Generator *gen, Mode mode)
{
    emit_if(gen->program, mode);
    begin_scope(gen);
}

void begin_else(Generator *gen)
{
    end_scope(gen);
    emit_else(gen->program);
    begin_scope(gen);
}

void end_if(Generator *gen)
{
    end_scope(gen);
    emit_end_if(gen->program);
}

void begin_loop(Generator *gen)
{
    emit_loop(gen->program);
    begin_scope(gen);
}

void end_loop(Generator *gen, Operand remaining)
{
    end_scope(gen);
    emit(gen->program, OP_ADD, lanes_testing(1, CONDITION_NE, loop_flag(gen)), remaining, remaining,
         int_immediate(-1), no_operand);
    emit_end_loop(gen->program, lanes_where(1, loop_flag(gen)));
}

void add_guard(Guards *guards, Scalar at, Scalar extent)
{
    /* No kernel is launched on an empty tensor, so 0 lies inside every extent. */
    if (is_constant(at, 0) || (!extent.node && is_between(at, 0, extent.value - 1)))
        return;
    Guard guard = {at, extent};
    for (int i = 0; i < guards->count; i++)
        if (memcmp(&guards->items[i], &guard, sizeof guard) == 0)
            return;
    guards->items[guards->count++] = guard;
}

void add_guards(Guards *guards, const Guards *more)
{
    for (const Guard *guard = more->items; guard < more->items + more->count; guard++)
        add_guard(guards, guard->at, guard->extent);
}

bool test_guards(Generator *gen, const Guards *guards)
{
    for (int i = 0; i < guards->count; i++) {
        Operand at = with_type(value_of(gen, guards->items[i].at), TYPE_UD);
        Operand extent = with_type(value_of(gen, guards->items[i].extent), TYPE_UD);
        /* A predicated compare leaves a clear flag clear, which makes the chain an "and". */
        Mode mode = lanes_testing(1, CONDITION_LT, guard_flag(gen));
        mode.predicate = i ? PREDICATE_SET : PREDICATE_NONE;
        emit(gen->program, OP_CMP, mode, no_operand, at, extent, no_operand);
    }
    return guards->count > 0;
}

void begin_guarded(Generator *gen, const Guards *guards)
{
    if (test_guards(gen, guards))
        begin_if(gen, lanes_where(1, guard_flag(gen)));
}

void end_guarded(Generator *gen, const Guards *guards)
{
    if (guards->count)
        end_if(gen);
}
