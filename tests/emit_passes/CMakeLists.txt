xejit_add_test(emit-passes
    SOURCES main.c kernel.c allocate_test.c swsb_test.c legalise_test.c flow_test.c eltwise_test.c
    LIBRARIES xejit-static)
