/* Checks a kernel without running it, more severely than any launch. */
#ifndef XEJIT_SIM_CHECK_AUDIT_H
#define XEJIT_SIM_CHECK_AUDIT_H

#include "sim/sim.h"

/* Applies the rules about the code, and those about dependencies along every path from both entries, whether
 * or not an input can take it. Indirect operands and descriptors in registers are beyond it. */
bool sim_audit(SimKernel *kernel, SimReport *report);

#endif
