/* The builder's functions, reductions and 64-bit values, against C. Inputs come from memory, so none folds.
 */
#include "harness.h"

enum { OUTPUT = WORDS / 2 }; /* the word at which results start */

static int bytes_in(xejit_type type)
{
    return type >= XEJIT_S64 ? 8 : type == XEJIT_S8 || type == XEJIT_U8 ? 1 : 4;
}

/* Any count, an element at a time. */
static xejit_value load_at(xejit_value offset, xejit_type type, int count)
{
    xejit_value all = xejit_build_variable(b, type, count);
    for (int i = 0; i < count; i++)
        xejit_build_assign(b, xejit_build_slice(b, all, i, 1),
                           xejit_build_load(b, XEJIT_GLOBAL, at(with(offset, XEJIT_PLUS, i * bytes_in(type))),
                                            type, 1, unmasked));
    return all;
}

static xejit_value load(int word, xejit_type type, int count)
{
    return load_at(xejit_build_int(b, 4 * word), type, count);
}

static void store_at(xejit_value offset, xejit_value value, xejit_type type, int count)
{
    for (int i = 0; i < count; i++)
        xejit_build_store(b, XEJIT_GLOBAL, at(with(offset, XEJIT_PLUS, i * bytes_in(type))),
                          xejit_build_slice(b, value, i, 1), unmasked);
}

static void store(int word, xejit_value value, xejit_type type, int count)
{
    store_at(xejit_build_int(b, 4 * (OUTPUT + word)), value, type, count);
}

static void start_alone(void)
{
    start();
    start_for(test_hw(), 1);
}

static int32_t scrambled(int i)
{
    return (int32_t)((uint32_t)(i + 1) * 2654435761U) >> i % 29;
}

static const int counts[] = {1, 3, 16, 24, 33, 64, 100};
enum { COUNTS = sizeof counts / sizeof *counts };

START_TEST(select_chooses_by_element)
{
    int count = counts[_i];
    for (int i = 0; i < count; i++) {
        memory.integers[i] = (i + 1) % 3 * 256;
        memory.floats[100 + i] = (float)i;
    }
    xejit_value condition = load(0, XEJIT_S32, count), x = load(100, XEJIT_F32, count);
    store(0, xejit_build_select(b, condition, x, xejit_build_float(b, -1)), XEJIT_F32, count);
    store(100, xejit_build_select(b, xejit_build_int(b, 0), x, xejit_build_float(b, 7)), XEJIT_F32, count);
    store(200, xejit_build_select(b, condition, xejit_build_int64(b, INT64_MIN + 5), xejit_build_int64(b, 9)),
          XEJIT_S64, count);
    store(400, with(condition, XEJIT_BELOW, 300), XEJIT_S32, count);
    run(0);
    for (int i = 0; i < count; i++) {
        ck_assert_float_eq(memory.floats[OUTPUT + i], i % 3 < 2 ? (float)i : -1);
        ck_assert_float_eq(memory.floats[OUTPUT + 100 + i], 7);
        ck_assert_int_eq(memory.longs[OUTPUT / 2 + 100 + i], i % 3 < 2 ? INT64_MIN + 5 : 9);
        ck_assert_int_eq(memory.integers[OUTPUT + 400 + i], i % 3 != 1);
    }
}
END_TEST

