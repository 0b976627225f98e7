#include "sim/isa/instruction.h"

const SimGpu *sim_gpu(SimHw hw)
{
    static const SimGpu gpus[] = {
        [SIM_XEHPC] = {"XeHPC", 64, 16, 4, 128 * 1024, true, false},
        [SIM_XE2] = {"Xe2", 64, 16, 4, 128 * 1024, true, false},
        [SIM_XE3] = {"Xe3", 64, 16, 4, 128 * 1024, true, false},
        [SIM_XEHPG] = {"XeHPG", 32, 8, 2, 64 * 1024, false, true},
    };
    return &gpus[hw];
}

const SimTypeInfo sim_types[SIM_TYPE_COUNT] = {
#define X(name, spelling, bits, is_signed, is_float) {spelling, bits, (bits) / 8, is_signed, is_float},
    SIM_TYPES(X)
#undef X
};

const char *sim_opcode_name(SimOpcode opcode)
{
    static const char *const names[SIM_OP_LIMIT] = {
#define X(name, mnemonic, code, form) [code] = (mnemonic),
        SIM_OPCODES(X)
#undef X
    };
    return opcode < SIM_OP_LIMIT ? names[opcode] : NULL;
}

/* Each stage of the array takes a dword of the wider input, but at most eight elements. */
static uint32_t dpas_depth(const SimInstruction *instruction)
{
    uint32_t b_bits = sim_types[instruction->src[1].type].bits,
             a_bits = sim_types[instruction->src[2].type].bits;
    uint32_t widest = a_bits > b_bits ? a_bits : b_bits;
    return instruction->systolic_depth * (widest < 4 ? 8 : 32 / widest);
}

uint32_t sim_dpas_row_bytes(const SimInstruction *instruction)
{
    return dpas_depth(instruction) * sim_types[instruction->src[2].type].bits / 8;
}

uint32_t sim_dpas_operand_bytes(const SimInstruction *instruction, unsigned operand)
{
    uint32_t rows = instruction->repeat_count, columns = instruction->exec_size;
    if (operand < 2)
        return rows * columns * sim_types[(operand ? &instruction->src[0] : &instruction->dst)->type].bytes;
    if (operand == 2)
        return dpas_depth(instruction) * columns * sim_types[instruction->src[1].type].bits / 8;
    uint32_t bytes = rows * sim_dpas_row_bytes(instruction), grf_bytes = sim_gpu(instruction->hw)->grf_bytes;
    if (instruction->opcode != SIM_OP_DPASW || bytes <= grf_bytes)
        return bytes;
    return ((bytes + grf_bytes - 1) / grf_bytes + 1) / 2 * grf_bytes;
}

bool sim_is_dummy_dpas(const SimInstruction *instruction)
{
    const SimOperand *source = instruction->src;
    return instruction->hw == SIM_XEHPG && instruction->form == SIM_FORM_DPAS && instruction->atomic &&
           source[0].file == SIM_FILE_NULL && source[1].reg == source[2].reg &&
           instruction[1].opcode == instruction->opcode && instruction[1].src[1].reg != source[1].reg &&
           instruction[1].dst.reg == instruction->dst.reg &&
           instruction[1].repeat_count == instruction->repeat_count;
}
