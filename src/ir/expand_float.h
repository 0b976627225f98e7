/* What the expansions of f32 functions share. docs/fused-functions.md has their bounds.
 *
 * Each polynomial is a minimax fit, for the function's relative error, over the interval given beside it. */
#ifndef XEJIT_IR_EXPAND_FLOAT_H
#define XEJIT_IR_EXPAND_FLOAT_H

#include <math.h>

#include "ir/expand_expr.h"

/* What rounding a constant to f32 loses. */
#define REST_OF(number) ((number) - (double)(float)(number))

/* The coefficients start with the constant term. */
#define POLYNOMIAL(x, ...) \
    polynomial(x, (const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__})))
Expr polynomial(Expr x, const double *coefficients, int count);

/* A sum that is left unrounded, for about twice the precision of f32. */
typedef struct Extended {
    Expr high, low;
} Extended;

/* x * factor, where `factor` keeps more digits than an f32 has. */
Extended extended_product(Extended x, double factor);
/* Its high part is the rounded result. At 0 and infinity, only the high part is right. */
Extended extended_log2(Expr x);
/* Off by a small part of an ulp before it is rounded, so that it is exact where f32 holds the result. */
Expr exp2_of_extended(Extended x);

/* Whether it is a constant, and if so its value. */
bool float_in(Expr x, float *value);
/* `x` has a clear sign bit. */
Expr with_sign_of(Expr x, Expr sign);
/* 2^n, for an s32 from -126 to 127. */
Expr power_of_two(Expr n);
/* x * 2^n, for n from -252 to 254. */
Expr scale_by_power_of_two(Expr x, Expr n);

/* x = mantissa * 2^exponent, with the mantissa in [least, 2 least), for a finite x above 0. */
typedef struct Parts {
    Expr mantissa, exponent;
} Parts;
Parts split_float(Expr x, float least);

/* a / b within an ulp, where b and the quotient are far from 0 and from infinity, or a is 0. */
Expr tame_quotient(Expr a, Expr b);
/* sin(pi x), for |x| up to 1/2. */
Expr sin_pi(Expr x);

Expr expand_quotient(int function, Expr a, Expr b);
Expr expand_exponential(int function, Expr a, Expr b);
Expr expand_trigonometric(int function, Expr a, Expr b);
Expr expand_special(int function, Expr x);

#endif
