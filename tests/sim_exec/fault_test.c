/* Launches that the executor must refuse, each beside a twin that it must run. */
#include "sim_check/assemble.h"
#include "sim_exec/suites.h"

#include <sched.h>
#include <string.h>

#define SETTLE "sync.nop null {A@1}\n"
#define MOVE_LANES "(W) add (16|M0) r2.0<1>:q r2.0<1;1,0>:q ?:d\n" SETTLE
#define MOVE_BASE "(W) add (1|M0) r9.0<1>:q r9.0<0;1,0>:q ?:d\n" SETTLE
#define HEADER(dword) "(W) mov (1|M0) r9." #dword "<1>:d ?:d\n" SETTLE
#define LOAD_2D "(W) send.ugm (1|M0) r50 r9 null:0 0x0 0x02200403 {$0}\n"
#define SKIP_IN_THREAD "(W) cmp (1|M0) (eq)f0.0 null<1>:d r6.0<0;1,0>:d ?:d\n" SETTLE "(W&f0.0) jmpi SKIP\n"
#define COUNT_TO(step)                                                   \
    "LOOP:\n(W) add (1|M0) r10.0<1>:d r10.0<0;1,0>:d " step ":d {A@1}\n" \
    "(W) cmp (1|M0) (ne)f0.0 null<1>:d r10.0<0;1,0>:d 70000:d {A@1}\n" SETTLE "(W&f0.0) jmpi LOOP\n"

/* The buffer has 4096 bytes, and SLM 1024. */
#define FAULT(text, bad_choice, good_choice, report) \
    .code = (text), .bad = (bad_choice), .good = (good_choice), .says = (report)
