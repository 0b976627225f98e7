/* The software scoreboard pass. It walks the program forward, each loop until what its back edge carries
 * stops growing, and decides every instruction's waits. Then it inserts the syncs for those that did not fit.
 */
#include "emit/emit.h"
#include "emit/scoreboard.h"

enum {
    MAX_DISTANCE = 7,
    FULL_REPEAT = 8,
    /* A longer macro ends where src1 changes, so that its first results are not held back by its last. */
    AMPLE_MACRO = 8,
    MAX_NESTING = 64
};

/* What goes before an instruction. */
typedef struct Syncs {
    uint32_t sources, results; /* tokens */
    uint8_t pipe, distance;
    uint8_t token; /* the one that the instruction sets, plus one, once it is chosen */
    bool ends_macro;
} Syncs;

typedef struct Scope {
    int first; /* its LOOP or IF */
    Junction *junction, *spare;
} Scope;

typedef struct Walk {
    Program *program;
    Accesses *accesses;
    Syncs *syncs;
    Scoreboard *board;
    int token_count, next_token;
    uint32_t latest_macro; /* its token, as a set */
    bool follows_control_register;
    Scope scopes[MAX_NESTING];
    int depth;
    /* Loops keep their junctions, so that an inner one is settled when an outer one comes round again. */
    Scope *loops;
    int loop_count, loop_capacity;
} Walk;

static bool is_single(uint32_t tokens)
{
    return tokens && !(tokens & (tokens - 1));
}

/* In rotation: setting a token waits for its last holder, which is then the oldest. */
static int token_of(Walk *walk, int index)
{
    Syncs *syncs = &walk->syncs[index];
    if (!syncs->token) {
        syncs->token = (uint8_t)(walk->next_token + 1);
        walk->next_token = (walk->next_token + 1) % walk->token_count;
    }
    return syncs->token - 1;
}

/* ---- Fitting waits into an instruction ---- */

static const uint8_t queue_pipes[QUEUE_COUNT] = {
    [QUEUE_INTEGER] = PIPE_INTEGER, [QUEUE_FLOAT] = PIPE_FLOAT, [QUEUE_MATH] = PIPE_MATH};

static Swsb nearest_distance(const Waits *waits)
{
    Swsb swsb = {0};
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        uint8_t distance = waits->distances[queue] < MAX_DISTANCE ? waits->distances[queue] : MAX_DISTANCE;
        if (!distance)
            continue;
        swsb.pipe = swsb.pipe ? PIPE_ALL : queue_pipes[queue];
        swsb.distance = swsb.distance && swsb.distance < distance ? swsb.distance : distance;
    }
    return swsb;
}

/* A bare distance names the pipe of the source types. It is used only where they leave no doubt. */
static bool can_infer(const Instruction *instruction, Queue queue, Pipe pipe)
{
    if (queue > QUEUE_FLOAT || queue_pipes[queue] != pipe || type_bytes(instruction->dst.type) == 8)
        return false;
    for (int slot = 0; slot < source_count(instruction->opcode); slot++) {
        Type type = instruction->src[slot].type;
        if (type_is_float(type) != (queue == QUEUE_FLOAT) || type_bytes(type) == 8)
            return false;
    }
    return true;
}

static void move_distance_to_sync(Swsb *swsb, Syncs *syncs)
{
    syncs->pipe = swsb->pipe;
    syncs->distance = swsb->distance;
    swsb->pipe = swsb->distance = 0;
}

