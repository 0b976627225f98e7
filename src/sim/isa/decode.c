#include "sim/isa/compaction.h"

#include <string.h>

typedef struct Decoder {
    NativeBits bits;
    SimInstruction *out;
    bool wide; /* 64-byte registers, whose fields have a bit more or count in words */
    const char *problem;
} Decoder;

static const SimForm forms[SIM_OP_LIMIT] = {
#define X(name, mnemonic, code, form) [code] = SIM_FORM_##form,
    SIM_OPCODES(X)
#undef X
};

static uint32_t field(const Decoder *decoder, unsigned low, unsigned count)
{
    return native_field(&decoder->bits, low, count);
}

static uint8_t small(const Decoder *decoder, unsigned low, unsigned count)
{
    return (uint8_t)field(decoder, low, count);
}

static bool bit(const Decoder *decoder, unsigned at)
{
    return field(decoder, at, 1);
}

static uint8_t stride(uint32_t code)
{
    return (uint8_t)((1u << code) >> 1);
}

static SimType register_type(Decoder *decoder, uint32_t code)
{
    static const SimType types[16] = {SIM_TYPE_UB,  SIM_TYPE_UW, SIM_TYPE_UD,   SIM_TYPE_UQ,
                                      SIM_TYPE_B,   SIM_TYPE_W,  SIM_TYPE_D,    SIM_TYPE_Q,
                                      SIM_TYPE_BF8, SIM_TYPE_HF, SIM_TYPE_F,    SIM_TYPE_DF,
                                      SIM_TYPE_HF8, SIM_TYPE_BF, SIM_TYPE_TF32, SIM_TYPE_NONE};
    if (types[code] == SIM_TYPE_NONE)
        decoder->problem = "a reserved type";
    return types[code];
}

static void name_register(Decoder *decoder, SimOperand *operand, bool is_grf, uint32_t number)
{
    static const SimFile files[16] = {
        SIM_FILE_NULL,           SIM_FILE_ADDRESS,      SIM_FILE_ACC,    SIM_FILE_FLAG,
        SIM_FILE_CHANNEL_ENABLE, SIM_FILE_MESSAGE,      SIM_FILE_SCALAR, SIM_FILE_STATE,
        SIM_FILE_CONTROL,        SIM_FILE_NOTIFICATION, SIM_FILE_IP,     SIM_FILE_OTHER,
        SIM_FILE_TIMESTAMP,      SIM_FILE_OTHER,        SIM_FILE_NONE,   SIM_FILE_OTHER};
    operand->file = is_grf ? SIM_FILE_GRF : files[number >> 4];
    operand->reg = (uint16_t)(is_grf ? number : operand->file == SIM_FILE_NULL ? 0 : number & 15);
    operand->width = 1;
    operand->macro_register = SIM_NO_MACRO_REGISTER;
    if (operand->file == SIM_FILE_NONE)
        decoder->problem = "a reserved architecture register";
}

static bool uses_macro_registers(const SimInstruction *out)
{
    return out->opcode == SIM_OP_MADM || (out->opcode == SIM_OP_MATH && out->function >= SIM_MATH_INVM);
}

/* The 16 bits that every direct operand has: stride, file, subregister and register. */
static void direct_operand(Decoder *decoder, SimOperand *operand, unsigned low, bool low_offset_bit)
{
    name_register(decoder, operand, bit(decoder, low + 2), field(decoder, low + 8, 8));
    uint8_t subregister = small(decoder, low + 3, 5);
    if (uses_macro_registers(decoder->out)) {
        operand->macro_register = subregister & 15;
        if (operand->macro_register > SIM_NO_MACRO_REGISTER)
            decoder->problem = "a reserved math macro register";
    } else {
        operand->offset = (uint8_t)(decoder->wide ? subregister << 1 | low_offset_bit : subregister);
    }
}

static void indirect_operand(Decoder *decoder, SimOperand *operand, unsigned low, bool low_offset_bit)
{
    name_register(decoder, operand, true, 0);
    int offset = (int)(field(decoder, low + 2, 10) ^ 0x200) - 0x200;
    operand->indirect = true;
    operand->address_offset = (int16_t)(decoder->wide ? offset * 2 + low_offset_bit : offset);
    operand->address_index = small(decoder, low + 12, 4);
}

static void set_modifiers(SimOperand *operand, uint32_t code)
{
    operand->absolute = code & 1;
    operand->negate = code >> 1;
}

