/* Assertions that xejit-bench's tests share. */
#ifndef XEJIT_TESTS_BENCH_CHECKS_H
#define XEJIT_TESTS_BENCH_CHECKS_H

#include "input/script.h"
#include "support/check_main.h"
#include "support/process.h"

#define BENCH_PROGRAM "'" XEJIT_BINARY_DIR "/bin/xejit-bench'"

#define CHECK_CONTAINS(text, part) ck_assert_msg(strstr(text, part), "no '%s' in:\n%.3000s", part, text)
#define ADD_TABLE_TEST(tests, test, table) tcase_add_loop_test(tests, test, 0, BENCH_COUNT(table))

static inline BenchProblem parse(const char *text)
{
    BenchProblem problem;
    BenchError error;
    ck_assert_msg(bench_parse_problem(text, &problem, &error), "%s", error.message);
    return problem;
}

#endif
