#include "emit/scoreboard.h"

#include <string.h>

#include "emit/legalise.h"

enum {
    FLAG_REGISTER = MAX_REGISTERS,
    ACCUMULATOR_REGISTER,
    UNWRITTEN_REGISTER = ACCUMULATOR_REGISTER + 2,
    TRACKED_REGISTERS,
    WHOLE_PATTERN = 0xFF,
    LONGEST_REACH = 18
};

/* An instruction further back in its pipe than this has finished. */
static const int reaches[QUEUE_COUNT] = {
    [QUEUE_INTEGER] = 10, [QUEUE_FLOAT] = 10, [QUEUE_MATH] = LONGEST_REACH};

/* ---- Accesses ---- */

static inline uint8_t byte_pattern(uint32_t offset, int bytes, int pitch)
{
    static const uint8_t repeats[9] = {[2] = 0x55, [4] = 0x11, [8] = 0x01};
    if (pitch <= bytes || pitch > 8 || !repeats[pitch])
        return WHOLE_PATTERN;
    return (uint8_t)(((1U << bytes) - 1) * repeats[pitch] << (offset & (uint32_t)(pitch - 1)));
}

static inline Span make_span(int grf_shift, uint32_t begin, int bytes, uint8_t pattern)
{
    uint32_t end = begin + (uint32_t)bytes;
    return (Span){.begin = (uint16_t)begin,
                  .end = (uint16_t)end,
                  .first_register = (uint16_t)(begin >> grf_shift),
                  .last_register = (uint16_t)((end - 1) >> grf_shift),
                  .pattern = pattern};
}

static inline bool is_tracked(const Operand *operand)
{
    return operand->file == FILE_GRF || operand->file == FILE_FLAG || operand->file == FILE_ACCUMULATOR;
}

static inline Span operand_span(int grf_shift, const Operand *operand, int count)
{
    int bytes = type_bytes(operand->type), pitch = operand->stride * bytes;
    uint32_t begin = operand->offset;
    if (operand->file != FILE_GRF)
        begin += (uint32_t)(operand->file == FILE_FLAG ? FLAG_REGISTER : ACCUMULATOR_REGISTER) << grf_shift;
    return make_span(grf_shift, begin, (count - 1) * pitch + bytes, byte_pattern(begin, bytes, pitch));
}

static Span whole_words(Span span)
{
    span.begin &= (uint16_t)~1U;
    span.end += span.end & 1;
    span.pattern |= (uint8_t)((span.pattern & 0x55) << 1 | (span.pattern & 0xAA) >> 1);
    return span;
}

static void find_block_accesses(const Target *target, const Instruction *instruction, Accesses *accesses)
{
    int grf_shift = __builtin_ctz((unsigned)target->grf_bytes);
    for (int slot = -1; slot < source_count(instruction->opcode); slot++) {
        const Operand *operand = operand_in(instruction, slot);
        if (operand->file != FILE_GRF)
            continue;
        Span span =
            make_span(grf_shift, operand->offset, footprint(target, instruction, slot), WHOLE_PATTERN);
        *(slot < 0 ? &accesses->writes[accesses->write_count++] : &accesses->reads[accesses->read_count++]) =
            span;
    }
}

