#include "field.h"

#include <math.h>

#include "fit.h"

/* A plan is worth keeping if it takes this share off the geometric mean. */
static const double LEAST_GAIN = 0.002;
static const double BIAS_STIFFNESS = 0.3, PLAN_STIFFNESS = 0.03;

_Static_assert((int)COSTS <= (int)MAX_COEFFICIENTS, "a fit holds every cost");

void add_contender(Job *job, Contenders *contenders, Contender *contender)
{
    if (contenders->count == contenders->capacity)
        contenders->items = (Contender **)job_grow(job, (void *)contenders->items, sizeof(Contender *),
                                                   &contenders->capacity);
    contenders->items[contenders->count++] = contender;
}

typedef struct Entry {
    const Descriptor *original;
    const Arithmetic *type;
    Plan plan;
} Entry;

static void make_entry(Job *job, void *context)
{
    Entry *entry = context;
    Descriptor desc = retype(job, entry->original, entry->type);
    entry->plan = make_plan(job, &desc);
    /* Prunes what the generator refuses, or cannot fit in the registers. */
    KernelKey key;
    key_from_descriptor(&desc, &key);
    compile_kernel(job, &key, (Listings){0});
}

Contender *enter_field(Field *field, const Descriptor *original)
{
    for (int i = 0; i < field->all.count; i++)
        if (memcmp(&field->all.items[i]->original, original, sizeof *original) == 0)
            return NULL;
    Entry entry = {.original = original, .type = field->type};
    if (run_job(make_entry, &entry) != XEJIT_SUCCESS)
        return NULL;
    Contender *contender = JOB_NEW(field->job, Contender, 1);
    *contender = (Contender){.original = *original, .plan = entry.plan, .start = entry.plan.model};
    add_contender(field->job, &field->all, contender);
    return contender;
}

/* The first contender, and those from `first` up to `end`. */
static Registry registry_of(Job *job, const Field *field, Contender *const *first, Contender *const *end)
{
    Registry registry = {.device = field->device};
    add_plan(job, &registry, &field->all.items[0]->plan);
    for (; first < end; first++)
        add_plan(job, &registry, &(*first)->plan);
    index_registry(&registry);
    return registry;
}

void draw_problems(Field *field, const Strings *patterns, uint64_t seed, int count)
{
    Registry registry = registry_of(field->job, field, NULL, NULL);
    field->trials = draw_trials(field->job, field->lab, &registry, patterns, field->type, seed, count);
    field->trial_count = count;
    for (Cost cost = 0; cost < COSTS; cost++)
        field->bias.costs[cost] = 1;
}

typedef struct Surveying {
    const Field *field;
    const Registry *registry;
    int trial;
} Surveying;

static void survey_newcomers(Job *job, void *context)
{
    const Surveying *surveying = context;
    const Field *field = surveying->field;
    Survey survey =
        survey_trial(job, field->lab, surveying->registry, &field->trials[surveying->trial], NULL);
    if (survey.count != surveying->registry->count)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s is not of the class of the recipe's descriptors",
                 field->trials[surveying->trial].text);
    for (int i = 1; i < survey.count; i++) {
        const Candidate *candidate = &survey.candidates[i];
        field->all.items[field->surveyed_count + i - 1]->outlooks[surveying->trial] = (Outlook){
            .workload = candidate->workload,
            .repacking = candidate->obstacle ? INFINITY : candidate->time - candidate->prediction.time};
    }
}

void survey_field(Field *field)
{
    Contender **newcomers = field->all.items + field->surveyed_count,
              **end = field->all.items + field->all.count;
    if (newcomers == end)
        return;
    for (Contender **contender = newcomers; contender < end; contender++)
        (*contender)->outlooks = JOB_NEW(field->job, Outlook, field->trial_count);
    Registry registry = registry_of(field->job, field, newcomers, end);
    for (int trial = 0; trial < field->trial_count; trial++)
        pass_on(field->job, run_job(survey_newcomers, &(Surveying){field, &registry, .trial = trial}));
    for (Contender **contender = newcomers; contender < end; contender++)
        predict_outlooks(field, *contender);
    field->surveyed_count = field->all.count;
}

