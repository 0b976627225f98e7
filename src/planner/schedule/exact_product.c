/* A byte less its zero point no longer fits a byte, so the bytes are multiplied as they are and the sums are
 * corrected afterwards:
 *
 *     (A - a)(B - b) = A B - a (1 B) - b (A 1) + a b (1 1)
 *
 * Each product in brackets has a tensor of ones for an input. It is launched first, and is small, because
 * ones need only one row or column. A convolution pads its ones with zeros, which makes the edges right too.
 */
#include "planner/schedule/exact.h"

#include "planner/schedule/product.h"

enum { REDUCED = -1, MAX_ADDENDS = 5 };

/* An input less its zero points is the sum of its addends: the input itself, and then those to subtract. */
typedef struct Addend {
    Memory bytes;
    Memory factor;            /* on the output's axes, or of type NONE */
    int shift;                /* the bytes are worth 2^shift */
    int64_t sizes[DIM_COUNT]; /* the problem's, with 1 where these bytes repeat */
} Addend;

int64_t largest_of(xejit_type type)
{
    return type == XEJIT_S8 ? 128 : type == XEJIT_U8 ? 255 : 1LL << 31;
}

double reduction_length(const Product *product)
{
    const Nest *nest = nest_of(product);
    double length = 1;
    for (const NestDim *dim = nest->dims; dim < nest->dims + nest->dim_count; dim++)
        length *= dim->role == ROLE_K ? (double)product->problem->sizes[dim->dim] : 1;
    return length;
}

static int reduced_channel_axis(const Product *product, int slot)
{
    if (product->op == OPERATION_MATMUL)
        return slot == SLOT_A ? AXIS_COLUMN : AXIS_ROW;
    return slot == SLOT_A ? AXIS_CHANNEL : product->prop == XEJIT_FORWARD ? WEIGHTS_IC : WEIGHTS_OC;
}

/* The output's axis for an input's. A window runs over a convolution's pixels, so they count as reduced. */
static int axis_in_output(const Product *product, int slot, int axis)
{
    if (axis == reduced_channel_axis(product, slot) || (product->op == OPERATION_CONV && axis >= AXIS_DEPTH))
        return REDUCED;
    if (product->op == OPERATION_MATMUL || slot == SLOT_A)
        return axis;
    return axis == WEIGHTS_GROUP ? AXIS_GROUP : AXIS_CHANNEL;
}

/* The size that gives the output's extent along an axis. */
static Dim output_dim(const Product *product, int axis)
{
    if (product->op == OPERATION_MATMUL)
        return axis < AXIS_ROW ? DIM_B0 + axis : axis == AXIS_ROW ? DIM_M : DIM_N;
    bool is_forward = product->prop == XEJIT_FORWARD;
    if (axis >= AXIS_DEPTH)
        return (is_forward ? DIM_OD : DIM_ID) + axis - AXIS_DEPTH;
    return axis == AXIS_BATCH ? DIM_MB : axis == AXIS_GROUP ? DIM_G : is_forward ? DIM_OC : DIM_IC;
}

/* Where no window reaches the padding, all of them cover the same values, and one serves. */
static void keep_one_window(Addend *addend, int spatial)
{
    int64_t *sizes = addend->sizes;
    int64_t span = (sizes[DIM_KD + spatial] - 1) * (sizes[DIM_DD + spatial] + 1) + 1;
    int64_t end = (sizes[DIM_OD + spatial] - 1) * sizes[DIM_SD + spatial] - sizes[DIM_PD + spatial] + span;
    if (sizes[DIM_PD + spatial] > 0 || end > sizes[DIM_ID + spatial])
        return;
    sizes[DIM_OD + spatial] = sizes[DIM_SD + spatial] = 1;
    sizes[DIM_PD + spatial] = 0;
    sizes[DIM_ID + spatial] = addend->bytes.extents[AXIS_DEPTH + spatial] = span;
}

/* Writes `from`, which is broadcast over the input, into scratch; or ones, if it is NULL. Axes that repeat
 * and are not reduced shrink to one element. */
