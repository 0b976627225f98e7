/* Branches that keep fused pairs together. Both threads jump as their leader does, and the one that follows
 * without cause masks its stores. Where EUs are not fused, these are plain guards. */
#ifndef XEJIT_PLANNER_GENERATORS_PAIRS_H
#define XEJIT_PLANNER_GENERATORS_PAIRS_H

#include "planner/kernel/generator.h"

typedef struct Branch {
    Guards guards;
    Scalar is_meant; /* 0 in a thread that only follows its leader, else 1 */
} Branch;

/* 1 where `at` is below `extent`, else 0. */
Scalar is_below(Scalar at, Scalar extent);

/* Deals the tiles out in order, `threads` to a work-group, so that short dimensions idle no threads. The
 * branch is for the threads that got one; a follower that did not gets its leader's indices. */
Branch deal_to_threads(Generator *gen, GridDim *dims, int count, int threads);

#endif