static void set_linear_region(SimOperand *operand, uint8_t lanes, uint8_t hstride)
{
    operand->vstride = 0;
    operand->width = lanes;
    operand->hstride = hstride;
}

static void set_immediate(SimOperand *operand, SimType type, uint64_t value)
{
    *operand = (SimOperand){.file = SIM_FILE_IMMEDIATE,
                            .type = type,
                            .width = 1,
                            .immediate = value,
                            .macro_register = SIM_NO_MACRO_REGISTER};
}

static void immediate_source(Decoder *decoder, SimOperand *operand, uint32_t type_code)
{
    uint64_t value = field(decoder, 96, 32);
    /* No immediate is a byte, so the bytes' codes name the packed vectors. */
    if (type_code == 0 || type_code == 4 || type_code == 8) {
        set_immediate(operand,
                      type_code == 0   ? SIM_TYPE_UV
                      : type_code == 4 ? SIM_TYPE_V
                                       : SIM_TYPE_VF,
                      value);
        return;
    }
    SimType type = register_type(decoder, type_code);
    if (sim_types[type].bytes == 8)
        value |= (uint64_t)field(decoder, 64, 32) << 32;
    set_immediate(operand, type, sim_types[type].bytes == 2 ? value & 0xFFFF : value);
}

static void register_source(Decoder *decoder, SimOperand *operand, unsigned low, uint32_t type_code)
{
    bool low_offset_bit = decoder->wide && low == 64 && bit(decoder, 87); /* src1's offset is even */
    if (bit(decoder, low + 16))
        indirect_operand(decoder, operand, low, low_offset_bit);
    else
        direct_operand(decoder, operand, low, low_offset_bit);
    operand->type = register_type(decoder, type_code);
    uint32_t width = field(decoder, low + 17, 3), vstride = field(decoder, low + 20, decoder->wide ? 3 : 4);
    operand->per_row = operand->indirect && vstride == (decoder->wide ? 7 : 15);
    if (width > 4 || (vstride > 6 && !operand->per_row)) {
        decoder->problem = "a reserved region";
        return;
    }
    operand->vstride = operand->per_row ? 0 : stride(vstride);
    operand->width = (uint8_t)(1u << width);
    operand->hstride = stride(field(decoder, low, 2));
}

static void binary_destination(Decoder *decoder)
{
    SimOperand *dst = &decoder->out->dst;
    if (bit(decoder, 35))
        indirect_operand(decoder, dst, 48, bit(decoder, 33));
    else
        direct_operand(decoder, dst, 48, bit(decoder, 33));
    dst->type = register_type(decoder, field(decoder, 36, 4));
    set_linear_region(dst, decoder->out->exec_size,
                      uses_macro_registers(decoder->out) ? 1 : stride(field(decoder, 48, 2)));
}

static void first_source(Decoder *decoder)
{
    SimOperand *source = &decoder->out->src[0];
    if (bit(decoder, 46)) {
        immediate_source(decoder, source, field(decoder, 40, 4));
    } else {
        register_source(decoder, source, 64, field(decoder, 40, 4));
        set_modifiers(source, field(decoder, 44, 2));
    }
}

static void decode_condition(Decoder *decoder)
{
    uint32_t code = field(decoder, 92, 4);
    if (code == SIM_COND_EARLY_OUT || code > SIM_COND_UNORDERED)
        decoder->problem = "a reserved conditional modifier";
    else
        decoder->out->condition = (SimCondition)code;
}

static void decode_binary(Decoder *decoder, uint8_t source_count)
{
    SimInstruction *out = decoder->out;
    out->source_count = source_count;
    out->saturate = bit(decoder, 34);
    binary_destination(decoder);
    first_source(decoder);
    if (source_count == 2) {
        if (bit(decoder, 47)) {
            immediate_source(decoder, &out->src[1], field(decoder, 88, 4));
        } else {
            register_source(decoder, &out->src[1], 96, field(decoder, 88, 4));
            set_modifiers(&out->src[1], field(decoder, 120, 2));
        }
        if (bit(decoder, 46) || (bit(decoder, 47) && sim_types[out->src[1].type].bytes == 8))
            decoder->problem = "an immediate that overlaps another source";
    }
    bool long_immediate = out->src[0].file == SIM_FILE_IMMEDIATE && sim_types[out->src[0].type].bytes == 8;
    if (out->form != SIM_FORM_MATH && !long_immediate)
        decode_condition(decoder);
}

