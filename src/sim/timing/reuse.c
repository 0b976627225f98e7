/* How many bytes a launch moves to and from memory. L3 starts warm, as in a benchmark's repeated runs, so a
 * launch that fits moves none. A larger one fetches each line once for every window of consecutive
 * work-groups that uses it, a window being as many groups as L3 can serve together. */
#include "sim/timing/model.h"

enum { WINDOW_SCOUTS = 12, WINDOW_TRIES = 3 };

typedef struct BufferUse {
    double group_bytes; /* distinct bytes for each sampled group */
    double bytes;       /* that the launch touches */
    double range;       /* of the lines at which groups start */
    double window_bytes;
} BufferUse;

uint64_t spread(uint32_t k, uint64_t count)
{
    uint32_t golden = (k + 1) * 0x9E3779B9U;
    return (uint64_t)((double)count * golden / 0x1p32);
}

bool scout_group(Model *model, uint64_t group, Scout *scout)
{
    Trace *trace = &model->scout_trace;
    trace_clear(trace);
    if (!trace_group(model->tracer, group, 1, THREAD_EVENTS, trace))
        return false;
    *scout = (Scout){.group = group,
                     .work = trace->threads.items[0].work,
                     .events = trace->steps.count + trace->accesses.count};
    uint32_t lines = 0;
    memset(scout->first_lines, 0xFF, sizeof scout->first_lines);
    for (uint32_t i = trace->accesses.count; i-- > 0;) {
        const Access *access = &trace->accesses.items[i];
        lines += access->line_count;
        if (access->line_count && access->kind != ACCESS_PREFETCH)
            scout->first_lines[access->buffer] =
                (int64_t)(trace->line_keys.items[trace->lines.items[access->first_line]] / MAX_BUFFERS);
    }
    scout->events += lines / 2;
    return true;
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

static Coverage find_coverage(const Scout *scouts, uint32_t count, uint32_t buffer)
{
    int64_t lines[MAX_SCOUTS];
    Coverage coverage = {0};
    for (uint32_t i = 0; i < count; i++)
        if (scouts[i].first_lines[buffer] >= 0)
            lines[coverage.samples++] = scouts[i].first_lines[buffer];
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

static bool count_group_bytes(const Model *model, BufferUse *uses)
{
    const Trace *trace = &model->trace;
    bool *seen = calloc(trace->line_keys.count + 1, sizeof *seen);
    if (!seen)
        return no_memory(model->report, model->timed->kernel);
    for (const TraceStep *step = trace->steps.items; step < trace->steps.items + trace->steps.count; step++) {
        if (model->timed->bursts[step->burst].kind != BURST_MESSAGE)
            continue;
        const Access *access = &trace->accesses.items[step->detail];
        uint32_t fresh = 0;
        for (uint32_t i = access->first_line; i < access->first_line + access->line_count; i++) {
            fresh += !seen[trace->lines.items[i]];
            seen[trace->lines.items[i]] = true;
        }
        uses[access->buffer].group_bytes += (double)step->weight * fresh * LINE_BYTES / model->sampled_groups;
    }
    free(seen);
    return true;
}

/* Sets each buffer's window_bytes, and their sum, for a window in the middle of the launch. */
static bool measure_window(Model *model, uint64_t window, BufferUse *uses, double *total)
{
    Scout scouts[WINDOW_SCOUTS];
    uint64_t first = spread(0, model->groups - window + 1);
    for (uint32_t i = 0; i < WINDOW_SCOUTS; i++)
        if (!scout_group(model, first + (i < 2 ? i * (window - 1) : spread(i, window)), &scouts[i]))
            return false;
    *total = 0;
    for (uint32_t i = 1; i < model->trace.buffer_count; i++) {
        Coverage coverage = find_coverage(scouts, WINDOW_SCOUTS, i);
        /* A window can run off a buffer's end and start again at its beginning. Among few parts, a wide gap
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

static double measure_footprint(const Model *model, BufferUse *uses)
{
    double footprint = 0;
    for (uint32_t i = 1; i < model->trace.buffer_count; i++) {
        const Buffer *buffer = &model->trace.buffers[i];
        Coverage coverage = find_coverage(model->scouts, model->scout_count, i);
        double users = model->scale * model->sampled_groups;
        /* Where the scouts keep meeting the same few parts, there are no others. */
        if (coverage.samples && 2 * coverage.distinct <= coverage.samples)
            users = smaller(users, (double)coverage.distinct * model->sampled_groups);
        uses[i].range = coverage.range;
        if (buffer->read || buffer->written)
            uses[i].bytes = smaller((double)buffer->allocation.bytes, uses[i].group_bytes * users);
        footprint += uses[i].bytes;
    }
    return footprint;
}

bool estimate_memory_traffic(Model *model)
{
    const Trace *trace = &model->trace;
    double capacity = model->timed->parameters.l3_mib * (1 << 20), allocated = 0;
    for (uint32_t i = 1; i < trace->buffer_count; i++)
        allocated += (double)trace->buffers[i].allocation.bytes;
    if (allocated <= capacity)
        return true;

    BufferUse uses[MAX_BUFFERS] = {{0}};
    if (!count_group_bytes(model, uses))
        return false;
    double footprint = measure_footprint(model, uses);
    if (footprint <= capacity)
        return true;

    /* Groups that run together keep in step, so they share lines however many they touch. */
    double groups = (double)model->groups;
    double wave = smaller(groups, (double)model->cores * model->setup.resident_groups);
    double window = groups, window_bytes = footprint;
    memcpy(model->scout_trace.buffers, trace->buffers, sizeof trace->buffers);
    model->scout_trace.buffer_count = trace->buffer_count;
    for (uint32_t i = 1; i < trace->buffer_count; i++)
        uses[i].window_bytes = uses[i].bytes;
    for (int try = 0; try < WINDOW_TRIES && window_bytes > capacity && window > wave; try++) {
        window = larger(wave, window * 0.8 * capacity / window_bytes);
        if (!measure_window(model, (uint64_t)window, uses, &window_bytes))
            return false;
    }

    /* What the previous run left in L3 is gone by twice its capacity. */
    double cold = smaller(footprint / capacity - 1, 1);
    for (uint32_t i = 1; i < trace->buffer_count; i++) {
        const BufferUse *use = &uses[i];
        if (use->bytes == 0)
            continue;
        bool stays = use->window_bytes > 0.75 * use->bytes && use->bytes < capacity / 2;
        double fetches = use->window_bytes * groups / window / use->bytes;
        /* A few scouts cannot tell a window's share more closely than this. */
        double bytes = use->bytes * cold * (stays || fetches < 1.3 ? 1 : fetches);
        model->memory_bytes += bytes * (trace->buffers[i].read + trace->buffers[i].written);
        model->setup.surroundings.miss_rate[i] =
            smaller(bytes / (use->group_bytes * model->scale * model->sampled_groups), 1);
    }
    return true;
}
