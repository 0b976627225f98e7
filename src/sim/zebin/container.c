#include "sim/zebin/container.h"

#include "sim/zebin/zeinfo.h"

#include <elf.h>
#include <string.h>

#define ET_ZEBIN_EXECUTABLE 0xFF12
#define SHT_ZEBIN_SPIRV 0xFF000009u
#define SHT_ZEBIN_ZE_INFO 0xFF000011u
#define SHT_ZEBIN_GTPIN 0xFF000012u
#define SHT_ZEBIN_VISA 0xFF000013u
#define SHT_ZEBIN_MISC 0xFF000014u

enum { NOTE_PRODUCT = 1, NOTE_CORE = 2, NOTE_ZE_INFO_VERSION = 4, NOTE_IP_VERSION = 6, NOTE_COUNT };

/* The first match wins. A name ending in '*' is a prefix. */
static const struct {
    const char *name;
    uint32_t type;
    SectionRole role;
} known_sections[] = {
    {".text.*", SHT_PROGBITS, SECTION_CODE},
    {".text", SHT_PROGBITS, SECTION_OTHER},
    {".data.const", SHT_PROGBITS, SECTION_CONSTANTS},
    {".data.global_const", SHT_PROGBITS, SECTION_CONSTANTS},
    {".data.const.string", SHT_PROGBITS, SECTION_STRINGS},
    {".data.global", SHT_PROGBITS, SECTION_GLOBALS},
    {".debug_*", SHT_PROGBITS, SECTION_OTHER},
    {".bss.const", SHT_NOBITS, SECTION_CONSTANT_ZEROS},
    {".bss.global", SHT_NOBITS, SECTION_GLOBAL_ZEROS},
    {".note.intelgt.compat", SHT_NOTE, SECTION_NOTES},
    {"*", SHT_ZEBIN_ZE_INFO, SECTION_ZE_INFO},
    {"*", SHT_ZEBIN_SPIRV, SECTION_SPIRV},
    {"*", SHT_SYMTAB, SECTION_SYMBOLS},
    {"*", SHT_REL, SECTION_RELOCATIONS},
    {"*", SHT_RELA, SECTION_RELOCATIONS},
    {"*", SHT_NULL, SECTION_OTHER},
    {"*", SHT_STRTAB, SECTION_OTHER},
    {"*", SHT_NOTE, SECTION_OTHER},
    {"*", SHT_NOBITS, SECTION_OTHER},
    {"*", SHT_ZEBIN_GTPIN, SECTION_OTHER},
    {"*", SHT_ZEBIN_VISA, SECTION_OTHER},
    {"*", SHT_ZEBIN_MISC, SECTION_OTHER},
};

const char *section_string(const Section *table, size_t offset)
{
    if (!table->data || offset >= table->bytes || !memchr(table->data + offset, 0, table->bytes - offset))
        return NULL;
    return (const char *)table->data + offset;
}

static bool name_matches(const char *pattern, const char *name)
{
    size_t fixed = strcspn(pattern, "*");
    return !strncmp(pattern, name, fixed) && (pattern[fixed] || !name[fixed]);
}

static bool classify(Container *container, Section *section, ZebinLog *log)
{
    for (size_t i = 0; i < sizeof known_sections / sizeof *known_sections; i++) {
        if (known_sections[i].type != section->type || !name_matches(known_sections[i].name, section->name))
            continue;
        section->role = known_sections[i].role;
        if (section->role < SECTION_FIRST_UNIQUE)
            return true;
        if (container->unique[section->role])
            return zebin_refuse(log, "more than one section like %.80s", section->name);
        container->unique[section->role] = section;
        return true;
    }
    return zebin_refuse(log, "unknown section %.80s of type 0x%x", section->name, section->type);
}

