/* A random kernel's space and its steps. */
#include "fused/random_kernel.h"

#include "fused/random_draft.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

const char *draft_text(Draft *draft, const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = job_alloc(draft->job, size);
    vsnprintf(text, size, format, again);
    va_end(again);
    return text;
}

/* ---- The space ---- */

static int64_t count_along(const Draft *draft, Dims dims)
{
    int64_t count = 1;
    for (int dim = 0; dim < draft->rank; dim++)
        count *= dims >> dim & 1 ? draft->sizes[dim] : 1;
    return count;
}

/* Most spaces are tiny. A few are long or wide, so that loops and splits happen. */
static void draw_space(Draft *draft)
{
    draft->rank = DRAW_OF(draft, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6);
    int some = draw_below(draft, 1 << draft->rank), last = 1 << (draft->rank - 1);
    draft->reduced = (Dims)DRAW_OF(draft, 0, 0, last, last, some, some, some, 1);
    int first = draw_below(draft, draft->rank);
    bool is_long = one_in(draft, 12);
    int64_t room =
        is_long ? DRAW_OF(draft, 5000, 5000, 9000, 20000) : DRAW_OF(draft, 60, 200, 600, 1100, 2200);
    for (int i = 0; i < draft->rank; i++) {
        int64_t size = is_long && !i ? DRAW_OF(draft, 128, 255, 257, 512, 1000, 1024, 2049, 4096, 5003, 16384,
                                               20011, 70001)
                                     : DRAW_OF(draft, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32,
                                               33, 48, 64, 65, 100, 129);
        if (size > room && !(is_long && !i))
            size = 1 + draw_below(draft, room);
        room = room > size ? room / size : 1;
        draft->sizes[(first + i) % draft->rank] = size;
    }
    if (one_in(draft, 30))
        draft->sizes[draw_below(draft, draft->rank)] = 0;
    for (int dim = 0; dim < draft->rank; dim++) {
        text_append(&draft->declarations, "%s%sd%d", dim ? ", " : "space ",
                    draft->reduced >> dim & 1 ? "reduce " : "", dim);
        text_append(&draft->words, " d%d=%" PRId64, dim, draft->sizes[dim]);
    }
    /* On a whole GPU, problems this small get only the smallest tiles. */
    if (one_in(draft, 2))
        text_append(&draft->words, " space.cores=%d", DRAW_OF(draft, 0, 0, 0, 1));
    text_append(&draft->declarations, "\n%s", one_in(draft, 3) ? "report faults\n" : "");
}

/* ---- Operands ---- */

static xejit_type draw_value_type(Draft *draft)
{
    return value_type(draw_element_type(draft, XEJIT_TYPE_NONE));
}

static const char *draw_literal(Draft *draft, xejit_type type)
{
    static const char *const floats[] = {"0.0",  "1.0", "-1.0", "2.0",  "0.5", "3.0",
                                         "-0.0", "0.1", "-2.5", "1e-3", "7.25"};
    static const char *const extremes[ELEMENT_TYPE_COUNT][2] = {
        [XEJIT_F32] = {"inf", "nan"},
        [XEJIT_S32] = {"-2147483648", "2147483647"},
        [XEJIT_U32] = {"4294967295", "0x80000000"},
        [XEJIT_S64] = {"-9223372036854775808", "0x123456789"},
        [XEJIT_U64] = {"0xffffffffffffffff", "0x100000000"}};
    if (type == XEJIT_BOOL)
        return one_in(draft, 3) ? "false" : "true";
    if (one_in(draft, type == XEJIT_F32 ? 30 : 8))
        return extremes[type][draw_below(draft, 2)];
    if (type == XEJIT_F32)
        return floats[draw_below(draft, COUNT_OF(floats))];
    int magnitude = DRAW_OF(draft, 0, 1, 1, 2, 3, 5, 7, 8, 31, 32, 63, 1000, 65537);
    return draft_text(draft, "%d", !is_unsigned_type(type) && one_in(draft, 4) ? -magnitude : magnitude);
}

