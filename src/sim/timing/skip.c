#include "sim/timing/skip.h"

#include "sim/timing/vector.h"

enum {
    MAX_DEPTH = 16,
    OUTCOMES = 64, /* remembered for each loop */
    MAX_PERIOD = 32,
    HISTORY = 128, /* passes: more than three periods */
    MAX_LEAPING_WORDS = 64,
    PASSES_BETWEEN_LEAPS = 16,
    FIRST_REACH = 1024,
    MAX_STEPS = 1 << 26, /* for one launch */
    MAX_POLLS = 1 << 16
};

typedef struct Outcome {
    bool known, leaves;
    LoopRest rest;
    uint32_t *before, *after; /* the loop's words; its changed words */
} Outcome;

typedef struct LoopMemory {
    Outcome outcomes[OUTCOMES];
    uint32_t words[];
} LoopMemory;

/* A copy of a thread that runs ahead, and its changed words at the start of its latest passes. */
typedef struct Probe {
    SimThread thread, trial;
    uint32_t states[HISTORY][MAX_LEAPING_WORDS];
    double work[HISTORY];
    uint32_t passes; /* since the last leap */
} Probe;

struct LoopSkipper {
    const TimedKernel *timed;
    SimReport *report;
    Probe *probes[MAX_DEPTH];
    unsigned depth;
    uint64_t steps;
    SimStep step;
    LoopMemory *memories[]; /* by loop */
};

LoopSkipper *skipper_create(const TimedKernel *timed, SimReport *report)
{
    LoopSkipper *skipper = calloc(1, sizeof *skipper + timed->slice.loop_count * sizeof(LoopMemory *));
    if (skipper) {
        skipper->timed = timed;
        skipper->report = report;
    }
    return skipper;
}

void skipper_destroy(LoopSkipper *skipper)
{
    if (!skipper)
        return;
    for (unsigned i = 0; i < MAX_DEPTH; i++)
        free(skipper->probes[i]);
    for (uint32_t i = 0; i < skipper->timed->slice.loop_count; i++)
        free(skipper->memories[i]);
    free(skipper);
}

static uint32_t read_word(const SimThread *thread, const StateWord *word)
{
    uint32_t value;
    memcpy(&value, thread->registers + word->at, sizeof value);
    return value & word->mask;
}

static void write_word(SimThread *thread, const StateWord *word, uint32_t value)
{
    value = read_word(thread, &(StateWord){.at = word->at, .mask = ~word->mask}) | (value & word->mask);
    memcpy(thread->registers + word->at, &value, sizeof value);
}

static void write_changed_words(SimThread *thread, const Loop *loop, const uint32_t *values)
{
    for (uint32_t i = 0; i < loop->changed_count; i++)
        write_word(thread, &loop->words[i], values[i]);
}

void save_cursors(const SimThread *thread, const Loop *loop, uint32_t *values)
{
    for (uint32_t i = 0; i < loop->cursor_count; i++)
        values[i] = read_word(thread, &loop->cursors[i]);
}

void stride_cursors(SimThread *thread, const Loop *loop, uint32_t *values, int64_t times)
{
    for (uint32_t i = 0, count; i < loop->cursor_count; i += count) {
        count = i + 1 < loop->cursor_count && loop->cursors[i + 1].takes_carry ? 2 : 1;
        uint64_t before = 0, now = 0;
        for (uint32_t half = 0; half < count; half++) {
            before |= (uint64_t)values[i + half] << 32 * half;
            now |= (uint64_t)read_word(thread, &loop->cursors[i + half]) << 32 * half;
        }
        uint64_t move = (now - before) * (uint64_t)times;
        for (uint32_t half = 0; half < count; half++) {
            values[i + half] = (uint32_t)((before + move) >> 32 * half);
            write_word(thread, &loop->cursors[i + half], (uint32_t)((now + move) >> 32 * half));
        }
    }
}

/* Copies out the first `count` words, and says whether `values` held them already. */
static bool save_words(const SimThread *thread, const Loop *loop, uint32_t count, uint32_t *values)
{
    bool same = true;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t value = read_word(thread, &loop->words[i]);
        same &= values[i] == value;
        values[i] = value;
    }
    return same;
}

/* How many strides a word can take and not pass `bound`, modulo its size. */
static uint32_t strides_before(uint32_t value, uint32_t stride, uint32_t bound, uint32_t mask)
{
    uint32_t backward = -stride & mask;
    return backward < stride ? ((value - bound) & mask) / backward : ((bound - value) & mask) / stride;
}

/* A comparison changes its answer only when a counter meets zero, the sign bit, one of the loop's other words
 * or an immediate. So the path repeats for this many strides. */