static const Case faults[] = {
    {FAULT(MOVE_LANES LOAD("r50", "r2") "{$0}", "4036", "4032", "out of bounds: lane 15 reads 4 bytes")},
    {FAULT(MOVE_LANES STORE("r2", "r10") "{$0}", "-4", "0", "offset -4 of the nearest buffer")},
    {FAULT(MOVE_LANES "send.ugm (16|M0) null r2 null:0 0x0 0x04000580 {$0}", "4096", "64",
           "lane 0 prefetches")},
    {FAULT(MOVE_LANES SET_FLAG("0xFF") SETTLE "(f0.0) " LOAD("r10", "r2") "{$0}", "4068", "4064", "lane 7")},
    {FAULT(MOVE_LANES LOAD("r50", "r2") "{$0}", "2", "4", "misaligned access")},
    {FAULT(MOVE_BASE LOAD_BLOCK("r50", "r9") "{$0}", "2", "4", "misaligned access")},
    {FAULT(MOVE_BASE LOAD_BLOCK("r50", "r9") "{$0}", "4036", "4032", "reads 64 bytes")},
    /* A legacy block that starts 32 bytes early is masked by dword. */
    {FAULT("(W) add (1|M0) r9.0<1>:q r9.0<0;1,0>:q -32:d\n" SET_FLAG("?") SETTLE
           "(W&f0.0) send.dc1 (16|M0) r50 r9 null:0 0x0 0x021D03FF {$0}",
           "0xFF80", "0xFF00", "offset -4 of the nearest buffer")},
    {FAULT("(W) mov (1|M0) r9.0<1>:ud 0:ud\n" SETTLE "(W) send.slm (1|M0) ? {$0}",
           "null r9 r20:16 0x0 0x0200F704", "r20 r9 null:0 0x0 0x0300F700", "more than eight registers"),
     .hw = SIM_XEHPG},
    {FAULT("(W) add (16|M0) r4.0<1>:d r4.0<1;1,0>:d ?:d\n" SETTLE SLM_STORE("r4", "r10") "{$0}", "964", "960",
           "of the work-group's SLM")},
    {FAULT("send.ugm (16|M0) r50 r2 null:0 0x0 0x04?01580 {$0}", "1", "2", "message length")},
    /* Fewer lanes than the native width take as many registers as it does. */
    {FAULT("send.ugm (8|M0) r50 r2 null:0 0x0 0x0?100580 {$0}", "2", "4", "address payload takes 128 bytes")},
    {FAULT("send.ugm (1|M0) null r2 r10:1 0x0 0x0?000584 {$0}", "2", "4", "address payload takes 128 bytes"),
     .hw = SIM_XE2},
    {FAULT("send.ugm (1|M0) r50 r2 null:0 0x0 0x04?00780 {$0}", "1", "2", "result takes 128 bytes"),
     .hw = SIM_XE3},
    {FAULT("send.slm (1|M0) null r4 r10:? 0x0 0x02000704 {$0}", "1", "2", "data takes 128 bytes")},
    {FAULT(SET_FLAG("0") SETTLE "(W&f0.0) send.ugm (4|M0) r50 r2 null:0 0x0 0x0?100580 {$0}", "2", "4",
           "address payload takes 64 bytes"),
     .hw = SIM_XEHPG},
    {FAULT(MOVE_BASE LOAD_2D, "32", "64", "illegal 2D surface: the base")},
    {FAULT(MOVE_BASE LOAD_2D, "4032", "3968", "out of bounds: the block reads")},
    {FAULT(HEADER(2) LOAD_2D, "59", "63", "illegal 2D surface: the width")},
    {FAULT(HEADER(3) LOAD_2D, "-1", "0", "illegal 2D surface: the height")},
    {FAULT(HEADER(4) LOAD_2D, "47", "79", "illegal 2D surface: the pitch")},
    {FAULT(HEADER(4) LOAD_2D, "71", "79", "no multiple of 16")},
    {FAULT(HEADER(5) "(W) send.ugm (1|M0) r50 r9 null:0 0x0 0x02100203 {$0}", "1", "-2",
           "x is no multiple of 4 bytes")},
    {FAULT(HEADER(7) LOAD_2D, "0x0110", "0x0307", "illegal 2D block")},
    {FAULT(HEADER(7) LOAD_2D, "0x030F", "0x010F", "take 4 registers")},
    {FAULT(HEADER(7) STORE_2D("r9", "r10") "{$0}", "0x0F01", "0x0703", "at most 8 rows")},
    /* Only what lies on the surface must be allocated. */
    {FAULT("(W) mov (1|M0) r9.6<1>:d 63:d\n" HEADER(3) LOAD_2D, "64", "63", "out of bounds")},
    {FAULT(SKIP_IN_THREAD BARRIER "SKIP:\n", "1", "2", "barrier mismatch: 1 threads wait"), .threads = 2},
    {FAULT(SKIP_IN_THREAD SIGNAL "SKIP:\n(W) sync.bar 0x0\n", "0", "2", "has not signalled"), .threads = 2},
    {FAULT("(W) mov (1|M0) r8.10<1>:ub ?:uw {A@1}\n" SETTLE BARRIER, "3", "2", "3 producers"), .threads = 2},
    /* Named barrier 1 has thread 0 as its producer and thread 1 as its consumer. */
    {FAULT("(W) mad (1|M0) r10.0<1>:d 0x4001:uw r6.0<0;0>:uw 0x4000:uw\n"
           "(W) add (1|M0) r8.2<1>:d r10.0<0;1,0>:d ?:d {A@1}\n"
           "(W) cmp (1|M0) (eq)f0.0 null<1>:d r6.0<0;1,0>:d 0:d\n" SETTLE SIGNAL
           "(W&f0.0) jmpi SKIP\n(W) sync.bar 0x1\nSKIP:\n",
           "0x01020000", "0x01010000", "barrier that cannot complete"),
     .threads = 2},
    {FAULT(MOVE_BASE "(W) send.ugm (1|M0) null r9 null:0 0x0 0x02000403 {$0}", "4032", "3968",
           "the block prefetches")},
    {FAULT(COUNT_TO("?"), "0", "1", "endless loop: the thread's registers repeat")},
    {FAULT(COUNT_TO("?"), "3", "1", "endless loop: the work-group has branched back 200000 times")},
    {FAULT("(W) mov (1|M0) a0.0<1>:uw ?:uw {A@1}\n" SETTLE "(W) mov (1|M0) r10.0<1>:d r[a0.0]<0;1,0>:d {A@1}",
           "8192", "704", "indirect register")},
    {FAULT("?", "illegal", "nop", "illegal instruction")},
    {FAULT("(W) send.? (1|M0) r50 r9 null:0 0x0 0x0210D580 {$0}", "smpl", "ugm", "images are not simulated")},
};

static bool launch(const Case *test, const char *choice, SimReport *report)
{
    Trial trial;
    trial_start(&trial, test, choice, OMIT_NOTHING);
    trial.launch.audit = true;
    trial.launch.loop_limit = 200000;
    bool ran = sim_execute(trial.kernel, &trial.launch, report);
    trial_end(&trial);
    return ran;
}

START_TEST(fault_is_reported)
{
    SimReport report;
    ck_assert_msg(launch(&faults[_i], faults[_i].good, &report), "%s", report.text);
    ck_assert(!launch(&faults[_i], faults[_i].bad, &report));
    ck_assert_msg(strstr(report.text, faults[_i].says), "%s", report.text);
    ck_assert_msg(strstr(report.text, "kernel trial, work-group (0, 0, 0), thread ") &&
                      strstr(report.text, ", offset 0x"),
                  "%s", report.text);
}
END_TEST

