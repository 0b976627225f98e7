/* The kernel generators. Each plans, and goes on to emit code unless is_planning(gen). */
#ifndef XEJIT_PLANNER_GENERATORS_GENERATORS_H
#define XEJIT_PLANNER_GENERATORS_GENERATORS_H

#include "planner/kernel/generator.h"

/* Partial sums lie this many elements apart: a contraction writes them, and a map adds them up. */
enum { CONSTANT_SPLIT_STRIDE };

/* C = epilogue(A x B): every direction of convolution, and matmul. */
enum {
    CONTRACTION_PANELS = 1
}; /* work-groups finish CONSTANT_PANEL_GROUPS columns of them before the next */
enum { CONSTANT_PANEL_GROUPS = CONSTANT_SPLIT_STRIDE + 1 };
void generate_contraction(Generator *gen);

/* C = epilogue(A), between any layouts and types. Axis i has size DIM_B0 + i, then DIM_M and DIM_N. */
enum {
    MAP_TRANSPOSES = 1, /* A is contiguous along rows */
    MAP_SUMS = 2,       /* A is the sum of DIM_SPLIT partial tensors */
    MAP_PADS = 4        /* C reaches past A on an outer axis */
};
void generate_map(Generator *gen);

/* The same for a convolution with its groups along the lanes. A's zero points and B's may follow C.
 * The variant has a bit for each slot whose rows of pixels are not aligned, so that it is one folded 2D
 * surface. */
enum { DEPTHWISE_SUMS_FLOATS = 2 << SLOT_C }; /* even where both inputs are bytes */
enum { SLOT_ZERO_POINTS = SLOT_EXTRA };
void generate_depthwise(Generator *gen);

#endif
