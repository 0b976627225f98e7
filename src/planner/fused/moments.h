/* The mean and the variance of a set of points, in a form that two sets can be joined in.
 *
 *     mean     = (centre + offset) * unit
 *     variance = squares / count * unit^2
 *
 * The offset holds the digits that the centre's f32 drops. The unit is a power of two near the largest
 * magnitude, so that no sum or square leaves the range of f32. A unit that is no value stands for 1. */
#ifndef XEJIT_PLANNER_FUSED_MOMENTS_H
#define XEJIT_PLANNER_FUSED_MOMENTS_H

#include "ir/graph.h"

enum { MOMENT_COUNT, MOMENT_CENTRE, MOMENT_OFFSET, MOMENT_SQUARES, MOMENT_UNIT, MOMENT_PARTS };

typedef struct Moments {
    Value parts[MOMENT_PARTS];
} Moments;

/* Of a whole graph's value, over its reduced dimensions. */
Moments build_moments(Graph *graph, Value value);

Moments empty_moments(Graph *graph, bool has_unit);
/* Of a tile's `count` points along `dims`. The product of the weights is 1 at those, and 0 at the others,
 * where `points` is 0 too. The first weight may be no value. */
Moments moments_of_points(Graph *graph, Value points, const Value weights[2], Value count, Dims dims,
                          bool has_unit);
Moments join_moments(Graph *graph, const Moments *a, const Moments *b);
/* Joins all the sets along `dims`, of which none is larger than the first. `are_many` keeps hundreds of sets
 * accurate, for one more round of sums. */
Moments pool_moments(Graph *graph, const Moments *sets, Dims dims, Value is_first, bool are_many);

#endif