static void decode_math(Decoder *decoder)
{
    SimInstruction *out = decoder->out;
    out->function = small(decoder, 92, 4);
    if (out->function == 0 || out->function == 8)
        decoder->problem = "a reserved math function";
    if (out->function >= SIM_MATH_INVM)
        out->condition = SIM_COND_EARLY_OUT;
    decode_binary(decoder, out->function >= SIM_MATH_FDIV && out->function != SIM_MATH_RSQTM ? 2 : 1);
}

/* Where each ternary source keeps its fields. src1 is never an immediate, and src2 has no vertical stride. */
static const struct {
    uint8_t operand, type, modifiers, immediate, vstride_low, vstride_high;
} ternary_fields[3] = {{64, 40, 44, 46, 35, 43}, {96, 88, 86, 0, 83, 91}, {112, 80, 84, 47, 0, 0}};

static SimType ternary_type(Decoder *decoder, unsigned low)
{
    return register_type(decoder, field(decoder, 39, 1) << 3 | field(decoder, low, 3));
}

static void ternary_source(Decoder *decoder, unsigned index)
{
    static const uint8_t vstrides[4] = {0, 1, 4, 8};
    SimInstruction *out = decoder->out;
    SimOperand *source = &out->src[index];
    unsigned low = ternary_fields[index].operand;
    SimType type = ternary_type(decoder, ternary_fields[index].type);
    if (ternary_fields[index].immediate && bit(decoder, ternary_fields[index].immediate)) {
        set_immediate(source, type, field(decoder, low, 16));
        if (sim_types[type].bytes != 2)
            decoder->problem = "a ternary immediate that is not 16 bits wide";
        return;
    }
    direct_operand(decoder, source, low, false);
    source->type = type;
    if (out->opcode != SIM_OP_BFN)
        set_modifiers(source, field(decoder, ternary_fields[index].modifiers, 2));
    uint8_t hstride = stride(field(decoder, low, 2));
    set_linear_region(source, out->exec_size, out->opcode == SIM_OP_MADM ? 1 : hstride);
    if (index == 2 || out->opcode == SIM_OP_MADM)
        return;
    source->vstride = vstrides[field(decoder, ternary_fields[index].vstride_high, 1) << 1 |
                               field(decoder, ternary_fields[index].vstride_low, 1)];
    if (hstride == 0 || source->vstride)
        source->width = (uint8_t)(hstride && source->vstride > hstride ? source->vstride / hstride : 1);
}

static void decode_ternary(Decoder *decoder)
{
    SimInstruction *out = decoder->out;
    out->source_count = 3;
    out->saturate = bit(decoder, 34);
    direct_operand(decoder, &out->dst, 48, false);
    out->dst.type = ternary_type(decoder, 36);
    set_linear_region(&out->dst, out->exec_size, bit(decoder, 48) && out->opcode != SIM_OP_MADM ? 2 : 1);
    for (unsigned i = 0; i < 3; i++)
        ternary_source(decoder, i);
    if (out->opcode == SIM_OP_BFN)
        out->function = (uint8_t)(field(decoder, 92, 4) << 4 | field(decoder, 84, 4));
    else
        decode_condition(decoder);
}

static void decode_dpas(Decoder *decoder)
{
    SimInstruction *out = decoder->out;
    out->source_count = 3;
    out->repeat_count = (uint8_t)(field(decoder, 43, 3) + 1);
    out->systolic_depth = (uint8_t)(1u << field(decoder, 48, 2));
    direct_operand(decoder, &out->dst, 48, false);
    out->dst.type = ternary_type(decoder, 36);
    for (unsigned i = 0; i < 3; i++) {
        SimOperand *source = &out->src[i];
        direct_operand(decoder, source, ternary_fields[i].operand, false);
        source->type = ternary_type(decoder, ternary_fields[i].type);
        uint32_t narrowing = i ? field(decoder, ternary_fields[i].modifiers, 2) : 0;
        if (!narrowing)
            continue;
        if (narrowing == 3 || (source->type != SIM_TYPE_B && source->type != SIM_TYPE_UB))
            decoder->problem = "a reserved dpas precision";
        else if (source->type == SIM_TYPE_B)
            source->type = narrowing == 1 ? SIM_TYPE_S4 : SIM_TYPE_S2;
        else
            source->type = narrowing == 1 ? SIM_TYPE_U4 : SIM_TYPE_U2;
    }
}

