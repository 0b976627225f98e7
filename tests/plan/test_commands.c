/* xejit-plan and xejit-bench --tune, as a user runs them. */
#include "support/check_main.h"
#include "support/gpu.h"
#include "support/process.h"

#define PLAN "'" XEJIT_BINARY_DIR "/bin/xejit-plan' --engine sim --recipes small.recipes "
#define BENCH "'" XEJIT_BINARY_DIR "/bin/xejit-bench' --engine=sim "
#define PRODUCT "--matmul --dt=bf16 24x1024:1024x64"

static char *folder;

static void make_folder(void)
{
    folder = make_temporary_folder();
    setenv("XEJIT_SIM_HW", test_hw(), true);
    /* XeHPG cannot repack a window over pixels. */
    ShellResult copy = run_shell("sed 's/HEAD regs=256 2d=1/HEAD hw=%s regs=256 2d=%s/' '" XEJIT_SOURCE_DIR
                                 "/tests/plan/small.recipes' >'%s/small.recipes'",
                                 test_hw(), test_hw_is("xehpg") ? "b" : "1", folder);
    ck_assert_int_eq(copy.status, 0);
    free(copy.output);
}

static void remove_folder(void)
{
    remove_temporary_folder(folder);
}

static void expect(int status, const char *output, const char *command)
{
    ShellResult result = run_shell("cd '%s' || exit; %s", folder, command);
    ck_assert_msg(result.status == status && strstr(result.output, output), "%.400s gave %d: %.1500s",
                  command, result.status, result.output);
    free(result.output);
}

START_TEST(a_search_is_the_same_in_shards_and_when_resumed)
{
    expect(0, "whole and whole.c", PLAN "--auto-search --registry whole --timings all");
    expect(0, "", "grep -q 's8.*k64' whole && ! grep -q m256 whole && grep -q k16m8n16 whole.c");
    expect(0, "passed:1 ", "XEJIT_REGISTRY=whole " BENCH PRODUCT);

    expect(0, "shard-1-of-2", PLAN "--auto-search --registry parts --shard 1/2 --timings all");
    expect(2, "parts.shard-2-of-2: No such file", PLAN "--merge --registry parts");
    expect(0, "timed 0 launches", PLAN "--auto-search --registry parts --shard 2/2 --timings all");
    expect(0, "",
           "ONEDNN_GPU_CONV_PLAN_REGISTRY_PATH=parts " PLAN
           "--merge && cmp parts whole && cmp parts.c whole.c");

    /* As an interrupt would leave it, in the middle of a line. */
    expect(0, "resuming", "head -c -200 all >again.timings && " PLAN "--auto-search --registry again");
    expect(0, "", "cmp again whole && test ! -e again.timings");
    expect(0, "", PLAN "--auto-search --registry again --only forward --timings all && cmp again whole");
    expect(0, "\nall ", PLAN "--evaluate --registry whole --problems 1");
}
END_TEST

#define SEARCH PLAN "--auto-search --timings all --registry "

START_TEST(a_search_keeps_comments_and_other_plans)
{
    expect(0, "", SEARCH "whole");
    /* The first plan is a convolution's. One of the user's own is replaced, and the other is of another kind.
     */
    expect(0, "",
           "sed -e '1i# above' -e '3s/$/ # \"device\"/' -e '4s/$/ # again/' -e '5i# between' -e '$a# below' "
           "-e \"\\$ihw=$XEJIT_SIM_HW op=matmul src=ab:f32 wei=ab:f32 dst=ab:f32 iter=k8m8n16 # mine\" whole "
           ">kept"
           " && sed \"5ihw=$XEJIT_SIM_HW src=axb:f16 wei=axcb:f16 dst=axb:f16 iter=ic16oc16ow3 # gone\" kept "
           ">edited"
           " && sed -i '5i# gone' kept && cp edited merged");
    expect(0, "", SEARCH "edited --only forward && diff kept edited && cc -c edited.c");
    expect(0, "", SEARCH "merged --only forward --shard 1/1 && " PLAN "--merge --registry merged");
    expect(0, "", "diff kept merged");
}
END_TEST

START_TEST(searches_at_once_keep_each_others_plans_and_timings)
{
    expect(0, "", SEARCH "both --only forward & " SEARCH "both --only products; wait $!");
    expect(0, "timed 0 launches", SEARCH "whole");
    expect(0, "", "diff whole both && diff whole.c both.c");
}
END_TEST

START_TEST(a_recipe_does_not_lose_its_plans_to_one_of_its_kind)
{
    expect(0, "",
           "sed -n '/^recipe forward/,$p' small.recipes | sed 's/forward/twin/; s/ow8/ow5/' >twin"
           " && sed -i '/^recipe products/,/^$/d' small.recipes && cat twin >>small.recipes");
    expect(0, "ic16oc16ow5", SEARCH "found && " SEARCH "found --only forward && cat found");
}
END_TEST

START_TEST(a_search_leaves_a_foreign_file_alone)
{
    expect(2, "notes:1: not a registry file", "echo milk >notes && " PLAN "--auto-search --registry notes");
    expect(2, "code.c:1: xejit-plan did not write",
           "echo 'int x;' >code.c && " PLAN "--auto-search --registry code");
    expect(0, "milk\nint x;\n", "cat notes code.c");
    expect(0, "xejit-registry",
           PLAN "--auto-search --registry notes --only forward --overwrite && cat notes");
}
END_TEST

