/* Rules for every instruction (modes, SWSB, nesting), and for the kernel as a whole. */
#include "emit/validate.h"

#define CONTROL_RULES(X)                                                                                  \
    X(execution_size, ALWAYS, "lanes must be a power of two up to 32, and 1 for a jump or sync")          \
    X(flag_register, ALWAYS, "the flag must exist, and 32 lanes need an even one")                        \
    X(alu_only_modes, ALWAYS, "only ALU instructions saturate or test, and only dpas is Atomic")          \
    X(swsb_range, IS_ANNOTATED, "a distance is 1 to 7 and has a pipe; a token must exist")                \
    X(swsb_owner, IS_ANNOTATED, "only what runs out of order sets a token, and a label carries nothing")  \
    X(swsb_inferred_pipe, IS_ANNOTATED, "only ALU instructions and dpas have a pipe to infer")            \
    X(swsb_pair, IS_ANNOTATED, "this distance and token cannot share an instruction: put one on a sync")  \
    X(sync_mask, ALWAYS, "only sync.allrd and sync.allwr take a mask, an immediate of tokens that exist") \
    X(control_register_wait, ALWAYS, "an instruction that touches cr0, and the next, need A@1")           \
    X(chain_adjacent, ALWAYS, "an Atomic dpas must be followed at once by another dpas")                  \
    X(flow_nesting, ALWAYS, "loop, if and else markers must nest")                                        \
    X(flow_predicate, ALWAYS, "if and end_loop need a predicate, and else, nop and sync take none")       \
    X(barrier_pairing, ALWAYS, "each barrier message must be followed by one sync.bar")

#define KERNEL_RULES(X)                                                                                 \
    X(kernel_ends, ALWAYS, "the last instruction must end the thread, outside any loop, if or barrier") \
    X(register_mode, ALWAYS, "a kernel has 128 or 256 registers")                                       \
    X(group_size, ALWAYS, "a work-group has at most 1024 lanes and must fit the threads of one core")   \
    X(slm_size, ALWAYS, "a work-group's SLM must fit one core")                                         \
    X(argument_layout, ALWAYS, "pointers are 8-byte aligned, spans lie in the struct, and none overlap")

enum { MAX_DISTANCE = 7, MAX_LANES = 32, MAX_GROUP_LANES = 1024 };

static bool is_alu(const Instruction *instruction)
{
    Form form = form_of(instruction);
    return form == FORM_UNARY || form == FORM_BINARY || form == FORM_TERNARY;
}

static bool is_out_of_order(const Subject *subject)
{
    return takes_token(subject->program->target, subject->instruction->opcode);
}

static int token_count(const Program *program)
{
    return program->target->tokens[program->interface.registers > 128];
}

static bool execution_size(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    unsigned lanes = instruction->mode.lanes;
    return lanes == 1 || (is_power_of_two(lanes) && lanes <= MAX_LANES &&
                          (is_alu(instruction) || is_out_of_order(subject)));
}

static bool flag_register(const Subject *subject)
{
    Mode mode = subject->instruction->mode;
    if (mode.predicate == PREDICATE_NONE && mode.condition == CONDITION_NONE)
        return true;
    return mode.flag < subject->program->target->flags && (mode.lanes < 32 || mode.flag % 2 == 0);
}

static bool alu_only_modes(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    if (instruction->atomic && instruction->opcode != OP_DPAS)
        return false;
    return is_alu(instruction) ||
           (!instruction->mode.saturate && instruction->mode.condition == CONDITION_NONE);
}

static bool swsb_range(const Subject *subject)
{
    Swsb swsb = subject->instruction->swsb;
    if (swsb.distance && swsb.pipe == PIPE_MATH && subject->program->target->math_takes_token)
        return false;
    return swsb.distance <= MAX_DISTANCE && (swsb.distance == 0 || swsb.pipe != PIPE_NONE) &&
           (swsb.token_use == TOKEN_NONE || swsb.token < token_count(subject->program));
}

static bool swsb_owner(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    return form_of(instruction) != FORM_NOTHING &&
           (instruction->swsb.token_use != TOKEN_SET || is_out_of_order(subject));
}

static bool swsb_inferred_pipe(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    return instruction->swsb.distance == 0 || instruction->swsb.pipe != PIPE_INFERRED ||
           is_alu(instruction) || instruction->opcode == OP_DPAS;
}

