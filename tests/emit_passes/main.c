#include <stdlib.h>

#include "kernel.h"

int main(void)
{
    Suite *suite = suite_create("passes");
    add_allocate_tests(suite);
    add_swsb_tests(suite);
    add_legalise_tests(suite);
    add_flow_tests(suite);
    add_eltwise_tests(suite);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
