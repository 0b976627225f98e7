/* Register allocation. Scalars are packed into shared registers. Then the anchors, which live long, are
 * stacked from the bottom, largest first, and a linear scan rotates the rest through the space between. */
#include <stdlib.h>

#include "emit/emit.h"
#include "emit/register_set.h"
#include "ir/arithmetic.h"

enum {
    LONG_LIFE = 160, /* instructions */
    LINGERING = 48,  /* a send may hold a temporary this much longer, and should not delay an anchor */
    SLOT_BYTES = 4,
    MAX_SLOTS = 16,
    MAX_LOOP_DEPTH = 32,
    END_OF_THREAD_REGISTERS = 16,
    NOWHERE = -1
};

/* Sets of first registers modulo 4. */
enum { ANY_START = 0xF };

typedef struct Banks {
    uint8_t by_wish[3];
    /* A dpas reads its three sources together, so they start in different banks or bundles. */
    uint8_t sums, src1, src2;
} Banks;

/* By the target's `bank_run`. Above a register's bank bit come those of its bundle. */
static const Banks banks_by_run[] = {
    [1] = {{ANY_START, 0x5, 0xA}, 0x1, 0x4, 0xA}, [2] = {{ANY_START, 0x1, 0x4}, 0x1, 0x1, 0x4}};

typedef struct Range Range;

/* A virtual register's life. A scalar's `host` is the scalar that opened its register, whose range then
 * stands for that whole register. */
struct Range {
    int first, last; /* instructions, both included */
    int loop;        /* the last loop that it must outlive, or 0 */
    int stretch;     /* how many loop markers precede its first mention */
    int registers;
    int start;
    int offset; /* bytes into its host */
    uint8_t starts;
    bool mentioned, crosses_loop, is_anchor, ends_thread;
    Range *host, *next_to_start, *next_to_end;
};

typedef struct Allocator {
    Program *program;
    Range *ranges;
    Range **order; /* by first instruction */
    int count;
    Range **ending; /* for each instruction, a list */
    Range **anchors;
} Allocator;

/* ---- Liveness ---- */

typedef struct Nest {
    int depth, stretch, loops;
    struct {
        int first, number;
    } open[MAX_LOOP_DEPTH];
} Nest;

/* After allocation nothing could tell: the bytes past a value's end are some other value's. */
static inline void require_inside(const Program *program, int index, int slot, const Operand *operand)
{
    const Instruction *instruction = &program->instructions[index];
    int end = (int)operand->offset + footprint(program->target, instruction, slot);
    int bytes = (int)program->vregs[operand->vreg].bytes;
    /* A message is counted in whole registers. */
    if (end <= bytes || !operand->vreg ||
        (instruction->opcode == OP_SEND && end <= round_up(bytes, program->target->grf_bytes)))
        return;
    job_fail(program->job, XEJIT_INTERNAL_ERROR, "instruction %d reaches byte %d of v%d, which has %d", index,
             end, (int)operand->vreg, bytes);
}

static inline void mention(Allocator *allocator, const Nest *nest, int index, int slot)
{
    const Operand *operand = operand_in(&allocator->program->instructions[index], slot);
    if (operand->file != FILE_GRF)
        return;
    require_inside(allocator->program, index, slot, operand);
    Range *range = &allocator->ranges[operand->vreg];
    range->last = index;
    if (range->mentioned && range->stretch == nest->stretch)
        return;
    range->crosses_loop |= range->mentioned;
    if (!range->mentioned)
        range->first = index;
    range->mentioned = true;
    range->stretch = nest->stretch;
    int born = (int)allocator->program->vregs[operand->vreg].born;
    for (int level = 0; level < nest->depth; level++) {
        if (nest->open[level].first < born)
            continue;
        if (nest->open[level].first < range->first)
            range->first = nest->open[level].first;
        range->loop = nest->open[level].number;
        range->crosses_loop = true;
        break;
    }
}

static void note_dpas(Range *ranges, const Banks *banks, const Instruction *dpas)
{
    ranges[dpas->dst.vreg].starts = banks->sums;
    ranges[dpas->src[1].vreg].starts = banks->src1;
    ranges[dpas->src[2].vreg].starts = banks->src2;
}

/* A generator's wish decides the bank. */
static uint8_t wished_starts(const Banks *banks, uint8_t for_dpas, Bank bank)
{
    uint8_t starts = (for_dpas ? for_dpas : ANY_START) & banks->by_wish[bank];
    return starts ? starts : banks->by_wish[bank];
}

