/* Telling GPUs apart, and operations on each one's simulator, under audit. */
#include "ir/job.h"
#include "ir/target.h"
#include "support/check_main.h"
#include "support/process.h"

#define IP(architecture, release, revision) ((architecture) << 22 | (release) << 14 | (revision))
#define OLD_IP(minor, is_discrete) (12 << 16 | (minor) << 8 | (is_discrete))

/* As `ocloc ids` gives them. */
static const struct {
    const char *product;
    uint32_t version;
    const char *hw;
} products[] = {{"pvc", IP(12, 60, 7), "xehpc"},
                {"pvc, old driver", OLD_IP(8, 1), "xehpc"},
                {"dg2-g10", IP(12, 55, 8), "xehpg"},
                {"dg2, old driver", OLD_IP(7, 1), "xehpg"},
                {"dg2-g11", IP(12, 56, 5), "xehpg"},
                {"dg2-g12", IP(12, 57, 0), "xehpg"},
                {"ptl-u", IP(30, 1, 0), "xe3"},
                {"mtl, old driver", OLD_IP(7, 0), "none"},
                {"bmg-g21", IP(20, 1, 0), "xe2"},
                {"bmg-g31", IP(20, 2, 0), "xe2"},
                {"lnl-m", IP(20, 4, 4), "xe2"},
                {"ptl-h", IP(30, 0, 4), "xe3"},
                {"wcl", IP(30, 3, 1), "xe3"},
                {"nvl-u", IP(30, 5, 4), "xe3"},
                {"pvc-vg", IP(12, 61, 7), "none"},
                {"mtl-h", IP(12, 71, 4), "none"},
                {"nvl-p", IP(35, 10, 4), "none"},
                {"tgl", IP(12, 0, 0), "none"},
                {"tgl, old driver", OLD_IP(0, 0), "none"},
                {"another vendor's", 0, "none"}};

START_TEST(an_ip_version_names_its_gpu)
{
    const Target *target = target_with_ip_version(products[_i].version);
    const char *name = target ? target->name : "none";
    ck_assert_msg(strcmp(name, products[_i].hw) == 0, "%s is taken for %s", products[_i].product, name);
}
END_TEST

#define BENCH "XEJIT_SIM_AUDIT=1 '" XEJIT_BINARY_DIR "/bin/xejit-bench' "

START_TEST(random_operations_pass)
{
    ShellResult result = run_shell(BENCH "--engine=sim:%s --random=60:%d", target_of(_i)->name, _i);
    const char *failures = strstr(result.output, "Failed cases");
    ck_assert_msg(result.status == 0, "%.3000s", failures ? failures : result.output);
    ck_assert_ptr_nonnull(strstr(result.output, "\ntests:60 "));
    free(result.output);
}
END_TEST

/* Sizes that fill no unit, either orientation, broadcasts, and prefetch up to the reduction's end. */
static const char *const packed_cases[][2] = {
    {"op=matmul src=ab:f16 wei=ab:f16 dst=ab:f16 iter=k16m24n40 tg=m2n2 2d=1 prefetch=x2",
     "--matmul --dt=f16 37x70:70x45 3x64x64:1x64x128 --stag=ba --wtag=ba 50x129:129x77"},
    {"op=matmul src=ab:u8 wei=ab:s8 dst=ab:s8 iter=k64m16n16 tg=k2 2d=1 prefetch=x1",
     "--matmul --dt=u8:s8:s32 1x5:5x1 19x200:200x21 --wtag=ba 33x65:65x40"},
    {"prop=bwd_w src=axb:bf16 wei=axcb:bf16 dst=axb:bf16 iter=ic16mb16oc16 2d=1",
     "--conv --dir=BWD_W --dt=bf16 mb3ic19ih5oc35kh3ph1 g2mb17ic16ih6oc24kh3sh2ph1 --stag=abx "
     "mb2ic8ih5oc8kh2"},
    {"prop=bwd_d src=axb:bf16 wei=axbc:bf16 dst=axb:bf16 iter=oc32iw16ic32 2d=b",
     "--conv --dir=BWD_D --dt=bf16 mb1ic19ih7oc35kh3ph1 g2mb2ic16ih9oc24kh3sh2ph1 --wtag=abx "
     "mb1ic8ih5oc8kh2"}};

START_TEST(xehpg_repacks_in_place_of_2d_messages)
{
    ShellResult result = run_shell("XEJIT_DESC='hw=xehpg %s' " BENCH "--engine=sim:xehpg %s",
                                   packed_cases[_i][0], packed_cases[_i][1]);
    ck_assert_msg(result.status == 0 && strstr(result.output, "\ntests:3 passed:3 "), "%.3000s",
                  result.output);
    free(result.output);
}
END_TEST

/* Operands that vary by row, by column and by both, over rows that end inside a pass. */
#define ROW_BY_ROW "--attr-post-ops=sum+add:f32:1+mul:f16:2+add:f32:per_tensor+relu "

