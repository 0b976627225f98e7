/* Messages, caches and memory. No buffer here can be touched, so timing needs no tensor. */
#include "sim_timing/microkernel.h"

#include <math.h>

#define WAIT "sync.nop null {$1.dst}\n"
#define LOAD_LINE "(W) load.ugm.d32x16t.a64 (1) r20:1 [r3:1] {I@1,$1}\n"
#define ADVANCE(bytes) "(W) add (1) r3.0<1>:q r3.0<0;1,0>:q " #bytes ":d\n"
#define LOAD_512 "(W) load.ugm.d64x64t.a64 (1) r20:8 [r3:1] {I@1,$1}\n"
#define STORE_512 "(W) store.ugm.d64x64t.a64 (1) [r3:1] r20:8 {I@1,$1}\n"
/* Moves r3.0 on by r4.0 << shift. */
#define OFFSET(shift)                                                                                     \
    "(W) mov (1) r5.0<1>:q r4.0<0;1,0>:d {I@1}\n(W) shl (1) r5.0<1>:q r5.0<0;1,0>:q " #shift ":w {I@1}\n" \
    "(W) add (1) r3.0<1>:q r3.0<0;1,0>:q r5.0<0;1,0>:q {I@1}\n"
#define GROUP_ID "(W) mov (1) r4.0<1>:d r0.1<0;1,0>:d\n"
/* r10 holds 0 to 15, times a stride. */
#define LANES(stride)                                                              \
    "(W) mov (8) r9.0<1>:uw 0x76543210:uv\n(W) mov (8) r9.8<1>:uw 0xFEDCBA98:uv\n" \
    "(W) mul (16) r10.0<1>:d r9.0<1;1,0>:uw " #stride ":w {I@1}\n"
#define ADDRESSES(stride)                                                                                 \
    LANES(stride)                                                                                         \
    "(W) mov (16) r12.0<2>:d r10.0<1;1,0>:d {I@1}\n(W) add (16) r14.0<1>:q r3.0<0;1,0>:q r12.0<2;1,0>:d " \
    "{I@1}\n"

static const uint64_t MIB = 1 << 20;

START_TEST(a_miss_pays_for_l3_and_a_prefetch_hides_it)
{
    Microkernel microkernel = {.body = LOAD_LINE WAIT ADVANCE(0), .buffer_bytes = MIB};
    double hit = cycles_per_pass(microkernel);
    ck_assert(hit > xehpc().l1_latency && hit < xehpc().l1_latency + 70);
    microkernel.body = LOAD_LINE WAIT ADVANCE(64);
    ck_assert_near(cycles_per_pass(microkernel) - hit, xehpc().l3_latency - xehpc().l1_latency, 0.02);
    microkernel.body = "(W) load.ugm.d32x16t.a64.uc.ca (1) r20:1 [r3:1] {I@1,$1}\n" WAIT ADVANCE(0);
    ck_assert_near(cycles_per_pass(microkernel) - hit, xehpc().l3_latency - xehpc().l1_latency, 0.02);
    /* With the next line on its way, two passes share one trip. */
    microkernel.body =
        "(W) add (1) r4.0<1>:q r3.0<0;1,0>:q 64:w {I@1}\n"
        "(W) load.ugm.d32x16t.a64.ca.ca (1) null:0 [r4:1] {I@1,$2}\n" LOAD_LINE WAIT ADVANCE(64);
    ck_assert_near(cycles_per_pass(microkernel), (xehpc().l3_latency + hit - xehpc().l1_latency) / 2, 0.15);
}
END_TEST

/* Each group of one thread streams through 64 KiB of the buffer. */
static double stream_gb_per_s(const char *setup, const char *body, uint64_t buffer_bytes, uint32_t sweeps)
{
    Microkernel microkernel = {.setup = setup,
                               .body = body,
                               .passes = 128,
                               .groups = (uint32_t)(buffer_bytes >> 16) * sweeps,
                               .buffer_bytes = buffer_bytes};
    return (double)buffer_bytes * sweeps / nanoseconds_of(microkernel);
}

