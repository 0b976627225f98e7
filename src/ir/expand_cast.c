/* Casts to and from bools, narrow integers and pairs. */
#include "ir/expand_expr.h"

/* (upper * 2^24 + the low 24 bits of `lower`) * scale. A float holds each digit, so only the sum rounds. */
static Expr join_digits(Expr upper, Expr lower, double scale)
{
    Expr sum = mad(cast(upper, XEJIT_F32), K(0x1p24), cast(bit_and(lower, K(0xFFFFFF)), XEJIT_F32));
    return scale == 1 ? sum : mul(sum, K(scale));
}

/* Two floats hold 48 bits. Of a longer value, the lowest 16 only matter to break a tie. */
static Expr pair_to_float(Expr x)
{
    bool is_signed = expr_type(x) == XEJIT_S64;
    if (is_extended_from(x, XEJIT_U32))
        return cast(low_half(x), XEJIT_F32);
    if (is_signed && is_extended_from(x, XEJIT_S32))
        return cast(cast(x, XEJIT_S32), XEJIT_F32);
    Expr is_short = lt(add(high_half(x), K(is_signed ? 0x8000 : 0)), K(0x10000));
    Expr sticky = binary(XEJIT_FN_MIN, bit_and(low_half(x), K(0xFFFF)), K(1));
    Expr of_short = join_digits(cast(shr(x, K(24)), XEJIT_S32), low_half(x), 1);
    Expr of_long =
        join_digits(shr(signed_high_half(x), K(8)), bit_or(low_half(shr(x, K(16))), sticky), 0x1p16);
    return where(is_short, of_short, of_long);
}

/* For x below 2^64. The casts to u32 turn a NaN and a negative x into 0. */
static Expr truncate_to_pair(Expr x, xejit_type type)
{
    Expr high = cast(mul(x, K(0x1p-32)), XEJIT_U32);
    return pair(type, cast(mad(cast(high, XEJIT_F32), K(-0x1p32), x), XEJIT_U32), high);
}

static Expr float_to_pair(Expr x, xejit_type type)
{
    if (type == XEJIT_U64)
        return where(ge(x, K(0x1p64)), K(-1), truncate_to_pair(x, type));
    Expr whole = truncate_to_pair(min_number(magnitude(x), K(0x1p63)), type);
    Expr of_positive = where(lt(x, K(0x1p63)), whole, constant_like(whole, INT64_MAX));
    return where(gt(x, K(0)), of_positive, where(lt(x, K(0)), neg(whole), K(0)));
}

static Expr wrap_narrow(Expr x, xejit_type type)
{
    int bits = 8 * element_bytes(type);
    return is_unsigned_type(type) ? bit_and(x, K((1 << bits) - 1)) : shr(shl(x, K(32 - bits)), K(32 - bits));
}

Value expand_cast(Graph *graph, Value value, xejit_type type)
{
    Expr x = expr_of(graph, value);
    xejit_type from = expr_type(x);
    if (type == XEJIT_BOOL)
        return ne(x, K(0)).value;
    if (from == XEJIT_BOOL) {
        Expr one = expr_of(graph, is_integer_type(type) ? build_constant(graph, value_type(type), 1)
                                                        : build_float(graph, 1));
        return where(x, one, K(0)).value;
    }
    if (type == XEJIT_F16 || type == XEJIT_BF16)
        return from == XEJIT_F32 ? 0 : cast(cast(x, XEJIT_F32), type).value;
    if (element_bytes(type) < 4)
        return wrap_narrow(cast(x, XEJIT_S32), type).value;
    if (type == XEJIT_F32)
        return width_of(x) == 64 ? pair_to_float(x).value : 0;
    if (from == XEJIT_F32)
        return element_bytes(type) == 8 ? float_to_pair(x, type).value : 0;
    if (element_bytes(type) == element_bytes(from))
        return bitcast(x, type).value;
    if (width_of(x) == 64)
        return bitcast(low_half(x), type).value;
    return pair(type, x, from == XEJIT_S32 ? sign_mask(x) : constant_like(x, 0)).value;
}
