/* The self-test's probes. Each is a kernel and, beside it, the same answer worked out on the host. */
#ifndef BENCH_SELFTEST_PROBES_PROBES_H
#define BENCH_SELFTEST_PROBES_PROBES_H

#include "selftest/step.h"

/* The sizes that the steps share with the probes. */
enum {
    LANES = 16,
    WIDE = 32,
    STORED_LANES = 27,
    FUNCTION_COUNT = 4,
    MATRIX_COLUMNS = 64, /* of the buffers as 2D surfaces */
    STORE_ROWS = 8,
    DPAS_ROWS = 8,
    MOST_DPAS = 4
};

/* Added to a 2D load's order, in its variant. */
enum { PREFETCHED = 4 };

#define BENCH_DECLARE_PROBE(name)                            \
    void bench_build_##name(const BenchProbeKernel *kernel); \
    double bench_expect_##name(const BenchProbe *probe, int index)

void bench_build_nothing(const BenchProbeKernel *kernel);
BENCH_DECLARE_PROBE(argument);
BENCH_DECLARE_PROBE(indices);
BENCH_DECLARE_PROBE(copy);
BENCH_DECLARE_PROBE(gather);
BENCH_DECLARE_PROBE(few_lanes);
BENCH_DECLARE_PROBE(operators);
BENCH_DECLARE_PROBE(conversion);
BENCH_DECLARE_PROBE(functions);
BENCH_DECLARE_PROBE(loop);
BENCH_DECLARE_PROBE(exchange);
BENCH_DECLARE_PROBE(staging);
BENCH_DECLARE_PROBE(parting);
BENCH_DECLARE_PROBE(load_2d);
BENCH_DECLARE_PROBE(store_2d);
BENCH_DECLARE_PROBE(dpas);
BENCH_DECLARE_PROBE(dpasw);

#endif
