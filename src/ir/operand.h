/* Making operands, and views of them. */
#ifndef XEJIT_IR_OPERAND_H
#define XEJIT_IR_OPERAND_H

#include <string.h>

#include "ir/program.h"

static const Operand no_operand = {0};

static inline Operand new_banked_vector(Program *program, Type type, int count, Bank bank)
{
    int grf = program->target->grf_bytes;
    int bytes = (count * type_bytes(type) + grf - 1) / grf * grf;
    return (Operand){
        .file = FILE_GRF, .type = (uint8_t)type, .stride = 1, .vreg = new_vreg(program, bytes, grf, bank)};
}

/* Whole registers. */
static inline Operand new_vector(Program *program, Type type, int count)
{
    return new_banked_vector(program, type, count, BANK_ANY);
}

/* Shares a register with other scalars. As a source it broadcasts. */
static inline Operand new_scalar(Program *program, Type type)
{
    int bytes = type_bytes(type) < 4 ? 4 : type_bytes(type);
    return (Operand){
        .file = FILE_GRF, .type = (uint8_t)type, .vreg = new_vreg(program, bytes, bytes, BANK_ANY)};
}

/* r0, which the hardware fills and allocation leaves alone. */
static inline Operand thread_header(Type type, int index)
{
    return (Operand){.file = FILE_GRF, .type = (uint8_t)type, .offset = (uint32_t)(index * type_bytes(type))};
}

static inline Operand group_id(int axis)
{
    return thread_header(TYPE_D, axis ? 5 + axis : 1);
}

static inline Operand thread_in_group(void)
{
    return thread_header(TYPE_UB, 8);
}

static inline Operand flag_operand(int flag, Type type)
{
    return (Operand){.file = FILE_FLAG, .type = (uint8_t)type, .offset = (uint32_t)flag * 2};
}

static inline Operand immediate(Type type, uint32_t bits)
{
    return (Operand){.file = FILE_IMMEDIATE, .type = (uint8_t)type, .bits = bits};
}

static inline Operand int_immediate(int32_t value)
{
    return immediate(TYPE_D, (uint32_t)value);
}

static inline Operand float_immediate(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return immediate(TYPE_F, bits);
}

static inline Operand at_byte(Operand operand, int bytes)
{
    operand.offset += (uint32_t)bytes;
    return operand;
}

/* From its lane `lane` on. Broadcasts and immediates stay as they are. */
static inline Operand at_lane(Operand operand, int lane)
{
    return at_byte(operand, lane * operand.stride * type_bytes(operand.type));
}

static inline Operand with_stride(Operand operand, int stride)
{
    operand.stride = (uint8_t)stride;
    return operand;
}

static inline Operand with_type(Operand operand, Type type)
{
    operand.type = (uint8_t)type;
    return operand;
}

/* One lane, as a scalar. */
static inline Operand lane_of(Operand operand, int lane)
{
    return with_stride(at_lane(operand, lane), 0);
}

static inline Operand negated(Operand operand)
{
    operand.modifiers ^= MODIFIER_NEGATE;
    return operand;
}

static inline Operand absolute(Operand operand)
{
    operand.modifiers = MODIFIER_ABS;
    return operand;
}

#endif
