/* Each rule catches a kernel that breaks it, at its own severity, and lets the twin pass. */
#include "sim/check/audit.h"
#include "sim_check/assemble.h"
#include "support/check_main.h"
#include "support/process.h"

#include <check.h>
#include <unistd.h>

static const Cases *const all_cases[] = {&dependency_cases, &code_cases, &data_cases};

static int case_count(void)
{
    int count = 0;
    for (size_t i = 0; i < sizeof all_cases / sizeof all_cases[0]; i++)
        count += all_cases[i]->count;
    return count;
}

static const Case *case_at(int number)
{
    size_t i = 0;
    for (; i + 1 < sizeof all_cases / sizeof all_cases[0] && number >= all_cases[i]->count; i++)
        number -= all_cases[i]->count;
    return &all_cases[i]->items[number];
}

/* Returns what the launch wrote to standard error. */
static char *execute_capturing(Trial *trial, bool *passed)
{
    FILE *capture = tmpfile();
    int saved = dup(STDERR_FILENO);
    require_that(capture && saved >= 0 && dup2(fileno(capture), STDERR_FILENO) >= 0,
                 "capturing standard error");
    SimReport report;
    *passed = sim_execute(trial->kernel, &trial->launch, &report);
    dup2(saved, STDERR_FILENO);
    close(saved);
    rewind(capture);
    char *text = read_stream(capture, NULL);
    fclose(capture);
    return text;
}

static void expect_lenient_launch(Trial *trial, const char *warning)
{
    bool passed;
    trial->launch.strict = false;
    char *text = execute_capturing(trial, &passed);
    ck_assert_msg(passed, "a launch that is not strict failed");
    ck_assert_msg(warning ? strstr(text, warning) && strstr(text, "warning") : !*text, "it printed: %s",
                  text);
    free(text);
    trial->launch.strict = true;
}

static void expect_report(const Case *test, bool passed, const SimReport *report)
{
    const char *rule = sim_rules[test->rule].name;
    ck_assert_msg(!passed, "%s was not caught in:\n%s\nwith `%s`", rule, test->code, test->bad);
    ck_assert_msg(strstr(report->text, rule), "expected %s, got: %s", rule, report->text);
    ck_assert_msg(!test->says || strstr(report->text, test->says), "expected `%s` in: %s", test->says,
                  report->text);
}

START_TEST(broken_rule_is_caught)
{
    const Case *test = case_at(_i);
    if (!can_assemble(test->hw))
        return;
    Trial trial;
    SimReport report;
    trial_start(&trial, test, test->bad, test->bad_omits);
    switch (sim_rules[test->rule].severity) {
    case SIM_SEVERITY_ERROR:
        trial.launch.strict = false;
        expect_report(test, sim_execute(trial.kernel, &trial.launch, &report), &report);
        break;
    case SIM_SEVERITY_WORKAROUND:
        expect_lenient_launch(&trial, sim_rules[test->rule].name);
        expect_lenient_launch(&trial, NULL);
        expect_report(test, sim_execute(trial.kernel, &trial.launch, &report), &report);
        break;
    case SIM_SEVERITY_AUDIT:
        expect_lenient_launch(&trial, NULL);
        ck_assert_msg(sim_execute(trial.kernel, &trial.launch, &report), "%s", report.text);
        trial.launch.audit = true;
        expect_report(test, sim_execute(trial.kernel, &trial.launch, &report), &report);
        break;
    }
    trial_end(&trial);
}
END_TEST

START_TEST(twin_passes)
{
    const Case *test = case_at(_i);
    if (!can_assemble(test->hw))
        return;
    Trial trial;
    SimReport report;
    trial_start(&trial, test, test->good, OMIT_NOTHING);
    ck_assert_msg(sim_execute(trial.kernel, &trial.launch, &report), "%s", report.text);
    ck_assert_msg(sim_audit(trial.kernel, &report), "audit: %s", report.text);
    trial_end(&trial);
}
END_TEST

START_TEST(every_rule_is_tested_and_documented)
{
    char *manual = read_file(XEJIT_SOURCE_DIR "/docs/simulator-checks.md", NULL);
    ck_assert_ptr_nonnull(manual);
    for (SimRule rule = 0; rule < SIM_RULE_COUNT; rule++) {
        bool tested = false;
        for (int i = 0; i < case_count(); i++)
            tested |= case_at(i)->rule == rule;
        ck_assert_msg(tested, "no case breaks %s", sim_rules[rule].name);
        char *row = format_text("| `%s` |", sim_rules[rule].name);
        ck_assert_msg(strstr(manual, row), "the manual lacks %s", row);
        free(row);
    }
    free(manual);
}
END_TEST

#define IF_GROUP_IS(number) \
    "(W) cmp (1|M0) (eq)f0.0 null<1>:d r0.1<0;1,0>:d " number ":w\n(W&~f0.0) jmpi DONE\n"

