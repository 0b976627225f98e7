xejit_add_test(tools-output SOURCES test_output.c)
add_dependencies(test-tools-output xejit-bench xejit-gen xejit-plan)
