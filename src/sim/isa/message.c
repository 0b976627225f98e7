#include "sim/isa/descriptor.h"

enum {
    LSC_LOAD = 0,
    LSC_LOAD_QUAD = 2,
    LSC_LOAD_2D = 3,
    LSC_STORE = 4,
    LSC_STORE_QUAD = 6,
    LSC_STORE_2D = 7,
    LSC_STORE_UNCOMPRESSED = 0x1C,
    LSC_FENCE = 0x1F,
    GATEWAY_END_OF_THREAD = 0,
    GATEWAY_BARRIER = 4,
    GATEWAY_NAMED_BARRIER = 5
};

static int32_t signed_bits(uint32_t value, unsigned low, unsigned count)
{
    uint32_t sign = 1u << (count - 1);
    return (int32_t)((value >> low & (2 * sign - 1)) ^ sign) - (int32_t)sign;
}

static void decode_caching(uint32_t descriptor, SimMessage *message)
{
    static const SimCaching loads[8] = {SIM_CACHE_DEFAULT,   SIM_CACHE_UNCACHED,       SIM_CACHE_UNCACHED,
                                        SIM_CACHE_CACHED,    SIM_CACHE_CACHED,         SIM_CACHE_STREAMING,
                                        SIM_CACHE_STREAMING, SIM_CACHE_READ_INVALIDATE};
    static const SimCaching stores[8] = {
        SIM_CACHE_DEFAULT,       SIM_CACHE_UNCACHED,  SIM_CACHE_UNCACHED,  SIM_CACHE_WRITE_THROUGH,
        SIM_CACHE_WRITE_THROUGH, SIM_CACHE_STREAMING, SIM_CACHE_STREAMING, SIM_CACHE_WRITE_BACK};
    bool load = message->kind == SIM_MESSAGE_LOAD || message->kind == SIM_MESSAGE_LOAD_2D;
    unsigned code = bits(descriptor, 17, 3);
    message->l1 = (load ? loads : stores)[code];
    if (code == 0)
        message->l3 = SIM_CACHE_DEFAULT;
    else if (code % 2 && code != 7)
        message->l3 = SIM_CACHE_UNCACHED;
    else
        message->l3 = load ? SIM_CACHE_CACHED : SIM_CACHE_WRITE_BACK;
}

static void decode_offset(uint32_t extended, bool block_2d, SimMessage *message)
{
    if (block_2d) {
        message->offset = signed_bits(extended, 12, 10);
        message->offset_y = signed_bits(extended, 22, 10);
    } else if (message->addressing == SIM_ADDRESS_FLAT) {
        message->offset = signed_bits(extended, 12, 20);
    } else if (message->addressing == SIM_ADDRESS_BINDING_TABLE) {
        message->offset = signed_bits(extended, 12, 12);
    } else {
        message->offset = signed_bits(extended, 19, 13) * 16 + bits(extended, 12, 4);
    }
}

static SimMessageKind lsc_kind(unsigned operation)
{
    switch (operation) {
    case LSC_LOAD:
    case LSC_LOAD_QUAD: return SIM_MESSAGE_LOAD;
    case LSC_STORE:
    case LSC_STORE_QUAD:
    case LSC_STORE_UNCOMPRESSED: return SIM_MESSAGE_STORE;
    case LSC_LOAD_2D: return SIM_MESSAGE_LOAD_2D;
    case LSC_STORE_2D: return SIM_MESSAGE_STORE_2D;
    case LSC_FENCE: return SIM_MESSAGE_FENCE;
    default:
        return operation >= SIM_ATOMIC_INC && operation <= SIM_ATOMIC_XOR ? SIM_MESSAGE_ATOMIC
                                                                          : SIM_MESSAGE_UNSUPPORTED;
    }
}

static void decode_lsc(SimHw hw, uint32_t descriptor, uint32_t extended, SimMessage *message)
{
    static const uint8_t element_bytes[8] = {1, 2, 4, 8, 1, 2}, register_bytes[8] = {1, 2, 4, 8, 4, 4};
    static const uint8_t vectors[8] = {1, 2, 3, 4, 8, 16, 32, 64}, address_bytes[4] = {0, 0, 4, 8};
    unsigned operation = bits(descriptor, 0, 6);
    message->kind = lsc_kind(operation);
    if (message->kind == SIM_MESSAGE_UNSUPPORTED) {
        refuse(message, "this load/store operation is not simulated");
        return;
    }
    if (message->kind == SIM_MESSAGE_FENCE) {
        message->fence_scope = bits(descriptor, 9, 3);
        message->fence_flush = bits(descriptor, 12, 3);
        return;
    }
    bool block_2d = operation == LSC_LOAD_2D || operation == LSC_STORE_2D;
    message->addressing = (SimAddressing)bits(descriptor, 29, 2);
    message->surface = message->addressing == SIM_ADDRESS_BINDING_TABLE ? bits(extended, 24, 8) : 0;
    message->address_bytes = block_2d ? 8 : address_bytes[bits(descriptor, 7, 2)];
    message->element_bytes = element_bytes[bits(descriptor, 9, 3)];
    message->register_bytes = register_bytes[bits(descriptor, 9, 3)];
    message->vnni = block_2d && bits(descriptor, 7, 1);
    if (operation == LSC_LOAD_QUAD || operation == LSC_STORE_QUAD) {
        message->component_mask = bits(descriptor, 12, 4);
        message->vector = (uint8_t)__builtin_popcount(message->component_mask);
    } else {
        message->vector = block_2d ? 1 : vectors[bits(descriptor, 12, 3)];
        message->transposed = bits(descriptor, 15, 1);
    }
    if (message->kind == SIM_MESSAGE_ATOMIC)
        message->atomic = (SimAtomic)operation;
    decode_caching(descriptor, message);
    if (hw == SIM_XE2 || hw == SIM_XE3)
        decode_offset(extended, block_2d, message);
    if (!message->address_bytes || !message->element_bytes || !message->vector)
        refuse(message, "its address size, data size or component mask is reserved");
}

void sim_decode_message(SimHw hw, uint32_t descriptor, uint32_t extended_descriptor, SimMessage *message)
{
    *message = (SimMessage){.unit = message->unit,
                            .dst_registers = bits(descriptor, 20, 5),
                            .src0_registers = bits(descriptor, 25, 4),
                            .src1_registers = message->src1_registers};
    unsigned operation = bits(descriptor, 0, 3);
    switch (message->unit) {
    case SIM_UNIT_UGM:
    case SIM_UNIT_UGML:
    case SIM_UNIT_SLM: decode_lsc(hw, descriptor, extended_descriptor, message); break;
    case SIM_UNIT_TGM:
        if (bits(descriptor, 0, 6) == LSC_FENCE)
            decode_lsc(hw, descriptor, extended_descriptor, message);
        else
            refuse(message, "images are not simulated");
        break;
    case SIM_UNIT_SAMPLER: refuse(message, "images are not simulated"); break;
    case SIM_UNIT_GATEWAY:
        if (operation == GATEWAY_END_OF_THREAD)
            message->kind = SIM_MESSAGE_END_OF_THREAD;
        else if (operation == GATEWAY_BARRIER || operation == GATEWAY_NAMED_BARRIER)
            message->kind = SIM_MESSAGE_BARRIER;
        else
            refuse(message, "this gateway operation is not simulated");
        break;
    case SIM_UNIT_DC0:
    case SIM_UNIT_DC1: sim_decode_legacy_message(descriptor, message); break;
    default: refuse(message, "this shared function is not simulated"); break;
    }
}
