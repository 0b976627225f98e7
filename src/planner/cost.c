#include "planner/cost.h"

#include <math.h>

static const double LAUNCH_NS = 3000, BYTES_PER_CORE_NS = 14, CYCLES_PER_NS = 1.6;

CostModel estimate_model(const Descriptor *desc, const Tiling *tiling)
{
    double m = tiling->tile[ROLE_M], n = tiling->tile[ROLE_N], k = tiling->tile[ROLE_K];
    double bytes = element_bytes(desc->wei.type);
    double multiply = desc->fma == FMA_DPAS ? m * n * k * bytes / 512 : m * n * k / 16;
    double a = desc->block_2d & OPERANDS_A ? m * fmax(k * bytes, 64) / 40 : m * ceil(k / 32) * 40;
    double b = desc->block_2d & OPERANDS_B ? k * fmax(n * bytes, 64) / 40 : k * ceil(n / 32) * 40;
    double finish = m * n / 8 * (tiling->threads[ROLE_K] > 1 ? 2 : 1);
    double latency = desc->prefetch_distance ? 250 : 450;
    return (CostModel){(1500 + finish) / CYCLES_PER_NS, (latency + multiply + (a + b) / 2) / CYCLES_PER_NS,
                       (200 + finish) / CYCLES_PER_NS, (20 + fmax(multiply, a + b)) / CYCLES_PER_NS};
}

int64_t memory_elements(const Memory *memory)
{
    int64_t elements = 1;
    for (int axis = 0; axis < AXES; axis++)
        elements *= memory->strides[axis] ? memory->extents[axis] : 1;
    return elements;
}

Workload workload_of(Job *job, const Descriptor *desc, const Tiling *tiling, const Problem *problem)
{
    /* Sizes fold to constants, which needs no more of a generator than this. */
    Generator gen;
    gen.job = job;
    gen.desc = desc;
    gen.problem = problem;
    gen.program = NULL;
    Workload workload = {1, 1, 0};
    const Nest *nest = tiling->nest;
    for (const NestDim *dim = nest->dims; dim < nest->dims + nest->dim_count; dim++) {
        int64_t size = nest->size(&gen, tiling, dim->dim).value;
        if (size > 1 && dim->role == ROLE_K)
            workload.iterations *= divide_up(size, tile_along(tiling, dim));
        else if (size > 1)
            workload.groups *= divide_up(size, tile_along(tiling, dim) * tile_size(desc->tg, dim->dim));
    }
    for (int slot = SLOT_A; slot <= SLOT_C; slot++) {
        const Memory *memory = &problem->slots[slot].memory;
        workload.bytes += memory_elements(memory) * element_bytes(memory->type);
    }
    return workload;
}

static int group_threads(const Tiling *tiling)
{
    return tiling->threads[ROLE_M] * tiling->threads[ROLE_N] * tiling->threads[ROLE_K] *
           tiling->threads[ROLE_BATCH];
}

int resident_groups(const Descriptor *desc, const Tiling *tiling)
{
    const Target *target = target_of(desc->hw);
    int groups = target->eus_per_core * target->threads_per_eu[desc->regs > 128] / group_threads(tiling);
    if (tiling->threads[ROLE_K] > 1)
        groups = min_int(groups, target->slm_bytes / (tiling->tile[ROLE_M] * tiling->tile[ROLE_N] * 4 *
                                                      group_threads(tiling)));
    return groups;
}

/* A maximum with a rounded corner: two limits that are close never overlap perfectly. */
static double soft_maximum(double a, double b)
{
    return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

double predict_contraction(const Descriptor *desc, const Tiling *tiling, const CostModel *model,
                           const Workload *workload, int64_t splits, int cores)
{
    double iterations = (double)divide_up(workload->iterations, splits * tiling->threads[ROLE_K]);
    double alone = model->alone + model->alone_per_iteration * iterations;
    double busy = model->busy + model->busy_per_iteration * iterations;
    int64_t groups = divide_up(workload->groups * splits, cores), resident = resident_groups(desc, tiling);
    int eus = target_of(desc->hw)->eus_per_core;
    int64_t full_waves = groups / resident, last_wave = groups % resident;
    double time = (double)full_waves *
                  soft_maximum(alone, busy * (double)divide_up(resident * group_threads(tiling), eus));
    if (last_wave)
        time += soft_maximum(alone, busy * (double)divide_up(last_wave * group_threads(tiling), eus));
    return LAUNCH_NS + soft_maximum(time, (double)workload->bytes / (BYTES_PER_CORE_NS * cores));
}

double predict_stream(double bytes, int cores)
{
    return LAUNCH_NS + 1000 + 1.2 * bytes / (BYTES_PER_CORE_NS * cores);
}
