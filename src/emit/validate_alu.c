/* Rules for the regions and types of ALU and math instructions. */
#include "emit/validate.h"

#define ALU_RULES(X)                                                                                         \
    X(operand_place, ALWAYS, "operands are allocated, aligned to their type and within their register file") \
    X(operand_stride, HAS_REGIONS,                                                                           \
      "a destination's stride is 1, 2 or 4; a source's 0 or a power of two to 32")                           \
    X(operand_span, HAS_REGIONS, "an operand spans at most two registers")                                   \
    X(split_overlap, HAS_REGIONS,                                                                            \
      "a two-register result's first half must not overwrite its second's sources")                          \
    X(ternary_operands, IS_TERNARY, "three-source operands are words or dwords in general registers")        \
    X(ternary_regions, IS_TERNARY | HAS_REGIONS,                                                             \
      "three-source strides reach 4 (the destination's 2), in pairs that stay within a register")            \
    X(immediate_place, HAS_IMMEDIATE,                                                                        \
      "an immediate is the last source, or 16 bits in a ternary src0 or src2")                               \
    X(immediate_type, HAS_IMMEDIATE, "an immediate has 16 or 32 bits, no modifier, and is not bf or tf32")   \
    X(vector_immediate, HAS_NIBBLES, "a vector immediate fills up to 8 packed words, aligned to 16 bytes")   \
    X(special_register, HAS_SPECIAL_REGISTER,                                                                \
      "flags are scalar words or dwords, cr0 a dword, in integer operations")                                \
    X(opcode_types, ALWAYS, "the operation does not take these types")                                       \
    X(opcode_condition, ALWAYS,                                                                              \
      "cmp and csel need a condition, math takes none, and sel has either a predicate or lt or ge")          \
    X(saturation, ALWAYS, "logic and cmp do not saturate")                                                   \
    X(logic_modifier, HAS_MODIFIERS, "logic takes no abs, and a destination no modifier")                    \
    X(mixed_classes, HAS_INTEGERS | HAS_FLOATS, "only mov converts between integers and floats")             \
    X(qword_operations, HAS_QWORDS,                                                                          \
      "64-bit integers serve only mov, add and shifts, where the GPU has them")                              \
    X(qword_conversion, HAS_QWORDS, "nothing converts between 64 bits and bytes or 16-bit floats")           \
    X(byte_source, HAS_BYTES, "a byte cannot be src1, or be broadcast into a float")                         \
    X(packed_bytes, HAS_BYTES | IS_VECTOR, "packed bytes come only from a raw move to an even offset")       \
    X(hf_mixed, HAS_HF, "hf mixes with other types only in mov")                                             \
    X(hf_integer, HAS_HF | HAS_INTEGERS,                                                                     \
      "between hf and integers the destination is dword-strided and aligned")                                \
    X(hf_to_integer, HAS_HF | HAS_INTEGERS | FAULT_HF_TO_INTEGER, "hf becomes an integer by way of f")       \
    X(hf_packing, HAS_HF | IS_VECTOR,                                                                        \
      "f to packed hf stays in half a register, with lanes in matching places")                              \
    X(hf_math, HAS_HF | IS_VECTOR | FAULT_HF_MATH_BROADCAST,                                                 \
      "vector hf math takes no broadcast or immediate")                                                      \
    X(bf_mixed, HAS_BF, "bf only mixes with f, at most at native width, and is never the last multiplicand") \
    X(bf_regions, HAS_BF,                                                                                    \
      "bf is packed at offset 0 or half a register; a destination may have stride 2 from element 0 or 1")    \
    X(tf32_conversion, HAS_TF32, "outside dpas, tf32 is only the destination of a mov from f")               \
    X(narrowing, ALWAYS, "a narrower destination takes the stride and alignment of the execution type")      \
    X(lane_positions, HAS_REGIONS,                                                                           \
      "with floats or 64 bits, a source has the destination's offset and byte stride")                       \
    X(packing_crossbar, HAS_SMALL_INTEGERS | IS_VECTOR,                                                      \
      "where results share a dword, a wider-strided source must sit at the offset tied to the "              \
      "destination's")                                                                                       \
    X(byte_from_odd_word, HAS_BYTES | HAS_WORDS | IS_VECTOR | FAULT_NARROW_SWIZZLE,                          \
      "a byte destination of stride 4 takes no word src1 at an odd offset")                                  \
    X(narrowing_select, HAS_WORDS | FAULT_NARROW_SWIZZLE, "sel from dwords to words needs 8-byte alignment") \
    X(multiply_width, IS_MULTIPLY | HAS_INTEGERS, "mul and mad use only 16 bits of their last source")       \
    X(multiply_modifiers, IS_MULTIPLY | HAS_INTEGERS,                                                        \
      "a dword multiply takes no source modifier, saturation or condition")                                  \
    X(multiply_accumulator, IS_MULTIPLY | HAS_INTEGERS,                                                      \
      "macl and mach follow a mul into acc0 with the same lanes and region, at most at native width")        \
    X(float_source_reuse, HAS_HF | FAULT_FLOAT_SOURCE_REUSE,                                                 \
      "a raw hf mov or sel and another float operation on the same source need a dummy csel between them")   \
    X(multiply_source_reuse, IS_MULTIPLY | HAS_INTEGERS | FAULT_MULTIPLY_SOURCE_REUSE,                       \
      "a multiply that reuses the previous integer src1 register needs a dummy operation between them")

