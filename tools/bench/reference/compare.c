#include "reference/compare.h"

#include "parallel.h"
#include "reference/range.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

enum { CHUNK = 1024 };

/* Rounding keeps order, so a right result lies between the rounded ends: it has been rounded once, to
 * nearest. */
static bool is_allowed(xejit_type type, BenchRange range, float got)
{
    if (isnan(range.low))
        return bench_types[type].is_integer ? got == 0 : isnan(got);
    if (bench_is_anything(range))
        return true;
    if (type == XEJIT_S32) /* INT32_MAX reads back as 2^31 */
        got = fminf(got, bench_types[type].most);
    return got >= bench_round(type, range.low) && got <= bench_round(type, range.high);
}

static void print_place(FILE *out, int arg, const BenchTensor *tensor, int64_t index)
{
    char name[32] = "", coordinates[128] = "";
    for (const char *at = bench_arg_name(arg); *at; at++)
        BENCH_APPEND(name, "%c", toupper((unsigned char)*at));
    int64_t inner = bench_element_count(&tensor->shape);
    for (int d = 0; d < tensor->shape.rank; d++) {
        inner /= tensor->shape.sizes[d];
        BENCH_APPEND(coordinates, "%s%" PRId64, d ? ":" : "", index / inner % tensor->shape.sizes[d]);
    }
    fprintf(out, "[%4" PRId64 "][%s][%s] ", index, name, coordinates);
}

static void print_mismatch(FILE *out, int arg, const BenchTensor *tensor, int64_t index, BenchRange range,
                           float got)
{
    print_place(out, arg, tensor, index);
    double middle = ((double)range.low + range.high) / 2, expected = bench_round(tensor->type, (float)middle);
    double difference = fabs(expected - got);
    fprintf(out, "exp_f32:%12g exp:%12g got:%12g diff:%8g rdiff:%8g allowed:%g\n", middle, expected,
            (double)got, difference, difference / (expected != 0 ? fabs(expected) : 1),
            range.low == range.high ? 0 : range.high - middle);
}

/* Counts the telling elements, and returns whether all lie within their rounded ranges, as nearly always. */
BENCH_VECTORISED static bool screen(xejit_type type, const BenchRange *ranges, const float *got,
                                    int64_t count, int64_t *telling)
{
    float low[CHUNK], high[CHUNK];
    int outside = 0, nonzero = 0;
    for (int64_t i = 0; i < count; i++) {
        low[i] = ranges[i].low;
        high[i] = ranges[i].high;
        nonzero += (low[i] > 0) | (high[i] < 0);
    }
    bench_round_all(type, low, count);
    bench_round_all(type, high, count);
    for (int64_t i = 0; i < count; i++)
        outside += !((got[i] >= low[i]) & (got[i] <= high[i]));
    *telling += nonzero;
    return !outside;
}

static void compare_s32(int arg, const BenchTensor *tensor, const BenchData *data, BenchTally *tally,
                        FILE *out, int64_t limit)
{
    for (int64_t i = 0, count = bench_element_count(&tensor->shape); i < count; i++) {
        int64_t expected = data->s32_expected[i], got = data->s32_outputs[arg][i];
        tally->total++;
        tally->telling += expected != 0;
        if (got == expected || tally->errors++ >= limit)
            continue;
        print_place(out, arg, tensor, i);
        fprintf(out, "exp:%12" PRId64 " got:%12" PRId64 " diff:%8" PRId64 " allowed:0\n", expected, got,
                (int64_t)imaxabs(expected - got));
    }
}

void bench_compare(const BenchProblem *problem, const BenchData *data, BenchTally *tally, FILE *out,
                   int64_t limit)
{
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        const BenchTensor *tensor = &problem->tensors[arg];
        if (arg == (int)bench_main_output(problem) && data->s32_expected) {
            compare_s32(arg, tensor, data, tally, out, limit);
            continue;
        }
        const BenchRange *expected = data->expected[arg];
        const float *got = data->outputs[arg];
        int64_t count = expected ? bench_element_count(&tensor->shape) : 0;
        for (int64_t first = 0; first < count; first += CHUNK) {
            int64_t end = bench_min(count, first + CHUNK);
            if (screen(tensor->type, expected + first, got + first, end - first, &tally->telling))
                continue;
            for (int64_t i = first; i < end; i++) {
                bool is_excused = data->may_be_nan[arg] && data->may_be_nan[arg][i] &&
                                  is_allowed(tensor->type, (BenchRange){NAN, NAN}, got[i]);
                if (!is_excused && !is_allowed(tensor->type, expected[i], got[i]) && tally->errors++ < limit)
                    print_mismatch(out, arg, tensor, i, expected[i], got[i]);
            }
        }
        tally->total += count;
    }
}
