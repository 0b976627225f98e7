xejit_add_test(gpus SOURCES gpus_test.c LIBRARIES xejit-static)
add_dependencies(test-gpus xejit-bench xejit-gen)
xejit_add_test(self-test SOURCES self_test_test.c LIBRARIES xejit-bench-core xejit)
add_dependencies(test-self-test xejit-bench)
