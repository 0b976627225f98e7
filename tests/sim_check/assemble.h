/* Builds a kernel from IGA assembly with Intel's assembler, and runs it on the simulator's core. */
#ifndef XEJIT_TESTS_SIM_CHECK_ASSEMBLE_H
#define XEJIT_TESTS_SIM_CHECK_ASSEMBLE_H

#include "sim_check/cases.h"

/* Unless the code is whole, a prologue leaves nothing pending and sets, where registers have 64 bytes:
 *   r2, r3    the addresses of 16 dwords in a buffer
 *   r4, r5    the offsets of 16 dwords of SLM that are the thread's own, and its neighbour's (index ^ 1)
 *   r6, r7    the thread's index in every dword, and each lane's index in words
 *   r8        a barrier's payload
 *   r9        the payload of a 2D block of 16 dwords by 2 rows, at the origin of a surface of 16 by 4
 *   r10-r49   zero
 * The rest are unwritten. An epilogue ends the thread. */
typedef struct Trial {
    SimKernel *kernel;
    SimLaunch launch;
    SimAllocation buffer;
} Trial;

bool can_assemble(SimHw hw);
/* A strict launch of one work-group, with `choice` for each '?'. */
void trial_start(Trial *trial, const Case *test, const char *choice, Omission omits);
void trial_end(Trial *trial);

#endif
