/* Runs the same OpenCL C on the simulator and on PoCL. tests/corpus/prelude.cl says what a test may assume.
 */
#ifndef XEJIT_TESTS_SIM_EXEC_COMPARE_H
#define XEJIT_TESTS_SIM_EXEC_COMPARE_H

#include <CL/cl.h>
#include <stdbool.h>

typedef struct Device {
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    cl_mem in, out;
} Device;

typedef struct Comparison {
    Device simulator, pocl;
    char *prelude;
    int passed, failed;
} Comparison;

typedef struct Batch {
    const char *name, *source;
    const char *options, *ocloc_options; /* for both compilers, and for one */
    int simd;                            /* 0 lets the compiler choose */
    bool whole_subgroups;
} Batch;

/* False if PoCL is not installed. */
bool open_comparison(Comparison *comparison);
void close_comparison(Comparison *comparison);
/* Counts each TEST in the source as passed or failed, and prints why it failed. */
void compare_batch(Comparison *comparison, const Batch *batch);

#endif
