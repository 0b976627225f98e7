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
