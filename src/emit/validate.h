/* The validator's rules. Each is a row of a table and a function of the same name that says whether it holds.
 */
#ifndef XEJIT_EMIT_VALIDATE_H
#define XEJIT_EMIT_VALIDATE_H

#include "emit/encode.h"
#include "ir/arithmetic.h"

/* What an instruction is, and which faults its GPU has. A rule applies where all its traits are present. */
enum {
    ALWAYS = 0,
    HAS_BYTES = 1 << 0,
    HAS_WORDS = 1 << 1, /* integer ones */
    HAS_QWORDS = 1 << 2,
    HAS_HF = 1 << 3,
    HAS_BF = 1 << 4,
    HAS_TF32 = 1 << 5,
    HAS_NIBBLES = 1 << 6,
    HAS_INTEGERS = 1 << 7,
    HAS_FLOATS = 1 << 8,
    HAS_SMALL_INTEGERS = 1 << 9, /* bytes or words */
    HAS_IMMEDIATE = 1 << 10,
    HAS_SPECIAL_REGISTER = 1 << 11,
    HAS_MODIFIERS = 1 << 12,
    IS_VECTOR = 1 << 13,
    IS_TERNARY = 1 << 14,
    IS_MULTIPLY = 1 << 15,
    IS_ANNOTATED = 1 << 16,
    IS_SCATTERED = 1 << 17,
    IS_BLOCK = 1 << 18,
    IS_BLOCK_2D = 1 << 19,
    IS_ACCESS = 1 << 20,
    /* A vector other than one register of dwords, from whole registers and scalars. Those need no region
       rules. */
    HAS_REGIONS = 1 << 21,

    FAULT_HF_TO_INTEGER = 1 << 22,
    FAULT_SEND_OVERLAP = 1 << 23,
    FAULT_FLOAT_SOURCE_REUSE = 1 << 24,
    FAULT_MULTIPLY_SOURCE_REUSE = 1 << 25,
    FAULT_NARROW_SWIZZLE = 1 << 26,
    FAULT_HF_MATH_BROADCAST = 1 << 27,
    FAULT_LOW_END_PAYLOAD = 1 << 28
};

/* An instruction, and what the rules need to know of those before it. */
typedef struct Subject {
    const Program *program;
    const Instruction *instruction;
    uint32_t traits;
    int grf_bytes, sources;
    int position;        /* how many instructions are encoded before it */
    int execution_bytes; /* of the widest source; bytes execute as words */

    const Instruction *previous, *previous_float, *previous_integer, *accumulator_writer;
    uint64_t chain_results[4]; /* the registers that the open dpas chain has written */
    uint32_t slm_load_tokens;  /* outstanding, within this basic block */
    bool awaits_barrier;
    int depth;
    uint8_t open_markers[MAX_NESTING];
} Subject;

typedef struct Rule {
    const char *name, *demand;
} Rule;

typedef struct RuleGroup {
    const Rule *rules;
    size_t count;
} RuleGroup;

/* From a list of X(name, traits, demand): the table `group_rules`, and `check_group`, which returns the first
 * broken rule or NULL. Calls are direct, so that they inline. A rule may assume those before it. */
#define RULE_ROW(name, needed, demand) {#name, demand},
#define RULE_CHECK(name, needed, demand)                                       \
    if ((traits & (uint32_t)(needed)) == (uint32_t)(needed) && !name(subject)) \
        return rule;                                                           \
    rule++;
#define DEFINE_RULES(group, LIST)                                           \
    static const Rule group##_rows[] = {LIST(RULE_ROW)};                    \
    const RuleGroup group##_rules = {group##_rows, COUNT_OF(group##_rows)}; \
    const Rule *check_##group(const Subject *subject)                       \
    {                                                                       \
        const uint32_t traits = subject->traits;                            \
        const Rule *rule = group##_rows;                                    \
        LIST(RULE_CHECK)                                                    \
        return NULL;                                                        \
    }

#define RULE_GROUPS(X) X(kernel) X(control) X(alu) X(dpas) X(send)
#define DECLARE_RULES(group)              \
    extern const RuleGroup group##_rules; \
    const Rule *check_##group(const Subject *subject);
RULE_GROUPS(DECLARE_RULES)

/* The first rule that a program breaks, or NULL. `index` is -1 for a rule about the whole kernel. */
const Rule *find_broken_rule(const Program *program, int *index);

static inline int byte_in_register(const Subject *subject, const Operand *operand)
{
    return (int)operand->offset & (subject->grf_bytes - 1);
}

/* Bytes of the general register file; empty for any other operand. */
typedef struct Extent {
    uint32_t first, end;
} Extent;

static inline Extent extent_of(const Subject *subject, const Instruction *instruction, int slot)
{
    const Operand *operand = operand_in(instruction, slot);
    if (operand->file != FILE_GRF)
        return (Extent){0, 0};
    return (Extent){operand->offset,
                    operand->offset + (uint32_t)footprint(subject->program->target, instruction, slot)};
}

static inline bool extents_overlap(Extent left, Extent right)
{
    return left.first < right.end && right.first < left.end;
}

static inline bool is_allocated_within_file(const Subject *subject, int slot)
{
    const Operand *operand = operand_in(subject->instruction, slot);
    uint32_t file_bytes = (uint32_t)(subject->program->interface.registers * subject->grf_bytes);
    return operand->file != FILE_GRF || (operand->vreg == 0 && operand->offset < file_bytes &&
                                         extent_of(subject, subject->instruction, slot).end <= file_bytes);
}

/* The bits of word `word` of a register set that an extent covers. */
static inline uint64_t registers_in_word(const Subject *subject, Extent extent, int word)
{
    int shift = __builtin_ctz((unsigned)subject->grf_bytes);
    int first = (int)(extent.first >> shift) - 64 * word;
    int last = (int)((extent.end - 1) >> shift) - 64 * word;
    if (extent.end == 0 || last < 0 || first > 63)
        return 0;
    return (UINT64_MAX << (first < 0 ? 0 : first)) & (UINT64_MAX >> (last > 63 ? 0 : 63 - last));
}

#endif
