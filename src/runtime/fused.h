/* A fused kernel's description, as xejit/fused.h builds it. */
#ifndef XEJIT_RUNTIME_FUSED_H
#define XEJIT_RUNTIME_FUSED_H

#include "ir/graph.h"
#include "xejit/fused.h"

struct xejit_fused {
    Job job; /* holds the graph, and the first misuse */
    Graph *graph;
};

#endif