static const struct {
    int status;
    const char *output, *arguments;
} invocations[] = {
    {0, "--auto-search", "--help"},
    {0, "xejit-plan 0", "--version"},
    {0, "iter=ic32oc32ow12", "--search hw=$XEJIT_SIM_HW prop=fwd src=axb:bf16 iter=ow12"},
    {0, "mean of 2 problems",
     "--problems 2 --bench hw=$XEJIT_SIM_HW op=matmul src=ab:bf16 wei=ab:bf16 dst=ab:bf16 iter=k32m8n32"},
    {0, "us: a 2D surface's",
     "--engine sim:xehpc --explain --conv --dt=bf16 --stag=axb mb8ic35ih14oc64kh3ph1"},
    {0, "No plan is selected", "--explain --gnorm g2mb1ic32ih4"},
    {0, "\n      50 ", "--problems 50 --census '--matmul --dt=f16 [1:999]x64:64x64'"},
    {2, "only 2 different", "--census '--matmul {1,2}x64:64x64'"},
    {2, "no command", ""},
    {2, "one command", "--merge --evaluate"},
    {2, "name the registry", "--auto-search"},
    {2, "does not take '--fast'", "--auto-search --fast"},
    {2, "--shard is '3/2'", "--auto-search --shard 3/2"},
    {2, "--effort is '0'", "--auto-search --effort=0"},
    {2, "holds 'none'", "--evaluate --only none"},
    {2, "cannot write no/such", "--auto-search --registry no/such"},
    {2, "needs a problem", "--explain"},
    {2, "ic0", "--explain --conv ic0oc8ih8kh1"},
    {2, "no recipe has", "--search hw=$XEJIT_SIM_HW prop=bwd_w src=axb:f32"},
    {2, "registers",
     "--bench hw=$XEJIT_SIM_HW op=matmul src=ab:bf16 wei=ab:bf16 dst=ab:bf16 iter=k32m128n128"},
};

START_TEST(each_command_answers)
{
    char *command = format_text(PLAN "%s", invocations[_i].arguments);
    expect(invocations[_i].status, invocations[_i].output, command);
    free(command);
}
END_TEST

START_TEST(later_runs_use_what_was_tuned)
{
    expect(2, "set XEJIT_TUNING", BENCH "--tune " PRODUCT);
    expect(0, "passed:1 ", "XEJIT_TUNING=won " BENCH "--tune " PRODUCT);
    expect(0, "passed:1 ", "XEJIT_TUNING=won " BENCH "--tune --conv --dt=f16 mb1ic32ih6oc32kh3ph1");
    expect(0, "2\n", "grep -c ' | hw=' won");
    expect(0, "from the tuning file", "XEJIT_TUNING=won " PLAN "--explain " PRODUCT);

    /* No registry has this tile. */
    expect(0, "iter=k48m3n16 tg=n3",
           "sed -i -E 's/\\| (hw=\\w+) op=matmul.*/| \\1 op=matmul src=ab:bf16 wei=ab:bf16 dst=ab:bf16 "
           "iter=k48m3n16 tg=n3 | 2/' won"
           " && XEJIT_TUNING=won " BENCH "-v5 " PRODUCT);
    expect(1, "", "XEJIT_TUNING=won " BENCH "-v5 --matmul --dt=bf16 25x1024:1024x64 | grep k48m3n16");
    expect(0, "won:3: the file is cut short",
           "sed -i /^end/d won && cp won was && ! XEJIT_TUNING=won " BENCH "--tune " PRODUCT
           " && cmp won was");
}
END_TEST

START_TEST(processes_and_gpus_tune_into_one_file)
{
    expect(0, "",
           "export XEJIT_TUNING=won; for hw in xehpc xehpg; do for m in 1 2; do " BENCH
           "--engine=sim:$hw --mode=I --tune --matmul $(seq -f ${m}%gx32:32x16 5) & done; done; wait");
    expect(0, "10\n10\n", "grep -c hw=xehpc won; grep -c hw=xehpg won");
    expect(0, "from the tuning file",
           "XEJIT_TUNING=won " PLAN "--engine sim:xehpc --explain --matmul 11x32:32x16");
    expect(0, "from the tuning file",
           "XEJIT_TUNING=won " PLAN "--engine sim:xehpg --explain --matmul 11x32:32x16");
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("commands");
    tcase_add_checked_fixture(tests, make_folder, remove_folder);
    tcase_add_test(tests, a_search_is_the_same_in_shards_and_when_resumed);
    tcase_add_test(tests, a_search_keeps_comments_and_other_plans);
    tcase_add_test(tests, searches_at_once_keep_each_others_plans_and_timings);
    tcase_add_test(tests, a_recipe_does_not_lose_its_plans_to_one_of_its_kind);
    tcase_add_test(tests, a_search_leaves_a_foreign_file_alone);
    tcase_add_loop_test(tests, each_command_answers, 0, sizeof invocations / sizeof invocations[0]);
    tcase_add_test(tests, later_runs_use_what_was_tuned);
    tcase_add_test(tests, processes_and_gpus_tune_into_one_file);
    return run_test_case("plan-commands", tests);
}
