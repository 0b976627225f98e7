/* A resolved graph's space, once its dimensions are merged, and how it is cut into tiles. */
#ifndef XEJIT_PLANNER_FUSED_SPACE_H
#define XEJIT_PLANNER_FUSED_SPACE_H

#include "planner/fused/fused.h"

/* How a load or a store reaches its tensor. */
typedef struct Reach {
    Memory memory;
    int rank;
    uint8_t dims[XEJIT_MAX_RANK]; /* the dimension whose index an axis takes directly, or NO_DIM */
    Value at[XEJIT_MAX_RANK];     /* the other axes' coordinates; none for 0 */
} Reach;

typedef struct Space {
    const Fused *fused;
    const Graph *graph;
    int64_t
        sizes[MAX_DIMS];    /* 1 for a dimension that was merged into another, or that nothing varies along */
    Dims parallel, reduced; /* those of more than one point */
    Dims stepped;           /* the reduced ones that a pass steps along */
    bool *is_needed;        /* by node; so are the next two */
    Reach **reaches;
    int *depths;    /* how many reductions, one after another, must come first; a reduction counts itself */
    int depth;      /* the greatest of those */
    Dims data_rows; /* the dimensions that coordinates other than direct ones vary along */
    bool has_scan, has_positions;
    bool has_narrow_variance; /* and no tensor that has every point is of over 16 bits */
    bool stores_points;       /* something that it stores varies along a reduced dimension */
    bool keeps_order;         /* one thread takes every reduced point in turn */
    Value owner_key; /* a serial store's loaded coordinate, which only reduced dimensions change; or 0 */
    int64_t owner_key_extent; /* of its axis */
} Space;

/* Of no dimensions, it is NO_DIM. */
static inline int last_dim(Dims dims)
{
    return dims ? 31 - __builtin_clz(dims) : NO_DIM;
}

/* Returns NULL if the graph stores nothing. */
Space *find_space(Job *job, const Fused *fused);
/* What a node's value is computed from. Returns how many. */
int inputs_of(const Space *space, Value value, Value inputs[XEJIT_MAX_RANK + 2]);
/* The axis that takes a dimension directly, or -1. */
int axis_along(const Reach *reach, int dim);

static inline Dims dims_reduced_by(const Space *space, const Node *reduction)
{
    return (Dims)reduction->number & space->reduced;
}

typedef struct TileShape {
    TileSide sides[2]; /* ROWS and COLUMNS */
    int64_t splits;    /* the work-groups that share a reduction */
    int owners;        /* those that share a serial store: a power of two, or 0 */
} TileShape;

/* With owners, a step is this many points of the last reduced dimension. */
enum { SEARCHED_POINTS = 256 };

/* How many tiles a dimension has. */
int64_t tiles_along(const Space *space, const TileShape *shape, int dim);
/* The same for several together. */
int64_t tiles_over(Job *job, const Space *space, const TileShape *shape, Dims dims);
/* Whether the large tensors differ in which dimension is contiguous. */
bool space_transposes(const Space *space);
/* With at most `elements` in a thread. */
TileShape choose_tile_shape(const Schedule *schedule, const Space *space, int elements);
/* Likewise, as far as its held side allows. */
TileShape shrink_fixed_tile(const FixedTile *fixed, int elements);

#endif
