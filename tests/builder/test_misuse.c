/* Every error is in the API's own words, and no call reaches one of the emitter's. */
#include "harness.h"

static xejit_value vector(xejit_type type, int count)
{
    return xejit_build_variable(b, type, count);
}

static xejit_status finish(void)
{
    const void *zebin;
    size_t bytes;
    return xejit_builder_finish(b, &zebin, &bytes, NULL);
}

/* A later call must not hide it. */
static void expect_error(const char *words)
{
    xejit_build_int(b, 0);
    ck_assert_int_eq(finish(), XEJIT_INVALID_ARGUMENT);
    ck_assert_msg(strstr(xejit_last_error(), words), "%s", xejit_last_error());
}

enum { MISUSES = 51, MISUSES_OF_BLOCKS = 12, MISUSES_OF_XEHPG = 7 };

static const char *misuse(int which)
{
    xejit_value one = xejit_build_int(b, 1), real = xejit_build_float(b, 1),
                pointer = xejit_build_pointer(b, 0);
    xejit_value lanes = xejit_build_lanes(b, 4), halves = vector(XEJIT_F16, 16);
    switch (which) {
    case 0: xejit_build_pointer(b, 1); return "xejit_build_pointer: there is no pointer 1: the shape has 1";
    case 1: xejit_build_scalar(b, 4, XEJIT_S32); return "there is no scalar 4: the shape has 4";
    case 2: xejit_build_scalar(b, 0, XEJIT_F16); return "a scalar cannot be f16";
    case 3:
        xejit_build_scalar(b, 1, XEJIT_S64);
        return "takes an even position and the next: this is position 1 of 4";
    case 4: xejit_build_index(b, (xejit_index)4); return "there is no index 4: expected XEJIT_GROUP_X";
    case 5: vector(XEJIT_BOOL, 1); return "the type is bool: expected f32, bf16";
    case 6: vector((xejit_type)99, 1); return "there is no type 99: expected f32, bf16";
    case 7: vector(XEJIT_F32, 16 * 200); return "registers and has 128";
    case 8: xejit_build_assign(b, one, one); return "the target must be a variable";
    case 9:
        xejit_build_assign(b, vector(XEJIT_F32, 4), one);
        return "the value is a single s32 and the variable 4 f32";
    case 10: xejit_build_slice(b, one, 1, 1); return "1 elements from 1 on are no slice of a single s32";
    case 11: xejit_build_convert(b, (xejit_value){99}, XEJIT_F32); return "no value of this builder";
    case 12: xejit_build_convert(b, pointer, XEJIT_S64); return "an address cannot be converted";
    case 13: xejit_build_bitcast(b, pointer, XEJIT_S64); return "an address has no bits to read";
    case 14: xejit_build_bitcast(b, vector(XEJIT_F16, 3), XEJIT_S32); return "the value is 3 f16, of 6 bytes";
    case 15:
        xejit_build_compute(b, one, XEJIT_PLUS, real);
        return "XEJIT_PLUS was given s32 and f32: convert one";
    case 16:
        xejit_build_compute(b, real, XEJIT_AND, real);
        return "XEJIT_AND takes s32, u32, s64 or u64, not f32";
    case 17:
        with(vector(XEJIT_BF16, 2), XEJIT_OVER, 1);
        return "XEJIT_OVER takes f32, s32, u32, s64 or u64, not bf16";
    case 18: with(pointer, XEJIT_TIMES, 2); return "XEJIT_TIMES was given an address and s32";
    case 19: with(one, (xejit_operator)13, 1); return "there is no operator 13: expected XEJIT_PLUS";
    case 20:
        xejit_build_compute(b, lanes, XEJIT_OR, vector(XEJIT_S32, 3));
        return "XEJIT_OR was given 4 elements and 3";
    case 21: xejit_build_unary(b, XEJIT_FN_SQRT, one); return "sqrt takes f32, not s32: convert it first";
    case 22: xejit_build_unary(b, XEJIT_FN_POW, real); return "pow needs xejit_build_binary";
    case 23: xejit_build_unary(b, XEJIT_FN_COUNT, real); return "expected an XEJIT_FN_ constant";
    case 24: xejit_build_select(b, real, one, one); return "the condition is f32: expected s32";
    case 25: xejit_build_select(b, one, one, real); return "select was given s32 and f32";
    case 26: xejit_build_eltwise(b, XEJIT_TANH, one, 0, 0); return "tanh takes f32, not s32";
    case 27:
        xejit_build_eltwise(b, (xejit_eltwise)20, real, 0, 0);
        return "there is no function 20: expected XEJIT_RELU";
    case 28: xejit_build_reduce(b, XEJIT_REDUCE_MEAN, real); return "mean is only for fused kernels";
    case 29: xejit_build_reduce(b, XEJIT_REDUCE_COUNT, real); return "there is no reduction 9";
    case 30: xejit_build_reduce(b, XEJIT_REDUCE_ANY, real); return "any takes s32 conditions, not f32";
    case 31:
        xejit_build_reduce(b, XEJIT_REDUCE_PRODUCT, vector(XEJIT_S64, 2));
        return "product takes f32, s32 or u32, not s64";
    case 32:
        xejit_build_reduce(b, XEJIT_REDUCE_SUM, pointer);
        return "sum takes f32, s32, u32, s64 or u64, not an address";
    case 33:
        xejit_build_reduce_threads(b, XEJIT_REDUCE_SUM, vector(XEJIT_F32, 8192));
        return "8192 f32 from each of 4 threads bring the kernel's SLM to 132096 bytes";
    case 34:
        xejit_build_mma(b, vector(XEJIT_F32, 16), real, real);
        return "a is f32 and b is f32: expected 8-bit integers";
    case 35: xejit_build_mma(b, real, halves, halves); return "the sums must be a variable";
    case 36:
        xejit_build_mma(b, vector(XEJIT_S32, 16), halves, halves);
        return "the sums are s32: expected f32 for products of f16";
    case 37:
        xejit_build_mma(b, vector(XEJIT_F32, 5), halves, halves);
        return "there are 5 sums: expected 1 to 8 whole rows";
    case 38:
        xejit_build_mma(b, xejit_build_slice(b, vector(XEJIT_F32, 32), 3, 16), halves, halves);
        return "the sums start at element 3 of their variable";
    case 39:
        xejit_build_load(b, XEJIT_SLM, pointer, XEJIT_F32, 4, unmasked);
        return "the address is a single address: global memory takes";
    case 40:
        xejit_build_load(b, (xejit_space)3, pointer, XEJIT_F32, 4, unmasked);
        return "there is no space 3: expected XEJIT_GLOBAL";
    case 41:
        xejit_build_load(b, XEJIT_SLM, lanes, XEJIT_F32, 8, unmasked);
        return "8 elements at 4 addresses: expected one address";
    case 42:
        xejit_build_load(b, XEJIT_SLM, one, XEJIT_F32, 3, unmasked);
        return "3 elements at one address: expected a power of two, up to 64";
    case 43:
        xejit_build_load(b, XEJIT_SLM, one, XEJIT_F32, 4, lanes);
        return "the mask is 4 s32: expected s32, with one element";
    case 44:
        xejit_build_load_or(b, XEJIT_SLM, one, 8, one, lanes);
        return "the fill is 4 s32: expected a single number, or 8";
    case 45:
        xejit_build_store(b, XEJIT_GLOBAL, pointer, pointer, unmasked);
        return "an address cannot be stored";
    case 46: xejit_build_if(b, lanes); return "the condition is 4 s32: expected a single s32";
    case 47: xejit_build_loop(b, one, real, 1); return "the end is a single f32: expected a single s32";
    case 48: xejit_build_if(b, one); return "1 loops or branches have no xejit_build_end";
    case 49: xejit_build_else(b); return "must be an xejit_build_if with no else yet";
    default:
        one = xejit_build_loop(b, one, one, 1);
        xejit_build_end(b);
        with(one, XEJIT_PLUS, 1);
        return "a loop or branch that has ended";
    }
}

