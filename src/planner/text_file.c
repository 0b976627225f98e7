#include "planner/text_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ir/c_locale.h"

static const char blanks[] = " \t", byte_order_mark[] = "\xEF\xBB\xBF";

static char *copy_span(Job *job, const char *start, const char *end)
{
    return memcpy(job_alloc(job, (size_t)(end - start) + 1), start, (size_t)(end - start));
}

char *copy_string(Job *job, const char *text)
{
    return copy_span(job, text, text + strlen(text));
}

/* ---- Lines ---- */

static Line *open_gap(Job *job, Lines *lines, int index)
{
    if (lines->count == lines->capacity)
        lines->items = job_grow(job, lines->items, sizeof(Line), &lines->capacity);
    Line *gap = &lines->items[index];
    memmove(gap + 1, gap, (size_t)(lines->count++ - index) * sizeof(Line));
    return gap;
}

Lines split_lines(Job *job, const char *text)
{
    Lines lines = {0};
    const char *at = text;
    if (strncmp(at, byte_order_mark, strlen(byte_order_mark)) == 0)
        at += strlen(byte_order_mark);
    while (*at) {
        const char *start = at + strspn(at, blanks), *end = start + strcspn(start, "#\r\n");
        while (end > start && strchr(blanks, end[-1]))
            end--;
        at = end + strcspn(end, "\r\n");
        at += (*at != '\0') + (at[0] == '\r' && at[1] == '\n');
        lines.last_number++;
        if (end == start)
            continue;
        *open_gap(job, &lines, lines.count) = (Line){copy_span(job, text, start), copy_span(job, start, end),
                                                     copy_span(job, end, at), lines.last_number};
        text = at;
    }
    lines.rest = text;
    return lines;
}

const char *join_lines(Job *job, const Lines *lines)
{
    Text text = {.job = job};
    for (int i = 0; i < lines->count; i++)
        text_append(&text, "%s%s%s", lines->items[i].before, lines->items[i].entry, lines->items[i].after);
    text_append(&text, "%s", lines->rest);
    return text.chars;
}

void insert_line(Job *job, Lines *lines, int index, const char *entry)
{
    const char *after_heading = lines->items[0].after;
    Line *line = open_gap(job, lines, index);
    *line = (Line){"", entry, after_heading + strcspn(after_heading, "\r\n"), 0};
    /* A comment above "end" is not about that line, and stays where it is. */
    if (index + 2 == lines->count) {
        line->before = line[1].before;
        line[1].before = "";
    }
}

void remove_line(Job *job, Lines *lines, int index)
{
    Line *line = &lines->items[index];
    const char *comment = strchr(line->after, '#');
    Text comments = {.job = job};
    text_append(&comments, "%s%s%s", line->before, comment ? comment : "", line[1].before);
    line[1].before = comments.chars;
    memmove(line, line + 1, (size_t)(--lines->count - index) * sizeof(Line));
}

/* ---- Formats ---- */

typedef struct Reading {
    const FileFormat *format;
    void *context;
    const Line *line;
    bool has_heading, has_ended;
} Reading;

const char *empty_file(Job *job, const FileFormat *format)
{
    Text text = {.job = job};
    text_append(&text, "xejit-%s %d\n%s", format->name, format->version, format->has_end_line ? "end\n" : "");
    return text.chars;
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
static void check_characters(Job *job, const Line *line)
{
    const char *end = line->before + strlen(line->before), *indentation = end;
    while (indentation > line->before && strchr(blanks, indentation[-1]))
        indentation--;
    for (const char *at = line->entry; *at; at++) {
        unsigned byte = (unsigned char)*at;
        if ((byte < ' ' && byte != '\t') || byte > '~')
            job_fail(job, XEJIT_INVALID_ARGUMENT,
                     "column %td has the byte 0x%02X, which may be invisible: expected plain ASCII outside "
                     "comments",
                     (end - indentation) + (at - line->entry) + 1, byte);
    }
}

static void parse_line(Job *job, void *context)
{
    Reading *reading = context;
    check_characters(job, reading->line);
    char *line = copy_string(job, reading->line->entry);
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
    Lines lines = split_lines(job, text);
    for (int i = 0; i < lines.count; i++) {
        reading.line = &lines.items[i];
        if (job_try(job, parse_line, &reading) != XEJIT_SUCCESS)
            job_fail(job, job->status, "%s:%d: %s", source, reading.line->number, job->reason);
    }
    if (!reading.has_heading)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s is empty: expected 'xejit-%s %d'", source, format->name,
                 format->version);
    if (format->has_end_line && !reading.has_ended)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s:%d: the file is cut short: expected a last line 'end'",
                 source, lines.last_number);
}

/* ---- Numbers ---- */

void print_numbers(Text *text, const double *numbers, int count)
{
    for (int i = 0; i < count; i++) {
        char digits[sizeof "-1.234e+308"];
        locale_t programs = uselocale(new_c_locale(text->job));
        strfromd(digits, sizeof digits, "%.4g", numbers[i]);
        freelocale(uselocale(programs));
        text_append(text, " %s", digits);
    }
}

void read_numbers(Job *job, const char *text, double *numbers, int least, int most)
{
    int found = 0;
    for (char *end; *(text += strspn(text, blanks)); text = end, found++) {
        locale_t locale = new_c_locale(job);
        double number = strtod_l(text, &end, locale);
        freelocale(locale);
        if (!(number > 1e-30 && number < 1e30) || !strchr(blanks, *end))
            job_fail(job, XEJIT_INVALID_ARGUMENT, "'%.*s' is not a positive number below 1e30, such as 0.25",
                     (int)strcspn(text, blanks), text);
        if (found < most)
            numbers[found] = number;
    }
    if (found < least || found > most)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%d numbers after '|': expected %d", found, most);
}