/* Takes one token wait off the syncs, where that saves one of them and the encoding has the pair. */
static void fold_token(const Target *target, const Instruction *instruction, Queue queue, Swsb *swsb,
                       Syncs *syncs)
{
    bool folds_result = is_single(syncs->results);
    uint32_t *folded = folds_result ? &syncs->results : &syncs->sources;
    if (!is_single(*folded))
        return;
    if (swsb->distance) {
        if (can_infer(instruction, queue, swsb->pipe) && (folds_result || !target->has_short_swsb))
            swsb->pipe = PIPE_INFERRED;
        else if (syncs->results && syncs->sources)
            move_distance_to_sync(swsb, syncs);
        else if (folds_result && queue != QUEUE_NONE && !target->has_short_swsb)
            swsb->pipe = PIPE_ALL;
        else
            return;
    }
    swsb->token_use = folds_result ? TOKEN_WAIT_DST : TOKEN_WAIT_SRC;
    swsb->token = (uint8_t)__builtin_ctz(*folded);
    *folded = 0;
}

static void retire_pipe(Scoreboard *board, Queue own, Pipe pipe, int distance)
{
    for (Queue queue = 0; distance && queue < QUEUE_COUNT; queue++)
        if (pipe == PIPE_ALL || pipe == queue_pipes[queue] || (pipe == PIPE_INFERRED && queue == own))
            retire_distance(board, queue, distance);
}

/* Decides how the instruction waits, and takes what it waits for off the scoreboard. */
static void apply_waits(Walk *walk, int index, Waits waits, bool sets_token)
{
    Instruction *instruction = &walk->program->instructions[index];
    const Target *target = walk->program->target;
    Queue queue = walk->accesses[index].queue;
    Syncs *syncs = &walk->syncs[index];
    Swsb swsb = nearest_distance(&waits);
    syncs->results = waits.results;
    syncs->sources = waits.sources & ~waits.results;
    syncs->pipe = syncs->distance = 0;
    if (instruction->opcode >= OP_NOP || (sets_token && instruction->opcode != OP_SEND))
        move_distance_to_sync(&swsb, syncs);
    else if (!sets_token)
        fold_token(target, instruction, queue, &swsb, syncs);
    else if (swsb.pipe == PIPE_MATH || (swsb.distance && target->has_short_swsb))
        swsb.pipe = PIPE_ALL;
    instruction->swsb = swsb;
    retire_pipe(walk->board, queue, swsb.pipe, swsb.distance);
    retire_pipe(walk->board, queue, syncs->pipe, syncs->distance);
    if (waits.sources | waits.results)
        retire_tokens(walk->board, waits.sources, waits.results);
}

/* ---- Instructions ---- */

static inline Waits waits_of(Walk *walk, int index)
{
    Waits waits = find_waits(walk->board, index);
    bool touches = touches_control_register(&walk->program->instructions[index]);
    if (touches || walk->follows_control_register)
        waits.distances[QUEUE_INTEGER] = waits.distances[QUEUE_FLOAT] = 1;
    walk->follows_control_register = touches;
    if (waits.sources && walk->program->target->releases_payload_early)
        waits.results |= waits.sources & tokens_in_flight(walk->board)->sends;
    return waits;
}

/* The caller has waited for the token's last holder, or setting it does. */
static void set_token(Walk *walk, int first, int last, int token)
{
    Instruction *instructions = walk->program->instructions;
    retire_tokens(walk->board, 0, 1U << token);
    for (int index = first; index <= last; index++)
        issue_with_token(walk->board, index, &instructions[index], token);
    instructions[last].swsb.token_use = TOKEN_SET;
    instructions[last].swsb.token = (uint8_t)token;
}

static void wait_for_last_holder(const Walk *walk, Waits *waits, int token, bool explicitly)
{
    uint32_t bit = 1U << token;
    waits->sources &= ~bit;
    waits->results &= ~bit;
    if (explicitly)
        waits->results |= bit & tokens_in_flight(walk->board)->running;
}

