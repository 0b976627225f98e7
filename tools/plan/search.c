/* Successive halving, guided by the cost models: each round times the plans that would cover the problems
 * best if the models were right, and fits them again. Then the finalists' lesser settings are varied one by
 * one. */
#include "search.h"

#include <math.h>
#include <unistd.h>

#include "field.h"
#include "ir/clock.h"

/* At an effort of 1. */
enum { PROBLEMS = 256, REFINING_PROBLEMS = 4, FINAL_SAMPLES = 32, REFIT_SAMPLES = 16 };
enum { SPARE_PLANS = 2 };

typedef struct Round {
    int covers, samples; /* how many disjoint covers are timed, and on how many problems */
} Round;

static const Round rounds[] = {{2, 4}, {4, 4}, {3, 6}, {2, 10}, {1, 14}};

/* A variation must gain this much, and is given up as soon as it is that far behind. */
static const double WORTHWHILE = 0.99, HOPELESS = 1.06;

typedef struct Running {
    Search *search;
    const Recipe *recipe;
    Field field;
    Contenders finalists; /* of the recipe's first type */
    Job *registry_job;
    Registry *registry;
    int type;
} Running;

static int with_effort(double count, double effort)
{
    return (int)ceil(count * effort);
}

uint64_t seed_of(const Recipe *recipe, uint64_t seed)
{
    return hash_bytes(seed, recipe->name, strlen(recipe->name));
}

/* ---- Progress ---- */

typedef enum Stage { STAGE_HALVING, STAGE_REFINING, STAGE_FITTING, STAGES } Stage;

static double timings_of(const Recipe *recipe, int type, Stage stage, double effort)
{
    bool is_refined = type < recipe->refined_types;
    double each[STAGES] = {type ? 4 : 40, is_refined ? recipe->variations.count * REFINING_PROBLEMS / 3.0 : 0,
                           is_refined ? FINAL_SAMPLES : REFIT_SAMPLES};
    return each[stage] * effort * (recipe->keep + SPARE_PLANS);
}

double expected_timings(const Recipe *recipe, double effort)
{
    double total = 0;
    for (int type = 0; type < recipe->type_count; type++)
        for (Stage stage = 0; stage < STAGES; stage++)
            total += timings_of(recipe, type, stage, effort);
    return total;
}

/* Notes that one of a stage's `parts` is done. A log gets a line now and then, and a terminal more often. */
static void advance(Running *running, Stage stage, int parts)
{
    static const char *const stage_names[STAGES] = {"halving", "refining", "fitting"};
    Search *search = running->search;
    Progress *progress = &search->progress;
    progress->done += timings_of(running->recipe, running->type, stage, search->effort) / parts;
    if (!search->lab->launches_timed)
        progress->recalled = progress->done;
    double now = milliseconds_now();
    bool is_terminal = isatty(STDERR_FILENO);
    if (now - progress->last_shown < (is_terminal ? 500 : 20000) || progress->done == progress->recalled)
        return;
    progress->last_shown = now;
    long left = lround((now - progress->start) / 1e3 * (progress->total - progress->done) /
                       (progress->done - progress->recalled));
    fprintf(stderr, "%3.0f%%, about %ld:%02ld left: %s %s, %s%s", 100 * progress->done / progress->total,
            left / 60, left % 60, running->recipe->name, running->field.type->name, stage_names[stage],
            is_terminal ? "\033[K\r" : "\n");
}

/* ---- The stages ---- */

static Contenders without(Job *job, const Contenders *contenders, const Contenders *taken)
{
    Contenders rest = {0};
    for (int i = 0; i < contenders->count; i++) {
        bool is_taken = false;
        for (int j = 0; j < taken->count; j++)
            is_taken |= taken->items[j] == contenders->items[i];
        if (!is_taken)
            add_contender(job, &rest, contenders->items[i]);
    }
    return rest;
}

