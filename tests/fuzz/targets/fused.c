/* A fused kernel's text is refused with its line and a reason, or else it prints as text that parses to the
 * same. */
#include "xejit/fused.h"
#include "fuzz/fuzz.h"

const long fuzz_quick_runs = 40000;

void fuzz_seeds(AddSeed *add)
{
    static const char *const seeds[] = {
        "space r, reduce c\ntensor x: bf16[r, c]\ntensor y: f32[r, 1]\ne = exp(x - max(x))\ny = sum(e) / 3\n",
        "\xEF\xBB\xBFspace i # one\r\ntensor t: s64[n, _]\r\nscalar k: u32\r\nreport faults\r\n"
        "t[i // 2, k % 7 if (i < size(i) - 1) & true] += s64(~i << 3) * -0x1f",
        "space reduce a\ntensor f: f16[a]\nv = where(f[if a != 2] >= 1e-3, nan, -inf)\n"
        "f = prefix_sum(v) + f32(s32(2)) * bitcast(u32(0xffc00001), f32) + (1.5 + 2) + random_normal(1, "
        "argmin(v))\n",
    };
    for (size_t i = 0; i < sizeof seeds / sizeof seeds[0]; i++)
        add(seeds[i], strlen(seeds[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    xejit_fused *first, *second = NULL;
    const char *printed, *reprinted;
    if (xejit_fused_parse(text, &first) == XEJIT_SUCCESS)
        fuzz_require(xejit_fused_print(first, &printed) == XEJIT_SUCCESS &&
                         xejit_fused_parse(printed, &second) == XEJIT_SUCCESS &&
                         xejit_fused_print(second, &reprinted) == XEJIT_SUCCESS &&
                         !strcmp(printed, reprinted),
                     "printing and parsing round-trip");
    else
        fuzz_require(!first && strncmp(xejit_last_error(), "line ", 5) == 0, "a refusal names its line");
    xejit_fused_destroy(first);
    xejit_fused_destroy(second);
    free(text);
    return 0;
}
