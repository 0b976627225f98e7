/* An access whose coordinates are ranges or uniform, under a uniform mask. */
#ifndef XEJIT_PLANNER_LOWER_RECTANGLE_H
#define XEJIT_PLANNER_LOWER_RECTANGLE_H

#include "planner/kernel/access.h"

typedef struct Rectangle {
    int slot;
    Site site;
    bool is_transposed; /* the site's rows are the value's columns */
    Guards guards;      /* where one fails, no element exists */
} Rectangle;

/* The bytes that a scattered message gives each element. */
static inline int lane_bytes(Type type)
{
    return max_int(type_bytes(type), 4);
}

/* The slot's elements as they lie in a message's registers. A block packs them. */
static inline Operand as_payloads(const Generator *gen, int slot, Operand registers, bool by_blocks)
{
    Type type = type_of(gen, slot);
    return with_stride(with_type(registers, type), by_blocks ? 1 : lane_bytes(type) / type_bytes(type));
}

/* ---- Moving a rectangle as runs of elements, by 1D blocks or scattered lanes. The registers hold it row by
 * row, and the slot's key says which messages it takes. ---- */

/* ACCESS_BLOCK, ACCESS_BLOCK_OR_LANES or ACCESS_LANES. */
AccessKind best_kind_of_run(Generator *gen, const Rectangle *rectangle);

typedef struct SentRuns {
    Operand payloads;
    Guards takes_blocks; /* for ACCESS_BLOCK_OR_LANES */
} SentRuns;

SentRuns send_runs(Generator *gen, const Rectangle *rectangle);
/* Waits for the elements, and converts them to `type`. Those outside the tensor are zero. */
Operand receive_runs(Generator *gen, const Rectangle *rectangle, const SentRuns *sent, Type type);
/* Floats are rounded to the slot's type, and integers keep their low bits. */
void store_runs(Generator *gen, const Rectangle *rectangle, Operand data);

#endif