#define FOR_EACH_SOURCE(source, subject)                        \
    for (const Operand *(source) = (subject)->instruction->src; \
         (source) < (subject)->instruction->src + (subject)->sources; (source)++)

enum { ACCUMULATOR_REGISTERS = 2, CONTROL_BYTES = 12, MAX_SOURCE_STRIDE = 32, NIBBLES = 8 };

/* Which traits an operation's operands must not have. */
static const uint32_t forbidden_types[OP_COUNT] = {[OP_NOT] = HAS_FLOATS,
                                                   [OP_AND] = HAS_FLOATS,
                                                   [OP_OR] = HAS_FLOATS,
                                                   [OP_XOR] = HAS_FLOATS,
                                                   [OP_SHL] = HAS_FLOATS,
                                                   [OP_SHR] = HAS_FLOATS,
                                                   [OP_ASR] = HAS_FLOATS,
                                                   [OP_ADD3] = HAS_FLOATS,
                                                   [OP_CSEL] = HAS_BF,
                                                   [OP_MACL] = HAS_FLOATS | HAS_SMALL_INTEGERS,
                                                   [OP_MACH] = HAS_FLOATS | HAS_SMALL_INTEGERS,
                                                   [OP_RNDE] = HAS_INTEGERS | HAS_BF | HAS_HF,
                                                   [OP_RNDD] = HAS_INTEGERS | HAS_BF | HAS_HF,
                                                   [OP_INV] = HAS_INTEGERS | HAS_BF,
                                                   [OP_LOG2] = HAS_INTEGERS | HAS_BF,
                                                   [OP_EXP2] = HAS_INTEGERS | HAS_BF,
                                                   [OP_SQRT] = HAS_INTEGERS | HAS_BF,
                                                   [OP_RSQRT] = HAS_INTEGERS | HAS_BF};

static int bytes_of(const Operand *operand)
{
    return type_bytes(operand->type);
}

static int byte_stride(const Operand *operand)
{
    return operand->stride * bytes_of(operand);
}

static int destination_byte_stride(const Instruction *instruction)
{
    return destination_stride(instruction) * bytes_of(&instruction->dst);
}

static bool is_broadcast(const Operand *source)
{
    return source->file == FILE_IMMEDIATE || source->stride == 0;
}

static bool is_math(const Instruction *instruction)
{
    return instruction->opcode >= OP_INV && instruction->opcode <= OP_RSQRT;
}

static bool is_raw(const Instruction *instruction)
{
    return !instruction->mode.saturate && !instruction->src[0].modifiers && !instruction->src[1].modifiers;
}

static bool is_raw_byte_move(const Instruction *instruction)
{
    return instruction->opcode == OP_MOV && bytes_of(&instruction->dst) == 1 &&
           bytes_of(&instruction->src[0]) == 1 && is_raw(instruction);
}

static bool packs_hf(const Instruction *instruction)
{
    return instruction->dst.type == TYPE_HF && instruction->src[0].type == TYPE_F &&
           destination_stride(instruction) == 1;
}

static int span_of(const Subject *subject, const Operand *operand)
{
    return (subject->instruction->mode.lanes - 1) * byte_stride(operand) + bytes_of(operand);
}

static uint32_t special_file_bytes(const Subject *subject, RegisterFile file)
{
    if (file == FILE_FLAG)
        return 2 * (uint32_t)subject->program->target->flags;
    if (file == FILE_CONTROL)
        return CONTROL_BYTES;
    return ACCUMULATOR_REGISTERS * (uint32_t)subject->grf_bytes;
}

