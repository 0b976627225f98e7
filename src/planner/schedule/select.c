/* Selection: the plan with the least predicted time, repacking and splitting included. */
#include <math.h>

#include "planner/schedule/fallback.h"
#include "planner/schedule/product.h"
#include "planner/schedule/survey.h"

enum { NOMINAL_BATCH = 32, LARGEST_FIXED_STRIDE = 2, MAX_FUSED_ROW = 1 << 30 };

/* How much slower than the best a plan with the same results may be, and still win because its kernel exists.
 */
static const double NEARLY_AS_GOOD = 1.03;

typedef struct Selection {
    Schedule *schedule;
    const Product *product;
    Step *trial;
    DeviceModel device;
} Selection;

DeviceModel device_model(const Registry *registry, int cores)
{
    return registry->device.costs[COPY_LAUNCH] > 0 ? registry->device : estimate_device(cores);
}

static const Memory *memory_in(const Product *product, int slot)
{
    return &product->problem->slots[slot].memory;
}

Dim first_unmet_spec(const Descriptor *desc, const Problem *problem)
{
    for (Dim dim = 0; dim < DIM_COUNT; dim++)
        if ((desc->fixed_plus_one[dim] && problem->sizes[dim] != desc->fixed_plus_one[dim] - 1) ||
            (desc->multiple[dim] && problem->sizes[dim] % desc->multiple[dim]))
            return dim;
    return DIM_NONE;
}

static int class_of_product(const Product *product, const Staging *staging)
{
    return class_of(product->op, product->prop, staging->types[SLOT_A], staging->uses_tf32);
}

/* A fused index counts every channel of a padded row of pixels, in 32 bits. */
static const char *obstacle_to_fusing(const Problem *problem)
{
    const int64_t *sizes = problem->sizes;
    if (sizes[DIM_DW])
        return "fusing kw with ic needs dw0";
    int64_t pixels =
        sizes[DIM_IW] + __builtin_llabs(sizes[DIM_PW]) + sizes[DIM_OW] * sizes[DIM_SW] + sizes[DIM_KW];
    return (double)pixels * (double)sizes[DIM_IC] > MAX_FUSED_ROW
               ? "fusing kw with ic needs padded rows of at most 2^30 elements"
               : NULL;
}

/* Why a plan of the right class cannot serve a problem of these sizes, or NULL. */
static const char *obstacle_to(const Plan *plan, const Problem *problem)
{
    static const Descriptor zeros;
    if (plan->tiling.fuses_taps && obstacle_to_fusing(problem))
        return obstacle_to_fusing(problem);
    bool has_spec = memcmp(plan->desc.multiple, zeros.multiple, sizeof zeros.multiple) != 0 ||
                    memcmp(plan->desc.fixed_plus_one, zeros.fixed_plus_one, sizeof zeros.fixed_plus_one) != 0;
    return has_spec && first_unmet_spec(&plan->desc, problem) != DIM_NONE ? "its spec rules out these sizes"
                                                                          : NULL;
}

static void fix_if(Descriptor *desc, const Problem *problem, const Dim *dims, const int64_t *values,
                   int count)
{
    for (int i = 0; i < count; i++)
        if (problem->sizes[dims[i]] != values[i])
            return;
    for (int i = 0; i < count; i++)
        desc->fixed_plus_one[dims[i]] = (uint16_t)(values[i] + 1);
}

/* A registry's plan stands for a family: either orientation of B, and a kernel apiece for the commonest
 * problems, those with no depth and those with a stride of 1 or 2, which then need no division. */
static Descriptor adapt(const Selection *selection, const Plan *plan, const Staging *staging)
{
    const Product *product = selection->product;
    Descriptor desc = plan->desc;
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        format_of(&desc, plan->tiling.nest, slot)->type = (uint8_t)staging->types[slot];
    if (product->op == OPERATION_CONV) {
        fix_if(&desc, product->problem, (Dim[]){DIM_ID, DIM_OD, DIM_KD, DIM_SD, DIM_PD},
               (int64_t[]){1, 1, 1, 1, 0}, 5);
        bool tiles_space = plan->tiling.dims[ROLE_M] != DIM_MB && plan->tiling.dims[ROLE_K] != DIM_MB;
        int64_t stride = min_int64(product->problem->sizes[DIM_SW], LARGEST_FIXED_STRIDE);
        if (tiles_space || product->prop == XEJIT_BACKWARD_DATA)
            fix_if(&desc, product->problem, (Dim[]){DIM_SD, DIM_SH, DIM_SW}, (int64_t[]){1, stride, stride},
                   3);
    }
    const Memory *b = memory_in(product, SLOT_B);
    int rows = side_axis(product, &plan->tiling, SLOT_B, ROWS);
    if (product->prop != XEJIT_BACKWARD_WEIGHTS && b->strides[rows] == 1 && !staging->repacks[SLOT_B] &&
        !plan->tiling.fuses_taps) {
        Tag *tag = &desc.wei.tag;
        if (innermost_axis(&desc, plan->tiling.nest, SLOT_B) != rows) {
            uint8_t last = tag->order[tag->count - 1];
            tag->order[tag->count - 1] = tag->order[tag->count - 2];
            tag->order[tag->count - 2] = last;
        }
    }
    return desc;
}

