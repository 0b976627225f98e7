/* The 8-byte form of an instruction, which indexes tables of common field values. */
#ifndef XEJIT_SIM_ISA_COMPACTION_H
#define XEJIT_SIM_ISA_COMPACTION_H

#include "sim/isa/instruction.h"

/* An instruction's 128 bits. */
typedef struct NativeBits {
    uint64_t word[2];
} NativeBits;

/* No field crosses bit 64. */
static inline uint32_t native_field(const NativeBits *bits, unsigned low, unsigned count)
{
    return (uint32_t)(bits->word[low / 64] >> low % 64 & ((UINT64_C(1) << count) - 1));
}

typedef struct CompactionTables {
    const uint64_t *control, *types, *subregisters, *src0, *src1;
    const uint64_t *ternary_control, *ternary_sources, *ternary_subregisters;
    const uint64_t *dpas_control, *dpas_sources;
} CompactionTables;

extern const CompactionTables sim_xehpc_compaction, sim_xe2_compaction, sim_xehpg_compaction;

/* False if instructions of this form have no compacted encoding. */
bool sim_expand_compacted(SimHw hw, SimForm form, uint64_t compacted, NativeBits *native);

#endif
