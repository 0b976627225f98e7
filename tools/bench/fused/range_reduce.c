/* The ranges of reductions, whose order a kernel chooses. */
#include "fused/range.h"

#include <float.h>

static const double roundoff = 0x1p-24;

/* The error of a sum, as a share of its items' magnitudes. The worst case grows with the count, and would
 * hide a missing item. Roundings of mixed sign grow with its root, and a kernel's trees with less. */
static double sum_error(int64_t count)
{
    return roundoff * fmin((double)count, 8 + 2 * sqrt((double)count));
}

static double magnitude_of(Range range)
{
    return fmaxf(fabsf(range.low), fabsf(range.high));
}

static double middle_of(Range range)
{
    return ((double)range.low + range.high) / 2;
}

/* A zero may have either sign. */
static Range range_between(double low, double high)
{
    return (Range){(float)low == 0 ? -0.0F : (float)low, (float)high == 0 ? 0 : (float)high};
}

/* ---- Sums ---- */

static double quantum_of(float value)
{
    int exponent;
    int32_t digits = (int32_t)ldexpf(fabsf(frexpf(value, &exponent)), 24);
    return ldexp(digits & -digits, exponent - 24);
}

void add_to_sum(RangeSum *sum, Range item)
{
    sum->count++;
    if (!isfinite(item.low) || !isfinite(item.high)) {
        sum->is_undecided |= !is_exact(item);
        sum->infinities += is_exact(item) ? item.low : 0;
        return;
    }
    sum->low += item.low;
    sum->high += item.high;
    sum->magnitude += magnitude_of(item);
    sum->is_inexact |= item.low != item.high;
    if (item.low != 0 && !sum->is_inexact)
        sum->quantum = fmin(quantum_of(item.low), sum->quantum ? sum->quantum : INFINITY);
}

Range range_of_sum(const RangeSum *sum)
{
    if (isnan(sum->infinities))
        return (Range){NAN, NAN};
    if (sum->is_undecided || sum->magnitude * (1 + sum_error(sum->count)) > FLT_MAX)
        return UNDECIDED;
    if (sum->infinities)
        return range_between(sum->infinities, sum->infinities);
    /* Where every partial sum fits f32, no order rounds. */
    bool never_rounds = sum->count == 1 || (!sum->is_inexact && sum->magnitude <= 0x1p24 * sum->quantum);
    double error = never_rounds ? 0 : sum_error(sum->count) * sum->magnitude;
    return range_between(sum->low - error, sum->high + error);
}

static RangeSum sum_of(const Bounded *items, int64_t count)
{
    RangeSum sum = {0};
    for (int64_t i = 0; i < count; i++)
        add_to_sum(&sum, items[i].range);
    return sum;
}

/* ---- Other reductions of floats ---- */

static Range range_of_product(const Bounded *items, int64_t count)
{
    /* `largest` and `smallest` bound the partial products that are not zero, in any order. */
    double product = 1, outer = 1, largest = 1, smallest = 1;
    for (int64_t i = 0; i < count; i++) {
        Range item = items[i].range;
        if (isnan(item.low))
            return item;
        product *= middle_of(item);
        outer *= magnitude_of(item);
        largest *= fmax(magnitude_of(item), 1);
        smallest *= magnitude_of(item) ? fmin(magnitude_of(item), 1) : 1;
    }
    if (!(largest < 0x1p126))
        return UNDECIDED;
    /* Equal items round alike, and a tree squares their errors, so the worst case does happen. */
    double rounding = outer * expm1((double)count * roundoff);
    double underflow = smallest < 0x1p-100 && outer ? (double)count * 0x1p-149 * largest : 0;
    double error = outer - fabs(product) + rounding + underflow + (outer ? 0x1p-149 : 0);
    return range_between(product - error, product + error);
}

