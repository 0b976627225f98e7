/* The host's answer to what a graph computes. It shares nothing with the expansions, because it judges them.
 *
 * Values are bits, as a NODE_CONSTANT holds them. */
#ifndef XEJIT_IR_INTERPRET_H
#define XEJIT_IR_INTERPRET_H

#include <string.h>

#include "ir/graph.h"

static inline float float_from_bits(int64_t bits)
{
    uint32_t word = (uint32_t)bits;
    float value;
    memcpy(&value, &word, sizeof value);
    return value;
}

static inline int64_t bits_from_float(float value)
{
    uint32_t word;
    memcpy(&word, &value, sizeof word);
    return word;
}

/* ---- One element ---- */

/* A function or a primitive from f32 to f32, before its result is rounded to f32. */
double evaluate_real(int function, double a, double b, double c);
/* `type` is that of the operands, other than the condition of `where`. */
int64_t evaluate_map(int function, xejit_type type, int64_t a, int64_t b, int64_t c);
/* `from` is a value's type, and `to` is an element's. The result has the type value_type(to). */
int64_t evaluate_cast(xejit_type from, xejit_type to, int64_t bits);
/* A NODE_MAP, NODE_CAST or NODE_BITCAST. A rough primitive's result moves `rough_ulps` away from zero, unless
 * it is zero or not finite. */
int64_t evaluate_node(const Graph *graph, const Node *node, const int64_t operands[3], int rough_ulps);

/* Between an element in memory and a value of the type value_type(type). Writing rounds or wraps. */
int64_t read_element(xejit_type type, const void *element);
void write_element(xejit_type type, void *element, int64_t bits);

#endif
