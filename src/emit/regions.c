/* The region rules: which strides, offsets and widths one instruction may have. An operand that breaks them
 * is moved through a temporary by integer moves, which obey the fewest. */
#include "emit/legalise.h"

#include "ir/arithmetic.h"

static int pitch_of(Operand operand)
{
    return operand.stride * bytes_of(operand);
}

static int offset_in_register(const Program *program, Operand operand)
{
    return (int)operand.offset & (program->target->grf_bytes - 1);
}

bool try_align(Program *program, Operand operand, int bytes)
{
    if (operand.offset & (uint32_t)(bytes - 1))
        return false;
    VirtualRegister *vreg = &program->vregs[operand.vreg];
    if (vreg->alignment < bytes)
        vreg->alignment = (uint16_t)bytes;
    return true;
}

static Operand new_region(Program *program, Type type, int count, int pitch, int offset)
{
    Operand bytes = new_vector(program, TYPE_UB, offset + count * pitch);
    return at_byte(with_stride(with_type(bytes, type), pitch / type_bytes(type)), offset);
}

static bool is_ternary(const Instruction *op)
{
    return source_count(op->opcode) == 3;
}

static bool uses_accumulator(const Instruction *op)
{
    return op->opcode == OP_MACL || op->opcode == OP_MACH;
}

static bool uses_flag(const Instruction *op)
{
    return op->mode.predicate || writes_flag(op);
}

/* Bytes execute as words, except in a plain move. */
static int execution_bytes(const Instruction *op)
{
    int bytes = 1;
    for (int slot = 0; slot < source_count(op->opcode); slot++)
        if (bytes_of(op->src[slot]) > bytes)
            bytes = bytes_of(op->src[slot]);
    return bytes;
}

/* The pitch at which every operand is legal. */
static int natural_pitch(const Instruction *op)
{
    int bytes = execution_bytes(op);
    return bytes > bytes_of(op->dst) ? bytes : bytes_of(op->dst);
}

/* Float, 64-bit and ternary operations cannot move data between lanes' positions. */
static bool keeps_positions(const Instruction *op)
{
    return type_is_float(op->dst.type) || type_is_float(op->src[0].type) || natural_pitch(op) == 8 ||
           is_ternary(op);
}

/* The conversions that turn one whole register of f32 into half a register. */
static bool packs_floats(const Instruction *op)
{
    return op->dst.type == TYPE_BF || (op->dst.type == TYPE_HF && op->dst.stride == 1);
}

static bool destination_fits(const Program *program, const Instruction *op)
{
    Operand dst = op->dst;
    int offset = offset_in_register(program, dst);
    if (dst.file == FILE_NULL)
        return true;
    if (packs_floats(op))
        return dst.stride == 1 ? offset % (program->target->grf_bytes / 2) == 0
                               : dst.stride == 2 && offset < 4;
    if (is_ternary(op) && offset % 8)
        return false;
    if (keeps_positions(op) || uses_accumulator(op) || execution_bytes(op) > bytes_of(dst))
        return pitch_of(dst) == natural_pitch(op) && offset % natural_pitch(op) == 0;
    return op->opcode == OP_MOV || dst.stride <= 2 || dst.stride == 4;
}

/* Where lanes a dword apart must start for a move to pack them into `dst`. */
static int packing_offset(const Program *program, Operand dst)
{
    int ratio = 4 / pitch_of(dst);
    return offset_in_register(program, dst) % (program->target->grf_bytes / ratio) * ratio;
}

/* Results that share a dword reach it through a crossbar that has few routes. */
static bool can_pack(const Program *program, const Instruction *op, Operand src)
{
    int dst_pitch = pitch_of(op->dst), src_pitch = pitch_of(src);
    if (dst_pitch > 2 || bytes_of(src) > 2 || src_pitch <= dst_pitch || src.stride == 1)
        return true;
    if (op->opcode != OP_MOV || (src_pitch != 2 && src_pitch != 4))
        return false;
    int ratio = src_pitch / dst_pitch;
    int tied = offset_in_register(program, op->dst) % (program->target->grf_bytes / ratio) * ratio;
    int excess = offset_in_register(program, src) - tied;
    return excess >= 0 && excess < ratio * bytes_of(src);
}

