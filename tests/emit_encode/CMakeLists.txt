xejit_add_test(emit-encode
    SOURCES main.c test_container.c test_examples.c test_rules.c test_sweep.c random_instruction.c
    LIBRARIES xejit-oracles)
