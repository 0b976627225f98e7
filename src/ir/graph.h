/* The tile IR: a flat array of nodes in SSA form, which folds and shares values as they are appended.
 *
 * One node stands for a whole tile. Its `dims` say which of the graph's dimensions it varies along, and it
 * broadcasts along the rest. With dimensions (row, column), `x - max(x)` is
 *
 *     %1 = load x        f32 [row, column]
 *     %2 = reduce max %1 f32 [row]
 *     %3 = sub %1 %2     f32 [row, column]
 *
 * A graph is one of two kinds. In a whole graph, the dimensions are those of the problem, and there are no
 * loops. A tiled graph is the program of one work-group: each dimension has a small fixed extent and a place
 * in the hardware, sizes are launch parameters, and only primitive functions of 32-bit values remain. */
#ifndef XEJIT_IR_GRAPH_H
#define XEJIT_IR_GRAPH_H

#include "ir/element.h"
#include "ir/function.h"

/* A node's position. 0 is no value. */
typedef uint32_t Value;

/* A bit for each of a graph's dimensions. */
typedef uint8_t Dims;

enum { MAX_DIMS = XEJIT_MAX_RANK, MAX_GRID = XEJIT_MAX_RANK + 1, MAX_VIEWS = 45, MAX_PARAMETERS = 128 };
enum { NO_DIM = 0xFF, MAX_LOOP_DEPTH = 8 };

typedef enum NodeOp {
    NODE_NONE,
    NODE_CONSTANT,  /* `number` holds the bits, extended as the type's sign says; a bool is 0 or 1 */
    NODE_PARAMETER, /* launch parameter `number` */
    NODE_INDEX,     /* 0, 1, 2... along dimension `detail` */
    NODE_SIZE,      /* the extent of dimension `detail` */
    NODE_EXTENT,    /* that of view `number` along its axis `detail` */
    NODE_GROUP,     /* the work-group's index along grid axis `detail` */
    NODE_MAP,       /* function `detail` of the operands */
    NODE_CAST,      /* to element type `detail` */
    NODE_BITCAST,
    NODE_HALF,     /* tiled: a u32 of a 64-bit load, and the high one if `detail` is set */
    NODE_ELTWISE,  /* a post-op's recipe `detail`, of operand 0, with alpha and beta or none */
    NODE_RANGE,    /* a coordinate: operand 0, which is not negative, plus the index along dimension `detail`.
                      With NO_DIM it is operand 0 alone, which is known to be inside the view. */
    NODE_AT,       /* a list of coordinates: the list in operand 0, or none, and then operand 1 */
    NODE_LOAD,     /* from view `number`, at list 0 (none: at the point itself), under mask 1 (or none) */
    NODE_STORE,    /* likewise, of operand 2. It adds if `detail` is set, which only whole graphs have. */
    NODE_PREFETCH, /* tiled: a hint that such a load is to come. It has no value, and may be dropped. */
    NODE_REDUCE,   /* xejit_reduction `detail` of operand 0, over the Dims in `number` */
    NODE_MOMENT,   /* part `detail` of what the variance in operand 0 was computed from */
    NODE_SCAN,  /* prefix sums over the Dims in `number`, which leave out the point itself if `detail` is set
                 */
    NODE_CARRY, /* operand 0 until the next loop's first NEXT; after that loop, its last */
    NODE_LOOP,  /* runs operand 0 times, up to its END. Its value counts from 0. */
    NODE_NEXT,  /* carry 0 becomes operand 1. A loop's NEXTs come last in it, and take effect together. */
    NODE_END,   /* of loop 0 */
    NODE_OP_COUNT
} NodeOp;

/* Compared and hashed as bytes. */
typedef struct Node {
    uint8_t op, type, detail;
    Dims dims;
    Value operands[3];
    int64_t number;
} Node;

/* Where a tiled dimension lies. A value is row-major in its thread's registers. */
typedef enum Place { PLACE_WHOLE, PLACE_COLUMNS, PLACE_ROWS, PLACE_THREADS } Place;

typedef struct Dimension {
    int32_t extent; /* a power of two, unless of threads; 0 in a whole graph, which has sizes instead */
    int32_t place;
} Dimension;

/* A tensor as the graph sees it. Its address, extents and strides come with the launch, and no element
 * outside those extents is touched. */
typedef struct View {
    uint8_t type, rank;
    bool is_transposed; /* tiled: neighbours in memory lie along the tile's rows */
    bool takes_lanes;   /* tiled: it is too small for other messages to be worth their kernels */
    bool is_reread;     /* tiled: a thread loads what it has stored there */
} View;

