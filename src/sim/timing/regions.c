/* Where in its buffers a launch reads and writes. A buffer may hold many tensors, or be far larger than its
 * one. Each message instruction is taken to serve one tensor, so it spans all that lies between the lines at
 * which the traced threads used it. */
#include "sim/timing/model.h"

#include <math.h>

enum { MOST_EDGE_GROUPS = 3 };

/* One message instruction in one thread, whose loops may have been shortened. A visit is one run of the
 * innermost loop. */
typedef struct Progress {
    uint32_t thread; /* counted as they are followed */
    uint8_t epoch;
    double line, visit_line; /* of its latest execution, and of the first in this visit */
    double visit_weight;
    double inner_drift, outer_drift; /* how far the passes left out would have moved it */
} Progress;

typedef struct Survey {
    Model *model;
    uint32_t followed;             /* threads */
    Region strays[MAX_BUFFERS][2]; /* by buffer, and by whether it is written */
    /* The rest are by burst. */
    Progress *progress;
    Region *spans;
    Region *glimpse, *view; /* of the same threads: as a scout sees them, and in full */
    bool *seen_whole;       /* in every thread of some group */
} Survey;

static double length(const Region *region)
{
    return region->end - region->first;
}

static bool same_use(const Region *a, const Region *b)
{
    return a->buffer == b->buffer && a->written == b->written;
}

static void widen(Region *region, const Region *part)
{
    if (region->buffer != part->buffer)
        *region = *part;
    region->first = smaller(region->first, part->first);
    region->end = larger(region->end, part->end);
    region->read |= part->read;
}

static Region region_of_access(const Trace *trace, const Access *access)
{
    int64_t first = INT64_MAX, last = INT64_MIN;
    for (uint32_t i = 0; i < access->line_count; i++) {
        int64_t line = line_in_buffer(trace, access->first_line + i);
        first = line < first ? line : first;
        last = line > last ? line : last;
    }
    return (Region){.buffer = access->buffer,
                    .read = access->kind != ACCESS_STORE,
                    .written = access->kind > ACCESS_PREFETCH,
                    .first = (double)first,
                    .end = (double)last + 1};
}

/* Returns how far from `line` the instruction would be, had no pass been left out. */
static double drift(Progress *progress, uint32_t thread, uint8_t epoch, double line, double weight)
{
    if (progress->thread != thread) {
        *progress = (Progress){thread, epoch, line, line, .visit_weight = 1};
    } else if (progress->epoch != epoch) {
        double outer = progress->outer_drift + (line - progress->visit_line) * (weight - 1);
        *progress = (Progress){thread, epoch, line, line, weight, .outer_drift = outer};
    }
    progress->inner_drift += (line - progress->line) * larger(weight / progress->visit_weight - 1, 0);
    progress->line = line;
    return progress->inner_drift + progress->outer_drift;
}

/* Joins regions that overlap. With no room left, a buffer's regions join however far apart. */
static void add_region(Model *model, Region added)
{
    for (uint32_t i = 1; i < model->region_count;) {
        Region *other = &model->regions[i];
        bool meet = added.first <= other->end && other->first <= added.end;
        if (same_use(other, &added) && (meet || model->region_count == MAX_REGIONS)) {
            widen(&added, other);
            *other = model->regions[--model->region_count];
            i = 1;
        } else {
            i++;
        }
    }
    if (added.buffer && model->region_count < MAX_REGIONS)
        model->regions[model->region_count++] = added;
}

static void follow_thread(Survey *survey, const Trace *trace, uint32_t index, Region *spans)
{
    const ThreadTrace *thread = &trace->threads.items[index];
    survey->followed++;
    for (uint32_t i = thread->first_step; i < thread->end_step; i++) {
        const TraceStep *step = &trace->steps.items[i];
        const Access *access = access_of_step(survey->model->timed, trace, step);
        if (!access || !access->buffer || !access->line_count || access->kind == ACCESS_PREFETCH)
            continue;
        Region part = region_of_access(trace, access);
        double moved =
            drift(&survey->progress[step->burst], survey->followed, access->epoch, part.first, step->weight);
        part.first += smaller(moved, 0);
        part.end += larger(moved, 0);
        if (!spans[step->burst].buffer || spans[step->burst].buffer == part.buffer)
            widen(&spans[step->burst], &part);
        else /* an instruction that serves several buffers may reach all of each */
            survey->strays[part.buffer][part.written] =
                (Region){part.buffer, part.read, part.written, 0, INFINITY};
    }
}

/* Widens each span by what the glimpse of it missed. */
static void correct_spans(const Survey *survey)
{
    for (uint32_t i = 0; i < survey->model->timed->burst_count; i++) {
        Region *span = &survey->spans[i], *glimpse = &survey->glimpse[i], *view = &survey->view[i];
        if (span->buffer == glimpse->buffer && span->buffer == view->buffer) {
            span->first -= larger(glimpse->first - view->first, 0);
            span->end += larger(view->end - glimpse->end, 0);
        }
        if (span->buffer == view->buffer || !span->buffer)
            widen(span, view);
        *glimpse = *view = (Region){0};
    }
}

/* Samples miss a tensor's edges, so a region that nearly reaches an end of its buffer is taken to reach it.
 * Returns whether every region fills its buffer. */
