cmake_minimum_required(VERSION 3.25)
project(xejit VERSION 0.1.0 DESCRIPTION "A JIT kernel generator for Intel Xe GPUs" LANGUAGES C)

option(XEJIT_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(XEJIT_WERROR "Treat warnings as errors" OFF)
set(XEJIT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/Build.cmake)

find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

add_subdirectory(src)
xejit_add_subdirectories(tools)
if(XEJIT_BUILD_TESTS)
    enable_testing()
    include(cmake/Tests.cmake)
    xejit_add_subdirectories(tests)
    if(EXISTS ${PROJECT_SOURCE_DIR}/bench/CMakeLists.txt)
        add_subdirectory(bench)
    endif()
endif()
