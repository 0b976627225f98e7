#include "sim/check/scoreboard.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NO_TOKEN = 32,   /* in order, or an instruction that nothing can wait for */
    OPEN_MACRO = 33, /* its macro's last member will give it a token */
    MAX_DISTANCE = 7,
    PAYLOAD_QUEUE = 2 /* registers */
};

static const struct {
    char letter;
    uint8_t depth; /* an instruction this far back has left the pipe */
} pipes[SIM_QUEUE_IN_ORDER_COUNT] = {
    [SIM_QUEUE_INT] = {'I', 11},  [SIM_QUEUE_FLOAT] = {'F', 11}, [SIM_QUEUE_LONG] = {'L', 15},
    [SIM_QUEUE_MATH] = {'M', 19}, [SIM_QUEUE_SCALAR] = {'S', 3},
};

/* The instruction being issued. */
typedef struct Issue {
    SimScoreboard *board;
    const SimJudge *judge;
    const SimFootprint *footprints;
    const SimInstruction *instruction;
    const SimFootprint *footprint;
} Issue;

static bool reserve(SimScoreboard *board, uint32_t count)
{
    if (count <= board->capacity)
        return true;
    SimPending *grown = realloc(board->pending, (2 * (size_t)count + 64) * sizeof *grown);
    if (!grown)
        return false;
    board->pending = grown;
    board->capacity = 2 * count + 64;
    return true;
}

bool sim_scoreboard_load(SimScoreboard *board, const SimPending *pending, uint32_t count)
{
    if (!reserve(board, count + 1))
        return false;
    if (count)
        memcpy(board->pending, pending, count * sizeof *pending);
    board->count = count;
    return true;
}

void sim_scoreboard_free(SimScoreboard *board)
{
    free(board->pending);
    *board = (SimScoreboard){0};
}

static const SimInstruction *instruction_of(const Issue *issue, const SimPending *pending)
{
    return &issue->judge->kernel->instructions[pending->index];
}

static SimQueue queue_of(const Issue *issue, const SimPending *pending)
{
    return issue->footprints[pending->index].queue;
}

static const SimFootprint *footprint_of(const SimFootprint *footprints, const SimPending *pending,
                                        SimFootprint *room)
{
    const SimFootprint *footprint = &footprints[pending->index];
    if (!footprint->depends_on_step)
        return footprint;
    *room = *footprint;
    sim_footprint_extend(room, &pending->extents);
    return room;
}

static void retire(SimPending *pending)
{
    pending->index = SIM_NO_INSTRUCTION;
}

static void sweep(SimScoreboard *board)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < board->count; i++)
        if (board->pending[i].index != SIM_NO_INSTRUCTION)
            board->pending[kept++] = board->pending[i];
    board->count = kept;
}

/* ---- XeHPC's payload queue: .src releases a send's last two registers while they still wait in it. ---- */

static uint32_t payload_registers(const Issue *issue, const SimFootprint *send)
{
    uint32_t bytes = 0;
    for (unsigned i = 0; i < 2; i++)
        bytes += (uint32_t)(send->reads[i].end - send->reads[i].begin);
    return bytes / issue->judge->kernel->gpu->grf_bytes;
}

static bool is_memory_unit(const SimInstruction *send)
{
    return send->send.message.unit != SIM_UNIT_GATEWAY && send->send.message.unit != SIM_UNIT_SPAWNER;
}

static bool share_payload_queue(const SimInstruction *a, const SimInstruction *b)
{
    return a->form == SIM_FORM_SEND && b->form == SIM_FORM_SEND && is_memory_unit(a) == is_memory_unit(b);
}

/* `pushed` registers have entered the queue behind the payload of the send at `position`. */
static void push_payloads(const Issue *issue, uint32_t position, uint32_t pushed)
{
    SimPending *all = issue->board->pending;
    const SimInstruction *send = instruction_of(issue, &all[position]);
    for (uint32_t i = position + 1; i-- > 0;) {
        if (all[i].index == SIM_NO_INSTRUCTION || !share_payload_queue(send, instruction_of(issue, &all[i])))
            continue;
        uint32_t left = pushed < PAYLOAD_QUEUE ? PAYLOAD_QUEUE - pushed : 0;
        if (all[i].queued > left)
            all[i].queued = (uint8_t)left;
        SimFootprint room;
        pushed += payload_registers(issue, footprint_of(issue->footprints, &all[i], &room));
    }
}

