# A user's project. It takes xejit from an installed package, or from the git repository at XEJIT_SOURCE.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C)

if(XEJIT_SOURCE)
    include(FetchContent)
    FetchContent_Declare(xejit GIT_REPOSITORY file://${XEJIT_SOURCE} GIT_TAG main)
    FetchContent_MakeAvailable(xejit)
else()
    find_package(xejit 0.1 REQUIRED)
endif()

add_executable(consumer-shared consumer.c)
target_link_libraries(consumer-shared PRIVATE xejit::xejit)
add_executable(consumer-static consumer.c)
target_link_libraries(consumer-static PRIVATE xejit::static)
