xejit_add_test(emit-passes
    SOURCES main.c kernel.c allocate_test.c swsb_test.c legalise_test.c flow_test.c eltwise_test.c
    LIBRARIES xejit-static)
# The legaliser on Xe2, which has the most rules of its own.
add_test(NAME emit-passes-xe2 COMMAND test-emit-passes)
set_tests_properties(emit-passes-xe2 PROPERTIES
    ENVIRONMENT "${XEJIT_TEST_ENVIRONMENT};XEJIT_SIM_HW=xe2;CK_RUN_CASE=legalise")
# The legaliser on XeHPG, which has half the register and no 64-bit integers.
add_test(NAME emit-passes-xehpg COMMAND test-emit-passes)
set_tests_properties(emit-passes-xehpg PROPERTIES
    ENVIRONMENT "${XEJIT_TEST_ENVIRONMENT};XEJIT_SIM_HW=xehpg;CK_RUN_CASE=legalise")
