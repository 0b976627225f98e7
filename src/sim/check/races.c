#include "sim/check/races.h"

#include "sim/check/footprint.h"

#include <stdlib.h>
#include <string.h>

enum { TOKENS = 32, BARRIERS = 32 };

/* A thread numbers its SLM messages from 1. These say how far they are known to have got. */
typedef struct Progress {
    uint32_t issued;
    uint32_t answered; /* one that returns data has, so every load up to it has read */
    uint32_t fenced;   /* a fence has returned, so every store up to it is visible */
} Progress;

typedef struct Access {
    uint32_t number; /* 0 for none */
    uint32_t instruction : 24, thread : 7, atomic : 1;
} Access;

typedef struct Cell {
    Access write, reads[2]; /* the reads are the latest by two different threads */
    uint32_t value;
} Cell;

typedef struct ThreadState {
    Progress known[SIM_MAX_GROUP_THREADS]; /* of each thread, itself included */
    Progress on_completion[TOKENS];
    uint32_t tokens; /* held by SLM messages that return something */
    uint32_t phase;  /* the signals that it has given the work-group's barrier */
} ThreadState;

struct SimRaces {
    const SimGroup *group;
    uint32_t granule;
    Cell *cells;
    ThreadState *threads;
    /* What the signals have gathered. The work-group's barrier, number 0, alternates with the last row, since
     * a quick thread can signal it again before a slow one has waited. */
    Progress gathered[BARRIERS + 1][SIM_MAX_GROUP_THREADS];
};

static size_t cell_count(const SimRaces *races)
{
    return races->group->slm_bytes / races->granule + 1;
}

SimRaces *sim_races_create(const SimGroup *group, uint32_t granule)
{
    SimRaces *races = malloc(sizeof *races);
    if (!races)
        return NULL;
    races->group = group;
    races->granule = granule;
    races->cells = malloc(cell_count(races) * sizeof *races->cells);
    races->threads = malloc(group->thread_count * sizeof *races->threads);
    if (races->cells && races->threads)
        return races;
    sim_races_destroy(races);
    return NULL;
}

void sim_races_destroy(SimRaces *races)
{
    if (!races)
        return;
    free(races->cells);
    free(races->threads);
    free(races);
}

void sim_races_start_group(SimRaces *races)
{
    memset(races->cells, 0, cell_count(races) * sizeof *races->cells);
    memset(races->threads, 0, races->group->thread_count * sizeof *races->threads);
    memset(races->gathered, 0, sizeof races->gathered);
}

static void learn(Progress *into, const Progress *from, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        into[i].issued = from[i].issued > into[i].issued ? from[i].issued : into[i].issued;
        into[i].answered = from[i].answered > into[i].answered ? from[i].answered : into[i].answered;
        into[i].fenced = from[i].fenced > into[i].fenced ? from[i].fenced : into[i].fenced;
    }
}

void sim_races_wait(SimRaces *races, const SimThread *thread, const SimInstruction *instruction)
{
    ThreadState *state = &races->threads[thread->index];
    uint32_t done = state->tokens & sim_completed_tokens(instruction);
    state->tokens &= ~done;
    for (; done; done &= done - 1)
        learn(&state->known[thread->index], &state->on_completion[__builtin_ctz(done)], 1);
}

static bool finished_before(const ThreadState *state, Access earlier, bool wrote, Access later)
{
    const Progress *known = &state->known[earlier.thread];
    if (earlier.number == 0 || earlier.thread == later.thread || (earlier.atomic && later.atomic))
        return true;
    return earlier.number <= (wrote && !earlier.atomic ? known->fenced : known->answered);
}

