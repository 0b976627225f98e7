/* Softmax along rows, as a fused kernel. One description serves every shape. */
#include "common.h"

#include <math.h>
#include <xejit/fused.h>

enum { ROWS = 37, COLUMNS = 1000 };

static xejit_fused *describe_softmax(void)
{
    const xejit_expr no_mask = {0};
    xejit_fused *f;
    check(xejit_fused_begin(2, 1 << 1, &f)); /* two dimensions, of which the second is reduced */
    int src = xejit_fused_tensor(f, XEJIT_BF16, 2);
    int dst = xejit_fused_tensor(f, XEJIT_F32, 2);
    xejit_expr x = xejit_fused_load(f, src, NULL, no_mask);
    xejit_expr top = xejit_fused_reduce(f, XEJIT_REDUCE_MAX, x);
    xejit_expr e = xejit_fused_unary(f, XEJIT_FN_EXP, xejit_fused_binary(f, XEJIT_FN_SUB, x, top));
    xejit_expr total = xejit_fused_reduce(f, XEJIT_REDUCE_SUM, e);
    xejit_fused_store(f, dst, NULL, no_mask, xejit_fused_binary(f, XEJIT_FN_DIV, e, total));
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
    xejit_tensor tensors[2];
    check(xejit_tensor_init(&tensors[0], XEJIT_BF16, 2, sizes, "ab"));
    check(xejit_tensor_init(&tensors[1], XEJIT_F32, 2, sizes, "ab"));
    xejit_fused *softmax = describe_softmax();
    xejit_op *op;
    check(xejit_fused_create(gpu.engine, softmax, sizes, tensors, NULL, &op));
    xejit_memory memories[] = {{.arg = XEJIT_ARG_TENSOR + 0, .buffer = input},
                               {.arg = XEJIT_ARG_TENSOR + 1, .buffer = output}};
    check(xejit_op_run(op, gpu.queue, memories, 2, NULL, 0, NULL));
    download(gpu, output, result, sizeof result);

    for (int row = 0; row < ROWS; row++) {
        double total = 0;
        for (int i = row * COLUMNS; i < (row + 1) * COLUMNS; i++)
            total += exp((double)sample(i));
        for (int i = row * COLUMNS; i < (row + 1) * COLUMNS; i++)
            require(fabs(result[i] * total / exp((double)sample(i)) - 1) < 1e-5, "wrong answer");
    }
    printf("right: %s", xejit_op_describe(op));

    xejit_op_destroy(op);
    xejit_fused_destroy(softmax);
    clReleaseMemObject(input);
    clReleaseMemObject(output);
    close_gpu(gpu);
    return 0;
}
