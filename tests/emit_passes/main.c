#include "kernel.h"
#include "support/check_main.h"

int main(void)
{
    Suite *suite = suite_create("passes");
    add_allocate_tests(suite);
    add_swsb_tests(suite);
    add_legalise_tests(suite);
    add_flow_tests(suite);
    add_eltwise_tests(suite);
    return run_suite(suite);
}
