/* Random requests to emit(), against a model of what build.h promises; and the length of common ones. */
#include <math.h>
#include <stdio.h>

#include "kernel.h"
#include "support/random.h"

enum { AREA = 16 * GRF, DST = 3, FLAG_AREA = 4, AREAS = 5, OP_MULTIPLY_HIGH = OP_COUNT };

/* Every operand's value is exact in it. */
typedef long double Number;
typedef __int128 Wide;

/* Each operand has an area of the buffer, which is loaded into registers of its own. */
typedef struct Request {
    int opcode;
    Mode mode;
    Operand operands[4];
    int sources;
    int dst_alias; /* the source that dst is, or -1 */
    uint32_t flag_bits;
    uint8_t memory[AREAS][AREA];
} Request;

/* ---- Values ---- */

static bool has_sign(Type type)
{
    return type == TYPE_B || type == TYPE_W || type == TYPE_D || type == TYPE_Q;
}

typedef struct FloatFormat {
    int exponent_bits, fraction_bits, unused_bits;
} FloatFormat;

static const FloatFormat formats[TYPE_COUNT] = {
    [TYPE_HF] = {5, 10, 0}, [TYPE_BF] = {8, 7, 0}, [TYPE_F] = {8, 23, 0}, [TYPE_TF32] = {8, 10, 13}};

static Number decode(Type type, uint64_t bits)
{
    int width = 8 * type_bytes(type);
    if (!type_is_float(type))
        return has_sign(type) ? (Number)((int64_t)(bits << (64 - width)) >> (64 - width))
                              : (Number)(bits << (64 - width) >> (64 - width));
    FloatFormat format = formats[type];
    int fraction_bits = format.fraction_bits + format.unused_bits, top = (1 << format.exponent_bits) - 1;
    int exponent = (int)(bits >> fraction_bits) & top;
    Number fraction = bits & ((1U << fraction_bits) - 1), sign = bits >> (width - 1) & 1 ? -1 : 1;
    if (exponent == top)
        return fraction ? NAN : sign * INFINITY;
    return sign * ldexpl(fraction + (exponent ? 1 << fraction_bits : 0),
                         (exponent ? exponent : 1) - top / 2 - fraction_bits);
}

static uint64_t encode_float(Type type, Number value)
{
    FloatFormat format = formats[type];
    int top = (1 << format.exponent_bits) - 1, lowest = 1 - top / 2;
    uint64_t infinity = (uint64_t)top << format.fraction_bits, bits = isnan(value) ? infinity + 1 : infinity;
    if (isfinite(value)) {
        int exponent = value == 0 || ilogbl(value) < lowest ? lowest : ilogbl(value);
        bits = ((uint64_t)(exponent - lowest) << format.fraction_bits) +
               (uint64_t)rintl(ldexpl(fabsl(value), format.fraction_bits - exponent));
        bits = bits > infinity ? infinity : bits;
    }
    return bits << format.unused_bits | (uint64_t)(signbit(value) != 0) << (8 * type_bytes(type) - 1);
}

static uint64_t encode_integer(Type type, Number value, bool saturate)
{
    Number high = ldexpl(1, 8 * type_bytes(type) - has_sign(type)) - 1, low = has_sign(type) ? -high - 1 : 0;
    if (saturate)
        value = isnan(value) ? 0 : fminl(fmaxl(value, low), high);
    return (uint64_t)(Wide)value;
}

static uint8_t *lane_address(Request *request, int slot, int lane)
{
    Operand operand = request->operands[slot];
    return request->memory[slot] + operand.offset + lane * operand.stride * type_bytes(operand.type);
}

static uint64_t bits_at(const uint8_t *address, Type type)
{
    uint64_t bits = 0;
    memcpy(&bits, address, type_bytes(type));
    return bits;
}