static void visit_send(Walk *walk, int index)
{
    const Instruction *send = &walk->program->instructions[index];
    const TokenSets *tokens = tokens_in_flight(walk->board);
    Waits waits = waits_of(walk, index);
    MessageKind kind = send->message.kind;
    /* Nothing else keeps a store or a fence behind this thread's loads from SLM. */
    if (kind == MESSAGE_FENCE || (kind == MESSAGE_STORE && send->message.space == SPACE_SLM))
        waits.results |= tokens->slm_loads;
    if (kind == MESSAGE_BARRIER || kind == MESSAGE_END_OF_THREAD)
        waits.results |= tokens->fences;
    if (kind == MESSAGE_END_OF_THREAD && walk->program->target->needs_clean_exit)
        waits.distances[QUEUE_INTEGER] = waits.distances[QUEUE_FLOAT] = 1;
    int token = token_of(walk, index);
    /* A send that is predicated off may skip the wait for its token. */
    wait_for_last_holder(walk, &waits, token, send->mode.predicate);
    apply_waits(walk, index, waits, true);
    set_token(walk, index, index, token);
}

static void visit_math(Walk *walk, int index)
{
    Waits waits = waits_of(walk, index);
    int token = token_of(walk, index);
    wait_for_last_holder(walk, &waits, token, walk->program->instructions[index].mode.predicate);
    apply_waits(walk, index, waits, true);
    set_token(walk, index, index, token);
}

static bool has_same_src1(const Instruction *a, const Instruction *b)
{
    return a->src[1].offset == b->src[1].offset;
}

/* Whether the hardware allows instruction `next` in the macro that runs from `first` up to it. */
static bool may_chain(const Walk *walk, int first, int next)
{
    const Instruction *head = &walk->program->instructions[first], *dpas = &walk->program->instructions[next];
    if (dpas->opcode != OP_DPAS || dpas->repeat != head->repeat || dpas->shares_rows != head->shares_rows ||
        dpas->dst.type != head->dst.type || dpas->chaining == OPENS_MACRO)
        return false;
    /* With fused EUs, only full chains are known to work. */
    if (dpas->repeat < FULL_REPEAT && walk->program->target->fuses_eus)
        return false;
    for (int slot = 0; slot < 3; slot++)
        if (dpas->src[slot].type != head->src[slot].type)
            return false;
    if (!has_same_src1(dpas, dpas - 1) &&
        (dpas->repeat < FULL_REPEAT || (next - first >= AMPLE_MACRO && dpas->chaining == CHAINS_FREELY)))
        return false;
    const Accesses *own = &walk->accesses[next];
    /* A dummy's operands do not matter, and its destination is the next member's. */
    for (const Accesses *member = &walk->accesses[first + (head->chaining == OPENS_MACRO)]; member < own;
         member++) {
        if (spans_overlap(member->writes[0], own->writes[0]))
            return false;
        for (int slot = 0; slot < own->read_count; slot++)
            if (spans_overlap(member->writes[0], own->reads[slot]))
                return false;
        for (int slot = 0; slot < member->read_count; slot++)
            if (spans_overlap(member->reads[slot], own->writes[0]))
                return false;
    }
    return true;
}

/* A macro waits for everything before it starts. So it ends before a member that needs something slow which
 * the others do not: a load, or the macro just before. Returns its last member. */
static int gather_macro(Walk *walk, int first, Waits *waits)
{
    uint32_t slow = tokens_in_flight(walk->board)->sends | walk->latest_macro;
    int last = first;
    while (!walk->syncs[last].ends_macro && last + 1 < walk->program->count &&
           may_chain(walk, first, last + 1)) {
        Waits more = waits_of(walk, last + 1);
        if (more.results & ~waits->results & slow &&
            walk->program->instructions[last + 1].chaining == CHAINS_FREELY)
            break;
        waits->results |= more.results;
        waits->sources |= more.sources;
        for (int queue = 0; queue < QUEUE_COUNT; queue++)
            if (more.distances[queue] &&
                (!waits->distances[queue] || more.distances[queue] < waits->distances[queue]))
                waits->distances[queue] = more.distances[queue];
        last++;
    }
    walk->syncs[last].ends_macro = true;
    return last;
}

