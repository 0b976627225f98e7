/* One core, cycle by cycle: traced work-groups are dispatched to its EUs, whose threads compete for the pipes
 * and the memory path. */
#ifndef XEJIT_SIM_TIMING_CORE_H
#define XEJIT_SIM_TIMING_CORE_H

#include "sim/timing/memory.h"

enum { MAX_EUS = 32, MAX_CORE_THREADS = 256, MAX_SAMPLED_GROUPS = 1024 };

/* Name, spelling. */
#define STALL_CAUSES(X)         \
    X(LOAD, "load")             \
    X(DPAS, "dpas-result")      \
    X(SOURCE, "source-in-use")  \
    X(DISTANCE, "alu-result")   \
    X(INTERLOCK, "flag-or-acc") \
    X(PIPE, "pipe-busy")        \
    X(CONFLICT, "bank")         \
    X(SEND_QUEUE, "send-queue") \
    X(BARRIER, "barrier")       \
    X(PARTNER, "partner")       \
    X(BRANCH, "branch")         \
    X(FETCH, "fetch")

typedef enum StallCause {
#define X(name, spelling) STALL_##name,
    STALL_CAUSES(X)
#undef X
        STALL_COUNT
} StallCause;

/* What can bound a kernel: the pipes of the busiest EU, then these. */
enum {
    RESOURCE_WRITEBACK = PIPE_COUNT,
    RESOURCE_L1,
    RESOURCE_SLM,
    RESOURCE_L3,
    RESOURCE_DRAM,
    RESOURCE_COUNT
};

/* One burst of one thread, in simulated cycles. */
typedef struct IssueEvent {
    uint32_t burst, group;
    uint16_t eu, slot;
    float weight;
    double start, end, result;
    float stalls[STALL_COUNT]; /* before `start` */
} IssueEvent;

typedef VECTOR(IssueEvent) IssueLog;

typedef struct CoreSetup {
    const TimedKernel *timed;
    Surroundings surroundings;
    uint32_t eus, idle_eus, threads_per_eu, group_threads;
    uint32_t fused_threads;   /* 2 where threads run in pairs, on neighbouring EUs; otherwise 1 */
    uint32_t group_slots;     /* a thread with no partner still takes a pair's */
    uint32_t resident_groups; /* by threads and SLM */
    uint32_t slm_groups;      /* by SLM alone */
} CoreSetup;

/* All of it counts the passes that were left out. */
typedef struct CoreResult {
    double cycles;
    double group_ends[MAX_SAMPLED_GROUPS]; /* in order of time */
    double group_cycles;                   /* the sum of their lifetimes */
    double busy[RESOURCE_COUNT];
    double multiplying[PIPE_COUNT]; /* cycles of the mean EU */
    double l3_bytes, l1_hit_rate;
} CoreResult;

/* Runs every thread of the trace. `log` may be NULL. False means no memory. */
bool run_core(const CoreSetup *setup, const Trace *trace, CoreResult *result, IssueLog *log);

#endif