static bool report_race(const SimRaces *races, const SimJudge *judge, const SimStep *step, uint64_t address,
                        Access earlier, bool wrote)
{
    bool barrier_between =
        earlier.number <= races->threads[judge->thread->index].known[earlier.thread].issued;
    const char *cause = !barrier_between ? "no barrier lies between them"
                        : wrote          ? "that thread reached the barrier without waiting for an SLM fence"
                                         : "that thread reached the barrier without waiting for its load";
    return sim_broken(judge, barrier_between ? SIM_RULE_SLM_FENCE : SIM_RULE_SLM_RACE, step->instruction,
                      "%s SLM byte %u, which thread %u %s at %s, and %s",
                      step->message.kind == SIM_MESSAGE_LOAD ? "reads" : "writes", (unsigned)address,
                      (unsigned)earlier.thread, wrote ? "writes" : "reads",
                      sim_cite(&judge->kernel->instructions[earlier.instruction]).text, cause);
}

static bool touch(SimRaces *races, const SimJudge *judge, const SimStep *step, uint64_t address,
                  Access access)
{
    const ThreadState *state = &races->threads[access.thread];
    Cell *cell = &races->cells[races->granule == 4 ? address / 4 : address];
    if (step->message.kind == SIM_MESSAGE_LOAD) {
        if (cell->reads[0].thread != access.thread)
            cell->reads[1] = cell->reads[0];
        cell->reads[0] = access;
        return finished_before(state, cell->write, true, access) ||
               report_race(races, judge, step, address, cell->write, true);
    }
    uint32_t value = 0;
    memcpy(&value, races->group->slm + address, races->granule);
    /* Storing what is already there changes nothing, in whichever order. */
    if (cell->write.number == 0 || value != cell->value) {
        if (!finished_before(state, cell->write, true, access))
            return report_race(races, judge, step, address, cell->write, true);
        for (unsigned i = 0; i < 2; i++)
            if (!finished_before(state, cell->reads[i], false, access))
                return report_race(races, judge, step, address, cell->reads[i], false);
    }
    cell->write = access;
    cell->value = value;
    return true;
}

static bool access_slm(SimRaces *races, const SimJudge *judge, const SimStep *step, uint32_t number)
{
    const SimMessage *message = &step->message;
    Access access = {number, step->index & 0xFFFFFF, judge->thread->index & 0x7F,
                     message->kind == SIM_MESSAGE_ATOMIC};
    for (uint32_t lanes = step->lanes; lanes; lanes &= lanes - 1) {
        uint64_t address = step->addresses[__builtin_ctz(lanes)];
        for (uint32_t at = 0; at < step->access_bytes; at += races->granule)
            if ((!message->component_mask || message->component_mask >> at / message->element_bytes & 1) &&
                !touch(races, judge, step, address + at, access))
                return false;
    }
    return true;
}

static Progress *gathered_at(SimRaces *races, const ThreadState *state, unsigned barrier)
{
    return races->gathered[barrier ? barrier % BARRIERS : state->phase % 2 * BARRIERS];
}

bool sim_races_step(SimRaces *races, const SimJudge *judge, const SimStep *step)
{
    const SimInstruction *instruction = step->instruction;
    ThreadState *state = &races->threads[judge->thread->index];
    if (instruction->form == SIM_FORM_SYNC && instruction->function == SIM_SYNC_BAR)
        learn(state->known, gathered_at(races, state, step->barrier), races->group->thread_count);
    if (instruction->form != SIM_FORM_SEND || !step->lanes)
        return true;
    if (step->message.kind == SIM_MESSAGE_BARRIER) {
        state->phase += step->barrier == 0;
        learn(gathered_at(races, state, step->barrier), state->known, races->group->thread_count);
    }
    if (step->message.unit != SIM_UNIT_SLM)
        return true;

    uint32_t number = ++state->known[judge->thread->index].issued;
    bool is_fence = step->message.kind == SIM_MESSAGE_FENCE;
    if (instruction->swsb.token_use == SIM_TOKEN_SET && (is_fence || step->dst_registers)) {
        state->tokens |= 1U << instruction->swsb.token % TOKENS;
        state->on_completion[instruction->swsb.token % TOKENS] =
            (Progress){number, number, is_fence ? number : 0};
    }
    return is_fence || access_slm(races, judge, step, number);
}
