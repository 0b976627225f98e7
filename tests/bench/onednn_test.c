/* oneDNN on the CPU must land in the ranges that the reference allows, as xejit must on the same cases.
 * With arguments, such as --random=5000, it runs those cases through both instead of the quick sample. */
#include "onednn.h"

#include "reference/reference.h"
#include "run/case.h"
#include "run/layout.h"
#include "run/session.h"
#include "support/check_main.h"
#include "support/process.h"

#include <inttypes.h>

typedef struct Score {
    int64_t cases, disagreements, telling, total;
} Score;

/* oneDNN rounds integers to f32, so it cannot meet the reference for exact sums. That one is checked in turn
 * against the f32 reference, whose ranges are single values wherever nothing is rounded. */
static bool compare_exact_reference(const BenchProblem *problem, BenchFill fill, BenchData *in_f32,
                                    BenchTally *tally, BenchError *error)
{
    BenchData exact = {0};
    bool done = bench_fill(problem, fill, &exact, error);
    /* Both get the inputs that oneDNN got, which were floats. */
    for (int arg = 0; done && arg < BENCH_ARG_COUNT; arg++)
        for (int64_t i = 0; exact.s32_inputs[arg] && i < bench_element_count(&problem->tensors[arg].shape);
             i++)
            bench_set_input(problem, &exact, arg, i, exact.inputs[arg][i]);
    done = done && bench_reference(problem, &exact, error);
    xejit_arg output = bench_main_output(problem);
    const BenchTensor *dst = &problem->tensors[output];
    for (int64_t i = 0; done && i < bench_element_count(&dst->shape); i++) {
        BenchRange range = exact.expected[output][i];
        in_f32->outputs[output][i] = bench_round(dst->type, range.low / 2 + range.high / 2);
    }
    if (done)
        bench_compare(problem, in_f32, tally, stdout, 3);
    bench_free_data(&exact);
    return done;
}

static bool compare_case(void *context, const BenchCase *item, BenchError *error)
{
    Score *score = context;
    const BenchProblem *problem = item->problem;
    if (item->flaw || problem->missing[0])
        return bench_bad_input(error, "%s: %s", item->repro,
                               item->flaw ? item->flaw->message : problem->missing);
    BenchTally tally = {0};
    for (int fill = 0; fill < bench_fill_count(problem) && !tally.errors; fill++) {
        BenchData data = {0};
        bool done = bench_fill(problem, (BenchFill)fill, &data, error) &&
                    bench_reference_in_f32(problem, &data, error);
        if (done) {
            compute_with_onednn(problem, (BenchFill)fill, &data);
            bench_compare(problem, &data, &tally, stdout, 3);
            if (bench_has_exact_sums(problem))
                done = compare_exact_reference(problem, (BenchFill)fill, &data, &tally, error);
        }
        bench_free_data(&data);
        if (!done)
            return false;
        if (tally.errors)
            printf("oneDNN disagrees on %" PRId64 " (fill: %s): %s\n", tally.errors, bench_fill_names[fill],
                   item->repro);
    }
    fflush(stdout);
    score->cases++;
    score->disagreements += tally.errors > 0;
    score->telling += tally.telling;
    score->total += tally.total;
    return true;
}

