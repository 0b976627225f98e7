#include "planner/schedule/product.h"

#include "planner/generators/generators.h"
#include "planner/schedule/conv.h"
#include "planner/schedule/exact.h"
#include "planner/schedule/survey.h"
#include "planner/traffic.h"

/* Below this, a launch to transpose the output costs more than its scattered stores. */
enum { SMALL_OUTPUT_ELEMENTS = 32 * 1024 };

const Nest *nest_of(const Product *product)
{
    return product->op == OPERATION_MATMUL ? &matmul_nest : &conv_nests[product->prop];
}

int side_axis(const Product *product, const Tiling *tiling, int slot, int side)
{
    Dim dim = tiling->dims[role_of_side(slot, side)];
    if (product->op == OPERATION_MATMUL)
        return side == ROWS ? AXIS_ROW : AXIS_COLUMN;
    if (nest_of(product)->operands[slot].format == offsetof(Descriptor, wei))
        return dim == DIM_OC ? WEIGHTS_OC : WEIGHTS_IC;
    if (dim == DIM_IC || dim == DIM_OC)
        return AXIS_CHANNEL;
    return dim == DIM_MB ? AXIS_BATCH : AXIS_DEPTH + (int)(dim - (dim >= DIM_OD ? DIM_OD : DIM_ID));
}

int output_axis(const Product *product)
{
    if (product->op == OPERATION_MATMUL)
        return AXIS_COLUMN;
    return product->prop == XEJIT_BACKWARD_WEIGHTS ? WEIGHTS_OC : AXIS_CHANNEL;
}

bool multiplies_bytes(const Product *product)
{
    const Slot *slots = product->problem->slots;
    return element_bytes(slots[SLOT_A].memory.type) == 1 && element_bytes(slots[SLOT_B].memory.type) == 1 &&
           !product->multiplied_as;
}

static Staging choose_types(const Schedule *schedule, const Product *product)
{
    xejit_type a = product->problem->slots[SLOT_A].memory.type,
               b = product->problem->slots[SLOT_B].memory.type;
    xejit_type fpmath = schedule->attr->fpmath, common = XEJIT_F32;
    Staging staging = {.types = {a, b}};
    if (multiplies_bytes(product))
        return staging;
    if (product->multiplied_as)
        common = product->multiplied_as;
    else if (a != XEJIT_S32 && b != XEJIT_S32 && (a == b || element_bytes(a) == 1 || element_bytes(b) == 1))
        common = element_bytes(a) == 1 ? b : a;
    if (common == XEJIT_F32 && (fpmath == XEJIT_BF16 || fpmath == XEJIT_F16))
        common = fpmath;
    staging.uses_tf32 = common == XEJIT_F32 && fpmath == XEJIT_TF32 && schedule->target->has_tf32;
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        staging.repacks[slot] = staging.types[slot] != common || product->zero_points[slot].type;
        staging.types[slot] = common;
    }
    return staging;
}

bool has_matrix_operand(const Problem *problem)
{
    int64_t elements = memory_elements(&problem->slots[SLOT_C].memory);
    for (int i = 0; i < problem->item_count; i++) {
        const Memory *memory = &problem->slots[SLOT_EPILOGUE + i].memory;
        if (memory->type && 8 * memory_elements(memory) > elements)
            return true;
    }
    return false;
}

static bool has_estimate(const Problem *problem)
{
    for (int i = 0; i < problem->item_count; i++)
        if (problem->items[i].kind == ITEM_ESTIMATE)
            return true;
    return false;
}

/* Whether the kernel writes bare sums, and leaves the epilogue to the map that follows it. */
static bool defers_epilogue(const Schedule *schedule, const Product *product, const Choice *choice,
                            const Staging *staging)
{
    return schedule->defers_epilogue || choice->desc.stream_k || has_estimate(product->problem) ||
           (staging->stages_output && has_matrix_operand(product->problem));
}