static Number source_value(Request *request, int slot, int lane)
{
    Operand source = request->operands[slot];
    Number value = decode(source.type, source.file == FILE_IMMEDIATE
                                           ? source.bits
                                           : bits_at(lane_address(request, slot, lane), source.type));
    value = source.modifiers & MODIFIER_ABS ? fabsl(value) : value;
    return source.modifiers & MODIFIER_NEGATE ? -value : value;
}

/* ---- The model ---- */

static bool holds(Condition condition, Number left, Number right)
{
    switch (condition) {
    case CONDITION_EQ: return left == right;
    case CONDITION_NE: return left != right;
    case CONDITION_GT: return left > right;
    case CONDITION_GE: return left >= right;
    case CONDITION_LT: return left < right;
    default: return left <= right;
    }
}

static Number chosen(const Request *request, const Number *in, bool enabled)
{
    Condition condition = request->mode.condition;
    if (request->opcode == OP_CSEL)
        return in[!holds(condition, in[2], 0)];
    if (condition)
        return condition == CONDITION_LT ? fminl(in[0], in[1]) : fmaxl(in[0], in[1]);
    return in[!enabled];
}

static uint64_t float_result(const Request *request, const Number *in, bool enabled)
{
    Number value;
    Type type = request->operands[DST].type;
    switch (request->opcode) {
    case OP_MOV: value = (float)in[0]; break;
    case OP_ADD: value = (float)in[0] + (float)in[1]; break;
    case OP_MUL: value = (float)in[0] * (float)in[1]; break;
    case OP_MAD: value = fmaf((float)in[1], (float)in[2], (float)in[0]); break;
    case OP_RNDE: value = rintl(in[0]); break;
    case OP_RNDD: value = floorl(in[0]); break;
    default: value = chosen(request, in, enabled);
    }
    if (!type_is_float(type))
        return encode_integer(type, truncl(value), true);
    return encode_float(type, request->mode.saturate ? fminl(fmaxl(value, 0), 1) : value);
}

static uint64_t integer_result(const Request *request, const Number *in, bool enabled)
{
    uint64_t a = (uint64_t)(Wide)in[0], b = (uint64_t)(Wide)in[1], c = (uint64_t)(Wide)in[2];
    int spare = 64 - 8 * type_bytes(request->operands[0].type);
    Type type = request->operands[DST].type;
    switch (request->opcode) {
    case OP_MOV: return encode_integer(type, in[0], request->mode.saturate);
    case OP_ADD: return request->mode.saturate ? encode_integer(type, in[0] + in[1], true) : a + b;
    case OP_ADD3: return a + b + c;
    case OP_MUL: return a * b;
    case OP_MULTIPLY_HIGH: return (a & UINT32_MAX) * (b & UINT32_MAX) >> 32;
    case OP_MAD: return a + b * c;
    case OP_NOT: return ~a;
    case OP_AND: return a & b;
    case OP_OR: return a | b;
    case OP_XOR: return a ^ b;
    case OP_SHL: return a << b;
    case OP_SHR: return a << spare >> spare >> b;
    case OP_ASR: return (uint64_t)((int64_t)(a << spare) >> spare >> b);
    default: return (uint64_t)(Wide)chosen(request, in, enabled);
    }
}

static bool involves_floats(const Request *request)
{
    return type_is_float(request->operands[0].type) || type_is_float(request->operands[DST].type);
}

static bool sets_flag(const Request *request)
{
    return request->mode.condition && request->opcode != OP_SEL && request->opcode != OP_CSEL;
}

static void model(Request *request)
{
    Mode mode = request->mode;
    Type type = request->operands[DST].type;
    for (int lane = 0; lane < mode.lanes; lane++) {
        bool enabled =
            !mode.predicate || (request->flag_bits >> lane & 1) == (mode.predicate == PREDICATE_SET);
        if (!enabled && (request->opcode != OP_SEL || mode.condition))
            continue;
        Number in[3] = {0};
        for (int slot = 0; slot < request->sources; slot++)
            in[slot] = source_value(request, slot, lane);
        if (request->opcode != OP_CMP) {
            uint64_t bits = involves_floats(request) ? float_result(request, in, enabled)
                                                     : integer_result(request, in, enabled);
            memcpy(lane_address(request, DST, lane), &bits, type_bytes(type));
            in[0] = decode(type, bits);
            in[1] = 0;
        }
        if (sets_flag(request))
            request->flag_bits =
                (request->flag_bits & ~(1U << lane)) | (uint32_t)holds(mode.condition, in[0], in[1]) << lane;
    }
}

