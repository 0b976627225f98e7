#include "sim_check/mutants.h"

#include "sim/check/footprint.h"
#include "sim/zebin/zebin.h"
#include "support/process.h"

enum { SWSB_SHIFT = 8, SYNC_MASK_AT = 12 };

Mutant *list_mutants(const SimKernel *kernel, size_t *count)
{
    static const Removal by_use[] = {
        [SIM_TOKEN_SET] = REMOVE_TOKEN, [SIM_TOKEN_SRC] = REMOVE_SRC_WAIT, [SIM_TOKEN_DST] = REMOVE_DST_WAIT};
    Mutant *mutants = malloc(((size_t)kernel->instruction_count * (2 + 32) + 1) * sizeof *mutants),
           *next = mutants;
    require_that(mutants != NULL, "malloc");
    for (uint32_t i = 0; i < kernel->instruction_count; i++) {
        const SimInstruction *instruction = &kernel->instructions[i];
        if (instruction->opcode == SIM_OP_ILLEGAL)
            continue;
        if (instruction->swsb.distance)
            *next++ = (Mutant){.index = i, .removal = REMOVE_DISTANCE};
        if (instruction->swsb.token_use != SIM_TOKEN_NONE)
            *next++ = (Mutant){i, by_use[instruction->swsb.token_use], instruction->swsb.token, false};
        if (instruction->src[0].file != SIM_FILE_IMMEDIATE || instruction->bytes != 16)
            continue;
        uint32_t reads = sim_synced_tokens(instruction, SIM_SYNC_ALLRD);
        for (uint32_t mask = reads | sim_synced_tokens(instruction, SIM_SYNC_ALLWR); mask; mask &= mask - 1)
            *next++ =
                (Mutant){i, reads ? REMOVE_SRC_WAIT : REMOVE_DST_WAIT, (uint8_t)__builtin_ctz(mask), true};
    }
    *count = (size_t)(next - mutants);
    return mutants;
}

static bool same_swsb(SimSwsb a, SimSwsb b)
{
    return a.distance == b.distance && (!a.distance || a.pipe == b.pipe) && a.token_use == b.token_use &&
           (a.token_use == SIM_TOKEN_NONE || a.token == b.token) && a.no_acc_token == b.no_acc_token;
}

void apply_mutant(const SimKernel *kernel, const Mutant *mutant, uint8_t *code)
{
    const SimInstruction *instruction = &kernel->instructions[mutant->index];
    uint8_t *bytes = code + instruction->offset;
    if (mutant->from_mask) {
        require_that(bytes[SYNC_MASK_AT + mutant->token / 8] >> mutant->token % 8 & 1,
                     "the mask's bit is set");
        bytes[SYNC_MASK_AT + mutant->token / 8] ^= (uint8_t)(1 << mutant->token % 8);
        return;
    }
    SimSwsb wanted = instruction->swsb;
    if (mutant->removal == REMOVE_DISTANCE)
        wanted.distance = 0;
    else
        wanted.token_use = SIM_TOKEN_NONE;
    /* Trying each value of the field takes no knowledge of its encoding. */
    uint32_t values = instruction->hw == SIM_XEHPG ? 1 << 8 : 1 << 10, word;
    memcpy(&word, bytes, sizeof word);
    for (uint32_t value = 0; value < values; value++) {
        word = (word & ~((values - 1) << SWSB_SHIFT)) | value << SWSB_SHIFT;
        memcpy(bytes, &word, sizeof word);
        SimInstruction decoded;
        if (!sim_decode(instruction->hw, code, kernel->info.code_bytes, instruction->offset, &decoded) &&
            same_swsb(decoded.swsb, wanted))
            return;
    }
    require_that(false, "an annotation has an encoding without its distance, or without its token");
}

static SimKernel *decoded_kernel(const SimKernelInfo *info)
{
    SimReport report;
    SimKernel *kernel = sim_kernel_create(info);
    require_that(kernel && sim_kernel_decode(kernel, &report), "decoding a kernel");
    return kernel;
}

SimKernel *mutated_kernel(const SimKernel *kernel, const Mutant *mutant)
{
    SimKernelInfo info = kernel->info;
    uint8_t *code = malloc(info.code_bytes);
    require_that(code != NULL, "malloc");
    memcpy(code, info.code, info.code_bytes);
    apply_mutant(kernel, mutant, code);
    info.code = code;
    SimKernel *mutated = decoded_kernel(&info);
    free(code);
    return mutated;
}

SimKernel *kernel_of_zebin(const uint8_t *bytes, size_t size)
{
    const char *const gpus[] = {"xehpc", "xe2", "xe3", "xehpg"};
    for (size_t i = 0; i < sizeof gpus / sizeof gpus[0]; i++) {
        Zebin zebin;
        ZebinLog log = {""};
        if (!zebin_load(&zebin, bytes, size, sim_product_find(gpus[i]), &log))
            continue;
        require_that(zebin.kernel_count == 1, "the zebin holds one kernel");
        SimKernel *kernel = decoded_kernel(&zebin.kernels[0].info);
        zebin_free(&zebin);
        return kernel;
    }
    require_that(false, "the file is a zebin for a known GPU");
    return NULL;
}
