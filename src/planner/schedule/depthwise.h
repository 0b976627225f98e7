/* The parts of scheduling a depthwise convolution: depthwise.c stages its tensors, and depthwise_select.c
 * picks its descriptor. */
#ifndef XEJIT_PLANNER_SCHEDULE_DEPTHWISE_H
#define XEJIT_PLANNER_SCHEDULE_DEPTHWISE_H

#include "planner/schedule/conv.h"
#include "planner/schedule/product.h"

/* No patch size changes the order of an output's taps, so forward and backward data are batch-invariant. */
Choice choose_depthwise(const Schedule *schedule, xejit_direction prop, const Problem *problem);

#endif
