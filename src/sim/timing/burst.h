/* A kernel as an EU issues it. A burst is one instruction, a dpas macro, or a short run on one pipe in which
 * only the first instruction can wait. The scheduler moves a burst at a time. */
#ifndef XEJIT_SIM_TIMING_BURST_H
#define XEJIT_SIM_TIMING_BURST_H

#include "sim/timing/parameters.h"
#include "sim/timing/slice.h"

/* The first four are in order, and counted by a distance. */
typedef enum Pipe {
    PIPE_INT,
    PIPE_FLOAT,
    PIPE_LONG,
    PIPE_MATH,
    PIPE_SYSTOLIC,
    PIPE_SEND,
    PIPE_CONTROL,
    PIPE_COUNT
} Pipe;

enum { IN_ORDER_PIPES = PIPE_SYSTOLIC, NO_TOKEN = 0xFF };

/* What the hardware interlocks by itself: a bit for each flag register, accumulator, and a0. */
enum { INTERLOCK_FLAG = 0, INTERLOCK_ACC = 4, INTERLOCK_ADDRESS = 12, INTERLOCK_COUNT };

typedef enum BurstKind {
    BURST_COMPUTE,
    BURST_BRANCH,
    BURST_MESSAGE,
    BURST_FENCE,
    BURST_SIGNAL,
    BURST_AWAIT,
    BURST_END
} BurstKind;

typedef struct Burst {
    uint32_t first, count;                     /* instructions */
    uint32_t awaited_sources, awaited_results; /* tokens */
    uint16_t interlocks_read, interlocks_written;
    uint8_t kind, pipe;
    uint8_t distance, distance_pipes; /* a bit for each pipe */
    uint8_t token;                    /* that it sets */
    float busy;                       /* cycles of its pipe */
    float conflicts;                  /* of those, lost to register banks and unsuppressed reads */
    float multiplying;                /* of those, spent on multiply-adds */
    float last_issue;                 /* from its start to that of its last instruction */
    float latency;                    /* of its last instruction */
    float operations;                 /* two for each multiply-add */
} Burst;

typedef struct TimedKernel {
    const SimKernel *kernel;
    TimingParameters parameters;
    Slice slice;
    Burst *bursts;
    uint32_t burst_count;
    uint32_t *burst_at;  /* by instruction */
    double *work_before; /* by instruction: a running sum of rough costs, to compare paths by */
    uint32_t *loop_cost; /* by loop: about how many events one pass is to the scheduler */
} TimedKernel;

/* NULL means no memory. The kernel must be decoded. */
TimedKernel *timed_kernel_create(const SimKernel *kernel, const TimingParameters *parameters);
void timed_kernel_destroy(void *state);

/* Returns false. */
static inline bool no_memory(SimReport *report, const SimKernel *kernel)
{
    sim_report(report, kernel, NULL, NULL, "memory", "the timing model ran out of memory");
    return false;
}

#endif
