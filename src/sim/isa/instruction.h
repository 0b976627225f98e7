/* A decoded Xe instruction. Nothing here depends on how a generation packs its bits. */
#ifndef XEJIT_SIM_ISA_INSTRUCTION_H
#define XEJIT_SIM_ISA_INSTRUCTION_H

#include "sim/isa/message.h"
#include "sim/sim.h"

typedef struct SimGpu {
    const char *name;
    uint8_t grf_bytes, native_simd;
    uint8_t flag_registers; /* of 32 bits */
    uint32_t slm_bytes;     /* the most that a work-group can have */
    bool has_block_2d, has_fused_eus;
} SimGpu;

const SimGpu *sim_gpu(SimHw hw);

typedef enum SimForm {
    SIM_FORM_NONE,
    SIM_FORM_UNARY,
    SIM_FORM_BINARY,
    SIM_FORM_TERNARY,
    SIM_FORM_MATH,
    SIM_FORM_DPAS,
    SIM_FORM_SEND,
    SIM_FORM_SYNC,
    SIM_FORM_BRANCH
} SimForm;

/* Name, mnemonic, code, form. */
#define SIM_OPCODES(X)                \
    X(ILLEGAL, "illegal", 0x00, NONE) \
    X(SYNC, "sync", 0x01, SYNC)       \
    X(JMPI, "jmpi", 0x20, BRANCH)     \
    X(BRD, "brd", 0x21, BRANCH)       \
    X(IF, "if", 0x22, BRANCH)         \
    X(BRC, "brc", 0x23, BRANCH)       \
    X(ELSE, "else", 0x24, BRANCH)     \
    X(ENDIF, "endif", 0x25, BRANCH)   \
    X(WHILE, "while", 0x27, BRANCH)   \
    X(BREAK, "break", 0x28, BRANCH)   \
    X(CONT, "cont", 0x29, BRANCH)     \
    X(HALT, "halt", 0x2A, BRANCH)     \
    X(CALLA, "calla", 0x2B, BRANCH)   \
    X(CALL, "call", 0x2C, BRANCH)     \
    X(RET, "ret", 0x2D, BRANCH)       \
    X(GOTO, "goto", 0x2E, BRANCH)     \
    X(JOIN, "join", 0x2F, BRANCH)     \
    X(SEND, "send", 0x31, SEND)       \
    X(SENDC, "sendc", 0x32, SEND)     \
    X(MATH, "math", 0x38, MATH)       \
    X(ADD, "add", 0x40, BINARY)       \
    X(MUL, "mul", 0x41, BINARY)       \
    X(AVG, "avg", 0x42, BINARY)       \
    X(FRC, "frc", 0x43, UNARY)        \
    X(RNDU, "rndu", 0x44, UNARY)      \
    X(RNDD, "rndd", 0x45, UNARY)      \
    X(RNDE, "rnde", 0x46, UNARY)      \
    X(RNDZ, "rndz", 0x47, UNARY)      \
    X(MAC, "mac", 0x48, BINARY)       \
    X(MACH, "mach", 0x49, BINARY)     \
    X(LZD, "lzd", 0x4A, UNARY)        \
    X(FBH, "fbh", 0x4B, UNARY)        \
    X(FBL, "fbl", 0x4C, UNARY)        \
    X(CBIT, "cbit", 0x4D, UNARY)      \
    X(ADDC, "addc", 0x4E, BINARY)     \
    X(SUBB, "subb", 0x4F, BINARY)     \
    X(ADD3, "add3", 0x52, TERNARY)    \
    X(MACL, "macl", 0x53, BINARY)     \
    X(SRND, "srnd", 0x54, BINARY)     \
    X(DP4A, "dp4a", 0x58, TERNARY)    \
    X(DPAS, "dpas", 0x59, DPAS)       \
    X(DPASW, "dpasw", 0x5A, DPAS)     \
    X(MAD, "mad", 0x5B, TERNARY)      \
    X(MADM, "madm", 0x5D, TERNARY)    \
    X(NOP, "nop", 0x60, NONE)         \
    X(MOV, "mov", 0x61, UNARY)        \
    X(SEL, "sel", 0x62, BINARY)       \
    X(MOVI, "movi", 0x63, BINARY)     \
    X(NOT, "not", 0x64, UNARY)        \
    X(AND, "and", 0x65, BINARY)       \
    X(OR, "or", 0x66, BINARY)         \
    X(XOR, "xor", 0x67, BINARY)       \
    X(SHR, "shr", 0x68, BINARY)       \
    X(SHL, "shl", 0x69, BINARY)       \
    X(BFN, "bfn", 0x6B, TERNARY)      \
    X(ASR, "asr", 0x6C, BINARY)       \
    X(ROR, "ror", 0x6E, BINARY)       \
    X(ROL, "rol", 0x6F, BINARY)       \
    X(CMP, "cmp", 0x70, BINARY)       \
    X(CMPN, "cmpn", 0x71, BINARY)     \
    X(CSEL, "csel", 0x72, TERNARY)    \
    X(BFREV, "bfrev", 0x77, UNARY)    \
    X(BFE, "bfe", 0x78, TERNARY)      \
    X(BFI1, "bfi1", 0x79, BINARY)     \
    X(BFI2, "bfi2", 0x7A, TERNARY)

