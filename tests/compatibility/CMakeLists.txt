xejit_add_test(compatibility-documented SOURCES test_documented.c)
xejit_add_test(compatibility-files SOURCES test_files.c LIBRARIES xejit-static)
add_dependencies(test-compatibility-documented xejit xejit-bench xejit-gen xejit-plan xejit-sim)
add_dependencies(test-compatibility-files xejit-bench xejit-sim)
