/* Where unwritten bits come to matter: a message's addresses, predicate and data. */
#include "sim/check/unwritten.h"

#include <string.h>

enum {
    BLOCK_2D_PAYLOAD_BYTES = 31,
    BARRIER_FIELDS_AT = 8,
    BARRIER_FIELDS_BYTES = 4,
    MAX_PAYLOAD_REGISTERS = 15 + 31
};

typedef struct Send {
    SimUnwritten *unwritten;
    uint8_t *slm;
    const SimJudge *judge;
    const SimStep *step;
    uint32_t dst; /* an index in the registers, or SIM_NO_BYTE */
    /* The payload's registers: the addresses and then the data. Gathered ones need not be neighbours. */
    uint8_t payload[MAX_PAYLOAD_REGISTERS];
    uint32_t data, payload_end; /* in bytes */
    bool all_written;           /* the payload is, which saves looking at its bytes */
} Send;

/* The index in the registers of a byte of the payload. */
static uint32_t locate(const Send *send, uint32_t at)
{
    uint32_t grf_bytes = send->judge->kernel->gpu->grf_bytes;
    return send->payload[at >> __builtin_ctz(grf_bytes)] * grf_bytes + (at & (grf_bytes - 1));
}

static void list_payload(Send *send)
{
    const SimStep *step = send->step;
    const SimInstruction *instruction = step->instruction;
    const SimMessage *message = &step->message;
    uint32_t count = instruction->send.gathered_registers, addresses = message->src0_registers;
    if (count) {
        bool scattered = message->kind <= SIM_MESSAGE_ATOMIC && !message->transposed;
        addresses = scattered ? (instruction->exec_size + 15U) / 16 * message->address_bytes / 4 : 1;
        memcpy(send->payload, step->gathered, count);
    }
    for (uint32_t i = 0; i < message->src0_registers; i++)
        send->payload[count++] = (uint8_t)(instruction->src[0].reg + i);
    for (uint32_t i = 0; i < message->src1_registers; i++)
        send->payload[count++] = (uint8_t)(instruction->src[1].reg + i);
    send->data = addresses * send->judge->kernel->gpu->grf_bytes;
    send->payload_end = count * send->judge->kernel->gpu->grf_bytes;
    SimOutline outline = {0};
    for (uint32_t at = 0; at < send->payload_end; at += send->judge->kernel->gpu->grf_bytes)
        sim_outline_add(&outline, locate(send, at), locate(send, at) + 1);
    send->all_written = !sim_outlines_meet(&outline, &send->unwritten->outline);
}

static bool require_written(const Send *send, SimRule rule, uint32_t begin, uint32_t bytes)
{
    for (uint32_t at = begin; !send->all_written && at < begin + bytes && at < send->payload_end; at++)
        if (send->unwritten->bits[locate(send, at)])
            return sim_broken(send->judge, rule, send->step->instruction,
                              "%s %s, which was never written, or comes from a register or SLM that was not",
                              rule == SIM_RULE_UNWRITTEN_DATA ? "stores" : "takes its address from",
                              sim_register_name(send->judge->kernel, locate(send, at)).text);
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
    if (slm)
        memset(slm, 0, bytes);
    for (uint32_t i = 0, at = send->data + offset;
         slm && !send->all_written && i < bytes && at < send->payload_end; i++, at++)
        slm[i] = send->unwritten->bits[locate(send, at)];
    /* A spill may hold a half-written register. */
    return step->space != SIM_SPACE_GLOBAL ||
           require_written(send, SIM_RULE_UNWRITTEN_DATA, send->data + offset, bytes);
}

static bool follow_lane(const Send *send, unsigned lane, uint32_t component_bytes)
{
    const SimMessage *message = &send->step->message;
    uint32_t offset = lane * message->register_bytes, size = message->element_bytes;
    uint64_t address = send->step->addresses[lane];
    if (!require_written(send, SIM_RULE_UNWRITTEN_ADDRESS,
                         message->address_at + lane * message->address_bytes, message->address_bytes))
        return false;
    if (message->transposed)
        return transfer(send, address, 0, message->vector * size);
    if (message->kind == SIM_MESSAGE_ATOMIC) {
        for (uint32_t at = send->data + offset; at < send->payload_end; at += component_bytes)
            if (!require_written(send, SIM_RULE_UNWRITTEN_DATA, at, size))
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
    uint32_t component_bytes = sim_component_bytes(send->judge->kernel, step);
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
            !require_written(send, SIM_RULE_UNWRITTEN_DATA,
                             send->data + (uint32_t)((row * pitch + first) * size),
                             (uint32_t)((end - first) * size)))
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
        return require_written(send, SIM_RULE_UNWRITTEN_ADDRESS, 0, BLOCK_2D_PAYLOAD_BYTES) &&
               follow_block_store(send);
    case SIM_MESSAGE_LOAD_2D:
        if (!require_written(send, SIM_RULE_UNWRITTEN_ADDRESS, 0, BLOCK_2D_PAYLOAD_BYTES))
            return false;
        break;
    case SIM_MESSAGE_BARRIER:
        return require_written(send, SIM_RULE_UNWRITTEN_ADDRESS, BARRIER_FIELDS_AT, BARRIER_FIELDS_BYTES);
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
    Send send = {.unwritten = unwritten,
                 .slm = slm,
                 .judge = judge,
                 .step = step,
                 .dst = sim_operand_base(kernel, &instruction->dst)};
    list_payload(&send);
    uint32_t returned_bytes = step->dst_registers * kernel->gpu->grf_bytes;
    if (!follow_message(&send, returned_bytes))
        return false;
    if (send.dst != SIM_NO_BYTE)
        sim_unwritten_redraw(unwritten, send.dst, send.dst + returned_bytes);
    return true;
}
