# Other tests link this to hold kernels to the same bounds.
add_library(tile-function-bounds STATIC bounds.c)
target_include_directories(tile-function-bounds PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tile-function-bounds PUBLIC xejit-static m)

xejit_add_test(tile-functions
    SOURCES main.c formula.c integer_test.c float_test.c reduction_test.c
    LIBRARIES tile-function-bounds)