START_TEST(a_large_stream_runs_at_the_triad_bandwidth)
{
    ck_assert_near(stream_gb_per_s(GROUP_ID OFFSET(16), LOAD_512 WAIT ADVANCE(512), 2048 * MIB, 1), 1000,
                   0.05);
    ck_assert_near(stream_gb_per_s(GROUP_ID OFFSET(16), STORE_512 WAIT ADVANCE(512), 2048 * MIB, 1), 1000,
                   0.05);
    /* In place, every byte goes both ways. */
    ck_assert_near(
        stream_gb_per_s(GROUP_ID OFFSET(16), LOAD_512 WAIT STORE_512 WAIT ADVANCE(512), 2048 * MIB, 1), 500,
        0.05);
}
END_TEST

START_TEST(a_stream_that_fits_runs_from_l3)
{
    ck_assert_near(stream_gb_per_s(GROUP_ID OFFSET(16), LOAD_512 WAIT ADVANCE(512), 192 * MIB, 1),
                   xehpc().l3_bytes_per_cycle * xehpc().clock_ghz, 0.15);
}
END_TEST

START_TEST(a_stream_that_fits_but_is_cold_runs_from_memory)
{
    Microkernel microkernel = {.setup = GROUP_ID OFFSET(16),
                               .body = LOAD_512 WAIT ADVANCE(512),
                               .passes = 128,
                               .groups = 3072,
                               .buffer_bytes = 2048 * MIB,
                               .cold = true};
    ck_assert_near(192.0 * (double)MIB / nanoseconds_of(microkernel), 1000, 0.05);
}
END_TEST

START_TEST(groups_share_lines_only_if_they_run_close_together)
{
    /* Two groups read each part of 1 GiB: 16 groups apart, or a whole sweep apart. */
    const char *near =
        "(W) shr (1) r4.0<1>:d r0.1<0;1,0>:d 5:w\n(W) shl (1) r4.0<1>:d r4.0<0;1,0>:d 4:w {I@1}\n"
        "(W) and (1) r4.1<1>:d r0.1<0;1,0>:d 15:w\n"
        "(W) or (1) r4.0<1>:d r4.0<0;1,0>:d r4.1<0;1,0>:d {I@1}\n" OFFSET(16);
    const char *far = "(W) and (1) r4.0<1>:d r0.1<0;1,0>:d 16383:w\n" OFFSET(16);
    ck_assert_near(stream_gb_per_s(near, LOAD_512 WAIT ADVANCE(512), 1024 * MIB, 2), 2000, 0.15);
    ck_assert_near(stream_gb_per_s(far, LOAD_512 WAIT ADVANCE(512), 1024 * MIB, 2), 1000, 0.15);
}
END_TEST

/* Sixteen neighbours read each of 16 parts of 64 MiB, so a wave of 64 groups meets four or five parts. */
static double nanoseconds_per_sweep(uint32_t sweeps)
{
    Microkernel microkernel = {.setup = "(W) shr (1) r4.0<1>:d r0.1<0;1,0>:d 4:w\n"
                                        "(W) and (1) r4.0<1>:d r4.0<0;1,0>:d 15:w {I@1}\n" OFFSET(26),
                               .body = LOAD_512 WAIT ADVANCE(512),
                               .passes = 64 * MIB / 512,
                               .groups = 256 * sweeps,
                               .threads = 64,
                               .buffer_bytes = 1024 * MIB};
    return nanoseconds_of(microkernel) / sweeps;
}

/* With 5 or 8 sweeps, the wave that the model samples runs off the buffer's end. */
START_TEST(a_wave_that_wraps_round_shares_as_much_as_any)
{
    setenv("XEJIT_SIM_TIMING_SCALE", "memory_gb_per_s=0.02", 1);
    double plain = nanoseconds_per_sweep(4), five = nanoseconds_per_sweep(5),
           eight = nanoseconds_per_sweep(8);
    unsetenv("XEJIT_SIM_TIMING_SCALE");
    ck_assert_near(five, plain, 0.15);
    ck_assert_near(eight, plain, 0.15);
}
END_TEST