START_TEST(integers_divide_as_in_c)
{
    int count = counts[_i];
    for (int i = 0; i < count; i++) {
        memory.integers[i] = scrambled(i);
        memory.integers[100 + i] = i == 2 ? 0 : scrambled(3 * i + 11);
        memory.longs[100 + i] = (int64_t)scrambled(i) * 1000000007;
    }
    xejit_value x = load(0, XEJIT_S32, count), y = load(100, XEJIT_S32, count);
    store(0, xejit_build_compute(b, x, XEJIT_OVER, y), XEJIT_S32, count);
    store(100, xejit_build_binary(b, XEJIT_FN_FMOD, x, y), XEJIT_S32, count);
    store(200, with(x, XEJIT_OVER, 7), XEJIT_S32, count);
    store(
        300,
        xejit_build_compute(b, load(200, XEJIT_S64, count), XEJIT_OVER, xejit_build_convert(b, y, XEJIT_S64)),
        XEJIT_S64, count);
    run(0);
    for (int i = 0; i < count; i++) {
        int32_t dividend = memory.integers[i], divisor = memory.integers[100 + i];
        ck_assert_int_eq(memory.integers[OUTPUT + i], divisor ? dividend / divisor : 0);
        ck_assert_int_eq(memory.integers[OUTPUT + 100 + i], divisor ? dividend % divisor : 0);
        ck_assert_int_eq(memory.integers[OUTPUT + 200 + i], dividend / 7);
        ck_assert_int_eq(memory.longs[OUTPUT / 2 + 150 + i], divisor ? memory.longs[100 + i] / divisor : 0);
    }
}
END_TEST

START_TEST(functions_take_any_count)
{
    int count = counts[_i];
    for (int i = 0; i < count; i++)
        memory.floats[i] = (float)(i - 20) / 8;
    xejit_value x = load(0, XEJIT_F32, count), two = xejit_build_float(b, 2);
    store(0, xejit_build_unary(b, XEJIT_FN_SIN, x), XEJIT_F32, count);
    store(100, xejit_build_binary(b, XEJIT_FN_ATAN2, x, two), XEJIT_F32, count);
    store(200, xejit_build_ternary(b, XEJIT_FN_FMA, x, x, two), XEJIT_F32, count);
    store(300, xejit_build_unary(b, XEJIT_FN_SIGNBIT, x), XEJIT_S32, count);
    store(400, xejit_build_eltwise(b, XEJIT_CLIP, x, -1, 3), XEJIT_F32, count);
    store(500, xejit_build_eltwise(b, XEJIT_RELU, x, 0, 0), XEJIT_F32, count);
    run(0);
    for (int i = 0; i < count; i++) {
        float v = memory.floats[i];
        ck_assert_float_eq_tol(memory.floats[OUTPUT + i], sinf(v), 1e-6);
        ck_assert_float_eq_tol(memory.floats[OUTPUT + 100 + i], atan2f(v, 2), 1e-6);
        ck_assert_float_eq(memory.floats[OUTPUT + 200 + i], v * v + 2);
        ck_assert_int_eq(memory.integers[OUTPUT + 300 + i], v < 0);
        ck_assert_float_eq(memory.floats[OUTPUT + 400 + i], fminf(fmaxf(v, -1), 3));
        ck_assert_float_eq(memory.floats[OUTPUT + 500 + i], fmaxf(v, 0));
    }
}
END_TEST

/* The value and its result take half of the registers. */
START_TEST(a_long_value_needs_few_temporaries)
{
    int count = test_hw_is("xehpg") ? 256 : 512;
    xejit_value x = xejit_build_convert(b, xejit_build_lanes(b, count), XEJIT_F32);
    xejit_value roots = xejit_build_binary(b, XEJIT_FN_POW, x, xejit_build_scalar(b, 0, XEJIT_F32));
    store(0, xejit_build_compute(b, roots, XEJIT_OVER, xejit_build_scalar(b, 0, XEJIT_F32)), XEJIT_F32,
          count);
    run(0x3F000000);
    for (int i = 0; i < count; i++)
        ck_assert_float_eq_tol(memory.floats[OUTPUT + i], 2 * sqrtf((float)i), 1e-4);
}
END_TEST

