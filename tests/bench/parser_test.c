#include "checks.h"

static bool write_repro(void *context, const BenchCase *item, BenchError *error)
{
    (void)error;
    fprintf(context, "%s%s\n", item->flaw ? "flawed " : "", item->repro);
    return true;
}

/* The repro lines of the text's cases. The caller frees them. */
static char *list(const char *text)
{
    char *lines;
    size_t size;
    BenchError error;
    FILE *out = open_memstream(&lines, &size);
    ck_assert_msg(bench_run_text(text, write_repro, out, &error), "%s", error.message);
    fclose(out);
    return lines;
}

static const struct {
    const char *text, *repros;
} listings[] = {
    /* Problem strings. */
    {"ic3oc4ih8kh3", "--conv ic3ih8oc4oh6kh3ph0\n"},
    {"oh8kh3_ih8_oc4ic3mb1_n\"a*3\"", "--conv mb1ic3ih8oc4oh8kh3ph1n\"a*3\"\n"},
    {"g1ic2oc2iw9kw3sw2dw1n", "--conv g1ic2iw9oc2ow3kw3sw2pw0dw1\n"},
    {"ic1oc1id4kd2", "--conv ic1id4oc1od3kd2pd0\n"},
    {"ic1oc1ih4kh1iw5kw2sd1pd0", "--conv ic1ih4iw5oc1oh4ow4kh1kw2ph0pw0\n"},
    {"ic1oc1iw11ow2kw3sw2", "--conv ic1iw11oc1ow2kw3sw2\n"},
    {"mb0ic1oc1iw1kw1", "--conv mb0ic1iw1oc1ow1kw1pw0\n"},
    {"--deconv ic3ih4oc3kh3sh2ph1", "--deconv ic3ih4oc3oh7kh3sh2ph1\n"},
    {"--matmul 0x3:3x0 2x1x3:1x3x4:2x1x4nx", "--matmul 0x3:3x0\n--matmul 2x1x3:1x3x4:2x1x4_nx\n"},
    {"--gnorm g2ic4 g1ic2ih3eps1e-5_nx", "--gnorm g2ic4\n--gnorm g1ic2ih3eps1e-05nx\n"},
    /* State, lists and their order. */
    {"--mb=1,3 --dt=f32,f16 --dir=FWD_B,BWD_D --match=f16|BWD_D.mb3 ic1oc1iw1kw1",
     "--conv --dt=f16:f16:f16 mb1ic1iw1oc1ow1kw1pw0\n--conv --dt=f16:f16:f16 mb3ic1iw1oc1ow1kw1pw0\n"
     "--conv --dir=BWD_D mb3ic1iw1oc1ow1kw1pw0\n--conv --dir=BWD_D --dt=f16:f16:f16 mb1ic1iw1oc1ow1kw1pw0\n"
     "--conv --dir=BWD_D --dt=f16:f16:f16 mb3ic1iw1oc1ow1kw1pw0\n"},
    {"--matmul --attr-post-ops=,relu 1x1:1x1 --attr-post-ops= 2x2:2x2",
     "--matmul 1x1:1x1\n--matmul --attr-post-ops=relu 1x1:1x1\n--matmul 2x2:2x2\n"},
    {"--matmul --mode=f --engine=sim --impl=v2 --stag=ba 1x1:1x1 --reset 1x1:1x1",
     "--mode=F --matmul --engine=sim --impl=v2 --stag=ba 1x1:1x1\n--mode=F --matmul --engine=sim 1x1:1x1\n"},
    {"--matmul --start=1 1x1:1x1 2x2:2x2", "--matmul 2x2:2x2\n"},
    {"--dt=f16 --matmul 1x1:1x1 --gnorm g1ic1", "--matmul --dt=f16:f16:f16 1x1:1x1\n--gnorm g1ic1\n"},
    {"--matmul --stag=abc,ab 1x1:1x1", "flawed --matmul --stag=abc 1x1:1x1\n--matmul --stag=ab 1x1:1x1\n"},
    /* The syntax of files. */
    {"\xef\xbb\xbf--gnorm\t--dir=bwd_dw # --dt=f16\r\n--dt=BF16\r--flags=ch\xc2\xa0g1ic1\r\n",
     "--gnorm --dir=BWD_DW --dt=bf16:bf16 --flags=CH g1ic1\n"},
    {"--matmul --stag=ab,\\\r\n  ba, \\\n  any 1x1:1x1",
     "--matmul --stag=ab 1x1:1x1\n--matmul --stag=ba 1x1:1x1\n--matmul 1x1:1x1\n"},
    /* Lines of oneDNN's log, which leave the state alone. */
    {"--matmul --dt=f16\n"
     "onednn_verbose,v1,info,gpu,runtime:OpenCL\n"
     "onednn_verbose,v1,primitive,exec,gpu:0,reorder,jit:ir,undef,src:f32::blocked:ab::f0 "
     "dst:f32::blocked:ba::f0,,,2x2,0.1\n"
     "onednn_verbose,v1,primitive,exec,gpu:0,convolution,jit:ir,forward_inference,src:u8::blocked:acdb::f0 "
     "wei:s8:ap:blocked:ABcd8a4b::f0 bia:f16::blocked:a::f0 dst:f16::blocked:acdb::f0,attr-scratchpad:user "
     "attr-scales:src0:0:f32+wei:1:f32 attr-post-ops:eltwise_relu+binary_add:f16:2 ,alg:convolution_direct,"
     "mb1_ic8oc8_ih7oh7kh3sh1dh0ph1_iw7ow7kw3sw1dw0pw1,0.05\n1x1:1x1",
     "--conv --dir=FWD_I --dt=u8:s8:f16 --bia-dt=f16 --stag=acdb --dtag=acdb "
     "--attr-scales=src0:0:f32+wei:1:f32 --attr-post-ops=eltwise_relu+binary_add:f16:2 "
     "--attr-scratchpad=user "
     "mb1ic8ih7oc8oh7kh3ph1\n--matmul --dt=f16:f16:f16 1x1:1x1\n"},
    {"onednn_verbose,exec,cpu,convolution,jit:avx2,backward_weights,src_f32::blocked:abc:f0 "
     "wei_f32::blocked:abc:f0 "
     "bia_undef::undef::f0 dst_f32::blocked:acb:f0,,,mb2_ic1oc1_iw3ow3kw1sw1dw0pw0,0.1",
     "--conv --dir=BWD_W --stag=abc --wtag=abc --dtag=acb ic1iw3oc1ow3kw1pw0\n"},
    {"onednn_verbose,v1,1693533460.5,primitive,create:cache_miss,gpu,matmul,jit:gemm:any,undef,src:bf16::"
     "blocked:ab:8x1:f0 "
     "wei:bf16::blocked:ba::f0 bia:f32::blocked:ab::f0_mask1 "
     "dst:f32::blocked:ab::f0,,runtime_dims_masks:1:0,2x3:3x4,1",
     "--matmul --dt=bf16:bf16:f32 --bia-dt=f32 --bia_mask=1 --wtag=ba --dtag=ab --strides=8x1:: "
     "--runtime_dims_masks=1:0 2x3:3x4\n"},
    {"onednn_verbose,v1,primitive,exec,gpu,group_normalization,ocl:ref,backward,src:f16::blocked:acb::f0 "
     "diff_src:f16::blocked:acb::f0,,flags:CH,g2mb1ic4iw5,1",
     "--gnorm --dir=BWD_DW --dt=f16:f16 --tag=acb:acb --flags=CH g2mb1ic4iw5\n"},
};

