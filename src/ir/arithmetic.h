/* Small integer helpers. */
#ifndef XEJIT_IR_ARITHMETIC_H
#define XEJIT_IR_ARITHMETIC_H

#include <stdbool.h>
#include <stdint.h>

static inline int min_int(int a, int b)
{
    return a < b ? a : b;
}

static inline int max_int(int a, int b)
{
    return a > b ? a : b;
}

static inline int64_t min_int64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_int64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t dividend, int64_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static inline int64_t round_up(int64_t value, int64_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

static inline bool is_power_of_two(int64_t value)
{
    return value > 0 && (value & (value - 1)) == 0;
}

static inline int floor_power_of_two(int value)
{
    return 1 << (31 - __builtin_clz((unsigned)value));
}

/* The largest that divides it. */
static inline int largest_power_of_two_in(int value)
{
    return value & -value;
}

static inline int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    return b ? greatest_common_divisor(b, a % b) : a;
}

#endif
