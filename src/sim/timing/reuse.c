/* How many bytes a launch moves to and from memory. It fetches what earlier launches did not leave in L3, and
 * a line that it brings in to write is charged its write-back at once. A launch that does not fit fetches
 * each line again for every window of consecutive work-groups that uses it, a window being as many groups as
 * L3 can serve together. */
#include "sim/timing/l3.h"
#include "sim/timing/model.h"

enum { WINDOW_SCOUTS = 12, WINDOW_TRIES = 3 };

/* A sample that holds a tile from the edge makes a dense tensor seem to have a few gaps. */
static const double DENSE = 0.8;

typedef struct RegionUse {
    double group_bytes; /* distinct bytes for each sampled group */
    double sum;         /* of those, over the launch's groups */
    double bytes;       /* that the launch touches */
    double range;       /* of the lines at which groups start */
    double starts;      /* how many different ones the scouts had */
    double window_bytes;
    double fetches; /* of each line */
} RegionUse;

uint64_t spread(uint32_t k, uint64_t count)
{
    uint32_t golden = (k + 1) * 0x9E3779B9U;
    return (uint64_t)((double)count * golden / 0x1p32);
}

bool scout_group(Model *model, uint64_t group, Scout *scout)
{
    Trace *trace = &model->scout_trace;
    uint32_t thread = trace->threads.count, steps = trace->steps.count, accesses = trace->accesses.count;
    if (!trace_group(model->tracer, group, 1, THREAD_EVENTS, trace))
        return false;
    uint32_t lines = 0;
    for (uint32_t i = accesses; i < trace->accesses.count; i++)
        lines += trace->accesses.items[i].line_count;
    *scout = (Scout){.group = group,
                     .work = trace->threads.items[thread].work,
                     .events = trace->steps.count - steps + trace->accesses.count - accesses + lines / 2,
                     .thread = thread};
    return true;
}

/* False if the scout never goes there. */
static bool find_first_line(const Model *model, const Scout *scout, uint32_t region, int64_t *line)
{
    const Trace *trace = &model->scout_trace;
    const ThreadTrace *thread = &trace->threads.items[scout->thread];
    for (uint32_t i = thread->first_step; i < thread->end_step; i++) {
        const Access *access = access_of_step(model->timed, trace, &trace->steps.items[i]);
        if (access && access->buffer == model->regions[region].buffer && access->kind != ACCESS_PREFETCH &&
            find_region(model, trace, access) == region) {
            *line = line_in_buffer(trace, access->first_line);
            return true;
        }
    }
    return false;
}

