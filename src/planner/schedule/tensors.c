/* An operation's tensors: declaring them, putting them on axes, and staging them through scratch. */
#include "planner/schedule/schedule.h"

enum { SCRATCH_ALIGNMENT = 256 };

AxisMap trailing_axes(int rank)
{
    AxisMap map = {0};
    for (int dim = 0; dim < rank; dim++)
        map.axes[dim] = AXES - rank + dim;
    return map;
}

AxisMap activation_axes(int rank, int64_t groups)
{
    AxisMap map = trailing_axes(rank);
    map.axes[0] = AXIS_BATCH;
    map.axes[1] = AXIS_CHANNEL;
    map.groups = groups;
    return map;
}

const char *arg_name(xejit_arg arg)
{
    static const char *const names[] = {"src",
                                        "weights",
                                        "bias",
                                        "dst",
                                        "diff_src",
                                        "diff_weights",
                                        "diff_bias",
                                        "diff_dst",
                                        "scale",
                                        "shift",
                                        "mean",
                                        "variance",
                                        "diff_scale",
                                        "diff_shift",
                                        "src scales",
                                        "weights scales",
                                        "dst scales",
                                        "src zero points",
                                        "weights zero points",
                                        "dst zero points",
                                        "scratch",
                                        "the fault flag"};
    return arg < COUNT_OF(names) ? names[arg] : "a post-op's operand";
}

Placed declare_input(Schedule *schedule, xejit_arg arg, const xejit_tensor *tensor, const char *tag)
{
    check_tensor(schedule->job, tensor, arg_name(arg));
    xejit_tensor *resolved = JOB_NEW(schedule->job, xejit_tensor, 1);
    *resolved = *tensor;
    if (tensor->any_layout) {
        lay_out_tensor(schedule->job, resolved, tag);
        check_tensor(schedule->job, resolved, arg_name(arg));
    }
    schedule->tensors[arg] = resolved;
    return (Placed){.tensor = *resolved, .arg = arg};
}

Placed declare_output(Schedule *schedule, xejit_arg arg, const xejit_tensor *tensor, const char *tag)
{
    Placed placed = declare_input(schedule, arg, tensor, tag);
    check_no_overlap(schedule->job, &placed.tensor, arg_name(arg));
    schedule->outputs |= UINT64_C(1) << arg;
    return placed;
}

/* A single block that its own dimension continues is no block at all, only padding. */
static bool is_plain(const xejit_tensor *tensor)
{
    if (tensor->block_count != 1)
        return tensor->block_count == 0;
    int dim = tensor->block_dims[0];
    return tensor->strides[dim] == tensor->block_sizes[0] || tensor->sizes[dim] <= tensor->block_sizes[0];
}

/* Going outward, each block's stride is what its coordinate adds beyond those inside it. */
static void describe_blocks(Memory *memory, const xejit_tensor *tensor, const AxisMap *map)
{
    for (int dim = 0; dim < tensor->rank; dim++) {
        int64_t divisor = 1, unit = 0, stride = 1;
        for (int i = tensor->block_count - 1; i >= -1; i--) {
            if (i < 0 || tensor->block_dims[i] == dim) {
                int64_t step = i < 0 ? tensor->strides[dim] : stride;
                if (unit)
                    memory->blocks[memory->block_count++] = (Block){map->axes[dim], divisor, step - unit};
                else
                    memory->strides[map->axes[dim]] = step;
                unit = i < 0 ? 0 : step * tensor->block_sizes[i];
                divisor *= i < 0 ? 1 : tensor->block_sizes[i];
            }
            stride *= i < 0 ? 1 : tensor->block_sizes[i];
        }
    }
}

Memory memory_of(const Schedule *schedule, const Placed *placed, const AxisMap *map)
{
    const xejit_tensor *tensor = &placed->tensor;
    int misalignment = schedule->misalignments[placed->arg] | FULL_ALIGNMENT;
    Memory memory = {.type = tensor->type,
                     .arg = placed->arg,
                     .offset = placed->offset,
                     .alignment = misalignment & -misalignment,
                     .extents = {1, 1, 1, 1, 1, 1}};
    for (int dim = 0; dim < tensor->rank; dim++) {
        int axis = map->axes[dim];
        int64_t block = block_of(tensor, dim);
        memory.extents[axis] = round_up(tensor->sizes[dim], block);
        memory.strides[axis] = block > 1 ? 1 : tensor->strides[dim];
        if (axis == AXIS_CHANNEL && map->groups > 1 && tensor->sizes[dim] >= map->groups) {
            memory.extents[AXIS_GROUP] = map->groups;
            memory.extents[axis] = tensor->sizes[dim] / map->groups;
            memory.strides[AXIS_GROUP] = memory.extents[axis] * memory.strides[axis];
        }
    }
    if (!is_plain(tensor))
        describe_blocks(&memory, tensor, map);
    for (int axis = 0; axis < AXES; axis++)
        memory.strides[axis] = memory.extents[axis] > 1 ? memory.strides[axis] : 0;
    return memory;
}

