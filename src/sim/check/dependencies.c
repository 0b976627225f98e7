#include "sim/check/dependencies.h"

#include <string.h>

/* Data-dependent branches can reach scoreboards without number. Past this, the memory starts afresh. */
enum { MAX_REMEMBERED_BYTES = 8 << 20 };

typedef struct Transition {
    uint32_t board;
    SimRun run;
} Transition;

void sim_dependencies_start_group(SimDependencies *dependencies)
{
    memset(dependencies->threads, 0, sizeof dependencies->threads);
}

/* Keeps only the scoreboards that threads are at. */
static bool forget(SimDependencies *dependencies)
{
    SimInterner old = dependencies->boards;
    dependencies->boards = (SimInterner){0};
    sim_interner_free(&dependencies->transitions);
    bool ok = true;
    for (unsigned i = 0; i < SIM_MAX_GROUP_THREADS; i++) {
        uint32_t *board = &dependencies->threads[i].board;
        if (*board) {
            *board = sim_intern(&dependencies->boards, sim_interned(&old, *board - 1),
                                old.items[*board - 1].bytes) +
                     1;
            ok &= *board != 0;
        }
    }
    sim_interner_free(&old);
    return ok;
}

/* The next scoreboard plus one, or 0 with a report. */
static uint32_t work_out(SimDependencies *dependencies, const SimJudge *judge, const Transition *transition)
{
    SimInterner *boards = &dependencies->boards;
    SimScoreboard *scratch = &dependencies->scratch;
    const SimPending *pending = transition->board ? sim_interned(boards, transition->board - 1) : NULL;
    uint32_t count = pending ? boards->items[transition->board - 1].bytes / (uint32_t)sizeof *pending : 0;
    if (!sim_scoreboard_load(scratch, pending, count))
        return sim_out_of_memory(judge);
    if (!sim_scoreboard_run(scratch, judge, dependencies->footprints, &transition->run))
        return 0;
    uint32_t next = sim_intern(boards, scratch->pending, scratch->count * (uint32_t)sizeof *pending);
    return next == SIM_NOT_INTERNED ? sim_out_of_memory(judge) : next + 1;
}

bool sim_dependencies_run(SimDependencies *dependencies, const SimJudge *judge, SimRun run)
{
    if (dependencies->boards.stored + dependencies->transitions.stored > MAX_REMEMBERED_BYTES &&
        !forget(dependencies))
        return sim_out_of_memory(judge);

    uint32_t thread = judge->thread->index;
    run.jumped = !run.continues && run.first != dependencies->threads[thread].end;
    Transition transition = {dependencies->threads[thread].board, run};
    uint32_t number = sim_intern(&dependencies->transitions, &transition, sizeof transition);
    if (number == SIM_NOT_INTERNED)
        return sim_out_of_memory(judge);
    uint32_t *next = &dependencies->transitions.items[number].value;
    if (*next == 0)
        *next = work_out(dependencies, judge, &transition);
    dependencies->threads[thread].board = *next;
    dependencies->threads[thread].end = run.end;
    return *next != 0;
}

void sim_dependencies_free(SimDependencies *dependencies)
{
    sim_interner_free(&dependencies->boards);
    sim_interner_free(&dependencies->transitions);
    sim_scoreboard_free(&dependencies->scratch);
}
