/* The GPU that the simulator plays by default, for tests that `./dev test-gpus` repeats on each. */
#ifndef XEJIT_TESTS_SUPPORT_GPU_H
#define XEJIT_TESTS_SUPPORT_GPU_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline const char *test_hw(void)
{
    const char *name = getenv("XEJIT_SIM_HW");
    return name && *name ? name : "xehpc";
}

static inline bool test_hw_is(const char *name)
{
    return strcmp(test_hw(), name) == 0;
}

#endif