START_TEST(misuse_names_the_rule)
{
    expect_error(misuse(_i));
}
END_TEST

START_TEST(a_wrong_block_names_the_rule)
{
    xejit_value one = xejit_build_int(b, 1);
    xejit_block_2d block = {xejit_build_pointer(b, 0), one,         one, one, XEJIT_F32, 8, 16, 1,
                            XEJIT_ROW_MAJOR,           XEJIT_GLOBAL};
    const char *words;
    switch (_i) {
    case 0:
        block.rows = 3;
        words = "the block has 3 rows, 16 columns and a count of 1: expected powers of two";
        break;
    case 1:
        block.rows = 64;
        words = "the block has 64 rows: expected at most 32";
        break;
    case 2:
        block.count = 4;
        words = "the block's count is 4: expected at most 2 for f32";
        break;
    case 3:
        block.count = 2;
        words = "the block has 16 columns: expected 1 to 8 for f32 and a count of 2";
        break;
    case 4:
        block.count = 2;
        block.columns = 1;
        words = "the block has 32 bytes: with a count above 1, expected at least 64";
        break;
    case 5:
        block.type = XEJIT_S64;
        words = "a 2D block cannot hold s64";
        break;
    case 6:
        block.space = XEJIT_SLM;
        words = "a 2D block cannot lie in XEJIT_SLM";
        break;
    case 7:
        block.order = (xejit_order)3;
        words = "there is no order 3: expected XEJIT_ROW_MAJOR";
        break;
    case 8:
        block.order = XEJIT_VNNI;
        words = "the block is 8 x 16 f32: XEJIT_VNNI takes 8 or 16 bits";
        break;
    case 9:
        block.base = one;
        words = "the base is a single s32: expected a single address";
        break;
    case 10:
        xejit_build_store_2d(b, &block, one, one, one);
        words = "the value is a single s32: expected the block's 128 f32";
        break;
    default:
        block.rows = 16;
        xejit_build_store_2d(b, &block, one, one, one);
        words = "at most 8 rows";
        break;
    }
    xejit_build_load_2d(b, &block, one, one);
    expect_error(test_hw_is("xehpg") ? "xehpg has no 2D messages" : words);
}
END_TEST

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