/* The hardware itself makes a predicate wait for its flag, so predicates are not reads. */
void find_accesses(const Target *target, const Instruction *instruction, Accesses *accesses)
{
    Opcode opcode = instruction->opcode;
    accesses->queue = QUEUE_NONE;
    if (opcode == OP_SEND || opcode == OP_DPAS)
        find_block_accesses(target, instruction, accesses);
    if (opcode < OP_MOV || opcode > OP_RSQRT)
        return;
    int grf_shift = __builtin_ctz((unsigned)target->grf_bytes), count = instruction->mode.lanes;
    int reads = 0, writes = 0;
    accesses->queue = takes_token(target, opcode)            ? QUEUE_NONE
                      : opcode >= OP_INV                     ? QUEUE_MATH
                      : type_is_float(instruction->dst.type) ? QUEUE_FLOAT
                                                             : QUEUE_INTEGER;
    for (int slot = 0; slot < 3; slot++)
        if (is_tracked(&instruction->src[slot]))
            accesses->reads[reads++] = operand_span(grf_shift, &instruction->src[slot], count);
    if (is_tracked(&instruction->dst)) {
        Span span = operand_span(grf_shift, &instruction->dst, count);
        /* Writing a byte reads and rewrites its word. */
        if (type_bytes(instruction->dst.type) == 1 &&
            (instruction->dst.stride > 1 || (span.begin | span.end) & 1))
            accesses->reads[reads++] = span = whole_words(span);
        accesses->writes[writes++] = span;
    }
    if (writes_flag(instruction)) {
        uint32_t begin = ((uint32_t)FLAG_REGISTER << grf_shift) + 2U * instruction->mode.flag;
        accesses->writes[writes++] = make_span(grf_shift, begin, count > FLAG_LANES ? 4 : 2, WHOLE_PATTERN);
    }
    if (enables_accumulator(target, opcode))
        accesses->writes[writes++] = make_span(grf_shift, (uint32_t)ACCUMULATOR_REGISTER << grf_shift,
                                               target->grf_bytes, WHOLE_PATTERN);
    accesses->is_plain =
        accesses->queue != QUEUE_NONE && writes == 1 && reads <= 3 && !touches_control_register(instruction);
    for (int slot = reads; slot < 3; slot++)
        accesses->reads[slot].first_register = accesses->reads[slot].last_register = UNWRITTEN_REGISTER;
    accesses->read_count = (uint8_t)reads;
    accesses->write_count = (uint8_t)writes;
}

bool spans_overlap(Span a, Span b)
{
    return a.begin < b.end && b.begin < a.end && (a.pattern & b.pattern);
}

/* ---- The scoreboard ---- */

/* In a scoreboard `time` is the pipe's clock at issue. In a junction it is the distance back. */
typedef struct Issued {
    int instruction, time;
} Issued;

/* Oldest first. After paths meet, several instructions may share a time. */
typedef struct IssuedList {
    Issued *items;
    int count, capacity;
} IssuedList;

/* The same facts both ways round: by register to look up, by token to erase. */
typedef struct TokenUses {
    uint32_t by_register[TRACKED_REGISTERS];
    RegisterSet by_token[MAX_TOKENS];
} TokenUses;

typedef struct TokenState {
    TokenSets sets;
    TokenUses reads, writes;
} TokenState;

struct Scoreboard {
    Job *job;
    const Accesses *accesses;
    TokenState tokens;
    IssuedList issued[QUEUE_COUNT];
    int clock[QUEUE_COUNT];
    int finished[QUEUE_COUNT]; /* all that issued up to this time is done */
    /* When each pipe last touched a register: most instructions need look no further. */
    int last_read[QUEUE_COUNT][TRACKED_REGISTERS], last_write[QUEUE_COUNT][TRACKED_REGISTERS];
};

struct Junction {
    bool reached;
    TokenState tokens;
    IssuedList issued[QUEUE_COUNT];
};

Scoreboard *new_scoreboard(Job *job, const Accesses *accesses)
{
    Scoreboard *board = JOB_NEW(job, Scoreboard, 1);
    board->job = job;
    board->accesses = accesses;
    return board;
}

const TokenSets *tokens_in_flight(const Scoreboard *board)
{
    return &board->tokens.sets;
}

static inline bool touched_since(const int *times, const Span *spans, int count, int time)
{
    for (const Span *span = spans; span < spans + count; span++)
        for (int number = span->first_register; number <= span->last_register; number++)
            if (times[number] > time)
                return true;
    return false;
}

static bool any_overlap(const Span *spans, int count, Span other)
{
    for (int index = 0; index < count; index++)
        if (spans_overlap(spans[index], other))
            return true;
    return false;
}

