/* GroupNorm at the ends of f32's range: right where the variance fits, and beyond that right or NaN. */
#include "../bench/checks.h"

#include "input/npy.h"
#include "reference/compare.h"
#include "reference/reference.h"
#include "support/random.h"

#include <float.h>
#include <math.h>

/* An element is mean + spread * noise, plus `step` in odd channels. One, at `place`, has the outlier added.
 */
typedef struct Group {
    float mean, spread, step, outlier;
    int place;
} Group;

static const Group groups[] = {
    {.spread = 1e18F},
    {.spread = 1.7e19F},
    {.mean = 1e25F, .spread = 2e18F},
    {.mean = -3e7F, .spread = 2},
    {.mean = 3.3e38F},
    {.mean = -1.2345678e30F},
    {.spread = 1, .outlier = 2e20F},
    {.spread = 1e-25F, .outlier = -2e20F, .place = 77},
    {.spread = 1, .step = 3e19F},
    {.spread = 1e-18F},
    {.mean = 1e-15F, .spread = 1e-21F},
    {.outlier = 1e-18F, .place = 5},
    /* The variance of these does not fit. */
    {.spread = 1e-30F},
    {.spread = 1e-41F},
    {.spread = 1e21F},
    {.spread = 1e30F},
    {.spread = 1e38F},
    {.mean = -1e38F, .step = 2e38F},
    {.spread = 1, .outlier = 3e38F, .place = 9},
    {.spread = 1, .outlier = INFINITY, .place = 3},
};
enum { FITTING_GROUPS = 12 };

/* Its variance is 1. */
static float noise(Random *random)
{
    return (float)(random_below(random, 1 << 24) + random_below(random, 1 << 24) - (1 << 24)) * 0x1p-24F *
           2.45F;
}

static BenchData extreme_data(const BenchProblem *problem)
{
    BenchData data = {0};
    BenchError error;
    ck_assert(bench_fill(problem, BENCH_FILL_REALS, &data, &error));
    const BenchSizes *sizes = &problem->sizes;
    int64_t count = bench_element_count(&problem->tensors[XEJIT_ARG_SRC].shape) / sizes->mb / sizes->groups;
    int64_t pixels = count / (sizes->ic / sizes->groups);
    Random random = {1};
    for (int64_t index = 0; index < sizes->mb * sizes->groups; index++) {
        const Group *group = &groups[index % BENCH_COUNT(groups)];
        float *x = data.inputs[XEJIT_ARG_SRC] + index * count, *dy = data.inputs[XEJIT_ARG_DIFF_DST];
        for (int64_t i = 0; i < count; i++) {
            float value =
                group->mean + group->spread * noise(&random) + (float)(i / pixels % 2) * group->step;
            x[i] =
                bench_round(problem->types[XEJIT_ARG_SRC], value + (i == group->place ? group->outlier : 0));
            if (dy) /* Its products with x, and with the variance's reciprocal, leave the range both ways. */
                dy[index * count + i] *= i % 2 ? 0x1p-30F : index % 2 ? 0x1p-32F : 0x1p45F;
        }
        if (!data.inputs[XEJIT_ARG_MEAN])
            continue;
        BenchMoments moments = bench_group_moments(problem, data.inputs[XEJIT_ARG_SRC], index);
        data.inputs[XEJIT_ARG_MEAN][index] = (float)moments.mean;
        data.inputs[XEJIT_ARG_VARIANCE][index] = (float)moments.variance;
    }
    return data;
}

/* Holds xejit to mode C's reference, on these inputs, which it frees. Returns what xejit-bench printed. */
static char *check_inputs(const char *text, const BenchProblem *problem, BenchData *data)
{
    char *folder = make_temporary_folder();
    BenchError error;
    ck_assert_msg(bench_save_tensors(folder, problem, data, &error), "%s", error.message);
    ShellResult result = run_shell(BENCH_PROGRAM " --engine=sim -v5 --load='%s' %s", folder, text);
    ck_assert_msg(result.status == 0 && strstr(result.output, " passed:1 "), "%.3000s", result.output);
    remove_temporary_folder(folder);
    bench_free_data(data);
    return result.output;
}

static int count_launches(const char *output)
{
    int count = 0;
    for (const char *at = output; (at = strstr(at, "op=fused")); at++)
        count++;
    return count;
}

