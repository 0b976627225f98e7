#include "sim/check/unwritten.h"

#include "sim/check/operands.h"

#include <string.h>

enum { LINE = 64 };

void sim_unwritten_redraw(SimUnwritten *unwritten, uint32_t begin, uint32_t end)
{
    for (uint32_t line = begin / LINE; line * LINE < end && line * LINE < SIM_NULL_AT; line++) {
        uint64_t words[LINE / 8], any = 0, bit = UINT64_C(1) << line % 64;
        memcpy(words, unwritten->bits + (size_t)line * LINE, LINE);
        for (unsigned i = 0; i < LINE / 8; i++)
            any |= words[i];
        uint64_t *lines = &unwritten->outline.bits[line / 64];
        *lines = any ? *lines | bit : *lines & ~bit;
    }
}

void sim_unwritten_start(SimUnwritten *unwritten, const SimKernel *kernel, const SimThread *thread)
{
    uint32_t payload = thread->payload_registers * kernel->gpu->grf_bytes;
    memset(unwritten, 0, sizeof *unwritten);
    memset(unwritten->bits + payload, 0xFF, SIM_ADDRESS_AT - payload);
    sim_outline_add(&unwritten->outline, payload, SIM_ADDRESS_AT);
}

/* The truth table of a bitwise operation, by src0 + 2 * src1 + 4 * src2, or -1. */
static int truth_table(const SimInstruction *instruction)
{
    switch (instruction->opcode) {
    case SIM_OP_NOT: return 0x55;
    case SIM_OP_AND: return 0x88;
    case SIM_OP_OR: return 0xEE;
    case SIM_OP_XOR: return sim_same_region(&instruction->src[0], &instruction->src[1]) ? 0 : 0x66;
    case SIM_OP_BFN: return instruction->function;
    default: return -1;
    }
}

bool sim_unwritten_needs_step(const SimInstruction *instruction)
{
    if (instruction->form == SIM_FORM_SYNC)
        return instruction->function == SIM_SYNC_BAR;
    /* Branches change the execution mask, and a register can mask another's bits. */
    return instruction->form == SIM_FORM_SEND || instruction->form == SIM_FORM_BRANCH ||
           instruction->predicate != SIM_PRED_NONE ||
           (truth_table(instruction) >= 0 && sim_is_register(&instruction->src[1]));
}

static uint32_t all_lanes(const SimInstruction *instruction)
{
    return (uint32_t)((UINT64_C(1) << instruction->exec_size) - 1);
}

uint32_t sim_unmasked_lanes(const SimThread *thread, const SimInstruction *instruction)
{
    return all_lanes(instruction) &
           (instruction->no_mask ? UINT32_MAX : thread->active_mask >> instruction->channel_offset);
}

static uint64_t load(const uint8_t *bytes, unsigned size)
{
    uint16_t word;
    uint32_t dword;
    uint64_t qword;
    switch (size) {
    case 2: memcpy(&word, bytes, 2); return word;
    case 4: memcpy(&dword, bytes, 4); return dword;
    case 8: memcpy(&qword, bytes, 8); return qword;
    default: return *bytes;
    }
}

static uint32_t flag_bits(const uint8_t *registers, const SimInstruction *instruction)
{
    uint64_t bits = load(registers + SIM_FLAG_AT + 2 * (size_t)instruction->flag, 8);
    return (uint32_t)(bits >> instruction->channel_offset) & all_lanes(instruction);
}

uint32_t sim_unwritten_predicate(const SimUnwritten *unwritten, const SimThread *thread,
                                 const SimInstruction *instruction)
{
    if (instruction->predicate == SIM_PRED_NONE)
        return 0;
    uint32_t arbitrary = flag_bits(unwritten->bits, instruction);
    /* One known bit can settle an .any or an .all. */
    if (instruction->predicate != SIM_PRED_LANES && arbitrary != all_lanes(instruction))
        return 0;
    return arbitrary & sim_unmasked_lanes(thread, instruction);
}

/* One lane of one source, widened to 64 bits as its type asks. */
typedef struct Value {
    uint64_t bits, arbitrary;
} Value;

static uint64_t widen(uint64_t bits, const SimOperand *operand)
{
    const SimTypeInfo *type = &sim_types[operand->type];
    if (!type->is_signed || type->is_float || type->bits >= 64 || !(bits >> (type->bits - 1) & 1))
        return bits;
    return bits | UINT64_MAX << type->bits;
}

static uint64_t smear(uint64_t arbitrary)
{
    return arbitrary ? UINT64_MAX : 0;
}

