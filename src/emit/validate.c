/* Walks a program, describes each instruction, and puts it to the rules. Whether waits cover every hazard
 * depends on all paths through the program, and is left to the simulator. */
#include "emit/validate.h"

#include "emit/emit.h"

static const uint32_t faults[HW_COUNT] = {[HW_XEHPC] = FAULT_HF_TO_INTEGER | FAULT_SEND_OVERLAP |
                                                       FAULT_FLOAT_SOURCE_REUSE | FAULT_NARROW_SWIZZLE |
                                                       FAULT_HF_MATH_BROADCAST | FAULT_LOW_END_PAYLOAD,
                                          [HW_XE2] = FAULT_MULTIPLY_SOURCE_REUSE | FAULT_NARROW_SWIZZLE |
                                                     FAULT_HF_MATH_BROADCAST | FAULT_LOW_END_PAYLOAD,
                                          [HW_XE3] = FAULT_MULTIPLY_SOURCE_REUSE | FAULT_HF_MATH_BROADCAST,
                                          [HW_XEHPG] = FAULT_LOW_END_PAYLOAD};

enum {
    BYTE_TRAITS = HAS_INTEGERS | HAS_SMALL_INTEGERS | HAS_BYTES,
    WORD_TRAITS = HAS_INTEGERS | HAS_SMALL_INTEGERS | HAS_WORDS
};
static const uint32_t type_traits[TYPE_COUNT] = {[TYPE_UB] = BYTE_TRAITS,
                                                 [TYPE_B] = BYTE_TRAITS,
                                                 [TYPE_UW] = WORD_TRAITS,
                                                 [TYPE_W] = WORD_TRAITS,
                                                 [TYPE_UD] = HAS_INTEGERS,
                                                 [TYPE_D] = HAS_INTEGERS,
                                                 [TYPE_UQ] = HAS_INTEGERS | HAS_QWORDS,
                                                 [TYPE_Q] = HAS_INTEGERS | HAS_QWORDS,
                                                 [TYPE_HF] = HAS_FLOATS | HAS_HF,
                                                 [TYPE_BF] = HAS_FLOATS | HAS_BF,
                                                 [TYPE_F] = HAS_FLOATS,
                                                 [TYPE_TF32] = HAS_FLOATS | HAS_TF32,
                                                 [TYPE_UV] = WORD_TRAITS | HAS_NIBBLES};
static const uint32_t file_traits[] = {[FILE_IMMEDIATE] = HAS_IMMEDIATE,
                                       [FILE_ACCUMULATOR] = HAS_SPECIAL_REGISTER,
                                       [FILE_FLAG] = HAS_SPECIAL_REGISTER,
                                       [FILE_CONTROL] = HAS_SPECIAL_REGISTER};
static const uint32_t opcode_traits[OP_COUNT] = {[OP_MUL] = IS_MULTIPLY,
                                                 [OP_MACL] = IS_MULTIPLY,
                                                 [OP_MACH] = IS_MULTIPLY,
                                                 [OP_ADD3] = IS_TERNARY,
                                                 [OP_MAD] = IS_MULTIPLY | IS_TERNARY,
                                                 [OP_CSEL] = IS_TERNARY};
static const uint32_t shape_traits[] = {
    [SHAPE_SCATTERED] = IS_SCATTERED, [SHAPE_BLOCK] = IS_BLOCK, [SHAPE_BLOCK_2D] = IS_BLOCK_2D};

static uint32_t operand_traits(const Operand *operand)
{
    return type_traits[operand->type] | file_traits[operand->file] | (operand->modifiers ? HAS_MODIFIERS : 0);
}

static bool fills_register_with_dwords(const Subject *subject, const Operand *operand)
{
    return operand->stride == 1 && type_bytes(operand->type) == 4 && byte_in_register(subject, operand) == 0;
}

static const Rule *visit_alu(Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    uint32_t traits = opcode_traits[instruction->opcode] | operand_traits(&instruction->dst) |
                      (instruction->mode.lanes > 1 ? IS_VECTOR : 0);
    int sources = source_count(instruction->opcode), widest = 2;
    bool is_plain = instruction->mode.lanes * 4 <= subject->grf_bytes &&
                    fills_register_with_dwords(subject, &instruction->dst);
    for (int slot = 0; slot < sources; slot++) {
        int bytes = type_bytes(instruction->src[slot].type);
        widest = bytes > widest ? bytes : widest;
        traits |= operand_traits(&instruction->src[slot]);
        is_plain &= instruction->src[slot].stride == 0 ||
                    fills_register_with_dwords(subject, &instruction->src[slot]);
    }
    subject->traits |= traits | (is_plain || !(traits & IS_VECTOR) ? 0 : HAS_REGIONS);
    subject->sources = sources;
    subject->execution_bytes = widest;
    const Rule *broken = check_alu(subject);
    if (!type_is_float(instruction->dst.type))
        subject->previous_integer = instruction;
    else
        subject->previous_float = instruction;
    if (instruction->dst.file == FILE_ACCUMULATOR)
        subject->accumulator_writer = instruction;
    return broken;
}

