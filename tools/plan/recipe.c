#include "recipe.h"

#include <stdlib.h>

#include "planner/text_file.h"

enum { MAX_KEPT = 64, MAX_WEIGHT = 100, MAX_EFFORT = 100, MAX_LINE_BYTES = 1 << 16 };

static const char blanks[] = " \t\r\n";

static const Arithmetic arithmetics[] = {
    {"bf16", "--dt=bf16", XEJIT_BF16, false},
    {"f16", "--dt=f16", XEJIT_F16, false},
    {"s8", "--dt=s8", XEJIT_S8, false},
    {"f32", "--dt=f32", XEJIT_F32, false},
    {"tf32", "--dt=f32 --attr-fpmath=tf32", XEJIT_F32, true},
};

/* Words are "key=value", or "--key" before a value; - and _ are alike. */
bool names_key(const char *keys, const char *key, size_t length)
{
    for (; *(keys += strspn(keys, blanks)); keys += strcspn(keys, blanks)) {
        const char *name = keys + strspn(keys, "-");
        size_t i = 0;
        while (i < length && key[i] == (name[i] == '-' ? '_' : name[i]))
            i++;
        if (i == length && (name[i] == '=' || (name != keys && strchr(blanks, name[i]))))
            return true;
    }
    return false;
}

Descriptor overlay(Job *job, const Descriptor *desc, const char *keys)
{
    Text old = {.job = job}, merged = old;
    print_descriptor(&old, desc);
    for (char *word; (word = strsep(&old.chars, " "));)
        if (!names_key(keys, word, strcspn(word, "=")))
            text_append(&merged, "%s ", word);
    text_append(&merged, "%s", keys);
    Descriptor result;
    parse_descriptor(job, merged.chars, &result);
    for (Dim dim = 0; dim < DIM_COUNT; dim++) {
        result.iter[dim] = result.iter[dim] ? result.iter[dim] : desc->iter[dim];
        /* So that equal kernels have equal descriptors. */
        result.tg[dim] = result.tg[dim] > 1 ? result.tg[dim] : 0;
    }
    return result;
}

Descriptor retype(Job *job, const Descriptor *desc, const Arithmetic *arithmetic)
{
    Descriptor result = *desc;
    uint16_t *depth = &result.iter[tiling_of(job, desc).dims[ROLE_K]];
    *depth = (uint16_t)(*depth * element_bytes(desc->wei.type) / element_bytes(arithmetic->type));
    result.src.type = result.wei.type = result.dst.type = (uint8_t)arithmetic->type;
    result.fpmath = arithmetic->uses_tf32;
    return result;
}

/* ---- Reading ---- */

typedef struct Reader {
    Job *job;
    Hw hw;
    Cookbook cookbook;
    Strings names, values;
    Recipe *recipe;
} Reader;

static char *take_word(char **text)
{
    char *word = *text;
    *text += strcspn(*text, blanks);
    if (**text)
        *(*text)++ = '\0';
    *text += strspn(*text, blanks);
    return word;
}

static int read_count(Job *job, const char *word, int most)
{
    char *end;
    long count = strtol(word, &end, 10);
    if (*end || count < 1 || count > most)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "'%.40s' is not a number from 1 to %d", word, most);
    return (int)count;
}

