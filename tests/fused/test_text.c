/* The text form of fused kernels, and what the random ones reach. */
#include "fused/problem.h"
#include "fused/random_kernel.h"
#include "runtime/error.h"
#include "support/check_main.h"
#include "support/decimal_comma.h"
#include "support/process.h"

#include <locale.h>

#define HEAD "space r, reduce c\ntensor x: f32[r, c]\ntensor n: s64[r]\n"
#define PRINTED_HEAD "space d0, reduce d1\ntensor t0: f32[_, _]\ntensor t1: s64[_]\n\n"

/* The caller frees it. */
static char *reprint(const char *text)
{
    xejit_fused *fused;
    const char *printed;
    ck_assert_msg(xejit_fused_parse(text, &fused) == XEJIT_SUCCESS, "%s", xejit_last_error());
    ck_assert_int_eq(xejit_fused_print(fused, &printed), XEJIT_SUCCESS);
    char *copy = strdup(printed);
    xejit_fused_destroy(fused);
    return copy;
}

static void expect_printed(const char *text, const char *expected)
{
    char *printed = reprint(text);
    ck_assert_str_eq(printed, expected);
    free(printed);
}

static const char *const steps[][2] = {
    {"x = x - 1 - x * 2", "v1 = t0\nv2 = sub(v1, 1.0)\nv3 = mul(v1, 2.0)\nv4 = sub(v2, v3)\nt0 = v4\n"},
    {"x = max(max(x), -0.0)", "v1 = t0\nv2 = max(v1)\nv3 = max(v2, -0.0)\nt0 = v3\n"},
    {"n[r] = 1 + 2 * 3 << 1 | 1", "t1[d0] = s64(15)\n"},
    {"n[r] = -7 // 2 * 10 + -7 % 2", "t1[d0] = s64(-39)\n"},
    {"n[c if c < 010] += -9223372036854775808",
     "v1 = lt(d1, 10)\nt1[d1 if v1] += s64(-9223372036854775808)\n"},
    {"x[if ~(r == c)] = 16777217", "v1 = eq(d0, d1)\nv2 = not(v1)\nt0[if v2] = 16777216.0\n"},
    {"x = f32(s32(3))", "v1 = f32(s32(3))\nt0 = v1\n"},
    {"x = 1e-45", "t0 = 1.4013e-45\n"},
    {"x = -nan", "t0 = bitcast(u32(0xffc00000), f32)\n"},
    {"unused = exp(x)\nx = random_uniform(7, n[0])",
     "v1 = t1[0]\nv2 = random_uniform(s64(7), v1)\nt0 = v2\n"},
};

START_TEST(steps_mean_what_they_say)
{
    char *text = format_text(HEAD "%s", steps[_i][0]),
         *printed = format_text(PRINTED_HEAD "%s", steps[_i][1]);
    expect_printed(text, printed);
    expect_printed(printed, printed);
    free(text);
    free(printed);
}
END_TEST

static const char *const mistakes[][2] = {
    {"# nothing\n", "line 1: the text is empty"},
    {"\ntensor x: f32[4]", "line 2: found 'tensor': expected the space first"},
    {"space a, b, c, d, e, f, g", "at most 6 dimensions"},
    {"space a\nv = sum(a)", "line 2: sum of one value needs a reduced dimension"},
    {HEAD "\n\nx = y", "line 6: 'y' is not defined"},
    {HEAD "v = 1\nv = 2", "line 5: 'v' is already defined"},
    {HEAD "x = gelu(x)", "there is no function 'gelu'"},
    {HEAD "x = pow(x)", "pow takes 2 operand(s), and was given 1"},
    {HEAD "x = x + r", "line 4: add was given f32 and s32"},
    {HEAD "x = (x", "the line ends: expected ')'"},
    {HEAD "x = x \xC3\x97 2", "found '\xC3\x97': expected the end of the line"},
    {HEAD "x = n", "'n' does not have the space's dimensions"},
    {HEAD "tensor t: f32[c, r]\nx = t", "'t' does not have the space's dimensions in order"},
    {HEAD "x = x[r]", "'x' has 2 dimension(s), and was given 1"},
    {HEAD "x = r + 0.5", "'0.5' is not an integer that fits s32"},
    {HEAD "x = r + 2147483648", "'2147483648' is not an integer that fits s32"},
    {HEAD "x = u64(-1)", "'-1' is not an integer that fits u64"},
    {HEAD "x = 1e39", "'1e39' is not a number that fits f32"},
    {HEAD "x = 0 < r < 2", "comparisons do not chain"},
    {HEAD "y[r] = 1", "'y' is not a tensor"},
    {HEAD "tensor t: f64[r]", "found 'f64': expected f32"},
    {HEAD "scalar s: f16", "a scalar cannot be f16"},
};

