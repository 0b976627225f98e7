#include "planner/descriptor.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "ir/arithmetic.h"

#define DIM_NAME(name, text) text,
const char *const dim_names[DIM_COUNT] = {DIMS(DIM_NAME)};

enum { MAX_NUMBER = 65534, MAX_PREFETCH_DISTANCE = 16 };

typedef struct Token {
    const char *chars;
    size_t length;
} Token;

typedef struct Key Key;

/* The value being read. */
typedef struct Reader {
    Job *job;
    const Key *key;
    Token value;
    size_t at;
} Reader;

typedef struct Syntax {
    void (*read)(Reader *reader, Descriptor *desc, void *field);
    void (*write)(Text *text, const Key *key, const Descriptor *desc, const void *field);
    size_t bytes; /* a field of zeros is left out when printing */
} Syntax;

struct Key {
    const char *name;
    const Syntax *syntax;
    size_t offset;
    const char *expected;
    const char *const *words;
    size_t word_count;
    bool always_printed;
};

static int shown(Token token)
{
    return (int)(token.length < 60 ? token.length : 60);
}

static _Noreturn void bad_value(const Reader *reader)
{
    job_fail(reader->job, XEJIT_INVALID_ARGUMENT, "descriptor key %s has the value '%.*s': expected %s",
             reader->key->name, shown(reader->value), reader->value.chars, reader->key->expected);
}

static bool at_end(const Reader *reader)
{
    return reader->at == reader->value.length;
}

static bool skip(Reader *reader, char expected)
{
    bool found = !at_end(reader) && tolower((unsigned char)reader->value.chars[reader->at]) == expected;
    reader->at += found;
    return found;
}

static Token take_while(Reader *reader, int (*belongs)(int))
{
    size_t start = reader->at;
    while (!at_end(reader) && belongs((unsigned char)reader->value.chars[reader->at]))
        reader->at++;
    return (Token){reader->value.chars + start, reader->at - start};
}

static int is_word_character(int character)
{
    return isalnum(character) || character == '_';
}

static uint16_t read_number(Reader *reader, int lowest, int highest)
{
    Token digits = take_while(reader, isdigit);
    int number = 0;
    for (size_t i = 0; i < digits.length && number <= highest; i++)
        number = number * 10 + digits.chars[i] - '0';
    if (!digits.length || number < lowest || number > highest)
        bad_value(reader);
    return (uint16_t)number;
}

static uint8_t find_word(Reader *reader, Token word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count && word.length; i++)
        if (strncasecmp(words[i], word.chars, word.length) == 0 && !words[i][word.length])
            return (uint8_t)i;
    bad_value(reader);
}

static Dim read_dim(Reader *reader)
{
    return (Dim)find_word(reader, take_while(reader, isalpha), dim_names, DIM_COUNT);
}

static uint8_t read_listed_word(Reader *reader)
{
    return find_word(reader, take_while(reader, is_word_character), reader->key->words,
                     reader->key->word_count);
}

static void read_word(Reader *reader, Descriptor *desc, void *field)
{
    (void)desc;
    *(uint8_t *)field = read_listed_word(reader);
}

static void write_word(Text *text, const Key *key, const Descriptor *desc, const void *field)
{
    (void)desc;
    text_append(text, "%s", key->words[*(const uint8_t *)field]);
}

static void read_word_set(Reader *reader, Descriptor *desc, void *field)
{
    (void)desc;
    do
        *(uint8_t *)field |= (uint8_t)(1U << read_listed_word(reader));
    while (skip(reader, ','));
}

static void write_word_set(Text *text, const Key *key, const Descriptor *desc, const void *field)
{
    (void)desc;
    unsigned set = *(const uint8_t *)field;
    for (size_t i = 0; i < key->word_count; i++)
        if (set >> i & 1)
            text_append(text, "%s%s", set & ((1U << i) - 1) ? "," : "", key->words[i]);
}

/* One of the numbers that the key's words spell. */
static void read_choice(Reader *reader, Descriptor *desc, void *field)
{
    (void)desc;
    read_listed_word(reader);
    reader->at = 0;
    *(uint16_t *)field = read_number(reader, 0, MAX_NUMBER);
}