START_TEST(lists_cases)
{
    char *repros = list(listings[_i].text);
    ck_assert_str_eq(repros, listings[_i].repros);
    free(repros);
}
END_TEST

#define TINY " ic1oc1iw1kw1"
#define EIGHT_RELUS "relu+relu+relu+relu+relu+relu+relu+relu+"

static const struct {
    const char *text, *message;
} bad_inputs[] = {
    {"\n\r\n ic3oc4ih8kh3xx1", "text:3: 'ic3oc4ih8kh3xx1': expected a key"},
    {"", "no problem to run"},
    {"ic0oc1iw1kw1", "ic: expected an integer from 1"},
    {"g0ic1oc1iw1kw1", "g: expected an integer from 1"},
    {"ic1oc1iw1kw0", "kw: expected an integer from 1"},
    {"ic1oc1iw1kw1sw0", "sw: expected an integer from 1"},
    {"ic1oc1iw1kw1pw-1", "pw: expected an integer from 0"},
    {"ic1.5oc1iw1kw1", "not '1.5'"},
    {"icoc1iw1kw1", "expected a key"},
    {"ic1ic2oc1iw1kw1", "ic has two values"},
    {"ic1iw1kw1", "expected both ic and oc"},
    {"ic1oc1", "expected spatial sizes"},
    {"ic1oc1ih4", "expected both ih and kh"},
    {"ic1oc1id2kd1ih2kh1", "both h and w"},
    {"g2ic3oc2iw1kw1", "ic3 is not divisible by g2"},
    {"ic1oc1iw2kw9", "ow comes to -6"},
    {"mb99999999999999999999999999ic1oc1iw1kw1", "mb: expected an integer"},
    {"mb2147483647ic2147483647oc1ih2147483647kh1", "the sizes overflow"},
    {"ic1oc1iw1ow1kw2147483647dw2147483647", "overflow"},
    {"ic1oc1iw1ow2147483647kw1sw2147483647", "overflow"},
    {"--deconv ic1oc1iw2147483647kw1sw2147483647", "expected an output from 1"},
    {"--mb=2147483647 ic1000000oc1iw1kw1", "the sizes overflow"},
    {"--matmul 2x3:4x5", "K is 3 in src and 4 in the weights"},
    {"--matmul 2x1x3:3x3x5", "batch dimension 0 is 2 in src and 3"},
    {"--matmul 2x3:3x5:2x6", "dimension 1 of dst is 6: expected 5"},
    {"--matmul 2x3:1x3x5", "all of one rank"},
    {"--matmul 2x3", "expected [Bx]MxK"},
    {"--matmul 2x:3x4", "expected an integer"},
    {"--matmul 99999999999x99999999999:99999999999x1", "the sizes overflow"},
    {"--gnorm g3ic4", "ic4 is not divisible by g3"},
    {"--gnorm ic4", "expected both ic and g"},
    {"--gnorm g1ic4eps-1", "after eps"},
    {"--gnorm --dir=FWD_B g1ic1", "expected FWD_I|FWD_D|BWD_D|BWD_DW"},
    {"--gnorm --flags=X g1ic1", "G, C and H"},
    {"--matmul --dir=FWD_I 1x1:1x1", "--matmul has no such option"},
    {"--frobnicate=1" TINY, "'--frobnicate=1': unknown option"},
    {"-dt=f32" TINY, "two dashes"},
    {"--dt" TINY, "expected --dt=VALUE"},
    {"--dt=f32,f33" TINY, "not 'f33'"},
    {"--dt=f32:f32" TINY, "SRC:WEI:DST"},
    {"--stag=aab" TINY, "expected a tag"},
    {"--stag=aBc" TINY, "expected a tag"},
    {"--stag=aBc0b" TINY, "expected a tag"},
    {"--stag=abcd" TINY, "src: the tag abcd has 4 dimensions: expected 3"},
    {"--strides=1x1::" TINY, "expected 3 strides, not 2"},
    {"--strides=1x1x1:: --stag=abc" TINY, "both strides and the tag"},
    {"--strides=281474976710656x1x1:: mb9ic1oc1iw1kw1", "the strides overflow"},
    {"--attr-post-ops=relu+" TINY, "expected sum|prelu"},
    {"--attr-post-ops=add" TINY, "expected add:TYPE"},
    {"--attr-post-ops=linear:1e99" TINY, "fits f32"},
    {"--attr-post-ops=clip:2:1" TINY, "LOW at most HIGH"},
    {"--attr-post-ops=sum:1:0:s8" TINY, "same size"},
    {"--attr-post-ops=" EIGHT_RELUS EIGHT_RELUS EIGHT_RELUS EIGHT_RELUS "relu" TINY, "at most 32 post-ops"},
    {"--attr-scales=src:common" TINY, "expected a number"},
    {"--attr-scales=dst:common:0" TINY, "other than 0"},
    {"--attr-scales=bia:common:1" TINY, "expected src|src0|wei|dst"},
    {"--attr-scales=wei:per_oc:s8" TINY, "expected f32|bf16|f16"},
    {"--attr-zero-points=src:common:0.5" TINY, "expected an integer"},
    {"--offset=nothing:1" TINY, "expected a tensor"},
    {"--mode=Z" TINY, "expected C|L"},
    {"--engine=cpu" TINY, "expected gpu"},
    {"--engine=sim:xe2" TINY " --engine=sim:xe3" TINY, "one engine"},
    {"--match=a{999}{999}{999}" TINY, "repetitions"},
    {"--match=(" TINY, "regular expression"},
    {"--perf-template=%speed%" TINY, "at '%speed%'"},
    {"--load=/no/such/folder" TINY, "no such folder"},
    {"--batch=no_such_file", "'--batch=no_such_file': no such batch file"},
    {"--random=0", "expected an integer from 1"},
    {"onednn_verbose,v1,primitive,exec,gpu,matmul,jit,undef,src:f32", "stops short"},
};

