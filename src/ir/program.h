/* The IR: a flat array in which one instruction is one hardware instruction, over virtual registers.
 * Every instruction is NoMask and all control flow is uniform; lanes are switched off by predicates alone. */
#ifndef XEJIT_IR_PROGRAM_H
#define XEJIT_IR_PROGRAM_H

#include <stdint.h>

#include "ir/job.h"
#include "ir/target.h"

/* name, IGA's spelling, bytes, is floating point */
#define TYPES(X)             \
    X(UB, "ub", 1, false)    \
    X(B, "b", 1, false)      \
    X(UW, "uw", 2, false)    \
    X(W, "w", 2, false)      \
    X(UD, "ud", 4, false)    \
    X(D, "d", 4, false)      \
    X(UQ, "uq", 8, false)    \
    X(Q, "q", 8, false)      \
    X(HF, "hf", 2, true)     \
    X(BF, "bf", 2, true)     \
    X(F, "f", 4, true)       \
    X(TF32, "tf32", 4, true) \
    X(UV, "uv", 2, false) /* an immediate of eight nibbles */

#define TYPE_ENUMERATOR(name, text, bytes, is_float) TYPE_##name,
typedef enum Type { TYPES(TYPE_ENUMERATOR) TYPE_COUNT } Type;

/* name, IGA's spelling, sources */
#define OPCODES(X)                                                                            \
    X(NONE, "", 0) /* a removed instruction: it encodes to nothing */                         \
    X(MOV, "mov", 1)                                                                          \
    X(NOT, "not", 1)                                                                          \
    X(RNDE, "rnde", 1)                                                                        \
    X(RNDD, "rndd", 1)                                                                        \
    X(ADD, "add", 2)                                                                          \
    X(MUL, "mul", 2)                                                                          \
    X(MACL, "macl", 2)                                                                        \
    X(MACH, "mach", 2)                                                                        \
    X(AND, "and", 2)                                                                          \
    X(OR, "or", 2)                                                                            \
    X(XOR, "xor", 2)                                                                          \
    X(SHL, "shl", 2)                                                                          \
    X(SHR, "shr", 2)                                                                          \
    X(ASR, "asr", 2)                                                                          \
    X(SEL, "sel", 2) /* by predicate; or min with CONDITION_LT, max with CONDITION_GE */      \
    X(CMP, "cmp", 2)                                                                          \
    X(MAD, "mad", 3) /* src0 + src1 * src2 */                                                 \
    X(ADD3, "add3", 3)                                                                        \
    X(CSEL, "csel", 3) /* (src2 `condition` 0) ? src0 : src1 */                               \
    X(ADDC, "addc", 2) /* the carry goes to the accumulator */                                \
    X(INV, "math.inv", 1)                                                                     \
    X(LOG2, "math.log", 1)                                                                    \
    X(EXP2, "math.exp", 1)                                                                    \
    X(SQRT, "math.sqt", 1)                                                                    \
    X(RSQRT, "math.rsqt", 1)                                                                  \
    X(DPAS, "dpas", 3) /* src0 + src2 x src1, depth 8 */                                      \
    X(SEND, "send", 2) /* src0 is the address or header, src1 the data */                     \
    X(NOP, "nop", 0)                                                                          \
    X(SYNC_NOP, "sync.nop", 0)                                                                \
    X(SYNC_ALLRD, "sync.allrd", 1) /* src0 is an immediate mask of tokens, or null for all */ \
    X(SYNC_ALLWR, "sync.allwr", 1)                                                            \
    X(SYNC_BAR, "sync.bar", 0)                                                                \
    X(LOOP, "loop", 0)         /* a label */                                                  \
    X(END_LOOP, "end_loop", 0) /* jmpi back to its LOOP where the predicate holds */          \
    X(IF, "if", 0)             /* jmpi past its ELSE or END_IF unless the predicate holds */  \
    X(ELSE, "else", 0)         /* jmpi to its END_IF, then a label */                         \
    X(END_IF, "end_if", 0)     /* a label */

#define OPCODE_ENUMERATOR(name, text, sources) OP_##name,
typedef enum Opcode { OPCODES(OPCODE_ENUMERATOR) OP_COUNT } Opcode;

typedef enum RegisterFile {
    FILE_NULL,
    FILE_GRF,
    FILE_IMMEDIATE,
    FILE_ACCUMULATOR,
    FILE_FLAG,
    FILE_CONTROL
} RegisterFile;

