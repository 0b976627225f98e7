/* What matmul is. A batch dimension broadcasts through a stride of 0. */
#include "planner/generators/nest.h"

static Scalar matmul_size(Generator *gen, const Tiling *tiling, Dim dim)
{
    (void)tiling;
    return size_of(gen, dim);
}

static void place_matrix(Placement *placement)
{
    for (int axis = 0; axis < AXIS_ROW; axis++)
        place_plain_axis(placement, axis, DIM_B0 + axis);
    place_plain_axis(placement, AXIS_ROW, placement->slot == SLOT_B ? DIM_K : DIM_M);
    place_plain_axis(placement, AXIS_COLUMN, placement->slot == SLOT_A ? DIM_K : DIM_N);
}

#define MATRIX(key)                                         \
    {                                                       \
        offsetof(Descriptor, key), #key,                    \
        {                                                   \
            AXIS_ROW, AXIS_COLUMN, AXIS_COLUMN, AXIS_COLUMN \
        }                                                   \
    }

/* clang-format off */
const Nest matmul_nest = {
    {{DIM_N, ROLE_N, true}, {DIM_M, ROLE_M, true}, {DIM_B3, ROLE_BATCH, false}, {DIM_B2, ROLE_BATCH, false},
     {DIM_B1, ROLE_BATCH, false}, {DIM_B0, ROLE_BATCH, false}, {DIM_K, ROLE_K, true}},
    7, {MATRIX(src), MATRIX(wei), MATRIX(dst)}, matmul_size, place_matrix};
/* clang-format on */