static void decode_send(Decoder *decoder)
{
    SimInstruction *out = decoder->out;
    SimSend *send = &out->send;
    out->source_count = 2;
    out->end_of_thread = bit(decoder, 34);
    name_register(decoder, &out->dst, bit(decoder, 50), field(decoder, 56, 8));
    name_register(decoder, &out->src[0], bit(decoder, 66), field(decoder, 72, 8));
    name_register(decoder, &out->src[1], bit(decoder, 98), field(decoder, 104, 8));
    send->message.unit = send->encoded_unit = (SimUnit)field(decoder, 92, 4);
    send->message.src1_registers = small(decoder, 99, 5);
    send->descriptor_in_register = bit(decoder, 48);
    send->extended_in_register = bit(decoder, 49);
    if (!send->descriptor_in_register)
        send->descriptor = field(decoder, 81, 11) | field(decoder, 113, 9) << 11 |
                           field(decoder, 51, 5) << 20 | field(decoder, 67, 5) << 25 |
                           field(decoder, 122, 2) << 30;
    send->extended_descriptor = field(decoder, 35, 13) << 11 | field(decoder, 64, 2) << 24 |
                                field(decoder, 96, 2) << 26 | field(decoder, 124, 4) << 28;
    if (send->extended_in_register) {
        bool has_offsets = out->hw == SIM_XE2 || out->hw == SIM_XE3;
        bool always_offset = has_offsets && send->message.unit == SIM_UNIT_UGM;
        send->extended_index = small(decoder, 40, 3);
        send->extended_is_offset = always_offset || bit(decoder, 39);
        /* The bits that do not name the register still hold an address offset. */
        send->extended_descriptor &= always_offset ? 0xFFF8F800 : 0;
        if (!send->extended_is_offset)
            send->message.src1_registers = 0;
    }
    if (send->descriptor_in_register)
        send->message.problem = "its descriptor is known only as it runs";
    else
        sim_decode_message(out->hw, send->descriptor, send->extended_descriptor, &send->message);
    if (out->src[0].file == SIM_FILE_SCALAR) {
        out->src[0].offset = (uint8_t)(2 * field(decoder, 99, 5));
        send->gathered_registers = send->message.src0_registers;
        send->message.src0_registers = send->message.src1_registers = 0;
        if (out->hw != SIM_XE3 || !send->gathered_registers)
            decoder->problem = "a gathering send before Xe3, or with no length";
    }
}

static void decode_sync(Decoder *decoder)
{
    SimInstruction *out = decoder->out;
    out->function = small(decoder, 92, 4);
    out->source_count = 1;
    if (out->function == 1 || (out->function > SIM_SYNC_ALLWR && out->function < SIM_SYNC_FLUSH))
        decoder->problem = "a reserved sync function";
    if (bit(decoder, 46)) {
        immediate_source(decoder, &out->src[0], field(decoder, 40, 4));
    } else {
        direct_operand(decoder, &out->src[0], 64, false);
        out->src[0].type = register_type(decoder, field(decoder, 40, 4));
    }
}

static void decode_branch(Decoder *decoder)
{
    SimInstruction *out = decoder->out;
    SimOpcode opcode = out->opcode;
    bool two_targets = opcode == SIM_OP_IF || opcode == SIM_OP_ELSE || opcode == SIM_OP_GOTO ||
                       opcode == SIM_OP_BREAK || opcode == SIM_OP_CONT || opcode == SIM_OP_HALT ||
                       opcode == SIM_OP_BRC;
    out->branch_control =
        bit(decoder, 33) && (opcode == SIM_OP_IF || opcode == SIM_OP_ELSE || opcode == SIM_OP_GOTO);
    if (opcode == SIM_OP_CALL || opcode == SIM_OP_CALLA) {
        direct_operand(decoder, &out->dst, 48, false);
        out->dst.type = SIM_TYPE_D;
        set_linear_region(&out->dst, out->exec_size, 1);
    }
    bool may_use_register = opcode == SIM_OP_JMPI || opcode == SIM_OP_CALL || opcode == SIM_OP_CALLA ||
                            opcode == SIM_OP_BRD || opcode == SIM_OP_BRC;
    if (opcode == SIM_OP_RET || (may_use_register && !bit(decoder, 46))) {
        out->source_count = 1;
        direct_operand(decoder, &out->src[0], 64, false);
        out->src[0].type = SIM_TYPE_D;
        return;
    }
    out->has_jip = true;
    out->jip = (opcode == SIM_OP_CALLA ? 0 : out->offset) + field(decoder, 96, 32);
    out->has_uip = two_targets;
    if (two_targets)
        out->uip = out->offset + field(decoder, 64, 32);
}