enum { MODIFIER_NEGATE = 1, MODIFIER_ABS = 2 };

/* Lane i lies at `offset + i * stride * type_bytes`. A zeroed operand is null. */
typedef struct Operand {
    uint8_t file, type;
    uint8_t stride; /* in elements; 0 broadcasts */
    uint8_t modifiers;
    uint32_t vreg; /* 0 is the physical file, which allocation moves every operand to */
    union {
        uint32_t offset; /* bytes from the start of the virtual register, or of the file */
        uint32_t bits;   /* an immediate */
    };
} Operand;

typedef enum Condition {
    CONDITION_NONE,
    CONDITION_EQ,
    CONDITION_NE,
    CONDITION_GT,
    CONDITION_GE,
    CONDITION_LT,
    CONDITION_LE
} Condition;

typedef enum Predicate { PREDICATE_NONE, PREDICATE_SET, PREDICATE_CLEAR } Predicate;

/* How an instruction runs. Flags are physical, and the generator's to manage. */
typedef struct Mode {
    uint16_t lanes;
    uint8_t predicate;
    uint8_t condition;
    uint8_t flag; /* 16-bit subregister: 2 * n + m is fn.m; 32 lanes take an even one and the next */
    bool saturate;
} Mode;

typedef enum MessageKind {
    MESSAGE_LOAD, /* a prefetch where the destination is null */
    MESSAGE_STORE,
    MESSAGE_FENCE,
    MESSAGE_BARRIER,
    MESSAGE_END_OF_THREAD
} MessageKind;

typedef enum MessageShape { SHAPE_SCATTERED, SHAPE_BLOCK, SHAPE_BLOCK_2D } MessageShape;

typedef enum AddressSpace {
    SPACE_GLOBAL,    /* flat, 64-bit addresses */
    SPACE_ARGUMENTS, /* 32-bit, binding-table index 255 */
    SPACE_SLM        /* 32-bit */
} AddressSpace;

typedef enum Transform { TRANSFORM_NONE, TRANSFORM_VNNI, TRANSFORM_TRANSPOSE } Transform;

/* In L1 and L3. */
typedef enum CachePolicy {
    CACHE_DEFAULT,
    CACHE_BOTH,   /* loads: cached, cached; stores: write-back, write-back */
    CACHE_L3_ONLY /* loads: uncached, cached; stores: uncached, write-back */
} CachePolicy;

typedef struct Message {
    uint8_t kind, shape, space;
    uint8_t element_bytes; /* scattered elements of 1 and 2 bytes take a dword a lane */
    uint8_t vector;        /* elements for each lane, or in a 1D block */
    uint8_t transform;     /* 2D only */
    uint8_t cache;
    uint8_t dst_registers, address_registers, data_registers;
} Message;

typedef enum Pipe { PIPE_NONE, PIPE_INTEGER, PIPE_FLOAT, PIPE_LONG, PIPE_MATH, PIPE_ALL, PIPE_INFERRED } Pipe;
typedef enum TokenUse { TOKEN_NONE, TOKEN_SET, TOKEN_WAIT_SRC, TOKEN_WAIT_DST } TokenUse;

typedef struct Swsb {
    uint8_t pipe, distance;
    uint8_t token_use, token;
} Swsb;

/* Whether a dpas may share a macro with the one before. An opener computes nothing that is used. */
typedef enum Chaining { CHAINS_FREELY, CHAINS_ALWAYS, OPENS_MACRO } Chaining;

typedef struct Instruction {
    uint8_t opcode;
    bool atomic; /* dpas: chained to the next */
    Mode mode;
    Swsb swsb;
    union {
        Message message;
        struct {
            uint8_t repeat;   /* dpas: rows, 1 to 8 */
            bool shares_rows; /* dpasw: src2 is half the rows, the first half in a fused pair's even thread */
            uint8_t chaining;
        };
    };
    Operand dst, src[3];
} Instruction;

typedef enum Bank { BANK_ANY, BANK_EVEN, BANK_ODD } Bank;

/* It is live from its first mention to its last, and through every loop that mentions it and began at or
 * after `born`. So one made inside a loop's body carries nothing to the next iteration. */
