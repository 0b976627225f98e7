/* 64-bit moves, sums and shifts on a GPU that has no 64-bit integers. A qword stays where it is, and its
 * halves are dwords of twice the stride. */
#include "emit/legalise.h"

typedef struct Halves {
    Operand low, high;
} Halves;

static Halves halves_in_place(Operand qword)
{
    return (Halves){part_of(qword, TYPE_UD, 0), part_of(qword, TYPE_UD, 1)};
}

static Operand computed(Program *program, Opcode opcode, int count, Operand left, Operand right)
{
    count = left.stride || right.stride ? count : 1;
    Operand result = new_temporary(program, TYPE_UD, count);
    emit2(program, opcode, count, result, left, right);
    return result;
}

static bool is_zero(Operand value)
{
    return is_immediate(value) && value.bits == 0;
}

/* The carry lands in the accumulator at the sum's offset, and the next instruction takes it from there. */
static void add_with_carry(Program *program, int count, Halves sum, Operand left, Operand right,
                           Operand highs)
{
    Operand carry = {.file = FILE_ACCUMULATOR, .type = TYPE_UD, .stride = count > 1};
    *append_instruction(program, OP_ADDC) =
        operation(OP_ADDC, lanes(count), with_stride(sum.low, 1), left, right);
    *append_instruction(program, OP_ADD) =
        operation(OP_ADD, lanes(count), with_stride(sum.high, 1), carry, highs);
}

/* ADDC's operands are unsigned dwords, within one register or two whole ones. */
static Operand carry_source(Program *program, int count, Operand value)
{
    if (!value.stride || count == 1)
        return with_stride(value, 0);
    uint32_t within = value.offset % (uint32_t)program->target->grf_bytes;
    pin_vector(program, value);
    return value.stride <= 2 && within < 4U * value.stride ? value
                                                           : converted(program, count, value, TYPE_UD);
}

/* `home` is where a lone sum may go at once, or NULL. */
static Halves sum_of(Program *program, int count, Halves left, Halves right, const Halves *home)
{
    count = left.low.stride || right.low.stride ? count : 1;
    Operand highs = is_zero(right.high)  ? left.high
                    : is_zero(left.high) ? right.high
                                         : computed(program, OP_ADD, count, left.high, right.high);
    if (is_immediate(left.low))
        left.low = converted(program, 1, left.low, TYPE_UD);
    Operand sources[] = {left.low, right.low, highs};
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        sources[i] = carry_source(program, count, sources[i]);
    Halves sum =
        home ? *home
             : (Halves){new_temporary(program, TYPE_UD, count), new_temporary(program, TYPE_UD, count)};
    for (int first = 0; first < count;) {
        int piece = program->target->simd;
        while (piece > count - first)
            piece /= 2;
        Operand at[3];
        for (size_t i = 0; i < COUNT_OF(at); i++)
            at[i] = piece > 1 ? at_lane(sources[i], first) : lane_of(sources[i], first);
        add_with_carry(program, piece, (Halves){at_lane(sum.low, first), at_lane(sum.high, first)}, at[0],
                       at[1], at[2]);
        first += piece;
    }
    return sum;
}