static Operand moved_to(Program *program, int count, Operand src, int pitch, int offset)
{
    Operand copy = new_region(program, src.type, count, pitch, offset);
    uint8_t modifiers = src.modifiers;
    src.modifiers = 0;
    copy_bits(program, lanes(count), copy, src);
    copy.modifiers = modifiers;
    return copy;
}

/* A vector source itself, or a copy of it where the instruction can read it. */
static Operand fitted_source(Program *program, const Instruction *op, int slot)
{
    Operand src = op->src[slot];
    int count = op->mode.lanes, offset = offset_in_register(program, src);
    if (keeps_positions(op)) {
        int wanted_pitch = packs_floats(op) ? 4 : pitch_of(op->dst);
        int wanted_offset = packs_floats(op) ? 0 : offset_in_register(program, op->dst);
        bool may_be_packed = src.type == TYPE_HF || (is_ternary(op) && slot < 2 && bytes_of(src) == 2);
        bool starts_half = wanted_offset == 0 && offset % (program->target->grf_bytes / 2) == 0;
        if ((pitch_of(src) == wanted_pitch && offset == wanted_offset) ||
            (may_be_packed && src.stride == 1 && starts_half))
            return src;
        return moved_to(program, count, src, wanted_pitch, wanted_offset);
    }
    if (op->opcode == OP_MOV)
        return can_pack(program, op, src)
                   ? src
                   : moved_to(program, count, src, 4, packing_offset(program, op->dst));
    int widest_stride = uses_accumulator(op) && slot == 1 ? 1 : 2;
    if (src.stride <= widest_stride && can_pack(program, op, src))
        return src;
    return moved_to(program, count, src, bytes_of(src), 0);
}

/* An operand lies in one register, or half of its lanes in each of two. */
static int lanes_in_reach(const Program *program, Operand operand, int count)
{
    int grf = program->target->grf_bytes, pitch = pitch_of(operand);
    if (operand.file != FILE_GRF || pitch == 0)
        return count;
    if (!is_power_of_two(operand.stride) || operand.stride > 32)
        return 1;
    int in_first = (grf - offset_in_register(program, operand) + pitch - 1) >> __builtin_ctz((unsigned)pitch);
    if (count <= in_first)
        return count;
    if (is_power_of_two(in_first) && pitch <= grf)
        return 2 * in_first;
    return floor_power_of_two(in_first);
}

/* How many of the operation's lanes its next instruction takes. */
static int piece_lanes(const Program *program, const Instruction *op)
{
    const Target *target = program->target;
    Operand dst = op->dst;
    int count = floor_power_of_two(op->mode.lanes < MAX_LANES ? op->mode.lanes : MAX_LANES);
    bool odd_bytes = bytes_of(dst) == 1 && dst.offset % 2;
    if (dst.stride > 4 || (odd_bytes && dst.stride == 1))
        return 1;
    if (count > target->simd && (packs_floats(op) || op->src[0].type == TYPE_HF || odd_bytes))
        count = target->simd;
    while (dst.file == FILE_NULL && count * pitch_of(dst) > 2 * target->grf_bytes)
        count /= 2;
    if (uses_accumulator(op))
        while (offset_in_register(program, dst) + count * 4 > target->grf_bytes)
            count /= 2;
    for (int tried = 0; tried != count;) {
        tried = count;
        count = lanes_in_reach(program, dst, count);
        for (int slot = 0; slot < source_count(op->opcode); slot++)
            count = lanes_in_reach(program, op->src[slot], count);
    }
    return count;
}