static void write_choice(Text *text, const Key *key, const Descriptor *desc, const void *field)
{
    (void)key, (void)desc;
    text_append(text, "%d", *(const uint16_t *)field);
}

static void read_format(Reader *reader, Descriptor *desc, void *field)
{
    (void)desc;
    TensorFormat *format = field;
    Token tag = take_while(reader, isalnum);
    if (!skip(reader, ':'))
        bad_value(reader);
    format->tag = parse_tag(reader->job, tag.chars, tag.length);
    format->type = find_word(reader, take_while(reader, isalnum), element_type_names, XEJIT_TF32);
    if (format->type == XEJIT_TYPE_NONE)
        bad_value(reader);
}

static void write_format(Text *text, const Key *key, const Descriptor *desc, const void *field)
{
    (void)key, (void)desc;
    const TensorFormat *format = field;
    print_tag(text, &format->tag);
    text_append(text, ":%s", element_type_names[format->type]);
}

static void read_tile(Reader *reader, Descriptor *desc, void *field)
{
    (void)desc;
    uint16_t *tile = field;
    /* oneDNN writes an empty tile as "x". */
    if (skip(reader, 'x'))
        return;
    do {
        Dim dim = read_dim(reader);
        if (tile[dim])
            bad_value(reader);
        tile[dim] = read_number(reader, 1, 1024);
    } while (!at_end(reader));
}

void print_tile(Text *text, const uint16_t *tile)
{
    for (int dim = 0; dim < DIM_COUNT; dim++)
        if (tile[dim])
            text_append(text, "%s%d", dim_names[dim], tile[dim]);
}

static void write_tile(Text *text, const Key *key, const Descriptor *desc, const void *field)
{
    (void)key, (void)desc;
    print_tile(text, field);
}

int tile_product(const uint16_t *tile)
{
    int product = 1;
    for (int dim = 0; dim < DIM_COUNT; dim++)
        product = tile[dim] ? min_int(product * tile[dim], 1 << 20) : product;
    return product;
}

static void read_loops(Reader *reader, Descriptor *desc, void *field)
{
    (void)field;
    do {
        Dim dim = read_dim(reader);
        if (desc->loop_count == MAX_LOOPS || memchr(desc->loops, (int)dim, desc->loop_count))
            bad_value(reader);
        desc->loops[desc->loop_count++] = (uint8_t)dim;
    } while (skip(reader, ','));
}

static void write_loops(Text *text, const Key *key, const Descriptor *desc, const void *field)
{
    (void)key, (void)field;
    for (int i = 0; i < desc->loop_count; i++)
        text_append(text, "%s%s", i ? "," : "", dim_names[desc->loops[i]]);
}

static void read_prefetch(Reader *reader, Descriptor *desc, void *field)
{
    (void)field;
    if (!skip(reader, 'x'))
        bad_value(reader);
    desc->prefetch_distance = (uint8_t)read_number(reader, 0, MAX_PREFETCH_DISTANCE);
    Operands operands = OPERANDS_BOTH;
    if (skip(reader, '.')) {
        int a = skip(reader, 'a') ? OPERANDS_A : OPERANDS_NONE;
        operands = (Operands)(a | (skip(reader, 'b') ? OPERANDS_B : OPERANDS_NONE));
        if (operands == OPERANDS_NONE)
            bad_value(reader);
    }
    desc->prefetch_operands = (uint8_t)(desc->prefetch_distance ? operands : OPERANDS_NONE);
}

static void write_prefetch(Text *text, const Key *key, const Descriptor *desc, const void *field)
{
    (void)key, (void)field;
    static const char *const suffixes[] = {"", ".a", ".b", ""};
    text_append(text, "x%d%s", desc->prefetch_distance, suffixes[desc->prefetch_operands]);
}

