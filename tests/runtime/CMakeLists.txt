foreach(area errors answers cache devices failures export memories lifetimes locale)
    xejit_add_test(runtime-${area} SOURCES test_${area}.c LIBRARIES xejit-static Threads::Threads)
    add_dependencies(test-runtime-${area} xejit-sim)
    set_property(TEST runtime-${area} APPEND PROPERTY ENVIRONMENT XEJIT_SIM_AUDIT=1)
endforeach()

target_link_options(test-runtime-devices PRIVATE LINKER:--wrap=clGetDeviceInfo)
foreach(function malloc calloc clGetDeviceInfo clRetainContext clCreateProgramWithBinary clBuildProgram
        clCreateKernel clCreateBuffer clGetMemObjectInfo clGetCommandQueueInfo clSetKernelArg clEnqueueNDRangeKernel)
    target_link_options(test-runtime-failures PRIVATE LINKER:--wrap=${function})
endforeach()

foreach(function clCreateBuffer clCreateProgramWithBinary clReleaseProgram clReleaseKernel clReleaseMemObject clFlush
        clEnqueueBarrierWithWaitList clEnqueueMarkerWithWaitList clSetEventCallback)
    target_link_options(test-runtime-lifetimes PRIVATE LINKER:--wrap=${function})
endforeach()

xejit_add_test(runtime-overlap SOURCES test_overlap.c LIBRARIES xejit-static)

find_library(LEVEL_ZERO ze_loader)
if(LEVEL_ZERO)
    xejit_add_test(runtime-level-zero SOURCES test_level_zero.c LIBRARIES xejit-static ${LEVEL_ZERO}
        LAUNCHER ${PROJECT_SOURCE_DIR}/scripts/with-intel-driver pvc)
else()
    message(WARNING "Skipping the Level Zero test: there is no ze_loader (Debian: libze-dev)")
endif()
