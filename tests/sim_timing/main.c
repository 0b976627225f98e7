#include "sim_timing/microkernel.h"

int main(void)
{
    ShellResult assembler = run_shell("command -v iga64");
    free(assembler.output);
    if (assembler.status != 0) {
        puts("skipped: iga64 (libigc-tools) is not installed");
        return EXIT_SKIPPED;
    }
    unsetenv("XEJIT_SIM_TIMING_SCALE");
    Suite *suite = suite_create("sim_timing");
    suite_add_tcase(suite, eu_tests());
    suite_add_tcase(suite, fusion_tests());
    suite_add_tcase(suite, launch_tests());
    suite_add_tcase(suite, memory_tests());
    suite_add_tcase(suite, settings_tests());
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
