/* Where sim_execute calls the checks (src/sim/check defines these). A false result ends the launch, and the
 * hook has then written the report. The executor itself checks bounds, alignment, message and 2D surface
 * rules, barrier mismatch and endless loops. */
#ifndef XEJIT_SIM_EXEC_HOOKS_H
#define XEJIT_SIM_EXEC_HOOKS_H

#include "sim/exec/machine.h"

/* One for each host thread, which runs one work-group after another in the same SimGroup. */
typedef struct SimChecker SimChecker;

/* Once for each launch, after decoding and with kernel->lock held. */
bool sim_check_launch(SimKernel *kernel, const SimLaunch *launch, SimReport *report);

/* NULL means no memory. */
SimChecker *sim_checker_create(SimKernel *kernel, SimGroup *group);
void sim_checker_destroy(SimChecker *checker);

/* By instruction index: nonzero for those that sim_check_step must see. NULL for none. The others run with no
 * call at all, which is what keeps long runs of mad and dpas fast. Read after each sim_check_group_start. */
const uint8_t *sim_checker_watched(const SimChecker *checker);

/* After sim_group_start. */
void sim_check_group_start(SimChecker *checker);

/* The thread has run instructions first to end - 1 in a straight line. A run stops after a taken branch or
 * the end of the thread, and before a watched instruction or a sync.bar that blocks. It is never empty. Every
 * executed instruction is in exactly one run or one step, in order. A thread runs until it blocks, ends, or
 * has looped for very long. */
bool sim_check_run(SimChecker *checker, SimThread *thread, uint32_t first, uint32_t end);

/* Both threads of a fused pair have run these dpasw, watched or not. The checks have seen all before them. */
bool sim_check_pair_run(SimChecker *checker, SimThread *even, uint32_t first, uint32_t end);

/* With fusion on, the thread is about to run a dpas that no partner runs. */
bool sim_check_lone_dpas(SimChecker *checker, SimThread *thread);

/* The thread has run a watched instruction. */
bool sim_check_step(SimChecker *checker, SimThread *thread, const SimStep *step);

#endif
