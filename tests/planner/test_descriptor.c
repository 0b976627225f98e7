#include <stdio.h>
#include <string.h>

#include "planner/descriptor.h"
#include "support/check_main.h"

typedef struct Parse {
    const char *text;
    Descriptor desc;
    char result[1024]; /* the printed descriptor, or the reason */
    xejit_status status;
} Parse;

static void parse_and_print(Job *job, void *context)
{
    Parse *parse = context;
    parse_descriptor(job, parse->text, &parse->desc);
    Text text = {.job = job};
    print_descriptor(&text, &parse->desc);
    snprintf(parse->result, sizeof parse->result, "%s", text.chars);
}

static Parse parse(const char *text)
{
    Job job = {0};
    Parse parse = {.text = text};
    parse.status = job_try(&job, parse_and_print, &parse);
    if (parse.status != XEJIT_SUCCESS)
        snprintf(parse.result, sizeof parse.result, "%s", job.reason);
    job_release(&job);
    return parse;
}

static const char *const printed[] = {
    "hw=xehpc prop=fwd src=axb:f32 wei=axcb:f32 dst=axb:f32 fma=mad simd=16 regs=128 iter=ic16mb16oc32 "
    "tg=oc4ow4 "
    "loop_desc=kw,kh,kd,ic 2d=1",
    "hw=xe3 prop=bwd_w src=ABx16a4b:bf16 wei=aCBx32b2c:f16 dst=axb:u8 bias=s32 fma=dpas simd=16 regs=256 "
    "iter=ic4kw8mb16oc64 iter_outer=kw2 tg=kh4 2d=b stream_k=1 prefetch=x3.b spec=dd0id1pd0oc@64 "
    "ext=out_b1,out_b4,bias,stream_k",
    "hw=xehpg prop=bwd_d dw=1 src=axb:s8 wei=axbc:s8 dst=axb:s8 fma=mad simd=8 regs=128 iter=g32iw8 "
    "prefetch=x1",
    "hw=xe2 op=matmul prop=fwd src=ba:f32 wei=ab:f32 dst=ab:f32 fpmath=tf32 fma=dpas simd=16 regs=256 "
    "iter=k8m1n64",
};

START_TEST(printing_gives_back_what_was_parsed)
{
    Parse result = parse(printed[_i]);
    ck_assert_str_eq(result.result, printed[_i]);
}
END_TEST

START_TEST(both_spellings_mean_the_same)
{
    Parse dashed =
        parse("--prop FWD --src axb:F32 --wei axcb:f32 --dst=axb:f32 --hw xehpc\t--fma mad --simd 16 "
              "--regs 128\r\n--iter ic16mb16oc32 --tg ow4oc4 --loop-desc kw,kh,kd,ic --2d 1 prefetch=x0");
    Parse plain = parse(printed[0]);
    ck_assert_str_eq(dashed.result, printed[0]);
    ck_assert_mem_eq(&dashed.desc, &plain.desc, sizeof(Descriptor));
}
END_TEST

static const char *const faults[][2] = {
    {"colour=red", "unknown descriptor key 'colour'"},
    {"hw=xe9", "'xe9': expected xehpc, xe2"},
    {"--regs", "regs has the value ''"},
    {"regs=129", "128 or 256"},
    {"iter=ic16ic8", "'ic16ic8'"},
    {"iter=ic0", "from 1 to 1024"},
    {"iter=oc99999999999999999999", "from 1 to 1024"},
    {"iter=zz4", "'zz4'"},
    {"tg=ow", "'ow'"},
    {"src=axb", "TAG:TYPE"},
    {"src=axb:f64", "'axb:f64'"},
    {"src=aab:f32", "names a dimension twice"},
    {"src=axc:f32", "leaves out a dimension"},
    {"src=abx16b:f32", "capital"},
    {"loop_desc=kw,kw", "'kw,kw'"},
    {"prefetch=x2.c", "'x2.c'"},
    {"spec=kw0", "'kw0'"},
    {"2d=1 2d=0", "given twice"},
};

START_TEST(a_fault_is_named)
{
    Parse result = parse(faults[_i][0]);
    ck_assert_int_eq(result.status, XEJIT_INVALID_ARGUMENT);
    ck_assert_msg(strstr(result.result, faults[_i][1]), "%s", result.result);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("descriptor");
    tcase_add_loop_test(tests, printing_gives_back_what_was_parsed, 0, COUNT_OF(printed));
    tcase_add_test(tests, both_spellings_mean_the_same);
    tcase_add_loop_test(tests, a_fault_is_named, 0, COUNT_OF(faults));
    return run_test_case("descriptor", tests);
}