void predict_outlooks(const Field *field, Contender *contender)
{
    const Plan *plan = &contender->plan;
    for (Outlook *outlook = contender->outlooks; outlook < contender->outlooks + field->trial_count;
         outlook++) {
        Prediction prediction = {1, INFINITY};
        if (isfinite(outlook->repacking) && !contender->is_out)
            prediction = predict_best(&plan->model, &field->device, &outlook->workload, may_split(plan),
                                      field->lab->engine->cores);
        outlook->splits = prediction.splits;
        outlook->log_time = log(prediction.time + outlook->repacking);
    }
}

/* ---- Timing ---- */

typedef struct Choosing {
    const Field *field;
    Contender *contender;
    int trial;
    int64_t splits;
    Choice choice;
} Choosing;

static void adapt_plan(Job *job, void *context)
{
    Choosing *choosing = context;
    const Field *field = choosing->field;
    Registry registry = registry_of(job, field, &choosing->contender, &choosing->contender + 1);
    Survey survey = survey_trial(job, field->lab, &registry, &field->trials[choosing->trial], NULL);
    choosing->choice = choice_with_splits(&survey.candidates[1], choosing->splits);
}

double sample(Field *field, Contender *contender, int trial, int64_t splits)
{
    Outlook *outlook = &contender->outlooks[trial];
    if (contender->is_out || isinf(outlook->repacking))
        return INFINITY;
    Choosing choosing = {field, contender, trial, .splits = splits};
    pass_on(field->job, run_job(adapt_plan, &choosing));
    double time = time_kernel(field->lab, &field->trials[trial], &choosing.choice);
    if (isinf(time)) {
        contender->is_out = true;
        predict_outlooks(field, contender);
        return time;
    }
    if (!outlook->is_sampled) {
        if (contender->sample_count == contender->sample_capacity)
            contender->samples =
                job_grow(field->job, contender->samples, sizeof(Sample), &contender->sample_capacity);
        contender->samples[contender->sample_count++] = (Sample){&outlook->workload, splits, time};
    }
    outlook->is_sampled = true;
    return time + outlook->repacking +
           (splits > 1 ? predict_sum(&field->device, outlook->workload.outputs, splits) : 0);
}

void sample_where_competitive(Field *field, Contender *contender, const Contenders *rivals, int count)
{
    /* Problems are taken in one order, so that plans which are alike meet the same ones. */
    static const double handicaps[] = {1.2, 1.6, 3, 1e9};
    const double *best = best_log_times(field, rivals);
    for (size_t pass = 0; pass < COUNT_OF(handicaps); pass++) {
        double margin = log(handicaps[pass]);
        for (int trial = 0; trial < field->trial_count && contender->sample_count < count; trial++) {
            const Outlook *outlook = &contender->outlooks[trial];
            if (!outlook->is_sampled && outlook->log_time < best[trial] + margin)
                sample(field, contender, trial, outlook->splits);
        }
    }
}

/* ---- Fitting ---- */

typedef struct Observation {
    const Contender *contender;
    const Sample *sample;
} Observation;

typedef struct Observations {
    const Field *field;
    Observation *items;
} Observations;

static double error_of(const Field *field, const CostModel *model, const Sample *sample)
{
    return log(
        predict_kernel(model, &field->device, sample->workload, sample->splits, field->lab->engine->cores) /
        sample->time);
}

static CostModel scaled_model(const CostModel *model, const double *factors)
{
    CostModel result;
    for (Cost cost = 0; cost < COSTS; cost++)
        result.costs[cost] = model->costs[cost] * factors[cost];
    return result;
}

