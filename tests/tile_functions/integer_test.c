/* The expansions of integer functions, casts and random bits must be exact. */
#include "formula.h"

static const xejit_type value_types[] = {XEJIT_BOOL, XEJIT_S32, XEJIT_U32, XEJIT_S64, XEJIT_U64, XEJIT_F32};
enum { INTEGER_TYPE_COUNT = 5 };

/* What the expansions know of an operand, since each has short cuts of its own. */
typedef enum Form {
    FORM_ANY,
    FORM_FROM_S32,
    FORM_FROM_U32,
    FORM_NON_NEGATIVE,
    FORM_CONSTANT,
    FORM_COUNT
} Form;

typedef struct Input {
    Form form;
    xejit_type type, source;
    int64_t constant;
} Input;

static Value build_input(Formula *formula, Random *random, xejit_type type, Form form, Input *input)
{
    Graph *graph = formula->graph;
    xejit_type source = form == FORM_ANY ? type : form == FORM_FROM_U32 ? XEJIT_U32 : XEJIT_S32;
    *input = (Input){form, type, source, draw_integer(random, type)};
    Value value = add_input(formula, source);
    if (form == FORM_NON_NEGATIVE)
        value = build_binary(graph, XEJIT_FN_AND, value, build_int(graph, INT32_MAX));
    return form == FORM_CONSTANT ? build_constant(graph, type, input->constant)
                                 : build_cast(graph, value, type);
}

static int64_t operand_from(const Input *input, int64_t bits)
{
    if (input->form == FORM_CONSTANT)
        return input->constant;
    return evaluate_cast(input->source, input->type,
                         input->form == FORM_NON_NEGATIVE ? bits & INT32_MAX : bits);
}

static void check_function(Random *random, int function, xejit_type type, const Form forms[2], int trials)
{
    Formula formula;
    Input inputs[3] = {0};
    Value operands[3] = {0};
    int count = functions[function].operand_count;
    begin_formula(&formula);
    for (int i = 0; i < count; i++)
        operands[i] =
            build_input(&formula, random, count == 3 && i == 0 ? XEJIT_BOOL : type, forms[i % 2], &inputs[i]);
    end_formula(&formula, build_map(formula.graph, function, operands[0], operands[1], operands[2]));
    for (int trial = 0; trial < trials; trial++) {
        int64_t bits[3] = {0}, x[3] = {0};
        int rough_ulps[ROUGH_PATTERN];
        draw_rough_ulps(random, MAX_ROUGH_ULPS_WHEN_EXACT, rough_ulps);
        for (int i = count - 1; i >= 0; i--) {
            bits[i] = draw_integer(random, inputs[i].source);
            /* Beside a multiple of the divisor, a quotient is most easily off by one. */
            if (i == 0 && random_one_in(random, 4))
                bits[0] = wrap_to(inputs[0].source,
                                  (int64_t)((uint64_t)bits[0] * (uint64_t)x[1] - random_bits(random) % 2));
            x[i] = operand_from(&inputs[i], bits[i]);
        }
        int64_t got = run_formula(&formula, bits, rough_ulps);
        int64_t expected = evaluate_map(function, type, x[0], x[1], x[2]);
        if (got != expected)
            ck_abort_msg("%s %s of %lld and %lld, in forms %d and %d, is %lld: expected %lld",
                         element_type_names[type], functions[function].name, (long long)x[0], (long long)x[1],
                         forms[0], forms[1], (long long)got, (long long)expected);
    }
    release_formula(&formula);
}

START_TEST(every_integer_function_is_exact)
{
    Random random = {(uint64_t)_i};
    xejit_type type = value_types[_i];
    for (int function = 0; function < XEJIT_FN_RANDOM_NORMAL; function++) {
        if (!(functions[function].types >> type & 1))
            continue;
        check_function(&random, function, type, (Form[]){FORM_ANY, FORM_ANY}, 3000);
        for (int pairing = 1; pairing < FORM_COUNT * FORM_COUNT; pairing++) {
            Form forms[2] = {pairing / FORM_COUNT, pairing % FORM_COUNT};
            int constants = forms[0] == FORM_CONSTANT || forms[1] == FORM_CONSTANT ? 40 : 1;
            for (int i = 0; i < constants; i++)
                check_function(&random, function, type, forms, constants > 1 ? 20 : 200);
        }
    }
}
END_TEST

START_TEST(every_cast_is_exact)
{
    Random random = {(uint64_t)_i};
    xejit_type from = value_types[_i];
    for (xejit_type to = XEJIT_F32; (int)to < ELEMENT_TYPE_COUNT; to++)
        for (Form form = FORM_ANY; form < FORM_COUNT && is_tensor_type(to); form++) {
            Formula formula;
            Input input;
            begin_formula(&formula);
            end_formula(&formula,
                        build_cast(formula.graph, build_input(&formula, &random, from, form, &input), to));
            for (int trial = 0; trial < (form == FORM_ANY ? 5000 : 200); trial++) {
                int64_t bits = draw_for_cast(&random, input.source), x = operand_from(&input, bits);
                int64_t got = run_formula(&formula, &bits, NULL), expected = evaluate_cast(from, to, x);
                if (got != expected)
                    ck_abort_msg("%s %#llx as %s is %#llx: expected %#llx", element_type_names[from],
                                 (long long)x, element_type_names[to], (long long)got, (long long)expected);
            }
            release_formula(&formula);
        }
}
END_TEST

/* The one known answer of Random123 whose counter ends in two zero words. */
START_TEST(philox_gives_the_published_words)
{
    Formula formula;
    begin_formula(&formula);
    Value seed = add_input(&formula, XEJIT_S64), counter = add_input(&formula, XEJIT_S64);
    end_formula(&formula, build_binary(formula.graph, XEJIT_FN_RANDOM_BITS, seed, counter));
    ck_assert_uint_eq((uint64_t)run_formula(&formula, (int64_t[]){0, 0}, NULL), 0xE169C58D6627E8D5);
    release_formula(&formula);
}
END_TEST

START_TEST(index_arithmetic_in_s64_costs_what_it_does_in_s32)
{
    int steps[2];
    for (int is_wide = 0; is_wide < 2; is_wide++) {
        Formula formula;
        begin_formula(&formula);
        Graph *graph = formula.graph;
        xejit_type type = is_wide ? XEJIT_S64 : XEJIT_S32;
        Value x = build_cast(graph, add_input(&formula, XEJIT_S32), type);
        x = build_binary(graph, XEJIT_FN_FLOOR_DIV, x, build_constant(graph, type, 7));
        x = build_binary(graph, XEJIT_FN_REMAINDER, x, build_constant(graph, type, 12));
        x = build_binary(graph, XEJIT_FN_MAX, x, build_constant(graph, type, 2));
        end_formula(&formula, build_binary(graph, XEJIT_FN_LT, x, build_constant(graph, type, 9)));
        steps[is_wide] = formula.step_count;
        release_formula(&formula);
    }
    ck_assert_int_eq(steps[1], steps[0]);
    ck_assert_int_le(steps[0], 12);
}
END_TEST

TCase *integer_tests(void)
{
    TCase *tests = tcase_create("integers");
    tcase_add_loop_test(tests, every_integer_function_is_exact, 0, INTEGER_TYPE_COUNT);
    tcase_add_loop_test(tests, every_cast_is_exact, 0, COUNT_OF(value_types));
    tcase_add_test(tests, philox_gives_the_published_words);
    tcase_add_test(tests, index_arithmetic_in_s64_costs_what_it_does_in_s32);
    return tests;
}
