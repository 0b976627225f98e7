/* xejit-bench --self-test: that it passes, and that it reports each way in which a step can go wrong. */
#include "bench/checks.h"
#include "selftest/self_test.h"

#include <signal.h>
#include <unistd.h>

/* XeHPG lacks six steps' 2D messages, and one step's tf32. The others lack two steps' dpasw. */
static const struct {
    const char *hw;
    size_t skips;
} gpus[] = {{"xehpc", 2}, {"xe2", 2}, {"xe3", 2}, {"xehpg", 7}};

START_TEST(passes_with_no_gpu_and_says_so)
{
    char *folder = make_temporary_folder(), *path = format_text("%s/xejit-self-test.txt", folder);
    ShellResult result = run_shell(
        "cd '%s' && XEJIT_SIM_AUDIT=1 XEJIT_SIM_HW=%s " BENCH_PROGRAM " --self-test", folder, gpus[_i].hw);
    ck_assert_msg(result.status == 0, "%.4000s", result.output);
    char *report = read_file(path, NULL);
    char *summary = format_text("\n%zu steps passed and 0 failed, on the simulator alone.",
                                bench_step_count - gpus[_i].skips);
    CHECK_CONTAINS(result.output, report);
    CHECK_CONTAINS(report, "No supported Intel GPU was found");
    CHECK_CONTAINS(report, gpus[_i].hw);
    CHECK_CONTAINS(report, "dpas bf16, chained          ok");
    CHECK_CONTAINS(report, summary);
    ck_assert_ptr_null(strstr(report, "measured"));
    free(summary);
    free(report);
    free(path);
    free(result.output);
    remove_temporary_folder(folder);
}
END_TEST

static const char *const bad_input[][2] = {
    {"--conv", "takes only"},
    {"--engine=cpu", "expected gpu"},
    {"--step-seconds=0", "expected more than 0"},
    {"--report=" XEJIT_BINARY_DIR "/absent/report", "cannot write the report"}};

START_TEST(refuses_bad_input)
{
    ShellResult result = run_shell(BENCH_PROGRAM " --self-test '%s'", bad_input[_i][0]);
    ck_assert_int_eq(result.status, 2);
    CHECK_CONTAINS(result.output, bad_input[_i][1]);
    free(result.output);
}
END_TEST

/* ---- Faults. The Xe2 simulator plays the GPU, beside the XeHPC one. ---- */

typedef enum Fault { NONE, WRONG_ON_GPU, WRONG_ON_BOTH, STRAY_WRITE, HANG, CRASH, BAD_ADDRESS } Fault;

static void build_one(const BenchProbeKernel *kernel)
{
    xejit_builder *builder = kernel->builder;
    Fault fault = (Fault)kernel->probe->variant;
    if (strcmp(kernel->hw, "xe2") != 0 && fault != WRONG_ON_BOTH)
        fault = NONE;
    if (fault == HANG)
        pause();
    if (fault == CRASH)
        raise(SIGKILL);
    xejit_value answer = xejit_build_int(builder, fault == WRONG_ON_GPU || fault == WRONG_ON_BOTH ? 2 : 1);
    xejit_value offset = xejit_build_int(builder, fault == STRAY_WRITE ? 20 : fault == BAD_ADDRESS ? -4 : 0);
    xejit_build_store(builder, XEJIT_GLOBAL, kernel->output, answer, (xejit_value){0});
    xejit_build_store(builder, XEJIT_GLOBAL, xejit_build_compute(builder, kernel->output, XEJIT_PLUS, offset),
                      answer, (xejit_value){0});
}

static double expect_one(const BenchProbe *probe, int index)
{
    (void)probe;
    (void)index;
    return 1;
}

static const char *const complaints[] = {
    [NONE] = " us  measured ",
    [WRONG_ON_GPU] = "on the GPU: wrong answer in 1 of 2048 elements: [0] is 2, and the simulator has 1\n",
    [WRONG_ON_BOTH] = "on the simulator: wrong answer in 1 of 2048 elements: [0] is 2, and the host has 1\n",
    [STRAY_WRITE] = "[5] is 1, and the simulator has 111\n",
    [HANG] = "on the GPU: timed out after 3 s\n",
    [CRASH] = "on the GPU: crashed: ",
    [BAD_ADDRESS] = "    | "};

static char *report_of(const BenchStep *steps, size_t count, float seconds, int failures)
{
    BenchSelfTest test = {steps,   count,     true,     {true, "xe2", 0}, {true, "xehpc", 0},
                          seconds, tmpfile(), tmpfile()};
    int failed = bench_run_steps(&test);
    rewind(test.report);
    char *report = read_stream(test.report, NULL);
    ck_assert_msg(failed == failures, "%s", report);
    fclose(test.out);
    fclose(test.report);
    return report;
}

START_TEST(reports_a_fault_and_goes_on)
{
    BenchStep steps[] = {
        {"faulty", .probe = {build_one, expect_one, 1, XEJIT_S32, XEJIT_S32, .variant = _i}},
        {"sound", .probe = {build_one, expect_one, 1, XEJIT_S32, XEJIT_S32, .variant = NONE}}};
    /* So that a busy machine cannot fail it, no sound step has the short limit. */
    char *report = report_of(steps, _i == HANG ? 1 : 2, _i == HANG ? 3 : 300, _i != NONE);
    CHECK_CONTAINS(report, complaints[_i]);
    CHECK_CONTAINS(report, _i == NONE ? "2 steps passed and 0 failed, on the GPU" : " 1 failed, on the GPU");
    free(report);
}
END_TEST

START_TEST(reports_an_operation_that_fails)
{
    char *report =
        report_of(&(BenchStep){"f64", .command = "--mode=CP --matmul --dt=f64 2x2:2x2"}, 1, 300, 1);
    CHECK_CONTAINS(report, "to repeat: xejit-bench --mode=CP --matmul --dt=f64 2x2:2x2\n");
    free(report);
}
END_TEST

/* The step's own process finds its line in the file. */
static int report_file;

static void build_after_reading_the_log(const BenchProbeKernel *kernel)
{
    (void)kernel;
    char text[64] = "";
    if (pread(report_file, text, sizeof text - 1, 0) <= 0 || !strstr(text, " 1/1 announced"))
        _exit(EXIT_FAILURE);
}

START_TEST(logs_a_step_before_it_starts)
{
    BenchStep step = {"announced",
                      .probe = {build_after_reading_the_log, .input = XEJIT_S32, .output = XEJIT_S32}};
    BenchSelfTest test = {
        &step, 1, .simulator = {true, "xehpc", 0}, .seconds = 300, .out = tmpfile(), .report = tmpfile()};
    report_file = fileno(test.report);
    ck_assert_int_eq(bench_run_steps(&test), 0);
    fclose(test.out);
    fclose(test.report);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("self-test");
    ADD_TABLE_TEST(tests, passes_with_no_gpu_and_says_so, gpus);
    ADD_TABLE_TEST(tests, refuses_bad_input, bad_input);
    ADD_TABLE_TEST(tests, reports_a_fault_and_goes_on, complaints);
    tcase_add_test(tests, reports_an_operation_that_fails);
    tcase_add_test(tests, logs_a_step_before_it_starts);
    return run_test_case("self-test", tests);
}
