/* Depthwise kernels and the bias gradient on the strict simulator, against xejit-bench's reference.
 * XEJIT_TEST_SCALE=N runs N times as many random cases. */
#include "support/check_main.h"
#include "support/process.h"
#include "support/random.h"

#define BENCH "XEJIT_SIM_AUDIT=1 '" XEJIT_BINARY_DIR "/bin/xejit-bench' --engine=sim"
#define GEN "'" XEJIT_BINARY_DIR "/bin/xejit-gen'"
#define FORMATS "dw=1 src=axb:bf16 wei=axcb:bf16 dst=axb:bf16"
#define COUNT(array) (int)(sizeof(array) / sizeof *(array))
#define RANDOM_WORD(random, ...) \
    ((const char *[]){__VA_ARGS__})[random_below(random, COUNT(((const char *[]){__VA_ARGS__})))]

typedef enum Direction { FORWARD, BACKWARD_DATA, BACKWARD_WEIGHTS, DIRECTIONS } Direction;

static const char *const direction_options[] = {"FWD_B", "BWD_D", "BWD_WB"};

typedef struct Axis {
    int input, output, taps, stride, dilation, padding;
} Axis;

static int scaled_count(int count)
{
    const char *scale = getenv("XEJIT_TEST_SCALE");
    return count * (scale ? (int)strtol(scale, NULL, 10) : 1);
}

static const char *simulated_gpu(void)
{
    const char *name = getenv("XEJIT_SIM_HW");
    return name && *name ? name : "xehpc";
}

static Axis random_axis(Random *random, int most_outputs)
{
    Axis axis = {.output = 1 + random_below(random, most_outputs),
                 .taps = RANDOM_OF(random, 1, 2, 3, 3, 3, 3, 4, 5, 5, 7, 9),
                 .stride = RANDOM_OF(random, 1, 1, 1, 2, 2, 3, 4),
                 .dilation = RANDOM_OF(random, 0, 0, 0, 0, 1, 2)};
    axis.taps = most_outputs < 5 && axis.taps > 3 ? 2 : axis.taps;
    axis.dilation = axis.taps == 1 ? 0 : axis.dilation;
    int reach = (axis.taps - 1) * (axis.dilation + 1) + 1;
    axis.padding = random_one_in(random, 2) ? reach / 2 : random_below(random, reach);
    int unpadded = (axis.output - 1) * axis.stride + reach - axis.padding;
    axis.input = unpadded - random_below(random, axis.padding + 1) + random_below(random, axis.stride);
    axis.input = axis.input < 2 ? 2 : axis.input;
    return axis;
}

static void print_axis(FILE *file, char name, const Axis *axis, bool is_transposed)
{
    fprintf(file, "i%c%do%c%dk%c%ds%c%dd%c%dp%c%d", name, is_transposed ? axis->output : axis->input, name,
            is_transposed ? axis->input : axis->output, name, axis->taps, name, axis->stride, name,
            axis->dilation, name, axis->padding);
}

static void print_fusions(FILE *file, Random *random, bool has_bytes)
{
    fprintf(file, " --attr-post-ops=%s",
            RANDOM_WORD(random, "", "", "relu", "sum:0.5+clip:-6:6", "add:f32:per_oc+hardswish:0.25:0.5",
                        "mul:bf16:per_tensor+add:s8:common", "prelu:per_oc+add:f16:per_tensor:abx+sum"));
    if (has_bytes)
        fprintf(file, " --attr-scales=%s --attr-zero-points=%s",
                RANDOM_WORD(random, "", "src:common:0.25+wei:per_oc+dst:common:2"),
                RANDOM_WORD(random, "", "src:common:3", "src:per_dim_1+dst:common:1", "wei:common:2",
                            "src:common:-7+wei:common:1"));
}

