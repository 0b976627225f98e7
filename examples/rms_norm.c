/* RMSNorm as a fused kernel, with a weight that broadcasts and an epsilon that is a launch argument. */
#include "common.h"

#include <math.h>
#include <xejit/fused.h>

enum { ROWS = 37, COLUMNS = 1000 };

static xejit_fused *describe_rms_norm(void)
{
    const xejit_expr no_mask = {0};
    xejit_fused *f;
    check(xejit_fused_begin(2, 1 << 1, &f)); /* two dimensions, of which the second is reduced */
    xejit_expr x = xejit_fused_load(f, xejit_fused_tensor(f, XEJIT_BF16, 2), NULL, no_mask);
    xejit_expr weight = xejit_fused_load(f, xejit_fused_tensor(f, XEJIT_BF16, 2), NULL, no_mask);
    int dst = xejit_fused_tensor(f, XEJIT_F32, 2);
    xejit_expr epsilon = xejit_fused_scalar(f, XEJIT_F32);
    xejit_expr mean = xejit_fused_reduce(f, XEJIT_REDUCE_MEAN, xejit_fused_binary(f, XEJIT_FN_MUL, x, x));
    xejit_expr scale =
        xejit_fused_unary(f, XEJIT_FN_RSQRT, xejit_fused_binary(f, XEJIT_FN_ADD, mean, epsilon));
    xejit_expr normal = xejit_fused_binary(f, XEJIT_FN_MUL, x, scale);
    xejit_fused_store(f, dst, NULL, no_mask, xejit_fused_binary(f, XEJIT_FN_MUL, normal, weight));
    return f;
}

int main(void)
{
    static uint16_t numbers[ROWS * COLUMNS];
    static float result[ROWS * COLUMNS];
    Gpu gpu = open_gpu();
    fill_bf16(numbers, ROWS * COLUMNS);
    cl_mem input = upload(gpu, numbers, sizeof numbers), output = upload(gpu, result, sizeof result);

    const int64_t sizes[] = {ROWS, COLUMNS};
    const xejit_scalar epsilon = {.real = 0.01F};
    xejit_tensor tensors[3];
    check(xejit_tensor_init(&tensors[0], XEJIT_BF16, 2, sizes, "ab"));
    check(xejit_tensor_init(&tensors[1], XEJIT_BF16, 2, (int64_t[]){1, COLUMNS}, "ab"));
    check(xejit_tensor_init(&tensors[2], XEJIT_F32, 2, sizes, "ab"));
    xejit_fused *rms_norm = describe_rms_norm();
    xejit_op *op;
    check(xejit_fused_create(gpu.engine, rms_norm, sizes, tensors, &epsilon, &op));
    /* The input's first row serves as the weight. */
    xejit_memory memories[] = {{.arg = XEJIT_ARG_TENSOR + 0, .buffer = input},
                               {.arg = XEJIT_ARG_TENSOR + 1, .buffer = input},
                               {.arg = XEJIT_ARG_TENSOR + 2, .buffer = output}};
    check(xejit_op_run(op, gpu.queue, memories, 3, NULL, 0, NULL));
    download(gpu, output, result, sizeof result);

    for (int row = 0; row < ROWS; row++) {
        double squares = 0;
        for (int i = row * COLUMNS; i < (row + 1) * COLUMNS; i++)
            squares += sample(i) * sample(i);
        double rms = sqrt(squares / COLUMNS + epsilon.real);
        for (int i = row * COLUMNS; i < (row + 1) * COLUMNS; i++)
            require(fabs(result[i] - sample(i) / rms * sample(i % COLUMNS)) < 1e-5, "wrong answer");
    }
    printf("right: %s", xejit_op_describe(op));

    xejit_op_destroy(op);
    xejit_fused_destroy(rms_norm);
    clReleaseMemObject(input);
    clReleaseMemObject(output);
    close_gpu(gpu);
    return 0;
}
