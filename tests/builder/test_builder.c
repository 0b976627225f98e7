#include "harness.h"

START_TEST(operators_mean_what_they_do_in_c)
{
    only_in_thread_zero();
    xejit_value x = with(xejit_build_lanes(b, 16), XEJIT_MINUS, 5), y = xejit_build_scalar(b, 0, XEJIT_S32);
    xejit_value real_x = xejit_build_convert(b, x, XEJIT_F32), real_y = xejit_build_float(b, 3);
    for (xejit_operator operation = 0; operation <= XEJIT_SHIFT_RIGHT; operation++) {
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
                          v / 3, v & 3, v | 3, v ^ 3,         v * 8,         v >> 3};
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
    tcase_add_test(tests, a_pair_may_branch_on_its_own_number);
    tcase_add_test(tests, features_tell_the_gpus_apart);
    return run_test_case("builder", tests);
}
