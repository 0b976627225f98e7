#include <math.h>
#include <string.h>

#include "support/check_main.h"
#include "support/gpu.h"
#include "support/opencl.h"
#include "xejit/builder.h"

enum { THREADS = 4, WORDS = 1024 };

static const xejit_value unmasked = {0};
static xejit_builder *b;
static union {
    int32_t integers[WORDS];
    float floats[WORDS];
    int8_t bytes[4 * WORDS];
} memory;

static void start_for(const char *hw, int threads)
{
    xejit_kernel_shape shape = {hw, "test", 128, threads, 1, 1, 1024};
    xejit_builder_destroy(b);
    ck_assert_int_eq(xejit_builder_create(&shape, &b), XEJIT_SUCCESS);
}

static void start(void)
{
    start_for(test_hw(), THREADS);
    memset(&memory, 0, sizeof memory);
}

static void stop(void)
{
    xejit_builder_destroy(b);
    b = NULL;
}

static xejit_value with(xejit_value left, xejit_operator operation, int right)
{
    return xejit_build_compute(b, left, operation, xejit_build_int(b, right));
}

static xejit_value at(xejit_value offset)
{
    return xejit_build_compute(b, xejit_build_pointer(b, 0), XEJIT_PLUS, offset);
}

static void only_in_thread_zero(void)
{
    xejit_build_if(b, with(xejit_build_index(b, XEJIT_THREAD), XEJIT_EQUAL, 0));
}