static uint64_t bitwise(int table, const SimInstruction *instruction, const Value *sources)
{
    uint64_t can_be[2] = {0, 0};
    for (unsigned inputs = 0; inputs < 8; inputs++) {
        uint64_t possible = UINT64_MAX;
        for (unsigned i = 0; i < 3; i++)
            possible &=
                sources[i].arbitrary |
                ((inputs >> i & 1) != instruction->src[i].negate ? sources[i].bits : ~sources[i].bits);
        can_be[table >> inputs & 1] |= possible;
    }
    return can_be[0] & can_be[1];
}

static uint64_t shifted(const SimInstruction *instruction, const Value *sources)
{
    const SimOperand *source = &instruction->src[0];
    bool wide = sim_bytes(source) == 8 || sim_bytes(&instruction->dst) == 8;
    uint64_t count = sources[1].bits & (wide ? 63 : 31), arbitrary = sources[0].arbitrary;
    if (instruction->src[1].file != SIM_FILE_IMMEDIATE)
        return smear(arbitrary | (sources[1].arbitrary & (wide ? 63 : 31)));
    return instruction->opcode == SIM_OP_SHL ? arbitrary << count : arbitrary >> count;
}

/* Which bits of a lane's result are arbitrary. `chosen` is the source that a predicated sel took. */
static uint64_t result_of(const SimInstruction *instruction, const Value *sources, unsigned chosen)
{
    uint64_t any = sources[0].arbitrary | sources[1].arbitrary | sources[2].arbitrary;
    if (instruction->opcode == SIM_OP_SEL && instruction->predicate != SIM_PRED_NONE)
        any = sources[chosen].arbitrary;
    if (instruction->opcode == SIM_OP_CSEL) /* without the comparison's value, only what is certain */
        any = sources[2].arbitrary | (sources[0].arbitrary & sources[1].arbitrary);
    if (instruction->opcode == SIM_OP_CMP && !sim_is_float(&instruction->src[0]) &&
        sim_same_region(&instruction->src[0], &instruction->src[1]))
        return 0; /* how Intel's compiler reads the execution mask */
    if (!any || sim_is_raw_move(instruction))
        return any;
    int table = truth_table(instruction);
    if (table >= 0)
        return bitwise(table, instruction, sources);
    if (sim_is_float(&instruction->dst) || sim_is_float(&instruction->src[0]) || instruction->saturate)
        return UINT64_MAX;
    switch (instruction->opcode) {
    case SIM_OP_MOV:
    case SIM_OP_MOVI: return sim_has_modifier(&instruction->src[0]) ? UINT64_MAX : any;
    case SIM_OP_SEL: return instruction->predicate != SIM_PRED_NONE ? any : UINT64_MAX;
    case SIM_OP_SHL:
    case SIM_OP_SHR:
    case SIM_OP_ASR: return shifted(instruction, sources);
    case SIM_OP_ADD:
    case SIM_OP_ADD3:
    case SIM_OP_MUL:
    case SIM_OP_MAD:
    case SIM_OP_MACL: return any | (0 - any); /* carries move only upwards */
    default: return UINT64_MAX;
    }
}

/* Each lane's index in the registers; false for an operand that is in none. `slot` is its place in a step. */
static bool locate(const SimKernel *kernel, const SimOperand *operand, unsigned slot, unsigned lanes,
                   const SimStep *step, uint32_t *at)
{
    uint32_t base = sim_operand_base(kernel, operand), size = sim_bytes(operand);
    if (operand->indirect ? !step : base == SIM_NO_BYTE)
        return false;
    for (unsigned lane = 0, row = 0, column = 0; lane < lanes; lane++) {
        uint32_t byte = operand->indirect ? step->indirect[slot][lane]
                                          : base + operand->offset +
                                                (row * operand->vstride + column * operand->hstride) * size;
        at[lane] = byte < SIM_NULL_AT ? byte : SIM_NULL_AT;
        if (++column == operand->width) {
            column = 0;
            row++;
        }
    }
    return true;
}

static void write_flags(SimUnwritten *unwritten, const SimInstruction *instruction, uint32_t lanes,
                        uint32_t arbitrary)
{
    uint8_t *flags = unwritten->bits + SIM_FLAG_AT + 2 * (size_t)instruction->flag;
    uint64_t bits = load(flags, 8) & ~((uint64_t)lanes << instruction->channel_offset);
    bits |= (uint64_t)arbitrary << instruction->channel_offset;
    memcpy(flags, &bits, 8);
    sim_unwritten_redraw(unwritten, SIM_FLAG_AT, SIM_ADDRESS_AT);
}

