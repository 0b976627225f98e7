# With no arguments, the whole corpus on XeHPC. Its usage text has the longer sweeps.
xejit_add_test(sim-corpus SOURCES corpus.c compare.c random_kernel.c LIBRARIES OpenCL::OpenCL)
add_dependencies(test-sim-corpus xejit-sim)
