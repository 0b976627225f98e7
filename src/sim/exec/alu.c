/* Any ALU instruction, a lane at a time: the definition that the faster handlers are tested against. */
#include "sim/exec/arithmetic.h"
#include "sim/exec/operation.h"

#include <fenv.h>
#include <math.h>

/* A source or a result, as its type decides. */
typedef struct Value {
    bool is_float;
    bool beyond_signed; /* an unsigned qword with its top bit set */
    int64_t integer;
    double real;
} Value;

typedef struct Alu {
    SimThread *thread;
    const SimOperation *operation;
    const SimInstruction *instruction;
    uint32_t control, chosen; /* cr0, and the lanes in which sel takes src0 */
    Rounding rounding;
    uint16_t (*indirect)[SIM_MAX_LANES];
} Alu;

typedef struct LaneResult {
    uint64_t bits;
    int64_t accumulator;
    bool flag;
} LaneResult;

static SimType element_type(const SimOperand *operand)
{
    return operand->type == SIM_TYPE_VF ? SIM_TYPE_F : operand->type;
}

static uint32_t region_offset(const SimOperand *operand, unsigned lane)
{
    unsigned row = lane >> __builtin_ctz(operand->width), column = lane & (operand->width - 1u);
    return (row * operand->vstride + column * operand->hstride) * sim_types[operand->type].bytes;
}

static uint32_t lane_index(const Alu *alu, unsigned index, unsigned lane)
{
    const SimOperand *operand = operand_of(alu->instruction, index);
    return operand->indirect ? alu->indirect[index][lane]
                             : alu->operation->at[index] + region_offset(operand, lane);
}

static bool resolve_indirect(const Alu *alu, unsigned index, uint32_t lanes)
{
    const SimOperand *operand = operand_of(alu->instruction, index);
    const SimKernel *kernel = alu->thread->group->kernel;
    unsigned bytes = sim_types[operand->type].bytes;
    bool permutes = alu->instruction->opcode == SIM_OP_MOVI && index == 1; /* an address for each lane */
    FOR_EACH_LANE(lane, lanes)
    {
        unsigned word = operand->address_index + (permutes           ? lane
                                                  : operand->per_row ? lane / operand->width
                                                                     : 0);
        uint64_t address = load_bits(alu->thread->registers + SIM_ADDRESS_AT + 2 * (word % 32), 2);
        uint16_t at = (uint16_t)(address + (uint16_t)operand->address_offset +
                                 (permutes ? 0 : region_offset(operand, lane)));
        if (permutes) { /* the first address names the register, and each lane's only a place in it */
            uint64_t first =
                load_bits(alu->thread->registers + SIM_ADDRESS_AT + 2 * operand->address_index, 2);
            unsigned grf_bytes = kernel->gpu->grf_bytes;
            at = (uint16_t)((first + (uint16_t)operand->address_offset) / grf_bytes * grf_bytes +
                            at % grf_bytes);
        }
        if (at + bytes > kernel->info.grf_count * kernel->gpu->grf_bytes || at % bytes)
            return THREAD_FAULT(
                alu->thread, alu->instruction, "indirect register",
                "lane %u names byte %u, which is misaligned or beyond the kernel's %u registers", lane, at,
                kernel->info.grf_count);
        alu->indirect[index][lane] = at;
    }
    return true;
}

/* A vector of integers lies under dst as eight words, so a lane of dwords takes every other one. */
static uint64_t immediate_bits(const SimOperand *operand, const SimOperand *dst, unsigned lane)
{
    unsigned word = dst->hstride * sim_types[dst->type].bytes == 4 ? 2 * lane : lane;
    if (operand->type == SIM_TYPE_V || operand->type == SIM_TYPE_UV)
        return (uint16_t)extend_bits(operand->immediate >> word % 8 * 4, 4, operand->type == SIM_TYPE_V);
    if (operand->type != SIM_TYPE_VF)
        return operand->immediate;
    uint64_t byte = operand->immediate >> lane % 4 * 8; /* a sign, three exponent bits and four of fraction */
    return (byte & 0x80) << 24 | (byte & 0x7F ? ((byte & 0x7F) + (124 << 4)) << 19 : 0);
}