static Addend new_addend(Schedule *schedule, const Product *product, int slot, const Memory *from)
{
    Addend addend = {0};
    Memory *bytes = &addend.bytes;
    memcpy(addend.sizes, product->problem->sizes, sizeof addend.sizes);
    memcpy(bytes->extents, product->problem->slots[slot].memory.extents, sizeof bytes->extents);
    for (int axis = 0; axis < AXES; axis++) {
        int output_axis = axis_in_output(product, slot, axis);
        bytes->strides[axis] = 1;
        if (from && from->strides[axis])
            continue;
        if (output_axis != REDUCED)
            addend.sizes[output_dim(product, output_axis)] = bytes->extents[axis] = 1;
        else if (product->op == OPERATION_CONV && product->prop == XEJIT_FORWARD && slot == SLOT_A &&
                 axis >= AXIS_DEPTH)
            keep_one_window(&addend, axis - AXIS_DEPTH);
    }
    Problem *fill = new_problem(schedule->job);
    Memory *source = &fill->slots[SLOT_A].memory;
    *source = from ? *from : product->zero_points[slot];
    memcpy(source->extents, bytes->extents, sizeof source->extents);
    *bytes = fill->slots[SLOT_C].memory =
        new_scratch(schedule, bytes, from ? from->type : XEJIT_S8, reduced_channel_axis(product, slot), 1);
    if (!from) {
        memset(source->strides, 0, sizeof source->strides);
        add_eltwise_item(fill, XEJIT_LINEAR, 0, 1, 1);
    }
    add_map(schedule, fill);
    return addend;
}

static Memory on_output_axes(const Product *product, int slot, const Memory *zero_points)
{
    Memory moved = *zero_points;
    for (int axis = 0; axis < AXES; axis++) {
        moved.extents[axis] = 1;
        moved.strides[axis] = 0;
    }
    for (int axis = 0; axis < AXES; axis++) {
        if (!zero_points->strides[axis])
            continue;
        moved.extents[axis_in_output(product, slot, axis)] = zero_points->extents[axis];
        moved.strides[axis_in_output(product, slot, axis)] = zero_points->strides[axis];
    }
    return moved;
}

/* The lower bytes of a signed integer are unsigned. */
static Memory byte_of(const Memory *integers, int byte)
{
    Memory view = *integers;
    int bytes = element_bytes(integers->type);
    view.type = bytes == 1 ? integers->type : byte == bytes - 1 ? XEJIT_S8 : XEJIT_U8;
    view.offset += byte;
    view.alignment = byte ? 1 : view.alignment;
    for (int axis = 0; axis < AXES; axis++)
        view.strides[axis] *= bytes;
    return view;
}

static bool varies_along_reduction(const Product *product, int slot)
{
    bool varies = false;
    for (int axis = 0; axis < AXES; axis++)
        varies |= product->zero_points[slot].strides[axis] && axis_in_output(product, slot, axis) == REDUCED;
    return varies;
}

/* Zero points that vary along the reduction cannot move out of the brackets. They take the place of the ones,
 * a byte at a time. Returns the number of addends. */
static int split_input(Schedule *schedule, const Product *product, int slot, Addend addends[MAX_ADDENDS])
{
    const Memory *zero_points = &product->zero_points[slot];
    addends[0] = (Addend){.bytes = product->problem->slots[slot].memory};
    memcpy(addends[0].sizes, product->problem->sizes, sizeof addends[0].sizes);
    if (!zero_points->type)
        return 1;
    if (!varies_along_reduction(product, slot)) {
        addends[1] = new_addend(schedule, product, slot, NULL);
        addends[1].factor = on_output_axes(product, slot, zero_points);
        return 2;
    }
    for (int byte = 0; byte < element_bytes(zero_points->type); byte++) {
        Memory view = byte_of(zero_points, byte);
        addends[1 + byte] = new_addend(schedule, product, slot, &view);
        addends[1 + byte].shift = 8 * byte;
    }
    return 1 + element_bytes(zero_points->type);
}

static Product without_epilogue(Job *job, const Product *product)
{
    Product bare = *product;
    bare.problem = JOB_NEW(job, Problem, 1);
    memcpy(bare.problem, product->problem, problem_bytes(product->problem));
    bare.problem->item_count = 0;
    bare.is_auxiliary = true;
    return bare;
}