/* ---- Random requests ---- */

static uint64_t random_value(Random *random, const Request *request, int slot)
{
    Operand operand = request->operands[slot];
    if (slot == 1 && request->opcode >= OP_SHL && request->opcode <= OP_ASR)
        return random_below(random, type_bytes(request->operands[0].type) == 8 &&
                                            type_bytes(request->operands[DST].type) == 8
                                        ? 64
                                        : 32);
    if (type_is_float(operand.type)) {
        static const float specials[] = {0,    1,    -1,    0.5F,     2.5F,      255.5F, 1e-6F,
                                         7e4F, 3e9F, -3e9F, INFINITY, -INFINITY, NAN};
        Number ordinary = ldexpl(random_below(random, 1 << 25) - (1 << 24), -14 - random_below(random, 12));
        return encode_float(operand.type, random_one_in(random, 8)
                                              ? specials[random_below(random, COUNT_OF(specials))]
                                              : ordinary);
    }
    uint64_t bits = random_one_in(random, 3)
                        ? (uint64_t)RANDOM_OF(random, 0, 1, -1, 2, 64, 255, -129, 32768, 65535, 65536)
                        : (uint64_t)((int64_t)random_bits(random) >> RANDOM_OF(random, 0, 0, 33, 50));
    /* The lowest integer has no negation. */
    return operand.modifiers ? bits | 1 : bits;
}

static Type random_integer_type(Random *random, bool has_qwords)
{
    Type type = RANDOM_OF(random, TYPE_B, TYPE_UB, TYPE_W, TYPE_UW, TYPE_D, TYPE_D, TYPE_UD, TYPE_UD, TYPE_Q,
                          TYPE_UQ);
    return type_bytes(type) == 8 && !has_qwords ? TYPE_D : type;
}

static Type random_type(Random *random)
{
    return random_one_in(random, 2) ? random_integer_type(random, true)
                                    : (Type)RANDOM_OF(random, TYPE_F, TYPE_F, TYPE_F, TYPE_HF, TYPE_HF,
                                                      TYPE_BF, TYPE_BF, TYPE_TF32);
}

static void choose_integer_types(Random *random, Request *request)
{
    int opcode = request->opcode;
    bool compares = opcode == OP_CMP || (opcode == OP_SEL && request->mode.condition);
    bool has_qwords = opcode != OP_CSEL && opcode != OP_MULTIPLY_HIGH && !request->mode.saturate &&
                      !(compares && (opcode == OP_SEL || request->mode.predicate));
    for (int slot = 0; slot < 4; slot++)
        request->operands[slot].type = random_integer_type(random, has_qwords);
    /* A comparison of mixed signs takes the unsigned side as signed, which the model does not. */
    while (compares && has_sign(request->operands[0].type) != has_sign(request->operands[1].type))
        request->operands[1].type = random_integer_type(random, has_qwords);
}

