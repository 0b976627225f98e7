/* A set of general registers. */
#ifndef XEJIT_EMIT_REGISTER_SET_H
#define XEJIT_EMIT_REGISTER_SET_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_REGISTERS = 256, REGISTER_SET_WORDS = MAX_REGISTERS / 64 };

typedef struct RegisterSet {
    uint64_t words[REGISTER_SET_WORDS];
} RegisterSet;

static inline void set_registers(RegisterSet *set, int first, int count, bool member)
{
    while (count > 0) {
        int bit = first & 63, taken = count < 64 - bit ? count : 64 - bit;
        uint64_t bits = ~UINT64_C(0) >> (64 - taken) << bit;
        uint64_t *word = &set->words[first >> 6];
        *word = member ? *word | bits : *word & ~bits;
        first += taken;
        count -= taken;
    }
}

/* The first register from `from` on that is, or is not, a member; else MAX_REGISTERS. */
static inline int next_register(const RegisterSet *set, int from, bool member)
{
    for (; from < MAX_REGISTERS; from = (from | 63) + 1) {
        uint64_t word = set->words[from >> 6];
        uint64_t rest = (member ? word : ~word) >> (from & 63);
        if (rest)
            return from + __builtin_ctzll(rest);
    }
    return MAX_REGISTERS;
}

#endif
