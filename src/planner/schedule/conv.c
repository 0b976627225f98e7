/* Convolution and deconvolution, in every direction, as products. */
#include "planner/schedule/conv.h"

#include "planner/ops/channel_sums.h"

typedef struct ConvTensors {
    Placed src, weights, dst, bias;
    AxisMap activations, weight_axes;
    int weights_inner; /* the dimension that kernels want innermost */
} ConvTensors;

/* A deconvolution is the convolution that runs the other way, with src and dst exchanged. */
static xejit_direction kernel_direction(const xejit_conv *conv)
{
    if (!conv->transposed || conv->direction == XEJIT_BACKWARD_WEIGHTS)
        return conv->direction;
    return conv->direction == XEJIT_FORWARD ? XEJIT_BACKWARD_DATA : XEJIT_FORWARD;
}

/* Taps outermost, then the reduced channels, then the others. For reading, those are padded to 64 bytes, so
 * that 2D messages serve any channel count. */
static const char *weights_tag(Schedule *schedule, const xejit_conv *conv, int inner)
{
    int first = conv->weights.rank - conv->src.rank, outer = 2 * first + 1 - inner;
    const Descriptor *forced = schedule->forced;
    if (forced && forced->wei.tag.count) {
        int forced_inner =
            (forced->wei.tag.order[forced->wei.tag.count - 1] == WEIGHTS_IC) != !!conv->transposed;
        inner = first + forced_inner;
        outer = first + !forced_inner;
    }
    Text tag = {.job = schedule->job};
    xejit_type type = conv->weights.type;
    bool is_valid = type > XEJIT_TYPE_NONE && type < XEJIT_TF32 && (first == 0 || first == 1);
    int block = is_valid ? FULL_ALIGNMENT / element_bytes(type) : 1;
    bool pads = is_valid && conv->direction != XEJIT_BACKWARD_WEIGHTS && conv->weights.sizes[inner] % block &&
                conv->weights.sizes[inner] * conv->weights.sizes[outer] > 1;
    if (!is_valid)
        return "ax";
    text_append(&tag, "%sx%c%c", first ? "a" : "", 'a' + outer, (pads ? 'A' : 'a') + inner);
    if (pads)
        text_append(&tag, "%d%c", block, 'a' + inner);
    return tag.chars;
}

/* Groups innermost, and for reading padded likewise. */
static const char *depthwise_weights_tag(const xejit_conv *conv)
{
    static const char *const padded[] = {[1] = "xbcA64a", [2] = "xbcA32a", [4] = "xbcA16a"};
    int bytes = element_bytes(conv->weights.type);
    bool pads = conv->direction != XEJIT_BACKWARD_WEIGHTS && conv->weights.sizes[0] * bytes % FULL_ALIGNMENT;
    return pads ? padded[bytes] : "xbca";
}

static Placed declare(Schedule *schedule, bool is_output, xejit_arg arg, const xejit_tensor *tensor,
                      const char *tag)
{
    return (is_output ? declare_output : declare_input)(schedule, arg, tensor, tag);
}

static ConvTensors declare_tensors(Schedule *schedule, const xejit_conv *conv, Problem *problem)
{
    if (conv->direction < XEJIT_FORWARD || conv->direction > XEJIT_BACKWARD_WEIGHTS)
        job_fail(schedule->job, XEJIT_INVALID_ARGUMENT, "the direction is %d: expected 0 to 2",
                 (int)conv->direction);
    bool is_forward = conv->direction == XEJIT_FORWARD, is_for_data = conv->direction == XEJIT_BACKWARD_DATA;
    bool is_for_weights = conv->direction == XEJIT_BACKWARD_WEIGHTS;
    int first = conv->weights.rank > conv->src.rank;
    ConvTensors tensors = {.weights_inner = first + (is_for_weights ? !!conv->transposed : is_for_data)};
    tensors.src =
        declare(schedule, is_for_data, is_for_data ? XEJIT_ARG_DIFF_SRC : XEJIT_ARG_SRC, &conv->src, "axb");
    tensors.dst =
        declare(schedule, is_forward, is_forward ? XEJIT_ARG_DST : XEJIT_ARG_DIFF_DST, &conv->dst, "axb");
    check_tensor(schedule->job, &conv->weights, "weights");
    if (is_present(&conv->bias) && !is_for_data)
        tensors.bias = declare(schedule, is_for_weights,
                               is_for_weights ? XEJIT_ARG_DIFF_BIAS : XEJIT_ARG_BIAS, &conv->bias, "ax");
    measure_conv(schedule->job, conv, schedule->forced, problem);
    tensors.weights = declare(schedule, is_for_weights,
                              is_for_weights ? XEJIT_ARG_DIFF_WEIGHTS : XEJIT_ARG_WEIGHTS, &conv->weights,
                              first && suits_depthwise(schedule, problem->sizes)
                                  ? depthwise_weights_tag(conv)
                                  : weights_tag(schedule, conv, tensors.weights_inner));

    tensors.activations = activation_axes(conv->src.rank, problem->sizes[DIM_G]);
    tensors.weight_axes = trailing_axes(conv->weights.rank);
    tensors.weight_axes.axes[0] = WEIGHTS_GROUP;
    tensors.weight_axes.axes[first] = conv->transposed ? WEIGHTS_IC : WEIGHTS_OC;
    tensors.weight_axes.axes[first + 1] = conv->transposed ? WEIGHTS_OC : WEIGHTS_IC;
    return tensors;
}