START_TEST(a_mistake_names_its_line_and_cause)
{
    xejit_fused *fused;
    ck_assert_int_eq(xejit_fused_parse(mistakes[_i][0], &fused), XEJIT_INVALID_ARGUMENT);
    ck_assert_ptr_null(fused);
    ck_assert_msg(strstr(xejit_last_error(), mistakes[_i][1]), "%s", xejit_last_error());
}
END_TEST

START_TEST(a_text_from_windows_reads_like_a_clean_one)
{
    expect_printed(
        "\xEF\xBB\xBFspace r, reduce c\r\n\r\n\ttensor x : f32[r,c] # input\r\ntensor n: s64[r] \r\nx = .5",
        PRINTED_HEAD "t0 = 0.5\n");
}
END_TEST

START_TEST(numbers_have_a_point_in_any_locale)
{
    use_decimal_comma();
    ck_assert_str_eq(localeconv()->decimal_point, ",");
    expect_printed(HEAD "x = 2.5", PRINTED_HEAD "t0 = 2.5\n");
}
END_TEST

typedef struct Reached {
    uint64_t seed;
    bool functions[XEJIT_FN_COUNT], reductions[XEJIT_REDUCE_COUNT], ranks[MAX_DIMS + 1];
    bool types[NODE_OP_COUNT][ELEMENT_TYPE_COUNT]; /* of loads, stores and casts */
    int scans, adds;
} Reached;

static void visit_random_kernel(Job *job, void *context)
{
    Reached *reached = context;
    RandomKernel kernel = random_kernel(job, reached->seed);
    FusedProblem problem = {0};
    read_fused_problem(job, "random", kernel.text, kernel.words, &problem);
    char *printed = reprint(kernel.text);
    expect_printed(printed, printed);
    free(printed);
    const Graph *graph = problem.graph;
    const bool *is_live = find_live_nodes(job, graph);
    reached->ranks[graph->dim_count] = true;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        if (!is_live[node - graph->nodes])
            continue;
        if (node->op == NODE_MAP || node->op == NODE_REDUCE)
            (node->op == NODE_MAP ? reached->functions : reached->reductions)[node->detail] = true;
        if (node->op == NODE_LOAD || node->op == NODE_STORE || node->op == NODE_CAST)
            reached->types[node->op][node->op == NODE_CAST ? node->detail : graph->views[node->number].type] =
                true;
        reached->scans += node->op == NODE_SCAN;
        reached->adds += node->op == NODE_STORE && node->detail;
    }
    xejit_fused_destroy(problem.fused);
}

START_TEST(random_kernels_round_trip_and_reach_everything)
{
    Reached reached = {0};
    for (; reached.seed < 600; reached.seed++)
        ck_assert_msg(run_job(visit_random_kernel, &reached) == XEJIT_SUCCESS, "%s", xejit_last_error());
    for (int i = 0; i < XEJIT_FN_COUNT; i++)
        ck_assert_msg(reached.functions[i], "no %s", functions[i].name);
    for (int i = 0; i < XEJIT_REDUCE_COUNT; i++)
        ck_assert_msg(reached.reductions[i], "no %s", reduction_names[i]);
    for (int i = 0; i < ELEMENT_TYPE_COUNT; i++)
        ck_assert(!is_tensor_type(i) || (reached.types[NODE_LOAD][i] && reached.types[NODE_STORE][i] &&
                                         reached.types[NODE_CAST][i]));
    for (int rank = 1; rank <= MAX_DIMS; rank++)
        ck_assert(reached.ranks[rank]);
    ck_assert(reached.scans && reached.adds);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("text");
    tcase_add_loop_test(tests, steps_mean_what_they_say, 0, COUNT_OF(steps));
    tcase_add_loop_test(tests, a_mistake_names_its_line_and_cause, 0, COUNT_OF(mistakes));
    tcase_add_test(tests, a_text_from_windows_reads_like_a_clean_one);
    tcase_add_test(tests, numbers_have_a_point_in_any_locale);
    tcase_add_test(tests, random_kernels_round_trip_and_reach_everything);
    return run_test_case("fused text", tests);
}
