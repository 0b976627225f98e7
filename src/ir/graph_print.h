/* A graph as text, one step a line. */
#ifndef XEJIT_IR_GRAPH_PRINT_H
#define XEJIT_IR_GRAPH_PRINT_H

#include "ir/graph.h"

/* Leaves out dead nodes. A whole graph's text parses back. A tiled graph's is a listing, in which a value's
 * number is its node's position. */
void print_graph(Text *text, const Graph *graph);

#endif
