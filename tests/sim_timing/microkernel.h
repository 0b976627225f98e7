/* Small kernels, assembled by iga64, whose times follow from the parameter table by hand. */
#ifndef XEJIT_TESTS_SIM_TIMING_MICROKERNEL_H
#define XEJIT_TESTS_SIM_TIMING_MICROKERNEL_H

#include "sim/timing/parameters.h"
#include "support/process.h"

#include <check.h>

/* A kernel is `setup`, then `body` in a loop of `passes`, then the end of the thread. The loop counts down in
 * r2.0:d and branches on f1.0. r3.0:uq holds the address of a buffer of `buffer_bytes`, which cannot be
 * touched unless `readable` is set. A count left at 0 is 1. */
typedef struct Microkernel {
    const char *setup, *body;
    uint32_t copies; /* of the body, in the loop */
    uint32_t passes, groups, threads;
    bool large_grf, readable;
    bool cold;                      /* otherwise as much of the buffer is in L3 as fits */
    bool on_xehpg, disables_fusion; /* XeHPG has no buffer */
    uint32_t slm_bytes;
    uint64_t buffer_bytes, buffer_shift;
} Microkernel;

bool try_to_time(Microkernel microkernel, double *nanoseconds, SimReport *report);
double nanoseconds_of(Microkernel microkernel);
/* What one more pass of the loop costs. */
double cycles_per_pass(Microkernel microkernel);

TimingParameters xehpc(void);
TimingParameters xehpg(void);

#define ck_assert_near(value, expected, share) ck_assert_double_eq_tol(value, expected, (share) * (expected))

TCase *eu_tests(void);
TCase *fusion_tests(void);
TCase *launch_tests(void);
TCase *memory_tests(void);
TCase *settings_tests(void);

#endif
