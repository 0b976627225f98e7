/* Staging a depthwise convolution's tensors, and launching it. */
#include "planner/schedule/depthwise.h"

#include "planner/generators/generators.h"
#include "planner/ops/channel_sums.h"
#include "planner/schedule/exact.h"

/* Scattered lanes serve in place where groups are at most this far apart, or outputs are too few to repay a
 * launch. A filter too large to unroll is read again for each row of outputs, so packing it pays sooner. */
enum { NEAR_BYTES = 16, UNROLLED_TAPS = 25 };
enum { FEW_FOR_ACTIVATIONS = 128 << 10, FEW_FOR_LARGE_FILTERS = 256 << 10, FEW_FOR_SMALL_FILTERS = 8 << 20 };

bool suits_depthwise(const Schedule *schedule, const int64_t *sizes)
{
    enum { LANES = 32 };
    if (schedule->forced)
        return schedule->forced->depthwise;
    return sizes[DIM_G] > 1 && min_int64(sizes[DIM_IC], sizes[DIM_OC]) == 1 &&
           sizes[DIM_IC] * sizes[DIM_OC] <= min_int64(sizes[DIM_G], LANES);
}

static int group_axis(const Product *product, int slot)
{
    return slot == (product->prop == XEJIT_BACKWARD_WEIGHTS ? SLOT_C : SLOT_B) ? WEIGHTS_GROUP : AXIS_GROUP;
}

static bool wants_repacking(const Schedule *schedule, const Product *product, int slot)
{
    const Memory *memory = &product->problem->slots[slot].memory;
    const int64_t *sizes = product->problem->sizes;
    int axis = group_axis(product, slot);
    if (schedule->forced || memory->strides[axis] * element_bytes(memory->type) <= NEAR_BYTES)
        return false;
    double outputs = (double)(sizes[DIM_MB] * sizes[DIM_G] * sizes[DIM_OC]) *
                     (double)(sizes[DIM_OD] * sizes[DIM_OH] * sizes[DIM_OW]);
    if (axis != WEIGHTS_GROUP)
        return outputs > FEW_FOR_ACTIVATIONS;
    double taps = (double)(sizes[DIM_KD] * sizes[DIM_KH]) * (double)sizes[DIM_KW];
    return outputs > (taps > UNROLLED_TAPS ? FEW_FOR_LARGE_FILTERS : FEW_FOR_SMALL_FILTERS);
}

static Memory packed_like(Schedule *schedule, const Memory *memory, xejit_type type, int axis)
{
    return new_scratch(schedule, memory, type, axis, FULL_ALIGNMENT / element_bytes(type));
}

static void stage_inputs(Schedule *schedule, const Product *product, Problem *problem)
{
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        Memory *memory = &problem->slots[slot].memory;
        if (wants_repacking(schedule, product, slot)) {
            Memory packed = packed_like(schedule, memory, memory->type, group_axis(product, slot));
            add_repack(schedule, memory, &packed, &(Memory){0});
            *memory = packed;
        }
        Memory *zero_points = &problem->slots[SLOT_ZERO_POINTS + slot].memory;
        *zero_points = product->zero_points[slot];
        for (int axis = 0; axis < AXES; axis++)
            zero_points->extents[axis] =
                zero_points->strides[axis] ? zero_points->extents[axis] : memory->extents[axis];
    }
}

static void check_forced(const Schedule *schedule, const Product *product)
{
    Job *job = schedule->job;
    Descriptor desc = *schedule->forced;
    if (desc.op != product->op || desc.prop != product->prop)
        refuse_forced(job, "", "its op or prop is not the problem's");
    if (desc.hw != schedule->target->hw)
        refuse_forced(job, "", "its hw is not the device's");
    Text rule = {.job = job};
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        xejit_type type = product->problem->slots[slot].memory.type;
        if (format_of(&desc, nest_of(product), slot)->type == type)
            continue;
        text_append(&rule, "the problem multiplies it as %s", element_type_names[type]);
        refuse_forced(job, nest_of(product)->operands[slot].key, rule.chars);
    }
    Dim dim = first_unmet_spec(&desc, product->problem);
    if (dim != DIM_NONE) {
        text_append(&rule, "spec rules out %s%lld", dim_names[dim], (long long)product->problem->sizes[dim]);
        refuse_forced(job, "", rule.chars);
    }
}

