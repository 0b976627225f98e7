/* The GPU's floating-point formats, held exactly in doubles. */
#ifndef XEJIT_SIM_EXEC_FLOATS_H
#define XEJIT_SIM_EXEC_FLOATS_H

#include "sim/isa/instruction.h"

/* As cr0 numbers them. */
typedef enum Rounding { ROUND_NEAREST_EVEN, ROUND_UP, ROUND_DOWN, ROUND_TO_ZERO } Rounding;

double sim_float_value(uint64_t bits, SimType type);
uint64_t sim_float_bits(double value, SimType type, Rounding rounding);
/* A denormal becomes the zero of its sign. */
uint64_t sim_flush_denormal(uint64_t bits, SimType type);
double sim_round_to_integer(double value, Rounding rounding);

/* The sum, rounded to odd: rounding it again to a narrower format gives what one rounding would. */
double sim_sticky_sum(double a, double b);
double sim_sticky_integer(uint64_t magnitude);

#endif
