/* A random kernel while it is being written. No two draws share one C expression, whose order is open. */
#ifndef BENCH_FUSED_RANDOM_DRAFT_H
#define BENCH_FUSED_RANDOM_DRAFT_H

#include "data.h"
#include "ir/graph.h"
#include "xejit/fused.h"

enum { MAX_OUTPUTS = 8 };

/* An expression in the text form. */
typedef struct Phrase {
    const char *text;
    xejit_type type;
    Dims dims;     /* it varies along no others */
    bool is_rough; /* rounding may move it, so a comparison or a cast of it may be undecided */
    bool is_used;
} Phrase;

typedef struct DraftTensor {
    xejit_type type;
    int rank;
    int64_t sizes[XEJIT_MAX_RANK];
    bool fits_space; /* it may be taken at the point itself, and then has `dims` */
    Dims dims;
    bool overlaps; /* so it is never stored to */
} DraftTensor;

typedef struct Draft {
    Job *job;
    uint64_t state;
    Text declarations, steps, words;
    int rank;
    Dims reduced;
    int64_t sizes[MAX_DIMS], points;
    bool is_plain; /* its tensors are dense and aligned, as most real ones are */
    DraftTensor tensors[XEJIT_MAX_FUSED_TENSORS];
    int tensor_count, scalar_count;
    Phrase values[XEJIT_MAX_FUSED_STEPS];
    int value_count;
} Draft;

static inline int draw_below(Draft *draft, int64_t limit)
{
    draft->state = bench_hash(draft->state);
    return (int)(draft->state % (uint64_t)limit);
}

static inline bool one_in(Draft *draft, int odds)
{
    return draw_below(draft, odds) == 0;
}

/* One of the integers listed. */
#define DRAW_OF(draft, ...) \
    ((const int[]){__VA_ARGS__})[draw_below(draft, sizeof((const int[]){__VA_ARGS__}) / sizeof(int))]

static inline Dims all_dims(const Draft *draft)
{
    return (Dims)((1 << draft->rank) - 1);
}

const char *draft_text(Draft *draft, const char *format, ...) PRINTF_LIKE(2);

/* ---- random_kernel.c ---- */

/* An earlier value where there is one, or else something new. */
Phrase draw_operand(Draft *draft, xejit_type type, bool prefers_exact);

/* ---- random_access.c ---- */

/* One that loads as `type`, or any if that is NONE. */
xejit_type draw_element_type(Draft *draft, xejit_type type);
bool has_room_for_input(const Draft *draft);
/* These two need room for an input. */
Phrase draw_point_load(Draft *draft, xejit_type type);
Phrase draw_load(Draft *draft, xejit_type type);
/* There is always room for MAX_OUTPUTS of them. */
void draw_store(Draft *draft, Phrase value);

#endif