static Phrase cast_to(Draft *draft, Phrase value, xejit_type type)
{
    if (value.type != type)
        value.text = draft_text(draft, "%s(%s)", element_type_names[type], value.text);
    value.type = value_type(type);
    return value;
}

/* A constant, a scalar, an index or a size. */
static Phrase draw_leaf(Draft *draft, xejit_type type)
{
    int dim = draw_below(draft, draft->rank), kind = draw_below(draft, 8);
    const char *literal = draw_literal(draft, type);
    if (kind < 2)
        return cast_to(draft, (Phrase){draft_text(draft, "d%d", dim), XEJIT_S32, .dims = (Dims)(1 << dim)},
                       type);
    if (kind == 2)
        return cast_to(draft, (Phrase){draft_text(draft, "size(d%d)", dim), .type = XEJIT_S32}, type);
    if (kind > 4 || draft->scalar_count == XEJIT_MAX_FUSED_SCALARS)
        return (Phrase){draft_text(draft, "%s(%s)", element_type_names[type], literal), .type = type};
    text_append(&draft->declarations, "scalar s%d: %s\n", draft->scalar_count, element_type_names[type]);
    text_append(&draft->words, " s%d=%s", draft->scalar_count, literal);
    return (Phrase){draft_text(draft, "s%d", draft->scalar_count++), .type = type};
}

/* Prefers the right type and a value that nothing has used yet, so that steps form chains. */
Phrase draw_operand(Draft *draft, xejit_type type, bool prefers_exact)
{
    Phrase *best = NULL;
    int best_score = 0;
    for (Phrase *value = draft->values; value < draft->values + draft->value_count; value++) {
        int score = draw_below(draft, 8) + 6 * (value->type == type) + 3 * !value->is_used;
        score -=
            value->is_rough && (prefers_exact || (value->type == XEJIT_F32 && type != XEJIT_F32)) ? 8 : 0;
        if (score >= best_score) {
            best = value;
            best_score = score;
        }
    }
    if (best_score < 7 && has_room_for_input(draft))
        return draw_point_load(draft, type);
    if (!best)
        return draw_leaf(draft, type);
    best->is_used = true;
    Phrase operand = *best;
    /* A cast would be true nearly everywhere. */
    if (type == XEJIT_BOOL && operand.type != XEJIT_BOOL && !one_in(draft, 4))
        return (Phrase){draft_text(draft, "(%s > 1)", operand.text), XEJIT_BOOL, operand.dims,
                        .is_rough = operand.is_rough};
    return cast_to(draft, operand, type);
}

/* ---- Steps ---- */

static void name_value(Draft *draft, Phrase value)
{
    text_append(&draft->steps, "v%d = %s\n", draft->value_count, value.text);
    value.text = draft_text(draft, "v%d", draft->value_count);
    value.is_used = false;
    draft->values[draft->value_count++] = value;
}

/* Outside its domain a function gives NaN, which would hide the steps before it. */
static const char *in_domain(Draft *draft, int function, const char *operand)
{
    switch (function) {
    case XEJIT_FN_SQRT:
    case XEJIT_FN_RSQRT:
    case XEJIT_FN_LOG:
    case XEJIT_FN_LOG2:
    case XEJIT_FN_LOG10:
    case XEJIT_FN_LOG1P:
    case XEJIT_FN_POW: return draft_text(draft, "abs(%s)", operand);
    case XEJIT_FN_ACOSH: return draft_text(draft, "abs(%s) + 1", operand);
    case XEJIT_FN_ASIN:
    case XEJIT_FN_ACOS:
    case XEJIT_FN_ATANH:
    case XEJIT_FN_ERFINV: return draft_text(draft, "max(min(%s * 0.375, 0.99), -0.99)", operand);
    default: return operand;
    }
}

