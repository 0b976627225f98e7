/* A quick hash, for tables and for the names of kernels. */
#ifndef XEJIT_IR_HASH_H
#define XEJIT_IR_HASH_H

#include <stdint.h>
#include <string.h>

static inline uint64_t mix_bytes(uint64_t hash, const void *bytes, size_t count)
{
    for (size_t at = 0; at < count; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, count - at < sizeof word ? count - at : sizeof word);
        hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 29;
    }
    return hash;
}

#endif
