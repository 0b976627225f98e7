/* Where an ALU instruction's lanes may lie in the registers. */
#include "sim/check/code.h"
#include "sim/check/operands.h"

static const char *const operand_names[] = {"src0", "src1", "src2", "dst"};

enum { DST = 3 };

static bool is_direct_grf(const SimOperand *operand)
{
    return operand->file == SIM_FILE_GRF && !operand->indirect;
}

static bool check_form(const SimJudge *judge, const SimInstruction *instruction, unsigned which)
{
    const SimOperand *operand = which == DST ? &instruction->dst : &instruction->src[which];
    const char *name = operand_names[which];
    unsigned lanes = instruction->exec_size, grf_bytes = judge->kernel->gpu->grf_bytes;
    bool has_rows = which != DST && instruction->form != SIM_FORM_TERNARY;
    if (!sim_is_register(operand))
        return true;
    SIM_REQUIRE(which != DST || operand->hstride != 0, REGION_FORM, "dst has a stride of 0");
    SIM_REQUIRE(!has_rows || operand->width <= lanes, REGION_FORM,
                "%s's width of %u exceeds the execution size", name, operand->width);
    SIM_REQUIRE(!has_rows || operand->width != 1 || operand->hstride == 0, REGION_FORM,
                "%s's width of 1 needs a horizontal stride of 0", name);
    SIM_REQUIRE(!operand->per_row || (!sim_is_float(operand) && sim_bytes(operand) < 8), REGION_FORM,
                "%s has an address for each row, which float and 64-bit types cannot", name);
    if (!is_direct_grf(operand))
        return true;
    for (unsigned lane = 0; lane < lanes; lane++) {
        uint32_t last = (sim_lane_offset(operand, lane) + sim_bytes(operand) - 1) / grf_bytes;
        SIM_REQUIRE(last < 2, REGION_SPAN, "%s spans more than two registers", name);
        SIM_REQUIRE(!has_rows || last == sim_lane_offset(operand, lane - lane % operand->width) / grf_bytes,
                    REGION_SPAN,
                    "a row of %s crosses into the next register, which only its vertical stride may", name);
    }
    return true;
}

/* A conversion between packed hf and a dword for each lane, which has its own lane positions. */
static bool is_packed_half_move(const SimInstruction *instruction)
{
    const SimOperand *dst = &instruction->dst, *source = &instruction->src[0];
    if (dst->type == SIM_TYPE_HF && source->type == SIM_TYPE_F)
        return dst->hstride == 1;
    return dst->hstride * sim_bytes(dst) == 4 && source->type == SIM_TYPE_HF &&
           sim_stride(source, instruction->exec_size) == 2;
}

static bool check_packed_half(const SimJudge *judge, const SimInstruction *instruction)
{
    const SimGpu *gpu = judge->kernel->gpu;
    bool narrows = instruction->dst.type == SIM_TYPE_HF;
    const SimOperand *half = narrows ? &instruction->dst : &instruction->src[0];
    const SimOperand *single = narrows ? &instruction->src[0] : &instruction->dst;
    unsigned lanes = instruction->exec_size, first = half->offset / 2U % gpu->native_simd;
    SIM_REQUIRE(first + lanes <= gpu->native_simd || (!narrows && half->offset == 0), PACKED_HALF,
                "packed hf beside f must stay within half a register, so at most %u lanes", gpu->native_simd);
    uint32_t stride = sim_stride(single, lanes);
    SIM_REQUIRE(stride == 0 || (stride == 4 && single->offset / 4U == first), PACKED_HALF,
                "the hf operand starts at lane %u of its half register, so the f operand must be packed and "
                "start at element %u",
                first, first);
    return true;
}

static bool check_bfloat_region(const SimJudge *judge, const SimInstruction *instruction, unsigned which)
{
    const SimOperand *operand = which == DST ? &instruction->dst : &instruction->src[which];
    if (operand->type != SIM_TYPE_BF || !sim_is_register(operand))
        return true;
    uint32_t stride = sim_stride(operand, instruction->exec_size);
    bool packed = stride == 2 && operand->offset % (judge->kernel->gpu->grf_bytes / 2) == 0;
    SIM_REQUIRE(packed || (which == DST && stride == 4 && operand->offset <= 2), BFLOAT,
                "%s must be packed, from the start or the middle of a register%s", operand_names[which],
                which == DST ? ", or have stride 2 from element 0 or 1" : "");
    return true;
}

/* The float and 64-bit data paths cannot move a value from one lane's position to another's. */
static bool keeps_lane_positions(const SimInstruction *instruction)
{
    bool keeps = sim_is_float(&instruction->dst) || sim_bytes(&instruction->dst) == 8;
    for (unsigned i = 0; i < instruction->source_count; i++) {
        const SimOperand *source = &instruction->src[i];
        keeps |=
            sim_is_present(source) &&
            (sim_bytes(source) == 8 || (sim_is_float(source) && sim_stride(source, instruction->exec_size)));
    }
    return keeps;
}

