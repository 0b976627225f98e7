/* A whole run of the tool: every case, its status line, and the summary. */
#ifndef BENCH_SESSION_H
#define BENCH_SESSION_H

#include <stdio.h>

enum { BENCH_EXIT_SUCCESS = 0, BENCH_EXIT_FAILURE = 1, BENCH_EXIT_BAD_INPUT = 2 };

/* `arguments` come without the program's name. Returns the exit status. */
int bench_run_session(int count, const char *const *arguments, FILE *out, FILE *errors);

#endif