/* Returns where each loop ends. */
static int *find_mentions(Allocator *allocator)
{
    Program *program = allocator->program;
    int *loop_ends = NULL, capacity = 0;
    Nest nest = {0};
    for (int index = 0; index < program->count; index++) {
        const Instruction *instruction = &program->instructions[index];
        switch (instruction->opcode) {
        case OP_NONE: continue;
        case OP_LOOP:
            if (nest.depth == MAX_LOOP_DEPTH)
                job_fail(program->job, XEJIT_INTERNAL_ERROR, "loops nest more than %d deep", MAX_LOOP_DEPTH);
            if (++nest.loops >= capacity)
                loop_ends = job_grow(program->job, loop_ends, sizeof *loop_ends, &capacity);
            nest.open[nest.depth].first = index;
            nest.open[nest.depth++].number = nest.loops;
            nest.stretch++;
            continue;
        case OP_END_LOOP:
            if (nest.depth == 0)
                job_fail(program->job, XEJIT_INTERNAL_ERROR, "a loop ends that never began");
            loop_ends[nest.open[--nest.depth].number] = index;
            nest.stretch++;
            continue;
        case OP_DPAS:
            note_dpas(allocator->ranges, &banks_by_run[program->target->bank_run], instruction);
            break;
        case OP_SEND:
            if (instruction->message.kind == MESSAGE_END_OF_THREAD)
                allocator->ranges[instruction->src[0].vreg].ends_thread = true;
            break;
        default: break;
        }
        for (int slot = -1; slot < 3; slot++)
            mention(allocator, &nest, index, slot);
    }
    if (nest.depth)
        job_fail(program->job, XEJIT_INTERNAL_ERROR, "a loop never ends");
    return loop_ends;
}

static void find_ranges(Allocator *allocator)
{
    Program *program = allocator->program;
    int grf = program->target->grf_bytes;
    const int *loop_ends = find_mentions(allocator);
    Range **starting = allocator->ending;
    for (int vreg = program->vreg_count - 1; vreg > 0; vreg--) {
        Range *range = &allocator->ranges[vreg];
        if (!range->mentioned)
            continue;
        if (range->loop && loop_ends[range->loop] > range->last)
            range->last = loop_ends[range->loop];
        range->registers = ((int)program->vregs[vreg].bytes + grf - 1) / grf;
        range->starts =
            wished_starts(&banks_by_run[program->target->bank_run], range->starts, program->vregs[vreg].bank);
        range->next_to_start = starting[range->first];
        starting[range->first] = range;
    }
    for (int index = 0; index < program->count; index++) {
        for (Range *range = starting[index]; range; range = range->next_to_start)
            allocator->order[allocator->count++] = range;
        starting[index] = NULL;
    }
}

/* ---- Scalars ---- */

typedef struct SharedRegister {
    Range *host;
    int cursor;
    int free_from[MAX_SLOTS];
    struct SharedRegister *next;
} SharedRegister;

/* Slots are taken in rotation too. */
static bool take_slots(SharedRegister *shared, Range *range, const VirtualRegister *vreg, int slots)
{
    int needed = ((int)vreg->bytes + SLOT_BYTES - 1) / SLOT_BYTES;
    int step = vreg->alignment > SLOT_BYTES ? vreg->alignment / SLOT_BYTES : 1;
    for (int tried = 0; tried < slots; tried += step) {
        int slot = (((shared->cursor + step - 1) & -step) + tried) & (slots - 1), end = slot;
        while (end < slot + needed && end < slots && shared->free_from[end] <= range->first)
            end++;
        if (end < slot + needed)
            continue;
        for (int taken = slot; taken < end; taken++)
            shared->free_from[taken] = range->last + 1;
        shared->cursor = end;
        range->offset = slot * SLOT_BYTES;
        range->host = shared->host;
        if (range->last > shared->host->last)
            shared->host->last = range->last;
        return true;
    }
    return false;
}

/* Scalars that cross a loop keep to themselves, so that passing ones do not thin them out where registers
 * are scarce. No scalar shares with a message's payload, which is aligned to a whole register. */