static inline bool is_placed(const Subject *subject, const Operand *operand)
{
    uint32_t file_bytes = operand->file == FILE_GRF
                              ? (uint32_t)(subject->program->interface.registers * subject->grf_bytes)
                              : special_file_bytes(subject, operand->file);
    return operand->vreg == 0 && (operand->offset & (uint32_t)(bytes_of(operand) - 1)) == 0 &&
           (uint64_t)operand->offset + (uint64_t)span_of(subject, operand) <= file_bytes;
}

static bool operand_place(const Subject *subject)
{
    const Operand *dst = &subject->instruction->dst;
    FOR_EACH_SOURCE (source, subject)
        if (source->file != FILE_IMMEDIATE && (source->file == FILE_NULL || !is_placed(subject, source)))
            return false;
    if (dst->file == FILE_NULL)
        return dst->offset < (uint32_t)subject->grf_bytes && dst->offset % (uint32_t)bytes_of(dst) == 0;
    return dst->file != FILE_IMMEDIATE && is_placed(subject, dst);
}

static bool operand_stride(const Subject *subject)
{
    const Operand *dst = &subject->instruction->dst;
    FOR_EACH_SOURCE (source, subject)
        if (source->stride > MAX_SOURCE_STRIDE || (source->stride & (source->stride - 1)))
            return false;
    return dst->stride == 1 || dst->stride == 2 || dst->stride == 4 ||
           (dst->stride == 0 && dst->file == FILE_NULL);
}

static bool operand_span(const Subject *subject)
{
    const Operand *dst = &subject->instruction->dst;
    FOR_EACH_SOURCE (source, subject)
        if (!is_broadcast(source) &&
            byte_in_register(subject, source) + span_of(subject, source) > 2 * subject->grf_bytes)
            return false;
    int last_lane = (subject->instruction->mode.lanes - 1) * destination_byte_stride(subject->instruction);
    return byte_in_register(subject, dst) + last_lane < 2 * subject->grf_bytes;
}

static bool split_overlap(const Subject *subject)
{
    const Operand *dst = &subject->instruction->dst;
    if (dst->file != FILE_GRF || byte_in_register(subject, dst) + span_of(subject, dst) <= subject->grf_bytes)
        return true;
    int half = subject->instruction->mode.lanes / 2;
    Extent written = {dst->offset, dst->offset + (uint32_t)((half - 1) * byte_stride(dst) + bytes_of(dst))};
    FOR_EACH_SOURCE (source, subject) {
        Extent read = {source->offset + (uint32_t)(half * byte_stride(source)),
                       source->offset + (uint32_t)span_of(subject, source)};
        if (source->file == FILE_GRF && extents_overlap(written, read))
            return false;
    }
    return true;
}

static bool ternary_operands(const Subject *subject)
{
    return !(subject->traits & (HAS_BYTES | HAS_QWORDS | HAS_NIBBLES | HAS_SPECIAL_REGISTER));
}

static bool pairs_stay_in_registers(const Subject *subject, const Operand *source)
{
    int stride = byte_stride(source), byte = byte_in_register(subject, source);
    return is_broadcast(source) || source->stride == 1 || (byte & (2 * stride - 1)) < stride ||
           byte + span_of(subject, source) <= subject->grf_bytes;
}

static bool ternary_regions(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    const Operand *src = instruction->src;
    if (instruction->dst.stride > 2 || src[0].stride > 4 || src[1].stride > 4 || src[2].stride > 4)
        return false;
    return pairs_stay_in_registers(subject, &src[0]) && pairs_stay_in_registers(subject, &src[1]);
}

static bool immediate_place(const Subject *subject)
{
    const Operand *src = subject->instruction->src;
    if (subject->sources < 3)
        return subject->sources == 1 || src[0].file != FILE_IMMEDIATE;
    FOR_EACH_SOURCE (source, subject)
        if (source->file == FILE_IMMEDIATE && (source == &src[1] || bytes_of(source) != 2))
            return false;
    return true;
}

static bool immediate_type(const Subject *subject)
{
    FOR_EACH_SOURCE (source, subject)
        if (source->file == FILE_IMMEDIATE &&
            (bytes_of(source) == 1 || bytes_of(source) == 8 || source->modifiers || source->type == TYPE_BF ||
             source->type == TYPE_TF32))
            return false;
    return true;
}

