/* The loop over a contraction's reduction. */
#include "planner/generators/contraction.h"

/* Prefetch is a second walk that runs ahead, shared out among the threads that read the same tile. */
typedef struct Prefetch {
    Walk *walk;
    Access *inputs[2];
} Prefetch;

static Prefetch open_prefetches(const Contraction *c)
{
    Generator *gen = c->gen;
    Prefetch prefetch = {0};
    if (!(gen->desc->prefetch_operands & ~gen->desc->staged))
        return prefetch;
    prefetch.walk = walk_from(c, gen->desc->prefetch_distance == 1);
    start_walk(prefetch.walk);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        Role sharers = sharing_role(slot);
        Site site = locate(c, slot, prefetch.walk);
        if ((gen->desc->prefetch_operands & ~gen->desc->staged) >> slot & 1)
            prefetch.inputs[slot] = open_prefetch(gen, prefetch.walk, slot, &site, c->thread[sharers],
                                                  c->tiling.threads[sharers]);
    }
    return prefetch;
}

static void send_prefetches(const Prefetch *prefetch)
{
    refresh_fields(prefetch->walk);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        if (prefetch->inputs[slot])
            run_prefetch(prefetch->inputs[slot]);
}

/* A walk that leads by several iterations asks for them all at once, so that their misses overlap. */
static void take_lead(const Contraction *c, const Prefetch *prefetch)
{
    Generator *gen = c->gen;
    if (!prefetch->walk || gen->desc->prefetch_distance < 2)
        return;
    Operand remaining = new_scalar(gen->program, TYPE_D);
    set_to_value(gen, remaining, smaller(c->iterations, constant(gen->desc->prefetch_distance)));
    begin_loop(gen);
    send_prefetches(prefetch);
    advance_walk(prefetch->walk);
    end_loop(gen, remaining);
}

static void run_prefetches(const Contraction *c, const Prefetch *prefetch, Operand remaining)
{
    Generator *gen = c->gen;
    if (!prefetch->walk)
        return;
    /* Past the end of the reduction, only its tiled dimension is clipped by the messages themselves. */
    const Walk *walk = prefetch->walk;
    bool is_clipped = false;
    for (int i = 0; i < c->tiling.loop_count; i++)
        is_clipped = walk->at[i].node ? c->tiling.loops[i] == c->tiling.dims[ROLE_K] : is_clipped;
    is_clipped &= gen->target->has_block_2d || !gen->desc->block_2d;
    if (!is_clipped) {
        emit_compare(gen->program, 1, loop_flag(gen), remaining, CONDITION_GT,
                     int_immediate(gen->desc->prefetch_distance));
        begin_if(gen, lanes_where(1, loop_flag(gen)));
    }
    send_prefetches(prefetch);
    if (!is_clipped)
        end_if(gen);
}

typedef struct Loop {
    Walk *walk;
    Input inputs[2];
    Prefetch prefetch;
    /* A step whose tile lies in the padding is skipped. The first set holds for all steps or for none. */
    Guards always, each_time;
    Operand remaining;
} Loop;

static Loop open_loop(const Contraction *c, StagedTile *const stages[2], Scalar passes)
{
    Generator *gen = c->gen;
    Loop loop = {.walk = walk_from(c, 0)};
    start_walk(loop.walk);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        loop.inputs[slot] = open_input(c, slot, loop.walk, stages[slot]);
        const Guards *guards = &loop.inputs[slot].loads[0]->guards;
        for (const Guard *guard = guards->items; guard < guards->items + guards->count; guard++)
            add_guard(level_of(guard->at) == LEVEL_LOOP ? &loop.each_time : &loop.always, guard->at,
                      guard->extent);
    }
    loop.prefetch = open_prefetches(c);
    loop.remaining = new_scalar(gen->program, TYPE_D);
    emit_mov(gen->program, 1, loop.remaining, value_of(gen, passes));
    return loop;
}

static void take_step(const Contraction *c, const Loop *loop)
{
    run_prefetches(c, &loop->prefetch, loop->remaining);
    begin_guarded(c->gen, &loop->each_time);
    refresh_fields(loop->walk);
    load_and_multiply(c, &loop->inputs[SLOT_A], &loop->inputs[SLOT_B]);
    end_guarded(c->gen, &loop->each_time);
    advance_walk(loop->walk);
    if (loop->prefetch.walk)
        advance_walk(loop->prefetch.walk);
}

static void run_alone(const Contraction *c)
{
    Generator *gen = c->gen;
    Loop loop = open_loop(c, (StagedTile *[2]){0}, c->iterations);
    begin_guarded(gen, &loop.always);
    take_lead(c, &loop.prefetch);
    begin_loop(gen);
    take_step(c, &loop);
    end_loop(gen, loop.remaining);
    end_guarded(gen, &loop.always);
}

/* Each pass fetches a step's tiles while it multiplies the last one's, so there is one pass more than steps.
 * Threads with no output fetch their shares too. */
static void run_through_slm(const Contraction *c)
{
    Generator *gen = c->gen;
    Program *program = gen->program;
    Walk *ahead = walk_from(c, 0);
    start_walk(ahead);
    StagedTile *stages[2] = {0};
    for (int slot = SLOT_A; slot <= SLOT_B; slot++) {
        if (!(gen->desc->staged >> slot & 1))
            continue;
        Role sharers = sharing_role(slot), owners = sharing_role(!slot);
        Site site = locate(c, slot, ahead);
        Sharing sharing = {c->thread[owners], c->thread[sharers], c->tiling.threads[owners],
                           c->tiling.threads[sharers]};
        stages[slot] =
            open_stage(gen, ahead, slot, &site, slot == SLOT_A ? &c->has_rows : &(Guards){0}, &sharing);
    }
    Loop loop = open_loop(c, stages, offset_by(c->iterations, 1));
    add_guards(&loop.always, &c->has_output);
    if (loop.prefetch.walk) {
        begin_guarded(gen, &loop.always);
        take_lead(c, &loop.prefetch);
        end_guarded(gen, &loop.always);
    }
    /* A thread multiplies while no more than this many passes remain: all but the first, or none. */
    Operand busy_passes = new_scalar(program, TYPE_D);
    emit_mov(program, 1, busy_passes, value_of(gen, c->iterations));
    if (test_guards(gen, &loop.always))
        emit(program, OP_MOV, lanes_unless(1, guard_flag(gen)), busy_passes, int_immediate(0), no_operand,
             no_operand);

    begin_loop(gen);
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        if (stages[slot])
            fetch_share(stages[slot], loop.remaining);
    advance_walk(ahead);
    emit_compare(program, 1, loop_flag(gen), loop.remaining, CONDITION_LE, busy_passes);
    begin_if(gen, lanes_where(1, loop_flag(gen)));
    take_step(c, &loop);
    end_if(gen);
    emit_compare(program, 1, loop_flag(gen), loop.remaining, CONDITION_GT, int_immediate(1));
    begin_if(gen, lanes_where(1, loop_flag(gen)));
    for (int slot = SLOT_A; slot <= SLOT_B; slot++)
        if (stages[slot])
            publish_share(stages[slot]);
    emit_barrier(program);
    end_if(gen);
    end_loop(gen, loop.remaining);
}

void run_reduction(const Contraction *c)
{
    Guards takes_part = c->gen->desc->staged ? (Guards){0} : c->has_output;
    add_guards(&takes_part, &c->has_steps);
    begin_guarded(c->gen, &takes_part);
    (c->gen->desc->staged ? run_through_slm : run_alone)(c);
    end_guarded(c->gen, &takes_part);
}
