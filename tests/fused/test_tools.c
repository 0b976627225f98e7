/* xejit-bench --fused and xejit-gen --fused, as a user meets them. */
#include "support/check_main.h"
#include "support/process.h"

#define BENCH "xejit-bench --engine=sim --fused "
#define GEN "xejit-gen --fused "
#define SOFTMAX "softmax.txt row=3 column=70 "

static const struct {
    const char *command;
    int status;
    const char *output;
} cases[] = {
    {BENCH "--random=150 | grep -v :PASSED", 0, "tests:150 passed:150 "},
    {BENCH "--random=20:2 --memory-kind=usm", 0, "tests:20 passed:20 "},
    {BENCH "--start=7 --random=8:3", 0,
     "__REPRO: --fused --engine=sim --start=7 --random=8:3\ntests:1 passed:1 "},
    {BENCH SOFTMAX
     "rms_norm.txt row=9 column=300 epsilon=1e-6 x.tag=ba y.offset=1 layer_norm_backward.txt row=5 "
     "column=129 embedding.txt token=33 column=50 vocabulary=7 ids.fill=-1:7 pointwise_chain.txt row=6 "
     "column=45 scale=0.5 y.strides=50x1",
     0, "tests:5 passed:5 "},
    /* Neither store has a point, so neither faults. */
    {"printf 'space reduce i\\nreport faults\\ntensor y: f32[4]\\ny[9] += 1\\ny[9] = i' >$folder/k && " BENCH
     "$folder/k i=0",
     0, "0:PASSED"},
    {BENCH "--mode=B " SOFTMAX, 0, "0:PASSED"},
    {BENCH "--mode=I " SOFTMAX, 0, "0:INITIALIZED"},
    /* One launch moves 10 indices of 8 bytes, and 10 rows of 200 bytes in and out. */
    {BENCH "--mode=F --cold-cache=all embedding.txt token=10 column=100 vocabulary=5000", 0,
     "vocabulary=5000,1,4080,"},
    {BENCH "--mode=F --profile " SOFTMAX, 0, "roofline share"},
    {"sed 's/$/\\r/' softmax.txt | iconv -t UTF-16 >$folder/k && " BENCH "$folder/k row=3 column=70", 0,
     "0:PASSED"},
    {"printf 'space i\\n\\nv = w' >$folder/k && " BENCH "$folder/k i=3", 2, "/k: line 3: 'w' is not defined"},
    {BENCH, 2, "no kernel to run"},
    {BENCH "absent.txt", 2, "cannot read absent.txt"},
    {BENCH "softmax.txt row=3", 2, "the size 'column' has no value: add column=VALUE"},
    {BENCH SOFTMAX "rows=3", 2, "'rows=3': expected one of the kernel's sizes"},
    {BENCH SOFTMAX "x.strides=1", 2, "'x.strides=1': expected 2 number(s)"},
    {BENCH SOFTMAX "x.fill=2:1", 2, "expected LOW:HIGH"},
    {BENCH SOFTMAX "x.shape=3x71", 2, "has size 71 in dimension 1"},
    {BENCH SOFTMAX "--dt=f16", 2, "'--dt=f16': with --fused, expected"},
    {GEN SOFTMAX "--hw=xe2 --emit=plan", 0, "hw=xe2 op=fused"},
    {GEN SOFTMAX "--emit=ir", 0, "send"},
    {GEN SOFTMAX, 0, "math.exp"},
    {GEN SOFTMAX "--time -o $folder/k && head -c4 $folder/k", 0, "\n\177ELF"},
    {GEN "softmax.txt row=1 column=10000000", 0, "// launch 1"},
    {GEN "softmax.txt row=1 column=10000000 -o $folder/k", 2, "add --launch=N"},
    {GEN "softmax.txt row=1 column=10000000 -o $folder/k --launch=1 && head -c4 $folder/k", 0, "ELF"},
    {GEN SOFTMAX "--launch=1", 2, "there is no launch 1"},
    {GEN SOFTMAX "--hw=xe9", 1, "no code for xe9"},
};

START_TEST(they_answer_as_documented)
{
    char *folder = make_temporary_folder();
    ShellResult result = run_shell("cd " XEJIT_SOURCE_DIR "/bench/inputs/fused; PATH=" XEJIT_BINARY_DIR
                                   "/bin:$PATH; folder=%s; %s",
                                   folder, cases[_i].command);
    remove_temporary_folder(folder);
    ck_assert_msg(result.status == cases[_i].status && strstr(result.output, cases[_i].output),
                  "%s: status %d\n%.2000s", cases[_i].command, result.status, result.output);
    free(result.output);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("tools");
    tcase_add_loop_test(tests, they_answer_as_documented, 0, sizeof cases / sizeof cases[0]);
    return run_test_case("fused tools", tests);
}
