/* Random descriptors, forced on random problems: each gives the right answer, or is refused with its reason.
 * This reaches the parts of the generator that the registry's plans leave out. XEJIT_TEST_SCALE runs more. */
#include "ir/job.h"
#include "support/check_main.h"
#include "support/gpu.h"
#include "support/process.h"
#include "support/random.h"

typedef struct Direction {
    const char *head, *options, *wei_tags[2];
    const char *m[3], *n, *k[3];
} Direction;

static const Direction directions[] = {
    {"prop=fwd", "--conv --dir=FWD_B", {"axcb", "axbc"}, {"ow", "oh", "mb"}, "oc", {"ic", "ic", "ic"}},
    {"prop=bwd_d", "--conv --dir=BWD_D", {"axbc", "axcb"}, {"iw", "ih", "mb"}, "ic", {"oc", "oc", "oc"}},
    {"prop=bwd_w", "--conv --dir=BWD_W", {"axcb", "axcb"}, {"ic", "ic", "ic"}, "oc", {"ow", "oh", "mb"}},
    {"op=matmul", "--matmul", {"ab", "ba"}, {"m", "m", "m"}, "n", {"k", "k", "k"}},
};

static char *random_problem(Random *random, bool is_matmul, int unit, bool is_first_layer)
{
    int a = unit * (1 + random_below(random, unit > 1 ? 2 : 40)),
        b = unit * (1 + random_below(random, unit > 1 ? 2 : 40));
    if (is_matmul) {
        int batch = 1 + random_below(random, 2), rows = unit * (1 + random_below(random, unit > 1 ? 2 : 40));
        return format_text("%dx%dx%d:%dx%dx%d", batch, rows, a, batch, a, b);
    }
    int groups = is_first_layer ? 1 : RANDOM_OF(random, 1, 1, 2), kh = 1 + random_below(random, 3);
    int kw = 1 + random_below(random, is_first_layer ? 8 : 3), sh = 1 + random_below(random, 3);
    int sw = is_first_layer ? RANDOM_OF(random, 2, 4) : 1 + random_below(random, 3);
    int dh = random_below(random, 2), dw = is_first_layer ? 0 : random_below(random, 2);
    int channels = is_first_layer ? 1 + random_below(random, 4) : a, batch = 1 + random_below(random, 3);
    int height = 5 + random_below(random, 4), width = is_first_layer ? 64 : 5 + random_below(random, 8);
    int ph = random_below(random, kh), pw = random_below(random, kw);
    return format_text("g%dmb%dic%doc%dih%diw%dkh%dkw%dsh%dsw%ddh%ddw%dph%dpw%d", groups, batch,
                       groups * channels, groups * b, height, width, kh, kw, sh, sw, dh, dw, ph, pw);
}

/* Operands by element, by row and by column. Only forward directions take post-ops. */
static const char *random_post_ops(Random *random, int direction)
{
    static const char *const post_ops[] = {"", "sum", "add:f32:per_tensor", "mul:f32:1+add:f32:2+relu"};
    return direction == 0 || direction == 3 ? post_ops[random_below(random, 4)] : "";
}

