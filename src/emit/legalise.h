/* Inside the legaliser. An operation is an Instruction that may still break the hardware's rules.
 * legalise.c and integer.c choose opcodes and types; regions.c then settles strides, offsets and widths. */
#ifndef XEJIT_EMIT_LEGALISE_H
#define XEJIT_EMIT_LEGALISE_H

#include "emit/build.h"

enum { MAX_LANES = 32, FLAG_LANES = 16 };

/* As D, UD or F, with its modifiers applied. */
Operand plain_immediate(Program *program, Operand value);
/* Any operation whose immediates are plain. */
void lower(Program *program, Instruction op);
void lower_integer(Program *program, Instruction op);
/* Computes into a temporary of `type`, and converts that to the destination. */
void lower_through(Program *program, Instruction op, Type type);
/* A new value of `type`, modifiers applied. A broadcast stays one. */
Operand converted(Program *program, int count, Operand source, Type type);
/* Puts an immediate in a two-source operation's last place, the only one that takes it. */
void settle_immediate(Program *program, Instruction *op);

/* Appends an operation whose opcode, types and immediates the hardware has. Only MOV may narrow. */
void place(Program *program, Instruction op);
/* The same, for one with a 64-bit operand on a GPU that has none. */
void place_by_halves(Program *program, Instruction op);
/* The rules speak of offsets in a register, so a vector's must be known before allocation. */
void pin_vector(Program *program, Operand operand);
/* A move that keeps the bits, between operands of one size. */
void copy_bits(Program *program, Mode mode, Operand dst, Operand src);
/* Whether the operand lies on a multiple of `bytes`. It raises its register's alignment to make it so. */
bool try_align(Program *program, Operand operand, int bytes);

static inline Instruction operation(Opcode opcode, Mode mode, Operand dst, Operand src0, Operand src1)
{
    return (Instruction){.opcode = (uint8_t)opcode, .mode = mode, .dst = dst, .src = {src0, src1}};
}

static inline void lower_move(Program *program, Mode mode, Operand dst, Operand src)
{
    lower(program, operation(OP_MOV, mode, dst, src, no_operand));
}

static inline Operand new_temporary(Program *program, Type type, int count)
{
    return count == 1 ? new_scalar(program, type) : new_vector(program, type, count);
}

static inline int bytes_of(Operand operand)
{
    return type_bytes(operand.type);
}

static inline bool is_immediate(Operand operand)
{
    return operand.file == FILE_IMMEDIATE;
}

static inline bool is_signed(Type type)
{
    return type == TYPE_B || type == TYPE_W || type == TYPE_D || type == TYPE_Q;
}

static inline Type integer_type(int bytes, bool has_sign)
{
    static const uint8_t types[2][9] = {{[1] = TYPE_UB, [2] = TYPE_UW, [4] = TYPE_UD, [8] = TYPE_UQ},
                                        {[1] = TYPE_B, [2] = TYPE_W, [4] = TYPE_D, [8] = TYPE_Q}};
    return (Type)types[has_sign][bytes];
}

static inline int64_t immediate_value(Operand operand)
{
    return is_signed(operand.type) ? (int64_t)(int32_t)operand.bits : (int64_t)operand.bits;
}

/* An integer immediate as a word where it fits, so that it does not widen the operation. */
static inline Operand shortened(Operand operand)
{
    if (!is_immediate(operand) || type_is_float(operand.type))
        return operand;
    int64_t value = immediate_value(operand);
    if (value < INT16_MIN || value > UINT16_MAX)
        return operand;
    return with_type(operand, is_signed(operand.type) && value <= INT16_MAX ? TYPE_W : TYPE_UW);
}

/* Piece `index` of each lane of a register, seen as the narrower `type`. */
static inline Operand part_of(Operand operand, Type type, int index)
{
    int stride = operand.stride * bytes_of(operand) / type_bytes(type);
    return at_byte(with_stride(with_type(operand, type), stride), index * type_bytes(type));
}

/* SEL and CSEL use their condition to choose, and leave the flag alone. */
static inline bool writes_flag(const Instruction *op)
{
    return op->mode.condition != CONDITION_NONE && op->opcode != OP_SEL && op->opcode != OP_CSEL;
}

/* SEL's predicate chooses a source, unless it is a min or a max. */
static inline bool has_write_mask(const Instruction *op)
{
    return op->mode.predicate && (op->opcode != OP_SEL || op->mode.condition);
}

/* Takes away and returns the predicate that switches lanes off. */
static inline Mode take_write_mask(Instruction *op)
{
    Mode mask = lanes(op->mode.lanes);
    if (has_write_mask(op)) {
        mask.predicate = op->mode.predicate;
        mask.flag = op->mode.flag;
        op->mode.predicate = PREDICATE_NONE;
    }
    return mask;
}

/* `count` of an operation's lanes, from `first` on. */
static inline Instruction slice(const Instruction *op, int first, int count)
{
    Instruction piece = *op;
    piece.mode.lanes = (uint16_t)count;
    if (first == 0)
        return piece;
    if (op->mode.predicate || writes_flag(op))
        piece.mode.flag = (uint8_t)(op->mode.flag + first / FLAG_LANES);
    if (op->dst.file != FILE_NULL)
        piece.dst = at_lane(op->dst, first);
    for (int slot = 0; slot < 3; slot++)
        piece.src[slot] = at_lane(op->src[slot], first);
    return piece;
}

#endif
