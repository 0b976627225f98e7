#include "text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_exponent_sign(const char *text, size_t i)
{
    return text[i] == '+' && i >= 2 && tolower((unsigned char)text[i - 1]) == 'e' &&
           (isdigit((unsigned char)text[i - 2]) || text[i - 2] == '.') && isdigit((unsigned char)text[i + 1]);
}

bool bench_split(BenchFields *fields, const char *text, char separator, int limit, const char *expected,
                 BenchError *error)
{
    size_t length = strlen(text);
    if (length >= sizeof fields->text)
        return bench_bad_input(error, "expected at most %zu characters", sizeof fields->text - 1);
    memcpy(fields->text, text, length + 1);
    for (int i = 0; i < BENCH_MAX_FIELDS; i++)
        fields->at[i] = fields->text + (i ? length : 0);
    fields->count = 1;
    for (size_t i = 0; i < length; i++) {
        if (text[i] != separator || is_exponent_sign(text, i))
            continue;
        if (fields->count == limit)
            return bench_bad_input(error, "too many '%c' in '%.100s': expected %s", separator, text,
                                   expected);
        fields->text[i] = '\0';
        fields->at[fields->count++] = fields->text + i + 1;
    }
    return true;
}

void bench_append(char *text, size_t size, const char *format, ...)
{
    size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, size - length, format, arguments);
    va_end(arguments);
}

const char *bench_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncasecmp(text, prefix, length) == 0 ? text + length : NULL;
}

int bench_find_word(const char *word, const char *choices)
{
    for (int index = 0; *choices; index++) {
        size_t length = strcspn(choices, "|");
        if (strlen(word) == length && strncasecmp(word, choices, length) == 0)
            return index;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

bool bench_parse_choice(const char *text, const char *choices, int *index, BenchError *error)
{
    *index = bench_find_word(text, choices);
    return *index >= 0 || bench_bad_input(error, "expected %s, not '%.100s'", choices, text);
}

bool bench_parse_bool(const char *text, bool *value, BenchError *error)
{
    int index;
    if (!bench_parse_choice(text, "false|true|0|1", &index, error))
        return false;
    *value = index % 2;
    return true;
}

bool bench_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value, BenchError *error)
{
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end == text || *end || errno || *value < least || *value > most)
        return bench_bad_input(error, "expected an integer from %" PRId64 " to %" PRId64 ", not '%.100s'",
                               least, most, text);
    return true;
}

bool bench_parse_real(const char *text, float *value, BenchError *error)
{
    char *end;
    *value = strtof(text, &end);
    /* Infinity may be spelled out, as for an open clip, but not reached by overflow. */
    bool overflows = isinf(*value) && !strpbrk(text, "iI");
    if (end == text || *end || isnan(*value) || overflows)
        return bench_bad_input(error, "expected a number that fits f32, not '%.100s'", text);
    return true;
}

bool bench_parse_sizes(const char *text, int64_t *sizes, int capacity, int *count, BenchError *error)
{
    BenchFields fields;
    if (!bench_split(&fields, text, strchr(text, 'X') ? 'X' : 'x', 12, "at most 12 dimensions", error))
        return false;
    *count = fields.count;
    for (int i = 0; i < fields.count; i++) {
        int64_t size;
        if (!bench_parse_integer(fields.at[i], 0, INT64_C(1) << 48, &size, error))
            return false;
        if (i < capacity)
            sizes[i] = size;
    }
    return true;
}
