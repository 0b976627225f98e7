/* A tool that cannot write its output fails, names the cause and damages nothing. */
#include "support/check_main.h"
#include "support/process.h"

#define BENCH "xejit-bench --engine=sim "
#define PRODUCT " --matmul 8x32:32x16"
#define GEN "xejit-gen src=axb:f32 wei=axcb:f32 dst=axb:f32 iter=ic8oc16ow3 "
#define SEARCH \
    "xejit-plan --engine sim --recipes '" XEJIT_SOURCE_DIR "/tests/plan/small.recipes' --only forward "
#define FULL "No space left on device"
/* No regular file can grow, as on a full disk. Messages go to a pipe. */
#define NO_ROOM "ulimit -f 0; "
#define TOO_LARGE "File too large"

static void expect_failure(const char *command, const char *message)
{
    char *folder = make_temporary_folder();
    ShellResult result = run_shell("unset XEJIT_SIM_HW; PATH='" XEJIT_BINARY_DIR "/bin':$PATH; cd '%s' && %s",
                                   folder, command);
    remove_temporary_folder(folder);
    ck_assert_msg((result.status == 1 || result.status == 2) && strstr(result.output, message),
                  "%s gave %d: %.1500s", command, result.status, result.output);
    free(result.output);
}

static const char *const printers[] = {
    "xejit-bench --help",
    "xejit-bench --version",
    BENCH PRODUCT,
    BENCH "--mode=L" PRODUCT,
    BENCH "--mode=F --profile" PRODUCT,
    "xejit-gen --help",
    "xejit-gen --version",
    GEN,
    GEN "-o kernel --time",
    "xejit-plan --help",
    "xejit-plan --version",
    "xejit-plan --engine sim --explain" PRODUCT,
    "xejit-plan --engine sim --problems 2 --census '--matmul [8:64]x32:32x32'",
};

START_TEST(standard_output_is_checked)
{
    char *full = format_text("%s >/dev/full", printers[_i]), *closed = format_text("%s >&-", printers[_i]);
    expect_failure(full, "cannot write standard output: " FULL);
    expect_failure(closed, "cannot write standard output: Bad file descriptor");
    free(full);
    free(closed);
}
END_TEST

static const struct {
    const char *command, *message;
} files[] = {
    {GEN "-o /dev/full", "/dev/full: " FULL},
    {NO_ROOM GEN "-o kernel", "kernel: " TOO_LARGE},
    {"ln -s /dev/full dst.npy; " BENCH "--save=." PRODUCT, "dst.npy: " FULL},
    {BENCH "--mode=F --save=." PRODUCT, "no results for --save"},
    {BENCH "--trace=/dev/full" PRODUCT, "'/dev/full': " FULL},
    {"XEJIT_SIM_PROFILE=/dev/full " BENCH "--mode=F" PRODUCT, "cannot write '/dev/full'"},
    {NO_ROOM "XEJIT_DUMP=. " BENCH PRODUCT, "XEJIT_DUMP: " TOO_LARGE},
    {BENCH "--self-test --step-seconds=1e-6 --report=/dev/full", "report '/dev/full': " FULL},
    {NO_ROOM SEARCH "--auto-search --registry found", "found.timings: " TOO_LARGE},
    {"mkdir found.c; " SEARCH "--auto-search --registry found --overwrite",
     "found.c: expected a regular file"},
    /* What was there stays, and nothing is left beside it. */
    {NO_ROOM "XEJIT_TUNING=won " BENCH "--tune" PRODUCT "; s=$?; test -z \"$(ls)\" && exit $s; true",
     "won: " TOO_LARGE},
    {"printf 'xejit-tuning 1\\nend\\n' >won; " NO_ROOM "XEJIT_TUNING=won " BENCH "--tune" PRODUCT
     "; s=$?; ls; cat won; exit $s",
     "\nwon\nxejit-tuning 1\nend\n"},
    /* The report must not take the place of a closed standard output. */
    {BENCH "--self-test --step-seconds=1e-6 --report=report >&-; s=$?; grep -c self-test, report; exit $s",
     "Bad file descriptor\n1\n"},
};

START_TEST(files_are_checked)
{
    expect_failure(files[_i].command, files[_i].message);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("output");
    tcase_add_loop_test(tests, standard_output_is_checked, 0, sizeof printers / sizeof printers[0]);
    tcase_add_loop_test(tests, files_are_checked, 0, sizeof files / sizeof files[0]);
    return run_test_case("tools-output", tests);
}
