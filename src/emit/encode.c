/* From a validated program to its bytes. Nothing is compacted. */
#include "emit/encode.h"

#include "emit/emit.h"
#include "emit/encode_fields.h"

/* Inlined, a table's fields become constant shifts and the word stays in two registers. */
#define INLINED static inline __attribute__((always_inline))

enum { CODE_SYNC = 0x01, CODE_JMPI = 0x20, CODE_DPASW = 0x5A, CODE_MATH = 0x38, CODE_NOP = 0x60 };

const MachineOpcode machine_opcodes[OP_COUNT] = {
    [OP_MOV] = {FORM_UNARY, 0x61, 0},
    [OP_NOT] = {FORM_UNARY, 0x64, 0},
    [OP_RNDE] = {FORM_UNARY, 0x46, 0},
    [OP_RNDD] = {FORM_UNARY, 0x45, 0},
    [OP_ADD] = {FORM_BINARY, 0x40, 0},
    [OP_MUL] = {FORM_BINARY, 0x41, 0},
    [OP_MACL] = {FORM_BINARY, 0x53, 0},
    [OP_MACH] = {FORM_BINARY, 0x49, 0},
    [OP_AND] = {FORM_BINARY, 0x65, 0},
    [OP_OR] = {FORM_BINARY, 0x66, 0},
    [OP_XOR] = {FORM_BINARY, 0x67, 0},
    [OP_SHL] = {FORM_BINARY, 0x69, 0},
    [OP_SHR] = {FORM_BINARY, 0x68, 0},
    [OP_ASR] = {FORM_BINARY, 0x6C, 0},
    [OP_SEL] = {FORM_BINARY, 0x62, 0},
    [OP_CMP] = {FORM_BINARY, 0x70, 0},
    [OP_MAD] = {FORM_TERNARY, 0x5B, 0},
    [OP_ADD3] = {FORM_TERNARY, 0x52, 0},
    [OP_CSEL] = {FORM_TERNARY, 0x72, 0},
    [OP_ADDC] = {FORM_BINARY, 0x4E, 0},
    [OP_INV] = {FORM_UNARY, CODE_MATH, 1},
    [OP_LOG2] = {FORM_UNARY, CODE_MATH, 2},
    [OP_EXP2] = {FORM_UNARY, CODE_MATH, 3},
    [OP_SQRT] = {FORM_UNARY, CODE_MATH, 4},
    [OP_RSQRT] = {FORM_UNARY, CODE_MATH, 5},
    [OP_DPAS] = {FORM_DPAS, 0x59, 0},
    [OP_SEND] = {FORM_SEND, 0x31, 0},
    [OP_NOP] = {FORM_NOP, CODE_NOP, 0},
    [OP_SYNC_NOP] = {FORM_SYNC, CODE_SYNC, 0},
    [OP_SYNC_ALLRD] = {FORM_SYNC, CODE_SYNC, 2},
    [OP_SYNC_ALLWR] = {FORM_SYNC, CODE_SYNC, 3},
    [OP_SYNC_BAR] = {FORM_SYNC, CODE_SYNC, 14},
    [OP_END_LOOP] = {FORM_JUMP, CODE_JMPI, 0},
    [OP_IF] = {FORM_JUMP, CODE_JMPI, 0},
    [OP_ELSE] = {FORM_JUMP, CODE_JMPI, 0},
};

/* Bit 3 marks floats; the ternary form holds it once, for all operands. */
static const uint8_t type_codes[TYPE_COUNT] = {
    [TYPE_UB] = 0, [TYPE_UW] = 1, [TYPE_UD] = 2, [TYPE_UQ] = 3,  [TYPE_B] = 4,     [TYPE_W] = 5, [TYPE_D] = 6,
    [TYPE_Q] = 7,  [TYPE_HF] = 9, [TYPE_F] = 10, [TYPE_BF] = 13, [TYPE_TF32] = 14, [TYPE_UV] = 0};
static const uint8_t first_register_numbers[] = {
    [FILE_ACCUMULATOR] = 0x20, [FILE_FLAG] = 0x30, [FILE_CONTROL] = 0x80};
static const uint8_t modifier_codes[] = {
    [MODIFIER_ABS] = 1, [MODIFIER_NEGATE] = 2, [MODIFIER_ABS | MODIFIER_NEGATE] = 3};
static const uint8_t condition_codes[] = {[CONDITION_EQ] = 1, [CONDITION_NE] = 2, [CONDITION_GT] = 3,
                                          [CONDITION_GE] = 4, [CONDITION_LT] = 5, [CONDITION_LE] = 6};
