/* A kernel of your own for every GPU: a softmax over rows of up to 128 floats, with a work-group for each
 * row. */
#include <math.h>
#include <xejit/builder.h>

#include "common.h"

enum { THREADS = 4, LANES = 32, ROWS = 5, COLUMNS = 101 };

static xejit_value over_row(xejit_builder *b, xejit_reduction reduction, xejit_value value)
{
    return xejit_build_reduce_threads(b, reduction, xejit_build_reduce(b, reduction, value));
}

static void build_softmax(xejit_builder *b)
{
    xejit_value width = xejit_build_scalar(b, 0, XEJIT_S32), thread = xejit_build_index(b, XEJIT_THREAD);
    xejit_value first = xejit_build_compute(b, thread, XEJIT_TIMES, xejit_build_int(b, LANES));
    xejit_value column = xejit_build_compute(b, first, XEJIT_PLUS, xejit_build_lanes(b, LANES));
    xejit_value is_inside = xejit_build_compute(b, column, XEJIT_BELOW, width);

    /* A row may start beyond 2 GiB, so its offset has 64 bits. */
    xejit_value row = xejit_build_convert(b, xejit_build_index(b, XEJIT_GROUP_X), XEJIT_S64);
    xejit_value pitch = xejit_build_compute(b, width, XEJIT_TIMES, xejit_build_int(b, 4));
    xejit_value offset = xejit_build_compute(b, row, XEJIT_TIMES, xejit_build_convert(b, pitch, XEJIT_S64));
    xejit_value start = xejit_build_compute(b, xejit_build_pointer(b, 0), XEJIT_PLUS, offset);
    xejit_value at = xejit_build_compute(b, start, XEJIT_PLUS,
                                         xejit_build_compute(b, column, XEJIT_TIMES, xejit_build_int(b, 4)));

    xejit_value x =
        xejit_build_load_or(b, XEJIT_GLOBAL, at, LANES, is_inside, xejit_build_float(b, -INFINITY));
    x = xejit_build_compute(b, x, XEJIT_MINUS, over_row(b, XEJIT_REDUCE_MAX, x));
    x = xejit_build_unary(b, XEJIT_FN_EXP, x);
    x = xejit_build_compute(b, x, XEJIT_OVER, over_row(b, XEJIT_REDUCE_SUM, x));
    xejit_build_store(b, XEJIT_GLOBAL, at, x, is_inside);
}

int main(void)
{
    Gpu gpu = open_gpu();
    xejit_kernel_shape shape = {xejit_engine_hw(gpu.engine), "softmax", 128, THREADS, 1, 1, 0};
    xejit_builder *builder;
    check(xejit_builder_create(&shape, &builder));
    build_softmax(builder);
    cl_kernel kernel = load_kernel(gpu, builder, shape.name);

    /* Far below zero, where exp gives 0 unless the row's maximum is subtracted. */
    static float values[ROWS * COLUMNS];
    for (int i = 0; i < ROWS * COLUMNS; i++)
        values[i] = sample(i) - 200;
    cl_mem buffer = upload(gpu, values, sizeof values);
    int32_t width = COLUMNS;
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
    clSetKernelArg(kernel, 1, sizeof width, &width);
    size_t local = xejit_builder_group_size(builder), global = ROWS * local;
    require(clEnqueueNDRangeKernel(gpu.queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL) == CL_SUCCESS,
            "the launch failed");
    download(gpu, buffer, values, sizeof values);

    for (int i = 0; i < ROWS * COLUMNS; i++) {
        double sum = 0;
        for (int column = 0; column < COLUMNS; column++)
            sum += exp((double)sample(i - i % COLUMNS + column) - sample(i));
        require(fabs(values[i] * sum - 1) < 1e-6, "wrong answer");
    }
    printf("right: on %s\n", shape.hw);

    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    xejit_builder_destroy(builder);
    close_gpu(gpu);
    return 0;
}
