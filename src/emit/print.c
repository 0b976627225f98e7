/* A program as text, in the syntax of Intel's assembler. */
#include <string.h>

#include "emit/emit.h"
#include "emit/encode.h"

static const char *const register_prefixes[] = {
    [FILE_GRF] = "r", [FILE_ACCUMULATOR] = "acc", [FILE_FLAG] = "f", [FILE_CONTROL] = "cr"};
static const char *const condition_names[] = {
    [CONDITION_EQ] = "eq", [CONDITION_NE] = "ne", [CONDITION_GT] = "gt",
    [CONDITION_GE] = "ge", [CONDITION_LT] = "lt", [CONDITION_LE] = "le"};
static const char *const pipe_names[] = {
    [PIPE_NONE] = "",  [PIPE_INTEGER] = "I", [PIPE_FLOAT] = "F",  [PIPE_LONG] = "L",
    [PIPE_MATH] = "M", [PIPE_ALL] = "A",     [PIPE_INFERRED] = ""};
static const char *const token_suffixes[] = {
    [TOKEN_SET] = "", [TOKEN_WAIT_SRC] = ".src", [TOKEN_WAIT_DST] = ".dst"};
static const char *const unit_names[] = {[UNIT_GATEWAY] = "gtwy", [UNIT_SLM] = "slm", [UNIT_GLOBAL] = "ugm"};
static const char *const space_names[] = {
    [SPACE_GLOBAL] = "global", [SPACE_ARGUMENTS] = "arguments", [SPACE_SLM] = "SLM"};
static const char *const shape_names[] = {
    [SHAPE_SCATTERED] = "scattered", [SHAPE_BLOCK] = "block", [SHAPE_BLOCK_2D] = "2D"};
static const char *const transform_suffixes[] = {
    [TRANSFORM_NONE] = "", [TRANSFORM_VNNI] = ", VNNI", [TRANSFORM_TRANSPOSE] = ", transposed"};
static const char *const cache_suffixes[] = {
    [CACHE_DEFAULT] = "", [CACHE_BOTH] = ", in L1 and L3", [CACHE_L3_ONLY] = ", in L3 only"};

static void print_register(Text *text, const Target *target, const Operand *operand, bool with_element)
{
    RegisterAddress address = register_address(target, operand);
    uint32_t element = address.byte / (uint32_t)type_bytes(operand->type);
    if (operand->file == FILE_GRF && operand->vreg) {
        text_append(text, operand->offset ? "v%u+%u" : "v%u", operand->vreg, operand->offset);
    } else if (operand->file == FILE_NULL) {
        text_append(text, element ? "null.%u" : "null", element);
    } else if (operand->file == FILE_IMMEDIATE) {
        text_append(text, "0x%X", operand->bits);
    } else {
        text_append(text, "%s%u", register_prefixes[operand->file], address.number);
        if (with_element || element)
            text_append(text, ".%u", element);
    }
}

/* Floats print as bits, which survive any assembler's rounding. */
static void print_immediate(Text *text, const Operand *operand)
{
    uint32_t bits = operand->bits;
    if (operand->type == TYPE_D || operand->type == TYPE_W)
        text_append(text, "%d", operand->type == TYPE_W ? (int16_t)bits : (int32_t)bits);
    else
        text_append(text, "0x%X",
                    operand->type == TYPE_UW || operand->type == TYPE_HF ? bits & 0xFFFF : bits);
}

static void print_source(Text *text, const Target *target, const Instruction *instruction, int slot)
{
    const Operand *source = &instruction->src[slot];
    int stride = source_stride(instruction, slot);
    text_append(text, " ");
    if (source->file == FILE_IMMEDIATE) {
        print_immediate(text, source);
    } else {
        const char *negation = is_logic_opcode(instruction->opcode) ? "~" : "-";
        text_append(text, "%s%s", source->modifiers & MODIFIER_NEGATE ? negation : "",
                    source->modifiers & MODIFIER_ABS ? "(abs)" : "");
        print_register(text, target, source, true);
        if (form_of(instruction) != FORM_TERNARY)
            text_append(text, "<%d;1,0>", stride);
        else if (slot == 2)
            text_append(text, "<%d>", stride);
        else
            text_append(text, "<%d;%d>", ternary_region(stride).vertical, ternary_region(stride).horizontal);
    }
    text_append(text, ":%s", type_name(source->type));
}

