# With no arguments, the whole corpus on XeHPC. Its usage text has the longer sweeps.
xejit_add_test(sim-corpus SOURCES corpus.c compare.c random_kernel.c LIBRARIES OpenCL::OpenCL)
add_dependencies(test-sim-corpus xejit-sim)

xejit_add_test(sim-exec
    SOURCES main.c decoder_test.c handler_test.c semantics_test.c fault_test.c fusion_test.c ../sim_check/assemble.c
    LIBRARIES xejit-sim-core)

# Samples of the sweeps, in which the newer compiler covers the other GPUs.
function(add_corpus_sample name)
    add_test(NAME sim-corpus-${name} COMMAND test-sim-corpus ${ARGN})
    set_tests_properties(sim-corpus-${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()
add_corpus_sample(random --random=10 --seed=10)
add_corpus_sample(block2d --newer block2d dpas)
add_corpus_sample(xe2 --newer --hw=xe2 workgroup dpas block2d)
add_corpus_sample(xe3 --newer --hw=xe3 workgroup dpas double)
add_corpus_sample(xehpg-old --hw=xehpg workgroup dpas)
add_corpus_sample(xehpg --newer --hw=xehpg control workgroup dpas)