static void choose_operation(Random *random, Request *request)
{
    int family = random_below(random, 4);
    Mode *mode = &request->mode;
    request->opcode =
        family == 0 ? OP_MOV
        : family == 1
            ? RANDOM_OF(random, OP_ADD, OP_MUL, OP_MAD, OP_SEL, OP_CMP, OP_CSEL, OP_RNDE, OP_RNDD)
            : RANDOM_OF(random, OP_ADD, OP_ADD, OP_MUL, OP_MUL, OP_MAD, OP_MAD, OP_ADD3, OP_AND, OP_OR,
                        OP_XOR, OP_NOT, OP_SHL, OP_SHR, OP_ASR, OP_SEL, OP_CMP, OP_CSEL, OP_MULTIPLY_HIGH);
    int opcode = request->opcode;
    request->sources = opcode == OP_MULTIPLY_HIGH ? 2 : source_count(opcode);
    mode->predicate = opcode == OP_MULTIPLY_HIGH
                          ? PREDICATE_NONE
                          : RANDOM_OF(random, 0, 0, 0, 0, PREDICATE_SET, PREDICATE_CLEAR);
    if (opcode == OP_SEL && (!mode->predicate || random_one_in(random, 4)))
        mode->condition = RANDOM_OF(random, CONDITION_LT, CONDITION_GE);
    else if (opcode == OP_CMP || opcode == OP_CSEL ||
             ((opcode == OP_AND || opcode == OP_ADD) && random_one_in(random, 6)))
        mode->condition = CONDITION_EQ + random_below(random, 6);
    mode->saturate = (opcode == OP_MOV || opcode == OP_ADD) && random_one_in(random, 4);
    int most = mode->predicate || sets_flag(request) ? 32 : 150;
    mode->lanes = random_one_in(random, 4) ? 1 + random_below(random, most)
                                           : RANDOM_OF(random, 1, 1, 2, 8, 16, 16, 32, 32);
    mode->flag = mode->lanes > 16 ? 2 * random_below(random, 4) : random_below(random, 8);
    for (int slot = 0; slot < 4; slot++)
        request->operands[slot].type = family == 0 ? random_type(random) : TYPE_F;
    if (family == 1 && random_one_in(random, 4))
        request->operands[DST].type = RANDOM_OF(random, TYPE_HF, TYPE_BF);
    if (family > 1)
        choose_integer_types(random, request);
    if (sets_flag(request) && opcode != OP_CMP && type_bytes(request->operands[DST].type) == 8)
        mode->predicate = PREDICATE_NONE;
    mode->saturate &= request->operands[DST].type != TYPE_TF32;
}

static void choose_region(Random *random, Request *request, int slot)
{
    Operand *operand = &request->operands[slot];
    int bytes = type_bytes(operand->type), count = request->mode.lanes;
    operand->file = FILE_GRF;
    operand->stride = RANDOM_OF(random, 1, 1, 1, 1, 1, 1, 2, 2, 4, 4, 3, 8, 0, 0);
    operand->offset = random_one_in(random, 2) ? RANDOM_OF(random, 0, 0, 0, 32, 64)
                                               : bytes * random_below(random, GRF / bytes);
    if (slot == DST && count > 1 && operand->stride == 0)
        operand->stride = 1;
    if (operand->offset + count * operand->stride * bytes > AREA)
        operand->stride = 1;
    if (operand->offset + count * operand->stride * bytes > AREA)
        request->mode.lanes = (AREA - operand->offset) / bytes;
}

static void choose_modifiers(Random *random, Request *request, int slot)
{
    Operand *operand = &request->operands[slot];
    int opcode = request->opcode;
    if (opcode == OP_SHR || opcode == OP_ASR || (opcode == OP_SHL && slot == 1) ||
        opcode == OP_MULTIPLY_HIGH || !random_one_in(random, 6))
        return;
    if (has_sign(operand->type) || type_is_float(operand->type))
        operand->modifiers = 1 + random_below(random, 3);
    else if ((opcode == OP_ADD || opcode == OP_MAD) && !request->mode.saturate && !request->mode.condition)
        operand->modifiers = MODIFIER_NEGATE;
}

