/* The error bound of each f32 function, and operands that try it. Nothing here knows how a result is
 * computed, so a test that runs kernels can use it too. docs/fused-functions.md lists the same figures. */
#ifndef XEJIT_TESTS_TILE_FUNCTIONS_BOUNDS_H
#define XEJIT_TESTS_TILE_FUNCTIONS_BOUNDS_H

#include "support/random.h"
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

/* As bits. The first trials pair all the special values, and the rest are random. */
void draw_operands(Random *random, xejit_function function, int trial, int64_t operands[3]);
/* Of the result with the bits `got`. It is infinite for a wrong NaN, infinity or sign of zero, and for a
 * result that must be exact and is not. */
double error_in_ulps(const Bound *bound, const int64_t operands[3], int64_t got);

#endif
