/* Reading a whole graph from the text form of docs/fused.md. */
#ifndef XEJIT_IR_GRAPH_PARSE_H
#define XEJIT_IR_GRAPH_PARSE_H

#include "ir/graph.h"

typedef enum SymbolKind { SYMBOL_DIMENSION, SYMBOL_TENSOR, SYMBOL_SCALAR, SYMBOL_VALUE } SymbolKind;

typedef struct Symbol {
    const char *name;
    SymbolKind kind;
    int position; /* of a dimension, a tensor or a scalar */
    Value value;  /* of a scalar or a value */
    /* A tensor's sizes as they were written: names, numbers or "_". The graph keeps only their count. */
    const char *sizes[XEJIT_MAX_RANK];
} Symbol;

/* The names that a text has given so far. Start from a zeroed one. */
typedef struct Symbols {
    Symbol *items;
    int count, capacity;
} Symbols;

/* Adds one line, which has no comment and is not blank, to a graph that starts with no dimensions. */
void parse_graph_line(Graph *graph, Symbols *symbols, const char *line);
/* NULL if there is none. */
const Symbol *find_symbol(const Symbols *symbols, const char *name);
/* The bits of a literal such as 3, -0x1f, 1e-5, inf or true. `type` is a value's. */
int64_t parse_literal(Job *job, const char *text, xejit_type type);

#endif
