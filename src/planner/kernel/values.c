/* Scalars become code here, on first use. */
#include "planner/kernel/arguments.h"

static Operand operand_of(Generator *gen, Scalar x, bool wide);

static Operand addend_of(Generator *gen, Scalar x, bool wide)
{
    const ScalarNode *node = x.node;
    if (!wide && level_of(x) >= LEVEL_THREAD && node->home.file == FILE_NULL && node->op == SCALAR_MULTIPLY &&
        is_constant(node->right, -1))
        return negated(operand_of(gen, node->left, false));
    return operand_of(gen, x, wide);
}

/* Into `result`, or where that is null a new scalar. */
static Operand compute(Generator *gen, const ScalarNode *node, Operand result)
{
    Program *program = gen->program;
    Operand (*source)(Generator *, Scalar, bool) = node->op == SCALAR_ADD ? addend_of : operand_of;
    Operand left = source(gen, node->left, node->wide);
    Operand right = source(gen, node->right, node->wide);
    if (result.file == FILE_NULL)
        result = new_scalar(program, node->wide ? TYPE_Q : TYPE_D);
    switch (node->op) {
    case SCALAR_ADD: emit2(program, OP_ADD, 1, result, left, right); break;
    case SCALAR_MIN: emit_min(program, 1, result, left, right); break;
    case SCALAR_MAX: emit_max(program, 1, result, left, right); break;
    case SCALAR_MULTIPLY:
        if (!node->wide && !node->right.node && is_power_of_two(node->right.value))
            emit2(program, OP_SHL, 1, result, left, int_immediate(__builtin_ctz(right.bits | 1U << 31)));
        else
            emit2(program, OP_MUL, 1, result, left, right);
        break;
    case SCALAR_AND: emit2(program, OP_AND, 1, result, left, right); break;
    case SCALAR_SHIFT_RIGHT: emit2(program, OP_ASR, 1, result, left, right); break;
    case SCALAR_SHIFT_UNSIGNED:
        emit2(program, OP_SHR, 1, with_type(result, TYPE_UD), with_type(left, TYPE_UD), right);
        break;
    case SCALAR_MULTIPLY_HIGH:
        emit_multiply_high(program, 1, with_type(result, TYPE_UD), with_type(left, TYPE_UD),
                           with_type(right, TYPE_UD));
        break;
    default: job_fail(gen->job, XEJIT_INTERNAL_ERROR, "scalar operation %d has no GPU code", node->op);
    }
    return result;
}

static Operand thread_index(Generator *gen)
{
    Operand index = new_scalar(gen->program, TYPE_D);
    emit_mov(gen->program, 1, index, thread_in_group());
    return index;
}

static Operand operand_of(Generator *gen, Scalar x, bool wide)
{
    ScalarNode *node = x.node;
    if (!node && (!wide || is_between(x, INT32_MIN, INT32_MAX)))
        return int_immediate((int32_t)x.value);
    if (!node || node->level == LEVEL_LAUNCH)
        return launch_argument(gen, x, wide);
    if (node->home.file != FILE_NULL)
        return node->home;
    switch (node->op) {
    case SCALAR_POINTER:
    case SCALAR_POINTER_OFFSET: return pointer_argument(gen, node);
    case SCALAR_GROUP_ID: return group_id((int)node->left.value);
    /* Instructions extend their sources themselves. */
    case SCALAR_WIDEN: return operand_of(gen, node->left, false);
    case SCALAR_THREAD_ID: remember(gen, &node->home, thread_index(gen)); break;
    default: remember(gen, &node->home, compute(gen, node, no_operand));
    }
    return node->home;
}

Operand value_of(Generator *gen, Scalar x)
{
    return operand_of(gen, x, false);
}

Operand wide_value_of(Generator *gen, Scalar x)
{
    return operand_of(gen, x, true);
}

void set_to_value(Generator *gen, Operand field, Scalar x)
{
    bool wide = type_bytes(field.type) == 8;
    if (level_of(x) >= LEVEL_THREAD && x.node->home.file == FILE_NULL && x.node->op == SCALAR_ADD &&
        x.node->wide == wide)
        compute(gen, x.node, with_stride(field, 0));
    else
        emit_mov(gen->program, 1, field, operand_of(gen, x, wide));
}

Scalar scalar_in(Generator *gen, Operand dword)
{
    Scalar x = new_variable(&gen->pool, LEVEL_THREAD);
    remember(gen, &x.node->home, dword);
    return x;
}

Operand float_parameter(Generator *gen, const int64_t *field)
{
    return with_type(value_of(gen, parameter(gen, field)), TYPE_F);
}
