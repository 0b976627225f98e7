/* The parts of scheduling a depthwise convolution: depthwise.c stages its tensors, and depthwise_select.c
 * picks its descriptor. */
#ifndef XEJIT_PLANNER_SCHEDULE_DEPTHWISE_H
#define XEJIT_PLANNER_SCHEDULE_DEPTHWISE_H

#include "planner/schedule/conv.h"
#include "planner/schedule/product.h"

/* It depends on sizes and types alone, so misaligned pointers get the same. */
Choice choose_depthwise(const Schedule *schedule, const Product *product);
/* Moves a planned kernel to the large register file where its messages or its epilogue need that. */
void fit_depthwise_registers(KernelKey *key);

#endif
