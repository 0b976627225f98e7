#include "pattern.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_EXPANSIONS = 100000, MAX_CHOICES = 256, MAX_CAPTURES = 9, MAX_DRAWN_NUMBER = 1 << 30 };

void add_string(Job *job, Strings *strings, const char *string)
{
    if (strings->count == strings->capacity)
        strings->items =
            (const char **)job_grow(job, (void *)strings->items, sizeof string, &strings->capacity);
    strings->items[strings->count++] = string;
}

/* SplitMix64, so that a search is the same on every machine. */
uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001B3U;
    return next_random(&hash);
}

/* A pattern's first braces. Choice i lies between marks i and i + 1. */
typedef struct Braces {
    const char *marks[MAX_CHOICES + 1];
    int count;
} Braces;

static bool find_braces(Job *job, const char *pattern, Braces *braces)
{
    const char *at = strpbrk(pattern, "{}");
    if (!at)
        return false;
    braces->marks[braces->count = 0] = at;
    for (int depth = *at == '{'; depth > 0 && *++at && braces->count < MAX_CHOICES;) {
        depth += (*at == '{') - (*at == '}');
        if (depth == 0 || (depth == 1 && *at == ','))
            braces->marks[++braces->count] = at;
        if (depth == 0)
            return true;
    }
    job_fail(job, XEJIT_INVALID_ARGUMENT, "the braces in '%.100s' do not match, or hold over %d choices",
             pattern, MAX_CHOICES);
}

static const char *with_choice(Job *job, const char *pattern, const Braces *braces, int choice)
{
    const char *const *marks = braces->marks;
    Text text = {.job = job};
    text_append(&text, "%.*s%.*s%s", (int)(marks[0] - pattern), pattern,
                (int)(marks[choice + 1] - marks[choice] - 1), marks[choice] + 1, marks[braces->count] + 1);
    return text.chars;
}

void expand_pattern(Job *job, const char *pattern, Strings *texts)
{
    Strings pending = {0};
    add_string(job, &pending, pattern);
    while (pending.count) {
        const char *next = pending.items[--pending.count];
        Braces braces = {0};
        if (!find_braces(job, next, &braces))
            add_string(job, texts, next);
        for (int choice = braces.count - 1; choice >= 0; choice--)
            add_string(job, &pending, with_choice(job, next, &braces, choice));
        if (texts->count > MAX_EXPANSIONS)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "'%.100s' stands for over %d texts", pattern,
                     MAX_EXPANSIONS);
    }
}

/* Returns where the range ends. */
static const char *draw_number(Text *text, const char *range, uint64_t *random_state)
{
    char *end;
    long low = strtol(range + 1, &end, 10), high = *end == ':' ? strtol(end + 1, &end, 10) : 0;
    long step = *end == '/' ? strtol(end + 1, &end, 10) : 1;
    if (*end != ']' || step < 1 || low < step || high < low || high > MAX_DRAWN_NUMBER)
        job_fail(text->job, XEJIT_INVALID_ARGUMENT,
                 "'%.20s' is no range: expected [LOW:HIGH] or [LOW:HIGH/STEP], with 1 <= STEP <= LOW <= HIGH",
                 range);
    double place = (double)(next_random(random_state) >> 11) * 0x1p-53;
    long number = (long)((double)low * pow((double)(high + step) / (double)low, place));
    text_append(text, "%ld", (number < high ? number : high) / step * step);
    return end;
}

const char *draw_pattern(Job *job, const char *pattern, uint64_t *random_state)
{
    for (Braces braces; find_braces(job, pattern, &braces);)
        pattern =
            with_choice(job, pattern, &braces, (int)(next_random(random_state) % (uint64_t)braces.count));
    Text text = {.job = job};
    text_append(&text, "%s", "");
    size_t starts[MAX_CAPTURES + 1] = {0}, ends[MAX_CAPTURES];
    int captures = 0;
    for (const char *at = pattern; *at; at++) {
        if (*at == '[') {
            at = draw_number(&text, at, random_state);
        } else if (*at == '(') {
            starts[captures] = text.length;
        } else if (*at == ')' && captures < MAX_CAPTURES) {
            ends[captures++] = text.length;
        } else if (*at == '&') {
            int capture = *++at - '1';
            if (capture < 0 || capture >= captures || starts[capture] > ends[capture])
                job_fail(job, XEJIT_INVALID_ARGUMENT, "'%.2s' repeats no earlier (...)", at - 1);
            for (size_t i = starts[capture]; i < ends[capture]; i++)
                text_append(&text, "%c", text.chars[i]);
        } else {
            text_append(&text, "%c", *at);
        }
    }
    return text.chars;
}
