/* A convolution's sizes: checking them, and finding the matmul in a pointwise one. */
#include "planner/schedule/conv.h"

/* Coordinates are 32-bit on the GPU. */
enum { MAX_REACH = 1 << 30 };

static void check_channels(Job *job, const xejit_conv *conv, int64_t groups)
{
    const xejit_tensor *src = &conv->src, *dst = &conv->dst, *bias = &conv->bias;
    const int64_t *channels = conv->weights.sizes + (conv->weights.rank - src->rank);
    if (src->sizes[0] != dst->sizes[0])
        job_fail(job, XEJIT_INVALID_ARGUMENT, "dst has batch %lld in dimension 0, and src has %lld",
                 (long long)dst->sizes[0], (long long)src->sizes[0]);
    for (int i = 0; i < 2; i++) {
        const xejit_tensor *tensor = i ? src : dst;
        if (tensor->sizes[1] != groups * channels[i])
            job_fail(job, XEJIT_INVALID_ARGUMENT,
                     "%s has %lld channels in dimension 1, and the weights have %lld group(s) of %lld",
                     i ? "src" : "dst", (long long)tensor->sizes[1], (long long)groups,
                     (long long)channels[i]);
    }
    if (is_present(bias) && (bias->rank != 1 || bias->sizes[0] != dst->sizes[1]))
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "bias has size %lld in dimension 0 of %d: expected one dimension of %lld",
                 (long long)bias->sizes[0], bias->rank, (long long)dst->sizes[1]);
}

/* The least n >= 0 for which `modulus` divides n * a + 1. The two have no common divisor. */
static int64_t negated_inverse(int64_t a, int64_t modulus)
{
    a %= modulus;
    if (a <= 1)
        return modulus - 1;
    return modulus - (negated_inverse(modulus, a) * modulus + 1) / a;
}

static bool is_within(int64_t value, int64_t low, int64_t high)
{
    return low <= value && value <= high;
}

static void measure_window(Job *job, const xejit_conv *conv, const Descriptor *forced, int spatial,
                           Problem *problem)
{
    int dim = 2 + spatial, i = 5 - conv->src.rank + spatial;
    long long input = (conv->transposed ? &conv->dst : &conv->src)->sizes[dim];
    long long output = (conv->transposed ? &conv->src : &conv->dst)->sizes[dim];
    long long taps = conv->weights.sizes[conv->weights.rank - conv->src.rank + dim];
    long long stride = conv->strides[spatial], spacing = conv->dilations[spatial];
    long long before = conv->pad_begin[spatial], after = conv->pad_end[spatial];
    if (!is_within(taps, 1, MAX_REACH) || !is_within(stride, 1, MAX_REACH) ||
        !is_within(spacing, 1, MAX_REACH) || !is_within(before, -MAX_REACH, MAX_REACH) ||
        !is_within(after, -MAX_REACH, MAX_REACH) ||
        (taps + stride) * spacing + __builtin_llabs(before) + __builtin_llabs(after) + input + stride >
            INT32_MAX)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "dimension %d has filter %lld, stride %lld, dilation %lld and padding %lld and %lld: the "
                 "first three "
                 "must be at least 1, and with the size they must reach less than 2^31",
                 dim, taps, stride, spacing, before, after);
    long long room = input + before + after - (taps - 1) * spacing - 1;
    long long expected = room < 0 ? 0 : room / stride + 1;
    if (output != expected)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "%s has size %lld in dimension %d, where %s's %lld with filter %lld, stride %lld, dilation "
                 "%lld and "
                 "padding %lld and %lld gives %lld",
                 conv->transposed ? "src" : "dst", output, dim, conv->transposed ? "dst" : "src", input, taps,
                 stride, spacing, before, after, expected);

    /* A lone tap has no spacing, and a lone output needs no stride beyond the input. But a forced
     * descriptor's `spec` speaks of the problem as it was given. */
    if (taps == 1 && !(forced && (forced->fixed_plus_one[DIM_DD + i] || forced->multiple[DIM_DD + i])))
        spacing = 1;
    if (output == 1 && !(forced && (forced->fixed_plus_one[DIM_SD + i] || forced->multiple[DIM_SD + i])))
        stride = min_int64(stride, max_int64(input, 1));
    int64_t *sizes = problem->sizes;
    sizes[DIM_ID + i] = input;
    sizes[DIM_OD + i] = output;
    sizes[DIM_KD + i] = taps;
    sizes[DIM_SD + i] = stride;
    sizes[DIM_DD + i] = spacing - 1;
    sizes[DIM_PD + i] = before;
    int64_t divisor = greatest_common_divisor(stride, spacing);
    problem->tap_steps[i] = stride / divisor;
    problem->lap_factors[i] = negated_inverse(stride / divisor, spacing / divisor);
}

