/* What may still be in flight at a point of the program, and so what an instruction there must wait for. */
#ifndef XEJIT_EMIT_SCOREBOARD_H
#define XEJIT_EMIT_SCOREBOARD_H

#include "emit/register_set.h"
#include "ir/program.h"

enum { MAX_TOKENS = 32 };

/* The in-order pipes that our instructions use. */
typedef enum Queue { QUEUE_INTEGER, QUEUE_FLOAT, QUEUE_MATH, QUEUE_COUNT, QUEUE_NONE = QUEUE_COUNT } Queue;

/* Bytes of the register file, which here goes on with a register of flags and one of accumulators. */
typedef struct Span {
    uint16_t begin, end;
    uint16_t first_register, last_register;
    uint8_t pattern; /* which bytes of each qword */
} Span;

typedef struct Accesses {
    Span writes[2], reads[4];
    uint8_t write_count, read_count;
    uint8_t queue;
    /* An in-order instruction with one write. Its first three reads all name registers: any beyond
     * `read_count` name one that nothing writes. */
    bool is_plain;
} Accesses;

typedef struct Waits {
    uint32_t sources, results;      /* tokens */
    uint8_t distances[QUEUE_COUNT]; /* 0 for none */
} Waits;

/* Each is a set of tokens. */
typedef struct TokenSets {
    uint32_t running, reading;
    uint32_t sends, slm_loads, fences;
} TokenSets;

typedef struct Scoreboard Scoreboard;
/* The union of the scoreboards of the paths that meet at a label. */
typedef struct Junction Junction;

static inline bool touches_control_register(const Instruction *instruction)
{
    return instruction->dst.file == FILE_CONTROL || instruction->src[0].file == FILE_CONTROL;
}

void find_accesses(const Target *target, const Instruction *instruction, Accesses *accesses);
bool spans_overlap(Span a, Span b);

/* `accesses` has an entry for each instruction. */
Scoreboard *new_scoreboard(Job *job, const Accesses *accesses);
const TokenSets *tokens_in_flight(const Scoreboard *board);
Waits find_waits(const Scoreboard *board, int instruction);

void retire_tokens(Scoreboard *board, uint32_t sources, uint32_t results);
void retire_distance(Scoreboard *board, Queue queue, int distance);
void issue_in_order(Scoreboard *board, int instruction);
/* A short cut for the usual case: issues a plain instruction if it is evident that it need not wait. */
bool issue_if_unhindered(Scoreboard *board, int instruction);
void issue_with_token(Scoreboard *board, int index, const Instruction *instruction, int token);

Junction *new_junction(Job *job);
void clear_junction(Junction *junction);
/* Returns whether the junction gained anything. */
bool arrive_at(Junction *junction, const Scoreboard *board);
void leave_from(const Junction *junction, Scoreboard *board);

#endif