static void read_spec(Reader *reader, Descriptor *desc, void *field)
{
    (void)field;
    do {
        Dim dim = read_dim(reader);
        if (desc->multiple[dim] || desc->fixed_plus_one[dim])
            bad_value(reader);
        bool may_be_zero = (dim >= DIM_DD && dim <= DIM_DW) || (dim >= DIM_PD && dim <= DIM_PW);
        if (skip(reader, '@'))
            desc->multiple[dim] = read_number(reader, 1, MAX_NUMBER);
        else
            desc->fixed_plus_one[dim] = (uint16_t)(read_number(reader, !may_be_zero, MAX_NUMBER) + 1);
    } while (!at_end(reader));
}

static void write_spec(Text *text, const Key *key, const Descriptor *desc, const void *field)
{
    (void)key, (void)field;
    for (int dim = 0; dim < DIM_COUNT; dim++)
        if (desc->fixed_plus_one[dim])
            text_append(text, "%s%d", dim_names[dim], desc->fixed_plus_one[dim] - 1);
    for (int dim = 0; dim < DIM_COUNT; dim++)
        if (desc->multiple[dim])
            text_append(text, "%s@%d", dim_names[dim], desc->multiple[dim]);
}

static const Syntax word = {read_word, write_word, 1};
static const Syntax word_set = {read_word_set, write_word_set, 1};
static const Syntax choice = {read_choice, write_choice, sizeof(uint16_t)};
static const Syntax format = {read_format, write_format, 1};
static const Syntax tile = {read_tile, write_tile, DIM_COUNT * sizeof(uint16_t)};
static const Syntax loops = {read_loops, write_loops, 1};
static const Syntax prefetch = {read_prefetch, write_prefetch, 1};
static const Syntax spec = {read_spec, write_spec, DIM_COUNT * sizeof(uint16_t[2])};

#define FIELD(name) offsetof(Descriptor, name)
#define WORDS(...) \
    .words = (const char *const[]){__VA_ARGS__}, .word_count = COUNT_OF(((const char *const[]){__VA_ARGS__}))
#define FORMAT_HELP "TAG:TYPE, such as axb:bf16; the types are f32, bf16, f16, s32, s8 and u8"

static const Key keys[] = {
    {"hw", &word, FIELD(hw), "xehpc, xe2, xe3 or xehpg", WORDS("xehpc", "xe2", "xe3", "xehpg"), true},
    {"op", &word, FIELD(op), "conv, matmul or map", WORDS("conv", "matmul", "map")},
    {"prop", &word, FIELD(prop), "fwd, bwd_d or bwd_w", WORDS("fwd", "bwd_d", "bwd_w"), true},
    {"dw", &word, FIELD(depthwise), "0, or 1 for depthwise", WORDS("0", "1")},
    {"src", &format, FIELD(src), .expected = FORMAT_HELP},
    {"wei", &format, FIELD(wei), .expected = FORMAT_HELP},
    {"dst", &format, FIELD(dst), .expected = FORMAT_HELP},
    {"bias", &word, FIELD(bias), "undef, f32, bf16, f16, s32, s8 or u8", .words = element_type_names,
     XEJIT_TF32},
    {"fpmath", &word, FIELD(fpmath), "strict, or tf32 to multiply f32 on dpas", WORDS("strict", "tf32")},
    {"fma", &word, FIELD(fma), "mad or dpas", WORDS("mad", "dpas"), true},
    {"simd", &choice, FIELD(simd), "16 or 32 (8 on XeHPG)", WORDS("8", "16", "32")},
    {"regs", &choice, FIELD(regs), "128 or 256", WORDS("128", "256")},
    {"iter", &tile, FIELD(iter), .expected = "a thread's tile, such as ic16mb16oc32: sizes from 1 to 1024"},
    {"iter_outer", &tile, FIELD(iter_outer), .expected = "the parts that a tile is loaded in, such as oc2"},
    {"tg", &tile, FIELD(tg), .expected = "a work-group's threads, such as ow4oc4"},
    {"loop_desc", &loops, FIELD(loop_count),
     .expected = "reduction loops, innermost first, such as kw,kh,kd,ic"},
    {"2d", &word, FIELD(block_2d), "0 or 1; a or b for one operand", WORDS("0", "a", "b", "1")},
    {"slm", &word, FIELD(staged), "0 or 1; a or b for one operand", WORDS("0", "a", "b", "1")},
    {"stream_k", &word, FIELD(stream_k), "0, or 1 to split K across work-groups", WORDS("0", "1")},
    {"prefetch", &prefetch, FIELD(prefetch_distance), .expected = "x0 to x16; x2.a or x2.b for one operand"},
    {"spec", &spec, FIELD(multiple), .expected = "fixed sizes and known multiples, such as kd1kh1oc@64"},
    {"ext", &word_set, FIELD(extensions), "a list of out_b1, out_b2, out_b4, bias and stream_k",
     WORDS("out_b1", "out_b2", "out_b4", "bias", "stream_k")},
};