static bool reads_any(const SimFootprint *reader, const SimSpan *span)
{
    for (unsigned i = 0; i < SIM_READ_COUNT; i++)
        if (sim_span_overlap(&reader->reads[i], span) != SIM_NO_BYTE)
            return true;
    return false;
}

/* An ALU read of a released payload waits its turn behind the queue, so empties it. */
static void drain_payloads(const Issue *issue)
{
    for (uint32_t i = 0; i < issue->board->count; i++) {
        const SimPending *pending = &issue->board->pending[i];
        if (!pending->queued || pending->unread[0] || pending->unread[1])
            continue;
        SimFootprint room;
        const SimFootprint *send = footprint_of(issue->footprints, pending, &room);
        if (reads_any(issue->footprint, &send->reads[0]) || reads_any(issue->footprint, &send->reads[1]))
            push_payloads(issue, i, PAYLOAD_QUEUE);
    }
}

static bool check_queued_payload(const Issue *issue, const SimPending *pending, const SimFootprint *send)
{
    const SimSpan *dst = &issue->footprint->writes[SIM_WRITE_DST];
    if (share_payload_queue(issue->instruction, instruction_of(issue, pending)))
        return true;
    uint32_t grf_bytes = issue->judge->kernel->gpu->grf_bytes, left = pending->queued;
    /* Its own read of the payload is delay enough, but for a read of the queue's very last register. */
    SimSpan early[2] = {send->reads[0], send->reads[1]}, *last = &early[early[1].end != 0];
    if (left == PAYLOAD_QUEUE && last->end)
        last->end = (uint16_t)(last->end - grf_bytes);
    if (reads_any(issue->footprint, &early[0]) || reads_any(issue->footprint, &early[1]))
        return true;
    for (unsigned source = 2; source-- > 0;) {
        for (uint32_t end = send->reads[source].end; left && end > send->reads[source].begin;
             end -= grf_bytes, left--) {
            SimSpan queued = {.begin = (uint16_t)(end - grf_bytes), .end = (uint16_t)end};
            uint32_t byte = sim_span_overlap(dst, &queued);
            if (byte == SIM_NO_BYTE)
                continue;
            return sim_broken(issue->judge, SIM_RULE_WA_SEND_SOURCE, issue->instruction,
                              "overwrites %s, which $%u.src may have released before %s read it: wait for "
                              "$%u.dst, or read the payload's last two registers first",
                              sim_register_name(issue->judge->kernel, byte).text, pending->token,
                              sim_cite(instruction_of(issue, pending)).text, pending->token);
        }
    }
    return true;
}

/* ---- Waits ---- */

static void await_distance(const Issue *issue)
{
    for (uint32_t i = 0; i < issue->board->count; i++) {
        SimPending *pending = &issue->board->pending[i];
        if (issue->footprint->awaited_queues >> queue_of(issue, pending) & 1 &&
            pending->age >= issue->instruction->swsb.distance)
            retire(pending);
    }
    sweep(issue->board);
}

static void await_tokens(const Issue *issue, uint32_t tokens, bool completion)
{
    for (uint32_t i = 0; i < issue->board->count; i++) {
        SimPending *pending = &issue->board->pending[i];
        if (pending->token >= NO_TOKEN || !(tokens >> pending->token & 1))
            continue;
        if (queue_of(issue, pending) == SIM_QUEUE_SEND)
            push_payloads(issue, i, completion ? PAYLOAD_QUEUE : 0);
        memset(pending->unread, 0, sizeof pending->unread);
        if (completion)
            retire(pending);
    }
    sweep(issue->board);
}

static bool sets_token(const SimInstruction *instruction)
{
    return instruction->swsb.token_use == SIM_TOKEN_SET;
}

