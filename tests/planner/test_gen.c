/* xejit-gen, as a user meets it. */
#include "support/check_main.h"
#include "support/process.h"

#define GEN XEJIT_BINARY_DIR "/bin/xejit-gen "
#define BF16 "src=axb:bf16 wei=axcb:bf16 dst=axb:bf16 "

static const struct {
    const char *arguments;
    int status;
    const char *output;
} cases[] = {
    {"--version", 0, "xejit-gen " XEJIT_VERSION_STRING},
    {"--help", 0, "loop_desc"},
    {"--time -o /dev/null " BF16 "iter=ic16oc16ow8", 0, "create_ms="},
    {"--emit=plan " BF16 "iter=ic32oc64ow32 2d=1", 0, "B: 32 x 64 bf16 by 2D blocks"},
    {"--emit=plan " BF16 "iter=ic16oc16ow8", 0, "A: 8 x 16 bf16 by scattered lanes"},
    {"--emit=ir '" BF16 "bias=f32 iter=ic16oc16ow8'", 0, "dpas"},
    {"", 2, "no descriptor given"},
    {"--emit=elf " BF16, 2, "'elf': expected zebin, asm, ir or plan"},
    {"-o /no/such/folder/k " BF16 "iter=ic16oc16ow8", 2, "cannot write /no/such/folder/k"},
    {BF16, 2, "has no iter"},
    {"iter=ic16oc16ow8", 2, "has no src"},
    {BF16 "iter=ic16mb64oc64", 2, "registers and regs=256 has no more: halve mb or oc"},
    {BF16 "iter=ic32mb40oc56 simd=16", 2, "needs a multiple of 16"},
    {BF16 "iter=ic80mb32oc32 iter_outer=oc2 regs=128", 2, "registers"},
    {BF16 "iter=ic8oc16ow8", 2, "dpas needs a multiple of 16"},
    {BF16 "iter=ic16oc16ow8 simd=32", 2, "simd=32"},
    {BF16 "iter=ic16oc16iw8", 2, "iter names iw, which is no loop"},
    {BF16 "iter=ic16oc16ow8 tg=ow64", 2, "a core holds 32"},
    {BF16 "iter=ic16oc64ow32 tg=ic32", 2, "bytes of SLM"},
    {BF16 "iter=ic16oc16ow8 loop_desc=oc", 2, "does not reduce"},
    {BF16 "iter=ic4kw8oc16ow8 2d=1", 2, "rows that overlap"},
    {"src=axb:f32 wei=axcb:f32 dst=axb:f32 fma=dpas iter=ic16oc16ow8", 2, "fpmath=tf32"},
    {"hw=xehpg src=axb:f32 wei=axcb:f32 dst=axb:f32 fpmath=tf32 iter=ic8oc8ow8", 2, "xehpg has no tf32"},
    {"hw=xehpg src=axb:f32 wei=axcb:f32 dst=axb:f32 fma=dpas iter=ic8oc8ow8", 2, "xehpg has no tf32"},
    {BF16 "iter=ic16mb2oc16ow8", 1, "UNIMPLEMENTED: iter over two M dimensions"},
    {"src=ABx32a4b:s8 wei=axcb:s8 dst=axb:s8 iter=ic32oc16ow8", 1, "UNIMPLEMENTED: blocked src"},
};

START_TEST(it_answers_as_documented)
{
    ShellResult result = run_shell(GEN "%s", cases[_i].arguments);
    ck_assert_msg(result.status == cases[_i].status && strstr(result.output, cases[_i].output),
                  "%s: %d, %.600s", cases[_i].arguments, result.status, result.output);
    free(result.output);
}
END_TEST

START_TEST(the_main_loop_has_at_most_two_instructions_for_each_dpas)
{
    ShellResult result = run_shell(GEN BF16 "iter=ic32oc64ow32 tg=oc2ow4 2d=1 prefetch=x1 spec=kd1kh1kw1");
    char *back_edge = strstr(strstr(result.output, "dpas"), "jmpi ");
    char label[16];
    snprintf(label, sizeof label, "L%ld:", strtol(back_edge + strlen("jmpi L"), NULL, 10));
    char *start = strstr(result.output, label);
    ck_assert(start && start < back_edge);
    *back_edge = '\0';
    int instructions = 0, multiplies = 0;
    for (char *line; (line = strsep(&start, "\n"));) {
        instructions += line[0] == ' ';
        multiplies += strstr(line, "dpas") != NULL;
    }
    ck_assert_int_eq(multiplies, 32);
    ck_assert_int_le(instructions, 2 * multiplies);
    free(result.output);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("gen");
    tcase_add_loop_test(tests, it_answers_as_documented, 0, sizeof cases / sizeof cases[0]);
    tcase_add_test(tests, the_main_loop_has_at_most_two_instructions_for_each_dpas);
    return run_test_case("gen", tests);
}
