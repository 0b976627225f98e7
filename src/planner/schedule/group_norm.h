/* A checked GroupNorm, on its way to its launches. */
#ifndef XEJIT_PLANNER_SCHEDULE_GROUP_NORM_H
#define XEJIT_PLANNER_SCHEDULE_GROUP_NORM_H

#include "planner/generators/group_norm.h"
#include "planner/schedule/schedule.h"

typedef struct Norm {
    Schedule *schedule;
    xejit_direction direction;
    float epsilon;
    bool has_given_statistics;
    bool is_planar; /* runs are pixels, not channels */
    /* The last stage's, with the user's tensors and the epilogue. The spatial axes of A and B merge into one.
     */
    Problem *problem;
    Memory diff_scale, diff_shift;
} Norm;

/* No tensor is empty. */
void add_group_norm(Norm *norm);
/* Makes one axis, AXIS_WIDTH, of the spatial ones; false where their strides do not allow it. */
bool flatten_pixels(Memory *memory);

static inline int input_count(const Problem *problem)
{
    return problem->slots[SLOT_A].memory.type && problem->slots[SLOT_B].memory.type ? 2 : 1;
}

/* Whether one launch of STAGE_WHOLE should beat three. */
bool prefers_whole_groups(const Norm *norm);
/* A new last step with its descriptor and its parts, yet to be planned. */
Step *add_norm_stage(const Norm *norm, const Problem *problem, int stage);
bool moves_2d_blocks(const KernelKey *key);

#endif