static void apply_waits(const Issue *issue)
{
    const SimInstruction *instruction = issue->instruction;
    uint32_t completed = sim_completed_tokens(instruction),
             read = sim_synced_tokens(instruction, SIM_SYNC_ALLRD);
    if (instruction->swsb.token_use == SIM_TOKEN_SRC)
        read |= 1U << instruction->swsb.token % 32;
    if (instruction->swsb.distance)
        await_distance(issue);
    if (completed)
        await_tokens(issue, completed, true);
    if (read)
        await_tokens(issue, read, false);
}

/* ---- Hazards ---- */

typedef struct Remedy {
    char text[80];
} Remedy;

static Remedy remedy(const Issue *issue, const SimPending *pending, const char *token_use)
{
    Remedy out;
    SimQueue queue = queue_of(issue, pending);
    if (sim_is_in_order(queue))
        snprintf(out.text, sizeof out.text, "wait with %c@%u", pipes[queue].letter,
                 pending->age < MAX_DISTANCE ? pending->age : MAX_DISTANCE);
    else if (pending->token == OPEN_MACRO)
        snprintf(out.text, sizeof out.text, "end the macro, and wait for its token");
    else if (pending->token == NO_TOKEN)
        snprintf(out.text, sizeof out.text, "give that a token, and wait for it");
    else
        snprintf(out.text, sizeof out.text, "wait for $%u.%s", pending->token, token_use);
    return out;
}

static bool hazard(const Issue *issue, const SimPending *pending, SimRule rule, uint32_t byte)
{
    if (!sim_rule_holds(rule, issue->instruction->hw))
        return true;
    bool after_read = rule == SIM_RULE_WRITE_AFTER_READ;
    const char *verb = rule == SIM_RULE_READ_AFTER_WRITE ? "reads"
                       : rule == SIM_RULE_BYTE_NEIGHBOUR ? "writes half a word, and so reads and writes back"
                                                         : "writes";
    if (byte >= SIM_FLAG_AT && byte < SIM_ADDRESS_AT)
        rule = SIM_RULE_WA_FLAG_PIPES;
    if (pending->behind_jump)
        rule = SIM_RULE_DISTANCE_ACROSS_JUMP;
    return sim_broken(issue->judge, rule, issue->instruction, "%s %s, which %s may still be %s: %s", verb,
                      sim_register_name(issue->judge->kernel, byte).text,
                      sim_cite(instruction_of(issue, pending)).text, after_read ? "reading" : "writing",
                      remedy(issue, pending, after_read ? "src" : "dst").text);
}

static uint32_t first_overlap(const SimSpan *spans, unsigned count, const SimSpan *other)
{
    uint32_t first = SIM_NO_BYTE;
    for (unsigned i = 0; i < count; i++) {
        uint32_t byte = sim_span_overlap(&spans[i], other);
        first = byte < first ? byte : first;
    }
    return first;
}

/* Two instructions of one unit read their sources in order. */
static bool same_unit(const Issue *issue, const SimPending *pending)
{
    SimQueue queue = issue->footprint->queue;
    if (queue != queue_of(issue, pending))
        return false;
    return queue != SIM_QUEUE_SEND ||
           issue->instruction->send.message.unit == instruction_of(issue, pending)->send.message.unit;
}

/* It does not matter what a move to nowhere reads. */
static bool is_dummy(const SimInstruction *instruction)
{
    return instruction->opcode == SIM_OP_MOV && instruction->dst.file == SIM_FILE_NULL &&
           !sim_writes_flag(instruction) && !instruction->writes_acc;
}

/* Whether every lane that ran a masked instruction has left by a goto that lands beyond a later one. The
 * other arm of a branch may then touch the same registers, as it cares only for its own lanes. */
static bool lanes_have_left(const SimInstruction *older, const SimInstruction *newer)
{
    if (older->no_mask)
        return false;
    uint32_t last_return = 0; /* where lanes that left earlier come back */
    for (const SimInstruction *between = older + 1; between < newer; between++) {
        if (between->opcode != SIM_OP_GOTO)
            continue;
        if (between->uip <= newer->offset)
            last_return = between->uip > last_return ? between->uip : last_return;
        else if (!between->predicate && last_return <= between->offset)
            return true;
    }
    return false;
}

