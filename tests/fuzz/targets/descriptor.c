/* A descriptor is refused with a reason, or else it prints as text that parses to the same. */
#include "planner/descriptor.h"
#include "fuzz/fuzz.h"

const long fuzz_quick_runs = 40000;

void fuzz_seeds(AddSeed *add)
{
    static const char *const seeds[] = {
        "--prop fwd --src axb:f32 --wei axcb:f32 --dst axb:f32 --hw xehpc --fma mad --simd 16 --regs 128 "
        "--iter ic16mb16oc32 --tg ow4oc4 --loop-desc kw,kh,kd,ic --2d 1",
        "hw=xe2 prop=bwd_w src=axb:bf16 wei=axcb:f32 dst=axb:bf16 bias=f32 fma=dpas simd=16 regs=256 "
        "iter=ic32oc64ow16 iter_outer=oc2 tg=ic2oc2 2d=1 stream_k=1 prefetch=x2.a spec=kd1kh1oc@64 "
        "ext=out_b4,bias",
        "hw=xehpg prop=fwd dw=1 src=ABx32a4b:s8 wei=axcb:s8 dst=axb:u8 fma=mad simd=8 regs=128 iter=g16ow8",
    };
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        add(seeds[i], strlen(seeds[i]));
}

typedef struct Reprint {
    const char *given, *printed;
} Reprint;

static void parse_and_print(Job *job, void *context)
{
    Reprint *reprint = context;
    Descriptor descriptor;
    Text text = {.job = job};
    parse_descriptor(job, reprint->given, &descriptor);
    print_descriptor(&text, &descriptor);
    reprint->printed = text.chars ? text.chars : "";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Job job = {0};
    char *text = fuzz_text(data, size);
    Reprint first = {.given = text};
    if (job_try(&job, parse_and_print, &first) == XEJIT_SUCCESS) {
        Reprint second = {.given = first.printed};
        fuzz_require(job_try(&job, parse_and_print, &second) == XEJIT_SUCCESS &&
                         !strcmp(first.printed, second.printed),
                     "printing and parsing round-trip");
    } else {
        fuzz_require(job.reason[0], "a refusal has a reason");
    }
    job_release(&job);
    free(text);
    return 0;
}
