/* The program as a user runs it: from an empty folder, with no OpenCL settings. */
#include "checks.h"

#include <math.h>

#define SMALL " --dir=FWD_I mb1ic16oc16iw8kw1"
#define LIST_FILE "bench --mode=L --matmul --batch=a"

typedef struct Script {
    const char *commands;
    int status;
    const char *parts[4]; /* of the output */
} Script;

static const Script scripts[] = {
    {"bench --help", 0, {"Usage:", "--attr-post-ops", "--perf-template"}},
    {"bench --version", 0, {"xejit-bench " XEJIT_VERSION_STRING "\n"}},
    {"bench", 2, {"Usage:"}},
    {"unset XEJIT_SIM_HW; bench --engine=sim --mode=I" SMALL, 0, {"using the xehpc simulator"}},
    {"bench --engine=sim" SMALL,
     0,
     {" simulator; times are modelled", "0:PASSED (",
      " ms) __REPRO: --conv --engine=sim --dir=FWD_I mb1ic16iw8oc16ow8kw1pw0\n",
      "\ntests:1 passed:1 skipped:0 mistrusted:0 unimplemented:0 invalid_arguments:0 failed:0 "
      "listed:0\ntotal: "}},
    {"mkdir none; OCL_ICD_VENDORS=$PWD/none bench --engine=gpu" SMALL,
     0,
     {"no supported Intel GPU", "0:PASSED"}},
    {"bench --engine=sim --mode=I" SMALL " --mode=R" SMALL " --mode=S" SMALL " --mode=B --shuffle=3" SMALL,
     0,
     {"0:INITIALIZED", "1:EXECUTED", "2:EXECUTED", "3:PASSED"}},
    {"bench --engine=sim:xehpc --mode=P" SMALL,
     0,
     {"\nperf,sim:xehpc,xejit:ir_v2", "kw1pw0,4.096e-06,", "total perf: min(ms):"}},
    {"bench --engine=sim --mode=F --perf-template=%driver%/%Kops%/%obytes%/%name%" SMALL "nx",
     0,
     {"\nconv/4.096/512/x\n"}},
    {"bench -v5 --engine=sim --mode=F --conv --impl=v2 --dir=FWD_I --batch=shapes_resnet_50_v1_5",
     0,
     {"tests:23 passed:23 skipped:0", "kernel: "}},
    {"export desc='--prop fwd --src axb:f32 --wei axcb:f32 --dst axb:f32 --hw xehpc --fma mad --simd 16 "
     "--regs 128 "
     "--iter ic16mb16oc32 --tg ow4oc4 --loop-desc kw,kh,kd,ic --2d 1'; "
     "bench -v5 --engine=sim:xehpc --mode=F --conv --impl=v2 --dir=FWD_I --dt=f32 "
     "mb128ic256ih56oc64oh56kh1ph0",
     0,
     {"ic16mb16oc32", "tests:1 passed:1 skipped:0"}},
    {"ONEDNN_VERBOSE=1 bench --engine=sim --mode=R" SMALL,
     0,
     {"xejit_verbose,create,", "xejit_verbose,launch,"}},
    {"ONEDNN_GPU_CONV_PLAN_REGISTRY_PATH=no_plans bench --engine=sim" SMALL, 1, {"no_plans"}},
    /* Launches that compute nothing leave the poison in place. */
    {"XEJIT_SIM_TIMING_ONLY=1 bench --engine=sim" SMALL,
     1,
     {"[   9][DST][0:1:1] exp_f32:", "nan diff:", "0:FAILED (fill: integers) (errors:128 total:128)",
      "failed:1"}},
    {"desc=nonsense=1 bench --engine=sim" SMALL, 1, {"0:INVALID_ARGUMENTS", "nonsense"}},
    {"bench --engine=sim --impl=ref" SMALL " --skip-impl=v2" SMALL " --skip-impl=ref" SMALL,
     0,
     {"0:SKIPPED (Skip-impl option hit)", "1:SKIPPED", "2:PASSED"}},
    {"bench --engine=sim --dt=f64" SMALL,
     1,
     {"0:UNIMPLEMENTED (data type f64)", "unimplemented:1 invalid_arguments:0 failed:1"}},
    {"bench --engine=sim --attr-post-ops=clip:0:0" SMALL, 0, {"0:MISTRUSTED"}},
    {"bench --engine=sim mb100000ic100000oc16iw100kw1", 0, {"0:SKIPPED (Not enough RAM"}},
    {"bench --engine=sim --stag=abcd" SMALL, 2, {"0:INVALID_ARGUMENTS", "the tag abcd has 4 dimensions"}},
    {"bench --engine=sim --strides=::128x1x1" SMALL, 1, {"0:INVALID_ARGUMENTS", "dst"}},
    {"bench --mode=L" SMALL " --dt=f16", 0, {"0:LISTED", "warning: options after the last problem"}},
    {"bench --mode=L onednn_verbose,v1,primitive,exec,gpu,matmul,jit,undef,src:f16::blocked:ab::f0 "
     "wei:f16::blocked:ba::f0 dst:f16::blocked:ab::f0,,,2x3:3x4,0.1",
     0,
     {"--matmul --dt=f16:f16:f16 --stag=ab --wtag=ba --dtag=ab 2x3:3x4\n"}},

    /* Batch files. */
    {"mkdir d; echo --dt=f16 >d/b; echo --batch=b 1x1:1x1 >d/c; echo --batch=d/c 2x2:2x2 >a; " LIST_FILE,
     0,
     {"--dt=f16:f16:f16 1x1:1x1", "--dt=f16:f16:f16 2x2:2x2"}},
    {"echo 1x1:1x1 | bench --mode=L --matmul --batch=/dev/stdin", 0, {"listed:1"}},
    {"echo 1x2:2x3 | iconv -t UTF-16 >a; " LIST_FILE, 0, {"--matmul 1x2:2x3\n"}},
    {"echo 1x1:1x1 >caf\xC3\xA9; printf '\\357\\273\\277--batch=caf\xC3\xA9\xC2\xA0"
     "1x2:2x3' | iconv -f UTF-8 -t UTF-16BE >a; " LIST_FILE,
     0,
     {"listed:2"}},
    {"echo 1x2:2x3 | iconv -t UTF-16 | head -c -1 >a; " LIST_FILE,
     2,
     {"cannot decode the batch file's UTF-16"}},
    {"printf '1x1:1x1\\n# two\\n--dt=f33\\n' >a; " LIST_FILE " >out; s=$?; test ! -s out && exit $s",
     2,
     {"a:3: '--dt=f33': expected f32|"}},
    {"echo --batch=b >a; printf '\\n--batch=./a' >b; " LIST_FILE,
     2,
     {"b:2: '--batch=./a': the batch file includes itself"}},
    {"for i in $(seq 30); do echo --batch=$((i+1)) --batch=$((i+1)) >$i; done; touch 31; cp 1 a; " LIST_FILE,
     2,
     {"at most 10000 batch files"}},
    {"printf '1x1:1x1\\0' >a; " LIST_FILE, 2, {"expected text"}},
    {"ln -s /dev/zero a; " LIST_FILE, 2, {"at most 32 MiB"}},

    /* .npy files. */
    {"bench --engine=sim --mode=R --save=x/y --dt=bf16" SMALL
     " && bench --engine=sim --load=x/y --save=z --dt=bf16 "
     "--stag=abx --wtag=abx" SMALL
     " && cmp x/y/wei.npy z/wei.npy && tail -c +11 z/dst.npy | head -n 1 && wc -c <z/dst.npy",
     0,
     {"0:PASSED", "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 16, 8), }", "\n640\n"}},
    {"bench --engine=sim --load=." SMALL, 2, {"expected a file such as src.npy"}},
    {"echo hello, world >src.npy; bench --engine=sim --load=." SMALL,
     2,
     {"./src.npy: expected a NumPy .npy file"}},
    {"bench --engine=sim --mode=R --save=." SMALL
     "; truncate -s 200 src.npy; bench --engine=sim --load=." SMALL,
     2,
     {"src.npy: the data ends after 18 values: expected 128"}},
    {"bench --engine=sim --mode=R --save=." SMALL "; cp wei.npy src.npy; bench --engine=sim --load=." SMALL,
     2,
     {"the shape is (16, 16, 1): expected (1, 16, 8)"}},
    {"bench --engine=sim --mode=R --save=." SMALL
     "; sed -i '1s/<f4/<c8/' src.npy; bench --engine=sim --load=." SMALL,
     2,
     {"the type is '<c8': expected little-endian integers or floats"}},
};