/* The weights' ic runs on through kw. Returns false where memory does not have them so. */
static bool fuse_taps(Problem *problem, int weights_slot)
{
    const int64_t *sizes = problem->sizes;
    Memory *weights = &problem->slots[weights_slot].memory;
    int64_t channels = sizes[DIM_IC];
    bool is_dense = weights->extents[WEIGHTS_IC] == channels &&
                    (channels == 1 || sizes[DIM_KW] == 1 ||
                     weights->strides[AXIS_WIDTH] == channels * weights->strides[WEIGHTS_IC]);
    if (channels == 1)
        weights->strides[WEIGHTS_IC] = weights->strides[AXIS_WIDTH];
    weights->extents[WEIGHTS_IC] = channels * sizes[DIM_KW];
    weights->extents[AXIS_WIDTH] = 1;
    weights->strides[AXIS_WIDTH] = 0;
    return is_dense;
}

/* A fused index steps through the source by its channel stride, which lone channels and pixels lack. */
static bool fuse_pixels(Memory *source, int64_t channels)
{
    int64_t *strides = source->strides;
    if (channels == 1)
        strides[AXIS_CHANNEL] = strides[AXIS_WIDTH];
    if (source->extents[AXIS_WIDTH] == 1)
        strides[AXIS_WIDTH] = channels * strides[AXIS_CHANNEL];
    return strides[AXIS_WIDTH] == channels * strides[AXIS_CHANNEL];
}

/* Units run along K, then along the other side, and then come the other axes. */
static Memory new_packed_scratch(Schedule *schedule, const Product *product, const Tiling *tiling, int slot,
                                 const Memory *like, xejit_type type)
{
    Memory memory = {.type = type,
                     .arg = XEJIT_ARG_SCRATCH,
                     .alignment = FULL_ALIGNMENT,
                     .packing = (uint8_t)packing_of(slot)};
    memcpy(memory.extents, like->extents, sizeof memory.extents);
    int64_t stride = 1;
    for (int side = ROWS; side <= COLUMNS; side++) {
        int axis = memory.packed_axes[side] = (uint8_t)side_axis(product, tiling, slot, side);
        /* Both threads of a fused pair load their tiles, if one has an output. */
        Role role = role_of_side(slot, side);
        int pair = role != ROLE_K && tiling->threads[role] > 1 ? 2 : 1;
        int64_t whole_tiles = round_up(memory.extents[axis], pair * tiling->tile[role]);
        stride *= memory.extents[axis] = round_up(whole_tiles, PACKED_PADDING);
    }
    int depth = memory.packed_axes[slot == SLOT_A ? COLUMNS : ROWS],
        width = memory.packed_axes[slot == SLOT_A ? ROWS : COLUMNS];
    memory.strides[depth] = PACKED_WIDTH;
    memory.strides[width] = memory.extents[depth];
    for (int axis = AXES - 1; axis >= 0; axis--) {
        if (memory.strides[axis] || !like->strides[axis] || like->extents[axis] == 1)
            continue;
        memory.strides[axis] = stride;
        stride *= memory.extents[axis];
    }
    memory.offset = reserve_scratch(schedule, stride * element_bytes(type));
    return memory;
}

static void stage_memories(Schedule *schedule, const Product *product, const Choice *choice,
                           const Staging *staging, Problem *problem)
{
    const Descriptor *desc = &choice->desc;
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        Memory *memory = &problem->slots[slot].memory;
        if (!staging->repacks[slot])
            continue;
        /* Zero points make distinct what the input broadcasts. */
        for (int axis = 0; axis < AXES; axis++)
            memory->strides[axis] |= product->zero_points[slot].strides[axis];
        if (desc->block_2d >> slot & 1 && !schedule->target->has_block_2d) {
            Tiling tiling = tiling_of(schedule->job, desc);
            *memory = new_packed_scratch(schedule, product, &tiling, slot, memory, staging->types[slot]);
            continue;
        }
        bool pads =
            (desc->block_2d | desc->staged) >> slot & 1 && !(slot == SLOT_A && desc->iter[DIM_KW] > 1);
        int64_t padding = pads ? FULL_ALIGNMENT / element_bytes(staging->types[slot]) : 1;
        *memory = new_scratch(schedule, memory, staging->types[slot],
                              innermost_axis(desc, nest_of(product), slot), padding);
    }
    Memory *output = &problem->slots[SLOT_C].memory;
    bool is_bare = defers_epilogue(schedule, product, choice, staging);
    if (!is_bare && !staging->stages_output)
        return;
    xejit_type sum_type = is_integer_type(staging->types[SLOT_A]) ? XEJIT_S32 : XEJIT_F32;
    xejit_type type = is_bare ? sum_type : output->type;
    /* The epilogue's operands end where the output does, so only bare sums can spill into padding. */
    int64_t padding = is_bare ? FULL_ALIGNMENT / element_bytes(type) : 1, before = schedule->scratch_bytes;
    *output = new_scratch(schedule, output, type, output_axis(product), padding);
    if (is_bare) {
        int64_t bytes = schedule->scratch_bytes - before;
        problem->item_count = 0;
        problem->sizes[DIM_SPLIT] = choice->splits;
        problem->constants[CONSTANT_SPLIT_STRIDE] = bytes / element_bytes(type);
        schedule->scratch_bytes += bytes * (choice->splits - 1);
    }
}

