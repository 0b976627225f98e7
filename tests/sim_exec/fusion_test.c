/* What XeHPG's fused pairs of threads can and cannot do. */
#include "sim_check/assemble.h"
#include "sim_exec/suites.h"

#include <string.h>

#define DPASW NARROW_DPAS("dpasw", "r20", "r40", "r60") "{$0}\n"
#define ZERO(reg) "(W) mov (16|M0) " reg ".0<1>:ud 0:ud\n"
#define SETTLE "sync.nop null {A@1}\n"
#define GROUP_BARRIER \
    ZERO("r8") SETTLE "(W) mov (2|M0) r8.10<1>:ub r0.11<0;1,0>:ub\n" SETTLE SIGNAL "(W) sync.bar null\n"
#define BRANCH_ON(reg) \
    "(W) cmp (1|M0) (eq)f0.0 null<1>:d " reg ".0<0;1,0>:d 0:w {$0.dst}\n(W&f0.0) jmpi NEXT\nnop\nNEXT:"
/* Both threads write src1, and only the even one its share of src2. */
#define HALF_WRITTEN \
    ZERO("r40")      \
    ZERO("r42") ZERO("r44") ZERO("r46") FLAG_THREADS("1") SKIP_IF_FLAGGED(ZERO("r60") ZERO("r62")) SETTLE

#define PAIRS(text, bad_choice, good_choice, report)                                               \
    .code = (text), .bad = (bad_choice), .good = (good_choice), .says = (report), .hw = SIM_XEHPG, \
    .threads = 4
static const Case faults[] = {
    {PAIRS(FLAG_THREADS("?") "(W&f0.0) jmpi SKIP\nnop\nSKIP:", "1", "2", "fused pair: threads 0 and 1")},
    {PAIRS(FLAG_THREADS("1") "?", "(W&f0.0) jmpi SKIP\nnop\nSKIP:", SKIP_IF_FLAGGED("nop"), "disagree")},
    {PAIRS(FLAG_THREADS("1") "(W&f0.0) jmpi SKIP\nnop\nSKIP:", "", NULL, "disagree")},
    /* The pair must come together again after a branch. */
    {PAIRS(FLAG_THREADS("1") SKIP_IF_FLAGGED("nop") FLAG_THREADS("?") "(W&f0.0) jmpi SKIP\nnop\nSKIP:", "1",
           "2", "disagree")},
    {PAIRS(FLAG_THREADS("?") SKIP_IF_FLAGGED(DPASW), "1", "2", "has branched around it")},
    {PAIRS(FLAG_THREADS("?") "(f0.0) if (16|M0) ELSE DONE\n" GROUP_BARRIER
                             "else (16|M0) DONE DONE\nELSE:\n" GROUP_BARRIER
                             "DONE:\nendif (16|M0) LAST\nLAST:",
           "1", "2", "waits for thread")},
    {PAIRS(DPASW "(W) mov (8|M0) ?.0<1>:ud 0:ud", "r63", "r64", "write-after-read")},
    {PAIRS(HALF_WRITTEN DPASW BRANCH_ON("?"), "r24", "r23", "unwritten-predicate")},
};

static bool launch(const Case *test, const char *choice, Omission omits, uint32_t work_items,
                   SimReport *report)
{
    Trial trial;
    trial_start(&trial, test, choice, omits);
    if (work_items)
        trial.launch.local_size[0] = work_items;
    trial.launch.strict = false;
    bool ran = sim_execute(trial.kernel, &trial.launch, report);
    trial_end(&trial);
    return ran;
}

/* A fault with no twin is cured by turning fusion off. */
START_TEST(fault_in_a_pair_is_reported)
{
    const Case *test = &faults[_i];
    SimReport report;
    ck_assert_msg(launch(test, test->good ? test->good : test->bad, test->good ? OMIT_NOTHING : OMIT_FUSION,
                         0, &report),
                  "%s", report.text);
    ck_assert(!launch(test, test->bad, OMIT_NOTHING, 0, &report));
    ck_assert_msg(strstr(report.text, test->says), "%s", report.text);
}
END_TEST

START_TEST(dpasw_needs_a_partner)
{
    static const Case test = {.code = DPASW, .hw = SIM_XEHPG};
    static const struct {
        Omission omits;
        uint32_t work_items;
        const char *says;
    } launches[] = {{OMIT_FUSION, 32, "require_disable_eufusion"},
                    {OMIT_NOTHING, 31, "odd number of work-items"},
                    {OMIT_NOTHING, 48, "thread 2"},
                    {OMIT_NOTHING, 16, "odd number of threads"}};
    SimReport report;
    ck_assert_msg(launch(&test, "", OMIT_NOTHING, 32, &report), "%s", report.text);
    for (int i = 0; i < COUNT(launches); i++) {
        ck_assert(!launch(&test, "", launches[i].omits, launches[i].work_items, &report));
        ck_assert_msg(strstr(report.text, launches[i].says), "%s", report.text);
    }
}
END_TEST

START_TEST(only_xehpg_has_dpasw)
{
    enum { DPAS_OPCODE = 0x59, DPASW_OPCODE = 0x5A };
    static const Case test = {.code = DPAS("r20", "r20", "r30", "r40") "{$0}", .threads = 2, .whole = true};
    Trial trial;
    SimReport report;
    trial_start(&trial, &test, "", OMIT_NOTHING);
    uint8_t *opcode = (uint8_t *)trial.kernel->info.code;
    ck_assert_uint_eq(*opcode, DPAS_OPCODE);
    *opcode = DPASW_OPCODE;
    trial.launch.strict = false;
    ck_assert(!sim_execute(trial.kernel, &trial.launch, &report));
    ck_assert_msg(strstr(report.text, "only a GPU with fused EUs"), "%s", report.text);
    trial_end(&trial);
}
END_TEST

void add_fusion_tests(TCase *tests)
{
    tcase_add_loop_test(tests, fault_in_a_pair_is_reported, 0, COUNT(faults));
    tcase_add_test(tests, dpasw_needs_a_partner);
    tcase_add_test(tests, only_xehpg_has_dpasw);
}
