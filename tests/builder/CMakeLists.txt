xejit_add_test(builder SOURCES test_builder.c LIBRARIES xejit)
add_dependencies(test-builder xejit-sim)
set_property(TEST builder APPEND PROPERTY ENVIRONMENT XEJIT_SIM_AUDIT=1)
