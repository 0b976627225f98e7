#include "sim/check/audit.h"

#include "sim/check/code.h"
#include "sim/check/interner.h"
#include "sim/check/scoreboard.h"

#include <stdlib.h>
#include <string.h>

/* A place still to walk from. In the list of them, its scoreboard follows it. */
typedef struct Start {
    uint32_t index, jumped;
} Start;

typedef struct Audit {
    SimJudge judge;
    const SimFootprint *footprints;
    SimInterner starts;
    SimInterner seen; /* a start, with one pending instruction or none */
    SimScoreboard board;
} Audit;

/* Paths are too many to walk, but a hazard takes just two instructions. So a scoreboard is worth following
 * from a place only if it brings a pending instruction that none has brought there before. */
static bool add_start(Audit *audit, Start start)
{
    struct {
        Start start;
        SimPending pending;
    } key = {.start = start};
    const SimScoreboard *board = &audit->board;
    uint32_t known = audit->seen.count;
    if (sim_intern(&audit->seen, &start, sizeof start) == SIM_NOT_INTERNED)
        return false;
    for (uint32_t i = 0; i < board->count; i++) {
        key.pending = board->pending[i];
        if (sim_intern(&audit->seen, &key, sizeof key) == SIM_NOT_INTERNED)
            return false;
    }
    if (audit->seen.count == known)
        return true;

    size_t board_bytes = board->count * sizeof *board->pending;
    uint8_t *record = malloc(sizeof start + board_bytes);
    if (!record)
        return false;
    memcpy(record, &start, sizeof start);
    if (board_bytes)
        memcpy(record + sizeof start, board->pending, board_bytes);
    uint32_t number = sim_intern(&audit->starts, record, (uint32_t)(sizeof start + board_bytes));
    free(record);
    return number != SIM_NOT_INTERNED;
}

static bool walk(Audit *audit, uint32_t number)
{
    const SimKernel *kernel = audit->judge.kernel;
    const Start *start = sim_interned(&audit->starts, number);
    size_t count = (audit->starts.items[number].bytes - sizeof *start) / sizeof(SimPending);
    if (!sim_scoreboard_load(&audit->board, (const void *)(start + 1), (uint32_t)count))
        return sim_out_of_memory(&audit->judge);

    SimRun run = {.first = start->index, .end = start->index, .jumped = start->jumped != 0};
    uint32_t next[3];
    unsigned successors;
    do
        successors = sim_successors(kernel, run.end++, next);
    while (successors == 1 && next[0] == run.end);
    if (!sim_scoreboard_run(&audit->board, &audit->judge, audit->footprints, &run))
        return false;
    for (unsigned i = 0; i < successors; i++)
        if (!add_start(audit, (Start){next[i], next[i] != run.end}))
            return sim_out_of_memory(&audit->judge);
    return true;
}

static bool walk_all_paths(Audit *audit)
{
    uint32_t entries[2];
    for (unsigned i = sim_entries(audit->judge.kernel, entries); i-- > 0;)
        if (!add_start(audit, (Start){.index = entries[i]}))
            return sim_out_of_memory(&audit->judge);
    for (uint32_t number = 0; number < audit->starts.count; number++)
        if (!walk(audit, number))
            return false;
    return true;
}

bool sim_check_all_paths(const SimJudge *judge, const SimFootprint *footprints)
{
    Audit audit = {.judge = *judge, .footprints = footprints};
    bool ok = walk_all_paths(&audit);
    sim_interner_free(&audit.starts);
    sim_interner_free(&audit.seen);
    sim_scoreboard_free(&audit.board);
    return ok;
}

bool sim_audit(SimKernel *kernel, SimReport *report)
{
    if (!sim_kernel_decode(kernel, report))
        return false;
    SimJudge judge = {.kernel = kernel, .report = report, .fails_up_to = SIM_SEVERITY_AUDIT};
    pthread_mutex_lock(&kernel->lock);
    SimCheckedCode *code = sim_checked_code(kernel);
    bool ok = code ? sim_check_code(&judge, code) : sim_out_of_memory(&judge);
    pthread_mutex_unlock(&kernel->lock);
    return ok;
}
