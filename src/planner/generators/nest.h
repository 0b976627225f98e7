/* A contraction's loop nest: its dimensions and their roles, how a descriptor tiles them, and where each
 * operand lies for given indices. */
#ifndef XEJIT_PLANNER_GENERATORS_NEST_H
#define XEJIT_PLANNER_GENERATORS_NEST_H

#include "planner/kernel/access.h"

typedef enum Role { ROLE_M, ROLE_N, ROLE_K, ROLE_BATCH, ROLES } Role;

typedef struct NestDim {
    Dim dim;
    Role role;
    bool can_tile;
} NestDim;

typedef struct Tiling Tiling;

/* An operand's site, as it is being filled in. */
typedef struct Placement {
    Generator *gen;
    const Tiling *tiling;
    const Scalar *sizes, *index; /* by Dim */
    int slot;
    Site site;
} Placement;

/* The axis that each letter of a descriptor's tag names: a, b, c and x. */
typedef struct TagAxes {
    size_t format; /* where in a Descriptor */
    const char *key;
    int8_t axes[4];
} TagAxes;

enum { MAX_NEST_DIMS = 13 };

typedef struct Nest {
    /* Parallel dimensions fastest first, and reduced ones innermost first. */
    NestDim dims[MAX_NEST_DIMS];
    int dim_count;
    TagAxes operands[SLOT_C + 1];
    Scalar (*size)(Generator *gen, const Tiling *tiling, Dim dim);
    void (*place)(Placement *placement);
} Nest;

struct Tiling {
    const Nest *nest;
    Dim dims[3];           /* by Role: the tiled ones */
    int tile[3], parts[3]; /* their sizes, and how many parts each is loaded in */
    int threads[ROLES];
    bool fuses_taps;    /* ic and kw are one dimension, as they are in dense channels-last memory */
    bool pairs_share_a; /* fused threads each load half of A's rows, and multiply by dpasw */
    int slm_bytes;
    Dim loops[MAX_LOOPS];
    int loop_count;
};

extern const Nest conv_nests[3], matmul_nest;

/* Fails with the reason where the descriptor is not one that the generator can build. */
Tiling tiling_of(Job *job, const Descriptor *desc);

static inline int tile_along(const Tiling *tiling, const NestDim *dim)
{
    return dim->role != ROLE_BATCH && tiling->dims[dim->role] == dim->dim ? tiling->tile[dim->role] : 1;
}

/* The roles of an operand's rows and columns. */
static inline Role role_of_side(int slot, int side)
{
    if (side == ROWS)
        return slot == SLOT_B ? ROLE_K : ROLE_M;
    return slot == SLOT_A ? ROLE_K : ROLE_N;
}

/* The threads that read one tile of an input differ in this role. */
static inline Role sharing_role(int slot)
{
    return slot == SLOT_A ? ROLE_N : ROLE_M;
}

static inline TensorFormat *format_of(Descriptor *desc, const Nest *nest, int slot)
{
    return (TensorFormat *)((char *)desc + nest->operands[slot].format);
}

/* The axis that the descriptor's tag makes contiguous. */
int innermost_axis(const Descriptor *desc, const Nest *nest, int slot);

/* coordinate on `axis` = origin + index[dim] * step */
void place_axis(Placement *placement, int axis, Dim dim, Scalar step, Scalar origin);

static inline void place_plain_axis(Placement *placement, int axis, Dim dim)
{
    place_axis(placement, axis, dim, constant(1), constant(0));
}

/* Backward data along one axis. In trip t, position j * stride + residue of the result takes the tap
 * first_tap + t * tap_step, if the filter has it, times the gradient at j - shift - t * outputs_per_tap. */
typedef struct Phase {
    Scalar first_tap, tap_step, shift, outputs_per_tap, residue;
} Phase;

Scalar phase_count(Generator *gen, int spatial);
Phase find_phase(Generator *gen, int spatial, Scalar phase);

#endif
