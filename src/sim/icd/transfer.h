/* Copies and fills, for buffers and USM alike. */
#ifndef XEJIT_SIM_ICD_TRANSFER_H
#define XEJIT_SIM_ICD_TRANSFER_H

#include "sim/icd/objects.h"

typedef struct Place {
    cl_mem owner; /* kept alive until the command has run; NULL for the application's memory */
    uint8_t *data;
    size_t row_pitch, slice_pitch;
} Place;

/* Whether `bytes` from `offset` lie within `memory`. */
bool memory_holds(cl_mem memory, size_t offset, size_t bytes);
cl_int submit_copy(Submission submission, Place to, Place from, size_t bytes);
cl_int submit_fill(Submission submission, Place to, size_t bytes, const void *pattern, size_t pattern_bytes);

#endif
