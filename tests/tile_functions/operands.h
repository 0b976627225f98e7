/* Seeded operands, as bits, that favour the places where functions go wrong. */
#ifndef XEJIT_TESTS_TILE_FUNCTIONS_OPERANDS_H
#define XEJIT_TESTS_TILE_FUNCTIONS_OPERANDS_H

#include "support/random.h"
#include "xejit/types.h"

/* Of f32. The first trials pair all the special values, and the rest are random. */
void draw_operands(Random *random, xejit_function function, int trial, int64_t operands[3]);
/* Of any magnitude, and often beside a power of two. */
int64_t draw_integer(Random *random, xejit_type type);
int64_t draw_for_cast(Random *random, xejit_type type);

#endif
