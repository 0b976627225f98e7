/* What access.c needs of each kind of message. A rule function returns the first rule that is not certain to
 * hold, or NULL. */
#ifndef XEJIT_PLANNER_KERNEL_MESSAGES_H
#define XEJIT_PLANNER_KERNEL_MESSAGES_H

#include "planner/kernel/access.h"

typedef enum Direction { LOADING, PREFETCHING, STORING } Direction;

static inline bool is_windowed(const Site *site, int axis)
{
    return site->windowed >> axis & 1;
}

static inline Scalar first_coordinate(const Site *site, int side)
{
    const Side *along = &site->sides[side];
    return plus(site->origin[along->axis], times(along->index, along->step));
}

static inline Type offset_type(const Generator *gen)
{
    return gen->key->wide_offsets ? TYPE_Q : TYPE_D;
}

static inline Operand offset_value(Generator *gen, Scalar bytes)
{
    return gen->key->wide_offsets ? wide_value_of(gen, bytes) : value_of(gen, bytes);
}

/* With its guards, and nothing emitted. */
Access *new_access(Generator *gen, Walk *walk, int slot, const Site *site, Layout layout);
void prepare_guards(Generator *gen, Walk *walk, const Guards *guards);
/* The bytes that the axes other than the tile's own contribute. */
Scalar outer_offset(Generator *gen, int slot, const Site *site);
/* The indices along a side that exist, before any window is applied. */
Scalar readable_count(Generator *gen, int slot, const Site *site, int side);
bool is_blocked(const Generator *gen, int slot);
/* NULL where the side's elements are neighbours in memory, from its origin on. */
const char *contiguity_rule(Generator *gen, int slot, const Site *site, int side);

const char *block_2d_rule(Generator *gen, int slot, const Site *site, bool is_transposed);
Layout block_2d_layout(Type type, Layout wanted, bool is_transposed);
void open_block_2d(Access *access, Walk *walk, Direction direction);
void run_block_2d(const Access *access, Direction direction, Mode mode, const Tile *tile);

static inline bool needs_fused_mask(const Access *access)
{
    const Site *site = &access->site;
    return site->joint.exists && site->sides[COLUMNS].is_reduced &&
           (access->kind == ACCESS_2D ||
            (access->kind == ACCESS_LANES && !is_constant(site->joint.first, 0)));
}

void open_fused_mask(Access *access, Walk *walk);
void mask_fused_tile(const Access *access, const Tile *tile);

/* The side that K runs along. */
int packed_depth_side(AccessKind kind);
Layout packed_layout(AccessKind kind, Type type, int rows, int columns);
void open_packed(Access *access, Walk *walk);
/* The tile has the packed layout. */
void run_packed(const Access *access, Direction direction, const Tile *tile);

/* `side` is the one that is contiguous in memory. */
const char *staging_rule(Generator *gen, int slot, const Site *site, int side);
void read_staged(const Access *access, const Tile *tile);

const char *block_rule(Generator *gen, int slot, const Site *site);
/* Scattered lanes and 1D blocks: both move a row at a time. */
void open_rows(Access *access, Walk *walk);
void run_rows(const Access *access, Direction direction, const Tile *tile);

#endif