START_TEST(rejects_bad_input)
{
    BenchProblem problem;
    BenchError error;
    ck_assert(!bench_parse_problem(bad_inputs[_i].text, &problem, &error));
    ck_assert_int_eq(error.kind, BENCH_BAD_INPUT);
    CHECK_CONTAINS(error.message, bad_inputs[_i].message);
}
END_TEST

static const struct {
    const char *text, *feature;
} missing_features[] = {
    {"--dt=f64" TINY, "f64"},
    {"--dt=f16:u4:f16" TINY, "u4"},
    {"--attr-post-ops=add:f8_e4m3" TINY, "f8_e4m3"},
    {"--attr-post-ops=dw:k3s1p1" TINY, "fused depthwise"},
    {"--attr-post-ops=select:f32.2:3" TINY, "select"},
    {"--attr-rounding-mode=dst:stochastic" TINY, "stochastic"},
    {"--alg=WINO" TINY, "Winograd"},
    {"--dir=BWD_D --attr-post-ops=relu" TINY, "backward"},
    {"--matmul --attr-scales=wei:per_ocic:f16:32x1 1x64:64x1", "grouped scales"},
    {"--matmul --attr-scales=dst:mx:e8m0:1x32 1x1:1x32", "mx"},
    {"--matmul --attr-dropout=0.5 1x1:1x1", "dropout"},
    {"--matmul --grouped=0:2:1+1 2x3:2x3x4", "grouped matmul"},
    {"--matmul 1x1x1x1x1x1x1:1x1x1x1x1x1x1", "batch dimensions"},
};

