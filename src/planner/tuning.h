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
    int64_t serial; /* counts the engine's own winners from 1; 0 for an entry from a file */
    const Tuned *next;
};

/* A file that the engine has saved to. */
typedef struct SavedFile SavedFile;

struct SavedFile {
    const char *real_path;
    _Atomic int64_t serial; /* the file has been given the winners up to this one */
    SavedFile *next;
};

enum { TUNING_BUCKETS = 256 };

/* Start from a zeroed one. Entries are only ever added, by one thread at a time, so readers take no lock. */
struct Tuning {
    _Atomic(const Tuned *) buckets[TUNING_BUCKETS];
    _Atomic int64_t last_serial;
    SavedFile *files;
};

typedef struct Tuning Tuning;

struct Schedule;

/* Of a convolution or a matmul whose tensors have been declared. */
uint64_t tuning_key(const struct Schedule *schedule);
/* The latest entry for this problem, or NULL. */
const Tuned *find_tuned(const Tuning *tuning, uint64_t problem);
/* Adds a plan that has just won. Entries live in the job's arena. */
void add_tuned(Job *job, Tuning *tuning, const Tuned *tuned);
/* Adds the text's entries for this GPU. Two that disagree on a problem are a fault. */
void parse_tuning(Job *job, Tuning *tuning, const char *text, const char *name, Hw hw);
/* The same from a file, if it exists. */
void load_tuning(Job *job, Tuning *tuning, const char *path, Hw hw);
/* Finds the record of this file, or adds it, as add_tuned adds an entry. */
SavedFile *saved_file(Job *job, Tuning *tuning, const char *real_path);
/* The file's text, with the entries that it lacks, and with the winners after `saved_serial` in place of its
 * own. All else in it stays, since another process may have written it since. Fails on a damaged file. */
const char *revised_tuning(Job *job, const Tuning *tuning, int64_t saved_serial, const char *path, Hw hw);

#endif
