/* Integer operations in terms of those that the hardware has. It multiplies by 16 bits at a time, has no
 * byte arithmetic, and of 64-bit operations has only moves, adds and shifts. */
#include "emit/legalise.h"

static void lower2(Program *program, Opcode opcode, Mode mode, Operand dst, Operand src0, Operand src1)
{
    lower_integer(program, operation(opcode, mode, dst, src0, src1));
}

static int widest_source(const Instruction *op)
{
    int bytes = 2;
    for (int slot = 0; slot < source_count(op->opcode); slot++)
        if (bytes_of(op->src[slot]) > bytes)
            bytes = bytes_of(op->src[slot]);
    return bytes;
}

static bool is_constant(Operand operand, uint32_t value)
{
    return is_immediate(operand) && operand.bits == value;
}

static void swap(Operand *a, Operand *b)
{
    Operand first = *a;
    *a = *b;
    *b = first;
}

/* In a general register or an immediate, at least `bytes` wide, with no modifiers. */
static Operand plain(Program *program, int count, Operand value, int bytes)
{
    if (is_immediate(value))
        return bytes_of(value) < bytes ? with_type(value, is_signed(value.type) ? TYPE_D : TYPE_UD) : value;
    if (value.file == FILE_GRF && !value.modifiers && bytes_of(value) >= bytes)
        return value;
    bool has_sign = is_signed(value.type) || value.modifiers & MODIFIER_NEGATE;
    int own_bytes = value.modifiers && bytes_of(value) < 4 ? 4 : bytes_of(value);
    return converted(program, count, value, integer_type(own_bytes > bytes ? own_bytes : bytes, has_sign));
}

static Operand low_half(Operand value)
{
    return is_immediate(value) ? with_type(value, TYPE_UD) : part_of(value, TYPE_UD, 0);
}

/* Bits 32 to 63 of a plain value of at least a dword. */
static Operand high_half(Program *program, int count, Operand value)
{
    if (is_immediate(value))
        return int_immediate(immediate_value(value) < 0 ? -1 : 0);
    if (bytes_of(value) == 8)
        return part_of(value, integer_type(4, is_signed(value.type)), 1);
    if (!is_signed(value.type))
        return int_immediate(0);
    count = value.stride ? count : 1;
    Operand sign = new_temporary(program, TYPE_D, count);
    lower2(program, OP_ASR, lanes(count), sign, value, int_immediate(31));
    return sign;
}

/* ---- Products ---- */

/* MACL or MACH of plain dwords, all taken as `type`. */
static void multiply_dwords(Program *program, Opcode half, Mode mode, Operand dst, Operand left,
                            Operand right, Type type)
{
    Instruction op =
        operation(half, mode, with_type(dst, type), with_type(left, type), with_type(right, type));
    settle_immediate(program, &op);
    place(program, op);
}

/* The low half of a product of dwords, from those by each of `right`'s words. */
static void multiply_by_words(Program *program, Mode mode, Operand dst, Operand left, Operand right)
{
    int count = left.stride || right.stride ? mode.lanes : 1;
    Operand upper = new_temporary(program, TYPE_UD, count), words[2];
    for (int i = 0; i < 2; i++)
        words[i] = is_immediate(right) ? immediate(TYPE_UD, right.bits >> 16 * i & UINT16_MAX)
                                       : part_of(right, TYPE_UW, i);
    lower2(program, OP_MUL, lanes(count), upper, left, words[1]);
    lower2(program, OP_SHL, lanes(count), upper, upper, int_immediate(16));
    emit(program, OP_MAD, mode, dst, upper, left, words[0]);
}

void emit_multiply_high(Program *program, int count, Operand dst, Operand left, Operand right)
{
    Operand result = bytes_of(dst) == 4 ? dst : new_temporary(program, TYPE_UD, count);
    left = is_immediate(left) ? plain_immediate(program, left) : left;
    right = is_immediate(right) ? plain_immediate(program, right) : right;
    left = low_half(plain(program, count, left, 4));
    right = low_half(plain(program, count, right, 4));
    multiply_dwords(program, OP_MACH, lanes(count), result, left, right, TYPE_UD);
    if (bytes_of(dst) != 4)
        lower_move(program, lanes(count), dst, result);
}

