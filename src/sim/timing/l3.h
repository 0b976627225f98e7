/* What L3 holds between launches: ranges of addresses, in order of use. */
#ifndef XEJIT_SIM_TIMING_L3_H
#define XEJIT_SIM_TIMING_L3_H

#include "sim/sim.h"

/* `bytes` lie scattered evenly between `address` and `end`. */
typedef struct Extent {
    uint64_t address, end;
    double bytes;
} Extent;

/* The bytes of all, with those that two share counted once. No three may overlap. */
double distinct_bytes(const Extent *extents, uint32_t count);

/* Passes one launch's extents through L3. Sets `hits` to the bytes of each that are still there when the
 * launch first needs them. */
void l3_visit(SimL3 *l3, double capacity, const Extent *extents, uint32_t count, double *hits);

#endif
