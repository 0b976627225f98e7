#include "planner/text_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 64 << 20, MAX_EXPONENT = 30, MAX_TEMPORARY_NAMES = 1000 };

static const char blanks[] = " \t";

typedef struct Reading {
    const FileFormat *format;
    void *context;
    char *line;
    bool has_heading, has_ended;
} Reading;

char *copy_string(Job *job, const char *text)
{
    return memcpy(job_alloc(job, strlen(text) + 1), text, strlen(text) + 1);
}

void print_heading(Text *text, const FileFormat *format)
{
    text_append(text, "xejit-%s %d\n", format->name, format->version);
}

static void check_heading(Job *job, const FileFormat *format, const char *line)
{
    Text start = {.job = job};
    text_append(&start, "xejit-%s", format->name);
    char *end = NULL;
    bool has_name = strncmp(line, start.chars, start.length) == 0 && strspn(line + start.length, blanks);
    long version = has_name ? strtol(line + start.length, &end, 10) : 0;
    if (!end || *end)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "not a %s file: expected '%s %d'", format->name, start.chars,
                 format->version);
    if (version != format->version)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "format version %ld, and this xejit reads %d", version,
                 format->version);
}

/* A message that quoted a no-break space or a colour code would look right. */
static void check_characters(Job *job, const char *line)
{
    for (const char *at = line; *at; at++) {
        unsigned byte = (unsigned char)*at;
        if ((byte < ' ' && byte != '\t') || byte > '~')
            job_fail(job, XEJIT_INVALID_ARGUMENT,
                     "column %d has the byte 0x%02X, which may be invisible: expected plain ASCII outside "
                     "comments",
                     (int)(at - line) + 1, byte);
    }
}

static void parse_line(Job *job, void *context)
{
    Reading *reading = context;
    char *line = reading->line + strspn(reading->line, blanks), *end = line + strcspn(line, "#");
    while (end > line && strchr(blanks, end[-1]))
        end--;
    *end = '\0';
    if (!*line)
        return;
    check_characters(job, reading->line);
    if (reading->has_ended)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "expected nothing after the line 'end'");
    if (!reading->has_heading)
        check_heading(job, reading->format, line);
    else if (reading->format->has_end_line && strcmp(line, "end") == 0)
        reading->has_ended = true;
    else
        reading->format->read_line(job, line, reading->context);
    reading->has_heading = true;
}

void parse_lines(Job *job, const FileFormat *format, const char *text, const char *source, void *context)
{
    Reading reading = {.format = format, .context = context};
    text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    int number = 0;
    for (char *rest = copy_string(job, text); *rest;) {
        reading.line = rest;
        char *end = rest + strcspn(rest, "\r\n");
        rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        number++;
        if (job_try(job, parse_line, &reading) != XEJIT_SUCCESS)
            job_fail(job, job->status, "%s:%d: %s", source, number, job->reason);
    }
    if (!reading.has_heading)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s is empty: expected 'xejit-%s %d'", source, format->name,
                 format->version);
    if (format->has_end_line && !reading.has_ended)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s:%d: the file is cut short: expected a last line 'end'",
                 source, number);
}

static _Noreturn void fail_with_file(Job *job, const char *verb, const char *path, int error)
{
    job_fail(job, XEJIT_FILE_ERROR, "cannot %s %s: %s", verb, path, strerror(error));
}

char *read_text_file(Job *job, const char *path, bool may_be_absent)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno == ENOENT && may_be_absent)
            return NULL;
        fail_with_file(job, "read", path, errno);
    }
    if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES)
        job_fail(job, XEJIT_FILE_ERROR, "cannot read %s: expected a regular file under 64 MiB", path);
    /* With room for a larger file that has just replaced this one. */
    size_t room = 2 * (size_t)status.st_size + BUFSIZ;
    char *text = job_alloc(job, room + 1);
    FILE *file = fopen(path, "rbe");
    size_t length = file ? fread(text, 1, room, file) : 0;
    int error = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (error)
        fail_with_file(job, "read", path, error);
    if (strlen(text) != length) {
        int line = 1;
        for (const char *at = text; *at; at++)
            line += *at == '\n';
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s:%d: a zero byte: expected text in UTF-8", path, line);
    }
    return text;
}

void write_file_atomically(Job *job, const char *path, const char *text)
{
    /* A link keeps pointing at the file, and the file keeps its permissions. */
    char *resolved = realpath(path, job_alloc(job, PATH_MAX));
    const char *target = resolved ? resolved : path;
    struct stat status;
    bool exists = stat(target, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        job_fail(job, XEJIT_FILE_ERROR, "cannot write %s: expected a regular file", path);
    Text temporary = {.job = job};
    int descriptor = -1;
    for (int attempt = 0; descriptor < 0; attempt++) {
        temporary.length = 0;
        text_append(&temporary, "%s.%d.tmp", target, attempt);
        descriptor = open(temporary.chars, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor < 0 && (errno != EEXIST || attempt == MAX_TEMPORARY_NAMES))
            fail_with_file(job, "write", path, errno);
    }
    bool is_written = dprintf(descriptor, "%s", text) >= 0 &&
                      (!exists || fchmod(descriptor, status.st_mode & ALLPERMS) == 0) &&
                      fsync(descriptor) == 0;
    int error = is_written ? 0 : errno;
    if (close(descriptor) != 0 || (is_written && rename(temporary.chars, target) != 0))
        error = errno;
    if (error) {
        unlink(temporary.chars);
        fail_with_file(job, "write", path, error);
    }
}

/* strtod would take a comma for the point in some locales. */
static double read_decimal(const char **text)
{
    double digits = 0;
    long exponent = 0;
    for (bool is_fraction = false; isdigit((unsigned char)**text) || (**text == '.' && !is_fraction);
         (*text)++) {
        if (**text == '.') {
            is_fraction = true;
            continue;
        }
        digits = 10 * digits + (**text - '0');
        exponent -= is_fraction;
    }
    if (**text == 'e' || **text == 'E') {
        char *end;
        long power = strtol(*text + 1, &end, 10);
        if (end == *text + 1 || power < -MAX_EXPONENT || power > MAX_EXPONENT)
            return 0;
        exponent += power;
        *text = end;
    }
    return digits * pow(10, (double)exponent);
}

void read_numbers(Job *job, const char *text, double *numbers, int least, int most)
{
    int found = 0;
    for (; *(text += strspn(text, blanks)); found++) {
        const char *start = text;
        double number = read_decimal(&text);
        if (!(number > 1e-30 && number < 1e30) || !strchr(blanks, *text))
            job_fail(job, XEJIT_INVALID_ARGUMENT, "'%.*s' is not a positive number below 1e30, such as 0.25",
                     (int)strcspn(start, blanks), start);
        if (found < most)
            numbers[found] = number;
    }
    if (found < least || found > most)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%d numbers after '|': expected %d", found, most);
}
