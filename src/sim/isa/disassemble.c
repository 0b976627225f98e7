#include "sim/isa/instruction.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

typedef struct Line {
    char *text;
    size_t size, length;
    const SimInstruction *instruction;
    unsigned options; /* written so far between the braces */
} Line;

__attribute__((format(printf, 2, 3))) static void put(Line *line, const char *format, ...)
{
    if (line->length >= line->size)
        return;
    va_list arguments;
    va_start(arguments, format);
    int written = vsnprintf(line->text + line->length, line->size - line->length, format, arguments);
    va_end(arguments);
    line->length += written > 0 ? (size_t)written : 0;
}

static bool is_macro(const SimInstruction *instruction)
{
    return instruction->opcode == SIM_OP_MADM || instruction->condition == SIM_COND_EARLY_OUT;
}

static void put_register(Line *line, const SimOperand *operand)
{
    static const char *const prefixes[] = {
        [SIM_FILE_GRF] = "r",          [SIM_FILE_ADDRESS] = "a",         [SIM_FILE_ACC] = "acc",
        [SIM_FILE_FLAG] = "f",         [SIM_FILE_CHANNEL_ENABLE] = "ce", [SIM_FILE_MESSAGE] = "msg",
        [SIM_FILE_SCALAR] = "s",       [SIM_FILE_STATE] = "sr",          [SIM_FILE_CONTROL] = "cr",
        [SIM_FILE_NOTIFICATION] = "n", [SIM_FILE_TIMESTAMP] = "tm",      [SIM_FILE_OTHER] = "arf"};
    if (operand->file == SIM_FILE_NULL || operand->file == SIM_FILE_IP)
        put(line, operand->file == SIM_FILE_IP ? "ip" : "null");
    else if (operand->file == SIM_FILE_ACC && operand->reg >= 8)
        put(line, "mme%u", operand->reg - 8u);
    else
        put(line, "%s%u", prefixes[operand->file], operand->reg);
}

static void put_location(Line *line, const SimOperand *operand)
{
    if (operand->indirect) {
        put(line, "r[a0.%u", operand->address_index);
        if (operand->address_offset)
            put(line, ",%d", operand->address_offset);
        put(line, "]");
        return;
    }
    put_register(line, operand);
    if (is_macro(line->instruction) && operand->macro_register == SIM_NO_MACRO_REGISTER)
        put(line, ".nomme");
    else if (is_macro(line->instruction))
        put(line, ".mme%u", operand->macro_register);
    else if (operand->file != SIM_FILE_NULL && operand->file != SIM_FILE_IP)
        put(line, ".%u", operand->offset * 8u / sim_types[operand->type].bits);
}

static void put_source(Line *line, unsigned index)
{
    const SimInstruction *instruction = line->instruction;
    const SimOperand *source = &instruction->src[index];
    if (source->file == SIM_FILE_IMMEDIATE) {
        put(line, " 0x%" PRIX64 ":%s", source->immediate, sim_types[source->type].name);
        return;
    }
    bool logic = instruction->opcode >= SIM_OP_NOT && instruction->opcode <= SIM_OP_XOR;
    put(line, " %s%s", !source->negate ? "" : logic ? "~" : "-", source->absolute ? "(abs)" : "");
    put_location(line, source);
    if (source->per_row)
        put(line, "<%u,%u>", source->width, source->hstride);
    else if (instruction->form != SIM_FORM_TERNARY)
        put(line, "<%u;%u,%u>", source->vstride, source->width, source->hstride);
    else if (!is_macro(instruction) && index == 2)
        put(line, "<%u>", source->hstride);
    else if (!is_macro(instruction))
        put(line, "<%u;%u>", source->vstride, source->hstride);
    put(line, ":%s", sim_types[source->type].name);
}

static void put_alu(Line *line)
{
    static const char *const conditions[] = {"", "eq", "ne", "gt", "ge", "lt", "le", "eo", "ov", "un"};
    const SimInstruction *instruction = line->instruction;
    if (instruction->condition)
        put(line, " (%s)f%u.%u", conditions[instruction->condition], instruction->flag / 2u,
            instruction->flag % 2u);
    put(line, " %s", instruction->saturate ? "(sat)" : "");
    put_location(line, &instruction->dst);
    if (!is_macro(instruction))
        put(line, "<%u>", instruction->dst.hstride);
    put(line, ":%s", sim_types[instruction->dst.type].name);
    for (unsigned i = 0; i < instruction->source_count; i++)
        put_source(line, i);
}

static void put_dpas(Line *line)
{
    for (unsigned i = 0; i < 4; i++) {
        const SimOperand *operand = i ? &line->instruction->src[i - 1] : &line->instruction->dst;
        put(line, " ");
        (i == 3 || operand->offset ? put_location : put_register)(line, operand);
        put(line, ":%s", sim_types[operand->type].name);
    }
}

static void put_send(Line *line)
{
    const SimInstruction *instruction = line->instruction;
    const SimSend *send = &instruction->send;
    for (unsigned i = 0; i < (send->gathered_registers ? 1 : 3); i++) {
        put(line, " ");
        put_register(line, i ? &instruction->src[i - 1] : &instruction->dst);
    }
    if (send->gathered_registers)
        put(line, " r[s0.%u]", instruction->src[0].offset);
    else if (!send->extended_in_register || send->extended_is_offset)
        put(line, ":%u", send->message.src1_registers);
    if (!send->extended_in_register)
        put(line, " 0x%X", send->extended_descriptor);
    else if (send->extended_descriptor)
        put(line, " 0x%X:a0.%u", send->extended_descriptor, send->extended_index);
    else
        put(line, " a0.%u", send->extended_index);
    if (send->descriptor_in_register)
        put(line, " a0.0");
    else
        put(line, " 0x%08X", send->descriptor);
}

