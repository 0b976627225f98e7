/* Fails each of the library's allocations and OpenCL calls in turn. The linker routes them through here. */
#include "fixture.h"

static int calls_until_failure, allocations;
static bool has_failed;
static bool is_in_library; /* Check allocates too */

static bool fails_now(void)
{
    bool fails = is_in_library && calls_until_failure > 0 && --calls_until_failure == 0;
    has_failed |= fails;
    return fails;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker chooses these names */
#define WRAP(Result, name, parameters, arguments, failure)      \
    Result __real_##name parameters;                            \
    Result __wrap_##name parameters;                            \
    Result __wrap_##name parameters                             \
    {                                                           \
        return fails_now() ? failure : __real_##name arguments; \
    }
#define NO_OBJECT (*error = CL_OUT_OF_RESOURCES, NULL)

WRAP(void *, malloc, (size_t bytes), ((allocations++, bytes)), NULL)
WRAP(void *, calloc, (size_t count, size_t bytes), ((allocations++, count), bytes), NULL)
WRAP(cl_int, clGetDeviceInfo, (cl_device_id a, cl_device_info b, size_t c, void *d, size_t *e),
     (a, b, c, d, e), CL_OUT_OF_RESOURCES)
WRAP(cl_int, clRetainContext, (cl_context a), (a), CL_OUT_OF_RESOURCES)
WRAP(cl_program, clCreateProgramWithBinary,
     (cl_context a, cl_uint b, const cl_device_id *c, const size_t *d, const unsigned char **e, cl_int *f,
      cl_int *error),
     (a, b, c, d, e, f, error), NO_OBJECT)
WRAP(cl_int, clBuildProgram,
     (cl_program a, cl_uint b, const cl_device_id *c, const char *d, void (*e)(cl_program, void *), void *f),
     (a, b, c, d, e, f), CL_OUT_OF_HOST_MEMORY)
WRAP(cl_kernel, clCreateKernel, (cl_program a, const char *b, cl_int *error), (a, b, error), NO_OBJECT)
WRAP(cl_mem, clCreateBuffer, (cl_context a, cl_mem_flags b, size_t c, void *d, cl_int *error),
     ((allocations++, a), b, c, d, error), NO_OBJECT)
WRAP(cl_int, clGetMemObjectInfo, (cl_mem a, cl_mem_info b, size_t c, void *d, size_t *e), (a, b, c, d, e),
     CL_OUT_OF_RESOURCES)
WRAP(cl_int, clGetCommandQueueInfo,
     (cl_command_queue a, cl_command_queue_info b, size_t c, void *d, size_t *e), (a, b, c, d, e),
     CL_OUT_OF_RESOURCES)
WRAP(cl_int, clSetKernelArg, (cl_kernel a, cl_uint b, size_t c, const void *d), (a, b, c, d),
     CL_OUT_OF_RESOURCES)
WRAP(cl_int, clEnqueueNDRangeKernel,
     (cl_command_queue a, cl_kernel b, cl_uint c, const size_t *d, const size_t *e, const size_t *f,
      cl_uint g, const cl_event *h, cl_event *i),
     (a, b, c, d, e, f, g, h, i), CL_OUT_OF_RESOURCES)
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */

/* A call that meets the failure must say so, and then work when it is repeated. */
#define SURVIVES(call)                                                                                     \
    do {                                                                                                   \
        bool had_failed = has_failed;                                                                      \
        is_in_library = true;                                                                              \
        xejit_status status = (call);                                                                      \
        is_in_library = false;                                                                             \
        ck_assert_msg((status != XEJIT_SUCCESS) == (has_failed && !had_failed), "%s", xejit_last_error()); \
        if (status != XEJIT_SUCCESS) {                                                                     \
            ck_assert(status == XEJIT_OUT_OF_MEMORY || status == XEJIT_OPENCL_ERROR);                      \
            CHECK_XEJIT(call);                                                                             \
        }                                                                                                  \
    } while (0)

/* Blocked weights take two launches and scratch; the misaligned run takes a second schedule. */
static void work(int failing_call)
{
    enum { BYTES = 4096 };
    xejit_conv conv = conv_of((Shape){1, 16, 16, 4, 1});
    xejit_tensor_init(&conv.weights, XEJIT_F32, 3, (int64_t[]){16, 16, 1}, "ABc4a4b");
    float ones[BYTES / 4], result[BYTES / 4];
    for (int i = 0; i < BYTES / 4; i++)
        ones[i] = 1;
    cl_mem input = create_test_buffer(device, BYTES, ones), output = create_test_buffer(device, BYTES, ones);
    xejit_memory memories[] = {{XEJIT_ARG_SRC, input, NULL, 0},
                               {XEJIT_ARG_WEIGHTS, input, NULL, 0},
                               {XEJIT_ARG_DST, output, NULL, 0}};

    has_failed = false;
    calls_until_failure = failing_call;
    xejit_engine *own;
    xejit_op *op;
    SURVIVES(xejit_engine_create(device.context, device.id, &own));
    SURVIVES(xejit_conv_create(own, &conv, NULL, &op));
    SURVIVES(xejit_op_run(op, device.queue, memories, 3, NULL, 0, NULL));
    memories[2].offset = 4 * 65;
    SURVIVES(xejit_op_run(op, device.queue, memories, 3, NULL, 0, NULL));
    calls_until_failure = 0;

    int before = allocations;
    xejit_status repeated = xejit_op_run(op, device.queue, memories, 3, NULL, 0, NULL);
    ck_assert_int_eq(allocations, before);
    CHECK_XEJIT(repeated);
    read_test_buffer(device, output, BYTES, result);
    for (int i = 0; i < 130; i++)
        ck_assert_float_eq(result[i], i % 65 == 64 ? 1 : 16);
    xejit_op_destroy(op);
    xejit_engine_destroy(own);
    clReleaseMemObject(input);
    clReleaseMemObject(output);
}

START_TEST(every_failure_is_a_status_and_leaves_the_objects_usable)
{
    int failing_call = 0;
    do
        work(++failing_call);
    while (has_failed);
    ck_assert_int_gt(failing_call, 40);
}
END_TEST

int main(void)
{
    TCase *tests = engine_test_case("failures");
    tcase_add_test(tests, every_failure_is_a_status_and_leaves_the_objects_usable);
    return run_test_case("failures", tests);
}