static void print_random_case(FILE *file, Random *random)
{
    Direction direction = (Direction)random_below(random, DIRECTIONS);
    bool is_transposed = random_one_in(random, 4),
         has_bytes = direction == FORWARD && random_one_in(random, 3);
    fprintf(file, "--reset --%s --dir=%s --dt=%s", is_transposed ? "deconv" : "conv",
            direction_options[direction],
            has_bytes ? RANDOM_WORD(random, "s8:s8:s32", "u8:s8:u8", "u8:s8:f32", "s8:s8:f16")
                      : RANDOM_WORD(random, "f32", "bf16", "f16", "f16", "bf16"));
    if (random_one_in(random, 2))
        fprintf(file, " --stag=%s --wtag=%s --dtag=%s", RANDOM_WORD(random, "axb", "abx", "aBx16b"),
                RANDOM_WORD(random, "any", "abx", "Abcx16a"), RANDOM_WORD(random, "axb", "abx", "aBx16b"));
    if (random_one_in(random, 6))
        fprintf(file, " --offset=%s", RANDOM_WORD(random, "1", "4B", "src:2", "dst:1"));
    if (direction == FORWARD)
        print_fusions(file, random, has_bytes);
    fprintf(file, " --infinities=%s", RANDOM_WORD(random, "", "src+dst", "wei+dst", "src+wei+dst"));

    int groups = RANDOM_OF(random, 3, 16, 24, 32, 32, 33, 40, 48, 64, 64, 72, 80, 96),
        rank = RANDOM_OF(random, 1, 2, 2, 2, 2, 3);
    int multiplier = RANDOM_OF(random, 1, 1, 1, 1, 2, 3);
    bool shrinks = random_one_in(random, 3);
    fprintf(file, " g%dmb%dic%doc%d", groups, 1 + random_below(random, 2),
            groups * (shrinks ? multiplier : 1), groups * (shrinks ? 1 : multiplier));
    Axis width = random_axis(random, rank == 3 ? 4 : rank == 2 ? 12 : 70);
    for (int i = 3 - rank; i < 3; i++) {
        Axis axis =
            i == 2 || (i == 1 && random_one_in(random, 2)) ? width : random_axis(random, rank == 3 ? 3 : 6);
        print_axis(file, "dhw"[i], &axis, is_transposed);
    }
    fputc('\n', file);
}

static void expect_all_to_pass(ShellResult result)
{
    const char *failures = strstr(result.output, "Failed cases"),
               *summary = strstr(result.output, "\ntests:");
    ck_assert_msg(result.status == 0 && summary, "%.3000s", failures ? failures : result.output);
    ck_assert_msg(strstr(summary, " skipped:0 ") && !strstr(summary, " passed:0 "), "%s", summary);
    free(result.output);
}

/* Into the file "cases" of a new folder. */
static char *write_random_cases(int count)
{
    char *folder = make_temporary_folder(), *path = format_text("%s/cases", folder);
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    for (int seed = 0; seed < count; seed++)
        print_random_case(file, &(Random){(uint64_t)seed});
    fclose(file);
    free(path);
    return folder;
}

START_TEST(random_problems_match_the_reference)
{
    char *folder = write_random_cases(scaled_count(100));
    /* One that another generator serves is skipped, and so fails. */
    expect_all_to_pass(run_shell(BENCH " --global-impl=depthwise --batch='%s/cases'", folder));
    remove_temporary_folder(folder);
}
END_TEST

START_TEST(threads_stay_fused_on_xehpg)
{
    char *folder = write_random_cases(scaled_count(200));
    ShellResult result = run_shell(
        "XEJIT_VERBOSE=debuginfo=255 " BENCH ":xehpg --mode=I --batch='%s/cases' --batch='" XEJIT_SOURCE_DIR
        "/tests/depthwise/cases' 2>&1 | awk '/^hw=/ { kernel = $0 } / threads a work-group/ && kernel ~ / "
        "dw=1 / "
        "{ if (/ fused /) fused++; else print kernel } END { print fused + 0, \"fused\" }'",
        folder);
    ck_assert_msg(strtol(result.output, NULL, 10) > 100, "%.3000s", result.output);
    free(result.output);
    remove_temporary_folder(folder);
}
END_TEST