START_TEST(names_missing_features)
{
    BenchProblem problem = parse(missing_features[_i].text);
    CHECK_CONTAINS(problem.missing, missing_features[_i].feature);
}
END_TEST

static const struct {
    const char *text;
    xejit_arg arg;
    const char *tensor;
} tensors[] = {
    {"--stag=NHWC ic3oc4ih5kh1", XEJIT_ARG_SRC, "f32 acdb 2 3 5 5"},
    {"--stag=nChw16c ic3oc4ih5kh1", XEJIT_ARG_SRC, "f32 aBcd16b 2 3 5 5"},
    {"--dir=BWD_D --dt=f32:f16:f16 --stag=aBx8b ic3oc4id5kd1", XEJIT_ARG_DIFF_SRC, "f32 aBcde8b 2 3 5 5 5"},
    {"--wtag=hwigo g2ic6oc4ih5kh3", XEJIT_ARG_WEIGHTS, "f32 decab 2 2 3 3 3"},
    {"--deconv --wtag=xba ic6oc4iw5kw3", XEJIT_ARG_WEIGHTS, "f32 cba 4 6 3"},
    {"--bia-dt=bf16" TINY, XEJIT_ARG_BIAS, "f32 a 1"},
    {"--dir=FWD_I --bia-dt=bf16" TINY, XEJIT_ARG_BIAS, "bf16 a 1"},
    {"--attr-scales=wei:per_oc:f16 g2ic6oc4iw5kw3", XEJIT_ARG_WEIGHTS_SCALES, "f16 abcd 2 2 1 1"},
    {"--attr-post-ops=linear:1e+1+mul:u8:per_oc:axb ic6oc4iw5kw1", XEJIT_ARG_POST_OP + 1, "u8 acb 1 4 1"},
    {"--matmul --attr-scales=wei:per_oc 2x3x4:1x4x5", XEJIT_ARG_WEIGHTS_SCALES, "f32 abc 1 1 5"},
    {"--matmul --bia-dt=f16 --bia_mask=5 2x3x4:1x4x5", XEJIT_ARG_BIAS, "f16 abc 2 1 5"},
    {"--gnorm --dir=BWD_D g2mb3ic4iw5", XEJIT_ARG_VARIANCE, "f32 ab 3 2"},
};

