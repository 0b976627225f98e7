/* A whole run of the tool: every case, its status line, and the summary. */
#ifndef BENCH_SESSION_H
#define BENCH_SESSION_H

#include <stdint.h>
#include <stdio.h>

enum { BENCH_EXIT_SUCCESS = 0, BENCH_EXIT_FAILURE = 1, BENCH_EXIT_BAD_INPUT = 2 };

/* `arguments` come without the program's name. Returns the exit status. */
int bench_run_session(int count, const char *const *arguments, FILE *out, FILE *errors);

/* These are by BenchStatus. The function prints benchdnn's summary line, and returns how many cases failed.
 */
extern const char *const bench_status_names[];
int64_t bench_print_counts(FILE *out, int64_t cases, const int64_t *counts);

#endif