START_TEST(listed_problems_match_the_reference)
{
    expect_all_to_pass(run_shell(BENCH " --batch='" XEJIT_SOURCE_DIR "/tests/depthwise/cases'"));
}
END_TEST

START_TEST(the_order_of_work_groups_does_not_change_the_bits)
{
    expect_all_to_pass(run_shell(BENCH " --mode=B --shuffle=7 --conv --dir=BWD_WB g32mb4ic32oc32ih40kh3ph1"));
}
END_TEST

static const char *const results[] = {"dst", "diff_src", "diff_wei"};

/* The last fill of a check has real values, whose sums depend on their order. */
START_TEST(misaligned_pointers_do_not_change_the_bits)
{
    char *folder = make_temporary_folder();
    for (int offset = 0; offset < 2; offset++)
        expect_all_to_pass(
            run_shell("mkdir '%s/%d' && " BENCH
                      " --save='%s/%d' --conv --dir=%s --offset=%d g40mb3ic40oc40ih23kh3sh2ph1",
                      folder, offset, folder, offset, direction_options[_i], offset));
    ShellResult result = run_shell("cd '%s' && cmp 0/%s.npy 1/%s.npy", folder, results[_i], results[_i]);
    ck_assert_msg(result.status == 0, "%s", result.output);
    free(result.output);
    remove_temporary_folder(folder);
}
END_TEST

static void print_unrolling(FILE *file, Random *random, char name, const Axis *axis)
{
    if (random_one_in(random, 3))
        return;
    fprintf(file, "k%c%ds%c%dd%c%d", name, axis->taps, name, axis->stride, name, axis->dilation);
    if (random_one_in(random, 2))
        fprintf(file, "p%c%d", name, axis->padding);
}

static char *random_forced_command(Random *random)
{
    static const char *const props[] = {"fwd", "bwd_d", "bwd_w"};
    char *command;
    size_t length;
    FILE *file = open_memstream(&command, &length);
    Direction direction = (Direction)random_below(random, DIRECTIONS);
    char side = direction == BACKWARD_DATA ? 'i' : 'o';
    Axis height = random_axis(random, 4), width = random_axis(random, 10);
    int simd = RANDOM_OF(random, 16, 32), uses_2d = random_below(random, 2);
    if (strcmp(simulated_gpu(), "xehpg") == 0) {
        simd = 16;
        uses_2d = 0;
    }
    int groups = uses_2d ? RANDOM_OF(random, 32, 96) : RANDOM_OF(random, 5, 32, 40);
    fprintf(file, "XEJIT_DESC='hw=%s prop=%s " FORMATS " regs=256 simd=%d 2d=%d", simulated_gpu(),
            props[direction], simd, uses_2d);
    fprintf(file, " iter=g%d%ch%d", RANDOM_OF(random, simd, 32), side, RANDOM_OF(random, 1, 2, 3, 4));
    fprintf(file, "%cw%d", side, RANDOM_OF(random, 1, 2, 3, 4, 6));
    bool has_runs = random_one_in(random, 4) && (direction != BACKWARD_DATA || width.stride == 1);
    fprintf(file, "%s tg=g%d", has_runs ? "kw4" : "", RANDOM_OF(random, 1, 2));
    fprintf(file, "%cw%d", side, RANDOM_OF(random, 1, 2, 3));
    fprintf(file, " stream_k=%d spec=kd1", direction == BACKWARD_WEIGHTS && random_one_in(random, 2));
    print_unrolling(file, random, 'h', &height);
    if (has_runs)
        fprintf(file, "sw%ddw%d", width.stride, width.dilation);
    else
        print_unrolling(file, random, 'w', &width);
    fprintf(file, "' " BENCH " --conv --dir=%s --dt=bf16 --infinities=src+wei+dst g%dic%doc%d",
            direction_options[direction], groups, groups, groups);
    print_axis(file, 'h', &height, false);
    print_axis(file, 'w', &width, false);
    fclose(file);
    return command;
}

