/* The argument block: what the host passes, and the loads that bring it into registers. */
#ifndef XEJIT_PLANNER_KERNEL_ARGUMENTS_H
#define XEJIT_PLANNER_KERNEL_ARGUMENTS_H

#include "planner/kernel/generator.h"

void begin_arguments(Generator *gen);
/* Trims the first load, and declares the block to the driver. */
void finish_arguments(Generator *gen);

int put_on_tape(Generator *gen, Scalar x);
/* A constant or launch-level value. */
Operand launch_argument(Generator *gen, Scalar x, bool wide);
/* A pointer, or the offset into its buffer. */
Operand pointer_argument(Generator *gen, ScalarNode *node);

#endif
