/* A linear layer with a residual: dst = src x weights' + dst, in one launch. */
#include "common.h"

enum { M = 50, N = 96, K = 64 };

int main(void)
{
    static uint16_t numbers[N * K];
    static float result[M * N];
    Gpu gpu = open_gpu();
    fill_bf16(numbers, N * K);
    for (int i = 0; i < M * N; i++)
        result[i] = sample(i);
    cl_mem input = upload(gpu, numbers, sizeof numbers), output = upload(gpu, result, sizeof result);

    xejit_matmul matmul = {0};
    check(xejit_tensor_init(&matmul.src, XEJIT_BF16, 2, (int64_t[]){M, K}, "ab"));
    check(xejit_tensor_init(&matmul.weights, XEJIT_BF16, 2, (int64_t[]){K, N}, "ba"));
    check(xejit_tensor_init(&matmul.dst, XEJIT_F32, 2, (int64_t[]){M, N}, "ab"));
    xejit_attr *residual;
    xejit_op *op;
    check(xejit_attr_create(&residual));
    check(xejit_attr_add_sum(residual, 1, 0, XEJIT_TYPE_NONE));
    check(xejit_matmul_create(gpu.engine, &matmul, residual, &op));
    xejit_memory memories[] = {{.arg = XEJIT_ARG_SRC, .buffer = input},
                               {.arg = XEJIT_ARG_WEIGHTS, .buffer = input},
                               {.arg = XEJIT_ARG_DST, .buffer = output}};
    check(xejit_op_run(op, gpu.queue, memories, 3, NULL, 0, NULL));
    download(gpu, output, result, sizeof result);

    for (int i = 0; i < M * N; i++) {
        float sum = sample(i);
        for (int k = 0; k < K; k++)
            sum += sample(i / N * K + k) * sample(i % N * K + k);
        require(result[i] == sum, "wrong answer");
    }
    printf("right: %s", xejit_op_describe(op));

    xejit_op_destroy(op);
    xejit_attr_destroy(residual);
    clReleaseMemObject(input);
    clReleaseMemObject(output);
    close_gpu(gpu);
    return 0;
}
