/* The interpreter against answers worked out from xejit/fused.h, and the checker against wrong answers. */
#include "fused/expected.h"
#include "support/check_main.h"
#include "tile_functions/bounds.h"

#include <float.h>

START_TEST(elements_have_known_answers)
{
    /* Random123's known answer for a zero key and counter starts 6627e8d5 e169c58d. */
    ck_assert_uint_eq(evaluate_map(XEJIT_FN_RANDOM_BITS, XEJIT_S64, 0, 0, 0), 0xe169c58d6627e8d5);
    ck_assert(float_from_bits(evaluate_map(XEJIT_FN_RANDOM_UNIFORM, XEJIT_S64, 0, 0, 0)) == 0x6627e8p-24F);
    ck_assert(evaluate_real(XEJIT_FN_FLOOR_DIV, 1, 0.1F, 0) == 9);
    ck_assert(evaluate_real(XEJIT_FN_REMAINDER, -7, 2, 0) == 1);
    ck_assert_double_eq_tol(evaluate_real(XEJIT_FN_ERFINV, erf(0.4), 0, 0), 0.4, 1e-14);
    ck_assert_double_eq_tol(erfc(evaluate_real(XEJIT_FN_ERFINV, 1 - 0x1p-24, 0, 0)), 0x1p-24, 1e-20);
    ck_assert_int_eq(evaluate_cast(XEJIT_F32, XEJIT_S8, bits_from_float(200.9F)), -56);
    ck_assert_int_eq(evaluate_cast(XEJIT_F32, XEJIT_S64, bits_from_float(FLT_MAX)), INT64_MAX);
    ck_assert_int_eq(evaluate_cast(XEJIT_F32, XEJIT_U32, bits_from_float(-3)), 0);
    ck_assert(float_from_bits(evaluate_cast(XEJIT_S32, XEJIT_BF16, 259)) == 260);
    ck_assert(float_from_bits(evaluate_cast(XEJIT_S32, XEJIT_F16, 65519)) == 65504);
    ck_assert(float_from_bits(evaluate_cast(XEJIT_S32, XEJIT_F16, 65520)) == INFINITY);
    ck_assert(float_from_bits(read_element(XEJIT_F16, &(uint16_t){0x8001})) == -0x1p-24F);
    for (uint16_t bits = 0, written; bits <= 0x7C00; bits++) {
        write_element(XEJIT_F16, &written, read_element(XEJIT_F16, &bits));
        if (written != bits)
            ck_abort_msg("%#x comes back as %#x", bits, written);
    }
}
END_TEST

/* The first tensor is the output. */
typedef struct Trial {
    const char *text, *words;
    FusedProblem problem;
    Expected expected;
    void *elements[XEJIT_MAX_FUSED_TENSORS];
} Trial;

static void interpret(Job *job, void *context)
{
    Trial *trial = context;
    read_fused_problem(job, "text", trial->text, trial->words, &trial->problem);
    for (int i = 0; i < trial->problem.graph->view_count; i++) {
        trial->elements[i] = job_alloc(job, xejit_tensor_bytes(&trial->problem.layouts[i]) + 1);
        fill_fused_tensor(&trial->problem, i, trial->elements[i]);
    }
    trial->expected = expect_fused(job, &trial->problem, trial->elements);
}

#define GRID "space r, reduce c\ntensor y: f32[r, c]\n"
#define SIX "r=2 c=3 y.fill=9:9"

static const struct {
    const char *text, *words;
    float answers[6];
    bool faults;
} programs[] = {
    {GRID "y = r * 3 + c", SIX " y.tag=ba", {0, 3, 1, 4, 2, 5}, false},
    {GRID "y = prefix_sum(c + r) * 10 + sum(r)", SIX, {0, 10, 30, 13, 33, 63}, false},
    {"space reduce r, reduce c\ntensor y: f32[r, c]\ny = prefix_sum(1)", SIX, {1, 2, 3, 4, 5, 6}, false},
    {GRID "y = argmax(where(c == r, 0.0, 5.0))", SIX, {1, 1, 1, 0, 0, 0}, false},
    {GRID "y = argmin(where(c > r, nan, -1.0))", SIX, {1, 1, 1, 2, 2, 2}, false},
    {GRID "y = variance(f32(c * 3 * r) + 1e6) + mean(f32(c))", SIX, {1, 1, 1, 7, 7, 7}, false},
    {GRID "y = c\ny[r, c + 1] = y + 1", SIX, {0, 10, 10, 0, 10, 10}, true},
    {GRID "y = y[r - 1, c if r > 0]", SIX, {0, 0, 0, 9, 9, 9}, false},
    {GRID "y[0, c // 2] = r * 3 + c", SIX, {4, 5, 9, 9, 9, 9}, false},
    {GRID "y[1, 2] += 1", SIX, {9, 9, 9, 9, 9, 15}, false},
    {"space r, reduce c\ntensor y: bf16[6]\ny[0] += 1", "r=2 c=300 y.fill=0:0", {256, 0, 0, 0, 0, 0}, false},
    {"space r, reduce c\ntensor y: f32[r, 1]\ny = product(f32(c)) + f32(r)",
     "r=6 c=0",
     {1, 2, 3, 4, 5, 6},
     false},
};

