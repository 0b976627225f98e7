/* Arrays that grow, and the small arithmetic that the model does everywhere. */
#ifndef XEJIT_SIM_TIMING_VECTOR_H
#define XEJIT_SIM_TIMING_VECTOR_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define VECTOR(Type)              \
    struct {                      \
        Type *items;              \
        uint32_t count, capacity; \
    }

/* Makes room for `extra` more items. False means no memory. */
#define vector_reserve(vector, extra)                                                     \
    ((vector).count + (extra) <= (vector).capacity ||                                     \
     vector_grow(&(vector).items, &(vector).capacity, (uint64_t)(vector).count + (extra), \
                 sizeof *(vector).items))

static inline bool vector_grow(void *items_address, uint32_t *capacity, uint64_t count, size_t item_bytes)
{
    void *items;
    uint64_t room = 2 * count + 256;
    memcpy(&items, items_address, sizeof items);
    items = room <= UINT32_MAX ? realloc(items, room * item_bytes) : NULL;
    if (!items)
        return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = (uint32_t)room;
    return true;
}

/* fmax and fmin are calls, as they must handle NaN. */
static inline double larger(double a, double b)
{
    return a > b ? a : b;
}

static inline double smaller(double a, double b)
{
    return a < b ? a : b;
}

#endif
