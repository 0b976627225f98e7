/* Appending to a program. Each call is legalised as it is appended: it may become several instructions,
 * with temporaries, and all of them obey the hardware's rules. */
#ifndef XEJIT_EMIT_BUILD_H
#define XEJIT_EMIT_BUILD_H

#include "ir/operand.h"

/* The most lanes of an operation that reads or writes a flag. */
enum { MAX_FLAGGED_LANES = 32 };

static inline Mode lanes(int count)
{
    return (Mode){.lanes = (uint16_t)count};
}

static inline Mode lanes_where(int count, int flag)
{
    return (Mode){.lanes = (uint16_t)count, .predicate = PREDICATE_SET, .flag = (uint8_t)flag};
}

static inline Mode lanes_unless(int count, int flag)
{
    return (Mode){.lanes = (uint16_t)count, .predicate = PREDICATE_CLEAR, .flag = (uint8_t)flag};
}

static inline Mode lanes_testing(int count, Condition condition, int flag)
{
    return (Mode){.lanes = (uint16_t)count, .condition = (uint8_t)condition, .flag = (uint8_t)flag};
}

/* An ALU or math operation on any number of lanes (at most 32 with a flag), with operands of any offset and
 * stride and immediates in any place. dst may be a source exactly, and overlaps none otherwise.
 * - MOV converts between any two types. Floats round to nearest even; a float becomes an integer by
 *   truncation, saturated; integers narrow by wrapping unless `mode.saturate`.
 * - Other float operations take f32. Integer ones take any mix of widths; MUL and MAD take 32 x 32 bits, to a
 *   32-bit or a 64-bit dst; 64-bit sources serve MOV, ADD and shifts, and MUL and MAD where dst is 64-bit. */
void emit(Program *program, Opcode opcode, Mode mode, Operand dst, Operand src0, Operand src1, Operand src2);

static inline void emit1(Program *program, Opcode opcode, int count, Operand dst, Operand src)
{
    emit(program, opcode, lanes(count), dst, src, no_operand, no_operand);
}

static inline void emit2(Program *program, Opcode opcode, int count, Operand dst, Operand src0, Operand src1)
{
    emit(program, opcode, lanes(count), dst, src0, src1, no_operand);
}

static inline void emit_mov(Program *program, int count, Operand dst, Operand src)
{
    emit1(program, OP_MOV, count, dst, src);
}

/* dst = addend + left * right */
static inline void emit_mad(Program *program, int count, Operand dst, Operand addend, Operand left,
                            Operand right)
{
    emit(program, OP_MAD, lanes(count), dst, addend, left, right);
}

static inline void emit_min(Program *program, int count, Operand dst, Operand left, Operand right)
{
    emit(program, OP_SEL, lanes_testing(count, CONDITION_LT, 0), dst, left, right, no_operand);
}

static inline void emit_max(Program *program, int count, Operand dst, Operand left, Operand right)
{
    emit(program, OP_SEL, lanes_testing(count, CONDITION_GE, 0), dst, left, right, no_operand);
}

/* Unsigned where both sides are. */
static inline void emit_compare(Program *program, int count, int flag, Operand left, Condition condition,
                                Operand right)
{
    emit(program, OP_CMP, lanes_testing(count, condition, flag), no_operand, left, right, no_operand);
}

/* The high 32 bits of an unsigned 32 x 32 product. */
void emit_multiply_high(Program *program, int count, Operand dst, Operand left, Operand right);
/* 0, 1, 2, ... as words, in a new vector. */
Operand emit_lane_indices(Program *program, int count);
void emit_zero(Program *program, Operand start, int bytes);

/* dst = addend + a x b for `rows` rows; a null addend is zero. The SWSB pass chains neighbours. */
void emit_dpas(Program *program, int rows, Operand dst, Operand addend, Operand b, Operand a);
/* The same for 8 rows on fused EUs. `a` is four of them: the first four in a pair's even thread. */
void emit_dpasw(Program *program, Operand dst, Operand addend, Operand b, Operand a);
/* Works out the register counts of scattered and 1D messages; a 2D one comes with its data's count filled in.
 * `data` is what a load fills (null prefetches) or a store reads. */
void emit_message(Program *program, Mode mode, Message message, Operand address, Operand data);
/* Waits until this thread's stores are visible to its work-group. */
void emit_fence(Program *program, AddressSpace space);
/* Publishes this thread's SLM stores, and waits for the whole work-group. */
void emit_barrier(Program *program);

/* The first and last code of every kernel. Entry turns denormals on. */
void emit_entry(Program *program);
void emit_end_of_thread(Program *program);

/* Control flow, on bit 0 of a flag. `mode` is lanes_where(1, flag) or lanes_unless(1, flag). */
void emit_loop(Program *program);
void emit_end_loop(Program *program, Mode mode);
void emit_if(Program *program, Mode mode);
void emit_else(Program *program);
void emit_end_if(Program *program);

#endif
