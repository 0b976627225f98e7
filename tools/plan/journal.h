/* Every measurement so far, in a file that grows. A search is a function of its measurements, so one that was
 * interrupted resumes by starting again with them at hand. */
#ifndef PLAN_JOURNAL_H
#define PLAN_JOURNAL_H

#include <stdio.h>

#include "ir/job.h"

typedef struct Record Record;

enum { JOURNAL_BUCKETS = 1 << 14 };

/* A zeroed one remembers, and has no file. */
typedef struct Journal {
    Record *buckets[JOURNAL_BUCKETS];
    int count;
    FILE *file;
    const char *path;
} Journal;

/* Loads the file if it exists. Records live in the job's arena. */
void open_journal(Job *job, Journal *journal, const char *path);
bool recall(const Journal *journal, uint64_t key, double *value);
/* Values are whole numbers. */
void write_down(Job *job, Journal *journal, uint64_t key, double value);
void close_journal(Journal *journal);

#endif
