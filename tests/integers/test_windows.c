/* Zero points in the convolutions that xejit-bench cannot describe: negative padding, and zero points that
 * are floats. */
#include "runtime/fixture.h"

enum { CHANNELS = 6, WIDTH = 11, TAPS = 3, MOST_ELEMENTS = 256, TRIALS = 48 };

typedef struct Trial {
    xejit_conv conv;
    int64_t groups, outputs; /* along the width */
    xejit_type zero_point_type;
    int8_t src[WIDTH][CHANNELS], weights[MOST_ELEMENTS];
    float src_zero_points[CHANNELS], weights_zero_point;
    bool is_per_channel;
} Trial;

static int64_t between(Random *random, int least, int most)
{
    return least + (int64_t)random_below(random, most - least + 1);
}

/* Floats are halves, which keeps every sum exact in f32. */
static float random_zero_point(Random *random, xejit_type type)
{
    return (float)between(random, -99, 99) + (type == XEJIT_F32 ? 0.5F : 0);
}

static Trial trial_of(int number)
{
    Random random = {(uint64_t)number};
    Trial trial = {.groups = number % 2 ? CHANNELS : 1,
                   .zero_point_type = number / 2 % 2 ? XEJIT_F32 : XEJIT_S32,
                   .is_per_channel = number / 4 % 2};
    int64_t stride = between(&random, 1, 2), begin = between(&random, -3, 0), end = between(&random, -2, 2);
    bool transposed = number / 8 % 2;
    trial.outputs =
        transposed ? (WIDTH - 1) * stride + TAPS - begin - end : (WIDTH + begin + end - TAPS) / stride + 1;
    xejit_conv *conv = &trial.conv;
    *conv = (xejit_conv){.transposed = transposed,
                         .strides = {stride},
                         .dilations = {1},
                         .pad_begin = {begin},
                         .pad_end = {end}};
    int64_t in_group = CHANNELS / trial.groups;
    xejit_type output = trial.zero_point_type;
    xejit_tensor_init(&conv->src, XEJIT_S8, 3, (int64_t[]){1, CHANNELS, WIDTH}, "acb");
    xejit_tensor_init(&conv->weights, XEJIT_S8, 4, (int64_t[]){trial.groups, in_group, in_group, TAPS},
                      "abcd");
    xejit_tensor_init(&conv->dst, output, 3, (int64_t[]){1, CHANNELS, trial.outputs}, "acb");
    for (int i = 0; i < WIDTH * CHANNELS; i++)
        trial.src[i / CHANNELS][i % CHANNELS] = (int8_t)between(&random, -128, 127);
    for (int i = 0; i < MOST_ELEMENTS; i++)
        trial.weights[i] = (int8_t)between(&random, -128, 127);
    for (int channel = 0; channel < CHANNELS; channel++)
        trial.src_zero_points[channel] = random_zero_point(&random, trial.zero_point_type);
    trial.weights_zero_point = random_zero_point(&random, trial.zero_point_type);
    return trial;
}

static double true_output(const Trial *trial, int64_t x, int64_t channel)
{
    const xejit_conv *conv = &trial->conv;
    int64_t in_group = CHANNELS / trial->groups;
    double sum = 0;
    for (int64_t from = 0; from < WIDTH; from++) {
        int64_t tap = conv->pad_begin[0] +
                      (conv->transposed ? x - from * conv->strides[0] : from - x * conv->strides[0]);
        for (int64_t i = 0; i < in_group && tap >= 0 && tap < TAPS; i++) {
            int64_t input = channel / in_group * in_group + i;
            double src = trial->src[from][input],
                   weight = trial->weights[(channel * in_group + i) * TAPS + tap];
            sum += (src - trial->src_zero_points[trial->is_per_channel ? input : 0]) *
                   (weight - trial->weights_zero_point);
        }
    }
    return sum;
}

static cl_mem zero_points_buffer(xejit_type type, const float *values, int count)
{
    int32_t integers[CHANNELS];
    for (int i = 0; i < count; i++)
        integers[i] = (int32_t)values[i];
    return create_test_buffer(device, sizeof(float) * (size_t)count,
                              type == XEJIT_S32 ? (const void *)integers : values);
}

START_TEST(every_window_is_corrected)
{
    Trial trial = trial_of(_i);
    xejit_type type = trial.zero_point_type;
    xejit_attr *attr;
    xejit_op *op;
    CHECK_XEJIT(xejit_attr_create(&attr));
    CHECK_XEJIT(xejit_attr_set_zero_points(attr, XEJIT_ARG_SRC, trial.is_per_channel ? 2 : 0, type));
    CHECK_XEJIT(xejit_attr_set_zero_points(attr, XEJIT_ARG_WEIGHTS, 0, type));
    CHECK_XEJIT(xejit_conv_create(engine, &trial.conv, attr, &op));
    union {
        int32_t integers[MOST_ELEMENTS];
        float floats[MOST_ELEMENTS];
    } dst;
    const xejit_memory memories[] = {
        {XEJIT_ARG_DST, create_test_buffer(device, sizeof dst, NULL)},
        {XEJIT_ARG_SRC, create_test_buffer(device, sizeof trial.src, trial.src)},
        {XEJIT_ARG_WEIGHTS, create_test_buffer(device, sizeof trial.weights, trial.weights)},
        {XEJIT_ARG_SRC_ZERO_POINTS, zero_points_buffer(type, trial.src_zero_points, CHANNELS)},
        {XEJIT_ARG_WEIGHTS_ZERO_POINTS, zero_points_buffer(type, &trial.weights_zero_point, 1)}};
    size_t count = sizeof memories / sizeof *memories;
    CHECK_XEJIT(xejit_op_run(op, device.queue, memories, count, NULL, 0, NULL));
    CHECK_CL(
        clEnqueueReadBuffer(device.queue, memories[0].buffer, CL_TRUE, 0, sizeof dst, &dst, 0, NULL, NULL));
    for (int64_t i = 0; i < trial.outputs * CHANNELS; i++)
        ck_assert_double_eq(type == XEJIT_S32 ? (double)dst.integers[i] : dst.floats[i],
                            true_output(&trial, i / CHANNELS, i % CHANNELS));
    while (count)
        clReleaseMemObject(memories[--count].buffer);
    xejit_op_destroy(op);
    xejit_attr_destroy(attr);
}
END_TEST

int main(void)
{
    TCase *tests = engine_test_case("integer_windows");
    tcase_add_loop_test(tests, every_window_is_corrected, 0, TRIALS);
    return run_test_case("integer_windows", tests);
}
