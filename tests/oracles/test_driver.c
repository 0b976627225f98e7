/* What Intel's driver does with our container, seen in the memory that it captures for a launch. */
#include <check.h>

#include "emit/build.h"
#include "oracles/intel_driver.h"
#include "oracles/intel_tools.h"
#include "support/check_main.h"
#include "support/process.h"

enum { BLOCK_BYTES = 96, REAL_POINTER = 8, NULL_POINTER = 64 };

static const KernelInterface interface = {.name = "probe",
                                          .registers = 256,
                                          .simd = 16,
                                          .threads = 6,
                                          .slm_bytes = 4096,
                                          .pointer_count = 2,
                                          .pointer_offsets = {REAL_POINTER, NULL_POINTER},
                                          .span_count = 2,
                                          .struct_bytes = 60,
                                          .spans = {{16, 12, 48}, {76, 0, 12}}};

static Job job;
static char *folder;

static void set_up(void)
{
    folder = make_temporary_folder();
}

static void tear_down(void)
{
    remove_temporary_folder(folder);
    job_release(&job);
}

static Bytes probe_zebin(void)
{
    Program *program = new_program(&job, target_of(HW_XEHPC), interface.registers);
    program->interface = interface;
    emit_entry(program);
    emit_barrier(program);
    emit_end_of_thread(program);
    ck_assert(allocate_registers(program));
    annotate_dependencies(program);
    validate_program(program);
    return package_zebin(program, encode_program(program));
}

static void expect_verdict(const char *gpu, const char *options, Bytes zebin, int status, const char *words)
{
    char *path = format_text("%s/probe.zebin", folder);
    write_file(path, zebin.data, zebin.size);
    ShellResult result =
        run_shell("XEJIT_DRIVER_CAPTURE='%s/capture' " WITH_INTEL_DRIVER " %s " CHECK_ZEBINS " %s '%s'",
                  folder, gpu, options, folder);
    ck_assert_msg(result.status == status && strstr(result.output, words), "%d: %s", result.status,
                  result.output);
    free(result.output);
    free(path);
}

START_TEST(the_driver_lays_out_arguments_as_the_interface_says)
{
    expect_verdict("pvc", "", probe_zebin(), 0, "1 passed, 0 failed");
    uint8_t expected[BLOCK_BYTES] = {0};
    for (int i = 0; i < interface.span_count; i++)
        for (int byte = 0; byte < interface.spans[i].bytes; byte++)
            expected[interface.spans[i].block_offset + byte] =
                struct_byte(interface.spans[i].struct_offset + byte);

    size_t size, after_pointer = REAL_POINTER + sizeof(uint64_t);
    char *path = format_text("%s/capture", folder), *capture = read_file(path, &size);
    ck_assert_ptr_nonnull(capture);
    const char *found = memmem(capture, size, expected + after_pointer, BLOCK_BYTES - after_pointer);
    ck_assert_ptr_nonnull(found);
    ck_assert_mem_eq(found - after_pointer, expected, REAL_POINTER);
    ck_assert_mem_ne(found - sizeof(uint64_t), expected + REAL_POINTER, sizeof(uint64_t));
    free(capture);
    free(path);
}
END_TEST

START_TEST(the_driver_refuses_code_for_another_gpu)
{
    expect_verdict("dg2", "--driver-only", probe_zebin(), 1, "clCreateProgramWithBinary returned -42");
    if (has_newer_driver())
        expect_verdict("--newer bmg", "--driver-only", probe_zebin(), 1,
                       "clCreateProgramWithBinary returned -42");
}
END_TEST

