#include "planner/kernel/walk.h"

struct Cursor {
    Cursor *next;
    Operand field;
    Scalar value;
    Operand increments[MAX_LOOPS]; /* where that loop steps and those inside it wrap; null for 0 */
};

Walk *new_walk(Generator *gen, const Scalar *trips, int count, Scalar first)
{
    Walk *walk = JOB_NEW(gen->job, Walk, 1);
    walk->gen = gen;
    for (int i = 0; i < count; i++) {
        if (is_constant(trips[i], 1))
            continue;
        walk->at[i] = walk->variables[walk->levels] = new_variable(&gen->pool, LEVEL_LOOP);
        walk->trips[walk->levels++] = trips[i];
    }
    for (int level = 0; level < walk->levels && !is_planning(gen); level++) {
        walk->start[level] = level + 1 < walk->levels ? modulo(first, walk->trips[level]) : first;
        first = quotient(first, walk->trips[level]);
    }
    return walk;
}

void start_walk(Walk *walk)
{
    Generator *gen = walk->gen;
    for (int level = 0; level + 1 < walk->levels; level++) {
        walk->remaining[level] = new_scalar(gen->program, TYPE_D);
        emit_mov(gen->program, 1, walk->remaining[level],
                 value_of(gen, minus(walk->trips[level], walk->start[level])));
        value_of(gen, walk->trips[level]);
    }
}

static Operand value_for(Generator *gen, Operand field, Scalar x)
{
    return type_bytes(field.type) == 8 ? wide_value_of(gen, x) : value_of(gen, x);
}

static Cursor *add_cursor(Generator *gen, Cursor **list, Operand field, Scalar value)
{
    Cursor *cursor = JOB_NEW(gen->job, Cursor, 1);
    *cursor = (Cursor){.next = *list, .field = field, .value = value};
    return *list = cursor;
}

static void start_cursor(Walk *walk, Operand field, Scalar value)
{
    Generator *gen = walk->gen;
    Scalar first = substitute(value, walk->variables, walk->start, walk->levels);
    set_to_value(gen, field, first);
    Cursor *cursor = add_cursor(gen, &walk->cursors, field, value);
    Scalar inner_travel = constant(0);
    for (int level = 0; level < walk->levels; level++) {
        Scalar step = slope(value, walk->variables[level]);
        Scalar increment = minus(step, inner_travel);
        if (!is_constant(increment, 0))
            cursor->increments[level] = value_for(gen, field, increment);
        inner_travel = plus(inner_travel, times(step, offset_by(walk->trips[level], -1)));
    }
}

static void prepare(Generator *gen, Walk *walk, Scalar x, bool wide)
{
    ScalarNode *node = x.node;
    if (level_of(x) < LEVEL_LOOP) {
        (wide ? wide_value_of : value_of)(gen, x);
    } else if (!is_affine(x)) {
        prepare(gen, walk, node->left, node->wide && node->op != SCALAR_WIDEN);
        prepare(gen, walk, node->right, node->wide);
    } else if (node->home.file == FILE_NULL) {
        Operand field = new_scalar(gen->program, node->wide ? TYPE_Q : TYPE_D);
        start_cursor(walk, field, x);
        remember(gen, &node->home, field);
    }
}

void prepare_value(Generator *gen, Walk *walk, Scalar x)
{
    prepare(gen, walk, x, x.node && x.node->wide);
}

void keep_in_field(Generator *gen, Walk *walk, Operand field, Scalar value)
{
    if (level_of(value) < LEVEL_LOOP) {
        set_to_value(gen, field, value);
    } else if (is_affine(value)) {
        start_cursor(walk, with_stride(field, 0), value);
    } else {
        prepare_value(gen, walk, value);
        add_cursor(gen, &walk->derived, field, value);
    }
}

void refresh_fields(Walk *walk)
{
    for (const Cursor *cursor = walk->derived; cursor; cursor = cursor->next)
        set_to_value(walk->gen, cursor->field, cursor->value);
}

static void step_cursors(const Walk *walk, int level)
{
    for (const Cursor *cursor = walk->cursors; cursor; cursor = cursor->next)
        if (cursor->increments[level].file != FILE_NULL)
            emit2(walk->gen->program, OP_ADD, 1, cursor->field, cursor->field, cursor->increments[level]);
}

static void advance_from(Walk *walk, int level)
{
    Generator *gen = walk->gen;
    if (level + 1 == walk->levels) {
        step_cursors(walk, level);
        return;
    }
    Operand remaining = walk->remaining[level];
    emit(gen->program, OP_ADD, lanes_testing(1, CONDITION_EQ, loop_flag(gen)), remaining, remaining,
         int_immediate(-1), no_operand);
    begin_if(gen, lanes_where(1, loop_flag(gen)));
    emit_mov(gen->program, 1, remaining, value_of(gen, walk->trips[level]));
    advance_from(walk, level + 1);
    begin_else(gen);
    step_cursors(walk, level);
    end_if(gen);
}

void advance_walk(Walk *walk)
{
    if (walk->levels)
        advance_from(walk, 0);
}
