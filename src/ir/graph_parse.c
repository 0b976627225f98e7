/* Declarations and expressions, by recursive descent. The graph's builders check the types. */
#include "ir/graph_parse.h"

#include <string.h>

#include "ir/graph_parse_token.h"

enum { MAX_NESTING = 64, MAX_SYMBOLS = 4096 };

typedef struct Parser {
    Tokens tokens;
    Graph *graph;
    Symbols *symbols;
    int nesting;
} Parser;

/* A value, or a literal that is still waiting for its type. */
typedef struct Parsed {
    Value value;
    const char *literal;
} Parsed;

#define FAIL(parser, ...) job_fail((parser)->graph->job, XEJIT_INVALID_ARGUMENT, __VA_ARGS__)

/* ---- Names ---- */

const Symbol *find_symbol(const Symbols *symbols, const char *name)
{
    for (int i = 0; i < symbols->count; i++)
        if (strcmp(symbols->items[i].name, name) == 0)
            return &symbols->items[i];
    return NULL;
}

static void define(Parser *parser, Symbol symbol)
{
    Symbols *symbols = parser->symbols;
    if (find_symbol(symbols, symbol.name))
        FAIL(parser, "'%.60s' is already defined: choose another name", symbol.name);
    if (symbols->count == MAX_SYMBOLS)
        job_fail(parser->graph->job, XEJIT_UNIMPLEMENTED, "texts of over %d names", MAX_SYMBOLS);
    if (symbols->count == symbols->capacity)
        symbols->items = job_grow(parser->graph->job, symbols->items, sizeof(Symbol), &symbols->capacity);
    symbols->items[symbols->count++] = symbol;
}

static int position_among(const char *const *names, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    return -1;
}

static const char *take_new_name(Parser *parser)
{
    static const char *const keywords[] = {"space", "reduce", "tensor", "scalar", "report", "if", "_"};
    Tokens *tokens = &parser->tokens;
    if (tokens->kind != TOKEN_NAME || position_among(keywords, COUNT_OF(keywords), tokens->text) >= 0)
        fail_at_token(tokens, "a name of your own");
    return take_token(tokens);
}

/* NONE unless it names a tensor's type. */
static xejit_type type_named(const char *name)
{
    int type = position_among(element_type_names, ELEMENT_TYPE_COUNT, name);
    return type > 0 && is_tensor_type((xejit_type)type) ? (xejit_type)type : XEJIT_TYPE_NONE;
}

static xejit_type take_type(Parser *parser)
{
    if (!type_named(parser->tokens.text))
        fail_at_token(&parser->tokens, "f32, bf16, f16, bool, or s or u with 8, 16, 32 or 64");
    return type_named(take_token(&parser->tokens));
}

/* ---- Expressions ---- */

static Parsed parse_expression(Parser *parser, int least_precedence);

/* A literal takes `type`, or its own if that is NONE. */
static Value value_of(Parser *parser, Parsed parsed, xejit_type type)
{
    if (!parsed.literal)
        return parsed.value;
    type = type ? type : literal_type(parsed.literal);
    return build_constant(parser->graph, type, parse_literal(parser->graph->job, parsed.literal, type));
}

static Value parse_value(Parser *parser)
{
    return value_of(parser, parse_expression(parser, 0), XEJIT_TYPE_NONE);
}

/* For a cast or a store. A literal is read in the type that it is going to, where it can be. */
static Value value_going_to(Parser *parser, Parsed parsed, xejit_type type)
{
    bool is_integer = parsed.literal && literal_type(parsed.literal) == XEJIT_S32;
    return value_of(parser, parsed, is_integer && type != XEJIT_BOOL ? value_type(type) : XEJIT_TYPE_NONE);
}

/* The type that literals take: that of another operand, or else one that suits them and the function. */
static xejit_type shared_type(const Parser *parser, int function, const Parsed *operands, int count)
{
    unsigned allowed = functions[function].types;
    xejit_type type = XEJIT_TYPE_NONE;
    for (int i = 0; i < count; i++) {
        if (!operands[i].literal)
            return type_of_value(parser->graph, operands[i].value);
        if (type != XEJIT_F32)
            type = literal_type(operands[i].literal);
    }
    return type == XEJIT_S32 && !(allowed >> XEJIT_S32 & 1) ? (xejit_type)__builtin_ctz(allowed) : type;
}

