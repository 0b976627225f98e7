# Each file in targets/ is one fuzz target: see fuzz.h. ctest runs it briefly under a seeded mutator.
# For libFuzzer, configure with clang, -DXEJIT_FUZZ=ON and -DXEJIT_SANITIZE=address,undefined: see ./run.
option(XEJIT_FUZZ "Also build the fuzz targets with libFuzzer, which needs clang" OFF)

set(fuzzed xejit-sim-core xejit-bench-core xejit-objects)
file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
foreach(source ${targets})
    cmake_path(GET source STEM name)
    xejit_add_test(fuzz-${name} SOURCES ${source} mutator.c LIBRARIES ${fuzzed})
    if(XEJIT_FUZZ)
        add_executable(libfuzzer-${name} ${source})
        target_include_directories(libfuzzer-${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
        target_compile_options(libfuzzer-${name} PRIVATE -fsanitize=fuzzer)
        target_link_libraries(libfuzzer-${name} PRIVATE ${fuzzed} -fsanitize=fuzzer)
    endif()
endforeach()

if(XEJIT_FUZZ)
    foreach(library ${fuzzed})
        target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
    endforeach()
endif()
