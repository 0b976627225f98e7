# What the tools share. A program that links it also links xejit or xejit-static.
add_library(xejit-tools-common STATIC device.c environment.c output.c)
xejit_strict(xejit-tools-common)
target_include_directories(xejit-tools-common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(xejit-tools-common PUBLIC OpenCL::OpenCL PRIVATE ${CMAKE_DL_LIBS})
