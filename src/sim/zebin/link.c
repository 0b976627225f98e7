/* Relocations. Data lives at its host address; a kernel's code starts at address 0. */
#include "sim/zebin/container.h"

#include <elf.h>
#include <string.h>

enum { RELOCATE_NONE, RELOCATE_64, RELOCATE_LOW_32, RELOCATE_HIGH_32 };

/* With no debugger attached nothing precedes the cross-thread data, and the driver leaves this one alone. */
static const char cross_thread_offset[] = "__INTEL_PATCH_CROSS_THREAD_OFFSET_OFF_R0";
#define UNPATCHED UINT64_MAX

static bool resolve(const Container *container, size_t index, const Section *from, uint64_t *address,
                    bool *calls_out, ZebinLog *log)
{
    const Section *symbols = container->unique[SECTION_SYMBOLS];
    Elf64_Sym symbol;
    if (!symbols || index >= symbols->bytes / sizeof symbol || symbols->link >= container->section_count)
        return zebin_refuse(log, "a relocation in %.80s names symbol %zu, which is missing", from->name,
                            index);
    memcpy(&symbol, symbols->data + index * sizeof symbol, sizeof symbol);
    const char *name = section_string(&container->sections[symbols->link], symbol.st_name);
    if (!name)
        return zebin_refuse(log, "the name of symbol %zu lies outside its table", index);
    *address = UNPATCHED;
    if (symbol.st_shndx == SHN_UNDEF && !strcmp(name, cross_thread_offset))
        return true;
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= container->section_count)
        return zebin_refuse(log, "unresolved symbol %.80s in %.80s", name, from->name);
    const Section *home = &container->sections[symbol.st_shndx];
    *address = symbol.st_value;
    if (home->loaded && home->role != SECTION_CODE)
        *address += (uintptr_t)home->loaded;
    else if (home != from)
        *calls_out = true;
    return true;
}

static bool relocate(const Container *container, const Section *target, const Elf64_Rela *entry,
                     bool *calls_out, ZebinLog *log)
{
    uint64_t type = ELF64_R_TYPE(entry->r_info), address = 0, old = 0;
    if (type == RELOCATE_NONE)
        return true;
    if (type > RELOCATE_HIGH_32)
        return zebin_refuse(log, "unknown relocation type %u in %.80s", (unsigned)type, target->name);
    size_t width = type == RELOCATE_64 ? 8 : 4;
    if (target->bytes < width || entry->r_offset > target->bytes - width)
        return zebin_refuse(log, "a relocation lies outside %.80s", target->name);
    if (!resolve(container, ELF64_R_SYM(entry->r_info), target, &address, calls_out, log))
        return false;
    if (address == UNPATCHED)
        return true;
    address += (uint64_t)entry->r_addend;
    if (type == RELOCATE_HIGH_32)
        address >>= 32;
    /* The driver overwrites an instruction's immediate, but adds to what data holds. */
    if (target->role != SECTION_CODE)
        memcpy(&old, target->loaded + entry->r_offset, width);
    address += old;
    memcpy(target->loaded + entry->r_offset, &address, width);
    return true;
}

bool container_link(const Container *container, bool *calls_out, ZebinLog *log)
{
    for (size_t i = 0; i < container->section_count; i++) {
        const Section *list = &container->sections[i];
        if (list->role != SECTION_RELOCATIONS)
            continue;
        if (list->info >= container->section_count)
            return zebin_refuse(log, "%.80s relocates section %u, which is missing", list->name, list->info);
        const Section *target = &container->sections[list->info];
        size_t step = list->type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
        for (size_t at = 0; target->loaded && at + step <= list->bytes; at += step) {
            Elf64_Rela entry = {0};
            memcpy(&entry, list->data + at, step);
            if (!relocate(container, target, &entry, &calls_out[list->info], log))
                return false;
        }
    }
    return true;
}
