/* Generated kernels on the simulator, against the reference. Every case must pass; none may be skipped,
 * unless it needs more memory than the GPU has. */
#include "checks.h"
#include "support/gpu.h"

#define CASES "--batch='" XEJIT_SOURCE_DIR "/tests/bench/cases/"
#define OUT_OF_MEMORY ":SKIPPED (Not enough RAM: no device memory"
#define RESNET "--dir=FWD_I --mb=1 --batch=shapes_resnet_50_v1_5"

static const char *const runs[] = {
    "--dt=f32 " RESNET,
    "--dt=bf16 " RESNET,
    "--dt=f16 " RESNET,
    "--dt=s8:s8:s32 " RESNET,
    "--conv " CASES "conv'",
    "--deconv " CASES "deconv'",
    "--matmul " CASES "matmul'",
    "--gnorm " CASES "gnorm'",
    CASES "large_strides'",
    CASES "repeatable'",
    /* The cases that bench_onednn compares with oneDNN. */
    "--random=200",
    "--mode=B --shuffle=1 --random=60:2",
    "--memory-kind=usm --random=20:3",
};

START_TEST(passes)
{
    ShellResult result = run_shell(BENCH_PROGRAM " --engine=sim %s", runs[_i]);
    const char *failures = strstr(result.output, "Failed cases"),
               *summary = strstr(result.output, "\ntests:");
    ck_assert_msg(result.status == 0, "%s: status %d:\n%.3000s", runs[_i], result.status,
                  failures ? failures : result.output);
    ck_assert_ptr_nonnull(summary);
    if (test_hw_is("xehpc") || !strstr(runs[_i], "large_strides"))
        CHECK_CONTAINS(summary, " skipped:0 ");
    for (const char *skip = result.output; (skip = strstr(skip + 1, ":SKIPPED"));)
        ck_assert_msg(strncmp(skip, OUT_OF_MEMORY, strlen(OUT_OF_MEMORY)) == 0, "%.300s", skip);
    ck_assert_msg(!strstr(summary, " passed:0 "), "%s", summary);
    if (!strstr(runs[_i], "--random")) /* a random chain of post-ops may give only zeros */
        CHECK_CONTAINS(summary, " mistrusted:0 ");
    free(result.output);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("end_to_end");
    ADD_TABLE_TEST(tests, passes, runs);
    return run_test_case("bench_end_to_end", tests);
}
