/* The words of one line of a graph's text. */
#ifndef XEJIT_IR_GRAPH_PARSE_TOKEN_H
#define XEJIT_IR_GRAPH_PARSE_TOKEN_H

#include "ir/graph_parse.h"

typedef enum TokenKind { TOKEN_END, TOKEN_NAME, TOKEN_LITERAL, TOKEN_PUNCTUATION } TokenKind;

typedef struct Tokens {
    Job *job;
    const char *rest;
    const char *text; /* of the current token */
    TokenKind kind;
} Tokens;

/* Steps to the next token, and returns the text of the one that was current. */
const char *take_token(Tokens *tokens);
/* Takes the current token if it is `text`. */
bool accept_token(Tokens *tokens, const char *text);
void expect_token(Tokens *tokens, const char *text);
_Noreturn void fail_at_token(const Tokens *tokens, const char *expected);

/* The type of a literal where nothing else decides: bool, f32 or s32. */
xejit_type literal_type(const char *text);

#endif