START_TEST(derives_tensors)
{
    BenchProblem problem = parse(tensors[_i].text);
    const BenchTensor *tensor = &problem.tensors[tensors[_i].arg];
    char text[128] = "";
    BENCH_APPEND(text, "%s %s", bench_types[tensor->type].name, tensor->layout.tag);
    for (int d = 0; d < tensor->shape.rank; d++)
        BENCH_APPEND(text, " %d", (int)tensor->shape.sizes[d]);
    ck_assert_str_eq(text, tensors[_i].tensor);
}
END_TEST

START_TEST(derives_padding)
{
    BenchAxis axis = parse("ic1oc1iw11ow2kw3sw2").sizes.axes[0];
    ck_assert(axis.pad_begin == -3 && axis.pad_end == -3);
    axis = parse("ic1oc1iw8ow4kw3sw2").sizes.axes[0];
    ck_assert(axis.pad_begin == 0 && axis.pad_end == 1);
    axis = parse("--deconv ic3ih4oc3oh6kh3sh2ph2").sizes.axes[1];
    ck_assert(axis.pad_begin == 2 && axis.pad_end == 1);
}
END_TEST

START_TEST(counts_no_operations_on_padding)
{
    BenchProblem problem = parse("ic64ih56oc64oh56kh3ph1");
    ck_assert_double_eq(bench_operation_count(&problem), 2.0 * 2 * 64 * 64 * 166 * 166);
    problem = parse("--deconv mb1ic1oc1iw4ow6kw3sw2pw2");
    ck_assert_double_eq(bench_operation_count(&problem), 2 * 9);
}
END_TEST

START_TEST(random_cases_are_valid_and_their_repro_lines_repeat_them)
{
    char *lines = list("--random=1000:7"), *rest;
    int count = 0;
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest), count++) {
        char *again = list(line);
        again[strlen(again) - 1] = '\0';
        ck_assert_str_eq(again, line);
        ck_assert_str_eq(parse(line).missing, "");
        free(again);
    }
    ck_assert_int_eq(count, 1000);
    free(lines);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("parser");
    ADD_TABLE_TEST(tests, lists_cases, listings);
    ADD_TABLE_TEST(tests, rejects_bad_input, bad_inputs);
    ADD_TABLE_TEST(tests, names_missing_features, missing_features);
    ADD_TABLE_TEST(tests, derives_tensors, tensors);
    tcase_add_test(tests, derives_padding);
    tcase_add_test(tests, counts_no_operations_on_padding);
    tcase_add_test(tests, random_cases_are_valid_and_their_repro_lines_repeat_them);
    return run_test_case("bench_parser", tests);
}