/* MACL and MACH finish a product that a MUL by src1's low word starts in the accumulator. */
static void start_product(Program *program, const Instruction *finish)
{
    Operand factor = finish->src[1];
    Operand low_word =
        is_immediate(factor) ? immediate(TYPE_UW, factor.bits & UINT16_MAX) : part_of(factor, TYPE_UW, 0);
    Operand accumulator = {.file = FILE_ACCUMULATOR, .type = finish->dst.type, .stride = 1};
    *append_instruction(program, OP_MUL) =
        operation(OP_MUL, lanes(finish->mode.lanes), accumulator, finish->src[0], low_word);
}

/* The rules on a destination's stride hold for one lane too. */
static uint8_t scalar_stride(const Instruction *op)
{
    int bytes = bytes_of(op->dst);
    bool is_odd = op->dst.offset / (uint32_t)bytes % 2;
    if (bytes == 1 && is_odd)
        return 2;
    if (op->dst.type == TYPE_BF && !is_odd)
        return 1;
    return (uint8_t)(natural_pitch(op) / bytes);
}

static void append_piece(Program *program, Instruction *piece)
{
    if (piece->mode.lanes == 1) {
        piece->dst.stride = scalar_stride(piece);
        for (int slot = 0; slot < 3; slot++)
            piece->src[slot].stride = 0;
    }
    if (uses_accumulator(piece))
        start_product(program, piece);
    *append_instruction(program, piece->opcode) = *piece;
}

static void place_through(Program *program, Instruction op, Operand temporary)
{
    Operand dst = op.dst;
    Mode mask = take_write_mask(&op);
    op.dst = temporary;
    place(program, op);
    copy_bits(program, mask, dst, temporary);
}

static void place_scalar(Program *program, Instruction *op)
{
    int alignment = op->dst.type == TYPE_BF ? program->target->grf_bytes / 2
                    : is_ternary(op)        ? 8
                                            : natural_pitch(op);
    if (op->dst.file == FILE_NULL || try_align(program, op->dst, alignment))
        append_piece(program, op);
    else
        place_through(program, *op, new_scalar(program, op->dst.type));
}

/* An instruction reads and writes a flag from its bit 0, so pieces must start on a flag. */
static bool splits_between_flags(const Program *program, const Instruction *op)
{
    for (int first = 0; first < op->mode.lanes;) {
        if (first % FLAG_LANES)
            return false;
        Instruction rest = slice(op, first, op->mode.lanes - first);
        first += piece_lanes(program, &rest);
    }
    return true;
}

static Operand padded_copy(Program *program, Operand operand, int count, int width, int pitch)
{
    Operand copy = new_region(program, operand.type, width, pitch, 0);
    if (width > count)
        emit_zero(program, copy, width * pitch);
    copy.modifiers = operand.modifiers;
    copy_bits(program, lanes(count), copy, operand);
    return copy;
}

/* The last resort for an operation with a flag: it runs on regular copies of all its operands. */
static void place_padded(Program *program, Instruction op)
{
    int count = op.mode.lanes, width = floor_power_of_two(2 * count - 1);
    int pitch = natural_pitch(&op) < 4 ? 4 : natural_pitch(&op);
    Operand dst = op.dst;
    for (int slot = 0; slot < source_count(op.opcode); slot++)
        if (op.src[slot].stride)
            op.src[slot] = padded_copy(program, op.src[slot], count, width, pitch);
    if (dst.file != FILE_NULL) {
        bool narrows = execution_bytes(&op) > bytes_of(dst);
        pitch = narrows ? natural_pitch(&op) : pitch;
        op.dst = has_write_mask(&op) ? padded_copy(program, dst, count, width, pitch)
                                     : new_region(program, dst.type, width, pitch, 0);
    }
    op.mode.lanes = (uint16_t)width;
    place(program, op);
    if (dst.file != FILE_NULL)
        copy_bits(program, lanes(count), dst, op.dst);
}

void pin_vector(Program *program, Operand operand)
{
    if (operand.file == FILE_GRF && operand.stride)
        program->vregs[operand.vreg].alignment = (uint16_t)program->target->grf_bytes;
}

