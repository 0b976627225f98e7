#include "sim/zebin/zebin.h"

#include "sim/zebin/container.h"

#include <stdlib.h>
#include <string.h>

enum { DATA_ALIGNMENT = 128, MAX_DATA_BYTES = 1 << 28, MAX_KERNELS = 4096 };

static const char code_prefix[] = ".text.";
/* Holds the functions that kernels call; no kernel itself. */
static const char function_holder[] = "Intel_Symbol_Table_Void_Program";

/* Lays the sections of roles `first` to `last` end to end, as one allocation. */
static bool load_data(Zebin *zebin, const Container *container, SectionRole first, SectionRole last,
                      SimAllocation *allocation, ZebinLog *log)
{
    size_t bytes = 0;
    for (SectionRole role = first; role <= last; role++) {
        const Section *section = container->unique[role];
        if (section && section->bytes > MAX_DATA_BYTES)
            return zebin_refuse(log, "%s has %zu bytes; the limit is %d", section->name, section->bytes,
                                MAX_DATA_BYTES);
        bytes += section ? section->bytes : 0;
    }
    if (!bytes)
        return true;
    uint8_t *at =
        zebin_allocate(&zebin->pool, (bytes + DATA_ALIGNMENT - 1) / DATA_ALIGNMENT * DATA_ALIGNMENT, log);
    if (!at)
        return false;
    *allocation = (SimAllocation){(uintptr_t)at, bytes};
    for (SectionRole role = first; role <= last; role++) {
        Section *section = container->unique[role];
        if (!section)
            continue;
        if (section->data)
            memcpy(at, section->data, section->bytes);
        section->loaded = at;
        at += section->bytes;
    }
    return true;
}

static Section *find_code(const Container *container, const char *kernel)
{
    for (size_t i = 0; i < container->section_count; i++) {
        Section *section = &container->sections[i];
        if (section->role == SECTION_CODE && !strcmp(section->name + strlen(code_prefix), kernel))
            return section;
    }
    return NULL;
}

static const ZeKernelArgInfo *find_arg_info(const ZeInfo *info, const char *kernel)
{
    const ZeKernelArgInfo *all = info->kernels_misc_info.items;
    for (size_t i = 0; i < info->kernels_misc_info.count; i++)
        if (!strcmp(all[i].name, kernel))
            return &all[i];
    return NULL;
}

static bool load_kernel(Zebin *zebin, const Container *container, const ZeInfo *info,
                        const ZeKernel *declared, ZebinLog *log)
{
    if (!declared->name)
        return zebin_refuse(log, "a kernel in .ze_info has no name");
    if (!strcmp(declared->name, function_holder))
        return true;
    Section *code = find_code(container, declared->name);
    if (!code || !code->bytes)
        return zebin_refuse(log, "kernel %.80s has no code in a section %s%.80s", declared->name, code_prefix,
                            declared->name);
    if (code->loaded)
        return zebin_refuse(log, "kernel %.80s is declared twice", declared->name);
    code->loaded = zebin_allocate(&zebin->pool, code->bytes, log);
    if (!code->loaded)
        return false;
    ZebinKernel *kernel = &zebin->kernels[zebin->kernel_count++];
    kernel->declared = declared;
    kernel->info.code = memcpy(code->loaded, code->data, code->bytes);
    kernel->info.code_bytes = code->bytes;
    return zebin_declare_kernel(zebin, kernel, find_arg_info(info, declared->name),
                                container->unique[SECTION_SPIRV], log);
}

static bool link_kernels(Zebin *zebin, const Container *container, ZebinLog *log)
{
    bool *calls_out = zebin_allocate(&zebin->pool, container->section_count, log);
    if (!calls_out || !container_link(container, calls_out, log))
        return false;
    for (size_t i = 0; i < zebin->kernel_count; i++)
        if (calls_out[find_code(container, zebin->kernels[i].info.name) - container->sections])
            zebin->kernels[i].unsupported = "calls to external functions";
    return true;
}

static bool load(Zebin *zebin, const uint8_t *bytes, size_t size, ZebinLog *log)
{
    Container container;
    if (!container_open(&container, bytes, size, zebin->gpu, &zebin->pool, log))
        return false;
    zebin->has_ir = container.unique[SECTION_SPIRV] != NULL;
    const Section *text = container.unique[SECTION_ZE_INFO];
    ZeInfo info;
    if (!zeinfo_read((const char *)text->data, text->bytes, &info, &zebin->pool, log) ||
        !load_data(zebin, &container, SECTION_CONSTANTS, SECTION_STRINGS, &zebin->constants, log) ||
        !load_data(zebin, &container, SECTION_GLOBALS, SECTION_GLOBAL_ZEROS, &zebin->globals, log))
        return false;
    if (info.kernels.count > MAX_KERNELS)
        return zebin_refuse(log, "%zu kernels; the limit is %d", info.kernels.count, MAX_KERNELS);
    zebin->kernels = zebin_allocate(&zebin->pool, info.kernels.count * sizeof *zebin->kernels, log);
    if (!zebin->kernels)
        return false;
    const ZeKernel *declared = info.kernels.items;
    for (size_t i = 0; i < info.kernels.count; i++)
        if (!load_kernel(zebin, &container, &info, &declared[i], log))
            return false;
    return link_kernels(zebin, &container, log);
}

bool zebin_load(Zebin *zebin, const uint8_t *bytes, size_t size, const SimProduct *gpu, ZebinLog *log)
{
    *zebin = (Zebin){.gpu = gpu};
    log->text[0] = 0;
    if (load(zebin, bytes, size, log))
        return true;
    zebin_free(zebin);
    return false;
}

void zebin_free(Zebin *zebin)
{
    zebin_pool_free(&zebin->pool);
    *zebin = (Zebin){0};
}
