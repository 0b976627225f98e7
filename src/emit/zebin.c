/* The ELF file that Intel's driver loads: the code, its description in YAML, and a note naming the GPU. */
#include <elf.h>
#include <string.h>

#include "emit/emit.h"

enum { MACHINE_INTEL_GT = 205, NOTE_CORE_FAMILY = 2, SECTION_ALIGNMENT = 16 };
static const Elf64_Word section_type_ze_info = 0xFF000011;

enum { SECTION_NULL, SECTION_CODE, SECTION_INFO, SECTION_NOTE, SECTION_NAMES, SECTION_COUNT };

typedef struct Section {
    const char *name, *name_suffix;
    Elf64_Word type;
    Elf64_Xword flags;
    const void *data;
    size_t size;
} Section;

typedef struct CompatibilityNote {
    Elf64_Nhdr header;
    char owner[8];
    uint32_t core_family;
} CompatibilityNote;

/* The driver trusts these declarations and never looks at the code, so they are derived from it. */
static void describe_execution(Text *info, const Program *program)
{
    const KernelInterface *interface = &program->interface;
    bool has_dpas = false, has_barrier = false;
    for (int i = 0; i < program->count; i++) {
        has_dpas |= program->instructions[i].opcode == OP_DPAS;
        has_barrier |= program->instructions[i].opcode == OP_SYNC_BAR;
    }
    text_append(info,
                "    execution_env:\n"
                "      grf_count: %d\n"
                "      simd_size: %d\n"
                "      required_sub_group_size: %d\n"
                "      required_work_group_size: [ %d, 1, 1 ]\n"
                "      has_4gb_buffers: true\n"
                "%s%s",
                interface->registers, interface->simd, interface->simd, interface->simd * interface->threads,
                has_dpas ? "      has_dpas: true\n" : "", has_barrier ? "      barrier_count: 1\n" : "");
    if (program->target->fuses_eus && !interface->runs_fused)
        text_append(info, "      require_disable_eufusion: true\n");
    if (interface->slm_bytes)
        text_append(info, "      slm_size: %d\n", interface->slm_bytes);
}

static void describe_arguments(Text *info, const KernelInterface *interface)
{
    if (interface->pointer_count || interface->span_count)
        text_append(info, "    payload_arguments:\n");
    for (int i = 0; i < interface->pointer_count; i++)
        text_append(info,
                    "      - arg_type: arg_bypointer\n"
                    "        arg_index: %d\n"
                    "        offset: %d\n"
                    "        size: 8\n"
                    "        addrmode: stateless\n"
                    "        addrspace: global\n"
                    "        access_type: readwrite\n",
                    i, interface->pointer_offsets[i]);
    for (int i = 0; i < interface->span_count; i++) {
        const ArgumentSpan *span = &interface->spans[i];
        text_append(info,
                    "      - arg_type: arg_byvalue\n"
                    "        arg_index: %d\n"
                    "        offset: %d\n"
                    "        size: %d\n"
                    "        source_offset: %d\n",
                    interface->pointer_count, span->block_offset, span->bytes, span->struct_offset);
    }
}

/* The oldest version that has our keys, because a driver rejects a key that it does not know. */
static Text describe_kernel(const Program *program)
{
    Text info = {.job = program->job};
    text_append(&info, "version: '%s'\nkernels:\n  - name: %s\n", program->target->fuses_eus ? "1.11" : "1.8",
                program->interface.name);
    describe_execution(&info, program);
    describe_arguments(&info, &program->interface);
    return info;
}

static size_t aligned(size_t offset)
{
    return (offset + SECTION_ALIGNMENT - 1) / SECTION_ALIGNMENT * SECTION_ALIGNMENT;
}

/* Fills in the last section, the table of names, itself. */
static Bytes write_elf(Job *job, Section sections[SECTION_COUNT])
{
    Elf64_Shdr headers[SECTION_COUNT] = {{0}};
    Text names = {.job = job};
    for (int i = 0; i < SECTION_COUNT; i++) {
        headers[i].sh_name = (Elf64_Word)names.length;
        text_append(&names, "%s%s%c", sections[i].name, sections[i].name_suffix, '\0');
    }
    sections[SECTION_NAMES].data = names.chars;
    sections[SECTION_NAMES].size = names.length;

    size_t size = sizeof(Elf64_Ehdr) + sizeof headers;
    for (int i = SECTION_CODE; i < SECTION_COUNT; i++) {
        headers[i].sh_type = sections[i].type;
        headers[i].sh_flags = sections[i].flags;
        headers[i].sh_offset = aligned(size);
        headers[i].sh_size = sections[i].size;
        headers[i].sh_addralign = sections[i].type == SHT_NOTE ? 4 : SECTION_ALIGNMENT;
        size = headers[i].sh_offset + sections[i].size;
    }
    Elf64_Ehdr header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                         .e_type = ET_REL,
                         .e_machine = MACHINE_INTEL_GT,
                         .e_version = EV_CURRENT,
                         .e_shoff = sizeof(Elf64_Ehdr),
                         .e_ehsize = sizeof(Elf64_Ehdr),
                         .e_shentsize = sizeof(Elf64_Shdr),
                         .e_shnum = SECTION_COUNT,
                         .e_shstrndx = SECTION_NAMES};
    uint8_t *file = job_alloc(job, size);
    memcpy(file, &header, sizeof header);
    memcpy(file + header.e_shoff, headers, sizeof headers);
    for (int i = SECTION_CODE; i < SECTION_COUNT; i++)
        memcpy(file + headers[i].sh_offset, sections[i].data, sections[i].size);
    return (Bytes){file, size};
}

Bytes package_zebin(const Program *program, Bytes code)
{
    Text info = describe_kernel(program);
    CompatibilityNote note = {.header = {sizeof note.owner, sizeof note.core_family, NOTE_CORE_FAMILY},
                              .owner = "IntelGT",
                              .core_family = program->target->core_family};
    Section sections[SECTION_COUNT] = {
        [SECTION_NULL] = {"", "", SHT_NULL, 0, NULL, 0},
        [SECTION_CODE] = {".text.", program->interface.name, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR,
                          code.data, code.size},
        [SECTION_INFO] = {".ze_info", "", section_type_ze_info, 0, info.chars, info.length},
        [SECTION_NOTE] = {".note.intelgt.compat", "", SHT_NOTE, 0, &note, sizeof note},
        [SECTION_NAMES] = {".shstrtab", "", SHT_STRTAB, 0, NULL, 0}};
    return write_elf(program->job, sections);
}
