/* Rules for the instructions that run out of order: messages and dpas. */
#include "emit/validate.h"

#define SEND_RULES(X)                                                                                       \
    X(send_operands, ALWAYS, "operands are allocated, start on a register and lie within the file")         \
    X(send_direction, ALWAYS, "only loads and fences have a destination, and only stores have data")        \
    X(send_token, ALWAYS, "every message sets a token, even the end of thread")                             \
    X(signal_form, ALWAYS, "a fence, barrier or end of thread is unpredicated and sends one register")      \
    X(end_payload, FAULT_LOW_END_PAYLOAD, "the end of thread's payload must lie in the top 16 registers")   \
    X(send_overlap, FAULT_SEND_OVERLAP, "the destination must not overlap a source")                        \
    X(argument_access, IS_ACCESS, "the argument block is only read")                                        \
    X(slm_access, IS_ACCESS, "SLM must be declared, and has no cache policy and no prefetch")               \
    X(slm_order, ALWAYS, "SLM loads must complete before an SLM store or fence")                            \
    X(scattered_elements, IS_SCATTERED, "vectors are of 1, 2, 3, 4 or 8 elements, and of d32 or d64 only")  \
    X(scattered_lengths, IS_SCATTERED,                                                                      \
      "payloads are of at least the native width, and data at most 8 registers")                            \
    X(block_elements, IS_BLOCK, "a block is one lane of 1 to 4, 8, 16, 32 or 64 d32 or d64 elements")       \
    X(block_lengths, IS_BLOCK,                                                                              \
      "a block has one address register and just the registers that its data fills")                        \
    X(block_2d_form, IS_BLOCK_2D, "a 2D message is global, with one lane and one header register")          \
    X(block_2d_transform, IS_BLOCK_2D, "VNNI is for d8 and d16 loads, transposition for d32 and d64 loads") \
    X(block_2d_lengths, IS_BLOCK_2D, "a 2D load fills at most 32 registers (16 transposed); a store reads 8")

#define DPAS_RULES(X)                                                                                  \
    X(dpas_shape, ALWAYS, "dpas has the native width, 1 to 8 rows and no predicate")                   \
    X(dpas_operands, ALWAYS, "operands are allocated registers within the file, with no modifiers")    \
    X(dpas_alignment, ALWAYS, "operands start on a register; below 8 rows src2 may start on a row")    \
    X(dpas_types, ALWAYS, "inputs are both hf, bf, tf32 or bytes, and the accumulator must suit them") \
    X(dpas_overlap, ALWAYS, "the destination may equal src0 exactly, and overlaps nothing else")       \
    X(dpas_pair, ALWAYS, "dpasw has 8 rows, and is for kernels that run on fused EUs")                 \
    X(dummy_form, ALWAYS, "a dummy has no addend and one source for both factors, and opens a chain")  \
    X(dummy_successor, ALWAYS,                                                                         \
      "the member after a dummy has its destination and cache line, and another src1")                 \
    X(chain_token, ALWAYS, "the last dpas of a chain sets the token, and no other does")               \
    X(chain_waits, ALWAYS, "only the first dpas of a chain may wait")                                  \
    X(chain_alike, ALWAYS, "the members of a chain have equal opcodes and types")                      \
    X(chain_short_rows, ALWAYS, "below 8 rows a chain reuses src1 unchecked, so it must be the same")  \
    X(chain_independent, ALWAYS, "no member of a chain may read another's result")

enum { END_PAYLOAD_REGISTERS = 16, MAX_DATA_REGISTERS = 8, DPAS_ROW_BYTES = 32, DPAS_MAX_ROWS = 8 };

static bool is_present(const Operand *operand)
{
    return operand->file != FILE_NULL;
}

static int registers_for(const Subject *subject, int bytes)
{
    return (bytes + subject->grf_bytes - 1) >> __builtin_ctz((unsigned)subject->grf_bytes);
}

/* What a load fills or a store reads; 0 for a prefetch. */
static int data_length(const Instruction *send)
{
    if (send->message.kind == MESSAGE_STORE)
        return send->message.data_registers;
    return is_present(&send->dst) ? send->message.dst_registers : 0;
}

static bool is_prefetch(const Instruction *send)
{
    return send->message.kind == MESSAGE_LOAD && !is_present(&send->dst);
}

static bool send_operands(const Subject *subject)
{
    for (int slot = -1; slot < 2; slot++) {
        const Operand *operand = operand_in(subject->instruction, slot);
        if (operand->file == FILE_NULL && operand->offset == 0 && slot != 0)
            continue;
        if (operand->file != FILE_GRF || byte_in_register(subject, operand) ||
            !is_allocated_within_file(subject, slot))
            return false;
    }
    return true;
}

static bool send_direction(const Subject *subject)
{
    const Instruction *send = subject->instruction;
    MessageKind kind = send->message.kind;
    return is_present(&send->src[1]) == (kind == MESSAGE_STORE) &&
           (kind == MESSAGE_LOAD || is_present(&send->dst) == (kind == MESSAGE_FENCE));
}

