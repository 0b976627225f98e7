/* Backward liveness by register byte, in which only an instruction that is needed makes its sources live. */
#include "sim/timing/slice.h"

#include <stdlib.h>
#include <string.h>

/* A bit for each byte of the GRFs, accumulators, flags and a0. The other registers are always computed. */
enum { SET_WORDS = SIM_CONTROL_AT / 64, TRACKED_BYTES = SET_WORDS * 64, MAX_SPANS = 4 * SIM_MAX_LANES + 8 };

typedef struct ByteSet {
    uint64_t bits[SET_WORDS];
} ByteSet;

typedef struct Spans {
    uint32_t count;
    struct {
        uint32_t at, bytes;
    } items[MAX_SPANS];
} Spans;

typedef struct Block {
    uint32_t first, end;
    bool is_target; /* of a direct jump */
    ByteSet live;   /* on entry */
} Block;

typedef struct Slicer {
    const SimKernel *kernel;
    Slice *slice;
    Block *blocks;
    uint32_t *block_at, block_count;
    Role role;
    uint32_t last_indirect; /* the last needed instruction with an indirect source */
    bool drops_tile;
    unsigned needed_stores; /* a bit for each Exchange that a needed load takes part in */
} Slicer;

static void add_span(Spans *spans, uint32_t at, uint32_t bytes)
{
    if (at >= TRACKED_BYTES || bytes == 0)
        return;
    spans->items[spans->count].at = at;
    spans->items[spans->count++].bytes = at + bytes > TRACKED_BYTES ? TRACKED_BYTES - at : bytes;
}

typedef enum SetAction { SET_TEST, SET_ADD, SET_REMOVE } SetAction;

/* SET_TEST returns how many of the bytes are in the set. */
static uint32_t apply(ByteSet *set, const Spans *spans, SetAction action)
{
    uint32_t found = 0;
    for (uint32_t i = 0; i < spans->count; i++) {
        uint32_t end = spans->items[i].at + spans->items[i].bytes;
        for (uint32_t at = spans->items[i].at; at < end; at = (at | 63) + 1) {
            uint64_t mask = (end - at >= 64 ? UINT64_MAX : (1ULL << (end - at)) - 1) << at % 64;
            if (action == SET_TEST && set->bits[at / 64] & mask)
                found += (uint32_t)__builtin_popcountll(set->bits[at / 64] & mask);
            else if (action == SET_ADD)
                set->bits[at / 64] |= mask;
            else if (action == SET_REMOVE)
                set->bits[at / 64] &= ~mask;
        }
    }
    return found;
}

static uint32_t register_start(const SimKernel *kernel, const SimOperand *operand)
{
    switch (operand->file) {
    case SIM_FILE_GRF: return operand->reg * kernel->gpu->grf_bytes;
    case SIM_FILE_ACC: return SIM_ACC_AT + operand->reg * (uint32_t)kernel->gpu->grf_bytes;
    case SIM_FILE_FLAG: return SIM_FLAG_AT + operand->reg * 4U;
    case SIM_FILE_ADDRESS: return SIM_ADDRESS_AT;
    default: return TRACKED_BYTES;
    }
}

static void add_region(Spans *spans, const SimKernel *kernel, const SimOperand *operand, unsigned lanes)
{
    uint32_t start = register_start(kernel, operand);
    uint32_t bytes = sim_types[operand->type].bytes;
    if (start >= TRACKED_BYTES || operand->width == 0)
        return;
    bool one_row = operand->width >= lanes;
    if (lanes == 1 || (operand->vstride == 0 && (operand->hstride == 0 || operand->width == 1)))
        add_span(spans, start + operand->offset, bytes);
    else if (operand->width == 1 ? operand->vstride == 1
                                 : operand->hstride == 1 && (one_row || operand->vstride == operand->width))
        add_span(spans, start + operand->offset, bytes * lanes);
    else
        for (unsigned lane = 0; lane < lanes; lane++)
            add_span(spans, start + sim_lane_offset(operand, lane), bytes);
}

static void add_flag(Spans *spans, const SimInstruction *instruction, unsigned lanes)
{
    uint32_t bit = 16U * instruction->flag + instruction->channel_offset;
    add_span(spans, SIM_FLAG_AT + bit / 8, (bit + lanes + 7) / 8 - bit / 8);
}

