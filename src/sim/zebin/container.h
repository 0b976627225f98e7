/* A zebin's ELF sections, checked for bounds, kind and target. They point into the caller's bytes. */
#ifndef XEJIT_SIM_ZEBIN_CONTAINER_H
#define XEJIT_SIM_ZEBIN_CONTAINER_H

#include "sim/zebin/pool.h"
#include "sim/zebin/product.h"

typedef enum SectionRole {
    SECTION_OTHER,
    SECTION_CODE,
    SECTION_RELOCATIONS,
    SECTION_FIRST_UNIQUE,
    SECTION_ZE_INFO = SECTION_FIRST_UNIQUE,
    SECTION_SYMBOLS,
    SECTION_NOTES,
    SECTION_SPIRV,
    SECTION_CONSTANTS,
    SECTION_CONSTANT_ZEROS,
    SECTION_STRINGS,
    SECTION_GLOBALS,
    SECTION_GLOBAL_ZEROS,
    SECTION_ROLE_COUNT
} SectionRole;

typedef struct Section {
    const char *name;
    SectionRole role;
    uint32_t type, link, info;
    const uint8_t *data; /* NULL for zeros */
    size_t bytes;
    uint8_t *loaded; /* the loader's copy, which relocations patch */
} Section;

typedef struct Container {
    Section *sections;
    size_t section_count;
    Section *unique[SECTION_ROLE_COUNT]; /* NULL where absent */
} Container;

bool container_open(Container *container, const uint8_t *bytes, size_t size, const SimProduct *gpu,
                    ZebinPool *pool, ZebinLog *log);
/* NULL unless a terminated string starts at `offset`. */
const char *section_string(const Section *table, size_t offset);
/* Applies the relocations to the loaded sections. A kernel that refers to code outside its own section gets
 * `calls_out[section]` set. */
bool container_link(const Container *container, bool *calls_out, ZebinLog *log);

#endif