/* Adds the repacking that a choice needs, and notes why in `reasons`. False where even that does not help. */
static bool stage(const Selection *selection, const Choice *choice, const Tiling *tiling, Staging *staging,
                  Unmet *reasons)
{
    for (bool is_met = false; !is_met;) {
        Unmet unmet =
            plan_product(selection->schedule, selection->product, choice, tiling, staging, selection->trial);
        bool *remedies[] = {&staging->repacks[SLOT_A], &staging->repacks[SLOT_B], &staging->stages_output};
        is_met = true;
        for (int slot = SLOT_A; slot <= SLOT_C; slot++) {
            if (!unmet.rules[slot])
                continue;
            reasons->rules[slot] = unmet.rules[slot];
            if (*remedies[slot])
                return false;
            *remedies[slot] = true;
            is_met = false;
        }
    }
    return true;
}

static bool is_rejected(const Schedule *schedule, const Descriptor *desc)
{
    for (const Descriptor *other = schedule->rejected; other < schedule->rejected + schedule->rejected_count;
         other++)
        if (memcmp(other, desc, sizeof *desc) == 0)
            return true;
    return false;
}

/* Completes a candidate and its staging, and leaves its kernel's key in the trial step. */
static void examine(const Selection *selection, Candidate *candidate, Staging *staging)
{
    candidate->is_examined = true;
    candidate->time = INFINITY;
    if (candidate->obstacle)
        return;
    candidate->choice.desc = adapt(selection, candidate->plan, staging);
    candidate->choice = choice_with_splits(candidate, candidate->prediction.splits);
    if (is_rejected(selection->schedule, &candidate->choice.desc)) {
        candidate->obstacle = "its kernel does not fit the registers";
        return;
    }
    if (!stage(selection, &candidate->choice, &candidate->plan->tiling, staging, &candidate->unmet)) {
        candidate->obstacle = "even repacked tensors do not suit its messages";
        return;
    }
    candidate->time = candidate->prediction.time;
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        if (!staging->repacks[slot])
            continue;
        Repack *repack = &candidate->repacks[slot];
        *repack = (Repack){memory_bytes(memory_in(selection->product, slot)),
                           memory_bytes(&selection->trial->problem.slots[slot].memory)};
        candidate->time += predict_copy(&selection->device, repack->read_bytes, repack->written_bytes);
    }
}

static Survey predict_class(const Selection *selection, const Staging *staging)
{
    const Schedule *schedule = selection->schedule;
    const Problem *problem = selection->product->problem;
    const Plan *first = schedule->registry->classes[class_of_product(selection->product, staging)];
    Survey survey = {0};
    for (const Plan *plan = first; plan; plan = plan->next_in_class)
        survey.count++;
    if (!first)
        return survey;
    Candidate *candidate = survey.candidates = JOB_NEW(schedule->job, Candidate, survey.count);
    Shape shape = shape_of_problem(schedule->job, &first->desc, &first->tiling, problem);
    for (const Plan *plan = first; plan; plan = plan->next_in_class, candidate++) {
        candidate->plan = plan;
        candidate->obstacle = obstacle_to(plan, problem);
        candidate->prediction.time = INFINITY;
        if (candidate->obstacle)
            continue;
        candidate->workload = workload_of(schedule->job, &plan->desc, &plan->tiling, &shape);
        candidate->prediction = predict_best(&plan->model, &selection->device, &candidate->workload,
                                             may_split(plan), schedule->cores);
    }
    return survey;
}

