/* The parts of scheduling a convolution. */
#ifndef XEJIT_PLANNER_SCHEDULE_CONV_H
#define XEJIT_PLANNER_SCHEDULE_CONV_H

#include "planner/schedule/schedule.h"

/* Fails, naming the tensor and dimension, unless the shapes agree. Fills in the problem's sizes, which for a
 * deconvolution are those of the convolution that it is the gradient of. */
void measure_conv(Job *job, const xejit_conv *conv, Problem *problem);
/* Turns a convolution whose windows are single points into op=matmul, where its layouts allow. */
bool lower_to_matmul(Product *product, bool keeps_batch);

#endif
