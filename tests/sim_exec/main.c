#include "sim_exec/suites.h"
#include "support/check_main.h"

int main(void)
{
    TCase *tests = tcase_create("executor");
    add_decoder_tests(tests);
    add_handler_tests(tests);
    add_semantics_tests(tests);
    add_fault_tests(tests);
    add_fusion_tests(tests);
    return run_test_case("sim-exec", tests);
}
