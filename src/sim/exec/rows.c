#include "sim/exec/rows.h"

#include <string.h>

/* Every host has vectors of this size. */
typedef uint8_t Bytes __attribute__((vector_size(16)));
typedef uint16_t Words __attribute__((vector_size(16)));
typedef uint32_t Dwords __attribute__((vector_size(16)));

typedef struct Zipped {
    Bytes low, high;
} Zipped;

static inline Bytes load(const uint8_t *from)
{
    Bytes value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline void store(uint8_t *to, size_t distance, Zipped pair)
{
    memcpy(to, &pair.low, sizeof pair.low);
    memcpy(to + distance, &pair.high, sizeof pair.high);
}

static inline Zipped zip_bytes(Bytes a, Bytes b)
{
    return (Zipped){
        __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
        __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31)};
}

static inline Zipped zip_words(Bytes a, Bytes b)
{
    return (Zipped){(Bytes)__builtin_shufflevector((Words)a, (Words)b, 0, 8, 1, 9, 2, 10, 3, 11),
                    (Bytes)__builtin_shufflevector((Words)a, (Words)b, 4, 12, 5, 13, 6, 14, 7, 15)};
}

static inline Zipped zip_dwords(Bytes a, Bytes b)
{
    return (Zipped){(Bytes)__builtin_shufflevector((Dwords)a, (Dwords)b, 0, 4, 1, 5),
                    (Bytes)__builtin_shufflevector((Dwords)a, (Dwords)b, 2, 6, 3, 7)};
}

static inline void copy_rows(uint8_t *to, size_t to_pitch, const uint8_t *from, size_t from_pitch,
                             size_t rows, size_t bytes)
{
    for (size_t row = 0; row < rows; row++)
        memcpy(to + row * to_pitch, from + row * from_pitch, bytes);
}

void sim_copy_rows(uint8_t *to, size_t to_pitch, const uint8_t *from, size_t from_pitch, size_t rows,
                   size_t bytes)
{
    switch (bytes) { /* a constant size needs no call */
    case 64: copy_rows(to, to_pitch, from, from_pitch, rows, 64); break;
    case 32: copy_rows(to, to_pitch, from, from_pitch, rows, 32); break;
    case 16: copy_rows(to, to_pitch, from, from_pitch, rows, 16); break;
    default: copy_rows(to, to_pitch, from, from_pitch, rows, bytes); break;
    }
}

static void interleave_sixteen(uint8_t *to, const uint8_t *from, size_t pitch, size_t element_bytes)
{
    if (element_bytes == 2) {
        store(to, 16, zip_words(load(from), load(from + pitch)));
        store(to + 32, 16, zip_words(load(from + 16), load(from + pitch + 16)));
        return;
    }
    Zipped upper = zip_bytes(load(from), load(from + pitch)),
           lower = zip_bytes(load(from + 2 * pitch), load(from + 3 * pitch));
    store(to, 16, zip_words(upper.low, lower.low));
    store(to + 32, 16, zip_words(upper.high, lower.high));
}

void sim_interleave_rows(uint8_t *to, size_t to_pitch, const uint8_t *from, size_t from_pitch, size_t rows,
                         size_t columns, size_t element_bytes)
{
    size_t joined = element_bytes == 2 ? 2 : 4;
    for (size_t row = 0; row < rows; row += joined, to += joined * to_pitch, from += joined * from_pitch) {
        if (columns == 16)
            interleave_sixteen(to, from, from_pitch, element_bytes);
        else
            for (size_t column = 0; column < columns; column++)
                copy_rows(to + 4 * column, element_bytes, from + column * element_bytes, from_pitch, joined,
                          element_bytes);
    }
}

void sim_transpose_rows(uint8_t *to, size_t to_pitch, const uint8_t *from, size_t from_pitch, size_t rows,
                        size_t columns, size_t element_bytes)
{
    if (element_bytes != 4 || rows % 4 || columns % 4) {
        for (size_t column = 0; column < columns; column++)
            copy_rows(to + column * to_pitch, element_bytes, from + column * element_bytes, from_pitch, rows,
                      element_bytes);
        return;
    }
    for (size_t row = 0; row < rows; row += 4) {
        for (size_t column = 0; column < columns; column += 4) {
            const uint8_t *square = from + row * from_pitch + 4 * column;
            Zipped even = zip_dwords(load(square), load(square + 2 * from_pitch));
            Zipped odd = zip_dwords(load(square + from_pitch), load(square + 3 * from_pitch));
            store(to + column * to_pitch + 4 * row, to_pitch, zip_dwords(even.low, odd.low));
            store(to + (column + 2) * to_pitch + 4 * row, to_pitch, zip_dwords(even.high, odd.high));
        }
    }
}