/* An implied accumulator's lanes lie where the destination's do. */
static void add_implied_acc(Spans *spans, const SimInstruction *instruction, bool surely)
{
    const SimOperand *dst = &instruction->dst;
    if (sim_types[dst->type].bytes == 4 && (dst->hstride == 1 || instruction->exec_size == 1))
        add_span(spans, SIM_ACC_AT + dst->offset, 4U * instruction->exec_size);
    else if (!surely)
        add_span(spans, SIM_ACC_AT, SIM_FLAG_AT - SIM_ACC_AT);
}

static bool writes_flag(const SimInstruction *instruction)
{
    return instruction->condition != SIM_COND_NONE && instruction->opcode != SIM_OP_SEL &&
           instruction->opcode != SIM_OP_CSEL;
}

static bool has_macro_register(const SimInstruction *instruction)
{
    return instruction->opcode == SIM_OP_MADM ||
           (instruction->form == SIM_FORM_MATH && instruction->function >= SIM_MATH_INVM);
}

/* `surely` keeps to the bytes that lose their old value whatever the flags and descriptors hold. */
static void list_writes(const SimKernel *kernel, const SimInstruction *instruction, bool surely, Spans *spans)
{
    const SimOperand *dst = &instruction->dst;
    uint32_t grf_bytes = kernel->gpu->grf_bytes;
    spans->count = 0;
    bool unknown = dst->indirect || (instruction->form == SIM_FORM_SEND &&
                                     instruction->send.descriptor_in_register && dst->file == SIM_FILE_GRF);
    if (surely && (unknown || (instruction->predicate != SIM_PRED_NONE && instruction->opcode != SIM_OP_SEL)))
        return;
    if (unknown) {
        add_span(spans, 0, SIM_ACC_AT);
    } else if (instruction->form == SIM_FORM_SEND) {
        const SimMessage *message = &instruction->send.message;
        uint32_t bytes = (message->dst_registers == 31 ? 32U : message->dst_registers) * grf_bytes;
        if (surely && message->kind != SIM_MESSAGE_LOAD_2D) {
            uint32_t filled = (uint32_t)message->register_bytes * message->vector * instruction->exec_size;
            bytes = filled < bytes ? filled : bytes;
        }
        add_span(spans, register_start(kernel, dst), bytes);
    } else if (instruction->form == SIM_FORM_DPAS) {
        add_span(spans, register_start(kernel, dst), sim_dpas_operand_bytes(instruction, 0));
    } else if (instruction->form != SIM_FORM_BRANCH) {
        add_region(spans, kernel, dst, instruction->exec_size);
    }
    /* One lane changes one bit of a flag. That still ends the byte's life, as no compiler packs two
     * conditions into a byte. */
    if (writes_flag(instruction))
        add_flag(spans, instruction, instruction->exec_size);
    if (instruction->writes_acc)
        add_implied_acc(spans, instruction, surely);
    if (has_macro_register(instruction) && !surely)
        add_span(spans, SIM_ACC_AT, SIM_FLAG_AT - SIM_ACC_AT);
}

static void list_message_reads(const SimKernel *kernel, const SimInstruction *instruction, bool with_data,
                               Spans *spans)
{
    const SimSend *send = &instruction->send;
    const SimMessage *message = &send->message;
    uint32_t address_bytes = message->address_bytes * instruction->exec_size;
    if (is_2d(message))
        address_bytes = 32;
    if (send->descriptor_in_register)
        address_bytes = 8 * SIM_MAX_LANES;
    add_span(spans, register_start(kernel, &instruction->src[0]), address_bytes);
    if (with_data)
        add_span(spans, register_start(kernel, &instruction->src[1]),
                 message->src1_registers * (uint32_t)kernel->gpu->grf_bytes);
    if (send->descriptor_in_register || send->extended_in_register)
        add_span(spans, SIM_ADDRESS_AT, 64);
}

