/* From what a generator asks for to the opcodes and types that the hardware has: moves and floats. */
#include "emit/legalise.h"

enum {
    BATCH_LANES = 64, /* a long operation goes in batches, which bounds its temporaries; a move has fewer */
    FLOAT_SIGN_BIT = 31,
    TF32_DROPPED_BITS = 13
};

Operand converted(Program *program, int count, Operand source, Type type)
{
    count = source.stride ? count : 1;
    Operand result = new_temporary(program, type, count);
    lower_move(program, lanes(count), result, source);
    return result;
}

/* The same, with the modifiers left for whatever reads the result. */
static Operand converted_bare(Program *program, int count, Operand source, Type type)
{
    uint8_t modifiers = source.modifiers;
    source.modifiers = 0;
    Operand result = converted(program, count, source, type);
    result.modifiers = modifiers;
    return result;
}

void lower_through(Program *program, Instruction op, Type type)
{
    Operand dst = op.dst;
    Mode mask = take_write_mask(&op);
    mask.saturate = op.mode.saturate;
    op.mode.saturate &= type_is_float(type) == type_is_float(dst.type);
    op.dst = new_temporary(program, type, op.mode.lanes);
    lower(program, op);
    lower_move(program, mask, dst, op.dst);
}

static bool swap_sources(Instruction *op)
{
    static const uint8_t mirrored[] = {
        [CONDITION_EQ] = CONDITION_EQ, [CONDITION_NE] = CONDITION_NE, [CONDITION_GT] = CONDITION_LT,
        [CONDITION_GE] = CONDITION_LE, [CONDITION_LT] = CONDITION_GT, [CONDITION_LE] = CONDITION_GE};
    if (op->opcode == OP_SHL || op->opcode == OP_SHR || op->opcode == OP_ASR)
        return false;
    if (op->opcode == OP_CMP)
        op->mode.condition = mirrored[op->mode.condition];
    if (op->opcode == OP_SEL && op->mode.predicate)
        op->mode.predicate = op->mode.predicate == PREDICATE_SET ? PREDICATE_CLEAR : PREDICATE_SET;
    Operand first = op->src[0];
    op->src[0] = op->src[1];
    op->src[1] = first;
    return true;
}

void settle_immediate(Program *program, Instruction *op)
{
    if (is_immediate(op->src[0]) && (is_immediate(op->src[1]) || !swap_sources(op)))
        op->src[0] = converted(program, 1, op->src[0], op->src[0].type);
}

/* ---- Moves ---- */

static Operand clamped(Operand value, Type type)
{
    int bits = 8 * (type_bytes(type) < 8 ? type_bytes(type) : 5) - is_signed(type);
    int64_t high = (INT64_C(1) << bits) - 1, low = is_signed(type) ? -high - 1 : 0;
    int64_t number = immediate_value(value);
    number = number < low ? low : number > high ? high : number;
    return immediate(number < 0 ? TYPE_D : TYPE_UD, (uint32_t)number);
}

static Operand as_float_immediate(Operand value)
{
    return value.type == TYPE_F ? value : float_immediate((float)immediate_value(value));
}

static void move_immediate(Program *program, Instruction op)
{
    Operand value = op.src[0];
    bool needs_hardware = value.type == TYPE_F;
    if (type_is_float(op.dst.type)) {
        value = as_float_immediate(value);
        needs_hardware = value.bits != 0 && (op.dst.type != TYPE_F || op.mode.saturate);
    } else if (op.mode.saturate && !needs_hardware) {
        value = clamped(value, op.dst.type);
    }
    if (needs_hardware) {
        lower_move(program, op.mode, op.dst, converted(program, 1, value, TYPE_F));
        return;
    }
    op.mode.saturate = false;
    /* A constant stays in the pipe that will read it, which makes the wait for it cheaper. */
    if (op.dst.type == TYPE_F && op.mode.lanes == 1)
        place(program, operation(OP_MOV, op.mode, op.dst, value, no_operand));
    else
        copy_bits(program, op.mode, op.dst, value);
}