static bool check_alignment(const SimJudge *judge, const SimInstruction *instruction, unsigned which)
{
    const SimOperand *dst = &instruction->dst, *source = &instruction->src[which];
    uint32_t stride = sim_stride(source, instruction->exec_size);
    if (!sim_is_register(source) || source->indirect || stride == 0 || source->type == SIM_TYPE_BF)
        return true;
    uint32_t dst_stride = dst->hstride * sim_bytes(dst), dst_offset = dst->offset;
    if (sim_is_float(dst) && sim_bytes(dst) == 2 && source->type == SIM_TYPE_F) {
        /* Either word of a lane can take the result, and a packed bf takes it from any aligned f. */
        dst_offset = dst_stride == 2 ? 0 : dst_offset & ~3U;
        dst_stride = dst_stride == 2 ? 4 : dst_stride;
    }
    SIM_REQUIRE(
        stride == dst_stride && (dst->indirect || source->offset == dst_offset), REGION_ALIGNMENT,
        "in a float or 64-bit operation, %s must be a broadcast or have dst's byte offset (%u) and byte "
        "stride (%u): shuffle it first with an integer mov",
        operand_names[which], dst_offset, dst_stride);
    return true;
}

static bool check_narrowing(const SimJudge *judge, const SimInstruction *instruction)
{
    const SimOperand *dst = &instruction->dst;
    unsigned size = sim_bytes(dst), wide = sim_execution_bytes(instruction);
    bool mixed_float = sim_is_float(dst) && size <= 2 && sim_is_float(&instruction->src[0]);
    if (wide <= size || mixed_float || sim_is_raw_move(instruction))
        return true;
    SIM_REQUIRE(dst->hstride * size == wide || (wide == 2 && dst->hstride == 4), NARROWING,
                "computes in %u bytes, so dst needs a stride of %u; pack it afterwards with a plain mov",
                wide, wide / size);
    SIM_REQUIRE(dst->indirect || size == 1 || dst->offset % wide == 0, NARROWING,
                "computes in %u bytes, so dst must be aligned to %u", wide, wide);
    return true;
}

/* When results share a dword, the byte crossbar serves only sources that are in step with them. */
static bool check_packing(const SimJudge *judge, const SimInstruction *instruction, unsigned which)
{
    const SimOperand *dst = &instruction->dst, *source = &instruction->src[which];
    uint32_t dst_stride = dst->hstride * sim_bytes(dst), stride = sim_stride(source, instruction->exec_size);
    if (!is_direct_grf(dst) || !is_direct_grf(source) || sim_bytes(source) >= 4 || dst_stride >= 4 ||
        dst_stride == 0 || stride <= dst_stride || stride == SIM_IRREGULAR)
        return true;
    uint32_t limit = sim_bytes(source) == 2 ? 4 : 4 * dst_stride;
    SIM_REQUIRE(stride <= limit, PACKING, "results share a dword, so %s's stride can be %u bytes at most",
                operand_names[which], limit);
    uint32_t lane = dst->offset / dst_stride % (judge->kernel->gpu->grf_bytes / stride);
    SIM_REQUIRE(source->offset / stride == lane, PACKING,
                "results share a dword, so this dst needs %s to start within bytes %u to %u of its register",
                operand_names[which], lane * stride, lane * stride + stride - 1);
    return true;
}

static bool check_vector_immediate(const SimJudge *judge, const SimInstruction *instruction, unsigned which)
{
    const SimOperand *dst = &instruction->dst;
    SimType type = instruction->src[which].type;
    if (type != SIM_TYPE_V && type != SIM_TYPE_UV && type != SIM_TYPE_VF)
        return true;
    SIM_REQUIRE(type != SIM_TYPE_VF || sim_checked_gpu(instruction->hw)->has_vf, VECTOR_IMMEDIATE,
                "this GPU has no :vf");
    uint32_t stride = dst->hstride * sim_bytes(dst);
    bool strided = stride == sim_types[type].bytes || (stride == 4 && instruction->exec_size < 8);
    SIM_REQUIRE(dst->offset % 16 == 0 && strided, VECTOR_IMMEDIATE,
                "a :%s source needs a dst aligned to 16 bytes, with a stride of %u bytes",
                sim_types[type].name, sim_types[type].bytes);
    return true;
}

bool sim_check_regions(const SimJudge *judge, const SimInstruction *instruction)
{
    unsigned sources = instruction->source_count;
    if (!check_form(judge, instruction, DST))
        return false;
    for (unsigned i = 0; i < sources; i++)
        if (!check_form(judge, instruction, i) || !check_vector_immediate(judge, instruction, i))
            return false;
    if (instruction->exec_size == 1)
        return true;
    if (is_packed_half_move(instruction))
        return check_packed_half(judge, instruction);
    if (!check_narrowing(judge, instruction) || !check_bfloat_region(judge, instruction, DST))
        return false;
    bool aligned = keeps_lane_positions(instruction);
    for (unsigned i = 0; i < sources; i++)
        if (!check_bfloat_region(judge, instruction, i) ||
            !(aligned ? check_alignment : check_packing)(judge, instruction, i))
            return false;
    return true;
}
