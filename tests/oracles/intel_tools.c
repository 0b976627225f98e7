#include "oracles/intel_tools.h"

#include <elf.h>

#include "support/process.h"

static const char *const iga_platforms[HW_COUNT] = {
    [HW_XEHPC] = "12p72", [HW_XE2] = "2", [HW_XE3] = "3", [HW_XEHPG] = "12p71"};
static const char *const ocloc_devices[HW_COUNT] = {
    [HW_XEHPC] = "pvc", [HW_XE2] = "bmg", [HW_XE3] = "ptl", [HW_XEHPG] = "dg2"};

ToolRelease release_for(Hw hw)
{
    return hw == HW_XE2 || hw == HW_XE3 ? TOOLS_NEWER : TOOLS_INSTALLED;
}

bool find_intel_tools(IntelTools *tools, ToolRelease release, Hw hw)
{
    const char *folder = release == TOOLS_NEWER ? getenv("XEJIT_NEWER_TOOLS") : "";
    if (release < release_for(hw) || (release == TOOLS_NEWER && (!folder || !*folder))) {
        fprintf(stderr, "skipped: the newer iga64 and ocloc on %s (see ./dev newer-tools)\n",
                target_of(hw)->name);
        return false;
    }
    const char *slash = *folder ? "/" : "";
    snprintf(tools->iga, sizeof tools->iga, "'%s%siga64' -p=%s", folder, slash, iga_platforms[hw]);
    snprintf(tools->ocloc, sizeof tools->ocloc, "'%s%socloc'", folder, slash);
    tools->device = ocloc_devices[hw];
    if (release == TOOLS_NEWER)
        return true; /* asked for by name, so its absence is a failure */
    ShellResult found = run_shell("command -v iga64 && command -v ocloc");
    free(found.output);
    if (found.status != 0)
        fprintf(stderr, "skipped: iga64 or ocloc is not on PATH (Debian: libigc-tools, intel-opencl-icd)\n");
    return found.status == 0;
}

/* Runs `TOOL OPTIONS input` in a fresh folder. `product` gets the file `output`, if it is not NULL. */
static ShellResult run_tool(const char *tool, const char *options, const void *input, size_t size,
                            Bytes *product)
{
    char *folder = make_temporary_folder();
    char *input_path = format_text("%s/input", folder), *output_path = format_text("%s/output", folder);
    write_file(input_path, input, size);
    ShellResult result = run_shell("cd '%s' && timeout 120 %s %s input", folder, tool, options);
    if (product)
        product->data = (uint8_t *)read_file(output_path, &product->size);
    free(input_path);
    free(output_path);
    remove_temporary_folder(folder);
    return result;
}

/* Any message from iga64 is a complaint, warnings too. */
static char *run_iga(const IntelTools *tools, const char *options, const void *input, size_t size,
                     Bytes *product)
{
    ShellResult result = run_tool(tools->iga, options, input, size, product);
    char *complaint = NULL;
    if (result.status != 0 || *result.output || !product->data)
        complaint = format_text("iga64 %s ended with %d: %.1500s", options, result.status, result.output);
    free(result.output);
    return complaint;
}

static char *disassemble(const IntelTools *tools, const char *options, Bytes code, Bytes *text)
{
    char *all_options = format_text("-d -Xprint-hex-floats %s -o output", options);
    char *complaint = run_iga(tools, all_options, code.data, code.size, text);
    free(all_options);
    return complaint;
}

static char *compare_code(const char *text, Bytes ours, Bytes theirs)
{
    if (ours.size != theirs.size)
        return format_text("our code has %zu bytes and iga64's %zu", ours.size, theirs.size);
    for (size_t offset = 0; offset + 16 <= ours.size; offset += 16) {
        uint64_t our[2], their[2];
        memcpy(our, ours.data + offset, sizeof our);
        memcpy(their, theirs.data + offset, sizeof their);
        if (our[0] == their[0] && our[1] == their[1])
            continue;
        Listing listing = parse_listing(text);
        char *complaint = format_text("%s: we encode %016lX %016lX and iga64 %016lX %016lX",
                                      listing.lines[offset / 16].code, our[1], our[0], their[1], their[0]);
        free_listing(&listing);
        return complaint;
    }
    return NULL;
}

char *check_assembly(const IntelTools *tools, const char *text, Bytes code)
{
    Bytes theirs = {0};
    char *complaint = run_iga(tools, "-a -o output", text, strlen(text), &theirs);
    if (!complaint)
        complaint = compare_code(text, code, theirs);
    free(theirs.data);
    return complaint;
}

/* In plain disassembly, Intel's comment on a send reads "wr:1+2, rd:0; store.ugm.d32.a64". */
static bool reads_alike(const ListingLine *ours, const ListingLine *theirs)
{
    if (strcmp(ours->code, theirs->code) != 0)
        return false;
    if (!strstr(ours->code, "send."))
        return true;
    MessageReading expected = expected_reading(ours->comment);
    char *tail = format_text("+%d, rd:%d; %s", expected.stored, expected.returned, expected.name);
    const char *found = strchr(theirs->comment, '+');
    bool alike = found && strcmp(found, tail) == 0;
    free(tail);
    return alike;
}

