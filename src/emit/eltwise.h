/* Post-op functions, in place on `count` packed f32 lanes that start on a register, a multiple of 16.
 * They mean what they mean in oneDNN. Flags `flag`, which is even, and `flag + 1` are scratch. */
#ifndef XEJIT_EMIT_ELTWISE_H
#define XEJIT_EMIT_ELTWISE_H

#include "ir/operand.h"

enum { ELTWISE_COUNT = XEJIT_HARDSIGMOID + 1, BINARY_COUNT = XEJIT_PRELU + 1 };

/* alpha and beta are f32 scalars in registers. One that the function does not use may be null. */
void emit_eltwise(Program *program, xejit_eltwise function, int count, Operand values, Operand alpha,
                  Operand beta, int flag);
/* `operand` is an f32 vector or broadcast, and is left as it was. */
void emit_binary(Program *program, xejit_binary function, int count, Operand values, Operand operand,
                 int flag);

bool eltwise_uses_alpha(xejit_eltwise function);
bool eltwise_uses_beta(xejit_eltwise function);
const char *eltwise_name(xejit_eltwise function);
const char *binary_name(xejit_binary function);

#endif
