/* Any bytes decode, for each GPU, to instructions that can be printed or to a reason why not. */
#include "fuzz/fuzz.h"
#include "sim/isa/instruction.h"

const long fuzz_quick_runs = 40000;

void fuzz_seeds(AddSeed *add)
{
    /* For XeHPC, from iga64. */
    static const uint64_t instructions[][2] = {
        {0x0000007f281c0061, 0x0000007f281c0061}, /* two compacted movs */
        {0x0a0402a80410115b, 0x1e041404020a0a04}, /* mad */
        {0x28073aa00010c159, 0x3c04320405052804}, /* dpas */
        {0x040c00000010c231, 0x00000000fb000214}, /* send */
        {0x0000400084000020, 0x0000000000000000}, /* jmpi */
        {0x0505866000100040, 0x0007000705710000}, /* add, indirect */
        {0x05050aa000100038, 0x0000000010100604}, /* math */
        {0x0001420000000001, 0x0000000630000000}, /* sync */
    };
    for (size_t i = 0; i < sizeof instructions / sizeof *instructions; i++)
        add(instructions[i], sizeof instructions[i]);
    add(instructions, sizeof instructions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (SimHw hw = SIM_XEHPC; hw <= SIM_XEHPG; hw++) {
        SimInstruction instruction;
        for (uint32_t offset = 0; offset < size; offset += instruction.bytes) {
            const char *reason = sim_decode(hw, data, size, offset, &instruction);
            fuzz_require(instruction.bytes == 8 || instruction.bytes == 16, "decoding advances");
            fuzz_require(reason ? instruction.opcode == SIM_OP_ILLEGAL : offset + instruction.bytes <= size,
                         "an instruction is illegal or lies within the code");
            char text[256], cut[16];
            sim_disassemble(&instruction, text, sizeof text);
            sim_disassemble(&instruction, cut, sizeof cut);
            fuzz_require(text[0] && !strncmp(text, cut, strlen(cut)), "a short buffer gets the line's start");
        }
    }
    return 0;
}