static void choose_request(Random *random, Request *request)
{
    choose_operation(random, request);
    for (size_t byte = 0; byte < AREA; byte += 8) {
        uint64_t bits = random_bits(random);
        memcpy(&request->memory[DST][byte], &bits, sizeof bits);
    }
    choose_region(random, request, DST);
    request->dst_alias = -1;
    for (int slot = 0; slot < request->sources; slot++) {
        Operand *source = &request->operands[slot], dst = request->operands[DST];
        choose_region(random, request, slot);
        choose_modifiers(random, request, slot);
        int bytes = type_bytes(source->type);
        if (bytes < 8 && source->type != TYPE_TF32 && random_one_in(random, 6)) {
            bool shifts_narrow =
                (request->opcode == OP_SHR || request->opcode == OP_ASR) && slot == 0 && bytes < 4;
            *source = immediate(shifts_narrow ? TYPE_D : source->type, 0);
            source->bits = (uint32_t)random_value(random, request, slot);
            continue;
        }
        if (request->dst_alias < 0 && source->type == dst.type && request->opcode != OP_CMP &&
            random_one_in(random, 3)) {
            request->dst_alias = slot;
            source->offset = dst.offset;
            source->stride = dst.stride;
        }
        for (int byte = 0; byte < AREA; byte += bytes) {
            uint64_t bits = random_value(random, request, slot);
            memcpy(&request->memory[slot][byte], &bits, bytes);
        }
    }
    if (request->dst_alias >= 0)
        memcpy(request->memory[DST], request->memory[request->dst_alias], AREA);
    request->flag_bits = (uint32_t)random_bits(random);
}

/* ---- Running them ---- */

static Operand load_operand(Kernel *kernel, Operand operand, int slot)
{
    Operand area = new_vector(kernel->program, TYPE_UB, AREA);
    transfer(kernel, MESSAGE_LOAD, area, slot * AREA, AREA / GRF);
    operand.vreg = area.vreg;
    return operand;
}

/* A copy among other scalars, at an offset that only allocation knows. */
static Operand packed_copy(Program *program, Operand value)
{
    Operand copy = new_scalar(program, value.type), bits = value;
    bits.modifiers = 0;
    emit_mov(program, 1, copy, bits);
    copy.modifiers = value.modifiers;
    return copy;
}

static void build_request(Kernel *kernel, Random *random, const Request *request)
{
    Program *program = kernel->program;
    Mode mode = request->mode;
    Operand home = load_operand(kernel, request->operands[DST], DST), sources[3] = {{0}};
    Operand flag = flag_operand(mode.flag, mode.lanes > 16 ? TYPE_UD : TYPE_UW);
    bool dst_is_packed = mode.lanes == 1 && random_one_in(random, 2);
    Operand dst = dst_is_packed ? packed_copy(program, home) : home;
    for (int slot = 0; slot < request->sources; slot++) {
        sources[slot] = request->operands[slot];
        if (slot == request->dst_alias) {
            sources[slot] = dst;
            sources[slot].modifiers = request->operands[slot].modifiers;
        } else if (sources[slot].file == FILE_GRF) {
            sources[slot] = load_operand(kernel, sources[slot], slot);
            if (sources[slot].stride == 0 && random_one_in(random, 2))
                sources[slot] = packed_copy(program, sources[slot]);
        }
    }
    emit_mov(program, 1, flag, immediate(TYPE_UD, request->flag_bits));
    if (request->opcode == OP_MULTIPLY_HIGH)
        emit_multiply_high(program, mode.lanes, dst, sources[0], sources[1]);
    else
        emit(program, request->opcode, mode, request->opcode == OP_CMP ? no_operand : dst, sources[0],
             sources[1], sources[2]);
    emit_mov(program, 1, home, dst);
    Operand flag_copy = new_vector(program, TYPE_UD, 16);
    emit_mov(program, 16, flag_copy, flag);
    home.offset = 0;
    transfer(kernel, MESSAGE_STORE, home, DST * AREA, AREA / GRF);
    transfer(kernel, MESSAGE_STORE, flag_copy, FLAG_AREA * AREA, 1);
}