START_TEST(a_result_outlasts_a_change_to_its_variable)
{
    xejit_value x = xejit_build_variable(b, XEJIT_S32, 4);
    xejit_build_assign(b, x, xejit_build_lanes(b, 4));
    xejit_value results[] = {with(x, XEJIT_PLUS, 0), xejit_build_convert(b, x, XEJIT_S32),
                             xejit_build_bitcast(b, x, XEJIT_U32),
                             xejit_build_reduce_threads(b, XEJIT_REDUCE_SUM, x),
                             xejit_build_select(b, xejit_build_int(b, 1), x, xejit_build_int(b, 0))};
    xejit_build_assign(b, x, xejit_build_int(b, -1));
    for (int i = 0; i < 5; i++)
        store(4 * i, results[i], XEJIT_S32, 4);
    run(0);
    for (int i = 0; i < 20; i++)
        ck_assert_int_eq(memory.integers[OUTPUT + i], i % 4);
}
END_TEST

START_TEST(least_prefers_a_number_and_shifts_wrap)
{
    memory.floats[0] = NAN;
    xejit_value nan = load(0, XEJIT_F32, 1), distance = xejit_build_scalar(b, 0, XEJIT_S32);
    store(0, xejit_build_compute(b, nan, XEJIT_LEAST, xejit_build_float(b, 2)), XEJIT_F32, 1);
    store(1, xejit_build_compute(b, xejit_build_int(b, 3), XEJIT_SHIFT_LEFT, distance), XEJIT_S32, 1);
    store(2,
          xejit_build_compute(b, xejit_build_int64(b, 3), XEJIT_SHIFT_LEFT,
                              xejit_build_convert(b, distance, XEJIT_S64)),
          XEJIT_S64, 1);
    run(97);
    ck_assert_float_eq(memory.floats[OUTPUT], 2);
    ck_assert_int_eq(memory.integers[OUTPUT + 1], 6);
    ck_assert_int_eq(memory.longs[OUTPUT / 2 + 1], INT64_C(3) << 33);
}
END_TEST

START_TEST(conversions_round_and_saturate)
{
    memcpy(memory.longs, (int64_t[]){INT64_MIN, -5, 300, INT64_MAX}, 32);
    memcpy(&memory.floats[8], (float[]){-1e30F, -2.5F, 3.5F, 0x1p40F}, 16);
    xejit_value wide = load(0, XEJIT_S64, 4), real = load(8, XEJIT_F32, 4);
    store(0, xejit_build_convert(b, wide, XEJIT_S32), XEJIT_S32, 4);
    store(4, xejit_build_convert(b, wide, XEJIT_U32), XEJIT_U32, 4);
    store(8, xejit_build_convert(b, xejit_build_convert(b, wide, XEJIT_S8), XEJIT_S64), XEJIT_S64, 4);
    store(16, xejit_build_convert(b, real, XEJIT_S64), XEJIT_S64, 4);
    store(24, xejit_build_convert(b, real, XEJIT_S32), XEJIT_S32, 4);
    store(28, xejit_build_convert(b, xejit_build_bitcast(b, wide, XEJIT_U64), XEJIT_S64), XEJIT_S64, 4);
    run(0);
    const int32_t *out = &memory.integers[OUTPUT];
    ck_assert_mem_eq(out, ((int32_t[]){INT32_MIN, -5, 300, INT32_MAX}), 16);
    ck_assert_mem_eq(out + 4, ((uint32_t[]){0, 0, 300, UINT32_MAX}), 16);
    ck_assert_mem_eq(out + 8, ((int64_t[]){-128, -5, 127, 127}), 32);
    ck_assert_mem_eq(out + 16, ((int64_t[]){INT64_MIN, -2, 4, INT64_C(1) << 40}), 32);
    ck_assert_mem_eq(out + 24, ((int32_t[]){INT32_MIN, -2, 4, INT32_MAX}), 16);
    ck_assert_mem_eq(out + 28, ((int64_t[]){INT64_MAX, INT64_MAX, 300, INT64_MAX}), 32);
}
END_TEST

