/* Probes of dpas, fed by flat messages, which every GPU has. */
#include "selftest/probes/kernel.h"

enum { DPAS_ROW_BYTES = 32, B_START = BENCH_PROBE_ELEMENTS / 2 };

/* f32 input stands for tf32. */
static xejit_value read_factor(Kernel *kernel, xejit_value first, int count)
{
    xejit_builder *builder = kernel->builder;
    xejit_type type = kernel->probe->input;
    int piece = BLOCK_BYTES / bytes_of(type);
    xejit_value factor =
        count <= piece ? read_input(kernel, first, count) : xejit_build_variable(builder, type, count);
    for (int done = 0; count > piece && done < count; done += piece)
        xejit_build_assign(
            builder, xejit_build_slice(builder, factor, done, piece),
            read_input(kernel, compute(kernel, first, XEJIT_PLUS, integer(kernel, done)), piece));
    return type == XEJIT_F32 ? xejit_build_convert(builder, factor, XEJIT_TF32) : factor;
}

/* More than 8 rows of sums make a chain of dpas. */
void bench_build_dpas(Kernel *kernel)
{
    const BenchProbe *probe = kernel->probe;
    xejit_builder *builder = kernel->builder;
    int depth = DPAS_ROW_BYTES / bytes_of(probe->input), columns = probe->count / probe->mma_rows;
    int rows = probe->mma_rows < DPAS_ROWS ? probe->mma_rows : DPAS_ROWS, chain = probe->mma_rows / rows;
    xejit_value sums = xejit_build_variable(builder, probe->output, probe->count);
    xejit_value a[MOST_DPAS], b = read_factor(kernel, integer(kernel, B_START), depth * columns);
    for (int i = 0; i < chain; i++)
        a[i] = read_factor(kernel, integer(kernel, i * rows * depth), rows * depth);
    for (int i = 0; i < chain; i++)
        xejit_build_mma(builder, xejit_build_slice(builder, sums, i * rows * columns, rows * columns), a[i],
                        b);
    write_output(kernel, integer(kernel, 0), sums, probe->count);
}

/* Of a row of A and a column of the `unit`th B. */
static int dot_product(const BenchProbe *probe, int columns, int row, int unit, int column)
{
    int depth = DPAS_ROW_BYTES / bytes_of(probe->input), packed = 4 / bytes_of(probe->input), sum = 0;
    for (int k = 0; k < depth; k++)
        sum += bench_probe_input(row * depth + k) *
               bench_probe_input(B_START + ((unit * depth + k) / packed * columns + column) * packed +
                                 k % packed);
    return sum;
}

double bench_expect_dpas(const BenchProbe *probe, int index)
{
    int columns = probe->count / probe->mma_rows;
    return dot_product(probe, columns, index / columns, 0, index % columns);
}

/* Each pair has rows of its own, and each thread a B. */
void bench_build_dpasw(Kernel *kernel)
{
    const BenchProbe *probe = kernel->probe;
    xejit_builder *builder = kernel->builder;
    int depth = DPAS_ROW_BYTES / bytes_of(probe->input), count = probe->count / probe->threads;
    int columns = count / probe->mma_rows, chain = probe->mma_rows / DPAS_ROWS, half = DPAS_ROWS / 2 * depth;
    xejit_value thread = xejit_build_index(builder, XEJIT_THREAD), one = integer(kernel, 1);
    xejit_value first = plus_times(kernel, integer(kernel, 0),
                                   compute(kernel, thread, XEJIT_SHIFT_RIGHT, one), probe->mma_rows * depth);
    first = plus_times(kernel, first, compute(kernel, thread, XEJIT_AND, one), half);
    xejit_value sums = xejit_build_variable(builder, probe->output, count), a[MOST_DPAS];
    xejit_value b = read_factor(kernel, plus_times(kernel, integer(kernel, B_START), thread, depth * columns),
                                depth * columns);
    for (int i = 0; i < chain; i++)
        a[i] = read_factor(kernel, plus_times(kernel, first, integer(kernel, i), 2 * half), half);
    for (int i = 0; i < chain; i++)
        xejit_build_pair_mma(builder, xejit_build_slice(builder, sums, i * count / chain, count / chain),
                             a[i], b);
    write_output(kernel, compute(kernel, thread, XEJIT_TIMES, integer(kernel, count)), sums, count);
}

double bench_expect_dpasw(const BenchProbe *probe, int index)
{
    int count = probe->count / probe->threads, columns = count / probe->mma_rows, thread = index / count;
    return dot_product(probe, columns, thread / 2 * probe->mma_rows + index % count / columns, thread,
                       index % columns);
}