static void pack_scalars(Allocator *allocator)
{
    Program *program = allocator->program;
    int grf = program->target->grf_bytes, kept = 0;
    SharedRegister *pools[2] = {NULL, NULL};
    for (int index = 0; index < allocator->count; index++) {
        Range *range = allocator->order[index];
        const VirtualRegister *vreg = &program->vregs[range - allocator->ranges];
        if (vreg->alignment < grf && range->registers == 1) {
            SharedRegister **link = &pools[range->crosses_loop];
            while (*link && !range->host) {
                if ((*link)->host->last < range->first)
                    *link = (*link)->next;
                else if (!take_slots(*link, range, vreg, grf / SLOT_BYTES))
                    link = &(*link)->next;
            }
            if (range->host)
                continue;
            *link = JOB_NEW(program->job, SharedRegister, 1);
            (*link)->host = range;
            take_slots(*link, range, vreg, grf / SLOT_BYTES);
        }
        allocator->order[kept++] = range;
    }
    allocator->count = kept;
}

/* ---- Placement ---- */

/* Also lists the ranges by their ends. */
static int peak_demand(Allocator *allocator)
{
    int live = 1, peak = 1, now = 0;
    for (int index = 0; index < allocator->count; index++) {
        Range *range = allocator->order[index];
        for (; now < range->first; now++)
            for (const Range *ended = allocator->ending[now]; ended; ended = ended->next_to_end)
                live -= ended->registers;
        range->next_to_end = allocator->ending[range->last];
        allocator->ending[range->last] = range;
        live += range->registers;
        peak = live > peak ? live : peak;
    }
    return peak;
}

static int find_room(const RegisterSet *taken, int from, int registers, unsigned starts)
{
    while ((from = next_register(taken, from, false)) < MAX_REGISTERS) {
        int end = next_register(taken, from, true);
        while (!(starts >> (from & 3) & 1))
            from++;
        if (from + registers <= end)
            return from;
        from = end;
    }
    return NOWHERE;
}

static bool place_range(const Program *program, Range *range, const RegisterSet *taken, int from,
                        bool grant_wishes)
{
    int lowest = range->ends_thread ? program->interface.registers - END_OF_THREAD_REGISTERS : 0;
    unsigned starts = grant_wishes ? range->starts : ANY_START;
    range->start = find_room(taken, from > lowest ? from : lowest, range->registers, starts);
    if (range->start == NOWHERE)
        range->start = find_room(taken, lowest, range->registers, starts);
    if (range->start == NOWHERE)
        range->start = find_room(taken, lowest, range->registers, ANY_START);
    return range->start != NOWHERE;
}

static RegisterSet reserved_registers(const Program *program)
{
    RegisterSet taken = {{1}};
    set_registers(&taken, program->interface.registers, MAX_REGISTERS - program->interface.registers, true);
    return taken;
}

static int compare_lives(const Range *a, const Range *b)
{
    int longer = (b->last - b->first) - (a->last - a->first);
    return longer ? longer : (a > b) - (a < b);
}

static int largest_first(const void *left, const void *right)
{
    const Range *a = *(Range *const *)left, *b = *(Range *const *)right;
    return a->registers != b->registers ? b->registers - a->registers : compare_lives(a, b);
}

static int longest_first(const void *left, const void *right)
{
    return compare_lives(*(Range *const *)left, *(Range *const *)right);
}

/* Each attempt gives up more of what makes code fast, to waste fewer registers. */
typedef struct Attempt {
    int anchor_registers; /* a range this large is an anchor however short its life */
    bool grant_wishes;
    int (*anchor_order)(const void *, const void *);
} Attempt;

static const Attempt attempts[] = {{MAX_REGISTERS, true, largest_first},
                                   {4, true, largest_first},
                                   {2, false, largest_first},
                                   {2, false, longest_first}};

static bool place_anchors(Allocator *allocator, const Attempt *attempt)
{
    Range **anchors = allocator->anchors;
    int count = 0;
    for (int index = 0; index < allocator->count; index++) {
        Range *range = allocator->order[index];
        range->is_anchor = range->crosses_loop || range->last - range->first > LONG_LIFE ||
                           range->registers >= attempt->anchor_registers;
        if (range->is_anchor)
            anchors[count++] = range;
    }
    qsort(anchors, (size_t)count, sizeof(Range *), attempt->anchor_order);
    for (int index = 0; index < count; index++) {
        Range *range = anchors[index];
        RegisterSet taken = reserved_registers(allocator->program);
        for (int placed = 0; placed < index; placed++)
            if (anchors[placed]->first <= range->last && range->first <= anchors[placed]->last)
                set_registers(&taken, anchors[placed]->start, anchors[placed]->registers, true);
        if (!place_range(allocator->program, range, &taken, 0, attempt->grant_wishes))
            return false;
    }
    return true;
}

