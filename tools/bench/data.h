/* A case's values on the host: dense and in logical order, whatever the device's types and layouts. */
#ifndef BENCH_DATA_H
#define BENCH_DATA_H

#include "problem.h"

typedef enum BenchFill {
    BENCH_FILL_INTEGERS, /* small integers and power-of-two scales, whose sums are exact */
    BENCH_FILL_REALS,
    BENCH_FILL_LARGE, /* GroupNorm: a mean of 1000 and a variance of 1. Integer products: large s32 inputs. */
    BENCH_FILL_COUNT
} BenchFill;
extern const char *const bench_fill_names[BENCH_FILL_COUNT];

/* Where a right result may lie before its last rounding. All of (-inf, inf) allows anything, NaN too.
 * A range of NaN asks for NaN. */
typedef struct BenchRange {
    float low, high;
} BenchRange;

__extension__ typedef __int128 BenchInteger;

/* Indexed by xejit_arg, with NULL for what the problem has not. */
typedef struct BenchData {
    float *inputs[BENCH_ARG_COUNT]; /* with a sum post-op, dst's old values too */
    BenchRange *expected[BENCH_ARG_COUNT];
    bool *may_be_nan[BENCH_ARG_COUNT]; /* or NULL: the elements for which NaN is right too */
    float *outputs[BENCH_ARG_COUNT];
    /* A float lacks the low bits of an s32, so tensors of that type are held here too. These are the values,
     * and the floats above are their roundings, for the reference's f32 steps. */
    int32_t *s32_inputs[BENCH_ARG_COUNT], *s32_outputs[BENCH_ARG_COUNT];
    int32_t *s32_expected; /* of the main output, only where every step is of integers */
} BenchData;

/* How many of the fills, from the first, apply to this problem. */
int bench_fill_count(const BenchProblem *problem);
/* Sets up zeroed `data`: fills the inputs with values that their types hold, and allocates the outputs. */
bool bench_fill(const BenchProblem *problem, BenchFill fill, BenchData *data, BenchError *error);
/* The type that holds inputs[arg]; NONE where the operation does not read it. */
xejit_type bench_input_type(const BenchProblem *problem, int arg);
/* Rounds the value to the input's type. */
void bench_set_input(const BenchProblem *problem, BenchData *data, int arg, int64_t index, double value);
void bench_free_data(BenchData *data);

/* A well-mixed function of its argument, the same everywhere. */
static inline uint64_t bench_hash(uint64_t bits)
{
    bits = (bits + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

#endif
