/* Slower forms of a plan that add its products in the same order. They serve where the plan cannot, but its
 * results must not change: for misaligned pointers, and for batch invariance. */
#ifndef XEJIT_PLANNER_SCHEDULE_FALLBACK_H
#define XEJIT_PLANNER_SCHEDULE_FALLBACK_H

#include "planner/generators/nest.h"

/* Scattered loads take any tensor. */
void scatter_loads(Descriptor *desc, const Tiling *tiling);
/* For a kernel that does not fit the registers. False where nothing is left to try. */
bool make_room(Descriptor *desc, const Tiling *tiling);

#endif