static char *random_command(Random *random)
{
    static const struct {
        const char *name;
        int bytes;
    } types[] = {{"bf16", 2}, {"f16", 2}, {"f32", 4}, {"s8", 1}};
    int which = random_below(random, 4), kind = random_below(random, which == 0 || which == 3 ? 4 : 3);
    const Direction *direction = &directions[which];
    const char *type = types[kind].name, *m = direction->m[random_below(random, 3)];
    const char *k = direction->k[random_below(random, 3)], *n = direction->n;
    bool is_matmul = which == 3, is_xehpg = test_hw_is("xehpg");
    bool is_tf32 = types[kind].bytes == 4 && random_one_in(random, 3) && !is_xehpg;
    bool is_dpas = is_tf32 || (types[kind].bytes < 4 && !random_one_in(random, 6));
    bool is_fused = which % 2 == 0 && random_one_in(random, 4), uses_2d = !random_one_in(random, 3);
    int depth = (is_dpas ? 32 / types[kind].bytes : 8) * (1 + random_below(random, 2));
    int rows =
        which == 2 || is_matmul ? RANDOM_OF(random, 8, 16, 32, 32) : RANDOM_OF(random, 1, 7, 8, 12, 16);
    int simd = (is_dpas ? 16 : RANDOM_OF(random, 16, 32)) / (is_xehpg ? 2 : 1);
    int columns = simd * (1 + random_below(random, 2));
    int fused_m = is_fused && which == 2 ? 4 : 1, fused_k = is_fused && which == 0 ? 4 : 1;
    const char *activations = is_matmul ? "ab" : "axb",
               *wei = direction->wei_tags[!is_fused && random_one_in(random, 2)];
    const char *src = is_matmul && random_one_in(random, 2) ? "ba" : activations;
    int m_threads = RANDOM_OF(random, 1, 2, 3), n_threads = RANDOM_OF(random, 1, 2),
        k_threads = RANDOM_OF(random, 1, 1, 2, 3);
    int n_parts = columns > simd && random_one_in(random, 3) ? 2 : 1, prefetch = random_below(random, 3);
    bool splits = random_one_in(random, 4), has_own_order = !is_matmul && random_one_in(random, 2);

    const char *blocks = uses_2d ? "1" : "0";
    /* There 2d stands for repacking, which takes less. */
    if (is_xehpg && (is_fused || !is_dpas))
        blocks = "0";
    else if (is_xehpg && uses_2d && (rows % 8 || (!is_matmul && strcmp(which == 2 ? k : m, "mb") != 0)))
        blocks = "b";

    char *problem = random_problem(random, is_matmul, uses_2d ? 64 / types[kind].bytes : 1, is_fused);
    char *command = format_text(
        "XEJIT_SIM_AUDIT=1 XEJIT_DESC='hw=%s %s src=%s:%s wei=%s:%s dst=%s:%s fma=%s%s simd=%d "
        "regs=256 iter=%s%d%s%d%s%d%s "
        "iter_outer=%s%d tg=%s%d%s%d%s%d 2d=%s prefetch=x%d stream_k=%d%s%s' " XEJIT_BINARY_DIR
        "/bin/xejit-bench --engine=sim %s --dt=%s%s --attr-post-ops=%s %s",
        test_hw(), direction->head, src, type, wei, type, activations, type, is_dpas ? "dpas" : "mad",
        is_tf32 ? " fpmath=tf32" : "", simd, m, rows / fused_m, n, columns, k, depth / fused_k,
        is_fused ? "kw4" : "", n, n_parts, m, m_threads, n, n_threads, k, k_threads, blocks, prefetch, splits,
        has_own_order ? " loop_desc=" : "", has_own_order ? k : "", direction->options, type,
        is_tf32 ? " --attr-fpmath=tf32" : "", random_post_ops(random, which), problem);
    free(problem);
    return command;
}

/* Tiles that XeHPG's threads share: through SLM, or within a fused pair. Shares need not come out even. */
static char *random_shared_command(Random *random)
{
    static const char *const routes[] = {"slm=1", "slm=1", "slm=a", "slm=b", "slm=a 2d=b", "slm=0"};
    static const char *const outer_m[] = {"od", "id", "kw", "m"};
    int which = random_below(random, 4), bytes = which == 2 ? 2 : 1 + random_below(random, 2);
    const Direction *direction = &directions[which];
    const char *type = bytes == 1 ? "s8" : "f16", *m = direction->m[random_below(random, 3)];
    const char *k = direction->k[random_below(random, 3)], *n = direction->n;
    const char *activations = which == 3 ? "ab" : "axb", *wei = direction->wei_tags[random_below(random, 2)];
    const char *src = which == 3 && random_one_in(random, 2) ? "ba" : activations;
    const char *spread = random_one_in(random, 2) ? direction->m[random_below(random, 3)] : outer_m[which];
    int rows = 8 * (1 + random_below(random, 4)), columns = 8 * (1 + random_below(random, 2));
    int units = 1 + random_below(random, 2), m_threads = 1 + random_below(random, 4);
    int n_threads = RANDOM_OF(random, 2, 2, 3, 4, 6), prefetch = random_below(random, 3);
    int m_parts = rows % 16 == 0 && random_one_in(random, 2) ? 2 : 1,
        k_parts = 1 + random_below(random, units);
    const char *route = routes[random_below(random, 6)];
    bool splits = random_one_in(random, 4);
    bool is_fused = which % 2 == 0 && m_parts * k_parts == 1 && random_one_in(random, 3);
    int fused_m = is_fused && which == 2 ? 4 : 1, fused_k = is_fused && which == 0 ? 4 : 1;

    char *problem = random_problem(random, which == 3, 16 / bytes * (1 + random_below(random, 3)), is_fused);
    char *command = format_text(
        "XEJIT_SIM_AUDIT=1 XEJIT_DESC='hw=xehpg %s src=%s:%s wei=%s:%s dst=%s:%s iter=%s%d%s%d%s%d%s "
        "iter_outer=%s%d%s%d tg=%s%d%s%d %s prefetch=x%d stream_k=%d' " XEJIT_BINARY_DIR
        "/bin/xejit-bench --engine=sim:xehpg %s --dt=%s --attr-post-ops=%s %s",
        direction->head, src, type, is_fused ? "axcb" : wei, type, activations, type, m, rows / fused_m, n,
        columns, k, units * 32 / bytes / fused_k, is_fused ? "kw4" : "", m, m_parts, k, k_parts, spread,
        m_threads, n, n_threads, is_fused ? "slm=b" : route, prefetch, splits, direction->options, type,
        random_post_ops(random, which), problem);
    free(problem);
    return command;
}

