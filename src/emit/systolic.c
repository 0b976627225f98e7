/* Appending dpas, with what fused EUs need around it. They keep src1 in a buffer that only a plain load is
 * sure to invalidate. So a macro whose src1 came any other way opens with a member that reads something else.
 */
#include "emit/build.h"

enum { FULL_ROWS = 8 };

typedef enum Origin { PLAIN_LOAD, COMPUTED, MASKED_LOAD } Origin;

static Origin origin_of(const Program *program, Operand b)
{
    Origin origin = PLAIN_LOAD;
    int closed_loops = 0;
    for (int index = program->count - 1; index >= (int)program->vregs[b.vreg].born; index--) {
        const Instruction *at = &program->instructions[index];
        closed_loops += (at->opcode == OP_END_LOOP) - (at->opcode == OP_LOOP);
        /* The rest of an open loop is not known yet. */
        if (closed_loops < 0)
            return MASKED_LOAD;
        if (at->dst.file != FILE_GRF || at->dst.vreg != b.vreg)
            continue;
        if (at->opcode == OP_SEND && at->mode.predicate)
            return MASKED_LOAD;
        origin = at->opcode == OP_SEND ? origin : COMPUTED;
    }
    return origin;
}

static bool is_same_place(Operand a, Operand b)
{
    return a.file == b.file && a.vreg == b.vreg && a.offset == b.offset;
}

/* Whether the instructions just before are a macro that has its opener, and that this one can join. */
static bool joins_opened_macro(const Program *program, const Instruction *dpas, Origin origin)
{
    const Instruction *last = &program->instructions[program->count - 1];
    if (origin == MASKED_LOAD && !is_same_place(last->src[1], dpas->src[1]))
        return false;
    for (const Instruction *member = last; member->opcode == OP_DPAS; member--) {
        if (member->chaining != CHAINS_ALWAYS)
            return member->chaining == OPENS_MACRO;
        if (is_same_place(member->dst, dpas->dst) || is_same_place(member->dst, dpas->src[0]) ||
            member->shares_rows != dpas->shares_rows || member->src[1].type != dpas->src[1].type)
            return false;
    }
    return false;
}

/* The dummy of Intel's compiler: it multiplies the next member's destination by itself, into that
 * destination. The next member reads its addend before this result lands, and then overwrites it. */
static void open_macro(Program *program, Instruction dummy)
{
    dummy.chaining = OPENS_MACRO;
    dummy.src[0] = with_type(no_operand, dummy.src[0].type);
    dummy.src[1] = with_type(dummy.dst, dummy.src[1].type);
    dummy.src[2] = with_type(dummy.dst, dummy.src[2].type);
    *append_instruction(program, OP_DPAS) = dummy;
}

static void append_dpas(Program *program, Instruction dpas)
{
    dpas.opcode = OP_DPAS;
    dpas.mode = lanes(program->target->simd);
    if (dpas.src[0].file == FILE_NULL)
        dpas.src[0].type = dpas.dst.type;
    Origin origin = program->target->fuses_eus ? origin_of(program, dpas.src[1]) : PLAIN_LOAD;
    bool needs_opener = origin != PLAIN_LOAD && dpas.repeat == FULL_ROWS;
    if (!needs_opener || !joins_opened_macro(program, &dpas, origin)) {
        /* A load with all its lanes off leaves the buffer valid. */
        Operand first = with_stride(with_type(dpas.src[1], TYPE_UD), 1);
        if (origin == MASKED_LOAD)
            *append_instruction(program, OP_MOV) =
                (Instruction){.opcode = OP_MOV, .mode = dpas.mode, .dst = first, .src = {first}};
        if (needs_opener)
            open_macro(program, dpas);
    }
    dpas.chaining = needs_opener ? CHAINS_ALWAYS : CHAINS_FREELY;
    *append_instruction(program, OP_DPAS) = dpas;
}

void emit_dpas(Program *program, int rows, Operand dst, Operand addend, Operand b, Operand a)
{
    append_dpas(program, (Instruction){.repeat = (uint8_t)rows, .dst = dst, .src = {addend, b, a}});
}

void emit_dpasw(Program *program, Operand dst, Operand addend, Operand b, Operand a)
{
    append_dpas(program,
                (Instruction){.repeat = FULL_ROWS, .shares_rows = true, .dst = dst, .src = {addend, b, a}});
}
