#include "ir/program.h"

#include <string.h>

Program *new_program(Job *job, const Target *target, int registers)
{
    Program *program = JOB_NEW(job, Program, 1);
    program->job = job;
    program->target = target;
    program->interface =
        (KernelInterface){.name = "xejit", .registers = registers, .simd = target->simd, .threads = 1};
    new_vreg(program, registers * target->grf_bytes, target->grf_bytes, BANK_ANY);
    return program;
}

Instruction *append_instruction(Program *program, Opcode opcode)
{
    if (program->count == program->capacity)
        program->instructions =
            job_grow(program->job, program->instructions, sizeof(Instruction), &program->capacity);
    Instruction *instruction = &program->instructions[program->count++];
    *instruction = (Instruction){.opcode = (uint8_t)opcode, .mode = {.lanes = 1}};
    return instruction;
}

Instruction *insert_instruction(Program *program, int index)
{
    append_instruction(program, OP_NONE);
    Instruction *room = &program->instructions[index];
    memmove(room + 1, room, sizeof *room * (size_t)(program->count - 1 - index));
    return room;
}

uint32_t new_vreg(Program *program, int bytes, int alignment, Bank bank)
{
    if (program->vreg_count == program->vreg_capacity)
        program->vregs =
            job_grow(program->job, program->vregs, sizeof(VirtualRegister), &program->vreg_capacity);
    program->vregs[program->vreg_count] = (VirtualRegister){.bytes = (uint32_t)bytes,
                                                            .born = (uint32_t)program->count,
                                                            .alignment = (uint16_t)alignment,
                                                            .bank = (uint8_t)bank};
    return (uint32_t)program->vreg_count++;
}

const char *type_name(Type type)
{
#define TYPE_NAME(name, text, bytes, is_float) text,
    static const char *const names[] = {TYPES(TYPE_NAME)};
    return names[type];
}

const char *opcode_name(Opcode opcode)
{
#define OPCODE_NAME(name, text, sources) text,
    static const char *const names[] = {OPCODES(OPCODE_NAME)};
    return names[opcode];
}
