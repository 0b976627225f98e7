/* The command line as words, with its batch files read in. */
#ifndef BENCH_WORDS_H
#define BENCH_WORDS_H

#include "problem.h"

typedef struct BenchWord {
    char *text;       /* a verbose line is one word */
    const char *file; /* NULL on the command line */
    int line;
} BenchWord;

typedef struct BenchWords {
    BenchWord *at;
    size_t count, capacity;
    char **files;
    size_t file_count;
} BenchWords;

/* `words` starts zeroed, and is to be freed even after a failure. */
bool bench_read_arguments(BenchWords *words, int count, const char *const *arguments, BenchError *error);
/* Reads `text` as the contents of a batch file called `name`, a string that must outlive the words. */
bool bench_read_text(BenchWords *words, const char *name, const char *text, BenchError *error);
void bench_free_words(BenchWords *words);

/* Whether the word is --conv, --matmul... */
bool bench_is_driver_option(const char *word, BenchDriver *driver);
/* "FILE:LINE: 'WORD'" or "'WORD'". */
void bench_describe_word(const BenchWord *word, char *text, size_t size);

#endif
