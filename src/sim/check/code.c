#include "sim/check/code.h"

#include "sim/check/unwritten.h"

#include <stdlib.h>

unsigned sim_entries(const SimKernel *kernel, uint32_t entries[2])
{
    unsigned count = 0;
    if (kernel->instruction_count)
        entries[count++] = 0;
    uint32_t second = sim_instruction_index(kernel, kernel->info.skip_local_id_load_offset);
    if (second != 0 && second != SIM_NO_INSTRUCTION)
        entries[count++] = second;
    return count;
}

static bool falls_through(const SimInstruction *instruction)
{
    SimOpcode opcode = instruction->opcode;
    if (opcode == SIM_OP_ILLEGAL || instruction->end_of_thread)
        return false;
    return instruction->predicate != SIM_PRED_NONE || (opcode != SIM_OP_JMPI && opcode != SIM_OP_RET);
}

unsigned sim_successors(const SimKernel *kernel, uint32_t index, uint32_t next[3])
{
    const SimInstruction *instruction = &kernel->instructions[index];
    bool branches = instruction->form == SIM_FORM_BRANCH && instruction->opcode != SIM_OP_ILLEGAL;
    uint32_t candidates[3] = {
        falls_through(instruction) ? index + 1 : SIM_NO_INSTRUCTION,
        branches && instruction->has_jip ? sim_instruction_index(kernel, instruction->jip)
                                         : SIM_NO_INSTRUCTION,
        branches && instruction->has_uip ? sim_instruction_index(kernel, instruction->uip)
                                         : SIM_NO_INSTRUCTION,
    };
    unsigned count = 0;
    for (unsigned i = 0; i < 3; i++)
        if (candidates[i] < kernel->instruction_count)
            next[count++] = candidates[i];
    return count;
}

static bool mark_reachable(const SimKernel *kernel, bool *reachable)
{
    uint32_t *stack = malloc((3 * (size_t)kernel->instruction_count + 2) * sizeof *stack);
    if (!stack)
        return false;
    for (uint32_t depth = sim_entries(kernel, stack); depth;) {
        uint32_t index = stack[--depth];
        if (!reachable[index])
            depth += sim_successors(kernel, index, stack + depth);
        reachable[index] = true;
    }
    free(stack);
    return true;
}

static void destroy_code(void *state)
{
    SimCheckedCode *code = state;
    free(code->footprints);
    free(code->reachable);
    free(code->watched);
    free(code->watched_in_sample);
    free(code);
}

static void note_slm_access(SimCheckedCode *code, const SimInstruction *instruction, bool reachable)
{
    const SimMessage *message = &instruction->send.message;
    if (instruction->form != SIM_FORM_SEND || message->unit != SIM_UNIT_SLM ||
        message->kind == SIM_MESSAGE_FENCE)
        return;
    if (reachable && !code->slm_access)
        code->slm_access = instruction;
    if (instruction->send.descriptor_in_register || message->element_bytes < 4)
        code->slm_granule = 1;
}

SimCheckedCode *sim_checked_code(SimKernel *kernel)
{
    if (kernel->checks.state)
        return kernel->checks.state;
    size_t count = (size_t)kernel->instruction_count + 1;
    SimCheckedCode *code = calloc(1, sizeof *code);
    if (!code)
        return NULL;
    code->footprints = calloc(count, sizeof *code->footprints);
    code->reachable = calloc(count, sizeof *code->reachable);
    code->watched = calloc(count, 1);
    code->watched_in_sample = calloc(count, 1);
    if (!code->footprints || !code->reachable || !code->watched || !code->watched_in_sample ||
        !mark_reachable(kernel, code->reachable)) {
        destroy_code(code);
        return NULL;
    }
    code->slm_granule = 4;
    for (uint32_t i = 0; i < kernel->instruction_count; i++) {
        const SimInstruction *instruction = &kernel->instructions[i];
        sim_footprint(kernel, instruction, &code->footprints[i]);
        code->watched[i] = code->footprints[i].depends_on_step;
        code->watched_in_sample[i] = code->watched[i] || sim_unwritten_needs_step(instruction);
        note_slm_access(code, instruction, code->reachable[i]);
    }
    kernel->checks = (SimAttachment){code, destroy_code};
    return code;
}

