pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

# What every test sees: the strict simulator as the only OpenCL platform.
set(XEJIT_EACH_GPU_ENVIRONMENT
    OCL_ICD_VENDORS=${PROJECT_BINARY_DIR}/share/xejit/xejit-sim.icd
    XEJIT_SIM_STRICT=1
    CK_DEFAULT_TIMEOUT=600)
if(XEJIT_SANITIZE)
    list(APPEND XEJIT_EACH_GPU_ENVIRONMENT XEJIT_DRIVER_MEMORY_KIB=unlimited)
endif()
set(XEJIT_TEST_ENVIRONMENT ${XEJIT_EACH_GPU_ENVIRONMENT} XEJIT_SIM_HW=xehpc)

# These run kernels on the GPU that XEJIT_SIM_HW names, and `./dev test-gpus` repeats them by their label. The rest
# start on XeHPC: they run none, or choose their GPUs themselves.
set(XEJIT_EACH_GPU_TESTS
    builder-arithmetic builder-misuse
    fused-tools
    fused-tiling integers
    bench_cli bench_end_to_end bench_memory bench_onednn builder conv-first-layer conv-strides depthwise emit-passes gnorm-api gnorm-range gnorm-tools
    plan-commands plan-selection planner-forced runtime-answers runtime-cache runtime-errors runtime-export
    runtime-failures runtime-lifetimes runtime-memories sim-launch sim-mutation-launch tile-function-kernels)

# xejit_add_test(NAME SOURCES file... [LIBRARIES target...] [LAUNCHER word...]): one Check program, run by ctest.
function(xejit_add_test name)
    cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES;LAUNCHER" ${ARGN})
    add_executable(test-${name} ${ARG_SOURCES})
    target_link_libraries(test-${name} PRIVATE ${ARG_LIBRARIES} PkgConfig::CHECK m)
    target_include_directories(test-${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_compile_definitions(test-${name} PRIVATE
        XEJIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" XEJIT_BINARY_DIR="${PROJECT_BINARY_DIR}")
    set_target_properties(test-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
    add_test(NAME ${name} COMMAND ${ARG_LAUNCHER} $<TARGET_FILE:test-${name}>)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${XEJIT_TEST_ENVIRONMENT}" SKIP_RETURN_CODE 77)
    if(name IN_LIST XEJIT_EACH_GPU_TESTS)
        set_tests_properties(${name} PROPERTIES ENVIRONMENT "${XEJIT_EACH_GPU_ENVIRONMENT}" LABELS each-gpu)
    endif()
endfunction()
