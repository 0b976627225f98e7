/* Programs from source, arguments and launches, on kernels that ocloc compiles. */
#include "sim_icd/runner.h"
#include "support/opencl.h"
#include "support/process.h"

#include <CL/cl_ext.h>

static const char source[] =
    "typedef struct { int a; char b[3]; long c[2]; } Mixed;\n"
    "constant int table[4] = {10, 20, 30, 40};\n"
    "global int calls = 7;\n"
    "kernel void add(global int *data, int amount) { data[get_global_id(0)] += amount; }\n"
    "kernel void follow(global ulong *link) { *(global int *)*link = 5; }\n"
    "kernel void mix(global int *out, Mixed m, local int *first, local int *second) {\n"
    "    local int own[32];\n"
    "    int i = get_local_id(0), n = get_local_size(0);\n"
    "    own[i] = 100 * i; first[i] = 1000 * i; second[i] = 100000 * i;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    int j = n - 1 - i;\n"
    "    out[i] = own[j] + first[j] + second[j] + table[i & 3] + m.a + m.b[2] + m.c[1] + calls;\n"
    "}\n"
    "kernel void shape(global uint *out) {\n"
    "    if (get_global_linear_id() != 47) return;\n"
    "    for (int d = 0; d < 3; d++)\n"
    "        out[d] = get_global_id(d), out[3 + d] = get_num_groups(d) * 100 + get_global_size(d);\n"
    "    out[6] = get_work_dim();\n"
    "}\n"
    "kernel void talk(int x) { printf(\"%d\", x); }\n";

/* Debian 12's ocloc omits some workarounds. */
static const cl_queue_properties lenient[] = {CL_QUEUE_STRICT_XEJIT, 0, 0};
static TestDevice device;
static cl_program program;

static cl_program build_source(const char *text, const char *options, cl_int expected)
{
    cl_program built = clCreateProgramWithSource(device.context, 1, &text, NULL, NULL);
    ck_assert_int_eq(clBuildProgram(built, 0, NULL, options, NULL, NULL), expected);
    return built;
}

static void set_up(void)
{
    device = open_test_device(lenient);
    program = build_source(source, "-cl-std=CL2.0", CL_SUCCESS);
}

static void tear_down(void)
{
    clReleaseProgram(program);
    close_test_device(device);
}