/* Within a pipe, only reading a general register after a write to it is a hazard. */
static bool depends_on(const Accesses *later, const Accesses *earlier)
{
    bool same_pipe = later->queue == earlier->queue;
    for (int index = 0; index < earlier->write_count; index++) {
        Span written = earlier->writes[index];
        if (same_pipe && written.first_register >= MAX_REGISTERS)
            continue;
        if (any_overlap(later->reads, later->read_count, written) ||
            (!same_pipe && any_overlap(later->writes, later->write_count, written)))
            return true;
    }
    for (int index = 0; !same_pipe && index < later->write_count; index++)
        if (any_overlap(earlier->reads, earlier->read_count, later->writes[index]))
            return true;
    return false;
}

static inline int distance_to_hazard(const Scoreboard *board, const Accesses *accesses, int queue)
{
    int finished = board->finished[queue];
    if (finished == board->clock[queue])
        return 0;
    const int *last_write = board->last_write[queue];
    if (!touched_since(last_write, accesses->reads, accesses->read_count, finished) &&
        (accesses->queue == queue ||
         (!touched_since(last_write, accesses->writes, accesses->write_count, finished) &&
          !touched_since(board->last_read[queue], accesses->writes, accesses->write_count, finished))))
        return 0;
    const IssuedList *list = &board->issued[queue];
    for (int index = list->count - 1; index >= 0 && list->items[index].time > finished; index--)
        if (depends_on(accesses, &board->accesses[list->items[index].instruction]))
            return board->clock[queue] + 1 - list->items[index].time;
    return 0;
}

static inline uint32_t tokens_using(const TokenUses *uses, const Span *spans, int count)
{
    uint32_t tokens = 0;
    for (const Span *span = spans; span < spans + count; span++)
        for (int number = span->first_register; number <= span->last_register; number++)
            tokens |= uses->by_register[number];
    return tokens;
}

Waits find_waits(const Scoreboard *board, int instruction)
{
    const Accesses *accesses = &board->accesses[instruction];
    const TokenState *tokens = &board->tokens;
    Waits waits = {0};
    if (tokens->sets.running) {
        waits.results = tokens_using(&tokens->writes, accesses->reads, accesses->read_count) |
                        tokens_using(&tokens->writes, accesses->writes, accesses->write_count);
        waits.sources = tokens_using(&tokens->reads, accesses->writes, accesses->write_count);
    }
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        waits.distances[queue] = (uint8_t)distance_to_hazard(board, accesses, queue);
    return waits;
}

static void erase_uses(TokenUses *uses, uint32_t tokens)
{
    for (uint32_t rest = tokens; rest; rest &= rest - 1) {
        RegisterSet *set = &uses->by_token[__builtin_ctz(rest)];
        for (int word = 0; word < REGISTER_SET_WORDS; word++)
            for (uint64_t bits = set->words[word]; bits; bits &= bits - 1)
                uses->by_register[64 * word + __builtin_ctzll(bits)] &= ~tokens;
        *set = (RegisterSet){{0}};
    }
}

void retire_tokens(Scoreboard *board, uint32_t sources, uint32_t results)
{
    TokenSets *sets = &board->tokens.sets;
    erase_uses(&board->tokens.reads, (sources | results) & sets->reading);
    erase_uses(&board->tokens.writes, results & sets->running);
    sets->reading &= ~(sources | results);
    sets->running &= ~results;
    sets->sends &= ~results;
    sets->slm_loads &= ~results;
    sets->fences &= ~results;
}

void retire_distance(Scoreboard *board, Queue queue, int distance)
{
    int time = board->clock[queue] + 1 - distance;
    if (time > board->finished[queue])
        board->finished[queue] = time;
}