static const char *const samples[] = {
    "--random=200",
    /* Sizes past the reference's blocks, in each direction. */
    "--conv --dir=FWD_B,BWD_D,BWD_WB mb3ic40ih19oc200kh3sh2ph1 g2mb1ic6oc4iw700kw300sw3pw20 "
    "--deconv --dir=FWD_B,BWD_D,BWD_WB mb3ic200ih10oc40oh20kh3sh2ph1",
    "--matmul 2x1x200x300:1x3x300x270",
    /* A derived end padding of -1. */
    "--conv --dir=FWD_B,BWD_D,BWD_WB mb1ic3oc5ih6oh2kh3sh2",
    "--conv --dir=FWD_I --dt=u8:s8:f32,s8:s8:s8 --attr-zero-points=src:common:2,src:per_dim_1+dst:common:1 "
    "ic5oc7ih6kh3ph2",
    "--matmul "
    "--attr-post-ops=relu:-2,linear:0.3:1:2,clip:-1:2,round,swish:-1,hardswish:0.3:0.4,mish,elu:2,logistic,"
    "abs,exp,"
    "log,sqrt,square,pow:2:3,pow:1:-1,tanh,gelu_erf,gelu_tanh,soft_relu:3,hardsigmoid:0.2:0.5,prelu:2,sum:0."
    "3:2 40x9:9x50",
    "--matmul "
    "--attr-post-ops=add:f32:1,sub:s8:2,mul:bf16:3,div:f16:2,min:u8:3,max:f32:3,ge:s8:3,gt:s8:3,le:s8:3,lt:"
    "s8:3,"
    "eq:s8:3,ne:s8:3 40x2:2x50",
    /* Each integer step. */
    "--matmul --dt=u8:s8:s32,s8:s8:s8 --bia-dt=s32 "
    "--attr-zero-points=src:common:3+wei:common:-300+dst:per_dim_1 "
    "--attr-post-ops=relu:-2,linear:3:1:2,clip:-100:inf,round,abs,square,pow:-2:3,pow:5:0,sum:-3:2,prelu:2:"
    "s8,add:s32:1,"
    "sub:s8:2,mul:s32:3,min:u8:3,max:s32:3,ge:s8:3,gt:s8:3,le:s8:3,lt:s8:3,eq:s8:3,ne:s8:3 40x2:2x50",
    "--conv --dir=FWD_I --dt=u8:s8:f32 --attr-scales=src:per_dim_0+wei:per_oc,wei:per_dim_0,wei:per_ocic "
    "g3mb2ic6oc12ih5kh3ph1 --deconv --dir=FWD_I --dt=u8:s8:f32 --attr-scales=wei:per_oc "
    "g3mb2ic6oc12ih5oh5kh3ph1",
    /* Infinities and NaN, into each function and from each operand. */
    "--matmul --dt=f32,f32:f32:s8 --infinities=src+dst "
    "--attr-post-ops=relu,relu:-2,linear:0.3:1:2,clip:-1:2,round,swish:-1,hardswish:0.3:0.4,mish,elu:2,"
    "logistic,abs,exp,"
    "log,sqrt,square,pow:2:3,pow:1:-1,pow:1:0,pow:1:0.5,pow:1:1.5,tanh,gelu_erf,gelu_tanh,soft_relu:3,"
    "hardsigmoid:0.2:0.5,"
    "prelu:2,sum:0.3:2,add:f32:3,sub:f32:3,mul:f32:3,div:f32:3,min:f32:3,max:f32:2,ge:f32:3,gt:f32:3,le:f32:"
    "3,lt:f32:3,"
    "eq:f32:3,ne:f32:3 40x3:3x50",
    "--gnorm --dir=FWD_D,BWD_DW --flags=CH,GCH g3mb2ic12ih9iw7eps1e-5",
};

START_TEST(reference_agrees_with_onednn)
{
    Score score = {0};
    BenchError error;
    ck_assert_msg(bench_run_text(samples[_i], compare_case, &score, &error), "%s", error.message);
    ck_assert_int_eq(score.disagreements, 0);
    ck_assert_int_gt(score.telling, score.total / 3);
}
END_TEST

static const char *const tags[] = {"abcd",       "acdb",        "cdba",        "aBcd16b",
                                   "ABcd16b16a", "ABcd4b16a4b", "ABcd8a16b2a", "Acdb16a"};

START_TEST(layouts_agree_with_onednn)
{
    BenchShape shape = {4, {19, 21, 2, 3}};
    float values[19 * 21 * 2 * 3];
    for (size_t i = 0; i < BENCH_COUNT(values); i++)
        values[i] = (float)i + 1;
    size_t size;
    void *theirs = arrange_with_onednn(&shape, values, tags[_i], &size), *ours = malloc(size);
    xejit_tensor tensor;
    ck_assert_int_eq(xejit_tensor_init(&tensor, XEJIT_F32, shape.rank, shape.sizes, tags[_i]), XEJIT_SUCCESS);
    ck_assert_uint_eq(bench_span_bytes(&tensor), size);
    ck_assert_uint_eq(xejit_tensor_bytes(&tensor), size);
    memset(ours, 0xff, size);
    bench_scatter(&tensor, values, ours);
    ck_assert(memcmp(ours, theirs, size) == 0);
    free(ours);
    free(theirs);
}
END_TEST

static int sweep(int count, const char *const *arguments)
{
    BenchWords words = {0};
    BenchError error;
    Score score = {0};
    bool done = bench_read_arguments(&words, count, arguments, &error) &&
                bench_check_script(&words, stderr, &error) &&
                bench_run_script(&words, compare_case, &score, &error);
    bench_free_words(&words);
    if (!done) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    setenv("OCL_ICD_VENDORS", XEJIT_BINARY_DIR "/share/xejit/xejit-sim.icd", 0);
    int status = bench_run_session(count, arguments, stdout, stderr);
    printf("oneDNN: cases:%" PRId64 " disagreements:%" PRId64 "\n", score.cases, score.disagreements);
    return status || score.disagreements ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return sweep(argc - 1, (const char *const *)argv + 1);
    TCase *tests = tcase_create("onednn");
    tcase_add_loop_test(tests, reference_agrees_with_onednn, 0, BENCH_COUNT(samples));
    tcase_add_loop_test(tests, layouts_agree_with_onednn, 0, BENCH_COUNT(tags));
    return run_test_case("bench_onednn", tests);
}
