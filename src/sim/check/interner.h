/* Gives each distinct string of bytes a small number, counting from 0. */
#ifndef XEJIT_SIM_CHECK_INTERNER_H
#define XEJIT_SIM_CHECK_INTERNER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct SimInterned {
    size_t at;
    uint32_t bytes, hash;
    uint32_t value; /* the caller's; 0 at first */
} SimInterned;

/* Zero is an empty one. */
typedef struct SimInterner {
    SimInterned *items;
    uint32_t count;
    uint32_t *slots; /* an item's number plus one */
    uint32_t slot_count;
    uint8_t *store;
    size_t stored, store_capacity;
} SimInterner;

#define SIM_NOT_INTERNED UINT32_MAX

/* `bytes` is a multiple of 4. SIM_NOT_INTERNED means no memory. */
uint32_t sim_intern(SimInterner *interner, const void *key, uint32_t bytes);
void sim_interner_free(SimInterner *interner);

/* Valid until the next sim_intern. */
static inline const void *sim_interned(const SimInterner *interner, uint32_t number)
{
    return interner->store + interner->items[number].at;
}

#endif
