/* Writing one launch's tiled graph: each value of the whole graph becomes a work-group's tile of it. */
#ifndef XEJIT_PLANNER_FUSED_TILER_H
#define XEJIT_PLANNER_FUSED_TILER_H

#include "planner/fused/moments.h"
#include "planner/fused/space.h"
#include "planner/kernel/access.h"

/* The tiled graph's dimensions are ROWS, COLUMNS, and then the threads along each. */
enum { THREADS_ALONG = 2, TILE_DIMS = 4 };

/* A tensor's view, where a bool is a u8. */
typedef struct TensorView {
    xejit_type type; /* NONE until the view is added */
    int number;
} TensorView;

enum { MAX_STATE = MOMENT_PARTS };

/* What a reduction knows of the points that it has seen. */
typedef struct State {
    xejit_reduction reduction;
    int count;
    union {
        Value parts[MAX_STATE];
        Moments moments;
    };
} State;

typedef struct Tiler {
    Job *job;
    const Space *space;
    const TileShape *shape;
    Graph *graph;
    Problem *problem;
    Value *values; /* by node of the whole graph, and so are the next two */
    TensorView *views;
    State *states; /* of the reductions that have ended */
    Value sizes[MAX_DIMS], tile_counts[MAX_DIMS];
    Value points;           /* in a reduction, as an f32; made on first use */
    Value starts[MAX_DIMS]; /* where this thread's tile starts */
} Tiler;

Value tiler_parameter(Tiler *tiler, xejit_type type, int64_t bits);
/* ROWS or COLUMNS, or -1 where the tile has one point along that dimension of the space. */
int side_along(const Tiler *tiler, int dim);
/* The tiled dimensions that lie along these of the space: in a thread's registers, and across threads. */
Dims register_dims(const Tiler *tiler, Dims dims);
Dims thread_dims(const Tiler *tiler, Dims dims);
/* Where the thread's part starts, in tile `number` along a side. */
Value start_of_tile(Tiler *tiler, int side, Value number);
/* Moves to tile `number` along a dimension of the space. */
void move_to_tile(Tiler *tiler, int dim, Value number);
Value tile_indices(Tiler *tiler, int dim);
/* Where the tile has points of the space, as far as these dimensions go. */
Value is_inside(Tiler *tiler, Dims dims);
/* The coordinate for an axis that takes a dimension directly. */
Value direct_coordinate(Tiler *tiler, int dim);

TensorView add_tensor_view(Tiler *tiler, const Memory *memory, int rank, bool is_transposed);
Value load_elements(Tiler *tiler, const TensorView *view, const Value *at);
/* True in the first of the threads that hold the same part of a value that varies along `dims` of the space.
 */
Value is_first_holder(Tiler *tiler, Dims dims);

/* For a load that needs no other value. */
void prefetch_tile(Tiler *tiler, Value load);
/* Sets values[value] for anything but a reduction or a scan. Its inputs are set. */
void tile_node(Tiler *tiler, Value value);

/* ---- Owners ---- */

typedef struct OwnedLoop {
    Value previous, lane;
} OwnedLoop;

/* A loop that moves to each of the owner's points in this step, in order. */
OwnedLoop begin_owned_points(Tiler *tiler, Value owner);
void end_owned_points(Tiler *tiler, OwnedLoop loop);

/* ---- Reductions ---- */

/* Of no points. `node` is the whole graph's reduction. */
State empty_state(Tiler *tiler, const Node *node);
/* Of the points in a thread's tile. */
State state_of_tile(Tiler *tiler, const Node *node);
State state_where(Graph *graph, Value condition, const State *yes, const State *no);
State combine_states(Graph *graph, const State *a, const State *b);
/* Combines along tiled dimensions. */
State collapse_state(Graph *graph, const State *state, Dims dims);
/* Records the state of all the points, and returns the result. */
Value finish_reduction(Tiler *tiler, Value reduction, const State *state);

#endif