/* The order of work-groups changes no result, so it follows from the choice and is no part of it. */
static int64_t panel_groups(const Schedule *schedule, const Choice *choice, const Tiling *tiling,
                            const Problem *problem)
{
    DeviceModel device = device_model(schedule->registry, schedule->cores);
    double bytes = 0;
    for (int slot = SLOT_A; slot <= SLOT_C; slot++)
        bytes += memory_bytes(&problem->slots[slot].memory);
    if (bytes <= device.costs[CACHE_BYTES])
        return 0;
    Shape shape = shape_of_problem(schedule->job, &choice->desc, tiling, problem);
    Workload workload = workload_of(schedule->job, &choice->desc, tiling, &shape);
    return least_traffic(&device, &workload, choice->splits, schedule->cores).panel_groups;
}

static Unmet plan_staged(Schedule *schedule, const Product *product, const Choice *choice,
                         const Tiling *tiling, Step *step)
{
    Problem *problem = &step->problem;
    memset(&step->key, 0, sizeof step->key);
    Descriptor *desc = &step->key.desc;
    *desc = choice->desc;
    desc->extensions = 0;
    problem->constants[CONSTANT_PANEL_GROUPS] = panel_groups(schedule, choice, tiling, product->problem);
    step->key.variant = problem->constants[CONSTANT_PANEL_GROUPS] ? CONTRACTION_PANELS : 0;
    for (int slot = SLOT_A; slot <= SLOT_C; slot++)
        format_of(desc, tiling->nest, slot)->type = (uint8_t)problem->slots[slot].memory.type;
    int weights_slot = product->prop == XEJIT_FORWARD ? SLOT_B : SLOT_C;
    Unmet fusion = {0};
    if (tiling->fuses_taps && !fuse_pixels(&problem->slots[SLOT_A].memory, problem->sizes[DIM_IC]))
        fusion.rules[SLOT_A] = "fusing kw with ic needs dense channels-last pixels";
    if (tiling->fuses_taps && !fuse_taps(problem, weights_slot))
        fusion.rules[weights_slot] = "fusing kw with ic needs kw just outside ic";
    Unmet unmet = plan_step(schedule->job, step);
    for (int slot = SLOT_A; slot <= SLOT_C; slot++)
        unmet.rules[slot] = fusion.rules[slot] ? fusion.rules[slot] : unmet.rules[slot];
    return unmet;
}

Unmet plan_product(Schedule *schedule, const Product *product, const Choice *choice, const Tiling *tiling,
                   const Staging *staging, Step *step)
{
    int64_t scratch_bytes = schedule->scratch_bytes;
    memcpy(&step->problem, product->problem, problem_bytes(product->problem));
    stage_memories(schedule, product, choice, staging, &step->problem);
    schedule->scratch_bytes = scratch_bytes;
    return plan_staged(schedule, product, choice, tiling, step);
}

/* Broadcast axes hold one element, which a copy moves once. */
static Memory distinct_elements(Memory memory)
{
    for (int axis = 0; axis < AXES; axis++)
        memory.extents[axis] = memory.strides[axis] ? memory.extents[axis] : 1;
    return memory;
}

