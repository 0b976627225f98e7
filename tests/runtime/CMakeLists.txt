foreach(area errors answers cache failures)
    xejit_add_test(runtime-${area} SOURCES test_${area}.c LIBRARIES xejit-static Threads::Threads)
    add_dependencies(test-runtime-${area} xejit-sim)
endforeach()

foreach(function malloc calloc clGetDeviceInfo clRetainContext clCreateProgramWithBinary clBuildProgram
        clCreateKernel clCreateBuffer clGetMemObjectInfo clSetKernelArg clEnqueueNDRangeKernel)
    target_link_options(test-runtime-failures PRIVATE LINKER:--wrap=${function})
endforeach()