static uint64_t source_bits(const Alu *alu, unsigned index, unsigned lane)
{
    const SimOperand *operand = &alu->instruction->src[index];
    switch (operand->file) {
    case SIM_FILE_IMMEDIATE: return immediate_bits(operand, &alu->instruction->dst, lane);
    case SIM_FILE_NULL: return 0;
    case SIM_FILE_CHANNEL_ENABLE: return alu->thread->active_mask;
    case SIM_FILE_NOTIFICATION: /* unoptimised code polls it for a barrier, which is to watch other threads */
        alu->thread->group->memory_reads++;
        return alu->thread->barriers_signalled & ~alu->thread->barriers_pending;
    case SIM_FILE_IP: return alu->instruction->offset;
    case SIM_FILE_TIMESTAMP:
        return operand->offset + region_offset(operand, lane) ? 0 : (uint32_t)alu->thread->back_edges;
    default:
        return load_bits(alu->thread->registers + lane_index(alu, index + 1, lane),
                         sim_types[operand->type].bytes);
    }
}

static uint64_t apply_denormal_mode(const Alu *alu, uint64_t bits, SimType type)
{
    uint32_t keep = type == SIM_TYPE_F    ? CR0_F_DENORMALS
                    : type == SIM_TYPE_HF ? CR0_HF_DENORMALS
                    : type == SIM_TYPE_DF ? CR0_DF_DENORMALS
                                          : 0;
    return keep & ~alu->control ? sim_flush_denormal(bits, type) : bits;
}

static Value widen(const Alu *alu, uint64_t bits, SimType type)
{
    if (sim_types[type].is_float)
        return (Value){.is_float = true, .real = sim_float_value(apply_denormal_mode(alu, bits, type), type)};
    int64_t integer = extend_bits(bits, sim_types[type].bits, sim_types[type].is_signed);
    return (Value){.integer = integer, .beyond_signed = type == SIM_TYPE_UQ && integer < 0};
}

static Value modified_source(const Alu *alu, unsigned index, uint64_t bits)
{
    const SimOperand *operand = &alu->instruction->src[index];
    Value value = widen(alu, bits, element_type(operand));
    if (operand->absolute) {
        value.real = fabs(value.real);
        if (value.integer < 0 && !value.beyond_signed)
            value.integer = (int64_t)(0 - (uint64_t)value.integer);
    }
    if (operand->negate) {
        bool bitwise = alu->instruction->opcode >= SIM_OP_NOT && alu->instruction->opcode <= SIM_OP_XOR;
        value.real = -value.real;
        value.integer = bitwise ? ~value.integer : (int64_t)(0 - (uint64_t)value.integer);
        value.beyond_signed = operand->type == SIM_TYPE_UQ && value.integer < 0;
    }
    return value;
}

static double real_value(Value value, SimType destination)
{
    if (value.is_float)
        return value.real;
    if (destination == SIM_TYPE_DF)
        return value.beyond_signed ? (double)(uint64_t)value.integer : (double)value.integer;
    if (value.integer < 0 && !value.beyond_signed)
        return -sim_sticky_integer(0 - (uint64_t)value.integer);
    return sim_sticky_integer((uint64_t)value.integer);
}

static uint64_t largest_integer(const SimTypeInfo *type)
{
    return UINT64_MAX >> (64 - type->bits + type->is_signed);
}

static int64_t smallest_integer(const SimTypeInfo *type)
{
    return type->is_signed ? -(int64_t)largest_integer(type) - 1 : 0;
}

