file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS ir/*.c planner/*.c emit/*.c runtime/*.c)

# Tests and tools link the static library, which also shows them the internal names.
add_library(xejit-objects OBJECT ${library_sources})
xejit_strict(xejit-objects)
target_link_libraries(xejit-objects PUBLIC OpenCL::OpenCL Threads::Threads m)

add_library(xejit SHARED $<TARGET_OBJECTS:xejit-objects>)
add_library(xejit-static STATIC $<TARGET_OBJECTS:xejit-objects>)
set_target_properties(xejit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(xejit-static PROPERTIES OUTPUT_NAME xejit)
foreach(library xejit xejit-static)
    target_link_libraries(${library} PUBLIC OpenCL::OpenCL PRIVATE Threads::Threads m)
endforeach()

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/sim/CMakeLists.txt)
    add_subdirectory(sim)
endif()
