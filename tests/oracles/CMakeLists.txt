add_library(xejit-oracles STATIC intel_driver.c intel_tools.c listing.c)
target_include_directories(xejit-oracles PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(xejit-oracles PUBLIC xejit-static)
target_compile_definitions(xejit-oracles PRIVATE XEJIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(check-zebins check_zebins.c)
target_link_libraries(check-zebins PRIVATE xejit-oracles)
set_target_properties(check-zebins PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

xejit_add_test(oracles-driver SOURCES test_driver.c LIBRARIES xejit-oracles)
add_dependencies(test-oracles-driver check-zebins xejit-bench)
xejit_add_test(oracles-registry SOURCES test_registry.c LIBRARIES xejit-oracles)
add_dependencies(test-oracles-registry check-zebins xejit-gen)
xejit_add_test(oracles-api SOURCES test_api.c LIBRARIES xejit-oracles
    LAUNCHER ${PROJECT_SOURCE_DIR}/scripts/with-intel-driver pvc)