void place(Program *program, Instruction op)
{
    int count = op.mode.lanes, simd = program->target->simd;
    if (!program->target->has_int64 && natural_pitch(&op) == 8) {
        place_by_halves(program, op);
        return;
    }
    if (count == 1) {
        place_scalar(program, &op);
        return;
    }
    pin_vector(program, op.dst);
    for (int slot = 0; slot < source_count(op.opcode); slot++)
        pin_vector(program, op.src[slot]);

    if (!destination_fits(program, &op)) {
        int pitch = packs_floats(&op) ? 2 : natural_pitch(&op);
        place_through(program, op, new_region(program, op.dst.type, count, pitch, 0));
        return;
    }
    for (int slot = 0; slot < source_count(op.opcode); slot++)
        if (op.src[slot].stride)
            op.src[slot] = fitted_source(program, &op, slot);
    if (uses_flag(&op) && !splits_between_flags(program, &op)) {
        /* These are never wider than a register, and where that is half a flag only a copy can be masked. */
        if (simd < FLAG_LANES && (packs_floats(&op) || op.src[0].type == TYPE_HF || uses_accumulator(&op))) {
            place_through(program, op, new_region(program, op.dst.type, count, bytes_of(op.dst), 0));
            return;
        }
        place_padded(program, op);
        return;
    }
    for (int first = 0; first < count;) {
        Instruction piece = slice(&op, first, count - first);
        if (packs_floats(&op) && first % simd) {
            place(program, piece);
            return;
        }
        piece.mode.lanes = (uint16_t)piece_lanes(program, &piece);
        first += piece.mode.lanes;
        append_piece(program, &piece);
    }
}

/* The largest unit in which a dense copy or fill can move. */
static int copy_unit(Mode mode, Operand dst, Operand src)
{
    int bytes = bytes_of(dst), total = mode.lanes * bytes;
    bool dense = dst.stride == 1 && (is_immediate(src) ? bytes < 8 : src.stride == 1);
    if (mode.predicate || mode.lanes == 1 || !dense)
        return bytes;
    uint32_t edges = (uint32_t)total | dst.offset | (is_immediate(src) ? 0 : src.offset);
    return edges % 4 == 0 ? 4 : edges % 2 == 0 ? 2 : 1;
}

/* An immediate of `bytes`, repeated to fill `unit`. There are no byte immediates. */
static Operand fill_pattern(Program *program, Operand value, int bytes, int unit)
{
    uint32_t bits = bytes == 1   ? (value.bits & UINT8_MAX) * 0x01010101U
                    : bytes == 2 ? (value.bits & UINT16_MAX) * 0x00010001U
                                 : value.bits;
    if (unit >= 4)
        return unit == 4 ? immediate(TYPE_UD, bits) : value;
    Operand word = immediate(TYPE_UW, bits & UINT16_MAX);
    return unit == 2 ? word : with_type(converted(program, 1, word, TYPE_UW), TYPE_UB);
}

void copy_bits(Program *program, Mode mode, Operand dst, Operand src)
{
    int bytes = bytes_of(dst), unit = copy_unit(mode, dst, src);
    dst.modifiers = src.modifiers = 0;
    mode.lanes = (uint16_t)(mode.lanes * bytes / unit);
    dst = with_type(dst, integer_type(unit, false));
    src = is_immediate(src) ? fill_pattern(program, src, bytes, unit) : with_type(src, dst.type);
    bool shuffles_qwords =
        unit == 8 && mode.lanes > 1 &&
        (dst.stride != 1 || (src.stride && (src.stride != 1 || offset_in_register(program, dst) !=
                                                                   offset_in_register(program, src))));
    if (!shuffles_qwords) {
        place(program, operation(OP_MOV, mode, dst, src, no_operand));
        return;
    }
    if (is_immediate(src))
        src = converted(program, 1, src, TYPE_Q);
    for (int half = 0; half < 2; half++)
        copy_bits(program, mode, part_of(dst, TYPE_UD, half), part_of(src, TYPE_UD, half));
}
