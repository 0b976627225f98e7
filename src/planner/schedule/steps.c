/* Adding launches to a schedule, and the maps among them. */
#include "planner/generators/generators.h"
#include "planner/schedule/schedule.h"

enum { FEW_PARTS = 4, FEW_CHANNELS = 8, MANY_PIXELS = 128 };

Problem *new_problem(Job *job)
{
    Problem *problem = JOB_NEW(job, Problem, 1);
    for (Dim dim = 0; dim < DIM_COUNT; dim++)
        problem->sizes[dim] = (dim < DIM_DD || dim > DIM_DW) && (dim < DIM_PD || dim > DIM_PW);
    return problem;
}

Step *add_step(Schedule *schedule, const Problem *problem)
{
    if (schedule->step_count == MAX_STEPS)
        job_fail(schedule->job, XEJIT_INTERNAL_ERROR, "the operation needs over %d launches", MAX_STEPS);
    Step *step = schedule->steps[schedule->step_count++] = JOB_NEW(schedule->job, Step, 1);
    memcpy(&step->problem, problem, problem_bytes(problem));
    return step;
}

void permute_axes(Memory *memory, const int from[AXES])
{
    Memory old = *memory;
    for (int axis = 0; axis < AXES; axis++) {
        memory->extents[axis] = old.extents[from[axis]];
        memory->strides[axis] = old.strides[from[axis]];
        for (int i = 0; i < old.block_count; i++)
            memory->blocks[i].axis = old.blocks[i].axis == from[axis] ? axis : memory->blocks[i].axis;
    }
}

void permute_problem(Problem *problem, const int from[AXES])
{
    for (int slot = 0; slot < SLOT_EPILOGUE + problem->item_count; slot++)
        if (problem->slots[slot].memory.type)
            permute_axes(&problem->slots[slot].memory, from);
}

static bool continues(const Memory *memory, int outer, int inner, int64_t outer_size, int64_t inner_size)
{
    bool is_whole = (memory->extents[outer] == outer_size && memory->extents[inner] == inner_size) ||
                    !(memory->strides[outer] | memory->strides[inner]);
    return is_whole && !memory->block_count &&
           (inner_size == 1 || outer_size == 1 ||
            memory->strides[outer] == memory->strides[inner] * inner_size);
}

bool merge_axes(Problem *problem, unsigned skipped_slots, int outer, int inner, int64_t outer_size,
                int64_t inner_size)
{
    if (outer_size == 1)
        return true;
    if (outer_size * inner_size > MAX_MERGED_SIZE)
        return false;
    for (int pass = 0; pass < 2; pass++) {
        for (int slot = 0; slot < SLOT_EPILOGUE + problem->item_count; slot++) {
            Memory *memory = &problem->slots[slot].memory;
            if (!memory->type || (slot <= SLOT_C && skipped_slots >> slot & 1))
                continue;
            if (pass == 0 && !continues(memory, outer, inner, outer_size, inner_size))
                return false;
            if (pass == 0)
                continue;
            memory->strides[inner] = memory->strides[inner_size == 1 ? outer : inner];
            memory->extents[inner] = outer_size * inner_size;
            memory->strides[outer] = 0;
            memory->extents[outer] = 1;
        }
    }
    return true;
}

/* The axis whose elements are closest, among those worth a tile's side. */
static int closest_axis(const Memory *memory, const int64_t *sizes, int taken)
{
    int best = -1;
    for (int axis = AXES - 1; axis >= 0; axis--) {
        if (axis == taken)
            continue;
        bool is_useful = sizes[axis] > 1 && memory->strides[axis];
        if (best < 0 || (is_useful && (sizes[best] == 1 || !memory->strides[best] ||
                                       memory->strides[axis] < memory->strides[best])))
            best = axis;
    }
    return best;
}

static void merge_into(Problem *problem, int inner, int kept)
{
    const int64_t *sizes = problem->slots[SLOT_C].memory.extents;
    /* Where the output is padded, even an input that broadcasts has an end. */
    const int64_t *extents = problem->slots[SLOT_A].memory.extents;
    for (bool merged = extents[inner] >= sizes[inner]; merged;) {
        merged = false;
        for (int outer = 0; outer < AXES; outer++)
            if (outer != inner && outer != kept && sizes[outer] > 1 && extents[outer] >= sizes[outer])
                merged |= merge_axes(problem, 0, outer, inner, sizes[outer], sizes[inner]);
    }
}

static void make_matrix(Problem *problem, int rows, int columns)
{
    int order[AXES], count = 0;
    for (int axis = 0; axis < AXES; axis++)
        if (axis != rows && axis != columns)
            order[count++] = axis;
    order[AXIS_ROW] = rows;
    order[AXIS_COLUMN] = columns;
    permute_problem(problem, order);
}

/* Columns run along the output's closest axis, and rows along the input's where that is another. Returns
 * whether it is. */
