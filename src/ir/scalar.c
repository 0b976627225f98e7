#include "ir/scalar.h"

#include "ir/arithmetic.h"

enum { ALL_BITS = 62 };

static int zero_bits(Scalar x)
{
    if (x.node)
        return x.node->zero_bits;
    return x.value ? __builtin_ctzll((uint64_t)x.value) : ALL_BITS;
}

bool is_multiple(Scalar x, int64_t divisor)
{
    if (!x.node)
        return x.value % divisor == 0;
    return is_power_of_two(divisor) && zero_bits(x) >= zero_bits(constant(divisor));
}

static bool same(Scalar a, Scalar b)
{
    return a.node == b.node && a.value == b.value;
}

static bool is_wide(Scalar x)
{
    return x.node && x.node->wide;
}

static bool has_op(Scalar x, ScalarOp op)
{
    return x.node && x.node->op == op;
}

static int ceil_log2(int64_t value)
{
    return value > 1 ? 64 - __builtin_clzll((uint64_t)value - 1) : 0;
}

int64_t evaluate_scalar_op(ScalarOp op, int64_t left, int64_t right)
{
    switch (op) {
    case SCALAR_ADD: return (int64_t)((uint64_t)left + (uint64_t)right);
    case SCALAR_MULTIPLY: return (int64_t)((uint64_t)left * (uint64_t)right);
    case SCALAR_MIN: return left < right ? left : right;
    case SCALAR_MAX: return left > right ? left : right;
    case SCALAR_AND: return left & right;
    case SCALAR_SHIFT_RIGHT: return left >> right;
    case SCALAR_SHIFT_UNSIGNED: return (uint32_t)left >> right;
    case SCALAR_MULTIPLY_HIGH: return (int64_t)((uint64_t)(uint32_t)left * (uint32_t)right >> 32);
    /* An empty dimension divides by zero, in a loop that then never runs. */
    case SCALAR_DIVIDE: return right > 0 ? left / right - (left % right < 0) : 0;
    case SCALAR_DIVISION_MULTIPLIER:
        if (left <= 0 || left > INT32_MAX)
            return 0;
        return (int32_t)(uint32_t)(((UINT64_C(1) << (31 + ceil_log2(left))) - 1) / (uint64_t)left + 1);
    case SCALAR_DIVISION_SHIFT: return ceil_log2(left);
    default: return left;
    }
}

static Scalar intern(ScalarPool *pool, ScalarOp op, Scalar left, Scalar right, Level level, int zeros)
{
    uint64_t hash = ((uintptr_t)left.node + (uint64_t)left.value) * 31 + (uintptr_t)right.node +
                    (uint64_t)right.value * 7 + op;
    ScalarNode **bucket = &pool->buckets[(hash * 0x9E3779B97F4A7C15U >> 40) % SCALAR_BUCKETS];
    for (ScalarNode *node = *bucket; node; node = node->next_in_bucket)
        if (node->op == op && same(node->left, left) && same(node->right, right))
            return (Scalar){.node = node};

    ScalarNode *node = JOB_NEW(pool->job, ScalarNode, 1);
    node->op = (uint8_t)op;
    node->level = (uint8_t)level;
    node->zero_bits = (uint8_t)(zeros < ALL_BITS ? zeros : ALL_BITS);
    node->wide = op == SCALAR_WIDEN || op == SCALAR_POINTER || op == SCALAR_POINTER_OFFSET || is_wide(left) ||
                 is_wide(right);
    node->left = left;
    node->right = right;
    node->pool = pool;
    node->next_in_bucket = *bucket;
    *bucket = node;
    return (Scalar){.node = node};
}

Scalar scalar_leaf(ScalarPool *pool, ScalarOp op, int64_t number, Level level, int zeros)
{
    return intern(pool, op, constant(number), constant(0), level, zeros);
}

Scalar new_variable(ScalarPool *pool, Level level)
{
    return scalar_leaf(pool, SCALAR_VARIABLE, pool->variable_count++, level, 0);
}

static Scalar combine(ScalarOp op, Scalar left, Scalar right, int zeros)
{
    if (!left.node && !right.node)
        return constant(evaluate_scalar_op(op, left.value, right.value));
    Level level = level_of(left) > level_of(right) ? level_of(left) : level_of(right);
    return intern((left.node ? left.node : right.node)->pool, op, left, right, level, zeros);
}

static int common_zero_bits(Scalar a, Scalar b)
{
    return zero_bits(a) < zero_bits(b) ? zero_bits(a) : zero_bits(b);
}

static void put_later_first(Scalar *a, Scalar *b)
{
    if (level_of(*a) < level_of(*b)) {
        Scalar earlier = *a;
        *a = *b;
        *b = earlier;
    }
}

/* Whether `x` is `later op earlier`, and can be regrouped with `other` without changing its width. */
static bool has_earlier_part(Scalar x, ScalarOp op, Scalar other)
{
    return x.node && x.node->op == op && level_of(x.node->right) < level_of(x) && !is_wide(x) &&
           !is_wide(other);
}

/* Terms are grouped by level, so that the host or the prologue adds up all that it can. */
Scalar plus(Scalar a, Scalar b)
{
    put_later_first(&a, &b);
    if (is_constant(b, 0))
        return a;
    if (level_of(a) == level_of(b) && has_earlier_part(b, SCALAR_ADD, a))
        return plus(plus(a, b.node->left), b.node->right);
    if (has_earlier_part(a, SCALAR_ADD, b)) {
        if (level_of(b) < level_of(a))
            return plus(a.node->left, plus(a.node->right, b));
        return plus(plus(a.node->left, b), a.node->right);
    }
    return combine(SCALAR_ADD, a, b, common_zero_bits(a, b));
}

