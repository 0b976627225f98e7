/* Xe2 and Xe3 keep the integer pipe's latest src1 to spare a register read, and a multiply can take it in the
 * wrong form. An operation with an immediate src1 clears it. */
#include "emit/emit.h"
#include "emit/encode.h"

static bool is_multiply(const Instruction *instruction)
{
    return instruction->opcode >= OP_MUL && instruction->opcode <= OP_MACH;
}

static bool is_in_integer_pipe(const Instruction *instruction)
{
    return instruction->opcode < OP_INV && !type_is_float(instruction->dst.type);
}

/* src1 lies lane for lane under dst. */
static bool has_flat_src1(const Target *target, const Instruction *instruction)
{
    const Operand *src1 = &instruction->src[1], *dst = &instruction->dst;
    return src1->file == FILE_GRF &&
           source_stride(instruction, 1) * type_bytes(src1->type) ==
               destination_stride(instruction) * type_bytes(dst->type) &&
           register_address(target, src1).byte == register_address(target, dst).byte;
}

static bool share_src1(const Target *target, const Instruction *a, const Instruction *b)
{
    int grf = target->grf_bytes, a_start = (int)a->src[1].offset, b_start = (int)b->src[1].offset;
    return a->src[1].file == FILE_GRF && a_start / grf <= (b_start + footprint(target, b, 1) - 1) / grf &&
           b_start / grf <= (a_start + footprint(target, a, 1) - 1) / grf;
}

/* `previous` is a label where it depends on the path taken. */
static bool needs_dummy(const Target *target, const Instruction *previous, const Instruction *multiply)
{
    if (!previous || !has_flat_src1(target, multiply))
        return false;
    if (is_flow_marker(previous->opcode))
        return true;
    if (!share_src1(target, previous, multiply))
        return false;
    if (multiply->opcode != OP_MUL)
        return previous->opcode != OP_MUL;
    bool narrows = type_bytes(previous->dst.type) < type_bytes(previous->src[0].type);
    return previous->opcode == OP_MUL && (narrows || !has_flat_src1(target, previous));
}

static void insert_dummy(Program *program, int index)
{
    *insert_instruction(program, index) = (Instruction){
        .opcode = OP_ADD,
        .mode = {.lanes = 1},
        .dst = {.type = TYPE_UW, .stride = 1},
        .src = {{.file = FILE_GRF, .type = TYPE_UW}, {.file = FILE_IMMEDIATE, .type = TYPE_UW, .bits = 1}}};
}

void separate_multiplies(Program *program)
{
    const Instruction *previous = NULL;
    for (int index = 0; index < program->count; index++) {
        const Instruction *instruction = &program->instructions[index];
        if (!is_in_integer_pipe(instruction) && !is_flow_marker(instruction->opcode))
            continue;
        if (is_multiply(instruction) && needs_dummy(program->target, previous, instruction))
            insert_dummy(program, index++);
        previous = &program->instructions[index];
    }
}
