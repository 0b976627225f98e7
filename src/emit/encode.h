/* The machine's view of an IR instruction, on which the encoder, printer and validator must agree. */
#ifndef XEJIT_EMIT_ENCODE_H
#define XEJIT_EMIT_ENCODE_H

#include "ir/program.h"

/* Instruction fetch runs past the end of thread, so nops follow the code. */
enum { INSTRUCTION_BYTES = 16, CODE_LINE_BYTES = 64, PADDING_NOPS = 8, MAX_NESTING = 64 };

typedef enum Form {
    FORM_NOTHING, /* labels and removed instructions */
    FORM_UNARY,
    FORM_BINARY,
    FORM_TERNARY,
    FORM_DPAS,
    FORM_SEND,
    FORM_SYNC,
    FORM_NOP,
    FORM_JUMP
} Form;

typedef struct MachineOpcode {
    uint8_t form, code;
    uint8_t function; /* of math and sync */
} MachineOpcode;

extern const MachineOpcode machine_opcodes[OP_COUNT];

static inline Form form_of(const Instruction *instruction)
{
    return (Form)machine_opcodes[instruction->opcode].form;
}

static inline bool is_dummy_dpas(const Instruction *instruction)
{
    return instruction->opcode == OP_DPAS && instruction->chaining == OPENS_MACRO;
}

/* Whether the instruction that has `position` others encoded before it is the first of a cache line. */
static inline bool starts_code_line(int position)
{
    return position * INSTRUCTION_BYTES % CODE_LINE_BYTES == 0;
}

static inline bool is_flow_marker(Opcode opcode)
{
    return opcode >= OP_LOOP && opcode <= OP_END_IF;
}

static inline bool is_logic_opcode(Opcode opcode)
{
    return opcode == OP_NOT || opcode == OP_AND || opcode == OP_OR || opcode == OP_XOR;
}

/* A scalar may have stride 0, which no destination encodes. */
static inline int destination_stride(const Instruction *instruction)
{
    int stride = instruction->dst.stride;
    return stride == 0 || (instruction->mode.lanes == 1 && stride > 2) ? 1 : stride;
}

static inline int source_stride(const Instruction *instruction, int slot)
{
    return instruction->mode.lanes == 1 ? 0 : instruction->src[slot].stride;
}

/* One- and two-source instructions take <stride;1,0>, whose rows of one element never cross a register.
 * A ternary src0 or src1 has no width, and there <4;0> would repeat each element four times; so strides of
 * 2 and 4 become rows of two elements. */
typedef struct TernaryRegion {
    int vertical, horizontal;
} TernaryRegion;

static inline TernaryRegion ternary_region(int stride)
{
    return stride < 2 ? (TernaryRegion){stride, 0} : (TernaryRegion){2 * stride, stride};
}

/* A jump is taken where this holds: IF jumps over its body. */
static inline Predicate machine_predicate(const Instruction *instruction)
{
    if (instruction->opcode == OP_IF)
        return instruction->mode.predicate == PREDICATE_SET ? PREDICATE_CLEAR : PREDICATE_SET;
    return (Predicate)instruction->mode.predicate;
}

typedef struct RegisterAddress {
    uint32_t number, byte;
} RegisterAddress;

static inline RegisterAddress register_address(const Target *target, const Operand *operand)
{
    int shift = operand->file == FILE_FLAG ? 2 : __builtin_ctz((unsigned)target->grf_bytes);
    return (RegisterAddress){operand->offset >> shift, operand->offset & ((1U << shift) - 1)};
}

typedef enum SharedUnit { UNIT_GATEWAY = 3, UNIT_SLM = 14, UNIT_GLOBAL = 15 } SharedUnit;

typedef struct SendDescriptors {
    SharedUnit unit;
    uint32_t descriptor, extended;
    uint32_t data_registers;
} SendDescriptors;

SendDescriptors encode_message(const Target *target, const Instruction *send);

#endif