/* Rounds to nearest even in integers. Infinities and NaNs, which times zero are not zero, stay. */
static void round_to_tf32(Program *program, Instruction op)
{
    int count = op.mode.lanes;
    uint32_t dropped = (1U << TF32_DROPPED_BITS) - 1;
    Operand value = op.src[0];
    if (value.type != TYPE_F || value.modifiers)
        value = converted(program, count, value, TYPE_F);
    Operand bits = with_type(value, TYPE_UD), rounded = new_temporary(program, TYPE_UD, count);
    Operand zero_if_finite = new_temporary(program, TYPE_F, count);
    emit2(program, OP_SHR, count, rounded, bits, int_immediate(TF32_DROPPED_BITS));
    emit2(program, OP_MUL, count, zero_if_finite, value, float_immediate(0));
    emit2(program, OP_AND, count, rounded, rounded, int_immediate(1));
    emit(program, OP_ADD3, lanes(count), rounded, rounded, bits, immediate(TYPE_UD, dropped / 2));
    emit2(program, OP_AND, count, rounded, rounded, immediate(TYPE_UD, ~dropped));
    op.mode.condition = CONDITION_EQ;
    emit(program, OP_CSEL, op.mode, with_type(op.dst, TYPE_F), with_type(rounded, TYPE_F), value,
         zero_if_finite);
}

static void widen_bf16(Program *program, Instruction op)
{
    Operand source = op.src[0];
    if (op.dst.type == TYPE_F && !source.modifiers && !op.mode.saturate) {
        lower(program, operation(OP_SHL, op.mode, with_type(op.dst, TYPE_UD), with_type(source, TYPE_UW),
                                 int_immediate(16)));
        return;
    }
    lower_move(program, op.mode, op.dst, converted_bare(program, op.mode.lanes, source, TYPE_F));
}

/* Bytes that a scattered load left a dword apart convert as they lie. */
static bool is_unpacked_bytes(const Program *program, const Instruction *op)
{
    uint32_t offsets = op->dst.offset | op->src[0].offset;
    return op->dst.type == TYPE_F && op->src[0].stride == 4 && op->dst.stride == 1 &&
           op->mode.lanes % program->target->simd == 0 && offsets % (uint32_t)program->target->grf_bytes == 0;
}

/* The type that a conversion must pass through, or its source's if one move does it. */
static Type stepping_stone(const Program *program, const Instruction *op)
{
    Type to = op->dst.type, from = op->src[0].type;
    bool has_half = to == TYPE_HF || to == TYPE_BF || from == TYPE_HF;
    if (has_half && to != TYPE_F && from != TYPE_F)
        return TYPE_F;

    if (type_bytes(from) == 1 && !is_unpacked_bytes(program, op) &&
        (to == TYPE_F || type_bytes(to) == 1 || type_bytes(to) == 8))
        return TYPE_D;
    if (type_bytes(from) == 8 && type_bytes(to) < 4)
        return TYPE_D;
    return from;
}

static bool is_same_place(Operand a, Operand b)
{
    return a.file == b.file && a.vreg == b.vreg && a.offset == b.offset && a.stride == b.stride;
}