static const char *describe(Job *job, const Request *request)
{
    Text text = {.job = job};
    Mode mode = request->mode;
    text_append(&text, "%s (%d) predicate %d condition %d saturate %d alias %d:",
                request->opcode == OP_MULTIPLY_HIGH ? "high product" : opcode_name(request->opcode),
                mode.lanes, mode.predicate, mode.condition, mode.saturate, request->dst_alias);
    for (int slot = -1; slot < request->sources; slot++) {
        Operand operand = request->operands[slot < 0 ? DST : slot];
        text_append(&text, " %s%s%s%u<%d>:%s", operand.modifiers & MODIFIER_NEGATE ? "-" : "",
                    operand.modifiers & MODIFIER_ABS ? "(abs)" : "",
                    operand.file == FILE_IMMEDIATE ? "#" : "+", operand.offset, operand.stride,
                    type_name(operand.type));
    }
    return text.chars;
}

/* Without 64-bit integers, qwords do not saturate or meet floats. */
static bool is_promised(const Target *target, const Request *request)
{
    bool has_qwords = type_bytes(request->operands[DST].type) == 8;
    bool has_floats = type_is_float(request->operands[DST].type);
    for (int slot = 0; slot < request->sources; slot++) {
        has_qwords |= type_bytes(request->operands[slot].type) == 8;
        has_floats |= type_is_float(request->operands[slot].type);
    }
    return target->has_int64 || !has_qwords || !(has_floats || request->mode.saturate);
}

static void check_random_request(Kernel *kernel)
{
    Job *job = kernel->program->job;
    Random random = {kernel->seed};
    Request *request = JOB_NEW(job, Request, 1);
    do {
        memset(request, 0, sizeof *request);
        choose_request(&random, request);
    } while (!is_promised(kernel->program->target, request));
    request->mode.flag %= kernel->program->target->flags;
    kernel->about = describe(job, request);
    begin_kernel(kernel);
    build_request(kernel, &random, request);
    end_kernel(kernel);
    uint8_t memory[AREAS][AREA];
    memcpy(memory, request->memory, sizeof memory);
    run_kernel(kernel, memory, sizeof memory);
    model(request);

    Type type = request->operands[DST].type;
    for (int byte = 0; byte < AREA; byte += type_bytes(type)) {
        uint64_t got = bits_at(&memory[DST][byte], type),
                 expected = bits_at(&request->memory[DST][byte], type);
        if (got != expected && decode(type, got) != decode(type, expected) &&
            !(isnan(decode(type, got)) && isnan(decode(type, expected))))
            fail_kernel(kernel, "byte %d holds %#llx, not %#llx", byte, (unsigned long long)got,
                        (unsigned long long)expected);
    }
    uint32_t used = request->mode.lanes < 32 ? (1U << request->mode.lanes) - 1 : ~0U;
    uint32_t flag_bits = (uint32_t)bits_at(memory[FLAG_AREA], TYPE_UD);
    if ((flag_bits ^ request->flag_bits) & used)
        fail_kernel(kernel, "the flag holds %#x, not %#x", flag_bits & used, request->flag_bits & used);
}

START_TEST(random_requests_match_the_model)
{
    for_seeds(6000, 256, check_random_request);
}
END_TEST

/* ---- Lengths ---- */

typedef struct Shape {
    uint8_t type, stride, offset;
} Shape;