typedef enum SimOpcode {
#define X(name, mnemonic, code, form) SIM_OP_##name = (code),
    SIM_OPCODES(X)
#undef X
        SIM_OP_LIMIT = 128
} SimOpcode;

/* Name, spelling, bits, signed, floating. v, uv and vf are packed immediates; the sub-byte types are dpas's.
 */
#define SIM_TYPES(X)                \
    X(NONE, "", 0, false, false)    \
    X(UB, "ub", 8, false, false)    \
    X(B, "b", 8, true, false)       \
    X(UW, "uw", 16, false, false)   \
    X(W, "w", 16, true, false)      \
    X(UD, "ud", 32, false, false)   \
    X(D, "d", 32, true, false)      \
    X(UQ, "uq", 64, false, false)   \
    X(Q, "q", 64, true, false)      \
    X(HF, "hf", 16, true, true)     \
    X(BF, "bf", 16, true, true)     \
    X(F, "f", 32, true, true)       \
    X(TF32, "tf32", 32, true, true) \
    X(DF, "df", 64, true, true)     \
    X(BF8, "bf8", 8, true, true)    \
    X(HF8, "hf8", 8, true, true)    \
    X(UV, "uv", 16, false, false)   \
    X(V, "v", 16, true, false)      \
    X(VF, "vf", 32, true, true)     \
    X(U4, "u4", 4, false, false)    \
    X(S4, "s4", 4, true, false)     \
    X(U2, "u2", 2, false, false)    \
    X(S2, "s2", 2, true, false)

typedef enum SimType {
#define X(name, spelling, bits, is_signed, is_float) SIM_TYPE_##name,
    SIM_TYPES(X)
#undef X
        SIM_TYPE_COUNT
} SimType;

typedef struct SimTypeInfo {
    const char *name;
    uint8_t bits, bytes; /* of one element; bytes is 0 below 8 bits */
    bool is_signed, is_float;
} SimTypeInfo;

extern const SimTypeInfo sim_types[SIM_TYPE_COUNT];

typedef enum SimFile {
    SIM_FILE_NONE, /* the instruction has no such operand */
    SIM_FILE_NULL,
    SIM_FILE_GRF,
    SIM_FILE_IMMEDIATE,
    SIM_FILE_ADDRESS,        /* a0 */
    SIM_FILE_ACC,            /* acc0 to acc7, and from 8 the math macro registers */
    SIM_FILE_FLAG,           /* f0 to f3 */
    SIM_FILE_CHANNEL_ENABLE, /* ce0 */
    SIM_FILE_MESSAGE,        /* msg0 */
    SIM_FILE_SCALAR,         /* s0, from Xe3 on */
    SIM_FILE_STATE,          /* sr0 */
    SIM_FILE_CONTROL,        /* cr0 */
    SIM_FILE_NOTIFICATION,   /* n0 */
    SIM_FILE_IP,
    SIM_FILE_TIMESTAMP, /* tm0 */
    SIM_FILE_OTHER      /* tdr, fc, dbg */
} SimFile;

enum { SIM_NO_MACRO_REGISTER = 8 };

/* Lane i is at element (i / width) * vstride + (i % width) * hstride from byte `offset` of register `reg`.
 * That holds for every ALU operand: a destination <h> decodes as width = exec_size, hstride = h, vstride = 0;
 * a ternary src2 <h> likewise; and ternary <v;h> has its implied width. Send and dpas operands have no
 * region. */
typedef struct SimOperand {
    SimFile file;
    SimType type;
    uint16_t reg;
    uint8_t offset;
    uint8_t vstride, width, hstride;
    bool negate, absolute; /* negate is bitwise for logic operations */
    /* r[a0.address_index, address_offset]. With per_row (<w,h>), each row takes the next word of a0. */
    bool indirect, per_row;
    uint8_t address_index;
    uint8_t macro_register; /* madm, invm and rsqtm: .mme0 to .mme7, or SIM_NO_MACRO_REGISTER */
    int16_t address_offset;
    uint64_t immediate; /* raw bits, zero-extended from the type's size (32 bits for v, uv and vf) */
} SimOperand;

typedef enum SimCondition {
    SIM_COND_NONE,
    SIM_COND_EQ,
    SIM_COND_NE,
    SIM_COND_GT,
    SIM_COND_GE,
    SIM_COND_LT,
    SIM_COND_LE,
    SIM_COND_EARLY_OUT, /* invm and rsqtm */
    SIM_COND_OVERFLOW,
    SIM_COND_UNORDERED
} SimCondition;