static int visit_macro(Walk *walk, int first)
{
    const TokenSets *tokens = tokens_in_flight(walk->board);
    Waits waits = waits_of(walk, first);
    int last = gather_macro(walk, first, &waits);
    int token = token_of(walk, last);
    wait_for_last_holder(walk, &waits, token, last > first);
    /* Macros that freed their sources for a load finish before it does. One sync spares each its own. */
    if (waits.results & tokens->sends && !is_single(waits.results))
        waits.results |= tokens->running & ~tokens->reading & ~tokens->sends;
    apply_waits(walk, first, waits, last == first);
    for (int index = first; index <= last; index++) {
        walk->program->instructions[index].atomic = index < last;
        if (index > first)
            apply_waits(walk, index, (Waits){0}, index == last);
    }
    set_token(walk, first, last, token);
    walk->latest_macro = 1U << token;
    return last;
}

/* ---- Control flow ---- */

static Scope *open_scope(Walk *walk, int index)
{
    if (walk->depth == MAX_NESTING)
        job_fail(walk->program->job, XEJIT_INTERNAL_ERROR, "control flow nests more than %d deep",
                 MAX_NESTING);
    walk->scopes[walk->depth].first = index;
    return &walk->scopes[walk->depth++];
}

static Scope *innermost_scope(Walk *walk, Opcode opener)
{
    if (!walk->depth || walk->program->instructions[walk->scopes[walk->depth - 1].first].opcode != opener)
        job_fail(walk->program->job, XEJIT_INTERNAL_ERROR, "a block closes that no %s opened",
                 opcode_name(opener));
    return &walk->scopes[walk->depth - 1];
}

static Junction *loop_junction(Walk *walk, int first)
{
    for (int loop = walk->loop_count - 1; loop >= 0; loop--)
        if (walk->loops[loop].first == first)
            return walk->loops[loop].junction;
    if (walk->loop_count == walk->loop_capacity)
        walk->loops = job_grow(walk->program->job, walk->loops, sizeof(Scope), &walk->loop_capacity);
    walk->loops[walk->loop_count] = (Scope){.first = first, .junction = new_junction(walk->program->job)};
    return walk->loops[walk->loop_count++].junction;
}

static void start_junction(Walk *walk, Junction **junction)
{
    if (!*junction)
        *junction = new_junction(walk->program->job);
    clear_junction(*junction);
    arrive_at(*junction, walk->board);
}

static void pass_through(Junction *junction, Scoreboard *board)
{
    arrive_at(junction, board);
    leave_from(junction, board);
}

/* Returns the instruction after which the walk goes on. An IF's junction holds the path not being walked. */
static int visit_control(Walk *walk, int index)
{
    switch (walk->program->instructions[index].opcode) {
    case OP_LOOP: pass_through(loop_junction(walk, open_scope(walk, index)->first), walk->board); break;
    case OP_END_LOOP: {
        int first = innermost_scope(walk, OP_LOOP)->first;
        Junction *junction = loop_junction(walk, first);
        if (arrive_at(junction, walk->board)) {
            leave_from(junction, walk->board);
            return first;
        }
        walk->depth--;
        break;
    }
    case OP_IF: start_junction(walk, &open_scope(walk, index)->junction); break;
    case OP_ELSE: {
        Scope *scope = innermost_scope(walk, OP_IF);
        Junction *skipped = scope->junction;
        start_junction(walk, &scope->spare);
        leave_from(skipped, walk->board);
        scope->junction = scope->spare;
        scope->spare = skipped;
        break;
    }
    case OP_END_IF:
        pass_through(innermost_scope(walk, OP_IF)->junction, walk->board);
        walk->depth--;
        break;
    default: break;
    }
    return index;
}

