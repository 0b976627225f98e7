/* Follows, bit by bit, what a thread's registers owe to bits that nothing wrote. Computing on such bits is
 * legal, as masked lanes and clipped rows do. Storing them, or steering by them, is not. */
#ifndef XEJIT_SIM_CHECK_UNWRITTEN_H
#define XEJIT_SIM_CHECK_UNWRITTEN_H

#include "sim/check/footprint.h"
#include "sim/check/rules.h"

typedef struct SimUnwritten {
    uint8_t bits[SIM_REGISTER_BYTES]; /* 1 where the register's bit is arbitrary */
    SimOutline outline;               /* the lines that hold any 1 */
} SimUnwritten;

void sim_unwritten_start(SimUnwritten *unwritten, const SimKernel *kernel, const SimThread *thread);

/* Whether following the instruction takes its lanes, addresses or values. */
bool sim_unwritten_needs_step(const SimInstruction *instruction);

/* Follows an instruction, other than a send, that judge->thread has run. `step` may be NULL if not needed. */
bool sim_unwritten_compute(SimUnwritten *unwritten, const SimJudge *judge, const SimInstruction *instruction,
                           const SimFootprint *footprint, const SimStep *step);

/* Before both threads of a pair follow a dpasw. The odd thread's state comes after the even one's. */
void sim_unwritten_share_rows(SimUnwritten *even, const SimInstruction *instruction,
                              const SimFootprint *footprint);

/* Follows a send. `slm` has the same meaning as `bits`, for the work-group's SLM. */
bool sim_unwritten_send(SimUnwritten *unwritten, uint8_t *slm, const SimJudge *judge, const SimStep *step);

/* Brings the outline up to date after a change to these bytes. */
void sim_unwritten_redraw(SimUnwritten *unwritten, uint32_t begin, uint32_t end);
/* The lanes that the instruction would run but for its predicate. */
uint32_t sim_unmasked_lanes(const SimThread *thread, const SimInstruction *instruction);
/* Those of them whose predicate is arbitrary. */
uint32_t sim_unwritten_predicate(const SimUnwritten *unwritten, const SimThread *thread,
                                 const SimInstruction *instruction);

#endif