START_TEST(misuse_of_xehpg_names_the_rule)
{
    start_for("xehpg", THREADS);
    expect_error(misuse_of_xehpg(_i));
}
END_TEST

START_TEST(a_shape_names_what_it_lacks)
{
    xejit_kernel_shape shape = {NULL, "test", 128, 1, 0, 0, 0};
    stop();
    ck_assert_int_eq(xejit_builder_create(&shape, &b), XEJIT_INVALID_ARGUMENT);
    ck_assert_ptr_nonnull(strstr(xejit_last_error(), "the shape's hw is NULL"));
    shape.hw = test_hw();
    ck_assert_int_eq(xejit_builder_create(&shape, &b), XEJIT_SUCCESS);
    xejit_build_load(b, XEJIT_SLM, xejit_build_int(b, 0), XEJIT_F32, 4, unmasked);
    expect_error("xejit_build_load: the kernel has no SLM: set slm_bytes");
}
END_TEST

/* ---- Random calls ---- */

static uint64_t random_state;

static int below(int limit)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (int)((random_state >> 33) % (unsigned)limit);
}

static xejit_type any_type(void)
{
    static const xejit_type types[] = {XEJIT_F32, XEJIT_F32, XEJIT_S32, XEJIT_S32, XEJIT_BF16, XEJIT_F16,
                                       XEJIT_S8,  XEJIT_U8,  XEJIT_U32, XEJIT_S64, XEJIT_U64};
    return types[below(sizeof types / sizeof *types)];
}

/* A constant, or a slice that starts anywhere. */
static xejit_value any_value(xejit_type type, int count)
{
    int first = below(2) * below(20);
    switch (below(6)) {
    case 0: return xejit_build_convert(b, xejit_build_int(b, below(70) - 3), type);
    case 1: return xejit_build_slice(b, vector(type, first + 1), first, 1);
    default: return xejit_build_slice(b, vector(type, first + count), first, count);
    }
}

