xejit_add_test(sim-loader SOURCES loader.c LIBRARIES xejit-sim-core OpenCL::OpenCL)
xejit_add_test(sim-memory SOURCES memory.c LIBRARIES OpenCL::OpenCL Threads::Threads)
xejit_add_test(sim-launch SOURCES launch.c LIBRARIES OpenCL::OpenCL)
foreach(name loader memory launch)
    add_dependencies(test-sim-${name} xejit-sim)
endforeach()

# Neither Intel's driver nor clinfo can share a process with a sanitizer.
if(NOT XEJIT_SANITIZE)
    add_test(NAME sim-loader-beside-intel
        COMMAND ${PROJECT_SOURCE_DIR}/scripts/with-intel-driver pvc $<TARGET_FILE:test-sim-loader> --driver)
    add_test(NAME sim-clinfo COMMAND sh -c "command -v clinfo || { echo 'skipped: no clinfo'; exit 77; }; clinfo")
    set_tests_properties(sim-loader-beside-intel sim-clinfo PROPERTIES
        ENVIRONMENT "${XEJIT_TEST_ENVIRONMENT}" SKIP_RETURN_CODE 77)
    set_tests_properties(sim-clinfo PROPERTIES
        PASS_REGULAR_EXPRESSION "Max 1550.*ICD loader" FAIL_REGULAR_EXPRESSION ": error|size mismatch")
endif()