_Static_assert(FIELD(fixed_plus_one) == FIELD(multiple) + DIM_COUNT * sizeof(uint16_t), "spec spans both");

static Token next_token(const char **text)
{
    while (isspace((unsigned char)**text))
        (*text)++;
    const char *start = *text;
    while (**text && !isspace((unsigned char)**text))
        (*text)++;
    return (Token){start, (size_t)(*text - start)};
}

static bool token_is(Token token, const char *text)
{
    return token.length == strlen(text) && memcmp(token.chars, text, token.length) == 0;
}

static const Key *find_key(Job *job, Token name)
{
    for (const Key *key = keys; key < keys + COUNT_OF(keys); key++) {
        size_t i = 0;
        while (i < name.length && key->name[i] == (name.chars[i] == '-' ? '_' : name.chars[i]))
            i++;
        if (i == name.length && !key->name[i])
            return key;
    }
    Text known = {.job = job};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        text_append(&known, " %s", keys[i].name);
    job_fail(job, XEJIT_INVALID_ARGUMENT, "unknown descriptor key '%.*s': expected one of%s", shown(name),
             name.chars, known.chars);
}

void parse_descriptor(Job *job, const char *text, Descriptor *desc)
{
    memset(desc, 0, sizeof *desc);
    desc->fma = UINT8_MAX;
    uint32_t seen = 0;
    for (Token name = next_token(&text); name.length; name = next_token(&text)) {
        bool dashed = strncmp(name.chars, "--", 2) == 0;
        if (dashed)
            name = (Token){name.chars + 2, name.length - 2};
        Reader reader = {.job = job, .value = {"", 0}};
        const char *equals = memchr(name.chars, '=', name.length);
        if (equals) {
            reader.value = (Token){equals + 1, (size_t)(name.chars + name.length - equals - 1)};
            name.length = (size_t)(equals - name.chars);
        } else if (dashed) {
            reader.value = next_token(&text);
        }
        /* A stored plan may spell out this default of a former key. */
        if (token_is(name, "stage") && token_is(reader.value, "0"))
            continue;
        const Key *key = reader.key = find_key(job, name);
        if (seen >> (key - keys) & 1)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "descriptor key %s is given twice", key->name);
        seen |= 1U << (key - keys);
        key->syntax->read(&reader, desc, (char *)desc + key->offset);
        if (!at_end(&reader))
            bad_value(&reader);
    }
    if (desc->fma == UINT8_MAX) {
        bool has_systolic_type = desc->fpmath || (desc->src.type && element_bytes(desc->src.type) < 4);
        desc->fma =
            has_systolic_type && !desc->depthwise && desc->op <= OPERATION_MATMUL ? FMA_DPAS : FMA_MAD;
    }
    if (!desc->simd)
        desc->simd = (uint16_t)target_of(desc->hw)->simd;
    if (!desc->regs)
        desc->regs = desc->fma == FMA_DPAS ? 256 : plain_registers(target_of(desc->hw));
}

void print_descriptor(Text *text, const Descriptor *desc)
{
    static const Descriptor zeros;
    for (const Key *key = keys; key < keys + COUNT_OF(keys); key++) {
        const void *field = (const char *)desc + key->offset;
        if (!key->always_printed && memcmp(field, &zeros, key->syntax->bytes) == 0)
            continue;
        text_append(text, "%s%s=", key == keys ? "" : " ", key->name);
        key->syntax->write(text, key, desc, field);
    }
}

void print_descriptor_help(Text *text)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        text_append(text, "  %-11s %s\n", keys[i].name, keys[i].expected);
}
