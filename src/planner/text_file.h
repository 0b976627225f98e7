/* The files that xejit reads and writes: a heading such as "xejit-registry 2", then lines, with # comments.
 */
#ifndef XEJIT_PLANNER_TEXT_FILE_H
#define XEJIT_PLANNER_TEXT_FILE_H

#include "ir/job.h"

typedef struct FileFormat {
    const char *name; /* the heading is "xejit-NAME VERSION" */
    int version;
    bool has_end_line; /* "end" closes the file, so that one cut short is noticed */
    /* Gets each other line that is not blank, trimmed and without its comment. It may keep or change it. */
    void (*read_line)(Job *job, char *line, void *context);
} FileFormat;

/* A fault is reported with `source` and its line. */
void parse_lines(Job *job, const FileFormat *format, const char *text, const char *source, void *context);
void print_heading(Text *text, const FileFormat *format);
/* In the job's arena. NULL where there is no such file and it `may_be_absent`. */
char *read_text_file(Job *job, const char *path, bool may_be_absent);
/* Readers see the old file or the whole new one. */
void write_file_atomically(Job *job, const char *path, const char *text);

char *copy_string(Job *job, const char *text);
/* Reads from `least` to `most` positive numbers, whatever the locale, and leaves the others as they are. */
void read_numbers(Job *job, const char *text, double *numbers, int least, int most);

#endif
