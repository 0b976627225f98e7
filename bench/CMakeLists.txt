# The programs that ./run drives. xejit-measure comes in two forms: on xejit, and with oneDNN in its place.
add_executable(xejit-measure measure.c)
add_executable(xejit-runtime-cost runtime.c)
set(programs xejit-measure xejit-runtime-cost)

find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl_types.h)
if(DNNL_INCLUDE_DIR)
    # A program's own definitions take precedence over the shared library's.
    add_library(xejit-peer-library OBJECT peer/library.c peer/onednn.c)
    xejit_strict(xejit-peer-library)
    target_include_directories(xejit-peer-library SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})
    add_executable(xejit-peer ${PROJECT_SOURCE_DIR}/tools/bench/main.c peer/no_fused.c)
    add_executable(xejit-peer-measure measure.c peer/idle_driver.c)
    set_target_properties(xejit-peer-measure PROPERTIES ENABLE_EXPORTS ON)
    foreach(program xejit-peer xejit-peer-measure)
        target_link_libraries(${program} PRIVATE xejit-peer-library ${CMAKE_DL_LIBS})
        list(APPEND programs ${program})
    endforeach()
endif()

foreach(program ${programs})
    xejit_strict(${program})
    target_link_libraries(${program} PRIVATE xejit-bench-core xejit)
    add_dependencies(${program} xejit-sim)
endforeach()

# This one reads a kernel's file with the library's internal names.
add_executable(xejit-measure-fused measure_fused.c)
xejit_strict(xejit-measure-fused)
target_link_libraries(xejit-measure-fused PRIVATE xejit-bench-core xejit-static)

# The peer's path, on Debian's oneDNN and the host's CPU; and on the simulator if XEJIT_ONEDNN names a current one.
find_library(DNNL_LIBRARY dnnl)
if(DNNL_INCLUDE_DIR AND DNNL_LIBRARY AND NOT XEJIT_SANITIZE)
    set(cases --engine=sim --conv --dir=FWD_B,BWD_D,BWD_WB mb2ic32ih7oc32kh3ph1 --matmul 32x64:64x32)
    add_test(NAME peer-on-cpu COMMAND xejit-peer ${cases})
    set_tests_properties(peer-on-cpu PROPERTIES
        ENVIRONMENT "${XEJIT_TEST_ENVIRONMENT};XEJIT_PEER=${DNNL_LIBRARY};XEJIT_PEER_ENGINE=cpu")
    add_test(NAME peer-on-simulator COMMAND sh -c [[
        [ -n "$XEJIT_ONEDNN" ] || { echo "skipped: XEJIT_ONEDNN names no current oneDNN"; exit 77; }
        [ -z "$XEJIT_NEWER_TOOLS" ] || export XEJIT_SIM_OCLOC="$XEJIT_NEWER_TOOLS/ocloc"
        XEJIT_SIM_STRICT=0 XEJIT_PEER="$XEJIT_ONEDNN" exec "$@"]] sh $<TARGET_FILE:xejit-peer> ${cases})
    set_tests_properties(peer-on-simulator PROPERTIES ENVIRONMENT "${XEJIT_TEST_ENVIRONMENT}" SKIP_RETURN_CODE 77)
endif()
add_test(NAME measure-creation COMMAND xejit-measure create 1 "--conv --dt=bf16 ic32ih7oc32kh3")
set_tests_properties(measure-creation PROPERTIES ENVIRONMENT "${XEJIT_TEST_ENVIRONMENT}"
    PASS_REGULAR_EXPRESSION "\"xejit:ir_v2[^\"]*\", \"ms\": [0-9.]*[1-9]")
