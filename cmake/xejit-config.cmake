# find_package(xejit) gives the targets xejit::xejit (shared) and xejit::static.
include(CMakeFindDependencyMacro)
find_dependency(OpenCL)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/xejit-targets.cmake)
