xejit_add_test(tile-functions SOURCES main.c formula.c integer_test.c LIBRARIES xejit-static)