static Candidate *fastest_unexamined(const Survey *survey)
{
    Candidate *fastest = NULL;
    for (int i = 0; i < survey->count; i++) {
        Candidate *candidate = &survey->candidates[i];
        if (!candidate->is_examined && (!fastest || candidate->prediction.time < fastest->prediction.time))
            fastest = candidate;
    }
    return fastest;
}

/* ---- Preferring a kernel that exists ---- */

/* The reduction's loops that take more than one step, innermost first. */
static int turning_loops(const Tiling *tiling, const Problem *problem, Dim loops[MAX_LOOPS])
{
    int count = 0;
    for (int i = 0; i < tiling->loop_count; i++)
        if (problem->sizes[tiling->loops[i]] > 1)
            loops[count++] = tiling->loops[i];
    return count;
}

/* Whether two plans add every output's products in one order, when both make these splits. */
static bool give_same_bits(const Plan *a, const Plan *b, const Problem *problem, int64_t splits)
{
    if (a->desc.fma != b->desc.fma || a->desc.stream_k != b->desc.stream_k)
        return false;
    if (is_integer_type(a->desc.wei.type))
        return true;
    const Tiling *first = &a->tiling, *second = &b->tiling;
    Dim loops[MAX_LOOPS], others[MAX_LOOPS];
    int count = turning_loops(first, problem, loops);
    turning_loops(second, problem, others);
    if (first->fuses_taps != second->fuses_taps ||
        (first->fuses_taps && a->desc.block_2d != b->desc.block_2d) ||
        first->dims[ROLE_K] != second->dims[ROLE_K] || first->threads[ROLE_K] != second->threads[ROLE_K] ||
        memcmp(loops, others, sizeof(Dim) * (size_t)count) != 0)
        return false;
    /* One thread that runs through the tiled dimension first does so in order, whatever its tile. */
    bool runs_through = splits * first->threads[ROLE_K] == 1 && !first->fuses_taps &&
                        (!count || loops[0] == first->dims[ROLE_K]);
    return runs_through || first->tile[ROLE_K] == second->tile[ROLE_K];
}

/* What is in the cache depends on history. So unless the user allows more, it decides only among kernels
 * whose results are the same. */
static bool may_stand_in(const Selection *selection, const Candidate *best, Candidate *other)
{
    const Schedule *schedule = selection->schedule;
    int64_t splits = best->prediction.splits;
    if (schedule->stock.margin > 0)
        return true;
    if ((splits > 1 && !may_split(other->plan)) ||
        !give_same_bits(best->plan, other->plan, selection->product->problem, splits))
        return false;
    other->prediction = (Prediction){splits, predict_split(&other->plan->model, &selection->device,
                                                           &other->workload, splits, schedule->cores)};
    return true;
}

static const Candidate *stocked_alternative(const Selection *selection, const Survey *survey,
                                            const Candidate *best, const Staging *required, Staging *staging)
{
    const KernelStock *stock = &selection->schedule->stock;
    double limit = best->time * (stock->margin > 0 ? 1 + stock->margin : NEARLY_AS_GOOD);
    for (Candidate *other = survey->candidates; other < survey->candidates + survey->count; other++)
        other->is_examined =
            other == best || other->prediction.time > limit || !may_stand_in(selection, best, other);
    for (Candidate *next; (next = fastest_unexamined(survey)) && next->prediction.time <= limit;) {
        Staging trial = *required;
        examine(selection, next, &trial);
        if (next->time <= limit && stock->has(stock->owner, &selection->trial->key)) {
            *staging = trial;
            return next;
        }
    }
    return best;
}

/* ---- Choosing ---- */

static Choice choose_from_registry(const Selection *selection, Staging *staging)
{
    Schedule *schedule = selection->schedule;
    Survey survey = predict_class(selection, staging);
    const Staging required = *staging;
    const Candidate *best = NULL;
    double best_time = INFINITY;
    const KernelStock *stock =
        schedule->stock.owner && !schedule->attr->is_batch_invariant ? &schedule->stock : NULL;
    bool needs_new_kernel = false;
    /* Repacking only adds time, so plans are examined from the fastest on until none can win. */
    for (Candidate *next; (next = fastest_unexamined(&survey));) {
        if (next->prediction.time >= best_time && !schedule->survey)
            break;
        Staging trial = required;
        examine(selection, next, &trial);
        if (next->time < best_time) {
            best = next;
            best_time = next->time;
            needs_new_kernel = stock && !stock->has(stock->owner, &selection->trial->key);
            *staging = trial;
        }
    }
    if (schedule->survey) {
        schedule->survey->candidates = survey.candidates;
        schedule->survey->count = survey.count;
    }
    if (!best)
        job_fail(schedule->job, XEJIT_UNIMPLEMENTED,
                 "the registry has no plan that serves this problem in %s",
                 element_type_names[staging->uses_tf32 ? XEJIT_TF32 : staging->types[SLOT_A]]);
    return (needs_new_kernel ? stocked_alternative(selection, &survey, best, &required, staging) : best)
        ->choice;
}

