/* Vectors of dwords, at the width of the including file. That defines HOST_VECTOR_BYTES and VECTOR_TARGET. */
#ifndef XEJIT_SIM_EXEC_VECTOR_TYPES_H
#define XEJIT_SIM_EXEC_VECTOR_TYPES_H

#include "sim/exec/vector.h"

#define VECTOR_INLINE VECTOR_TARGET __attribute__((always_inline)) static inline

enum { LANES = HOST_VECTOR_BYTES / 4 };

typedef uint32_t Dwords __attribute__((vector_size(HOST_VECTOR_BYTES)));
typedef int32_t Integers __attribute__((vector_size(HOST_VECTOR_BYTES)));
typedef float Floats __attribute__((vector_size(HOST_VECTOR_BYTES)));
typedef uint16_t Words __attribute__((vector_size(HOST_VECTOR_BYTES / 2)));
typedef uint8_t Bytes __attribute__((vector_size(HOST_VECTOR_BYTES / 4)));

/* What the including file defines, as each instruction set has its own way. */
VECTOR_INLINE Floats fused_multiply_add(Floats a, Floats b, Floats addend);
/* For products that are exact, so that fusing is a matter of speed. */
VECTOR_INLINE Floats exact_multiply_add(Floats a, Floats b, Floats addend);
VECTOR_INLINE Floats round_to_even(Floats value);
VECTOR_INLINE Floats halves_to_floats(Dwords low_words);
VECTOR_INLINE Dwords floats_to_halves(Floats value);
VECTOR_INLINE uint32_t lane_bits(Integers mask);

VECTOR_INLINE Dwords load_vector(const void *from)
{
    Dwords value;
    memcpy(&value, from, sizeof value);
    return value;
}

VECTOR_INLINE void store_vector(void *to, Dwords value)
{
    memcpy(to, &value, sizeof value);
}

VECTOR_INLINE Dwords broadcast(uint32_t value)
{
    return (Dwords){0} + value;
}

VECTOR_INLINE Dwords blend(Integers mask, Dwords chosen, Dwords other)
{
    return (chosen & (Dwords)mask) | (other & ~(Dwords)mask);
}

VECTOR_INLINE Integers lane_mask(uint32_t bits)
{
    static const uint32_t powers[16] = {1,   2,   4,    8,    16,   32,   64,    128,
                                        256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    return (load_vector(powers) & bits) != 0;
}

#endif
