/* Which instructions feed a branch or an address. Timing computes those and no others. */
#ifndef XEJIT_SIM_TIMING_SLICE_H
#define XEJIT_SIM_TIMING_SLICE_H

#include "sim/exec/machine.h"

typedef enum Role {
    ROLE_LEADER = 1,  /* starts a basic block */
    ROLE_ADDRESS = 2, /* its result reaches an address, a message's mask or a branch */
    ROLE_CONTROL = 4  /* its result reaches a branch, or it is one */
} Role;

/* The bytes of one dword of a thread's registers. */
typedef struct StateWord {
    uint32_t at, mask;
    bool takes_carry; /* from the dword before */
} StateWord;

typedef struct Loop {
    uint32_t head, tail; /* instruction indices, inclusive. Loops nest or are disjoint */
    uint32_t exit;       /* where a thread that leaves it goes */
    bool polls;          /* its control reads memory */
    /* What decides its path: first the words that it changes, then those that it only reads. */
    StateWord *words;
    uint32_t changed_count, word_count;
    /* In a loop within a loop: every word that it changes and an address or a branch needs. */
    StateWord *cursors;
    uint32_t cursor_count;
} Loop;

#define NO_LOOP UINT32_MAX

typedef struct Slice {
    uint8_t *roles;         /* by instruction */
    uint32_t *next_control; /* the first ROLE_CONTROL instruction at or after each */
    uint32_t *loop_at;      /* the loop whose head each is, or NO_LOOP */
    Loop *loops;            /* by head */
    uint32_t loop_count;
    bool may_lack;  /* something that is needed, as a rule of thumb has cut it short */
    bool reads_slm; /* a thread's addresses or path can depend on another thread */
} Slice;

/* False means no memory. Free the slice either way. */
bool slice_kernel(const SimKernel *kernel, Slice *slice);
void slice_free(Slice *slice);

static inline bool loop_holds(const Loop *loop, uint32_t index)
{
    return index >= loop->head && index <= loop->tail;
}

static inline bool is_2d(const SimMessage *message)
{
    return message->kind == SIM_MESSAGE_LOAD_2D || message->kind == SIM_MESSAGE_STORE_2D;
}

static inline bool is_call(const SimInstruction *instruction)
{
    return instruction->opcode == SIM_OP_CALL || instruction->opcode == SIM_OP_CALLA;
}

#endif