START_TEST(threads_of_a_core_share_its_l1)
{
    Microkernel microkernel = {.setup = GROUP_ID OFFSET(20),
                               .body = LOAD_512 WAIT ADVANCE(512),
                               .groups = 64,
                               .buffer_bytes = 64 * MIB};
    double one = cycles_per_pass(microkernel);
    microkernel.threads = 32;
    ck_assert_double_lt(cycles_per_pass(microkernel), 1.3 * one);
}
END_TEST

/* The cycles of a core's L1 or SLM that a message takes, with enough threads to hide its latency. */
static double message_cycles(const char *setup, const char *message)
{
    return cycles_per_pass((Microkernel){.setup = setup,
                                         .body = message,
                                         .copies = 4,
                                         .threads = 64,
                                         .slm_bytes = 65536,
                                         .buffer_bytes = MIB}) /
           (4 * 64);
}

START_TEST(a_scattered_load_pays_for_each_line)
{
    const char *gather = "(W) load.ugm.d32.a64 (16) r20:1 [r14:2] {I@1,$1}\n";
    ck_assert_near(message_cycles(ADDRESSES(4), gather),
                   fmax(16 * xehpc().lane_cycles, xehpc().message_cycles), 0.05);
    ck_assert_near(message_cycles(ADDRESSES(256), gather), 16 * xehpc().line_cycles, 0.05);
}
END_TEST

START_TEST(slm_lanes_in_one_bank_take_turns)
{
    const char *load = "(W) load.slm.d32.a32 (16) r20:1 [r10:1] {I@1,$1}\n";
    ck_assert_near(message_cycles(LANES(4), load), xehpc().message_cycles, 0.05);
    ck_assert_near(message_cycles(LANES(256), load), 16, 0.05);
}
END_TEST

START_TEST(atomics_cost_more_than_stores)
{
    double line = 64 / xehpc().l3_port_bytes_per_cycle;
    ck_assert_near(
        message_cycles(ADDRESSES(64), "(W) atomic_fadd.ugm.d32.a64 (16) null:0 [r14:2] r20:1 {I@1,$1}\n"),
        16 * line * xehpc().atomic_line_cost, 0.05);
}
END_TEST

START_TEST(a_2d_block_fetches_only_what_is_inside_its_surface)
{
    /* 32 rows of 64 bytes, past L1, from a surface of 32 or 16 rows. */
#define SURFACE(last_row)                                                                          \
    "(W) mov (8) r6.0<1>:d 0:w\n(W) mov (1) r6.0<1>:q r3.0<0;1,0>:q\n(W) mov (1) r6.2<1>:d 63:w\n" \
    "(W) mov (1) r6.3<1>:d " #last_row ":w\n(W) mov (1) r6.4<1>:d 63:w\n(W) mov (1) r6.7<1>:d 0x1F0F:w\n"
    const char *load = "(W) send.ugm (1) r20 r6 null:0 0x0 0x03F40403 {I@1,$1}\n";
    double line = 64 / xehpc().l3_port_bytes_per_cycle;
    ck_assert_near(message_cycles(SURFACE(31), load), 32 * line, 0.05);
    ck_assert_near(message_cycles(SURFACE(15), load), 16 * line, 0.05);
}
END_TEST

