#include "ir/scalar.h"
#include "support/check_main.h"
#include "support/random.h"

enum { LEAVES = 5 };

static Job job;
static ScalarPool pool;
static Scalar leaves[LEAVES]; /* two parameters, a thread's value, and two loop variables */

static void set_up(void)
{
    pool = (ScalarPool){.job = &job};
    for (int i = 0; i < LEAVES; i++)
        leaves[i] = i < 2 ? scalar_leaf(&pool, SCALAR_PARAMETER, i, LEVEL_LAUNCH, 0)
                          : scalar_leaf(&pool, SCALAR_VARIABLE, i, i == 2 ? LEVEL_THREAD : LEVEL_LOOP, 0);
}

static void tear_down(void)
{
    job_release(&job);
}

/* As the machine does it: 64 bits on the host, 32 on the GPU. */
static int64_t evaluate(Scalar x, const int64_t *values)
{
    if (!x.node)
        return x.value;
    if (x.node->op == SCALAR_PARAMETER || x.node->op == SCALAR_VARIABLE)
        return values[x.node->left.value];
    int64_t value =
        evaluate_scalar_op(x.node->op, evaluate(x.node->left, values), evaluate(x.node->right, values));
    return level_of(x) > LEVEL_LAUNCH ? (int32_t)value : value;
}

START_TEST(division_by_multiplication_is_exact_to_the_limits)
{
    Scalar divided = quotient(leaves[2], leaves[0]), rest = modulo(leaves[2], leaves[0]);
    Random random = {1};
    for (int i = 0; i < 20000; i++) {
        int edges[] = {1, 2, 3, 7, 641, 65535, 65536, 65537, (1 << 30) + 1, INT32_MAX - 1, INT32_MAX};
        int64_t divisor =
            i % 2 ? edges[random_below(&random, 11)] : 1 + random_below(&random, 1 << (i / 2 % 31));
        int64_t top = INT32_MAX / divisor * divisor;
        int64_t dividends[] = {
            0, divisor - 1, divisor, top - 1, top, INT32_MAX, random_below(&random, INT32_MAX)};
        for (int j = 0; j < 7; j++) {
            int64_t values[LEAVES] = {divisor, 0, dividends[j]};
            if (evaluate(divided, values) != dividends[j] / divisor ||
                evaluate(rest, values) != dividends[j] % divisor)
                ck_abort_msg("%ld / %ld", dividends[j], divisor);
        }
    }
}
END_TEST

START_TEST(the_host_rounds_negative_quotients_down)
{
    ck_assert_int_eq(quotient(constant(-7), constant(3)).value, -3);
    ck_assert_int_eq(modulo(constant(-7), constant(3)).value, 2);
    ck_assert_int_eq(modulo(constant(-7), constant(4)).value, 1);
}
END_TEST

static Scalar random_expression(Random *random, int depth, const int64_t *values, int64_t *value)
{
    if (depth == 0) {
        int which = random_below(random, LEAVES + 2);
        *value = which < LEAVES ? values[which] : RANDOM_OF(random, -1, 0, 1, 2, 4, 6);
        return which < LEAVES ? leaves[which] : constant(*value);
    }
    int64_t a, b;
    Scalar left = random_expression(random, depth - 1, values, &a);
    Scalar right = random_expression(random, random_below(random, depth), values, &b);
    switch (random_below(random, 6)) {
    case 0: *value = a * b; return times(left, right);
    case 1: *value = a - b; return minus(left, right);
    case 2: *value = a < b ? a : b; return smaller(left, right);
    default: *value = a + b; return plus(left, right);
    }
}

START_TEST(folding_keeps_values_divisors_and_slopes)
{
    Random random = {2};
    int sloped = 0;
    for (int i = 0; i < 3000; i++) {
        int64_t values[LEAVES], expected;
        for (int j = 0; j < LEAVES; j++)
            values[j] = random_below(&random, 9) - 3;
        Scalar x = random_expression(&random, 3, values, &expected);
        ck_assert_int_eq(evaluate(x, values), expected);
        ck_assert(!is_multiple(x, 4) || expected % 4 == 0);
        Scalar fixed = substitute(x, leaves + 3, (Scalar[]){constant(values[3]), constant(values[4])}, 2);
        ck_assert_int_lt(level_of(fixed), LEVEL_LOOP);
        ck_assert_int_eq(evaluate(fixed, values), expected);
        if (level_of(x) == LEVEL_LOOP && is_affine(x)) {
            int64_t step = evaluate(slope(x, leaves[3]), values);
            values[3]++;
            ck_assert_int_eq(evaluate(x, values) - expected, step);
            sloped++;
        }
    }
    ck_assert_int_gt(sloped, 500);
}
END_TEST

START_TEST(launch_level_terms_are_gathered_for_the_host)
{
    Scalar x = plus(plus(plus(leaves[0], leaves[2]), constant(3)), leaves[1]);
    ck_assert_ptr_eq(x.node->left.node, leaves[2].node);
    ck_assert_int_eq(level_of(x.node->right), LEVEL_LAUNCH);
    ck_assert_ptr_eq(times(leaves[2], leaves[0]).node, times(leaves[0], leaves[2]).node);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("scalar");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, division_by_multiplication_is_exact_to_the_limits);
    tcase_add_test(tests, the_host_rounds_negative_quotients_down);
    tcase_add_test(tests, folding_keeps_values_divisors_and_slopes);
    tcase_add_test(tests, launch_level_terms_are_gathered_for_the_host);
    return run_test_case("scalar", tests);
}