static const struct {
    const char *descriptor, *driver, *problems;
} looped_cases[] = {{"op=matmul src=ab:f16 wei=ab:f16 dst=ab:f16 iter=k32m32n32 tg=m2n2 2d=1",
                     "--matmul --dt=f16", "75x64:64x64 13x40:40x45 --dtag=ba 70x32:32x96"},
                    {"op=matmul src=ab:u8 wei=ab:s8 dst=ab:s8 iter=k32m48n16 iter_outer=m2 tg=n2 slm=1",
                     "--matmul --dt=u8:s8:f32", "101x64:64x64 47x96:96x20 9x32:32x32"},
                    {"op=matmul src=ab:f16 wei=ab:f16 dst=ab:f16 iter=k16m24n16 tg=m2", "--matmul --dt=f16",
                     "53x32:32x32 24x17:17x19 1x16:16x16"},
                    {"prop=fwd src=axb:f16 wei=axcb:f16 dst=axb:f16 iter=ic32mb16oc32 tg=oc2ow2 slm=1",
                     "--conv --dir=FWD_B --dt=f16",
                     "mb19ic32ih5oc64kh3ph1 g2mb33ic64ih4oc80kh1 --dtag=aBx16b mb17ic32ih3oc32kh3ph1"}};

START_TEST(xehpg_applies_post_ops_in_a_loop_over_rows)
{
    ShellResult result =
        run_shell("XEJIT_DESC='hw=xehpg %s' " BENCH "--engine=sim:xehpg %s " ROW_BY_ROW "%s",
                  looped_cases[_i].descriptor, looped_cases[_i].driver, looped_cases[_i].problems);
    ck_assert_msg(result.status == 0 && strstr(result.output, "\ntests:3 passed:3 "), "%.3000s",
                  result.output);
    free(result.output);
}
END_TEST

/* Threads that split K, or take different rows of an image, jump differently. */
static const struct {
    const char *keys;
    bool forbids;
} fusion_cases[] = {
    {"hw=xehpg iter=ic8ow8oc16 tg=oc2oh3", false}, {"hw=xehpg iter=ic8ow8oc16 tg=oc6ic2", false},
    {"hw=xehpg iter=ic8ow8oc16 tg=ow2", false},    {"hw=xehpg iter=ic8ow8oc16", true},
    {"hw=xehpg iter=ic8ow8oc16 tg=oh2", true},     {"hw=xehpg iter=ic8ow8oc16 tg=ic2", true},
    {"hw=xehpg iter=ic8ow8oc16 tg=oc3oh2", true},  {"hw=xehpc iter=ic8ow8oc16 tg=oh2", false}};

START_TEST(fusion_is_forbidden_where_a_pair_could_part)
{
    ShellResult result = run_shell("'" XEJIT_BINARY_DIR
                                   "/bin/xejit-gen' -o /dev/stdout src=axb:f32 wei=axcb:f32 dst=axb:f32 %s "
                                   "| grep -aoE 'require_disable_eufusion: true|grf_count'",
                                   fusion_cases[_i].keys);
    ck_assert_str_eq(result.output, fusion_cases[_i].forbids ? "grf_count\nrequire_disable_eufusion: true\n"
                                                             : "grf_count\n");
    free(result.output);
}
END_TEST

START_TEST(every_plan_of_xehpg_keeps_its_pairs_fused)
{
    ShellResult result =
        run_shell("sed -n 's/^\\(hw=[^|]*\\).*/\\1/p' '" XEJIT_SOURCE_DIR "/registry/xehpg.txt' | "
                  "while read -r plan; do '" XEJIT_BINARY_DIR "/bin/xejit-gen' --emit=plan \"$plan\" | "
                  "grep -o 'fused threads' || echo \"$plan\"; done | sort -u");
    ck_assert_str_eq(result.output, "fused threads\n");
    free(result.output);
}
END_TEST

/* Every kernel whose descriptor has these words, of those that the problems take. */
static const struct {
    const char *words, *problems;
} streaming_kernels[] = {{"op=map", "--random=300:1"},
                         {"op=fused", "--gnorm --random=100:2"},
                         {"op=fused", "--gnorm --batch='" XEJIT_SOURCE_DIR "/tests/gnorm/cases'"},
                         {"op=fused", "--conv --dir=BWD_WB --dt=f32,bf16 --dtag=abx,axb,aBx16b "
                                      "mb2ic8ih9oc3kh1 mb40ic8ih30oc35kh1"}};

START_TEST(streaming_kernels_stay_fused)
{
    char *folder = make_temporary_folder();
    ShellResult result =
        run_shell("cd '%s' && XEJIT_DUMP=. XEJIT_VERBOSE=1 " BENCH "--engine=sim:xehpg --mode=I %s 2>&1 | "
                  "grep ',create,.*%s' | while IFS=, read -r _ _ name descriptor; do "
                  "if grep -qa require_disable_eufusion \"$name.zebin\"; then echo \"$descriptor\"; "
                  "else echo fused; fi; done | sort -u",
                  folder, streaming_kernels[_i].problems, streaming_kernels[_i].words);
    ck_assert_msg(strcmp(result.output, "fused\n") == 0, "%.3000s", result.output);
    free(result.output);
    remove_temporary_folder(folder);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("gpus");
    tcase_add_loop_test(tests, an_ip_version_names_its_gpu, 0, COUNT_OF(products));
    tcase_add_loop_test(tests, random_operations_pass, HW_XE2, HW_COUNT);
    tcase_add_loop_test(tests, xehpg_repacks_in_place_of_2d_messages, 0, COUNT_OF(packed_cases));
    tcase_add_loop_test(tests, xehpg_applies_post_ops_in_a_loop_over_rows, 0, COUNT_OF(looped_cases));
    tcase_add_test(tests, every_plan_of_xehpg_keeps_its_pairs_fused);
    tcase_add_loop_test(tests, fusion_is_forbidden_where_a_pair_could_part, 0, COUNT_OF(fusion_cases));
    tcase_add_loop_test(tests, streaming_kernels_stay_fused, 0, COUNT_OF(streaming_kernels));
    return run_test_case("gpus", tests);
}