static bool swsb_pair(const Subject *subject)
{
    Swsb swsb = subject->instruction->swsb;
    if (swsb.distance == 0 || swsb.token_use == TOKEN_NONE)
        return true;
    if (subject->program->target->has_short_swsb)
        return swsb.pipe == (subject->instruction->opcode == OP_SEND ? PIPE_ALL : PIPE_INFERRED) &&
               swsb.token_use == (is_out_of_order(subject) ? TOKEN_SET : TOKEN_WAIT_DST);
    if (subject->instruction->opcode == OP_SEND)
        return swsb.token_use == TOKEN_SET &&
               (swsb.pipe == PIPE_ALL || swsb.pipe == PIPE_INTEGER || swsb.pipe == PIPE_FLOAT);
    if (subject->instruction->opcode == OP_DPAS)
        return swsb.pipe == PIPE_INFERRED;
    return swsb.pipe == PIPE_INFERRED || (swsb.pipe == PIPE_ALL && swsb.token_use == TOKEN_WAIT_DST);
}

static bool sync_mask(const Subject *subject)
{
    const Instruction *sync = subject->instruction;
    if (form_of(sync) != FORM_SYNC || sync->src[0].file == FILE_NULL)
        return true;
    return source_count(sync->opcode) == 1 && sync->src[0].file == FILE_IMMEDIATE && sync->src[0].bits != 0 &&
           (uint64_t)sync->src[0].bits >> token_count(subject->program) == 0;
}

static bool touches_control_register(const Instruction *instruction)
{
    return instruction->dst.file == FILE_CONTROL || instruction->src[0].file == FILE_CONTROL ||
           instruction->src[1].file == FILE_CONTROL;
}

static bool control_register_wait(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    if (!touches_control_register(instruction) &&
        !(subject->previous && touches_control_register(subject->previous)))
        return true;
    return form_of(instruction) == FORM_NOTHING ||
           (instruction->swsb.pipe == PIPE_ALL && instruction->swsb.distance == 1);
}

static bool chain_adjacent(const Subject *subject)
{
    return !subject->previous || !subject->previous->atomic || subject->instruction->opcode == OP_DPAS;
}

static bool barrier_pairing(const Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    if (instruction->opcode == OP_SEND && instruction->message.kind == MESSAGE_BARRIER)
        return !subject->awaits_barrier;
    return instruction->opcode != OP_SYNC_BAR || subject->awaits_barrier;
}

static bool flow_nesting(const Subject *subject)
{
    Opcode marker = subject->instruction->opcode;
    if (!is_flow_marker(marker))
        return true;
    Opcode innermost = subject->depth ? subject->open_markers[subject->depth - 1] : OP_NONE;
    switch (marker) {
    case OP_END_LOOP: return innermost == OP_LOOP;
    case OP_ELSE: return innermost == OP_IF;
    case OP_END_IF: return innermost == OP_IF || innermost == OP_ELSE;
    default: return subject->depth < MAX_NESTING;
    }
}

static bool flow_predicate(const Subject *subject)
{
    Opcode opcode = subject->instruction->opcode;
    if (subject->instruction->mode.predicate == PREDICATE_NONE)
        return opcode != OP_IF && opcode != OP_END_LOOP;
    return opcode != OP_ELSE && opcode != OP_NOP && form_of(subject->instruction) != FORM_SYNC;
}

DEFINE_RULES(control, CONTROL_RULES)

static bool kernel_ends(const Subject *subject)
{
    const Instruction *last = subject->previous;
    return last && last == subject->instruction && last->opcode == OP_SEND &&
           last->message.kind == MESSAGE_END_OF_THREAD && subject->depth == 0 && !subject->awaits_barrier;
}

static bool register_mode(const Subject *subject)
{
    return subject->program->interface.registers == 128 || subject->program->interface.registers == 256;
}

static bool group_size(const Subject *subject)
{
    const KernelInterface *interface = &subject->program->interface;
    const Target *target = subject->program->target;
    return interface->threads >= 1 &&
           interface->threads <= target->eus_per_core * target->threads_per_eu[interface->registers > 128] &&
           interface->threads * interface->simd <= MAX_GROUP_LANES;
}

static bool slm_size(const Subject *subject)
{
    int bytes = subject->program->interface.slm_bytes;
    return bytes >= 0 && bytes <= subject->program->target->slm_bytes;
}

static bool argument_layout(const Subject *subject)
{
    const KernelInterface *interface = &subject->program->interface;
    Extent places[MAX_POINTERS + MAX_ARGUMENT_SPANS];
    int count = 0;
    for (int i = 0; i < interface->pointer_count; i++) {
        if (interface->pointer_offsets[i] % 8)
            return false;
        places[count++] = (Extent){interface->pointer_offsets[i], interface->pointer_offsets[i] + 8U};
    }
    for (int i = 0; i < interface->span_count; i++) {
        const ArgumentSpan *span = &interface->spans[i];
        if (span->bytes == 0 || span->struct_offset + span->bytes > interface->struct_bytes)
            return false;
        places[count++] = (Extent){span->block_offset, (uint32_t)span->block_offset + span->bytes};
    }
    for (int i = 0; i < count; i++)
        for (int j = 0; j < i; j++)
            if (extents_overlap(places[i], places[j]))
                return false;
    return true;
}

DEFINE_RULES(kernel, KERNEL_RULES)
