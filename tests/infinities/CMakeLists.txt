xejit_add_test(infinities SOURCES test_infinities.c)
add_dependencies(test-infinities xejit-bench xejit-sim)