static bool run_groups(const Case *test, const char *choice, uint32_t groups, bool check_all,
                       SimReport *report)
{
    Trial trial;
    trial_start(&trial, test, choice, OMIT_NOTHING);
    trial.launch.groups[0] = groups;
    trial.launch.check_every_group = check_all;
    bool passed = sim_execute(trial.kernel, &trial.launch, report);
    trial_end(&trial);
    return passed;
}

START_TEST(report_names_the_one_thread_at_fault)
{
    const Case test = {
        .code = IF_GROUP_IS("777") "(W) cmp (1|M0) (eq)f0.0 null<1>:d r6.0<0;1,0>:d 2:w\n"
                                   "(W&~f0.0) jmpi DONE\n" LOAD(
                                       "r10", "r2") "{$3}\n"
                                                    "add (16|M0) r12.0<1>:d r10.0<1;1,0>:d 1:w\nDONE:",
        .threads = 4};
    SimReport report;
    ck_assert(!run_groups(&test, "", 1000, false, &report));
    const char *parts[] = {"trial", "777", "thread 2", "0x", "add (16|M0)", "send.ugm", "read-after-write"};
    for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++)
        ck_assert_msg(strstr(report.text, parts[i]), "expected `%s` in: %s", parts[i], report.text);
}
END_TEST

START_TEST(only_an_audit_sees_a_path_not_taken)
{
    const Case test = {.code = IF_GROUP_IS("1") LOAD("r10", "r2") "{$3}\nDONE:\nmov (16|M0) r10.0<1>:d 1:w"};
    Trial trial;
    SimReport report;
    trial_start(&trial, &test, "", OMIT_NOTHING);
    ck_assert_msg(sim_execute(trial.kernel, &trial.launch, &report), "%s", report.text);
    ck_assert(!sim_audit(trial.kernel, &report) && strstr(report.text, "write-after-write"));
    trial_end(&trial);
}
END_TEST

START_TEST(sample_has_both_ends_and_can_be_everything)
{
    const Case test = {.code = IF_GROUP_IS("?") STORE("r2", "r60") "{$0}\nDONE:"};
    SimReport report;
    ck_assert(!run_groups(&test, "0", 100, false, &report));
    ck_assert(!run_groups(&test, "99", 100, false, &report));
    ck_assert_msg(run_groups(&test, "50", 100, false, &report), "%s", report.text);
    ck_assert(!run_groups(&test, "50", 100, true, &report) && strstr(report.text, "unwritten-data"));
}
END_TEST

/* Each of 14 bits of the group's number decides whether a store stays pending, so no two groups have the same
 * scoreboard, and the checker must forget some on the way to the last. */
START_TEST(hazard_is_caught_among_countless_paths)
{
    char *code = format_text("%s", "");
    for (unsigned bit = 0; bit < 14; bit++) {
        char *longer = format_text(
            "%s(W) and (1|M0) (ne)f0.0 null<1>:d r0.1<0;1,0>:d %u:w\n(W&~f0.0) jmpi SKIP%u\n" SLM_STORE(
                "r4", "r%u") "{$%u}\nSKIP%u:\n",
            code, 1U << bit, bit, 10 + bit, bit, bit);
        free(code);
        code = longer;
    }
    char *whole = format_text("%s" IF_GROUP_IS("16383") "mov (16|M0) r10.0<1>:d 1:w ?\nDONE:", code);
    const Case test = {.code = whole, .threads = 2};
    SimReport report;
    ck_assert_msg(run_groups(&test, "{$0.dst}", 1 << 14, false, &report), "%s", report.text);
    ck_assert(!run_groups(&test, "", 1 << 14, false, &report) && strstr(report.text, "write-after-read"));
    free(whole);
    free(code);
}
END_TEST

int main(void)
{
    ShellResult assembler = run_shell("command -v iga64");
    free(assembler.output);
    if (assembler.status != 0) {
        puts("skipped: iga64 (libigc-tools) is not installed");
        return EXIT_SKIPPED;
    }
    if (!can_assemble(SIM_XE2))
        puts("skipped the Xe2 and Xe3 cases: XEJIT_NEWER_TOOLS is not set");

    TCase *rules = tcase_create("rules");
    tcase_add_loop_test(rules, broken_rule_is_caught, 0, case_count());
    tcase_add_loop_test(rules, twin_passes, 0, case_count());
    tcase_add_test(rules, every_rule_is_tested_and_documented);
    tcase_add_test(rules, report_names_the_one_thread_at_fault);
    tcase_add_test(rules, only_an_audit_sees_a_path_not_taken);
    tcase_add_test(rules, sample_has_both_ends_and_can_be_everything);
    tcase_add_test(rules, hazard_is_caught_among_countless_paths);
    return run_test_case("simulator checks", rules);
}