START_TEST(bitcast_keeps_the_bytes)
{
    for (int i = 0; i < 32; i++)
        memory.bytes[i] = (int8_t)(i + 1);
    xejit_value bytes = xejit_build_bitcast(b, load(0, XEJIT_S64, 4), XEJIT_U8);
    store(0, xejit_build_bitcast(b, xejit_build_slice(b, bytes, 3, 12), XEJIT_F32), XEJIT_F32, 3);
    store(3, with(xejit_build_bitcast(b, xejit_build_float(b, 1), XEJIT_S32), XEJIT_PLUS, 1), XEJIT_S32, 1);
    run(0);
    ck_assert_mem_eq(&memory.integers[OUTPUT], &memory.bytes[3], 12);
    ck_assert_int_eq(memory.integers[OUTPUT + 3], 0x3F800001);
}
END_TEST

START_TEST(a_masked_load_gives_its_fill)
{
    for (int i = 0; i < 32; i++)
        memory.integers[i] = i;
    xejit_value lanes = xejit_build_lanes(b, 32), limit = xejit_build_scalar(b, 0, XEJIT_S32);
    xejit_value is_kept = xejit_build_compute(b, lanes, XEJIT_BELOW, limit),
                words = at(with(lanes, XEJIT_TIMES, 4));
    xejit_value byte = xejit_build_convert(b, xejit_build_int(b, -7), XEJIT_S8);
    store(0, xejit_build_load_or(b, XEJIT_GLOBAL, words, 32, is_kept, with(lanes, XEJIT_TIMES, -1)),
          XEJIT_S32, 32);
    store(32, xejit_build_load_or(b, XEJIT_GLOBAL, words, 32, is_kept, byte), XEJIT_S8, 32);
    store(64,
          xejit_build_load_or(b, XEJIT_GLOBAL, at(with(lanes, XEJIT_TIMES, 8)), 32, is_kept,
                              xejit_build_int64(b, INT64_MIN)),
          XEJIT_S64, 32);
    for (int holds = 0; holds < 2; holds++)
        store(128 + 32 * holds,
              xejit_build_load_or(b, XEJIT_GLOBAL, xejit_build_pointer(b, 0), 32,
                                  with(limit, XEJIT_EQUAL, 21 * holds), xejit_build_int(b, 99)),
              XEJIT_S32, 32);
    run(21);
    for (int i = 0; i < 32; i++) {
        ck_assert_int_eq(memory.integers[OUTPUT + i], i < 21 ? i : -i);
        ck_assert_int_eq(memory.bytes[4 * (OUTPUT + 32) + i], i < 21 ? i : -7);
        ck_assert_int_eq(memory.longs[OUTPUT / 2 + 32 + i], i < 21 ? memory.longs[i] : INT64_MIN);
        ck_assert_int_eq(memory.integers[OUTPUT + 128 + i], 99);
        ck_assert_int_eq(memory.integers[OUTPUT + 160 + i], i);
    }
}
END_TEST

/* The base lies 12 GiB before the buffer, by steps of s32, so the offsets' high halves must bring it back. */
START_TEST(offsets_have_64_bits)
{
    const int64_t far = INT64_C(12) << 30;
    for (int i = 0; i < 16; i++) {
        memory.longs[i] = far + INT64_C(4) * (100 + 15 - i);
        memory.integers[100 + i] = i;
    }
    xejit_value base = xejit_build_pointer(b, 0);
    xejit_value offsets = xejit_build_load(b, XEJIT_GLOBAL, base, XEJIT_S64, 16, unmasked);
    for (int i = 0; i < 6; i++)
        base = with(base, XEJIT_PLUS, INT32_MIN);
    xejit_value gathered = xejit_build_load(
        b, XEJIT_GLOBAL, xejit_build_compute(b, base, XEJIT_PLUS, offsets), XEJIT_S32, 16, unmasked);
    xejit_value offset =
        xejit_build_compute(b, xejit_build_scalar(b, 2, XEJIT_S64), XEJIT_TIMES, xejit_build_int64(b, 4));
    xejit_build_store(b, XEJIT_GLOBAL, xejit_build_compute(b, base, XEJIT_PLUS, offset), gathered, unmasked);
    run_with(0, far / 4 + OUTPUT);
    for (int i = 0; i < 16; i++)
        ck_assert_int_eq(memory.integers[OUTPUT + i], 15 - i);
}
END_TEST

