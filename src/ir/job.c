#include "ir/job.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Below the C library's threshold for mapping fresh pages, so that compilations reuse warm memory. */
enum { BLOCK_BYTES = 96 * 1024 };

struct ArenaBlock {
    ArenaBlock *previous;
    max_align_t data[];
};

xejit_status job_try(Job *job, void (*work)(Job *job, void *context), void *context)
{
    jmp_buf landing;
    jmp_buf *outer = job->on_failure;
    job->on_failure = &landing;
    if (setjmp(landing) == 0) {
        work(job, context);
        job->status = XEJIT_SUCCESS;
    }
    job->on_failure = outer;
    return job->status;
}

void job_fail(Job *job, xejit_status status, const char *format, ...)
{
    /* Through a copy, since an argument may be the previous reason. */
    char reason[REASON_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    memcpy(job->reason, reason, sizeof reason);
    job->status = status;
    longjmp(*job->on_failure, 1);
}

void job_release(Job *job)
{
    while (job->blocks) {
        ArenaBlock *previous = job->blocks->previous;
        free(job->blocks);
        job->blocks = previous;
    }
    job->next = job->end = NULL;
    job->reserved_bytes = 0;
}

static char *reserve_block(Job *job, size_t bytes)
{
    ArenaBlock *block = malloc(sizeof(ArenaBlock) + bytes);
    if (!block)
        job_fail(job, XEJIT_OUT_OF_MEMORY, "no host memory for %zu bytes", bytes);
    block->previous = job->blocks;
    job->blocks = block;
    job->reserved_bytes += bytes;
    return (char *)block->data;
}

static void *take(Job *job, size_t bytes)
{
    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (bytes > BLOCK_BYTES / 2)
        return reserve_block(job, bytes);
    if (!job->next || bytes > (size_t)(job->end - job->next)) {
        job->next = reserve_block(job, BLOCK_BYTES);
        job->end = job->next + BLOCK_BYTES;
    }
    job->next += bytes;
    return job->next - bytes;
}

void *job_alloc(Job *job, size_t bytes)
{
    return memset(take(job, bytes), 0, bytes);
}

void *job_grow(Job *job, void *items, size_t item_bytes, int *capacity)
{
    int grown = *capacity ? *capacity * 2 : 64;
    void *moved = take(job, item_bytes * (size_t)grown);
    if (*capacity)
        memcpy(moved, items, item_bytes * (size_t)*capacity);
    *capacity = grown;
    return moved;
}

void text_append(Text *text, const char *format, ...)
{
    for (;;) {
        size_t room = text->capacity - text->length;
        va_list arguments;
        va_start(arguments, format);
        size_t needed = (size_t)vsnprintf(room ? text->chars + text->length : NULL, room, format, arguments);
        va_end(arguments);
        if (needed < room) {
            text->length += needed;
            return;
        }
        size_t capacity = 2 * (text->length + needed) + 256;
        char *moved = take(text->job, capacity);
        if (text->length)
            memcpy(moved, text->chars, text->length);
        text->chars = moved;
        text->capacity = capacity;
    }
}
