/* What the parts of the contraction generator share. It knows tiles, loops and multiplies; a Nest says what
 * they mean. */
#ifndef XEJIT_PLANNER_GENERATORS_CONTRACTION_H
#define XEJIT_PLANNER_GENERATORS_CONTRACTION_H

#include "planner/generators/nest.h"
#include "planner/kernel/staged.h"

enum { DPAS_ROWS = 8, DPAS_ROW_BYTES = 32, TURNED_ROWS = 16 };

typedef struct Contraction {
    Generator *gen;
    Tiling tiling;
    Scalar sizes[DIM_COUNT], index[DIM_COUNT];
    Scalar thread[ROLES]; /* this thread's place among those of its work-group that differ in that role */
    Guards has_output;
    Guards has_rows;  /* those of has_output that A's messages cannot stand in for */
    Guards has_steps; /* alike in all threads that do not split K */
    Scalar trips[MAX_LOOPS];
    Scalar first, iterations; /* this thread's run of the flattened reduction */
    Tile sums;
    bool turns_a; /* A loads as if it were B, and is transposed in registers */
} Contraction;

Walk *walk_from(const Contraction *c, int ahead);
/* `walk` is NULL for the output. */
Site locate(const Contraction *c, int slot, const Walk *walk);

/* ---- contraction_inputs.c ---- */

/* An input's tile comes in parts: by K, then by its other side. */
typedef struct Input {
    int slot;
    Access **loads;
    int bands; /* that each part of K comes in */
    int other_parts;
} Input;

void choose_input_accesses(Contraction *c);
/* `stage` is NULL for an input that each thread loads for itself. */
Input open_input(const Contraction *c, int slot, Walk *walk, const StagedTile *stage);
void load_and_multiply(const Contraction *c, const Input *a, const Input *b);

/* ---- contraction_multiply.c ---- */

/* Adds part `m` of A times part `n` of B to the sums. */
void multiply_parts(const Contraction *c, const Tile *a, int m, const Tile *b_bands, int bands, int n);
/* One of these comes after the last multiply. The second fills `to` with the rows from `first` on. */
void order_sums(const Contraction *c);
void copy_sum_rows(const Contraction *c, int first, const Tile *to);

/* ---- contraction_loop.c ---- */

void run_reduction(const Contraction *c);

#endif
