/* Errors are returned, never fatal, so that tests and fuzzers can call every part of the tool. */
#ifndef BENCH_ERROR_H
#define BENCH_ERROR_H

#include <stdbool.h>
#include <stddef.h>

#define BENCH_COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef enum BenchErrorKind {
    BENCH_OK,
    BENCH_BAD_INPUT,
    BENCH_UNIMPLEMENTED,
    BENCH_REFUSED, /* the library calls the problem invalid */
    BENCH_NO_MEMORY,
    BENCH_FAILED
} BenchErrorKind;

typedef struct BenchError {
    BenchErrorKind kind;
    char message[1024];
} BenchError;

void bench_set_error(BenchError *error, BenchErrorKind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Puts "<context>: " before the message. */
void bench_add_context(BenchError *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* These are false, for use in a return statement. */
#define bench_fail(...) (bench_set_error(__VA_ARGS__), false)
#define bench_bad_input(error, ...) bench_fail(error, BENCH_BAD_INPUT, __VA_ARGS__)
#define bench_fail_in(...) (bench_add_context(__VA_ARGS__), false)

/* Zeroed memory, or NULL with the error set. A count of 0 is valid. */
void *bench_allocate(size_t count, size_t size, BenchError *error);

#endif