/* Each group of one thread walks along its own 32 rows, of a matrix of 64 MiB or more. */
static double gb_per_s_at_pitch(uint32_t pitch)
{
    char *setup = format_text(
        SURFACE(0) "(W) mov (1) r6.3<1>:d 65535:d\n(W) mov (1) r6.2<1>:d 2047:d\n(W) mov (1) r6.4<1>:d %u:d\n"
                   "(W) shl (1) r6.6<1>:d r0.1<0;1,0>:d 5:w\n",
        pitch - 1);
    Microkernel microkernel = {.setup = setup,
                               .body = "(W) send.ugm (1) r20 r6 null:0 0x0 0x03F40403 {I@1,$1}\n"
                                       "(W) add (1) r6.5<1>:d r6.5<0;1,0>:d 16:w {$1.src}\n",
                               .passes = 32,
                               .groups = 2048,
                               .buffer_bytes = 65536ULL * pitch,
                               .cold = true};
    double nanoseconds = nanoseconds_of(microkernel);
    free(setup);
    return 65536.0 * 2048 / nanoseconds;
}

START_TEST(a_pitch_of_three_blocks_crowds_a_third_of_the_channels)
{
    ck_assert_near(gb_per_s_at_pitch(12288), 1000, 0.05);
    setenv("XEJIT_SIM_TIMING_SCALE", "channel_groups=3", 1);
    double crowded = gb_per_s_at_pitch(12288), spread = gb_per_s_at_pitch(16384);
    unsetenv("XEJIT_SIM_TIMING_SCALE");
    ck_assert_near(crowded, 1000 / pow(3, xehpc().memory_conflict), 0.05);
    ck_assert_near(spread, 1000, 0.05);
}
END_TEST

START_TEST(writes_can_cost_more_than_reads)
{
    setenv("XEJIT_SIM_TIMING_SCALE", "memory_write_cost=2", 1);
    double reading = stream_gb_per_s(GROUP_ID OFFSET(16), LOAD_512 WAIT ADVANCE(512), 2048 * MIB, 1);
    double writing = stream_gb_per_s(GROUP_ID OFFSET(16), STORE_512 WAIT ADVANCE(512), 2048 * MIB, 1);
    unsetenv("XEJIT_SIM_TIMING_SCALE");
    ck_assert_near(reading, 1000, 0.05);
    ck_assert_near(writing, 500, 0.05);
}
END_TEST

/* The last group has the most instructions, and loads next to nothing. */
START_TEST(a_slow_edge_does_not_stand_for_the_bytes_of_the_rest)
{
    Microkernel microkernel = {
        .setup = GROUP_ID OFFSET(22) "(W) cmp (1) (eq)f0.0 null<1>:d r4.0<0;1,0>:d 63:w\n"
                                     "(W&f0.0) mov (1) r2.0<1>:d 40000:d\n",
        .body = "(W&~f0.0) load.ugm.d64x64t.a64.ca.ca (1) r20:8 [r3:1] {I@1,$1}\n" ADVANCE(512),
        .passes = 8192,
        .groups = 64,
        .buffer_bytes = 256 * MIB,
        .cold = true};
    setenv("XEJIT_SIM_TIMING_SCALE", "memory_gb_per_s=0.05", 1);
    double gb_per_s = 252.0 * (double)MIB / nanoseconds_of(microkernel);
    unsetenv("XEJIT_SIM_TIMING_SCALE");
    ck_assert_near(gb_per_s, 50, 0.05);
}
END_TEST

START_TEST(time_does_not_depend_on_where_a_buffer_lies)
{
    Microkernel microkernel = {.setup = GROUP_ID OFFSET(16),
                               .body = LOAD_512 WAIT STORE_512 WAIT ADVANCE(512),
                               .passes = 128,
                               .groups = 5000,
                               .buffer_bytes = 5000 << 16};
    double first = nanoseconds_of(microkernel);
    microkernel.buffer_shift = 64 * 12345;
    ck_assert_double_eq(nanoseconds_of(microkernel), first);
}
END_TEST

START_TEST(an_inner_loop_leaves_its_cursor_where_the_outer_one_expects_it)
{
    /* Every visit walks 100 lines and steps back 99. A cursor left behind would run out of the buffer. */
    const char *visit = "(W) mov (1) r6.0<1>:d 100:w\nINNER:\n"
                        "(W) load.ugm.d32x16t.a64.uc.ca (1) r20:1 [r3:1] {I@1,$1}\n"
                        "(W) add (1) (gt)f0.0 r6.0<1>:d r6.0<0;1,0>:d -1:w\n" WAIT ADVANCE(
                            64) "(W&f0.0) jmpi INNER\n" ADVANCE(-6336);
    ck_assert_near(cycles_per_pass((Microkernel){.body = visit, .buffer_bytes = MIB}),
                   100 * xehpc().l3_latency, 0.1);
}
END_TEST

