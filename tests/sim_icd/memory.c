/* The device, its memory and its events, through the ICD loader and with no kernel. */
#include "sim_icd/runner.h"
#include "support/opencl.h"

#include <CL/cl_ext.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>

static cl_uint device_number(TestDevice device, cl_device_info name)
{
    cl_uint value;
    CHECK_CL(clGetDeviceInfo(device.id, name, sizeof value, &value, NULL));
    return value;
}

static const struct {
    const char *hw;
    cl_uint architecture, release, eus;
} products[] = {{"", 12, 60, 512}, {"xe2", 20, 1, 160}, {"Xe3", 30, 0, 96}, {"xehpg", 12, 55, 512}};

START_TEST(the_environment_picks_the_gpu)
{
    setenv("XEJIT_SIM_HW", products[_i].hw, 1);
    TestDevice device = open_test_device(NULL);
    ck_assert_uint_eq(device_number(device, CL_DEVICE_IP_VERSION_INTEL) >> 14,
                      products[_i].architecture << 8 | products[_i].release);
    ck_assert_uint_eq(device_number(device, CL_DEVICE_MAX_COMPUTE_UNITS), products[_i].eus);
    close_test_device(device);
}
END_TEST

START_TEST(bad_settings_are_refused)
{
    TestDevice device = open_test_device(NULL);
    cl_int status;
    setenv("XEJIT_SIM_SHUFFLE", "often", 1);
    ck_assert_ptr_null(clCreateCommandQueueWithProperties(device.context, device.id, NULL, &status));
    ck_assert_int_eq(status, CL_INVALID_VALUE);
    close_test_device(device);
}
END_TEST

START_TEST(an_unknown_gpu_is_no_device)
{
    cl_platform_id platform;
    cl_device_id device;
    setenv("XEJIT_SIM_HW", "gen9", 1);
    CHECK_CL(clGetPlatformIDs(1, &platform, NULL));
    ck_assert_int_eq(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL), CL_DEVICE_NOT_FOUND);
}
END_TEST

/* The limits are those that Intel's driver reports. */
START_TEST(xehpg_needs_a_flag_for_4_gib)
{
    const cl_mem_flags unrestricted = 1 << 23;
    const size_t bytes = (size_t)4 << 30;
    setenv("XEJIT_SIM_HW", _i ? "xehpg" : "xe2", 1);
    TestDevice device = open_test_device(NULL);
    cl_platform_id platform;
    cl_ulong limit;
    CHECK_CL(clGetPlatformIDs(1, &platform, NULL));
    CHECK_CL(clGetDeviceInfo(device.id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof limit, &limit, NULL));
    ck_assert(_i ? limit == 4294959104 : limit > bytes);
    clDeviceMemAllocINTEL_fn allocate_usm;
    void *function = clGetExtensionFunctionAddressForPlatform(platform, "clDeviceMemAllocINTEL");
    memcpy(&allocate_usm, &function, sizeof function);
    for (cl_mem_flags flags = 0; flags <= unrestricted; flags += unrestricted) {
        cl_int status, expected = _i && !flags ? CL_INVALID_BUFFER_SIZE : CL_SUCCESS;
        cl_mem buffer = clCreateBuffer(device.context, flags, bytes, NULL, &status);
        ck_assert_int_eq(status, expected);
        if (buffer)
            clReleaseMemObject(buffer);
        allocate_usm(device.context, device.id, (cl_mem_properties_intel[]){CL_MEM_FLAGS, flags, 0}, bytes, 0,
                     &status);
        ck_assert_int_eq(status, expected);
    }
    close_test_device(device);
}
END_TEST

START_TEST(the_driver_version_has_intels_form)
{
    TestDevice device = open_test_device(NULL);
    char version[64];
    CHECK_CL(clGetDeviceInfo(device.id, CL_DRIVER_VERSION, sizeof version, version, NULL));
    ck_assert_msg(fnmatch("[2-9][0-9].[0-5][0-9].[0-9][0-9][0-9][0-9][0-9]*", version, 0) == 0, "%s",
                  version);
    close_test_device(device);
}
END_TEST

