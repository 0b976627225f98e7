/* Probes of flat messages: blocks and scattered lanes. */
#include "selftest/probes/kernel.h"

void bench_build_copy(Kernel *kernel)
{
    const BenchProbe *probe = kernel->probe;
    xejit_space space = (xejit_space)probe->variant;
    xejit_value data =
        xejit_build_load(kernel->builder, space, kernel->input, probe->input, probe->count, no_mask);
    xejit_build_store(kernel->builder, space, kernel->output, data, no_mask);
}

double bench_expect_copy(const BenchProbe *probe, int index)
{
    (void)probe;
    return bench_probe_input(index);
}

enum { GATHER_STEP = 3, LOADED_LANES = 19 };

void bench_build_gather(Kernel *kernel)
{
    xejit_type type = kernel->probe->input;
    xejit_value lanes = xejit_build_lanes(kernel->builder, WIDE);
    xejit_value data = xejit_build_load(
        kernel->builder, XEJIT_GLOBAL, plus_times(kernel, kernel->input, lanes, GATHER_STEP * bytes_of(type)),
        type, WIDE, compute(kernel, lanes, XEJIT_BELOW, integer(kernel, LOADED_LANES)));
    xejit_build_store(kernel->builder, XEJIT_GLOBAL,
                      plus_times(kernel, kernel->output, lanes, bytes_of(type)), data,
                      compute(kernel, lanes, XEJIT_BELOW, integer(kernel, STORED_LANES)));
}

double bench_expect_gather(const BenchProbe *probe, int index)
{
    (void)probe;
    return index < LOADED_LANES ? bench_probe_input(GATHER_STEP * index) : 0;
}

/* Below the native width, a message's payloads hold lanes that it does not have. */
void bench_build_few_lanes(Kernel *kernel)
{
    const BenchProbe *probe = kernel->probe;
    int bytes = bytes_of(probe->input);
    xejit_value lanes = xejit_build_lanes(kernel->builder, probe->count);
    xejit_value next = compute(kernel, lanes, XEJIT_PLUS, integer(kernel, 1));
    xejit_value data = xejit_build_load(kernel->builder, XEJIT_GLOBAL,
                                        plus_times(kernel, kernel->input, next, GATHER_STEP * bytes),
                                        probe->input, probe->count, no_mask);
    xejit_build_store(kernel->builder, XEJIT_GLOBAL, plus_times(kernel, kernel->output, lanes, bytes), data,
                      no_mask);
}

double bench_expect_few_lanes(const BenchProbe *probe, int index)
{
    (void)probe;
    return bench_probe_input(GATHER_STEP * (index + 1));
}
