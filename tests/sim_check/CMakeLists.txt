xejit_add_test(sim-check
    SOURCES rules_test.c assemble.c dependency_cases.c code_cases.c data_cases.c
    LIBRARIES xejit-sim-core)
# A case gives only the fields that it needs.
target_compile_options(test-sim-check PRIVATE -Wno-missing-field-initializers)

xejit_add_test(sim-mutation SOURCES mutation_test.c mutants.c survivors.c LIBRARIES xejit-sim-core)
add_dependencies(test-sim-mutation xejit-gen)

xejit_add_test(sim-mutation-launch SOURCES mutation_launch_test.c mutants.c LIBRARIES xejit-sim-core xejit-static)
target_link_options(test-sim-mutation-launch PRIVATE LINKER:--wrap=clCreateProgramWithBinary)
add_dependencies(test-sim-mutation-launch xejit-sim)