static void move(Program *program, Instruction op)
{
    Operand src = op.src[0];
    bool floats = type_is_float(op.dst.type) || type_is_float(src.type);
    bool keeps_bits = floats ? op.dst.type == src.type : bytes_of(op.dst) <= bytes_of(src);
    if (is_immediate(src)) {
        move_immediate(program, op);
    } else if (keeps_bits && !src.modifiers && !op.mode.saturate) {
        src = part_of(src, op.dst.type, 0);
        if (!is_same_place(op.dst, src))
            copy_bits(program, op.mode, op.dst, src);
    } else if (op.dst.type == TYPE_TF32) {
        round_to_tf32(program, op);
    } else if (src.type == TYPE_TF32) {
        lower_move(program, op.mode, op.dst, with_type(src, TYPE_F));
    } else if (src.type == TYPE_BF) {
        widen_bf16(program, op);
    } else if (stepping_stone(program, &op) != src.type ||
               (op.dst.type == TYPE_BF && (src.modifiers || op.mode.saturate))) {
        Type stone = stepping_stone(program, &op);
        int count = src.stride ? op.mode.lanes : 1;
        Mode first = lanes(count);
        first.saturate = op.mode.saturate && type_is_float(stone) == type_is_float(op.dst.type);
        op.mode.saturate &= !type_is_float(op.dst.type) || !first.saturate;
        op.src[0] = new_temporary(program, stone, count);
        lower_move(program, first, op.src[0], src);
        move(program, op);
    } else {
        op.mode.saturate |= type_is_float(src.type) && !type_is_float(op.dst.type) && bytes_of(op.dst) < 4;
        place(program, op);
    }
}

/* ---- Floats ---- */

static bool is_float_operation(const Instruction *op)
{
    bool floats = op->dst.file != FILE_NULL && type_is_float(op->dst.type);
    for (int slot = 0; slot < source_count(op->opcode); slot++)
        floats |= type_is_float(op->src[slot].type);
    return floats;
}

/* Only two-source instructions take an f32 immediate. */
static void settle_float_immediates(Program *program, Instruction *op)
{
    int sources = source_count(op->opcode);
    for (int slot = 0; slot < sources; slot++) {
        if (!is_immediate(op->src[slot]))
            continue;
        op->src[slot] = as_float_immediate(op->src[slot]);
        if (sources != 2)
            op->src[slot] = converted(program, 1, op->src[slot], TYPE_F);
    }
    if (sources == 2)
        settle_immediate(program, op);
}

static void lower_float(Program *program, Instruction op)
{
    if (op.dst.file == FILE_NULL)
        op.dst = (Operand){.type = TYPE_F, .stride = 1};
    if (op.dst.type != TYPE_F) {
        lower_through(program, op, TYPE_F);
        return;
    }
    settle_float_immediates(program, &op);
    for (int slot = 0; slot < source_count(op.opcode); slot++)
        if (op.src[slot].type != TYPE_F)
            op.src[slot] = converted(program, op.mode.lanes, op.src[slot], TYPE_F);
    place(program, op);
}

void lower(Program *program, Instruction op)
{
    if (op.opcode == OP_MOV)
        move(program, op);
    else if (op.mode.predicate && op.mode.condition && !writes_flag(&op))
        lower_through(program, op, op.dst.type);
    else if (is_float_operation(&op))
        lower_float(program, op);
    else
        lower_integer(program, op);
}

/* ---- Flags ---- */

/* Whether the operation is sure to stay one instruction, which can then set the flag itself. */
static bool can_set_flag(const Instruction *op)
{
    bool plain = op->opcode == OP_ADD || op->opcode == OP_AND || op->opcode == OP_OR || op->opcode == OP_XOR;
    return plain && !op->mode.saturate && !op->mode.predicate && bytes_of(op->src[0]) <= 4 &&
           bytes_of(op->src[1]) <= 4 &&
           (op->dst.file == FILE_NULL || op->dst.type == TYPE_F || op->dst.type == TYPE_D);
}

