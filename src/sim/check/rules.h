/* Every rule that the checks enforce, the GPUs it holds on, and how a broken one is reported. */
#ifndef XEJIT_SIM_CHECK_RULES_H
#define XEJIT_SIM_CHECK_RULES_H

#include "sim/exec/machine.h"

#include <stdatomic.h>

typedef enum SimSeverity {
    SIM_SEVERITY_ERROR,
    SIM_SEVERITY_WORKAROUND, /* an error in a strict launch, and otherwise a warning */
    SIM_SEVERITY_AUDIT       /* Intel's generators disagree, or only their habit speaks for it */
} SimSeverity;

enum {
    SIM_ON_XEHPC = 1 << SIM_XEHPC,
    SIM_ON_XE2 = 1 << SIM_XE2,
    SIM_ON_XE3 = 1 << SIM_XE3,
    SIM_ON_XEHPG = 1 << SIM_XEHPG,
    SIM_ON_WIDE = SIM_ON_XEHPC | SIM_ON_XE2 | SIM_ON_XE3, /* those with 64-byte registers */
    SIM_ON_ALL = SIM_ON_WIDE | SIM_ON_XEHPG
};

/* Name, name in reports, severity, GPUs. docs/simulator-checks.md explains each. */
#define SIM_RULES(X)                                                                         \
    X(READ_AFTER_WRITE, "read-after-write", ERROR, SIM_ON_ALL)                               \
    X(WRITE_AFTER_WRITE, "write-after-write", ERROR, SIM_ON_ALL)                             \
    X(WRITE_AFTER_READ, "write-after-read", ERROR, SIM_ON_ALL)                               \
    X(BYTE_NEIGHBOUR, "byte-neighbour", ERROR, SIM_ON_WIDE)                                  \
    X(CONTROL_REGISTER, "control-register", ERROR, SIM_ON_ALL)                               \
    X(TOKEN_RANGE, "token-range", ERROR, SIM_ON_ALL)                                         \
    X(MISSING_TOKEN, "missing-token", AUDIT, SIM_ON_ALL)                                     \
    X(SMALL_GRF_TOKENS, "small-grf-tokens", AUDIT, SIM_ON_XEHPC)                             \
    X(DISTANCE_ACROSS_JUMP, "distance-across-jump", AUDIT, SIM_ON_ALL)                       \
    X(FENCE_AT_BARRIER, "fence-at-barrier", AUDIT, SIM_ON_ALL)                               \
    X(DPAS_MACRO, "dpas-macro", ERROR, SIM_ON_ALL)                                           \
    X(DPAS_MACRO_WAIT, "dpas-macro-wait", ERROR, SIM_ON_ALL)                                 \
    X(DPAS_MACRO_TOKEN, "dpas-macro-token", ERROR, SIM_ON_ALL)                               \
    X(DPAS_OPERANDS, "dpas-operands", ERROR, SIM_ON_ALL)                                     \
    X(FLOAT_ATOMIC, "float-atomic", ERROR, SIM_ON_WIDE)                                      \
    X(REGION_SPAN, "region-span", ERROR, SIM_ON_ALL)                                         \
    X(REGION_FORM, "region-form", ERROR, SIM_ON_ALL)                                         \
    X(REGION_ALIGNMENT, "region-alignment", ERROR, SIM_ON_ALL)                               \
    X(NARROWING, "narrowing", ERROR, SIM_ON_ALL)                                             \
    X(PACKING, "packing", ERROR, SIM_ON_WIDE)                                                \
    X(BYTE_SOURCE, "byte-source", ERROR, SIM_ON_ALL)                                         \
    X(CONVERSION, "conversion", ERROR, SIM_ON_ALL)                                           \
    X(MIXED_TYPES, "mixed-types", ERROR, SIM_ON_ALL)                                         \
    X(BFLOAT, "bfloat", ERROR, SIM_ON_ALL)                                                   \
    X(BFLOAT_LANES, "bfloat-lanes", AUDIT, SIM_ON_ALL)                                       \
    X(PACKED_HALF, "packed-half", ERROR, SIM_ON_ALL)                                         \
    X(MULTIPLY, "multiply", ERROR, SIM_ON_ALL)                                               \
    X(QWORD, "qword", ERROR, SIM_ON_ALL)                                                     \
    X(VECTOR_IMMEDIATE, "vector-immediate", ERROR, SIM_ON_ALL)                               \
    X(MESSAGE_SHAPE, "message-shape", ERROR, SIM_ON_ALL)                                     \
    X(SLM_CACHING, "slm-caching", ERROR, SIM_ON_WIDE)                                        \
    X(ATOMIC_CACHING, "atomic-caching", ERROR, SIM_ON_ALL)                                   \
    X(END_OF_THREAD, "end-of-thread", ERROR, SIM_ON_ALL)                                     \
    X(LARGE_GRF_END, "large-grf-end", AUDIT, SIM_ON_ALL)                                     \
    X(DECLARED_REGISTERS, "declared-registers", ERROR, SIM_ON_ALL)                           \
    X(DECLARED_DPAS, "declared-dpas", ERROR, SIM_ON_ALL)                                     \
    X(DECLARED_BARRIER, "declared-barrier", ERROR, SIM_ON_ALL)                               \
    X(DECLARED_SLM, "declared-slm", ERROR, SIM_ON_ALL)                                       \
    X(DECLARED_ATOMICS, "declared-atomics", ERROR, SIM_ON_ALL)                               \
    X(UNWRITTEN_DATA, "unwritten-data", ERROR, SIM_ON_ALL)                                   \
    X(UNWRITTEN_ADDRESS, "unwritten-address", ERROR, SIM_ON_ALL)                             \
    X(UNWRITTEN_PREDICATE, "unwritten-predicate", ERROR, SIM_ON_ALL)                         \
    X(UNWRITTEN_DPAS, "unwritten-dpas", ERROR, SIM_ON_XE3)                                   \
    X(SLM_RACE, "slm-race", ERROR, SIM_ON_ALL)                                               \
    X(SLM_FENCE, "slm-fence", ERROR, SIM_ON_ALL)                                             \
    X(WA_SEND_SOURCE, "wa-send-source", WORKAROUND, SIM_ON_XEHPC)                            \
    X(WA_SEND_OVERLAP, "wa-send-overlap", WORKAROUND, SIM_ON_XEHPC)                          \
    X(WA_SLM_LOAD_FENCE, "wa-slm-load-fence", WORKAROUND, SIM_ON_XEHPC | SIM_ON_XEHPG)       \
    X(WA_SLM_LOAD_STORE, "wa-slm-load-store", WORKAROUND, SIM_ON_XEHPC | SIM_ON_XEHPG)       \
    X(WA_FLAG_PIPES, "wa-flag-pipes", WORKAROUND, SIM_ON_WIDE)                               \
    X(WA_ADDRESS_WRITE, "wa-address-write", WORKAROUND, SIM_ON_XEHPC | SIM_ON_XEHPG)         \
    X(WA_FIRST_INSTRUCTION, "wa-first-instruction", WORKAROUND, SIM_ON_XEHPC | SIM_ON_XEHPG) \
    X(WA_AFTER_END, "wa-after-end", WORKAROUND, SIM_ON_XEHPC | SIM_ON_XEHPG)                 \
    X(WA_HALF_MOVE, "wa-half-move", WORKAROUND, SIM_ON_XEHPC)                                \
    X(WA_DOUBLE_BROADCAST, "wa-double-broadcast", WORKAROUND, SIM_ON_XEHPC)                  \
    X(WA_ODD_WORD, "wa-odd-word", WORKAROUND, SIM_ON_XEHPC | SIM_ON_XE2)                     \
    X(WA_NARROW_SELECT, "wa-narrow-select", WORKAROUND, SIM_ON_XEHPC | SIM_ON_XE2)           \
    X(WA_HALF_MATH, "wa-half-math", WORKAROUND, SIM_ON_WIDE)                                 \
    X(WA_MULTIPLY_SOURCE, "wa-multiply-source", WORKAROUND, SIM_ON_XE2 | SIM_ON_XE3)         \
    X(WA_BLOCK_OFFSET, "wa-block-offset", WORKAROUND, SIM_ON_XE2)                            \
    X(WA_DISCARD_FENCE, "wa-discard-fence", WORKAROUND, SIM_ON_XE2)                          \
    X(WA_FENCE_FLUSH, "wa-fence-flush", WORKAROUND, SIM_ON_XEHPG)                            \
    X(WA_END_DISTANCE, "wa-end-distance", WORKAROUND, SIM_ON_XEHPG)                          \
    X(WA_END_FENCE, "wa-end-fence", WORKAROUND, SIM_ON_XEHPG)                                \
    X(WA_END_ACCUMULATOR, "wa-end-accumulator", AUDIT, SIM_ON_XEHPG)                         \
    X(WA_END_SELECT, "wa-end-select", AUDIT, SIM_ON_XEHPG)                                   \
    X(WA_SPLIT_BARRIER, "wa-split-barrier", AUDIT, SIM_ON_XEHPG)                             \
    X(WA_DPAS_MASKED_SOURCE, "wa-dpas-masked-source", AUDIT, SIM_ON_XEHPG)                   \
    X(WA_DPAS_COMPUTED_SOURCE, "wa-dpas-computed-source", AUDIT, SIM_ON_XEHPG)               \
    X(WA_DPAS_DUMMY, "wa-dpas-dummy", AUDIT, SIM_ON_XEHPG)                                   \
    X(WA_LONE_DPAS, "wa-lone-dpas", AUDIT, SIM_ON_XEHPG)

