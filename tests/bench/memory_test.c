/* Stray writes to device memory must be noticed. The test makes them itself. */
#include "checks.h"

#include "run/buffer.h"
#include "support/opencl.h"

#include <math.h>
#include <sys/resource.h>

#define FAR (INT64_C(5) << 28) /* elements: 5 GiB */

static const xejit_tensor gapped = {XEJIT_F32, 2, {2, 3}, {4, 1}, .block_count = 0};
static const xejit_tensor sparse = {XEJIT_F32, 2, {2, 3}, {FAR, 1}, .block_count = 0};
static const xejit_tensor blocked = {
    XEJIT_F32, 2, {2, 3}, {4, 4}, .block_count = 1, .block_dims = {1}, .block_sizes = {4}};

static const struct {
    const xejit_tensor *tensor;
    int64_t element;
    const char *message; /* NULL: the write is to the last element */
} writes[] = {
    {&gapped, 6, NULL},          {&gapped, 3, "outside the elements of dst, at byte 12"},
    {&gapped, -1, "at byte -4"}, {&gapped, 7, "at byte 28"},
    {&sparse, FAR + 2, NULL},    {&sparse, FAR - 1, "outside the elements"},
    {&blocked, 6, NULL},         {&blocked, 7, "1 elements of the blocked padding of dst are not zero"},
};

START_TEST(notices_stray_writes)
{
    TestDevice opened = open_test_device(NULL);
    ToolDevice device = {.device = opened.id, .context = opened.context};
    BenchBuffer buffer = {&device, opened.queue, *writes[_i].tensor, .memory.arg = XEJIT_ARG_DST};
    BenchError error;
    float values[6] = {1, 2, 3, 4, 5, 6}, stray = 9;
    ck_assert_msg(
        bench_create_buffer(&buffer, &(BenchPlacement){.offset.count = 1, .has_guards = true}, &error), "%s",
        error.message);
    ck_assert_uint_eq(buffer.memory.offset % 64, sizeof(float));
    ck_assert(bench_upload(&buffer, XEJIT_F32, values, NULL, &error));
    ck_assert(bench_check_unchanged(&buffer, &error));
    size_t offset = buffer.memory.offset + (size_t)writes[_i].element * sizeof(float);
    CHECK_CL(clEnqueueWriteBuffer(opened.queue, buffer.memory.buffer, CL_TRUE, offset, sizeof stray, &stray,
                                  0, NULL, NULL));
    ck_assert(!bench_check_unchanged(&buffer, &error));
    ck_assert_int_eq(bench_download(&buffer, values, NULL, &error), !writes[_i].message);
    if (writes[_i].message)
        CHECK_CONTAINS(error.message, writes[_i].message);
    else
        ck_assert(values[4] == 5 && values[5] == stray);

    ck_assert(bench_upload(&buffer, XEJIT_F32, NULL, NULL, &error));
    ck_assert_int_eq(bench_download(&buffer, values, NULL, &error), !buffer.tensor.block_count);
    ck_assert(isnan(values[0]) && isnan(values[5]));
    bench_destroy_buffer(&buffer);
    close_test_device(opened);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    ck_assert_int_lt(usage.ru_maxrss, 1 << 20); /* KiB */
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("memory");
    ADD_TABLE_TEST(tests, notices_stray_writes, writes);
    return run_test_case("bench_memory", tests);
}