static Parsed apply(Parser *parser, int function, const Parsed operands[3])
{
    int count = functions[function].operand_count, first = function == XEJIT_FN_WHERE;
    xejit_type type = shared_type(parser, function, operands + first, count - first);
    Value values[3] = {0};
    for (int i = 0; i < count; i++)
        values[i] = value_of(parser, operands[i], i < first ? XEJIT_BOOL : type);
    return (Parsed){.value = build_map(parser->graph, function, values[0], values[1], values[2])};
}

static Dims reduced_dims(const Parser *parser, const char *name)
{
    if (!parser->graph->reduced)
        FAIL(parser, "%s of one value needs a reduced dimension, as in 'space row, reduce column'", name);
    return parser->graph->reduced;
}

static Value apply_by_name(Parser *parser, const char *name, const Parsed operands[3], int count)
{
    Graph *graph = parser->graph;
    xejit_type type = type_named(name);
    int reduction = position_among(reduction_names, XEJIT_REDUCE_COUNT, name), function = 0;
    while (function < XEJIT_FN_COUNT && strcmp(functions[function].name, name) != 0)
        function++;
    bool is_function = function < XEJIT_FN_COUNT, is_scan = strcmp(name, "prefix_sum") == 0;
    if (!is_function && !is_scan && !type && reduction < 0)
        FAIL(parser, "there is no function '%.60s'", name);
    int expected = is_function && !(reduction >= 0 && count == 1) ? functions[function].operand_count : 1;
    if (count != expected)
        FAIL(parser, "%s takes %d operand(s), and was given %d", name, expected, count);
    if (type)
        return build_cast(graph, value_going_to(parser, operands[0], type), type);
    if (is_scan)
        return build_scan(graph, value_of(parser, operands[0], XEJIT_TYPE_NONE), reduced_dims(parser, name),
                          false);
    if (reduction >= 0 && count == 1)
        return build_reduce(graph, (xejit_reduction)reduction, value_of(parser, operands[0], XEJIT_TYPE_NONE),
                            reduced_dims(parser, name));
    return apply(parser, function, operands).value;
}

/* What lies between a call's parentheses. */
static Value parse_call(Parser *parser, const char *name)
{
    Tokens *tokens = &parser->tokens;
    if (strcmp(name, "size") == 0) {
        const Symbol *symbol = find_symbol(parser->symbols, tokens->text);
        if (!symbol || symbol->kind != SYMBOL_DIMENSION)
            fail_at_token(tokens, "a dimension of the space");
        take_token(tokens);
        return build_size(parser->graph, symbol->position);
    }
    if (strcmp(name, "bitcast") == 0) {
        Value value = parse_value(parser);
        expect_token(tokens, ",");
        return build_bitcast(parser->graph, value, take_type(parser));
    }
    Parsed operands[3] = {0};
    int count = 0;
    do {
        Parsed operand = parse_expression(parser, 0);
        if (count < 3)
            operands[count] = operand;
        count++;
    } while (accept_token(tokens, ","));
    if (strcmp(tokens->text, ")") != 0)
        fail_at_token(tokens, "',' or ')'");
    return apply_by_name(parser, name, operands, count);
}

/* What may follow a tensor's name: [coordinates if mask]. */
typedef struct Subscript {
    Value at[XEJIT_MAX_RANK], mask;
    int count;
} Subscript;

static void check_taken_at_the_point(const Parser *parser, const Symbol *tensor)
{
    int rank = parser->graph->views[tensor->position].rank;
    bool is_aligned = rank == parser->graph->dim_count;
    for (int axis = 0; axis < rank; axis++) {
        const Symbol *size = find_symbol(parser->symbols, tensor->sizes[axis]);
        is_aligned &= !size || size->kind != SYMBOL_DIMENSION || size->position == axis;
    }
    if (!is_aligned)
        FAIL(parser, "'%.60s' does not have the space's dimensions in order, so it needs [coordinates]",
             tensor->name);
}