static bool read_header(Elf64_Ehdr *header, const uint8_t *bytes, size_t size, ZebinLog *log)
{
    if (size < sizeof *header || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return zebin_refuse(log, "not a zebin: no ELF header");
    memcpy(header, bytes, sizeof *header);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return zebin_refuse(log, "not a little-endian 64-bit ELF file");
    if (header->e_type != ET_REL && header->e_type != ET_ZEBIN_EXECUTABLE)
        return zebin_refuse(log, "not a zebin: ELF type 0x%x (with ocloc, pass --format zebin)",
                            header->e_type);
    if (header->e_shentsize != sizeof(Elf64_Shdr) || header->e_shoff > size ||
        header->e_shnum > (size - header->e_shoff) / sizeof(Elf64_Shdr))
        return zebin_refuse(log, "the section table lies outside the binary's %zu bytes", size);
    if (header->e_shstrndx == SHN_UNDEF || header->e_shstrndx >= header->e_shnum)
        return zebin_refuse(log, "no table of section names");
    return true;
}

static bool read_section(Section *section, uint32_t *name, const uint8_t *entry, const uint8_t *bytes,
                         size_t size)
{
    Elf64_Shdr header;
    memcpy(&header, entry, sizeof header);
    *name = header.sh_name;
    *section = (Section){
        .type = header.sh_type, .link = header.sh_link, .info = header.sh_info, .bytes = header.sh_size};
    if (header.sh_type == SHT_NOBITS || header.sh_type == SHT_NULL)
        return true;
    if (header.sh_offset > size || header.sh_size > size - header.sh_offset)
        return false;
    section->data = bytes + header.sh_offset;
    return true;
}

static bool read_notes(const Section *notes, uint32_t values[NOTE_COUNT], ZebinLog *log)
{
    static const char owner[] = "IntelGT";
    for (size_t at = 0; notes && at < notes->bytes;) {
        Elf64_Nhdr note;
        if (notes->bytes - at < sizeof note)
            return zebin_refuse(log, "a note overruns %s", notes->name);
        memcpy(&note, notes->data + at, sizeof note);
        size_t name = at + sizeof note, value = name + ((size_t)note.n_namesz + 3) / 4 * 4;
        at = value + ((size_t)note.n_descsz + 3) / 4 * 4;
        if (at > notes->bytes)
            return zebin_refuse(log, "a note overruns %s", notes->name);
        if (note.n_namesz != sizeof owner || memcmp(notes->data + name, owner, sizeof owner) != 0)
            continue;
        if (note.n_type == NOTE_ZE_INFO_VERSION) {
            const char *version = section_string(notes, value);
            if (version && !zeinfo_check_version(version, log))
                return false;
        } else if (note.n_type < NOTE_COUNT && note.n_descsz == sizeof *values) {
            memcpy(&values[note.n_type], notes->data + value, sizeof *values);
        }
    }
    return true;
}

static bool check_target(const Section *notes, const SimProduct *gpu, ZebinLog *log)
{
    uint32_t values[NOTE_COUNT] = {0};
    if (!read_notes(notes, values, log))
        return false;
    uint32_t product = values[NOTE_PRODUCT], core = values[NOTE_CORE], ip = values[NOTE_IP_VERSION];
    if (!product && !core && !ip)
        return zebin_refuse(log, "no note in .note.intelgt.compat names the target GPU");
    if (ip ? !((ip ^ gpu->ip_version) & gpu->family_ip_mask)
           : (!core || core == gpu->core_family) && (!product || product == gpu->product_family))
        return true;
    return zebin_refuse(log,
                        "the binary is for another GPU (product %u, core family 0x%x, IP version %u.%u), and "
                        "the simulator is %s: see XEJIT_SIM_HW",
                        product, core, ip >> 22, ip >> 14 & 0xFF, gpu->key);
}

bool container_open(Container *container, const uint8_t *bytes, size_t size, const SimProduct *gpu,
                    ZebinPool *pool, ZebinLog *log)
{
    Elf64_Ehdr header = {0};
    if (!read_header(&header, bytes, size, log))
        return false;
    *container = (Container){.section_count = header.e_shnum};
    container->sections = zebin_allocate(pool, header.e_shnum * sizeof(Section), log);
    if (!container->sections)
        return false;
    const uint8_t *table = bytes + header.e_shoff;
    Section names;
    uint32_t name;
    if (!read_section(&names, &name, table + header.e_shstrndx * sizeof(Elf64_Shdr), bytes, size))
        return zebin_refuse(log, "the section names lie outside the binary's %zu bytes", size);
    for (size_t i = 0; i < header.e_shnum; i++) {
        Section *section = &container->sections[i];
        if (!read_section(section, &name, table + i * sizeof(Elf64_Shdr), bytes, size))
            return zebin_refuse(log, "section %zu lies outside the binary's %zu bytes", i, size);
        section->name = section_string(&names, name);
        if (!section->name)
            return zebin_refuse(log, "the name of section %zu lies outside the table of names", i);
        if (!classify(container, section, log))
            return false;
    }
    if (!container->unique[SECTION_ZE_INFO])
        return zebin_refuse(log, "no .ze_info section");
    return check_target(container->unique[SECTION_NOTES], gpu, log);
}