static bool gather_regions(const Survey *survey)
{
    Model *model = survey->model;
    Region found[MAX_REGIONS];
    model->region_count = 1;
    for (uint32_t i = 0; i < model->timed->burst_count; i++)
        add_region(model, survey->spans[i]);
    for (uint32_t i = 0; i < 2 * model->scout_trace.buffer_count; i++)
        add_region(model, survey->strays[i / 2][i % 2]);
    uint32_t count = model->region_count;
    memcpy(found, model->regions, sizeof found);
    model->region_count = 1;
    bool filled = true;
    for (Region *region = found + 1; region < found + count; region++) {
        const SimAllocation *buffer = &model->scout_trace.buffers[region->buffer];
        double lines = ceil((double)(buffer->address % LINE_BYTES + buffer->bytes) / LINE_BYTES);
        double margin = length(region) / 3;
        region->first = region->first < margin ? 0 : floor(region->first);
        region->end = lines - region->end < margin ? lines : ceil(region->end);
        filled &= length(region) == lines;
        if (region->first < region->end)
            add_region(model, *region);
    }
    return filled;
}

/* A persistent kernel goes from tile to tile in an order of its own, and takes too long to follow. */
static bool is_beyond_survey(const Model *model)
{
    const Slice *slice = &model->timed->slice;
    const ThreadTrace *thread = &model->scout_trace.threads.items[model->scouts[0].thread];
    bool nests = false;
    for (uint32_t i = 0; i < slice->loop_count; i++)
        nests |= slice->loops[i].cursors != NULL;
    double steps = 0;
    for (uint32_t i = thread->first_step; i < thread->end_step; i++)
        steps += model->scout_trace.steps.items[i].weight;
    return nests && steps > SURVEY_EVENTS / 4.0;
}

/* Scouts are first threads. A whole group shows how much further the others reach. */
static void follow_group(Survey *survey, const Trace *trace, uint32_t first_thread)
{
    follow_thread(survey, trace, first_thread, survey->glimpse);
    for (uint32_t i = 0; i < survey->model->setup.group_threads; i++)
        follow_thread(survey, trace, first_thread + i, survey->view);
    for (uint32_t i = 0; i < survey->model->timed->burst_count; i++) {
        if (survey->seen_whole[i]) /* it has been widened already */
            survey->glimpse[i] = (Region){0};
        survey->seen_whole[i] |= survey->view[i].buffer != 0;
    }
    correct_spans(survey);
}

/* Groups at an edge often have instructions of their own. */
static bool takes_new_path(const Survey *survey, const Scout *scout)
{
    const Trace *trace = &survey->model->scout_trace;
    const ThreadTrace *thread = &trace->threads.items[scout->thread];
    for (uint32_t i = thread->first_step; i < thread->end_step; i++)
        if (survey->spans[trace->steps.items[i].burst].buffer &&
            !survey->seen_whole[trace->steps.items[i].burst])
            return true;
    return false;
}

static bool survey_launch(Survey *survey)
{
    Model *model = survey->model;
    Trace *scouts = &model->scout_trace;
    for (uint32_t i = 0; i < model->scout_count; i++)
        follow_thread(survey, scouts, model->scouts[i].thread, survey->spans);
    follow_group(survey, &model->trace, 0);
    if (gather_regions(survey))
        return true;

    /* Either the buffer is larger than its tensor, or an address leaps in the passes that were left out. */
    if (is_beyond_survey(model)) {
        for (uint32_t i = 0; i < model->timed->burst_count; i++)
            survey->spans[i].end = INFINITY;
        gather_regions(survey);
        return true;
    }
    for (uint32_t i = 0, traced = 0; i < model->scout_count && traced < MOST_EDGE_GROUPS; i++) {
        if (!takes_new_path(survey, &model->scouts[i]))
            continue;
        uint32_t first = scouts->threads.count;
        if (!trace_group(model->tracer, model->scouts[i].group, model->setup.group_threads, THREAD_EVENTS,
                         scouts))
            return false;
        follow_group(survey, scouts, first);
        traced++;
    }
    follow_thread(survey, scouts, model->scouts[0].thread, survey->glimpse);
    if (!trace_group(model->tracer, model->scouts[0].group, 1, SURVEY_EVENTS, scouts))
        return false;
    follow_thread(survey, scouts, scouts->threads.count - 1, survey->view);
    correct_spans(survey);
    gather_regions(survey);
    return true;
}

uint8_t find_region(const Model *model, const Trace *trace, const Access *access)
{
    uint8_t nearest = 0;
    double least = INFINITY;
    if (!access->buffer || !access->line_count)
        return 0;
    double line = (double)line_in_buffer(trace, access->first_line);
    for (uint32_t i = 1; i < model->region_count; i++) {
        const Region *region = &model->regions[i];
        double distance = larger(region->first - line, line + 1 - region->end);
        if (region->buffer == access->buffer && region->written == (access->kind > ACCESS_PREFETCH) &&
            distance < least) {
            least = distance;
            nearest = (uint8_t)i;
        }
    }
    return nearest;
}

void assign_regions(const Model *model, Trace *trace, uint32_t first_access)
{
    for (uint32_t i = first_access; i < trace->accesses.count; i++)
        trace->accesses.items[i].region = find_region(model, trace, &trace->accesses.items[i]);
}

bool find_regions(Model *model)
{
    size_t bursts = model->timed->burst_count;
    Region *spans = calloc(3 * bursts, sizeof *spans);
    Progress *progress = calloc(bursts, sizeof *progress);
    bool *seen_whole = calloc(bursts, sizeof *seen_whole);
    bool ok = spans && progress && seen_whole ? survey_launch(&(Survey){.model = model,
                                                                        .progress = progress,
                                                                        .spans = spans,
                                                                        .glimpse = spans + bursts,
                                                                        .view = spans + 2 * bursts,
                                                                        .seen_whole = seen_whole})
                                              : no_memory(model->report, model->timed->kernel);
    if (ok)
        assign_regions(model, &model->trace, 0);
    free(spans);
    free(progress);
    free(seen_whole);
    return ok;
}
