#include "sim/exec/operation.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_CODE_BYTES = 16 << 20 };

SimKernel *sim_kernel_create(const SimKernelInfo *info)
{
    size_t name_bytes = strlen(info->name) + 1;
    SimKernel *kernel = malloc(sizeof *kernel + info->code_bytes + name_bytes);
    if (!kernel)
        return NULL;
    uint8_t *copies = (uint8_t *)(kernel + 1);
    *kernel = (SimKernel){.info = *info, .gpu = sim_gpu(info->hw)};
    kernel->info.name = memcpy(copies, info->name, name_bytes);
    kernel->info.code = copies + name_bytes;
    if (info->code_bytes)
        memcpy(copies + name_bytes, info->code, info->code_bytes);
    pthread_mutex_init(&kernel->lock, NULL);
    return kernel;
}

void sim_kernel_forget(SimKernel *kernel)
{
    if (kernel->checks.destroy)
        kernel->checks.destroy(kernel->checks.state);
    if (kernel->timing.destroy)
        kernel->timing.destroy(kernel->timing.state);
    kernel->checks = kernel->timing = (SimAttachment){0};
    free(kernel->instructions);
    free(kernel->index_at);
    free(kernel->operations);
    kernel->instructions = NULL;
    kernel->index_at = NULL;
    kernel->operations = NULL;
    kernel->instruction_count = 0;
}

void sim_kernel_destroy(SimKernel *kernel)
{
    if (!kernel)
        return;
    sim_kernel_hold(kernel);
    sim_kernel_forget(kernel);
    pthread_mutex_destroy(&kernel->lock);
    free(kernel);
}

static bool decode(SimKernel *kernel, SimReport *report)
{
    const SimKernelInfo *info = &kernel->info;
    if (info->code_bytes > MAX_CODE_BYTES || info->grf_count < 8 || info->grf_count > SIM_MAX_GRFS)
        return sim_report(report, kernel, NULL, NULL, "illegal kernel",
                          "it has over 16 MiB of code, or not 8 to 256 registers");
    size_t slots = info->code_bytes / 8 + 2;
    kernel->instructions = calloc(slots, sizeof *kernel->instructions);
    kernel->index_at = malloc(slots * sizeof *kernel->index_at);
    kernel->operations = calloc(slots, sizeof *kernel->operations);
    if (!kernel->instructions || !kernel->index_at || !kernel->operations) {
        sim_kernel_forget(kernel);
        return sim_report(report, kernel, NULL, NULL, "out of memory", "no room to decode it");
    }
    memset(kernel->index_at, 0xFF, slots * sizeof *kernel->index_at);
    /* One more than there are stands for running off the end. */
    for (uint32_t offset = 0, index = 0;; offset += kernel->instructions[index++].bytes) {
        kernel->operations[index].problem =
            sim_decode(info->hw, info->code, info->code_bytes, offset, &kernel->instructions[index]);
        kernel->instruction_count = index;
        if (offset >= info->code_bytes)
            break;
        kernel->index_at[offset / 8] = index;
    }
    sim_prepare_operations(kernel);
    return true;
}

bool sim_kernel_decode(SimKernel *kernel, SimReport *report)
{
    pthread_mutex_lock(&kernel->lock);
    bool decoded = kernel->operations || decode(kernel, report);
    pthread_mutex_unlock(&kernel->lock);
    return decoded;
}

uint32_t sim_instruction_index(const SimKernel *kernel, uint32_t offset)
{
    return offset % 8 || offset >= kernel->info.code_bytes ? SIM_NO_INSTRUCTION
                                                           : kernel->index_at[offset / 8];
}

bool sim_report(SimReport *report, const SimKernel *kernel, const SimThread *thread,
                const SimInstruction *instruction, const char *rule, const char *format, ...)
{
    char who[96] = "", where[32] = "", disassembly[256] = "", reason[1280];
    if (thread)
        snprintf(who, sizeof who, ", work-group (%u, %u, %u), thread %u", thread->group->id[0],
                 thread->group->id[1], thread->group->id[2], thread->index);
    if (instruction) {
        snprintf(where, sizeof where, ", offset 0x%x: ", instruction->offset);
        sim_disassemble(instruction, disassembly, sizeof disassembly);
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    snprintf(report->text, sizeof report->text, "kernel %.200s%s%s%s: %.100s: %s", kernel->info.name, who,
             where, disassembly, rule, reason);
    return false;
}
