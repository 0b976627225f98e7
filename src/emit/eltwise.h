/* Post-op functions, in place on `count` packed f32 lanes that start on a register, a multiple of 16.
 * alpha and beta mean what they mean in oneDNN; infinities and NaN give what they give in PyTorch.
 * Flags `flag`, which is even, and `flag + 1` are scratch. */
#ifndef XEJIT_EMIT_ELTWISE_H
#define XEJIT_EMIT_ELTWISE_H

#include "ir/operand.h"

enum { ELTWISE_COUNT = XEJIT_HARDSIGMOID + 1, BINARY_COUNT = XEJIT_PRELU + 1 };

/* Recipes for special values of alpha or beta. The variants below ELTWISE_COUNT are the functions' own. */
enum {
    ELTWISE_PLAIN_RELU = ELTWISE_COUNT,
    ELTWISE_POW_2,
    ELTWISE_POW_3,
    ELTWISE_POW_HALF,
    ELTWISE_POW_MINUS_HALF,
    ELTWISE_POW_MINUS_1,
    ELTWISE_POW_WHOLE,
    ELTWISE_POW_MINUS_WHOLE,
    ELTWISE_POW_LARGE_EVEN,
    ELTWISE_POW_LARGE_ODD,
    ELTWISE_VARIANT_COUNT
};

/* The recipe that is right for these values. A kernel serves all the values that share its variant. */
int eltwise_variant(xejit_eltwise function, float alpha, float beta);

/* alpha and beta are f32 scalars in registers. One that the function does not use may be null. */
void emit_eltwise(Program *program, int variant, int count, Operand values, Operand alpha, Operand beta,
                  int flag);
/* `operand` is an f32 vector or broadcast, and is left as it was. */
void emit_binary(Program *program, xejit_binary function, int count, Operand values, Operand operand,
                 int flag);

bool eltwise_uses_alpha(int variant);
bool eltwise_uses_beta(int variant);
const char *eltwise_name(int variant);
const char *binary_name(xejit_binary function);

#endif