static void follow_alu(SimUnwritten *unwritten, const SimJudge *judge, const SimInstruction *instruction,
                       const SimStep *step)
{
    const SimThread *thread = judge->thread;
    unsigned count = instruction->exec_size, size = sim_bytes(&instruction->dst);
    uint32_t undecided = sim_unwritten_predicate(unwritten, thread, instruction);
    uint32_t lanes = step ? step->lanes : sim_unmasked_lanes(thread, instruction);
    uint32_t takes_src0 =
        flag_bits(thread->registers, instruction) ^ (instruction->predicate_inverted ? ~0U : 0);
    uint32_t at[3][SIM_MAX_LANES], arbitrary_flags = undecided;
    bool located[3] = {false, false, false};
    for (unsigned i = 0; i < instruction->source_count; i++)
        located[i] = locate(judge->kernel, &instruction->src[i], 1 + i, count, step, at[i]);

    uint64_t results[SIM_MAX_LANES];
    for (uint32_t left = lanes; left; left &= left - 1) {
        unsigned lane = (unsigned)__builtin_ctz(left);
        Value sources[3];
        for (unsigned i = 0; i < 3; i++) {
            const SimOperand *source = &instruction->src[i];
            sources[i] = (Value){source->immediate, 0};
            if (located[i])
                sources[i] = (Value){widen(load(thread->registers + at[i][lane], sim_bytes(source)), source),
                                     widen(load(unwritten->bits + at[i][lane], sim_bytes(source)), source)};
        }
        results[lane] = result_of(instruction, sources, !(takes_src0 >> lane & 1));
        arbitrary_flags |= (uint32_t)(results[lane] << (64 - 8 * size) % 64 != 0) << lane;
    }

    if (instruction->writes_acc) { /* its layout is the hardware's secret, so it counts as written */
        memset(unwritten->bits + SIM_ACC_AT, 0, 2 * (size_t)judge->kernel->gpu->grf_bytes);
        sim_unwritten_redraw(unwritten, SIM_ACC_AT, SIM_ACC_AT + 2U * judge->kernel->gpu->grf_bytes);
    }
    if (sim_writes_flag(instruction))
        write_flags(unwritten, instruction, lanes | undecided, arbitrary_flags);
    if (instruction->dst.indirect)
        undecided &= lanes;
    if (!locate(judge->kernel, &instruction->dst, 0, count, step, at[0]))
        return;
    uint32_t low = SIM_NULL_AT, high = 0;
    for (uint32_t left = lanes | undecided; left; left &= left - 1) {
        unsigned lane = (unsigned)__builtin_ctz(left);
        uint64_t result = undecided >> lane & 1 ? UINT64_MAX : results[lane];
        if (at[0][lane] == SIM_NULL_AT)
            continue;
        memcpy(unwritten->bits + at[0][lane], &result, size);
        low = at[0][lane] < low ? at[0][lane] : low;
        high = at[0][lane] > high ? at[0][lane] : high;
    }
    sim_unwritten_redraw(unwritten, low, high + size);
}

static bool any_set(const uint8_t *bits, uint32_t bytes)
{
    uint8_t any = 0;
    for (uint32_t i = 0; i < bytes; i++)
        any |= bits[i];
    return any != 0;
}

/* An arbitrary integer times a known 0 is 0, so one operand's tail can be left as it is. A float can be NaN.
 */
static bool integer_product_is_arbitrary(const SimUnwritten *unwritten, const uint8_t *registers,
                                         uint32_t a_row, uint32_t b_column, uint32_t grf_bytes)
{
    for (uint32_t k = 0; k < 32; k++) {
        uint32_t a = a_row + k, b = b_column + k / 4 * grf_bytes + k % 4;
        if ((unwritten->bits[a] && (unwritten->bits[b] || registers[b])) ||
            (unwritten->bits[b] && registers[a]))
            return true;
    }
    return false;
}

void sim_unwritten_share_rows(SimUnwritten *even, const SimInstruction *instruction,
                              const SimFootprint *footprint)
{
    uint32_t at = footprint->reads[2].begin, even_bytes = sim_dpas_operand_bytes(instruction, 3);
    uint32_t odd_bytes = instruction->repeat_count * sim_dpas_row_bytes(instruction) - even_bytes;
    for (unsigned i = 0; i < 2; i++) {
        memcpy(even[i].bits + SIM_PAIR_ROWS_AT, even[0].bits + at, even_bytes);
        memcpy(even[i].bits + SIM_PAIR_ROWS_AT + even_bytes, even[1].bits + at, odd_bytes);
    }
}