Scalar times(Scalar a, Scalar b)
{
    put_later_first(&a, &b);
    if (is_constant(b, 0))
        return b;
    if (is_constant(b, 1))
        return a;
    if (level_of(b) < level_of(a) && has_earlier_part(a, SCALAR_MULTIPLY, b))
        return times(a.node->left, times(a.node->right, b));
    return combine(SCALAR_MULTIPLY, a, b, zero_bits(a) + zero_bits(b));
}

Scalar minus(Scalar a, Scalar b)
{
    return same(a, b) ? constant(0) : plus(a, scaled(b, -1));
}

static Scalar extreme(ScalarOp op, Scalar a, Scalar b)
{
    put_later_first(&a, &b);
    return same(a, b) ? a : combine(op, a, b, common_zero_bits(a, b));
}

Scalar smaller(Scalar a, Scalar b)
{
    return extreme(SCALAR_MIN, a, b);
}

Scalar larger(Scalar a, Scalar b)
{
    return extreme(SCALAR_MAX, a, b);
}

Scalar widened(Scalar a)
{
    return !a.node || is_wide(a) ? a : combine(SCALAR_WIDEN, a, constant(0), zero_bits(a));
}

Scalar division_multiplier(Scalar divisor)
{
    return combine(SCALAR_DIVISION_MULTIPLIER, divisor, constant(0), 0);
}

Scalar division_shift(Scalar divisor)
{
    return combine(SCALAR_DIVISION_SHIFT, divisor, constant(0), 0);
}

Scalar quotient(Scalar dividend, Scalar divisor)
{
    if (is_constant(divisor, 1) || is_constant(dividend, 0))
        return dividend;
    if (!divisor.node && is_power_of_two(divisor.value)) {
        int shift = zero_bits(divisor);
        int zeros = zero_bits(dividend) > shift ? zero_bits(dividend) - shift : 0;
        return combine(SCALAR_SHIFT_RIGHT, dividend, constant(shift), zeros);
    }
    if (level_of(dividend) <= LEVEL_LAUNCH)
        return combine(SCALAR_DIVIDE, dividend, divisor, 0);
    /* Doubled directly: regrouping could push a launch-level factor out of 32 bits. */
    Scalar doubled = combine(SCALAR_MULTIPLY, dividend, constant(2), 1);
    Scalar high = combine(SCALAR_MULTIPLY_HIGH, doubled, division_multiplier(divisor), 0);
    return combine(SCALAR_SHIFT_UNSIGNED, high, division_shift(divisor), 0);
}

Scalar exact_quotient(Scalar dividend, int64_t divisor)
{
    const ScalarNode *node = dividend.node;
    if (has_op(dividend, SCALAR_MULTIPLY) && is_multiple(node->right, divisor))
        return times(node->left, exact_quotient(node->right, divisor));
    if (has_op(dividend, SCALAR_ADD) && is_multiple(node->left, divisor) && is_multiple(node->right, divisor))
        return plus(exact_quotient(node->left, divisor), exact_quotient(node->right, divisor));
    return quotient(dividend, constant(divisor));
}

Scalar quotient_up(Scalar dividend, Scalar divisor)
{
    return quotient(plus(dividend, offset_by(divisor, -1)), divisor);
}

Scalar modulo(Scalar dividend, Scalar divisor)
{
    if (divisor.node || !is_power_of_two(divisor.value))
        return minus(dividend, times(quotient(dividend, divisor), divisor));
    if (is_multiple(dividend, divisor.value))
        return constant(0);
    return combine(SCALAR_AND, dividend, offset_by(divisor, -1), zero_bits(dividend));
}

Scalar substitute(Scalar x, const Scalar *variables, const Scalar *values, int count)
{
    if (level_of(x) < LEVEL_LOOP)
        return x;
    for (int i = 0; i < count; i++)
        if (same(x, variables[i]))
            return values[i];
    if (has_op(x, SCALAR_VARIABLE))
        return x;
    Scalar left = substitute(x.node->left, variables, values, count);
    Scalar right = substitute(x.node->right, variables, values, count);
    switch (x.node->op) {
    case SCALAR_ADD: return plus(left, right);
    case SCALAR_MULTIPLY: return times(left, right);
    case SCALAR_WIDEN: return widened(left);
    default: return combine(x.node->op, left, right, x.node->zero_bits);
    }
}

Scalar moving_part(Scalar x)
{
    if (level_of(x) < LEVEL_LOOP)
        return constant(0);
    if (has_op(x, SCALAR_ADD))
        return plus(moving_part(x.node->left), moving_part(x.node->right));
    if (has_op(x, SCALAR_MULTIPLY) && level_of(x.node->right) < LEVEL_LOOP)
        return times(moving_part(x.node->left), x.node->right);
    return x;
}

bool is_affine(Scalar x)
{
    if (level_of(x) < LEVEL_LOOP)
        return true;
    switch (x.node->op) {
    case SCALAR_VARIABLE: return true;
    case SCALAR_WIDEN:
    case SCALAR_ADD: return is_affine(x.node->left) && is_affine(x.node->right);
    case SCALAR_MULTIPLY: return level_of(x.node->right) < LEVEL_LOOP && is_affine(x.node->left);
    default: return false;
    }
}

Scalar slope(Scalar x, Scalar variable)
{
    if (level_of(x) < LEVEL_LOOP || has_op(x, SCALAR_VARIABLE))
        return constant(same(x, variable));
    Scalar left = slope(x.node->left, variable);
    switch (x.node->op) {
    case SCALAR_ADD: return plus(left, slope(x.node->right, variable));
    case SCALAR_MULTIPLY: return times(left, x.node->right);
    default: return widened(left);
    }
}
