/* From a tiled graph to machine instructions, in one pass. */
#ifndef XEJIT_PLANNER_LOWER_LOWER_H
#define XEJIT_PLANNER_LOWER_LOWER_H

#include "ir/graph.h"
#include "planner/kernel/generator.h"

/* Lowers gen->key->graph, whose view i is slot i. When planning, it only chooses the messages. */
void lower_graph(Generator *gen);
/* About the most bytes of registers that the graph's values take at once. */
int peak_bytes(Job *job, const Graph *graph, int register_bytes);

#endif
