#include "error.h"

#include "text.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

void bench_set_error(BenchError *error, BenchErrorKind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->kind = kind;
}

void bench_add_context(BenchError *error, const char *format, ...)
{
    BenchError cause = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message / 2, format, arguments);
    va_end(arguments);
    BENCH_APPEND(error->message, ": %s", cause.message);
}

void *bench_allocate(size_t count, size_t size, BenchError *error)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        bench_set_error(error, BENCH_NO_MEMORY, "no host memory for %zu items of %zu bytes", count, size);
    /* Faulting in small pages would take as long as filling them. */
    size_t skipped = -(uintptr_t)memory % HUGE_PAGE;
    if (memory && count * size >= skipped + HUGE_PAGE)
        madvise((char *)memory + skipped, (count * size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}
