/* Primitive functions and casts. */
#include "emit/eltwise.h"
#include "planner/lower/lowering.h"

static const Condition conditions[FUNCTION_COUNT] = {
    [XEJIT_FN_EQ] = CONDITION_EQ, [XEJIT_FN_NE] = CONDITION_NE, [XEJIT_FN_LT] = CONDITION_LT,
    [XEJIT_FN_LE] = CONDITION_LE, [XEJIT_FN_GT] = CONDITION_GT, [XEJIT_FN_GE] = CONDITION_GE};

/* The functions that are one instruction on their operands as they are. */
static const Opcode opcodes[FUNCTION_COUNT] = {
    [XEJIT_FN_ADD] = OP_ADD,    [XEJIT_FN_MUL] = OP_MUL,      [XEJIT_FN_FLOOR] = OP_RNDD,
    [XEJIT_FN_ROUND] = OP_RNDE, [XEJIT_FN_NOT] = OP_NOT,      [XEJIT_FN_AND] = OP_AND,
    [XEJIT_FN_OR] = OP_OR,      [XEJIT_FN_XOR] = OP_XOR,      [PRIMITIVE_RECIPROCAL] = OP_INV,
    [PRIMITIVE_SQRT] = OP_SQRT, [PRIMITIVE_RSQRT] = OP_RSQRT, [PRIMITIVE_EXP2] = OP_EXP2,
    [PRIMITIVE_LOG2] = OP_LOG2};

bool bounds_columns(const Graph *graph, const Node *node)
{
    const Node *index = node_of(graph, node->operands[0]);
    return node->op == NODE_MAP && node->detail == XEJIT_FN_LT && index->op == NODE_INDEX &&
           graph->dimensions[index->detail].place == PLACE_COLUMNS &&
           lane_count(extents_of(graph, dims_of(graph, node->operands[1]))) == 1;
}

/* One vector, of each lane's distance from the bound, serves every run of columns. */
static void test_columns(Lowering *lowering, Value condition, int first, Mode mode)
{
    Generator *gen = lowering->gen;
    Operand *margins = &lowering->values[condition].margins;
    if (margins->file == FILE_NULL) {
        Operand bound = data_of(lowering, node_of(lowering->graph, condition)->operands[1]);
        Operand indices = with_type(emit_lane_indices(gen->program, MAX_FLAGGED_LANES), TYPE_W);
        Operand clamped = new_scalar(gen->program, TYPE_D);
        emit_max(gen->program, 1, clamped, bound, int_immediate(0));
        remember(gen, margins, new_vector(gen->program, TYPE_D, MAX_FLAGGED_LANES));
        emit2(gen->program, OP_ADD, MAX_FLAGGED_LANES, *margins, negated(indices), clamped);
    }
    mode.condition = CONDITION_GT;
    emit(gen->program, OP_CMP, mode, no_operand, *margins, int_immediate(first), no_operand);
}

/* A comparison that has no registers of its own is made again, straight into the flag. */
void test_elements(Lowering *lowering, Value condition, Extents whole, int first, Mode mode)
{
    const Node *node = node_of(lowering->graph, condition);
    bool compares_again = node->op == NODE_MAP && conditions[node->detail] &&
                          lowering->values[condition].data.file == FILE_NULL &&
                          longest_run(lowering, whole, node->operands, 2) >= mode.lanes;
    if (compares_again && bounds_columns(lowering->graph, node)) {
        test_columns(lowering, condition, first % whole.columns, mode);
        return;
    }
    Operand left = elements_at(lowering, compares_again ? node->operands[0] : condition, whole, first);
    Operand right =
        compares_again ? elements_at(lowering, node->operands[1], whole, first) : int_immediate(0);
    mode.condition = (uint8_t)(compares_again ? conditions[node->detail] : CONDITION_NE);
    emit(lowering->gen->program, OP_CMP, mode, no_operand, left, right, no_operand);
}