int64_t reserve_scratch(Schedule *schedule, int64_t bytes)
{
    int64_t offset = schedule->scratch_bytes;
    schedule->scratch_bytes += round_up(bytes, SCRATCH_ALIGNMENT);
    return offset;
}

Memory new_scratch(Schedule *schedule, const Memory *like, xejit_type type, int inner, int64_t padding)
{
    Memory memory = {.type = type, .arg = XEJIT_ARG_SCRATCH, .alignment = FULL_ALIGNMENT};
    memcpy(memory.extents, like->extents, sizeof memory.extents);
    memory.extents[inner] = round_up(memory.extents[inner], padding);
    memory.strides[inner] = memory.extents[inner] > 1;
    int64_t stride = memory.extents[inner];
    /* Channels-last for activations; for weights the taps end up outside the channels. */
    static const int by_inner[AXES][AXES - 1] = {{1, 2, 5, 4, 3}, {2, 5, 4, 3, 0}, {1, 5, 4, 3, 0},
                                                 {5, 4, 2, 1, 0}, {5, 3, 2, 1, 0}, {4, 3, 2, 1, 0}};
    for (int i = 0; i < AXES - 1; i++) {
        int axis = by_inner[inner][i];
        if (!like->strides[axis] && like->extents[axis] > 1)
            continue;
        memory.strides[axis] = memory.extents[axis] > 1 ? stride : 0;
        stride *= memory.extents[axis];
    }
    memory.offset = reserve_scratch(schedule, stride * element_bytes(type));
    return memory;
}

static Placed plain_twin(Schedule *schedule, const Placed *placed, int inner)
{
    Placed twin = {.tensor = placed->tensor, .arg = XEJIT_ARG_SCRATCH};
    xejit_tensor *tensor = &twin.tensor;
    tensor->block_count = 0;
    tensor->strides[inner] = 1;
    int64_t stride = tensor->sizes[inner];
    for (int dim = tensor->rank - 1; dim >= 0; dim--) {
        if (dim == inner)
            continue;
        tensor->strides[dim] = stride;
        stride *= tensor->sizes[dim];
    }
    twin.offset = reserve_scratch(schedule, tensor_span(tensor));
    return twin;
}

static void copy_tensor(Schedule *schedule, const Placed *from, const Placed *to)
{
    AxisMap map = trailing_axes(from->tensor.rank);
    Memory source = memory_of(schedule, from, &map), target = memory_of(schedule, to, &map);
    /* The source's padding is not trusted here, so the copy's is zero whatever it holds. */
    for (int dim = 0; dim < from->tensor.rank; dim++)
        source.extents[map.axes[dim]] = from->tensor.sizes[dim];
    if (!is_empty(&from->tensor))
        add_copy(schedule, &source, &target);
}

Memory plain_input(Schedule *schedule, const Placed *input, const AxisMap *map, int inner)
{
    if (is_plain(&input->tensor))
        return memory_of(schedule, input, map);
    Placed twin = plain_twin(schedule, input, inner);
    copy_tensor(schedule, input, &twin);
    return memory_of(schedule, &twin, map);
}

Placed start_output(Schedule *schedule, const Placed *output, int inner)
{
    const xejit_tensor *tensor = &output->tensor;
    if (is_plain(tensor) &&
        (!tensor->block_count || tensor->sizes[tensor->block_dims[0]] % tensor->block_sizes[0] == 0))
        return *output;
    Placed twin = plain_twin(schedule, output, inner);
    bool has_sum = false;
    for (int i = 0; i < schedule->attr->post_op_count; i++)
        has_sum |= schedule->attr->post_ops[i].kind == ITEM_SUM;
    if (has_sum)
        copy_tensor(schedule, output, &twin);
    return twin;
}

void finish_output(Schedule *schedule, const Placed *written, const Placed *output)
{
    if (written->arg != output->arg)
        copy_tensor(schedule, written, output);
}

void schedule_reorder(Schedule *schedule, const xejit_tensor *src, const xejit_tensor *dst)
{
    Job *job = schedule->job;
    if (src->any_layout || dst->any_layout)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "a reorder needs both layouts: ask xejit_op_tensor what 'any' became");
    Placed from = declare_input(schedule, XEJIT_ARG_SRC, src, NULL);
    Placed to = declare_output(schedule, XEJIT_ARG_DST, dst, NULL);
    if (src->rank != dst->rank)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "src has %d dimensions and dst has %d", src->rank, dst->rank);
    for (int dim = 0; dim < src->rank; dim++)
        if (src->sizes[dim] != dst->sizes[dim])
            job_fail(job, XEJIT_INVALID_ARGUMENT, "src has size %lld in dimension %d and dst has %lld",
                     (long long)src->sizes[dim], dim, (long long)dst->sizes[dim]);
    schedule->name = "xejit:ir_v2:reorder";
    copy_tensor(schedule, &from, &to);
}
