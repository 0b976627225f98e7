/* Text that stands for many texts. {a,b} is either, and nests. */
#ifndef PLAN_PATTERN_H
#define PLAN_PATTERN_H

#include "ir/job.h"

typedef struct Strings {
    const char **items;
    int count, capacity;
} Strings;

void add_string(Job *job, Strings *strings, const char *string);
/* Appends every text that the pattern stands for, in the shell's order. */
void expand_pattern(Job *job, const char *pattern, Strings *texts);
/* One of them at random. Here [LOW:HIGH] or [LOW:HIGH/STEP] is a log-uniform number, and &1 repeats what the
 * first (...) gave. */
const char *draw_pattern(Job *job, const char *pattern, uint64_t *random_state);

uint64_t next_random(uint64_t *state);
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count);

#endif