static bool check_against_writes(const Issue *issue, const SimPending *pending, const SimFootprint *older)
{
    const SimFootprint *newer = issue->footprint;
    bool in_macro = pending->token == OPEN_MACRO && newer->queue == SIM_QUEUE_DPAS;
    bool ordered = in_macro || (sim_is_in_order(newer->queue) && newer->queue == older->queue);
    bool arrived = in_macro && pending->age > sim_checked_gpu(issue->instruction->hw)->dpas_macro_reach;
    for (unsigned i = 0; i < SIM_WRITE_COUNT; i++) {
        const SimSpan *written = &older->writes[i];
        /* Hardware holds a read of a flag, an accumulator or a0 until it is written. */
        bool interlocked = written->begin >= SIM_ACC_AT && written->begin < SIM_SCALAR_AT;
        uint32_t byte = first_overlap(newer->reads, SIM_READ_COUNT, written);
        if (byte != SIM_NO_BYTE && !interlocked && !arrived && !is_dummy(issue->instruction))
            return hazard(issue, pending, SIM_RULE_READ_AFTER_WRITE, byte);
        byte = first_overlap(newer->writes, SIM_WRITE_COUNT, written);
        if (byte != SIM_NO_BYTE && !ordered)
            return hazard(issue, pending, SIM_RULE_WRITE_AFTER_WRITE, byte);
        /* Byte moves chained with {Atomic} are combined into one write. */
        byte = sim_span_overlap(&newer->merged, written);
        if (byte != SIM_NO_BYTE && !(ordered && instruction_of(issue, pending)->atomic))
            return hazard(issue, pending, SIM_RULE_BYTE_NEIGHBOUR, byte);
    }
    return true;
}

/* A bit for each register of `source` that `other` reaches. The last bit stands for any further ones too. */
static uint16_t registers_met(const Issue *issue, const SimSpan *source, const SimSpan *other)
{
    uint32_t begin = source->begin > other->begin ? source->begin : other->begin;
    uint32_t end = source->end < other->end ? source->end : other->end;
    if (begin >= end)
        return 0;
    uint32_t grf_bytes = issue->judge->kernel->gpu->grf_bytes, base = source->begin / grf_bytes;
    uint32_t first = begin / grf_bytes - base, last = (end - 1) / grf_bytes - base;
    return (uint16_t)((2U << (last < 15 ? last : 15)) - (1U << (first < 15 ? first : 15)));
}

static bool check_against_reads(const Issue *issue, const SimPending *pending, const SimFootprint *older)
{
    if (same_unit(issue, pending) || is_dummy(instruction_of(issue, pending)))
        return true;
    for (unsigned i = 0; i < SIM_READ_COUNT; i++) {
        for (unsigned j = 0; j < SIM_WRITE_COUNT; j++) {
            const SimSpan *written = &issue->footprint->writes[j];
            uint32_t byte = sim_span_overlap(written, &older->reads[i]);
            if (byte != SIM_NO_BYTE && pending->unread[i] & registers_met(issue, &older->reads[i], written))
                return hazard(issue, pending, SIM_RULE_WRITE_AFTER_READ, byte);
        }
    }
    return !pending->queued || check_queued_payload(issue, pending, older);
}

static bool is_message(const SimInstruction *instruction, SimMessageKind kind)
{
    return instruction->form == SIM_FORM_SEND && instruction->send.message.kind == kind;
}

static bool is_slm(const SimInstruction *instruction, SimMessageKind kind)
{
    return is_message(instruction, kind) && instruction->send.message.unit == SIM_UNIT_SLM;
}