static const struct {
    const char *problem;
    int launches; /* forward */
} plans[] = {
    {"--tag=abx g2mb10ic8ih32", 1},    {"--tag=abx g20mb1ic60iw67", 1},  {"--tag=axb g4mb5ic128iw20", 1},
    {"--tag=axb g20mb1ic40iw1100", 3}, {"--tag=abx g1mb20ic264iw67", 3},
};
static const char *const directions[] = {"FWD_I", "FWD_D", "BWD_DW"};
static const char *const epsilons[] = {"1e-5", "0", "1e-43"};

START_TEST(extreme_groups_are_right_or_nan)
{
    size_t plan = _i % BENCH_COUNT(plans), direction = _i / BENCH_COUNT(plans);
    for (size_t i = 0; i < BENCH_COUNT(epsilons); i++) {
        char *text = format_text("--gnorm --flags=CH --dir=%s --dt=%s %seps%s", directions[direction],
                                 (i + _i) % 3 ? "f32" : "bf16", plans[plan].problem, epsilons[i]);
        BenchProblem problem = parse(text);
        BenchData data = extreme_data(&problem);
        char *kernels = check_inputs(text, &problem, &data);
        /* After a whole group's launch, another adds up the gradients of scale and shift. */
        ck_assert_msg(count_launches(kernels) ==
                          plans[plan].launches + (direction == 2 && plans[plan].launches == 1),
                      "%s", kernels);
        free(kernels);
        free(text);
    }
}
END_TEST

static const char *const given[] = {"--dir=FWD_I --flags=GCH --tag=abx", "--dir=FWD_I --flags=G --tag=axb",
                                    "--dir=BWD_DW --flags=GCH --tag=axb", "--dir=BWD_D --flags=C --tag=abx"};

START_TEST(given_statistics_are_used_whole)
{
    static const float statistics[][2] = {{0, INFINITY},   {INFINITY, 1}, {NAN, 1},       {0, NAN},
                                          {-3e38F, 1e38F}, {0, FLT_MAX},  {1e30F, 1e-3F}, {0, 1e-44F}};
    char *text = format_text("--gnorm %s g8mb1ic16iw9eps%s", given[_i / 2], _i % 2 ? "1e38" : "0");
    BenchProblem problem = parse(text);
    BenchData data = {0};
    BenchError error;
    ck_assert(bench_fill(&problem, BENCH_FILL_REALS, &data, &error));
    for (size_t group = 0; group < BENCH_COUNT(statistics); group++) {
        data.inputs[XEJIT_ARG_MEAN][group] = statistics[group][0];
        data.inputs[XEJIT_ARG_VARIANCE][group] = statistics[group][1];
    }
    data.inputs[XEJIT_ARG_SRC][4 * 18] = 3e38F; /* x - mean overflows, and the result does not */
    free(check_inputs(text, &problem, &data));
    free(text);
}
END_TEST

/* Otherwise the tests above could not fail. */
START_TEST(the_reference_is_tight_and_takes_nan_only_beyond_the_range)
{
    enum { COUNT = 512 };
    BenchProblem problem = parse("--gnorm --dir=FWD_I g20mb1ic40iw256eps1e-43");
    BenchData data = extreme_data(&problem);
    BenchError error;
    ck_assert(bench_reference(&problem, &data, &error));
    for (size_t i = 0; i < BENCH_COUNT(groups) * COUNT; i++) {
        const Group *group = &groups[i / COUNT];
        BenchRange range = data.expected[XEJIT_ARG_DST][i];
        ck_assert(isinf(group->outlier) ? isnan(range.low) : range.high - range.low < 0.05F);
        ck_assert(i / COUNT >= FITTING_GROUPS || !data.may_be_nan[XEJIT_ARG_DST][i]);
    }
    bench_free_data(&data);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("range");
    tcase_add_loop_test(tests, extreme_groups_are_right_or_nan, 0,
                        BENCH_COUNT(plans) * BENCH_COUNT(directions));
    tcase_add_loop_test(tests, given_statistics_are_used_whole, 0, 2 * BENCH_COUNT(given));
    tcase_add_test(tests, the_reference_is_tight_and_takes_nan_only_beyond_the_range);
    return run_test_case("gnorm-range", tests);
}
