find_program(PYTHON3 python3)
if(PYTHON3)
    add_test(NAME benchmark COMMAND ${PYTHON3} -B ${CMAKE_CURRENT_SOURCE_DIR}/benchmark_test.py)
    set_tests_properties(benchmark PROPERTIES
        ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/bench;XEJIT_BUILD=${PROJECT_BINARY_DIR}")
endif()
