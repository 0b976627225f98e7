#include "emit_encode/fixture.h"
#include "support/check_main.h"

static Job job;

Program *test_program(Hw hw, int registers)
{
    Program *program = new_program(&job, target_of(hw), registers);
    program->interface.slm_bytes = 1024;
    return program;
}

static void release_job(void)
{
    job_release(&job);
}

int main(void)
{
    Suite *suite = suite_create("emit-encode");
    void (*const adders[])(TCase *) = {add_example_tests, add_rule_tests, add_sweep_tests,
                                       add_container_tests};
    const char *const names[] = {"examples", "rules", "sweep", "container"};
    for (size_t i = 0; i < COUNT_OF(adders); i++) {
        TCase *tests = tcase_create(names[i]);
        tcase_add_checked_fixture(tests, NULL, release_job);
        adders[i](tests);
        suite_add_tcase(suite, tests);
    }
    return run_suite(suite);
}
