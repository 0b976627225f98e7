/* Replays exported launches through bare OpenCL calls. */
#include "exported.h"

static void replay(const xejit_launch *launch, const cl_mem *buffers)
{
    const unsigned char *binary = launch->zebin;
    cl_program program =
        clCreateProgramWithBinary(device.context, 1, &device.id, &launch->zebin_bytes, &binary, NULL, NULL);
    CHECK_CL(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, launch->kernel_name, NULL);
    for (cl_uint i = 0; i < launch->pointer_count; i++)
        CHECK_CL(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[launch->pointers[i]]));
    CHECK_CL(clSetKernelArg(kernel, (cl_uint)launch->pointer_count, launch->struct_bytes,
                            launch->struct_argument));
    size_t local[3], global[3];
    for (int axis = 0; axis < 3; axis++) {
        local[axis] = launch->group_size[axis];
        global[axis] = local[axis] * launch->group_count[axis];
    }
    CHECK_CL(clEnqueueNDRangeKernel(device.queue, kernel, 3, NULL, global, local, 0, NULL, NULL));
    clReleaseKernel(kernel);
    clReleaseProgram(program);
}

START_TEST(the_description_alone_gives_the_answer)
{
    xejit_op *op = create_offline();
    float *src = random_floats(EXPORTED_BYTES, 1), *weights = random_floats(EXPORTED_BYTES, 2),
          dst[2 * 16 * 20];
    cl_mem buffers[XEJIT_ARG_POST_OP] = {
        [XEJIT_ARG_SRC] = create_test_buffer(device, EXPORTED_BYTES, src),
        [XEJIT_ARG_WEIGHTS] = create_test_buffer(device, EXPORTED_BYTES, weights),
        [XEJIT_ARG_DST] = create_test_buffer(device, sizeof dst, NULL),
        [XEJIT_ARG_SCRATCH] = create_test_buffer(device, xejit_op_scratch_bytes(op), NULL)};
    xejit_launch launch;
    size_t count = 0;
    for (; xejit_op_export(op, count, &launch) == XEJIT_SUCCESS; count++)
        replay(&launch, buffers);
    ck_assert_uint_eq(count, xejit_op_launch_count(op));
    read_test_buffer(device, buffers[XEJIT_ARG_DST], sizeof dst, dst);
    for (int i = 0; i < 2 * 16 * 20; i++)
        ck_assert_double_eq_tol(dst[i], expected_output(exported_shape, src, weights, i), 1e-4);
    for (int i = 0; i < XEJIT_ARG_POST_OP; i++)
        if (buffers[i])
            clReleaseMemObject(buffers[i]);
    free(src), free(weights);
    xejit_op_destroy(op);
}
END_TEST

START_TEST(an_offline_engine_refuses_what_it_cannot_do)
{
    xejit_engine *offline;
    ck_assert_int_eq(xejit_engine_create_offline("gen9", 8, &offline), XEJIT_UNSUPPORTED_DEVICE);
    ck_assert_ptr_nonnull(strstr(xejit_last_error(), "no code for gen9; it supports xehpc"));
    xejit_op *op = create_offline();
    ck_assert_int_eq(xejit_op_run(op, device.queue, NULL, 0, NULL, 0, NULL), XEJIT_INVALID_ARGUMENT);
    ck_assert_ptr_nonnull(strstr(xejit_last_error(), "offline"));
    xejit_op_destroy(op);
}
END_TEST

int main(void)
{
    TCase *tests = engine_test_case("export");
    tcase_add_test(tests, the_description_alone_gives_the_answer);
    tcase_add_test(tests, an_offline_engine_refuses_what_it_cannot_do);
    return run_test_case("export", tests);
}