static cl_kernel kernel_on(const char *name, cl_mem buffer)
{
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    CHECK_CL(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    return kernel;
}

static cl_int launch(cl_kernel kernel, size_t global, size_t local)
{
    return clEnqueueNDRangeKernel(device.queue, kernel, 1, NULL, &global, local ? &local : NULL, 0, NULL,
                                  NULL);
}

static void set_int(cl_kernel kernel, cl_uint index, int value)
{
    CHECK_CL(clSetKernelArg(kernel, index, sizeof value, &value));
}

START_TEST(every_kind_of_argument_arrives)
{
    struct {
        int a;
        char b[3];
        cl_long c[2];
    } mixed = {1, {9, 9, 2}, {9, 4}};
    int count = _i ? 24 : 32, found[32];
    cl_mem out = create_test_buffer(device, sizeof found, NULL);
    cl_kernel kernel = kernel_on("mix", out);
    CHECK_CL(clSetKernelArg(kernel, 1, sizeof mixed, &mixed));
    CHECK_CL(clSetKernelArg(kernel, 2, count * sizeof(int), NULL));
    CHECK_CL(clSetKernelArg(kernel, 3, count * sizeof(int), NULL));
    CHECK_CL(launch(kernel, count, count));
    read_test_buffer(device, out, sizeof found, found);
    for (int i = 0; i < count; i++)
        ck_assert_int_eq(found[i], 101100 * (count - 1 - i) + 10 * (i % 4 + 1) + 1 + 2 + 4 + 7);
    clReleaseKernel(kernel);
    clReleaseMemObject(out);
}
END_TEST

START_TEST(the_range_arrives)
{
    cl_uint found[7];
    cl_mem out = create_test_buffer(device, sizeof found, NULL);
    cl_kernel kernel = kernel_on("shape", out);
    CHECK_CL(clEnqueueNDRangeKernel(device.queue, kernel, 3, (size_t[]){10, 20, 30}, (size_t[]){6, 4, 2},
                                    (size_t[]){3, 1, 2}, 0, NULL, NULL));
    read_test_buffer(device, out, sizeof found, found);
    ck_assert_mem_eq(found, ((cl_uint[]){15, 23, 31, 206, 404, 102, 3}), sizeof found);
    clReleaseKernel(kernel);
    clReleaseMemObject(out);
}
END_TEST

START_TEST(a_launch_and_a_clone_keep_the_arguments_of_their_moment)
{
    int found;
    cl_mem data = create_test_buffer(device, sizeof found, NULL);
    cl_kernel kernel = kernel_on("add", data);
    cl_event gate = clCreateUserEvent(device.context, NULL);
    CHECK_CL(clEnqueueBarrierWithWaitList(device.queue, 1, &gate, NULL));
    set_int(kernel, 1, 1);
    CHECK_CL(launch(kernel, 1, 0));
    set_int(kernel, 1, 10);
    cl_kernel clone = clCloneKernel(kernel, NULL);
    set_int(kernel, 1, 100);
    CHECK_CL(launch(clone, 1, 0));
    clReleaseKernel(kernel);
    clReleaseKernel(clone);
    CHECK_CL(clSetUserEventStatus(gate, CL_COMPLETE));
    read_test_buffer(device, data, sizeof found, &found);
    ck_assert_int_eq(found, 11);
    clReleaseEvent(gate);
    clReleaseMemObject(data);
}
END_TEST

START_TEST(bad_launches_are_errors)
{
    cl_mem data = create_test_buffer(device, 100 * sizeof(int), NULL);
    cl_kernel kernel = kernel_on("add", data);
    ck_assert_int_eq(launch(kernel, 100, 0), CL_INVALID_KERNEL_ARGS);
    ck_assert_int_eq(clSetKernelArg(kernel, 1, 8, &(cl_long){0}), CL_INVALID_ARG_SIZE);
    ck_assert_int_eq(clSetKernelArg(kernel, 2, 4, &(cl_int){0}), CL_INVALID_ARG_INDEX);
    set_int(kernel, 1, 1);
    ck_assert_int_eq(launch(kernel, 100, 30), CL_INVALID_WORK_GROUP_SIZE);
    ck_assert_int_eq(launch(kernel, 2048, 2048), CL_INVALID_WORK_GROUP_SIZE);
    ck_assert_int_eq(launch(kernel, 101, 0), CL_OUT_OF_RESOURCES);
    CHECK_CL(launch(kernel, 100, 0));
    CHECK_CL(clFinish(device.queue));

    cl_event gate = clCreateUserEvent(device.context, NULL);
    CHECK_CL(clEnqueueBarrierWithWaitList(device.queue, 1, &gate, NULL));
    CHECK_CL(launch(kernel, 101, 0));
    CHECK_CL(clSetUserEventStatus(gate, CL_COMPLETE));
    ck_assert_int_eq(clFinish(device.queue), CL_OUT_OF_RESOURCES);
    cl_int status;
    ck_assert_ptr_null(clCreateKernel(program, "talk", &status));
    ck_assert_int_eq(status, CL_INVALID_KERNEL_DEFINITION);
    clReleaseEvent(gate);
    clReleaseKernel(kernel);
    clReleaseMemObject(data);
}
END_TEST

START_TEST(whole_pages_allow_an_overrun_to_the_end_of_the_page)
{
    setenv("XEJIT_SIM_WHOLE_PAGES", "1", 1);
    clReleaseCommandQueue(device.queue);
    device.queue = clCreateCommandQueueWithProperties(device.context, device.id, lenient, NULL);
    cl_mem data = create_test_buffer(device, sizeof(int), NULL);
    cl_kernel kernel = kernel_on("add", data);
    set_int(kernel, 1, 1);
    CHECK_CL(launch(kernel, 1024, 0));
    ck_assert_int_eq(launch(kernel, 1025, 0), CL_OUT_OF_RESOURCES);
    clReleaseKernel(kernel);
    clReleaseMemObject(data);
}
END_TEST

static cl_ulong time_launch(cl_command_queue queue, cl_kernel kernel, size_t global)
{
    cl_event done;
    cl_ulong start, end;
    CHECK_CL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, &done));
    CHECK_CL(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    CHECK_CL(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    clReleaseEvent(done);
    return end - start;
}

START_TEST(a_timing_only_queue_gives_the_same_time_and_leaves_memory_alone)
{
    cl_mem data = create_test_buffer(device, (size_t)1 << 30, NULL);
    cl_kernel kernel = kernel_on("add", data);
    set_int(kernel, 1, 3);
    static const int zeros[4096];
    cl_ulong times[2];
    for (int runs = 0, found; runs < 2; runs++) {
        cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES,
                                            CL_QUEUE_PROFILING_ENABLE,
                                            CL_QUEUE_TIMING_ONLY_XEJIT,
                                            !runs,
                                            CL_QUEUE_STRICT_XEJIT,
                                            0,
                                            0};
        cl_command_queue queue =
            clCreateCommandQueueWithProperties(device.context, device.id, properties, NULL);
        if (runs) /* so that this launch is as cold as the first */
            CHECK_CL(clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, sizeof zeros, zeros, 0, NULL, NULL));
        times[runs] = time_launch(queue, kernel, 4096);
        if (!runs)
            ck_assert_uint_gt(time_launch(queue, kernel, 1 << 28), 100 * times[0]);
        read_test_buffer(device, data, sizeof found, &found);
        ck_assert_int_eq(found, 3 * runs);
        clReleaseCommandQueue(queue);
    }
    ck_assert(times[0] > 0 && times[0] == times[1]);
    clReleaseKernel(kernel);
    clReleaseMemObject(data);
}
END_TEST

