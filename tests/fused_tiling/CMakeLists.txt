xejit_add_test(fused-tiling SOURCES test_tiling.c LIBRARIES xejit-static)
add_dependencies(test-fused-tiling xejit-sim)
set_property(TEST fused-tiling APPEND PROPERTY ENVIRONMENT XEJIT_SIM_AUDIT=1)
target_compile_options(test-fused-tiling PRIVATE -Wno-missing-field-initializers)
