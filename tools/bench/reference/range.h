/* Interval arithmetic in f32. A range of one value stays so for as long as the arithmetic is exact. */
#ifndef BENCH_RANGE_H
#define BENCH_RANGE_H

#include "data.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define BENCH_F32_ROUNDOFF 0x1p-24
#define BENCH_ANYTHING ((BenchRange){-INFINITY, INFINITY})

static inline bool bench_is_anything(BenchRange x)
{
    return x.low == -INFINITY && x.high == INFINITY;
}

/* From 2^128 on, a value has overflowed however it was rounded. */
static inline float bench_float_below(double value)
{
    float nearest = (float)value;
    int32_t bits;
    memcpy(&bits, &nearest, sizeof bits);
    bits += ((nearest > value) & (value < 0x1p128)) * (2 * (bits < 0) - 1);
    memcpy(&nearest, &bits, sizeof bits);
    return nearest;
}

/* The floats that enclose two values, given in either order. */
static inline BenchRange bench_enclose(double a, double b)
{
    return (BenchRange){bench_float_below(a < b ? a : b), -bench_float_below(a < b ? -b : -a)};
}

static inline BenchRange bench_around(double value, double error)
{
    double margin = fabs(value) == INFINITY ? 0 : error;
    return bench_enclose(value - margin, value + margin);
}

static inline BenchRange bench_range_add(BenchRange x, double y)
{
    return bench_enclose(x.low + y, x.high + y);
}

static inline BenchRange bench_range_multiply(BenchRange x, double y)
{
    return bench_enclose(x.low * y, x.high * y);
}

static inline BenchRange bench_range_join(BenchRange x, BenchRange y)
{
    return (BenchRange){x.low < y.low ? x.low : y.low, x.high > y.high ? x.high : y.high};
}

static inline BenchRange bench_range_widen(BenchRange x, double relative, double absolute)
{
    return bench_enclose(x.low * (1 - copysign(relative, x.low)) - absolute,
                         x.high * (1 + copysign(relative, x.high)) + absolute);
}

/* The error of an f32 sum of `terms` rounded terms, as a share of the sum of their magnitudes. Roundings
 * fall either way, so it grows as the square root; the worst case, terms * roundoff, would hide real faults.
 */
static inline double bench_sum_roundoff(int64_t terms)
{
    return (2 * sqrt((double)terms) + 6) * BENCH_F32_ROUNDOFF;
}

static inline bool bench_is_power_of_two(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits & 0x7fffff) == 0;
}

#endif
