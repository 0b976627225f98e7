#ifndef XEJIT_TESTS_SIM_ICD_RUNNER_H
#define XEJIT_TESTS_SIM_ICD_RUNNER_H

#include <check.h>

static inline int run_test_case(TCase *tests)
{
    Suite *suite = suite_create("simulator's driver");
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures != 0;
}

#endif
