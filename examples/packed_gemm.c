/* A kernel of your own for every GPU: a bf16 GEMM that asks how wide dpas is, and needs no 2D messages
 * because the host has packed its inputs in dpas's order. */
#include <xejit/builder.h>

#include "common.h"

/* One dpas takes a unit of each input: ROWS x DEPTH of A, and DEPTH x columns of B. */
enum { M = 24, N = 48, K = 80, ROWS = 8, DEPTH = 16, BLOCK = 128 /* the most bf16 in a load */ };

static const xejit_value unmasked = {0};

static xejit_value plus_times(xejit_builder *b, xejit_value base, xejit_value index, int step)
{
    return xejit_build_compute(b, base, XEJIT_PLUS,
                               xejit_build_compute(b, index, XEJIT_TIMES, xejit_build_int(b, step)));
}

static xejit_value load_unit(xejit_builder *b, xejit_value address, int count)
{
    xejit_value unit = xejit_build_variable(b, XEJIT_BF16, count);
    for (int done = 0; done < count; done += BLOCK)
        xejit_build_assign(b, xejit_build_slice(b, unit, done, BLOCK),
                           xejit_build_load(b, XEJIT_GLOBAL,
                                            plus_times(b, address, xejit_build_int(b, done), 2), XEJIT_BF16,
                                            BLOCK, unmasked));
    return unit;
}

/* Each work-group is one thread, which makes ROWS x columns sums. */
static void build_gemm(xejit_builder *b, int columns)
{
    xejit_value x = xejit_build_index(b, XEJIT_GROUP_X), y = xejit_build_index(b, XEJIT_GROUP_Y);
    xejit_value left = plus_times(b, xejit_build_pointer(b, 0), y, ROWS * K * 2);
    xejit_value right = plus_times(b, xejit_build_pointer(b, 1), x, columns * K * 2);
    xejit_value sums = xejit_build_variable(b, XEJIT_F32, ROWS * columns);

    xejit_value k = xejit_build_loop(b, xejit_build_int(b, 0), xejit_build_int(b, K), DEPTH);
    xejit_value a = load_unit(b, plus_times(b, left, k, ROWS * 2), ROWS * DEPTH);
    xejit_build_mma(b, sums, a, load_unit(b, plus_times(b, right, k, columns * 2), DEPTH * columns));
    xejit_build_end(b);

    xejit_value corner =
        plus_times(b, plus_times(b, xejit_build_pointer(b, 2), y, ROWS * N * 4), x, columns * 4);
    for (int row = 0; row < ROWS; row++)
        xejit_build_store(b, XEJIT_GLOBAL, plus_times(b, corner, xejit_build_int(b, row), N * 4),
                          xejit_build_slice(b, sums, row * columns, columns), unmasked);
}

/* Units follow each other along K. In B, each dword holds two steps of K for one column: that is VNNI. */
static void pack(const uint16_t *numbers, int columns, uint16_t *a, uint16_t *b)
{
    for (int k = 0; k < K; k++) {
        for (int m = 0; m < M; m++)
            a[m / ROWS * ROWS * K + (k / DEPTH * ROWS + m % ROWS) * DEPTH + k % DEPTH] = numbers[m * K + k];
        for (int n = 0; n < N; n++)
            b[n / columns * columns * K + (k / 2 * columns + n % columns) * 2 + k % 2] = numbers[k * N + n];
    }
}

int main(void)
{
    Gpu gpu = open_gpu();
    xejit_kernel_shape shape = {
        .hw = xejit_engine_hw(gpu.engine), .name = "gemm", .registers = 128, .threads = 1, .pointers = 3};
    xejit_hw_features features;
    xejit_builder *builder;
    check(xejit_hw_query(shape.hw, &features));
    check(xejit_builder_create(&shape, &builder));
    build_gemm(builder, features.mma_columns);
    cl_kernel kernel = load_kernel(gpu, builder, shape.name);

    static uint16_t numbers[K * N], a[M * K], b[K * N];
    static float result[M * N];
    fill_bf16(numbers, K * N);
    pack(numbers, features.mma_columns, a, b);
    cl_mem buffers[] = {upload(gpu, a, sizeof a), upload(gpu, b, sizeof b),
                        upload(gpu, result, sizeof result)};
    for (cl_uint i = 0; i < 3; i++)
        clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]);
    size_t local[] = {xejit_builder_group_size(builder), 1};
    size_t global[] = {(size_t)(N / features.mma_columns) * local[0], M / ROWS};
    require(clEnqueueNDRangeKernel(gpu.queue, kernel, 2, NULL, global, local, 0, NULL, NULL) == CL_SUCCESS,
            "the launch failed");
    download(gpu, buffers[2], result, sizeof result);

    for (int i = 0; i < M * N; i++) {
        float sum = 0;
        for (int k = 0; k < K; k++)
            sum += sample(i / N * K + k) * sample(k * N + i % N);
        require(result[i] == sum, "wrong answer");
    }
    printf("right: on %s, with %d sums in a row\n", shape.hw, features.mma_columns);

    for (int i = 0; i < 3; i++)
        clReleaseMemObject(buffers[i]);
    clReleaseKernel(kernel);
    xejit_builder_destroy(builder);
    close_gpu(gpu);
    return 0;
}
