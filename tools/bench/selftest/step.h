/* One step of the self-test, and what it gives on one device. */
#ifndef BENCH_SELFTEST_STEP_H
#define BENCH_SELFTEST_STEP_H

#include "common/device.h"
#include "error.h"
#include "xejit/builder.h"

/* A probe's two buffers have this many elements. The output starts as BENCH_UNTOUCHED. */
enum { BENCH_PROBE_ELEMENTS = 2048, BENCH_UNTOUCHED = 111, BENCH_PROBE_ARGUMENT = 7 };
enum { BENCH_ALL_SLM = -1 };

typedef struct BenchProbe BenchProbe;

typedef struct BenchProbeKernel {
    const BenchProbe *probe;
    const char *hw;
    xejit_builder *builder;
    xejit_value input, output, argument;
} BenchProbeKernel;

/* A small kernel that exercises one family of instructions or messages. */
struct BenchProbe {
    void (*build)(const BenchProbeKernel *kernel);
    double (*expected)(const BenchProbe *probe, int index); /* of the first `count` outputs */
    int count;
    xejit_type input, output;
    int variant;
    double tolerance;                          /* relative */
    int registers, threads, slm_bytes, groups; /* 0 gives the least; `groups` is for each of x, y and z */
    int mma_rows; /* in place of `count`: so many rows of sums for each thread, as wide as the GPU's dpas */
};

typedef enum BenchNeed { BENCH_NEEDS_NOTHING, BENCH_NEEDS_2D, BENCH_NEEDS_TF32, BENCH_NEEDS_PAIRS } BenchNeed;

typedef struct BenchStep {
    const char *name;
    BenchProbe probe;
    const char *command; /* in place of a probe: one case, in xejit-bench's words */
    BenchNeed need;
} BenchStep;

typedef struct BenchOutcome {
    bool has_finished;
    BenchError error;
    double milliseconds;
    float values[BENCH_PROBE_ELEMENTS]; /* a probe's output */
    /* Of the device. */
    bool is_simulator;
    char hw[8], description[768];
} BenchOutcome;

/* In the order in which they build on each other. */
extern const BenchStep bench_steps[];
extern const size_t bench_step_count;

/* Whole numbers from -100 to 100, which every signed type holds. */
int bench_probe_input(int index);

/* Opens the device and runs the step, or with no step only describes the device. */
void bench_run_step(const BenchStep *step, const ToolDeviceChoice *choice, BenchOutcome *outcome);

#endif