static void set_distance(SimSwsb *swsb, SimPipe pipe, uint32_t distance)
{
    swsb->distance = (uint8_t)distance;
    swsb->pipe = distance ? pipe : SIM_PIPE_INFERRED;
}

static const SimPipe pipe_codes[7] = {SIM_PIPE_INFERRED, SIM_PIPE_ALL,  SIM_PIPE_FLOAT, SIM_PIPE_INT,
                                      SIM_PIPE_LONG,     SIM_PIPE_MATH, SIM_PIPE_SCALAR};
static const SimTokenUse token_codes[3] = {SIM_TOKEN_DST, SIM_TOKEN_SRC, SIM_TOKEN_SET};

static void decode_wide_swsb(Decoder *decoder)
{
    /* What the two pair bits mean for a send, a dpas and the rest. */
    static const struct {
        SimPipe pipe;
        SimTokenUse use;
    } pairs[3][3] = {
        {{SIM_PIPE_ALL, SIM_TOKEN_SET}, {SIM_PIPE_FLOAT, SIM_TOKEN_SET}, {SIM_PIPE_INT, SIM_TOKEN_SET}},
        {{SIM_PIPE_INFERRED, SIM_TOKEN_SET},
         {SIM_PIPE_INFERRED, SIM_TOKEN_SRC},
         {SIM_PIPE_INFERRED, SIM_TOKEN_DST}},
        {{SIM_PIPE_INFERRED, SIM_TOKEN_DST},
         {SIM_PIPE_INFERRED, SIM_TOKEN_SRC},
         {SIM_PIPE_ALL, SIM_TOKEN_DST}}};
    SimInstruction *out = decoder->out;
    SimSwsb *swsb = &out->swsb;
    uint32_t code = field(decoder, 8, 8), pair = field(decoder, 16, 2);
    if (pair) {
        unsigned kind = out->form == SIM_FORM_SEND ? 0 : out->form == SIM_FORM_DPAS ? 1 : 2;
        set_distance(swsb, pairs[kind][pair - 1].pipe, code >> 5);
        swsb->token_use = pairs[kind][pair - 1].use;
        swsb->token = code & 31;
    } else if (code == 0xF0) {
        swsb->no_acc_token = true;
    } else if (code >= 0x80 && code < 0xE0) {
        swsb->token_use = token_codes[code >> 5 & 3];
        swsb->token = code & 31;
    } else if (code >> 3 < (out->hw == SIM_XE3 ? 7 : 6)) {
        set_distance(swsb, pipe_codes[code >> 3], code & 7);
    } else {
        decoder->problem = "a reserved dependency annotation";
    }
}

static void decode_narrow_swsb(Decoder *decoder)
{
    SimInstruction *out = decoder->out;
    SimSwsb *swsb = &out->swsb;
    uint32_t code = field(decoder, 8, 8);
    if (code & 0x80) {
        bool sets = out->form == SIM_FORM_SEND || out->form == SIM_FORM_DPAS || out->form == SIM_FORM_MATH;
        set_distance(swsb, out->form == SIM_FORM_SEND ? SIM_PIPE_ALL : SIM_PIPE_INFERRED, code >> 4 & 7);
        swsb->token_use = sets ? SIM_TOKEN_SET : SIM_TOKEN_DST;
        swsb->token = code & 15;
    } else if (code < 0x20) {
        set_distance(swsb, pipe_codes[code >> 3], code & 7);
    } else if (code < 0x50) {
        swsb->token_use = token_codes[(code >> 4) - 2];
        swsb->token = code & 15;
    } else if (code < 0x58) {
        set_distance(swsb, SIM_PIPE_LONG, code & 7);
    } else {
        decoder->problem = "a reserved dependency annotation";
    }
}

