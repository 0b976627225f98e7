/* Means and variances at the ends of f32's range, in each way that a reduction is tiled. */
#include <math.h>

#include "../runtime/fixture.h"
#include "xejit/fused.h"

#define COUNT(array) (int)(sizeof(array) / sizeof *(array))

/* A row is mean + spread * noise, and its first point has the outlier added. */
static const struct {
    float mean, spread, outlier;
} rows[] = {{.spread = 2e19F},
            {.mean = 3.3e38F},
            {.mean = -1.2345678e30F},
            {.mean = -3e7F, .spread = 3},
            {.mean = 1e25F, .spread = 2e18F},
            {.spread = 1e-18F},
            {.spread = 1, .outlier = 1e20F},
            {.mean = 1000, .spread = 1}};
enum { ROWS = COUNT(rows) };

/* One thread, one work-group, a loop, and several launches. */
static const int64_t lengths[] = {50, 1500, 20001, 150001};

START_TEST(they_are_right_wherever_they_fit)
{
    int64_t sizes[2] = {ROWS, lengths[_i / 2]};
    xejit_fused *fused;
    CHECK_XEJIT(xejit_fused_parse("space i, reduce j\ntensor x: f32[i, j]\ntensor m: f32[i, 1]\n"
                                  "tensor v: f32[i, 1]\nm = mean(x)\nv = variance(x)\n",
                                  &fused));
    xejit_tensor tensors[3];
    CHECK_XEJIT(xejit_tensor_init(&tensors[0], XEJIT_F32, 2, sizes, _i % 2 ? "ba" : "ab"));
    CHECK_XEJIT(xejit_tensor_init(&tensors[1], XEJIT_F32, 2, (int64_t[]){ROWS, 1}, "ab"));
    tensors[2] = tensors[1];
    size_t bytes = xejit_tensor_bytes(&tensors[0]);
    float *x = random_floats(bytes, 1), results[2][ROWS];
    double means[ROWS] = {0}, variances[ROWS] = {0};
    for (int row = 0; row < ROWS; row++) {
        float *first = x + row * tensors[0].strides[0];
        int64_t stride = tensors[0].strides[1];
        for (int64_t j = 0; j < sizes[1]; j++) {
            first[j * stride] =
                rows[row].mean + rows[row].spread * first[j * stride] + (j ? 0 : rows[row].outlier);
            means[row] += first[j * stride];
        }
        means[row] /= (double)sizes[1];
        for (int64_t j = 0; j < sizes[1]; j++)
            variances[row] += pow(first[j * stride] - means[row], 2) / (double)sizes[1];
    }

    xejit_op *op;
    CHECK_XEJIT(xejit_fused_create(engine, fused, sizes, tensors, NULL, &op));
    xejit_memory memories[3];
    for (int i = 0; i < 3; i++)
        memories[i] =
            (xejit_memory){XEJIT_ARG_TENSOR + i,
                           .buffer = create_test_buffer(device, i ? sizeof *results : bytes, i ? NULL : x)};
    CHECK_XEJIT(xejit_op_run(op, device.queue, memories, 3, NULL, 0, NULL));
    for (int i = 0; i < 2; i++)
        CHECK_CL(clEnqueueReadBuffer(device.queue, memories[i + 1].buffer, CL_TRUE, 0, sizeof *results,
                                     results[i], 0, NULL, NULL));
    for (int row = 0; row < ROWS; row++)
        ck_assert_msg(fabs(results[0][row] - means[row]) <=
                              1e-6 * (fabs(means[row]) + sqrt(variances[row])) &&
                          fabs(results[1][row] - variances[row]) <= 2e-5 * variances[row],
                      "row %d has %.9g and %.9g, not %.9g and %.9g", row, results[0][row], results[1][row],
                      means[row], variances[row]);
    for (int i = 0; i < 3; i++)
        CHECK_CL(clReleaseMemObject(memories[i].buffer));
    xejit_op_destroy(op);
    xejit_fused_destroy(fused);
    free(x);
}
END_TEST

int main(void)
{
    TCase *tests = engine_test_case("range");
    tcase_add_loop_test(tests, they_are_right_wherever_they_fit, 0, 2 * COUNT(lengths));
    return run_test_case("fused-range", tests);
}