static bool vector_immediate(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    FOR_EACH_SOURCE (source, subject)
        if (source->type == TYPE_UV && source->file != FILE_IMMEDIATE)
            return false;
    return instruction->dst.type != TYPE_UV && instruction->mode.lanes <= NIBBLES &&
           destination_byte_stride(instruction) == 2 && instruction->dst.offset % 16 == 0;
}

static bool special_register(const Subject *subject)
{
    for (int slot = -1; slot < subject->sources; slot++) {
        const Operand *operand = operand_in(subject->instruction, slot);
        if (operand->file != FILE_FLAG && operand->file != FILE_CONTROL)
            continue;
        if ((subject->traits & (HAS_FLOATS | HAS_QWORDS)) ||
            bytes_of(operand) < (operand->file == FILE_FLAG ? 2 : 4) ||
            ((subject->traits & IS_VECTOR) && operand->stride != 0))
            return false;
    }
    return true;
}

static bool opcode_types(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    if (instruction->opcode == OP_MACL && subject->program->target->lacks_macl)
        return false;
    if (instruction->opcode == OP_ADDC)
        return instruction->dst.type == TYPE_UD && instruction->src[0].type == TYPE_UD &&
               instruction->src[1].type == TYPE_UD &&
               instruction->mode.lanes <= subject->program->target->simd && is_raw(instruction);
    if (instruction->opcode == OP_CSEL)
        FOR_EACH_SOURCE (source, subject)
            if (bytes_of(source) != bytes_of(&instruction->dst))
                return false;
    return !(subject->traits & forbidden_types[instruction->opcode]);
}

static bool opcode_condition(const Subject *subject)
{
    Mode mode = subject->instruction->mode;
    bool tests = mode.condition != CONDITION_NONE, predicated = mode.predicate != PREDICATE_NONE;
    switch (subject->instruction->opcode) {
    case OP_CMP: return tests;
    case OP_CSEL: return tests && !predicated;
    case OP_SEL:
        return predicated ? !tests : mode.condition == CONDITION_LT || mode.condition == CONDITION_GE;
    default: return !tests || !is_math(subject->instruction);
    }
}

static bool saturation(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    return !instruction->mode.saturate ||
           (instruction->opcode != OP_CMP && !is_logic_opcode(instruction->opcode));
}

static bool logic_modifier(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    return !instruction->dst.modifiers &&
           !(is_logic_opcode(instruction->opcode) &&
             ((instruction->src[0].modifiers | instruction->src[1].modifiers) & MODIFIER_ABS));
}

static bool mixed_classes(const Subject *subject)
{
    return subject->instruction->opcode == OP_MOV;
}

static bool qword_operations(const Subject *subject)
{
    Opcode opcode = subject->instruction->opcode;
    return subject->program->target->has_int64 &&
           (opcode == OP_MOV || opcode == OP_ADD || opcode == OP_SHL || opcode == OP_SHR || opcode == OP_ASR);
}

static bool qword_conversion(const Subject *subject)
{
    return !(subject->traits & (HAS_BYTES | HAS_HF | HAS_BF));
}

static bool byte_source(const Subject *subject)
{
    const Operand *src = subject->instruction->src;
    if (subject->sources > 1 && bytes_of(&src[1]) == 1)
        return false;
    return !((subject->traits & HAS_FLOATS) && (subject->traits & IS_VECTOR) && bytes_of(&src[0]) == 1 &&
             is_broadcast(&src[0]));
}

static bool packed_bytes(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    return destination_byte_stride(instruction) != 1 ||
           (is_raw_byte_move(instruction) && instruction->dst.offset % 2 == 0);
}

static bool hf_mixed(const Subject *subject)
{
    if (subject->instruction->opcode == OP_MOV)
        return true;
    FOR_EACH_SOURCE (source, subject)
        if (source->type != subject->instruction->dst.type)
            return false;
    return true;
}

static bool hf_integer(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    return instruction->dst.offset % 4 == 0 &&
           (!(subject->traits & IS_VECTOR) || destination_byte_stride(instruction) == 4);
}

static bool hf_to_integer(const Subject *subject)
{
    return subject->instruction->dst.type == TYPE_HF;
}

/* Between packed 16-bit floats and dwords, lane i of a register's half pairs with dword i. */
static bool halves_line_up(const Subject *subject, const Operand *packed, const Operand *wide)
{
    return wide->stride == 1 && 2 * (byte_in_register(subject, packed) & (subject->grf_bytes / 2 - 1)) ==
                                    byte_in_register(subject, wide);
}

