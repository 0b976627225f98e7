/* Hands each function to the file of its family, and expands reductions and scans. */
#include "ir/expand_expr.h"

Expr apply(int function, Expr a, Expr b, Expr c)
{
    const Expr operands[3] = {a, b, c};
    int count = functions[function].operand_count;
    Graph *graph = a.graph ? a.graph : b.graph ? b.graph : c.graph;
    xejit_type type = XEJIT_F32;
    for (int i = function == XEJIT_FN_WHERE; i < count; i++)
        if (operands[i].graph)
            type = expr_type(operands[i]);
    Value values[3] = {0};
    for (int i = 0; i < count; i++)
        values[i] = operands[i].graph   ? operands[i].value
                    : type == XEJIT_F32 ? build_float(graph, (float)operands[i].literal)
                                        : build_constant(graph, type, (int64_t)operands[i].literal);
    return expr_of(graph, build_map(graph, function, values[0], values[1], values[2]));
}

static Expr choose_pair(Expr condition, Expr yes, Expr no)
{
    Expr low = where(condition, low_half(yes), low_half(no));
    if (is_extended_from(yes, XEJIT_S32) && is_extended_from(no, XEJIT_S32))
        return cast(bitcast(low, XEJIT_S32), expr_type(yes));
    return pair(expr_type(yes), low, where(condition, high_half(yes), high_half(no)));
}

static Expr expand_function(int function, Expr a, Expr b, Expr c)
{
    if (function == XEJIT_FN_WHERE)
        return width_of(b) == 64 ? choose_pair(a, b, c) : NO_EXPR;
    if (function >= XEJIT_FN_COUNT)
        return NO_EXPR;
    if (function >= XEJIT_FN_RANDOM_BITS)
        return expand_random(function, a, b);
    return expr_type(a) == XEJIT_F32 ? expand_float(function, a, b) : expand_integer(function, a, b);
}

static Value value_or_none(Expr x)
{
    return x.graph ? x.value : 0;
}

Value expand_map(Graph *graph, int function, Value a, Value b, Value c)
{
    return value_or_none(expand_function(function, expr_of(graph, a), expr_of(graph, b), expr_of(graph, c)));
}

/* ---- Reductions and scans ---- */

typedef enum Summation { SUM_TOTAL, SUM_INCLUSIVE, SUM_EXCLUSIVE } Summation;

/* A half of a pair may not vary along all that the pair does: it may be a constant. */
static Expr reduce_varying(xejit_reduction reduction, Expr x, Dims dims)
{
    return expr_of(x.graph, build_reduce(x.graph, reduction, x.value, dims & dims_of(x.graph, x.value)));
}

static Expr sum_limb(Expr limb, Dims dims, Summation summation)
{
    Graph *graph = limb.graph;
    Dims repeated = dims & (Dims)~dims_of(graph, limb.value);
    if (summation != SUM_TOTAL && !repeated)
        return expr_of(graph, build_scan(graph, limb.value, dims, summation == SUM_EXCLUSIVE));
    Expr sum = reduce_varying(XEJIT_REDUCE_SUM, limb, dims);
    for (int dim = 0; dim < graph->dim_count; dim++) {
        if (!(repeated >> dim & 1))
            continue;
        Expr terms =
            expr_of(graph, summation == SUM_TOTAL ? build_size(graph, dim) : build_index(graph, dim));
        sum = mul(sum, cast(add(terms, K(summation == SUM_INCLUSIVE)), XEJIT_U32));
    }
    return sum;
}

/* 2^16 limbs of 16 bits cannot overflow a u32, and the high half may wrap. */
static Expr sum_pairs(Expr x, Dims dims, Summation summation)
{
    Expr bottom = sum_limb(bit_and(low_half(x), K(0xFFFF)), dims, summation);
    Expr middle = sum_limb(shr(low_half(x), K(16)), dims, summation);
    Expr top = sum_limb(high_half(x), dims, summation);
    return add(pair(expr_type(x), bottom, top), shl(cast(middle, expr_type(x)), K(16)));
}

/* The best high half wins, and then the best low half beside it. */
static Expr extreme_pair(xejit_reduction reduction, Expr x, Dims dims)
{
    if (expr_type(x) == XEJIT_S64 && is_extended_from(x, XEJIT_S32))
        return cast(reduce_varying(reduction, cast(x, XEJIT_S32), dims), XEJIT_S64);
    Expr high = signed_high_half(x), best = reduce_varying(reduction, high, dims);
    Expr low = where(eq(high, best), low_half(x), K(reduction == XEJIT_REDUCE_MIN ? UINT32_MAX : 0));
    return pair(expr_type(x), reduce_varying(reduction, low, dims), best);
}

/* Turns a float's bits into an s32 that sorts as the float does, and back. */
static Expr flip_negative(Expr bits)
{
    return bit_xor(bits, bit_and(sign_mask(bits), K(INT32_MAX)));
}

/* A NaN gets the key that always wins, which is itself the key of a NaN. */
static Expr extreme_float(xejit_reduction reduction, Expr x, Dims dims)
{
    Expr key = flip_negative(bitcast(x, XEJIT_S32));
    key = where(eq(x, x), key, K(reduction == XEJIT_REDUCE_MIN ? INT32_MIN : INT32_MAX));
    return bitcast(flip_negative(reduce_varying(reduction, key, dims)), XEJIT_F32);
}

Value expand_reduce(Graph *graph, xejit_reduction reduction, Value value, Dims dims)
{
    Expr x = expr_of(graph, value);
    bool is_pair = width_of(x) == 64;
    if (reduction == XEJIT_REDUCE_ANY)
        return ne(reduce_varying(XEJIT_REDUCE_MAX, cast(x, XEJIT_S32), dims), K(0)).value;
    if (reduction == XEJIT_REDUCE_MIN || reduction == XEJIT_REDUCE_MAX)
        return is_pair                     ? extreme_pair(reduction, x, dims).value
               : expr_type(x) == XEJIT_F32 ? extreme_float(reduction, x, dims).value
                                           : 0;
    if (reduction == XEJIT_REDUCE_SUM)
        return is_pair ? sum_pairs(x, dims, SUM_TOTAL).value : 0;
    if (reduction != XEJIT_REDUCE_PRODUCT || is_pair)
        job_fail(graph->job, XEJIT_INTERNAL_ERROR, "a tile of %s has no %s", element_type_names[expr_type(x)],
                 reduction_names[reduction]);
    return 0;
}

Value expand_scan(Graph *graph, Value value, Dims dims, bool is_exclusive)
{
    Expr x = expr_of(graph, value);
    return width_of(x) == 64 ? sum_pairs(x, dims, is_exclusive ? SUM_EXCLUSIVE : SUM_INCLUSIVE).value : 0;
}
