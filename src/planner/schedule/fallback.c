#include "planner/schedule/fallback.h"

/* A work-group then holds half as many threads, so it keeps only those that split K. */
static bool take_all_registers(Descriptor *desc, const Tiling *tiling)
{
    const Target *target = target_of(desc->hw);
    if (desc->regs == 256 || tiling->threads[ROLE_K] > target->eus_per_core * target->threads_per_eu[1])
        return false;
    desc->regs = 256;
    for (const NestDim *dim = tiling->nest->dims; dim < tiling->nest->dims + tiling->nest->dim_count; dim++)
        desc->tg[dim->dim] = dim->role == ROLE_K ? desc->tg[dim->dim] : 0;
    return true;
}

void scatter_loads(Descriptor *desc, const Tiling *tiling)
{
    /* Where a fused window starts decides which of its products are added together. */
    desc->starts_early |= tiling->fuses_taps && desc->prop == XEJIT_FORWARD && desc->block_2d & OPERANDS_A;
    desc->block_2d = desc->staged = OPERANDS_NONE;
    take_all_registers(desc, tiling);
}

static bool take_smallest_tile(Descriptor *desc, const Tiling *tiling)
{
    enum { FEWEST_ROWS = 8 };
    const Descriptor before = *desc;
    Dim rows = tiling->dims[ROLE_M], columns = tiling->dims[ROLE_N];
    scatter_loads(desc, tiling);
    desc->prefetch_distance = desc->prefetch_operands = 0;
    desc->iter[rows] = (uint16_t)min_int(desc->iter[rows], FEWEST_ROWS);
    desc->iter[columns] = desc->simd;
    desc->iter_outer[rows] = desc->iter_outer[columns] = 0;
    return memcmp(desc, &before, sizeof before) != 0;
}

bool make_room(Descriptor *desc, const Tiling *tiling)
{
    return take_all_registers(desc, tiling) || take_smallest_tile(desc, tiling);
}