static void list_reads(const SimKernel *kernel, const SimInstruction *instruction, bool with_data,
                       Spans *spans)
{
    spans->count = 0;
    if (instruction->predicate != SIM_PRED_NONE)
        add_flag(spans, instruction, instruction->predicate == SIM_PRED_LANES ? instruction->exec_size : 32);
    if (instruction->form == SIM_FORM_SEND) {
        list_message_reads(kernel, instruction, with_data, spans);
        return;
    }
    bool indirect = instruction->dst.indirect;
    for (unsigned i = 0; i < 3; i++) {
        const SimOperand *source = &instruction->src[i];
        indirect |= source->indirect;
        if (source->indirect)
            continue;
        if (instruction->form == SIM_FORM_DPAS)
            add_span(spans, register_start(kernel, source) + source->offset,
                     sim_dpas_operand_bytes(instruction, i + 1));
        else if (instruction->form == SIM_FORM_BRANCH)
            add_span(spans, register_start(kernel, source) + source->offset, 8);
        else
            add_region(spans, kernel, source, instruction->exec_size);
    }
    if (indirect)
        add_span(spans, SIM_ADDRESS_AT, 64);
    if (instruction->reads_acc)
        add_implied_acc(spans, instruction, false);
    if (has_macro_register(instruction))
        add_span(spans, SIM_ACC_AT, SIM_FLAG_AT - SIM_ACC_AT);
}

static bool accesses_memory(const SimInstruction *instruction)
{
    return instruction->form == SIM_FORM_SEND && instruction->send.message.kind < SIM_MESSAGE_FENCE;
}

/* How a value can come back through memory. Tiles in SLM are kept apart from the odd flag or index there. */
typedef enum Exchange { EXCHANGE_SCRATCH = 1, EXCHANGE_SLM_WORDS = 2, EXCHANGE_SLM_TILES = 4 } Exchange;

static unsigned exchange_of(const SimMessage *message)
{
    if (message->unit != SIM_UNIT_SLM)
        return message->addressing == SIM_ADDRESS_SURFACE_STATE ? EXCHANGE_SCRATCH : 0;
    return message->transposed && message->vector * message->element_bytes > 32 ? EXCHANGE_SLM_TILES
                                                                                : EXCHANGE_SLM_WORDS;
}

static bool is_always_needed(const Slicer *slicer, const SimInstruction *instruction)
{
    const SimMessage *message = &instruction->send.message;
    if (instruction->form == SIM_FORM_BRANCH || instruction->opcode == SIM_OP_ILLEGAL ||
        instruction->end_of_thread)
        return true;
    if (instruction->form != SIM_FORM_SEND)
        return instruction->dst.file >= SIM_FILE_CHANNEL_ENABLE && slicer->role == ROLE_ADDRESS;
    if (message->kind != SIM_MESSAGE_STORE && message->kind != SIM_MESSAGE_ATOMIC)
        return false;
    return exchange_of(message) & slicer->needed_stores;
}

/* A predicated write does not end a register's life, so a few bytes can seem to come from the tile that the
 * register held before. A real use of a tile takes most of it. */
static bool is_stale_tile(const SimKernel *kernel, const SimInstruction *instruction, const Spans *writes,
                          uint32_t live_bytes)
{
    const SimMessage *message = &instruction->send.message;
    bool is_tile = instruction->form == SIM_FORM_SEND
                       ? message->kind == SIM_MESSAGE_LOAD_2D || exchange_of(message) == EXCHANGE_SLM_TILES
                       : sim_types[instruction->dst.type].is_float && instruction->opcode != SIM_OP_MOV &&
                             !writes_flag(instruction);
    return is_tile && writes->count && writes->items[0].bytes >= kernel->gpu->grf_bytes &&
           2 * live_bytes <= writes->items[0].bytes;
}

