/* Moving tiles between memory and registers: by 2D blocks where their rules hold, else by 1D blocks, else by
 * scattered lanes, which always work. */
#ifndef XEJIT_PLANNER_KERNEL_ACCESS_H
#define XEJIT_PLANNER_KERNEL_ACCESS_H

#include "planner/kernel/tile.h"
#include "planner/kernel/walk.h"

enum { ROWS, COLUMNS };

/* A tile's rows or its columns: the indices from `index` on, of which those below `count` exist. */
typedef struct Side {
    int axis, size;
    Scalar index, count;
    Scalar step;     /* along the axis, for each index */
    bool is_reduced; /* the tail past `count` is summed, so it must load as zeros and not as neighbours */
    bool is_strided; /* the kernel does not know that the step is 1, whatever it is in the problem being
                        planned */
} Side;

/* Where a tile lies in a tensor. The coordinate on an axis is its origin, plus index * step on a side's axis.
 * Elements outside the tensor load as zero and are not stored. */
typedef struct Site {
    Scalar origin[AXES];
    unsigned
        windowed; /* a bit for each axis whose coordinate may leave the tensor though its indices exist */
    Side sides[2];
    Scalar extra_offset; /* in bytes, from offset_of */
    /* A 2D surface starts where the tensor does, so only that need be aligned, and takes the other axes as
     * more rows. Rows before the first are then neighbours and not zeros: the caller must mask or avoid them.
     */
    bool folds_outer_axes;
    /* Where one side runs on through the next axis too: the place in that row of memory is
     * origin + row index * steps[ROWS] + column index * steps[COLUMNS], and must be below `extent`. */
    struct {
        bool exists;
        int axis; /* the one that is run through */
        Scalar origin, steps[2], extent;
        Scalar first, end; /* the side may start early, to align 2D loads; only these indices count */
    } joint;
} Site;

static inline Side plain_side(int axis, int size, Scalar index, Scalar count)
{
    return (Side){.axis = axis, .size = size, .index = index, .count = count, .step = constant(1)};
}

/* The `size` rows or columns from `skipped` on. */
Site part_of_site(const Site *site, int side, Scalar skipped, int size);

Site swapped_sides(const Site *site);

/* Sets of AccessKind. */
enum {
    BY_LANES = 1 << ACCESS_LANES,
    BY_BLOCKS = 1 << ACCESS_BLOCK,
    BY_2D = 1 << ACCESS_2D,
    BY_2D_TRANSPOSED = 1 << ACCESS_2D_TRANSPOSED,
    BY_PACKED = 1 << ACCESS_PACKED_A | 1 << ACCESS_PACKED_B,
    BY_STAGING = 1 << ACCESS_STAGED,
    BY_STAGING_TRANSPOSED = 1 << ACCESS_STAGED_TRANSPOSED
};

/* Records in the key the best of the `allowed` kinds whose rules hold; it comes before any use of the slot.
 * Where none does, gen->unmet names the rule. A key with no choice yet gets the best that needs no proof. */
void choose_access(Generator *gen, int slot, const Site *site, unsigned allowed);

typedef struct LaneSide {
    Operand lanes, offsets; /* 0, 1, 2... and each one's bytes from the first */
} LaneSide;

typedef struct StagedTile StagedTile;

/* A load or prefetch whose set-up is done, so that a loop can repeat it. */
typedef struct Access {
    Generator *gen;
    int slot;
    AccessKind kind;
    Site site;
    Guards guards; /* the caller tests them: where one fails, the whole tile lies outside the tensor */
    bool is_in_loop;
    Layout layout;    /* of what it delivers */
    Layout raw;       /* 2D: of what the messages deliver */
    Operand *headers; /* 2D: one for each message */
    Scalar address;   /* lanes and blocks: of the first element */
    LaneSide lane_sides[2];
    const StagedTile *stage; /* staged: its part of SLM */
} Access;

/* What a load delivers with no shuffling. */
Layout natural_layout(const Generator *gen, int slot, const Site *site, Type type);

/* These come before the loop of `walk`, which is NULL outside loops. */
Access *open_load(Generator *gen, Walk *walk, int slot, const Site *site, Layout layout);
/* Thread `share` of `sharers` fetches its part of the tile. */
Access *open_prefetch(Generator *gen, Walk *walk, int slot, const Site *site, Scalar share, int sharers);

/* A load in two halves, so that several can be sent before any is waited for and rearranged. */
Tile send_load(const Access *access, Bank bank);
Tile finish_load(const Access *access, const Tile *sent, Bank bank);
/* These test their own guards. */
Tile send_load_or_zero(const Access *access);
Tile load_or_zero(const Access *access);
void run_prefetch(const Access *access);

/* These are for single accesses outside loops, and test their own guards. */
Tile load_tile(Generator *gen, int slot, const Site *site, Layout layout);
/* Converts to the slot's type. The tile is not packed. */
void store_tile(Generator *gen, int slot, const Site *site, const Tile *tile);

#endif
