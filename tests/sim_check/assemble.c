#include "sim_check/assemble.h"

#include "support/process.h"

#include <check.h>
#include <inttypes.h>

enum { BUFFER_BYTES = 4096, SLM_BYTES = 1024, FIRST_ZEROED = 10, END_ZEROED = 50 };

static const struct {
    const char *platform;
    bool needs_newer;
} assemblers[] = {[SIM_XEHPC] = {"12p72", false},
                  [SIM_XE2] = {"2", true},
                  [SIM_XE3] = {"3", true},
                  [SIM_XEHPG] = {"12p71", false}};

static const char *newer_tools(void)
{
    const char *folder = getenv("XEJIT_NEWER_TOOLS");
    return folder && *folder ? folder : NULL;
}

bool can_assemble(SimHw hw)
{
    return !assemblers[hw].needs_newer || newer_tools();
}

static void write_prologue(FILE *text, uint64_t buffer)
{
    fprintf(text,
            "(W) mov (8|M0) r7.0<1>:uw 0x76543210:uv\n"
            "(W) add (8|M0) r7.8<1>:uw r7.0<1;1,0>:uw 8:uw {A@1}\n"
            "(W) mov (16|M0) r6.0<1>:ud r0.8<0;1,0>:ub\n"
            "(W) shl (16|M0) r10.0<1>:ud r7.0<1;1,0>:uw 2:uw {A@1}\n"
            "(W) mad (16|M0) r4.0<1>:ud r10.0<1;0>:ud r6.0<1;0>:ud 64:uw {A@1}\n"
            "(W) xor (16|M0) r5.0<1>:ud r4.0<1;1,0>:ud 64:uw {A@1}\n"
            "(W) mov (16|M0) r8.0<1>:ud 0:ud\n"
            "(W) mov (2|M0) r8.10<1>:ub r0.11<0;1,0>:ub\n"
            "(W) mov (1|M0) r9.0<1>:uq 0x%" PRIX64 ":uq\n"
            "(W) mov (16|M0) r12.0<2>:ud r10.0<1;1,0>:ud\n"
            "(W) add (16|M0) r2.0<1>:uq r12.0<2;1,0>:ud r9.0<0;1,0>:uq {A@1}\n",
            buffer);
    const uint32_t block[] = {63, 3, 63, 0, 0, 15 | 1 << 8};
    for (unsigned i = 0; i < sizeof block / sizeof *block; i++)
        fprintf(text, "(W) mov (1|M0) r9.%u<1>:ud %u:ud\n", 2 + i, block[i]);
    for (unsigned reg = FIRST_ZEROED; reg < END_ZEROED; reg += 2)
        fprintf(text, "(W) mov (32|M0) r%u.0<1>:ud 0:ud\n", reg);
    fputs("sync.nop null {A@1}\n", text);
}

static void write_source(const char *path, const Case *test, const char *choice, uint64_t buffer)
{
    FILE *text = fopen(path, "w");
    require_that(text != NULL, path);
    if (!test->whole)
        fputs("(W) mov (8|M0) r127.0<1>:ud r0.0<1;1,0>:ud\n", text);
    if (!test->whole && test->hw != SIM_XEHPG)
        write_prologue(text, buffer);
    for (const char *c = test->code; *c; c++)
        *c == '?' ? fputs(choice, text) : fputc(*c, text);
    if (!test->whole)
        fputs("\n" END("r127") "{EOT,A@1,$15}\nnop", text);
    fputc('\n', text);
    fclose(text);
}

static uint8_t *assemble(const Case *test, const char *choice, uint64_t buffer, size_t *bytes)
{
    char *folder = make_temporary_folder();
    char *source = format_text("%s/kernel.asm", folder), *binary = format_text("%s/kernel.bin", folder);
    write_source(source, test, choice, buffer);
    bool newer = assemblers[test->hw].needs_newer;
    ShellResult result = run_shell("'%s%siga64' -a -p=%s '%s' -o '%s'", newer ? newer_tools() : "",
                                   newer ? "/" : "", assemblers[test->hw].platform, source, binary);
    uint8_t *code = (uint8_t *)read_file(binary, bytes);
    remove_temporary_folder(folder);
    ck_assert_msg(result.status == 0 && code, "iga64 refused `%s`:\n%.1500s", choice, result.output);
    free(result.output);
    free(source);
    free(binary);
    return code;
}

void trial_start(Trial *trial, const Case *test, const char *choice, Omission omits)
{
    void *buffer = aligned_alloc(BUFFER_BYTES, BUFFER_BYTES);
    require_that(buffer != NULL, "aligned_alloc");
    memset(buffer, 0, BUFFER_BYTES);
    trial->buffer = (SimAllocation){(uintptr_t)buffer, BUFFER_BYTES};

    SimKernelInfo info = {.name = "trial",
                          .hw = test->hw,
                          .grf_count = test->large_grf ? 256 : 128,
                          .simd_size = 16,
                          .barrier_count = omits != OMIT_BARRIER,
                          .has_dpas = omits != OMIT_DPAS,
                          .disables_fusion = omits == OMIT_FUSION,
                          .has_global_atomics = omits != OMIT_ATOMICS};
    uint8_t *code = assemble(test, choice, trial->buffer.address, &info.code_bytes);
    info.code = code;
    trial->kernel = sim_kernel_create(&info);
    ck_assert_ptr_nonnull(trial->kernel);
    free(code);
    trial->launch = (SimLaunch){.groups = {1, 1, 1},
                                .local_size = {16 * (test->threads ? test->threads : 1), 1, 1},
                                .slm_bytes = omits == OMIT_SLM ? 0 : SLM_BYTES,
                                .allocations = &trial->buffer,
                                .allocation_count = 1,
                                .strict = true};
}

void trial_end(Trial *trial)
{
    sim_kernel_destroy(trial->kernel);
    free((void *)(uintptr_t)trial->buffer.address);
}