typedef struct VirtualRegister {
    uint32_t bytes;
    uint32_t born;      /* how many instructions there were when it was made */
    uint16_t alignment; /* bytes: a power of two, at most a register; smaller ones share registers */
    uint8_t bank;       /* a wish, for its first register */
} VirtualRegister;

/* A kernel's OpenCL arguments are its pointers and then one struct by value. The argument block holds
 * each pointer at its offset, and each span of that struct at its own. */
typedef struct ArgumentSpan {
    uint16_t block_offset, struct_offset, bytes;
} ArgumentSpan;

enum { MAX_POINTERS = 48, MAX_ARGUMENT_SPANS = 48 };

/* What the driver must know. Kernels take no local ids and no inline data, so they have one entry:
 * a thread finds its index and its arguments through r0. */
typedef struct KernelInterface {
    const char *name;
    int registers; /* 128 or 256 */
    int simd;
    int threads; /* in a work-group, whose size is (simd * threads, 1, 1) */
    int slm_bytes;
    bool runs_fused; /* the two threads of a fused pair always jump alike */
    int pointer_count, span_count, struct_bytes;
    uint16_t pointer_offsets[MAX_POINTERS];
    ArgumentSpan spans[MAX_ARGUMENT_SPANS];
} KernelInterface;

typedef struct Program {
    Job *job;
    const Target *target;
    KernelInterface interface;
    Instruction *instructions;
    int count, capacity;
    VirtualRegister *vregs; /* entry 0 stands for the physical file, of which only r0 is named early */
    int vreg_count, vreg_capacity;
    int registers_used; /* known after allocation */
} Program;

Program *new_program(Job *job, const Target *target, int registers);
/* A zeroed instruction at the end. The pointer holds until the next append. */
Instruction *append_instruction(Program *program, Opcode opcode);
/* Makes room before instruction `index`, for the caller to fill. Only for allocated programs. */
Instruction *insert_instruction(Program *program, int index);
uint32_t new_vreg(Program *program, int bytes, int alignment, Bank bank);

const char *type_name(Type type);
const char *opcode_name(Opcode opcode);

static inline int type_bytes(Type type)
{
#define TYPE_BYTES(name, text, bytes, is_float) bytes,
    static const uint8_t sizes[] = {TYPES(TYPE_BYTES)};
    return sizes[type];
}

static inline bool type_is_float(Type type)
{
#define TYPE_IS_FLOAT(name, text, bytes, is_float) is_float,
    static const bool floats[] = {TYPES(TYPE_IS_FLOAT)};
    return floats[type];
}

static inline int source_count(Opcode opcode)
{
#define OPCODE_SOURCES(name, text, sources) sources,
    static const uint8_t counts[] = {OPCODES(OPCODE_SOURCES)};
    return counts[opcode];
}

static inline bool is_math_opcode(Opcode opcode)
{
    return opcode >= OP_INV && opcode <= OP_RSQRT;
}

static inline bool takes_token(const Target *target, Opcode opcode)
{
    return opcode == OP_SEND || opcode == OP_DPAS || (target->math_takes_token && is_math_opcode(opcode));
}

/* Whether it writes the accumulator besides its destination, which the short encoding says with AccWrEn. */
static inline bool enables_accumulator(const Target *target, Opcode opcode)
{
    return target->has_short_swsb && (opcode == OP_ADDC || opcode == OP_MACH);
}

/* `slot` -1 is the destination. */
static inline const Operand *operand_in(const Instruction *instruction, int slot)
{
    return slot < 0 ? &instruction->dst : &instruction->src[slot];
}

/* The bytes from an operand's offset to the end of what the instruction touches. */
static inline int footprint(const Target *target, const Instruction *instruction, int slot)
{
    const Operand *operand = operand_in(instruction, slot);
    int bytes = type_bytes(operand->type);
    if (instruction->opcode == OP_SEND) {
        const Message *message = &instruction->message;
        int input_registers = slot == 0 ? message->address_registers : message->data_registers;
        return target->grf_bytes * (slot < 0 ? message->dst_registers : input_registers);
    }
    if (instruction->opcode == OP_DPAS) {
        if (slot == 1)
            return 8 * target->grf_bytes;
        return instruction->repeat * (slot == 2 ? 32 >> instruction->shares_rows : target->simd * bytes);
    }
    return ((instruction->mode.lanes - 1) * operand->stride + 1) * bytes;
}

#endif