static int compare_lines(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

typedef struct Coverage {
    uint32_t samples, distinct;
    double range; /* with one more step, for the last group's own part */
    double narrowest_gap, widest_gap;
} Coverage;

static Coverage find_coverage(const Model *model, const Scout *scouts, uint32_t count, uint32_t region)
{
    int64_t lines[MAX_SCOUTS];
    Coverage coverage = {0};
    for (uint32_t i = 0; i < count; i++)
        coverage.samples += find_first_line(model, &scouts[i], region, &lines[coverage.samples]);
    qsort(lines, coverage.samples, sizeof *lines, compare_lines);
    coverage.distinct = coverage.samples > 0;
    for (uint32_t i = 1; i < coverage.samples; i++) {
        double gap = (double)(lines[i] - lines[i - 1]);
        if (gap == 0)
            continue;
        coverage.narrowest_gap = coverage.distinct++ > 1 ? smaller(coverage.narrowest_gap, gap) : gap;
        coverage.widest_gap = larger(coverage.widest_gap, gap);
        coverage.range += gap;
    }
    coverage.range += coverage.narrowest_gap;
    return coverage;
}

/* Adds the distinct bytes of a trace's steps from `first` on, by region. */
static bool count_bytes(const Model *model, const Trace *trace, uint32_t first, double *bytes)
{
    bool(*seen)[2] = calloc(trace->line_keys.count + 1, sizeof *seen); /* read, written */
    if (!seen)
        return no_memory(model->report, model->timed->kernel);
    for (const TraceStep *step = trace->steps.items + first; step < trace->steps.items + trace->steps.count;
         step++) {
        const Access *access = access_of_step(model->timed, trace, step);
        if (!access)
            continue;
        bool writes = access->kind > ACCESS_PREFETCH;
        uint32_t fresh = 0;
        for (uint32_t i = access->first_line; i < access->first_line + access->line_count; i++) {
            fresh += !seen[trace->lines.items[i]][writes];
            seen[trace->lines.items[i]][writes] = true;
        }
        bytes[access->region] += (double)step->weight * fresh * LINE_BYTES;
    }
    free(seen);
    return true;
}

/* The sample favours the groups with the most instructions. Those at an edge can have the most and touch the
 * least, so the median scout's group has a say too. */
static bool count_median_group(Model *model, RegionUse *uses)
{
    Trace *trace = &model->scout_trace;
    const Scout *median = &model->scouts[model->scout_count / 2];
    uint32_t first_step = trace->steps.count, first_access = trace->accesses.count, alike = 0;
    double bytes[MAX_REGIONS] = {0};
    if (!trace_group(model->tracer, median->group, model->setup.group_threads, THREAD_EVENTS, trace))
        return false;
    assign_regions(model, trace, first_access);
    if (!count_bytes(model, trace, first_step, bytes))
        return false;
    for (uint32_t i = 0; i < model->scout_count; i++)
        alike += model->scouts[i].work >= 0.9 * median->work;
    for (uint32_t i = 1; i < model->region_count; i++)
        uses[i].sum = larger(uses[i].sum, bytes[i] * (double)model->groups * alike / model->scout_count);
    return true;
}

static double span_bytes(const Region *region)
{
    return (region->end - region->first) * LINE_BYTES;
}

static bool count_group_bytes(Model *model, RegionUse *uses)
{
    double bytes[MAX_REGIONS] = {0};
    bool has_gaps = false;
    if (!count_bytes(model, &model->trace, 0, bytes))
        return false;
    for (uint32_t i = 1; i < model->region_count; i++) {
        uses[i].group_bytes = bytes[i] / model->sampled_groups;
        uses[i].sum = bytes[i] * model->scale;
        has_gaps |= uses[i].sum < DENSE * span_bytes(&model->regions[i]);
    }
    return !has_gaps || !groups_differ(model) || count_median_group(model, uses);
}

/* Sets each region's window_bytes, and their sum, for a window in the middle of the launch. */
static bool measure_window(Model *model, uint64_t window, RegionUse *uses, double *total)
{
    Scout scouts[WINDOW_SCOUTS];
    uint64_t first = spread(0, model->groups - window + 1);
    trace_clear(&model->scout_trace);
    for (uint32_t i = 0; i < WINDOW_SCOUTS; i++)
        if (!scout_group(model, first + (i < 2 ? i * (window - 1) : spread(i, window)), &scouts[i]))
            return false;
    *total = 0;
    for (uint32_t i = 1; i < model->region_count; i++) {
        Coverage coverage = find_coverage(model, scouts, WINDOW_SCOUTS, i);
        /* A window can run off a region's end and start again at its beginning. Among few parts, a wide gap
         * is more often chance. */
        if (coverage.widest_gap > coverage.range / (coverage.distinct > WINDOW_SCOUTS / 2 ? 3 : 2))
            coverage.range -= coverage.widest_gap - coverage.narrowest_gap;
        double share = uses[i].range > 0 ? smaller(coverage.range / uses[i].range, 1) : 1;
        share = larger(share, (double)window / (double)model->groups);
        uses[i].window_bytes = smaller(uses[i].bytes * share, uses[i].group_bytes * (double)window);
        *total += uses[i].window_bytes;
    }
    return true;
}

static Extent measure_region(const Model *model, uint32_t index, RegionUse *use)
{
    const Region *region = &model->regions[index];
    Coverage coverage = find_coverage(model, model->scouts, model->scout_count, index);
    double touched = use->sum;
    /* Where the scouts keep meeting the same few parts, there are no others. */
    if (coverage.samples && 2 * coverage.distinct <= coverage.samples)
        touched *= smaller(coverage.distinct / model->scale, 1);
    use->range = coverage.range;
    use->starts = coverage.distinct;
    use->bytes = use->window_bytes = touched > DENSE * span_bytes(region) ? span_bytes(region) : touched;
    use->fetches = 1;
    uint64_t origin = model->scout_trace.buffers[region->buffer].address / LINE_BYTES;
    return (Extent){(origin + (uint64_t)region->first) * LINE_BYTES,
                    (origin + (uint64_t)region->end) * LINE_BYTES, use->bytes};
}

static bool count_fetches(Model *model, RegionUse *uses, double footprint, double capacity)
{
    /* Groups that run together keep in step, so they share lines however many they touch. */
    double groups = (double)model->groups;
    double wave = smaller(groups, (double)model->cores * model->setup.resident_groups);
    double window = groups, window_bytes = footprint;
    for (int try = 0; try < WINDOW_TRIES && window_bytes > capacity && window > wave; try++) {
        window = larger(wave, window * 0.8 * capacity / window_bytes);
        if (!measure_window(model, (uint64_t)window, uses, &window_bytes))
            return false;
    }

    /* Nothing lasts from one window to the next once the launch is twice L3's size. */
    double lost = smaller(footprint / capacity - 1, 1);
    for (RegionUse *use = uses + 1; use < uses + model->region_count; use++) {
        bool stays = use->window_bytes > 0.75 * use->bytes && use->bytes < capacity / 2;
        double fetches = use->window_bytes * groups / window / larger(use->bytes, 1);
        /* In a single wave, groups that start together go on together, to however many tiles. */
        if (groups <= wave) {
            stays = use->bytes < capacity / 2;
            fetches = use->sum / groups * use->starts / larger(use->bytes, 1);
        }
        /* A few scouts cannot tell a window's share more closely than this. */
        if (!stays && fetches >= 1.3)
            use->fetches += (fetches - 1) * lost;
    }
    return true;
}

bool estimate_memory_traffic(Model *model)
{
    RegionUse uses[MAX_REGIONS] = {{0}};
    Extent extents[MAX_REGIONS] = {{0}};
    double hits[MAX_REGIONS];
    if (!count_group_bytes(model, uses))
        return false;
    for (uint32_t i = 1; i < model->region_count; i++)
        extents[i] = measure_region(model, i, &uses[i]);
    double capacity = l3_bytes(&model->timed->parameters);
    double footprint = distinct_bytes(extents, model->region_count);
    if (footprint > capacity && !count_fetches(model, uses, footprint, capacity))
        return false;
    l3_visit(model->l3, capacity, extents, model->region_count, hits);

    for (uint32_t i = 1; i < model->region_count; i++) {
        const RegionUse *use = &uses[i];
        double bytes = use->bytes * use->fetches - hits[i];
        if (bytes < 1)
            continue;
        const Region *region = &model->regions[i];
        model->memory_bytes += bytes * (region->read + region->written);
        model->memory_cost += bytes * model->setup.surroundings.memory_cost[i] *
                              (region->read + region->written * model->timed->parameters.memory_write_cost);
        model->setup.surroundings.miss_rate[i] = smaller(bytes / use->sum, 1);
    }
    return true;
}