/* Conversion from a float saturates whether or not the instruction asks. */
static uint64_t float_to_integer(const Alu *alu, double value, const SimTypeInfo *type)
{
    value = sim_round_to_integer(value, alu->control & CR0_ROUND_TO_INTEGER ? alu->rounding : ROUND_TO_ZERO);
    if (isnan(value))
        return 0;
    if (value >= (double)largest_integer(type)) /* which for a qword rounds up to the first too large */
        return largest_integer(type);
    if (value <= (double)smallest_integer(type))
        return (uint64_t)smallest_integer(type);
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static uint64_t saturate_integer(Value value, const SimTypeInfo *type)
{
    if (value.integer < 0 && !value.beyond_signed)
        return (uint64_t)(value.integer < smallest_integer(type) ? smallest_integer(type) : value.integer);
    return (uint64_t)value.integer > largest_integer(type) ? largest_integer(type) : (uint64_t)value.integer;
}

static uint64_t narrow(const Alu *alu, Value value)
{
    SimType type = alu->instruction->dst.type;
    if (!sim_types[type].is_float && value.is_float)
        return float_to_integer(alu, value.real, &sim_types[type]);
    if (!sim_types[type].is_float)
        return alu->instruction->saturate ? saturate_integer(value, &sim_types[type])
                                          : (uint64_t)value.integer;
    double real = real_value(value, type);
    if (alu->instruction->saturate)
        real = real > 1 ? 1 : real > 0 ? real : 0;
    return apply_denormal_mode(alu, sim_float_bits(real, type, alu->rounding), type);
}

static bool holds(SimCondition condition, Value a, Value b)
{
    bool less, equal, unordered = false;
    if (a.is_float || b.is_float) {
        double x = real_value(a, SIM_TYPE_DF), y = real_value(b, SIM_TYPE_DF);
        less = x < y;
        equal = x == y;
        unordered = isunordered(x, y);
    } else {
        less = a.beyond_signed == b.beyond_signed ? a.integer < b.integer : b.beyond_signed;
        equal = a.integer == b.integer;
    }
    switch (condition) {
    case SIM_COND_EQ: return equal;
    case SIM_COND_NE: return !equal;
    case SIM_COND_GT: return !less && !equal && !unordered;
    case SIM_COND_GE: return !less && !unordered;
    case SIM_COND_LT: return less;
    case SIM_COND_LE: return less || equal;
    case SIM_COND_UNORDERED: return unordered;
    default: return true;
    }
}

/* As cmpn, and as sel's minimum and maximum, which prefer a number to a NaN. */
static bool holds_or_second_is_nan(SimCondition condition, Value a, Value b)
{
    return b.is_float && isnan(b.real) ? condition != SIM_COND_NE : holds(condition, a, b);
}

/* Which source a move or a selection passes on, or -1 for any other instruction. */
static int passed_source(const Alu *alu, const Value source[3], unsigned lane)
{
    const SimInstruction *instruction = alu->instruction;
    switch (instruction->opcode) {
    case SIM_OP_MOV:
    case SIM_OP_MOVI: return 0;
    case SIM_OP_CSEL: return !holds(instruction->condition, source[2], (Value){0});
    case SIM_OP_SEL:
        if (!instruction->condition)
            return !(alu->chosen >> lane & 1);
        if (source[0].is_float && source[0].real == 0 && source[1].real == 0) /* -0 is the smaller zero */
            return (signbit(source[0].real) != 0) != (instruction->condition >= SIM_COND_LT);
        return !holds_or_second_is_nan(instruction->condition, source[0], source[1]);
    default: return -1;
    }
}

/* The implicit accumulator lies as the destination does, in acc0. */
static uint32_t accumulator_index(const Alu *alu, unsigned lane)
{
    const SimOperand *dst = &alu->instruction->dst;
    return SIM_ACC_AT + dst->offset + region_offset(dst, lane);
}

static int64_t *wide_accumulator(const Alu *alu, uint32_t index)
{
    const SimTypeInfo *type = &sim_types[alu->instruction->dst.type];
    uint32_t slot = (index - SIM_ACC_AT) / 4;
    return !type->is_float && type->bytes == 4 && slot < 2 * SIM_MAX_LANES ? &alu->thread->wide_acc[slot]
                                                                           : NULL;
}

static Value implicit_accumulator(const Alu *alu, unsigned lane)
{
    uint32_t index = accumulator_index(alu, lane);
    const int64_t *wide = wide_accumulator(alu, index);
    SimType type = alu->instruction->dst.type;
    return wide ? (Value){.integer = *wide}
                : widen(alu, load_bits(alu->thread->registers + index, sim_types[type].bytes), type);
}

static Value calculate(const Alu *alu, const Value source[3], unsigned lane, int64_t *accumulator)
{
    const SimInstruction *instruction = alu->instruction;
    Value implicit = instruction->reads_acc ? implicit_accumulator(alu, lane) : (Value){0};
    if (source[0].is_float || source[1].is_float) {
        double reals[3];
        for (unsigned i = 0; i < 3; i++)
            reals[i] = real_value(source[i], SIM_TYPE_DF);
        return (Value){.is_float = true,
                       .real = sim_float_result(instruction, reals, implicit.real, alu->rounding)};
    }
    int64_t integers[3] = {source[0].integer, source[1].integer, source[2].integer};
    *accumulator = implicit.integer;
    return (Value){.integer = sim_integer_result(instruction, integers, accumulator)};
}

static bool is_raw_copy(const SimInstruction *instruction, int passed)
{
    const SimOperand *source = &instruction->src[passed];
    return source->type == instruction->dst.type && !source->negate && !source->absolute &&
           !instruction->saturate && !(instruction->opcode == SIM_OP_SEL && instruction->condition);
}

static LaneResult run_lane(const Alu *alu, unsigned lane)
{
    const SimInstruction *instruction = alu->instruction;
    uint64_t bits[3] = {0};
    Value source[3] = {{0}};
    for (unsigned i = 0; i < instruction->source_count; i++) {
        bits[i] = source_bits(alu, i, lane);
        source[i] = modified_source(alu, i, bits[i]);
    }
    LaneResult result = {0};
    if (instruction->opcode == SIM_OP_CMP || instruction->opcode == SIM_OP_CMPN) {
        result.flag = (instruction->opcode == SIM_OP_CMP ? holds : holds_or_second_is_nan)(
            instruction->condition, source[0], source[1]);
        result.accumulator = result.flag ? -1 : 0;
        result.bits = (uint64_t)result.accumulator;
        return result;
    }
    int passed = passed_source(alu, source, lane);
    Value value = passed >= 0 ? source[passed] : calculate(alu, source, lane, &result.accumulator);
    result.bits = passed >= 0 && is_raw_copy(instruction, passed) ? bits[passed] : narrow(alu, value);
    if (passed >= 0 || value.is_float || instruction->saturate)
        result.accumulator = extend_bits(result.bits, sim_types[instruction->dst.type].bits,
                                         sim_types[instruction->dst.type].is_signed);
    if (instruction->condition) {
        Value stored = widen(alu, result.bits, instruction->dst.type);
        if (instruction->condition != SIM_COND_OVERFLOW)
            result.flag = holds(instruction->condition, stored, (Value){0});
        else
            result.flag =
                stored.is_float ? isinf(stored.real) && !isinf(value.real) : stored.integer != value.integer;
    }
    return result;
}

static void write_register(const Alu *alu, uint32_t index, uint64_t bits, int64_t wide_value)
{
    store_bits(alu->thread->registers + index, sim_types[alu->instruction->dst.type].bytes, bits);
    int64_t *wide = wide_accumulator(alu, index);
    if (wide)
        *wide = wide_value;
}

static void write_results(const Alu *alu, uint32_t lanes, const LaneResult results[SIM_MAX_LANES])
{
    const SimInstruction *instruction = alu->instruction;
    uint32_t flags = 0;
    FOR_EACH_LANE(lane, lanes)
    {
        const LaneResult *result = &results[lane];
        if (instruction->writes_acc)
            write_register(alu, accumulator_index(alu, lane), (uint64_t)result->accumulator,
                           result->accumulator);
        if (instruction->dst.file != SIM_FILE_NULL)
            write_register(alu, lane_index(alu, 0, lane), result->bits, result->accumulator);
        flags |= (uint32_t)result->flag << lane;
    }
    if (instruction->condition && instruction->opcode != SIM_OP_SEL && instruction->opcode != SIM_OP_CSEL)
        sim_write_flags(alu->thread, instruction, lanes, flags);
}

bool sim_run_alu(SimThread *thread, const SimOperation *operation, bool skip_data, SimStep *step)
{
    static const int host_rounding[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    const SimInstruction *instruction = operation->instruction;
    Alu alu = {.thread = thread,
               .operation = operation,
               .instruction = instruction,
               .control = control_register(thread),
               .chosen = instruction->predicate ? sim_predicate_lanes(thread, instruction) : UINT32_MAX,
               .indirect = step->indirect};
    alu.rounding = (Rounding)((alu.control & CR0_ROUNDING) >> CR0_ROUNDING_SHIFT);
    for (unsigned i = 0; i < 3; i++)
        if (operand_of(instruction, i)->indirect && !resolve_indirect(&alu, i, step->lanes))
            return false;
    if (skip_data)
        return true;
    LaneResult results[SIM_MAX_LANES];
    if (alu.rounding)
        fesetround(host_rounding[alu.rounding]);
    FOR_EACH_LANE(lane, step->lanes)
    results[lane] = run_lane(&alu, lane);
    if (alu.rounding)
        fesetround(FE_TONEAREST);
    write_results(&alu, step->lanes, results);
    return true;
}

const SimOperation *sim_general_handler(SimThread *thread, const SimOperation *operation,
                                        const SimOperation *end)
{
    (void)end;
    SimStep step;
    step.lanes = enabled_lanes(thread, operation->instruction);
    return sim_run_alu(thread, operation, false, &step) ? operation + 1 : NULL;
}
