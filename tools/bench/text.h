/* Splitting, appending and reading numbers. */
#ifndef BENCH_TEXT_H
#define BENCH_TEXT_H

#include "error.h"

#include <stdint.h>

enum { BENCH_MAX_ITEM = 2048, BENCH_MAX_FIELDS = 64 };

typedef struct BenchFields {
    char text[BENCH_MAX_ITEM];
    char *at[BENCH_MAX_FIELDS]; /* fields past `count` are empty strings */
    int count;
} BenchFields;

/* Fails, quoting `expected`, on more than `limit` fields. The sign of an exponent (1e+3) is no separator. */
bool bench_split(BenchFields *fields, const char *text, char separator, int limit, const char *expected,
                 BenchError *error);

/* Cuts off what does not fit. */
void bench_append(char *text, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));
#define BENCH_APPEND(array, ...) bench_append(array, sizeof(array), __VA_ARGS__)

/* What follows `prefix`, in any letter case, or NULL. */
const char *bench_after(const char *text, const char *prefix);
/* The position of `word`, in any letter case, among `choices` ("a|b|c"), or -1. */
int bench_find_word(const char *word, const char *choices);

bool bench_parse_choice(const char *text, const char *choices, int *index, BenchError *error);
bool bench_parse_bool(const char *text, bool *value, BenchError *error);
bool bench_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value, BenchError *error);
bool bench_parse_real(const char *text, float *value, BenchError *error);
/* Integers joined by 'x'. Counts them all, and keeps the first `capacity`. */
bool bench_parse_sizes(const char *text, int64_t *sizes, int capacity, int *count, BenchError *error);

#endif
