add_library(tile-function-bounds STATIC bounds.c operands.c)
target_include_directories(tile-function-bounds PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tile-function-bounds PUBLIC xejit-static m)

xejit_add_test(tile-functions
    SOURCES main.c formula.c integer_test.c float_test.c reduction_test.c
    LIBRARIES tile-function-bounds)

xejit_add_test(tile-function-kernels SOURCES kernel_test.c LIBRARIES tile-function-bounds)
add_dependencies(test-tile-function-kernels xejit-sim)
set_property(TEST tile-function-kernels APPEND PROPERTY ENVIRONMENT XEJIT_SIM_AUDIT=1)