static uint32_t safe_strides(const LoopSkipper *skipper, const Loop *loop, const SimThread *thread,
                             const uint32_t *values, const uint32_t *strides)
{
    const TimedKernel *timed = skipper->timed;
    uint32_t limit = UINT32_MAX;
    for (uint32_t i = 0; i < loop->changed_count; i++) {
        uint32_t mask = loop->words[i].mask, stride = strides[i] & mask;
        if (stride == 0)
            continue;
        unsigned shift = (unsigned)__builtin_ctz(mask);
        uint32_t bounds[2 + 2 * MAX_LEAPING_WORDS] = {0, mask & ~(mask >> 1)};
        uint32_t count = 2;
        for (uint32_t j = 0; j < loop->word_count; j++)
            if (j >= loop->changed_count || strides[j] == 0)
                bounds[count++] = read_word(thread, &loop->words[j]) >> __builtin_ctz(loop->words[j].mask)
                                                                            << shift;
        for (uint32_t at = timed->slice.next_control[loop->head];
             at <= loop->tail && count < sizeof bounds / sizeof *bounds;
             at = timed->slice.next_control[at + 1])
            if (timed->kernel->instructions[at].opcode == SIM_OP_CMP &&
                timed->kernel->instructions[at].src[1].file == SIM_FILE_IMMEDIATE)
                bounds[count++] = (uint32_t)timed->kernel->instructions[at].src[1].immediate << shift;
        for (uint32_t j = 0; j < count; j++) {
            uint32_t room = strides_before(values[i], stride, bounds[j], mask);
            limit = room < limit ? room : limit;
        }
    }
    /* The margin covers a counter that is compared a few steps ahead. */
    return limit == UINT32_MAX || limit < 8 ? 0 : limit - 2 - limit / 8;
}

static const uint32_t *state_before(const Probe *probe, uint32_t passes)
{
    return probe->states[(probe->passes - 1 - passes) % HISTORY];
}

/* Whether every changed word has moved by the same stride in each of the last three periods. */
static bool find_strides(const Probe *probe, const Loop *loop, uint32_t period, uint32_t *strides)
{
    for (uint32_t i = 0; i < loop->changed_count; i++) {
        strides[i] = state_before(probe, 0)[i] - state_before(probe, period)[i];
        for (uint32_t back = 1; back <= 2 * period; back++)
            if (state_before(probe, back)[i] - state_before(probe, back + period)[i] != strides[i])
                return false;
    }
    return true;
}

static bool is_endless(const LoopSkipper *skipper, const SimThread *thread, const Loop *loop)
{
    const SimKernel *kernel = skipper->timed->kernel;
    return sim_report(skipper->report, kernel, thread, &kernel->instructions[loop->tail], "endless-loop",
                      "the timing model finds no end to this loop");
}

typedef enum PassEnd { PASS_REPEATS, PASS_LEAVES, PASS_FAILS } PassEnd;

static PassEnd run_pass(LoopSkipper *skipper, SimThread *thread, const Loop *loop, double *work)
{
    const TimedKernel *timed = skipper->timed;
    for (int calls = 0; calls > 0 || loop_holds(loop, thread->next);) {
        uint32_t index = timed->slice.next_control[thread->next];
        if (index == timed->kernel->instruction_count || timed->kernel->instructions[index].end_of_thread)
            break;
        const SimInstruction *instruction = &timed->kernel->instructions[index];
        if (++skipper->steps > MAX_STEPS) {
            is_endless(skipper, thread, loop);
            return PASS_FAILS;
        }
        *work += timed->work_before[index + 1] - timed->work_before[thread->next];
        thread->next = index;
        thread->back_edges = 0;
        if (sim_step(thread, false, &skipper->step) == SIM_FAULTED) {
            if (instruction->form != SIM_FORM_SEND)
                return PASS_FAILS;
            thread->next = index + 1;
        }
        calls += is_call(instruction) - (instruction->opcode == SIM_OP_RET);
        if (thread->next > index)
            continue;
        if (thread->next == loop->head)
            return PASS_REPEATS;
        uint32_t inner = timed->slice.loop_at[thread->next];
        if (inner != NO_LOOP && (calls > 0 || thread->next > loop->head) && skipper->depth < MAX_DEPTH &&
            !skip_loop(skipper, thread, &timed->slice.loops[inner], work))
            return PASS_FAILS;
    }
    return PASS_LEAVES;
}

/* Whether one more period takes the changed words from `values` on by `strides`. */
static bool repeats_from(LoopSkipper *skipper, SimThread *thread, const Loop *loop, uint32_t period,
                         uint32_t *values, const uint32_t *strides)
{
    double work = 0;
    write_changed_words(thread, loop, values);
    for (uint32_t pass = 0; pass < period; pass++)
        if (run_pass(skipper, thread, loop, &work) != PASS_REPEATS)
            return false;
    for (uint32_t i = 0; i < loop->changed_count; i++)
        values[i] = (values[i] + strides[i]) & loop->words[i].mask;
    return save_words(thread, loop, loop->changed_count, values);
}

/* Moves counters that step evenly over many passes at once, and adds them to `rest`. A loop may
 * compare something derived from a counter, so the landing is tried first. */
