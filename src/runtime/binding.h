/* The caller's memory for one run: where each argument lies, and whether the operation can take it. */
#ifndef XEJIT_RUNTIME_BINDING_H
#define XEJIT_RUNTIME_BINDING_H

#include "runtime/op.h"

/* Where an argument starts. */
typedef struct Location {
    cl_mem root;  /* the buffer that it is a part of; NULL where it has an address, as USM does */
    size_t start; /* the offset in that buffer, or the address */
    size_t phase; /* its device address modulo FULL_ALIGNMENT */
    size_t buffer_bytes;
} Location;

/* It starts zeroed. */
typedef struct Binding {
    const xejit_memory *memories[ARG_COUNT]; /* NULL where none was given */
    uint8_t misalignments[ARG_COUNT];
    Location locations[ARG_COUNT]; /* of the operation's tensors, in their order */
} Binding;

/* Refuses memory that is missing, unused, misaligned or too small, and outputs that overlap other tensors. */
xejit_status bind_tensors(Binding *binding, const xejit_op *op, const xejit_memory *memories, size_t count);
/* Checks the caller's scratch likewise, or unbinds it where it cannot serve the sequence. */
xejit_status bind_given_scratch(Binding *binding, const xejit_op *op, const Sequence *sequence);

#endif