static void decode_controls(Decoder *decoder)
{
    SimInstruction *out = decoder->out;
    uint32_t size = field(decoder, decoder->wide ? 18 : 16, 3);
    uint32_t predicate = decoder->wide ? field(decoder, 26, 2) : field(decoder, 24, 4);
    out->exec_size = (uint8_t)(1u << size);
    out->channel_offset = (uint8_t)(decoder->wide ? field(decoder, 24, 2) * 8 : field(decoder, 19, 3) * 4);
    out->flag = decoder->wide ? small(decoder, 21, 3) : small(decoder, 22, 2);
    out->predicate = predicate < 2 ? (SimPredicate)predicate : predicate & 1 ? SIM_PRED_ALL : SIM_PRED_ANY;
    out->predicate_group = (uint8_t)(predicate < 4 ? 0 : 1u << (predicate / 2 - 1));
    out->predicate_inverted = predicate && bit(decoder, 28);
    out->no_mask = bit(decoder, 31);
    out->atomic = bit(decoder, 32);
    if (out->exec_size + out->channel_offset > 32)
        decoder->problem = "lanes beyond the 32nd";
    if (predicate > 13)
        decoder->problem = "a reserved predicate";
}

static void decode_accumulator_use(Decoder *decoder)
{
    SimInstruction *out = decoder->out;
    SimOpcode opcode = out->opcode;
    bool multiplies = opcode == SIM_OP_MACH || opcode == SIM_OP_MACL;
    out->reads_acc = multiplies || opcode == SIM_OP_MAC;
    if (decoder->wide)
        out->writes_acc = multiplies || opcode == SIM_OP_ADDC || opcode == SIM_OP_SUBB;
    else if (out->form == SIM_FORM_UNARY || out->form == SIM_FORM_BINARY || out->form == SIM_FORM_TERNARY ||
             out->form == SIM_FORM_MATH)
        out->writes_acc = bit(decoder, 33);
}

static const char *decode_native(Decoder *decoder)
{
    SimInstruction *out = decoder->out;
    if (decoder->wide)
        decode_wide_swsb(decoder);
    else
        decode_narrow_swsb(decoder);
    if (out->form != SIM_FORM_NONE)
        decode_controls(decoder);
    if (decoder->problem)
        return decoder->problem;
    switch (out->form) {
    case SIM_FORM_NONE: break;
    case SIM_FORM_UNARY: decode_binary(decoder, 1); break;
    case SIM_FORM_BINARY: decode_binary(decoder, 2); break;
    case SIM_FORM_TERNARY: decode_ternary(decoder); break;
    case SIM_FORM_MATH: decode_math(decoder); break;
    case SIM_FORM_DPAS: decode_dpas(decoder); break;
    case SIM_FORM_SEND: decode_send(decoder); break;
    case SIM_FORM_SYNC: decode_sync(decoder); break;
    case SIM_FORM_BRANCH: decode_branch(decoder); break;
    }
    decode_accumulator_use(decoder);
    return decoder->problem;
}

static const char *decode_bytes(const uint8_t *bytes, size_t available, SimInstruction *out)
{
    Decoder decoder = {.out = out, .wide = sim_gpu(out->hw)->grf_bytes == 64};
    memcpy(&decoder.bits, bytes, available < 16 ? available : 16);
    out->bytes = bit(&decoder, 29) ? 8 : 16;
    if (available < out->bytes)
        return "the code ends within it";
    out->opcode = (SimOpcode)field(&decoder, 0, 7);
    out->form = forms[out->opcode];
    if (out->opcode == SIM_OP_ILLEGAL)
        return "the illegal opcode";
    if (!sim_opcode_name(out->opcode))
        return "an unknown opcode";
    if (out->bytes == 8 && !sim_expand_compacted(out->hw, out->form, decoder.bits.word[0], &decoder.bits))
        return "a compacted form of an opcode that has none";
    return decode_native(&decoder);
}

const char *sim_decode(SimHw hw, const uint8_t *code, size_t code_bytes, uint32_t offset, SimInstruction *out)
{
    *out = (SimInstruction){.offset = offset, .bytes = 16, .hw = hw, .exec_size = 1};
    const char *problem =
        offset < code_bytes ? decode_bytes(code + offset, code_bytes - offset, out) : "the code has ended";
    if (problem)
        *out = (SimInstruction){.offset = offset, .bytes = out->bytes, .hw = hw, .exec_size = 1};
    return problem;
}
