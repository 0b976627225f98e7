/* XeHPG's fused pairs of EUs. */
#include "sim_timing/microkernel.h"

#define MULTIPLY(name, c, a, options) \
    "(W) " name ".8x8 (8) r" #c ":f r" #c ":f r80:hf r" #a ".0:hf " options "\n"
#define MACRO(name)                    \
    MULTIPLY(name, 16, 90, "{Atomic}") \
    MULTIPLY(name, 24, 98, "{Atomic}") MULTIPLY(name, 32, 106, "{Atomic}") MULTIPLY(name, 40, 114, "{$1}")
#define CHAIN "(W) add (8) r20.0<1>:f r20.0<1;1,0>:f 1.0:f {F@1}\n"
#define CHAINS CHAIN CHAIN CHAIN CHAIN CHAIN CHAIN CHAIN CHAIN
#define IN_ODD_THREADS "(W) and (16) (ne)f0.0 null<1>:uw r0.4<0;1,0>:uw 1:uw\n"

static double macro_cycles(const char *macro, uint32_t threads, uint32_t groups, bool disables_fusion)
{
    return cycles_per_pass((Microkernel){.body = macro,
                                         .copies = 8,
                                         .threads = threads,
                                         .groups = groups * (uint32_t)xehpg().cores,
                                         .on_xehpg = true,
                                         .disables_fusion = disables_fusion}) /
           8;
}

/* One macro in each of four threads on every EU, with the clock lowered as this use of the arrays asks. */
static double full_core_cycles(double use)
{
    return 4 * 4 * 8 * xehpg().dpas_row_cycles * (1 + xehpg().dpas_throttle * use * use);
}

static const char dpas[] = MACRO("dpas"), dpasw[] = MACRO("dpasw");

START_TEST(dpasw_has_the_rate_of_dpas)
{
    ck_assert_near(macro_cycles(dpas, 64, 1, false), full_core_cycles(1), 0.02);
    ck_assert_near(macro_cycles(dpasw, 64, 1, false), full_core_cycles(1), 0.02);
}
END_TEST

START_TEST(without_fusion_half_of_the_eus_are_idle)
{
    ck_assert_near(macro_cycles(dpas, 64, 1, true), 2 * full_core_cycles(0.5), 0.02);
}
END_TEST

START_TEST(an_odd_thread_takes_the_room_of_a_pair)
{
    ck_assert_near(macro_cycles(dpas, 3, 16, false), full_core_cycles(0.75), 0.02);
    ck_assert_near(macro_cycles(dpas, 1, 64, false), full_core_cycles(1), 0.02);
}
END_TEST

START_TEST(dpasw_waits_for_both_threads)
{
    /* In each half of a pass one thread runs a chain. Only dpasw puts the two chains end to end. */
#define ONLY_IF(flag, label, then)                                                                       \
    "(" flag ") goto (16) " label " " label "\n" CHAINS CHAINS CHAINS CHAINS label ":\njoin (16) " label \
    "_END\n" label "_END:\n" then
#define HALVES(name) \
    ONLY_IF("f0.0", "A", MULTIPLY(name, 32, 90, "{$1}")) ONLY_IF("~f0.0", "B", MULTIPLY(name, 40, 90, "{$2}"))
    Microkernel microkernel = {
        .setup = IN_ODD_THREADS, .body = HALVES("dpas"), .threads = 2, .on_xehpg = true};
    double apart = cycles_per_pass(microkernel);
    microkernel.body = HALVES("dpasw");
    ck_assert_near(cycles_per_pass(microkernel) - apart, 32 * (xehpg().alu_latency + 1), 0.15);
}
END_TEST

TCase *fusion_tests(void)
{
    TCase *tests = tcase_create("fusion");
    tcase_add_test(tests, dpasw_has_the_rate_of_dpas);
    tcase_add_test(tests, without_fusion_half_of_the_eus_are_idle);
    tcase_add_test(tests, an_odd_thread_takes_the_room_of_a_pair);
    tcase_add_test(tests, dpasw_waits_for_both_threads);
    return tests;
}
