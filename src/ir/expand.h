/* Everything that is not primitive, written in terms of what is. The builder of a primitive graph calls these
 * once it has checked the types. Each returns 0 for what is primitive already. */
#ifndef XEJIT_IR_EXPAND_H
#define XEJIT_IR_EXPAND_H

#include "ir/graph.h"

/* As constant_in, but a pair of constants counts too. */
static inline bool integer_in(const Graph *graph, Value value, int64_t *bits)
{
    const Node *node = node_of(graph, value);
    if (node->op != NODE_MAP || node->detail != PRIMITIVE_PAIR)
        return constant_in(graph, value, bits);
    int64_t low, high;
    bool is_low_constant = constant_in(graph, node->operands[0], &low);
    bool is_high_constant = constant_in(graph, node->operands[1], &high);
    *bits = (int64_t)((uint64_t)high << 32 | (uint64_t)low);
    return is_low_constant && is_high_constant;
}

Value expand_map(Graph *graph, int function, Value a, Value b, Value c);
Value expand_cast(Graph *graph, Value value, xejit_type type);
/* Primitive reductions are sums and products of f32, s32 and u32, and minima and maxima of s32 and u32.
 * Primitive scans are of f32, s32 and u32. Neither runs over more than 2^16 elements. */
Value expand_reduce(Graph *graph, xejit_reduction reduction, Value value, Dims dims);
Value expand_scan(Graph *graph, Value value, Dims dims, bool is_exclusive);

#endif
