/* Moving whole registers to and from SLM. */
#ifndef XEJIT_PLANNER_KERNEL_SLM_H
#define XEJIT_PLANNER_KERNEL_SLM_H

#include "emit/build.h"

/* By 1D blocks, at `start` + `offset`. */
void move_slm_bytes(Program *program, MessageKind kind, Operand start, int offset, Operand data, int bytes);

#endif
