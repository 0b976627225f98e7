/* A convolution with bias and ReLU fused, over audio whose length changes on every call. */
#include "common.h"

enum { CHANNELS = 32, TAPS = 3, LONGEST = 300 };

static float expected(int length, int position, int output)
{
    float sum = sample(output);
    for (int tap = 0; tap < TAPS; tap++) {
        int from = position + tap - 1;
        for (int input = 0; input < CHANNELS && from >= 0 && from < length; input++)
            sum += sample(from * CHANNELS + input) * sample((tap * CHANNELS + input) * CHANNELS + output);
    }
    return sum > 0 ? sum : 0;
}

int main(void)
{
    static uint16_t numbers[LONGEST * CHANNELS];
    static float result[LONGEST * CHANNELS];
    Gpu gpu = open_gpu();
    fill_bf16(numbers, LONGEST * CHANNELS);
    cl_mem input = upload(gpu, numbers, sizeof numbers), output = upload(gpu, result, sizeof result);
    xejit_memory memories[] = {{.arg = XEJIT_ARG_SRC, .buffer = input},
                               {.arg = XEJIT_ARG_WEIGHTS, .buffer = input},
                               {.arg = XEJIT_ARG_BIAS, .buffer = input},
                               {.arg = XEJIT_ARG_DST, .buffer = output}};
    xejit_attr *relu;
    check(xejit_attr_create(&relu));
    check(xejit_attr_add_eltwise(relu, XEJIT_RELU, 0, 0, 1));

    int calls = 0;
    for (int length = 100; length <= LONGEST; length += 13, calls++) {
        xejit_conv conv = {.strides = {1}, .dilations = {1}, .pad_begin = {1}, .pad_end = {1}};
        check(xejit_tensor_init(&conv.src, XEJIT_BF16, 3, (int64_t[]){1, CHANNELS, length}, "axb"));
        check(xejit_tensor_init(&conv.weights, XEJIT_BF16, 3, (int64_t[]){CHANNELS, CHANNELS, TAPS}, "xba"));
        check(xejit_tensor_init(&conv.bias, XEJIT_BF16, 1, (int64_t[]){CHANNELS}, "a"));
        check(xejit_tensor_init(&conv.dst, XEJIT_F32, 3, (int64_t[]){1, CHANNELS, length}, "axb"));
        xejit_op *op;
        check(xejit_conv_create(gpu.engine, &conv, relu, &op));
        check(xejit_op_run(op, gpu.queue, memories, 4, NULL, 0, NULL));
        download(gpu, output, result, sizeof result);
        xejit_op_destroy(op);
        for (int i = 0; i < length * CHANNELS; i++)
            require(result[i] == expected(length, i / CHANNELS, i % CHANNELS), "wrong answer");
    }
    xejit_cache_stats stats;
    check(xejit_engine_cache_stats(gpu.engine, &stats));
    printf("right: %d shapes on %d kernel(s)\n", calls, (int)stats.kernels);

    xejit_attr_destroy(relu);
    clReleaseMemObject(input);
    clReleaseMemObject(output);
    close_gpu(gpu);
    return 0;
}
