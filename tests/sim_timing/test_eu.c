/* Pipes, the scoreboard, register banks and dpas. */
#include "sim_timing/microkernel.h"

#include <math.h>

#define MAD(dst, a, b, c) "(W) mad (16) r" #dst ".0<1>:f r" #a ".0<1;0>:f r" #b ".0<1;0>:f r" #c ".0<1>:f\n"
#define SPREAD_MADS MAD(20, 20, 41, 62) MAD(22, 22, 43, 64)
#define INT_ADDS "(W) add (16) r30.0<1>:d r31.0<1;1,0>:d 1:w\n(W) add (16) r32.0<1>:d r33.0<1;1,0>:d 1:w\n"
#define DPAS(c, b, a, options) "(W) dpas.8x8 (16) r" #c ":f r" #c ":f r" #b ":bf r" #a ".0:bf " options "\n"

/* What one more copy of the body costs a core that runs `threads` threads. */
static double cycles_per_copy(const char *body, uint32_t threads)
{
    Microkernel microkernel = {.body = body, .copies = 32, .threads = threads};
    double fewer = cycles_per_pass(microkernel);
    microkernel.copies = 64;
    return (cycles_per_pass(microkernel) - fewer) / 32;
}

START_TEST(a_dependent_chain_pays_the_latency)
{
    const char *chained = "(W) add (16) r20.0<1>:f r20.0<1;1,0>:f 1.0:f {F@1}\n";
    ck_assert_near(cycles_per_copy(chained, 1), xehpc().alu_latency + 1, 0.01);
    /* Eight threads on each EU fill the gaps, and so take no longer. */
    ck_assert_near(cycles_per_copy(chained, 64), xehpc().alu_latency + 1, 0.03);
}
END_TEST

START_TEST(a_distance_counts_its_own_pipe)
{
    const char *body = "(W) add (16) r20.0<1>:f r20.0<1;1,0>:f 1.0:f {F@2}\n" INT_ADDS;
    ck_assert_near(cycles_per_copy(body, 1), fmax((xehpc().alu_latency + 1) / 2, 3 * xehpc().issue_cycles),
                   0.01);
}
END_TEST

START_TEST(mad_reaches_the_published_peak)
{
    /* 256 operations a cycle a core: one SIMD16 mad a cycle on each EU, which eight threads share. */
    ck_assert_near(cycles_per_copy(SPREAD_MADS, 64), 2 * 8, 0.03);
}
END_TEST

START_TEST(integer_and_float_pipes_run_together)
{
    ck_assert_near(cycles_per_copy(SPREAD_MADS SPREAD_MADS SPREAD_MADS SPREAD_MADS INT_ADDS, 64), 8 * 8,
                   0.05);
}
END_TEST

START_TEST(math_is_four_times_slower)
{
    ck_assert_near(cycles_per_copy("(W) math.exp (16) r20.0<1>:f r21.0<1;1,0>:f\n", 64), 4 * 8, 0.03);
}
END_TEST

START_TEST(bank_conflicts_cost_cycles)
{
    double conflicting = 2 * 8 * (1 + xehpc().bank_conflict_cycles);
    ck_assert_near(cycles_per_copy(MAD(20, 20, 42, 64) MAD(22, 22, 44, 66), 64), conflicting, 0.03);
    ck_assert_near(cycles_per_copy(MAD(20, 20, 52, 65) MAD(22, 22, 54, 67), 64), conflicting, 0.03);
    /* A source that the instruction before has just read does not count. */
    ck_assert_near(cycles_per_copy(MAD(20, 20, 42, 64) MAD(22, 22, 42, 66), 64), 2 * 8, 0.03);
}
END_TEST

START_TEST(a_dpas_macro_suppresses_reads)
{
    /* Alone, a dpas reads 8 + 8 + 4 registers. With src1 held it reads 12, fewer than its rows take. */
    double alone = 20 * xehpc().dpas_read_cycles, rows = 8 * xehpc().dpas_row_cycles;
    const char *held = DPAS(16, 80, 97, "{Atomic}") DPAS(24, 80, 101, "{Atomic}")
        DPAS(32, 80, 105, "{Atomic}") DPAS(40, 80, 109, "{$1}");
    const char *changing = DPAS(16, 80, 97, "{Atomic}") DPAS(24, 88, 101, "{Atomic}")
        DPAS(32, 80, 105, "{Atomic}") DPAS(40, 88, 109, "{$1}");
    ck_assert_near(cycles_per_copy(held, 32), 4 * (alone + 3 * rows), 0.02);
    ck_assert_near(cycles_per_copy(changing, 32), 4 * 4 * alone, 0.02);
}
END_TEST

START_TEST(accumulating_waits_for_the_systolic_array)
{
    ck_assert_near(cycles_per_copy(DPAS(16, 80, 97, "{$1}"), 1),
                   20 * xehpc().dpas_read_cycles + xehpc().dpas_latency, 0.01);
}
END_TEST

START_TEST(a_barrier_waits_for_the_slowest_thread)
{
    /* In each half of a pass one of two threads runs a chain. Barriers put the two chains end to end. */
#define CHAIN "(W) add (16) r20.0<1>:f r20.0<1;1,0>:f 1.0:f {F@1}\n"
#define CHAINS CHAIN CHAIN CHAIN CHAIN CHAIN CHAIN CHAIN CHAIN
#define BARRIER "(W) send.gtwy (1) null r5 null:0 0x0 0x02000004 {$2}\n(W) sync.bar 0x0\n"
#define HALVES(between)                                            \
    "(W&f0.0) jmpi A\n" CHAINS CHAINS CHAINS CHAINS "A:\n" between \
    "(W&~f0.0) jmpi B\n" CHAINS CHAINS CHAINS CHAINS "B:\n" between
    Microkernel microkernel = {
        .setup = "(W) cmp (1) (eq)f0.0 null<1>:uw r0.8<0;1,0>:ub 0:uw\n", .body = HALVES(""), .threads = 2};
    double chain = 32 * (xehpc().alu_latency + 1), apart = cycles_per_pass(microkernel);
    ck_assert_near(apart, chain + 2 * xehpc().branch_latency, 0.1);
    microkernel.body = HALVES(BARRIER);
    ck_assert_near(cycles_per_pass(microkernel),
                   2 * (chain + xehpc().barrier_latency) + xehpc().branch_latency, 0.05);
}
END_TEST

TCase *eu_tests(void)
{
    TCase *tests = tcase_create("eu");
    tcase_add_test(tests, a_dependent_chain_pays_the_latency);
    tcase_add_test(tests, a_distance_counts_its_own_pipe);
    tcase_add_test(tests, mad_reaches_the_published_peak);
    tcase_add_test(tests, integer_and_float_pipes_run_together);
    tcase_add_test(tests, math_is_four_times_slower);
    tcase_add_test(tests, bank_conflicts_cost_cycles);
    tcase_add_test(tests, a_dpas_macro_suppresses_reads);
    tcase_add_test(tests, accumulating_waits_for_the_systolic_array);
    tcase_add_test(tests, a_barrier_waits_for_the_slowest_thread);
    return tests;
}
