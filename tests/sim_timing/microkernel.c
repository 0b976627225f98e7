#include "sim_timing/microkernel.h"

#include <sys/mman.h>

static uint32_t or_one(uint32_t count)
{
    return count ? count : 1;
}

static char *assemble(const Microkernel *microkernel, uint64_t address, size_t *bytes)
{
    char *folder = make_temporary_folder();
    char *source = format_text("%s/k.asm", folder), *binary = format_text("%s/k.bin", folder);
    FILE *file = fopen(source, "w");
    require_that(file != NULL, source);
    fprintf(file, "(W) mov (1) r2.0<1>:d %u:d\n", or_one(microkernel->passes));
    if (!microkernel->on_xehpg)
        fprintf(file, "(W) mov (1) r3.0<1>:uq 0x%llx:uq\n", (unsigned long long)address);
    fprintf(file, "sync.nop null {I@1}\n%s\nLOOP:\n", microkernel->setup ? microkernel->setup : "");
    fputs("(W) add (1) (gt)f1.0 r2.0<1>:d r2.0<0;1,0>:d -1:w\n", file);
    for (uint32_t i = 0; microkernel->body && i < or_one(microkernel->copies); i++)
        fputs(microkernel->body, file);
    int last = microkernel->large_grf ? 255 : 127;
    fprintf(file,
            "(W&f1.0) jmpi LOOP\nEND:\nsync.allwr null\n(W) mov (%d) r%d.0<1>:ud r0.0<1;1,0>:ud\n"
            "(W) send.gtwy (1) null r%d null:0 0x0 0x02000010 {EOT,I@1}\nnop\n",
            microkernel->on_xehpg ? 8 : 16, last, last);
    fclose(file);
    ShellResult result =
        run_shell("iga64 -a -p=%s -o '%s' '%s'", microkernel->on_xehpg ? "12p71" : "12p72", binary, source);
    ck_assert_msg(result.status == 0, "%s", result.output);
    char *code = read_file(binary, bytes);
    free(result.output);
    free(source);
    free(binary);
    remove_temporary_folder(folder);
    return code;
}

bool try_to_time(Microkernel microkernel, double *nanoseconds, SimReport *report)
{
    size_t mapped = microkernel.buffer_bytes + microkernel.buffer_shift + 1;
    void *memory = mmap(NULL, mapped, microkernel.readable ? PROT_READ : PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require_that(memory != MAP_FAILED, "mmap");
    SimAllocation buffer = {(uintptr_t)memory + microkernel.buffer_shift, microkernel.buffer_bytes};
    SimKernelInfo info = {.name = "micro",
                          .hw = microkernel.on_xehpg ? SIM_XEHPG : SIM_XEHPC,
                          .disables_fusion = microkernel.disables_fusion,
                          .grf_count = microkernel.large_grf ? 256 : 128,
                          .simd_size = 16,
                          .barrier_count = 1,
                          .has_dpas = true,
                          .has_global_atomics = true};
    char *code = assemble(&microkernel, buffer.address, &info.code_bytes);
    info.code = (const uint8_t *)code;
    static const uint8_t no_arguments[32];
    SimLaunch launch = {.groups = {or_one(microkernel.groups), 1, 1},
                        .local_size = {16 * or_one(microkernel.threads), 1, 1},
                        .slm_bytes = microkernel.slm_bytes,
                        .cross_thread_data = no_arguments,
                        .cross_thread_bytes = sizeof no_arguments,
                        .allocations = &buffer,
                        .allocation_count = 1};
    SimKernel *kernel = sim_kernel_create(&info);
    SimL3 *l3 = sim_l3_create();
    bool ok = (microkernel.cold || sim_l3_touch(l3, info.hw, buffer, report)) &&
              sim_time(kernel, &launch, l3, nanoseconds, report);
    sim_l3_destroy(l3);
    sim_kernel_destroy(kernel);
    free(code);
    munmap(memory, mapped);
    return ok;
}

double nanoseconds_of(Microkernel microkernel)
{
    double nanoseconds;
    SimReport report = {""};
    bool ok = try_to_time(microkernel, &nanoseconds, &report);
    ck_assert_msg(ok, "%s", report.text);
    return nanoseconds;
}

double cycles_per_pass(Microkernel microkernel)
{
    microkernel.passes = 1000;
    double shorter = nanoseconds_of(microkernel);
    microkernel.passes = 2000;
    return (nanoseconds_of(microkernel) - shorter) / 1000 *
           (microkernel.on_xehpg ? xehpg() : xehpc()).clock_ghz;
}

static TimingParameters parameters_of(SimHw hw)
{
    TimingParameters parameters;
    SimReport report;
    ck_assert(timing_parameters(hw, &parameters, &report));
    return parameters;
}

TimingParameters xehpc(void)
{
    return parameters_of(SIM_XEHPC);
}

TimingParameters xehpg(void)
{
    return parameters_of(SIM_XEHPG);
}
