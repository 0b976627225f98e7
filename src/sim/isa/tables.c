#include "sim/isa/instruction.h"

const SimGpu *sim_gpu(SimHw hw)
{
    static const SimGpu gpus[] = {
        [SIM_XEHPC] = {"XeHPC", 64, 16, 4, 128 * 1024, true},
        [SIM_XE2] = {"Xe2", 64, 16, 4, 128 * 1024, true},
        [SIM_XE3] = {"Xe3", 64, 16, 4, 128 * 1024, true},
        [SIM_XEHPG] = {"XeHPG", 32, 8, 2, 64 * 1024, false},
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

uint32_t sim_dpas_operand_bytes(const SimInstruction *instruction, unsigned operand)
{
    uint32_t rows = instruction->repeat_count, columns = instruction->exec_size;
    if (operand < 2)
        return rows * columns * sim_types[(operand ? &instruction->src[0] : &instruction->dst)->type].bytes;
    /* Each stage of the array takes a dword of the wider input, but at most eight elements. */
    uint32_t b_bits = sim_types[instruction->src[1].type].bits,
             a_bits = sim_types[instruction->src[2].type].bits;
    uint32_t widest = a_bits > b_bits ? a_bits : b_bits;
    uint32_t depth = instruction->systolic_depth * (widest < 4 ? 8 : 32 / widest);
    return operand == 2 ? depth * columns * b_bits / 8 : rows * depth * a_bits / 8;
}
