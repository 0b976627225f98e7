/* Attributes become epilogue items. */
#include "emit/eltwise.h"
#include "planner/schedule/schedule.h"

static Slot *add_item(Problem *problem, EpilogueItem item)
{
    problem->items[problem->item_count] = item;
    Slot *slot = &problem->slots[SLOT_EPILOGUE + problem->item_count++];
    *slot = (Slot){0};
    return slot;
}

/* Along an axis where it broadcasts, an operand is as long as the output. */
void add_binary_item(Problem *problem, xejit_binary function, const Memory *operand)
{
    Memory *memory =
        &add_item(problem, (EpilogueItem){.kind = ITEM_BINARY, .function = (uint8_t)function})->memory;
    *memory = *operand;
    const int64_t *extents = problem->slots[SLOT_C].memory.extents;
    for (int axis = 0; axis < AXES; axis++)
        memory->extents[axis] =
            memory->strides[axis] ? min_int64(memory->extents[axis], extents[axis]) : extents[axis];
}

static Memory masked_memory(Schedule *schedule, xejit_arg arg, const Quantization *values,
                            const xejit_tensor *of, const AxisMap *map)
{
    Job *job = schedule->job;
    if (!of)
        job_fail(job, XEJIT_UNIMPLEMENTED, "%s in this operation", arg_name(arg));
    if (values->mask >> of->rank)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s have mask %d, and their tensor has only %d dimensions",
                 arg_name(arg), values->mask, of->rank);
    /* Only the dimensions that vary are kept, with at least one. */
    xejit_tensor dense = {.type = values->type, .any_layout = 1};
    AxisMap kept = {.groups = map->groups};
    for (int dim = 0; dim < of->rank; dim++) {
        if (!(values->mask >> dim & 1) || of->sizes[dim] == 1)
            continue;
        if (map->axes[dim] < 0)
            job_fail(job, XEJIT_UNIMPLEMENTED, "%s that vary along dimension %d, which is reduced",
                     arg_name(arg), dim);
        kept.axes[dense.rank] = map->axes[dim];
        dense.sizes[dense.rank++] = of->sizes[dim];
    }
    if (!dense.rank)
        dense.sizes[dense.rank++] = 1;
    Placed placed = declare_input(schedule, arg, &dense, "ax");
    return memory_of(schedule, &placed, &kept);
}

void add_input_zero_points(Schedule *schedule, Product *product, const Quantized tensors[QUANTIZED_TENSORS])
{
    for (int of = OF_SRC; of <= OF_WEIGHTS; of++) {
        const Quantization *values = &schedule->attr->zero_points[of];
        const xejit_tensor *tensor = tensors[of].tensor;
        if (!values->type)
            continue;
        product->zero_points[of] =
            masked_memory(schedule, XEJIT_ARG_SRC_ZERO_POINTS + of, values, tensor, &tensors[of].own);
        /* Padding less a zero point would not be zero, so the input ends where its elements do. */
        Memory *input = &product->problem->slots[of == OF_SRC ? SLOT_A : SLOT_B].memory;
        for (int dim = 0; dim < tensor->rank; dim++) {
            int axis = tensors[of].own.axes[dim];
            input->extents[axis] = min_int64(input->extents[axis], tensor->sizes[dim]);
            input->strides[axis] *= input->extents[axis] > 1;
        }
    }
}

static void add_quantization(Schedule *schedule, Problem *problem, xejit_binary function, xejit_arg arg,
                             const Quantization *values, const Quantized *quantized)
{
    if (!values->type)
        return;
    Memory memory = masked_memory(schedule, arg, values, quantized->tensor, &quantized->output);
    add_binary_item(problem, function, &memory);
}

