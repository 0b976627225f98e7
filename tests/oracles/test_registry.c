/* Every kernel in the registry, as xejit-gen writes it, before Intel's assembler, container check and driver.
 */
#include "oracles/intel_driver.h"
#include "oracles/intel_tools.h"
#include "support/check_main.h"
#include "support/process.h"

#define GENERATOR "'" XEJIT_BINARY_DIR "/bin/xejit-gen'"

static void agree(const char *descriptor, char *complaint)
{
    ck_assert_msg(complaint == NULL, "%s: %s", descriptor, complaint);
}

static void judge_with_tools(const IntelTools *tools, const char *descriptor, const char *zebin_path)
{
    ShellResult text = run_shell(GENERATOR " -o '%s' '%s' && " GENERATOR " --emit=asm '%s'", zebin_path,
                                 descriptor, descriptor);
    ck_assert_msg(text.status == 0, "%s: %.1000s", descriptor, text.output);
    Bytes zebin = {0};
    zebin.data = (uint8_t *)read_file(zebin_path, &zebin.size);
    agree(descriptor, check_disassembly(tools, text.output, find_section(zebin, ".text.")));
    agree(descriptor, check_container(tools, zebin));
    free(zebin.data);
    free(text.output);
}

/* A plan's line is "descriptor [| costs]". Returns how many it judged. */
static int judge_registry(const IntelTools *tools, char *registry, const char *folder)
{
    int kernels = 0;
    strsep(&registry, "\n");
    for (char *line; (line = strsep(&registry, "\n"));) {
        line[strcspn(line, "|#")] = '\0';
        if (strncmp(line, "hw=", 3) != 0)
            continue;
        char *zebin_path = format_text("%s/plan%d.zebin", folder, ++kernels);
        judge_with_tools(tools, line, zebin_path);
        free(zebin_path);
    }
    return kernels;
}

static void judge_with_driver(const char *device, const char *folder, int kernels)
{
    ShellResult result =
        run_shell(WITH_INTEL_DRIVER " %s " CHECK_ZEBINS " --driver-only '%s'", device, folder);
    char *verdict = format_text("%d passed, 0 failed, 0 skipped\n", kernels);
    ck_assert_msg(result.status == 0 && strcmp(result.output, verdict) == 0, "%.2000s", result.output);
    free(verdict);
    free(result.output);
}

static const struct {
    const char *for_installed_driver, *for_newer_driver;
} products[HW_COUNT] = {[HW_XEHPC] = {"pvc", "--newer pvc"},
                        [HW_XE2] = {NULL, "--newer bmg"},
                        [HW_XE3] = {NULL, "--newer ptl"},
                        [HW_XEHPG] = {"dg2", "--newer dg2"}};

START_TEST(intel_accepts_every_registry_kernel)
{
    IntelTools tools;
    char *path = format_text(XEJIT_SOURCE_DIR "/registry/%s.txt", target_of(_i)->name);
    size_t size;
    char *registry = read_file(path, &size);
    if (find_intel_tools(&tools, release_for(_i), _i)) {
        char *folder = make_temporary_folder();
        int kernels = judge_registry(&tools, registry, folder);
        ck_assert_int_gt(kernels, 0);
        if (products[_i].for_installed_driver)
            judge_with_driver(products[_i].for_installed_driver, folder, kernels);
        if (has_newer_driver())
            judge_with_driver(products[_i].for_newer_driver, folder, kernels);
        remove_temporary_folder(folder);
    }
    free(registry);
    free(path);
}
END_TEST

int main(void)
{
    if (!has_intel_tools_and_driver())
        return EXIT_SKIPPED;
    TCase *tests = tcase_create("registry");
    tcase_add_loop_test(tests, intel_accepts_every_registry_kernel, 0, HW_COUNT);
    return run_test_case("oracles-registry", tests);
}
