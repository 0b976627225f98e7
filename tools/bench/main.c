#include "common/environment.h"
#include "common/output.h"
#include "fused/session.h"
#include "input/options.h"
#include "input/settings.h"
#include "run/session.h"
#include "selftest/self_test.h"

#include <string.h>

static void print_help(FILE *out)
{
    fputs(
        "Usage: xejit-bench [--conv|--deconv|--matmul|--gnorm] [OPTION|PROBLEM]...\n"
        "Checks and times problems, with benchdnn's command line. Options apply to the problems after them.\n"
        "\n"
        "  xejit-bench --conv --dt=bf16 --dir=FWD_I mb2ic64ih56oc64kh3ph1\n"
        "  xejit-bench --mode=F --conv --dir=FWD_I --batch=shapes_resnet_50_v1_5\n"
        "  xejit-bench --matmul --dt=f16 --attr-post-ops=gelu_erf 8x64x128:1x128x256\n"
        "  xejit-bench --gnorm --flags=CH --tag=axb g32mb1ic320ih64eps1e-5\n"
        "  xejit-bench --fused softmax.txt row=64 column=1000\n"
        "  xejit-bench --self-test [--engine=ENGINE] [--report=FILE] [--step-seconds=60]   # try a GPU\n"
        "\n"
        "Problems:\n"
        "  conv, deconv             g mb ic oc, and i o k s p d each with d h w; then n and a name\n"
        "  matmul                   [Bx]MxK:[Bx]KxN\n"
        "  gnorm                    g mb ic id ih iw eps\n"
        "  onednn_verbose,...       a line of oneDNN's log\n"
        "  --batch=FILE             options and problems from a file\n"
        "  --random=COUNT[:SEED]    small awkward cases, of every driver unless one was named\n"
        "\n"
        "What to run (--NAME=A,B,... runs each; --reset restores the defaults):\n",
        out);
    bench_print_option_help(out);
    fputs("\nHow to run (--NAME=VALUE):\n", out);
    bench_print_setting_help(out);
    bench_print_fused_help(out);
    fputs("\nEnvironment: XEJIT_DESC (or desc), XEJIT_VERBOSE (or ONEDNN_VERBOSE), XEJIT_REGISTRY (or\n"
          "ONEDNN_GPU_CONV_PLAN_REGISTRY_PATH), XEJIT_TUNING, XEJIT_DUMP, XEJIT_SIM_HW.\n"
          "Exit status: 0, 1 if a case failed or the output was lost, 2 for bad input.\n",
          out);
}

static int run_tool(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return BENCH_EXIT_BAD_INPUT;
    }
    bool is_self_test = false, is_fused = false;
    for (int i = 1; i < argc; i++) {
        is_self_test |= strcmp(argv[i], "--self-test") == 0;
        is_fused |= strcmp(argv[i], "--fused") == 0;
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            print_help(stdout);
            return BENCH_EXIT_SUCCESS;
        }
        if (strcmp(argv[i], "--version") == 0) {
            printf("xejit-bench %s\n", xejit_version());
            return BENCH_EXIT_SUCCESS;
        }
    }
    tool_adopt_onednn_environment();
    return (is_self_test ? bench_self_test
            : is_fused   ? bench_run_fused
                         : bench_run_session)(argc - 1, (const char *const *)argv + 1, stdout, stderr);
}

int main(int argc, char **argv)
{
    return tool_main("xejit-bench", run_tool, argc, argv);
}
