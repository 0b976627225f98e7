/* The elementwise functions of the tile IR: the public ones, and the primitives that only xejit uses.
 *
 * A primitive graph holds only what one or two instructions do:
 *
 *     f32        neg abs add sub mul fma floor round, comparisons, and the f32 primitives below
 *     s32, u32   neg add sub mul min max not and or xor, comparisons, and the integer primitives below
 *     bool       not and or xor
 *     any        where; bitcasts; casts between f32, s32 and u32, and from f32 to f16 and bf16
 *
 * Denormals are kept, and each f32 step but the rough ones is correctly rounded. */
#ifndef XEJIT_IR_FUNCTION_H
#define XEJIT_IR_FUNCTION_H

#include <stdint.h>

#include "xejit/types.h"

typedef enum Primitive {
    PRIMITIVE_RECIPROCAL = XEJIT_FN_COUNT, /* this and the next four are the math unit's, a few ulp off */
    PRIMITIVE_SQRT,
    PRIMITIVE_RSQRT,
    PRIMITIVE_EXP2,
    PRIMITIVE_LOG2,
    PRIMITIVE_MIN_NUMBER, /* this and the next prefer a number to a NaN */
    PRIMITIVE_MAX_NUMBER,
    PRIMITIVE_SHIFT_LEFT, /* this and the next take the count modulo 32 */
    PRIMITIVE_SHIFT_RIGHT,
    PRIMITIVE_MULTIPLY_HIGH,
    PRIMITIVE_DIVIDE_INDEX, /* the dividend is not negative; the divisor is positive, and known at launch */
    PRIMITIVE_PAIR,         /* made by build_pair, and lowered only to be stored */
    FUNCTION_COUNT
} Primitive;

typedef struct Function {
    const char *name;
    int operand_count;
    unsigned types;    /* a bit for each that its operands may have */
    xejit_type result; /* NONE for the operands' own */
} Function;

extern const Function functions[FUNCTION_COUNT];
extern const char *const reduction_names[XEJIT_REDUCE_COUNT];

/* The low bits that the type holds, extended by its sign. An f32's are not extended. */
int64_t wrap_to(xejit_type type, int64_t bits);
/* Any function of one or two integers or bools, other than the random ones and `pair`. */
int64_t evaluate_integers(int function, xejit_type type, int64_t a, int64_t b);

#endif
