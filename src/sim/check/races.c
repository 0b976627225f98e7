#include "sim/check/races.h"

#include <stdlib.h>
#include <string.h>

enum { TOKENS = 32, BARRIERS = 32, RECENT_LOADS = 1024, USED = SIM_MAX_GRFS };

/* A thread numbers its SLM messages from 1, with a number for each register of a load. These say how far they
 * are known to have got. */
typedef struct Progress {
    uint32_t issued;
    uint32_t answered; /* one that returns data has, so every load up to it has read */
    uint32_t fenced;   /* a fence has returned, so every store up to it is visible */
} Progress;

typedef struct Access {
    uint32_t number; /* 0 for none */
    uint32_t instruction : 23, thread : 7, writes : 1, atomic : 1;
} Access;

typedef struct Cell {
    Access write, reads[2]; /* the reads are the latest by two different threads */
    uint32_t value;
} Cell;

typedef struct Race {
    Access earlier, later;
    uint32_t address;
    bool barrier_between;
} Race;

typedef struct ThreadState {
    Progress known[SIM_MAX_GROUP_THREADS]; /* of each thread, itself included */
    Progress on_completion[TOKENS];
    uint32_t tokens; /* held by SLM messages that return something */
    uint32_t phase;  /* the signals that it has given the work-group's barrier */
    /* A load races only if what it read is used: oneDNN loads whole blocks that overhang a buffer. */
    SimOutline fresh; /* the lines that may have a register with a number in `unused` */
    uint32_t
        unused[SIM_MAX_GRFS]; /* the number under which a register was loaded, until it is next touched */
    Race race_if_used[SIM_MAX_GRFS];
    uint16_t recent[RECENT_LOADS]; /* by number: its register, or USED */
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

static bool report_race(const SimJudge *judge, const Race *race)
{
    const SimInstruction *instructions = judge->kernel->instructions;
    SimJudge of_later = *judge;
    of_later.thread = &judge->thread->group->threads[race->later.thread];
    const char *cause = !race->barrier_between ? "no barrier lies between them"
                        : race->earlier.writes
                            ? "that thread reached the barrier without waiting for an SLM fence"
                            : "that thread reached the barrier without waiting for its load";
    return sim_broken(&of_later, race->barrier_between ? SIM_RULE_SLM_FENCE : SIM_RULE_SLM_RACE,
                      &instructions[race->later.instruction],
                      "%s SLM byte %u, which thread %u %s at %s, and %s",
                      race->later.writes ? "writes" : "reads", race->address, (unsigned)race->earlier.thread,
                      race->earlier.writes ? "writes" : "reads",
                      sim_cite(&instructions[race->earlier.instruction]).text, cause);
}

static bool touch_registers(ThreadState *state, const SimJudge *judge, const SimSpan *span, bool reads)
{
    uint32_t grf_bytes = judge->kernel->gpu->grf_bytes;
    for (uint32_t reg = span->begin / grf_bytes; reg * grf_bytes < span->end && reg < SIM_MAX_GRFS; reg++) {
        uint32_t number = state->unused[reg];
        if (!number)
            continue;
        state->unused[reg] = 0;
        if (reads && state->known[judge->thread->index].issued - number < RECENT_LOADS)
            state->recent[number % RECENT_LOADS] = USED;
        if (reads && state->race_if_used[reg].later.number)
            return report_race(judge, &state->race_if_used[reg]);
        if (grf_bytes == 64)
            state->fresh.bits[reg / 64] &= ~(UINT64_C(1) << reg % 64);
    }
    return true;
}

bool sim_races_follow(SimRaces *races, const SimJudge *judge, const SimInstruction *instruction,
                      const SimFootprint *footprint)
{
    ThreadState *state = &races->threads[judge->thread->index];
    uint32_t done = state->tokens & sim_completed_tokens(instruction);
    state->tokens &= ~done;
    for (; done; done &= done - 1)
        learn(&state->known[judge->thread->index], &state->on_completion[__builtin_ctz(done)], 1);

    for (unsigned i = 0; i < SIM_READ_COUNT && sim_outlines_meet(&state->fresh, &footprint->read_outline);
         i++)
        if (!touch_registers(state, judge, &footprint->reads[i], true))
            return false;
    return !sim_outlines_meet(&state->fresh, &footprint->write_outline) ||
           touch_registers(state, judge, &footprint->writes[SIM_WRITE_DST], false);
}

static bool check_pair(SimRaces *races, const SimJudge *judge, uint32_t address, Access earlier, Access later)
{
    const Progress *known = &races->threads[later.thread].known[earlier.thread];
    if (earlier.number <= (earlier.writes && !earlier.atomic ? known->fenced : known->answered) ||
        earlier.thread == later.thread || (earlier.atomic && later.atomic))
        return true;
    Race race = {earlier, later, address, earlier.number <= known->issued};
    Access load = earlier.writes ? later : earlier;
    ThreadState *loader = &races->threads[load.thread];
    uint32_t reg = loader->recent[load.number % RECENT_LOADS];
    bool forgotten = loader->known[load.thread].issued - load.number >= RECENT_LOADS;
    if (load.writes || forgotten || reg == USED || judge->fails_up_to == SIM_SEVERITY_AUDIT)
        return report_race(judge, &race);
    if (loader->unused[reg] == load.number && loader->race_if_used[reg].later.number == 0)
        loader->race_if_used[reg] = race;
    return true;
}

static bool touch(SimRaces *races, const SimJudge *judge, uint32_t address, Access access)
{
    Cell *cell = &races->cells[races->granule == 4 ? address / 4 : address];
    if (!access.writes) {
        if (cell->reads[0].thread != access.thread)
            cell->reads[1] = cell->reads[0];
        cell->reads[0] = access;
        return check_pair(races, judge, address, cell->write, access);
    }
    uint32_t value = 0;
    memcpy(&value, races->group->slm + address, races->granule);
    /* Storing what is already there changes nothing, in whichever order. */
    if ((cell->write.number == 0 || value != cell->value) &&
        !(check_pair(races, judge, address, cell->write, access) &&
          check_pair(races, judge, address, cell->reads[0], access) &&
          check_pair(races, judge, address, cell->reads[1], access)))
        return false;
    cell->write = access;
    cell->value = value;
    return true;
}

static bool access_slm(SimRaces *races, const SimJudge *judge, const SimStep *step, uint32_t first_number)
{
    const SimMessage *message = &step->message;
    Access access = {first_number, step->index & 0x7FFFFF, judge->thread->index & 0x7F,
                     message->kind != SIM_MESSAGE_LOAD, message->kind == SIM_MESSAGE_ATOMIC};
    uint32_t grf_bytes = judge->kernel->gpu->grf_bytes, size = message->element_bytes;
    uint32_t stride = message->transposed ? size : sim_component_bytes(judge->kernel, step);
    for (uint32_t lanes = step->lanes; lanes; lanes &= lanes - 1) {
        uint32_t lane = (uint32_t)__builtin_ctz(lanes), in_registers = lane * message->register_bytes;
        for (uint32_t at = 0, element = 0; at < step->access_bytes; at += size, element++) {
            if (message->component_mask && !(message->component_mask >> element & 1))
                continue;
            if (!access.writes)
                access.number = first_number + (in_registers >> __builtin_ctz(grf_bytes));
            in_registers += stride;
            for (uint32_t byte = 0; byte < size; byte += races->granule)
                if (!touch(races, judge, (uint32_t)step->addresses[lane] + at + byte, access))
                    return false;
        }
    }
    return true;
}

static void note_loaded_registers(ThreadState *state, const SimJudge *judge, const SimStep *step,
                                  uint32_t first_number)
{
    uint32_t grf_bytes = judge->kernel->gpu->grf_bytes, first = step->instruction->dst.reg;
    for (uint32_t i = 0; i < step->dst_registers; i++) {
        state->unused[first + i] = first_number + i;
        state->race_if_used[first + i].later.number = 0;
        state->recent[(first_number + i) % RECENT_LOADS] = (uint16_t)(first + i);
    }
    sim_outline_add(&state->fresh, first * grf_bytes, (first + step->dst_registers) * grf_bytes);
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

    uint32_t *issued = &state->known[judge->thread->index].issued, first_number = *issued + 1;
    uint32_t number = *issued += step->dst_registers ? step->dst_registers : 1;
    bool is_fence = step->message.kind == SIM_MESSAGE_FENCE;
    if (step->message.kind == SIM_MESSAGE_LOAD)
        note_loaded_registers(state, judge, step, first_number);
    if (instruction->swsb.token_use == SIM_TOKEN_SET && (is_fence || step->dst_registers)) {
        state->tokens |= 1U << instruction->swsb.token % TOKENS;
        state->on_completion[instruction->swsb.token % TOKENS] =
            (Progress){number, number, is_fence ? number : 0};
    }
    return is_fence || access_slm(races, judge, step, first_number);
}
