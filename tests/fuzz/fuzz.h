/* What a fuzz target defines. It ends the process if an input breaks one of its promises. */
#ifndef XEJIT_TESTS_FUZZ_FUZZ_H
#define XEJIT_TESTS_FUZZ_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void AddSeed(const void *data, size_t size);

/* How many inputs ctest tries: about a second of them. */
extern const long fuzz_quick_runs;
/* Gives valid inputs to start from. */
void fuzz_seeds(AddSeed *add);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void fuzz_require(bool holds, const char *promise)
{
    if (!holds) {
        fprintf(stderr, "broken promise: %s\n", promise);
        abort();
    }
}

/* The input with a zero after it. The caller frees it. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    return size ? memcpy(text, data, size) : text;
}

#endif