static void step_back(Slicer *slicer, uint32_t index, ByteSet *live)
{
    const SimKernel *kernel = slicer->kernel;
    const SimInstruction *instruction = &kernel->instructions[index];
    Spans spans;
    list_writes(kernel, instruction, false, &spans);
    uint32_t live_bytes = apply(live, &spans, SET_TEST);
    bool stale = live_bytes && is_stale_tile(kernel, instruction, &spans, live_bytes);
    slicer->drops_tile |= stale;
    /* An indirect source may read what any earlier instruction wrote. Making every register live instead
     * would draw in a whole GEMM, where a persistent kernel finds its next tile so. */
    bool needed = (live_bytes && !stale) || is_always_needed(slicer, instruction) ||
                  (index < slicer->last_indirect && spans.count && instruction->form != SIM_FORM_DPAS);
    if (needed) {
        if ((instruction->src[0].indirect || instruction->src[1].indirect) && index > slicer->last_indirect)
            slicer->last_indirect = index;
        slicer->slice->roles[index] |= (uint8_t)slicer->role;
    }
    if (needed || stale) {
        list_writes(kernel, instruction, true, &spans);
        apply(live, &spans, SET_REMOVE);
    }
    if (needed && accesses_memory(instruction))
        slicer->needed_stores |= exchange_of(&instruction->send.message);
    if (needed || (slicer->role == ROLE_ADDRESS && accesses_memory(instruction))) {
        list_reads(kernel, instruction, needed, &spans);
        apply(live, &spans, SET_ADD);
    }
}

static uint32_t jump_target(const SimKernel *kernel, const SimInstruction *instruction, bool uip)
{
    if (instruction->form != SIM_FORM_BRANCH || !(uip ? instruction->has_uip : instruction->has_jip))
        return SIM_NO_INSTRUCTION;
    return sim_instruction_index(kernel, uip ? instruction->uip : instruction->jip);
}

static bool falls_through(const SimInstruction *instruction)
{
    if (instruction->end_of_thread || instruction->opcode == SIM_OP_ILLEGAL)
        return false;
    return instruction->opcode != SIM_OP_JMPI || instruction->predicate != SIM_PRED_NONE;
}

static void join(const Slicer *slicer, uint32_t index, ByteSet *live)
{
    if (index >= slicer->kernel->instruction_count)
        return;
    const ByteSet *other = &slicer->blocks[slicer->block_at[index]].live;
    for (unsigned i = 0; i < SET_WORDS; i++)
        live->bits[i] |= other->bits[i];
}

/* A return or a jump through a register lands after a call, or on code that nothing else reaches. */
static bool is_indirect_target(const Slicer *slicer, const Block *block)
{
    if (block->first == 0)
        return false;
    const SimInstruction *before = &slicer->kernel->instructions[block->first - 1];
    return is_call(before) || (!block->is_target && (!falls_through(before) || before->opcode == SIM_OP_RET));
}

static bool update_block(Slicer *slicer, Block *block)
{
    const SimInstruction *last = &slicer->kernel->instructions[block->end - 1];
    ByteSet live = {{0}};
    if (falls_through(last))
        join(slicer, block->end, &live);
    join(slicer, jump_target(slicer->kernel, last, false), &live);
    join(slicer, jump_target(slicer->kernel, last, true), &live);
    if (last->form == SIM_FORM_BRANCH && !last->has_jip)
        for (uint32_t i = 0; i < slicer->block_count; i++)
            if (is_indirect_target(slicer, &slicer->blocks[i]) || &slicer->blocks[i] == block + 1)
                join(slicer, slicer->blocks[i].first, &live);
    for (uint32_t index = block->end; index-- > block->first;)
        step_back(slicer, index, &live);
    bool changed = memcmp(&live, &block->live, sizeof live) != 0;
    block->live = live;
    return changed;
}

static void mark_needed(Slicer *slicer, Role role)
{
    slicer->role = role;
    for (bool again = true; again;) {
        unsigned needed_stores = slicer->needed_stores;
        again = slicer->drops_tile = false;
        for (uint32_t i = slicer->block_count; i-- > 0;)
            again |= update_block(slicer, &slicer->blocks[i]);
        again |= needed_stores != slicer->needed_stores;
    }
}

