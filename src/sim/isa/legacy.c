/* The data-port messages that came before LSC, told in its terms. Intel's compiler still uses them for XeHPG,
 * and for spills and some atomics on XeHPC. */
#include "sim/isa/descriptor.h"

enum { SURFACE_COHERENT = 0xFD, SURFACE_SLM = 0xFE, SURFACE_STATELESS = 0xFF };

typedef enum Layout {
    LAYOUT_UNKNOWN,
    LAYOUT_OWORDS,
    LAYOUT_BLOCK,
    LAYOUT_DWORDS,
    LAYOUT_BYTES,
    LAYOUT_CHANNELS,
    LAYOUT_SCATTERED,
    LAYOUT_INTEGER_ATOMIC,
    LAYOUT_FLOAT_ATOMIC,
    LAYOUT_FENCE
} Layout;

typedef struct Operation {
    Layout layout;
    SimMessageKind kind;
    uint8_t address_bytes;
} Operation;

/* By port and message type. */
static const Operation operations[2][32] = {{[0x00] = {LAYOUT_OWORDS, SIM_MESSAGE_LOAD, 4},
                                             [0x01] = {LAYOUT_BLOCK, SIM_MESSAGE_LOAD, 4},
                                             [0x03] = {LAYOUT_DWORDS, SIM_MESSAGE_LOAD, 4},
                                             [0x04] = {LAYOUT_BYTES, SIM_MESSAGE_LOAD, 4},
                                             [0x07] = {LAYOUT_FENCE, SIM_MESSAGE_FENCE, 0},
                                             [0x08] = {LAYOUT_OWORDS, SIM_MESSAGE_STORE, 4},
                                             [0x0B] = {LAYOUT_DWORDS, SIM_MESSAGE_STORE, 4},
                                             [0x0C] = {LAYOUT_BYTES, SIM_MESSAGE_STORE, 4}},
                                            {[0x01] = {LAYOUT_CHANNELS, SIM_MESSAGE_LOAD, 4},
                                             [0x02] = {LAYOUT_INTEGER_ATOMIC, SIM_MESSAGE_ATOMIC, 4},
                                             [0x09] = {LAYOUT_CHANNELS, SIM_MESSAGE_STORE, 4},
                                             [0x10] = {LAYOUT_SCATTERED, SIM_MESSAGE_LOAD, 8},
                                             [0x11] = {LAYOUT_CHANNELS, SIM_MESSAGE_LOAD, 8},
                                             [0x12] = {LAYOUT_INTEGER_ATOMIC, SIM_MESSAGE_ATOMIC, 8},
                                             [0x14] = {LAYOUT_BLOCK, SIM_MESSAGE_LOAD, 8},
                                             [0x15] = {LAYOUT_BLOCK, SIM_MESSAGE_STORE, 8},
                                             [0x19] = {LAYOUT_CHANNELS, SIM_MESSAGE_STORE, 8},
                                             [0x1A] = {LAYOUT_SCATTERED, SIM_MESSAGE_STORE, 8},
                                             [0x1B] = {LAYOUT_FLOAT_ATOMIC, SIM_MESSAGE_ATOMIC, 4},
                                             [0x1D] = {LAYOUT_FLOAT_ATOMIC, SIM_MESSAGE_ATOMIC, 8}}};

static const SimAtomic integer_atomics[16] = {
    [1] = SIM_ATOMIC_AND, SIM_ATOMIC_OR,   SIM_ATOMIC_XOR, SIM_ATOMIC_STORE,       SIM_ATOMIC_INC,
    SIM_ATOMIC_DEC,       SIM_ATOMIC_ADD,  SIM_ATOMIC_SUB, [10] = SIM_ATOMIC_SMAX, SIM_ATOMIC_SMIN,
    SIM_ATOMIC_UMAX,      SIM_ATOMIC_UMIN, SIM_ATOMIC_CAS};
static const SimAtomic float_atomics[16] = {
    [1] = SIM_ATOMIC_FMAX, SIM_ATOMIC_FMIN, SIM_ATOMIC_FCAS, SIM_ATOMIC_FADD, SIM_ATOMIC_FSUB};