static void print_alu(Text *text, const Target *target, const Instruction *instruction)
{
    Mode mode = instruction->mode;
    text_append(text, "%s (%d|M0) ", opcode_name(instruction->opcode), mode.lanes);
    if (mode.condition != CONDITION_NONE)
        text_append(text, "(%s)f%d.%d ", condition_names[mode.condition], mode.flag / 2, mode.flag % 2);
    if (mode.saturate)
        text_append(text, "(sat)");
    print_register(text, target, &instruction->dst, true);
    text_append(text, "<%d>:%s", destination_stride(instruction), type_name(instruction->dst.type));
    for (int slot = 0; slot < source_count(instruction->opcode); slot++)
        print_source(text, target, instruction, slot);
}

static void print_dpas(Text *text, const Target *target, const Instruction *dpas)
{
    text_append(text, "dpas%s.8x%d (%d|M0)", dpas->shares_rows ? "w" : "", dpas->repeat, dpas->mode.lanes);
    for (int slot = -1; slot < 3; slot++) {
        const Operand *operand = operand_in(dpas, slot);
        text_append(text, " ");
        print_register(text, target, operand, slot == 2);
        text_append(text, ":%s", type_name(operand->file == FILE_NULL ? dpas->dst.type : operand->type));
    }
}

static void print_send(Text *text, const Target *target, const Instruction *send)
{
    SendDescriptors message = encode_message(target, send);
    text_append(text, "send.%s (%d|M0)", unit_names[message.unit], send->mode.lanes);
    for (int slot = -1; slot < 2; slot++) {
        text_append(text, " ");
        print_register(text, target, operand_in(send, slot), false);
    }
    text_append(text, ":%u 0x%X 0x%08X", message.data_registers, message.extended, message.descriptor);
}

static void print_sync(Text *text, const Instruction *sync)
{
    uint32_t tokens = sync->src[0].bits;
    text_append(text, "%s ", opcode_name(sync->opcode));
    if (sync->src[0].file != FILE_IMMEDIATE || tokens == 0) {
        text_append(text, sync->src[0].file == FILE_IMMEDIATE ? "0x0" : "null");
        return;
    }
    for (const char *separator = "("; tokens; tokens &= tokens - 1, separator = ",")
        text_append(text, "%s$%d", separator, __builtin_ctz(tokens));
    text_append(text, ")");
}

/* The index of the marker that a jump goes to, which names its label; or -1. */
static int jump_target(const Program *program, int jump)
{
    int step = program->instructions[jump].opcode == OP_END_LOOP ? -1 : 1;
    int depth = 0;
    for (int index = jump + step; index >= 0 && index < program->count; index += step) {
        Opcode opcode = program->instructions[index].opcode;
        if (opcode == OP_LOOP || opcode == OP_IF)
            depth += step;
        else if (opcode == OP_END_LOOP || opcode == OP_END_IF)
            depth -= step;
        if (depth < 0 || (depth == 0 && step > 0 && opcode == OP_ELSE))
            return index;
    }
    return -1;
}

static void print_options(Text *text, const Target *target, const Instruction *instruction)
{
    Swsb swsb = instruction->swsb;
    bool ends_thread = instruction->opcode == OP_SEND && instruction->message.kind == MESSAGE_END_OF_THREAD;
    const char *separator = " {";
    if (instruction->atomic || ends_thread) {
        text_append(text, "%s%s", separator, ends_thread ? "EOT" : "Atomic");
        separator = ",";
    }
    if (enables_accumulator(target, instruction->opcode)) {
        text_append(text, "%sAccWrEn", separator);
        separator = ",";
    }
    if (swsb.distance) {
        text_append(text, "%s%s@%d", separator, pipe_names[swsb.pipe], swsb.distance);
        separator = ",";
    }
    if (swsb.token_use != TOKEN_NONE) {
        text_append(text, "%s$%d%s", separator, swsb.token, token_suffixes[swsb.token_use]);
        separator = ",";
    }
    if (*separator == ',')
        text_append(text, "}");
}