START_TEST(idle_passes_do_not_stand_for_busy_ones)
{
    /* The first 300 passes of 1000 skip their loads, as taps in the padding do. */
    Microkernel microkernel = {
        .body =
            "(W) cmp (1) (ge)f0.0 null<1>:d r2.0<0;1,0>:d 700:w {I@1}\n(W&f0.0) jmpi IDLE\n" LOAD_LINE WAIT
                ADVANCE(64) LOAD_LINE WAIT ADVANCE(64) "IDLE:\n",
        .passes = 700,
        .buffer_bytes = MIB};
    double busy = nanoseconds_of(microkernel);
    ck_assert_near(busy * xehpc().clock_ghz, 1400 * xehpc().l3_latency, 0.15);
    microkernel.passes = 1000;
    double idle_pass = xehpc().alu_latency + 1 + xehpc().flag_latency + 2 * xehpc().branch_latency;
    ck_assert_near((nanoseconds_of(microkernel) - busy) * xehpc().clock_ghz, 300 * idle_pass, 0.05);
}
END_TEST

START_TEST(a_reused_register_does_not_make_its_old_tile_needed)
{
    /* The predicated moves set r20.0 either way. Reading the tile that r20 held would touch the buffer. */
    Microkernel microkernel = {
        .setup =
            SURFACE(31) "(W) send.ugm (1) r20 r6 null:0 0x0 0x03F40403 {I@1,$1}\n"
                        "(W&f0.0) mov (1) r20.0<1>:d 1000:w {$1.dst}\n(W&~f0.0) mov (1) r20.0<1>:d 1000:w\n"
                        "(W) mov (1) r2.0<1>:d r20.0<0;1,0>:d {I@1}\n",
        .buffer_bytes = MIB};
    ck_assert_near(nanoseconds_of(microkernel), nanoseconds_of((Microkernel){.passes = 1000}), 0.05);
}
END_TEST

TCase *memory_tests(void)
{
    TCase *tests = tcase_create("memory");
    tcase_add_test(tests, a_miss_pays_for_l3_and_a_prefetch_hides_it);
    tcase_add_test(tests, a_large_stream_runs_at_the_triad_bandwidth);
    tcase_add_test(tests, a_stream_that_fits_runs_from_l3);
    tcase_add_test(tests, a_stream_that_fits_but_is_cold_runs_from_memory);
    tcase_add_test(tests, groups_share_lines_only_if_they_run_close_together);
    tcase_add_test(tests, a_wave_that_wraps_round_shares_as_much_as_any);
    tcase_add_test(tests, threads_of_a_core_share_its_l1);
    tcase_add_test(tests, a_scattered_load_pays_for_each_line);
    tcase_add_test(tests, slm_lanes_in_one_bank_take_turns);
    tcase_add_test(tests, atomics_cost_more_than_stores);
    tcase_add_test(tests, a_2d_block_fetches_only_what_is_inside_its_surface);
    tcase_add_test(tests, a_pitch_of_three_blocks_crowds_a_third_of_the_channels);
    tcase_add_test(tests, writes_can_cost_more_than_reads);
    tcase_add_test(tests, a_slow_edge_does_not_stand_for_the_bytes_of_the_rest);
    tcase_add_test(tests, time_does_not_depend_on_where_a_buffer_lies);
    tcase_add_test(tests, an_inner_loop_leaves_its_cursor_where_the_outer_one_expects_it);
    tcase_add_test(tests, idle_passes_do_not_stand_for_busy_ones);
    tcase_add_test(tests, a_reused_register_does_not_make_its_old_tile_needed);
    return tests;
}
