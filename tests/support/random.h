/* Seeded random numbers (SplitMix64), the same on every machine. Start from `(Random){seed}`. */
#ifndef XEJIT_TESTS_SUPPORT_RANDOM_H
#define XEJIT_TESTS_SUPPORT_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

typedef struct Random {
    uint64_t state;
} Random;

static inline uint64_t random_bits(Random *random)
{
    uint64_t bits = random->state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

static inline int random_below(Random *random, int limit)
{
    return (int)(random_bits(random) % (uint64_t)limit);
}

static inline bool random_one_in(Random *random, int chances)
{
    return random_below(random, chances) == 0;
}

/* One of the integers listed. */
#define RANDOM_OF(random, ...) \
    ((const int[]){            \
        __VA_ARGS__})[random_below(random, (int)(sizeof((const int[]){__VA_ARGS__}) / sizeof(int)))]

#endif
