/* What an engine makes of devices that answer as Intel's driver does. The linker routes the queries here. */
#include "runtime/engine.h"
#include "support/check_main.h"
#include "support/opencl.h"

#define IP(architecture, release, revision) ((architecture) << 22 | (release) << 14 | (revision))

enum { INTEL = 0x8086, DEVICE_IP_VERSION_INTEL = 0x4250, KIB = 1 << 10, MIB = 1 << 20 };

typedef struct MockDevice {
    const char *name;
    cl_uint vendor, ip_version, eus; /* no IP version: the query is unknown */
    cl_ulong cache_bytes;
    const char *hw; /* NULL where it is refused */
    int cores;
    int64_t l3_bytes;
} MockDevice;

static const MockDevice mocks[] = {
    {"Arc A770", INTEL, IP(12, 55, 8), 512, 16 * MIB, "xehpg", 32, 16 * MIB},
    {"Arc A310, old driver", INTEL, 0xC0701, 96, 4 * MIB, "xehpg", 6, 4 * MIB},
    {"Arc A380, old driver and kernel", INTEL, 0xC0701, 128, 0, "xehpg", 8, 0},
    {"Max 1100", INTEL, IP(12, 60, 7), 448, 108 * MIB, "xehpc", 56, 108 * MIB},
    {"Max 1550, two stacks of unknown cache", INTEL, IP(12, 60, 7), 1024, 2 * KIB, "xehpc", 128, 0},
    {"DG2-G10 B0", INTEL, IP(12, 55, 4), 512, 16 * MIB, "xehpg", 32, 16 * MIB},
    {"DG2-G11 B0", INTEL, IP(12, 56, 4), 128, 4 * MIB, "xehpg", 8, 4 * MIB},
    {"DG2-G12 A0", INTEL, IP(12, 57, 0), 256, 8 * MIB, "xehpg", 16, 8 * MIB},
    {"Arc B580", INTEL, IP(20, 1, 0), 160, 18 * MIB, "xe2", 20, 18 * MIB},
    {"Arc 130V, of unknown cache", INTEL, IP(20, 4, 4), 56, KIB, "xe2", 7, 0},
    {"Wildcat Lake", INTEL, IP(30, 3, 1), 16, MIB, "xe3", 2, MIB},
    {"Meteor Lake", INTEL, IP(12, 71, 4), 128, 4 * MIB, NULL, 0, 0},
    {"Intel's CPU", INTEL, 0, 16, MIB, NULL, 0, 0},
    {"another vendor's, whose query 0x4250 means something else", 0x1002, IP(20, 1, 0), 60, MIB, NULL, 0, 0}};

static const MockDevice *mock;

static cl_int answer(const void *value, size_t bytes, size_t room, void *result)
{
    if (room < bytes)
        return CL_INVALID_VALUE;
    memcpy(result, value, bytes);
    return CL_SUCCESS;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
cl_int __real_clGetDeviceInfo(cl_device_id id, cl_device_info name, size_t room, void *result, size_t *bytes);
cl_int __wrap_clGetDeviceInfo(cl_device_id id, cl_device_info name, size_t room, void *result, size_t *bytes);

cl_int __wrap_clGetDeviceInfo(cl_device_id id, cl_device_info name, size_t room, void *result, size_t *bytes)
{
    switch (mock ? name : 0) {
    case CL_DEVICE_NAME: return answer(mock->name, strlen(mock->name) + 1, room, result);
    case CL_DEVICE_VENDOR_ID: return answer(&mock->vendor, sizeof(cl_uint), room, result);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return answer(&mock->eus, sizeof(cl_uint), room, result);
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE: return answer(&mock->cache_bytes, sizeof(cl_ulong), room, result);
    case DEVICE_IP_VERSION_INTEL:
        return mock->ip_version ? answer(&mock->ip_version, sizeof(cl_uint), room, result) : CL_INVALID_VALUE;
    default: return __real_clGetDeviceInfo(id, name, room, result, bytes);
    }
}
/* NOLINTEND(bugprone-reserved-identifier) */

START_TEST(a_device_gives_its_target_cores_and_cache_or_is_refused_by_name)
{
    TestDevice device = open_test_device(NULL);
    const MockDevice *wanted = mock = &mocks[_i];
    xejit_engine *made;
    xejit_status status = xejit_engine_create(device.context, device.id, &made);
    mock = NULL;
    close_test_device(device);
    if (!wanted->hw) {
        ck_assert_int_eq(status, XEJIT_UNSUPPORTED_DEVICE);
        ck_assert_ptr_nonnull(strstr(xejit_last_error(), wanted->name));
        ck_assert_ptr_nonnull(strstr(xejit_last_error(), "it supports xehpc xe2 xe3 xehpg"));
        return;
    }
    ck_assert_msg(status == XEJIT_SUCCESS, "%s", xejit_last_error());
    ck_assert_str_eq(xejit_engine_hw(made), wanted->hw);
    ck_assert_int_eq(made->cores, wanted->cores);
    ck_assert_int_eq(made->l3_bytes, wanted->l3_bytes);
    if (wanted->l3_bytes)
        ck_assert_double_eq(made->registry.device.costs[CACHE_BYTES], (double)wanted->l3_bytes);
    xejit_engine_destroy(made);
}
END_TEST

static const struct {
    cl_uint ip_version;
    const char *name;
} early_steppings[] = {{IP(12, 60, 0), "Ponte Vecchio before C0"},
                       {IP(12, 60, 6), "Ponte Vecchio before C0"},
                       {IP(12, 55, 1), "DG2-G10 before B0"},
                       {IP(12, 56, 0), "DG2-G11 before B0"}};

START_TEST(an_early_stepping_is_refused_by_name)
{
    TestDevice device = open_test_device(NULL);
    MockDevice sample = {
        .name = "A sample", .vendor = INTEL, .ip_version = early_steppings[_i].ip_version, .eus = 128};
    mock = &sample;
    xejit_engine *made;
    xejit_status checked = xejit_device_check(device.id),
                 created = xejit_engine_create(device.context, device.id, &made);
    mock = NULL;
    close_test_device(device);
    ck_assert_int_eq(checked, XEJIT_UNSUPPORTED_DEVICE);
    ck_assert_int_eq(created, XEJIT_UNSUPPORTED_DEVICE);
    ck_assert_ptr_nonnull(strstr(xejit_last_error(), sample.name));
    ck_assert_ptr_nonnull(strstr(xejit_last_error(), early_steppings[_i].name));
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("devices");
    tcase_add_loop_test(tests, a_device_gives_its_target_cores_and_cache_or_is_refused_by_name, 0,
                        COUNT_OF(mocks));
    tcase_add_loop_test(tests, an_early_stepping_is_refused_by_name, 0, COUNT_OF(early_steppings));
    return run_test_case("devices", tests);
}
