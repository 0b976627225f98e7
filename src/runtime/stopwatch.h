/* Timing an operation on buffers that exist only for that. */
#ifndef XEJIT_RUNTIME_STOPWATCH_H
#define XEJIT_RUNTIME_STOPWATCH_H

#include "runtime/op.h"

enum { ALL_LAUNCHES = -1 };

/* The time in a warm loop, of one of the launches or of all. No other thread may be using the operation. */
xejit_status time_on_own_buffers(xejit_op *op, cl_command_queue queue, int launch, double *nanoseconds);

#endif
