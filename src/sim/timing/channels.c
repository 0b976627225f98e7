/* A bus of 192 bits has six channels, and L3 a share of its banks beside each. A hash can spread any pitch
 * over a power of two of them, but the factor of three takes a division. So threads that walk down rows in
 * step, at a pitch that is a multiple of three blocks, all queue at the same third. */
#include "sim/timing/model.h"

#include <math.h>

enum {
    MAX_CHANNEL_GROUPS = 8,
    LEAST_LINES = 32 /* with fewer, an uneven spread is chance */
};

typedef struct Spread {
    double lines[MAX_REGIONS][MAX_CHANNEL_GROUPS];
} Spread;

/* Counts the lines of a thread's first load or store in each region. */
static void count_first_lines(const Model *model, const Trace *trace, uint32_t index, uint32_t groups,
                              Spread *spread)
{
    const ThreadTrace *thread = &trace->threads.items[index];
    uint64_t block_lines = (uint64_t)larger(model->timed->parameters.channel_bytes / LINE_BYTES, 1);
    bool met[MAX_REGIONS] = {true};
    for (uint32_t i = thread->first_step, unmet = model->region_count - 1; unmet && i < thread->end_step;
         i++) {
        const Access *access = access_of_step(model->timed, trace, &trace->steps.items[i]);
        uint8_t region = access && access->kind != ACCESS_PREFETCH ? find_region(model, trace, access) : 0;
        if (met[region])
            continue;
        met[region] = true;
        unmet--;
        for (uint32_t line = access->first_line; line < access->first_line + access->line_count; line++)
            spread->lines[region][(uint64_t)line_in_buffer(trace, line) / block_lines % groups]++;
    }
}

/* From 1, for an even spread, to `groups`. */
static double imbalance(const double *lines, uint32_t groups)
{
    double sum = 0, squares = 0;
    for (uint32_t i = 0; i < groups; i++) {
        sum += lines[i];
        squares += lines[i] * lines[i];
    }
    return sum < LEAST_LINES ? 1 : groups * squares / (sum * sum);
}

void find_channel_conflicts(Model *model)
{
    const TimingParameters *parameters = &model->timed->parameters;
    uint32_t groups = (uint32_t)smaller(larger(parameters->channel_groups, 1), MAX_CHANNEL_GROUPS);
    Spread within_group = {0}, across_groups = {0};
    for (uint32_t i = 0; groups > 1 && i < model->setup.group_threads; i++)
        count_first_lines(model, &model->trace, i, groups, &within_group);
    for (uint32_t i = 0; groups > 1 && i < model->scout_count; i++)
        count_first_lines(model, &model->scout_trace, model->scouts[i].thread, groups, &across_groups);
    for (uint32_t i = 0; i < model->region_count; i++) {
        double worst =
            smaller(imbalance(within_group.lines[i], groups), imbalance(across_groups.lines[i], groups));
        /* Cores drift apart, which spreads them again in part. */
        model->setup.surroundings.l3_cost[i] = pow(worst, smaller(parameters->l3_conflict, 1));
        model->setup.surroundings.memory_cost[i] = pow(worst, smaller(parameters->memory_conflict, 1));
    }
}