static inline void stamp(int *times, const Span *spans, int count, int time)
{
    /* An in-order instruction's operand lies in one register or two. */
    for (const Span *span = spans; span < spans + count; span++)
        times[span->first_register] = times[span->last_register] = time;
}

static void make_room(Job *job, IssuedList *list, int finished)
{
    int done = 0;
    while (done < list->count && list->items[done].time <= finished)
        done++;
    if (done > list->count / 2) {
        list->count -= done;
        memmove(list->items, list->items + done, sizeof(Issued) * (size_t)list->count);
    } else {
        list->items = job_grow(job, list->items, sizeof(Issued), &list->capacity);
    }
}

static inline void list_issued(Scoreboard *board, int queue, int instruction, int time)
{
    IssuedList *list = &board->issued[queue];
    if (list->count == list->capacity)
        make_room(board->job, list, board->finished[queue]);
    list->items[list->count++] = (Issued){instruction, time};
}

static inline void record(Scoreboard *board, int queue, int instruction, int time)
{
    const Accesses *accesses = &board->accesses[instruction];
    list_issued(board, queue, instruction, time);
    stamp(board->last_read[queue], accesses->reads, accesses->read_count, time);
    stamp(board->last_write[queue], accesses->writes, accesses->write_count, time);
}

void issue_in_order(Scoreboard *board, int instruction)
{
    Queue queue = board->accesses[instruction].queue;
    record(board, (int)queue, instruction, ++board->clock[queue]);
    retire_distance(board, queue, reaches[queue] + 1);
}

static inline bool is_after(const int *times, const Span *span, int time)
{
    return times[span->first_register] > time || times[span->last_register] > time;
}

static inline uint32_t users_of(const TokenUses *uses, const Span *span)
{
    return uses->by_register[span->first_register] | uses->by_register[span->last_register];
}

bool issue_if_unhindered(Scoreboard *board, int instruction)
{
    const Accesses *accesses = &board->accesses[instruction];
    const Span *reads = accesses->reads, *write = accesses->writes;
    const TokenUses *filling = &board->tokens.writes;
    int own = accesses->queue;
    if (!accesses->is_plain || users_of(filling, &reads[0]) | users_of(filling, &reads[1]) |
                                   users_of(filling, &reads[2]) | users_of(filling, write) |
                                   users_of(&board->tokens.reads, write))
        return false;
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        const int *written = board->last_write[queue];
        int finished = board->finished[queue];
        if (finished == board->clock[queue])
            continue;
        if (is_after(written, &reads[0], finished) || is_after(written, &reads[1], finished) ||
            is_after(written, &reads[2], finished) ||
            (queue != own &&
             (is_after(written, write, finished) || is_after(board->last_read[queue], write, finished))))
            return false;
    }
    int time = ++board->clock[own];
    stamp(board->last_read[own], &reads[0], 1, time);
    stamp(board->last_read[own], &reads[1], 1, time);
    stamp(board->last_read[own], &reads[2], 1, time);
    stamp(board->last_write[own], write, 1, time);
    list_issued(board, own, instruction, time);
    retire_distance(board, (Queue)own, reaches[own] + 1);
    return true;
}

static void add_uses(TokenUses *uses, const Span *spans, int count, int token)
{
    for (const Span *span = spans; span < spans + count; span++) {
        set_registers(&uses->by_token[token], span->first_register,
                      span->last_register - span->first_register + 1, true);
        for (int number = span->first_register; number <= span->last_register; number++)
            uses->by_register[number] |= 1U << token;
    }
}

void issue_with_token(Scoreboard *board, int index, const Instruction *instruction, int token)
{
    const Accesses *accesses = &board->accesses[index];
    TokenSets *sets = &board->tokens.sets;
    uint32_t bit = 1U << token;
    add_uses(&board->tokens.reads, accesses->reads, accesses->read_count, token);
    add_uses(&board->tokens.writes, accesses->writes, accesses->write_count, token);
    sets->running |= bit;
    sets->reading |= bit;
    if (instruction->opcode != OP_SEND)
        return;
    sets->sends |= bit;
    if (instruction->message.kind == MESSAGE_LOAD && instruction->message.space == SPACE_SLM)
        sets->slm_loads |= bit;
    if (instruction->message.kind == MESSAGE_FENCE)
        sets->fences |= bit;
}

