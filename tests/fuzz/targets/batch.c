/* A batch file is refused with a reason, or else it yields cases. */
#include "fuzz/fuzz.h"
#include "input/script.h"

const long fuzz_quick_runs = 10000;

enum { MAX_CASES = 8 };

void fuzz_seeds(AddSeed *add)
{
    static const char *const seeds[] = {
        "# comment\r\n--reset --conv --dir=FWD_B,bwd_w --dt=bf16:bf16:f32 --stag=aBx16b --mb=1,3 \\\n "
        "ic8ih5oc8kh3\n",
        "--deconv --attr-post-ops=sum:0.5:1:s8+relu:0.1+add:f32:per_oc:axb+prelu --attr-fpmath=tf32 "
        "ic4iw3oc4kw2",
        "--dt=u8:s8:u8 --attr-scales=src:common:2+wei:per_oc --attr-zero-points=dst:common:3 --wtag=xba "
        "ic4ih3oc4kh1",
        "--matmul --strides=8x1::4x1 --bia-dt=f32 --bia_mask=2 --mode=L --perf-template=%prb%,%-Gflops% "
        "2x3:3x4",
        "--gnorm --flags=CH,G --inplace=true --tag=axb --impl=v2 --skip-impl=ref -v5 g2ic8ih3",
        "onednn_verbose,v1,primitive,exec,gpu,convolution,jit:ir,forward_training,src:f32::blocked:acdb::f0 "
        "wei:f32:a:blocked:abcd::f0 "
        "dst:f32::blocked:acdb::f0,attr-post-ops:eltwise_relu,alg:convolution_direct,"
        "mb2_ic4oc4_ih5oh5kh3sh1dh0ph1_iw5ow5kw3sw1dw0pw1,0.1",
    };
    for (size_t i = 0; i < BENCH_COUNT(seeds); i++)
        add(seeds[i], strlen(seeds[i]));
}

static bool stop_soon(void *context, const BenchCase *item, BenchError *error)
{
    (void)context;
    fuzz_require(item->repro[0] && (!item->flaw || item->flaw->message[0]), "a case can be reported");
    return item->index < MAX_CASES || bench_bad_input(error, "enough cases");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    BenchError error = {0};
    /* An input must not send the parser to files that the fuzzer did not make. */
    if (!strcasestr(text, "batch") && !strchr(text, '/'))
        fuzz_require(bench_run_text(text, stop_soon, NULL, &error) || error.message[0],
                     "a refusal has a reason");
    free(text);
    return 0;
}
