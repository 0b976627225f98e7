/* Files, temporary folders and other programs. A failure of the machine itself ends the test. */
#ifndef XEJIT_TESTS_SUPPORT_PROCESS_H
#define XEJIT_TESTS_SUPPORT_PROCESS_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { EXIT_SKIPPED = 77 };

static inline void require_that(bool holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(EXIT_FAILURE);
    }
}

/* The caller frees it. */
__attribute__((format(printf, 1, 2))) static inline char *format_text(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    require_that(vasprintf(&text, format, arguments) >= 0, format);
    va_end(arguments);
    return text;
}

/* To its end, with a zero after it. `size` may be NULL. The caller frees it. */
static inline char *read_stream(FILE *stream, size_t *size)
{
    char *contents = NULL, chunk[16384];
    size_t length = 0;
    FILE *copy = open_memstream(&contents, &length);
    require_that(copy != NULL, "open_memstream");
    for (size_t count; (count = fread(chunk, 1, sizeof chunk, stream)) > 0;)
        fwrite(chunk, 1, count, copy);
    fclose(copy);
    if (size)
        *size = length;
    return contents;
}

/* NULL where there is no such file. */
static inline char *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    char *contents = read_stream(file, size);
    fclose(file);
    return contents;
}

static inline void write_file(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "wb");
    require_that(file && fwrite(data, 1, size, file) == size && fclose(file) == 0, path);
}

typedef struct ShellResult {
    int status;   /* 128 + n for signal n */
    char *output; /* standard output and error together; the caller frees it */
} ShellResult;

__attribute__((format(printf, 1, 2))) static inline ShellResult run_shell(const char *format, ...)
{
    char *command;
    va_list arguments;
    va_start(arguments, format);
    require_that(vasprintf(&command, format, arguments) >= 0, format);
    va_end(arguments);
    char *script = format_text("exec 2>&1 </dev/null; %s", command);
    FILE *pipe = popen(script, "r");
    require_that(pipe != NULL, command);
    char *output = read_stream(pipe, NULL);
    int status = pclose(pipe);
    free(script);
    free(command);
    return (ShellResult){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), output};
}

static inline char *make_temporary_folder(void)
{
    const char *parent = getenv("TMPDIR");
    char *folder = format_text("%s/xejit-XXXXXX", parent && *parent ? parent : "/tmp");
    require_that(mkdtemp(folder) != NULL, folder);
    return folder;
}

/* Frees the name too. */
static inline void remove_temporary_folder(char *folder)
{
    free(run_shell("rm -rf -- '%s'", folder).output);
    free(folder);
}

#endif