/* Replaces the choice, where this problem was tuned and its winner can still serve. */
static bool choose_tuned(const Selection *selection, uint64_t problem, Staging *staging)
{
    Schedule *schedule = selection->schedule;
    const Tuned *tuned = schedule->tuning ? find_tuned(schedule->tuning, problem) : NULL;
    if (!tuned || class_of_plan(&tuned->plan.desc) != class_of_product(selection->product, staging))
        return false;
    Candidate candidate = {.plan = &tuned->plan,
                           .prediction.splits = tuned->splits,
                           .obstacle = obstacle_to(&tuned->plan, selection->product->problem)};
    Staging trial = *staging;
    examine(selection, &candidate, &trial);
    if (candidate.obstacle)
        return false;
    schedule->choice = candidate.choice;
    *staging = trial;
    return true;
}

static void choose_freely(const Selection *selection, Staging *staging)
{
    Schedule *schedule = selection->schedule;
    uint64_t problem = tuning_key(schedule);
    Staging required = *staging;
    bool is_tuned = choose_tuned(selection, problem, staging);
    if (!is_tuned)
        schedule->choice = choose_from_registry(selection, staging);
    if (!schedule->survey)
        return;
    schedule->survey->problem = problem;
    schedule->survey->is_tuned = is_tuned;
    if (is_tuned)
        choose_from_registry(selection, &required);
}

_Noreturn void refuse_forced(Job *job, const char *tensor, const char *rule)
{
    job_fail(job, XEJIT_INVALID_ARGUMENT, "the forced descriptor cannot serve this problem: %s%s%s", tensor,
             *tensor ? ": " : "", rule);
}

/* `sized` is the product whose sizes decide the splits. */
static Choice choose_forced(const Selection *selection, const Staging *staging, const Product *sized)
{
    Schedule *schedule = selection->schedule;
    const Product *product = selection->product;
    Job *job = schedule->job;
    Plan plan = {.desc = *schedule->forced};
    Descriptor *desc = &plan.desc;
    if (desc->op != product->op || desc->prop != product->prop || desc->depthwise)
        refuse_forced(job, "", "its op, prop or dw is not the problem's");
    if (desc->hw != schedule->target->hw)
        refuse_forced(job, "", "its hw is not the device's");
    plan.tiling = tiling_of(job, desc);
    plan.model = estimate_model(desc, &plan.tiling);
    Text rule = {.job = job};
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        if (format_of(desc, plan.tiling.nest, slot)->type == staging->types[slot])
            continue;
        text_append(&rule, "the problem multiplies it as %s", element_type_names[staging->types[slot]]);
        refuse_forced(job, plan.tiling.nest->operands[slot].key, rule.chars);
    }
    if (desc->fpmath && !staging->uses_tf32)
        refuse_forced(job, "", "fpmath=tf32 needs that math mode in the attributes");
    Dim dim = first_unmet_spec(desc, product->problem);
    if (dim != DIM_NONE) {
        text_append(&rule, "spec rules out %s%lld", dim_names[dim], (long long)product->problem->sizes[dim]);
        refuse_forced(job, "", rule.chars);
    }
    if (plan.tiling.fuses_taps && obstacle_to_fusing(product->problem))
        refuse_forced(job, "", obstacle_to_fusing(product->problem));
    Shape shape = shape_of_problem(job, desc, &plan.tiling, sized->problem);
    Workload workload = workload_of(job, desc, &plan.tiling, &shape);
    Choice choice = {
        *desc,
        predict_best(&plan.model, &selection->device, &workload, desc->stream_k, schedule->cores).splits};
    choice.desc.bias = XEJIT_TYPE_NONE;
    Unmet unmet = plan_product(schedule, product, &choice, &plan.tiling, staging, selection->trial);
    for (int slot = SLOT_A; slot <= SLOT_C; slot++)
        if (unmet.rules[slot])
            refuse_forced(job, plan.tiling.nest->operands[slot].key, unmet.rules[slot]);
    return choice;
}