static double error_with_factors(const void *context, const double *factors, int index)
{
    const Observations *observations = context;
    const Observation *observation = &observations->items[index];
    CostModel model = scaled_model(&observation->contender->start, factors);
    return error_of(observations->field, &model, observation->sample);
}

static void fit_factors(const Field *field, Observation *items, int count, double stiffness,
                        CostModel *factors)
{
    if (count)
        fit_coefficients(&(Fit){COSTS, count, error_with_factors, &(Observations){field, items}, stiffness},
                         factors->costs);
}

/* What all the samples say is the starting point for each plan, whose own few then correct it. */
void refit(Field *field)
{
    int count = 0;
    for (int i = 0; i < field->all.count; i++)
        count += field->all.items[i]->sample_count;
    Observation *observations = JOB_NEW(field->job, Observation, count), *next = observations;
    for (int i = 0; i < field->all.count; i++)
        for (int j = 0; j < field->all.items[i]->sample_count; j++)
            *next++ = (Observation){field->all.items[i], &field->all.items[i]->samples[j]};
    fit_factors(field, observations, count, BIAS_STIFFNESS, &field->bias);
    for (int i = 0; i < field->all.count; i++) {
        Contender *contender = field->all.items[i];
        CostModel factors = field->bias;
        fit_factors(field, observations, contender->sample_count, PLAN_STIFFNESS, &factors);
        observations += contender->sample_count;
        contender->plan.model = scaled_model(&contender->start, factors.costs);
        predict_outlooks(field, contender);
    }
}

double model_error(const Field *field, const Contenders *contenders)
{
    double squares = 0, count = 0;
    for (int i = 0; i < contenders->count; i++) {
        const Contender *contender = contenders->items[i];
        for (int j = 0; j < contender->sample_count; j++)
            squares += pow(error_of(field, &contender->plan.model, &contender->samples[j]), 2);
        count += contender->sample_count;
    }
    return sqrt(squares / fmax(count, 1));
}

/* ---- Covering ---- */

static void find_best(const Field *field, const Contenders *contenders, int left_out, double *best)
{
    for (int trial = 0; trial < field->trial_count; trial++) {
        best[trial] = INFINITY;
        for (int i = 0; i < contenders->count; i++)
            if (i != left_out && contenders->items[i]->outlooks[trial].log_time < best[trial])
                best[trial] = contenders->items[i]->outlooks[trial].log_time;
    }
}

double *best_log_times(const Field *field, const Contenders *contenders)
{
    double *best = JOB_NEW(field->job, double, field->trial_count);
    find_best(field, contenders, -1, best);
    return best;
}

/* The one that would take the most off these times, or NULL if none is worth it. */
static Contender *best_addition(const Field *field, const Contenders *among, const double *best)
{
    Contender *found = NULL;
    double largest = LEAST_GAIN * field->trial_count;
    for (int i = 0; i < among->count; i++) {
        double gain = 0;
        for (int trial = 0; trial < field->trial_count; trial++) {
            double saving = best[trial] - among->items[i]->outlooks[trial].log_time;
            gain += saving > 0 ? saving : 0;
        }
        if (gain > largest) {
            largest = gain;
            found = among->items[i];
        }
    }
    return found;
}

Contenders cover(const Field *field, const Contenders *among, int count)
{
    Contenders chosen = {0};
    add_contender(field->job, &chosen, field->all.items[0]);
    double *best = best_log_times(field, &chosen);
    /* Greedy choices favour all-rounders, which later ones can make redundant: so each is reconsidered. */
    for (int pass = 0; pass < 3; pass++) {
        for (int place = 1; place <= count; place++) {
            find_best(field, &chosen, place, best);
            Contender *next = best_addition(field, among, best);
            if (next && place >= chosen.count)
                add_contender(field->job, &chosen, next);
            else if (next)
                chosen.items[place] = next;
            else if (place < chosen.count)
                chosen.items[place] = chosen.items[--chosen.count];
        }
    }
    return chosen;
}
