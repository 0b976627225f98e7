/* Probes of launching: arguments and indices. */
#include "selftest/probes/kernel.h"

void bench_build_nothing(Kernel *kernel)
{
    (void)kernel;
}

void bench_build_argument(Kernel *kernel)
{
    xejit_value lanes = xejit_build_lanes(kernel->builder, LANES);
    write_output(kernel, integer(kernel, 0), compute(kernel, lanes, XEJIT_PLUS, kernel->argument), LANES);
}

double bench_expect_argument(const BenchProbe *probe, int index)
{
    (void)probe;
    return index + BENCH_PROBE_ARGUMENT;
}

/* The indices are the digits of a position, which holds them again in decimal. */
void bench_build_indices(Kernel *kernel)
{
    xejit_value position = integer(kernel, 0), digits = position;
    for (xejit_index which = XEJIT_GROUP_X; which <= XEJIT_THREAD; which++) {
        xejit_value index = xejit_build_index(kernel->builder, which);
        position = plus_times(kernel, index, position, kernel->probe->groups);
        digits = plus_times(kernel, index, digits, 10);
    }
    write_output(kernel, position, digits, 1);
}

double bench_expect_indices(const BenchProbe *probe, int index)
{
    int digits = 0;
    for (int place = 1; index; place *= 10, index /= probe->groups)
        digits += index % probe->groups * place;
    return digits;
}
