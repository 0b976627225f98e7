/* One piece of work: its arena and its error. */
#ifndef XEJIT_IR_JOB_H
#define XEJIT_IR_JOB_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "xejit/types.h"

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { REASON_BYTES = 512 };

typedef struct ArenaBlock ArenaBlock;

/* Start from a zeroed Job, do all work inside job_try, and end with job_release. */
typedef struct Job {
    ArenaBlock *blocks;
    char *next, *end;
    size_t reserved_bytes;
    jmp_buf *on_failure;
    xejit_status status;
    char reason[REASON_BYTES];
} Job;

/* Runs `work`. A job_fail inside it lands here, so steps need no error paths: all they hold is the arena's.
 * Calls nest, and each starts with a clean status. */
xejit_status job_try(Job *job, void (*work)(Job *job, void *context), void *context);
_Noreturn void job_fail(Job *job, xejit_status status, const char *format, ...) PRINTF_LIKE(3);
void job_release(Job *job);

/* Zeroed, and aligned for any type. */
void *job_alloc(Job *job, size_t bytes);
#define JOB_NEW(job, Type, count) ((Type *)job_alloc(job, sizeof(Type) * (size_t)(count)))
/* Doubles an arena array that is full. The new part is not zeroed. */
void *job_grow(Job *job, void *items, size_t item_bytes, int *capacity);

/* Text that grows in a job's arena. Start from `(Text){.job = job}`; `chars` is NULL until the first append.
 */
typedef struct Text {
    Job *job;
    char *chars;
    size_t length, capacity;
} Text;

void text_append(Text *text, const char *format, ...) PRINTF_LIKE(2);

#endif
