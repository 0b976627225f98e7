/* Patterns, fitting, and the formats of the registry, the recipes and the tuning file. */
#include <locale.h>
#include <math.h>

#include "plan/fit.h"
#include "plan/recipe.h"
#include "plan/registry_file.h"
#include "planner/tuning.h"
#include "runtime/error.h"
#include "support/check_main.h"
#include "support/process.h"

#define PLAN "hw=xehpc op=matmul src=ab:bf16 wei=ab:bf16 dst=ab:bf16 iter=k16m8n16"
#define DEVICE "device | 2950 0.0003324 0.0006119 2533 46.04 0.000259 2.013e+08 0.001002"
#define RECIPE "xejit-recipes 1\nrecipe r " PLAN "\n"

#define JOB_TEST(name)                                                    \
    static void name##_in_job(Job *job, void *context);                   \
    START_TEST(name)                                                      \
    {                                                                     \
        xejit_status status = run_job(name##_in_job, NULL);               \
        ck_assert_msg(status == XEJIT_SUCCESS, "%s", xejit_last_error()); \
    }                                                                     \
    END_TEST                                                              \
    static void name##_in_job(Job *job, __attribute__((unused)) void *context)

JOB_TEST(braces_expand_in_the_shells_order)
{
    static const char *const expected[] = {"a1x", "a1", "a2bx", "a2b", "a2cx", "a2c"};
    Strings texts = {0};
    expand_pattern(job, "a{1,2{b,c}}{x,}", &texts);
    ck_assert_int_eq(texts.count, COUNT_OF(expected));
    for (int i = 0; i < texts.count; i++)
        ck_assert_str_eq(texts.items[i], expected[i]);
}

JOB_TEST(ranges_are_log_uniform_and_captures_repeat)
{
    enum { DRAWS = 2000 };
    uint64_t state = 1;
    int below_middle = 0;
    for (int i = 0; i < DRAWS; i++) {
        char *second;
        long first = strtol(draw_pattern(job, "([16:4096/16]) &1", &state), &second, 10);
        ck_assert(first >= 16 && first <= 4096 && first % 16 == 0);
        ck_assert_int_eq(first, strtol(second, NULL, 10));
        below_middle += first < 256;
    }
    ck_assert_double_eq_tol((double)below_middle / DRAWS, 0.5, 0.04);
}

JOB_TEST(overlays_replace_keys_and_merge_tiles)
{
    Descriptor base, expected;
    parse_descriptor(job, PLAN " tg=m2n2 prefetch=x2", &base);
    parse_descriptor(job, "op=matmul src=ab:bf16 wei=ab:bf16 dst=ab:bf16 iter=k32m8n16 tg=k4 prefetch=x2",
                     &expected);
    Descriptor result = overlay(job, &base, "--iter k32 tg=k4m1");
    ck_assert_mem_eq(&result, &expected, sizeof result);
    result = retype(job, &result, &(Arithmetic){.type = XEJIT_S8});
    ck_assert_int_eq(result.iter[DIM_K], 64);
    ck_assert_int_eq(result.src.type, XEJIT_S8);
}

/* Of 3 + x / 2, with one wild sample. */
static double line_error(const void *context, const double *coefficients, int sample)
{
    (void)context;
    return log((coefficients[0] + coefficients[1] * sample) / ((3 + sample / 2.0) * (sample == 20 ? 5 : 1)));
}

START_TEST(a_fit_finds_what_the_samples_say_and_leaves_the_rest)
{
    double coefficients[] = {20, 0.01, 7};
    fit_coefficients(&(Fit){3, 40, line_error, NULL, 1e-4}, coefficients);
    ck_assert_double_eq_tol(coefficients[0], 3, 0.05);
    ck_assert_double_eq_tol(coefficients[1], 0.5, 0.01);
    ck_assert_double_eq_tol(coefficients[2], 7, 1e-9);
}
END_TEST

JOB_TEST(each_gpu_has_a_registry_as_a_search_writes_it)
{
    for (Hw hw = 0; hw < HW_COUNT; hw++) {
        const char *text = builtin_registry(hw);
        ck_assert_msg(text, "add registry/%s.txt", target_of(hw)->name);
        Registry registry = parse_registry(job, text, "built in", hw);
        RegistryFile file = {"built in", hw, .is_modelled = true};
        ck_assert(strcmp(revised_registry(job, &file, empty_registry(job), &registry), text) == 0);
    }
}

JOB_TEST(the_registry_serves_every_class)
{
    Registry registry = parse_registry(job, builtin_registry(HW_XEHPC), "built in", HW_XEHPC);
    for (int plan_class = 0; plan_class < PLAN_CLASSES; plan_class++) {
        const Plan *plan = registry.classes[plan_class];
        while (plan && (plan->desc.block_2d || plan->tiling.fuses_taps))
            plan = plan->next_in_class;
        ck_assert_msg(plan, "class %d has no plan without 2D messages", plan_class);
    }
}

JOB_TEST(a_registry_may_come_from_another_editor)
{
    Registry registry = parse_registry(
        job,
        "\xEF\xBB\xBF# mine\r\nxejit-registry 2 \r\n\r\n\tdevice\t| 1 2.5 3e2 4e-2 .5 6 7e+08 8\r\n"
        "  " PLAN " # no costs\rend",
        "f", HW_XEHPC);
    static const double expected[DEVICE_COSTS] = {1, 2.5, 300, 0.04, 0.5, 6, 7e8, 8};
    for (int i = 0; i < DEVICE_COSTS; i++)
        ck_assert_double_eq_tol(registry.device.costs[i] / expected[i], 1, 1e-12);
    ck_assert_int_eq(registry.count, 1);
    ck_assert(registry.plans[0].model.costs[COST_STEP_ALONE] > 0);
}

/* Few machines have a locale with a decimal comma, so this makes one. localedef warns of what it lacks. */
JOB_TEST(a_decimal_comma_changes_no_file)
{
    char *folder = make_temporary_folder();
    free(run_shell("cd '%s' && printf 'LC_NUMERIC\\ndecimal_point \",\"\\nthousands_sep \".\"\\ngrouping 3\\n"
                   "END LC_NUMERIC\\n' | localedef -c ./comma",
                   folder)
             .output);
    setenv("LOCPATH", folder, true);
    ck_assert_ptr_nonnull(setlocale(LC_NUMERIC, "comma"));
    remove_temporary_folder(folder);
    Registry registry = parse_registry(job, "xejit-registry 2\n" DEVICE "\nend\n", "f", HW_XEHPC);
    ck_assert_double_eq(registry.device.costs[1], 0.0003324);
    ck_assert_str_eq(device_line(job, &registry.device), DEVICE);
    ck_assert_str_eq(localeconv()->decimal_point, ",");
    setlocale(LC_NUMERIC, "C");
}

static void read_as_registry(Job *job, void *text)
{
    parse_registry(job, text, "f", HW_XEHPC);
}

static void read_as_recipes(Job *job, void *text)
{
    parse_cookbook(job, text, "f", HW_XEHPC);
}

static void read_as_tuning(Job *job, void *text)
{
    parse_tuning(job, JOB_NEW(job, Tuning, 1), text, "f", HW_XEHPC);
}

static const struct {
    void (*read)(Job *job, void *text);
    const char *text, *message;
} faults[] = {
    {read_as_registry, "", "f is empty"},
    {read_as_registry, "xejit-tuning 1\nend\n", "f:1: not a registry file"},
    {read_as_registry, "#\nxejit-registry 99\nend\n", "f:2: format version 99"},
    {read_as_registry, "xejit-registry 2\n" PLAN "\n", "f:2: the file is cut short"},
    {read_as_registry, "xejit-registry 2\nend\n" PLAN "\n", "f:3: expected nothing after"},
    {read_as_registry, "xejit-registry 2\n" PLAN " | 1 2\nend\n", "f:2: 2 numbers"},
    {read_as_registry, "xejit-registry 2\n" PLAN " | 1,5\nend\n", "f:2: '1,5' is not a positive number"},
    {read_as_registry, "xejit-registry 2\ndevice | nan\nend\n", "f:2: 'nan' is not"},
    {read_as_registry, "xejit-registry 2\ndevice | -1\nend\n", "f:2: '-1' is not"},
    {read_as_registry, "xejit-registry 2\nhw=xe2 op=matmul\nend\n", "f:2: this is for hw=xe2"},
    {read_as_registry, "xejit-registry 2\nop=map\nend\n", "f:2: only contractions"},
    {read_as_tuning, "xejit-registry 2\nend\n", "f:1: not a tuning file"},
    {read_as_tuning, "xejit-tuning 1\n12 | " PLAN " | 1\nend\n", "f:2: expected '16 hexadecimal digits"},
    {read_as_tuning, "xejit-tuning 1\n0123456789abcdef | " PLAN " | 0\nend\n", "f:2: the splits are '0'"},
    {read_as_tuning, "xejit-tuning 1\n0123456789abcdef | hw=xe2 tile=2 | 1\nend\n",
     "f:2: unknown descriptor"},
    {read_as_recipes, "xejit-recipes 1\ntry iter=k16\n", "f:2: 'try' needs a 'recipe'"},
    {read_as_recipes, RECIPE "tries iter=k16\n", "f:3: unknown directive 'tries'"},
    {read_as_recipes, RECIPE "try iter=k{16,32\n", "f:3: the braces"},
    {read_as_recipes, RECIPE "try tile=k16\n", "f:3: unknown descriptor key 'tile'"},
    {read_as_recipes, RECIPE "try $NAME\n", "f:3: no earlier 'let' defines $NAME"},
    {read_as_recipes, RECIPE "problem 1 mb[9:2]\n", "f:3: '[9:2]' is no range"},
    {read_as_recipes, RECIPE "problem 1 mb&1\n", "f:3: '&1' repeats no earlier"},
    {read_as_recipes, RECIPE "types f64\n", "f:3: type 'f64'"},
    {read_as_recipes, RECIPE "types bf16\n", "recipe r needs"},
};

START_TEST(a_fault_is_reported_with_its_line)
{
    ck_assert_int_eq(run_job(faults[_i].read, (void *)faults[_i].text), XEJIT_INVALID_ARGUMENT);
    ck_assert_msg(strstr(xejit_last_error(), faults[_i].message), "%s", xejit_last_error());
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("parts");
    tcase_add_test(tests, braces_expand_in_the_shells_order);
    tcase_add_test(tests, ranges_are_log_uniform_and_captures_repeat);
    tcase_add_test(tests, overlays_replace_keys_and_merge_tiles);
    tcase_add_test(tests, a_fit_finds_what_the_samples_say_and_leaves_the_rest);
    tcase_add_test(tests, each_gpu_has_a_registry_as_a_search_writes_it);
    tcase_add_test(tests, the_registry_serves_every_class);
    tcase_add_test(tests, a_registry_may_come_from_another_editor);
    tcase_add_test(tests, a_decimal_comma_changes_no_file);
    tcase_add_loop_test(tests, a_fault_is_reported_with_its_line, 0, COUNT_OF(faults));
    return run_test_case("plan-parts", tests);
}
