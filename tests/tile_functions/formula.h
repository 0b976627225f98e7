/* One expanded value of a primitive graph, as a function of the graph's parameters. */
#ifndef XEJIT_TESTS_TILE_FUNCTIONS_FORMULA_H
#define XEJIT_TESTS_TILE_FUNCTIONS_FORMULA_H

#include <check.h>

#include "ir/interpret.h"
#include "operands.h"

typedef struct Formula {
    Job job;
    Graph *graph;
    Value result;
    Value *steps; /* the live nodes that compute, in order */
    int step_count;
    int64_t *values;
    Value inputs[3];
    int input_count;
} Formula;

void begin_formula(Formula *formula);
/* The next of at most three inputs. */
Value add_input(Formula *formula, xejit_type type);
/* Fails the test if the result needs a node that is not primitive. */
void end_formula(Formula *formula, Value result);
/* Each rough primitive is off by the next of `rough_ulps`, which has ROUGH_PATTERN entries, or is NULL. */
enum { ROUGH_PATTERN = 8 };
int64_t run_formula(Formula *formula, const int64_t *inputs, const int *rough_ulps);
void release_formula(Formula *formula);

/* The most that the tests put a rough primitive off by. */
enum { MAX_ROUGH_ULPS = 2, MAX_ROUGH_ULPS_WHEN_EXACT = 4 };
void draw_rough_ulps(Random *random, int limit, int rough_ulps[ROUGH_PATTERN]);

bool is_primitive_node(const Graph *graph, const Node *node);

TCase *integer_tests(void);
TCase *float_tests(void);
TCase *reduction_tests(void);

#endif