void add_repack(Schedule *schedule, const Memory *from, const Memory *to, const Memory *zero_points)
{
    Problem *problem = new_problem(schedule->job);
    Memory *target = &problem->slots[SLOT_C].memory, *source = &problem->slots[SLOT_A].memory;
    *target = distinct_elements(*to);
    *source = *from;
    for (int axis = 0; axis < AXES; axis++)
        source->extents[axis] = min_int64(source->extents[axis], target->extents[axis]);
    if (zero_points->type) {
        add_binary_item(problem, XEJIT_SUB, zero_points);
        /* They end where the source does, which leaves the padding zero. */
        memcpy(problem->slots[SLOT_EPILOGUE].memory.extents, source->extents, sizeof source->extents);
    }
    add_map(schedule, problem);
}

void add_finish(Schedule *schedule, const Product *product, const Memory *from, bool applies_epilogue,
                int64_t parts, int64_t part_stride)
{
    Problem *problem = new_problem(schedule->job);
    const Problem *whole = product->problem;
    problem->item_count = applies_epilogue ? whole->item_count : 0;
    memcpy(problem->items, whole->items, sizeof problem->items);
    memcpy(&problem->slots[SLOT_EPILOGUE], &whole->slots[SLOT_EPILOGUE],
           sizeof(Slot) * (size_t)problem->item_count);
    problem->slots[SLOT_A].memory = *from;
    problem->slots[SLOT_C] = whole->slots[SLOT_C];
    if (parts == 1)
        add_map(schedule, problem);
    else
        add_sum_of_parts(schedule, problem, parts, part_stride);
}

static bool has_no_elements(const Memory *memory)
{
    for (int axis = 0; axis < AXES; axis++)
        if (!memory->extents[axis])
            return true;
    return false;
}

bool is_empty_product(const Product *product)
{
    const Slot *slots = product->problem->slots;
    return has_no_elements(&slots[SLOT_A].memory) || has_no_elements(&slots[SLOT_B].memory) ||
           has_no_elements(&slots[SLOT_C].memory);
}

static void add_contraction(Schedule *schedule, const Product *product)
{
    const Slot *slots = product->problem->slots;
    const Memory *output = &slots[SLOT_C].memory;
    schedule->name = "xejit:ir_v2:empty";
    if (has_no_elements(output))
        return;
    if (is_empty_product(product)) {
        Memory never_read = *output;
        never_read.type = multiplies_bytes(product) ? XEJIT_S32 : XEJIT_F32;
        add_finish(schedule, product, &never_read, true, 0, 0);
        return;
    }
    Staging staging = choose_types(schedule, product);
    for (int slot = SLOT_A; slot <= SLOT_B && schedule->forced && !schedule->target->has_block_2d; slot++)
        staging.repacks[slot] |= schedule->forced->block_2d >> slot & 1;
    int along = output_axis(product);
    staging.stages_output = output->strides[along] > 1 && memory_elements(output) > SMALL_OUTPUT_ELEMENTS;
    select_plan(schedule, product, &staging);

    const Choice *choice = &schedule->choice;
    Problem *staged = JOB_NEW(schedule->job, Problem, 1);
    memcpy(staged, product->problem, problem_bytes(product->problem));
    stage_memories(schedule, product, choice, &staging, staged);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        if (staging.repacks[slot])
            add_repack(schedule, &slots[slot].memory, &staged->slots[slot].memory,
                       &product->zero_points[slot]);
    Tiling tiling = tiling_of(schedule->job, &choice->desc);
    plan_staged(schedule, product, choice, &tiling, add_step(schedule, staged));
    bool is_bare = defers_epilogue(schedule, product, choice, &staging);
    if (is_bare || staging.stages_output)
        add_finish(schedule, product, &staged->slots[SLOT_C].memory, is_bare, choice->splits,
                   staged->constants[CONSTANT_SPLIT_STRIDE]);
    schedule->name = choice->desc.fma == FMA_DPAS ? "xejit:ir_v2:dpas" : "xejit:ir_v2:mad";
}

void add_product(Schedule *schedule, Product *product)
{
    bool is_depthwise = is_depthwise_product(schedule, product);
    if (!product->is_auxiliary)
        prepare_exact_product(schedule, product, is_depthwise);
    if (is_depthwise) {
        add_depthwise(schedule, product);
        return;
    }
    if (product->op == OPERATION_MATMUL ||
        (!schedule->forced && lower_to_matmul(product, schedule->attr->is_batch_invariant)))
        simplify_matmul(schedule, product);
    add_contraction(schedule, product);
}
