xejit_add_test(integers SOURCES test_integers.c LIBRARIES xejit)
add_dependencies(test-integers xejit-bench xejit-sim)
target_compile_options(test-integers PRIVATE -Wno-missing-field-initializers)
set_property(TEST integers APPEND PROPERTY ENVIRONMENT XEJIT_SIM_AUDIT=1)
