/* GroupNorm through xejit-bench, against its reference, and through xejit-gen. */
#include "support/check_main.h"
#include "support/gpu.h"
#include "support/process.h"

#define BENCH "'" XEJIT_BINARY_DIR "/bin/xejit-bench' --engine=sim --gnorm"
#define GEN "'" XEJIT_BINARY_DIR "/bin/xejit-gen' op=gnorm "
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

/* Every kernel that an operation launches can be built from the descriptor that it prints. */
START_TEST(printed_descriptors_build)
{
    ShellResult kernels =
        run_shell(BENCH " -v5 --mode=I --dir=FWD_D,BWD_D,BWD_DW --dt=f32,f16 --tag=abx,axb --flags=CH "
                        "g1ic64ih128 g2ic64ih8 g2ic6iw7 2>&1 | sed -n 's/^kernel:.* op=gnorm //p' | sort -u");
    int count = 0;
    for (char *rest, *line = strtok_r(kernels.output, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        ShellResult result = run_shell(GEN "%s", line);
        ck_assert_msg(result.status == 0, "%s: %.1000s", line, result.output);
        free(result.output);
        count++;
    }
    ck_assert_int_ge(count, 40);
    free(kernels.output);
}
END_TEST

static const char *const bad_descriptors[] = {
    "",
    "stage=4",
    "stage=3 src=abx:f16 dst=abx:f16 iter=ic8iw64",
    "stage=2 iter=ic32iw16",
    "stage=2 tg=iw4",
    "stage=1 iter=ic32iw16",
    "src=axb:f16 dst=axb:f16 iter=ic16iw16",
    "src=axb:f16 dst=axb:f16 iter=ic32iw12",
    "src=axb:f16 dst=axb:f16 iter=ic32iw8mb2",
    "src=axb:f16 dst=axb:f16 iter=ic32iw16 tg=ic8",
};

START_TEST(a_bad_descriptor_is_refused)
{
    ShellResult result = run_shell(GEN "%s", bad_descriptors[_i]);
    ck_assert_msg(result.status != 0 && strstr(result.output, "an iter such as ic32iw16"), "%.1000s",
                  result.output);
    free(result.output);
}
END_TEST

START_TEST(narrow_images_move_as_whole_planes)
{
    ShellResult result =
        run_shell(BENCH " -v5 --mode=I --dt=f16 --tag=abx --flags=CH g2ic64ih12 2>&1 | grep ^kernel:");
    ck_assert_msg(strstr(result.output, "stage=3") && (test_hw_is("xehpg") || strstr(result.output, "2d=1")),
                  "%s", result.output);
    free(result.output);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("tools");
    tcase_add_loop_test(tests, every_case_passes, 0, COUNT(runs));
    tcase_add_test(tests, printed_descriptors_build);
    tcase_add_loop_test(tests, a_bad_descriptor_is_refused, 0, COUNT(bad_descriptors));
    tcase_add_test(tests, narrow_images_move_as_whole_planes);
    return run_test_case("gnorm-tools", tests);
}
