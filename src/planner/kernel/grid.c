/* From work-group and thread ids to a thread's indices. */
#include "planner/kernel/arguments.h"

/* Takes the fastest digit off a mixed-radix number. The last digit is all that is left. */
static Scalar take_digit(Scalar *number, Scalar radix, bool is_last)
{
    if (is_constant(radix, 1))
        return constant(0);
    Scalar digit = is_last ? *number : modulo(*number, radix);
    *number = quotient(*number, radix);
    return digit;
}

static Scalar group_count(const GridDim *dim)
{
    return quotient_up(dim->size, constant(dim->tile * dim->threads));
}

/* Planning needs only to know which indices are 0, and what divides the others. */
static void plan_grid(Generator *gen, GridDim *dims, int count)
{
    Scalar groups = constant(1);
    for (GridDim *dim = dims; dim < dims + count; dim++) {
        bool has_one_tile = dim->size.value <= dim->tile;
        dim->thread = dim->threads > 1 ? new_variable(&gen->pool, LEVEL_THREAD) : constant(0);
        dim->index = has_one_tile ? constant(0) : scaled(new_variable(&gen->pool, LEVEL_THREAD), dim->tile);
        dim->group_index = dim->pair_index = dim->index;
        groups = times(groups, group_count(dim));
        require_32_bits(gen, groups, "work-groups");
    }
}

void spread_grid(Generator *gen, GridDim *dims, int count)
{
    if (is_planning(gen)) {
        plan_grid(gen, dims, count);
        return;
    }
    int last_threaded = -1, last_grouped = -1, threads = 1;
    for (int i = 0; i < count; i++) {
        last_threaded = dims[i].threads > 1 ? i : last_threaded;
        last_grouped = is_constant(group_count(&dims[i]), 1) ? last_grouped : i;
        threads *= dims[i].threads;
    }

    /* The two fastest dimensions have a hardware index each, and the rest share the third. */
    Scalar thread = scalar_leaf(&gen->pool, SCALAR_THREAD_ID, 0, LEVEL_THREAD, 0);
    Scalar ids[3], counts[3];
    for (int axis = 0; axis < 3; axis++) {
        ids[axis] = scalar_leaf(&gen->pool, SCALAR_GROUP_ID, axis, LEVEL_THREAD, 0);
        counts[axis] = constant(1);
    }
    bool may_pair = gen->target->fuses_eus;
    for (int i = 0, axis = 0; i < count; i++) {
        GridDim *dim = &dims[i];
        Scalar groups = group_count(dim);
        Scalar group = take_digit(&ids[axis], groups, axis < 2 || i == last_grouped);
        counts[axis] = times(counts[axis], groups);
        axis += axis < 2 && !is_constant(groups, 1);
        int pair = may_pair && dim->threads % 2 == 0 ? 2 : 1;
        may_pair &= dim->threads == 1;
        Scalar in_pair = take_digit(&thread, constant(pair), false);
        Scalar leader = scaled(take_digit(&thread, constant(dim->threads / pair), i == last_threaded), pair);
        dim->thread = plus(leader, in_pair);
        dim->group_index = scaled(group, dim->threads * dim->tile);
        dim->pair_index = scaled(plus(scaled(group, dim->threads), leader), dim->tile);
        dim->index = plus(dim->pair_index, scaled(in_pair, dim->tile));
    }
    for (int axis = 0; axis < 3; axis++)
        gen->recipe.group_counts[axis] = (uint16_t)put_on_tape(gen, counts[axis]);
    gen->program->interface.threads = threads;
    gen->recipe.lanes_per_group = threads * gen->program->interface.simd;
}
