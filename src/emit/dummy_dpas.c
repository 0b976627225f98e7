/* What a dummy dpas (see systolic.c) needs once registers and addresses are known. */
#include "emit/emit.h"
#include "emit/encode.h"
#include "emit/register_set.h"

enum { SRC1_REGISTERS = 8 };

static int register_of(const Program *program, Operand operand)
{
    return (int)operand.offset / program->target->grf_bytes;
}

/* The src1 that the array may hold as a basic block starts: that of any block's last dpas. */
static RegisterSet held_between_blocks(const Program *program)
{
    RegisterSet held = {{0}};
    bool is_last = true;
    for (int index = program->count - 1; index >= 0; index--) {
        const Instruction *instruction = &program->instructions[index];
        if (instruction->opcode == OP_DPAS && is_last)
            set_registers(&held, register_of(program, instruction->src[1]), 1, true);
        is_last = is_flow_marker(instruction->opcode) || (is_last && instruction->opcode != OP_DPAS);
    }
    return held;
}

static void avoid_held_src1(const Program *program, Instruction *dummy, RegisterSet held)
{
    int own = register_of(program, dummy->src[1]), next = register_of(program, dummy[1].src[1]);
    if (next_register(&held, own, true) != own)
        return;
    set_registers(&held, next, 1, true);
    int other = next_register(&held, next, false);
    if (other + SRC1_REGISTERS > program->interface.registers)
        other = next_register(&held, 1, false);
    dummy->src[1].offset = dummy->src[2].offset = (uint32_t)(other * program->target->grf_bytes);
}

void choose_dummy_sources(Program *program)
{
    const RegisterSet at_start = held_between_blocks(program);
    RegisterSet held = at_start;
    for (int index = 0; index < program->count; index++) {
        Instruction *instruction = &program->instructions[index];
        if (is_flow_marker(instruction->opcode)) {
            held = at_start;
        } else if (is_dummy_dpas(instruction)) {
            avoid_held_src1(program, instruction, held);
        } else if (instruction->opcode == OP_DPAS) {
            held = (RegisterSet){{0}};
            set_registers(&held, register_of(program, instruction->src[1]), 1, true);
        }
    }
}

void align_dummies(Program *program)
{
    for (int index = 0, position = 0; index < program->count; index++) {
        if (is_dummy_dpas(&program->instructions[index]) && starts_code_line(position + 1))
            *insert_instruction(program, index) = (Instruction){.opcode = OP_SYNC_NOP, .mode = {.lanes = 1}};
        position += form_of(&program->instructions[index]) != FORM_NOTHING;
    }
}