static bool hf_packing(const Subject *subject)
{
    const Operand *dst = &subject->instruction->dst, *source = &subject->instruction->src[0];
    int half = subject->grf_bytes / 2;
    if (!packs_hf(subject->instruction))
        return true;
    return (byte_in_register(subject, dst) & (half - 1)) + 2 * subject->instruction->mode.lanes <= half &&
           (is_broadcast(source) || halves_line_up(subject, dst, source));
}

static bool hf_math(const Subject *subject)
{
    return !is_math(subject->instruction) || !is_broadcast(&subject->instruction->src[0]);
}

static bool bf_mixed(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    bool has_f = instruction->dst.type == TYPE_F;
    FOR_EACH_SOURCE (source, subject)
        has_f |= source->type == TYPE_F;
    return has_f && instruction->mode.lanes <= subject->program->target->simd &&
           !((subject->traits & IS_MULTIPLY) && instruction->src[subject->sources - 1].type == TYPE_BF);
}

static bool bf_regions(const Subject *subject)
{
    const Operand *dst = &subject->instruction->dst;
    int within_half = subject->grf_bytes / 2 - 1;
    FOR_EACH_SOURCE (source, subject) {
        if (source->type == TYPE_BF &&
            (source_stride(subject->instruction, (int)(source - subject->instruction->src)) != 1 ||
             (byte_in_register(subject, source) & within_half)))
            return false;
        if (source->type == TYPE_F && dst->type == TYPE_BF && !is_broadcast(source) &&
            (subject->traits & IS_VECTOR) && (source->stride != 1 || byte_in_register(subject, source)))
            return false;
    }
    if (dst->type != TYPE_BF)
        return true;
    if (destination_stride(subject->instruction) == 1)
        return (byte_in_register(subject, dst) & within_half) == 0;
    return dst->stride == 2 && byte_in_register(subject, dst) <= 2;
}

static bool tf32_conversion(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    return subject->program->target->has_tf32 && instruction->opcode == OP_MOV &&
           instruction->src[0].type == TYPE_F;
}

static bool narrowing(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    const Operand *dst = &instruction->dst;
    if (bytes_of(dst) >= subject->execution_bytes || dst->type == TYPE_BF || is_raw_byte_move(instruction))
        return true;
    bool aligned = (dst->offset & (uint32_t)(subject->execution_bytes - 1)) == 0;
    if (!(subject->traits & IS_VECTOR))
        return aligned || dst->file == FILE_FLAG || instruction->src[0].file == FILE_IMMEDIATE;
    return packs_hf(instruction) ||
           (aligned && destination_byte_stride(instruction) == subject->execution_bytes);
}

/* Half a register of packed hf may fill a whole one of f. */
static bool unpacks_hf(const Subject *subject)
{
    const Operand *dst = &subject->instruction->dst, *source = subject->instruction->src;
    return dst->type == TYPE_F && source->type == TYPE_HF && source->stride == 1 &&
           halves_line_up(subject, source, dst);
}

static bool lane_positions(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    const Operand *dst = &instruction->dst;
    if (!(subject->traits & (HAS_FLOATS | HAS_QWORDS)) || dst->type == TYPE_BF || packs_hf(instruction) ||
        unpacks_hf(subject))
        return true;
    FOR_EACH_SOURCE (source, subject)
        if (!is_broadcast(source) && source->type != TYPE_BF &&
            (byte_stride(source) != destination_byte_stride(instruction) ||
             byte_in_register(subject, source) != byte_in_register(subject, dst)))
            return false;
    return true;
}

/* Gathering from every second or fourth place, byte n of a source register can reach only byte n / 2 or
 * n / 4 of a half or quarter of the destination. After src0, only words gather, and only into words. */
static bool crossbar_reaches(const Subject *subject, const Operand *source)
{
    const Operand *dst = &subject->instruction->dst;
    int ratio = byte_stride(source) / destination_byte_stride(subject->instruction);
    if (is_broadcast(source) || bytes_of(source) >= 4 || ratio <= 1)
        return true;
    bool words_to_words = bytes_of(source) == 2 && bytes_of(dst) == 2;
    if (ratio > (bytes_of(source) == 2 ? 2 : 4) || (source != subject->instruction->src && !words_to_words))
        return false;
    int reached = byte_in_register(subject, source) / ratio;
    return byte_in_register(subject, dst) % (subject->grf_bytes / ratio) ==
           (words_to_words ? reached & ~1 : reached);
}

