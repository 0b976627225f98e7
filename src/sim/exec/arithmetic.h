/* What an ALU instruction computes in one lane, with sources widened and the result not yet narrowed. */
#ifndef XEJIT_SIM_EXEC_ARITHMETIC_H
#define XEJIT_SIM_EXEC_ARITHMETIC_H

#include "sim/exec/floats.h"

/* `accumulator` holds the implicit source and takes the implicit result. Selections and compares are not
 * here. */
int64_t sim_integer_result(const SimInstruction *instruction, const int64_t source[3], int64_t *accumulator);
/* The host's rounding mode must be `rounding`. */
double sim_float_result(const SimInstruction *instruction, const double source[3], double accumulator,
                        Rounding rounding);

#endif
