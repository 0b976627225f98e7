#define HOST_VECTOR_BYTES 16
#define VECTOR_TARGET

#include "sim/exec/vector_alu.h"
#include "sim/exec/vector_dpas.h"

#include <math.h>

VECTOR_INLINE Floats fused_multiply_add(Floats a, Floats b, Floats addend)
{
    for (unsigned lane = 0; lane < LANES; lane++)
        addend[lane] = fmaf(a[lane], b[lane], addend[lane]);
    return addend;
}

VECTOR_INLINE Floats exact_multiply_add(Floats a, Floats b, Floats addend)
{
    return a * b + addend;
}

VECTOR_INLINE Floats round_to_even(Floats value)
{
    for (unsigned lane = 0; lane < LANES; lane++)
        value[lane] = roundevenf(value[lane]);
    return value;
}

VECTOR_INLINE Floats halves_to_floats(Dwords low_words)
{
    Floats result = {0};
    for (unsigned lane = 0; lane < LANES; lane++)
        result[lane] = (float)sim_float_value(low_words[lane], SIM_TYPE_HF);
    return result;
}

VECTOR_INLINE Dwords floats_to_halves(Floats value)
{
    Dwords result = {0};
    for (unsigned lane = 0; lane < LANES; lane++)
        result[lane] = (uint32_t)sim_float_bits(value[lane], SIM_TYPE_HF, ROUND_NEAREST_EVEN);
    return result;
}

VECTOR_INLINE uint32_t lane_bits(Integers mask)
{
    uint32_t bits = 0;
    for (unsigned lane = 0; lane < LANES; lane++)
        bits |= (uint32_t)(mask[lane] != 0) << lane;
    return bits;
}

const VectorHandlers sim_portable_handlers = {run_dpas, run_alu, run_dword_alu, run_mad16, run_mad32};
