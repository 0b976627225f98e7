/* Everything that is not primitive, written in terms of what is. The builder of a primitive graph calls these
 * once it has checked the types. Each returns 0 for what is primitive already. */
#ifndef XEJIT_IR_EXPAND_H
#define XEJIT_IR_EXPAND_H

#include "ir/graph.h"

Value expand_map(Graph *graph, int function, Value a, Value b, Value c);
Value expand_cast(Graph *graph, Value value, xejit_type type);
/* Primitive reductions are sums and products of f32, s32 and u32, and minima and maxima of s32 and u32.
 * Primitive scans are of f32, s32 and u32. Neither runs over more than 2^16 elements. */
Value expand_reduce(Graph *graph, xejit_reduction reduction, Value value, Dims dims);
Value expand_scan(Graph *graph, Value value, Dims dims, bool is_exclusive);

#endif
