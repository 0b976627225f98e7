/* The parts of scheduling a convolution. */
#ifndef XEJIT_PLANNER_SCHEDULE_CONV_H
#define XEJIT_PLANNER_SCHEDULE_CONV_H

#include "planner/schedule/schedule.h"

/* Fails, naming the tensor and dimension, unless the shapes agree. Fills in the problem's sizes, which for a
 * deconvolution are those of the convolution that it is the gradient of. */
void measure_conv(Job *job, const xejit_conv *conv, const Descriptor *forced, Problem *problem);
/* Turns a convolution whose windows are single points into op=matmul, where its layouts allow. */
bool lower_to_matmul(Product *product, bool keeps_batch);

/* Whether to put the groups along the lanes. The sizes are the problem's. */
bool suits_depthwise(const Schedule *schedule, const int64_t *sizes);
/* Whether, beyond that, those kernels can serve this convolution. */
bool is_depthwise_product(const Schedule *schedule, const Product *product);
void add_depthwise(Schedule *schedule, const Product *product);

#endif
