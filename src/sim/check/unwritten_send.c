/* Where unwritten bits come to matter: a message's addresses, predicate and data. */
#include "sim/check/unwritten.h"

#include <string.h>

enum { BLOCK_2D_PAYLOAD_BYTES = 31, BARRIER_FIELDS_AT = 8, BARRIER_FIELDS_BYTES = 4 };

typedef struct Send {
    SimUnwritten *unwritten;
    uint8_t *slm;
    const SimJudge *judge;
    const SimStep *step;
    uint32_t dst, address, data; /* indices in the registers, or SIM_NO_BYTE */
} Send;

static bool require_written(const Send *send, SimRule rule, uint32_t base, uint32_t offset, uint32_t bytes)
{
    if (base == SIM_NO_BYTE)
        return true;
    for (uint32_t at = base + offset; at < base + offset + bytes && at < SIM_ACC_AT; at++)
        if (send->unwritten->bits[at])
            return sim_broken(send->judge, rule, send->step->instruction,
                              "%s %s, which was never written, or comes from a register or SLM that was not",
                              rule == SIM_RULE_UNWRITTEN_DATA ? "stores" : "takes its address from",
                              sim_register_name(send->judge->kernel, at).text);
    return true;
}

/* Gives bytes of dst the state of `from`, or marks them as written. */
static void fill(const Send *send, uint32_t offset, uint32_t bytes, const uint8_t *from)
{
    if (send->dst == SIM_NO_BYTE || send->step->dst_registers == 0 || send->dst + offset + bytes > SIM_ACC_AT)
        return;
    if (from)
        memcpy(send->unwritten->bits + send->dst + offset, from, bytes);
    else
        memset(send->unwritten->bits + send->dst + offset, 0, bytes);
}

/* Moves `bytes` between `address` and `offset` in the data registers. */
static bool transfer(const Send *send, uint64_t address, uint32_t offset, uint32_t bytes)
{
    const SimStep *step = send->step;
    uint8_t *slm = step->space == SIM_SPACE_SLM ? send->slm + address : NULL;
    if (step->message.kind != SIM_MESSAGE_STORE) {
        fill(send, offset, bytes < step->message.register_bytes ? step->message.register_bytes : 0, NULL);
        fill(send, offset, bytes, slm);
        return true;
    }
    if (slm && send->data != SIM_NO_BYTE && send->data + offset + bytes <= SIM_ACC_AT)
        memcpy(slm, send->unwritten->bits + send->data + offset, bytes);
    /* A spill may hold a half-written register. */
    return step->space != SIM_SPACE_GLOBAL ||
           require_written(send, SIM_RULE_UNWRITTEN_DATA, send->data, offset, bytes);
}

static bool follow_lane(const Send *send, unsigned lane, uint32_t component_bytes)
{
    const SimMessage *message = &send->step->message;
    uint32_t offset = lane * message->register_bytes, size = message->element_bytes;
    uint64_t address = send->step->addresses[lane];
    if (!require_written(send, SIM_RULE_UNWRITTEN_ADDRESS, send->address, message->address_at + lane * message->address_bytes,
                         message->address_bytes))
        return false;
    if (message->transposed)
        return transfer(send, address, 0, message->vector * size);
    if (message->kind == SIM_MESSAGE_ATOMIC) {
        uint32_t operand_bytes = message->src1_registers * (uint32_t)send->judge->kernel->gpu->grf_bytes;
        for (uint32_t at = offset; at < operand_bytes; at += component_bytes)
            if (!require_written(send, SIM_RULE_UNWRITTEN_DATA, send->data, at, size))
                return false;
        bool reached = transfer(send, address, offset, size);
        if (send->step->space == SIM_SPACE_SLM && message->atomic == SIM_ATOMIC_STORE)
            memset(send->slm + address, 0, size);
        return reached;
    }
    uint32_t components =
        message->component_mask ? message->component_mask : (1U << message->vector % 32) - 1;
    for (; components; components &= components - 1, offset += component_bytes)
        if (!transfer(send, address + (uint64_t)__builtin_ctz(components) * size, offset, size))
            return false;
    return true;
}

static bool follow_lanes(const Send *send)
{
    const SimStep *step = send->step;
    uint32_t grf_bytes = send->judge->kernel->gpu->grf_bytes;
    uint32_t lane_bytes = (uint32_t)step->instruction->exec_size * step->message.register_bytes;
    uint32_t component_bytes = (lane_bytes + grf_bytes - 1) / grf_bytes * grf_bytes;
    for (uint32_t lanes = step->lanes; lanes; lanes &= lanes - 1)
        if (!follow_lane(send, (unsigned)__builtin_ctz(lanes), component_bytes))
            return false;
    return true;
}

/* Only what lands inside the surface counts. */
static bool follow_block_store(const Send *send)
{
    const SimBlock2d *block = &send->step->block;
    int64_t size = send->step->message.element_bytes, pitch = 1;
    while (pitch < block->width)
        pitch *= 2;
    int64_t first = block->x < 0 ? -(int64_t)block->x : 0, end = block->surface_width / size - block->x;
    end = end < block->width ? end : block->width;
    for (int64_t row = 0; first < end && row < block->height; row++)
        if (block->y + row >= 0 && block->y + row < block->surface_height &&
            !require_written(send, SIM_RULE_UNWRITTEN_DATA, send->data,
                             (uint32_t)((row * pitch + first) * size), (uint32_t)((end - first) * size)))
            return false;
    return true;
}

static bool follow_message(const Send *send, uint32_t returned_bytes)
{
    switch (send->step->message.kind) {
    case SIM_MESSAGE_LOAD:
    case SIM_MESSAGE_STORE:
    case SIM_MESSAGE_ATOMIC: return follow_lanes(send);
    case SIM_MESSAGE_STORE_2D:
        return require_written(send, SIM_RULE_UNWRITTEN_ADDRESS, send->address, 0, BLOCK_2D_PAYLOAD_BYTES) &&
               follow_block_store(send);
    case SIM_MESSAGE_LOAD_2D:
        if (!require_written(send, SIM_RULE_UNWRITTEN_ADDRESS, send->address, 0, BLOCK_2D_PAYLOAD_BYTES))
            return false;
        break;
    case SIM_MESSAGE_BARRIER:
        return require_written(send, SIM_RULE_UNWRITTEN_ADDRESS, send->address, BARRIER_FIELDS_AT,
                               BARRIER_FIELDS_BYTES);
    default: break;
    }
    fill(send, 0, returned_bytes, NULL);
    return true;
}

bool sim_unwritten_send(SimUnwritten *unwritten, uint8_t *slm, const SimJudge *judge, const SimStep *step)
{
    const SimInstruction *instruction = step->instruction;
    const SimKernel *kernel = judge->kernel;
    if (sim_unwritten_predicate(unwritten, judge->thread, instruction))
        return sim_broken(judge, SIM_RULE_UNWRITTEN_PREDICATE, instruction,
                          "its predicate was never written, or comes from a register that was not");
    if (!step->lanes)
        return true;
    Send send = {unwritten,
                 slm,
                 judge,
                 step,
                 sim_operand_base(kernel, &instruction->dst),
                 sim_operand_base(kernel, &instruction->src[0]),
                 sim_operand_base(kernel, &instruction->src[1])};
    uint32_t returned_bytes = step->dst_registers * kernel->gpu->grf_bytes;
    if (!follow_message(&send, returned_bytes))
        return false;
    if (send.dst != SIM_NO_BYTE)
        sim_unwritten_redraw(unwritten, send.dst, send.dst + returned_bytes);
    return true;
}
