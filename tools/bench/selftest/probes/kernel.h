/* Shorthands for building a probe's kernel. */
#ifndef BENCH_SELFTEST_PROBES_KERNEL_H
#define BENCH_SELFTEST_PROBES_KERNEL_H

#include "selftest/probes/probes.h"
#include "types.h"

enum { BLOCK_BYTES = 256 };

typedef const BenchProbeKernel Kernel;

static const xejit_value no_mask;

static inline int bytes_of(xejit_type type)
{
    return (int)bench_types[type].bytes;
}

static inline xejit_value integer(Kernel *kernel, int value)
{
    return xejit_build_int(kernel->builder, value);
}

static inline xejit_value compute(Kernel *kernel, xejit_value left, xejit_operator operation,
                                  xejit_value right)
{
    return xejit_build_compute(kernel->builder, left, operation, right);
}

static inline xejit_value plus_times(Kernel *kernel, xejit_value base, xejit_value index, int step)
{
    return compute(kernel, base, XEJIT_PLUS, compute(kernel, index, XEJIT_TIMES, integer(kernel, step)));
}

static inline xejit_value read_input(Kernel *kernel, xejit_value first, int count)
{
    xejit_type type = kernel->probe->input;
    return xejit_build_load(kernel->builder, XEJIT_GLOBAL,
                            plus_times(kernel, kernel->input, first, bytes_of(type)), type, count, no_mask);
}

static inline void write_output(Kernel *kernel, xejit_value first, xejit_value value, int count)
{
    int bytes = bytes_of(kernel->probe->output),
        piece = count * bytes < BLOCK_BYTES ? count : BLOCK_BYTES / bytes;
    xejit_value start = plus_times(kernel, kernel->output, first, bytes);
    for (int done = 0; done < count; done += piece)
        xejit_build_store(kernel->builder, XEJIT_GLOBAL,
                          plus_times(kernel, start, integer(kernel, done), bytes),
                          xejit_build_slice(kernel->builder, value, done, piece), no_mask);
}

#endif