/* The rule, if any, that wants `older` finished before this instruction, whatever registers they name. */
static SimRule ordering_rule(const Issue *issue, const SimInstruction *older, const SimFootprint *footprint)
{
    const SimInstruction *newer = issue->instruction;
    if (sim_is_in_order(footprint->queue)) {
        if (footprint->writes_control || issue->footprint->reads_control || issue->footprint->writes_control)
            return SIM_RULE_CONTROL_REGISTER;
        return newer->dst.file == SIM_FILE_ADDRESS ? SIM_RULE_WA_ADDRESS_WRITE : SIM_RULE_COUNT;
    }
    if (is_slm(older, SIM_MESSAGE_LOAD) && is_slm(newer, SIM_MESSAGE_FENCE))
        return SIM_RULE_WA_SLM_LOAD_FENCE;
    if (is_slm(older, SIM_MESSAGE_LOAD) && is_slm(newer, SIM_MESSAGE_STORE))
        return SIM_RULE_WA_SLM_LOAD_STORE;
    if (is_message(older, SIM_MESSAGE_FENCE) && is_message(newer, SIM_MESSAGE_BARRIER))
        return SIM_RULE_FENCE_AT_BARRIER;
    return SIM_RULE_COUNT;
}

static bool check_order(const Issue *issue, const SimPending *pending, const SimFootprint *older)
{
    const SimInstruction *instruction = instruction_of(issue, pending);
    SimRule rule = ordering_rule(issue, instruction, older);
    if (rule == SIM_RULE_COUNT || !sim_rule_holds(rule, instruction->hw))
        return true;
    if (pending->behind_jump)
        rule = SIM_RULE_DISTANCE_ACROSS_JUMP;
    return sim_broken(issue->judge, rule, issue->instruction, "must not start until %s has finished: %s",
                      sim_cite(instruction).text,
                      sim_is_in_order(older->queue) ? "wait with A@1" : remedy(issue, pending, "dst").text);
}

static bool check_hazards(const Issue *issue)
{
    const SimFootprint *newer = issue->footprint;
    for (uint32_t i = issue->board->count; i-- > 0;) {
        const SimPending *pending = &issue->board->pending[i];
        /* A predicated send that runs at all has waited for its own token. */
        if (sets_token(issue->instruction) && pending->token == issue->instruction->swsb.token)
            continue;
        SimFootprint room;
        const SimFootprint *older = footprint_of(issue->footprints, pending, &room);
        if ((sim_outlines_meet(&older->write_outline, &newer->read_outline) ||
             sim_outlines_meet(&older->write_outline, &newer->write_outline)) &&
            !(older->queue == SIM_QUEUE_SEND &&
              lanes_have_left(instruction_of(issue, pending), issue->instruction)) &&
            !check_against_writes(issue, pending, older))
            return false;
        if (sim_outlines_meet(&older->read_outline, &newer->write_outline) &&
            !check_against_reads(issue, pending, older))
            return false;
        if (!check_order(issue, pending, older))
            return false;
    }
    return true;
}

/* The last member would stall the macro while it waited for the token's earlier holder. */
static bool check_macro_token(const Issue *issue)
{
    const SimScoreboard *board = issue->board;
    if (!board->count || board->pending[board->count - 1].token != OPEN_MACRO)
        return true;
    for (uint32_t i = 0; i < board->count; i++)
        if (board->pending[i].token == issue->instruction->swsb.token)
            return sim_broken(issue->judge, SIM_RULE_DPAS_MACRO_TOKEN, issue->instruction,
                              "ends a macro with a token that %s may still hold: wait for $%u.dst before the "
                              "first member",
                              sim_cite(instruction_of(issue, &board->pending[i])).text,
                              issue->instruction->swsb.token);
    return true;
}

/* ---- Recording ---- */

static bool runs_whenever(const SimInstruction *newer, const SimInstruction *older)
{
    if (newer->predicate != SIM_PRED_NONE &&
        (newer->predicate != older->predicate || newer->flag != older->flag ||
         newer->predicate_inverted != older->predicate_inverted))
        return false;
    return newer->no_mask || (!older->no_mask && newer->channel_offset == older->channel_offset);
}

/* A later instruction of the same unit answers for a register that it touches too, being behind in line. */
static void take_over_sources(const Issue *issue, SimPending *pending)
{
    if (!same_unit(issue, pending) || !runs_whenever(issue->instruction, instruction_of(issue, pending)))
        return;
    SimFootprint room;
    const SimFootprint *older = footprint_of(issue->footprints, pending, &room), *newer = issue->footprint;
    for (unsigned i = 0; i < SIM_READ_COUNT; i++) {
        uint16_t taken = registers_met(issue, &older->reads[i], &newer->writes[SIM_WRITE_DST]);
        for (unsigned j = 0; j < SIM_READ_COUNT; j++)
            taken |= registers_met(issue, &older->reads[i], &newer->reads[j]);
        pending->unread[i] &= (uint16_t)~taken;
    }
}