static void access_a_block(xejit_type type)
{
    xejit_value size = any_value(XEJIT_S32, 1);
    xejit_block_2d block = {at(size), size, size, size, type, .order = XEJIT_ROW_MAJOR};
    block.rows = 1 << below(6);
    block.columns = 1 << below(7);
    block.count = 1 << below(2) * below(3);
    block.order = (xejit_order)below(3);
    xejit_build_prefetch_2d(b, &block, size, size);
    xejit_build_load_2d(b, &block, size, size);
    if (below(2))
        xejit_build_store_2d(b, &block, size, size, any_value(type, block.rows * block.columns));
}

static void access_memory(xejit_type type, int count)
{
    xejit_space space = (xejit_space)below(3);
    int addresses = below(2) ? count : 1;
    xejit_value offset = any_value(space == XEJIT_SLM || below(2) ? XEJIT_S32 : XEJIT_S64, addresses);
    xejit_value address = space == XEJIT_SLM ? offset : at(offset);
    xejit_value mask = below(3) ? any_value(XEJIT_S32, addresses) : unmasked;
    xejit_build_load_or(b, space, address, count, mask, any_value(type, count));
    xejit_build_store(b, space, address, any_value(type, count), mask);
}

static void make_any_call(void)
{
    xejit_type type = any_type();
    int count = below(2) ? 1 << below(8) : 1 + below(100);
    xejit_value x = any_value(type, count), y = any_value(type, count);
    xejit_function function = (xejit_function)below(XEJIT_FN_COUNT);
    xejit_reduction reduction = (xejit_reduction)below(XEJIT_REDUCE_MEAN);
    switch (below(12)) {
    case 0: xejit_build_compute(b, x, (xejit_operator)below(XEJIT_SHIFT_RIGHT + 1), y); break;
    case 1: xejit_build_unary(b, function, x); break;
    case 2: xejit_build_binary(b, function, x, y); break;
    case 3: xejit_build_select(b, any_value(XEJIT_S32, count), x, y); break;
    case 4: xejit_build_convert(b, x, below(8) ? any_type() : XEJIT_TF32); break;
    case 5: xejit_build_bitcast(b, x, any_type()); break;
    case 6: xejit_build_reduce(b, reduction, x); break;
    case 7: xejit_build_reduce_threads(b, reduction, x); break;
    case 8: xejit_build_eltwise(b, (xejit_eltwise)below(XEJIT_HARDSIGMOID + 1), x, 2, 3); break;
    case 9: xejit_build_assign(b, x, y); break;
    case 10: access_memory(type, 1 << below(9)); break;
    default: access_a_block(type);
    }
}

START_TEST(no_call_gets_past_the_checks_to_the_emitter)
{
    enum { CALLS = 4000 };
    int built = 0;
    for (int seed = 0; seed < CALLS; seed++) {
        random_state = (uint64_t)seed * 0x9E3779B97F4A7C15U;
        start_for(test_hw(), 1 + below(32));
        make_any_call();
        xejit_status status = finish();
        ck_assert_msg(status == XEJIT_SUCCESS || status == XEJIT_INVALID_ARGUMENT, "seed %d: %s", seed,
                      xejit_last_error());
        built += status == XEJIT_SUCCESS;
    }
    ck_assert_int_gt(built, CALLS / 3);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("misuse");
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_loop_test(tests, misuse_names_the_rule, 0, MISUSES);
    tcase_add_loop_test(tests, a_wrong_block_names_the_rule, 0, MISUSES_OF_BLOCKS);
    tcase_add_loop_test(tests, misuse_of_xehpg_names_the_rule, 0, MISUSES_OF_XEHPG);
    tcase_add_test(tests, a_shape_names_what_it_lacks);
    tcase_add_test(tests, no_call_gets_past_the_checks_to_the_emitter);
    return run_test_case("builder-misuse", tests);
}
