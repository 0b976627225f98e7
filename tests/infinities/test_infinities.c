/* An infinity or a NaN reaches only the sums that it is a term of, and leaves each post-op as it does in
 * PyTorch. tests/depthwise has more for that generator. */
#include "support/check_main.h"
#include "support/process.h"

static const char *const gpus[] = {"xehpc", "xe2", "xe3", "xehpg"};

START_TEST(cases_pass_on_each_gpu)
{
    ShellResult result =
        run_shell("'" XEJIT_BINARY_DIR "/bin/xejit-bench' --engine=sim:%s --batch='" XEJIT_SOURCE_DIR
                  "/tests/infinities/cases'",
                  gpus[_i]);
    const char *failures = strstr(result.output, "Failed cases");
    ck_assert_msg(result.status == 0 && strstr(result.output, " skipped:0 "), "%.3000s",
                  failures ? failures : result.output);
    free(result.output);
}
END_TEST

/* Otherwise the test above could not fail. */
START_TEST(some_sums_meet_one_and_most_do_not)
{
    enum { SUMS = 256, INFINITE_EXPONENT = 0x7F800000 };
    char *folder = make_temporary_folder(), *path = format_text("%s/dst.npy", folder);
    free(run_shell("'" XEJIT_BINARY_DIR
                   "/bin/xejit-bench' --engine=sim --save='%s' --matmul --infinities=src %dx50:50x1",
                   folder, SUMS)
             .output);
    size_t size;
    char *file = read_file(path, &size);
    ck_assert_ptr_nonnull(file);
    unsigned bits[SUMS], count = 0;
    memcpy(bits, file + size - sizeof bits, sizeof bits);
    for (int i = 0; i < SUMS; i++)
        count += (bits[i] & INFINITE_EXPONENT) == INFINITE_EXPONENT;
    ck_assert_msg(count > SUMS / 4 && count < SUMS / 2, "%u of %d are not finite", count, SUMS);
    free(file);
    free(path);
    remove_temporary_folder(folder);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("infinities");
    tcase_add_loop_test(tests, cases_pass_on_each_gpu, 0, sizeof gpus / sizeof *gpus);
    tcase_add_test(tests, some_sums_meet_one_and_most_do_not);
    return run_test_case("infinities", tests);
}