/* Of any integer, extended by its sign. */
static Halves halves_of(Program *program, int count, Operand value)
{
    if (is_immediate(value)) {
        value = plain_immediate(program, value);
        return (Halves){with_type(value, TYPE_UD), immediate(TYPE_UD, immediate_value(value) < 0 ? ~0U : 0)};
    }
    uint8_t modifiers = value.modifiers;
    value.modifiers = 0;
    Halves halves = halves_in_place(value);
    if (bytes_of(value) < 8) {
        Operand low = bytes_of(value) < 4 ? converted(program, count, value, TYPE_D) : value;
        halves.low = with_type(low, TYPE_UD);
        halves.high = is_signed(value.type) ? computed(program, OP_ASR, count, low, int_immediate(31))
                                            : immediate(TYPE_UD, 0);
    }
    if (!is_signed(value.type))
        modifiers &= MODIFIER_NEGATE;
    if (!modifiers)
        return halves;
    /* Where `flip` is all ones, complementing and adding one negates. */
    Operand flip = immediate(TYPE_UD, ~0U), one = immediate(TYPE_UD, 1);
    if (modifiers & MODIFIER_ABS) {
        flip = computed(program, OP_ASR, count, halves.high, int_immediate(31));
        if (modifiers & MODIFIER_NEGATE)
            flip = computed(program, OP_NOT, count, flip, no_operand);
        one = computed(program, OP_AND, count, flip, one);
    }
    Halves flipped = {computed(program, OP_XOR, count, halves.low, flip),
                      computed(program, OP_XOR, count, halves.high, flip)};
    return sum_of(program, count, flipped, (Halves){one, immediate(TYPE_UD, 0)}, NULL);
}

/* Bits leave the `source` half for the other. The hardware takes a dword's shift modulo 32. */
static Halves shifted(Program *program, Opcode opcode, int count, Halves value, Operand amount)
{
    bool is_left = opcode == OP_SHL;
    Opcode onward = is_left ? OP_SHL : OP_SHR, back = is_left ? OP_SHR : OP_SHL;
    Operand source = is_left ? value.low : value.high, sink = is_left ? value.high : value.low;
    Operand fill = opcode == OP_ASR ? computed(program, OP_ASR, count, source, int_immediate(31))
                                    : immediate(TYPE_UD, 0);
    Operand crossing;
    bool is_far = is_immediate(amount) && amount.bits & 32;
    if (is_immediate(amount)) {
        amount = int_immediate((int32_t)(amount.bits & 31));
        crossing = amount.bits && !is_far
                       ? computed(program, back, count, source, int_immediate(32 - (int32_t)amount.bits))
                       : immediate(TYPE_UD, 0);
    } else {
        crossing = computed(program, back, count, computed(program, back, count, source, int_immediate(1)),
                            computed(program, OP_NOT, count, amount, no_operand));
    }
    Operand moved = computed(program, opcode, count, source, amount);
    sink = is_far ? moved
                  : computed(program, OP_OR, count, computed(program, onward, count, sink, amount), crossing);
    source = is_far ? fill : moved;
    if (!is_immediate(amount)) {
        Operand far = computed(program, OP_AND, count, amount, int_immediate(32));
        Operand choices[2][2] = {{moved, sink}, {fill, moved}}, chosen[2];
        for (int i = 0; i < 2; i++) {
            chosen[i] = new_temporary(program, TYPE_UD, count);
            emit(program, OP_CSEL, lanes_testing(count, CONDITION_NE, 0), chosen[i], choices[i][0],
                 choices[i][1], far);
        }
        sink = chosen[0];
        source = chosen[1];
    }
    return is_left ? (Halves){source, sink} : (Halves){sink, source};
}

void place_by_halves(Program *program, Instruction op)
{
    int count = op.mode.lanes;
    if (op.mode.saturate || type_is_float(op.dst.type) || type_is_float(op.src[0].type))
        job_fail(program->job, XEJIT_INTERNAL_ERROR,
                 "%s cannot saturate a 64-bit integer, or mix it with floats", program->target->name);
    Halves home = halves_in_place(op.dst), result = halves_of(program, count, op.src[0]);
    if (op.opcode == OP_ADD)
        result = sum_of(program, count, result, halves_of(program, count, op.src[1]),
                        count == 1 && !op.mode.predicate ? &home : NULL);
    else if (op.opcode != OP_MOV)
        result = shifted(program, op.opcode, count, result, op.src[1]);
    if (bytes_of(op.dst) < 8) {
        lower_move(program, op.mode, op.dst, result.low);
        return;
    }
    lower_move(program, op.mode, home.low, result.low);
    lower_move(program, op.mode, home.high, result.high);
}
