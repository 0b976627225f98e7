/* The passes from a built program to a zebin. Each fails the program's job with its reason. */
#ifndef XEJIT_EMIT_EMIT_H
#define XEJIT_EMIT_EMIT_H

#include "ir/program.h"

typedef struct Bytes {
    uint8_t *data;
    size_t size;
} Bytes;

/* Sets interface.runs_fused where that is safe. It comes before allocation. */
void decide_fusion(Program *program);
/* Reorders each run of scalar integer instructions so that independent chains overlap. */
void interleave_scalars(Program *program);
/* Never spills. Where the program does not fit it returns false, and `registers_used` is what it needs. */
bool allocate_registers(Program *program);
/* A step of annotate_dependencies, where the target has reuses_stale_multiplier. */
void separate_multiplies(Program *program);
/* Its steps for fused EUs. The first keeps a dummy dpas from reading the src1 that the array already holds.
 * The second keeps it in one cache line with the next member, so that no fetch can delay that one until the
 * dummy's result has landed on its addend. */
void choose_dummy_sources(Program *program);
void align_dummies(Program *program);
/* Chains dpas, adds SWSB annotations and syncs, and applies the workarounds that depend on neighbours. */
void annotate_dependencies(Program *program);
/* Regions, types, messages and workarounds. A breach is an internal error that names the rule. */
void validate_program(const Program *program);
Bytes encode_program(const Program *program);
Bytes package_zebin(const Program *program, Bytes code);

/* IGA's syntax once registers are allocated; before that, virtual registers print as v12+64. */
void print_instruction(Text *text, const Program *program, int index);
void print_program(Text *text, const Program *program);

#endif