static Contenders sampled(const Field *field, int least)
{
    Contenders found = {0};
    for (int i = 0; i < field->all.count; i++)
        if (field->all.items[i]->sample_count >= least)
            add_contender(field->job, &found, field->all.items[i]);
    return found;
}

/* The best cover, then the best of what that leaves, and so on. */
static void time_covers(Running *running, Contenders among, int covers, int samples)
{
    Field *field = &running->field;
    for (int i = 0; i < covers; i++) {
        Contenders chosen = cover(field, &among, running->recipe->keep + SPARE_PLANS);
        for (int j = 0; j < chosen.count; j++)
            sample_where_competitive(field, chosen.items[j], &chosen, samples);
        among = without(field->job, &among, &chosen);
    }
    refit(field);
}

static Descriptor with_fixed_keys(const Running *running, const Descriptor *desc, const char *keys)
{
    Descriptor result = overlay(running->field.job, desc, keys);
    const char *fixed = running->search->fixed_keys;
    return fixed ? overlay(running->field.job, &result, fixed) : result;
}

static void halve(Running *running)
{
    Field *field = &running->field;
    const Recipe *recipe = running->recipe;
    double root = sqrt(running->search->effort);
    for (int i = 0; i < recipe->tries.count; i++) {
        Descriptor desc = with_fixed_keys(running, &recipe->base, recipe->tries.items[i]);
        enter_field(field, &desc);
    }
    survey_field(field);
    for (size_t i = 0; i < COUNT_OF(rounds); i++) {
        bool is_last = i + 1 == COUNT_OF(rounds);
        time_covers(running, is_last ? sampled(field, 1) : field->all, with_effort(rounds[i].covers, root),
                    with_effort(rounds[i].samples, root));
        advance(running, STAGE_HALVING, COUNT_OF(rounds));
    }
}

/* Another type starts from the first one's finalists, and from their models. */
static void inherit(Running *running)
{
    Field *field = &running->field;
    for (int i = 0; i < running->finalists.count; i++) {
        Contender *heir = enter_field(field, &running->finalists.items[i]->original);
        if (heir)
            heir->start = heir->plan.model = running->finalists.items[i]->plan.model;
    }
    survey_field(field);
    time_covers(running, field->all, 2, with_effort(4, running->search->effort));
    advance(running, STAGE_HALVING, 1);
}

/* On problems that the holder wins, with its splits. */
static bool beats(Field *field, Contender *challenger, Contender *holder, const int *trials, int count)
{
    double ratio = 1;
    for (int i = 0; i < count && ratio < HOPELESS; i++) {
        int64_t splits = holder->outlooks[trials[i]].splits;
        ratio *= sample(field, challenger, trials[i], splits) / sample(field, holder, trials[i], splits);
    }
    return count && pow(ratio, 1.0 / count) < WORTHWHILE;
}

static Contender *refine(Running *running, Contender *holder, const double *best)
{
    Field *field = &running->field;
    int most = with_effort(REFINING_PROBLEMS, running->search->effort), count = 0;
    int *trials = JOB_NEW(field->job, int, most);
    for (int trial = 0; trial < field->trial_count && count < most; trial++)
        if (holder->outlooks[trial].log_time <= best[trial])
            trials[count++] = trial;
    for (int i = 0; i < running->recipe->variations.count; i++) {
        Descriptor desc = with_fixed_keys(running, &holder->original, running->recipe->variations.items[i]);
        Contender *challenger = enter_field(field, &desc);
        if (!challenger)
            continue;
        /* It is believed to differ from its estimate as the holder does. */
        CostModel estimate = estimate_model(&holder->plan.desc, &holder->plan.tiling);
        for (Cost cost = 0; cost < COSTS; cost++) {
            challenger->plan.model.costs[cost] *= holder->plan.model.costs[cost] / estimate.costs[cost];
            challenger->start.costs[cost] = challenger->plan.model.costs[cost] / field->bias.costs[cost];
        }
        survey_field(field);
        if (beats(field, challenger, holder, trials, count))
            holder = challenger;
    }
    return holder;
}

