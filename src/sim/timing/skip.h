/* Takes a thread to the last pass of a loop, computing only what decides its branches. */
#ifndef XEJIT_SIM_TIMING_SKIP_H
#define XEJIT_SIM_TIMING_SKIP_H

#include "sim/timing/burst.h"

/* Remembers outcomes, since most threads of a launch count alike. */
typedef struct LoopSkipper LoopSkipper;

/* NULL means no memory. */
LoopSkipper *skipper_create(const TimedKernel *timed, SimReport *report);
void skipper_destroy(LoopSkipper *skipper);

/* The thread must be at the loop's head. Adds the work of the passes left out to `work`. A loop that only
 * waits for another work-group to write is left at once. False comes with a report. */
bool skip_loop(LoopSkipper *skipper, SimThread *thread, const Loop *loop, double *work);

#endif