/* Returns the scratch that gets its sums. What the user forced or tuned is for the operation's own product.
 */
static Memory add_auxiliary(Schedule *schedule, Product *product, xejit_type type)
{
    static const xejit_attr defaults;
    Memory *output = &product->problem->slots[SLOT_C].memory;
    for (int axis = 0; axis < AXES; axis++)
        output->strides[axis] = 1;
    Memory sums = *output = new_scratch(schedule, output, type, output_axis(product), 1);
    Schedule own = *schedule;
    schedule->attr = &defaults;
    schedule->forced = NULL;
    schedule->tuning = NULL;
    schedule->survey = NULL;
    schedule->choice = (Choice){0};
    add_product(schedule, product);
    schedule->registry = own.registry;
    schedule->attr = own.attr;
    schedule->forced = own.forced;
    schedule->tuning = own.tuning;
    schedule->survey = own.survey;
    schedule->choice = own.choice;
    return sums;
}

static Memory multiply_addends(Schedule *schedule, const Product *product, const Addend *a, const Addend *b)
{
    Product term = without_epilogue(schedule->job, product);
    Problem *problem = term.problem;
    memset(term.zero_points, 0, sizeof term.zero_points);
    memcpy(problem->sizes, a->sizes, sizeof problem->sizes);
    problem->slots[SLOT_A].memory = a->bytes;
    problem->slots[SLOT_B].memory = b->bytes;
    bool is_conv = product->op == OPERATION_CONV;
    for (int axis = 0; axis < AXES; axis++) {
        Dim dim = output_dim(product, axis);
        bool is_of_both = is_conv ? axis == AXIS_GROUP : axis < AXIS_ROW;
        if (is_of_both)
            problem->sizes[dim] = max_int64(a->sizes[dim], b->sizes[dim]);
        else if (axis == output_axis(product))
            problem->sizes[dim] = b->sizes[dim];
        problem->slots[SLOT_C].memory.extents[axis] = problem->sizes[dim];
    }
    if (is_conv)
        problem->slots[SLOT_A].memory.extents[AXIS_GROUP] =
            problem->slots[SLOT_B].memory.extents[WEIGHTS_GROUP] = problem->sizes[DIM_G];
    return add_auxiliary(schedule, &term, XEJIT_S32);
}

static Slot *add_exact_item(Problem *problem, int position, EpilogueItem item, const Memory *operand)
{
    add_binary_item(problem, XEJIT_ADD, operand);
    Slot *slot = &problem->slots[SLOT_EPILOGUE + position];
    size_t later = (size_t)(problem->item_count - 1 - position);
    Slot added = slot[later];
    memmove(slot + 1, slot, later * sizeof *slot);
    memmove(&problem->items[position + 1], &problem->items[position], later * sizeof item);
    *slot = added;
    item.is_exact = true;
    problem->items[position] = item;
    return slot;
}

/* Returns the number of items that it added. */
static int add_corrections(Schedule *schedule, const Product *product)
{
    Job *job = schedule->job;
    Addend *of_a = JOB_NEW(job, Addend, MAX_ADDENDS), *of_b = JOB_NEW(job, Addend, MAX_ADDENDS);
    int a_count = split_input(schedule, product, SLOT_A, of_a);
    int b_count = split_input(schedule, product, SLOT_B, of_b), position = 0;
    for (int pair = 1; pair < a_count * b_count; pair++) {
        const Addend *a = &of_a[pair % a_count], *b = &of_b[pair / a_count];
        int shift = a->shift + b->shift;
        /* Such a term has no low bits, and the sums' estimate covers it. */
        if (shift >= 32)
            continue;
        for (const Addend *side = a; side; side = side == a ? b : NULL)
            if (side->factor.type)
                add_exact_item(product->problem, position++, (EpilogueItem){.kind = ITEM_FACTOR},
                               &side->factor);
        Memory sums = multiply_addends(schedule, product, a, b);
        EpilogueItem term = {.kind = ITEM_BINARY,
                             .function = a == of_a || b == of_b ? XEJIT_SUB : XEJIT_ADD,
                             .is_scaled = shift != 0};
        Slot *slot = add_exact_item(product->problem, position++, term, &sums);
        slot->whole_scale = 1LL << shift;
        slot->scale = bits_from_float((float)slot->whole_scale);
    }
    return position;
}