/* What an engine makes of each product that the newer driver poses as. */
static const char *const products[][2] = {{"pvc", "hw=xehpc"},
                                          {"dg2-g10", "hw=xehpg"},
                                          {"dg2-g11", "hw=xehpg"},
                                          {"dg2-g12", "hw=xehpg"},
                                          {"bmg-g21", "hw=xe2"},
                                          {"bmg-g31", "hw=xe2"},
                                          {"lnl-m", "hw=xe2"},
                                          {"ptl-h", "hw=xe3"},
                                          {"ptl-u", "hw=xe3"},
                                          {"wcl", "hw=xe3"},
                                          {"nvl-s", "hw=xe3"},
                                          {"nvl-u", "hw=xe3"},
                                          {"pvc-vg", "(IP version 0x30f4007); it supports"},
                                          {"mtl-h", "(IP version 0x311c004); it supports"},
                                          {"arl-h", "(IP version 0x3128004); it supports"},
                                          {"nvl-p", "(IP version 0x8c28004); it supports"}};

START_TEST(each_product_gets_its_own_code_or_none)
{
    ShellResult result =
        run_shell(WITH_INTEL_DRIVER " --newer %s '" XEJIT_BINARY_DIR "/tests/bin/name-gpu'", products[_i][0]);
    ck_assert_msg(strstr(result.output, products[_i][1]), "%s: %.2000s", products[_i][0], result.output);
    free(result.output);
}
END_TEST

START_TEST(the_checker_refuses_damaged_files)
{
    Bytes zebin = probe_zebin();
    expect_verdict("pvc", "", (Bytes){zebin.data, zebin.size / 2}, 1, "not a zebin");
    memset(find_section(zebin, ".text.").data, 0, 16);
    expect_verdict("pvc", "", zebin, 1, "0 passed, 1 failed");
}
END_TEST

/* The driver's own settings stand in for a smaller GPU. */
static const char *const small_limits[][2] = {{"OverrideMaxWorkgroupSize=16", "allows 16 with 131072"},
                                              {"OverrideSlmSize=1", "allows 1024 with 1024"}};

START_TEST(a_kernel_beyond_the_devices_limits_is_refused)
{
    ShellResult result =
        run_shell("%s XEJIT_DESC='hw=xehpc op=matmul prop=fwd src=ab:f16 wei=ab:f16 dst=ab:f16 fma=dpas "
                  "regs=256 iter=k32m8n32 tg=k8' " WITH_INTEL_DRIVER " pvc '" XEJIT_BINARY_DIR
                  "/bin/xejit-bench' --mode=I --matmul --dt=f16 8x4096:4096x32",
                  small_limits[_i][0]);
    ck_assert_msg(result.status == 1 && strstr(result.output, small_limits[_i][1]), "%.2000s", result.output);
    free(result.output);
}
END_TEST

START_TEST(the_setting_that_bars_native_binaries_is_named)
{
    ShellResult result =
        run_shell("ONEAPI_PVC_SEND_WAR_WA=0 " WITH_INTEL_DRIVER " --newer %s '" XEJIT_BINARY_DIR
                  "/bin/xejit-bench' --mode=I --matmul 8x8:8x8",
                  _i ? "bmg" : "pvc");
    ck_assert_msg(result.status == 1 && strstr(result.output, "ONEAPI_PVC_SEND_WAR_WA=0: unset it"),
                  "%.2000s", result.output);
    free(result.output);
}
END_TEST

int main(void)
{
    if (!has_intel_tools_and_driver())
        return EXIT_SKIPPED;
    TCase *tests = tcase_create("driver");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, the_driver_lays_out_arguments_as_the_interface_says);
    tcase_add_test(tests, the_driver_refuses_code_for_another_gpu);
    tcase_add_test(tests, the_checker_refuses_damaged_files);
    tcase_add_loop_test(tests, a_kernel_beyond_the_devices_limits_is_refused, 0, COUNT_OF(small_limits));
    if (has_newer_driver()) {
        tcase_add_loop_test(tests, each_product_gets_its_own_code_or_none, 0, COUNT_OF(products));
        tcase_add_loop_test(tests, the_setting_that_bars_native_binaries_is_named, 0, 2);
    }
    return run_test_case("oracles-driver", tests);
}
