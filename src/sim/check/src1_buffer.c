/* XeHPG's systolic array keeps the last src1 that it read, and in a fused pair can miss that the registers
 * have changed. These rules follow, along every path, what last wrote each register. */
#include "sim/check/code.h"

#include <stdlib.h>
#include <string.h>

enum { FULL_REPEAT = 8, INSTRUCTION_BYTES = 16, CODE_LINE_BYTES = 64 };

typedef enum Writer {
    WRITER_COMPUTATION = 1,
    WRITER_MASKED_LOAD = 2 /* with no dpas since */
} Writer;

typedef struct Place {
    uint8_t writers[SIM_MAX_GRFS]; /* before the instruction, on any path */
    bool is_target;
} Place;

static bool multiplies_data(const SimInstruction *instruction)
{
    return instruction->form == SIM_FORM_DPAS && !sim_is_dummy_dpas(instruction);
}

static void follow(const SimKernel *kernel, const SimInstruction *instruction, const SimFootprint *footprint,
                   uint8_t *writers)
{
    const SimSpan *dst = &footprint->writes[SIM_WRITE_DST];
    uint32_t grf_bytes = kernel->gpu->grf_bytes;
    if (multiplies_data(instruction))
        for (unsigned reg = 0; reg < SIM_MAX_GRFS; reg++)
            writers[reg] &= WRITER_COMPUTATION;
    if (instruction->dst.file != SIM_FILE_GRF)
        return;
    for (uint32_t reg = dst->begin / grf_bytes; reg * grf_bytes < dst->end && reg < SIM_MAX_GRFS; reg++) {
        if (instruction->form != SIM_FORM_SEND)
            writers[reg] = WRITER_COMPUTATION;
        else
            writers[reg] = instruction->predicate ? writers[reg] | WRITER_MASKED_LOAD : 0;
    }
}

/* Returns whether that told the place anything new. */
static bool merge(Place *place, const uint8_t *writers)
{
    uint8_t added = 0;
    for (unsigned reg = 0; reg < SIM_MAX_GRFS; reg++) {
        added |= (uint8_t)(writers[reg] & ~place->writers[reg]);
        place->writers[reg] |= writers[reg];
    }
    return added != 0;
}

static void find_writers(const SimKernel *kernel, const SimCheckedCode *code, Place *places)
{
    for (bool again = true; again;) {
        again = false;
        for (uint32_t index = 0; index < kernel->instruction_count; index++) {
            uint8_t writers[SIM_MAX_GRFS];
            uint32_t next[3];
            memcpy(writers, places[index].writers, sizeof writers);
            follow(kernel, &kernel->instructions[index], &code->footprints[index], writers);
            for (unsigned i = code->reachable[index] ? sim_successors(kernel, index, next) : 0; i-- > 0;) {
                places[next[i]].is_target |= next[i] != index + 1;
                again |= merge(&places[next[i]], writers) && next[i] <= index;
            }
        }
    }
}

static bool continues_macro(const SimKernel *kernel, const SimInstruction *instruction)
{
    return instruction != kernel->instructions && instruction[-1].form == SIM_FORM_DPAS &&
           instruction[-1].atomic;
}

/* Where Intel's compiler expects the array to reuse src1. `previous` is the basic block's last dpas. */
static bool may_reuse_src1(const SimKernel *kernel, const SimInstruction *instruction,
                           const SimInstruction *previous)
{
    if (!previous || (instruction->atomic && instruction[1].src[1].reg == instruction->src[1].reg))
        return true;
    return !continues_macro(kernel, previous) && previous->src[1].reg == instruction->src[1].reg;
}

static bool check_dpas(const SimJudge *judge, const SimInstruction *instruction,
                       const SimInstruction *previous, const uint8_t *writers)
{
    const SimKernel *kernel = judge->kernel;
    uint32_t first = instruction->src[1].reg,
             count = sim_dpas_operand_bytes(instruction, 2) / kernel->gpu->grf_bytes;
    SIM_REQUIRE(!(writers[first] & WRITER_MASKED_LOAD), WA_DPAS_MASKED_SOURCE,
                "a predicated load wrote src1: move r%u onto itself first", first);
    if (instruction->repeat_count != FULL_REPEAT || continues_macro(kernel, instruction) ||
        !may_reuse_src1(kernel, instruction, previous))
        return true;
    for (uint32_t reg = first; reg < first + count && reg < SIM_MAX_GRFS; reg++)
        SIM_REQUIRE(!(writers[reg] & WRITER_COMPUTATION), WA_DPAS_COMPUTED_SOURCE,
                    "r%u of src1 was computed, not loaded: open the macro with a dummy member", reg);
    return true;
}

static bool check_dummy(const SimJudge *judge, const SimInstruction *instruction,
                        const SimInstruction *previous)
{
    const SimInstruction *next = instruction + 1;
    SIM_REQUIRE(!previous || previous->src[1].reg != instruction->src[1].reg, WA_DPAS_DUMMY,
                "the array already holds r%u as src1: give the dummy another", instruction->src[1].reg);
    bool adds_to_dst = next->src[0].file == SIM_FILE_GRF && next->src[0].reg == next->dst.reg;
    SIM_REQUIRE(!adds_to_dst || instruction->offset / CODE_LINE_BYTES ==
                                    (next->offset + INSTRUCTION_BYTES - 1) / CODE_LINE_BYTES,
                WA_DPAS_DUMMY,
                "the next member reads dst, and must share the dummy's cache line: put a sync.nop first");
    return true;
}

bool sim_check_src1_buffer(const SimJudge *judge, const SimCheckedCode *code)
{
    const SimKernel *kernel = judge->kernel;
    if (!sim_rule_holds(SIM_RULE_WA_DPAS_COMPUTED_SOURCE, kernel->info.hw) || !kernel->info.has_dpas)
        return true;
    Place *places = calloc((size_t)kernel->instruction_count + 1, sizeof *places);
    if (!places)
        return sim_out_of_memory(judge);
    find_writers(kernel, code, places);
    bool ok = true;
    const SimInstruction *previous = NULL;
    for (uint32_t index = 0; ok && index < kernel->instruction_count; index++) {
        const SimInstruction *instruction = &kernel->instructions[index];
        if (places[index].is_target || instruction->form == SIM_FORM_BRANCH)
            previous = NULL;
        if (instruction->form != SIM_FORM_DPAS || !code->reachable[index])
            continue;
        if (sim_is_dummy_dpas(instruction)) {
            ok = check_dummy(judge, instruction, previous);
        } else {
            ok = check_dpas(judge, instruction, previous, places[index].writers);
            previous = instruction;
        }
    }
    free(places);
    return ok;
}
