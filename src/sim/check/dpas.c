/* The operands of a dpas, and what the members of a macro must have in common. */
#include "sim/check/code.h"
#include "sim/check/operands.h"

static bool accumulates(const SimInstruction *instruction, const SimOperand *sum)
{
    SimType input = instruction->src[1].type;
    if (!sim_types[input].is_float)
        return sim_is_integer(sum, 4);
    return sum->type == SIM_TYPE_F || (sum->type == input && sim_bytes(sum) == 2 &&
                                       sim_checked_gpu(instruction->hw)->has_half_accumulator);
}

static bool check_operands(const SimJudge *judge, const SimInstruction *instruction)
{
    const SimGpu *gpu = judge->kernel->gpu;
    const SimOperand *dst = &instruction->dst, *sum = &instruction->src[0];
    const SimOperand *b = &instruction->src[1], *a = &instruction->src[2];
    SIM_REQUIRE(instruction->exec_size == gpu->native_simd && instruction->systolic_depth == 8, DPAS_OPERANDS,
                "dpas has %u lanes and a depth of 8", gpu->native_simd);
    SIM_REQUIRE(a->type == b->type || (!sim_is_float(a) && !sim_is_float(b)), DPAS_OPERANDS,
                "float inputs must have one type");
    SIM_REQUIRE(accumulates(instruction, dst) && (!sim_is_present(sum) || accumulates(instruction, sum)),
                DPAS_OPERANDS, "dst and src0 cannot hold sums of %s products in that type",
                sim_types[b->type].name);
    SIM_REQUIRE(dst->type != SIM_TYPE_UD || !(sim_types[a->type].is_signed || sim_types[b->type].is_signed),
                DPAS_OPERANDS, "a signed input needs a signed dst");
    SIM_REQUIRE(dst->offset == 0 && sum->offset == 0 && b->offset == 0, DPAS_OPERANDS,
                "dst, src0 and src1 must start on a register");
    uint32_t row_bytes = sim_dpas_row_bytes(instruction);
    uint32_t alignment = instruction->repeat_count == 8 ? gpu->grf_bytes : row_bytes;
    SIM_REQUIRE(alignment == 0 || a->offset % alignment == 0, DPAS_OPERANDS,
                "src2 must start on a multiple of %u bytes", alignment);
    return true;
}

static bool check_member(const SimJudge *judge, const SimInstruction *instruction,
                         const SimFootprint *footprint)
{
    const SimSpan *dst = &footprint->writes[SIM_WRITE_DST];
    for (unsigned i = 0; i < 3; i++) {
        const SimSpan *source = &footprint->reads[i];
        bool in_place = i == 0 && source->begin == dst->begin && source->end == dst->end;
        SIM_REQUIRE(in_place || sim_span_overlap(dst, source) == SIM_NO_BYTE, DPAS_MACRO,
                    "dst overlaps src%u, where in a macro it may only equal src0", i);
    }
    return true;
}

static bool alike(const SimInstruction *a, const SimInstruction *b)
{
    bool same = a->opcode == b->opcode && a->dst.type == b->dst.type && a->no_mask == b->no_mask &&
                a->channel_offset == b->channel_offset && a->predicate == b->predicate &&
                a->src[1].type == b->src[1].type && a->src[2].type == b->src[2].type;
    return same && (a->predicate == SIM_PRED_NONE ||
                    (a->flag == b->flag && a->predicate_inverted == b->predicate_inverted));
}

bool sim_check_dpas(const SimJudge *judge, const SimFootprint *footprints, uint32_t index)
{
    const SimKernel *kernel = judge->kernel;
    const SimInstruction *instruction = &kernel->instructions[index];
    if (!check_operands(judge, instruction))
        return false;
    if (!instruction->atomic)
        return true;
    const SimInstruction *next = instruction + 1;
    SIM_REQUIRE(index + 1 < kernel->instruction_count && alike(instruction, next), DPAS_MACRO,
                "{Atomic} needs a dpas straight after it, with the same types, mask and predicate");
    SIM_REQUIRE(instruction->swsb.token_use != SIM_TOKEN_SET, DPAS_MACRO,
                "only the last member of a macro sets a token");
    SIM_REQUIRE((instruction->repeat_count == 8 && next->repeat_count == 8) ||
                    instruction->src[1].reg == next->src[1].reg,
                DPAS_MACRO,
                "below a repeat count of 8, {Atomic} makes the next dpas reuse r%u as src1, not r%u",
                instruction->src[1].reg, next->src[1].reg);
    if (!check_member(judge, instruction, &footprints[index]) ||
        !check_member(judge, next, &footprints[index + 1]))
        return false;
    SimTokenUse use = next->swsb.token_use;
    return (next->swsb.distance == 0 && use != SIM_TOKEN_SRC && use != SIM_TOKEN_DST) ||
           sim_broken(judge, SIM_RULE_DPAS_MACRO_WAIT, next,
                      "a macro's waits belong before its first member");
}