static bool packing_crossbar(const Subject *subject)
{
    if (destination_byte_stride(subject->instruction) >= 4)
        return true;
    FOR_EACH_SOURCE (source, subject)
        if (!crossbar_reaches(subject, source))
            return false;
    return true;
}

static bool byte_from_odd_word(const Subject *subject)
{
    const Operand *dst = &subject->instruction->dst, *src1 = &subject->instruction->src[1];
    return !(subject->sources > 1 && bytes_of(dst) == 1 && dst->stride == 4 && src1->file == FILE_GRF &&
             bytes_of(src1) == 2 && src1->offset % 4 != 0);
}

static bool narrowing_select(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    return instruction->opcode != OP_SEL || bytes_of(&instruction->dst) != 2 ||
           subject->execution_bytes != 4 || instruction->dst.offset % 8 == 0;
}

static bool reads_accumulator(const Instruction *instruction)
{
    return instruction->opcode == OP_MACL || instruction->opcode == OP_MACH;
}

static bool multiply_width(const Subject *subject)
{
    return reads_accumulator(subject->instruction) ||
           bytes_of(&subject->instruction->src[subject->sources - 1]) <= 2;
}

static bool multiply_modifiers(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    return instruction->opcode == OP_MAD || subject->execution_bytes < 4 ||
           (is_raw(instruction) && instruction->mode.condition == CONDITION_NONE);
}

static bool multiply_accumulator(const Subject *subject)
{
    const Instruction *instruction = subject->instruction, *mul = subject->accumulator_writer;
    if (!reads_accumulator(instruction))
        return true;
    return mul && mul->opcode == OP_MUL && mul->mode.lanes == instruction->mode.lanes &&
           instruction->mode.lanes <= subject->program->target->simd &&
           (int)mul->dst.offset == byte_in_register(subject, &instruction->dst) &&
           destination_byte_stride(mul) == destination_byte_stride(instruction);
}

/* Raw hf moves and selects take another bus through the float pipe, which shares its operand buffer. */
static bool takes_bypass_bus(const Instruction *instruction)
{
    return instruction->dst.type == TYPE_HF && instruction->src[0].type == TYPE_HF &&
           (instruction->opcode == OP_MOV || instruction->opcode == OP_SEL) && is_raw(instruction);
}

static bool float_source_reuse(const Subject *subject)
{
    const Instruction *instruction = subject->instruction, *before = subject->previous_float;
    if (!before || !type_is_float(instruction->dst.type) ||
        takes_bypass_bus(before) == takes_bypass_bus(instruction))
        return true;
    for (int slot = 0; slot < subject->sources; slot++) {
        const Operand *now = &instruction->src[slot], *then = &before->src[slot];
        if (now->file == FILE_GRF && then->file == FILE_GRF && now->offset == then->offset &&
            now->type == then->type)
            return false;
    }
    return true;
}

static bool has_flat_src1(const Subject *subject, const Instruction *instruction)
{
    const Operand *src1 = &instruction->src[1];
    return source_stride(instruction, 1) != 0 && byte_stride(src1) == destination_byte_stride(instruction) &&
           byte_in_register(subject, src1) == byte_in_register(subject, &instruction->dst);
}

static Extent src1_registers(const Subject *subject, const Instruction *instruction)
{
    Extent bytes = extent_of(subject, instruction, 1);
    uint32_t within = (uint32_t)subject->grf_bytes - 1;
    return (Extent){bytes.first & ~within, (bytes.end + within) & ~within};
}

/* The fault needs a flat src1 after a regioned one of the same kind of multiply, or macl or mach after
 * something other than a multiply. */
static bool multiply_source_reuse(const Subject *subject)
{
    const Instruction *instruction = subject->instruction, *before = subject->previous_integer;
    if (!before || instruction->opcode == OP_MAD || !has_flat_src1(subject, instruction) ||
        !extents_overlap(src1_registers(subject, instruction), src1_registers(subject, before)))
        return true;
    if (before->opcode != OP_MUL && !reads_accumulator(before))
        return !reads_accumulator(instruction);
    return reads_accumulator(before) != reads_accumulator(instruction) || has_flat_src1(subject, before);
}

DEFINE_RULES(alu, ALU_RULES)
