# Outside the tree: cc convolution.c $(pkg-config --cflags --libs xejit) -lm
foreach(example convolution matmul custom_gemm custom_softmax packed_gemm softmax rms_norm)
    add_executable(example-${example} ${example}.c)
    target_link_libraries(example-${example} PRIVATE xejit::xejit m)
    set_target_properties(example-${example} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
    add_test(NAME example-${example} COMMAND example-${example})
    set_tests_properties(example-${example} PROPERTIES ENVIRONMENT "${XEJIT_EACH_GPU_ENVIRONMENT};XEJIT_SIM_AUDIT=1"
        SKIP_RETURN_CODE 77 LABELS each-gpu)
endforeach()
