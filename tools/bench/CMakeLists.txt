file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS *.c)
list(FILTER core_sources EXCLUDE REGEX "/main\\.c$")

# Everything but main, for tests and benchmarks too. A program that links it also links xejit or xejit-static.
add_library(xejit-bench-core STATIC ${core_sources})
xejit_strict(xejit-bench-core)
target_include_directories(xejit-bench-core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(xejit-bench-core PUBLIC xejit-tools-common PRIVATE Threads::Threads m)
# Checking spends its time in these files' loops.
set_source_files_properties(types.c data.c reference/compare.c reference/epilogue.c reference/post_op_range.c
    reference/post_op_value.c reference/products.c
    PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math")
set_source_files_properties(reference/contraction.c PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast;-fopenmp-simd;-fno-trapping-math")

add_executable(xejit-bench main.c)
xejit_strict(xejit-bench)
# fused/ needs the library's internal names: the graph and its interpreter.
target_link_libraries(xejit-bench PRIVATE xejit-bench-core xejit-static)
add_dependencies(xejit-bench xejit-sim)

configure_file(inputs/conv/shapes_resnet_50_v1_5
    ${PROJECT_BINARY_DIR}/share/xejit/inputs/conv/shapes_resnet_50_v1_5 COPYONLY)
install(TARGETS xejit-bench)
install(DIRECTORY inputs DESTINATION share/xejit)
