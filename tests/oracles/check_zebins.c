/* Puts zebins, such as those in a folder that XEJIT_DUMP filled, to Intel's tools and driver. */
#include <glob.h>

#include "oracles/intel_driver.h"
#include "oracles/intel_tools.h"
#include "support/process.h"

static const char usage[] =
    "usage: with-intel-driver [--newer] PRODUCT check-zebins [--driver-only] FOLDER\n"
    "For each FOLDER/*.zebin: iga64 must disassemble the code and assemble it back to the same bytes,\n"
    "ocloc validate must accept the file, and Intel's driver must build and enqueue it,\n"
    "if it is for that product. With --driver-only, every file goes to the driver alone.\n";

typedef struct Judges {
    IntelDriver driver;
    IntelTools tools[HW_COUNT];
    bool looked_for_tools[HW_COUNT], has_tools[HW_COUNT];
    bool driver_only;
} Judges;

/* HW_COUNT where the compatibility note names no GPU of ours. */
static Hw hw_of(Bytes zebin)
{
    Bytes note = find_section(zebin, ".note.intelgt.compat");
    uint32_t family = 0;
    if (note.size >= sizeof family)
        memcpy(&family, note.data + note.size - sizeof family, sizeof family);
    Hw hw = 0;
    while (hw < HW_COUNT && target_of(hw)->core_family != family)
        hw++;
    return hw;
}

static const IntelTools *tools_for(Judges *judges, Hw hw)
{
    if (!judges->looked_for_tools[hw] && !judges->driver_only)
        judges->has_tools[hw] = find_intel_tools(&judges->tools[hw], release_for(hw), hw);
    judges->looked_for_tools[hw] = true;
    return judges->has_tools[hw] ? &judges->tools[hw] : NULL;
}

static char *judge(Judges *judges, Bytes zebin, bool *skipped)
{
    Hw hw = hw_of(zebin);
    Bytes code = find_section(zebin, ".text.");
    if (hw == HW_COUNT || !code.data)
        return format_text("not a zebin of xejit's");
    const IntelTools *tools = tools_for(judges, hw);
    bool launches = judges->driver_only || target_of(hw) == target_of_driver(&judges->driver);
    *skipped = !tools && !launches;
    char *complaint = tools ? check_round_trip(tools, code) : NULL;
    if (!complaint && tools)
        complaint = check_container(tools, zebin);
    if (!complaint && launches)
        complaint = check_launch(&judges->driver, zebin);
    return complaint;
}

int main(int argc, char **argv)
{
    Judges judges = {.driver_only = argc == 3 && strcmp(argv[1], "--driver-only") == 0};
    if (argc != 2 + judges.driver_only || argv[argc - 1][0] == '-') {
        fputs(usage, stderr);
        return 2;
    }
    glob_t files;
    char *pattern = format_text("%s/*.zebin", argv[argc - 1]);
    int no_match = glob(pattern, 0, NULL, &files);
    free(pattern);
    if (no_match) {
        fprintf(stderr, "check-zebins: %s holds no .zebin file\n", argv[argc - 1]);
        return 2;
    }
    judges.driver = open_intel_driver();
    size_t failures = 0, skips = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        Bytes zebin = {0};
        bool skipped = false;
        zebin.data = (uint8_t *)read_file(files.gl_pathv[i], &zebin.size);
        char *complaint = judge(&judges, zebin, &skipped);
        if (complaint)
            printf("%s: %s\n", files.gl_pathv[i], complaint);
        failures += complaint != NULL;
        skips += skipped;
        free(complaint);
        free(zebin.data);
    }
    printf("%zu passed, %zu failed, %zu skipped\n", files.gl_pathc - failures - skips, failures, skips);
    close_intel_driver(&judges.driver);
    globfree(&files);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
