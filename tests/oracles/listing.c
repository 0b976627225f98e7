#include "oracles/listing.h"

#include <ctype.h>

#include "support/process.h"

typedef struct Label {
    const char *name;
    int line;
} Label;

static void remove_spaces(char *text)
{
    char *kept = text;
    for (; *text; text++)
        if (!isspace((unsigned char)*text))
            *kept++ = *text;
    *kept = '\0';
}

static char *with_label_resolved(const char *code, const Label *labels, int label_count)
{
    const char *jump = strstr(code, "jmpi");
    if (jump) {
        const char *name = jump + strlen("jmpi");
        size_t length = strcspn(name, "{");
        for (int i = 0; i < label_count; i++)
            if (strlen(labels[i].name) == length && strncmp(labels[i].name, name, length) == 0)
                return format_text("%.*s@%d%s", (int)(name - code), code, labels[i].line, name + length);
    }
    return format_text("%s", code);
}

Listing parse_listing(const char *text)
{
    size_t most_lines = 1;
    for (const char *c = text; *c; c++)
        most_lines += *c == '\n';
    Listing listing = {.lines = calloc(most_lines, sizeof(ListingLine)), .storage = format_text("%s", text)};
    Label *labels = calloc(most_lines, sizeof(Label));
    require_that(listing.lines && labels, "calloc");
    int label_count = 0;
    for (char *rest = listing.storage, *line; (line = strsep(&rest, "\n"));) {
        char *comment = strstr(line, "// ");
        if (comment)
            *comment = '\0';
        remove_spaces(line);
        size_t length = strlen(line);
        if (length && line[length - 1] == ':') {
            line[length - 1] = '\0';
            labels[label_count++] = (Label){line, listing.count};
        } else if (length) {
            listing.lines[listing.count++] = (ListingLine){line, comment ? comment + strlen("// ") : ""};
        }
    }
    for (int i = 0; i < listing.count; i++)
        listing.lines[i].code = with_label_resolved(listing.lines[i].code, labels, label_count);
    free(labels);
    return listing;
}

void free_listing(Listing *listing)
{
    for (int i = 0; i < listing->count; i++)
        free(listing->lines[i].code);
    free(listing->lines);
    free(listing->storage);
}

static const struct {
    const char *comment;
    MessageReading reading;
} signals[] = {{"SLM fence", {"fence.slm.none.group", 1, 0}},
               {"global fence", {"fence.ugm.none.gpu", 1, 0}},
               /* IGC and nGEN send this on XeHPG, and IGA has no name for it. */
               {"global fence, flush type 6", {"fence invalid flush type scoped to gpu", 1, 0}},
               {"barrier", {"signal barrier", 0, 0}},
               {"end of thread", {"end of thread", 0, 0}}};

static int number_after(const char *text, const char *prefix, int otherwise)
{
    const char *found = strstr(text, prefix);
    return found && isdigit((unsigned char)found[strlen(prefix)])
               ? (int)strtol(found + strlen(prefix), NULL, 10)
               : otherwise;
}

static void spell_data(char *data, size_t size, const char *comment)
{
    int bits = number_after(comment, " d", 0), vector = number_after(comment, "x", 1);
    if (strstr(comment, " 2D "))
        snprintf(data, size, "d%d%s%s", bits, strstr(comment, "transposed") ? "t" : "",
                 strstr(comment, "VNNI") ? "v" : "");
    else if (strstr(comment, " block "))
        snprintf(data, size, "d%dx%dt", bits, vector);
    else if (vector > 1)
        snprintf(data, size, "d%dx%d", bits, vector);
    else
        snprintf(data, size, "d%d%s", bits, bits < 32 ? "u32" : "");
}

MessageReading expected_reading(const char *comment)
{
    for (size_t i = 0; i < sizeof signals / sizeof signals[0]; i++)
        if (strcmp(comment, signals[i].comment) == 0)
            return signals[i].reading;
    bool stores = strstr(comment, " store ");
    const char *cache = "";
    if (strstr(comment, "in L1 and L3"))
        cache = stores ? ".wb.wb" : ".ca.ca";
    else if (strstr(comment, "in L3 only"))
        cache = stores ? ".uc.wb" : ".uc.ca";
    char data[32];
    spell_data(data, sizeof data, comment);

    int registers = number_after(comment, ", ", 0);
    MessageReading reading = {.stored = stores ? registers : 0, .returned = stores ? 0 : registers};
    if (reading.returned == 32)
        reading.returned = 31;
    snprintf(reading.name, sizeof reading.name, "%s%s.%s.%s.%s%s%s", stores ? "store" : "load",
             strstr(comment, " 2D ") ? "_block2d" : "", strstr(comment, "SLM") ? "slm" : "ugm", data,
             strstr(comment, "global") ? "a64" : "a32", cache,
             strstr(comment, "arguments") ? ".bti[255]" : "");
    return reading;
}
