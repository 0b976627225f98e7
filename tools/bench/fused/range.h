/* The values that a correct kernel may compute, which differ from the interpreter's only by rounding. */
#ifndef BENCH_FUSED_RANGE_H
#define BENCH_FUSED_RANGE_H

#include "ir/interpret.h"

#include <math.h>

/* An f32 lies from `low` to `high`, where -0 is below +0. Both are NaN where it must be NaN. An integer or a
 * bool either has the interpreter's value, or is undecided. */
typedef struct Range {
    float low, high;
} Range;

#define UNDECIDED ((Range){-INFINITY, INFINITY})
#define DECIDED ((Range){0, 0})

static inline bool is_undecided(Range range)
{
    return range.low == -INFINITY && range.high == INFINITY;
}

static inline bool is_exact(Range range)
{
    return isnan(range.low) || bits_from_float(range.low) == bits_from_float(range.high);
}

static inline Range exact_range(xejit_type type, int64_t bits)
{
    return type == XEJIT_F32 ? (Range){float_from_bits(bits), float_from_bits(bits)} : DECIDED;
}

/* The least that holds both. */
Range join_ranges(Range a, Range b);
bool range_holds(Range range, float value);

/* One value, as the interpreter has it and as a kernel may. */
typedef struct Bounded {
    int64_t bits;
    Range range;
} Bounded;

/* Each f32 function's bound, as in docs/fused-functions.md. 0 means that it is correctly rounded. */
extern const double function_ulps[XEJIT_FN_COUNT];

/* `type` is that of the operands, other than the condition of `where`. */
Range range_of_map(int function, xejit_type type, const Bounded operands[3]);
Range range_of_cast(xejit_type from, xejit_type to, Bounded operand);
Range range_of_reduction(xejit_reduction reduction, xejit_type type, const Bounded *items, int64_t count);

/* A sum of f32, taken in any order. Start from a zeroed one. */
typedef struct RangeSum {
    double low, high, magnitude; /* of the finite items */
    double quantum;              /* the largest power of two that divides them all, or 0 while all are zero */
    double infinities;           /* the sum of the other items */
    int64_t count;
    bool is_inexact, is_undecided;
} RangeSum;

void add_to_sum(RangeSum *sum, Range item);
Range range_of_sum(const RangeSum *sum);

#endif
