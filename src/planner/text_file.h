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
const char *empty_file(Job *job, const FileFormat *format);

/* A line that holds more than a comment. Its three parts, joined, are the bytes that the user wrote. */
typedef struct Line {
    const char *before; /* the blank lines and comments above it, and its indentation */
    const char *entry;
    const char *after; /* its own comment, and the line break */
    int number;
} Line;

/* A file to be edited line by line, so that its comments and its order last. */
typedef struct Lines {
    Line *items;
    int count, capacity;
    const char *rest; /* after the last line */
    int last_number;
} Lines;

Lines split_lines(Job *job, const char *text);
const char *join_lines(Job *job, const Lines *lines);
/* These two are for the lines between a heading and "end". A removed line leaves its comments behind. */
void insert_line(Job *job, Lines *lines, int index, const char *entry);
void remove_line(Job *job, Lines *lines, int index);

char *copy_string(Job *job, const char *text);
/* Numbers have a decimal point, whatever the program's locale. This reads from `least` to `most` positive
 * ones, and leaves the others as they are. */
void read_numbers(Job *job, const char *text, double *numbers, int least, int most);
/* Each comes after a space, with four digits. */
void print_numbers(Text *text, const double *numbers, int count);

#endif