static ShellResult run_in(const char *folder, const char *commands)
{
    return run_shell("cd '%s'; unset OCL_ICD_VENDORS XEJIT_SIM_STRICT; bench() { " BENCH_PROGRAM
                     " \"$@\"; }; %s",
                     folder, commands);
}

START_TEST(behaves_as_documented)
{
    const Script *script = &scripts[_i];
    char *folder = make_temporary_folder();
    ShellResult result = run_in(folder, script->commands);
    remove_temporary_folder(folder);
    ck_assert_msg(result.status == script->status, "status %d from %s:\n%.3000s", result.status,
                  script->commands, result.output);
    for (size_t i = 0; i < BENCH_COUNT(script->parts) && script->parts[i]; i++)
        CHECK_CONTAINS(result.output, script->parts[i]);
    free(result.output);
}
END_TEST

static void write_npy(const char *folder, const char *name, const char *dictionary, const void *values,
                      size_t size)
{
    char *path = format_text("%s/%s.npy", folder, name);
    FILE *file = fopen(path, "wb");
    ck_assert_ptr_nonnull(file);
    fprintf(file, "\x93NUMPY%c%c%c%c%-117s\n", 1, 0, 118, 0, dictionary);
    fwrite(values, size, 1, file);
    fclose(file);
    free(path);
}

