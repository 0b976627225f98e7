/* What a fused kernel's tensors may hold after a run, and the comparison with what they do hold. */
#ifndef BENCH_FUSED_EXPECTED_H
#define BENCH_FUSED_EXPECTED_H

#include "fused/problem.h"
#include "fused/range.h"

#include <stdio.h>

/* The arrays are by an element's offset, and NULL for a tensor that is only loaded. */
typedef struct ExpectedTensor {
    void *elements; /* the interpreter's */
    Range *ranges;
    bool *may_change;
} ExpectedTensor;

typedef struct Expected {
    ExpectedTensor tensors[XEJIT_MAX_FUSED_TENSORS];
    bool may_fault, must_fault;
} Expected;

/* `elements` has each tensor's first element, before the run. They stay as they are. */
Expected expect_fused(Job *job, const FusedProblem *problem, void *const *elements);

typedef struct FusedTally {
    int64_t outputs, errors;
    int64_t undecided; /* any value would pass, or the range is wide beside the value */
} FusedTally;

/* Checks a stored tensor, gaps included. Prints mismatches while the tally has under `print_limit`. */
void compare_fused(const FusedProblem *problem, const Expected *expected, int position, const void *elements,
                   FusedTally *tally, FILE *out, int64_t print_limit);

#endif