static Memory bias_memory(Schedule *schedule, const Placed *bias, int64_t groups)
{
    return plain_input(schedule, bias, &(AxisMap){.axes = {AXIS_CHANNEL}, .groups = groups}, 0);
}

/* Forward, or backward data, where scales named for src and dst belong to what is read and what is written.
 */
static void add_fusions(Schedule *schedule, const xejit_conv *conv, const ConvTensors *tensors,
                        Product *product)
{
    bool is_forward = conv->direction == XEJIT_FORWARD;
    const AxisMap *activations = &tensors->activations;
    Quantized quantized[QUANTIZED_TENSORS] = {
        {&(is_forward ? &tensors->src : &tensors->dst)->tensor,
         *activations,
         {{AXIS_BATCH, -1, -1, -1, -1, -1}, 0}},
        {&tensors->weights.tensor, tensors->weight_axes, {{AXIS_GROUP, -1, -1, -1, -1, -1}, 0}},
        {&(is_forward ? &tensors->dst : &tensors->src)->tensor, *activations, *activations}};
    int first = conv->weights.rank - conv->src.rank;
    quantized[OF_WEIGHTS].output.axes[first + is_forward] = -1;
    quantized[OF_WEIGHTS].output.axes[first + !is_forward] = AXIS_CHANNEL;
    bool has_bias = is_present(&tensors->bias.tensor);
    Memory bias = has_bias ? bias_memory(schedule, &tensors->bias, activations->groups) : (Memory){0};
    add_attribute_items(schedule, product->problem, quantized, has_bias ? &bias : NULL);
    add_input_zero_points(schedule, product, quantized);
}

static void schedule_data(Schedule *schedule, const xejit_conv *conv, const ConvTensors *tensors,
                          Product *product)
{
    bool is_forward = conv->direction == XEJIT_FORWARD;
    const Placed *input = is_forward ? &tensors->src : &tensors->dst,
                 *output = is_forward ? &tensors->dst : &tensors->src;
    Slot *slots = product->problem->slots;
    slots[SLOT_A].memory = plain_input(schedule, input, &tensors->activations, 1);
    slots[SLOT_B].memory =
        plain_input(schedule, &tensors->weights, &tensors->weight_axes, tensors->weights_inner);
    Placed written = start_output(schedule, output, 1);
    slots[SLOT_C].memory = memory_of(schedule, &written, &tensors->activations);
    add_fusions(schedule, conv, tensors, product);
    add_product(schedule, product);
    finish_output(schedule, &written, output);
}

static void add_bias_gradient(Schedule *schedule, Memory gradient, const xejit_tensor *dst,
                              const Placed *bias)
{
    /* Groups are only runs of channels here, and padding is left out. */
    if (gradient.extents[AXIS_CHANNEL] == 1)
        gradient.strides[AXIS_CHANNEL] = gradient.strides[AXIS_GROUP];
    gradient.extents[AXIS_GROUP] = 1;
    AxisMap map = activation_axes(dst->rank, 1);
    for (int dim = 0; dim < dst->rank; dim++)
        gradient.extents[map.axes[dim]] = dst->sizes[dim];
    Placed written = start_output(schedule, bias, 0);
    Memory total = memory_of(schedule, &written, &(AxisMap){.axes = {AXIS_CHANNEL}});
    add_channel_sums(schedule, &gradient, &total);
    finish_output(schedule, &written, bias);
}

static void schedule_weights(Schedule *schedule, const xejit_conv *conv, const ConvTensors *tensors,
                             Product *product)
{
    refuse_fusions(schedule, "backward weights");
    Slot *slots = product->problem->slots;
    Memory gradient = plain_input(schedule, &tensors->dst, &tensors->activations, 1);
    slots[conv->transposed ? SLOT_A : SLOT_B].memory = gradient;
    slots[conv->transposed ? SLOT_B : SLOT_A].memory =
        plain_input(schedule, &tensors->src, &tensors->activations, 1);
    Placed written = start_output(schedule, &tensors->weights, tensors->weights_inner);
    slots[SLOT_C].memory = memory_of(schedule, &written, &tensors->weight_axes);
    add_product(schedule, product);
    finish_output(schedule, &written, &tensors->weights);
    if (is_present(&tensors->bias.tensor))
        add_bias_gradient(schedule, gradient, &tensors->dst.tensor, &tensors->bias);
}

void schedule_conv(Schedule *schedule, const xejit_conv *conv)
{
    Product product = {
        .op = OPERATION_CONV, .prop = kernel_direction(conv), .problem = new_problem(schedule->job)};
    ConvTensors tensors = declare_tensors(schedule, conv, product.problem);
    if (conv->direction == XEJIT_BACKWARD_WEIGHTS)
        schedule_weights(schedule, conv, &tensors, &product);
    else
        schedule_data(schedule, conv, &tensors, &product);
}
