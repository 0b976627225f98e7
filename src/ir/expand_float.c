/* Functions of floats. */
#include "ir/expand_expr.h"

Expr expand_float(int function, Expr a, Expr b)
{
    if (function != XEJIT_FN_MIN && function != XEJIT_FN_MAX)
        return NO_EXPR;
    return where(bit_or(ne(a, a), function == XEJIT_FN_MIN ? lt(a, b) : gt(a, b)), a, b);
}