static bool fits_signed_dword(Operand value)
{
    return value.type == TYPE_D || (is_immediate(value) && immediate_value(value) <= INT32_MAX);
}

static bool fits_unsigned_dword(Operand value)
{
    return value.type == TYPE_UD || (is_immediate(value) && immediate_value(value) >= 0);
}

static void add_cross_product(Program *program, int count, Operand sum, Operand high, Operand low)
{
    if (!is_constant(high, 0))
        emit_mad(program, count, sum, sum, high, low);
}

static void multiply_to_qword(Program *program, Instruction op)
{
    int count = op.mode.lanes;
    Operand left = plain(program, count, op.src[0], 4), right = plain(program, count, op.src[1], 4);
    bool aliases = (left.file == FILE_GRF && left.vreg == op.dst.vreg) ||
                   (right.file == FILE_GRF && right.vreg == op.dst.vreg);
    bool in_place = count == 1 && !op.mode.predicate && !aliases;
    Operand low = in_place ? part_of(op.dst, TYPE_UD, 0) : new_temporary(program, TYPE_UD, count);
    Operand high = in_place ? part_of(op.dst, TYPE_UD, 1) : new_temporary(program, TYPE_UD, count);
    bool both_signed = fits_signed_dword(left) && fits_signed_dword(right);
    bool both_unsigned = fits_unsigned_dword(left) && fits_unsigned_dword(right);

    multiply_dwords(program, OP_MACH, lanes(count), high, low_half(left), low_half(right),
                    both_signed ? TYPE_D : TYPE_UD);
    lower2(program, OP_MUL, lanes(count), low, low_half(left), low_half(right));
    if (!both_signed && !both_unsigned) {
        add_cross_product(program, count, high, high_half(program, count, left), low_half(right));
        add_cross_product(program, count, high, high_half(program, count, right), low_half(left));
    }
    if (!in_place) {
        copy_bits(program, op.mode, part_of(op.dst, TYPE_UD, 0), low);
        copy_bits(program, op.mode, part_of(op.dst, TYPE_UD, 1), high);
    }
}

/* An immediate, or else the narrower factor, goes last. */
static void order_factors(Operand *left, Operand *right)
{
    bool narrower = bytes_of(*left) <= 2 && bytes_of(*right) > 2;
    if (is_immediate(*left) ? bytes_of(*left) <= 2 || bytes_of(*right) > 2 : narrower)
        swap(left, right);
}

static void multiply(Program *program, Instruction op)
{
    int count = op.mode.lanes;
    if (is_immediate(op.src[0]))
        swap(&op.src[0], &op.src[1]);
    int64_t constant = is_immediate(op.src[1]) ? immediate_value(op.src[1]) : -1;
    if (constant == 0 || constant == 1) {
        lower_move(program, op.mode, op.dst, op.src[constant == 0]);
    } else if (constant > 0 && (constant & (constant - 1)) == 0) {
        lower2(program, OP_SHL, op.mode, op.dst, op.src[0], int_immediate(__builtin_ctz(op.src[1].bits)));
    } else if (bytes_of(op.dst) == 8) {
        multiply_to_qword(program, op);
    } else {
        op.src[0] = plain(program, count, op.src[0], 2);
        op.src[1] = plain(program, count, op.src[1], 2);
        if (widest_source(&op) > bytes_of(op.dst)) {
            lower_through(program, op, TYPE_D);
            return;
        }
        order_factors(&op.src[0], &op.src[1]);
        if (is_immediate(op.src[0]))
            op.src[0] = converted(program, 1, op.src[0], op.src[0].type);
        if (bytes_of(op.src[1]) == 4 && program->target->lacks_macl)
            multiply_by_words(program, op.mode, op.dst, op.src[0], op.src[1]);
        else if (bytes_of(op.src[1]) == 4)
            multiply_dwords(program, OP_MACL, op.mode, op.dst, op.src[0], op.src[1], TYPE_UD);
        else
            place(program, op);
    }
}

/* ---- Three sources ---- */

