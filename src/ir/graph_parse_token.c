#include "ir/graph_parse_token.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "ir/c_locale.h"
#include "ir/interpret.h"

/* <ctype.h> would follow the program's locale. */
#define DIGITS "0123456789"
#define WORD_CHARACTERS DIGITS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

static bool is_hexadecimal(const char *digits)
{
    return digits[0] == '0' && is_one_of(digits[1], "xX");
}

static size_t number_length(const char *text)
{
    size_t length = strspn(text, WORD_CHARACTERS ".");
    if (is_one_of(text[length - 1], is_hexadecimal(text) ? "pP" : "eE") && is_one_of(text[length], "+-"))
        length += 1 + strspn(text + length + 1, WORD_CHARACTERS ".");
    return length;
}

static size_t punctuation_length(const char *text)
{
    static const char *const pairs[] = {"//", "<<", ">>", "<=", ">=", "==", "!=", "+="};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (strncmp(text, pairs[i], 2) == 0)
            return 2;
    /* A message quotes a character of UTF-8 whole. */
    size_t length = *text != '\0';
    while (length && (text[length] & 0xC0) == 0x80)
        length++;
    return length;
}

const char *take_token(Tokens *tokens)
{
    static const char *const named_literals[] = {"true", "false", "inf", "nan"};
    const char *taken = tokens->text, *start = tokens->rest + strspn(tokens->rest, " \t");
    size_t length;
    if (is_one_of(start[*start == '.'], DIGITS)) {
        tokens->kind = TOKEN_LITERAL;
        length = number_length(start);
    } else if (is_one_of(*start, WORD_CHARACTERS)) {
        tokens->kind = TOKEN_NAME;
        length = strspn(start, WORD_CHARACTERS);
    } else {
        tokens->kind = *start ? TOKEN_PUNCTUATION : TOKEN_END;
        length = punctuation_length(start);
    }
    tokens->text = memcpy(job_alloc(tokens->job, length + 1), start, length);
    tokens->rest = start + length;
    for (size_t i = 0; i < COUNT_OF(named_literals); i++)
        if (strcmp(tokens->text, named_literals[i]) == 0)
            tokens->kind = TOKEN_LITERAL;
    return taken;
}

bool accept_token(Tokens *tokens, const char *text)
{
    if (strcmp(tokens->text, text) != 0)
        return false;
    take_token(tokens);
    return true;
}

void fail_at_token(const Tokens *tokens, const char *expected)
{
    if (tokens->kind == TOKEN_END)
        job_fail(tokens->job, XEJIT_INVALID_ARGUMENT, "the line ends: expected %s", expected);
    job_fail(tokens->job, XEJIT_INVALID_ARGUMENT, "found '%.60s': expected %s", tokens->text, expected);
}

void expect_token(Tokens *tokens, const char *text)
{
    if (accept_token(tokens, text))
        return;
    Text quoted = {.job = tokens->job};
    text_append(&quoted, "'%s'", text);
    fail_at_token(tokens, quoted.chars);
}

/* ---- Literals ---- */

xejit_type literal_type(const char *text)
{
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
        return XEJIT_BOOL;
    return strpbrk(text, is_hexadecimal(text + (*text == '-')) ? ".pP" : ".eEn") ? XEJIT_F32 : XEJIT_S32;
}

static int64_t parse_float(Job *job, const char *text)
{
    char *end;
    locale_t locale = new_c_locale(job);
    float value = strtof_l(text, &end, locale);
    freelocale(locale);
    if (end == text || *end || (isinf(value) && !strchr(text, 'n')))
        job_fail(job, XEJIT_INVALID_ARGUMENT, "'%.60s' is not a number that fits f32", text);
    return bits_from_float(value);
}

int64_t parse_literal(Job *job, const char *text, xejit_type type)
{
    if (type == XEJIT_F32)
        return parse_float(job, text);
    if (type == XEJIT_BOOL && literal_type(text) == XEJIT_BOOL)
        return *text == 't';
    const char *digits = text + (*text == '-');
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, is_hexadecimal(digits) ? 16 : 10);
    bool is_negative = *text == '-' && magnitude;
    int64_t bits = (int64_t)(is_negative ? 0 - magnitude : magnitude);
    bool fits = type == XEJIT_U64 ? !is_negative : (bits < 0) == is_negative && wrap_to(type, bits) == bits;
    if (!is_one_of(*digits, DIGITS) || *end || errno || !fits)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "'%.60s' is not an integer that fits %s", text,
                 element_type_names[type]);
    return bits;
}
