/* The error bound of each f32 function. docs/fused-functions.md lists the same figures. */
#ifndef XEJIT_TESTS_TILE_FUNCTIONS_BOUNDS_H
#define XEJIT_TESTS_TILE_FUNCTIONS_BOUNDS_H

#include <stdbool.h>
#include <stdint.h>

#include "xejit/types.h"

typedef struct Bound {
    xejit_function function;
    int nodes;     /* of the expansion, without constants and bitcasts */
    double ulps;   /* from the true result; 0 means the bits of the correctly rounded one */
    bool is_exact; /* wherever f32 holds the true result; for pow, at whole exponents */
} Bound;

/* Every function that takes an f32, other than `where`. */
extern const Bound bounds[];
extern const int bound_count;
/* NULL for another function. */
const Bound *bound_of(xejit_function function);

/* Of the result with the bits `got`. It is infinite for a wrong NaN, infinity or sign of zero, and for a
 * result that must be exact and is not. */
double error_in_ulps(const Bound *bound, const int64_t operands[3], int64_t got);
/* All NaNs count as the same. */
bool is_same_float(int64_t a, int64_t b);
bool is_near_normal_number(float got, float expected);

#endif
