xejit_add_test(sim_timing
    SOURCES main.c microkernel.c test_eu.c test_fusion.c test_launch.c test_memory.c test_settings.c
    LIBRARIES xejit-sim-core)

xejit_add_test(sim_caches SOURCES caches.c LIBRARIES xejit-bench-core xejit-static)
add_dependencies(test-sim_caches xejit-bench)

find_program(PYTHON3 python3)
if(PYTHON3)
    add_test(NAME calibrate COMMAND ${PYTHON3} -B ${CMAKE_CURRENT_SOURCE_DIR}/calibrate_test.py)
    set_tests_properties(calibrate PROPERTIES
        ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/bench:${PROJECT_SOURCE_DIR}/tools/calibrate)
endif()
