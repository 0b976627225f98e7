/* One launch, in two halves: the key that decides the kernel's code, and the numbers passed to it. */
#ifndef XEJIT_PLANNER_PROBLEM_H
#define XEJIT_PLANNER_PROBLEM_H

#include <string.h>

#include "ir/graph.h"
#include "planner/descriptor.h"

/* Every tensor has six axes here; those that it lacks have extent 1. */
enum { AXES = 6 };
enum { AXIS_BATCH, AXIS_GROUP, AXIS_CHANNEL, AXIS_DEPTH, AXIS_HEIGHT, AXIS_WIDTH }; /* activations */
enum { WEIGHTS_GROUP, WEIGHTS_OC, WEIGHTS_IC };                                     /* then the same three */
enum { AXIS_ROW = 4, AXIS_COLUMN };                                                 /* matrices */

/* Beside the post-ops: a bias, three scales, the output's zero points, up to 18 items that correct for the
 * inputs', and an estimate. */
enum { MAX_EPILOGUE_ITEMS = XEJIT_MAX_POST_OPS + 24 };

/* A kernel's tensors. It reads A and B and writes C; epilogue item i reads SLOT_EPILOGUE + i. */
enum { SLOT_A, SLOT_B, SLOT_C, SLOT_EXTRA, SLOT_EPILOGUE = 10, SLOTS = SLOT_EPILOGUE + MAX_EPILOGUE_ITEMS };

/* A block adds (coordinate / divisor) * stride to the offset along its axis. */
typedef struct Block {
    int64_t axis, divisor, stride;
} Block;

typedef struct Memory {
    xejit_type type; /* NONE in an unused slot */
    xejit_arg arg;
    int64_t offset;    /* bytes from the argument's start */
    int64_t alignment; /* of that address */
    /* What may be touched. It can exceed the problem's size: an input's padding then holds zeros. */
    int64_t extents[AXES];
    int64_t strides[AXES]; /* in elements; 0 where the extent is 1, or the tensor broadcasts */
    int64_t block_count;
    Block blocks[XEJIT_MAX_BLOCKS];
    /* Scratch in dpas's order: its AccessKind, else 0, and the axes of its rows and columns. Along those, the
     * strides place only the first element of a unit. */
    uint8_t packing, packed_axes[2];
} Memory;

typedef enum ItemKind {
    ITEM_ELTWISE,
    ITEM_BINARY,
    ITEM_SUM,
    ITEM_FACTOR,  /* its operand multiplies that of the next binary item */
    ITEM_ESTIMATE /* its operand is the same sums in f32, which tell how often those in s32 have wrapped */
} ItemKind;

enum { MAX_FACTORS = 2 };

typedef struct EpilogueItem {
    uint8_t kind, function;
    uint8_t is_scaled; /* an eltwise item's result, or another's operand */
    uint8_t
        is_exact; /* it works in integers. Such items come first, and factors and estimates are always so. */
    uint8_t variant; /* from eltwise_variant; for an exact pow, the exponent */
} EpilogueItem;

/* Exact items clamp their constants and products to this. */
static const float LARGEST_WHOLE = 0x1p62F;

typedef struct Slot {
    Memory memory;
    /* An epilogue item's constants, as the bits of floats. A sum keeps its zero point in `beta`. */
    int64_t alpha, beta, scale;
    int64_t whole_alpha, whole_beta, whole_scale; /* the same as integers, for an exact item */
} Slot;

/* Generators read its numbers through `parameter`, so each of those is an int64_t. */
typedef struct Problem {
    int64_t sizes[DIM_COUNT]; /* a dilation of 0 is dense */
    int64_t tap_steps[3];     /* backward data: stride / gcd(stride, tap spacing) */
    int64_t lap_factors[3];   /* the least n for which the spacing over that gcd divides n * tap_step + 1 */
    int64_t constants[4];     /* a generator's own */
    int item_count;
    EpilogueItem items[MAX_EPILOGUE_ITEMS];
    Slot slots[SLOTS];
    int64_t parameters[MAX_PARAMETERS]; /* a tiled graph's, which problem_bytes leaves out */
} Problem;

/* Most of a Problem is unused slots. */
static inline size_t problem_bytes(const Problem *problem)
{
    return offsetof(Problem, slots) + sizeof(Slot) * (size_t)(SLOT_EPILOGUE + problem->item_count);
}

typedef enum AccessKind {
    ACCESS_UNCHOSEN,
    ACCESS_LANES,
    ACCESS_BLOCK,
    ACCESS_2D,
    ACCESS_2D_TRANSPOSED,
    ACCESS_PACKED_A,
    ACCESS_PACKED_B,
    ACCESS_STAGED,
    ACCESS_STAGED_TRANSPOSED,
    ACCESS_BLOCK_OR_LANES, /* each thread picks, by its own address and edges */
    ACCESS_KINDS
} AccessKind;

/* Of a packed tensor: the rows of A or columns of B in a unit, and what its sides are multiples of. */
enum { PACKED_WIDTH = 8, PACKED_PADDING = 32 };

static inline AccessKind packing_of(int slot)
{
    return slot == SLOT_A ? ACCESS_PACKED_A : ACCESS_PACKED_B;
}

/* What the code assumes of a tensor. */
typedef struct SlotKey {
    uint8_t type, access;
    uint8_t broadcast_axes;               /* a bit for each axis whose stride is known to be 0 */
    uint8_t block_axes[XEJIT_MAX_BLOCKS]; /* each plus one */
} SlotKey;

/* Compared and hashed as bytes, so it starts zeroed. */
typedef struct KernelKey {
    Descriptor desc;
    uint8_t wide_offsets; /* some offset may not fit 32 bits */
    uint8_t variant;      /* a generator's own */
    uint16_t item_count;
    EpilogueItem items[MAX_EPILOGUE_ITEMS];
    SlotKey slots[SLOTS];
    uint8_t graph_hash[16];
    const Graph *graph; /* only its hash is compared, and it lasts only until the kernel is built */
} KernelKey;

enum { KEY_BYTES = offsetof(KernelKey, graph_hash) + sizeof(((KernelKey *)0)->graph_hash) };

#endif
