/* GroupNorm through xejit-bench, against its reference. */
#include "support/check_main.h"
#include "support/process.h"

#define BENCH "'" XEJIT_BINARY_DIR "/bin/xejit-bench' --engine=sim --gnorm"
#define COUNT(array) (int)(sizeof(array) / sizeof *(array))

static const char *const runs[] = {"--batch='" XEJIT_SOURCE_DIR "/tests/gnorm/cases'",
                                   "--batch='" XEJIT_SOURCE_DIR "/tests/bench/cases/gnorm'", "--random=60"};

START_TEST(every_case_passes)
{
    ShellResult result = run_shell(BENCH " %s 2>&1 | grep -v :PASSED", runs[_i]);
    ck_assert_msg(strstr(result.output, " skipped:0 ") && !strstr(result.output, " passed:0 ") &&
                      strstr(result.output, " unimplemented:0 invalid_arguments:0 failed:0 "),
                  "%.3000s", result.output);
    free(result.output);
}
END_TEST

START_TEST(narrow_images_move_as_whole_planes)
{
    ShellResult result =
        run_shell(BENCH " -v5 --mode=I --dt=f16 --tag=abx --flags=CH g2ic64ih12 2>&1 | grep ^kernel:");
    const char *launch = strstr(result.output, "op=fused");
    ck_assert_msg(launch && strstr(launch, "rows=8 ") && !strstr(launch + 1, "op=fused"), "%s",
                  result.output);
    free(result.output);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("tools");
    tcase_add_loop_test(tests, every_case_passes, 0, COUNT(runs));
    tcase_add_test(tests, narrow_images_move_as_whole_planes);
    return run_test_case("gnorm-tools", tests);
}
