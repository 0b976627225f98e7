# A sanitized library needs a sanitized consumer, and is not what gets packaged.
if(NOT XEJIT_SANITIZE)
    xejit_add_test(package SOURCES test_package.c)
    target_compile_definitions(test-package PRIVATE XEJIT_CMAKE="${CMAKE_COMMAND}")
endif()
