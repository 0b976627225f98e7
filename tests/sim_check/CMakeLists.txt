xejit_add_test(sim-check
    SOURCES rules_test.c assemble.c dependency_cases.c code_cases.c data_cases.c
    LIBRARIES xejit-sim-core)
# A case gives only the fields that it needs.
target_compile_options(test-sim-check PRIVATE -Wno-missing-field-initializers)
