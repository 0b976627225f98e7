/* Intel's assembler and container check as judges of our output. Each check returns NULL where the tool
 * agrees, and otherwise a complaint that the caller frees. */
#ifndef XEJIT_TESTS_ORACLES_INTEL_TOOLS_H
#define XEJIT_TESTS_ORACLES_INTEL_TOOLS_H

#include "emit/emit.h"
#include "oracles/listing.h"

typedef enum ToolRelease {
    TOOLS_INSTALLED, /* on PATH: Debian 12's stop at XeHPC */
    TOOLS_NEWER      /* in the folder that XEJIT_NEWER_TOOLS names */
} ToolRelease;

typedef struct IntelTools {
    char iga[4096], ocloc[4096]; /* shell words; iga's include the platform */
    const char *device;          /* ocloc's name for the GPU */
} IntelTools;

/* False, with a line on standard error, where that release is absent or does not know the GPU. */
bool find_intel_tools(IntelTools *tools, ToolRelease release, Hw hw);
/* The oldest release that knows the GPU. */
ToolRelease release_for(Hw hw);

/* `text`, as print_program writes it, assembles to exactly `code`. */
char *check_assembly(const IntelTools *tools, const char *text, Bytes code);
/* `code` disassembles to `text`, and Intel's reading of each send descriptor matches our comment on it. */
char *check_disassembly(const IntelTools *tools, const char *text, Bytes code);
/* `code` disassembles without complaint, ends its thread, and assembles back to itself. */
char *check_round_trip(const IntelTools *tools, Bytes code);
char *check_container(const IntelTools *tools, Bytes zebin);

/* OpenCL C, with flat 64-bit addresses, by the newer ocloc. The caller frees the zebin. */
char *compile_opencl(const IntelTools *tools, const char *source, Bytes *zebin);
/* iga64's reading of any code. It is empty where iga64 fails. */
Listing list_code(const IntelTools *tools, Bytes code);

/* The first section whose name starts with `prefix`; no data where there is none or the file is malformed. */
Bytes find_section(Bytes elf, const char *prefix);

#endif