static bool find_blocks(Slicer *slicer)
{
    const SimKernel *kernel = slicer->kernel;
    uint8_t *roles = slicer->slice->roles;
    roles[0] = ROLE_LEADER;
    for (uint32_t i = 0; i < kernel->instruction_count; i++) {
        const SimInstruction *instruction = &kernel->instructions[i];
        if (instruction->form == SIM_FORM_BRANCH || instruction->end_of_thread)
            roles[i + 1] = ROLE_LEADER;
        if (instruction->offset == kernel->info.skip_local_id_load_offset)
            roles[i] = ROLE_LEADER;
        for (int uip = 0; uip < 2; uip++) {
            uint32_t target = jump_target(kernel, instruction, uip);
            if (target < kernel->instruction_count)
                roles[target] = ROLE_LEADER;
        }
    }
    for (uint32_t i = 0; i < kernel->instruction_count; i++) {
        slicer->block_count += roles[i];
        slicer->block_at[i] = slicer->block_count - 1;
    }
    slicer->blocks = calloc(slicer->block_count + 1, sizeof *slicer->blocks);
    if (!slicer->blocks)
        return false;
    for (uint32_t i = 0; i < kernel->instruction_count; i++) {
        Block *block = &slicer->blocks[slicer->block_at[i]];
        if (roles[i])
            block->first = i;
        block->end = i + 1;
        uint32_t target = jump_target(kernel, &kernel->instructions[i], false);
        if (target < kernel->instruction_count)
            slicer->blocks[slicer->block_at[target]].is_target = true;
    }
    return true;
}

static uint32_t loop_exit(const SimKernel *kernel, const Loop *loop)
{
    if (kernel->instructions[loop->tail].predicate == SIM_PRED_NONE) {
        for (uint32_t i = loop->head; i < loop->tail; i++) {
            uint32_t target = jump_target(kernel, &kernel->instructions[i], false);
            if (target > loop->tail && target != SIM_NO_INSTRUCTION)
                return target;
        }
    }
    return loop->tail + 1;
}

static uint32_t append_words(StateWord *words, uint32_t count, const ByteSet *set)
{
    for (uint32_t at = 0; at < TRACKED_BYTES; at += 4) {
        uint32_t bytes = (uint32_t)(set->bits[at / 64] >> at % 64) & 15, mask = 0;
        for (unsigned i = 0; bytes >> i; i++)
            mask |= (bytes >> i & 1) * 0xFFU << 8 * i;
        if (mask)
            words[count++] = (StateWord){.at = at, .mask = mask};
    }
    return count;
}

/* The blocks must hold the liveness of control alone. */
static bool describe_loop(const Slicer *slicer, Loop *loop)
{
    const SimKernel *kernel = slicer->kernel;
    ByteSet changed = {{0}}, fixed = {{0}};
    for (uint32_t i = loop->head; i <= loop->tail; i++) {
        const SimInstruction *instruction = &kernel->instructions[i];
        if (!(slicer->slice->roles[i] & ROLE_CONTROL))
            continue;
        Spans spans;
        list_writes(kernel, instruction, false, &spans);
        if (is_call(instruction))
            add_span(&spans, 0, TRACKED_BYTES);
        apply(&changed, &spans, SET_ADD);
        list_reads(kernel, instruction, true, &spans);
        apply(&fixed, &spans, SET_ADD);
        loop->polls |= accesses_memory(instruction);
    }
    const ByteSet *live = &slicer->blocks[slicer->block_at[loop->head]].live;
    size_t bytes = 0;
    for (unsigned i = 0; i < SET_WORDS; i++) {
        changed.bits[i] &= live->bits[i];
        fixed.bits[i] &= live->bits[i] & ~changed.bits[i];
        bytes += (size_t)__builtin_popcountll(changed.bits[i] | fixed.bits[i]);
    }
    loop->exit = loop_exit(kernel, loop);
    loop->words = malloc((bytes + 1) * sizeof *loop->words);
    if (!loop->words)
        return false;
    loop->changed_count = append_words(loop->words, 0, &changed);
    loop->word_count = append_words(loop->words, loop->changed_count, &fixed);
    return true;
}