START_TEST(files_are_in_logical_order_whatever_the_layout)
{
    char *folder = make_temporary_folder();
    write_npy(folder, "src", "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2, 3), }",
              (float[]){1, 2, 3, 4, 5, 6}, 24);
    write_npy(folder, "wei", "{'descr': '<f8', 'fortran_order': True, 'shape': (2, 2, 1), }",
              (double[]){1, 2, 10, 20}, 32);
    ShellResult result =
        run_in(folder, "bench --engine=sim --mode=R --load=. --save=. --dir=FWD_I --dt=f16 --stag=axb "
                       "--dtag=axb mb1ic2oc2iw3kw1");
    ck_assert_msg(result.status == 0, "%s", result.output);
    size_t size = 0;
    char *path = format_text("%s/dst.npy", folder), *contents = read_file(path, &size);
    const float expected[] = {41, 52, 63, 82, 104, 126};
    ck_assert_uint_eq(size, 128 + sizeof expected);
    float saved[BENCH_COUNT(expected)];
    memcpy(saved, contents + 128, sizeof saved);
    for (size_t i = 0; i < BENCH_COUNT(expected); i++)
        ck_assert_float_eq(saved[i], expected[i]);
    free(contents);
    free(path);
    free(result.output);
    remove_temporary_folder(folder);
}
END_TEST

/* Each is loaded as the s32 bias of a product of zeros, and so comes back as dst. */
static const struct {
    const char *type;
    const void *values;
    int32_t expected[2];
    const char *saved_type;
} biases[] = {
    {"|b1", (uint8_t[]){1, 0}, {1, 0}, "<f4"},
    {"|i1", (int8_t[]){-128, 127}, {-128, 127}, "<f4"},
    {"|u1", (uint8_t[]){255, 1}, {255, 1}, "<f4"},
    {"<i2", (int16_t[]){-32768, 300}, {-32768, 300}, "<f4"},
    {"<u2", (uint16_t[]){65535, 300}, {65535, 300}, "<f4"},
    {"<i4", (int32_t[]){16790289, -INT32_MAX}, {16790289, -INT32_MAX}, "<i4"},
    {"<i4", (int32_t[]){16790288, INT32_MIN}, {16790288, INT32_MIN}, "<f4"},
    {"<u4", (uint32_t[]){UINT32_MAX, 7}, {INT32_MAX, 7}, "<i4"},
    {"<i8", (int64_t[]){INT64_MIN, -16790289}, {INT32_MIN, -16790289}, "<i4"},
    {"<u8", (uint64_t[]){UINT64_MAX, 16790289}, {INT32_MAX, 16790289}, "<i4"},
    {"<f2", (uint16_t[]){0x7bff, 0xc100}, {65504, -2}, "<f4"},
    {"<f4", (float[]){INFINITY, NAN}, {INT32_MAX, 0}, "<i4"},
    {"<f8", (double[]){16790289, 2.5000000001}, {16790289, 3}, "<i4"},
};

START_TEST(files_keep_every_bit_of_an_s32)
{
    char *folder = make_temporary_folder();
    char *dictionary =
        format_text("{'descr': '%s', 'fortran_order': False, 'shape': (2,), }", biases[_i].type);
    write_npy(folder, "bia", dictionary, biases[_i].values, 2 * (size_t)(biases[_i].type[2] - '0'));
    write_npy(folder, "src", "{'descr': '<f4', 'fortran_order': False, 'shape': (1,), }", &(float){0}, 4);
    ShellResult result = run_in(folder, "bench --engine=sim --load=. --save=out --matmul --dt=s8:s8:s32 "
                                        "--bia-dt=s32 1x1:1x2 && cmp out/bia.npy out/dst.npy");
    ck_assert_msg(result.status == 0, "%s", result.output);
    size_t size = 0;
    char *path = format_text("%s/out/dst.npy", folder), *contents = read_file(path, &size);
    union {
        int32_t integers[2];
        float floats[2];
    } saved;
    ck_assert_uint_eq(size, 128 + sizeof saved);
    CHECK_CONTAINS(contents + 10, biases[_i].saved_type);
    memcpy(&saved, contents + 128, sizeof saved);
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(biases[_i].saved_type[1] == 'i' ? saved.integers[i] : (int64_t)saved.floats[i],
                         biases[_i].expected[i]);
    free(contents);
    free(path);
    free(dictionary);
    free(result.output);
    remove_temporary_folder(folder);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("cli");
    ADD_TABLE_TEST(tests, behaves_as_documented, scripts);
    tcase_add_test(tests, files_are_in_logical_order_whatever_the_layout);
    ADD_TABLE_TEST(tests, files_keep_every_bit_of_an_s32, biases);
    return run_test_case("bench_cli", tests);
}
