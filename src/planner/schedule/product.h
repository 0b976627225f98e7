/* The parts of scheduling a contraction: product.c stages its tensors, and select.c picks its plan. */
#ifndef XEJIT_PLANNER_SCHEDULE_PRODUCT_H
#define XEJIT_PLANNER_SCHEDULE_PRODUCT_H

#include "planner/schedule/schedule.h"

/* How the tensors reach the kernel that a choice makes. */
typedef struct Staging {
    xejit_type types[2]; /* that A and B are multiplied in */
    bool uses_tf32;
    bool repacks[2];    /* the input is copied to scratch first: converted, padded and aligned */
    bool stages_output; /* the output is far from the kernel's order, so a map transposes it */
} Staging;

const Nest *nest_of(const Product *product);
/* One of its tensors has no elements. */
bool is_empty_product(const Product *product);
/* Its inputs are 8-bit integers, and are summed in s32. */
bool multiplies_bytes(const Product *product);
/* The axis that the kernel's stores run along. */
int output_axis(const Product *product);
/* The axis of an operand that the plan's rows or columns lie along. */
int side_axis(const Product *product, const Tiling *tiling, int slot, int side);
/* Fills in `step` as the choice would run, with scratch reserved from `schedule`, and plans it. */
Unmet plan_product(Schedule *schedule, const Product *product, const Choice *choice, const Tiling *tiling,
                   const Staging *staging, Step *step);
/* Sets schedule->choice unless it is set, and adds to `staging` the repacking that the choice needs. */
void select_plan(Schedule *schedule, const Product *product, Staging *staging);
/* A copy that subtracts zero points, unless their type is NONE. */
void add_repack(Schedule *schedule, const Memory *from, const Memory *to, const Memory *zero_points);
/* Whether the epilogue reads a tensor about as large as the output. */
bool has_matrix_operand(const Problem *problem);
/* Takes the kernel's output, or with `parts` 0 nothing, to the real one. */
void add_finish(Schedule *schedule, const Product *product, const Memory *from, bool applies_epilogue,
                int64_t parts, int64_t part_stride);
/* DIM_NONE where the problem's sizes are those that `spec` promises. */
Dim first_unmet_spec(const Descriptor *desc, const Problem *problem);
_Noreturn void refuse_forced(Job *job, const char *tensor, const char *rule);

#endif