START_TEST(a_forced_descriptor_is_right_or_refused)
{
    const char *scale = getenv("XEJIT_TEST_SCALE");
    int count = 60 * (scale ? (int)strtol(scale, NULL, 10) : 1), passed = 0, wrong = 0;
    for (int seed = 0; seed < count; seed++) {
        char *command = (_i ? random_shared_command : random_command)(&(Random){(uint64_t)seed});
        ShellResult result = run_shell("%s", command);
        bool is_refused =
            strstr(result.output, "cannot serve this problem") || strstr(result.output, "2D messages cannot");
        passed += result.status == 0;
        if (result.status != 0 && !is_refused) {
            wrong++;
            printf("%s\n%.700s\n", command, result.output);
        }
        free(command);
        free(result.output);
    }
    fflush(stdout);
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_gt(passed, count * 3 / 4);
}
END_TEST

/* Tiles whose columns are an odd multiple of 8. The operand loads by blocks, and then by lanes. */
static const char *const narrow_cases[][2] = {
    {"iter=k32m16n8 tg=m2n2 slm=1", "--attr-post-ops=add:f32:3 48x64:64x16"},
    {"iter=k32m48n24 iter_outer=k2 tg=m4n8 slm=1", "--attr-post-ops=add:f32:3 48x64:64x48"},
    {"iter=k16m32n24 tg=n2 2d=1", "--attr-post-ops=add:f32:2+sum:0.5 7x72:72x24"},
    {"iter=k32m16n8 tg=n2m2k3", "--attr-post-ops=sum+mul:f16:3 33x96:96x61"}};

START_TEST(a_matrix_operand_keeps_to_a_narrow_tile)
{
    ShellResult result = run_shell("XEJIT_SIM_AUDIT=1 XEJIT_DESC='hw=xehpg op=matmul src=ab:f16 wei=ab:f16 "
                                   "dst=ab:f16 %s' " XEJIT_BINARY_DIR
                                   "/bin/xejit-bench --engine=sim:xehpg --matmul --dt=f16,f16:f16:f32 %s",
                                   narrow_cases[_i][0], narrow_cases[_i][1]);
    ck_assert_msg(strstr(result.output, "tests:2 passed:2 "), "%.700s", result.output);
    free(result.output);
}
END_TEST

START_TEST(zero_points_suit_either_route_on_xehpg)
{
    const char *route = _i % 2 ? "2d=b" : "slm=b", *type = _i / 2 ? "f16" : "s8";
    ShellResult result = run_shell(
        "XEJIT_DESC='hw=xehpg op=matmul src=ab:%s wei=ab:%s dst=ab:f32 iter=k32m8n8 %s' " XEJIT_BINARY_DIR
        "/bin/xejit-bench --engine=sim:xehpg --matmul --dt=%s:s8:f32 "
        "--attr-zero-points=wei:common:2,wei:per_oc "
        "8x64:64x16 9x72:72x20",
        type, type, route, type);
    ck_assert_msg(strstr(result.output, "tests:4 passed:4 "), "%.700s", result.output);
    free(result.output);
}
END_TEST

