/* The descriptor language: what kind of kernel to build. docs/descriptors.md is its manual. */
#ifndef XEJIT_PLANNER_DESCRIPTOR_H
#define XEJIT_PLANNER_DESCRIPTOR_H

#include "planner/tensor.h"

/* Loop dimensions and the other sizes that `spec` can name. Depth, height and width are neighbours. */
/* clang-format off */
#define DIMS(X)                                                                                   \
    X(B0, "") X(B1, "") X(B2, "") X(B3, "b") X(DD, "dd") X(DH, "dh") X(DW, "dw") X(G, "g")        \
    X(IC, "ic") X(ID, "id") X(IH, "ih") X(IW, "iw") X(K, "k") X(KD, "kd") X(KH, "kh") X(KW, "kw") \
    X(M, "m") X(MB, "mb") X(N, "n") X(OC, "oc") X(OD, "od") X(OH, "oh") X(OW, "ow") X(PD, "pd")   \
    X(PH, "ph") X(PW, "pw") X(SD, "sd") X(SH, "sh") X(SW, "sw") X(SPLIT, "")
/* clang-format on */

#define DIM_ENUMERATOR(name, text) DIM_##name,
typedef enum Dim { DIMS(DIM_ENUMERATOR) DIM_COUNT, DIM_NONE = DIM_COUNT } Dim;

extern const char *const dim_names[DIM_COUNT];

typedef enum Operation {
    OPERATION_CONV,
    OPERATION_MATMUL,
    OPERATION_MAP,
    OPERATION_FUSED /* a tiled graph, which no descriptor can name */
} Operation;
typedef enum Fma { FMA_MAD, FMA_DPAS } Fma;
/* Which of a contraction's operands something applies to. */
typedef enum Operands { OPERANDS_NONE, OPERANDS_A, OPERANDS_B, OPERANDS_BOTH } Operands;

typedef struct TensorFormat {
    Tag tag;
    uint8_t type;
    uint8_t unused; /* in place of padding, which a copy need not keep */
} TensorFormat;

enum { MAX_LOOPS = 4 };

/* Compared and hashed as bytes, so it starts zeroed. 0 in a table by dimension means "not given". */
typedef struct Descriptor {
    uint8_t hw, op, prop, depthwise;
    uint8_t unused; /* in place of padding, which a copy need not keep */
    uint8_t bias, fpmath;
    uint8_t fma, block_2d, staged, stream_k;
    uint8_t prefetch_distance, prefetch_operands;
    uint8_t extensions;
    uint8_t loop_count, loops[MAX_LOOPS];
    uint8_t starts_early; /* no key sets it: scattered loads stand in for 2D ones of a fused window */
    TensorFormat src, wei, dst;
    uint16_t simd, regs;
    uint16_t iter[DIM_COUNT], iter_outer[DIM_COUNT], tg[DIM_COUNT];
    uint16_t multiple[DIM_COUNT];
    uint16_t fixed_plus_one[DIM_COUNT];
} Descriptor;

/* Fills in the keys that the text leaves out, where they have defaults. */
void parse_descriptor(Job *job, const char *text, Descriptor *desc);
void print_descriptor(Text *text, const Descriptor *desc);
void print_descriptor_help(Text *text);
/* As "ic16mb16oc32". */
void print_tile(Text *text, const uint16_t *tile);

static inline int tile_size(const uint16_t *tile, Dim dim)
{
    return dim != DIM_NONE && tile[dim] ? tile[dim] : 1;
}

int tile_product(const uint16_t *tile);

#endif