static const struct {
    uint8_t opcode;
    uint16_t lanes;
    Shape operands[4];
    int instructions;
} lengths[] = {
    {OP_MAD, 128, {{TYPE_F, 1, 0}, {TYPE_F, 1, 0}, {TYPE_F, 1, 0}, {TYPE_F, 0, 12}}, 4},
    {OP_ADD, 1, {{TYPE_Q, 0, 0}, {TYPE_Q, 0, 0}, {TYPE_D, 0, 0}}, 1},
    {OP_MUL, 1, {{TYPE_D, 0, 4}, {TYPE_D, 0, 0}, {TYPE_UD, 0, 0}}, 2},
    {OP_MAD, 1, {{TYPE_D, 0, 0}, {TYPE_D, 0, 0}, {TYPE_UW, 0, 0}, {TYPE_D, 0, 0}}, 1},
    {OP_MAD, 1, {{TYPE_D, 0, 0}, {TYPE_D, 0, 0}, {TYPE_D, 0, 0}, {TYPE_D, 0, 0}}, 3},
    {OP_MAD, 1, {{TYPE_Q, 0, 0}, {TYPE_Q, 0, 0}, {TYPE_D, 0, 0}, {TYPE_D, 0, 0}}, 5},
    {OP_ADD, 16, {{TYPE_Q, 1, 0}, {TYPE_Q, 0, 0}, {TYPE_D, 1, 0}}, 2},
    {OP_MOV, 128, {{TYPE_BF, 1, 0}, {TYPE_F, 1, 0}}, 8},
    {OP_MOV, 128, {{TYPE_HF, 1, 0}, {TYPE_F, 1, 0}}, 8},
    {OP_MOV, 128, {{TYPE_B, 1, 0}, {TYPE_F, 1, 0}}, 8},
    {OP_MOV, 128, {{TYPE_F, 1, 0}, {TYPE_BF, 1, 0}}, 4},
    {OP_MOV, 32, {{TYPE_F, 1, 0}, {TYPE_UB, 4, 0}}, 1},
    {OP_MOV, 32, {{TYPE_BF, 2, 2}, {TYPE_BF, 1, 0}}, 1},
    {OP_MOV, 32, {{TYPE_B, 4, 2}, {TYPE_B, 1, 32}}, 1},
    {OP_MOV, 256, {{TYPE_B, 1, 0}, {TYPE_B, 1, 0}}, 2},
};

static void check_length(Kernel *kernel)
{
    Program *program = kernel->program;
    Operand operands[4] = {{0}};
    Opcode opcode = lengths[kernel->seed].opcode;
    for (int slot = 0; slot <= source_count(opcode); slot++) {
        Shape shape = lengths[kernel->seed].operands[slot];
        operands[slot] =
            at_byte(with_stride(new_vector(program, shape.type, 256), shape.stride), shape.offset);
    }
    emit(program, opcode, lanes(lengths[kernel->seed].lanes), operands[0], operands[1], operands[2],
         operands[3]);
    if (program->count != lengths[kernel->seed].instructions)
        fail_kernel(kernel, "it took %d instructions", program->count);
}

START_TEST(common_requests_are_short)
{
    with_wide_program(128, _i, check_length);
}
END_TEST

static void check_lane_indices(Kernel *kernel)
{
    uint16_t indices[GRF * 2] = {0};
    int count = (int)kernel->seed;
    begin_kernel(kernel);
    Operand copy = new_vector(kernel->program, TYPE_UW, COUNT_OF(indices));
    emit_zero(kernel->program, copy, sizeof indices);
    emit_mov(kernel->program, count, copy, emit_lane_indices(kernel->program, count));
    transfer(kernel, MESSAGE_STORE, copy, 0, sizeof indices / GRF);
    end_kernel(kernel);
    run_kernel(kernel, indices, sizeof indices);
    for (int lane = 0; lane < (int)COUNT_OF(indices); lane++)
        ck_assert_int_eq(indices[lane], lane < count ? lane : 0);
}

START_TEST(lane_indices_count_up)
{
    static const int counts[] = {1, 8, 9, 16, 32, 33, 100};
    for (size_t index = 0; index < COUNT_OF(counts); index++)
        with_program(128, counts[index], check_lane_indices);
}
END_TEST

void add_legalise_tests(Suite *suite)
{
    TCase *tests = tcase_create("legalise"), *costs = tcase_create("lengths");
    tcase_add_loop_test(costs, common_requests_are_short, 0, COUNT_OF(lengths));
    suite_add_tcase(suite, costs);
    tcase_add_test(tests, random_requests_match_the_model);
    tcase_add_test(tests, lane_indices_count_up);
    suite_add_tcase(suite, tests);
}