static Subscript parse_subscript(Parser *parser, const Symbol *tensor)
{
    Tokens *tokens = &parser->tokens;
    Subscript subscript = {0};
    int rank = parser->graph->views[tensor->position].rank;
    if (accept_token(tokens, "[")) {
        for (bool has_more = strcmp(tokens->text, "if") != 0; has_more;
             has_more = accept_token(tokens, ",")) {
            Value coordinate = parse_value(parser);
            if (subscript.count < rank)
                subscript.at[subscript.count] = coordinate;
            subscript.count++;
        }
        subscript.mask = accept_token(tokens, "if") ? parse_value(parser) : 0;
        expect_token(tokens, "]");
    }
    if (!subscript.count)
        check_taken_at_the_point(parser, tensor);
    else if (subscript.count != rank)
        FAIL(parser, "'%.60s' has %d dimension(s), and was given %d coordinate(s)", tensor->name, rank,
             subscript.count);
    return subscript;
}

static Value parse_named(Parser *parser)
{
    const char *name = take_token(&parser->tokens);
    if (accept_token(&parser->tokens, "(")) {
        Value result = parse_call(parser, name);
        expect_token(&parser->tokens, ")");
        return result;
    }
    const Symbol *symbol = find_symbol(parser->symbols, name);
    if (!symbol)
        FAIL(parser, "'%.60s' is not defined above", name);
    if (symbol->kind != SYMBOL_TENSOR)
        return symbol->kind == SYMBOL_DIMENSION ? build_index(parser->graph, symbol->position)
                                                : symbol->value;
    Subscript subscript = parse_subscript(parser, symbol);
    return build_load(parser->graph, symbol->position, subscript.count ? subscript.at : NULL, subscript.mask);
}

enum { UNARY_PRECEDENCE = 8 };

static Parsed parse_operand(Parser *parser)
{
    Tokens *tokens = &parser->tokens;
    if (tokens->kind == TOKEN_LITERAL)
        return (Parsed){.literal = take_token(tokens)};
    if (tokens->kind == TOKEN_NAME)
        return (Parsed){.value = parse_named(parser)};
    if (accept_token(tokens, "(")) {
        Parsed inner = parse_expression(parser, 0);
        expect_token(tokens, ")");
        return inner;
    }
    bool negates = accept_token(tokens, "-");
    if (!negates && !accept_token(tokens, "~"))
        fail_at_token(tokens, "a value");
    if (negates && tokens->kind == TOKEN_LITERAL) {
        Text literal = {.job = tokens->job};
        text_append(&literal, "-%s", take_token(tokens));
        return (Parsed){.literal = literal.chars};
    }
    Parsed operand = parse_expression(parser, UNARY_PRECEDENCE);
    return apply(parser, negates ? XEJIT_FN_NEG : XEJIT_FN_NOT, (Parsed[3]){operand});
}

typedef struct Infix {
    const char *text;
    xejit_function function;
    int precedence;
} Infix;

/* Python's operators, with Python's precedence. */
static const Infix *find_infix(const char *text)
{
    static const Infix table[] = {
        {"==", XEJIT_FN_EQ, 1},         {"!=", XEJIT_FN_NE, 1},          {"<", XEJIT_FN_LT, 1},
        {"<=", XEJIT_FN_LE, 1},         {">", XEJIT_FN_GT, 1},           {">=", XEJIT_FN_GE, 1},
        {"|", XEJIT_FN_OR, 2},          {"^", XEJIT_FN_XOR, 3},          {"&", XEJIT_FN_AND, 4},
        {"<<", XEJIT_FN_SHIFT_LEFT, 5}, {">>", XEJIT_FN_SHIFT_RIGHT, 5}, {"+", XEJIT_FN_ADD, 6},
        {"-", XEJIT_FN_SUB, 6},         {"*", XEJIT_FN_MUL, 7},          {"/", XEJIT_FN_DIV, 7},
        {"//", XEJIT_FN_FLOOR_DIV, 7},  {"%", XEJIT_FN_REMAINDER, 7}};
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (strcmp(table[i].text, text) == 0)
            return &table[i];
    return NULL;
}

static Parsed parse_expression(Parser *parser, int least_precedence)
{
    if (++parser->nesting > MAX_NESTING)
        FAIL(parser, "an expression nests deeper than %d: name a part of it", MAX_NESTING);
    Parsed left = parse_operand(parser);
    bool has_compared = false;
    for (const Infix *infix;
         (infix = find_infix(parser->tokens.text)) && infix->precedence >= least_precedence;) {
        bool compares = functions[infix->function].result == XEJIT_BOOL;
        if (compares && has_compared)
            FAIL(parser, "comparisons do not chain: write (a < b) & (b < c)");
        has_compared = compares;
        take_token(&parser->tokens);
        Parsed right = parse_expression(parser, infix->precedence + 1);
        left = apply(parser, (int)infix->function, (Parsed[3]){left, right});
    }
    parser->nesting--;
    return left;
}