/* The greatest magnitude that a kernel multiplies for this input. */
static double largest_factor(const Product *product, int slot, bool is_depthwise)
{
    xejit_type zero_points = product->zero_points[slot].type;
    int64_t largest = largest_of(product->problem->slots[slot].memory.type);
    if (zero_points && is_depthwise)
        return (double)(largest + largest_of(zero_points));
    return (double)(zero_points && varies_along_reduction(product, slot) ? largest_of(XEJIT_U8) : largest);
}

/* An s32 zero point multiplies both the other input's sums and those of its zero points. These terms can be
 * huge and cancel, and then their own estimates, which round, may be off by 2^31. */
static bool corrections_may_cancel(const Product *product, int slot)
{
    int other = slot == SLOT_A ? SLOT_B : SLOT_A;
    xejit_type others = product->zero_points[other].type;
    if (product->zero_points[slot].type != XEJIT_S32 || !others)
        return false;
    /* Taken by bytes, even -1 is a difference of huge terms. */
    if (others == XEJIT_S32 && varies_along_reduction(product, other))
        return true;
    double largest_sum =
        reduction_length(product) * (double)largest_of(product->problem->slots[other].memory.type);
    return largest_sum * (double)largest_of(XEJIT_S32) > 0x1p54;
}

/* Whether an estimate of the bytes' own product is too little, since the corrections need one too. */
static bool corrections_need_estimate(const Product *product, bool may_wrap)
{
    bool is_needed = reduction_length(product) * (double)largest_of(XEJIT_U8) > INT32_MAX;
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        is_needed |=
            corrections_may_cancel(product, slot) || (may_wrap && varies_along_reduction(product, slot));
    return is_needed;
}

/* The same sums in floating point tell how often those in s32 have wrapped. bf16 holds any byte. */
static void add_estimate(Schedule *schedule, const Product *product, int position)
{
    Product estimate = without_epilogue(schedule->job, product);
    bool has_zero_points = product->zero_points[SLOT_A].type || product->zero_points[SLOT_B].type;
    estimate.multiplied_as = has_zero_points ? XEJIT_F32 : XEJIT_BF16;
    Memory sums = add_auxiliary(schedule, &estimate, XEJIT_F32);
    add_exact_item(product->problem, position, (EpilogueItem){.kind = ITEM_ESTIMATE}, &sums);
}

void prepare_exact_product(Schedule *schedule, Product *product, bool is_depthwise)
{
    Problem *problem = product->problem;
    bool is_integer = is_all_integer(product), has_bytes = true, has_zero_points = false;
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        xejit_type type = problem->slots[slot].memory.type, zero_points = product->zero_points[slot].type;
        if (is_integer && type == XEJIT_S32)
            job_fail(schedule->job, XEJIT_UNIMPLEMENTED,
                     "an integer result from an s32 input, which is multiplied as f32 and so could "
                     "round: make the output f32, or the inputs s8 or u8");
        has_bytes &= element_bytes(type) == 1;
        has_zero_points |= zero_points != XEJIT_TYPE_NONE;
    }
    if (!has_bytes)
        return;
    if (is_integer)
        mark_exact_items(problem);
    if (is_empty_product(product))
        return;

    bool may_wrap = reduction_length(product) * largest_factor(product, SLOT_A, is_depthwise) *
                        largest_factor(product, SLOT_B, is_depthwise) >
                    INT32_MAX;
    bool has_float_zero_points = false;
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        has_float_zero_points |=
            product->zero_points[slot].type && !is_integer_type(product->zero_points[slot].type);
    if (has_float_zero_points || (is_depthwise && may_wrap && !is_integer)) {
        product->multiplied_as = XEJIT_F32;
        return;
    }
    if (has_zero_points && !is_depthwise) {
        int position = add_corrections(schedule, product);
        if (corrections_need_estimate(product, may_wrap)) {
            add_estimate(schedule, product, position);
            may_wrap = false;
        }
        memset(product->zero_points, 0, sizeof product->zero_points);
    }
    if (may_wrap)
        add_estimate(schedule, product, 0);
}
