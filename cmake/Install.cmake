# The libraries, their headers and package files, and the Debian package. Programs install themselves.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/xejit)

install(TARGETS xejit xejit-archive EXPORT xejit-targets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/xejit TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

install(EXPORT xejit-targets NAMESPACE xejit:: DESTINATION ${package_folder})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/xejit-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/xejit-config.cmake ${PROJECT_BINARY_DIR}/xejit-config-version.cmake
    DESTINATION ${package_folder})

configure_file(${CMAKE_CURRENT_LIST_DIR}/xejit.pc.in ${PROJECT_BINARY_DIR}/xejit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/xejit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_CONTACT "The xejit developers")
    set(CPACK_PACKAGE_DESCRIPTION
        "Shapeless convolution, matmul and GroupNorm kernels for Intel Xe GPUs,\nwith a simulator and tools.")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION libs)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS ocl-icd-opencl-dev)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS intel-opencl-icd)
    include(CPack)
endif()
