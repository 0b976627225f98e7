xejit_add_test(fused-text SOURCES test_text.c LIBRARIES xejit-bench-core xejit-static)
xejit_add_test(fused-reference SOURCES test_reference.c ../tile_functions/bounds.c
    LIBRARIES xejit-bench-core xejit-static)
xejit_add_test(fused-tools SOURCES test_tools.c)
add_dependencies(test-fused-tools xejit-bench xejit-gen xejit-sim)
set_property(TEST fused-tools APPEND PROPERTY ENVIRONMENT XEJIT_SIM_AUDIT=1)
xejit_add_test(fused-range SOURCES test_range.c LIBRARIES xejit-static)
add_dependencies(test-fused-range xejit-sim)