static void walk_program(Walk *walk)
{
    Program *program = walk->program;
    for (int index = 0; index < program->count; index++) {
        Opcode opcode = program->instructions[index].opcode;
        if (!walk->follows_control_register && issue_if_unhindered(walk->board, index)) {
            program->instructions[index].swsb = (Swsb){0};
            walk->syncs[index] = (Syncs){0};
        } else if (opcode == OP_SEND) {
            visit_send(walk, index);
        } else if (opcode == OP_DPAS) {
            index = visit_macro(walk, index);
        } else if (takes_token(program->target, opcode)) {
            visit_math(walk, index);
        } else {
            apply_waits(walk, index, waits_of(walk, index), false);
            if (walk->accesses[index].queue != QUEUE_NONE)
                issue_in_order(walk->board, index);
            else
                index = visit_control(walk, index);
        }
    }
    if (walk->depth)
        job_fail(program->job, XEJIT_INTERNAL_ERROR, "a loop or an if never ends");
}

/* ---- Syncs ---- */

static int sync_count(const Syncs *syncs)
{
    int count = (syncs->sources != 0) + (syncs->results != 0);
    return count ? count : syncs->distance != 0;
}

/* `swsb` is a distance, or nothing. */
static Instruction make_sync(uint32_t tokens, TokenUse use, Swsb swsb)
{
    Instruction sync = {.opcode = OP_SYNC_NOP, .mode = {.lanes = 1}, .swsb = swsb};
    if (is_single(tokens) && !swsb.distance) {
        sync.swsb = (Swsb){.token_use = (uint8_t)use, .token = (uint8_t)__builtin_ctz(tokens)};
    } else if (tokens) {
        sync.opcode = use == TOKEN_WAIT_DST ? OP_SYNC_ALLWR : OP_SYNC_ALLRD;
        sync.src[0] = (Operand){.file = FILE_IMMEDIATE, .type = TYPE_UD, .bits = tokens};
    }
    return sync;
}

static void insert_syncs(Program *program, const Syncs *all_syncs)
{
    int count = program->count, added = 0;
    for (int index = 0; index < count; index++)
        added += sync_count(&all_syncs[index]);
    for (int index = 0; index < added; index++)
        append_instruction(program, OP_NONE);
    Instruction *next = program->instructions + program->count;
    for (int index = count - 1; next != program->instructions + index + 1; index--) {
        const Syncs *syncs = &all_syncs[index];
        Swsb distance = {.pipe = syncs->pipe, .distance = syncs->distance};
        *--next = program->instructions[index];
        if (syncs->results)
            *--next = make_sync(syncs->results, TOKEN_WAIT_DST, syncs->sources ? (Swsb){0} : distance);
        if (syncs->sources || (syncs->distance && !syncs->results))
            *--next = make_sync(syncs->sources, TOKEN_WAIT_SRC, distance);
    }
}

static void drop_removed_instructions(Program *program)
{
    int kept = 0;
    while (kept < program->count && program->instructions[kept].opcode != OP_NONE)
        kept++;
    for (int index = kept; index < program->count; index++)
        if (program->instructions[index].opcode != OP_NONE)
            program->instructions[kept++] = program->instructions[index];
    program->count = kept;
}

void annotate_dependencies(Program *program)
{
    drop_removed_instructions(program);
    if (program->target->reuses_stale_multiplier)
        separate_multiplies(program);
    if (program->target->fuses_eus)
        choose_dummy_sources(program);
    Walk walk = {.program = program,
                 .accesses = JOB_NEW(program->job, Accesses, program->count),
                 .syncs = JOB_NEW(program->job, Syncs, program->count),
                 .token_count = program->target->tokens[program->interface.registers > 128]};
    for (int index = 0; index < program->count; index++)
        find_accesses(program->target, &program->instructions[index], &walk.accesses[index]);
    walk.board = new_scoreboard(program->job, walk.accesses);
    walk_program(&walk);
    insert_syncs(program, walk.syncs);
    if (program->target->fuses_eus)
        align_dummies(program);
}