static void advance_in_order(const Issue *issue)
{
    SimQueue queue = issue->footprint->queue;
    for (uint32_t i = 0; i < issue->board->count; i++) {
        SimPending *pending = &issue->board->pending[i];
        if (queue_of(issue, pending) == queue && ++pending->age >= pipes[queue].depth)
            retire(pending);
    }
}

static void advance_out_of_order(const Issue *issue, const SimPending *entry)
{
    for (uint32_t i = 0; i < issue->board->count; i++) {
        SimPending *pending = &issue->board->pending[i];
        if (sim_is_in_order(queue_of(issue, pending)))
            continue;
        take_over_sources(issue, pending);
        if (pending->token == OPEN_MACRO) {
            uint32_t age = (uint32_t)pending->age + entry->age;
            pending->token = entry->token;
            pending->age = (uint8_t)(entry->token != OPEN_MACRO ? 0 : age < UINT8_MAX ? age : UINT8_MAX);
        }
        /* A loop must not grow the list: the new entry stands for an earlier round of itself. */
        if (pending->index == entry->index && pending->token == entry->token &&
            memcmp(&pending->extents, &entry->extents, sizeof entry->extents) == 0)
            retire(pending);
    }
}

static void record(const Issue *issue, SimPending entry)
{
    const SimInstruction *instruction = issue->instruction;
    SimQueue queue = issue->footprint->queue;
    for (unsigned i = 0; i < SIM_READ_COUNT; i++)
        entry.unread[i] = registers_met(issue, &issue->footprint->reads[i], &issue->footprint->reads[i]);
    entry.token = NO_TOKEN;
    if (sim_is_in_order(queue)) {
        entry.age = 1;
        drain_payloads(issue);
        advance_in_order(issue);
    } else {
        if (sets_token(instruction)) {
            entry.token = instruction->swsb.token;
        } else if (instruction->atomic) {
            entry.token = OPEN_MACRO;
            entry.age = instruction->repeat_count;
        }
        if (queue == SIM_QUEUE_SEND && sim_rule_holds(SIM_RULE_WA_SEND_SOURCE, instruction->hw))
            entry.queued = PAYLOAD_QUEUE;
        advance_out_of_order(issue, &entry);
    }
    sweep(issue->board);
    issue->board->pending[issue->board->count++] = entry;
}

/* Intel's compiler counts on a taken branch to empty the in-order pipes. nGEN and Mesa do not. */
static void jump(SimScoreboard *board, const SimJudge *judge, const SimFootprint *footprints)
{
    for (uint32_t i = 0; i < board->count; i++) {
        SimPending *pending = &board->pending[i];
        pending->behind_jump = sim_is_in_order(footprints[pending->index].queue);
        if (pending->behind_jump && judge->fails_up_to < SIM_SEVERITY_AUDIT)
            retire(pending);
    }
    sweep(board);
}

bool sim_scoreboard_run(SimScoreboard *board, const SimJudge *judge, const SimFootprint *footprints,
                        const SimRun *run)
{
    if (run->jumped)
        jump(board, judge, footprints);

    for (uint32_t index = run->first; index < run->end; index++) {
        SimPending entry = {.index = index, .extents = run->extents};
        SimFootprint room;
        Issue issue = {board, judge, footprints, &judge->kernel->instructions[index],
                       footprint_of(footprints, &entry, &room)};
        if (issue.instruction->form == SIM_FORM_DPAS && sets_token(issue.instruction) &&
            !check_macro_token(&issue))
            return false;
        if (!run->continues)
            apply_waits(&issue);
        if (issue.footprint->queue == SIM_QUEUE_NONE)
            continue;
        if (!check_hazards(&issue))
            return false;
        if (!reserve(board, board->count + 1))
            return sim_out_of_memory(judge);
        record(&issue, entry);
    }
    return true;
}