#define EXTENSION(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))

START_TEST(usm_is_reachable_directly_or_when_declared)
{
    cl_platform_id platform;
    CHECK_CL(clGetPlatformIDs(1, &platform, NULL));
    int *data = EXTENSION(clDeviceMemAllocINTEL)(device.context, device.id, NULL, 16, 0, NULL), found[4];
    CHECK_CL(EXTENSION(clEnqueueMemFillINTEL)(device.queue, data, &(int){1}, 4, 16, 0, NULL, NULL));
    cl_kernel add = clCreateKernel(program, "add", NULL);
    ck_assert_int_eq(EXTENSION(clSetKernelArgMemPointerINTEL)(add, 0, found), CL_INVALID_ARG_VALUE);
    CHECK_CL(EXTENSION(clSetKernelArgMemPointerINTEL)(add, 0, data + 2));
    set_int(add, 1, 1);
    CHECK_CL(launch(add, 2, 0));

    cl_mem link = create_test_buffer(device, sizeof data, &data);
    cl_kernel follow = kernel_on("follow", link);
    ck_assert_int_eq(launch(follow, 1, 0), CL_OUT_OF_RESOURCES);
    CHECK_CL(clSetKernelExecInfo(follow, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, 4,
                                 &(cl_bool){CL_TRUE}));
    CHECK_CL(launch(follow, 1, 0));
    CHECK_CL(EXTENSION(clEnqueueMemcpyINTEL)(device.queue, CL_TRUE, found, data, 16, 0, NULL, NULL));
    ck_assert_mem_eq(found, ((int[]){5, 1, 2, 2}), sizeof found);
    ck_assert_int_eq(
        EXTENSION(clEnqueueMemcpyINTEL)(device.queue, CL_TRUE, found, data + 1, 16, 0, NULL, NULL),
        CL_INVALID_VALUE);
    size_t bytes;
    CHECK_CL(EXTENSION(clGetMemAllocInfoINTEL)(device.context, data + 3, CL_MEM_ALLOC_SIZE_INTEL, 8, &bytes,
                                               NULL));
    ck_assert_uint_eq(bytes, 16);
    CHECK_CL(EXTENSION(clMemFreeINTEL)(device.context, data));
    ck_assert_int_eq(EXTENSION(clMemFreeINTEL)(device.context, data), CL_INVALID_VALUE);
    clReleaseKernel(add);
    clReleaseKernel(follow);
    clReleaseMemObject(link);
}
END_TEST