static Operand as_signed(Operand operand)
{
    return operand.type == TYPE_UD ? with_type(operand, TYPE_D) : operand;
}

static Operand half_of(Operand qwords, bool is_high)
{
    return with_stride(at_byte(with_type(qwords, TYPE_UD), 4 * is_high), 2 * qwords.stride);
}

static void shift(Program *program, Opcode opcode, int count, Operand result, Operand bits, Operand distance)
{
    if (distance.file == FILE_IMMEDIATE)
        distance.bits %= 32;
    emit2(program, opcode, count, result, bits, distance);
}

static void divide_index(Lowering *lowering, const Node *node, int count, Operand result, Operand dividend)
{
    Generator *gen = lowering->gen;
    Scalar divisor = scalar_of(lowering, node->operands[1]);
    Operand bits = with_type(result, TYPE_UD);
    emit2(gen->program, OP_SHL, count, result, dividend, int_immediate(1));
    emit_multiply_high(gen->program, count, bits, bits,
                       with_type(value_of(gen, division_multiplier(divisor)), TYPE_UD));
    emit2(gen->program, OP_SHR, count, bits, bits, value_of(gen, division_shift(divisor)));
}

static void apply_function(Lowering *lowering, const Node *node, int count, Operand result, const Operand *in)
{
    Program *program = lowering->gen->program;
    Operand sum = as_signed(result), a = as_signed(in[0]), b = as_signed(in[1]);
    switch (node->detail) {
    case XEJIT_FN_NEG: emit_mov(program, count, sum, negated(a)); return;
    case XEJIT_FN_ABS: emit_mov(program, count, sum, absolute(a)); return;
    case XEJIT_FN_SUB: emit2(program, OP_ADD, count, sum, a, negated(b)); return;
    case XEJIT_FN_FMA: emit_mad(program, count, result, in[2], in[0], in[1]); return;
    case XEJIT_FN_MIN:
    case PRIMITIVE_MIN_NUMBER: emit_min(program, count, result, in[0], in[1]); return;
    case XEJIT_FN_MAX:
    case PRIMITIVE_MAX_NUMBER: emit_max(program, count, result, in[0], in[1]); return;
    case PRIMITIVE_SHIFT_LEFT: shift(program, OP_SHL, count, result, in[0], in[1]); return;
    case PRIMITIVE_SHIFT_RIGHT:
        shift(program, node->type == XEJIT_U32 ? OP_SHR : OP_ASR, count, result, in[0], in[1]);
        return;
    case PRIMITIVE_PAIR:
        for (int half = 0; half < 2; half++)
            emit_mov(program, count, half_of(result, half), in[half]);
        return;
    case PRIMITIVE_MULTIPLY_HIGH: emit_multiply_high(program, count, result, in[0], in[1]); return;
    case PRIMITIVE_DIVIDE_INDEX: divide_index(lowering, node, count, result, in[0]); return;
    default: break;
    }
    if (conditions[node->detail])
        emit(program, OP_CMP, lanes_testing(count, conditions[node->detail], next_flag(lowering)),
             in[0].type == TYPE_F ? with_type(result, TYPE_F) : result, in[0], in[1], no_operand);
    else if (opcodes[node->detail])
        emit2(program, opcodes[node->detail], count, sum, a, b);
    else
        job_fail(program->job, XEJIT_INTERNAL_ERROR, "%s is not primitive", functions[node->detail].name);
}

static void convert(Program *program, const Node *cast, int count, Operand result, Operand from)
{
    if (cast->detail != cast->type) {
        Operand narrow = new_vector(program, register_type(cast->detail), count);
        emit_mov(program, count, narrow, from);
        from = narrow;
    }
    emit_mov(program, count, result, from);
}