/* The driver sets the hardware up from .ze_info, and never looks at the code. */
static bool check_declarations(const SimJudge *judge, const SimInstruction *instruction,
                               const SimFootprint *footprint)
{
    const SimKernelInfo *info = &judge->kernel->info;
    const SimOperand *operands[] = {&instruction->dst, &instruction->src[0], &instruction->src[1],
                                    &instruction->src[2]};
    const SimSpan *spans[] = {&footprint->writes[SIM_WRITE_DST], &footprint->reads[0], &footprint->reads[1],
                              &footprint->reads[2]};
    for (unsigned i = 0; i < 4; i++) {
        uint32_t used = (spans[i]->end + judge->kernel->gpu->grf_bytes - 1U) / judge->kernel->gpu->grf_bytes;
        SIM_REQUIRE(operands[i]->file != SIM_FILE_GRF || used <= info->grf_count, DECLARED_REGISTERS,
                    "reaches r%u, but .ze_info declares grf_count %u", used - 1, info->grf_count);
    }
    const SimCheckedGpu *gpu = sim_checked_gpu(info->hw);
    unsigned tokens = info->grf_count >= SIM_MAX_GRFS ? gpu->large_grf_tokens : gpu->tokens;
    SIM_REQUIRE(instruction->swsb.token_use == SIM_TOKEN_NONE || instruction->swsb.token < tokens,
                TOKEN_RANGE, "names $%u, but a thread with %u registers has %u tokens",
                instruction->swsb.token, info->grf_count, tokens);
    SIM_REQUIRE(instruction->swsb.token_use == SIM_TOKEN_NONE || instruction->swsb.token < 16 ||
                    info->grf_count >= SIM_MAX_GRFS,
                SMALL_GRF_TOKENS,
                "names $%u, but Intel's compiler gives a thread with %u registers only 16 tokens",
                instruction->swsb.token, info->grf_count);
    SIM_REQUIRE(instruction->form != SIM_FORM_DPAS || info->has_dpas, DECLARED_DPAS,
                ".ze_info lacks has_dpas, so the driver leaves the systolic array off");
    if (instruction->form != SIM_FORM_SEND || instruction->send.descriptor_in_register)
        return true;
    const SimMessage *message = &instruction->send.message;
    SIM_REQUIRE(message->kind != SIM_MESSAGE_BARRIER || info->barrier_count, DECLARED_BARRIER,
                ".ze_info lacks barrier_count, so the work-group gets no barrier");
    SIM_REQUIRE(message->kind != SIM_MESSAGE_ATOMIC || message->unit == SIM_UNIT_SLM ||
                    info->has_global_atomics,
                DECLARED_ATOMICS, ".ze_info lacks has_global_atomics");
    return true;
}

static bool check_instruction(const SimJudge *judge, const SimFootprint *footprints, uint32_t index)
{
    const SimInstruction *instruction = &judge->kernel->instructions[index];
    if (!check_declarations(judge, instruction, &footprints[index]))
        return false;
    if (sim_is_alu(instruction) &&
        !(sim_check_types(judge, instruction) && sim_check_regions(judge, instruction)))
        return false;
    if (instruction->form == SIM_FORM_DPAS && !sim_check_dpas(judge, footprints, index))
        return false;
    if (instruction->form == SIM_FORM_SEND && !instruction->send.descriptor_in_register &&
        !sim_check_message(judge, instruction, &instruction->send.message))
        return false;
    SimQueue queue = footprints[index].queue;
    SIM_REQUIRE(sim_is_in_order(queue) || queue == SIM_QUEUE_NONE ||
                    instruction->swsb.token_use == SIM_TOKEN_SET || instruction->atomic ||
                    instruction->end_of_thread,
                MISSING_TOKEN, "finishes out of order, but takes no token");
    SIM_REQUIRE(!instruction->atomic || queue != SIM_QUEUE_FLOAT, FLOAT_ATOMIC,
                "an instruction of the float pipe cannot carry {Atomic}");
    return sim_check_workarounds(judge, footprints, index);
}

bool sim_check_code(const SimJudge *judge, SimCheckedCode *code)
{
    const SimKernel *kernel = judge->kernel;
    if (code->passed > (int)judge->fails_up_to)
        return true;
    for (uint32_t i = 0; i < kernel->instruction_count; i++)
        if (code->reachable[i] && kernel->instructions[i].opcode != SIM_OP_ILLEGAL &&
            !check_instruction(judge, code->footprints, i))
            return false;
    if (judge->fails_up_to == SIM_SEVERITY_AUDIT &&
        !(sim_check_all_paths(judge, code->footprints) && sim_check_src1_buffer(judge, code)))
        return false;
    code->passed = (int)judge->fails_up_to + 1;
    return true;
}