START_TEST(fills_copies_and_sub_buffers_reach_the_right_bytes)
{
    TestDevice device = open_test_device(NULL);
    static uint8_t expected[20000], found[sizeof expected];
    cl_mem buffer = create_test_buffer(device, sizeof expected, NULL);
    cl_int status;
    cl_mem part =
        clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){128, 100}, &status);
    CHECK_CL(clEnqueueFillBuffer(device.queue, buffer, "ab", 2, 0, sizeof expected, 0, NULL, NULL));
    CHECK_CL(clEnqueueFillBuffer(device.queue, buffer, "", 1, 1001, 15000, 0, NULL, NULL));
    CHECK_CL(clEnqueueWriteBuffer(device.queue, part, CL_TRUE, 95, 5, "hello", 0, NULL, NULL));
    CHECK_CL(clEnqueueCopyBuffer(device.queue, part, buffer, 95, 3, 5, 0, NULL, NULL));
    CHECK_CL(clEnqueueWriteBufferRect(device.queue, buffer, CL_TRUE, (size_t[]){1, 2, 0}, (size_t[]){0, 0, 0},
                                      (size_t[]){2, 2, 1}, 300, 0, 0, 0, "wxyz", 0, NULL, NULL));
    for (size_t i = 0; i < sizeof expected; i++)
        expected[i] = i >= 1001 && i < 16001 ? 0 : "ab"[i % 2];
    for (int i = 0; i < 5; i++)
        expected[223 + i] = expected[3 + i] = "hello"[i];
    for (int i = 0; i < 4; i++)
        expected[601 + i / 2 * 300 + i % 2] = "wxyz"[i];
    read_test_buffer(device, buffer, sizeof found, found);
    ck_assert_mem_eq(found, expected, sizeof found);

    ck_assert_int_eq(clEnqueueReadBuffer(device.queue, part, CL_TRUE, 96, 5, found, 0, NULL, NULL),
                     CL_INVALID_VALUE);
    ck_assert_int_eq(clEnqueueReadBuffer(device.queue, part, CL_TRUE, 2, SIZE_MAX, found, 0, NULL, NULL),
                     CL_INVALID_VALUE);
    ck_assert_int_eq(clEnqueueCopyBuffer(device.queue, part, buffer, 0, 130, 5, 0, NULL, NULL),
                     CL_MEM_COPY_OVERLAP);
    clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){2, 4}, &status);
    ck_assert_int_eq(status, CL_MISALIGNED_SUB_BUFFER_OFFSET);
    cl_mem word =
        clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){4, 4}, &status);
    CHECK_CL(status);
    read_test_buffer(device, word, 4, found);
    ck_assert_mem_eq(found, "ello", 4);
    clReleaseMemObject(word);
    clReleaseMemObject(buffer);
    clReleaseMemObject(part);
    close_test_device(device);
}
END_TEST

START_TEST(a_map_shows_the_host_pointer_aligned_or_not)
{
    TestDevice device = open_test_device(NULL);
    _Alignas(128) char storage[16] = "0123456789", *host = storage + _i, found[4];
    cl_int status;
    cl_mem buffer = clCreateBuffer(device.context, CL_MEM_USE_HOST_PTR, 8, host, &status);
    CHECK_CL(clEnqueueFillBuffer(device.queue, buffer, "x", 1, 2, 1, 0, NULL, NULL));
    char *view =
        clEnqueueMapBuffer(device.queue, buffer, CL_TRUE, CL_MAP_WRITE, 2, 2, 0, NULL, NULL, &status);
    ck_assert_ptr_eq(view, host + 2);
    ck_assert_int_eq(view[0], 'x');
    view[1] = 'y';
    CHECK_CL(clEnqueueUnmapMemObject(device.queue, buffer, view, 0, NULL, NULL));
    read_test_buffer(device, buffer, 4, found);
    ck_assert_mem_eq(found, _i ? "12xy" : "01xy", 4);
    clReleaseMemObject(buffer);
    close_test_device(device);
}
END_TEST