static void describe_access(Text *text, const Instruction *send)
{
    const Message *message = &send->message;
    bool stores = message->kind == MESSAGE_STORE, prefetches = !stores && send->dst.file == FILE_NULL;
    const char *verb = prefetches ? "prefetch" : "load";
    text_append(text, "%s %s %s d%d", space_names[message->space], shape_names[message->shape],
                stores ? "store" : verb, 8 * message->element_bytes);
    if (message->shape != SHAPE_BLOCK_2D && message->vector != 1)
        text_append(text, "x%d", message->vector);
    if (!prefetches)
        text_append(text, ", %d GRF", stores ? message->data_registers : message->dst_registers);
    text_append(text, "%s%s", transform_suffixes[message->transform], cache_suffixes[message->cache]);
}

static void comment_on_send(Text *text, const Target *target, const Instruction *send)
{
    text_append(text, " // ");
    switch ((MessageKind)send->message.kind) {
    case MESSAGE_LOAD:
    case MESSAGE_STORE: describe_access(text, send); break;
    case MESSAGE_FENCE:
        text_append(text, "%s fence%s", space_names[send->message.space],
                    target->needs_clean_exit && send->message.space != SPACE_SLM ? ", flush type 6" : "");
        break;
    case MESSAGE_BARRIER: text_append(text, "barrier"); break;
    case MESSAGE_END_OF_THREAD: text_append(text, "end of thread"); break;
    }
}

static void comment_on_floats(Text *text, const Instruction *instruction)
{
    for (int slot = 0; slot < source_count(instruction->opcode); slot++) {
        const Operand *source = &instruction->src[slot];
        if (source->file == FILE_IMMEDIATE && source->type == TYPE_F) {
            float value;
            memcpy(&value, &source->bits, sizeof value);
            text_append(text, " // %.9g", (double)value);
        }
    }
}

static void print_mask(Text *text, const Instruction *instruction)
{
    Predicate predicate = machine_predicate(instruction);
    int flag = instruction->mode.flag;
    if (predicate != PREDICATE_NONE)
        text_append(text, "(W&%sf%d.%d) ", predicate == PREDICATE_CLEAR ? "~" : "", flag / 2, flag % 2);
    else if (instruction->opcode != OP_NOP)
        text_append(text, "(W) ");
}

static void print_operation(Text *text, const Program *program, int index)
{
    const Instruction *instruction = &program->instructions[index];
    print_mask(text, instruction);
    switch (form_of(instruction)) {
    case FORM_DPAS: print_dpas(text, program->target, instruction); break;
    case FORM_SEND: print_send(text, program->target, instruction); break;
    case FORM_SYNC: print_sync(text, instruction); break;
    case FORM_NOP: text_append(text, "nop"); break;
    case FORM_JUMP: text_append(text, "jmpi L%d", jump_target(program, index)); break;
    default: print_alu(text, program->target, instruction); break;
    }
    print_options(text, program->target, instruction);
    if (instruction->opcode == OP_SEND)
        comment_on_send(text, program->target, instruction);
    else
        comment_on_floats(text, instruction);
}

void print_instruction(Text *text, const Program *program, int index)
{
    const Instruction *instruction = &program->instructions[index];
    if (form_of(instruction) != FORM_NOTHING)
        print_operation(text, program, index);
    if (instruction->opcode == OP_ELSE)
        text_append(text, "\nL%d:", index);
    else if (instruction->opcode == OP_LOOP || instruction->opcode == OP_END_IF)
        text_append(text, "L%d:", index);
    else if (instruction->opcode == OP_NONE)
        text_append(text, "// removed");
}

static bool names_virtual_registers(const Instruction *instruction)
{
    return instruction->dst.vreg || instruction->src[0].vreg || instruction->src[1].vreg ||
           instruction->src[2].vreg;
}

void print_program(Text *text, const Program *program)
{
    bool is_allocated = true;
    for (int index = 0; index < program->count; index++) {
        const Instruction *instruction = &program->instructions[index];
        if (instruction->opcode == OP_NONE)
            continue;
        is_allocated = is_allocated && !names_virtual_registers(instruction);
        if (form_of(instruction) != FORM_NOTHING)
            text_append(text, "    ");
        print_instruction(text, program, index);
        text_append(text, "\n");
    }
    for (int i = 0; is_allocated && i < PADDING_NOPS; i++)
        text_append(text, "    nop\n");
}
