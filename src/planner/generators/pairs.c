#include "planner/generators/pairs.h"

Scalar is_below(Scalar at, Scalar extent)
{
    return larger(smaller(minus(extent, at), constant(1)), constant(0));
}

/* For the threads whose `own` number is below `extent`. The leader's is the same, or even and one less. */
static Branch branch_below(Generator *gen, Scalar own, Scalar leader, Scalar extent)
{
    bool is_paired = gen->target->fuses_eus && own.node != leader.node;
    Branch branch = {.is_meant = is_paired && !is_multiple(extent, 2) ? is_below(own, extent) : constant(1)};
    add_guard(&branch.guards, is_paired ? leader : own, extent);
    return branch;
}

static Scalar tile_count(const GridDim *dim)
{
    return quotient_up(dim->size, constant(dim->tile));
}

/* Takes the fastest digit off a tile's number. The last digit is all that is left. */
static Scalar take_index(Scalar *number, const GridDim *dim, bool is_last)
{
    Scalar tiles = tile_count(dim);
    Scalar digit = is_last ? *number : modulo(*number, tiles);
    *number = quotient(*number, tiles);
    return scaled(digit, dim->tile);
}

Branch deal_to_threads(Generator *gen, GridDim *dims, int count, int threads)
{
    GridDim flat = {.size = constant(1), .tile = 1, .threads = threads};
    int last = -1;
    for (int i = 0; i < count; i++) {
        dims[i].threads = 1;
        flat.size = times(flat.size, tile_count(&dims[i]));
        last = is_constant(tile_count(&dims[i]), 1) ? last : i;
    }
    if (is_planning(gen)) {
        spread_grid(gen, dims, count);
        return (Branch){.is_meant = constant(1)};
    }
    spread_grid(gen, &flat, 1);
    Branch has_tile = branch_below(gen, flat.index, flat.pair_index, flat.size);
    Scalar leader = flat.pair_index, own = flat.index;
    if (!is_constant(has_tile.is_meant, 1))
        own = smaller(own, offset_by(flat.size, -1));
    for (int i = 0; i < count; i++) {
        dims[i].pair_index = take_index(&leader, &dims[i], i == last);
        dims[i].index = take_index(&own, &dims[i], i == last);
        /* No pair straddles the end of an even dimension, so the slower ones are alike in it. */
        own = is_multiple(tile_count(&dims[i]), 2) ? leader : own;
    }
    return has_tile;
}
