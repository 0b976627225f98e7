#include "sim/exec/vector.h"

#ifdef __x86_64__
#define HOST_VECTOR_BYTES 64
#define VECTOR_TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))

#include "sim/exec/vector_alu.h"
#include "sim/exec/vector_dpas.h"

#include <immintrin.h>

VECTOR_INLINE Floats fused_multiply_add(Floats a, Floats b, Floats addend)
{
    return _mm512_fmadd_ps(a, b, addend);
}

VECTOR_INLINE Floats exact_multiply_add(Floats a, Floats b, Floats addend)
{
    return fused_multiply_add(a, b, addend);
}

VECTOR_INLINE Floats round_to_even(Floats value)
{
    return _mm512_roundscale_ps(value, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

VECTOR_INLINE Floats halves_to_floats(Dwords low_words)
{
    return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)low_words));
}

VECTOR_INLINE Dwords floats_to_halves(Floats value)
{
    return (Dwords)_mm512_cvtepu16_epi32(_mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

VECTOR_INLINE uint32_t lane_bits(Integers mask)
{
    return _mm512_movepi32_mask((__m512i)mask);
}

const VectorHandlers sim_avx512_handlers = {run_dpas, run_alu, run_dword_alu, run_mad16, run_mad32};
#endif