static void add_binary_post_op(Schedule *schedule, Problem *problem, int position, const Quantized *output)
{
    Job *job = schedule->job;
    const PostOp *post_op = &schedule->attr->post_ops[position];
    xejit_tensor operand = post_op->operand;
    const xejit_tensor *dst = output->tensor;
    if (operand.rank != dst->rank)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "the operand of post-op %d has %d dimensions and the output has %d", position, operand.rank,
                 dst->rank);
    for (int dim = 0; dim < dst->rank; dim++)
        if (operand.sizes[dim] != 1 && operand.sizes[dim] != dst->sizes[dim])
            job_fail(
                job, XEJIT_INVALID_ARGUMENT,
                "the operand of post-op %d has size %lld in dimension %d: expected 1 or the output's %lld",
                position, (long long)operand.sizes[dim], dim, (long long)dst->sizes[dim]);
    bool has_channels = output->output.groups > 0;
    Placed placed =
        declare_input(schedule, XEJIT_ARG_POST_OP + position, &operand, has_channels ? "axb" : "ax");
    Memory memory = plain_input(schedule, &placed, &output->output, has_channels ? 1 : dst->rank - 1);
    /* Padding does not make a broadcast dimension any longer. */
    for (int dim = 0; dim < dst->rank; dim++)
        memory.strides[output->output.axes[dim]] *= operand.sizes[dim] > 1;
    add_binary_item(problem, post_op->function, &memory);
}

static void add_sum(Schedule *schedule, Problem *problem, const PostOp *sum)
{
    Memory old = problem->slots[SLOT_C].memory;
    if (sum->operand.type && element_bytes(sum->operand.type) != element_bytes(old.type))
        job_fail(schedule->job, XEJIT_INVALID_ARGUMENT,
                 "sum reads the output as %s, which is not the size of its %s",
                 element_type_names[sum->operand.type], element_type_names[old.type]);
    old.type = sum->operand.type ? sum->operand.type : old.type;
    *add_item(problem, (EpilogueItem){.kind = ITEM_SUM, .is_scaled = sum->scale != 1 || sum->zero_point}) =
        (Slot){.memory = old,
               .beta = bits_from_float((float)sum->zero_point),
               .scale = bits_from_float(sum->scale),
               .whole_beta = sum->zero_point};
}

void add_eltwise_item(Problem *problem, xejit_eltwise function, float alpha, float beta, float scale)
{
    EpilogueItem item = {.kind = ITEM_ELTWISE,
                         .function = (uint8_t)function,
                         .is_scaled = scale != 1,
                         .variant = (uint8_t)eltwise_variant(function, alpha, beta)};
    *add_item(problem, item) = (Slot){
        .alpha = bits_from_float(alpha), .beta = bits_from_float(beta), .scale = bits_from_float(scale)};
}

void add_attribute_items(Schedule *schedule, Problem *problem, const Quantized tensors[QUANTIZED_TENSORS],
                         const Memory *bias)
{
    const xejit_attr *attr = schedule->attr;
    for (int of = OF_SRC; of <= OF_WEIGHTS; of++)
        add_quantization(schedule, problem, XEJIT_MUL, XEJIT_ARG_SRC_SCALES + of, &attr->scales[of],
                         &tensors[of]);
    if (bias)
        add_binary_item(problem, XEJIT_ADD, bias);
    for (int i = 0; i < attr->post_op_count; i++) {
        const PostOp *post_op = &attr->post_ops[i];
        if (post_op->kind == ITEM_BINARY)
            add_binary_post_op(schedule, problem, i, &tensors[OF_DST]);
        else if (post_op->kind == ITEM_SUM)
            add_sum(schedule, problem, post_op);
        else
            add_eltwise_item(problem, post_op->function, post_op->alpha, post_op->beta, post_op->scale);
    }
    add_quantization(schedule, problem, XEJIT_DIV, XEJIT_ARG_DST_SCALES, &attr->scales[OF_DST],
                     &tensors[OF_DST]);
    add_quantization(schedule, problem, XEJIT_ADD, XEJIT_ARG_DST_ZERO_POINTS, &attr->zero_points[OF_DST],
                     &tensors[OF_DST]);
}

void refuse_fusions(const Schedule *schedule, const char *operation)
{
    const xejit_attr *attr = schedule->attr;
    bool has_any = attr->post_op_count > 0;
    for (int of = 0; of < QUANTIZED_TENSORS; of++)
        has_any |= attr->scales[of].type || attr->zero_points[of].type;
    if (has_any)
        job_fail(schedule->job, XEJIT_UNIMPLEMENTED, "scales, zero points and post-ops in %s", operation);
}
