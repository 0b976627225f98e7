/* Removes one dependency annotation from machine code, and says why a removal can be harmless. */
#ifndef XEJIT_TESTS_SIM_CHECK_MUTANTS_H
#define XEJIT_TESTS_SIM_CHECK_MUTANTS_H

#include "sim/exec/machine.h"

typedef enum Removal {
    REMOVE_DISTANCE,
    REMOVE_SRC_WAIT,
    REMOVE_DST_WAIT,
    REMOVE_TOKEN,
    REMOVAL_COUNT
} Removal;

typedef struct Mutant {
    uint32_t index; /* of the instruction */
    Removal removal;
    uint8_t token;
    bool from_mask; /* of a sync.allrd or sync.allwr */
} Mutant;

/* Every mutant of a decoded kernel. The caller frees them. */
Mutant *list_mutants(const SimKernel *kernel, size_t *count);
/* `code` is a copy of the kernel's. */
void apply_mutant(const SimKernel *kernel, const Mutant *mutant, uint8_t *code);

/* These are decoded, and the caller destroys them. */
SimKernel *mutated_kernel(const SimKernel *kernel, const Mutant *mutant);
/* Of a zebin for any GPU, which holds one kernel. */
SimKernel *kernel_of_zebin(const uint8_t *bytes, size_t size);

typedef enum Redundancy {
    REDUNDANT_REPEATED,     /* on every path, an earlier wait has already done its work */
    REDUNDANT_EARLY,        /* another wait, or the pipe's depth, comes before every use of what it awaits */
    REDUNDANT_ORDERED,      /* hardware orders the only uses that come sooner */
    REDUNDANT_UNUSED_TOKEN, /* nothing touches the instruction's registers again */
    NOT_REDUNDANT,
    REDUNDANCY_COUNT
} Redundancy;

/* A second opinion, which shares only operand footprints with the simulator's scoreboard: it follows each
 * instruction that the annotation could wait for along every path of the decoded mutant. */
Redundancy explain_survivor(const SimKernel *original, const SimKernel *mutated, const Mutant *mutant);

#endif