static bool follow_dpas(SimUnwritten *unwritten, const SimJudge *judge, const SimInstruction *instruction,
                        const SimFootprint *footprint)
{
    const SimSpan *dst = &footprint->writes[SIM_WRITE_DST], *sum = &footprint->reads[0];
    const SimSpan *b = &footprint->reads[1];
    uint32_t a = instruction->opcode == SIM_OP_DPASW ? SIM_PAIR_ROWS_AT : footprint->reads[2].begin;
    uint32_t grf_bytes = judge->kernel->gpu->grf_bytes, rows = instruction->repeat_count,
             columns = grf_bytes / 4;
    uint32_t row_bytes = sim_dpas_row_bytes(instruction), arbitrary_rows = 0, arbitrary_columns = 0;
    for (uint32_t row = 0; row < rows; row++)
        arbitrary_rows |= (uint32_t)any_set(unwritten->bits + a + (size_t)row * row_bytes, row_bytes) << row;
    for (uint32_t at = b->begin; at < b->end; at += 4)
        arbitrary_columns |= (uint32_t)(load(unwritten->bits + at, 4) != 0) << (at / 4 & (columns - 1));
    if ((arbitrary_rows || arbitrary_columns) &&
        !sim_broken(
            judge, SIM_RULE_UNWRITTEN_DPAS, instruction,
            "part of src%u was never written, which can corrupt other threads: zero it before a masked load",
            arbitrary_columns ? 1 : 2))
        return false;

    bool bytes = sim_is_integer(&instruction->src[1], 1) && sim_is_integer(&instruction->src[2], 1);
    unsigned size = sim_bytes(&instruction->dst), sum_size = sim_bytes(&instruction->src[0]);
    bool results[8 * SIM_MAX_LANES];
    for (uint32_t i = 0; i < rows * columns; i++) {
        uint32_t row = i / columns, column = i % columns;
        results[i] = sum->end && load(unwritten->bits + sum->begin + (size_t)i * sum_size, sum_size);
        if (!results[i] && (arbitrary_rows >> row | arbitrary_columns >> column) & 1)
            results[i] =
                !bytes || integer_product_is_arbitrary(unwritten, judge->thread->registers,
                                                       a + row * row_bytes, b->begin + 4 * column, grf_bytes);
    }
    for (uint32_t i = 0; dst->end && i < rows * columns; i++)
        memset(unwritten->bits + dst->begin + (size_t)i * size, results[i] ? 0xFF : 0, size);
    sim_unwritten_redraw(unwritten, dst->begin, dst->end);
    return true;
}

static bool follow_branch(SimUnwritten *unwritten, const SimJudge *judge, const SimInstruction *instruction,
                          const SimFootprint *footprint)
{
    const SimSpan *link = &footprint->writes[SIM_WRITE_DST];
    memset(unwritten->bits + link->begin, 0, (size_t)(link->end - link->begin));
    return instruction->opcode != SIM_OP_JMPI ||
           !sim_unwritten_predicate(unwritten, judge->thread, instruction) ||
           sim_broken(judge, SIM_RULE_UNWRITTEN_PREDICATE, instruction,
                      "jumps on a flag that comes from a register which was never written");
}

/* The usual case: sources that are wholly written, and a result that is too or fills its bytes. */
static bool follow_quickly(SimUnwritten *unwritten, const SimThread *thread,
                           const SimInstruction *instruction, const SimFootprint *footprint)
{
    bool near_reads = sim_outlines_meet(&unwritten->outline, &footprint->read_outline);
    for (unsigned i = 0; near_reads && i < SIM_READ_COUNT; i++)
        if (any_set(unwritten->bits + footprint->reads[i].begin,
                    (uint32_t)(footprint->reads[i].end - footprint->reads[i].begin)))
            return false;
    if (!sim_outlines_meet(&unwritten->outline, &footprint->write_outline))
        return true;
    const SimSpan *dst = &footprint->writes[SIM_WRITE_DST];
    if (dst->holes || instruction->writes_acc || sim_writes_flag(instruction) ||
        sim_unmasked_lanes(thread, instruction) != all_lanes(instruction))
        return false;
    if (any_set(unwritten->bits + dst->begin, (uint32_t)(dst->end - dst->begin))) {
        memset(unwritten->bits + dst->begin, 0, (size_t)(dst->end - dst->begin));
        sim_unwritten_redraw(unwritten, dst->begin, dst->end);
    }
    return true;
}

bool sim_unwritten_compute(SimUnwritten *unwritten, const SimJudge *judge, const SimInstruction *instruction,
                           const SimFootprint *footprint, const SimStep *step)
{
    if (instruction->form == SIM_FORM_BRANCH)
        return follow_branch(unwritten, judge, instruction, footprint);
    bool borrows = instruction->opcode == SIM_OP_DPASW &&
                   any_set(unwritten->bits + SIM_PAIR_ROWS_AT,
                           instruction->repeat_count * sim_dpas_row_bytes(instruction));
    if (instruction->predicate == SIM_PRED_NONE && !footprint->depends_on_step && !borrows &&
        follow_quickly(unwritten, judge->thread, instruction, footprint))
        return true;
    if (instruction->form == SIM_FORM_DPAS)
        return follow_dpas(unwritten, judge, instruction, footprint);
    if (sim_is_alu(instruction))
        follow_alu(unwritten, judge, instruction, step);
    return true;
}