/* ---- Junctions ---- */

Junction *new_junction(Job *job)
{
    return JOB_NEW(job, Junction, 1);
}

void clear_junction(Junction *junction)
{
    junction->reached = false;
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        junction->issued[queue].count = 0;
}

static bool unite(uint32_t *into, uint32_t from)
{
    bool gained = from & ~*into;
    *into |= from;
    return gained;
}

static bool unite_uses(TokenUses *into, const TokenUses *from, uint32_t tokens)
{
    bool gained = false;
    for (; tokens; tokens &= tokens - 1) {
        int token = __builtin_ctz(tokens);
        for (int word = 0; word < REGISTER_SET_WORDS; word++) {
            uint64_t bits = from->by_token[token].words[word] & ~into->by_token[token].words[word];
            into->by_token[token].words[word] |= bits;
            gained |= bits != 0;
            for (; bits; bits &= bits - 1)
                into->by_register[64 * word + __builtin_ctzll(bits)] |= 1U << token;
        }
    }
    return gained;
}

static bool unite_tokens(TokenState *into, const TokenState *from)
{
    bool gained = unite_uses(&into->reads, &from->reads, from->sets.reading);
    gained |= unite_uses(&into->writes, &from->writes, from->sets.running);
    gained |= unite(&into->sets.running, from->sets.running);
    gained |= unite(&into->sets.reading, from->sets.reading);
    gained |= unite(&into->sets.sends, from->sets.sends);
    gained |= unite(&into->sets.slm_loads, from->sets.slm_loads);
    gained |= unite(&into->sets.fences, from->sets.fences);
    return gained;
}

/* An instruction counts as being as near as it is on any path. */
static bool bring_nearer(Job *job, IssuedList *list, int instruction, int distance)
{
    int index = 0;
    while (index < list->count && list->items[index].instruction != instruction)
        index++;
    if (index < list->count && list->items[index].time <= distance)
        return false;
    if (index == list->count) {
        if (list->count == list->capacity)
            list->items = job_grow(job, list->items, sizeof(Issued), &list->capacity);
        list->count++;
        for (; index > 0 && list->items[index - 1].time < distance; index--)
            list->items[index] = list->items[index - 1];
    } else {
        for (; index + 1 < list->count && list->items[index + 1].time > distance; index++)
            list->items[index] = list->items[index + 1];
    }
    list->items[index] = (Issued){instruction, distance};
    return true;
}

bool arrive_at(Junction *junction, const Scoreboard *board)
{
    bool gained = !junction->reached;
    if (junction->reached)
        gained = unite_tokens(&junction->tokens, &board->tokens);
    else
        junction->tokens = board->tokens;
    junction->reached = true;
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        const IssuedList *list = &board->issued[queue];
        int first = list->count;
        while (first > 0 && list->items[first - 1].time > board->finished[queue])
            first--;
        for (int index = first; index < list->count; index++)
            gained |= bring_nearer(board->job, &junction->issued[queue], list->items[index].instruction,
                                   board->clock[queue] + 1 - list->items[index].time);
    }
    return gained;
}

void leave_from(const Junction *junction, Scoreboard *board)
{
    board->tokens = junction->tokens;
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        const IssuedList *list = &junction->issued[queue];
        /* Moving the clock on makes every older stamp stale. */
        int clock = board->clock[queue] += LONGEST_REACH;
        board->finished[queue] = clock - (list->count ? list->items[0].time : 0);
        board->issued[queue].count = 0;
        for (int index = 0; index < list->count; index++)
            record(board, queue, list->items[index].instruction, clock + 1 - list->items[index].time);
    }
}
