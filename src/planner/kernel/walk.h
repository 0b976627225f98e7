/* A walk through nested loops, flattened into one. What is affine in the loop variables is a cursor, advanced
 * by one addition; the host works out the increment for each kind of carry. */
#ifndef XEJIT_PLANNER_KERNEL_WALK_H
#define XEJIT_PLANNER_KERNEL_WALK_H

#include "planner/kernel/generator.h"

typedef struct Cursor Cursor;

typedef struct Walk {
    Generator *gen;
    Scalar at[MAX_LOOPS]; /* each loop's iteration, in the order given */
    int levels;           /* the loops that may run more than once */
    Scalar variables[MAX_LOOPS], trips[MAX_LOOPS], start[MAX_LOOPS];
    Operand remaining[MAX_LOOPS];
    Cursor *cursors, *derived;
} Walk;

/* `trips` are innermost first and known at launch; the walk begins at flat iteration `first`. Emits nothing.
 */
Walk *new_walk(Generator *gen, const Scalar *trips, int count, Scalar first);

/* These three come before the loop. The last two take a NULL walk for code outside any loop. */
void start_walk(Walk *walk);
/* Hoists what it can of `x`, so that value_of(x) is cheap inside the loop. */
void prepare_value(Generator *gen, Walk *walk, Scalar x);
/* Makes `field` hold `value` in every iteration. */
void keep_in_field(Generator *gen, Walk *walk, Operand field, Scalar value);

/* These two come inside it. The first updates the fields that are not cursors, so it precedes their use. */
void refresh_fields(Walk *walk);
void advance_walk(Walk *walk);

#endif
