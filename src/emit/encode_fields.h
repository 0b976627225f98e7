/* Where things lie in a 128-bit instruction and in a message descriptor. */
#ifndef XEJIT_EMIT_ENCODE_FIELDS_H
#define XEJIT_EMIT_ENCODE_FIELDS_H

#include <stdint.h>

/* No field crosses a 64-bit boundary. */
typedef struct Field {
    uint8_t low, width;
} Field;

/* clang-format off */
static const struct {
    Field opcode, swsb, log2_lanes, flag, predicated, predicate_inverted, no_mask, atomic, saturate;
    Field function; /* the condition, or which math or sync operation */
    Field immediate; /* the last source, or a jump's distance in bytes from the jump itself */
} common_fields = {
    .opcode = {0, 7}, .swsb = {8, 10}, .log2_lanes = {18, 3}, .flag = {21, 3}, .predicated = {26, 1},
    .predicate_inverted = {28, 1}, .no_mask = {31, 1}, .atomic = {32, 1}, .saturate = {34, 1},
    .function = {92, 4}, .immediate = {96, 32}};

/* Where the short SWSB field moves them. */
static const struct {
    Field swsb, log2_lanes, flag, predicated, writes_accumulator;
} short_fields = {
    .swsb = {8, 8}, .log2_lanes = {16, 3}, .flag = {22, 2}, .predicated = {24, 1}, .writes_accumulator = {33, 1}};

/* A field of no width is one that the operand lacks. */
typedef struct OperandFields {
    Field type, modifiers, is_immediate, immediate;
    Field is_grf, number, word, odd_byte;
    Field horizontal, vertical, vertical_high;
} OperandFields;

/* Each form lists the destination, then the sources. */
static const OperandFields binary_fields[3] = {
    {.type = {36, 4}, .is_grf = {50, 1}, .number = {56, 8}, .word = {51, 5}, .odd_byte = {33, 1},
     .horizontal = {48, 2}},
    {.type = {40, 4}, .modifiers = {44, 2}, .is_immediate = {46, 1}, .immediate = {96, 32},
     .is_grf = {66, 1}, .number = {72, 8}, .word = {67, 5}, .odd_byte = {87, 1},
     .horizontal = {64, 2}, .vertical = {84, 3}},
    {.type = {88, 4}, .modifiers = {120, 2}, .is_immediate = {47, 1}, .immediate = {96, 32},
     .is_grf = {98, 1}, .number = {104, 8}, .word = {99, 5}, .odd_byte = {119, 1},
     .horizontal = {96, 2}, .vertical = {116, 3}}};

static const OperandFields ternary_fields[4] = {
    {.type = {36, 3}, .is_grf = {50, 1}, .number = {56, 8}, .word = {51, 5}, .horizontal = {48, 1}},
    {.type = {40, 3}, .modifiers = {44, 2}, .is_immediate = {46, 1}, .immediate = {64, 16},
     .is_grf = {66, 1}, .number = {72, 8}, .word = {67, 5},
     .horizontal = {64, 2}, .vertical = {35, 1}, .vertical_high = {43, 1}},
    {.type = {88, 3}, .modifiers = {86, 2},
     .is_grf = {98, 1}, .number = {104, 8}, .word = {99, 5},
     .horizontal = {96, 2}, .vertical = {83, 1}, .vertical_high = {91, 1}},
    {.type = {80, 3}, .modifiers = {84, 2}, .is_immediate = {47, 1}, .immediate = {112, 16},
     .is_grf = {114, 1}, .number = {120, 8}, .word = {115, 5}, .horizontal = {112, 2}}};
static const Field ternary_is_float = {39, 1};

/* dpas has the ternary form's registers and types, and these in place of regions. */
static const struct {
    Field rows_minus_one, log2_depth;
} dpas_fields = {.rows_minus_one = {43, 3}, .log2_depth = {48, 2}};

static const OperandFields send_operand_fields[3] = {
    {.is_grf = {50, 1}, .number = {56, 8}},
    {.is_grf = {66, 1}, .number = {72, 8}},
    {.is_grf = {98, 1}, .number = {104, 8}}};

static const struct {
    Field end_of_thread, unit, data_registers;
} send_fields = {.end_of_thread = {34, 1}, .unit = {92, 4}, .data_registers = {99, 5}};

/* A descriptor is scattered over the instruction: its bits from `first_bit` up fill `field`. */
typedef struct DescriptorPiece {
    uint8_t first_bit;
    Field field;
} DescriptorPiece;

static const DescriptorPiece descriptor_pieces[5] = {
    {0, {81, 11}}, {11, {113, 9}}, {20, {51, 5}}, {25, {67, 5}}, {30, {122, 2}}};
static const DescriptorPiece extended_descriptor_pieces[4] = {
    {11, {35, 13}}, {24, {64, 2}}, {26, {96, 2}}, {28, {124, 4}}};

/* The SWSB field has three forms: a distance, a token, or both. */
static const struct {
    Field distance, pipe;
    Field token, token_use, token_only;
    Field paired_distance, pairing;
} swsb_fields = {
    .distance = {0, 3}, .pipe = {3, 3},
    .token = {0, 5}, .token_use = {5, 2}, .token_only = {7, 1},
    .paired_distance = {5, 3}, .pairing = {8, 2}};

static const struct {
    Field token, token_use, paired_distance, paired;
} short_swsb_fields = {.token = {0, 4}, .token_use = {4, 3}, .paired_distance = {4, 3}, .paired = {7, 1}};

/* Xe2 adds a low bit to `cache`, for L3's constant policy. Left zero, the codes mean the same. */
static const struct {
    Field operation, address_size, vnni, element_size, vector, transposed, cache;
    Field dst_registers, address_registers, address_model;
    Field fence_scope, fence_flush, table_index; /* the last is in the extended descriptor */
} descriptor_fields = {
    .operation = {0, 6}, .address_size = {7, 2}, .vnni = {7, 1}, .element_size = {9, 3}, .vector = {12, 3},
    .transposed = {15, 1}, .cache = {17, 3},
    .dst_registers = {20, 5}, .address_registers = {25, 4}, .address_model = {29, 2},
    .fence_scope = {9, 3}, .fence_flush = {12, 3}, .table_index = {24, 8}};
/* clang-format on */

/* The value, cut to the field's width and moved to its place in a 64-bit word. */
static inline uint64_t field_bits(Field field, uint32_t value)
{
    return (value & (((uint64_t)1 << field.width) - 1)) << (field.low % 64);
}

#endif