/* ---- Reductions ---- */

static const xejit_reduction reductions[] = {XEJIT_REDUCE_SUM, XEJIT_REDUCE_MIN, XEJIT_REDUCE_MAX,
                                             XEJIT_REDUCE_PRODUCT, XEJIT_REDUCE_ANY};

/* Of `count` elements that lie `step` apart. */
static int32_t reduced(xejit_reduction reduction, const int32_t *values, int count, int step)
{
    int32_t total = reduction == XEJIT_REDUCE_ANY ? *values != 0 : *values;
    for (int i = 1; i < count; i++) {
        int32_t value = *(values += step);
        switch (reduction) {
        case XEJIT_REDUCE_SUM: total += value; break;
        case XEJIT_REDUCE_MIN: total = value < total ? value : total; break;
        case XEJIT_REDUCE_MAX: total = value > total ? value : total; break;
        case XEJIT_REDUCE_PRODUCT: total = (int32_t)((uint32_t)total * (uint32_t)value); break;
        default: total |= value != 0;
        }
    }
    return total;
}

/* Odd, so that no product wraps to 0, and small, so that f32 sums are exact. */
static void fill_with_odd_numbers(int count)
{
    for (int i = 0; i < count; i++)
        memory.integers[i] = scrambled(i) % 1000 | 1;
}

START_TEST(lanes_reduce_at_any_count)
{
    int count = counts[_i];
    fill_with_odd_numbers(count + 1);
    xejit_value x = xejit_build_slice(b, load(0, XEJIT_S32, count + 1), 1, count);
    xejit_value real = xejit_build_convert(b, x, XEJIT_F32);
    xejit_value wide = xejit_build_compute(b, xejit_build_convert(b, x, XEJIT_S64), XEJIT_TIMES,
                                           xejit_build_int64(b, 5000000001));
    for (int i = 0; i < 5; i++)
        store(i, xejit_build_reduce(b, reductions[i], x), XEJIT_S32, 1);
    for (int i = 0; i < 3; i++) {
        store(5 + i, xejit_build_reduce(b, reductions[i], real), XEJIT_F32, 1);
        store(8 + 2 * i, xejit_build_reduce(b, reductions[i], wide), XEJIT_S64, 1);
    }
    for (int i = 0; i < 2; i++)
        store(14 + i,
              xejit_build_reduce(b, XEJIT_REDUCE_ANY,
                                 with(xejit_build_lanes(b, count), XEJIT_EQUAL, count - i)),
              XEJIT_S32, 1);
    run(0);
    for (int i = 0; i < 5; i++) {
        int32_t expected = reduced(reductions[i], &memory.integers[1], count, 1);
        ck_assert_int_eq(memory.integers[OUTPUT + i], expected);
        ck_assert(i >= 3 || memory.floats[OUTPUT + 5 + i] == (float)expected);
        ck_assert(i >= 3 || memory.longs[OUTPUT / 2 + 4 + i] == expected * 5000000001);
    }
    ck_assert_mem_eq(&memory.integers[OUTPUT + 14], ((int32_t[]){0, 1}), 8);
}
END_TEST

static const struct {
    int threads, count;
} groups[] = {{1, 2}, {2, 1}, {3, 5}, {7, 1}, {8, 16}, {12, 3}, {5, 40}, {32, 2}};

