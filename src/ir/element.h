/* The types of elements in memory, and of the values that they load as. */
#ifndef XEJIT_IR_ELEMENT_H
#define XEJIT_IR_ELEMENT_H

#include <string.h>

#include "ir/program.h"

enum { ELEMENT_TYPE_COUNT = XEJIT_U64 + 1 };

extern const char *const element_type_names[ELEMENT_TYPE_COUNT];

Type register_type(xejit_type type);
int element_bytes(xejit_type type);
bool is_tensor_type(xejit_type type);
/* Bools count. */
bool is_integer_type(xejit_type type);
bool is_unsigned_type(xejit_type type);
/* f32 for the narrow floats, s32 for the narrow integers, and otherwise the type itself. */
xejit_type value_type(xejit_type type);

static inline float float_from_bits(int64_t bits)
{
    uint32_t word = (uint32_t)bits;
    float value;
    memcpy(&value, &word, sizeof value);
    return value;
}

static inline int64_t bits_from_float(float value)
{
    uint32_t word;
    memcpy(&word, &value, sizeof word);
    return word;
}

#endif
