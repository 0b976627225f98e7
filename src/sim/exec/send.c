#include "sim/exec/operation.h"

static void resolve_message(const SimThread *thread, const SimInstruction *instruction, SimMessage *message)
{
    const SimSend *send = &instruction->send;
    *message = send->message;
    if (!send->descriptor_in_register && !send->extended_in_register)
        return;
    const uint8_t *a0 = thread->registers + SIM_ADDRESS_AT;
    uint32_t held = load_dword(a0 + 4 * send->extended_index), extended = send->extended_descriptor;
    uint32_t descriptor = send->descriptor_in_register ? load_dword(a0) : send->descriptor;
    if (send->extended_in_register && !send->extended_is_offset) {
        extended = held;
        message->src1_registers = held >> 6 & 31;
    }
    message->unit = send->encoded_unit;
    sim_decode_message(instruction->hw, descriptor, extended, message);
    if (send->gathered_registers)
        message->src0_registers = message->src1_registers = 0;
    if (send->extended_in_register && message->addressing == SIM_ADDRESS_BINDING_TABLE)
        message->surface = (uint8_t)(held >> 24);
}

static bool check_registers(SimThread *thread, const SimStep *step)
{
    static const char *const names[3] = {"destination", "address payload", "data payload"};
    uint32_t counts[3] = {step->dst_registers, step->message.src0_registers, step->message.src1_registers};
    uint32_t grf_count = thread->group->kernel->info.grf_count;
    for (unsigned i = 0; i < 3; i++) {
        const SimOperand *operand = operand_of(step->instruction, i);
        if (counts[i] && (operand->file != SIM_FILE_GRF || operand->reg + counts[i] > grf_count))
            return THREAD_FAULT(thread, step->instruction, "message length",
                                "its %s of %u registers does not lie within the kernel's %u", names[i],
                                counts[i], grf_count);
    }
    return counts[1] || step->instruction->send.gathered_registers ||
           THREAD_FAULT(thread, step->instruction, "message length", "it has no payload");
}

/* Copies the registers that s0 lists into `copies`, which the payload then names. */
static bool gather_payload(SimThread *thread, const SimOperation *operation, SimStep *step, uint8_t *copies,
                           Payload *payload)
{
    const SimMessage *message = &step->message;
    uint32_t count = step->instruction->send.gathered_registers;
    for (size_t i = 0; i < count; i++) {
        size_t number = step->gathered[i] = thread->registers[operation->at[1] + i];
        if (number >= thread->group->kernel->info.grf_count)
            return THREAD_FAULT(thread, step->instruction, "message length",
                                "it gathers r%zu, which the kernel lacks", number);
        memcpy(copies + i * SIM_MAX_GRF_BYTES, thread->registers + number * SIM_MAX_GRF_BYTES,
               SIM_MAX_GRF_BYTES);
    }
    bool scattered = message->kind <= SIM_MESSAGE_ATOMIC && !message->transposed;
    uint32_t addresses =
        scattered ? (step->instruction->exec_size > 16 ? 2u : 1u) * message->address_bytes / 4 : 1;
    payload->address_registers = addresses < count ? addresses : count;
    payload->data_registers = count - payload->address_registers;
    payload->addresses = copies;
    payload->data = copies + (size_t)payload->address_registers * SIM_MAX_GRF_BYTES;
    return true;
}

bool sim_run_send(SimThread *thread, const SimOperation *operation, bool skip_data, SimStep *step)
{
    const SimInstruction *instruction = operation->instruction;
    const SimMessage *message = &step->message;
    resolve_message(thread, instruction, &step->message);
    step->space = SIM_SPACE_NONE;
    step->dst_registers = instruction->dst.file == SIM_FILE_NULL ? 0 : message->dst_registers;
    if (message->kind == SIM_MESSAGE_LOAD_2D && step->dst_registers == 31)
        step->dst_registers = 32;
    if (message->kind == SIM_MESSAGE_UNSUPPORTED)
        return THREAD_FAULT(thread, instruction, "unsupported message", "%s", message->problem);
    if (!check_registers(thread, step))
        return false;
    Payload payload = {step->dst_registers ? thread->registers + operation->at[0] : NULL,
                       thread->registers + operation->at[1], thread->registers + operation->at[2],
                       message->src0_registers, message->src1_registers};
    uint8_t copies[sizeof step->gathered * SIM_MAX_GRF_BYTES];
    if (instruction->send.gathered_registers && !gather_payload(thread, operation, step, copies, &payload))
        return false;
    switch (message->kind) {
    case SIM_MESSAGE_LOAD_2D:
    case SIM_MESSAGE_STORE_2D: return !step->lanes || sim_run_block_2d(thread, &payload, skip_data, step);
    case SIM_MESSAGE_BARRIER: return !step->lanes || sim_signal_barrier(thread, payload.addresses, step);
    case SIM_MESSAGE_FENCE: __atomic_thread_fence(__ATOMIC_SEQ_CST); return true;
    case SIM_MESSAGE_END_OF_THREAD:
        return instruction->end_of_thread ||
               THREAD_FAULT(thread, instruction, "end of thread", "the message lacks {EOT}");
    default: return sim_run_scattered(thread, &payload, skip_data, step);
    }
}
