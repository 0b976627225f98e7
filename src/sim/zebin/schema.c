#include "sim/zebin/schema.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

enum { MAX_IGNORED_DEPTH = 16 };

typedef struct Reader {
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    ZebinPool *pool;
    ZebinLog *log;
} Reader;

static bool advance(Reader *reader)
{
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return true;
    return zebin_refuse(reader->log, ".ze_info line %zu: %s", reader->parser.problem_mark.line + 1,
                        reader->parser.problem ? reader->parser.problem : "out of memory");
}

static const char *scalar(const Reader *reader)
{
    return reader->event.type == YAML_SCALAR_EVENT ? (const char *)reader->event.data.scalar.value : NULL;
}

static bool expected(Reader *reader, const char *key, const char *what)
{
    const char *found = scalar(reader);
    return zebin_refuse(reader->log, ".ze_info line %zu: %s expects %s%s%.80s",
                        reader->event.start_mark.line + 1, key, what, found ? ", not " : "",
                        found ? found : "");
}

static bool is_empty(const Reader *reader)
{
    return scalar(reader) && !*scalar(reader);
}

static bool skip_value(Reader *reader, const char *key)
{
    for (int depth = 0;;) {
        yaml_event_type_t type = reader->event.type;
        depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
        depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
        if (depth <= 0)
            return true;
        if (depth > MAX_IGNORED_DEPTH)
            return expected(reader, key, "less nesting");
        if (!advance(reader))
            return false;
    }
}

static bool read_integer(Reader *reader, const char *key, int32_t *out)
{
    const char *text = scalar(reader);
    char *end = NULL;
    long long value = text ? strtoll(text, &end, 10) : 0;
    if (!text || end == text || *end || value < -1 || value > INT32_MAX)
        return expected(reader, key, "a 32-bit count");
    *out = (int32_t)value;
    return true;
}

static bool read_choice(Reader *reader, const char *key, const char *const *words, int32_t *out)
{
    const char *text = scalar(reader);
    for (int32_t i = 0; text && words[i]; i++)
        if (!strcmp(words[i], text)) {
            *out = i + 1;
            return true;
        }
    return expected(reader, key, "a value that the driver knows");
}

static bool read_boolean(Reader *reader, const char *key, bool *out)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", NULL};
    int32_t choice = 0;
    if (!read_choice(reader, key, words, &choice))
        return false;
    *out = choice % 2 == 0;
    return true;
}

static bool read_string(Reader *reader, const char *key, const char **out)
{
    if (!scalar(reader))
        return expected(reader, key, "a string");
    size_t length = reader->event.data.scalar.length;
    char *copy = zebin_allocate(reader->pool, length + 1, reader->log);
    if (!copy)
        return false;
    *out = memcpy(copy, scalar(reader), length);
    return true;
}

static bool read_triple(Reader *reader, const char *key, int32_t *out)
{
    if (reader->event.type != YAML_SEQUENCE_START_EVENT)
        return expected(reader, key, "three numbers");
    for (int i = 0; i < 3; i++)
        if (!advance(reader) || !read_integer(reader, key, &out[i]))
            return false;
    if (!advance(reader))
        return false;
    return reader->event.type == YAML_SEQUENCE_END_EVENT || expected(reader, key, "three numbers");
}

static bool read_record(Reader *reader, const char *key, const SchemaRecord *record, char *out);

static bool read_list(Reader *reader, const char *key, const SchemaRecord *record, SchemaList *list)
{
    if (is_empty(reader))
        return true;
    if (reader->event.type != YAML_SEQUENCE_START_EVENT)
        return expected(reader, key, "a list");
    for (size_t capacity = 0; advance(reader);) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        if (list->count == capacity) {
            capacity = capacity * 4 + 2;
            void *items = zebin_allocate(reader->pool, capacity * record->bytes, reader->log);
            if (!items)
                return false;
            list->items = list->count ? memcpy(items, list->items, list->count * record->bytes) : items;
        }
        char *item = (char *)list->items + list->count++ * record->bytes;
        if (record->defaults)
            memcpy(item, record->defaults, record->bytes);
        if (!read_record(reader, key, record, item))
            return false;
    }
    return false;
}

static bool read_field(Reader *reader, const SchemaField *field, void *out)
{
    switch (field->kind) {
    case SCHEMA_INTEGER: return read_integer(reader, field->key, out);
    case SCHEMA_BOOLEAN: return read_boolean(reader, field->key, out);
    case SCHEMA_STRING: return read_string(reader, field->key, out);
    case SCHEMA_CHOICE: return read_choice(reader, field->key, field->words, out);
    case SCHEMA_TRIPLE: return read_triple(reader, field->key, out);
    case SCHEMA_RECORD: return read_record(reader, field->key, field->record, out);
    case SCHEMA_LIST: return read_list(reader, field->key, field->record, out);
    default: return skip_value(reader, field->key);
    }
}

static bool read_record(Reader *reader, const char *key, const SchemaRecord *record, char *out)
{
    if (reader->event.type != YAML_MAPPING_START_EVENT)
        return expected(reader, key, "keys and values");
    for (uint64_t seen = 0; advance(reader);) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return true;
        const char *name = scalar(reader);
        const SchemaField *field = record->fields;
        while (name && field->key && strcmp(field->key, name) != 0)
            field++;
        if (!name || !field->key)
            return expected(reader, key, "a key that the driver knows");
        uint64_t bit = 1ull << (field - record->fields);
        if (seen & bit)
            return zebin_refuse(reader->log, ".ze_info line %zu: %s has %s twice",
                                reader->event.start_mark.line + 1, key, name);
        seen |= bit;
        if (!advance(reader) || !read_field(reader, field, out + field->offset))
            return false;
    }
    return false;
}

bool schema_read(const char *text, size_t bytes, const SchemaRecord *record, void *out, ZebinPool *pool,
                 ZebinLog *log)
{
    Reader reader = {.pool = pool, .log = log};
    if (!yaml_parser_initialize(&reader.parser))
        return zebin_refuse(log, "out of memory");
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, bytes);
    bool ok;
    do
        ok = advance(&reader);
    while (ok &&
           (reader.event.type == YAML_STREAM_START_EVENT || reader.event.type == YAML_DOCUMENT_START_EVENT));
    ok = ok && read_record(&reader, "the top level", record, out);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return ok;
}
