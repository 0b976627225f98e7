/* Reading the lists and files of this folder. */
#ifndef XEJIT_TESTS_COMPATIBILITY_LISTS_H
#define XEJIT_TESTS_COMPATIBILITY_LISTS_H

#include "support/check_main.h"
#include "support/process.h"

#define THIS_FOLDER XEJIT_SOURCE_DIR "/tests/compatibility/"
/* Starts a shell command. The lists name their GPU where it is not the default. */
#define WITH_TOOLS "unset XEJIT_SIM_HW; PATH='" XEJIT_BINARY_DIR "/bin':$PATH; "

static inline char *read_list(const char *name)
{
    char *path = format_text(THIS_FOLDER "%s", name), *text = read_file(path, NULL);
    ck_assert_msg(text, "cannot read %s", path);
    free(path);
    return text;
}

/* Takes the next line that is not blank or a comment; NULL after the last. */
static inline char *next_line(char **rest)
{
    char *line;
    while ((line = strsep(rest, "\n")) && (!*line || *line == '#'))
        continue;
    return line;
}

/* Ends `line` at the separator, and returns what followed it. */
static inline char *split_at(char *line, const char *separator)
{
    char *at = strstr(line, separator);
    ck_assert_msg(at, "no '%s' in: %s", separator, line);
    *at = '\0';
    return at + strlen(separator);
}

/* Whether each word of `words` is one of the first line of `text`, which may have more. */
static inline bool has_words(const char *text, const char *words)
{
    char *line = format_text(" %.*s ", (int)strcspn(text, "\n"), text);
    bool has_all = true;
    for (size_t length; (length = strcspn(words += strspn(words, " "), " ")); words += length) {
        char *word = format_text(" %.*s ", (int)length, words);
        has_all &= strstr(line, word) != NULL;
        free(word);
    }
    free(line);
    return has_all;
}

#endif
