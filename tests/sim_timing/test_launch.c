/* Occupancy, waves, unequal work, and the extrapolation of long loops. */
#include "sim_timing/microkernel.h"

/* Latency-bound, so that a thread takes as long in company as alone. */
static const Microkernel CHAIN = {.body = "(W) add (16) r20.0<1>:f r20.0<1;1,0>:f 1.0:f {F@1}\n(W) nop\n"
                                          "(W) math.exp (16) r21.0<1>:f r20.0<1;1,0>:f {F@1}\n"
                                          "(W) mov (16) r20.0<1>:f r21.0<1;1,0>:f {M@1}\n",
                                  .copies = 4,
                                  .passes = 2000,
                                  .threads = 8};

static double waves_of(Microkernel microkernel, uint32_t groups)
{
    microkernel.groups = groups;
    return nanoseconds_of(microkernel) / nanoseconds_of(CHAIN);
}

START_TEST(an_empty_kernel_costs_its_launch)
{
    double nanoseconds = nanoseconds_of((Microkernel){0});
    ck_assert(nanoseconds > xehpc().launch_ns && nanoseconds < xehpc().launch_ns + 200);
}
END_TEST

START_TEST(time_goes_up_in_waves)
{
    /* 64 cores hold 8 groups of 8 threads each. */
    ck_assert_near(waves_of(CHAIN, 512), 1, 0.1);
    ck_assert_near(waves_of(CHAIN, 513), 2, 0.1);
    ck_assert_near(waves_of(CHAIN, 512 * 1000), 1000, 0.1);
}
END_TEST

START_TEST(registers_and_slm_limit_occupancy)
{
    Microkernel large = CHAIN, sharing = CHAIN;
    large.large_grf = true;
    sharing.slm_bytes = 60000;
    ck_assert_near(waves_of(large, 512), 2, 0.1);
    ck_assert_near(waves_of(sharing, 512), 4, 0.1);
}
END_TEST

START_TEST(groups_that_exit_early_cost_little)
{
    Microkernel microkernel = CHAIN;
    microkernel.setup = "(W) cmp (1) (ge)f0.0 null<1>:d r0.1<0;1,0>:d 12800:d\n(W&f0.0) jmpi END\n";
    ck_assert_near(waves_of(microkernel, 51200), 25, 0.15);
    microkernel.setup = "(W) and (1) (ne)f0.0 null<1>:d r0.1<0;1,0>:d 1:w\n(W&f0.0) jmpi END\n";
    ck_assert_near(waves_of(microkernel, 51200), 50, 0.2);
}
END_TEST

START_TEST(work_that_grows_with_the_group_is_summed)
{
    Microkernel microkernel = CHAIN;
    microkernel.setup = "(W) shr (1) r2.0<1>:d r0.1<0;1,0>:d 4:w\n"; /* 2000 passes on average */
    ck_assert_near(waves_of(microkernel, 64000), 125, 0.1);
}
END_TEST

START_TEST(one_long_group_sets_the_time)
{
    Microkernel microkernel = CHAIN;
    microkernel.setup = "(W) cmp (1) (eq)f0.0 null<1>:d r0.1<0;1,0>:d 0:w\n(W&~f0.0) mov (1) r2.0<1>:d 1:w\n";
    ck_assert_near(waves_of(microkernel, 100), 1, 0.05);
    ck_assert_near(waves_of(microkernel, 5000), 1, 0.05);
}
END_TEST

/* Each counts r6.0 up to r6.1, in its own way, and sets f0.0 to go round again. */
static const char *const COUNTERS[] = {
    "(W) cmp (1) (lt)f0.0 null<1>:d r6.0<0;1,0>:d r6.1<0;1,0>:d {I@1}\n",
    "(W) cmp (1) (ne)f0.0 null<1>:d r6.0<0;1,0>:d r6.1<0;1,0>:d {I@1}\n",
    "(W) shl (1) r7.0<1>:d r6.0<0;1,0>:d 3:w {I@1}\n(W) cmp (1) (lt)f0.0 null<1>:d r7.0<0;1,0>:d "
    "r6.2<0;1,0>:d {I@1}\n",
    /* r6.3 wraps every third pass, and carries into r6.4. */
    "(W) add (1) r6.3<1>:d r6.3<0;1,0>:d 1:w\n(W) cmp (1) (eq)f0.1 null<1>:d r6.3<0;1,0>:d 3:w {I@1}\n"
    "(W&f0.1) mov (1) r6.3<1>:d 0:w\n(W&f0.1) add (1) r6.4<1>:d r6.4<0;1,0>:d 3:w\n"
    "(W) cmp (1) (lt)f0.0 null<1>:d r6.4<0;1,0>:d r6.1<0;1,0>:d {I@1}\n"};