static char *substitute_names(const Reader *reader, const char *line)
{
    Text text = {.job = reader->job};
    for (const char *dollar; (dollar = strchr(line, '$')) && text.length < MAX_LINE_BYTES;) {
        size_t length = strspn(dollar + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
        int i = reader->names.count - 1;
        while (i >= 0 &&
               (strncmp(reader->names.items[i], dollar + 1, length) != 0 || reader->names.items[i][length]))
            i--;
        if (i < 0)
            job_fail(reader->job, XEJIT_INVALID_ARGUMENT, "no earlier 'let' defines %.*s", (int)length + 1,
                     dollar);
        text_append(&text, "%.*s%s", (int)(dollar - line), line, reader->values.items[i]);
        line = dollar + 1 + length;
    }
    text_append(&text, "%s", line);
    if (text.length >= MAX_LINE_BYTES)
        job_fail(reader->job, XEJIT_INVALID_ARGUMENT, "the line grows to over %d bytes", MAX_LINE_BYTES);
    return text.chars;
}

static void read_effort(Reader *reader, char *rest)
{
    char *end;
    reader->cookbook.effort = strtod(rest, &end);
    if (*end || !(reader->cookbook.effort > 0 && reader->cookbook.effort <= MAX_EFFORT))
        job_fail(reader->job, XEJIT_INVALID_ARGUMENT, "the effort is '%.40s': expected above 0, up to %d",
                 rest, MAX_EFFORT);
}

static void read_let(Reader *reader, char *rest)
{
    add_string(reader->job, &reader->names, take_word(&rest));
    add_string(reader->job, &reader->values, rest);
}

static const char *checked_pattern(Job *job, const char *pattern)
{
    draw_pattern(job, pattern, &(uint64_t){0});
    return pattern;
}

static void read_maps(Reader *reader, char *rest)
{
    add_string(reader->job, &reader->cookbook.map_problems, checked_pattern(reader->job, rest));
}

static void read_recipe(Reader *reader, char *rest)
{
    Cookbook *cookbook = &reader->cookbook;
    if (cookbook->count == cookbook->capacity)
        cookbook->recipes = job_grow(reader->job, cookbook->recipes, sizeof(Recipe), &cookbook->capacity);
    reader->recipe = &cookbook->recipes[cookbook->count++];
    *reader->recipe = (Recipe){.name = take_word(&rest), .keep = 1};
    parse_descriptor(reader->job, rest, &reader->recipe->base);
    reader->recipe->base.hw = (uint8_t)reader->hw;
}

static void read_refit(Reader *reader, char *rest)
{
    Recipe *recipe = reader->recipe;
    while (*rest) {
        const char *name = take_word(&rest);
        const Arithmetic *found = arithmetics;
        while (found < arithmetics + COUNT_OF(arithmetics) && strcmp(found->name, name) != 0)
            found++;
        if (found == arithmetics + COUNT_OF(arithmetics) || recipe->type_count == MAX_RECIPE_TYPES)
            job_fail(reader->job, XEJIT_INVALID_ARGUMENT,
                     "type '%.40s': expected up to %d of bf16, f16, s8, f32 and tf32", name,
                     MAX_RECIPE_TYPES);
        recipe->types[recipe->type_count++] = found;
    }
}

static void read_types(Reader *reader, char *rest)
{
    read_refit(reader, rest);
    reader->recipe->refined_types = reader->recipe->type_count;
}

static void read_keep(Reader *reader, char *rest)
{
    reader->recipe->keep = read_count(reader->job, rest, MAX_KEPT);
}

static void read_always(Reader *reader, char *rest)
{
    Descriptor desc = overlay(reader->job, &reader->recipe->base, rest);
    make_plan(reader->job, &desc);
    reader->recipe->always = rest;
}

static void add_overlays(Reader *reader, const char *pattern, Strings *overlays)
{
    int first = overlays->count;
    expand_pattern(reader->job, pattern, overlays);
    Descriptor unused;
    for (int i = first; i < overlays->count; i++)
        parse_descriptor(reader->job, overlays->items[i], &unused);
}

static void read_try(Reader *reader, char *rest)
{
    add_overlays(reader, rest, &reader->recipe->tries);
}

static void read_vary(Reader *reader, char *rest)
{
    add_overlays(reader, rest, &reader->recipe->variations);
}

static void read_problem(Reader *reader, char *rest)
{
    int weight = read_count(reader->job, take_word(&rest), MAX_WEIGHT);
    for (checked_pattern(reader->job, rest); weight > 0; weight--)
        add_string(reader->job, &reader->recipe->problems, rest);
}

static void read_check(Reader *reader, char *rest)
{
    expand_pattern(reader->job, rest, &reader->recipe->checks);
}

static const struct {
    const char *word;
    void (*read)(Reader *reader, char *rest);
    bool needs_recipe;
} directives[] = {
    {"effort", read_effort, false}, {"let", read_let, false},        {"maps", read_maps, false},
    {"recipe", read_recipe, false}, {"types", read_types, true},     {"refit", read_refit, true},
    {"keep", read_keep, true},      {"always", read_always, true},   {"try", read_try, true},
    {"vary", read_vary, true},      {"problem", read_problem, true}, {"check", read_check, true},
};

static void read_line(Job *job, char *line, void *context)
{
    Reader *reader = context;
    char *rest = substitute_names(reader, line);
    const char *word = take_word(&rest);
    Text known = {.job = job};
    for (size_t i = 0; i < COUNT_OF(directives); i++) {
        text_append(&known, " %s", directives[i].word);
        if (strcmp(word, directives[i].word) != 0)
            continue;
        if (!*rest || (directives[i].needs_recipe && !reader->recipe))
            job_fail(job, XEJIT_INVALID_ARGUMENT, "'%s' needs %s", word,
                     *rest ? "a 'recipe' before it" : "a value");
        directives[i].read(reader, rest);
        return;
    }
    job_fail(job, XEJIT_INVALID_ARGUMENT, "unknown directive '%.40s': expected one of%s", word, known.chars);
}

Cookbook parse_cookbook(Job *job, const char *text, const char *name, Hw hw)
{
    static const FileFormat format = {"recipes", 1, false, read_line};
    Reader reader = {.job = job, .hw = hw, .cookbook.effort = 1};
    parse_lines(job, &format, text, name, &reader);
    if (!reader.cookbook.count)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s has no recipe", name);
    for (const Recipe *recipe = reader.cookbook.recipes; recipe <= reader.recipe; recipe++) {
        if (!recipe->refined_types || !recipe->always || !recipe->problems.count || !recipe->checks.count)
            job_fail(job, XEJIT_INVALID_ARGUMENT,
                     "%s: recipe %s needs 'types', 'always', 'problem' and 'check'", name, recipe->name);
    }
    return reader.cookbook;
}