/* All the mask flags are set before the first is used, since a flag is slow to arrive. */
static void choose(Lowering *lowering, const Node *node, Extents whole, int run, Operand result)
{
    Generator *gen = lowering->gen;
    /* A comparison takes a flag to get its registers, so that comes first. */
    Operand yes = data_of(lowering, node->operands[1]), no = data_of(lowering, node->operands[2]);
    /* An instruction takes only one immediate. */
    Operand fixed = yes.file == FILE_IMMEDIATE && no.file == FILE_IMMEDIATE
                        ? as_scalar(lowering, XEJIT_S32, with_type(yes, TYPE_D))
                        : no_operand;
    int runs = lane_count(whole) / run, flags = guard_flag(gen) / 2;
    for (int used = 0, tested = 0; used < runs; used++) {
        for (; tested < min_int(runs, used + flags); tested++)
            test_elements(lowering, node->operands[0], whole, tested * run,
                          lanes_testing(run, CONDITION_NE, mask_flag(gen, tested)));
        emit(gen->program, OP_SEL, lanes_where(run, mask_flag(gen, used)),
             with_type(at_lane(result, used * run), TYPE_D),
             fixed.file != FILE_NULL
                 ? fixed
                 : with_type(elements_at(lowering, node->operands[1], whole, used * run), TYPE_D),
             with_type(elements_at(lowering, node->operands[2], whole, used * run), TYPE_D), no_operand);
    }
}

Operand lower_elementwise(Lowering *lowering, Value value)
{
    const Node *node = node_of(lowering->graph, value);
    bool has_same_bits = node->op == NODE_CAST && is_integer_type(node->type) &&
                         is_integer_type(type_of_value(lowering->graph, node->operands[0]));
    Extents whole = extents_of(lowering->graph, node->dims);
    if (node->op == NODE_BITCAST || has_same_bits) {
        Operand bits = data_of(lowering, node->operands[0]);
        return with_type(bits, register_type(node->type));
    }
    bool is_where = node->op == NODE_MAP && node->detail == XEJIT_FN_WHERE;
    int run = longest_run(lowering, whole, node->operands, 3);
    if (is_where || (node->op == NODE_MAP && conditions[node->detail]))
        run = min_int(run, MAX_FLAGGED_LANES);
    Operand result = new_data(lowering, node->type, lane_count(whole));
    if (is_where) {
        choose(lowering, node, whole, run, result);
        return result;
    }
    for (int first = 0; first < lane_count(whole); first += run) {
        Operand in[3] = {{0}};
        for (int i = 0; i < 3 && node->operands[i]; i++)
            in[i] = elements_at(lowering, node->operands[i], whole, first);
        if (node->op == NODE_HALF)
            emit_mov(lowering->gen->program, run, at_lane(result, first), half_of(in[0], node->detail));
        else if (node->op == NODE_CAST)
            convert(lowering->gen->program, node, run, at_lane(result, first), in[0]);
        else
            apply_function(lowering, node, run, at_lane(result, first), in);
    }
    return result;
}

/* A recipe works in place, on a multiple of 16 lanes. */
Operand lower_eltwise(Lowering *lowering, const Node *node)
{
    enum { FEWEST_LANES = 16, MOST_LANES = 128 };
    Program *program = lowering->gen->program;
    int count = lane_count(extents_of(lowering->graph, node->dims)),
        padded = (int)round_up(count, FEWEST_LANES);
    Operand in[3] = {no_operand, no_operand, no_operand}, result = new_vector(program, TYPE_F, padded);
    for (int i = 0; i < 3 && node->operands[i]; i++)
        in[i] = data_of(lowering, node->operands[i]);
    if (count < padded)
        emit_zero(program, result, 4 * padded);
    emit_mov(program, count, result, in[0]);
    for (int first = 0; first < padded; first += MOST_LANES)
        emit_eltwise(program, node->detail, min_int(padded - first, MOST_LANES), at_lane(result, first),
                     in[1], in[2], 0);
    return count == 1 ? lane_of(result, 0) : result;
}