void measure_conv(Job *job, const xejit_conv *conv, const Descriptor *forced, Problem *problem)
{
    int rank = conv->src.rank;
    if (rank < 3 || rank > 5 || conv->dst.rank != rank || conv->weights.rank < rank ||
        conv->weights.rank > rank + 1)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "src, weights and dst have %d, %d and %d dimensions: expected one number from 3 to 5, and "
                 "one more "
                 "for weights with groups",
                 rank, conv->weights.rank, conv->dst.rank);
    int64_t groups = conv->weights.rank > rank ? conv->weights.sizes[0] : 1;
    if (groups == 0)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "weights has 0 groups in dimension 0: expected at least 1");
    check_channels(job, conv, groups);
    problem->sizes[DIM_G] = groups;
    problem->sizes[DIM_MB] = conv->src.sizes[0];
    problem->sizes[conv->transposed ? DIM_OC : DIM_IC] = conv->src.sizes[1] / groups;
    problem->sizes[conv->transposed ? DIM_IC : DIM_OC] = conv->dst.sizes[1] / groups;
    problem->tap_steps[0] = problem->tap_steps[1] = 1;
    for (int spatial = 0; spatial < rank - 2; spatial++)
        measure_window(job, conv, forced, spatial, problem);
}

bool lower_to_matmul(Product *product, bool keeps_batch)
{
    Problem *problem = product->problem;
    int64_t *sizes = problem->sizes;
    for (int i = 0; i < 3; i++)
        if (sizes[DIM_KD + i] != 1 || sizes[DIM_SD + i] != 1 || sizes[DIM_PD + i] ||
            sizes[DIM_ID + i] != sizes[DIM_OD + i])
            return false;
    bool is_for_weights = product->prop == XEJIT_BACKWARD_WEIGHTS;
    int weights_slot = is_for_weights ? SLOT_C : SLOT_B;
    /* Zero points are not merged, so they must be the same at every pixel. */
    const int64_t *zero_points = product->zero_points[SLOT_A].strides;
    if (keeps_batch || zero_points[AXIS_DEPTH] || zero_points[AXIS_HEIGHT] || zero_points[AXIS_WIDTH])
        return false;

    /* Merging leaves a pointwise convolution one, so stopping half way does no harm. */
    for (int axis = AXIS_HEIGHT; axis >= (is_for_weights ? AXIS_CHANNEL : AXIS_DEPTH); axis--) {
        Dim outer = axis == AXIS_CHANNEL ? DIM_MB : DIM_OD + axis - AXIS_DEPTH;
        if (!merge_axes(problem, 1U << weights_slot, outer == DIM_MB ? AXIS_BATCH : axis, AXIS_WIDTH,
                        sizes[outer], sizes[DIM_OW]))
            return false;
        sizes[DIM_IW] = sizes[DIM_OW] *= sizes[outer];
        sizes[outer] = sizes[outer == DIM_MB ? DIM_MB : DIM_ID + axis - AXIS_DEPTH] = 1;
    }

    /* The batch axes are mb and then the group; depth and height are empty now, and fill the other two. */
    static const int pixels_by_channels[AXES] = {AXIS_DEPTH, AXIS_HEIGHT, AXIS_BATCH,
                                                 AXIS_GROUP, AXIS_WIDTH,  AXIS_CHANNEL};
    static const int channels_by_pixels[AXES] = {AXIS_DEPTH, AXIS_HEIGHT,  AXIS_BATCH,
                                                 AXIS_GROUP, AXIS_CHANNEL, AXIS_WIDTH};
    static const int ic_by_oc[AXES] = {AXIS_DEPTH,    AXIS_HEIGHT, AXIS_WIDTH,
                                       WEIGHTS_GROUP, WEIGHTS_IC,  WEIGHTS_OC};
    static const int oc_by_ic[AXES] = {AXIS_DEPTH,    AXIS_HEIGHT, AXIS_WIDTH,
                                       WEIGHTS_GROUP, WEIGHTS_OC,  WEIGHTS_IC};
    bool is_for_data = product->prop == XEJIT_BACKWARD_DATA;
    for (int slot = 0; slot < SLOT_EPILOGUE + problem->item_count; slot++) {
        const int *order = slot == weights_slot               ? is_for_data ? oc_by_ic : ic_by_oc
                           : slot == SLOT_A && is_for_weights ? channels_by_pixels
                                                              : pixels_by_channels;
        permute_axes(&problem->slots[slot].memory, order);
        if (slot <= SLOT_B)
            permute_axes(&product->zero_points[slot], order);
    }
    int64_t ic = sizes[DIM_IC], oc = sizes[DIM_OC], pixels = sizes[DIM_OW];
    sizes[DIM_B2] = sizes[DIM_MB];
    sizes[DIM_B3] = sizes[DIM_G];
    sizes[DIM_M] = is_for_weights ? ic : pixels;
    sizes[DIM_N] = is_for_data ? ic : oc;
    sizes[DIM_K] = is_for_weights ? pixels : is_for_data ? oc : ic;
    product->op = OPERATION_MATMUL;
    product->prop = XEJIT_FORWARD;
    return true;
}
