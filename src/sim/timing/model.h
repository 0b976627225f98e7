/* The timing of one launch, as its parts hand it to each other. */
#ifndef XEJIT_SIM_TIMING_MODEL_H
#define XEJIT_SIM_TIMING_MODEL_H

#include "sim/timing/core.h"

#include <stdio.h>

enum { MAX_SCOUTS = 48, THREAD_EVENTS = 2000 /* the least that is traced of a long thread */ };

/* The first thread of one work-group, traced to learn how groups differ. */
typedef struct Scout {
    uint64_t group;
    double work;
    uint32_t events;
    uint32_t thread; /* in Model.scout_trace */
} Scout;

/* A part of a buffer that the launch only loads from, or else one that it writes to. Usually it is a tensor.
 */
typedef struct Region {
    uint8_t buffer;
    bool read, written;
    double first, end; /* in lines */
} Region;

typedef struct Model {
    const TimedKernel *timed;
    const SimLaunch *launch;
    SimL3 *l3;
    SimReport *report;
    Tracer *tracer;
    uint64_t groups;
    uint32_t cores;
    CoreSetup setup;
    Scout scouts[MAX_SCOUTS];
    uint32_t scout_count;
    Trace scout_trace, trace;
    uint32_t sampled_groups;
    double scale;                /* from the sample to the launch */
    Region regions[MAX_REGIONS]; /* the first stands for what is always in L3 */
    uint32_t region_count;
    double memory_bytes;
    double memory_cost; /* in the bytes that memory could read meanwhile */
    CoreResult result;
    double cycles;   /* without the cost of launching */
    double slowdown; /* of the clock */
    IssueLog log;
} Model;

/* Scouts are sorted, heaviest first. */
static inline bool groups_differ(const Model *model)
{
    return model->scouts[0].work > 1.25 * model->scouts[model->scout_count - 1].work;
}

/* The k-th of a sequence that spreads evenly over 0 to count - 1, however much of it is taken. */
uint64_t spread(uint32_t k, uint64_t count);

/* False comes with a report. */
bool scout_group(Model *model, uint64_t group, Scout *scout);

/* From the scouts and the sample, sets the regions, and that of each sampled access. False comes with a
 * report. */
bool find_regions(Model *model);
uint8_t find_region(const Model *model, const Trace *trace, const Access *access);
void assign_regions(const Model *model, Trace *trace, uint32_t first_access);

/* Sets the cost of each region's lines in L3 and in memory, from how evenly they fall on the channels. */
void find_channel_conflicts(Model *model);

/* Passes the launch through L3, and sets memory_bytes and the miss rates. False comes with a report. */
bool estimate_memory_traffic(Model *model);

static inline double model_nanoseconds(const Model *model)
{
    const TimingParameters *parameters = &model->timed->parameters;
    return parameters->launch_ns + model->cycles * (1 + model->slowdown) / parameters->clock_ghz;
}

extern const char *const stall_names[STALL_COUNT], *const resource_names[RESOURCE_COUNT];

/* These need the log. False means no memory. */
bool print_profile(const Model *model, FILE *file);
/* Adds a launch to a timeline, which is a whole JSON file after each. False comes with a report. */
bool write_timeline(const Model *model, const char *path);

#endif
