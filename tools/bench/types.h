/* Data types on the host, and their conversions to and from float. */
#ifndef BENCH_TYPES_H
#define BENCH_TYPES_H

#include "xejit/xejit.h"

#include <stdbool.h>

typedef struct BenchType {
    const char *name;
    size_t bytes;
    bool is_integer;
    float least, most;    /* of an integer type */
    double unit_roundoff; /* of a floating-point type */
} BenchType;

extern const BenchType bench_types[XEJIT_TF32 + 1];

/* To nearest, ties to even. Integers saturate, and take NaN as 0. */
float bench_round(xejit_type type, float value);
void bench_round_all(xejit_type type, float *values, int64_t count);
/* `step` is in elements. Storing rounds. */
void bench_store(xejit_type type, void *elements, int64_t step, const float *values, int64_t count);
void bench_load(xejit_type type, const void *elements, int64_t step, float *values, int64_t count);

#endif
