/* Random descriptors, forced on random problems: each gives the right answer, or is refused with its reason.
 * This reaches the parts of the generator that the registry's plans leave out. XEJIT_TEST_SCALE runs more. */
#include "support/check_main.h"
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
    bool is_matmul = which == 3, is_tf32 = types[kind].bytes == 4 && random_one_in(random, 3);
    bool is_dpas = is_tf32 || (types[kind].bytes < 4 && !random_one_in(random, 6));
    bool is_fused = which % 2 == 0 && random_one_in(random, 4), uses_2d = !random_one_in(random, 3);
    int depth = (is_dpas ? 32 / types[kind].bytes : 8) * (1 + random_below(random, 2));
    int rows =
        which == 2 || is_matmul ? RANDOM_OF(random, 8, 16, 32, 32) : RANDOM_OF(random, 1, 7, 8, 12, 16);
    int simd = is_dpas ? 16 : RANDOM_OF(random, 16, 32), columns = simd * (1 + random_below(random, 2));
    int fused_m = is_fused && which == 2 ? 4 : 1, fused_k = is_fused && which == 0 ? 4 : 1;
    const char *activations = is_matmul ? "ab" : "axb",
               *wei = direction->wei_tags[!is_fused && random_one_in(random, 2)];
    const char *src = is_matmul && random_one_in(random, 2) ? "ba" : activations;
    int m_threads = RANDOM_OF(random, 1, 2, 3), n_threads = RANDOM_OF(random, 1, 2),
        k_threads = RANDOM_OF(random, 1, 1, 2, 3);
    int n_parts = columns > simd && random_one_in(random, 3) ? 2 : 1, prefetch = random_below(random, 3);
    bool splits = random_one_in(random, 4), has_own_order = !is_matmul && random_one_in(random, 2);

    char *problem = random_problem(random, is_matmul, uses_2d ? 64 / types[kind].bytes : 1, is_fused);
    char *command =
        format_text("XEJIT_SIM_AUDIT=1 XEJIT_DESC='%s src=%s:%s wei=%s:%s dst=%s:%s fma=%s%s simd=%d "
                    "regs=256 iter=%s%d%s%d%s%d%s "
                    "iter_outer=%s%d tg=%s%d%s%d%s%d 2d=%d prefetch=x%d stream_k=%d%s%s' " XEJIT_BINARY_DIR
                    "/bin/xejit-bench --engine=sim %s --dt=%s%s %s",
                    direction->head, src, type, wei, type, activations, type, is_dpas ? "dpas" : "mad",
                    is_tf32 ? " fpmath=tf32" : "", simd, m, rows / fused_m, n, columns, k, depth / fused_k,
                    is_fused ? "kw4" : "", n, n_parts, m, m_threads, n, n_threads, k, k_threads, uses_2d,
                    prefetch, splits, has_own_order ? " loop_desc=" : "", has_own_order ? k : "",
                    direction->options, type, is_tf32 ? " --attr-fpmath=tf32" : "", problem);
    free(problem);
    return command;
}

START_TEST(a_forced_descriptor_is_right_or_refused)
{
    const char *scale = getenv("XEJIT_TEST_SCALE");
    int count = 60 * (scale ? (int)strtol(scale, NULL, 10) : 1), passed = 0, wrong = 0;
    for (int seed = 0; seed < count; seed++) {
        char *command = random_command(&(Random){(uint64_t)seed});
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

int main(void)
{
    TCase *tests = tcase_create("forced");
    tcase_add_test(tests, a_forced_descriptor_is_right_or_refused);
    return run_test_case("forced", tests);
}