/* In a loop, and beside the kernel's own SLM, which must keep what it holds. */
START_TEST(threads_reduce_in_any_number)
{
    int threads = groups[_i].threads, count = groups[_i].count, all = threads * count;
    start_for(test_hw(), threads);
    fill_with_odd_numbers(all);
    xejit_value thread = xejit_build_index(b, XEJIT_THREAD), own = with(thread, XEJIT_TIMES, 4 * count);
    xejit_value slot = with(thread, XEJIT_TIMES, 32), x = load_at(own, XEJIT_S32, count);
    xejit_value sums = xejit_build_variable(b, XEJIT_F32, count), output = with(own, XEJIT_PLUS, 4 * OUTPUT);
    xejit_build_store(b, XEJIT_SLM, slot, thread, unmasked);
    for (int i = 0; i < 5; i++)
        store_at(with(output, XEJIT_PLUS, 4 * all * i), xejit_build_reduce_threads(b, reductions[i], x),
                 XEJIT_S32, count);
    xejit_value turn = xejit_build_loop(b, xejit_build_int(b, 1), xejit_build_int(b, 4), 1);
    xejit_value part = xejit_build_convert(b, xejit_build_compute(b, x, XEJIT_TIMES, turn), XEJIT_F32);
    xejit_build_assign(
        b, sums,
        xejit_build_compute(b, sums, XEJIT_PLUS, xejit_build_reduce_threads(b, XEJIT_REDUCE_SUM, part)));
    xejit_build_end(b);
    store_at(with(output, XEJIT_PLUS, 4 * all * 5), sums, XEJIT_F32, count);
    xejit_value least = xejit_build_reduce_threads(b, XEJIT_REDUCE_MIN, xejit_build_convert(b, x, XEJIT_S64));
    store_at(with(output, XEJIT_PLUS, 4 * all * 6), xejit_build_convert(b, least, XEJIT_S32), XEJIT_S32,
             count);
    xejit_value kept = xejit_build_load(b, XEJIT_SLM, slot, XEJIT_S32, 1, unmasked);
    xejit_value members = xejit_build_reduce_threads(b, XEJIT_REDUCE_SUM, xejit_build_int(b, 100));
    store_at(with(output, XEJIT_PLUS, 4 * all * 7), xejit_build_compute(b, kept, XEJIT_PLUS, members),
             XEJIT_S32, 1);
    run(0);
    for (int i = 0; i < all; i++) {
        const int32_t *column = &memory.integers[i % count], *out = &memory.integers[OUTPUT + i];
        for (int kind = 0; kind < 5; kind++, out += all)
            ck_assert_int_eq(*out, reduced(reductions[kind], column, threads, count));
        ck_assert_float_eq(memory.floats[OUTPUT + 5 * all + i],
                           6 * (float)reduced(XEJIT_REDUCE_SUM, column, threads, count));
        ck_assert_int_eq(memory.integers[OUTPUT + 6 * all + i],
                         reduced(XEJIT_REDUCE_MIN, column, threads, count));
        ck_assert_int_eq(memory.integers[OUTPUT + 7 * all + i - i % count], i / count + 100 * threads);
    }
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("arithmetic");
    tcase_add_checked_fixture(tests, start_alone, stop);
    tcase_add_loop_test(tests, select_chooses_by_element, 0, COUNTS);
    tcase_add_loop_test(tests, integers_divide_as_in_c, 0, COUNTS);
    tcase_add_loop_test(tests, functions_take_any_count, 0, COUNTS);
    tcase_add_test(tests, a_long_value_needs_few_temporaries);
    tcase_add_test(tests, a_result_outlasts_a_change_to_its_variable);
    tcase_add_test(tests, least_prefers_a_number_and_shifts_wrap);
    tcase_add_test(tests, conversions_round_and_saturate);
    tcase_add_test(tests, bitcast_keeps_the_bytes);
    tcase_add_test(tests, a_masked_load_gives_its_fill);
    tcase_add_test(tests, offsets_have_64_bits);
    tcase_add_loop_test(tests, lanes_reduce_at_any_count, 0, COUNTS);
    tcase_add_loop_test(tests, threads_reduce_in_any_number, 0, sizeof groups / sizeof *groups);
    return run_test_case("builder-arithmetic", tests);
}