static const uint8_t stride_codes[UINT8_MAX + 1] = {[1] = 1, [2] = 2, [4] = 3, [8] = 4, [16] = 5, [32] = 6};
static const uint8_t ternary_vertical_codes[] = {[1] = 1, [4] = 2, [8] = 3};
static const uint8_t pipe_codes[] = {[PIPE_INFERRED] = 0, [PIPE_ALL] = 1,  [PIPE_FLOAT] = 2,
                                     [PIPE_INTEGER] = 3,  [PIPE_LONG] = 4, [PIPE_MATH] = 5};
static const uint8_t token_use_codes[] = {[TOKEN_WAIT_DST] = 0, [TOKEN_WAIT_SRC] = 1, [TOKEN_SET] = 2};

/* What a distance and a token together mean depends on the instruction. Zero is no encoding. */
typedef uint8_t PairingCodes[PIPE_INFERRED + 1][TOKEN_WAIT_DST + 1];
static const PairingCodes send_pairings = {
    [PIPE_ALL][TOKEN_SET] = 1, [PIPE_FLOAT][TOKEN_SET] = 2, [PIPE_INTEGER][TOKEN_SET] = 3};
static const PairingCodes dpas_pairings = {
    [PIPE_INFERRED] = {[TOKEN_SET] = 1, [TOKEN_WAIT_SRC] = 2, [TOKEN_WAIT_DST] = 3}};
static const PairingCodes other_pairings = {
    [PIPE_INFERRED] = {[TOKEN_WAIT_DST] = 1, [TOKEN_WAIT_SRC] = 2}, [PIPE_ALL][TOKEN_WAIT_DST] = 3};

typedef struct Word {
    uint64_t halves[2];
} Word;

INLINED void put(Word *word, Field field, uint32_t value)
{
    word->halves[field.low / 64] |= field_bits(field, value);
}

/* The one pair that each kind of instruction has needs no code of its own. */
static uint32_t encode_short_swsb(Swsb swsb)
{
    enum { LONG_PIPE = 10 };
    static const uint8_t uses[] = {[TOKEN_WAIT_DST] = 2, [TOKEN_WAIT_SRC] = 3, [TOKEN_SET] = 4};
    if (swsb.token_use == TOKEN_NONE)
        return swsb.distance | (uint32_t)(swsb.pipe == PIPE_LONG ? LONG_PIPE : pipe_codes[swsb.pipe])
                                   << swsb_fields.pipe.low;
    uint64_t token = field_bits(short_swsb_fields.token, swsb.token);
    if (swsb.distance == 0)
        return (uint32_t)(token | field_bits(short_swsb_fields.token_use, uses[swsb.token_use]));
    return (uint32_t)(token | field_bits(short_swsb_fields.paired_distance, swsb.distance) |
                      field_bits(short_swsb_fields.paired, 1));
}

static uint32_t encode_swsb(const Program *program, const Instruction *instruction)
{
    Swsb swsb = instruction->swsb;
    if (swsb.token_use == TOKEN_NONE)
        return (uint32_t)(field_bits(swsb_fields.distance, swsb.distance) |
                          field_bits(swsb_fields.pipe, swsb.distance ? pipe_codes[swsb.pipe] : 0));
    uint64_t token = field_bits(swsb_fields.token, swsb.token);
    if (swsb.distance == 0)
        return (uint32_t)(token | field_bits(swsb_fields.token_only, 1) |
                          field_bits(swsb_fields.token_use, token_use_codes[swsb.token_use]));
    const PairingCodes *pairings = instruction->opcode == OP_SEND   ? &send_pairings
                                   : instruction->opcode == OP_DPAS ? &dpas_pairings
                                                                    : &other_pairings;
    uint32_t pairing = (*pairings)[swsb.pipe][swsb.token_use];
    if (!pairing)
        job_fail(program->job, XEJIT_INTERNAL_ERROR,
                 "instruction %td: no encoding for its distance and token",
                 instruction - program->instructions);
    return (uint32_t)(token | field_bits(swsb_fields.paired_distance, swsb.distance) |
                      field_bits(swsb_fields.pairing, pairing));
}

INLINED void put_register(Word *word, const OperandFields *fields, const Target *target,
                          const Operand *operand)
{
    RegisterAddress address = register_address(target, operand);
    put(word, fields->is_grf, operand->file == FILE_GRF);
    put(word, fields->number, first_register_numbers[operand->file] + address.number);
    /* Five bits count the bytes of a 32-byte register, and only the words of a wider one. */
    bool counts_bytes = target->grf_bytes == 32;
    put(word, fields->word, counts_bytes ? address.byte : address.byte / 2);
    put(word, fields->odd_byte, counts_bytes ? 0 : address.byte % 2);
}

INLINED void put_immediate(Word *word, const OperandFields *fields, const Operand *operand)
{
    /* A 16-bit value fills both halves of a 32-bit field. */
    bool is_half = type_bytes(operand->type) == 2 && operand->type != TYPE_UV;
    put(word, fields->is_immediate, 1);
    put(word, fields->immediate, is_half ? (operand->bits & 0xFFFF) * 0x10001 : operand->bits);
}

