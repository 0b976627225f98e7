/* A turn: a thread, or a fused pair, runs under the checks until it blocks, ends or has looped for long. */
#ifndef XEJIT_SIM_EXEC_TURN_H
#define XEJIT_SIM_EXEC_TURN_H

#include "sim/exec/hooks.h"

typedef struct SimRunner {
    SimGroup *group;
    SimChecker *checker;
    const uint8_t *watched;
} SimRunner;

/* SIM_RAN means that the turn is over. A pair has ended when both of its threads have. */
SimStatus sim_take_turn(const SimRunner *runner, SimThread *thread);
SimStatus sim_take_pair_turn(const SimRunner *runner, SimThread *even);

/* Where a pair's instruction pointer is: at the thread that is deeper in calls, or earlier in the code. */
SimThread *sim_thread_behind(SimThread *even);

#endif
