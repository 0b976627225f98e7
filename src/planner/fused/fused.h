/* From a whole graph and its tensors to launches of tiled graphs.
 *
 *     resolve.c     puts in what the sizes tell: broadcasts, lone and empty dimensions
 *     stores.c      takes out the stores that must wait or keep an order, for launches of their own
 *     space.c       finds how each access walks the space, and merges dimensions
 *     shape.c       picks the tile, the threads and the splits
 *     launch.c      writes each launch's tiled graph, with tiler.c, reductions.c, moments.c and owners.c
 */
#ifndef XEJIT_PLANNER_FUSED_FUSED_H
#define XEJIT_PLANNER_FUSED_FUSED_H

#include "ir/graph.h"
#include "planner/schedule/schedule.h"

/* One side of a work-group's tile. */
typedef struct TileSide {
    int dim; /* of the space, or NO_DIM */
    int extent, threads;
} TileSide;

/* An operation's own choice of tile. No dimension is merged and no pass is split, so the order of sums does
 * not depend on the other sizes, such as the batch. */
typedef struct FixedTile {
    TileSide sides[2]; /* rows and columns */
    Dims kept;         /* dimensions that stay where their size is 1, so that one kernel serves every size */
    /* A reduced side that the tile covers. A reduction may then run along it alone, or along all the others.
     * Those of one depth must agree. */
    Dims held;
    /* A parallel dimension, or NO_DIM. At each of its indices, passes take another part of their steps. They
     * must always loop. */
    int part_dim;
    /* What varies along these is prefetched, and may move by blocks. The rest is small, and moves by lanes.
     */
    Dims streamed;
    bool takes_large_registers; /* so that the tile may be twice the usual size */
    bool always_loops;          /* even for one step, so that one kernel serves every size */
    bool needs_no_masks;        /* all that it sums is 0 outside the space */
} FixedTile;

/* A whole graph, with the numbers that it is to run on. */
typedef struct Fused {
    Graph *graph;
    int64_t sizes[MAX_DIMS];
    int64_t parameters[MAX_PARAMETERS];
    Memory tensors[MAX_VIEWS]; /* a view's axis i is its memory's */
    bool is_serial;            /* one thread takes the reduced dimensions, in order */
    const FixedTile *fixed;    /* or NULL */
    int retries;               /* how often its kernels have not fitted their registers */
} Fused;

/* With a new graph of this rank, and no tensors. */
Fused *new_fused(Job *job, int rank, const int64_t *sizes, Dims reduced);
/* These two add to the graph, and record the view's memory or the parameter's value. */
int add_fused_tensor(Fused *fused, const Memory *memory, int rank);
Value add_fused_parameter(Fused *fused, xejit_type type, int64_t bits);

/* For an operation that has no other choice to keep: asks to be scheduled again if a fused kernel does not
 * fit, and returns how often that has happened. */
int count_fused_retries(Schedule *schedule);
/* Adds its launches. */
void add_fused(Schedule *schedule, const Fused *fused);

/* ---- The steps of add_fused ---- */

/* An equal graph in which every access has coordinates, and no value varies along a dimension that it only
 * broadcasts over. Its stores are only listed, with their operands. */
typedef struct Resolved {
    Fused *fused;
    Node *stores;
    int store_count;
} Resolved;

Resolved resolve_fused(Job *job, const Fused *fused);
/* The dimensions of the space that have more than one point, or are kept. */
Dims long_dims(const Fused *fused);
/* The dimension whose index a coordinate is, if the tensor is long enough along that axis; else NO_DIM. */
int direct_dim(const Fused *fused, int view, int axis, Value coordinate);
/* Dense scratch for a value that varies along `dims`. Its axes are those dimensions, in order. */
Memory scratch_over(Schedule *schedule, const int64_t *sizes, Dims dims, xejit_type type);
/* For a resolved graph whose stores can all happen at once. */
void add_tiled_launches(Schedule *schedule, const Fused *fused);

#endif
