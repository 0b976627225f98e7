#include "types.h"

#include "parallel.h"

#include <math.h>
#include <string.h>

const BenchType bench_types[XEJIT_TF32 + 1] = {
    [XEJIT_TYPE_NONE] = {"undef", 0, false, 0, 0, 0},
    [XEJIT_F32] = {"f32", 4, false, 0, 0, 0x1p-24},
    [XEJIT_BF16] = {"bf16", 2, false, 0, 0, 0x1p-8},
    [XEJIT_F16] = {"f16", 2, false, 0, 0, 0x1p-11},
    [XEJIT_S32] = {"s32", 4, true, -0x1p31f, 0x1.fffffep30f, 0},
    [XEJIT_S8] = {"s8", 1, true, -128, 127, 0},
    [XEJIT_U8] = {"u8", 1, true, 0, 255, 0},
    [XEJIT_TF32] = {"tf32", 4, false, 0, 0, 0x1p-10}, /* dpas truncates */
};

static uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint32_t shift_to_nearest_even(uint32_t bits, int shift)
{
    return (bits + (1u << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

static uint16_t to_bf16(float value)
{
    return isnan(value) ? 0x7fc0 : (uint16_t)shift_to_nearest_even(bits_of(value), 16);
}

static float from_bf16(uint16_t bits)
{
    return float_of((uint32_t)bits << 16);
}

static uint16_t to_f16(float value)
{
    uint32_t sign = bits_of(value) >> 16 & 0x8000;
    float magnitude = fabsf(value);
    if (!(magnitude < 65520))
        return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
    if (magnitude < 0x1p-14f) /* adding 0.5 leaves the subnormal, rounded, in the low bits */
        return (uint16_t)(sign | (bits_of(magnitude + 0.5f) - bits_of(0.5f)));
    return (uint16_t)(sign | shift_to_nearest_even(bits_of(magnitude) - (112u << 23), 13));
}

static float from_f16(uint16_t bits)
{
    uint32_t sign = (bits & 0x8000u) << 16, magnitude = bits & 0x7fffu;
    if (magnitude < 0x400)
        return float_of(sign | bits_of((float)magnitude * 0x1p-24f));
    return float_of(sign | ((magnitude << 13) + ((magnitude < 0x7c00 ? 112u : 224u) << 23)));
}

static int32_t to_integer(xejit_type type, float value)
{
    const BenchType *range = &bench_types[type];
    value = value < range->least ? range->least : value;
    value = value > range->most ? range->most : value;
    return isnan(value) ? 0 : (int32_t)rintf(value);
}

float bench_round(xejit_type type, float value)
{
    switch (type) {
    case XEJIT_BF16: return from_bf16(to_bf16(value));
    case XEJIT_F16: return from_f16(to_f16(value));
    default: return bench_types[type].is_integer ? (float)to_integer(type, value) : value;
    }
}

BENCH_VECTORISED void bench_round_all(xejit_type type, float *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        values[i] = bench_round(type, values[i]);
}

BENCH_VECTORISED void bench_store(xejit_type type, void *elements, int64_t step, const float *values,
                                  int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        switch (type) {
        case XEJIT_BF16: ((uint16_t *)elements)[i * step] = to_bf16(values[i]); break;
        case XEJIT_F16: ((uint16_t *)elements)[i * step] = to_f16(values[i]); break;
        case XEJIT_S32: ((int32_t *)elements)[i * step] = to_integer(type, values[i]); break;
        case XEJIT_S8:
        case XEJIT_U8: ((uint8_t *)elements)[i * step] = (uint8_t)to_integer(type, values[i]); break;
        default: ((float *)elements)[i * step] = values[i]; break;
        }
    }
}

BENCH_VECTORISED void bench_load(xejit_type type, const void *elements, int64_t step, float *values,
                                 int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        switch (type) {
        case XEJIT_BF16: values[i] = from_bf16(((const uint16_t *)elements)[i * step]); break;
        case XEJIT_F16: values[i] = from_f16(((const uint16_t *)elements)[i * step]); break;
        case XEJIT_S32: values[i] = (float)((const int32_t *)elements)[i * step]; break;
        case XEJIT_S8: values[i] = ((const int8_t *)elements)[i * step]; break;
        case XEJIT_U8: values[i] = ((const uint8_t *)elements)[i * step]; break;
        default: values[i] = ((const float *)elements)[i * step]; break;
        }
    }
}