static void lower_with_condition(Program *program, Instruction op)
{
    Mode test = op.mode;
    test.saturate = false;
    Operand dst = op.dst;
    if (op.opcode == OP_CMP) {
        bool writes_mask = dst.type == TYPE_F && op.src[0].type == TYPE_F && !test.predicate;
        op.dst = writes_mask ? dst : no_operand;
        lower(program, op);
        if (dst.file != FILE_NULL && !writes_mask)
            lower(program, operation(OP_SEL, lanes_where(test.lanes, test.flag),
                                     with_type(dst, integer_type(bytes_of(dst), true)), int_immediate(-1),
                                     int_immediate(0)));
        return;
    }
    if (can_set_flag(&op)) {
        lower(program, op);
        return;
    }
    op.mode.condition = CONDITION_NONE;
    if (dst.file == FILE_NULL) {
        take_write_mask(&op);
        op.dst = new_temporary(program, is_float_operation(&op) ? TYPE_F : op.src[0].type, test.lanes);
    }
    lower(program, op);
    lower(program, operation(OP_CMP, test, no_operand, op.dst, int_immediate(0)));
}

/* ---- The entrance ---- */

Operand plain_immediate(Program *program, Operand value)
{
    if (value.type == TYPE_HF || value.type == TYPE_BF) {
        Operand bits = converted(program, 1, immediate(TYPE_UD, value.bits), TYPE_UW);
        bits.modifiers = value.modifiers;
        return with_type(bits, value.type);
    }
    uint32_t bits = value.bits, sign = 1U << FLOAT_SIGN_BIT;
    if (type_is_float(value.type)) {
        bits &= value.modifiers & MODIFIER_ABS ? ~sign : ~0U;
        return immediate(TYPE_F, bits ^ (value.modifiers & MODIFIER_NEGATE ? sign : 0));
    }
    bool has_sign = is_signed(value.type);
    if (bytes_of(value) < 4) {
        uint32_t top = 1U << (8 * bytes_of(value) - 1);
        bits &= 2 * top - 1;
        bits = has_sign ? (bits ^ top) - top : bits;
    }
    if (value.modifiers & MODIFIER_ABS && has_sign && bits & sign)
        bits = -bits;
    if (value.modifiers & MODIFIER_NEGATE)
        return immediate(TYPE_D, -bits);
    return immediate(has_sign ? TYPE_D : TYPE_UD, bits);
}

static inline bool is_whole_f32(const Program *program, Operand operand)
{
    int grf = program->target->grf_bytes;
    return operand.file == FILE_GRF && operand.type == TYPE_F &&
           (operand.stride == 0 || (operand.stride == 1 && (operand.offset & (uint32_t)(grf - 1)) == 0 &&
                                    program->vregs[operand.vreg].alignment == grf));
}

/* Most of a kernel: f32 arithmetic on whole registers and broadcasts, which at most needs splitting. */
static inline bool is_regular_vector(const Program *program, const Instruction *op)
{
    if (op->opcode == OP_MOV || op->mode.lanes & (program->target->simd - 1) || op->mode.predicate ||
        writes_flag(op) || op->dst.stride == 0 || !is_whole_f32(program, op->dst) ||
        !is_whole_f32(program, op->src[0]))
        return false;
    int sources = source_count(op->opcode);
    if (sources == 3)
        return is_whole_f32(program, op->src[1]) && is_whole_f32(program, op->src[2]);
    return sources == 1 || is_whole_f32(program, op->src[1]) ||
           (is_immediate(op->src[1]) && op->src[1].type == TYPE_F && !op->src[1].modifiers);
}

/* Cuts the program's last instruction down to two registers, and appends the rest. */
static void split_last(Program *program)
{
    int widest = 2 * program->target->simd;
    uint32_t step = 2 * (uint32_t)program->target->grf_bytes;
    Instruction *piece = &program->instructions[program->count - 1];
    int count = piece->mode.lanes, whole = program->count - 1;
    for (int first = widest; first < count; first += widest) {
        uint32_t bytes = step * (uint32_t)(first / widest);
        piece = append_instruction(program, OP_NONE);
        *piece = program->instructions[whole];
        piece->mode.lanes = (uint16_t)(count - first < widest ? count - first : widest);
        piece->dst.offset += bytes;
        for (int slot = 0; slot < 3; slot++)
            piece->src[slot].offset += bytes * program->instructions[whole].src[slot].stride;
    }
    program->instructions[whole].mode.lanes = (uint16_t)widest;
}