typedef struct Graph {
    Job *job;
    bool is_primitive; /* other functions and 64-bit values are rewritten into primitives as they are built */
    bool reports_faults;
    Dims reduced; /* whole: what its reductions and scans run along */
    int dim_count, view_count, parameter_count;
    Dimension dimensions[MAX_DIMS];
    View views[MAX_VIEWS];
    uint8_t parameter_types[MAX_PARAMETERS];
    Value grid[MAX_GRID]; /* tiled: the work-groups along each axis, fastest first; none for 1 */

    Node *nodes;
    int count, capacity;

    /* For sharing. Nodes of a loop that has ended leave the table. */
    Value *buckets, *next_in_bucket;
    Value loops[MAX_LOOP_DEPTH];
    int loop_depth;
} Graph;

/* Its dimensions are the caller's to fill in. */
Graph *new_graph(Job *job, bool is_primitive);
int add_view(Graph *graph, xejit_type type, int rank);

static inline const Node *node_of(const Graph *graph, Value value)
{
    return &graph->nodes[value];
}

static inline xejit_type type_of_value(const Graph *graph, Value value)
{
    return (xejit_type)graph->nodes[value].type;
}

static inline Dims dims_of(const Graph *graph, Value value)
{
    return graph->nodes[value].dims;
}

/* Whether it is a constant, and if so its bits. */
static inline bool constant_in(const Graph *graph, Value value, int64_t *bits)
{
    *bits = graph->nodes[value].number;
    return graph->nodes[value].op == NODE_CONSTANT;
}

/* Unpacks a NODE_AT list, and returns its length. */
int coordinates_in(const Graph *graph, Value list, Value coordinates[XEJIT_MAX_RANK]);
/* Which nodes the stores, the loops and the grid depend on. Where faults are reported, every load counts. */
bool *find_live_nodes(Job *job, const Graph *graph);

/* Of all that decides a tiled graph's code. */
void hash_graph(const Graph *graph, uint8_t hash[16]);

/* ---- Building. A misuse fails the job, in the words of xejit/fused.h. ---- */

/* Returns an equal node if there is one, and does no folding. */
Value append_node(Graph *graph, Node node);

Value build_constant(Graph *graph, xejit_type type, int64_t bits);
Value build_float(Graph *graph, float value);

static inline Value build_int(Graph *graph, int32_t value)
{
    return build_constant(graph, XEJIT_S32, value);
}

/* A new one. */
Value build_parameter(Graph *graph, xejit_type type);
Value build_index(Graph *graph, int dim);
Value build_size(Graph *graph, int dim);
/* Gives the grid `count` work-groups along `axis`, and returns this one's index. */
Value build_group(Graph *graph, int axis, Value count);

/* `function` is an xejit_function or a Primitive. Operands that it does not take are 0. */
Value build_map(Graph *graph, int function, Value a, Value b, Value c);
Value build_cast(Graph *graph, Value value, xejit_type type);
Value build_bitcast(Graph *graph, Value value, xejit_type type);
/* `variant` is from eltwise_variant. The host interpreter does not know these recipes. */
Value build_eltwise(Graph *graph, int variant, Value x, Value alpha, Value beta);

static inline Value build_unary(Graph *graph, int function, Value a)
{
    return build_map(graph, function, a, 0, 0);
}

static inline Value build_binary(Graph *graph, int function, Value a, Value b)
{
    return build_map(graph, function, a, b, 0);
}

static inline Value build_where(Graph *graph, Value condition, Value yes, Value no)
{
    return build_map(graph, XEJIT_FN_WHERE, condition, yes, no);
}

/* A 64-bit value from its halves, which are u32; and back. */
Value build_pair(Graph *graph, xejit_type type, Value low, Value high);
Value build_half(Graph *graph, Value value, bool is_high);

Value build_extent(Graph *graph, int view, int axis);
Value build_range(Graph *graph, Value base, int dim);
/* `at` has the view's rank, or is NULL. */
Value build_load(Graph *graph, int view, const Value *at, Value mask);
void build_prefetch(Graph *graph, int view, const Value *at);
void build_store(Graph *graph, int view, const Value *at, Value mask, Value value, bool adds);

/* In a tiled graph the value varies along all of `dims`, and a scan has one. A primitive graph takes sums,
 * products, minima, maxima and `any`, but no 64-bit product unless every extent is 1. */
Value build_reduce(Graph *graph, xejit_reduction reduction, Value value, Dims dims);
Value build_scan(Graph *graph, Value value, Dims dims, bool is_exclusive);

/* A loop's carries come just before it. Its trip count is an s32 that the whole work-group shares. */
Value build_carry(Graph *graph, Value first, Dims dims);
Value build_loop(Graph *graph, Value trips);
void build_next(Graph *graph, Value carry, Value next);
void build_end(Graph *graph);

#endif