/* ---- Lines ---- */

static void parse_space(Parser *parser)
{
    Graph *graph = parser->graph;
    if (!accept_token(&parser->tokens, "space"))
        fail_at_token(&parser->tokens, "the space first, as in 'space row, reduce column'");
    do {
        if (graph->dim_count == MAX_DIMS)
            FAIL(parser, "a space has at most %d dimensions", MAX_DIMS);
        graph->reduced |= (Dims)(accept_token(&parser->tokens, "reduce") << graph->dim_count);
        define(parser, (Symbol){take_new_name(parser), SYMBOL_DIMENSION, .position = graph->dim_count++});
    } while (accept_token(&parser->tokens, ","));
}

static void parse_tensor(Parser *parser)
{
    Tokens *tokens = &parser->tokens;
    Symbol tensor = {.name = take_new_name(parser), .kind = SYMBOL_TENSOR};
    expect_token(tokens, ":");
    xejit_type type = take_type(parser);
    expect_token(tokens, "[");
    int rank = 0;
    do {
        if (rank == XEJIT_MAX_RANK)
            FAIL(parser, "a tensor has at most %d dimensions", XEJIT_MAX_RANK);
        if (tokens->kind == TOKEN_LITERAL)
            parse_literal(tokens->job, tokens->text, XEJIT_S64);
        else if (tokens->kind != TOKEN_NAME)
            fail_at_token(tokens, "a size: a name, a number or '_'");
        tensor.sizes[rank++] = take_token(tokens);
    } while (accept_token(tokens, ","));
    expect_token(tokens, "]");
    tensor.position = add_view(parser->graph, type, rank);
    define(parser, tensor);
}

static void parse_scalar(Parser *parser)
{
    Symbol scalar = {take_new_name(parser), SYMBOL_SCALAR, .position = parser->graph->parameter_count};
    expect_token(&parser->tokens, ":");
    xejit_type type = take_type(parser);
    if (value_type(type) != type)
        FAIL(parser, "a scalar cannot be %s: expected bool, f32, or an integer of 32 or 64 bits",
             element_type_names[type]);
    scalar.value = build_parameter(parser->graph, type);
    define(parser, scalar);
}

static void parse_assignment(Parser *parser)
{
    Tokens *tokens = &parser->tokens;
    const char *name = take_new_name(parser);
    const Symbol *tensor = find_symbol(parser->symbols, name);
    if (!tensor || tensor->kind != SYMBOL_TENSOR) {
        if (strcmp(tokens->text, "[") == 0 || strcmp(tokens->text, "+=") == 0)
            FAIL(parser, "'%.60s' is not a tensor, so it cannot be stored to", name);
        expect_token(tokens, "=");
        define(parser, (Symbol){name, SYMBOL_VALUE, .value = parse_value(parser)});
        return;
    }
    Subscript subscript = parse_subscript(parser, tensor);
    bool adds = accept_token(tokens, "+=");
    if (!adds)
        expect_token(tokens, "=");
    xejit_type type = (xejit_type)parser->graph->views[tensor->position].type;
    Value value = value_going_to(parser, parse_expression(parser, 0), type);
    build_store(parser->graph, tensor->position, subscript.count ? subscript.at : NULL, subscript.mask, value,
                adds);
}

void parse_graph_line(Graph *graph, Symbols *symbols, const char *line)
{
    Parser parser = {{.job = graph->job, .rest = line}, graph, symbols, 0};
    Tokens *tokens = &parser.tokens;
    take_token(tokens);
    if (!graph->dim_count) {
        parse_space(&parser);
    } else if (accept_token(tokens, "space")) {
        FAIL(&parser, "the space is already declared");
    } else if (accept_token(tokens, "tensor")) {
        parse_tensor(&parser);
    } else if (accept_token(tokens, "scalar")) {
        parse_scalar(&parser);
    } else if (accept_token(tokens, "report")) {
        expect_token(tokens, "faults");
        graph->reports_faults = true;
    } else {
        parse_assignment(&parser);
    }
    if (tokens->kind != TOKEN_END)
        fail_at_token(tokens, "the end of the line");
}
