/* The commands that time and explain plans, and change nothing. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "commands.h"
#include "search.h"

enum { DEFAULT_PROBLEMS = 16 };

static const char *time_unit(const Lab *lab)
{
    return lab->device.is_simulator ? "modelled us" : "measured us";
}

static Trial *unseen_trials(Job *job, Lab *lab, const Registry *registry, const Recipe *recipe, int type,
                            const Options *options, int *count)
{
    *count = options->problems ? options->problems : DEFAULT_PROBLEMS;
    return draw_trials(job, lab, registry, &recipe->problems, recipe->types[type],
                       seed_of(recipe, SEARCH_SEED + 1 + (uint64_t)options->seed), *count);
}

void bench_descriptor(Job *job, Lab *lab, const Options *options)
{
    Descriptor desc;
    parse_descriptor(job, options->words, &desc);
    require_hw(job, &desc, lab->engine->target->hw);
    KernelKey key;
    key_from_descriptor(&desc, &key);
    Plan plan = make_plan(job, &desc);
    compile_kernel(job, &key, (Listings){0});
    Cookbook cookbook = load_cookbook(job, lab, options);
    Recipe recipe = recipe_for(job, &cookbook, options->words);

    const Registry *registry = &lab->engine->registry;
    Registry with_plan = {.device = registry->device};
    add_plan(job, &with_plan, &plan);
    for (int i = 0; i < registry->count; i++)
        add_plan(job, &with_plan, &registry->plans[i]);
    index_registry(&with_plan);
    int count, served = 0;
    const Trial *trials = unseen_trials(job, lab, registry, &recipe, 0, options, &count);
    printf("%s\n%12s %7s %12s  problem\n", descriptor_text(job, &desc), time_unit(lab), "splits",
           "registry's");
    double log_ratios = 0;
    for (const Trial *trial = trials; trial < trials + count; trial++) {
        Choice selected;
        survey_trial(job, lab, registry, trial, &selected);
        const Candidate *ours = survey_trial(job, lab, &with_plan, trial, NULL).candidates;
        double time = ours->obstacle ? INFINITY : time_launch(lab, trial, &ours->choice, ALL_LAUNCHES);
        if (isinf(time)) {
            printf("%12s %7s %12s  %s: %s\n", "-", "-", "-", trial->text,
                   ours->obstacle ? ours->obstacle : xejit_last_error());
            continue;
        }
        double theirs = time_launch(lab, trial, &selected, ALL_LAUNCHES);
        printf("%12.2f %7" PRId64 " %12.2f  %s\n", time / 1e3, ours->choice.splits, theirs / 1e3,
               trial->text);
        log_ratios += log(time / theirs);
        served++;
    }
    if (served)
        printf("it takes %.2f times as long as the registry's selection: the geometric mean of %d problems\n",
               exp(log_ratios / served), served);
}

/* ---- --explain ---- */

static int fastest_kernel_first(const void *a, const void *b)
{
    const Candidate *first = a, *second = b;
    if (first->prediction.time != second->prediction.time)
        return first->prediction.time < second->prediction.time ? -1 : 1;
    return (first->plan > second->plan) - (first->plan < second->plan);
}

static void print_reasons(const Candidate *candidate, const DeviceModel *device)
{
    if (candidate->obstacle)
        printf("%18s it cannot serve: %s\n", "", candidate->obstacle);
    for (int slot = SLOT_A; slot <= SLOT_B && !candidate->obstacle; slot++) {
        const Repack *repack = &candidate->repacks[slot];
        const char *rule = candidate->unmet.rules[slot];
        if (repack->written_bytes > 0)
            printf("%18s repacking %c takes %.2f us: %s\n", "", 'A' + slot,
                   predict_copy(device, repack->read_bytes, repack->written_bytes) / 1e3,
                   rule ? rule : "its type or zero points must change");
    }
}

static void print_candidates(Job *job, Lab *lab, const Trial *trial, Survey survey, const Choice *choice,
                             bool times_all)
{
    DeviceModel device = device_model(&lab->engine->registry, lab->engine->cores);
    qsort(survey.candidates, (size_t)survey.count, sizeof(Candidate), fastest_kernel_first);
    printf("\nPredicted us for each plan, with tensors used in place and as they are; * is selected.\n");
    for (const Candidate *candidate = survey.candidates; candidate < survey.candidates + survey.count;
         candidate++) {
        bool is_selected = candidate->choice.splits == choice->splits &&
                           memcmp(&candidate->choice.desc, &choice->desc, sizeof choice->desc) == 0;
        printf("%8.2f %8.2f%c %s", candidate->prediction.time / 1e3, candidate->time / 1e3,
               is_selected ? '*' : ' ', descriptor_text(job, &candidate->plan->desc));
        if (candidate->prediction.splits > 1)
            printf(", in %" PRId64 " splits", candidate->prediction.splits);
        if (!candidate->obstacle && (is_selected || times_all))
            printf(" (%.2f %s)", time_launch(lab, trial, &candidate->choice, ALL_LAUNCHES) / 1e3,
                   time_unit(lab));
        printf("\n");
        print_reasons(candidate, &device);
    }
}

