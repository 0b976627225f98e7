/* The host's answer to what a graph computes. It shares nothing with the expansions, because it judges them.
 *
 * Values are bits, as a NODE_CONSTANT holds them. */
#ifndef XEJIT_IR_INTERPRET_H
#define XEJIT_IR_INTERPRET_H

#include <string.h>

#include "ir/graph.h"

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

/* ---- Whole graphs ---- */

/* Its type and rank are those of the graph's view. Strides are in elements. */
typedef struct HostTensor {
    void *data;
    int64_t sizes[XEJIT_MAX_RANK], strides[XEJIT_MAX_RANK];
} HostTensor;

/* A node's value, row-major over the dimensions that it varies along. Its memory is used again later. */
typedef struct HostValue HostValue;

struct HostValue {
    Dims dims;
    int64_t strides[MAX_DIMS], count;
    int64_t *bits;
    void *notes; /* the observer's; NULL until it sets them, and then kept with the memory */
    HostValue *next_spare;
};

typedef struct Interpreter Interpreter;

struct Interpreter {
    Job *job;
    const Graph *graph;
    const int64_t *sizes, *scalars;
    const HostTensor *tensors;
    /* If not NULL, it is called after each live node, while that node's operands are still there. */
    void (*observe)(Interpreter *interpreter, Value value);
    void *observer;

    bool has_faulted;   /* a load or a store was out of range where its mask was true */
    HostValue **values; /* by node */
};

/* Runs a whole graph, as xejit/fused.h defines it. Floats are summed in double. */
void interpret_graph(Interpreter *interpreter);
/* By node: the dimensions that it varies along, given which sizes of the tensors broadcast. A store that adds
 * varies along all. */
Dims *find_varying_dims(Job *job, const Graph *graph, const HostTensor *tensors);

/* ---- For observers ---- */

typedef struct Point {
    int64_t at[MAX_DIMS];
} Point;

int64_t count_points(const Interpreter *interpreter, Dims dims);
/* Steps in row-major order along `dims`. After the last point comes the first. */
void step_point(const Interpreter *interpreter, Dims dims, Point *point);

static inline int64_t position_in(const HostValue *value, const Point *point)
{
    int64_t position = 0;
    for (int dim = 0; dim < MAX_DIMS; dim++)
        position += value->strides[dim] * point->at[dim];
    return position;
}

static inline int64_t bits_at(const Interpreter *interpreter, Value value, const Point *point)
{
    return interpreter->values[value]->bits[position_in(interpreter->values[value], point)];
}

/* Where a load or a store falls in its tensor, whatever its mask. False if that is out of range. */
bool locate_element(const Interpreter *interpreter, const Node *access, const Point *point, int64_t *offset);

#endif
