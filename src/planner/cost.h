/* Predicting a plan's time without building its kernel. */
#ifndef XEJIT_PLANNER_COST_H
#define XEJIT_PLANNER_COST_H

#include "planner/generators/nest.h"

/* In nanoseconds. A wave of threads lasts as long as one thread takes alone, or as long as they all keep an
 * EU busy, whichever is more. */
typedef struct CostModel {
    double alone, alone_per_iteration;
    double busy, busy_per_iteration;
} CostModel;

typedef struct Workload {
    int64_t groups, iterations; /* a reduction's, before any split */
    int64_t bytes;
} Workload;

/* From the descriptor alone. */
CostModel estimate_model(const Descriptor *desc, const Tiling *tiling);
Workload workload_of(Job *job, const Descriptor *desc, const Tiling *tiling, const Problem *problem);
int resident_groups(const Descriptor *desc, const Tiling *tiling);
double predict_contraction(const Descriptor *desc, const Tiling *tiling, const CostModel *model,
                           const Workload *workload, int64_t splits, int cores);
/* A launch that only moves `bytes`. */
double predict_stream(double bytes, int cores);
int64_t memory_elements(const Memory *memory);

#endif
