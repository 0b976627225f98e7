/* What the decoders of the two kinds of message share. */
#ifndef XEJIT_SIM_ISA_DESCRIPTOR_H
#define XEJIT_SIM_ISA_DESCRIPTOR_H

#include "sim/isa/message.h"

static inline uint8_t bits(uint32_t value, unsigned low, unsigned count)
{
    return (uint8_t)(value >> low & ((1u << count) - 1));
}

static inline void refuse(SimMessage *message, const char *problem)
{
    message->kind = SIM_MESSAGE_UNSUPPORTED;
    message->problem = problem;
}

void sim_decode_legacy_message(uint32_t descriptor, SimMessage *message);

#endif