START_TEST(programs_have_known_answers)
{
    Job job = {0};
    Trial trial = {.text = programs[_i].text, .words = programs[_i].words};
    ck_assert_msg(job_try(&job, interpret, &trial) == XEJIT_SUCCESS, "%s", job.reason);
    xejit_type type = trial.problem.layouts[0].type;
    for (int i = 0; i < 6; i++)
        ck_assert_float_eq(float_from_bits(read_element(type, (char *)trial.expected.tensors[0].elements +
                                                                  i * element_bytes(type))),
                           programs[_i].answers[i]);
    ck_assert(trial.expected.must_fault == programs[_i].faults &&
              trial.expected.may_fault == programs[_i].faults);
    xejit_fused_destroy(trial.problem.fused);
    job_release(&job);
}
END_TEST

#define WITH_X GRID "tensor x: f32[r, c]\n"

/* Each element that is `passing` ulp off must pass, and each that is `failing` ulp off must fail. */
static const struct {
    const char *text, *words;
    int passing, failing;
} margins[] = {
    {WITH_X "y = x * x + 3", "r=5 c=100", 0, 1},
    {WITH_X "y = sum(x) + 0.5", "r=5 c=1000 x.fill=-4:4", 0, 1},
    {WITH_X "y = exp(x)", "r=5 c=100", 1, 7},
    {WITH_X "e = exp(x - max(x))\ny = e / sum(e)", "r=5 c=1000", 8, 250},
    {WITH_X "y = sum(x)", "r=2 c=20000 x.fill=1.0:2.0", 8, 400}, /* one item is over 500 */
    {WITH_X "y = variance(x)", "r=5 c=1000", 8, 400},
    {WITH_X "y[if c < 0] = exp(x)", "r=5 c=100 y.strides=128x1", 0, 1},
};

static FusedTally tally_off_by(Job *job, const Trial *trial, int ulps)
{
    size_t bytes = xejit_tensor_bytes(&trial->problem.layouts[0]);
    int32_t *got = memcpy(job_alloc(job, bytes), trial->expected.tensors[0].elements, bytes);
    for (size_t i = 0; i < bytes / sizeof *got; i++)
        got[i] += i % 2 ? ulps : -ulps;
    FusedTally tally = {0};
    compare_fused(&trial->problem, &trial->expected, 0, got, &tally, stdout, 0);
    return tally;
}

START_TEST(the_bound_has_teeth)
{
    Job job = {0};
    Trial trial = {.text = margins[_i].text, .words = margins[_i].words};
    ck_assert_msg(job_try(&job, interpret, &trial) == XEJIT_SUCCESS, "%s", job.reason);
    FusedTally near = tally_off_by(&job, &trial, margins[_i].passing);
    ck_assert_int_eq(near.errors + near.undecided, 0);
    ck_assert_int_eq(tally_off_by(&job, &trial, margins[_i].failing).errors,
                     xejit_tensor_bytes(&trial.problem.layouts[0]) / 4);
    xejit_fused_destroy(trial.problem.fused);
    job_release(&job);
}
END_TEST

START_TEST(the_checker_holds_functions_to_their_tested_bounds)
{
    for (int i = 0; i < bound_count; i++)
        ck_assert_double_eq(function_ulps[bounds[i].function], bounds[i].ulps);
}
END_TEST

START_TEST(only_a_close_comparison_is_undecided)
{
    Job job = {0};
    Trial trial = {.text = GRID "y = exp(log(f32(c + 1))) < 3", .words = "r=1 c=6"};
    ck_assert_msg(job_try(&job, interpret, &trial) == XEJIT_SUCCESS, "%s", job.reason);
    FusedTally tally = tally_off_by(&job, &trial, 1);
    ck_assert_int_eq(tally.undecided, 1);
    ck_assert_int_eq(tally.errors, 5);
    xejit_fused_destroy(trial.problem.fused);
    job_release(&job);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("reference");
    tcase_add_test(tests, elements_have_known_answers);
    tcase_add_loop_test(tests, programs_have_known_answers, 0, COUNT_OF(programs));
    tcase_add_loop_test(tests, the_bound_has_teeth, 0, COUNT_OF(margins));
    tcase_add_test(tests, the_checker_holds_functions_to_their_tested_bounds);
    tcase_add_test(tests, only_a_close_comparison_is_undecided);
    return run_test_case("fused reference", tests);
}