static bool send_token(const Subject *subject)
{
    return subject->instruction->swsb.token_use == TOKEN_SET;
}

static bool signal_form(const Subject *subject)
{
    const Instruction *send = subject->instruction;
    return (subject->traits & IS_ACCESS) ||
           (send->mode.predicate == PREDICATE_NONE && send->message.address_registers == 1 &&
            data_length(send) == (send->message.kind == MESSAGE_FENCE));
}

static bool end_payload(const Subject *subject)
{
    int lowest = (subject->program->interface.registers - END_PAYLOAD_REGISTERS) * subject->grf_bytes;
    return subject->instruction->message.kind != MESSAGE_END_OF_THREAD ||
           subject->instruction->src[0].offset >= (uint32_t)lowest;
}

static bool send_overlap(const Subject *subject)
{
    const Instruction *send = subject->instruction;
    return !extents_overlap(extent_of(subject, send, -1), extent_of(subject, send, 0));
}

static bool argument_access(const Subject *subject)
{
    const Message *message = &subject->instruction->message;
    return message->space != SPACE_ARGUMENTS || message->kind == MESSAGE_LOAD;
}

static bool slm_access(const Subject *subject)
{
    const Instruction *send = subject->instruction;
    return send->message.space != SPACE_SLM || (subject->program->interface.slm_bytes > 0 &&
                                                send->message.cache == CACHE_DEFAULT && !is_prefetch(send));
}

static bool slm_order(const Subject *subject)
{
    const Message *message = &subject->instruction->message;
    return !subject->slm_load_tokens || message->space != SPACE_SLM ||
           (message->kind != MESSAGE_STORE && message->kind != MESSAGE_FENCE);
}

static bool is_element_size(unsigned bytes, unsigned smallest)
{
    return is_power_of_two(bytes) && bytes >= smallest && bytes <= 8;
}

static bool is_vector_length(unsigned length, unsigned longest)
{
    return length == 3 || (is_power_of_two(length) && length <= longest);
}

static bool scattered_elements(const Subject *subject)
{
    const Message *message = &subject->instruction->message;
    return message->transform == TRANSFORM_NONE && is_vector_length(message->vector, 8) &&
           is_element_size(message->element_bytes, message->vector == 1 ? 1 : 4);
}

static bool scattered_lengths(const Subject *subject)
{
    const Instruction *send = subject->instruction;
    const Message *message = &send->message;
    int native = subject->program->target->simd, width = max_int(send->mode.lanes, native);
    int address_bytes = message->space == SPACE_GLOBAL ? 8 : 4;
    int data = message->vector * registers_for(subject, width * max_int(message->element_bytes, 4));
    return width <= 2 * native &&
           message->address_registers == registers_for(subject, width * address_bytes) &&
           data <= MAX_DATA_REGISTERS && (is_prefetch(send) || data_length(send) == data);
}

static bool block_elements(const Subject *subject)
{
    const Message *message = &subject->instruction->message;
    return subject->instruction->mode.lanes == 1 && message->transform == TRANSFORM_NONE &&
           is_element_size(message->element_bytes, 4) && is_vector_length(message->vector, 64);
}

static bool block_lengths(const Subject *subject)
{
    const Instruction *send = subject->instruction;
    int needed = registers_for(subject, send->message.vector * send->message.element_bytes);
    return send->message.address_registers == 1 && needed <= MAX_DATA_REGISTERS &&
           (is_prefetch(send) || data_length(send) == needed);
}

static bool block_2d_form(const Subject *subject)
{
    const Instruction *send = subject->instruction;
    return subject->program->target->has_block_2d && send->message.space == SPACE_GLOBAL &&
           send->mode.lanes == 1 && send->message.address_registers == 1 &&
           is_element_size(send->message.element_bytes, 1);
}

static bool block_2d_transform(const Subject *subject)
{
    const Message *message = &subject->instruction->message;
    return message->transform == TRANSFORM_NONE ||
           (message->kind == MESSAGE_LOAD &&
            (message->transform == TRANSFORM_VNNI) == (message->element_bytes < 4));
}

static bool block_2d_lengths(const Subject *subject)
{
    const Instruction *send = subject->instruction;
    int longest_load = send->message.transform == TRANSFORM_TRANSPOSE ? 16 : 32;
    int longest = send->message.kind == MESSAGE_STORE ? MAX_DATA_REGISTERS : longest_load;
    return is_prefetch(send) || (data_length(send) >= 1 && data_length(send) <= longest);
}

DEFINE_RULES(send, SEND_RULES)

/* The dpas that this one is chained to, or NULL. */
static const Instruction *chained_predecessor(const Subject *subject)
{
    return subject->previous && subject->previous->atomic ? subject->previous : NULL;
}

static bool dpas_shape(const Subject *subject)
{
    const Instruction *dpas = subject->instruction;
    return dpas->mode.lanes == subject->program->target->simd && dpas->repeat >= 1 &&
           dpas->repeat <= DPAS_MAX_ROWS && dpas->mode.predicate == PREDICATE_NONE;
}

