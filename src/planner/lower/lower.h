/* From a tiled graph to machine instructions, in one pass. */
#ifndef XEJIT_PLANNER_LOWER_LOWER_H
#define XEJIT_PLANNER_LOWER_LOWER_H

#include "ir/graph.h"
#include "planner/kernel/generator.h"

/* Lowers gen->key->graph, whose view i is slot i. When planning, it only chooses the messages. */
void lower_graph(Generator *gen);
/* About the most bytes of registers that the graph's values take at once, whichever messages move them. */
int peak_bytes(Job *job, const Graph *graph, int register_bytes);

/* ---- A graph inside an enclosing kernel ---- */

/* How a primitive graph with no loops and no grid meets the kernel around it. Registers hold dwords of the
 * node's type, row by row over the node's dims, and a bool is 0 or -1. The callbacks run in node order, and
 * only for live nodes. Loads and stores that have coordinates go to memory as usual. */
typedef struct Embedding {
    void *context;
    /* For a NODE_LOAD with no coordinates. Lowering never writes to these registers. Those that are reduced
     * across threads must be packed, and start on a register. */
    Operand (*load)(void *context, const Node *load);
    /* For a NODE_STORE with none. `data` may be an input's own registers, and a single element may be an
     * immediate. The node's mask is ignored. */
    void (*store)(void *context, const Node *store, Operand data);
    Scalar threads[MAX_DIMS]; /* this thread's index along each PLACE_THREADS dimension */
    int slm_start;            /* reductions across threads use the SLM from here on, and reserve it */
} Embedding;

/* Such a load and such a store, which need no view. `number` is for the callbacks, and the type has 32 bits
 * or is a bool. The output is broadcast along `dims`. */
Value build_input(Graph *graph, int number, xejit_type type, Dims dims);
void build_output(Graph *graph, int number, Value value, Dims dims);

/* Emits the graph at the end of gen->program, and may overwrite the mask flags. When planning, it only
 * chooses the messages. Some extents need not be powers of two: that of the threads, and that of a lone row
 * that is not reduced, if it is at most 32, is a multiple of 32, or meets no comparison. */
void lower_embedded(Generator *gen, const Graph *graph, const Embedding *embedding);

#endif
