xejit_add_test(depthwise SOURCES depthwise_test.c)
add_dependencies(test-depthwise xejit-bench xejit-gen xejit-sim)
