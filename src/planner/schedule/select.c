/* Selection: the plan with the least predicted time, repacking and splitting included. */
#include <math.h>

#include "planner/schedule/product.h"

enum { EXTENSION_STREAM_K = 1 << 4, MAX_SPLITS = 1024, NOMINAL_BATCH = 32 };

typedef struct Candidate {
    const Plan *plan;
    int64_t splits;
    double time; /* with every tensor used in place */
} Candidate;

typedef struct Selection {
    Schedule *schedule;
    const Product *product;
    Step *trial;
} Selection;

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

static bool suits(const Selection *selection, const Plan *plan, const Staging *staging)
{
    const Descriptor *desc = &plan->desc;
    const Product *product = selection->product;
    if (desc->op != product->op || desc->prop != product->prop ||
        desc->hw != selection->schedule->target->hw || desc->fpmath != staging->uses_tf32)
        return false;
    /* A plan serves every type of its operands' size. */
    xejit_type type = (product->prop == XEJIT_BACKWARD_DATA ? desc->dst : desc->src).type;
    return element_bytes(type) == element_bytes(staging->types[SLOT_A]) &&
           (!plan->tiling.fuses_taps || !product->problem->sizes[DIM_DW]) &&
           first_unmet_spec(desc, product->problem) == DIM_NONE;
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
 * problems, those with no depth and those with no stride. */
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
        if (tiles_space || product->prop == XEJIT_BACKWARD_DATA)
            fix_if(&desc, product->problem, (Dim[]){DIM_SD, DIM_SH, DIM_SW}, (int64_t[]){1, 1, 1}, 3);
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

static double repack_time(const Selection *selection, const Step *step, int slot)
{
    const Memory *from = memory_in(selection->product, slot), *to = &step->problem.slots[slot].memory;
    return predict_stream((double)(memory_elements(from) * element_bytes(from->type) +
                                   memory_elements(to) * element_bytes(to->type)),
                          selection->schedule->cores);
}

/* Adds the repacking that a choice needs, and returns its time; infinite where even that does not help. */
static double stage(const Selection *selection, const Choice *choice, const Tiling *tiling, Staging *staging)
{
    for (;;) {
        Unmet unmet =
            plan_product(selection->schedule, selection->product, choice, tiling, staging, selection->trial);
        bool *remedies[] = {&staging->repacks[SLOT_A], &staging->repacks[SLOT_B], &staging->stages_output};
        bool is_met = true;
        for (int slot = SLOT_A; slot <= SLOT_C; slot++) {
            if (unmet.rules[slot] && *remedies[slot])
                return INFINITY;
            *remedies[slot] |= unmet.rules[slot] != NULL;
            is_met &= !unmet.rules[slot];
        }
        if (is_met)
            break;
    }
    double time = 0;
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        time += staging->repacks[slot] ? repack_time(selection, selection->trial, slot) : 0;
    return time;
}

/* The best number of parts to split the reduction in: 1, or up to as many as fill the GPU. */
static Candidate best_split(const Selection *selection, const Plan *plan, bool may_split)
{
    const Schedule *schedule = selection->schedule;
    const Descriptor *desc = &plan->desc;
    Workload workload = workload_of(schedule->job, desc, &plan->tiling, selection->product->problem);
    Candidate best = {plan, 1,
                      predict_contraction(desc, &plan->tiling, &plan->model, &workload, 1, schedule->cores)};
    int64_t most = (int64_t)schedule->cores * resident_groups(desc, &plan->tiling) / workload.groups;
    most = min_int64(min_int64(most, MAX_SPLITS), workload.iterations / plan->tiling.threads[ROLE_K]);
    for (int64_t splits = most; splits > 1 && may_split; splits /= 2) {
        double bytes = 4 * (double)(splits * memory_elements(memory_in(selection->product, SLOT_C)));
        double time =
            predict_contraction(desc, &plan->tiling, &plan->model, &workload, splits, schedule->cores) +
            predict_stream(2 * bytes, schedule->cores) + 100 * (double)splits;
        if (time < best.time)
            best = (Candidate){plan, splits, time};
    }
    return best;
}

static bool is_rejected(const Schedule *schedule, const Descriptor *desc)
{
    for (const Descriptor *other = schedule->rejected; other < schedule->rejected + schedule->rejected_count;
         other++)
        if (memcmp(other, desc, sizeof *desc) == 0)
            return true;
    return false;
}

static Choice choose_from_registry(const Selection *selection, Staging *staging)
{
    Schedule *schedule = selection->schedule;
    const Registry *registry = schedule->registry;
    Candidate *candidates = JOB_NEW(schedule->job, Candidate, registry->count);
    int count = 0;
    for (const Plan *plan = registry->plans; plan < registry->plans + registry->count; plan++)
        if (suits(selection, plan, staging))
            candidates[count++] = best_split(selection, plan, plan->desc.extensions & EXTENSION_STREAM_K);

    /* Repacking only adds time, so plans are examined from the fastest on until none can win. */
    Choice best = {0};
    Staging required = *staging;
    double best_time = INFINITY;
    while (count) {
        Candidate *next = candidates;
        for (Candidate *candidate = candidates; candidate < candidates + count; candidate++)
            next = candidate->time < next->time ? candidate : next;
        if (next->time >= best_time)
            break;
        Staging trial = required;
        Choice choice = {adapt(selection, next->plan, &trial), next->splits};
        choice.desc.stream_k |= choice.splits > 1;
        double time = is_rejected(schedule, &choice.desc)
                          ? INFINITY
                          : next->time + stage(selection, &choice, &next->plan->tiling, &trial);
        if (time < best_time) {
            best_time = time;
            best = choice;
            *staging = trial;
        }
        *next = candidates[--count];
    }
    if (!best.splits)
        job_fail(schedule->job, XEJIT_UNIMPLEMENTED,
                 "the registry has no plan that serves this problem in %s",
                 element_type_names[staging->uses_tf32 ? XEJIT_TF32 : staging->types[SLOT_A]]);
    return best;
}

_Noreturn void refuse_forced(Job *job, const char *tensor, const char *rule)
{
    job_fail(job, XEJIT_INVALID_ARGUMENT, "the forced descriptor cannot serve this problem: %s%s%s", tensor,
             *tensor ? ": " : "", rule);
}

static Choice choose_forced(const Selection *selection, const Staging *staging)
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
    if (plan.tiling.fuses_taps && product->problem->sizes[DIM_DW])
        refuse_forced(job, "", "fusing kw with ic needs dw0");
    Choice choice = {*desc, best_split(selection, &plan, desc->stream_k).splits};
    choice.desc.bias = XEJIT_TYPE_NONE;
    Unmet unmet = plan_product(schedule, product, &choice, &plan.tiling, staging, selection->trial);
    for (int slot = SLOT_A; slot <= SLOT_C; slot++)
        if (unmet.rules[slot])
            refuse_forced(job, plan.tiling.nest->operands[slot].key, unmet.rules[slot]);
    return choice;
}