static inline bool is_bare_dword(Operand operand)
{
    return operand.file == FILE_GRF && (operand.type == TYPE_D || operand.type == TYPE_UD) &&
           !operand.modifiers;
}

/* Most of the rest: one dword moved, added, masked or shifted. */
static inline bool is_regular_scalar(const Instruction *op)
{
    static const bool is_simple[OP_COUNT] = {
        [OP_ADD] = true, [OP_AND] = true, [OP_OR] = true, [OP_XOR] = true, [OP_SHL] = true};
    if (op->mode.lanes != 1 || op->mode.saturate || op->mode.condition || !is_bare_dword(op->dst) ||
        !is_bare_dword(op->src[0]))
        return false;
    if (op->opcode == OP_MOV)
        return !is_same_place(op->dst, op->src[0]);
    Operand last = op->src[1];
    return is_simple[op->opcode] && (is_bare_dword(last) || (is_immediate(last) && last.type == TYPE_D &&
                                                             last.bits && !last.modifiers));
}

static void check_request(Program *program, const Instruction *op)
{
    int count = op->mode.lanes;
    const char *fault = NULL;
    if ((op->mode.predicate || writes_flag(op)) &&
        (count > MAX_LANES || (count > FLAG_LANES && op->mode.flag % 2)))
        fault = "a flag covers 16 lanes, or 32 if it is even";
    else if (count > 1 && op->dst.file != FILE_NULL && op->dst.stride == 0)
        fault = "its destination is a scalar";
    else if (op->dst.file == FILE_NULL && !writes_flag(op))
        fault = "it has no destination";
    if (fault)
        job_fail(program->job, XEJIT_INTERNAL_ERROR, "cannot emit %s on %d lanes: %s",
                 opcode_name(op->opcode), count, fault);
}

static void emit_irregular(Program *program, Instruction op)
{
    int count = op.mode.lanes;
    check_request(program, &op);
    op.dst.modifiers = 0;
    for (int slot = 0; slot < source_count(op.opcode); slot++) {
        if (is_immediate(op.src[slot]))
            op.src[slot] = plain_immediate(program, op.src[slot]);
        if (count == 1)
            op.src[slot].stride = 0;
        /* An unsigned dword has no room for its negation. */
        if (op.src[slot].modifiers && op.src[slot].type == TYPE_UD && bytes_of(op.dst) == 8)
            op.src[slot] = converted_bare(program, count, op.src[slot], TYPE_Q);
    }
    if (writes_flag(&op)) {
        lower_with_condition(program, op);
        return;
    }
    if (count <= BATCH_LANES) {
        lower(program, op);
        return;
    }
    int batch = op.opcode == OP_MOV ? 2 * BATCH_LANES : BATCH_LANES;
    if (op.opcode != OP_MOV && is_float_operation(&op))
        settle_float_immediates(program, &op);
    for (int first = 0; first < count; first += batch)
        lower(program, slice(&op, first, count - first < batch ? count - first : batch));
}

/* The operation is written in its place first, since it usually can stay there. */
void emit(Program *program, Opcode opcode, Mode mode, Operand dst, Operand src0, Operand src1, Operand src2)
{
    if (mode.lanes == 0)
        return;
    Instruction *op = append_instruction(program, opcode);
    op->mode = mode;
    op->dst = dst;
    op->src[0] = src0;
    op->src[1] = src1;
    op->src[2] = src2;
    if (is_regular_vector(program, op)) {
        if (mode.lanes > 2 * program->target->simd)
            split_last(program);
    } else if (is_regular_scalar(op)) {
        op->dst.stride = 1;
        op->src[0].stride = op->src[1].stride = 0;
        op->src[1] = shortened(op->src[1]);
    } else {
        program->count--;
        emit_irregular(program, *op);
    }
}
