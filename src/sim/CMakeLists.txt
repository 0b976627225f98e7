pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS *.c)
file(GLOB driver_sources CONFIGURE_DEPENDS icd/*.c)
if(driver_sources)
    list(REMOVE_ITEM core_sources ${driver_sources})
endif()

# Everything but the OpenCL driver. Tests link this to reach the internal names.
add_library(xejit-sim-core OBJECT ${core_sources})
xejit_strict(xejit-sim-core)
target_link_libraries(xejit-sim-core PUBLIC PkgConfig::YAML Threads::Threads m)

# The driver defines OpenCL's own names, hidden. -Bsymbolic keeps its three exports from resolving to the loader's.
add_library(xejit-sim MODULE ${driver_sources})
xejit_strict(xejit-sim)
target_link_libraries(xejit-sim PRIVATE xejit-sim-core)
target_link_options(xejit-sim PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete)

# The loader wants an absolute path, and the prefix is final only at install time.
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/share/xejit/xejit-sim.icd CONTENT "$<TARGET_FILE:xejit-sim>\n")
install(TARGETS xejit-sim LIBRARY DESTINATION lib)
install(CODE [[
    get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
    message(STATUS "Installing: $ENV{DESTDIR}${prefix}/share/xejit/xejit-sim.icd")
    file(WRITE "$ENV{DESTDIR}${prefix}/share/xejit/xejit-sim.icd" "${prefix}/lib/$<TARGET_FILE_NAME:xejit-sim>\n")
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${prefix}/share/xejit/xejit-sim.icd")
]])