/* The same problem at a fixed batch size, with nothing left of the real one. Any stride of a tensor that has
 * the batch may depend on it, so those are laid out as repacking would. */
static const Product *at_nominal_batch(Schedule *schedule, const Product *product)
{
    Job *job = schedule->job;
    int64_t scratch_bytes = schedule->scratch_bytes;
    Product *nominal = JOB_NEW(job, Product, 1);
    *nominal = *product;
    Problem *problem = nominal->problem = JOB_NEW(job, Problem, 1);
    memcpy(problem, product->problem, problem_bytes(product->problem));
    problem->item_count = 0;
    bool is_conv = product->op == OPERATION_CONV;
    for (int slot = SLOT_A; slot <= SLOT_C; slot++) {
        Memory *memory = &problem->slots[slot].memory;
        for (int axis = 0; axis <= (is_conv ? AXIS_BATCH : AXIS_ROW - (slot == SLOT_B)); axis++) {
            if (is_conv && slot == SLOT_B)
                continue;
            bool is_batch = is_conv || axis == AXIS_ROW;
            problem->sizes[is_conv    ? DIM_MB
                           : is_batch ? DIM_M
                                      : DIM_B0 + axis] = is_batch ? NOMINAL_BATCH : 1;
            memory->extents[axis] = is_batch ? NOMINAL_BATCH : 1;
            memory->strides[axis] = is_batch;
        }
        if (slot != SLOT_B)
            *memory = new_scratch(schedule, memory, memory->type, is_conv ? AXIS_CHANNEL : AXIS_COLUMN, 1);
    }
    schedule->scratch_bytes = scratch_bytes;
    return nominal;
}

/* Makes the choice serve tensors for which it was not made. */
static void keep_to_choice(const Selection *selection, Staging *staging)
{
    Schedule *schedule = selection->schedule;
    Descriptor *desc = &schedule->choice.desc;
    for (;;) {
        Tiling tiling = tiling_of(schedule->job, desc);
        Unmet reasons;
        if (stage(selection, &schedule->choice, &tiling, staging, &reasons)) {
            if (!is_rejected(schedule, desc) || !make_room(desc, &tiling))
                return;
        } else if (desc->block_2d || desc->staged) {
            scatter_loads(desc, &tiling);
        } else {
            job_fail(schedule->job, XEJIT_INTERNAL_ERROR,
                     "the chosen plan cannot serve even repacked tensors");
        }
    }
}

/* A user's registry need only hold the kinds of product that they asked for. */
static void borrow_built_in_plans(Schedule *schedule)
{
    Hw hw = schedule->target->hw;
    Registry *registry = JOB_NEW(schedule->job, Registry, 1);
    *registry = parse_registry(schedule->job, builtin_registry(hw), "the built-in registry", hw);
    schedule->registry = registry;
}

void select_plan(Schedule *schedule, const Product *product, Staging *staging)
{
    if (product->is_auxiliary && !schedule->registry->classes[class_of_product(product, staging)])
        borrow_built_in_plans(schedule);
    Selection selection = {schedule, product, JOB_NEW(schedule->job, Step, 1),
                           device_model(schedule->registry, schedule->cores)};
    Choice *choice = &schedule->choice;
    bool is_invariant = schedule->attr->is_batch_invariant && product->prop != XEJIT_BACKWARD_WEIGHTS;
    if (!choice->splits && schedule->forced) {
        *choice =
            choose_forced(&selection, staging, is_invariant ? at_nominal_batch(schedule, product) : product);
        return;
    }
    if (!choice->splits && !is_invariant) {
        choose_freely(&selection, staging);
        if (!product->is_auxiliary || !schedule->rejected_count)
            return;
        /* Only the operation's own plan is ever set aside, though this one may be what did not fit. */
        Tiling tiling = tiling_of(schedule->job, &choice->desc);
        while (make_room(&choice->desc, &tiling))
            continue;
    }
    if (!choice->splits) {
        Selection nominal = {schedule, at_nominal_batch(schedule, product), selection.trial,
                             selection.device};
        /* Whether a kernel fits may depend on the batch, so it must not decide. */
        int rejected_count = schedule->rejected_count;
        schedule->rejected_count = 0;
        Staging unused = *staging;
        *choice = choose_from_registry(&nominal, &unused);
        schedule->rejected_count = rejected_count;
    }
    keep_to_choice(&selection, staging);
}
