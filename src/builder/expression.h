/* One call's arithmetic: a small graph of the tile IR on the builder's values, which is lowered at once. */
#ifndef XEJIT_BUILDER_EXPRESSION_H
#define XEJIT_BUILDER_EXPRESSION_H

#include "builder/state.h"
#include "ir/graph.h"

enum { DIM_LANES, DIM_THREADS };

typedef struct Expression {
    xejit_builder *builder;
    Graph *graph;
    BuilderValue inputs[3];
    int input_count;
    BuilderValue result;
    int first; /* the element at which the piece being lowered starts */
} Expression;

static inline bool is_arithmetic_type(xejit_type type)
{
    return type == XEJIT_F32 || type == XEJIT_S32 || type >= XEJIT_U32;
}

/* Its inputs have `count` elements, or one. `threads` is 1 unless it reduces across them. */
Expression new_expression(xejit_builder *builder, int count, int threads);
/* The value has an arithmetic type. */
Value add_input(Expression *expression, BuilderValue value);
/* The same for a condition, which becomes a bool. */
Value add_condition(Expression *expression, BuilderValue value);
/* Emits the code, for a result of `count` elements. A bool becomes a condition. */
BuilderValue evaluate(Expression *expression, Value value, int count);

#endif