/* Each has a last panel that is narrower than the others. */
static const struct {
    const char *hw, *descriptor, *problem;
} panel_cases[] = {{"xe2", "op=matmul src=ab:f16 wei=ab:f16 dst=ab:f16 iter=k16m8n16 tg=m8n4 2d=1",
                    "--matmul 2x700x256:2x256x680"},
                   {"xe3", "op=matmul src=ab:f16 wei=ab:f16 dst=ab:f16 iter=k16m1n16 tg=m32 2d=1",
                    "--matmul 200x256:256x168"},
                   {"xehpg", "op=matmul src=ab:f16 wei=ab:f16 dst=ab:f16 iter=k16m8n8 tg=m4n8 slm=a 2d=b",
                    "--matmul 350x256:256x1060"},
                   {"xe2",
                    "prop=bwd_d src=axb:f16 wei=axbc:f16 dst=axb:f16 iter=oc16iw4ic16 tg=ic2ih4id4 2d=1",
                    "--conv --dir=BWD_D g2mb8ic704ih8oc128kh3sh2ph1"}};

START_TEST(work_groups_in_panels_give_the_same_result)
{
    char *folder = make_temporary_folder();
    const char *hw = panel_cases[_i].hw;
    ShellResult result = run_shell(
        "cd '%s' && printf 'xejit-registry 2\\ndevice | 1 1 1 1 1 1 60000 1\\nhw=%s %s\\nend\\n' "
        ">small-cache && "
        "XEJIT_REGISTRY=small-cache XEJIT_VERBOSE=debuginfo=1 XEJIT_SIM_AUDIT=1 " XEJIT_BINARY_DIR
        "/bin/xejit-bench --engine=sim:%s --dt=f16 %s 2>&1 | grep -E 'panels|^tests:|xejit-bench: [^u]'",
        folder, hw, panel_cases[_i].descriptor, hw, panel_cases[_i].problem);
    ck_assert_msg(strstr(result.output, "in panels") && strstr(result.output, "tests:1 passed:1 "), "%s",
                  result.output);
    free(result.output);
    remove_temporary_folder(folder);
}
END_TEST

/* The registry's one plan does not fit: at a misaligned pointer, or at all. Another would round differently.
 */
static const struct {
    const char *hw, *descriptor, *problem, *roomier;
} crowded_cases[] = {{"xe2", "regs=128 iter=k16m32n32 tg=m4 2d=b",
                      "--attr-post-ops=prelu:per_tensor+logistic --bia-dt=bf16 --bia_mask=16 --offset=4B "
                      "1x1x3x64x82:1x1x1x82x96",
                      "regs=256 iter=k16m32n32 2d=b"},
                     {"xehpg", "iter=k32m64n16 tg=m4n8 slm=a 2d=b prefetch=x2",
                      "--attr-batch-invariant=true 70x96:96x40", "iter=k32m8n8 tg=m4n8"}};

START_TEST(a_plan_that_must_stay_makes_room)
{
    char *folder = make_temporary_folder();
    const char *hw = crowded_cases[_i].hw;
    ShellResult result = run_shell("cd '%s' && printf 'xejit-registry 2\\nhw=%s op=matmul src=ab:f16 "
                                   "wei=ab:f16 dst=ab:f16 %s\\nend\\n' >one && "
                                   "XEJIT_REGISTRY=one XEJIT_VERBOSE=1 XEJIT_SIM_AUDIT=1 " XEJIT_BINARY_DIR
                                   "/bin/xejit-bench --engine=sim:%s --matmul --dt=f16 %s",
                                   folder, hw, crowded_cases[_i].descriptor, hw, crowded_cases[_i].problem);
    ck_assert_msg(strstr(result.output, crowded_cases[_i].roomier) &&
                      strstr(result.output, "tests:1 passed:1 "),
                  "%.3000s", result.output);
    free(result.output);
    remove_temporary_folder(folder);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("forced");
    tcase_add_loop_test(tests, a_forced_descriptor_is_right_or_refused, 0, 2);
    tcase_add_loop_test(tests, a_plan_that_must_stay_makes_room, 0, COUNT_OF(crowded_cases));
    tcase_add_loop_test(tests, a_matrix_operand_keeps_to_a_narrow_tile, 0, COUNT_OF(narrow_cases));
    tcase_add_loop_test(tests, zero_points_suit_either_route_on_xehpg, 0, 4);
    tcase_add_loop_test(tests, work_groups_in_panels_give_the_same_result, 0, COUNT_OF(panel_cases));
    return run_test_case("forced", tests);
}