/* Either may be computed from the items' distances to one of them, or to a running mean. */
static Range range_of_moment(bool is_variance, const Bounded *items, int64_t count)
{
    RangeSum sum = sum_of(items, count);
    Range total = range_of_sum(&sum);
    if (is_undecided(total))
        return total;
    if (!count || !isfinite(total.low))
        return count && !is_variance ? total : (Range){NAN, NAN};
    double size = (double)count, mean = (sum.low + sum.high) / 2 / size;
    double variance = 0, doubt = 0, farthest = 0, largest = 0;
    for (int64_t i = 0; i < count; i++) {
        Range item = items[i].range;
        double distance = middle_of(item) - mean, radius = item.high - middle_of(item);
        variance += distance * distance / size;
        doubt += radius * radius / size;
        farthest = fmax(farthest, fabs(distance) + radius);
        largest = fmax(largest, magnitude_of(item));
    }
    double mean_error = 8 * roundoff * largest + sum_error(count) * farthest + 0x1p-146;
    if (!is_variance)
        return 2 * farthest * size > FLT_MAX
                   ? UNDECIDED
                   : range_between(sum.low / size - mean_error, sum.high / size + mean_error);
    if (4 * largest * largest * size > FLT_MAX)
        return UNDECIDED;
    double shift = sqrt(doubt) + 8 * roundoff * largest;
    double error = 2 * sqrt(variance) * shift + shift * shift +
                   (16 * roundoff + 2 * sum_error(count)) * variance + 0x1p-144;
    return range_between(fmax(variance - error, 0), variance + error);
}

static Range range_of_extreme(bool is_max, const Bounded *items, int64_t count)
{
    Range result = items[0].range;
    for (int64_t i = 0; i < count; i++) {
        Range item = items[i].range;
        if (isnan(item.low))
            return item;
        result = is_max ? (Range){fmaxf(result.low, item.low), fmaxf(result.high, item.high)}
                        : (Range){fminf(result.low, item.low), fminf(result.high, item.high)};
    }
    return range_between(result.low, result.high);
}

/* The position is decided if one item beats those before it, and none after it can beat that one. */
static Range range_of_position(bool is_max, const Bounded *items, int64_t count)
{
    float sign = is_max ? 1 : -1, least_of_winner = -INFINITY;
    int64_t winner = 0;
    for (int64_t i = 0; i < count; i++) {
        if (isnan(items[i].range.low))
            return DECIDED;
        float least = fminf(sign * items[i].range.low, sign * items[i].range.high);
        if (least > least_of_winner) {
            least_of_winner = least;
            winner = i;
        }
    }
    for (int64_t i = 0; i < count; i++) {
        float most = fmaxf(sign * items[i].range.low, sign * items[i].range.high);
        if (i != winner && (most > least_of_winner || (most == least_of_winner && i < winner)))
            return UNDECIDED;
    }
    return DECIDED;
}

Range range_of_reduction(xejit_reduction reduction, xejit_type type, const Bounded *items, int64_t count)
{
    bool has_undecided = false;
    for (int64_t i = 0; i < count; i++) {
        if (reduction == XEJIT_REDUCE_ANY && items[i].bits && !is_undecided(items[i].range))
            return DECIDED;
        has_undecided |= is_undecided(items[i].range);
    }
    if (has_undecided || type != XEJIT_F32)
        return has_undecided ? UNDECIDED : DECIDED;
    switch (reduction) {
    case XEJIT_REDUCE_SUM: {
        RangeSum sum = sum_of(items, count);
        return range_of_sum(&sum);
    }
    case XEJIT_REDUCE_PRODUCT: return range_of_product(items, count);
    case XEJIT_REDUCE_MIN:
    case XEJIT_REDUCE_MAX: return range_of_extreme(reduction == XEJIT_REDUCE_MAX, items, count);
    case XEJIT_REDUCE_ARGMIN:
    case XEJIT_REDUCE_ARGMAX: return range_of_position(reduction == XEJIT_REDUCE_ARGMAX, items, count);
    default: return range_of_moment(reduction == XEJIT_REDUCE_VARIANCE, items, count);
    }
}