START_TEST(a_forced_descriptor_is_right_or_too_large)
{
    int count = scaled_count(30), passed = 0;
    for (int seed = 0; seed < count; seed++) {
        char *command = random_forced_command(&(Random){(uint64_t)seed});
        ShellResult result = run_shell("%s", command);
        passed += result.status == 0;
        ck_assert_msg(result.status == 0 || strstr(result.output, "has no more") ||
                          strstr(result.output, "unroll over"),
                      "%s\n%.1000s", command, result.output);
        free(command);
        free(result.output);
    }
    ck_assert_int_gt(passed, count * 3 / 4);
}
END_TEST

static const struct {
    const char *command, *message;
} refusals[] = {
    {GEN " prop=fwd " FORMATS " fma=dpas iter=g32ow8", "dw=1 needs op=conv, fma=mad"},
    {GEN " prop=fwd " FORMATS " simd=32 iter=g16ow8", "iter has g16 with simd=32"},
    {GEN " prop=bwd_d " FORMATS " iter=g32ow8", "iter names ow, and dw=1 tiles only g, kw, ih and iw"},
    {GEN " prop=fwd " FORMATS " iter=g32ow8 tg=kh2", "tg names kh"},
    {GEN " prop=fwd " FORMATS " iter=g32ow8 stream_k=1", "only prop=bwd_w has a reduction"},
    {GEN " prop=fwd " FORMATS " iter=g32kw4ow8", "iter over kw needs sw and dw in spec"},
    {GEN " prop=fwd " FORMATS " iter=g64oh4ow16", "regs=128 has no more"},
    {GEN " prop=fwd " FORMATS " iter=g32ow8 spec=kw999sw1dw0", "leave kw open"},
    {GEN " prop=bwd_w " FORMATS " iter=g64 tg=ow64 spec=kh3kw3sh1sw1dh0dw0", "bytes of SLM"},
    {"XEJIT_SIM_HW=xehpc XEJIT_DESC='prop=fwd " FORMATS " iter=g32ow8 spec=kw5' " BENCH
     " --conv --dt=bf16 g32ic32oc32ih8kh3",
     "spec rules out kw3"},
    {"XEJIT_SIM_HW=xehpc XEJIT_DESC='prop=fwd " FORMATS " iter=g32ow8 2d=1' " BENCH
     " --conv --dt=bf16 g5ic5oc5ih8kh3",
     "src: a 2D surface's rows must have from 64"},
};

START_TEST(an_impossible_descriptor_is_refused_with_its_reason)
{
    ShellResult result = run_shell("%s", refusals[_i].command);
    ck_assert_msg(result.status != 0 && strstr(result.output, refusals[_i].message), "%.1000s",
                  result.output);
    free(result.output);
}
END_TEST

START_TEST(large_filters_and_strides_share_one_kernel)
{
    ShellResult result =
        run_shell(BENCH " -v5 --mode=I --conv --dir=%s g32mb1ic32oc32ih64oh2kh17sh5ph0 "
                        "g32mb1ic32oc32ih64oh2kh31sh9ph0 2>&1 | grep '^kernel:.* dw=1' | uniq -c",
                  direction_options[_i]);
    ck_assert_msg(strtol(result.output, NULL, 10) == 2, "%s", result.output);
    free(result.output);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("depthwise");
    tcase_add_test(tests, random_problems_match_the_reference);
    tcase_add_test(tests, threads_stay_fused_on_xehpg);
    tcase_add_test(tests, listed_problems_match_the_reference);
    tcase_add_test(tests, the_order_of_work_groups_does_not_change_the_bits);
    tcase_add_loop_test(tests, misaligned_pointers_do_not_change_the_bits, 0, DIRECTIONS);
    tcase_add_test(tests, a_forced_descriptor_is_right_or_too_large);
    tcase_add_loop_test(tests, an_impossible_descriptor_is_refused_with_its_reason, 0, COUNT(refusals));
    tcase_add_loop_test(tests, large_filters_and_strides_share_one_kernel, 0, DIRECTIONS);
    return run_test_case("depthwise", tests);
}
