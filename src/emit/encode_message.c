/* From a Message to its send descriptors. */
#include "emit/encode.h"
#include "emit/encode_fields.h"

enum {
    LSC_LOAD = 0x00,
    LSC_LOAD_2D = 0x03,
    LSC_STORE = 0x04,
    LSC_STORE_2D = 0x07,
    LSC_FENCE = 0x1F,
    GATEWAY_BARRIER = 0x04,
    GATEWAY_END_OF_THREAD = 0x10
};
enum { ADDRESS_32 = 2, ADDRESS_64 = 3 };
enum { MODEL_FLAT = 0, MODEL_BINDING_TABLE = 3, STATELESS_TABLE_INDEX = 255 };
enum { SCOPE_GROUP = 0, SCOPE_GPU = 3, FLUSH_NONE_BEYOND_CORE = 6 };
enum { MAX_ENCODED_RESPONSE = 31, WIDENED_TO_DWORD = 4 };

static const struct {
    uint8_t unit, address_size, model, table_index, fence_scope;
} spaces[] = {
    [SPACE_GLOBAL] = {UNIT_GLOBAL, ADDRESS_64, MODEL_FLAT, 0, SCOPE_GPU},
    [SPACE_ARGUMENTS] = {UNIT_GLOBAL, ADDRESS_32, MODEL_BINDING_TABLE, STATELESS_TABLE_INDEX, SCOPE_GPU},
    [SPACE_SLM] = {UNIT_SLM, ADDRESS_32, MODEL_FLAT, 0, SCOPE_GROUP},
};

static const struct {
    uint8_t load, store;
} cache_codes[] = {[CACHE_DEFAULT] = {0, 0}, [CACHE_BOTH] = {4, 7}, [CACHE_L3_ONLY] = {2, 2}};

static uint32_t log2_of(unsigned power_of_two)
{
    return (uint32_t)__builtin_ctz(power_of_two | 0x100);
}

static uint64_t block_2d_bits(const Message *message)
{
    return field_bits(descriptor_fields.operation,
                      message->kind == MESSAGE_STORE ? LSC_STORE_2D : LSC_LOAD_2D) |
           field_bits(descriptor_fields.element_size, log2_of(message->element_bytes)) |
           field_bits(descriptor_fields.vnni, message->transform == TRANSFORM_VNNI) |
           field_bits(descriptor_fields.transposed, message->transform == TRANSFORM_TRANSPOSE);
}

static uint64_t vector_bits(const Message *message)
{
    uint32_t element_size = log2_of(message->element_bytes);
    if (message->element_bytes < 4)
        element_size += WIDENED_TO_DWORD;
    uint32_t vector = message->vector <= 4 ? message->vector - 1U : log2_of(message->vector) + 1;
    return field_bits(descriptor_fields.operation, message->kind == MESSAGE_STORE ? LSC_STORE : LSC_LOAD) |
           field_bits(descriptor_fields.address_size, spaces[message->space].address_size) |
           field_bits(descriptor_fields.address_model, spaces[message->space].model) |
           field_bits(descriptor_fields.element_size, element_size) |
           field_bits(descriptor_fields.vector, vector) |
           field_bits(descriptor_fields.transposed, message->shape == SHAPE_BLOCK);
}

SendDescriptors encode_message(const Target *target, const Instruction *send)
{
    const Message *message = &send->message;
    SendDescriptors result = {.unit = (SharedUnit)spaces[message->space].unit,
                              .data_registers = send->src[1].file == FILE_NULL ? 0 : message->data_registers};
    /* A 2D load takes its true size from its header, which is how 32 registers pass as 31. */
    uint32_t response = send->dst.file == FILE_NULL ? 0 : message->dst_registers;
    uint64_t bits = field_bits(descriptor_fields.dst_registers,
                               response > MAX_ENCODED_RESPONSE ? MAX_ENCODED_RESPONSE : response) |
                    field_bits(descriptor_fields.address_registers, message->address_registers);
    switch ((MessageKind)message->kind) {
    case MESSAGE_LOAD:
    case MESSAGE_STORE:
        bits |= message->shape == SHAPE_BLOCK_2D ? block_2d_bits(message) : vector_bits(message);
        bits |= field_bits(descriptor_fields.cache, message->kind == MESSAGE_LOAD
                                                        ? cache_codes[message->cache].load
                                                        : cache_codes[message->cache].store);
        result.extended =
            (uint32_t)field_bits(descriptor_fields.table_index, spaces[message->space].table_index);
        break;
    case MESSAGE_FENCE:
        bits |= field_bits(descriptor_fields.operation, LSC_FENCE) |
                field_bits(descriptor_fields.address_size, ADDRESS_32) |
                field_bits(descriptor_fields.fence_scope, spaces[message->space].fence_scope);
        if (target->needs_clean_exit && spaces[message->space].fence_scope != SCOPE_GROUP)
            bits |= field_bits(descriptor_fields.fence_flush, FLUSH_NONE_BEYOND_CORE);
        break;
    case MESSAGE_BARRIER:
    case MESSAGE_END_OF_THREAD:
        result.unit = UNIT_GATEWAY;
        bits |= field_bits(descriptor_fields.operation,
                           message->kind == MESSAGE_BARRIER ? GATEWAY_BARRIER : GATEWAY_END_OF_THREAD);
        break;
    }
    result.descriptor = (uint32_t)bits;
    return result;
}