/* The plans that are timed in full, from which the kept ones are chosen. */
static Contenders choose_finalists(Running *running)
{
    Field *field = &running->field;
    Contenders timed = sampled(field, 1),
               finalists = cover(field, &timed, running->recipe->keep + SPARE_PLANS);
    if (running->type >= running->recipe->refined_types)
        return finalists;
    const double *best = best_log_times(field, &finalists);
    for (int i = 0; i < finalists.count; i++) {
        if (i > 0)
            finalists.items[i] = refine(running, finalists.items[i], best);
        advance(running, STAGE_REFINING, finalists.count);
    }
    refit(field);
    return finalists;
}

static Contenders fit_finalists(Running *running)
{
    Field *field = &running->field;
    Contenders finalists = choose_finalists(running);
    int samples = with_effort(running->type < running->recipe->refined_types ? FINAL_SAMPLES : REFIT_SAMPLES,
                              running->search->effort);
    /* In steps, since a better model finds other problems on which its plan looks good. The last step admits
     * any plan that has come to look better than a finalist. */
    for (int i = 0; i < finalists.count; i++)
        sample_where_competitive(field, finalists.items[i], &finalists, samples * 2 / 3);
    refit(field);
    advance(running, STAGE_FITTING, 2);
    time_covers(running, sampled(field, samples / 4), 1, samples);
    advance(running, STAGE_FITTING, 2);
    return sampled(field, samples * 2 / 3);
}

static Contenders keep_correct(Running *running, const Contenders *finalists)
{
    Field *field = &running->field;
    const Recipe *recipe = running->recipe;
    for (;;) {
        Contenders kept = cover(field, finalists, recipe->keep);
        int wrong = 0;
        while (wrong < kept.count && !kept.items[wrong]->is_out &&
               is_correct(field->lab, &kept.items[wrong]->plan, field->type, &recipe->checks))
            wrong++;
        if (wrong == kept.count)
            return kept;
        if (wrong == 0)
            job_fail(field->job, XEJIT_INTERNAL_ERROR, "recipe %s in %s: the 'always' plan does not work",
                     recipe->name, field->type->name);
        kept.items[wrong]->is_out = true;
        predict_outlooks(field, kept.items[wrong]);
    }
}

static void search_type(Running *running)
{
    Search *search = running->search;
    const Recipe *recipe = running->recipe;
    Field *field = &running->field;
    *field = (Field){field->job, search->lab, recipe->types[running->type], .device = search->device};
    Descriptor always = overlay(field->job, &recipe->base, recipe->always);
    if (!enter_field(field, &always))
        job_fail(field->job, XEJIT_INVALID_ARGUMENT, "recipe %s in %s: the 'always' plan: %s", recipe->name,
                 field->type->name, xejit_last_error());
    draw_problems(field, &recipe->problems, seed_of(recipe, SEARCH_SEED),
                  with_effort(PROBLEMS, sqrt(search->effort)));
    (running->type ? inherit : halve)(running);
    Contenders finalists = fit_finalists(running), kept = keep_correct(running, &finalists);
    if (!running->type)
        running->finalists = finalists;
    for (int i = 0; i < kept.count; i++)
        add_plan(running->registry_job, running->registry, &kept.items[i]->plan);
    fprintf(stderr, "%s %s: timed %d of %d descriptors and kept %d, whose models fit within %.1f%%%s\n",
            recipe->name, field->type->name, sampled(field, 1).count, field->all.count, kept.count,
            100 * model_error(field, &kept), isatty(STDERR_FILENO) ? "\033[K" : "");
}

static void search_types(Job *job, void *context)
{
    Running *running = context;
    running->field.job = job;
    for (; running->type < running->recipe->type_count; running->type++)
        search_type(running);
}

void search_recipe(Job *job, Search *search, const Recipe *recipe, Registry *registry)
{
    Running running = {search, recipe, .registry_job = job, .registry = registry};
    pass_on(job, run_job(search_types, &running));
}