/* Everything but the region. Returns whether the source has one. */
INLINED bool put_source(Word *word, const OperandFields *fields, const Target *target, const Operand *source)
{
    put(word, fields->type, type_codes[source->type]);
    if (source->file == FILE_IMMEDIATE) {
        put_immediate(word, fields, source);
        return false;
    }
    put(word, fields->modifiers, modifier_codes[source->modifiers]);
    put_register(word, fields, target, source);
    return true;
}

INLINED void put_binary_source(Word *word, const Target *target, const Instruction *instruction, int slot)
{
    const OperandFields *fields = &binary_fields[1 + slot];
    if (put_source(word, fields, target, &instruction->src[slot]))
        put(word, fields->vertical, stride_codes[source_stride(instruction, slot)]);
}

INLINED void put_ternary_source(Word *word, const Target *target, const Instruction *instruction, int slot)
{
    const OperandFields *fields = &ternary_fields[1 + slot];
    if (!put_source(word, fields, target, &instruction->src[slot]))
        return;
    int stride = source_stride(instruction, slot);
    TernaryRegion region = slot == 2 ? (TernaryRegion){0, stride} : ternary_region(stride);
    uint32_t vertical = ternary_vertical_codes[region.vertical];
    put(word, fields->horizontal, stride_codes[region.horizontal]);
    put(word, fields->vertical, vertical);
    put(word, fields->vertical_high, vertical >> 1);
}

INLINED void put_typed_register(Word *word, const OperandFields *fields, const Target *target,
                                const Operand *operand, Type type)
{
    put(word, fields->type, type_codes[type]);
    put_register(word, fields, target, operand);
}

INLINED void put_binary(Word *word, const Target *target, const Instruction *instruction, Form form)
{
    put_typed_register(word, &binary_fields[0], target, &instruction->dst, instruction->dst.type);
    put(word, binary_fields[0].horizontal, stride_codes[destination_stride(instruction)]);
    put_binary_source(word, target, instruction, 0);
    if (form == FORM_BINARY)
        put_binary_source(word, target, instruction, 1);
}

INLINED void put_ternary(Word *word, const Target *target, const Instruction *instruction)
{
    put(word, ternary_is_float, type_is_float(instruction->dst.type));
    put_typed_register(word, &ternary_fields[0], target, &instruction->dst, instruction->dst.type);
    put(word, ternary_fields[0].horizontal, destination_stride(instruction) == 2);
    put_ternary_source(word, target, instruction, 0);
    put_ternary_source(word, target, instruction, 1);
    put_ternary_source(word, target, instruction, 2);
}

INLINED void put_dpas(Word *word, const Target *target, const Instruction *dpas)
{
    const Operand *src = dpas->src;
    put(word, common_fields.atomic, dpas->atomic);
    put(word, dpas_fields.rows_minus_one, dpas->repeat - 1U);
    put(word, dpas_fields.log2_depth, 3);
    put(word, ternary_is_float, type_is_float(dpas->dst.type));
    put_typed_register(word, &ternary_fields[0], target, &dpas->dst, dpas->dst.type);
    put_typed_register(word, &ternary_fields[1], target, &src[0],
                       src[0].file == FILE_NULL ? dpas->dst.type : src[0].type);
    put_typed_register(word, &ternary_fields[2], target, &src[1], src[1].type);
    put_typed_register(word, &ternary_fields[3], target, &src[2], src[2].type);
}

INLINED void put_pieces(Word *word, const DescriptorPiece *pieces, size_t count, uint32_t descriptor)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        put(word, pieces[i].field, descriptor >> pieces[i].first_bit);
}

INLINED void put_send(Word *word, const Target *target, const Instruction *send)
{
    SendDescriptors message = encode_message(target, send);
    put(word, send_fields.end_of_thread, send->message.kind == MESSAGE_END_OF_THREAD);
    put(word, send_fields.unit, message.unit);
    put(word, send_fields.data_registers, message.data_registers);
    put_pieces(word, descriptor_pieces, COUNT_OF(descriptor_pieces), message.descriptor);
    put_pieces(word, extended_descriptor_pieces, COUNT_OF(extended_descriptor_pieces), message.extended);
    put_register(word, &send_operand_fields[0], target, &send->dst);
    put_register(word, &send_operand_fields[1], target, &send->src[0]);
    put_register(word, &send_operand_fields[2], target, &send->src[1]);
}

INLINED void put_sync(Word *word, const Instruction *sync)
{
    put(word, binary_fields[0].horizontal, stride_codes[1]);
    if (sync->src[0].file == FILE_IMMEDIATE) {
        put(word, binary_fields[1].type, type_codes[TYPE_UD]);
        put(word, binary_fields[1].is_immediate, 1);
        put(word, common_fields.immediate, sync->src[0].bits);
    }
}