static void set_block(SimMessage *message, unsigned dwords)
{
    message->transposed = true;
    message->vector = (uint8_t)(dwords <= 128 ? dwords : 0);
}

static void decode_block(uint32_t descriptor, SimMessage *message)
{
    static const uint8_t owords[8] = {1, 1, 2, 4, 8, 16}, hwords[8] = {1, 1, 2, 4, 8};
    bool wide = message->address_bytes == 8;
    unsigned size = bits(descriptor, 8, 3);
    set_block(message, wide && bits(descriptor, 11, 2) == 3 ? 8u * hwords[size] : 4u * owords[size]);
    message->address_at = wide ? 0 : 8;
    /* One oword can also go to the upper half of its register. */
    if (size == 1)
        message->vector = 0;
}

static void decode_layout(Layout layout, uint32_t descriptor, SimMessage *message)
{
    uint8_t count = (uint8_t)(1u << bits(descriptor, 10, 2)), element = bits(descriptor, 8, 2);
    switch (layout) {
    case LAYOUT_OWORDS: message->address_shift = 4; /* falls through */
    case LAYOUT_BLOCK: decode_block(descriptor, message); break;
    case LAYOUT_DWORDS: message->address_shift = 2; break;
    case LAYOUT_BYTES: message->element_bytes = count; break;
    case LAYOUT_CHANNELS:
        message->component_mask = bits(~descriptor, 8, 4);
        message->vector = (uint8_t)__builtin_popcount(message->component_mask);
        break;
    case LAYOUT_SCATTERED:
        message->element_bytes = element == 0 ? count : element == 1 ? 4 : 8;
        message->vector = element == 0 ? 1 : element == 3 ? 0 : count;
        break;
    default:
        message->atomic =
            (layout == LAYOUT_FLOAT_ATOMIC ? float_atomics : integer_atomics)[bits(descriptor, 8, 4)];
        message->element_bytes = message->address_bytes == 8 && bits(descriptor, 12, 1) ? 8 : 4;
        message->vector = message->atomic != 0;
        break;
    }
    message->register_bytes = message->element_bytes == 8 ? 8 : 4;
}

static void decode_surface(uint8_t surface, SimMessage *message)
{
    if (surface == SURFACE_SLM) {
        message->unit = SIM_UNIT_SLM;
    } else if (surface != SURFACE_COHERENT && surface != SURFACE_STATELESS) {
        message->addressing = SIM_ADDRESS_BINDING_TABLE;
        message->surface = surface;
    }
}

void sim_decode_legacy_message(uint32_t descriptor, SimMessage *message)
{
    const Operation *operation = &operations[message->unit == SIM_UNIT_DC1][bits(descriptor, 14, 5)];
    message->legacy = true;
    message->element_bytes = message->register_bytes = 4;
    message->vector = 1;
    if (message->unit == SIM_UNIT_DC0 &&
        bits(descriptor, 18, 1)) { /* a spill or a fill, in units of 32 bytes */
        message->kind = bits(descriptor, 17, 1) ? SIM_MESSAGE_STORE : SIM_MESSAGE_LOAD;
        message->addressing = SIM_ADDRESS_SURFACE_STATE;
        message->offset = (int32_t)(descriptor & 0xFFF) * 32;
        set_block(message, 8u << bits(descriptor, 12, 2));
        return;
    }
    message->kind = operation->kind;
    message->address_bytes = operation->address_bytes;
    if (operation->layout == LAYOUT_FENCE) {
        if (bits(descriptor, 0, 8) == SURFACE_SLM)
            message->unit = SIM_UNIT_SLM;
        return;
    }
    decode_surface(bits(descriptor, 0, 8), message);
    decode_layout(operation->layout, descriptor, message);
    if (operation->layout == LAYOUT_UNKNOWN || !message->vector ||
        (!message->transposed && bits(descriptor, 19, 1)))
        refuse(message, "this legacy data-port message is not simulated");
}
