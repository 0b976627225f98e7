/* The types that an ALU instruction may combine. */
#include "sim/check/code.h"
#include "sim/check/operands.h"

static bool uses_type(const SimInstruction *instruction, SimType type)
{
    bool uses = instruction->dst.type == type;
    for (unsigned i = 0; i < instruction->source_count; i++)
        uses |= sim_is_present(&instruction->src[i]) && instruction->src[i].type == type;
    return uses;
}

static bool check_conversion(const SimJudge *judge, const SimInstruction *instruction,
                             const SimOperand *source)
{
    const SimOperand *dst = &instruction->dst;
    const SimOperand *wide = sim_bytes(dst) > sim_bytes(source) ? dst : source,
                     *narrow = wide == dst ? source : dst;
    SIM_REQUIRE(sim_bytes(wide) != 8 || (sim_bytes(narrow) != 1 && narrow->type != SIM_TYPE_HF), CONVERSION,
                "nothing converts between %s and %s: go through a 32-bit type", sim_types[narrow->type].name,
                sim_types[wide->type].name);
    bool half_and_integer = (dst->type == SIM_TYPE_HF && !sim_is_float(source)) ||
                            (source->type == SIM_TYPE_HF && !sim_is_float(dst));
    SIM_REQUIRE(!half_and_integer || instruction->opcode != SIM_OP_MOV || instruction->exec_size == 1 ||
                    (dst->hstride * sim_bytes(dst) == 4 && dst->offset % 4 == 0),
                CONVERSION,
                "a conversion between hf and an integer needs each result at the start of a dword");
    return true;
}

static bool check_source(const SimJudge *judge, const SimInstruction *instruction, unsigned which)
{
    const SimOperand *source = &instruction->src[which];
    if (!sim_is_present(source))
        return true;
    if (sim_is_integer(source, 1)) {
        SIM_REQUIRE(which == 0, BYTE_SOURCE, "src%u cannot be a byte: widen it first", which);
        SIM_REQUIRE(!sim_is_float(&instruction->dst) || instruction->hw == SIM_XEHPG ||
                        instruction->exec_size == 1 || sim_stride(source, instruction->exec_size),
                    BYTE_SOURCE, "a byte cannot be broadcast into a float operation: widen it first");
    }
    if (source->type == SIM_TYPE_BF) {
        bool multiplier = (instruction->opcode == SIM_OP_MUL && which == 1) ||
                          (instruction->opcode == SIM_OP_MAD && which == 2);
        SIM_REQUIRE(!multiplier, BFLOAT, "src%u of a multiplication cannot be bf", which);
        SIM_REQUIRE(source->file != SIM_FILE_IMMEDIATE, BFLOAT, "there are no bf immediates");
    }
    SIM_REQUIRE(!sim_is_present(&instruction->src[0]) || instruction->opcode == SIM_OP_SRND ||
                    sim_is_float(source) == sim_is_float(&instruction->src[0]),
                MIXED_TYPES, "sources cannot mix integers and floats: convert with a mov");
    return check_conversion(judge, instruction, source);
}

static bool check_floats(const SimJudge *judge, const SimInstruction *instruction)
{
    bool single = uses_type(instruction, SIM_TYPE_F), half = uses_type(instruction, SIM_TYPE_HF);
    bool converts = instruction->opcode == SIM_OP_MOV || instruction->opcode == SIM_OP_SRND;
    SIM_REQUIRE(converts || single + half + uses_type(instruction, SIM_TYPE_DF) <= 1, MIXED_TYPES,
                "only a mov can mix hf, f and df");
    if (!uses_type(instruction, SIM_TYPE_BF))
        return true;
    SIM_REQUIRE(single && !half, BFLOAT, "bf works only beside f: copy it as uw, and widen it to compute");
    SIM_REQUIRE(instruction->exec_size <= judge->kernel->gpu->native_simd, BFLOAT_LANES,
                "an instruction with bf has at most %u lanes", judge->kernel->gpu->native_simd);
    return true;
}

static bool check_multiply(const SimJudge *judge, const SimInstruction *instruction)
{
    const SimOperand *source = instruction->src;
    switch (instruction->opcode) {
    case SIM_OP_MUL:
    case SIM_OP_MAD: {
        unsigned last = instruction->source_count - 1U;
        SIM_REQUIRE(
            !sim_is_integer(&source[last], 4), MULTIPLY,
            "the multiplier takes 16 bits of src%u: put the word there, or follow a mul into acc0 with "
            "macl or mach",
            last);
        return true;
    }
    case SIM_OP_MACL:
    case SIM_OP_MACH:
        SIM_REQUIRE(instruction->exec_size <= judge->kernel->gpu->native_simd, MULTIPLY,
                    "the integer accumulator has %u lanes", judge->kernel->gpu->native_simd);
        SIM_REQUIRE(!sim_has_modifier(&source[0]) && !sim_has_modifier(&source[1]), MULTIPLY,
                    "a 32-bit multiplication takes no source modifier");
        return true;
    default: return true;
    }
}

static bool check_qword(const SimJudge *judge, const SimInstruction *instruction)
{
    if (!uses_type(instruction, SIM_TYPE_Q) && !uses_type(instruction, SIM_TYPE_UQ))
        return true;
    SIM_REQUIRE(sim_checked_gpu(instruction->hw)->has_qword, QWORD, "this GPU has no 64-bit integers");
    switch (instruction->opcode) {
    case SIM_OP_MUL:
    case SIM_OP_MAD:
    case SIM_OP_NOT:
    case SIM_OP_AND:
    case SIM_OP_OR:
    case SIM_OP_XOR:
    case SIM_OP_BFN:
    case SIM_OP_ADD3:
        return sim_broken(judge, SIM_RULE_QWORD, instruction, "%s has no 64-bit form: work on the two dwords",
                          sim_opcode_name(instruction->opcode));
    default: return true;
    }
}

bool sim_check_types(const SimJudge *judge, const SimInstruction *instruction)
{
    for (unsigned i = 0; i < instruction->source_count; i++)
        if (!check_source(judge, instruction, i))
            return false;
    return check_floats(judge, instruction) && check_qword(judge, instruction) &&
           check_multiply(judge, instruction);
}
