/* Takes a thread to the last pass of a loop, computing only what decides its branches. */
#ifndef XEJIT_SIM_TIMING_SKIP_H
#define XEJIT_SIM_TIMING_SKIP_H

#include "sim/timing/burst.h"

/* Remembers outcomes, since most threads of a launch count alike. */
typedef struct LoopSkipper LoopSkipper;

/* NULL means no memory. */
LoopSkipper *skipper_create(const TimedKernel *timed, SimReport *report);
void skipper_destroy(LoopSkipper *skipper);

typedef struct LoopRest {
    double passes, work; /* before the last pass */
} LoopRest;

/* The thread must be at the loop's head. skip_loop adds the work of the passes left out to `work`. A loop
 * that only waits for another work-group to write is left at once. False comes with a report. */
bool measure_loop(LoopSkipper *skipper, const SimThread *thread, const Loop *loop, LoopRest *rest);
bool skip_loop(LoopSkipper *skipper, SimThread *thread, const Loop *loop, double *work);

void save_cursors(const SimThread *thread, const Loop *loop, uint32_t *values);
/* Repeats the change that the cursors have seen since `values` were saved. They move too, so that a negative
 * count goes back. */
void stride_cursors(SimThread *thread, const Loop *loop, uint32_t *values, int64_t times);

#endif
