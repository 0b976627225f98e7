/* A problem string of any driver is refused with a reason, or else its canonical form parses to the same. */
#include "fuzz/fuzz.h"
#include "input/options.h"

const long fuzz_quick_runs = 20000;

void fuzz_seeds(AddSeed *add)
{
    static const char *const seeds[] = {
        "mb128ic256ih56oc64oh56kh1ph0",
        "g4mb2_ic8oc12_id5od3kd3sd2pd1dd1_ih7kh2_iw9kw1n\"name*3\"",
        "ic3iw17oc8kw5sw3pw2dw2",
        "2x1x3x40:1x5x40x6:2x5x3x6_nname",
        "0x4:4x7",
        "g2mb3ic8id2ih3iw4eps1e-5",
    };
    for (size_t i = 0; i < BENCH_COUNT(seeds); i++)
        add(seeds[i], strlen(seeds[i]));
}

static bool keep_text(void *text, const BenchProblem *problem, const BenchError *flaw, BenchError *error)
{
    (void)error;
    fuzz_require(!flaw || flaw->message[0], "a flaw has a reason");
    memcpy(text, problem->text, sizeof problem->text);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    for (BenchDriver driver = 0; driver < BENCH_DRIVER_COUNT; driver++) {
        BenchOptions options = {.driver = driver};
        BenchError error = {0};
        char first[BENCH_MAX_ITEM], second[BENCH_MAX_ITEM];
        if (bench_for_each_case(&options, text, keep_text, first, &error))
            fuzz_require(bench_for_each_case(&options, first, keep_text, second, &error) &&
                             !strcmp(first, second),
                         "the canonical form is stable");
        else
            fuzz_require(error.message[0], "a refusal has a reason");
    }
    free(text);
    return 0;
}
