/* A small zebin that uses most of the format, in parts that a test can damage before it is packed. */
#ifndef XEJIT_TESTS_SIM_ICD_SAMPLE_H
#define XEJIT_TESTS_SIM_ICD_SAMPLE_H

#include <elf.h>
#include <stdint.h>
#include <string.h>

enum {
    SAMPLE_NAMES = 1,
    SAMPLE_CODE,
    SAMPLE_ZE_INFO,
    SAMPLE_NOTE,
    SAMPLE_CONSTANTS,
    SAMPLE_ZEROS,
    SAMPLE_SYMBOLS,
    SAMPLE_CODE_RELOCATIONS,
    SAMPLE_DATA_RELOCATIONS,
    SAMPLE_SPARE,
    SAMPLE_SECTIONS
};

/* clang-format off */
static const char sample_ze_info[] =
    "version: '1.8'\n"
    "kernels:\n"
    "  - name: k\n"
    "    execution_env:\n"
    "      grf_count: 128\n"
    "      simd_size: 16\n"
    "      slm_size: 64\n"
    "      offset_to_skip_per_thread_data_load: 80\n"
    "      has_dpas: true\n"
    "    payload_arguments:\n"
    "      - arg_type: global_id_offset\n        offset: 0\n        size: 12\n"
    "      - arg_type: group_count\n        offset: 12\n        size: 8\n"
    "      - arg_type: arg_bypointer\n        offset: 0\n        size: 0\n        arg_index: 0\n"
    "        addrmode: stateful\n        addrspace: global\n        access_type: readwrite\n"
    "      - arg_type: arg_bypointer\n        offset: 24\n        size: 8\n        arg_index: 0\n"
    "        addrmode: stateless\n        addrspace: global\n        access_type: readwrite\n"
    "      - arg_type: arg_byvalue\n        offset: 32\n        size: 4\n        arg_index: 1\n"
    "        source_offset: 0\n"
    "      - arg_type: arg_byvalue\n        offset: 36\n        size: 4\n        arg_index: 1\n"
    "        source_offset: 8\n"
    "      - arg_type: arg_bypointer\n        offset: 40\n        size: 4\n        arg_index: 2\n"
    "        addrmode: slm\n        addrspace: local\n        access_type: readwrite\n"
    "      - arg_type: arg_bypointer\n        offset: 44\n        size: 4\n        arg_index: 3\n"
    "        addrmode: slm\n        addrspace: local\n        access_type: readwrite\n        slm_alignment: 32\n"
    "      - arg_type: private_base_stateless\n        offset: 64\n        size: 8\n"
    "    per_thread_payload_arguments:\n"
    "      - arg_type: local_id\n        offset: 0\n        size: 192\n"
    "    binding_table_indices:\n"
    "      - bti_value: 1\n        arg_index: 0\n"
    "    per_thread_memory_buffers:\n"
    "      - type: global\n        usage: private_space\n        size: 8\n        is_simt_thread: true\n";
/* clang-format on */

typedef struct Sample {
    Elf64_Ehdr header;
    Elf64_Shdr sections[SAMPLE_SECTIONS];
    char names[256];
    uint8_t code[128];
    struct {
        Elf64_Nhdr header;
        char owner[8];
        uint32_t value;
    } note;
    uint64_t constants[2];
    Elf64_Sym symbols[2];
    Elf64_Rel code_relocations[2], data_relocation;
    char ze_info[sizeof sample_ze_info + 128];
} Sample;

static inline uint32_t sample_add_name(Sample *sample, const char *name)
{
    Elf64_Xword *end = &sample->sections[SAMPLE_NAMES].sh_size, start = *end;
    memcpy(sample->names + start, name, strlen(name) + 1);
    *end += strlen(name) + 1;
    return (uint32_t)start;
}

static inline void sample_describe(Sample *sample, int index, const char *name, uint32_t type,
                                   const void *data, size_t bytes)
{
    Elf64_Shdr *section = &sample->sections[index];
    section->sh_name = sample_add_name(sample, name);
    section->sh_type = type;
    section->sh_offset = (size_t)((const char *)data - (const char *)sample);
    section->sh_size += bytes;
    section->sh_entsize = type == SHT_SYMTAB ? sizeof(Elf64_Sym) : type == SHT_REL ? sizeof(Elf64_Rel) : 0;
    section->sh_link = type == SHT_SYMTAB ? SAMPLE_NAMES : type == SHT_REL ? SAMPLE_SYMBOLS : 0;
}

/* The struct's bytes are the binary. Its symbol is the second constant, which the first points 4 bytes past.
 */
static inline void sample_init(Sample *sample)
{
    memset(sample, 0, sizeof *sample);
    sample->header = (Elf64_Ehdr){.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                                  .e_type = ET_REL,
                                  .e_machine = 205,
                                  .e_version = EV_CURRENT,
                                  .e_ehsize = sizeof(Elf64_Ehdr),
                                  .e_shoff = sizeof(Elf64_Ehdr),
                                  .e_shentsize = sizeof(Elf64_Shdr),
                                  .e_shnum = SAMPLE_SECTIONS,
                                  .e_shstrndx = SAMPLE_NAMES};
    memcpy(sample->ze_info, sample_ze_info, sizeof sample_ze_info);
    sample->note.header = (Elf64_Nhdr){8, 4, 2};
    memcpy(sample->note.owner, "IntelGT", 8);
    sample->note.value = 0xC08;
    sample->constants[0] = 4;
    sample_add_name(sample, "");
    sample->symbols[1] = (Elf64_Sym){.st_name = sample_add_name(sample, "table"),
                                     .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                                     .st_shndx = SAMPLE_CONSTANTS,
                                     .st_value = 8,
                                     .st_size = 8};
    sample->code_relocations[0] = (Elf64_Rel){12, ELF64_R_INFO(1, 2)};
    sample->code_relocations[1] = (Elf64_Rel){28, ELF64_R_INFO(1, 3)};
    sample->data_relocation = (Elf64_Rel){0, ELF64_R_INFO(1, 1)};
    sample_describe(sample, SAMPLE_NAMES, ".strtab", SHT_STRTAB, sample->names, 0);
    sample_describe(sample, SAMPLE_CODE, ".text.k", SHT_PROGBITS, sample->code, sizeof sample->code);
    sample_describe(sample, SAMPLE_ZE_INFO, ".ze_info", 0xFF000011, sample->ze_info, strlen(sample->ze_info));
    sample_describe(sample, SAMPLE_NOTE, ".note.intelgt.compat", SHT_NOTE, &sample->note,
                    sizeof sample->note);
    sample_describe(sample, SAMPLE_CONSTANTS, ".data.const", SHT_PROGBITS, sample->constants, 16);
    sample_describe(sample, SAMPLE_ZEROS, ".bss.global", SHT_NOBITS, sample, 40);
    sample_describe(sample, SAMPLE_SYMBOLS, ".symtab", SHT_SYMTAB, sample->symbols, sizeof sample->symbols);
    sample_describe(sample, SAMPLE_CODE_RELOCATIONS, ".rel.text.k", SHT_REL, sample->code_relocations, 32);
    sample_describe(sample, SAMPLE_DATA_RELOCATIONS, ".rel.data.const", SHT_REL, &sample->data_relocation,
                    16);
    sample->sections[SAMPLE_CODE_RELOCATIONS].sh_info = SAMPLE_CODE;
    sample->sections[SAMPLE_DATA_RELOCATIONS].sh_info = SAMPLE_CONSTANTS;
}

#endif
