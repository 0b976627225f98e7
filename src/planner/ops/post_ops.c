#include "planner/ops/post_ops.h"

#include "emit/eltwise.h"
#include "ir/expand_expr.h"

static Expr float_argument(Fused *fused, int64_t bits)
{
    return expr_of(fused->graph, add_fused_parameter(fused, XEJIT_F32, bits));
}

static Expr apply_eltwise(Fused *fused, const EpilogueItem *item, const Slot *slot, Expr x)
{
    bool has_beta = eltwise_uses_beta(item->variant);
    Value alpha =
        has_beta || eltwise_uses_alpha(item->variant) ? float_argument(fused, slot->alpha).value : 0;
    Value beta = has_beta ? float_argument(fused, slot->beta).value : 0;
    x.value = build_eltwise(fused->graph, item->variant, x.value, alpha, beta);
    return item->is_scaled ? mul(x, float_argument(fused, slot->scale)) : x;
}

static Expr apply_sum(Fused *fused, const EpilogueItem *item, const Slot *slot, Expr x, Expr old)
{
    if (!item->is_scaled)
        return add(x, old);
    Expr centred = sub(old, float_argument(fused, slot->beta));
    return mad(centred, float_argument(fused, slot->scale), x);
}

static Expr apply_binary(xejit_binary function, Expr x, Expr y)
{
    static const xejit_function equivalents[BINARY_COUNT] = {
        [XEJIT_ADD] = XEJIT_FN_ADD, [XEJIT_SUB] = XEJIT_FN_SUB, [XEJIT_MUL] = XEJIT_FN_MUL,
        [XEJIT_DIV] = XEJIT_FN_DIV, [XEJIT_MIN] = XEJIT_FN_MIN, [XEJIT_MAX] = XEJIT_FN_MAX,
        [XEJIT_GE] = XEJIT_FN_GE,   [XEJIT_GT] = XEJIT_FN_GT,   [XEJIT_LE] = XEJIT_FN_LE,
        [XEJIT_LT] = XEJIT_FN_LT,   [XEJIT_EQ] = XEJIT_FN_EQ,   [XEJIT_NE] = XEJIT_FN_NE};
    if (function == XEJIT_PRELU)
        return where(gt(x, K(0)), x, mul(x, y));
    return cast(binary((int)equivalents[function], x, y), XEJIT_F32);
}

Value apply_post_ops(Fused *fused, const Problem *problem, Value value, OperandLoader operands)
{
    Expr x = expr_of(fused->graph, value);
    for (int i = 0; i < problem->item_count; i++) {
        const EpilogueItem *item = &problem->items[i];
        const Slot *slot = &problem->slots[SLOT_EPILOGUE + i];
        if (item->kind == ITEM_ELTWISE) {
            x = apply_eltwise(fused, item, slot, x);
            continue;
        }
        Expr operand = cast(expr_of(fused->graph, operands.load(operands.context, &slot->memory)), XEJIT_F32);
        x = item->kind == ITEM_SUM ? apply_sum(fused, item, slot, x, operand)
                                   : apply_binary(item->function, x, operand);
    }
    return x.value;
}

Value saturated(Graph *graph, Value value, xejit_type type)
{
    if (!is_integer_type(type))
        return value;
    Expr x = expr_of(graph, value);
    if (expr_type(x) == XEJIT_F32)
        x = cast(round_to_even(x), XEJIT_S32);
    double values = (double)(INT64_C(1) << 8 * element_bytes(type));
    double least = is_unsigned_type(type) ? 0 : -values / 2;
    return binary(XEJIT_FN_MIN, binary(XEJIT_FN_MAX, x, K(least)), K(least + values - 1)).value;
}
