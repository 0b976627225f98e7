/* Probes of work-groups: SLM, barriers, fences, and threads that branch apart. */
#include "selftest/probes/kernel.h"

/* Each thread takes the next one's row, through the top of SLM or else the output's second half. */
void bench_build_exchange(Kernel *kernel)
{
    const BenchProbe *probe = kernel->probe;
    xejit_builder *builder = kernel->builder;
    int row_bytes = LANES * bytes_of(probe->input), all_bytes = probe->threads * row_bytes;
    xejit_space space = probe->slm_bytes ? XEJIT_SLM : XEJIT_GLOBAL;
    xejit_value area = probe->slm_bytes
                           ? integer(kernel, probe->slm_bytes - all_bytes)
                           : compute(kernel, kernel->output, XEJIT_PLUS, integer(kernel, all_bytes));
    xejit_value thread = xejit_build_index(builder, XEJIT_THREAD);
    xejit_value first = compute(kernel, thread, XEJIT_TIMES, integer(kernel, LANES));
    xejit_value next = compute(kernel, compute(kernel, thread, XEJIT_PLUS, integer(kernel, 1)), XEJIT_AND,
                               integer(kernel, probe->threads - 1));
    xejit_build_store(builder, space, plus_times(kernel, area, thread, row_bytes),
                      read_input(kernel, first, LANES), no_mask);
    if (space != XEJIT_SLM)
        xejit_build_fence(builder, space);
    xejit_build_barrier(builder);
    write_output(kernel, first,
                 xejit_build_load(builder, space, plus_times(kernel, area, next, row_bytes), probe->input,
                                  LANES, no_mask),
                 LANES);
}

double bench_expect_exchange(const BenchProbe *probe, int index)
{
    int all = probe->threads * LANES;
    return bench_probe_input(index < all ? (index + LANES) % all : index - all);
}

/* In each round every thread stages a row, and adds up the next thread's. SLM has two halves that take turns,
 * so one barrier a round is enough. */
void bench_build_staging(Kernel *kernel)
{
    const BenchProbe *probe = kernel->probe;
    xejit_builder *builder = kernel->builder;
    int row_bytes = LANES * bytes_of(probe->input);
    xejit_value thread = xejit_build_index(builder, XEJIT_THREAD), one = integer(kernel, 1);
    xejit_value next = compute(kernel, compute(kernel, thread, XEJIT_PLUS, one), XEJIT_AND,
                               integer(kernel, probe->threads - 1));
    xejit_value first = compute(kernel, thread, XEJIT_TIMES, integer(kernel, LANES));
    xejit_value sum = xejit_build_variable(builder, XEJIT_S32, LANES);
    xejit_value round = xejit_build_loop(builder, integer(kernel, 0), kernel->argument, 1);
    xejit_value half =
        plus_times(kernel, integer(kernel, 0), compute(kernel, round, XEJIT_AND, one), probe->slm_bytes / 2);
    xejit_build_store(builder, XEJIT_SLM, plus_times(kernel, half, thread, row_bytes),
                      read_input(kernel, plus_times(kernel, first, round, probe->count), LANES), no_mask);
    xejit_build_barrier(builder);
    xejit_value row = xejit_build_load(builder, XEJIT_SLM, plus_times(kernel, half, next, row_bytes),
                                       probe->input, LANES, no_mask);
    xejit_build_assign(builder, sum, plus_times(kernel, row, sum, 2));
    xejit_build_end(builder);
    write_output(kernel, first, sum, LANES);
}

double bench_expect_staging(const BenchProbe *probe, int index)
{
    int sum = 0;
    for (int round = 0; round < BENCH_PROBE_ARGUMENT; round++)
        sum = 2 * sum + bench_probe_input(round * probe->count + (index + LANES) % probe->count);
    return sum;
}

/* Thread t adds up t rows, so on XeHPG the driver must have kept the pairs apart. */
void bench_build_parting(Kernel *kernel)
{
    xejit_builder *builder = kernel->builder;
    xejit_value thread = xejit_build_index(builder, XEJIT_THREAD);
    xejit_value first = compute(kernel, thread, XEJIT_TIMES, integer(kernel, LANES));
    xejit_value sum = xejit_build_variable(builder, XEJIT_S32, LANES);
    xejit_value start = xejit_build_loop(builder, integer(kernel, 0), first, LANES);
    xejit_build_assign(builder, sum, compute(kernel, sum, XEJIT_PLUS, read_input(kernel, start, LANES)));
    xejit_build_end(builder);
    write_output(kernel, first, sum, LANES);
}

double bench_expect_parting(const BenchProbe *probe, int index)
{
    (void)probe;
    int sum = 0;
    for (int earlier = index % LANES; earlier < index; earlier += LANES)
        sum += bench_probe_input(earlier);
    return sum;
}
