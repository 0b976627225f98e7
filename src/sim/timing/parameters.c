#include "sim/timing/parameters.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct ParameterRow {
    const char *name;
    size_t offset;
    TimingSource source;
    double values[4]; /* by SimHw */
} ParameterRow;

static const ParameterRow rows[] = {
#define X(name, source, ...) {#name, offsetof(TimingParameters, name), SOURCE_##source, {__VA_ARGS__}},
    TIMING_PARAMETERS(X)
#undef X
};

enum { ROW_COUNT = sizeof rows / sizeof *rows, LARGEST_FACTOR = 64 };

static double *field(TimingParameters *parameters, const ParameterRow *row)
{
    return (double *)((char *)parameters + row->offset);
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && memcmp(text, word, length) == 0;
}

static bool scale(TimingParameters *parameters, const char *name, size_t length, double factor)
{
    bool every_guess = is_word(name, length, "assumed");
    bool found = false;
    for (const ParameterRow *row = rows; row < rows + ROW_COUNT; row++) {
        if (every_guess ? row->source >= SOURCE_FITTED : is_word(name, length, row->name)) {
            *field(parameters, row) *= factor;
            found = true;
        }
    }
    return found;
}

static bool refuse(SimReport *report, const char *item, size_t length, const char *why)
{
    snprintf(report->text, sizeof report->text, "XEJIT_SIM_TIMING_SCALE: '%.*s' %s", (int)length, item, why);
    return false;
}

/* The host's locale may have a decimal comma, which here separates items. */
static double read_factor(const char *text, char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return 0;
    double factor = strtod_l(text, end, plain);
    freelocale(plain);
    return factor;
}

bool timing_parameters(SimHw hw, TimingParameters *parameters, SimReport *report)
{
    for (const ParameterRow *row = rows; row < rows + ROW_COUNT; row++)
        *field(parameters, row) = row->values[hw];

    const char *item = getenv("XEJIT_SIM_TIMING_SCALE");
    while (item && *item) {
        size_t length = strcspn(item, ",");
        size_t name_length = strcspn(item, "=,");
        char *end = NULL;
        double factor = name_length < length ? read_factor(item + name_length + 1, &end) : 0;
        if (end != item + length || !(factor >= 1.0 / LARGEST_FACTOR && factor <= LARGEST_FACTOR))
            return refuse(report, item, length, "is not NAME=FACTOR, with a factor from 1/64 to 64");
        if (!scale(parameters, item, name_length, factor))
            return refuse(report, item, name_length, "is no parameter: docs/timing-model.md lists them");
        item += length + (item[length] == ',');
    }
    return true;
}

bool same_parameters(const TimingParameters *a, const TimingParameters *b)
{
    bool same = true;
#define X(name, ...) same &= a->name == b->name;
    TIMING_PARAMETERS(X)
#undef X
    return same;
}
