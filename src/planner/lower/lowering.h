/* What the parts of lowering share. A value is a Scalar where the host or a thread's prologue can compute it,
 * and otherwise dwords in registers, row by row. A bool is 0 or -1. */
#ifndef XEJIT_PLANNER_LOWER_LOWERING_H
#define XEJIT_PLANNER_LOWER_LOWERING_H

#include "planner/lower/lower.h"
#include "planner/lower/rectangle.h"

typedef struct PendingLoad PendingLoad;
typedef struct Exchange Exchange;

typedef struct Lowered {
    bool is_scalar, has_scalar;
    bool is_exchanging; /* a reduction whose threads have not yet met */
    Scalar scalar;
    Operand data;
    Operand margins;   /* of a comparison that bounds_columns, once it has been tested */
    PendingLoad *load; /* one that was sent, and that nothing has waited for yet */
} Lowered;

typedef struct Lowering {
    Generator *gen;
    const Graph *graph;
    const Embedding *embedding; /* NULL where the graph is the whole kernel */
    int slm_start;
    const bool *is_live;
    Lowered *values;
    Dims thread_dims;
    Scalar threads[MAX_DIMS], groups[MAX_GRID]; /* this thread's indices */
    int flag_turn;
    Exchange *exchanges;           /* those that wait for a barrier */
    int exchange_count, slm_bytes; /* so far */
} Lowering;

/* A thread's part of a value. */
typedef struct Extents {
    int rows, columns;
} Extents;

Extents extents_of(const Graph *graph, Dims dims);

static inline int lane_count(Extents extents)
{
    return extents.rows * extents.columns;
}

/* Whether it has one element in each thread. */
static inline bool is_uniform(const Lowering *lowering, Value value)
{
    return !(dims_of(lowering->graph, value) & ~lowering->thread_dims);
}

/* Whether it compares the index along the columns with a uniform bound, which takes no vector of indices. */
bool bounds_columns(const Graph *graph, const Node *node);

static inline int next_flag(Lowering *lowering)
{
    return mask_flag(lowering->gen, lowering->flag_turn++);
}

Lowering start_lowering(Generator *gen, const Graph *graph);
Value lower_nodes(Lowering *lowering, Value first);
/* Lowers the node if it is an input or an output of an embedded graph, and says whether it was. */
bool lower_embedded_access(Lowering *lowering, Value value);

/* ---- Values ---- */

void find_scalars(Lowering *lowering);
/* For a uniform s32. */
Scalar scalar_of(Lowering *lowering, Value value);
/* Its registers, or an immediate. A single element broadcasts. */
Operand data_of(Lowering *lowering, Value value);
/* Elements from `first` on, of the value as it is broadcast to `whole`. They end with the row unless
 * longest_run allows more. */
Operand elements_at(Lowering *lowering, Value value, Extents whole, int first);
/* How many elements of `whole` one instruction can take from each of these values. */
int longest_run(const Lowering *lowering, Extents whole, const Value *values, int count);
/* The value broadcast to `whole`, in registers from the start of one. */
Operand broadcast_to(Lowering *lowering, Value value, Extents whole);
Operand new_data(Lowering *lowering, xejit_type type, int lanes);
/* The first element of a vector, which can then be freed. */
Operand as_scalar(Lowering *lowering, xejit_type type, Operand data);
/* Sets `mode`'s flag for the elements from `first` on where a bool is true. */
void test_elements(Lowering *lowering, Value condition, Extents whole, int first, Mode mode);

/* Each returns the node's registers. */
Operand lower_elementwise(Lowering *lowering, Value value);
Operand lower_eltwise(Lowering *lowering, const Node *node);
Operand lower_scan(Lowering *lowering, Value value);
/* Across threads it only starts an exchange, so that reductions which come together share a barrier. */
void lower_reduce(Lowering *lowering, Value value);
void finish_exchanges(Lowering *lowering);

/* ---- Memory ---- */

void choose_messages(Lowering *lowering, const Node *access);
/* It may only send the messages. */
void lower_load(Lowering *lowering, Value value);
Operand receive_load(Lowering *lowering, Value value);
void lower_prefetch(Lowering *lowering, const Node *prefetch);
void lower_store(Lowering *lowering, const Node *store);

/* For any coordinates and mask, with an address for each element. */
Operand gather(Lowering *lowering, const Node *load);
void scatter(Lowering *lowering, const Node *store);

#endif