static bool has_misaligned_pointers(const Schedule *schedule)
{
    static const uint8_t aligned[ARG_COUNT];
    return memcmp(schedule->misalignments, aligned, ARG_COUNT) != 0;
}

/* A bit for each slot that has to do without 2D messages. Only activations fold, and only they cost much. */
static unsigned activations_without_2d(const Product *product, const Step *step, const Unmet *unmet)
{
    unsigned slots = 0;
    for (int slot = SLOT_A; slot <= SLOT_C; slot++)
        if (group_axis(product, slot) == AXIS_GROUP &&
            (unmet->rules[slot] || step->key.slots[slot].access != ACCESS_2D))
            slots |= 1U << slot;
    return slots;
}

/* Where the rules of 2D messages do not hold, it folds the tensor, or else gives them up. Neither changes the
 * order of the sums. */
static void settle_messages(Schedule *schedule, const Product *product, Step *step)
{
    KernelKey *key = &step->key;
    Unmet unmet = plan_step(schedule->job, step);
    key->variant = (uint8_t)activations_without_2d(product, step, &unmet);
    if (!key->variant && !unmet.rules[SLOT_B])
        return;
    Unmet folded = plan_step(schedule->job, step);
    key->variant &= (uint8_t)~activations_without_2d(product, step, &folded);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        if (!folded.rules[slot])
            continue;
        if (schedule->forced && !has_misaligned_pointers(schedule))
            refuse_forced(schedule->job, nest_of(product)->operands[slot].key, unmet.rules[slot]);
        key->desc.block_2d &= (uint8_t) ~(1U << slot);
    }
    plan_step(schedule->job, step);
}

/* Wide scattered loads need room for their addresses, or each waits for the one before it. And a kernel for
 * misaligned pointers gets no second try if it does not fit. */
static bool wants_more_registers(const Schedule *schedule, const Product *product, const KernelKey *key)
{
    const Target *target = schedule->target;
    if (tile_product(key->desc.tg) > target->eus_per_core * target->threads_per_eu[1])
        return false;
    bool is_scattered =
        key->slots[SLOT_A].access == ACCESS_LANES ||
        (product->prop == XEJIT_BACKWARD_WEIGHTS && key->slots[SLOT_B].access == ACCESS_LANES);
    return has_misaligned_pointers(schedule) || (!schedule->forced && is_scattered && key->desc.simd > 16);
}

static void add_kernel(Schedule *schedule, const Product *product, const Problem *problem,
                       const Descriptor *chosen)
{
    Step *step = add_step(schedule, problem);
    Descriptor *desc = &step->key.desc;
    *desc = *chosen;
    desc->bias = desc->extensions = 0;
    for (int slot = SLOT_A; slot <= SLOT_C; slot++)
        format_of(desc, nest_of(product), slot)->type = (uint8_t)problem->slots[slot].memory.type;
    settle_messages(schedule, product, step);
    step->key.variant |= product->multiplied_as ? DEPTHWISE_SUMS_FLOATS : 0;
    if (wants_more_registers(schedule, product, &step->key))
        desc->regs = 256;
}

static void add_data_steps(Schedule *schedule, const Product *product, Problem *problem,
                           const Descriptor *desc)
{
    Memory *output = &problem->slots[SLOT_C].memory;
    bool is_staged = wants_repacking(schedule, product, SLOT_C);
    /* An operand as large as the output most likely has its layout, so the map that transposes reads it best.
     */
    bool is_bare = is_staged && has_matrix_operand(problem);
    xejit_type sum_type = multiplies_bytes(product) ? XEJIT_S32 : XEJIT_F32;
    if (is_staged)
        *output = packed_like(schedule, output, is_bare ? sum_type : output->type, AXIS_GROUP);
    problem->item_count = is_bare ? 0 : problem->item_count;
    add_kernel(schedule, product, problem, desc);
    if (is_staged)
        add_finish(schedule, product, output, is_bare, 1, 0);
}

