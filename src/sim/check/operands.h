/* Questions about an ALU instruction's operands that several rules ask. */
#ifndef XEJIT_SIM_CHECK_OPERANDS_H
#define XEJIT_SIM_CHECK_OPERANDS_H

#include "sim/isa/instruction.h"

static inline unsigned sim_bytes(const SimOperand *operand)
{
    return sim_types[operand->type].bytes;
}

static inline bool sim_is_float(const SimOperand *operand)
{
    return sim_types[operand->type].is_float;
}

static inline bool sim_is_integer(const SimOperand *operand, unsigned bytes)
{
    return !sim_is_float(operand) && sim_bytes(operand) == bytes;
}

static inline bool sim_is_present(const SimOperand *source)
{
    return source->file != SIM_FILE_NONE && source->file != SIM_FILE_NULL;
}

static inline bool sim_is_register(const SimOperand *source)
{
    return sim_is_present(source) && source->file != SIM_FILE_IMMEDIATE;
}

#define SIM_IRREGULAR UINT32_MAX

/* The bytes from each lane to the next: 0 for a broadcast, SIM_IRREGULAR if they differ. */
static inline uint32_t sim_stride(const SimOperand *operand, unsigned lanes)
{
    if (operand->file == SIM_FILE_IMMEDIATE || lanes == 1)
        return 0;
    if (operand->per_row)
        return SIM_IRREGULAR;
    if (operand->width == 1)
        return operand->vstride * sim_bytes(operand);
    if (operand->width >= lanes || operand->vstride == operand->width * operand->hstride)
        return operand->hstride * sim_bytes(operand);
    return SIM_IRREGULAR;
}

/* The size of the type that the instruction computes in: its widest source's, and at least a word. */
static inline unsigned sim_execution_bytes(const SimInstruction *instruction)
{
    unsigned bytes = 2;
    for (unsigned i = 0; i < instruction->source_count; i++)
        if (sim_is_present(&instruction->src[i]) && sim_bytes(&instruction->src[i]) > bytes)
            bytes = sim_bytes(&instruction->src[i]);
    return bytes;
}

static inline bool sim_has_modifier(const SimOperand *source)
{
    return source->negate || source->absolute;
}

/* A move that copies bits unchanged. */
static inline bool sim_is_raw_move(const SimInstruction *instruction)
{
    const SimOperand *dst = &instruction->dst, *source = &instruction->src[0];
    return instruction->opcode == SIM_OP_MOV && !instruction->saturate && !sim_has_modifier(source) &&
           (dst->type == source->type || (!sim_is_float(dst) && sim_is_integer(source, sim_bytes(dst))));
}

static inline bool sim_same_region(const SimOperand *a, const SimOperand *b)
{
    return a->file == b->file && a->reg == b->reg && a->offset == b->offset && a->type == b->type &&
           a->vstride == b->vstride && a->width == b->width && a->hstride == b->hstride && !a->indirect &&
           !b->indirect && a->negate == b->negate && a->absolute == b->absolute;
}

#endif
