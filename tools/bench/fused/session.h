/* xejit-bench --fused: its command line, its cases and their summary. */
#ifndef BENCH_FUSED_SESSION_H
#define BENCH_FUSED_SESSION_H

#include <stdio.h>

/* As bench_run_session. */
int bench_run_fused(int count, const char *const *arguments, FILE *out, FILE *errors);
void bench_print_fused_help(FILE *out);

#endif