typedef enum SimRule {
#define X(name, text, severity, gpus) SIM_RULE_##name,
    SIM_RULES(X)
#undef X
        SIM_RULE_COUNT
} SimRule;

typedef struct SimRuleInfo {
    const char *name;
    SimSeverity severity;
    uint8_t gpus;
} SimRuleInfo;

extern const SimRuleInfo sim_rules[SIM_RULE_COUNT];

/* The figures that differ between GPUs. Which rules hold where is in SIM_RULES. */
typedef struct SimCheckedGpu {
    uint8_t tokens, large_grf_tokens;
    uint8_t dpas_macro_reach;      /* rows of a macro after which a member's result may be read within it */
    uint8_t end_payload_registers; /* the end-of-thread payload is among this many at the top; 0 for any */
    bool math_has_token;
    bool has_qword, has_vf, has_half_accumulator;
    bool qword_is_long; /* 64-bit integers, and 64-bit sources, go to the long pipe */
} SimCheckedGpu;

const SimCheckedGpu *sim_checked_gpu(SimHw hw);

/* Who is being checked, how severely, and where the report goes. */
typedef struct SimJudge {
    const SimKernel *kernel;
    const SimThread *thread; /* NULL where the code alone breaks a rule */
    SimReport *report;
    SimSeverity fails_up_to;
    atomic_bool *warned; /* by rule, for this kernel */
} SimJudge;

static inline bool sim_rule_holds(SimRule rule, SimHw hw)
{
    return sim_rules[rule].gpus >> hw & 1;
}

/* Reports a broken rule. True means carry on: the rule does not hold here, or drew only a warning. */
bool sim_broken(const SimJudge *judge, SimRule rule, const SimInstruction *instruction, const char *format,
                ...) __attribute__((format(printf, 4, 5)));

/* Returns false. */
bool sim_out_of_memory(const SimJudge *judge);

/* "0x1A0 `disassembly`", to name the other instruction of a pair. */
typedef struct SimCitation {
    char text[240];
} SimCitation;

SimCitation sim_cite(const SimInstruction *instruction);

/* "r12" or "f0.1", for an index into a thread's registers. */
typedef struct SimRegisterName {
    char text[32];
} SimRegisterName;

SimRegisterName sim_register_name(const SimKernel *kernel, uint32_t byte);

#endif
