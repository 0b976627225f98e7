#include "sim/check/interner.h"

#include <stdlib.h>
#include <string.h>

static uint32_t hash_words(const uint8_t *key, uint32_t bytes)
{
    uint64_t hash = bytes;
    for (uint32_t at = 0; at < bytes; at += 4) {
        uint32_t word;
        memcpy(&word, key + at, 4);
        hash = ((hash << 5 | hash >> 59) ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    }
    return (uint32_t)(hash >> 32);
}

static uint32_t *find_slot(const SimInterner *interner, const void *key, uint32_t bytes, uint32_t hash)
{
    for (uint32_t probe = hash;; probe++) {
        uint32_t *slot = &interner->slots[probe & (interner->slot_count - 1)];
        if (*slot == 0)
            return slot;
        const SimInterned *item = &interner->items[*slot - 1];
        if (item->hash == hash && item->bytes == bytes && memcmp(interner->store + item->at, key, bytes) == 0)
            return slot;
    }
}

static bool grow_table(SimInterner *interner)
{
    uint32_t slot_count = interner->slot_count ? 2 * interner->slot_count : 256;
    SimInterned *items = realloc(interner->items, slot_count / 2 * sizeof *items);
    if (!items)
        return false;
    interner->items = items;
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    free(interner->slots);
    interner->slots = slots;
    interner->slot_count = slot_count;
    for (uint32_t i = 0; i < interner->count; i++)
        *find_slot(interner, interner->store + items[i].at, items[i].bytes, items[i].hash) = i + 1;
    return true;
}

uint32_t sim_intern(SimInterner *interner, const void *key, uint32_t bytes)
{
    if (interner->count == interner->slot_count / 2 && !grow_table(interner))
        return SIM_NOT_INTERNED;
    uint32_t hash = hash_words(key, bytes);
    uint32_t *slot = find_slot(interner, key, bytes, hash);
    if (*slot)
        return *slot - 1;

    if (interner->stored + bytes >= interner->store_capacity) {
        size_t capacity = 2 * (interner->stored + bytes) + 4096;
        uint8_t *store = realloc(interner->store, capacity);
        if (!store)
            return SIM_NOT_INTERNED;
        interner->store = store;
        interner->store_capacity = capacity;
    }
    memcpy(interner->store + interner->stored, key, bytes);
    interner->items[interner->count] = (SimInterned){.at = interner->stored, .bytes = bytes, .hash = hash};
    interner->stored += bytes;
    *slot = ++interner->count;
    return *slot - 1;
}

void sim_interner_free(SimInterner *interner)
{
    free(interner->items);
    free(interner->slots);
    free(interner->store);
    *interner = (SimInterner){0};
}