typedef enum SimPredicate { SIM_PRED_NONE, SIM_PRED_LANES, SIM_PRED_ANY, SIM_PRED_ALL } SimPredicate;

typedef enum SimMathFunction {
    SIM_MATH_INV = 1,
    SIM_MATH_LOG,
    SIM_MATH_EXP,
    SIM_MATH_SQRT,
    SIM_MATH_RSQT,
    SIM_MATH_SIN,
    SIM_MATH_COS,
    SIM_MATH_FDIV = 9,
    SIM_MATH_POW,
    SIM_MATH_IDIV,
    SIM_MATH_IQOT,
    SIM_MATH_IREM,
    SIM_MATH_INVM,
    SIM_MATH_RSQTM
} SimMathFunction;

/* allrd and allwr take their token mask from an immediate src[0]; a null src[0] means every token. */
typedef enum SimSyncFunction {
    SIM_SYNC_NOP,
    SIM_SYNC_ALLRD = 2,
    SIM_SYNC_ALLWR,
    SIM_SYNC_FLUSH = 12,
    SIM_SYNC_FENCE,
    SIM_SYNC_BAR,
    SIM_SYNC_HOST
} SimSyncFunction;

typedef enum SimPipe {
    SIM_PIPE_INFERRED, /* a bare @n */
    SIM_PIPE_ALL,
    SIM_PIPE_INT,
    SIM_PIPE_FLOAT,
    SIM_PIPE_LONG,
    SIM_PIPE_MATH,
    SIM_PIPE_SCALAR
} SimPipe;

typedef enum SimTokenUse { SIM_TOKEN_NONE, SIM_TOKEN_SET, SIM_TOKEN_SRC, SIM_TOKEN_DST } SimTokenUse;

typedef struct SimSwsb {
    uint8_t distance; /* 0 for none */
    uint8_t token;
    SimPipe pipe;
    SimTokenUse token_use;
    bool no_acc_token; /* {NoAccSBSet} */
} SimSwsb;

typedef struct SimInstruction {
    uint32_t offset; /* in the kernel's code */
    uint8_t bytes;   /* 8 if compacted, else 16 */
    SimHw hw;
    SimOpcode opcode;
    SimForm form;
    uint8_t function; /* SimMathFunction, SimSyncFunction or bfn's truth table */
    uint8_t exec_size, channel_offset, source_count;
    bool no_mask, saturate, atomic, end_of_thread, branch_control;
    bool writes_acc; /* beside dst: {AccWrEn}, or implied by the opcode (mach, macl, addc, subb) */
    bool reads_acc;  /* implied: mac, mach, macl */
    SimPredicate predicate;
    bool predicate_inverted;
    uint8_t predicate_group; /* the lanes that .any or .all join; 0 for all of them */
    SimCondition condition;  /* writes the flag, except on sel and csel */
    uint8_t flag;            /* in 16-bit halves: f1.1 is 3. Lane i has bit 16 * flag + channel_offset + i */
    SimSwsb swsb;
    SimOperand dst, src[3];
    uint8_t systolic_depth, repeat_count; /* dpas */
    /* Branches: byte offsets in the kernel. The target is in src[0] instead if that is a register. */
    bool has_jip, has_uip;
    uint32_t jip, uip;
    SimSend send;
} SimInstruction;

/* Decodes the instruction at `offset`. Returns NULL, or why the bits are no instruction; in that case the
 * opcode is SIM_OP_ILLEGAL, and offset and bytes are still set. */
const char *sim_decode(SimHw hw, const uint8_t *code, size_t code_bytes, uint32_t offset,
                       SimInstruction *out);

/* One line in IGA's syntax, cut to `size`. */
void sim_disassemble(const SimInstruction *instruction, char *text, size_t size);

/* NULL if there is no such opcode. */
const char *sim_opcode_name(SimOpcode opcode);

/* The bytes of a dpas operand: 0 is dst, 1 to 3 are src0 to src2. Of dpasw's src2, they are the even
 * thread's share; the odd thread gives the remaining rows. */
uint32_t sim_dpas_operand_bytes(const SimInstruction *instruction, unsigned operand);
/* The bytes of one row of src2. */
uint32_t sim_dpas_row_bytes(const SimInstruction *instruction);
/* On XeHPG, the first member that Intel's compiler adds to make the array drop its src1. It multiplies some
 * other registers by themselves, into the dst of the next member. That one reads src0 before this result
 * lands, and overwrites it. `instruction` must have a successor. */
bool sim_is_dummy_dpas(const SimInstruction *instruction);

/* Where a lane of a direct ALU operand lies, in bytes from the start of its register. */
static inline uint32_t sim_lane_offset(const SimOperand *operand, unsigned lane)
{
    unsigned element = lane / operand->width * operand->vstride + lane % operand->width * operand->hstride;
    return operand->offset + element * sim_types[operand->type].bytes;
}

#endif
