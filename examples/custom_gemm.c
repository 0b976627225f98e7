/* A kernel of your own: a bf16 GEMM on dpas, for any M, N and K that 2D messages can address. */
#include <xejit/builder.h>

#include "common.h"

enum { TILE = 32, THREADS = 4 }; /* a thread makes 32 x 32 sums, and a work-group stacks four such tiles */

static void build_gemm(xejit_builder *b)
{
    xejit_value m = xejit_build_scalar(b, 0, XEJIT_S32), n = xejit_build_scalar(b, 1, XEJIT_S32);
    xejit_value k = xejit_build_scalar(b, 2, XEJIT_S32), tile = xejit_build_int(b, TILE);
    xejit_block_2d a = {xejit_build_pointer(b, 0), k,           m, k, XEJIT_BF16, TILE, 16, 2,
                        XEJIT_ROW_MAJOR,           XEJIT_GLOBAL};
    xejit_block_2d w = {
        xejit_build_pointer(b, 1), n, k, n, XEJIT_BF16, TILE, 16, 2, XEJIT_VNNI, XEJIT_GLOBAL};
    xejit_block_2d c = {xejit_build_pointer(b, 2), n, m, n, XEJIT_F32, 8, 16, 1, XEJIT_ROW_MAJOR,
                        XEJIT_GLOBAL_L3_ONLY};

    xejit_value row =
        xejit_build_compute(b, xejit_build_index(b, XEJIT_GROUP_Y), XEJIT_TIMES, xejit_build_int(b, THREADS));
    row = xejit_build_compute(b, row, XEJIT_PLUS, xejit_build_index(b, XEJIT_THREAD));
    row = xejit_build_compute(b, row, XEJIT_TIMES, tile);
    xejit_value column = xejit_build_compute(b, xejit_build_index(b, XEJIT_GROUP_X), XEJIT_TIMES, tile);
    xejit_value sums[2][4]; /* by 16 columns, then by 8 rows */
    for (int i = 0; i < 8; i++)
        sums[i / 4][i % 4] = xejit_build_variable(b, XEJIT_F32, 8 * 16);

    xejit_value depth = xejit_build_loop(b, xejit_build_int(b, 0), k, TILE);
    xejit_value left = xejit_build_load_2d(b, &a, depth, row),
                right = xejit_build_load_2d(b, &w, column, depth);
    xejit_build_prefetch_2d(b, &a, xejit_build_compute(b, depth, XEJIT_PLUS, tile), row);
    for (int step = 0; step < 2; step++)
        for (int across = 0; across < 2; across++)
            for (int down = 0; down < 4; down++)
                xejit_build_mma(b, sums[across][down],
                                xejit_build_slice(b, left, step * 512 + down * 128, 128),
                                xejit_build_slice(b, right, across * 512 + step * 256, 256));
    xejit_build_end(b);

    for (int i = 0; i < 8; i++)
        xejit_build_store_2d(
            b, &c, xejit_build_compute(b, column, XEJIT_PLUS, xejit_build_int(b, i / 4 * 16)),
            xejit_build_compute(b, row, XEJIT_PLUS, xejit_build_int(b, i % 4 * 8)), sums[i / 4][i % 4]);
}

enum { M = 150, N = 72, K = 104, EXIT_SKIPPED = 77 };

int main(void)
{
    Gpu gpu = open_gpu();
    xejit_kernel_shape shape = {xejit_engine_hw(gpu.engine), "gemm", 256, THREADS, 3, 3, 0};
    xejit_hw_features features;
    check(xejit_hw_query(shape.hw, &features));
    if (!features.has_2d) {
        printf("skipped: %s has no 2D messages; packed_gemm.c does without them\n", shape.hw);
        close_gpu(gpu);
        return EXIT_SKIPPED;
    }
    xejit_builder *builder;
    check(xejit_builder_create(&shape, &builder));
    build_gemm(builder);
    cl_kernel kernel = load_kernel(gpu, builder, shape.name);

    static uint16_t numbers[M * K];
    static float result[M * N];
    fill_bf16(numbers, M * K);
    cl_mem input = upload(gpu, numbers, sizeof numbers), output = upload(gpu, result, sizeof result);
    int32_t sizes[] = {M, N, K};
    for (cl_uint i = 0; i < 3; i++)
        clSetKernelArg(kernel, i, sizeof(cl_mem), i < 2 ? &input : &output);
    clSetKernelArg(kernel, 3, sizeof sizes, sizes);
    size_t local[] = {xejit_builder_group_size(builder), 1};
    size_t global[] = {(N + TILE - 1) / TILE * local[0], (M + TILE * THREADS - 1) / (TILE * THREADS)};
    require(clEnqueueNDRangeKernel(gpu.queue, kernel, 2, NULL, global, local, 0, NULL, NULL) == CL_SUCCESS,
            "the launch failed");
    download(gpu, output, result, sizeof result);

    for (int i = 0; i < M * N; i++) {
        float sum = 0;
        for (int k = 0; k < K; k++)
            sum += sample(i / N * K + k) * sample(k * N + i % N);
        require(result[i] == sum, "wrong answer");
    }
    printf("right: on %s\n", shape.hw);

    clReleaseMemObject(input);
    clReleaseMemObject(output);
    clReleaseKernel(kernel);
    xejit_builder_destroy(builder);
    close_gpu(gpu);
    return 0;
}
