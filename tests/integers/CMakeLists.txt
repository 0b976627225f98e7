xejit_add_test(integers SOURCES test_integers.c LIBRARIES xejit)
add_dependencies(test-integers xejit-bench xejit-sim)
target_compile_options(test-integers PRIVATE -Wno-missing-field-initializers)
set_property(TEST integers APPEND PROPERTY ENVIRONMENT XEJIT_SIM_AUDIT=1)

xejit_add_test(integer_windows SOURCES test_windows.c LIBRARIES xejit)
add_dependencies(test-integer_windows xejit-sim)
target_compile_options(test-integer_windows PRIVATE -Wno-missing-field-initializers)
set_property(TEST integer_windows APPEND PROPERTY ENVIRONMENT XEJIT_SIM_AUDIT=1)
