#include "sim/isa/compaction.h"

/* A value that is spread over runs of bits, its lowest bits first. */
typedef struct Spread {
    struct {
        uint8_t low, count;
    } run[10];
} Spread;

/* Where an index lies in the compacted form, and where its table's entry goes in the native one. */
typedef struct IndexField {
    Spread index, entry;
} IndexField;

typedef struct CompactLayout {
    uint8_t swsb_bits, dst_register;
    IndexField control, types, subregisters, src0, src1;
    IndexField ternary_control, ternary_sources, ternary_subregisters;
} CompactLayout;

// clang-format off
#define TYPES_ENTRY {{{35, 9}, {46, 5}, {66, 1}, {88, 4}, {98, 1}}}
#define TERNARY_SOURCES_ENTRY {{{35, 1}, {43, 5}, {64, 3}, {83, 5}, {91, 1}, {96, 3}, {112, 3}}}
#define TERNARY_SUBREGISTERS_ENTRY {{{51, 5}, {67, 5}, {99, 5}, {115, 5}}}

static const CompactLayout wide_layout = {
    .swsb_bits = 10, .dst_register = 32,
    .control              = {{{{18, 5}}},          {{{18, 11}, {31, 2}, {34, 1}, {92, 4}}}},
    .types                = {{{{26, 3}, {30, 2}}}, TYPES_ENTRY},
    .subregisters         = {{{{48, 4}}},          {{{33, 1}, {51, 5}, {67, 5}, {87, 1}}}},
    .src0                 = {{{{23, 3}}},          {{{44, 2}, {64, 2}, {80, 7}}}},
    .src1                 = {{{{52, 4}}},          {{{96, 2}, {99, 5}, {112, 7}, {120, 2}}}},
    .ternary_control      = {{{{18, 4}}},          {{{18, 11}, {31, 2}, {34, 1}, {36, 7}, {48, 3}, {80, 3}, {88, 3}, {92, 4}}}},
    .ternary_sources      = {{{{22, 4}}},          TERNARY_SOURCES_ENTRY},
    .ternary_subregisters = {{{{26, 3}, {30, 2}}}, TERNARY_SUBREGISTERS_ENTRY},
};

static const CompactLayout xehpg_layout = {
    .swsb_bits = 8, .dst_register = 16,
    .control              = {{{{24, 5}}}, {{{16, 13}, {31, 4}, {92, 4}}}},
    .types                = {{{{30, 5}}}, TYPES_ENTRY},
    .subregisters         = {{{{35, 5}}}, {{{51, 5}, {67, 5}, {99, 5}}}},
    .src0                 = {{{{48, 4}}}, {{{44, 2}, {64, 2}, {80, 8}}}},
    .src1                 = {{{{52, 4}}}, {{{96, 2}, {112, 10}}}},
    .ternary_control      = {{{{24, 5}}}, {{{16, 13}, {31, 4}, {36, 7}, {48, 3}, {80, 3}, {88, 3}, {92, 4}}}},
    .ternary_sources      = {{{{30, 5}}}, TERNARY_SOURCES_ENTRY},
    .ternary_subregisters = {{{{35, 5}}}, TERNARY_SUBREGISTERS_ENTRY},
};
// clang-format on

static const struct {
    const CompactLayout *layout;
    const CompactionTables *tables;
} generations[] = {
    [SIM_XEHPC] = {&wide_layout, &sim_xehpc_compaction},
    [SIM_XE2] = {&wide_layout, &sim_xe2_compaction},
    [SIM_XE3] = {&wide_layout, &sim_xe2_compaction},
    [SIM_XEHPG] = {&xehpg_layout, &sim_xehpg_compaction},
};

static uint64_t low_bits(uint64_t value, unsigned count)
{
    return value & ((UINT64_C(1) << count) - 1);
}

static void deposit(NativeBits *native, unsigned low, unsigned count, uint64_t value)
{
    native->word[low / 64] |= low_bits(value, count) << low % 64;
}

static void look_up(NativeBits *native, uint64_t compacted, const IndexField *field, const uint64_t *table)
{
    uint64_t index = 0;
    for (unsigned i = 0, at = 0; field->index.run[i].count; at += field->index.run[i++].count)
        index |= low_bits(compacted >> field->index.run[i].low, field->index.run[i].count) << at;
    uint64_t entry = table[index];
    for (unsigned i = 0; field->entry.run[i].count; entry >>= field->entry.run[i++].count)
        deposit(native, field->entry.run[i].low, field->entry.run[i].count, entry);
}

/* Twelve bits hold an integer's low end or a float's high end. */
static uint32_t expand_immediate(uint32_t value, uint32_t type_code)
{
    uint32_t extended = (value ^ 0x800) - 0x800;
    switch (type_code) {
    case 1: return value * 0x10001;
    case 5: return (extended & 0xFFFF) * 0x10001;
    case 6: return extended;
    case 9: return (value << 4) * 0x10001;
    case 10: return value << 20;
    default: return value;
    }
}

bool sim_expand_compacted(SimHw hw, SimForm form, uint64_t compacted, NativeBits *native)
{
    const CompactLayout *layout = generations[hw].layout;
    const CompactionTables *tables = generations[hw].tables;
    *native = (NativeBits){{low_bits(compacted, 7), 0}};
    deposit(native, 8, layout->swsb_bits, compacted >> 8);
    deposit(native, 56, 8, compacted >> layout->dst_register);
    deposit(native, 72, 8, compacted >> 40);
    if (form == SIM_FORM_TERNARY || form == SIM_FORM_DPAS) {
        bool dpas = form == SIM_FORM_DPAS;
        look_up(native, compacted, &layout->ternary_control,
                dpas ? tables->dpas_control : tables->ternary_control);
        look_up(native, compacted, &layout->ternary_sources,
                dpas ? tables->dpas_sources : tables->ternary_sources);
        look_up(native, compacted, &layout->ternary_subregisters, tables->ternary_subregisters);
        deposit(native, 104, 8, compacted >> 56);
        deposit(native, 120, 8, compacted >> 48);
        return true;
    }
    if (form != SIM_FORM_UNARY && form != SIM_FORM_BINARY && form != SIM_FORM_SYNC)
        return false;
    look_up(native, compacted, &layout->control, tables->control);
    look_up(native, compacted, &layout->types, tables->types);
    look_up(native, compacted, &layout->subregisters, tables->subregisters);
    look_up(native, compacted, &layout->src0, tables->src0);
    bool binary = form == SIM_FORM_BINARY;
    if (native_field(native, binary ? 47 : 46, 1)) {
        uint32_t immediate =
            expand_immediate((uint32_t)(compacted >> 52), native_field(native, binary ? 88 : 40, 4));
        native->word[1] = low_bits(native->word[1], 32) | (uint64_t)immediate << 32;
    } else {
        look_up(native, compacted, &layout->src1, tables->src1);
        deposit(native, 104, 8, compacted >> 56);
    }
    return true;
}