/* They read general registers, and one word immediate in the first or last place. */
static void place_ternary(Program *program, Instruction op)
{
    bool has_immediate = op.opcode == OP_CSEL;
    for (int slot = 2; slot >= 0; slot--) {
        Operand *src = &op.src[slot];
        if (is_immediate(*src) && bytes_of(*src) == 2 && slot != 1 && !has_immediate)
            has_immediate = true;
        else if (src->file != FILE_GRF)
            *src = converted(program, 1, *src, src->type);
    }
    place(program, op);
}

static void multiply_add(Program *program, Instruction op)
{
    int count = op.mode.lanes;
    Operand *left = &op.src[1], *right = &op.src[2];
    order_factors(left, right);
    bool is_native = bytes_of(op.dst) == 4 && bytes_of(*right) == 2 && !is_immediate(*left) &&
                     !left->modifiers && !right->modifiers;
    if (is_constant(op.src[0], 0)) {
        lower2(program, OP_MUL, op.mode, op.dst, *left, *right);
    } else if (is_constant(*right, 0) || is_constant(*right, 1)) {
        lower2(program, OP_ADD, op.mode, op.dst, op.src[0], right->bits ? *left : *right);
    } else if (is_native) {
        place_ternary(program, op);
    } else {
        /* The sum can negate for nothing, where a dword multiply cannot. */
        uint8_t sign = (left->modifiers ^ right->modifiers) & MODIFIER_NEGATE;
        left->modifiers &= MODIFIER_ABS;
        right->modifiers &= MODIFIER_ABS;
        int product_lanes = left->stride || right->stride ? count : 1;
        Operand product = new_temporary(program, bytes_of(op.dst) == 8 ? TYPE_Q : TYPE_D, product_lanes);
        lower2(program, OP_MUL, lanes(product_lanes), product, *left, *right);
        product.modifiers = sign;
        lower2(program, OP_ADD, op.mode, op.dst, op.src[0], product);
    }
}

static void add_three(Program *program, Instruction op)
{
    if (is_immediate(op.src[1]))
        swap(&op.src[1], &op.src[2]);
    if (bytes_of(op.dst) == 4) {
        place_ternary(program, op);
        return;
    }
    Operand sum = new_temporary(program, bytes_of(op.dst) == 8 ? TYPE_Q : TYPE_D, op.mode.lanes);
    lower2(program, OP_ADD, lanes(op.mode.lanes), sum, op.src[0], op.src[1]);
    lower2(program, OP_ADD, op.mode, op.dst, sum, op.src[2]);
}

static void select_by_sign(Program *program, Instruction op)
{
    if (bytes_of(op.dst) != 4) {
        lower_through(program, op, TYPE_D);
        return;
    }
    Type type = op.src[2].type == TYPE_UD ? TYPE_UD : TYPE_D;
    op.dst.type = (uint8_t)type;
    for (int slot = 0; slot < 3; slot++)
        op.src[slot] = with_type(plain(program, op.mode.lanes, op.src[slot], 4), type);
    place_ternary(program, op);
}

/* ---- Two sources ---- */

static void place_binary(Program *program, Instruction op)
{
    if (op.dst.file == FILE_NULL) {
        /* The rule on packed words holds even where nothing is written. */
        bool has_sign = is_signed(op.src[0].type) || is_signed(op.src[1].type);
        op.dst = (Operand){.type = (uint8_t)integer_type(widest_source(&op), has_sign),
                           .stride = widest_source(&op) == 2 ? 2 : 1};
    } else if (widest_source(&op) > bytes_of(op.dst)) {
        lower_through(program, op, integer_type(widest_source(&op), true));
        return;
    }
    if (source_count(op.opcode) == 2) {
        settle_immediate(program, &op);
        if (op.src[1].file != FILE_GRF && !is_immediate(op.src[1]))
            op.src[1] = converted(program, 1, op.src[1], op.src[1].type);
    }
    place(program, op);
}

/* Bitwise operations and selection treat a qword as two dwords. */
static void lower_by_halves(Program *program, Instruction op)
{
    int count = op.mode.lanes;
    Instruction low = op, high = op;
    low.dst = part_of(op.dst, TYPE_UD, 0);
    high.dst = part_of(op.dst, TYPE_UD, 1);
    for (int slot = 0; slot < source_count(op.opcode); slot++) {
        Operand value = plain(program, count, op.src[slot], 4);
        low.src[slot] = low_half(value);
        high.src[slot] = high_half(program, count, value);
    }
    lower_integer(program, low);
    lower_integer(program, high);
}

