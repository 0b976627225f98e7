/* Stands in for xejit-bench's fused driver, which needs xejit's internals and has no counterpart in oneDNN.
 */
#include "fused/session.h"
#include "run/session.h"

int bench_run_fused(int count, const char *const *arguments, FILE *out, FILE *errors)
{
    (void)count, (void)arguments, (void)out;
    fputs("xejit-peer: oneDNN has no fused kernels, so --fused needs xejit-bench\n", errors);
    return BENCH_EXIT_BAD_INPUT;
}

void bench_print_fused_help(FILE *out)
{
    (void)out;
}
