/* The expansions of f32 functions, against libm in double, with the math unit put off by a few ulp. */
#include <math.h>

#include "bounds.h"
#include "formula.h"

/* Constants and bitcasts take no instruction. */
static int count_nodes(const Formula *formula, Dims dims)
{
    int count = 0;
    for (int i = 0; i < formula->step_count; i++) {
        const Node *node = node_of(formula->graph, formula->steps[i]);
        count += node->op != NODE_BITCAST && node->op != NODE_LOAD && (node->dims & dims) == dims;
    }
    return count;
}

/* Operand `fixed`, unless it is -1, is built as `constant`. Returns the number of nodes. */
static int check_bound(const Bound *bound, int fixed, float constant, int trials)
{
    Random random = {bound->function};
    Formula formula;
    Value operands[3] = {0};
    begin_formula(&formula);
    for (int i = 0; i < functions[bound->function].operand_count; i++)
        operands[i] = add_input(&formula, XEJIT_F32);
    if (fixed >= 0)
        operands[fixed] = build_float(formula.graph, constant);
    end_formula(&formula, build_map(formula.graph, bound->function, operands[0], operands[1], operands[2]));
    for (int trial = 0; trial < trials; trial++) {
        int64_t x[3];
        int rough_ulps[ROUGH_PATTERN];
        draw_rough_ulps(&random, bound->is_exact ? MAX_ROUGH_ULPS_WHEN_EXACT : MAX_ROUGH_ULPS, rough_ulps);
        draw_operands(&random, bound->function, trial, x);
        if (fixed == 1 && trial % 4 == 3)
            x[0] = bits_from_float(constant * float_from_bits(x[0] & ~0xFFF));
        if (fixed >= 0)
            x[fixed] = bits_from_float(constant);
        int64_t got = run_formula(&formula, x, rough_ulps);
        double error = error_in_ulps(bound, x, got);
        if (!(error <= bound->ulps))
            ck_abort_msg("%s(%a, %a), with constant operand %d, is %a: off by %g ulp, where %g is the bound",
                         functions[bound->function].name, float_from_bits(x[0]), float_from_bits(x[1]), fixed,
                         float_from_bits(got), error, bound->ulps);
    }
    int nodes = count_nodes(&formula, 0);
    release_formula(&formula);
    return nodes;
}

START_TEST(every_function_keeps_its_bound_and_its_size)
{
    for (int function = 0; function < XEJIT_FN_WHERE; function++)
        if (functions[function].types >> XEJIT_F32 & 1) {
            const Bound *bound = bound_of(function);
            ck_assert_msg(bound, "%s has no bound", functions[function].name);
            int nodes = check_bound(bound, -1, 0, 30000);
            ck_assert_msg(nodes == bound->nodes, "%s takes %d nodes: expected %d", functions[function].name,
                          nodes, bound->nodes);
        }
}
END_TEST

START_TEST(constant_operands_keep_the_bounds)
{
    static const float constants[] = {
        0,     0.1F,     0.5F,           1,         1.5F,     2,        3,  4, 5, 255,
        10000, 0x1p-64F, 0x1.fffffep63F, 0x1p-140F, 0x1p127F, INFINITY, NAN};
    static const xejit_function chosen[] = {XEJIT_FN_DIV,       XEJIT_FN_FLOOR_DIV, XEJIT_FN_TRUNC_DIV,
                                            XEJIT_FN_REMAINDER, XEJIT_FN_FMOD,      XEJIT_FN_POW,
                                            XEJIT_FN_ATAN2,     XEJIT_FN_MIN,       XEJIT_FN_MAX};
    for (size_t i = 0; i < COUNT_OF(chosen); i++)
        for (size_t j = 0; j < 2 * COUNT_OF(constants); j++)
            check_bound(bound_of(chosen[i]), _i, j % 2 ? -constants[j / 2] : constants[j / 2], 3000);
}
END_TEST

START_TEST(constant_operands_take_short_cuts)
{
    ck_assert_int_eq(check_bound(bound_of(XEJIT_FN_DIV), 1, 8, 1), 1);
    ck_assert_int_eq(check_bound(bound_of(XEJIT_FN_DIV), 1, 3, 1), 8);
    ck_assert_int_eq(check_bound(bound_of(XEJIT_FN_POW), 1, 2, 1), 1);
    ck_assert_int_eq(check_bound(bound_of(XEJIT_FN_POW), 1, 0.5F, 1), 16);
    ck_assert_int_eq(check_bound(bound_of(XEJIT_FN_FMOD), 1, 1, 1), 6);
    ck_assert_int_eq(check_bound(bound_of(XEJIT_FN_MAX), 1, 0, 1), 3);
}
END_TEST

START_TEST(a_shared_divisor_is_inverted_once)
{
    Formula formula;
    begin_formula(&formula);
    Graph *graph = formula.graph;
    graph->dim_count = 1;
    graph->dimensions[0] = (Dimension){16, PLACE_COLUMNS};
    Value row = build_load(graph, add_view(graph, XEJIT_F32, 1), NULL, 0);
    end_formula(&formula, build_binary(graph, XEJIT_FN_DIV, row, add_input(&formula, XEJIT_F32)));
    ck_assert_int_eq(count_nodes(&formula, 1), 8);
    release_formula(&formula);
}
END_TEST

START_TEST(normal_numbers_follow_box_and_muller)
{
    Random random = {1};
    Formula formula;
    begin_formula(&formula);
    Value seed = add_input(&formula, XEJIT_S64), counter = add_input(&formula, XEJIT_S64);
    end_formula(&formula, build_binary(formula.graph, XEJIT_FN_RANDOM_NORMAL, seed, counter));
    for (int trial = 0; trial < 30000; trial++) {
        int64_t x[2] = {draw_integer(&random, XEJIT_S64), trial};
        int rough_ulps[ROUGH_PATTERN];
        draw_rough_ulps(&random, MAX_ROUGH_ULPS, rough_ulps);
        float got = float_from_bits(run_formula(&formula, x, rough_ulps));
        float expected = float_from_bits(evaluate_map(XEJIT_FN_RANDOM_NORMAL, XEJIT_S64, x[0], x[1], 0));
        if (!is_near_normal_number(got, expected))
            ck_abort_msg("counter %d gives %a: expected %a", trial, got, expected);
    }
    release_formula(&formula);
}
END_TEST

TCase *float_tests(void)
{
    TCase *tests = tcase_create("floats");
    tcase_add_test(tests, every_function_keeps_its_bound_and_its_size);
    tcase_add_loop_test(tests, constant_operands_keep_the_bounds, 0, 2);
    tcase_add_test(tests, constant_operands_take_short_cuts);
    tcase_add_test(tests, a_shared_divisor_is_inverted_once);
    tcase_add_test(tests, normal_numbers_follow_box_and_muller);
    return tests;
}