static void lower_bitwise(Program *program, Instruction op)
{
    if (op.dst.file != FILE_NULL && bytes_of(op.dst) == 8) {
        lower_by_halves(program, op);
        return;
    }
    /* The hardware would read a negation here as a complement. */
    for (int slot = 0; slot < source_count(op.opcode); slot++)
        if (op.src[slot].modifiers)
            op.src[slot] = plain(program, op.mode.lanes, op.src[slot], 2);
    if (op.opcode == OP_NOT && is_immediate(op.src[0]))
        lower_move(program, op.mode, op.dst, int_immediate((int32_t)~op.src[0].bits));
    else
        place_binary(program, op);
}

static void shift(Program *program, Instruction op)
{
    int count = op.mode.lanes;
    Operand *value = &op.src[0], *amount = &op.src[1];
    *amount = plain(program, count, *amount, 2);
    if (bytes_of(*amount) == 8)
        *amount = low_half(*amount);
    *value = plain(program, count, *value, is_immediate(*value) ? 4 : 2);
    if (op.opcode != OP_SHL)
        value->type = (uint8_t)integer_type(bytes_of(*value), op.opcode == OP_ASR);
    bool widens_itself = op.opcode == OP_SHL && is_immediate(*amount) && amount->bits < 32;
    if (bytes_of(op.dst) == 8 && bytes_of(*value) < 8 && !widens_itself)
        *value = converted(program, count, *value, integer_type(8, is_signed(value->type)));
    if (is_constant(*amount, 0))
        lower_move(program, op.mode, op.dst, *value);
    else
        place_binary(program, op);
}

static void add(Program *program, Instruction op)
{
    int count = op.mode.lanes;
    if (is_immediate(op.src[0]))
        swap(&op.src[0], &op.src[1]);
    if (is_constant(op.src[1], 0) && !op.mode.condition) {
        lower_move(program, op.mode, op.dst, op.src[0]);
        return;
    }
    if (op.dst.file != FILE_NULL && bytes_of(op.dst) == 8 && widest_source(&op) < 8) {
        int slot = op.src[0].stride && !op.src[1].stride && !is_immediate(op.src[1]);
        op.src[slot] = converted(program, count, op.src[slot], TYPE_Q);
    }
    place_binary(program, op);
}

/* A comparison is signed unless both sides are unsigned; a constant that can be takes the other's side. */
static void match_signs(Instruction *op)
{
    for (int slot = 0; slot < 2; slot++) {
        Operand *value = &op->src[slot], other = op->src[1 - slot];
        if (is_immediate(*value) && !is_signed(other.type) && immediate_value(*value) >= 0)
            value->type = (uint8_t)integer_type(bytes_of(*value), false);
    }
    for (int slot = 0; slot < 2; slot++)
        if (is_signed(op->src[1 - slot].type) && bytes_of(op->src[slot]) >= widest_source(op) &&
            bytes_of(op->src[slot]) >= 4)
            op->src[slot].type = (uint8_t)integer_type(bytes_of(op->src[slot]), true);
}

/* The low halves decide, and then the high ones overrule them where they differ. */
static void compare_qwords(Program *program, Instruction op)
{
    static const struct {
        uint8_t if_low_holds, otherwise;
    } high_tests[] = {
        [CONDITION_EQ] = {CONDITION_EQ, CONDITION_NONE}, [CONDITION_NE] = {CONDITION_NONE, CONDITION_NE},
        [CONDITION_GT] = {CONDITION_GE, CONDITION_GT},   [CONDITION_GE] = {CONDITION_GE, CONDITION_GT},
        [CONDITION_LT] = {CONDITION_LE, CONDITION_LT},   [CONDITION_LE] = {CONDITION_LE, CONDITION_LT}};
    int count = op.mode.lanes;
    Operand left = plain(program, count, op.src[0], 4), right = plain(program, count, op.src[1], 4);
    Type high_type = is_signed(left.type) || is_signed(right.type) ? TYPE_D : TYPE_UD;
    Operand left_high = with_type(high_half(program, count, left), high_type);
    Operand right_high = with_type(high_half(program, count, right), high_type);
    lower2(program, OP_CMP, op.mode, no_operand, low_half(left), low_half(right));
    for (int holds = 1; holds >= 0; holds--) {
        Mode mode = holds ? lanes_where(count, op.mode.flag) : lanes_unless(count, op.mode.flag);
        mode.condition =
            holds ? high_tests[op.mode.condition].if_low_holds : high_tests[op.mode.condition].otherwise;
        if (mode.condition)
            lower2(program, OP_CMP, mode, no_operand, left_high, right_high);
    }
}