/* One work-group, on `memory`. */
static void run(int32_t scalar)
{
    const void *zebin;
    const char *assembly;
    size_t bytes, size = xejit_builder_group_size(b);
    ck_assert_msg(xejit_builder_finish(b, &zebin, &bytes, &assembly) == XEJIT_SUCCESS, "%s",
                  xejit_last_error());
    ck_assert_ptr_nonnull(strstr(assembly, "EOT"));
    TestDevice device = open_test_device(NULL);
    const unsigned char *binary = zebin;
    cl_program program =
        clCreateProgramWithBinary(device.context, 1, &device.id, &bytes, &binary, NULL, NULL);
    CHECK_CL(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "test", NULL);
    cl_mem buffer = create_test_buffer(device, sizeof memory, &memory);
    CHECK_CL(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    CHECK_CL(clSetKernelArg(kernel, 1, sizeof scalar, &scalar));
    CHECK_CL(clEnqueueNDRangeKernel(device.queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL));
    read_test_buffer(device, buffer, sizeof memory, &memory);
    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    close_test_device(device);
}

START_TEST(operators_mean_what_they_do_in_c)
{
    only_in_thread_zero();
    xejit_value x = with(xejit_build_lanes(b, 16), XEJIT_MINUS, 5), y = xejit_build_scalar(b, 0, XEJIT_S32);
    xejit_value real_x = xejit_build_convert(b, x, XEJIT_F32), real_y = xejit_build_float(b, 3);
    for (xejit_operator operation = 0; operation <= XEJIT_SHIFT_RIGHT; operation++) {
        if (operation != XEJIT_OVER)
            xejit_build_store(b, XEJIT_GLOBAL, at(xejit_build_int(b, 64 * (int)operation)),
                              xejit_build_compute(b, x, operation, y), unmasked);
        if (operation <= XEJIT_OVER)
            xejit_build_store(
                b, XEJIT_GLOBAL, at(xejit_build_int(b, 1024 + 64 * (int)operation)),
                xejit_build_convert(b, xejit_build_compute(b, real_x, operation, real_y), XEJIT_F32),
                unmasked);
    }
    xejit_build_store(b, XEJIT_GLOBAL, at(xejit_build_int(b, 2048)),
                      xejit_build_eltwise(b, XEJIT_RELU, xejit_build_slice(b, real_x, 3, 4), 0.5F, 0),
                      unmasked);
    xejit_build_end(b);
    run(3);
    for (int lane = 0; lane < 16; lane++) {
        int v = lane - 5;
        int expected[] = {v + 3, v - 3, v * 3, v < 3 ? v : 3, v > 3 ? v : 3, v < 3, v == 3,
                          0,     v & 3, v | 3, v ^ 3,         v * 8,         v >> 3};
        for (int operation = 0; operation <= XEJIT_SHIFT_RIGHT; operation++) {
            ck_assert_int_eq(memory.integers[16 * operation + lane], expected[operation]);
            if (operation <= XEJIT_OVER)
                ck_assert_float_eq_tol(memory.floats[256 + 16 * operation + lane],
                                       operation == XEJIT_OVER ? (float)v / 3 : (float)expected[operation],
                                       1e-6);
        }
    }
    ck_assert_mem_eq(&memory.floats[512], ((float[]){-1, -0.5F, 0, 1}), 16);
}
END_TEST

START_TEST(threads_meet_through_slm)
{
    for (int i = 0; i < 16 * THREADS; i++)
        memory.integers[i] = i * i;
    xejit_value own = with(xejit_build_index(b, XEJIT_THREAD), XEJIT_TIMES, 64);
    xejit_build_store(b, XEJIT_SLM, own, xejit_build_load(b, XEJIT_GLOBAL, at(own), XEJIT_S32, 16, unmasked),
                      unmasked);
    xejit_build_barrier(b);
    xejit_value sum = xejit_build_variable(b, XEJIT_S32, 16);
    xejit_value offset = xejit_build_loop(b, xejit_build_int(b, 0), own, 64);
    xejit_build_assign(b, sum,
                       xejit_build_compute(b, sum, XEJIT_PLUS,
                                           xejit_build_load(b, XEJIT_SLM, offset, XEJIT_S32, 16, unmasked)));
    xejit_build_end(b);
    only_in_thread_zero();
    xejit_build_assign(b, xejit_build_slice(b, sum, 0, 2), xejit_build_int(b, -1));
    xejit_build_else(b);
    xejit_build_assign(b, xejit_build_slice(b, sum, 0, 2), xejit_build_int(b, -2));
    xejit_build_end(b);
    xejit_build_store(b, XEJIT_GLOBAL, at(with(own, XEJIT_PLUS, 1024)), sum, unmasked);
    xejit_build_fence(b, XEJIT_GLOBAL);
    run(0);
    for (int i = 0; i < 16 * THREADS; i++) {
        int expected = 0;
        for (int earlier = i % 16; earlier < i; earlier += 16)
            expected += earlier * earlier;
        ck_assert_int_eq(memory.integers[256 + i], i % 16 >= 2 ? expected : i < 16 ? -1 : -2);
    }
}
END_TEST

START_TEST(masks_keep_scattered_bytes_in_bounds)
{
    for (int i = 0; i < 96; i++)
        memory.bytes[i] = (int8_t)(i - 20);
    only_in_thread_zero();
    xejit_value lanes = xejit_build_lanes(b, 32);
    xejit_value is_kept = xejit_build_compute(b, lanes, XEJIT_BELOW, xejit_build_scalar(b, 0, XEJIT_S32));
    xejit_value bytes =
        xejit_build_load(b, XEJIT_GLOBAL, at(with(lanes, XEJIT_TIMES, 3)), XEJIT_S8, 32, is_kept);
    xejit_build_store(b, XEJIT_GLOBAL, at(with(lanes, XEJIT_PLUS, 100)), bytes, unmasked);
    xejit_build_store(b, XEJIT_GLOBAL, at(with(lanes, XEJIT_PLUS, 4 * WORDS - 21)), bytes, is_kept);
    xejit_build_end(b);
    run(21);
    for (int i = 0; i < 32; i++)
        ck_assert_int_eq(memory.bytes[100 + i], i < 21 ? 3 * i - 20 : 0);
    ck_assert_int_eq(memory.bytes[4 * WORDS - 1], 40);
}
END_TEST

static const char *misuse(int which)
{
    xejit_value one = xejit_build_int(b, 1), real = xejit_build_float(b, 1),
                pointer = xejit_build_pointer(b, 0);
    xejit_block_2d block = {pointer, one, one, one, XEJIT_F32, 16, 16, 1, XEJIT_ROW_MAJOR, XEJIT_GLOBAL};
    switch (which) {
    case 0: xejit_build_pointer(b, 1); return "xejit_build_pointer: there is no pointer 1";
    case 1: xejit_build_compute(b, one, XEJIT_PLUS, real); return "XEJIT_PLUS was given s32 and f32";
    case 2: xejit_build_assign(b, one, one); return "must be a variable";
    case 3: xejit_build_slice(b, one, 1, 1); return "are no slice of a single s32";
    case 4: xejit_build_if(b, one); return "1 loops or branches have no xejit_build_end";
    case 5: xejit_build_else(b); return "must be an xejit_build_if";
    case 6: xejit_build_store_2d(b, &block, one, one, one); return "at most 8 rows";
    case 7: xejit_build_load(b, XEJIT_SLM, pointer, XEJIT_F32, 4, unmasked); return "SLM an s32 offset";
    case 8:
        xejit_build_mma(b, xejit_build_variable(b, XEJIT_F32, 16), real, real);
        return "both bf16, f16 or tf32";
    case 9: xejit_build_variable(b, XEJIT_F32, 16 * 200); return "registers and has 128";
    case 10: xejit_build_convert(b, (xejit_value){99}, XEJIT_F32); return "no value of this builder";
    default:
        one = xejit_build_loop(b, one, one, 1);
        xejit_build_end(b);
        with(one, XEJIT_PLUS, 1);
        return "a loop or branch that has ended";
    }
}

static void multiply_in_pairs(int rows, int own_rows)
{
    xejit_build_pair_mma(b, xejit_build_variable(b, XEJIT_F32, rows * 8),
                         xejit_build_variable(b, XEJIT_F16, own_rows * 16),
                         xejit_build_variable(b, XEJIT_F16, 128));
}

static const char *misuse_of_xehpg(int which)
{
    xejit_value one = xejit_build_int(b, 1);
    xejit_block_2d block = {xejit_build_pointer(b, 0), one,         one, one, XEJIT_F32, 8, 16, 1,
                            XEJIT_ROW_MAJOR,           XEJIT_GLOBAL};
    xejit_value factor = xejit_build_convert(b, xejit_build_variable(b, XEJIT_F32, 64), XEJIT_TF32);
    switch (which) {
    case 0: xejit_build_load_2d(b, &block, one, one); return "xehpg has no 2D messages";
    case 1:
        xejit_build_mma(b, xejit_build_variable(b, XEJIT_F32, 64), factor, factor);
        return "xehpg has no tf32";
    case 2: multiply_in_pairs(4, 2); return "a pair makes 8 rows of sums, not 4";
    case 3: multiply_in_pairs(8, 8); return "a must have 64 elements";
    case 4:
        start_for("xehpg", 3);
        multiply_in_pairs(8, 4);
        return "3 threads do not make pairs";
    case 5:
        start_for("xe2", THREADS);
        multiply_in_pairs(8, 4);
        return "xe2 has no pairs of threads";
    default:
        multiply_in_pairs(8, 4);
        only_in_thread_zero();
        xejit_build_end(b);
        return "needs threads 2i and 2i + 1 to jump alike";
    }
}

enum { MISUSES = 12, MISUSES_OF_XEHPG = 7 };

START_TEST(misuse_names_the_rule)
{
    start_for(_i < MISUSES ? "xehpc" : "xehpg", THREADS);
    const char *rule = _i < MISUSES ? misuse(_i) : misuse_of_xehpg(_i - MISUSES);
    xejit_build_int(b, 0);
    const void *zebin;
    size_t bytes;
    ck_assert_int_eq(xejit_builder_finish(b, &zebin, &bytes, NULL), XEJIT_INVALID_ARGUMENT);
    ck_assert_msg(strstr(xejit_last_error(), rule), "%s", xejit_last_error());
}
END_TEST

START_TEST(a_pair_may_branch_on_its_own_number)
{
    start_for("xehpg", THREADS);
    xejit_build_if(b, with(xejit_build_index(b, XEJIT_THREAD), XEJIT_SHIFT_RIGHT, 1));
    multiply_in_pairs(8, 4);
    xejit_build_end(b);
    const void *zebin;
    const char *assembly;
    size_t bytes;
    ck_assert_msg(xejit_builder_finish(b, &zebin, &bytes, &assembly) == XEJIT_SUCCESS, "%s",
                  xejit_last_error());
    ck_assert_ptr_nonnull(strstr(assembly, "dpasw"));
}
END_TEST

START_TEST(features_tell_the_gpus_apart)
{
    xejit_hw_features features;
    memset(&features, 0xFF, sizeof features);
    ck_assert_int_eq(xejit_hw_query("xehpg", &features), XEJIT_SUCCESS);
    ck_assert_mem_eq(&features, (&(xejit_hw_features){8, 32, 64 << 10, .has_pair_mma = 1}), sizeof features);
    ck_assert_int_eq(xejit_hw_query("xe2", &features), XEJIT_SUCCESS);
    ck_assert_mem_eq(&features, (&(xejit_hw_features){16, 64, 128 << 10, .has_2d = 1, .has_tf32 = 1}),
                     sizeof features);
    ck_assert_int_eq(xejit_hw_query("xelp", &features), XEJIT_UNSUPPORTED_DEVICE);
    ck_assert_ptr_nonnull(strstr(xejit_last_error(), "no code for xelp; it supports xehpc"));
    ck_assert_int_eq(xejit_hw_query(NULL, &features), XEJIT_INVALID_ARGUMENT);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("builder");
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_test(tests, operators_mean_what_they_do_in_c);
    tcase_add_test(tests, threads_meet_through_slm);
    tcase_add_test(tests, masks_keep_scattered_bytes_in_bounds);
    tcase_add_loop_test(tests, misuse_names_the_rule, 0, MISUSES + MISUSES_OF_XEHPG);
    tcase_add_test(tests, a_pair_may_branch_on_its_own_number);
    tcase_add_test(tests, features_tell_the_gpus_apart);
    return run_test_case("builder", tests);
}
