file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS ir/*.c planner/*.c emit/*.c runtime/*.c builder/*.c)

# Tests and tools link the static library, which also shows them the internal names.
add_library(xejit-objects OBJECT ${library_sources})
xejit_strict(xejit-objects)
target_link_libraries(xejit-objects PUBLIC OpenCL::OpenCL Threads::Threads m)

# The registries are compiled in as text, each for the GPU that its name gives.
file(GLOB registries CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/registry/*.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${registries})
foreach(registry ${registries})
    cmake_path(GET registry STEM hw)
    file(READ ${registry} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    string(TOUPPER ${hw} hw)
    string(APPEND registry_texts "[HW_${hw}] = (const char[]){${bytes}0},\n")
endforeach()
file(CONFIGURE OUTPUT registry/texts.inc CONTENT "${registry_texts}")
target_include_directories(xejit-objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_library(xejit SHARED $<TARGET_OBJECTS:xejit-objects>)
# The SONAME changes only when programs must be rebuilt, so it does not follow the version.
set_target_properties(xejit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

add_library(xejit-static STATIC $<TARGET_OBJECTS:xejit-objects>)
set_target_properties(xejit-static PROPERTIES OUTPUT_NAME xejit-internal)

# The installed archive is one object in which the internal names are local, so they cannot clash with a user's.
set(merged_object ${CMAKE_CURRENT_BINARY_DIR}/xejit.o)
add_custom_command(OUTPUT ${merged_object}
    COMMAND ${CMAKE_LINKER} -r -o ${merged_object} $<TARGET_OBJECTS:xejit-objects>
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged_object}
    DEPENDS xejit-objects $<TARGET_OBJECTS:xejit-objects>
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(xejit-archive STATIC ${merged_object})
set_target_properties(xejit-archive PROPERTIES OUTPUT_NAME xejit EXPORT_NAME static LINKER_LANGUAGE C)

foreach(library xejit xejit-static xejit-archive)
    target_link_libraries(${library} PUBLIC OpenCL::OpenCL PRIVATE Threads::Threads m)
    target_include_directories(${library} INTERFACE
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
add_library(xejit::xejit ALIAS xejit)
add_library(xejit::static ALIAS xejit-archive)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/sim/CMakeLists.txt)
    add_subdirectory(sim)
endif()