static void leap(LoopSkipper *skipper, Probe *probe, const Loop *loop, LoopRest *rest)
{
    uint32_t strides[MAX_LEAPING_WORDS], values[MAX_LEAPING_WORDS];
    const uint32_t *now = state_before(probe, 0);
    for (uint32_t period = 1; period <= MAX_PERIOD && 3 * period < probe->passes; period++) {
        if (!find_strides(probe, loop, period, strides))
            continue;
        uint32_t count = safe_strides(skipper, loop, &probe->thread, now, strides);
        /* Growing by steps keeps a derived value from wrapping round into range again. */
        count = (uint32_t)smaller(count, larger(FIRST_REACH, rest->passes / period / 4));
        for (; count > 1; count /= 2) {
            for (uint32_t i = 0; i < loop->changed_count; i++)
                values[i] = now[i] + (count - 1) * strides[i];
            probe->trial = probe->thread;
            if (!repeats_from(skipper, &probe->trial, loop, period, values, strides))
                continue;
            write_changed_words(&probe->thread, loop, values);
            uint32_t last = probe->passes - 1;
            probe->passes = 0;
            rest->passes += (double)count * period;
            rest->work += count * (probe->work[last % HISTORY] - probe->work[(last - period) % HISTORY]);
            return;
        }
    }
}

static bool run_ahead(LoopSkipper *skipper, Probe *probe, const Loop *loop, Outcome *outcome)
{
    bool can_leap = loop->word_count <= MAX_LEAPING_WORDS;
    LoopRest rest = outcome->rest = (LoopRest){0};
    outcome->leaves = false;
    probe->passes = 0;
    save_words(&probe->thread, loop, loop->changed_count, outcome->after);
    for (uint32_t passes = 0;; passes++) {
        uint32_t active = probe->thread.active_mask;
        PassEnd end = run_pass(skipper, &probe->thread, loop, &rest.work);
        if (end != PASS_REPEATS)
            return end == PASS_LEAVES;
        bool stuck = save_words(&probe->thread, loop, loop->changed_count, outcome->after) &&
                     active == probe->thread.active_mask;
        if ((loop->polls || skipper->timed->slice.may_lack) && (stuck || passes > MAX_POLLS)) {
            outcome->leaves = true;
            return true;
        }
        if (stuck)
            return is_endless(skipper, &probe->thread, loop);
        rest.passes++;
        if (can_leap) {
            memcpy(probe->states[probe->passes % HISTORY], outcome->after,
                   loop->changed_count * sizeof(uint32_t));
            probe->work[probe->passes++ % HISTORY] = rest.work;
            if (probe->passes % PASSES_BETWEEN_LEAPS == 0) {
                leap(skipper, probe, loop, &rest);
                save_words(&probe->thread, loop, loop->changed_count, outcome->after);
            }
        }
        outcome->rest = rest;
    }
}

static Outcome *outcome_slot(LoopSkipper *skipper, const SimThread *thread, const Loop *loop)
{
    LoopMemory **memory = &skipper->memories[loop - skipper->timed->slice.loops];
    if (!*memory) {
        size_t words = loop->word_count + loop->changed_count;
        *memory = calloc(1, sizeof **memory + OUTCOMES * words * sizeof(uint32_t));
        if (!*memory)
            return NULL;
        for (size_t i = 0; i < OUTCOMES; i++) {
            (*memory)->outcomes[i].before = (*memory)->words + i * words;
            (*memory)->outcomes[i].after = (*memory)->words + i * words + loop->word_count;
        }
    }
    uint64_t hash = 0;
    for (uint32_t i = 0; i < loop->word_count; i++)
        hash = (hash + read_word(thread, &loop->words[i])) * 0x9E3779B97F4A7C15;
    return &(*memory)->outcomes[(hash >> 48) % OUTCOMES];
}

/* NULL comes with a report. */
static const Outcome *find_outcome(LoopSkipper *skipper, const SimThread *thread, const Loop *loop)
{
    Probe **probe = &skipper->probes[skipper->depth];
    if (!*probe)
        *probe = aligned_alloc(alignof(Probe), sizeof **probe);
    Outcome *outcome = outcome_slot(skipper, thread, loop);
    if (!*probe || !outcome) {
        no_memory(skipper->report, skipper->timed->kernel);
        return NULL;
    }
    if (!save_words(thread, loop, loop->word_count, outcome->before) || !outcome->known) {
        (*probe)->thread = *thread;
        skipper->depth++;
        outcome->known = run_ahead(skipper, *probe, loop, outcome);
        skipper->depth--;
    }
    return outcome->known ? outcome : NULL;
}

bool measure_loop(LoopSkipper *skipper, const SimThread *thread, const Loop *loop, LoopRest *rest)
{
    const Outcome *outcome = find_outcome(skipper, thread, loop);
    if (outcome)
        *rest = outcome->rest;
    return outcome != NULL;
}

bool skip_loop(LoopSkipper *skipper, SimThread *thread, const Loop *loop, double *work)
{
    const Outcome *outcome = find_outcome(skipper, thread, loop);
    if (!outcome)
        return false;
    write_changed_words(thread, loop, outcome->after);
    *work += outcome->rest.work;
    if (outcome->leaves)
        thread->next = loop->exit;
    return true;
}
