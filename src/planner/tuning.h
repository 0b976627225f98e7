/* The choices that won when they were timed on the user's own problems. docs/registry.md describes the file.
 */
#ifndef XEJIT_PLANNER_TUNING_H
#define XEJIT_PLANNER_TUNING_H

#include <stdatomic.h>

#include "planner/registry.h"

typedef struct Tuned Tuned;

struct Tuned {
    uint64_t problem; /* see tuning_key */
    Plan plan;
    int64_t splits;
    const Tuned *next;
};

enum { TUNING_BUCKETS = 256 };

/* Start from a zeroed one. Entries are only ever added, by one thread at a time, so readers take no lock. */
struct Tuning {
    _Atomic(const Tuned *) buckets[TUNING_BUCKETS];
};

typedef struct Tuning Tuning;

struct Schedule;

/* Of a convolution or a matmul whose tensors have been declared. */
uint64_t tuning_key(const struct Schedule *schedule);
/* The latest entry for this problem, or NULL. */
const Tuned *find_tuned(const Tuning *tuning, uint64_t problem);
/* Entries live in the job's arena. */
void add_tuned(Job *job, Tuning *tuning, const Tuned *tuned);
/* Adds the text's entries. Two that disagree on a problem are a fault. */
void parse_tuning(Job *job, Tuning *tuning, const char *text, const char *name, Hw hw);
/* The same from a file, if it exists. */
void load_tuning(Job *job, Tuning *tuning, const char *path, Hw hw);
/* Keeps what the file holds for other problems, and refuses to replace one that it cannot read. */
void save_tuning(Job *job, const Tuning *tuning, const char *path, Hw hw);

#endif
