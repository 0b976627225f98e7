/* Keeping products of integers exact. */
#ifndef XEJIT_PLANNER_SCHEDULE_EXACT_H
#define XEJIT_PLANNER_SCHEDULE_EXACT_H

#include "planner/schedule/schedule.h"

enum { LARGEST_EXACT_FLOAT = 1 << 24 };

/* The greatest magnitude of an integer type. */
int64_t largest_of(xejit_type type);
/* How many products each sum has, at most. */
double reduction_length(const Product *product);
/* Whether the product's output is an integer type, and its inputs and every item of its epilogue too. */
bool is_all_integer(const Product *product);
/* Has the epilogue work in integers wherever f32 could round an all-integer result. */
void mark_exact_items(Problem *problem);

/* Adds the launches that a product of integers needs before its own, and puts the items that use their
 * results at the front of its epilogue. Depthwise kernels keep their zero points, and other products lose
 * them. */
void prepare_exact_product(Schedule *schedule, Product *product, bool is_depthwise);

#endif
