#include "input/tag.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LETTER_COUNT = 12, MAX_TYPED_TAG = 32 };

/* An alias names the logical dimensions with the letters of one of these rows. */
static const char *const alias_orders[] = {"nc",   "ncw",   "nchw", "ncdhw", "oi",    "oiw",
                                           "oihw", "oidhw", "goiw", "goihw", "goidhw"};

static size_t outer_length(const char *tag)
{
    return strcspn(tag, "0123456789");
}

static bool translate_alias(const char *text, const char *order, char *tag)
{
    if (outer_length(text) != strlen(order))
        return false;
    bool is_blocked = text[outer_length(text)];
    for (; *text; text++, tag++) {
        const char *letter = strchr(order, tolower((unsigned char)*text));
        if (!letter && !isdigit((unsigned char)*text))
            return false;
        int first = is_blocked && isupper((unsigned char)*text) ? 'A' : 'a';
        *tag = (char)(letter ? first + (letter - order) : *text);
    }
    *tag = '\0';
    return true;
}

/* Each of the first letters once, then blocks of just those that are capitals. */
static bool is_well_formed(const char *tag)
{
    unsigned seen = 0, capitals = 0, blocked = 0;
    int x_count = 0;
    for (; *tag && !isdigit((unsigned char)*tag); tag++) {
        int dim = tolower((unsigned char)*tag) - 'a';
        if (*tag == 'x') {
            x_count++;
            continue;
        }
        if (dim < 0 || dim >= LETTER_COUNT || seen >> dim & 1)
            return false;
        seen |= 1u << dim;
        capitals |= isupper((unsigned char)*tag) ? 1u << dim : 0;
    }
    while (*tag) {
        char *end;
        long size = isdigit((unsigned char)*tag) ? strtol(tag, &end, 10) : 0;
        if (size < 1 || size > 4096 || *end < 'a' || *end >= 'a' + LETTER_COUNT)
            return false;
        blocked |= 1u << (*end - 'a');
        tag = end + 1;
    }
    return (seen || x_count) && x_count <= 1 && (seen & (seen + 1)) == 0 && blocked == capitals;
}

bool bench_parse_tag(const char *text, char tag[BENCH_MAX_TAG], BenchError *error)
{
    if (bench_find_word(text, "any|undef") >= 0)
        text = "any";
    size_t length = strlen(text);
    if (length <= MAX_TYPED_TAG) {
        memcpy(tag, text, length + 1);
        if (strcmp(tag, "any") == 0 || is_well_formed(tag))
            return true;
        for (size_t i = 0; i < BENCH_COUNT(alias_orders); i++)
            if (translate_alias(text, alias_orders[i], tag) && is_well_formed(tag))
                return true;
    }
    return bench_bad_input(error, "expected a tag such as any, abx, acdb, nhwc or aBx16b, not '%.100s'",
                           text);
}

bool bench_expand_tag(char tag[BENCH_MAX_TAG], int rank, BenchError *error)
{
    if (strcmp(tag, "any") == 0)
        return true;
    int named = (int)outer_length(tag);
    if (!strchr(tag, 'x'))
        return named == rank ||
               bench_bad_input(error, "the tag %s has %d dimensions: expected %d", tag, named, rank);
    char expanded[BENCH_MAX_TAG] = "";
    for (const char *at = tag; *at;) {
        size_t digits = strspn(at, "0123456789");
        if (*at == 'x')
            for (int d = named - 1; d < rank; d++)
                BENCH_APPEND(expanded, "%c", 'a' + d);
        else if (tolower((unsigned char)at[digits]) - 'a' < rank)
            BENCH_APPEND(expanded, "%.*s", (int)digits + 1, at);
        at += digits + 1;
    }
    memcpy(tag, expanded, sizeof expanded);
    return true;
}
