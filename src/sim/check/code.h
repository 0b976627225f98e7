/* The rules that the code alone decides. Each function returns false with a report. */
#ifndef XEJIT_SIM_CHECK_CODE_H
#define XEJIT_SIM_CHECK_CODE_H

#include "sim/check/footprint.h"
#include "sim/check/rules.h"

/* What the checks keep with a kernel. */
typedef struct SimCheckedCode {
    SimFootprint *footprints;
    bool *reachable;
    /* The instructions that the checks must see one by one: in any work-group, and in a sampled one. */
    uint8_t *watched, *watched_in_sample;
    const SimInstruction *slm_access; /* the first, or NULL */
    uint32_t slm_granule;             /* the bytes that SLM messages never split */
    int passed;                       /* how many severities the code is known to meet */
    atomic_bool warned[SIM_RULE_COUNT];
} SimCheckedCode;

/* Made on the first call, which needs the decoded kernel's lock. NULL means no memory. */
SimCheckedCode *sim_checked_code(SimKernel *kernel);

/* Where control can go next; returns how many. A target held in a register is left out. */
unsigned sim_successors(const SimKernel *kernel, uint32_t index, uint32_t next[3]);
/* The indices of the one or two entry points; returns how many. */
unsigned sim_entries(const SimKernel *kernel, uint32_t entries[2]);

/* Applies all of the following to every instruction that can be reached. */
bool sim_check_code(const SimJudge *judge, SimCheckedCode *code);

bool sim_check_all_paths(const SimJudge *judge, const SimFootprint *footprints); /* only in an audit */
bool sim_check_src1_buffer(const SimJudge *judge, const SimCheckedCode *code);   /* likewise */
bool sim_check_regions(const SimJudge *judge, const SimInstruction *instruction);
bool sim_check_types(const SimJudge *judge, const SimInstruction *instruction);
bool sim_check_message(const SimJudge *judge, const SimInstruction *instruction, const SimMessage *message);
bool sim_check_dpas(const SimJudge *judge, const SimFootprint *footprints, uint32_t index);
bool sim_check_workarounds(const SimJudge *judge, const SimFootprint *footprints, uint32_t index);

/* Ends the calling check with a report, unless the rule is met or draws only a warning. It needs `judge` and
 * `instruction` in scope. */
#define SIM_REQUIRE(met, rule, ...)                                                  \
    do {                                                                             \
        if (!(met) && !sim_broken(judge, SIM_RULE_##rule, instruction, __VA_ARGS__)) \
            return false;                                                            \
    } while (0)

#endif
