#include "formula.h"
#include "support/check_main.h"

int main(void)
{
    Suite *suite = suite_create("tile functions");
    suite_add_tcase(suite, integer_tests());
    suite_add_tcase(suite, float_tests());
    suite_add_tcase(suite, reduction_tests());
    return run_suite(suite);
}