/* The blocks must hold the liveness of addresses too. */
static bool find_cursors(const Slicer *slicer, Loop *loop)
{
    ByteSet changed = {{0}}, wide = {{0}};
    for (uint32_t i = loop->head; i <= loop->tail; i++) {
        const SimInstruction *instruction = &slicer->kernel->instructions[i];
        Spans spans;
        list_writes(slicer->kernel, instruction, false, &spans);
        if (slicer->slice->roles[i] & ROLE_ADDRESS)
            apply(&changed, &spans, SET_ADD);
        if (sim_types[instruction->dst.type].bytes == 8)
            apply(&wide, &spans, SET_ADD);
    }
    const ByteSet *live = &slicer->blocks[slicer->block_at[loop->head]].live;
    size_t bytes = 0;
    for (unsigned i = 0; i < SET_WORDS; i++) {
        changed.bits[i] &= live->bits[i];
        bytes += (size_t)__builtin_popcountll(changed.bits[i]);
    }
    loop->cursors = malloc((bytes + 1) * sizeof *loop->cursors);
    if (!loop->cursors)
        return false;
    loop->cursor_count = append_words(loop->cursors, 0, &changed);
    for (StateWord *word = loop->cursors + 1; word < loop->cursors + loop->cursor_count; word++)
        word->takes_carry =
            word->at % 8 && word[-1].at == word->at - 4 && wide.bits[word->at / 64] >> word->at % 64 & 1;
    return true;
}

static bool find_loops(const Slicer *slicer)
{
    const SimKernel *kernel = slicer->kernel;
    Slice *slice = slicer->slice;
    uint32_t *tail_of = slice->loop_at; /* until the loops are numbered */
    memset(tail_of, 0xFF, (kernel->instruction_count + 1) * sizeof *tail_of);
    for (uint32_t i = 0; i < kernel->instruction_count; i++) {
        for (int uip = 0; uip < 2; uip++) {
            uint32_t target = jump_target(kernel, &kernel->instructions[i], uip);
            if (target <= i && !is_call(&kernel->instructions[i]))
                tail_of[target] = i;
        }
    }
    slice->loops = calloc(slicer->block_count + 1, sizeof *slice->loops);
    if (!slice->loops)
        return false;
    for (uint32_t head = 0; head < kernel->instruction_count; head++) {
        if (tail_of[head] == NO_LOOP)
            continue;
        Loop *loop = &slice->loops[slice->loop_count];
        *loop = (Loop){.head = head, .tail = tail_of[head]};
        for (uint32_t inner = head + 1; inner <= loop->tail; inner++)
            if (tail_of[inner] != NO_LOOP && tail_of[inner] > loop->tail)
                loop->tail = tail_of[inner];
        slice->loop_at[head] = slice->loop_count++;
        if (!describe_loop(slicer, loop))
            return false;
    }
    return true;
}

bool slice_kernel(const SimKernel *kernel, Slice *slice)
{
    uint32_t count = kernel->instruction_count;
    *slice = (Slice){.roles = calloc(count + 1, 1),
                     .next_control = malloc((count + 1) * sizeof *slice->next_control),
                     .loop_at = malloc((count + 1) * sizeof *slice->loop_at)};
    Slicer slicer = {.kernel = kernel, .slice = slice, .block_at = calloc(count + 1, sizeof(uint32_t))};
    bool ok =
        slice->roles && slice->next_control && slice->loop_at && slicer.block_at && find_blocks(&slicer);
    if (ok) {
        mark_needed(&slicer, ROLE_CONTROL);
        ok = find_loops(&slicer);
        mark_needed(&slicer, ROLE_ADDRESS);
        for (uint32_t i = 0, outermost = 0; ok && i < slice->loop_count; i++) {
            if (i > 0 && loop_holds(&slice->loops[outermost], slice->loops[i].head))
                ok = find_cursors(&slicer, &slice->loops[i]);
            else
                outermost = i;
        }
        slice->reads_slm = slicer.needed_stores & (EXCHANGE_SLM_WORDS | EXCHANGE_SLM_TILES);
        slice->may_lack = slicer.last_indirect > 0 || slicer.drops_tile;
        slice->next_control[count] = count;
        for (uint32_t i = count; i-- > 0;)
            slice->next_control[i] = slice->roles[i] & ROLE_CONTROL ? i : slice->next_control[i + 1];
    }
    free(slicer.blocks);
    free(slicer.block_at);
    return ok;
}

void slice_free(Slice *slice)
{
    for (uint32_t i = 0; i < slice->loop_count; i++) {
        free(slice->loops[i].words);
        free(slice->loops[i].cursors);
    }
    free(slice->loops);
    free(slice->roles);
    free(slice->next_control);
    free(slice->loop_at);
}
