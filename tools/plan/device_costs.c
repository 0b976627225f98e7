/* Measuring what repacking an input and summing a split's parts cost. */
#include <math.h>

#include "fit.h"
#include "search.h"

enum { MAP_PROBLEMS = 32, MAPS_IN_PROBLEM = 3, MOST_SPLITS_LOG = 8, MOST_PART_BYTES = 64 << 20 };

static const double STIFFNESS = 0.01;

typedef struct MapSample {
    Repack repack; /* zeroed for a sum */
    double outputs;
    int64_t parts;
    double time;
} MapSample;

typedef struct MapSamples {
    MapSample items[MAP_PROBLEMS * MAPS_IN_PROBLEM];
    int count;
    DeviceModel model;
} MapSamples;

static double map_error(const void *context, const double *costs, int index)
{
    const MapSamples *samples = context;
    const MapSample *sample = &samples->items[index];
    DeviceModel model = samples->model;
    memcpy(model.costs, costs, sizeof(double) * CACHE_BYTES);
    return log((sample->parts
                    ? predict_sum(&model, sample->outputs, sample->parts)
                    : predict_copy(&model, sample->repack.read_bytes, sample->repack.written_bytes)) /
               sample->time);
}

static void add_sample(MapSamples *samples, MapSample sample)
{
    if (isfinite(sample.time))
        samples->items[samples->count++] = sample;
}

/* An operation launches its repacks, its kernel and its sum, in that order. */
static void time_maps(Lab *lab, const Trial *trial, const Candidate *candidate, int64_t splits,
                      MapSamples *samples)
{
    double outputs = candidate->workload.outputs;
    splits = max_int64(min_int64(splits, (int64_t)(MOST_PART_BYTES / (4 * outputs))), 1);
    Choice choice = choice_with_splits(candidate, splits);
    int launch = 0;
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        if (candidate->repacks[slot].written_bytes > 0)
            add_sample(samples, (MapSample){candidate->repacks[slot],
                                            .time = time_launch(lab, trial, &choice, launch++)});
    if (splits > 1)
        add_sample(samples, (MapSample){{0}, outputs, splits, time_launch(lab, trial, &choice, launch + 1)});
}

DeviceModel measure_device(Job *job, Lab *lab, const Cookbook *cookbook)
{
    MapSamples samples = {.model = estimate_device(lab->engine->cores)};
    if (lab->engine->l3_bytes)
        samples.model.costs[CACHE_BYTES] = (double)lab->engine->l3_bytes;
    const Recipe *recipe = cookbook->recipes;
    if (!cookbook->map_problems.count || !recipe->tries.count)
        return samples.model;

    Descriptor desc = overlay(job, &recipe->base, recipe->tries.items[0]);
    Plan plan = make_plan(job, &desc);
    Registry registry = {.plans = &plan, .count = 1};
    index_registry(&registry);
    const Trial *trials = draw_trials(job, lab, &registry, &cookbook->map_problems, recipe->types[0],
                                      SEARCH_SEED, MAP_PROBLEMS);
    for (int i = 0; i < MAP_PROBLEMS; i++) {
        Survey survey = survey_trial(job, lab, &registry, &trials[i], NULL);
        if (survey.count)
            time_maps(lab, &trials[i], survey.candidates, 2 << i % MOST_SPLITS_LOG, &samples);
    }
    double costs[CACHE_BYTES];
    memcpy(costs, samples.model.costs, sizeof costs);
    fit_coefficients(&(Fit){CACHE_BYTES, samples.count, map_error, &samples, STIFFNESS}, costs);
    memcpy(samples.model.costs, costs, sizeof costs);
    return samples.model;
}