void explain_problem(Job *job, Lab *lab, const Options *options)
{
    Trial *trial = JOB_NEW(job, Trial, 1);
    const Registry *registry = &lab->engine->registry;
    read_trial(job, lab, registry, options->words, false, trial);
    Choice choice;
    Survey survey = survey_trial(job, lab, registry, trial, &choice);
    xejit_op *op;
    pass_on(job, create_op(lab->engine, &trial->request, &trial->attr, NULL, &op));
    printf("The operation launches:\n%s", xejit_op_describe(op));
    xejit_op_destroy(op);
    if (survey.is_tuned)
        printf("Its plan comes from the tuning file.\n");
    if (trial->attr.is_batch_invariant && survey.count)
        printf("It is batch-invariant, so plans are compared at a nominal batch size.\n");
    if (survey.count)
        print_candidates(job, lab, trial, survey, &choice, options->is_verbose);
    else
        printf("No plan is selected: %s.\n",
               trial->attr.has_descriptor ? "the descriptor is forced" : "the operation has no contraction");
}

/* ---- --evaluate ---- */

typedef struct Regret {
    double sum, worst;
    int count;
} Regret;

typedef struct Evaluation {
    Lab *lab;
    const Options *options;
    const Recipe *recipe;
    int type;
    Regret all;
} Evaluation;

static void add_regret(Regret *regret, double excess)
{
    *regret = (Regret){regret->sum + excess, fmax(regret->worst, excess), regret->count + 1};
}

static void print_regret(const char *recipe, const char *type, const Regret *regret)
{
    printf("%-24s %-5s %8d %7.1f%% %7.1f%%\n", recipe, type, regret->count, 100 * regret->sum / regret->count,
           100 * regret->worst);
    fflush(stdout);
}

static void evaluate_type(Job *job, void *context)
{
    Evaluation *evaluation = context;
    Lab *lab = evaluation->lab;
    const Registry *registry = &lab->engine->registry;
    int count;
    const Trial *trials =
        unseen_trials(job, lab, registry, evaluation->recipe, evaluation->type, evaluation->options, &count);
    Regret regret = {0};
    for (const Trial *trial = trials; trial < trials + count; trial++) {
        Survey survey = survey_trial(job, lab, registry, trial, NULL);
        double best = INFINITY, selected = INFINITY, predicted = INFINITY;
        for (const Candidate *candidate = survey.candidates; candidate < survey.candidates + survey.count;
             candidate++) {
            double time =
                candidate->obstacle ? INFINITY : time_launch(lab, trial, &candidate->choice, ALL_LAUNCHES);
            best = fmin(best, time);
            if (isfinite(time) && candidate->time < predicted) {
                predicted = candidate->time;
                selected = time;
            }
        }
        if (isinf(best))
            job_fail(job, XEJIT_INVALID_ARGUMENT, "no plan serves %s", trial->text);
        add_regret(&regret, selected / best - 1);
        add_regret(&evaluation->all, selected / best - 1);
        if (evaluation->options->is_verbose)
            printf("  predicted %9.2f, selected %9.2f, best %9.2f: %s\n", predicted / 1e3, selected / 1e3,
                   best / 1e3, trial->text);
    }
    print_regret(evaluation->recipe->name, evaluation->recipe->types[evaluation->type]->name, &regret);
}

void evaluate_selection(Job *job, Lab *lab, const Options *options)
{
    Cookbook cookbook = load_cookbook(job, lab, options);
    printf(
        "How much longer the selected plan takes than the registry's best, in %s:\n%-24s %-5s %8s %8s %8s\n",
        time_unit(lab), "recipe", "type", "problems", "mean", "worst");
    Evaluation evaluation = {lab, .options = options};
    for (int i = 0; i < cookbook.count; i++) {
        const Recipe *recipe = evaluation.recipe = &cookbook.recipes[i];
        for (evaluation.type = 0; evaluation.type < recipe->type_count && is_wanted(recipe, options);
             evaluation.type++)
            pass_on(job, run_job(evaluate_type, &evaluation));
    }
    print_regret("all", "", &evaluation.all);
}
