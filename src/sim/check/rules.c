#include "sim/check/rules.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const SimRuleInfo sim_rules[SIM_RULE_COUNT] = {
#define X(name, text, severity, gpus) {text, SIM_SEVERITY_##severity, gpus},
    SIM_RULES(X)
#undef X
};

const SimCheckedGpu *sim_checked_gpu(SimHw hw)
{
    static const SimCheckedGpu gpus[] = {
        [SIM_XEHPC] = {.tokens = 32,
                       .large_grf_tokens = 32,
                       .dpas_macro_reach = 29,
                       .end_payload_registers = 16,
                       .has_qword = true,
                       .has_vf = true,
                       .has_half_accumulator = true},
        [SIM_XE2] = {.tokens = 16,
                     .large_grf_tokens = 32,
                     .dpas_macro_reach = 33,
                     .end_payload_registers = 16,
                     .has_qword = true,
                     .has_half_accumulator = true},
        [SIM_XE3] = {.tokens = 32,
                     .large_grf_tokens = 32,
                     .dpas_macro_reach = 33,
                     .has_qword = true,
                     .has_half_accumulator = true},
        [SIM_XEHPG] = {.tokens = 16,
                       .large_grf_tokens = 16,
                       .dpas_macro_reach = 32,
                       .end_payload_registers = 16,
                       .math_has_token = true,
                       .has_vf = true,
                       .qword_is_long = true},
    };
    return &gpus[hw];
}

bool sim_broken(const SimJudge *judge, SimRule rule, const SimInstruction *instruction, const char *format,
                ...)
{
    const SimRuleInfo *info = &sim_rules[rule];
    if (!sim_rule_holds(rule, judge->kernel->info.hw))
        return true;
    bool fails = info->severity <= judge->fails_up_to;
    if (!fails && (info->severity == SIM_SEVERITY_AUDIT || atomic_exchange(&judge->warned[rule], true)))
        return true;

    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (fails)
        return sim_report(judge->report, judge->kernel, judge->thread, instruction, info->name, "%s", text);

    SimReport warning;
    sim_report(&warning, judge->kernel, judge->thread, instruction, info->name, "%s", text);
    fprintf(stderr, "xejit-sim: warning: %s\n", warning.text);
    return true;
}

bool sim_out_of_memory(const SimJudge *judge)
{
    return sim_report(judge->report, judge->kernel, NULL, NULL, "out-of-memory",
                      "the host has no memory left for the checks");
}

SimCitation sim_cite(const SimInstruction *instruction)
{
    SimCitation citation;
    char assembly[sizeof citation.text - 16];
    sim_disassemble(instruction, assembly, sizeof assembly);
    snprintf(citation.text, sizeof citation.text, "0x%X `%s`", instruction->offset,
             assembly + strspn(assembly, " "));
    return citation;
}

SimRegisterName sim_register_name(const SimKernel *kernel, uint32_t byte)
{
    SimRegisterName name;
    uint32_t grf_bytes = kernel->gpu->grf_bytes;
    if (byte < SIM_ACC_AT)
        snprintf(name.text, sizeof name.text, "r%u (byte %u)", byte / grf_bytes, byte % grf_bytes);
    else if (byte < SIM_FLAG_AT)
        snprintf(name.text, sizeof name.text, "acc%u", (byte - SIM_ACC_AT) / grf_bytes);
    else if (byte < SIM_ADDRESS_AT)
        snprintf(name.text, sizeof name.text, "f%u.%u", (byte - SIM_FLAG_AT) / 4, byte / 2 % 2);
    else
        snprintf(name.text, sizeof name.text, "%s", byte < SIM_CONTROL_AT ? "a0" : "s0");
    return name;
}