static bool arrange_axes(Problem *problem)
{
    const Memory *input = &problem->slots[SLOT_A].memory, *output = &problem->slots[SLOT_C].memory;
    const int64_t *sizes = output->extents;
    if (output->packing) {
        make_matrix(problem, output->packed_axes[0], output->packed_axes[1]);
        return input->strides[AXIS_ROW] == 1 && input->strides[AXIS_COLUMN] != 1;
    }
    int columns = closest_axis(output, sizes, -1), rows = closest_axis(input, sizes, -1);
    bool transposes = rows != columns && sizes[rows] > 1 && input->strides[rows] == 1;
    if (transposes || sizes[columns] < 64)
        merge_into(problem, columns, transposes ? rows : -1);
    if (!transposes)
        rows = closest_axis(output, sizes, columns);
    merge_into(problem, rows, columns);
    /* A few channels would leave most lanes idle, so the lanes run along the pixels and scatter. */
    if (transposes && sizes[columns] <= FEW_CHANNELS && sizes[rows] >= MANY_PIXELS) {
        make_matrix(problem, columns, rows);
        return false;
    }
    make_matrix(problem, rows, columns);
    return transposes && sizes[AXIS_ROW] >= 8;
}

static void describe_map(Step *step, Hw hw, unsigned variant)
{
    static const Tag row_major = {.count = 2, .order = {0, 1}};
    Problem *problem = &step->problem;
    variant |= arrange_axes(problem) ? MAP_TRANSPOSES : 0;
    const Memory *input = &problem->slots[SLOT_A].memory, *output = &problem->slots[SLOT_C].memory;
    for (int axis = 0; axis < AXES; axis++) {
        problem->sizes[axis < AXIS_ROW    ? DIM_B0 + axis
                       : axis == AXIS_ROW ? DIM_M
                                          : DIM_N] = output->extents[axis];
        variant |= axis < AXIS_ROW && output->extents[axis] > input->extents[axis] ? MAP_PADS : 0;
    }
    Descriptor *desc = &step->key.desc;
    desc->hw = (uint8_t)hw;
    desc->op = OPERATION_MAP;
    desc->src = (TensorFormat){.tag = row_major, .type = (uint8_t)input->type};
    desc->dst = (TensorFormat){.tag = row_major, .type = (uint8_t)output->type};
    desc->simd = (uint16_t)target_of(hw)->simd;
    desc->tg[DIM_N] = 8;
    desc->iter[DIM_N] = 32;
    if (variant & MAP_TRANSPOSES) {
        desc->iter[DIM_M] = variant & MAP_SUMS ? 16 : 32;
        desc->iter[DIM_N] = variant & MAP_SUMS ? 16 : 32;
    } else if (problem->sizes[DIM_M] == 1) {
        desc->iter[DIM_N] = variant & MAP_SUMS ? 32 : 128;
    } else if (problem->sizes[DIM_SPLIT] > FEW_PARTS) {
        /* Small tiles make more threads, and let each have more parts in flight. */
        desc->iter[DIM_M] = 4;
        desc->iter[DIM_N] = 16;
    } else if (!(variant & MAP_SUMS) && problem->sizes[DIM_M] <= FEW_CHANNELS &&
               problem->sizes[DIM_N] >= MANY_PIXELS) {
        desc->iter[DIM_M] = 4;
        desc->iter[DIM_N] = 128;
    } else {
        desc->iter[DIM_M] = variant & MAP_SUMS ? 8 : 16;
    }
    int plain = plain_registers(target_of(hw));
    desc->regs = (uint16_t)(variant & (MAP_TRANSPOSES | MAP_SUMS) || problem->item_count ? 256 : plain);
    /* With no larger mode to turn to, the tile shrinks. */
    if (plain == 256 && desc->iter[DIM_M] * desc->iter[DIM_N] > (problem->item_count ? 256 : 512))
        desc->iter[DIM_M] /= 2;
    if (output->packing) {
        desc->iter[DIM_M] = (uint16_t)(PACKED_PADDING / element_bytes(output->type));
        desc->iter[DIM_N] = PACKED_PADDING;
    }
    /* Neighbouring threads go along the output's rows, so half a line of the input would be read twice. */
    if (variant & MAP_TRANSPOSES && element_bytes(input->type) == 2 && desc->iter[DIM_M] == 16 &&
        desc->iter[DIM_N] == 32) {
        desc->iter[DIM_M] = 32;
        desc->iter[DIM_N] = 16;
    }
    step->key.variant = (uint8_t)variant;
}

void add_map(Schedule *schedule, const Problem *problem)
{
    Step *step = add_step(schedule, problem);
    describe_map(step, schedule->target->hw, 0);
    plan_step(schedule->job, step);
}

void add_sum_of_parts(Schedule *schedule, const Problem *problem, int64_t parts, int64_t part_stride)
{
    Step *step = add_step(schedule, problem);
    step->problem.sizes[DIM_SPLIT] = parts;
    step->problem.constants[CONSTANT_SPLIT_STRIDE] = part_stride;
    describe_map(step, schedule->target->hw, MAP_SUMS);
    plan_step(schedule->job, step);
}

void add_copy(Schedule *schedule, const Memory *from, const Memory *to)
{
    Problem *problem = new_problem(schedule->job);
    problem->slots[SLOT_A].memory = *from;
    problem->slots[SLOT_C].memory = *to;
    add_map(schedule, problem);
}