static int64_t span_of(const Memory *memory)
{
    int64_t last = 0;
    for (int axis = 0; axis < AXES; axis++)
        last += (memory->extents[axis] - 1) * memory->strides[axis];
    return last + 1;
}

/* `parts` rows of `elements` f32s, along AXIS_WIDTH and AXIS_CHANNEL. */
static Memory new_rows(Schedule *schedule, int64_t parts, int64_t elements)
{
    Memory shape = {.extents = {1, 1, elements, 1, 1, parts}, .strides = {[AXIS_WIDTH] = 1}};
    return new_scratch(schedule, &shape, XEJIT_F32, AXIS_CHANNEL, FULL_ALIGNMENT / sizeof(float));
}

/* Each part has the layout of a dense result, so that adding them up is a sum of flat rows. */
static void add_split_weights(Schedule *schedule, const Product *product, Problem *problem,
                              const Choice *choice)
{
    Memory *part = &problem->slots[SLOT_C].memory, result = *part;
    int64_t elements = memory_elements(&result);
    bool is_dense = span_of(&result) == elements;
    if (!is_dense)
        result = new_scratch(schedule, &result, XEJIT_F32, WEIGHTS_GROUP, 1);
    Memory rows = new_rows(schedule, choice->splits, elements);
    *part = rows;
    memcpy(part->extents, result.extents, sizeof part->extents);
    memcpy(part->strides, result.strides, sizeof part->strides);
    problem->sizes[DIM_SPLIT] = choice->splits;
    problem->constants[CONSTANT_SPLIT_STRIDE] = rows.strides[AXIS_WIDTH];
    add_kernel(schedule, product, problem, &choice->desc);

    Memory flat = {result.type,
                   result.arg,
                   result.offset,
                   result.alignment,
                   .extents = {1, 1, elements, 1, 1, 1},
                   .strides = {[AXIS_CHANNEL] = 1}};
    rows.extents[AXIS_CHANNEL] = elements;
    add_channel_sums(schedule, &rows, &flat);
    if (!is_dense)
        add_finish(schedule, product, &result, false, 1, 0);
}

bool is_depthwise_product(const Schedule *schedule, const Product *product)
{
    const Slot *slots = product->problem->slots;
    if (product->op != OPERATION_CONV || !suits_depthwise(schedule, product->problem->sizes) ||
        is_empty_product(product))
        return false;
    /* Backward weights sums in f32, which must not round an integer result. */
    if (product->prop == XEJIT_BACKWARD_WEIGHTS && is_all_integer(product) &&
        reduction_length(product) * (double)largest_of(slots[SLOT_A].memory.type) *
                (double)largest_of(slots[SLOT_B].memory.type) >
            LARGEST_EXACT_FLOAT)
        return false;
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        for (int axis = AXIS_DEPTH; axis < AXES; axis++)
            if (product->zero_points[slot].strides[axis])
                return false;
    return true;
}

void add_depthwise(Schedule *schedule, const Product *product)
{
    if (schedule->forced)
        check_forced(schedule, product);
    Problem *problem = JOB_NEW(schedule->job, Problem, 1);
    memcpy(problem, product->problem, problem_bytes(product->problem));
    stage_inputs(schedule, product, problem);
    if (!schedule->choice.splits)
        schedule->choice = choose_depthwise(schedule, product->prop, problem);
    if (schedule->rejected_count)
        schedule->choice.desc.regs = 256;
    Choice choice = schedule->choice;
    schedule->name = "xejit:ir_v2:depthwise";
    if (product->prop != XEJIT_BACKWARD_WEIGHTS)
        add_data_steps(schedule, product, problem, &choice.desc);
    else if (choice.splits > 1)
        add_split_weights(schedule, product, problem, &choice);
    else
        add_kernel(schedule, product, problem, &choice.desc);
}