enum { GROUPS = 100 };

/* Each work-group takes a ticket from dword 0, and leaves it in the dword after its own number. */
static void take_tickets(uint64_t seed, uint32_t tickets[GROUPS])
{
    static const Case test = {.code = "(W) send.ugm (1|M0) r50 r2 null:0 0x0 0x04100588 {$0}\n"
                                      "(W) shl (1|M0) r10.0<1>:d r0.1<0;1,0>:d 2:w\n"
                                      "(W) add (1|M0) r10.0<1>:d r10.0<0;1,0>:d 4:w {A@1}\n"
                                      "(W) add (1|M0) r12.0<1>:q r9.0<0;1,0>:q r10.0<0;1,0>:d {A@1}\n"
                                      "sync.nop null {$0.dst}\n"
                                      "(W) send.ugm (1|M0) null r12 r50:1 0x0 0x04000584 {A@1,$1}\n"};
    Trial trial;
    SimReport report;
    trial_start(&trial, &test, "", OMIT_NOTHING);
    trial.launch.groups[0] = GROUPS;
    trial.launch.shuffle_seed = seed;
    ck_assert_msg(sim_execute(trial.kernel, &trial.launch, &report), "%s", report.text);
    ck_assert_uint_eq(*(uint32_t *)trial.buffer.address, GROUPS);
    memcpy(tickets, (uint32_t *)trial.buffer.address + 1, GROUPS * sizeof *tickets);
    trial_end(&trial);
}

START_TEST(seed_permutes_the_work_groups)
{
    cpu_set_t one_core;
    CPU_ZERO(&one_core);
    CPU_SET((size_t)sched_getcpu(), &one_core);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one_core, &one_core), 0);
    uint32_t in_order[GROUPS], shuffled[GROUPS], again[GROUPS], other[GROUPS];
    take_tickets(0, in_order);
    take_tickets(1, shuffled);
    take_tickets(1, again);
    take_tickets(2, other);
    bool taken[GROUPS] = {false};
    int unmoved = 0;
    for (uint32_t i = 0; i < GROUPS; i++) {
        ck_assert_uint_eq(in_order[i], i);
        ck_assert(shuffled[i] < GROUPS && !taken[shuffled[i]] && shuffled[i] == again[i]);
        taken[shuffled[i]] = true;
        unmoved += shuffled[i] == i || shuffled[i] == other[i];
    }
    ck_assert_int_lt(unmoved, GROUPS / 5);
}
END_TEST

START_TEST(only_recent_and_held_kernels_stay_decoded)
{
    enum { KERNELS = 5, NOP = 0x60, INSTRUCTION_BYTES = 16, NOPS = SIM_IDLE_INSTRUCTIONS / 3 };
    static const Case test = {.code = "nop"};
    static uint8_t nops[NOPS][INSTRUCTION_BYTES];
    for (int i = 0; i < NOPS; i++)
        nops[i][0] = NOP;
    Trial trial;
    SimReport report;
    SimKernel *kernels[KERNELS];
    trial_start(&trial, &test, "", OMIT_NOTHING);
    sim_kernel_hold(trial.kernel);
    ck_assert_msg(sim_execute(trial.kernel, &trial.launch, &report), "%s", report.text);
    sim_kernel_release(trial.kernel);
    for (int i = 0; i < KERNELS; i++) {
        kernels[i] = sim_kernel_create(
            &(SimKernelInfo){.name = "nops", .code = nops[0], .code_bytes = sizeof nops, .grf_count = 128});
        sim_kernel_hold(kernels[i]);
        ck_assert(sim_kernel_decode(kernels[i], &report));
        if (i > 0)
            sim_kernel_release(kernels[i]);
    }
    ck_assert(!trial.kernel->instructions && !trial.kernel->checks.state);
    for (int i = 0; i < KERNELS; i++) {
        ck_assert_uint_eq(kernels[i]->instruction_count, i == 1 ? 0 : NOPS);
        sim_kernel_destroy(kernels[i]);
    }
    ck_assert_msg(sim_execute(trial.kernel, &trial.launch, &report), "%s", report.text);
    trial_end(&trial);
}
END_TEST

void add_fault_tests(TCase *tests)
{
    tcase_add_loop_test(tests, fault_is_reported, 0, COUNT(faults));
    tcase_add_test(tests, only_recent_and_held_kernels_stay_decoded);
    tcase_add_test(tests, seed_permutes_the_work_groups);
}
