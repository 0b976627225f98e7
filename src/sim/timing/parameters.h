/* Every number in the timing model. Times are in cycles unless the name says otherwise. */
#ifndef XEJIT_SIM_TIMING_PARAMETERS_H
#define XEJIT_SIM_TIMING_PARAMETERS_H

#include "sim/sim.h"

/* Where a figure comes from. `./dev calibrate --fit` tunes the FITTED ones. */
typedef enum TimingSource {
    SOURCE_PUBLISHED, /* Intel's specifications, its driver's tables, or arithmetic on them */
    SOURCE_IGC,       /* the estimates in the scheduler of Intel's compiler */
    SOURCE_MEASURED,  /* what others have published from hardware */
    SOURCE_FITTED,
    SOURCE_ASSUMED
} TimingSource;

/* Name, source, then Max 1550 (one stack), Arc B580, Panther Lake (12 cores), Arc A770. The source is that of
 * the first column that uses the figure. docs/timing-model.md gives each GPU's. */
/* clang-format off */
#define TIMING_PARAMETERS(X)                                                                            \
    X(clock_ghz,               PUBLISHED, 1.6,   2.85,  2.5,   2.4)                                     \
    X(cores,                   PUBLISHED, 64,    20,    12,    32)                                      \
    X(eus_per_core,            PUBLISHED, 8,     8,     8,     16)                                      \
    X(unfused_eu_share,        ASSUMED,   1,     1,     1,     0.5)   /* with fusion off */             \
    X(threads_per_eu,          PUBLISHED, 8,     8,     10,    8)                                       \
    X(grfs_per_eu,             PUBLISHED, 1024,  1024,  1024,  1024)                                    \
    X(slm_kib,                 PUBLISHED, 128,   128,   128,   128)                                     \
    X(launch_ns,               FITTED,    1100,  1100,  1100,  1100)                                    \
    X(dispatch_batch,          PUBLISHED, 8,     8,     8,     8)     /* groups in a row, at most */    \
    X(dispatch_cycles,         FITTED,    24,    24,    24,    24)    /* a thread, on one core */       \
    X(fetch_cycles,            FITTED,    4,     4,     4,     4)     /* 64 bytes of cold code */       \
    X(issue_cycles,            FITTED,    2,     2,     2,     2)     /* within one thread */           \
    X(switch_cycles,           ASSUMED,   0.25,  0.25,  0.25,  0.25)  /* a pipe changes thread */       \
    X(alu_latency,             IGC,       10,    10,    10,    10)                                      \
    X(acc_latency,             IGC,       6,     6,     6,     6)                                       \
    X(flag_latency,            IGC,       16,    16,    16,    16)                                      \
    X(math_latency,            IGC,       17,    17,    17,    17)                                      \
    X(math_cycles,             IGC,       4,     4,     4,     4)     /* for each register */           \
    X(double_cycles,           PUBLISHED, 0.5,   8,     8,     8)     /* likewise */                    \
    X(bank_conflict_cycles,    ASSUMED,   0.5,   0.5,   0.5,   0.5)   /* likewise */                    \
    X(bank_run,                PUBLISHED, 1,     1,     1,     2)     /* adjacent GRFs in a bank */     \
    X(bundles,                 PUBLISHED, 16,    8,     8,     16)                                      \
    X(branch_latency,          IGC,       23,    23,    23,    23)    /* when taken */                  \
    X(barrier_latency,         IGC,       30,    30,    30,    30)                                      \
    X(dpas_latency,            IGC,       21,    17,    17,    16)    /* after its last row */          \
    X(dpas_row_cycles,         PUBLISHED, 1,     2,     2,     2)                                       \
    X(dpas_throttle,           MEASURED,  0.23,  0.04,  0.04,  0.57)  /* see throttle() */              \
    X(mad_throttle,            MEASURED,  0,     0,     0,     0.25)  /* likewise */                    \
    X(dpas_read_cycles,        ASSUMED,   0.5,   0.5,   0.5,   0.5)   /* an unsuppressed GRF */         \
    X(send_latency,            IGC,       8,     8,     8,     8)     /* to read a payload */           \
    X(send_cycles,             ASSUMED,   2,     2,     2,     2)     /* of the EU's port */            \
    X(payload_cycles,          IGC,       1,     1,     1,     1)     /* for each register sent */      \
    X(writeback_cycles,        ASSUMED,   1,     1,     1,     1)     /* and each received */           \
    X(send_queue,              IGC,       6,     6,     6,     6)     /* messages of one EU */          \
    X(message_cycles,          FITTED,    3,     3,     3,     1.3)   /* of the core's L1 */            \
    X(lane_cycles,             FITTED,    0.125, 0.125, 0.125, 0.125) /* a scattered address */         \
    X(narrow_load_cost,        FITTED,    0.3,   0.3,   0.3,   0.3)   /* of bytes and words */          \
    X(narrow_store_cost,       FITTED,    1.5,   1.5,   1.5,   1.5)                                     \
    X(line_cycles,             ASSUMED,   0.5,   0.5,   0.5,   0.5)   /* a line, not 2D */              \
    X(block_2d_line_cycles,    FITTED,    0.25,  0.25,  0.25,  0.25)                                    \
    X(transpose_line_cycles,   FITTED,    0.25,  0.5,   0.5,   0.5)                                     \
    X(store_line_cycles,       ASSUMED,   1,     1,     1,     1)                                       \
    X(slm_latency,             IGC,       28,    28,    28,    28)                                      \
    X(slm_bytes_per_cycle,     ASSUMED,   256,   128,   128,   196)                                     \
    X(slm_banks,               ASSUMED,   32,    16,    16,    16)    /* of 4 bytes */                  \
    X(fence_latency,           IGC,       35,    35,    35,    35)                                      \
    X(l1_kib,                  PUBLISHED, 512,   256,   256,   192)   /* SLM comes out of it */         \
    X(l1_latency,              FITTED,    110,   80,    80,    80)                                      \
    X(l1_pending_lines,        ASSUMED,   1024,  512,   512,   512)   /* misses that can queue */       \
    X(l3_mib,                  PUBLISHED, 204,   18,    16,    16)                                      \
    X(l3_latency,              FITTED,    500,   240,   240,   300)                                     \
    X(l3_port_bytes_per_cycle, ASSUMED,   64,    64,    64,    64)    /* of one core */                 \
    X(l3_bytes_per_cycle,      FITTED,    2560,  460,   276,   1330)                                    \
    X(atomic_line_cost,        ASSUMED,   2,     2,     2,     2)     /* in plain lines */              \
    X(memory_latency_ns,       ASSUMED,   250,   210,   210,   200)   /* beyond L3's */                 \
    X(channel_groups,          PUBLISHED, 1,     3,     1,     1)     /* the bus's odd factor */        \
    X(channel_bytes,           FITTED,    2048,  2048,  2048,  2048)  /* in a row, in one group */      \
    X(memory_conflict,         FITTED,    0.65,  0.65,  0.65,  0.65)  /* see channels.c */              \
    X(l3_conflict,             FITTED,    0.4,   0.4,   0.4,   0.4)   /* see channels.c */              \
    X(memory_write_cost,       MEASURED,  1,     1.15,  1.15,  1   )  /* in reads */                    \
    X(memory_gb_per_s,         MEASURED,  1000,  440,   130,   421)
/* clang-format on */

typedef struct TimingParameters {
#define X(name, source, ...) double name;
    TIMING_PARAMETERS(X)
#undef X
} TimingParameters;

static inline double l3_bytes(const TimingParameters *parameters)
{
    return parameters->l3_mib * (1 << 20);
}

/* The GPU's table, scaled by XEJIT_SIM_TIMING_SCALE: NAME=FACTOR,... The name "assumed" stands for every
 * assumed or fitted parameter. */
bool timing_parameters(SimHw hw, TimingParameters *parameters, SimReport *report);
bool same_parameters(const TimingParameters *a, const TimingParameters *b);

#endif
