# A maintainer's tool, so it is not installed.
add_executable(xejit-calibrate main.c onednn.c plans.c report.c)
xejit_strict(xejit-calibrate)
target_link_libraries(xejit-calibrate PRIVATE OpenCL::OpenCL ${CMAKE_DL_LIBS} m)
