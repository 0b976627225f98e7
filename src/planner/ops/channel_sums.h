#ifndef XEJIT_PLANNER_OPS_CHANNEL_SUMS_H
#define XEJIT_PLANNER_OPS_CHANNEL_SUMS_H

#include "planner/schedule/schedule.h"

/* Sums `input` over every axis but AXIS_CHANNEL. Integers are summed exactly. */
void add_channel_sums(Schedule *schedule, const Memory *input, const Memory *total);

#endif