static bool is_rounded_roughly(int function)
{
    return function <= XEJIT_FN_SIGMOID || (function >= XEJIT_FN_DIV && function <= XEJIT_FN_HYPOT) ||
           function == XEJIT_FN_POW || function == XEJIT_FN_RANDOM_NORMAL;
}

static Phrase draw_map(Draft *draft)
{
    int function = one_in(draft, 4) ? DRAW_OF(draft, XEJIT_FN_ADD, XEJIT_FN_SUB, XEJIT_FN_MUL, XEJIT_FN_WHERE)
                   : one_in(draft, 3) ? XEJIT_FN_NEG + draw_below(draft, XEJIT_FN_COUNT - XEJIT_FN_NEG)
                                      : draw_below(draft, XEJIT_FN_COUNT);
    const Function *known = &functions[function];
    xejit_type type = draw_value_type(draft);
    while (!(known->types >> type & 1))
        type = draw_value_type(draft);
    Phrase result = {"", .type = known->result ? known->result : type};
    int leaf = known->operand_count > 1 ? draw_below(draft, 3 * known->operand_count) : -1;
    for (int i = 0; i < known->operand_count; i++) {
        xejit_type wanted = function == XEJIT_FN_WHERE && !i ? XEJIT_BOOL : type;
        Phrase operand = i == leaf ? draw_leaf(draft, wanted) : draw_operand(draft, wanted, false);
        if (!i && type == XEJIT_F32 && !one_in(draft, 8))
            operand.text = in_domain(draft, function, operand.text);
        result.text = draft_text(draft, "%s%s%s", result.text, i ? ", " : "", operand.text);
        result.dims |= operand.dims;
        result.is_rough |= operand.is_rough;
    }
    result.text = draft_text(draft, "%s(%s)", known->name, result.text);
    result.is_rough |= result.type == XEJIT_F32 && is_rounded_roughly(function);
    return result;
}

static Phrase draw_cast(Draft *draft)
{
    Phrase value = draw_operand(draft, draw_value_type(draft), true);
    if (value.type == XEJIT_BOOL || !one_in(draft, 4))
        return cast_to(draft, value, draw_element_type(draft, XEJIT_TYPE_NONE));
    value.type = element_bytes(value.type) == 8 ? DRAW_OF(draft, XEJIT_S64, XEJIT_U64)
                                                : DRAW_OF(draft, XEJIT_F32, XEJIT_S32, XEJIT_U32);
    value.text = draft_text(draft, "bitcast(%s, %s)", value.text, element_type_names[value.type]);
    return value;
}

/* A reduction, or a prefix sum. */
static Phrase draw_reduction(Draft *draft)
{
    int reduction = one_in(draft, 6) ? XEJIT_REDUCE_SUM : draw_below(draft, XEJIT_REDUCE_COUNT + 2);
    bool is_scan = reduction >= XEJIT_REDUCE_COUNT;
    if (reduction >= XEJIT_REDUCE_MIN && reduction <= XEJIT_REDUCE_ARGMAX &&
        !count_along(draft, draft->reduced))
        reduction = XEJIT_REDUCE_SUM;
    bool gives_position = reduction == XEJIT_REDUCE_ARGMIN || reduction == XEJIT_REDUCE_ARGMAX;
    xejit_type type = draw_value_type(draft);
    if (type == XEJIT_BOOL || reduction == XEJIT_REDUCE_MEAN || reduction == XEJIT_REDUCE_VARIANCE)
        type = XEJIT_F32;
    Phrase value = draw_operand(draft, reduction == XEJIT_REDUCE_ANY ? XEJIT_BOOL : type, gives_position);
    /* Most long products would overflow, or wrap to zero. */
    if (reduction == XEJIT_REDUCE_PRODUCT && count_along(draft, draft->reduced) > 8)
        value.text =
            draft_text(draft, type == XEJIT_F32 ? "1 + max(min(%s, 1), -1) * 0x1p-9" : "%s | 1", value.text);
    value.text = draft_text(draft, "%s(%s)", is_scan ? "prefix_sum" : reduction_names[reduction], value.text);
    value.dims = is_scan ? value.dims | draft->reduced : value.dims & (Dims)~draft->reduced;
    value.type = gives_position ? XEJIT_S64 : value.type;
    value.is_rough |=
        value.type == XEJIT_F32 && reduction != XEJIT_REDUCE_MIN && reduction != XEJIT_REDUCE_MAX;
    return value;
}