static const Rule *visit_dpas(Subject *subject)
{
    const Instruction *dpas = subject->instruction;
    const Rule *broken = check_dpas(subject);
    Extent result = is_dummy_dpas(dpas) ? (Extent){0, 0} : extent_of(subject, dpas, -1);
    for (int word = 0; word < (int)COUNT_OF(subject->chain_results); word++)
        subject->chain_results[word] =
            dpas->atomic ? subject->chain_results[word] | registers_in_word(subject, result, word) : 0;
    return broken;
}

static const Rule *visit_send(Subject *subject)
{
    const Instruction *send = subject->instruction;
    const Message *message = &send->message;
    if (message->kind == MESSAGE_LOAD || message->kind == MESSAGE_STORE)
        subject->traits |= IS_ACCESS | shape_traits[message->shape];
    const Rule *broken = check_send(subject);
    if (message->kind == MESSAGE_LOAD && message->space == SPACE_SLM)
        subject->slm_load_tokens |= 1U << send->swsb.token;
    subject->awaits_barrier |= message->kind == MESSAGE_BARRIER;
    return broken;
}

static void retire_tokens(Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    if (instruction->swsb.token_use == TOKEN_SET || instruction->swsb.token_use == TOKEN_WAIT_DST)
        subject->slm_load_tokens &= ~(1U << instruction->swsb.token);
    if (instruction->opcode == OP_SYNC_ALLWR)
        subject->slm_load_tokens &= instruction->src[0].file == FILE_NULL ? 0 : ~instruction->src[0].bits;
}

static void follow_marker(Subject *subject, Opcode marker)
{
    if (marker != OP_LOOP && marker != OP_IF)
        subject->depth--;
    if (marker != OP_END_LOOP && marker != OP_END_IF)
        subject->open_markers[subject->depth++] = (uint8_t)marker;
    subject->slm_load_tokens = 0;
}

static const Rule *visit(Subject *subject)
{
    const Instruction *instruction = subject->instruction;
    if (instruction->swsb.distance || instruction->swsb.token_use != TOKEN_NONE)
        subject->traits |= IS_ANNOTATED;
    const Rule *broken = check_control(subject);
    if (broken)
        return broken;
    if (subject->slm_load_tokens)
        retire_tokens(subject);
    switch (form_of(instruction)) {
    case FORM_UNARY:
    case FORM_BINARY:
    case FORM_TERNARY: return visit_alu(subject);
    case FORM_DPAS: return visit_dpas(subject);
    case FORM_SEND: return visit_send(subject);
    case FORM_JUMP:
    case FORM_NOTHING: follow_marker(subject, (Opcode)instruction->opcode); return NULL;
    case FORM_SYNC:
    case FORM_NOP: subject->awaits_barrier &= instruction->opcode != OP_SYNC_BAR; return NULL;
    }
    return NULL;
}

const Rule *find_broken_rule(const Program *program, int *index)
{
    Subject subject = {.program = program, .grf_bytes = program->target->grf_bytes};
    uint32_t gpu_faults = faults[program->target->hw];
    for (int i = 0; i < program->count; i++) {
        if (program->instructions[i].opcode == OP_NONE)
            continue;
        subject.instruction = &program->instructions[i];
        subject.traits = gpu_faults;
        const Rule *broken = visit(&subject);
        if (broken) {
            *index = i;
            return broken;
        }
        if (form_of(subject.instruction) != FORM_NOTHING) {
            subject.previous = subject.instruction;
            subject.position++;
        }
    }
    *index = -1;
    return check_kernel(&subject);
}

void validate_program(const Program *program)
{
    int index;
    const Rule *broken = find_broken_rule(program, &index);
    if (!broken)
        return;
    Text culprit = {.job = program->job};
    if (index < 0) {
        text_append(&culprit, "kernel %s", program->interface.name);
    } else {
        text_append(&culprit, "instruction %d, `", index);
        print_instruction(&culprit, program, index);
        text_append(&culprit, "`,");
    }
    job_fail(program->job, XEJIT_INTERNAL_ERROR, "%s breaks the %s rule %s: %s", culprit.chars,
             program->target->name, broken->name, broken->demand);
}