static bool dpas_operands(const Subject *subject)
{
    for (int slot = -1; slot < 3; slot++) {
        const Operand *operand = operand_in(subject->instruction, slot);
        if ((operand->file != FILE_GRF && (slot != 0 || is_present(operand))) || operand->modifiers ||
            !is_allocated_within_file(subject, slot))
            return false;
    }
    return true;
}

static bool dpas_alignment(const Subject *subject)
{
    const Instruction *dpas = subject->instruction;
    int a_byte = byte_in_register(subject, &dpas->src[2]);
    return !byte_in_register(subject, &dpas->dst) && !byte_in_register(subject, &dpas->src[0]) &&
           !byte_in_register(subject, &dpas->src[1]) &&
           (dpas->repeat == DPAS_MAX_ROWS ? a_byte : a_byte % DPAS_ROW_BYTES) == 0;
}

static bool accumulates(Type sum, Type b, Type a)
{
    if (type_bytes(b) == 1 && type_bytes(a) == 1)
        return sum == TYPE_D || (sum == TYPE_UD && b == TYPE_UB && a == TYPE_UB);
    if (b == TYPE_HF || b == TYPE_BF)
        return a == b && (sum == TYPE_F || sum == b);
    return b == TYPE_TF32 && a == b && sum == TYPE_F;
}

static bool dpas_types(const Subject *subject)
{
    const Instruction *dpas = subject->instruction;
    Type b = dpas->src[1].type, a = dpas->src[2].type;
    return accumulates(dpas->dst.type, b, a) && (b != TYPE_TF32 || subject->program->target->has_tf32) &&
           (!is_present(&dpas->src[0]) || accumulates(dpas->src[0].type, b, a));
}

static bool dpas_overlap(const Subject *subject)
{
    const Instruction *dpas = subject->instruction;
    if (is_dummy_dpas(dpas))
        return true;
    Extent result = extent_of(subject, dpas, -1), addend = extent_of(subject, dpas, 0);
    return ((addend.first == result.first && addend.end == result.end) || !extents_overlap(result, addend)) &&
           !extents_overlap(result, extent_of(subject, dpas, 1)) &&
           !extents_overlap(result, extent_of(subject, dpas, 2));
}

static bool dpas_pair(const Subject *subject)
{
    const Instruction *dpas = subject->instruction;
    return !dpas->shares_rows || (subject->program->interface.runs_fused && dpas->repeat == DPAS_MAX_ROWS);
}

static bool dummy_form(const Subject *subject)
{
    const Instruction *dpas = subject->instruction;
    return !is_dummy_dpas(dpas) || (dpas->atomic && !chained_predecessor(subject) &&
                                    !is_present(&dpas->src[0]) && dpas->src[1].offset == dpas->src[2].offset);
}

static bool dummy_successor(const Subject *subject)
{
    const Instruction *dpas = subject->instruction, *before = chained_predecessor(subject);
    return !before || !is_dummy_dpas(before) ||
           (before->dst.offset == dpas->dst.offset && before->src[1].offset != dpas->src[1].offset &&
            !starts_code_line(subject->position));
}

static bool chain_token(const Subject *subject)
{
    return (subject->instruction->swsb.token_use == TOKEN_SET) != subject->instruction->atomic;
}

static bool chain_waits(const Subject *subject)
{
    Swsb swsb = subject->instruction->swsb;
    return !chained_predecessor(subject) ||
           (swsb.distance == 0 && (swsb.token_use == TOKEN_NONE || swsb.token_use == TOKEN_SET));
}

static Type addend_type(const Instruction *dpas)
{
    return is_present(&dpas->src[0]) ? dpas->src[0].type : dpas->dst.type;
}

static bool chain_alike(const Subject *subject)
{
    const Instruction *dpas = subject->instruction, *before = chained_predecessor(subject);
    return !before || (before->shares_rows == dpas->shares_rows && before->dst.type == dpas->dst.type &&
                       addend_type(before) == addend_type(dpas) && before->src[1].type == dpas->src[1].type &&
                       before->src[2].type == dpas->src[2].type);
}

static bool chain_short_rows(const Subject *subject)
{
    const Instruction *dpas = subject->instruction, *before = chained_predecessor(subject);
    return !before || (before->repeat == DPAS_MAX_ROWS && dpas->repeat == DPAS_MAX_ROWS) ||
           before->src[1].offset == dpas->src[1].offset;
}

static bool chain_independent(const Subject *subject)
{
    if (!chained_predecessor(subject))
        return true;
    for (int slot = 0; slot < 3; slot++) {
        Extent read = extent_of(subject, subject->instruction, slot);
        for (int word = 0; word < (int)COUNT_OF(subject->chain_results); word++)
            if (subject->chain_results[word] &&
                (subject->chain_results[word] & registers_in_word(subject, read, word)))
                return false;
    }
    return true;
}

DEFINE_RULES(dpas, DPAS_RULES)