static double time_counter(const char *counter, uint32_t count, uint32_t visits)
{
    char *body =
        format_text("(W) mov (8) r6.0<1>:d 0:w\n(W) mov (1) r6.1<1>:d %u:d\n(W) mov (1) r6.2<1>:d %u:d\n"
                    "INNER:\n(W) add (1) r6.0<1>:d r6.0<0;1,0>:d 1:w {I@1}\n%s(W&f0.0) jmpi INNER\n",
                    count, 8 * count, counter);
    double nanoseconds = nanoseconds_of((Microkernel){.body = body, .passes = visits});
    free(body);
    return nanoseconds;
}

START_TEST(skipped_passes_cost_what_traced_ones_do)
{
    /* Loops this short are traced whole. */
    double pass = (time_counter(COUNTERS[_i], 9, 1) - time_counter(COUNTERS[_i], 3, 1)) / 6;
    double rest = time_counter(COUNTERS[_i], 9, 1) - 9 * pass;
    for (uint32_t count = 24; count < 250000000; count = count * 7 + 3)
        ck_assert_near(time_counter(COUNTERS[_i], count, 1), rest + count * pass, 0.002);
    ck_assert_near(time_counter(COUNTERS[_i], 30000, 50000) - rest, 30000 * pass * 50000, 0.002);
}
END_TEST

START_TEST(a_trip_count_is_followed_through_the_accumulator)
{
    Microkernel microkernel = CHAIN;
    microkernel.setup = "(W) mov (1) r6.0<1>:d 40:w\n(W) mov (1) r6.1<1>:d 50:w\n"
                        "(W) mul (1) acc0.3<1>:d r6.0<0;1,0>:d r6.2<0;1,0>:uw {I@1}\n"
                        "(W) macl (1) r6.3<1>:d r6.0<0;1,0>:d r6.1<0;1,0>:d\n"
                        "(W) mov (1) r2.0<1>:d r6.3<0;1,0>:d {I@1}\n";
    ck_assert_near(waves_of(microkernel, 1), 1, 0.01);
}
END_TEST

START_TEST(busy_systolic_arrays_sustain_the_published_share_of_their_peak)
{
#define DPAS(c, a, options) "(W) dpas.8x8 (16) r" #c ":f r" #c ":f r80:bf r" #a ".0:bf {" options "}\n"
    Microkernel gemm = {.body = DPAS(16, 97, "Atomic") DPAS(24, 101, "Atomic") DPAS(32, 105, "Atomic")
                            DPAS(40, 109, "$1"),
                        .copies = 8,
                        .groups = 64,
                        .threads = 32};
    /* Argonne measured 74% in bf16 and 79% in int8. */
    ck_assert_near(4 * 32 * 8 / cycles_per_pass(gemm), 0.77, 0.04);
}
END_TEST

START_TEST(an_endless_loop_is_reported)
{
    double nanoseconds;
    SimReport report;
    ck_assert(
        !try_to_time((Microkernel){.setup = "AGAIN:\n(W) nop\n(W) jmpi AGAIN\n"}, &nanoseconds, &report));
    ck_assert_ptr_nonnull(strstr(report.text, "no end to this loop"));
}
END_TEST

START_TEST(waiting_for_another_group_ends)
{
    Microkernel microkernel = {
        .setup = "POLL:\n(W) load.ugm.d32x1t.a64.uc.ca (1) r8:1 [r3:1] {$3}\n"
                 "(W) cmp (1) (eq)f0.0 null<1>:d r8.0<0;1,0>:d 0:w {$3.dst}\n(W&f0.0) jmpi POLL\n",
        .buffer_bytes = 64,
        .readable = true};
    double cycles = (nanoseconds_of(microkernel) - xehpc().launch_ns) * xehpc().clock_ghz;
    ck_assert(cycles > xehpc().l3_latency && cycles < 20 * xehpc().l3_latency);
}
END_TEST

TCase *launch_tests(void)
{
    TCase *tests = tcase_create("launch");
    tcase_add_test(tests, an_empty_kernel_costs_its_launch);
    tcase_add_test(tests, time_goes_up_in_waves);
    tcase_add_test(tests, registers_and_slm_limit_occupancy);
    tcase_add_test(tests, groups_that_exit_early_cost_little);
    tcase_add_test(tests, work_that_grows_with_the_group_is_summed);
    tcase_add_test(tests, one_long_group_sets_the_time);
    tcase_add_loop_test(tests, skipped_passes_cost_what_traced_ones_do, 0,
                        sizeof COUNTERS / sizeof *COUNTERS);
    tcase_add_test(tests, an_endless_loop_is_reported);
    tcase_add_test(tests, waiting_for_another_group_ends);
    tcase_add_test(tests, a_trip_count_is_followed_through_the_accumulator);
    tcase_add_test(tests, busy_systolic_arrays_sustain_the_published_share_of_their_peak);
    return tests;
}
