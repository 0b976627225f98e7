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
    sim_decode_message(instruction->hw, descriptor, extended, message);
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
    return counts[1] || THREAD_FAULT(thread, step->instruction, "message length", "it has no payload");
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
                       thread->registers + operation->at[1], thread->registers + operation->at[2]};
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
