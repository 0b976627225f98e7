/* Interprets words: options change state, and each problem yields its cases. */
#ifndef BENCH_SCRIPT_H
#define BENCH_SCRIPT_H

#include "input/settings.h"
#include "input/words.h"

enum { BENCH_MAX_REPRO = 4 * BENCH_MAX_ITEM };

typedef struct BenchCase {
    int64_t index;
    const BenchSettings *settings;
    const BenchProblem *problem;
    const BenchError *flaw; /* NULL, or why its options and sizes disagree; then it has no tensors */
    const char *repro;
    const char *origin; /* the problem's word, file and line */
} BenchCase;

/* Returns false, with the error set, to stop. */
typedef bool BenchVisitor(void *context, const BenchCase *item, BenchError *error);

/* Finds bad input before anything runs. `warnings` may be NULL. */
bool bench_check_script(const BenchWords *words, FILE *warnings, BenchError *error);
bool bench_run_script(const BenchWords *words, BenchVisitor *visit, void *context, BenchError *error);
/* Reads, checks and runs text in the syntax of a batch file. */
bool bench_run_text(const char *text, BenchVisitor *visit, void *context, BenchError *error);
/* The first case of such text, as in "--matmul --dt=bf16 2x3:3x4". A flaw is an error. */
bool bench_parse_problem(const char *text, BenchProblem *problem, BenchError *error);

#endif