static void put_sync(Line *line)
{
    const SimOperand *source = &line->instruction->src[0];
    put(line, " ");
    if (source->file != SIM_FILE_IMMEDIATE) {
        put_location(line, source);
    } else if (line->instruction->function > SIM_SYNC_ALLWR) {
        put(line, "0x%" PRIX64, source->immediate);
    } else {
        put(line, "(");
        for (unsigned token = 0, written = 0; token < 32; token++)
            if (source->immediate >> token & 1)
                put(line, "%s$%u", written++ ? "," : "", token);
        put(line, ")");
    }
}

static void put_branch(Line *line)
{
    const SimInstruction *instruction = line->instruction;
    for (unsigned i = 0; i < 2; i++) {
        const SimOperand *operand = i ? &instruction->src[0] : &instruction->dst;
        if (operand->file != SIM_FILE_NONE) {
            put(line, " ");
            put_location(line, operand);
        }
    }
    if (instruction->has_jip)
        put(line, " L%u", instruction->jip);
    if (instruction->has_uip)
        put(line, " L%u", instruction->uip);
}

static void put_predicate(Line *line)
{
    const SimInstruction *instruction = line->instruction;
    if (!instruction->predicate) {
        put(line, "%s", instruction->no_mask ? "(W) " : "");
        return;
    }
    put(line, "(%s%sf%u.%u", instruction->no_mask ? "W&" : "", instruction->predicate_inverted ? "~" : "",
        instruction->flag / 2u, instruction->flag % 2u);
    if (instruction->predicate != SIM_PRED_LANES)
        put(line, instruction->predicate == SIM_PRED_ANY ? ".any" : ".all");
    if (instruction->predicate_group)
        put(line, "%uh", instruction->predicate_group);
    else if (instruction->predicate != SIM_PRED_LANES && instruction->hw == SIM_XEHPG)
        put(line, "v");
    put(line, ") ");
}

static void put_mnemonic(Line *line)
{
    static const char *const math[16] = {"", "inv",  "log", "exp",  "sqt",  "rsqt", "sin",  "cos",
                                         "", "fdiv", "pow", "idiv", "iqot", "irem", "invm", "rsqtm"};
    static const char *const sync[16] = {"nop", "", "allrd", "allwr", [12] = "flush", "fence", "bar", "host"};
    static const char *const units[16] = {"null", "ugml", "smpl", "gtwy", "dc2", "rc",  "urb", "btd",
                                          "rta",  "dcro", "dc0",  "pixi", "dc1", "tgm", "slm", "ugm"};
    const SimInstruction *instruction = line->instruction;
    put(line, "%s%s", sim_opcode_name(instruction->opcode), instruction->branch_control ? ".b" : "");
    if (instruction->form == SIM_FORM_MATH || instruction->form == SIM_FORM_SYNC)
        put(line, ".%s", (instruction->form == SIM_FORM_MATH ? math : sync)[instruction->function]);
    else if (instruction->form == SIM_FORM_SEND)
        put(line, ".%s", units[instruction->send.encoded_unit]);
    else if (instruction->form == SIM_FORM_DPAS)
        put(line, ".%ux%u", instruction->systolic_depth, instruction->repeat_count);
    else if (instruction->opcode == SIM_OP_BFN)
        put(line, ".0x%X", instruction->function);
    if (instruction->form != SIM_FORM_NONE && instruction->form != SIM_FORM_SYNC &&
        instruction->opcode != SIM_OP_JMPI)
        put(line, " (%u|M%u)", instruction->exec_size, instruction->channel_offset);
}

static bool put_option(Line *line, bool present, const char *name)
{
    if (present)
        put(line, "%s%s", line->options++ ? "," : " {", name);
    return present;
}

static void put_options(Line *line)
{
    static const char *const pipes[] = {"", "A", "I", "F", "L", "M", "S"};
    static const char *const uses[] = {"", "", ".src", ".dst"};
    const SimInstruction *instruction = line->instruction;
    const SimSwsb *swsb = &instruction->swsb;
    bool implied_offset = instruction->hw != SIM_XEHPC && instruction->hw != SIM_XEHPG &&
                          instruction->send.message.unit == SIM_UNIT_UGM;
    put_option(line, instruction->writes_acc && instruction->hw == SIM_XEHPG, "AccWrEn");
    put_option(line, instruction->atomic, "Atomic");
    put_option(line, instruction->bytes == 8, "Compacted");
    put_option(line, instruction->end_of_thread, "EOT");
    put_option(line, instruction->send.extended_is_offset && !implied_offset, "ExBSO");
    if (put_option(line, swsb->distance, pipes[swsb->pipe]))
        put(line, "@%u", swsb->distance);
    if (put_option(line, swsb->token_use, "$"))
        put(line, "%u%s", swsb->token, uses[swsb->token_use]);
    put_option(line, swsb->no_acc_token, "NoAccSBSet");
    if (line->options)
        put(line, "}");
}

void sim_disassemble(const SimInstruction *instruction, char *text, size_t size)
{
    Line line = {.text = text, .size = size, .instruction = instruction};
    put_predicate(&line);
    put_mnemonic(&line);
    switch (instruction->form) {
    case SIM_FORM_NONE: break;
    case SIM_FORM_DPAS: put_dpas(&line); break;
    case SIM_FORM_SEND: put_send(&line); break;
    case SIM_FORM_SYNC: put_sync(&line); break;
    case SIM_FORM_BRANCH: put_branch(&line); break;
    default: put_alu(&line); break;
    }
    put_options(&line);
}