/* With -Xprint-ldst, a load or store has its message as its mnemonic, and its surface among its operands. */
static bool spells_alike(const ListingLine *ours, const ListingLine *theirs)
{
    if (!strstr(ours->code, "send."))
        return true;
    MessageReading expected = expected_reading(ours->comment);
    if (strstr(theirs->code, "send."))
        return strstr(theirs->comment, expected.name);
    char *surface = strstr(expected.name, ".bti");
    if (surface)
        *surface++ = '\0';
    const char *found = strstr(theirs->code, expected.name);
    return found && found[strlen(expected.name)] == '(' && (!surface || strstr(theirs->code, surface));
}

static char *compare_listings(const IntelTools *tools, const char *options, const Listing *ours, Bytes code,
                              bool (*alike)(const ListingLine *, const ListingLine *))
{
    Bytes text = {0};
    char *complaint = disassemble(tools, options, code, &text);
    Listing theirs = parse_listing(complaint ? "" : (const char *)text.data);
    if (!complaint && theirs.count != ours->count)
        complaint = format_text("we print %d instructions and iga64 %d", ours->count, theirs.count);
    for (int i = 0; !complaint && i < ours->count; i++)
        if (!alike(&ours->lines[i], &theirs.lines[i]))
            complaint = format_text("instruction %d: we meant\n  %s // %s\nand iga64 reads\n  %s // %s", i,
                                    ours->lines[i].code, ours->lines[i].comment, theirs.lines[i].code,
                                    theirs.lines[i].comment);
    free_listing(&theirs);
    free(text.data);
    return complaint;
}

char *check_disassembly(const IntelTools *tools, const char *text, Bytes code)
{
    Listing ours = parse_listing(text);
    char *complaint = compare_listings(tools, "", &ours, code, reads_alike);
    if (!complaint)
        complaint = compare_listings(tools, "-Xprint-ldst", &ours, code, spells_alike);
    free_listing(&ours);
    return complaint;
}

char *check_round_trip(const IntelTools *tools, Bytes code)
{
    Bytes disassembly = {0};
    char *complaint = disassemble(tools, "", code, &disassembly);
    const char *text = (const char *)disassembly.data;
    if (!complaint && (strstr(text, "illegal") || !strstr(text, "EOT")))
        complaint = format_text("the code has an illegal instruction or no end of thread");
    if (!complaint)
        complaint = check_assembly(tools, text, code);
    free(disassembly.data);
    return complaint;
}

char *check_container(const IntelTools *tools, Bytes zebin)
{
    ShellResult result = run_tool(tools->ocloc, "validate -file", zebin.data, zebin.size, NULL);
    char *complaint = NULL;
    if (result.status != 0 || !strstr(result.output, "Binary is VALID") ||
        strstr(result.output, "potential problems"))
        complaint = format_text("ocloc validate ended with %d: %.1500s", result.status, result.output);
    free(result.output);
    return complaint;
}

char *compile_opencl(const IntelTools *tools, const char *source, Bytes *zebin)
{
    char *options = format_text(
        "compile -q -device %s -options -cl-intel-greater-than-4GB-buffer-required -o output -file",
        tools->device);
    ShellResult result = run_tool(tools->ocloc, options, source, strlen(source), zebin);
    char *complaint = NULL;
    if (result.status != 0 || !zebin->data)
        complaint = format_text("ocloc compile ended with %d: %.1500s", result.status, result.output);
    free(result.output);
    free(options);
    return complaint;
}

/* iga64 warns of the zeros that pad the compiler's code, so its complaint is dropped. */
Listing list_code(const IntelTools *tools, Bytes code)
{
    Bytes text = {0};
    free(disassemble(tools, "", code, &text));
    Listing listing = parse_listing(text.data ? (const char *)text.data : "");
    free(text.data);
    return listing;
}

static bool lies_within(Bytes file, uint64_t offset, uint64_t size)
{
    return offset <= file.size && size <= file.size - offset;
}

Bytes find_section(Bytes elf, const char *prefix)
{
    Elf64_Ehdr header;
    Elf64_Shdr names, section;
    if (elf.size < sizeof header || memcmp(elf.data, ELFMAG, SELFMAG) != 0)
        return (Bytes){0};
    memcpy(&header, elf.data, sizeof header);
    if (!lies_within(elf, header.e_shoff, header.e_shnum * sizeof section) ||
        header.e_shstrndx >= header.e_shnum)
        return (Bytes){0};
    memcpy(&names, elf.data + header.e_shoff + header.e_shstrndx * sizeof names, sizeof names);
    for (size_t i = 0; i < header.e_shnum && lies_within(elf, names.sh_offset, names.sh_size); i++) {
        memcpy(&section, elf.data + header.e_shoff + i * sizeof section, sizeof section);
        if (section.sh_name + strlen(prefix) <= names.sh_size &&
            memcmp(elf.data + names.sh_offset + section.sh_name, prefix, strlen(prefix)) == 0 &&
            lies_within(elf, section.sh_offset, section.sh_size))
            return (Bytes){elf.data + section.sh_offset, section.sh_size};
    }
    return (Bytes){0};
}