START_TEST(arguments_have_names_and_types)
{
    cl_kernel kernel = kernel_on("add", NULL);
    char text[32];
    CHECK_CL(clGetKernelArgInfo(kernel, 1, CL_KERNEL_ARG_NAME, sizeof text, text, NULL));
    ck_assert_str_eq(text, "amount");
    CHECK_CL(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_NAME, sizeof text, text, NULL));
    ck_assert_str_eq(text, "int*");
    clReleaseKernel(kernel);
}
END_TEST

static void expect_failed_build(const char *text, cl_int status, const char *words)
{
    char log[4096];
    cl_program failed = build_source(text, NULL, status);
    CHECK_CL(clGetProgramBuildInfo(failed, device.id, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    ck_assert_msg(strstr(log, words), "%s", log);
    clReleaseProgram(failed);
}

START_TEST(a_failed_compilation_has_a_log)
{
    expect_failed_build("kernel void k() { missing = 1; }", CL_BUILD_PROGRAM_FAILURE, "missing");
    setenv("XEJIT_SIM_OCLOC", "/no/such/ocloc", 1);
    expect_failed_build(source, CL_COMPILER_NOT_AVAILABLE, "/no/such/ocloc");
}
END_TEST

START_TEST(the_cache_spares_the_compiler_only_for_the_same_input)
{
    char *folder = make_temporary_folder(), *wrapper = format_text("%s/ocloc", folder);
    static const char script[] = "#!/bin/sh\nprintf x >>\"$0.runs\"\nexec ocloc \"$@\"\n";
    write_file(wrapper, script, strlen(script));
    free(run_shell("chmod +x '%s'", wrapper).output);
    setenv("XEJIT_SIM_OCLOC", wrapper, 1);
    setenv("XEJIT_SIM_CACHE", folder, 1);
    for (int i = 0; i < 4; i++)
        clReleaseProgram(build_source("kernel void k() {}", i % 2 ? "-DA" : "-DB", CL_SUCCESS));
    ShellResult runs = run_shell("cat '%s.runs'", wrapper);
    ck_assert_str_eq(runs.output, "xx");
    free(runs.output);
    free(wrapper);
    remove_temporary_folder(folder);
}
END_TEST

int main(void)
{
    ShellResult compiler = run_shell("command -v ocloc");
    free(compiler.output);
    if (compiler.status) {
        puts("skipped: ocloc is not installed");
        return EXIT_SKIPPED;
    }
    TCase *tests = tcase_create("launch");
    tcase_add_unchecked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, every_kind_of_argument_arrives, 0, 2);
    tcase_add_test(tests, the_range_arrives);
    tcase_add_test(tests, a_launch_and_a_clone_keep_the_arguments_of_their_moment);
    tcase_add_test(tests, bad_launches_are_errors);
    tcase_add_test(tests, whole_pages_allow_an_overrun_to_the_end_of_the_page);
    tcase_add_test(tests, a_timing_only_queue_gives_the_same_time_and_leaves_memory_alone);
    tcase_add_test(tests, usm_is_reachable_directly_or_when_declared);
    tcase_add_test(tests, arguments_have_names_and_types);
    tcase_add_test(tests, a_failed_compilation_has_a_log);
    tcase_add_test(tests, the_cache_spares_the_compiler_only_for_the_same_input);
    return run_test_case(tests);
}
