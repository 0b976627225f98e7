#include "sim/exec/vector.h"

#ifdef __x86_64__
#define HOST_VECTOR_BYTES 32
#define VECTOR_TARGET __attribute__((target("avx2,fma,f16c")))

#include "sim/exec/vector_alu.h"
#include "sim/exec/vector_dpas.h"

#include <immintrin.h>

VECTOR_INLINE Floats fused_multiply_add(Floats a, Floats b, Floats addend)
{
    return _mm256_fmadd_ps(a, b, addend);
}

VECTOR_INLINE Floats exact_multiply_add(Floats a, Floats b, Floats addend)
{
    return fused_multiply_add(a, b, addend);
}

VECTOR_INLINE Floats round_to_even(Floats value)
{
    return _mm256_round_ps(value, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

VECTOR_INLINE Floats halves_to_floats(Dwords low_words)
{
    return _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128((__m256i)low_words),
                                            _mm256_extracti128_si256((__m256i)low_words, 1)));
}

VECTOR_INLINE Dwords floats_to_halves(Floats value)
{
    return (Dwords)_mm256_cvtepu16_epi32(_mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

VECTOR_INLINE uint32_t lane_bits(Integers mask)
{
    return (uint32_t)_mm256_movemask_ps((Floats)mask);
}

const VectorHandlers sim_avx2_handlers = {run_dpas, run_alu, run_dword_alu, run_mad16, run_mad32};
#endif