INLINED void put_mode(Word *word, bool is_short, const Instruction *instruction)
{
    Mode mode = instruction->mode;
    Predicate predicate = machine_predicate(instruction);
    put(word, common_fields.no_mask, 1);
    put(word, is_short ? short_fields.log2_lanes : common_fields.log2_lanes,
        (uint32_t)__builtin_ctz(mode.lanes));
    put(word, common_fields.saturate, mode.saturate);
    if (predicate != PREDICATE_NONE || mode.condition != CONDITION_NONE) {
        put(word, is_short ? short_fields.flag : common_fields.flag, mode.flag);
        put(word, is_short ? short_fields.predicated : common_fields.predicated, predicate != PREDICATE_NONE);
        put(word, common_fields.predicate_inverted, predicate == PREDICATE_CLEAR);
        put(word, common_fields.function, condition_codes[mode.condition]);
    }
}

/* Jumps are left with a distance of zero. */
INLINED Word encode_instruction(const Program *program, const Instruction *instruction)
{
    MachineOpcode opcode = machine_opcodes[instruction->opcode];
    Word word = {{0, 0}};
    put(&word, common_fields.opcode,
        opcode.form == FORM_DPAS && instruction->shares_rows ? CODE_DPASW : opcode.code);
    put(&word, common_fields.function, opcode.function);
    bool is_annotated = instruction->swsb.distance || instruction->swsb.token_use;
    if (program->target->has_short_swsb) {
        put(&word, short_fields.swsb, is_annotated ? encode_short_swsb(instruction->swsb) : 0);
        put(&word, short_fields.writes_accumulator,
            enables_accumulator(program->target, instruction->opcode));
        if (opcode.form != FORM_NOP)
            put_mode(&word, true, instruction);
    } else {
        put(&word, common_fields.swsb, is_annotated ? encode_swsb(program, instruction) : 0);
        if (opcode.form != FORM_NOP)
            put_mode(&word, false, instruction);
    }
    switch ((Form)opcode.form) {
    case FORM_UNARY:
    case FORM_BINARY: put_binary(&word, program->target, instruction, (Form)opcode.form); break;
    case FORM_TERNARY: put_ternary(&word, program->target, instruction); break;
    case FORM_DPAS: put_dpas(&word, program->target, instruction); break;
    case FORM_SEND: put_send(&word, program->target, instruction); break;
    case FORM_SYNC: put_sync(&word, instruction); break;
    case FORM_JUMP: put(&word, binary_fields[1].is_immediate, 1); break;
    case FORM_NOP:
    case FORM_NOTHING: break;
    }
    return word;
}

/* For each open construct, the word that starts its loop, or the jump that awaits its label. */
typedef struct Nesting {
    Word *open[MAX_NESTING];
    int depth;
} Nesting;

static void aim_jump(Word *jump, const Word *label)
{
    put(jump, common_fields.immediate, (uint32_t)((label - jump) * INSTRUCTION_BYTES));
}

/* `next` is the word after the marker's own, where it has one. */
static void link_marker(Job *job, Nesting *nesting, Opcode marker, Word *next)
{
    bool opens = marker == OP_LOOP || marker == OP_IF;
    if (nesting->depth == (opens ? MAX_NESTING : 0))
        job_fail(job, XEJIT_INTERNAL_ERROR, "%s is unmatched or nested too deeply", opcode_name(marker));
    if (marker == OP_END_LOOP)
        aim_jump(next - 1, nesting->open[--nesting->depth]);
    else if (!opens)
        aim_jump(nesting->open[--nesting->depth], next);
    if (opens || marker == OP_ELSE)
        nesting->open[nesting->depth++] = marker == OP_LOOP ? next : next - 1;
}

Bytes encode_program(const Program *program)
{
    _Static_assert(sizeof(Word) == INSTRUCTION_BYTES && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
                   "words are stored as they stand");
    Word *code = JOB_NEW(program->job, Word, program->count + PADDING_NOPS);
    Word *next = code;
    Nesting nesting = {.depth = 0};
    const Instruction *end = program->instructions + program->count;
    for (const Instruction *instruction = program->instructions; instruction < end; instruction++) {
        if (form_of(instruction) != FORM_NOTHING)
            *next++ = encode_instruction(program, instruction);
        if (is_flow_marker(instruction->opcode))
            link_marker(program->job, &nesting, (Opcode)instruction->opcode, next);
    }
    for (int i = 0; i < PADDING_NOPS; i++)
        put(next++, common_fields.opcode, CODE_NOP);
    return (Bytes){(uint8_t *)code, (size_t)(next - code) * INSTRUCTION_BYTES};
}
