#include "sim/exec/floats.h"

#include <math.h>
#include <string.h>

typedef struct Format {
    uint8_t exponent_bits, fraction_bits, unused_bits;
    bool finite; /* no infinity, and one NaN of each sign */
} Format;

static const Format formats[SIM_TYPE_COUNT] = {
    [SIM_TYPE_HF] = {5, 10, 0, false},  [SIM_TYPE_BF] = {8, 7, 0, false},
    [SIM_TYPE_F] = {8, 23, 0, false},   [SIM_TYPE_TF32] = {8, 10, 13, false},
    [SIM_TYPE_DF] = {11, 52, 0, false}, [SIM_TYPE_BF8] = {5, 2, 0, false},
    [SIM_TYPE_HF8] = {4, 3, 0, true}};

static uint64_t ones(unsigned count)
{
    return (UINT64_C(1) << count) - 1;
}

static double as_double(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint64_t as_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

double sim_float_value(uint64_t bits, SimType type)
{
    if (type == SIM_TYPE_DF)
        return as_double(bits);
    const Format *format = &formats[type];
    bits >>= format->unused_bits;
    uint64_t fraction = bits & ones(format->fraction_bits);
    uint64_t exponent = bits >> format->fraction_bits & ones(format->exponent_bits);
    uint64_t sign = bits >> (format->fraction_bits + format->exponent_bits) << 63,
             bias = ones(format->exponent_bits - 1u);
    if (exponent == 0)
        return as_double(sign |
                         as_bits((double)fraction * as_double((1024 - bias - format->fraction_bits) << 52)));
    bool special = exponent == ones(format->exponent_bits) &&
                   (!format->finite || fraction == ones(format->fraction_bits));
    return as_double(sign | (special ? 2047 : exponent + 1023 - bias) << 52 |
                     fraction << (52 - format->fraction_bits));
}

static uint64_t round_magnitude(uint64_t magnitude, const Format *format, bool nearest, bool away)
{
    uint64_t infinity = ones(format->exponent_bits) << format->fraction_bits;
    uint64_t overflow = format->finite ? infinity | ones(format->fraction_bits) : infinity;
    if (magnitude > ones(11) << 52)
        return overflow | UINT64_C(1) << (format->fraction_bits - 1) |
               (magnitude & ones(52)) >> (52 - format->fraction_bits);
    if (magnitude == ones(11) << 52)
        return overflow;
    if (magnitude == 0)
        return 0;
    int exponent = (int)(magnitude >> 52) - 1023 + (int)ones(format->exponent_bits - 1u);
    int shift = 52 - format->fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    unsigned dropped_bits = shift > 60 ? 60 : (unsigned)shift;
    uint64_t significand = (magnitude & ones(52)) | UINT64_C(1) << 52;
    uint64_t kept = significand >> dropped_bits, dropped = significand & ones(dropped_bits);
    uint64_t half = UINT64_C(1) << (dropped_bits - 1);
    kept += nearest ? dropped > half || (dropped == half && kept & 1) : away && dropped;
    /* The leading one, or a carry out of the fraction, adds itself to the exponent. */
    uint64_t result = kept + (exponent < 1 ? 0 : (uint64_t)(exponent - 1) << format->fraction_bits);
    return result < overflow ? result : nearest || away ? overflow : overflow - 1;
}

uint64_t sim_float_bits(double value, SimType type, Rounding rounding)
{
    uint64_t bits = as_bits(value), sign = bits >> 63;
    if (type == SIM_TYPE_DF)
        return bits;
    const Format *format = &formats[type];
    uint64_t magnitude = round_magnitude(bits & ones(63), format, rounding == ROUND_NEAREST_EVEN,
                                         rounding == (sign ? ROUND_DOWN : ROUND_UP));
    return (sign << (format->exponent_bits + format->fraction_bits) | magnitude) << format->unused_bits;
}

uint64_t sim_flush_denormal(uint64_t bits, SimType type)
{
    unsigned fraction_bits = formats[type].fraction_bits + formats[type].unused_bits;
    return bits >> fraction_bits & ones(formats[type].exponent_bits) ? bits : bits & ~ones(fraction_bits);
}

double sim_round_to_integer(double value, Rounding rounding)
{
    switch (rounding) {
    case ROUND_UP: return ceil(value);
    case ROUND_DOWN: return floor(value);
    case ROUND_TO_ZERO: return trunc(value);
    default: return roundeven(value);
    }
}

double sim_sticky_sum(double a, double b)
{
    double sum = a + b, from_b = sum - a, error = (a - (sum - from_b)) + (b - from_b);
    if (!isfinite(sum) || error == 0 || as_bits(sum) & 1)
        return sum;
    return as_double((error > 0) == (sum > 0) ? as_bits(sum) + 1 : as_bits(sum) - 1);
}

double sim_sticky_integer(uint64_t magnitude)
{
    if (magnitude >> 53 && magnitude & ones(11))
        magnitude = (magnitude & ~ones(11)) | UINT64_C(1) << 11;
    return (double)magnitude;
}