/* Adds those of a list of anchors, ended by NULL, that start by instruction `last`. */
static RegisterSet with_anchors(RegisterSet taken, Range *const *anchors, int last)
{
    for (; *anchors && (*anchors)->first <= last; anchors++)
        set_registers(&taken, (*anchors)->start, (*anchors)->registers, true);
    return taken;
}

/* Taking the next free registers, not the first, puts off the wait for whatever last read them. */
static bool place_the_rest(Allocator *allocator, const Attempt *attempt)
{
    Range **anchors = allocator->anchors;
    int anchor_count = 0, next_anchor = 0, now = 0, cursor = 0;
    for (int index = 0; index < allocator->count; index++)
        if (allocator->order[index]->is_anchor)
            anchors[anchor_count++] = allocator->order[index];
    anchors[anchor_count] = NULL;
    RegisterSet live = reserved_registers(allocator->program);
    for (int index = 0; index < allocator->count; index++) {
        Range *range = allocator->order[index];
        for (; now < range->first; now++)
            for (const Range *ended = allocator->ending[now]; ended; ended = ended->next_to_end)
                set_registers(&live, ended->start, ended->registers, false);
        if (range->is_anchor) {
            next_anchor++;
        } else {
            RegisterSet taken = with_anchors(live, anchors + next_anchor, range->last + LINGERING);
            if (!place_range(allocator->program, range, &taken, cursor, attempt->grant_wishes)) {
                taken = with_anchors(live, anchors + next_anchor, range->last);
                if (!place_range(allocator->program, range, &taken, cursor, attempt->grant_wishes))
                    return false;
            }
            cursor = range->start + range->registers;
        }
        set_registers(&live, range->start, range->registers, true);
    }
    return true;
}

/* ---- Renaming ---- */

static inline void rename_operand(Operand *operand, const uint32_t *addresses)
{
    if (operand->file == FILE_GRF) {
        operand->offset += addresses[operand->vreg];
        operand->vreg = 0;
    }
}

static void rename_operands(const Allocator *allocator)
{
    Program *program = allocator->program;
    int grf = program->target->grf_bytes;
    uint32_t *addresses = JOB_NEW(program->job, uint32_t, program->vreg_count);
    for (int vreg = 1; vreg < program->vreg_count; vreg++) {
        const Range *range = &allocator->ranges[vreg];
        addresses[vreg] = (uint32_t)((range->host ? range->host : range)->start * grf + range->offset);
    }
    for (int index = 0; index < program->count; index++) {
        Instruction *instruction = &program->instructions[index];
        rename_operand(&instruction->dst, addresses);
        rename_operand(&instruction->src[0], addresses);
        rename_operand(&instruction->src[1], addresses);
        rename_operand(&instruction->src[2], addresses);
        /* These read the accumulator at their destination's offset, so the MUL before must write there. */
        if ((instruction->opcode == OP_MACL || instruction->opcode == OP_MACH) && index > 0 &&
            instruction[-1].dst.file == FILE_ACCUMULATOR)
            instruction[-1].dst.offset = instruction->dst.offset % (uint32_t)grf;
        if (instruction->opcode == OP_ADDC && index + 1 < program->count &&
            instruction[1].src[0].file == FILE_ACCUMULATOR)
            instruction[1].src[0].offset = instruction->dst.offset % (uint32_t)grf;
    }
}

bool allocate_registers(Program *program)
{
    Job *job = program->job;
    Allocator allocator = {.program = program,
                           .ranges = JOB_NEW(job, Range, program->vreg_count),
                           .order = JOB_NEW(job, Range *, program->vreg_count),
                           .anchors = JOB_NEW(job, Range *, program->vreg_count),
                           .ending = JOB_NEW(job, Range *, program->count)};
    find_ranges(&allocator);
    pack_scalars(&allocator);
    program->registers_used = peak_demand(&allocator);
    if (program->registers_used > program->interface.registers)
        return false;
    for (size_t index = 0; index < COUNT_OF(attempts); index++) {
        if (place_anchors(&allocator, &attempts[index]) && place_the_rest(&allocator, &attempts[index])) {
            rename_operands(&allocator);
            return true;
        }
    }
    program->registers_used = program->interface.registers + 1;
    return false;
}