static void compare_or_select(Program *program, Instruction op)
{
    bool is_choice = op.opcode == OP_SEL && !op.mode.condition;
    if (!is_choice)
        match_signs(&op);
    if (is_choice && bytes_of(op.dst) == 8)
        lower_by_halves(program, op);
    else if (widest_source(&op) < 8 && op.opcode == OP_SEL && bytes_of(op.dst) == 8)
        lower_through(program, op, is_signed(op.src[0].type) || is_signed(op.src[1].type) ? TYPE_D : TYPE_UD);
    else if (widest_source(&op) < 8)
        place_binary(program, op);
    else if (op.opcode == OP_CMP && !op.mode.predicate)
        compare_qwords(program, op);
    else
        job_fail(program->job, XEJIT_INTERNAL_ERROR, "there is no 64-bit min, max or predicated comparison");
}

/* Whether a result's low bits depend only on the low bits of this source. */
static bool wraps(const Instruction *op, int slot, Operand value)
{
    if (op->mode.saturate || op->dst.file == FILE_NULL || value.modifiers & MODIFIER_ABS)
        return false;
    switch (op->opcode) {
    case OP_SHR:
    case OP_ASR: return false;
    case OP_SEL: return !op->mode.condition;
    case OP_CSEL: return slot < 2;
    default: return true;
    }
}

static Operand prepared_source(Program *program, const Instruction *op, int slot)
{
    Operand value = shortened(op->src[slot]);
    if (is_immediate(value))
        return value;
    if (slot == 0 && (op->opcode == OP_SHR || op->opcode == OP_ASR) && bytes_of(value) == 1)
        value.type = op->opcode == OP_ASR ? TYPE_B : TYPE_UB;
    if (bytes_of(value) == 1)
        return converted(program, op->mode.lanes, value,
                         value.type == TYPE_UB && !value.modifiers ? TYPE_UW : TYPE_W);
    if (bytes_of(value) == 8 && value.modifiers & MODIFIER_ABS)
        value = converted(program, op->mode.lanes, value, value.type);
    bool is_cheap = bytes_of(value) == 8 || value.stride == 0;
    if (bytes_of(value) > bytes_of(op->dst) && is_cheap && wraps(op, slot, value))
        return part_of(value, integer_type(bytes_of(op->dst), is_signed(value.type)), 0);
    return value;
}

void lower_integer(Program *program, Instruction op)
{
    if (op.dst.file != FILE_NULL && bytes_of(op.dst) == 1) {
        lower_through(program, op, TYPE_D);
        return;
    }
    if (op.mode.saturate && op.opcode != OP_ADD)
        job_fail(program->job, XEJIT_INTERNAL_ERROR, "integer %s cannot saturate", opcode_name(op.opcode));
    for (int slot = 0; slot < source_count(op.opcode); slot++)
        op.src[slot] = prepared_source(program, &op, slot);
    switch (op.opcode) {
    case OP_ADD: add(program, op); break;
    case OP_MUL: multiply(program, op); break;
    case OP_MAD: multiply_add(program, op); break;
    case OP_ADD3: add_three(program, op); break;
    case OP_CSEL: select_by_sign(program, op); break;
    case OP_CMP:
    case OP_SEL: compare_or_select(program, op); break;
    case OP_SHL:
    case OP_SHR:
    case OP_ASR: shift(program, op); break;
    case OP_NOT:
    case OP_AND:
    case OP_OR:
    case OP_XOR: lower_bitwise(program, op); break;
    default:
        job_fail(program->job, XEJIT_INTERNAL_ERROR, "cannot emit %s on integers", opcode_name(op.opcode));
    }
}