START_TEST(a_huge_buffer_commits_only_what_is_touched)
{
    TestDevice device = open_test_device(NULL);
    size_t bytes = (size_t)40 << 30;
    cl_mem buffer = create_test_buffer(device, bytes, NULL);
    CHECK_CL(clEnqueueFillBuffer(device.queue, buffer, "", 1, 0, (size_t)1 << 30, 0, NULL, NULL));
    CHECK_CL(clEnqueueWriteBuffer(device.queue, buffer, CL_TRUE, bytes - 1, 1, "z", 0, NULL, NULL));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    ck_assert_int_lt(usage.ru_maxrss, 256 << 10);
    clReleaseMemObject(buffer);
    close_test_device(device);
}
END_TEST

static void note_status(cl_event event, cl_int status, void *noted)
{
    (void)event;
    *(cl_int *)noted = status;
}

START_TEST(commands_wait_for_a_user_event_and_share_its_fate)
{
    TestDevice device = open_test_device(NULL);
    cl_int outcome = _i ? -99 : CL_COMPLETE, noted = CL_QUEUED;
    cl_mem buffer = create_test_buffer(device, 1, "a");
    cl_event gate = clCreateUserEvent(device.context, NULL), written;
    char found = 0;
    CHECK_CL(clEnqueueWriteBuffer(device.queue, buffer, CL_FALSE, 0, 1, "b", 1, &gate, &written));
    CHECK_CL(clEnqueueReadBuffer(device.queue, buffer, CL_FALSE, 0, 1, &found, 0, NULL, NULL));
    CHECK_CL(clSetEventCallback(written, CL_COMPLETE, note_status, &noted));
    clReleaseMemObject(buffer);
    ck_assert(found == 0 && noted == CL_QUEUED);
    CHECK_CL(clSetUserEventStatus(gate, outcome));
    cl_int expected = _i ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS;
    ck_assert_int_eq(clWaitForEvents(1, &written), expected);
    ck_assert_int_eq(clFinish(device.queue), expected);
    ck_assert_int_eq(noted, expected);
    ck_assert_int_eq(found, _i ? 'a' : 'b');
    ck_assert_int_eq(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
    clReleaseEvent(gate);
    clReleaseEvent(written);
    close_test_device(device);
}
END_TEST

static void *write_and_read_back(void *shared)
{
    const TestDevice *device = shared;
    size_t mismatches = 0;
    for (int i = 0; i < 2000; i++) {
        int found = -1;
        cl_mem buffer = clCreateBuffer(device->context, 0, sizeof i, NULL, NULL);
        clEnqueueFillBuffer(device->queue, buffer, &i, sizeof i, 0, sizeof i, 0, NULL, NULL);
        clEnqueueReadBuffer(device->queue, buffer, CL_TRUE, 0, sizeof found, &found, 0, NULL, NULL);
        clReleaseMemObject(buffer);
        mismatches += found != i;
    }
    return (void *)mismatches;
}

START_TEST(threads_share_a_queue)
{
    TestDevice device = open_test_device(NULL);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, write_and_read_back, &device), 0);
    for (int i = 0; i < 4; i++) {
        void *mismatches;
        pthread_join(threads[i], &mismatches);
        ck_assert_ptr_null(mismatches);
    }
    close_test_device(device);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("memory");
    tcase_add_loop_test(tests, the_environment_picks_the_gpu, 0, sizeof products / sizeof *products);
    tcase_add_test(tests, bad_settings_are_refused);
    tcase_add_test(tests, an_unknown_gpu_is_no_device);
    tcase_add_loop_test(tests, xehpg_needs_a_flag_for_4_gib, 0, 2);
    tcase_add_test(tests, the_driver_version_has_intels_form);
    tcase_add_test(tests, fills_copies_and_sub_buffers_reach_the_right_bytes);
    tcase_add_loop_test(tests, a_map_shows_the_host_pointer_aligned_or_not, 0, 2);
    tcase_add_test(tests, a_huge_buffer_commits_only_what_is_touched);
    tcase_add_loop_test(tests, commands_wait_for_a_user_event_and_share_its_fate, 0, 2);
    tcase_add_test(tests, threads_share_a_queue);
    return run_test_case(tests);
}