static Phrase draw_step(Draft *draft)
{
    int kind = draw_below(draft, 16);
    if (kind < 3 && has_room_for_input(draft))
        return draw_load(draft, XEJIT_TYPE_NONE);
    if (kind >= 3 && kind < 7 && draft->reduced)
        return draw_reduction(draft);
    return kind == 7 || kind == 8 ? draw_cast(draft) : draw_map(draft);
}

/* Makes many values, and then needs each of them twice, the second time last to first. */
static void draw_crowd(Draft *draft)
{
    int count = DRAW_OF(draft, 12, 30, 60, 120);
    xejit_type type = DRAW_OF(draft, XEJIT_F32, XEJIT_F32, XEJIT_S32, XEJIT_S64);
    name_value(draft, draw_operand(draft, type, true));
    int first = draft->value_count - 1;
    Phrase total = draft->values[first];
    for (int i = 1; i <= count; i++) {
        total.text = draft_text(draft, type == XEJIT_F32 ? "v%d * 0.75 + v%d" : "v%d * 3 ^ v%d",
                                first + i - 1, first + i / 2);
        name_value(draft, total);
    }
    bool reduces = draft->reduced && one_in(draft, 2);
    total.text = draft_text(draft, reduces ? "sum(v%d)" : "v%d", first + count);
    for (int i = count; i >= 0; i--) {
        draft->values[first + i].is_used = true;
        total.text = draft_text(draft, "%s %c v%d", total.text, i % 2 ? '+' : '-', first + i);
    }
    total.is_rough |= reduces && type == XEJIT_F32;
    name_value(draft, total);
}

/* Stores each value that nothing uses. Those that find no output of their own join the last one. */
static void draw_outputs(Draft *draft, int room)
{
    Phrase rest = {0};
    for (int i = draft->value_count - 1; i >= 0; i--) {
        Phrase value = draft->values[i];
        if (value.is_used && i < draft->value_count - 1)
            continue;
        if (--room > 0) {
            draw_store(draft, value);
            continue;
        }
        value = cast_to(draft, value, XEJIT_F32);
        rest = (Phrase){rest.text ? draft_text(draft, "%s + %s", rest.text, value.text) : value.text,
                        XEJIT_F32, rest.dims | value.dims, .is_rough = true};
    }
    if (rest.text)
        draw_store(draft, rest);
}

RandomKernel random_kernel(Job *job, uint64_t seed)
{
    Draft *draft = JOB_NEW(job, Draft, 1);
    draft->job = draft->declarations.job = draft->steps.job = draft->words.job = job;
    draft->state = seed;
    draft->is_plain = one_in(draft, 3);
    draw_space(draft);
    int64_t points = draft->points = count_along(draft, all_dims(draft));
    int steps =
        points > 2000 ? DRAW_OF(draft, 1, 2, 3, 4, 6) : DRAW_OF(draft, 1, 2, 3, 4, 5, 6, 8, 10, 14, 24);
    int crowded_step = points < 700 && one_in(draft, 25) ? draw_below(draft, steps) : -1, room = MAX_OUTPUTS;
    for (int step = 0; step < steps; step++) {
        if (step == crowded_step)
            draw_crowd(draft);
        name_value(draft, draw_step(draft));
        if (room > MAX_OUTPUTS / 2 && one_in(draft, 10)) {
            draw_store(draft, draft->values[draw_below(draft, draft->value_count)]);
            room--;
        }
    }
    draw_outputs(draft, room);
    return (RandomKernel){draft_text(draft, "%s\n%s", draft->declarations.chars, draft->steps.chars),
                          draft->words.chars};
}