/* The same problem at a fixed batch size, with nothing left of the real one. */
static const Product *at_nominal_batch(Job *job, const Product *product)
{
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
            memory->strides[axis] = is_batch ? 1 << 20 : 0;
        }
    }
    return nominal;
}

void select_plan(Schedule *schedule, const Product *product, Staging *staging)
{
    Selection selection = {schedule, product, JOB_NEW(schedule->job, Step, 1)};
    Choice *choice = &schedule->choice;
    if (!choice->splits && schedule->forced) {
        *choice = choose_forced(&selection, staging);
        return;
    }
    if (!choice->splits && (!schedule->attr->is_batch_invariant || product->prop == XEJIT_BACKWARD_WEIGHTS)) {
        *choice = choose_from_registry(&selection, staging);
        return;
    }
    if (!choice->splits) {
        Selection nominal = {schedule, at_nominal_batch(schedule->job, product), selection.trial};
        Staging unused = *staging;
        *choice = choose_from_registry(&nominal, &unused);
    }
    Tiling tiling = tiling_of(schedule->job, &choice->desc);
    if (isinf(stage(&selection, choice, &tiling, staging))) {
        /* Scattered loads add in the same order, and always work. */
        choice->desc.block_2d = OPERANDS_NONE;
        stage(&selection, choice, &tiling, staging);
    }
}
