/* For each of the validator's rules, a program that breaks it and a near twin that breaks nothing. */
#include <string.h>

#include "emit/validate.h"
#include "emit_encode/fixture.h"

enum { LONGEST = 5 };

typedef struct RuleCase {
    const char *rule;
    Instruction bad[LONGEST], good[LONGEST]; /* the end of thread is added */
    Hw hw;
} RuleCase;

#define ALU(NAME, count, result, ...) OP(NAME, count), .dst = result, .src = {__VA_ARGS__}
#define F(number) R(number, 0, 1, F)
#define D(number) R(number, 0, 1, D)
#define HF(number) R(number, 0, 1, HF)
#define COPY ALU(MOV, 16, F(2), F(4))
#define PRODUCT(rows, sum, b, a) DPAS(rows), .dst = F(sum), .src = {F(sum), HF(b), HF(a)}
#define DUMMY(sum, b, a) DPAS(8), .chaining = OPENS_MACRO, CHAINED, .dst = F(sum), .src = {NONE, HF(b), HF(a)}
#define CHAINED .atomic = true
#define SETS TOKEN(SET, 1)
#define LOAD(count, to, from) SEND(LOAD, count), .dst = RAW(to), .src = {RAW(from)}
#define STORE(count) SEND(STORE, count), .src = {RAW(2), RAW(16)}
#define GATHER ACCESS(SCATTERED, GLOBAL, 4, 1), LENGTHS(1, 2, 0)
#define SLM_LOAD LOAD(16, 8, 2), ACCESS(SCATTERED, SLM, 4, 1), LENGTHS(1, 1, 0), TOKEN(SET, 5)
#define SLM_STORE STORE(16), ACCESS(SCATTERED, SLM, 4, 1), LENGTHS(0, 1, 1), SETS
#define TILE(bytes, HOW) ACCESS(BLOCK_2D, GLOBAL, bytes, 1), .message.transform = TRANSFORM_##HOW, SETS
#define BARRIER SEND(BARRIER, 1), LENGTHS(0, 1, 0), SETS, .src = {RAW(2)}
#define ENDING(number) SEND(END_OF_THREAD, 1), LENGTHS(0, 1, 0), TOKEN(SET, 0), .src = {RAW(number)}
#define SET_CR0 ALU(MOV, 1, SPECIAL(CONTROL, 0, 0, UD), IMM(0, UD)), WAIT(ALL, 1)
#define LOW_PRODUCT ALU(MUL, 16, SPECIAL(ACCUMULATOR, 0, 1, D), D(4), R(6, 0, 2, UW))
#define CASE(name, ...)            \
    {                              \
        .rule = #name, __VA_ARGS__ \
    }
#define BAD(...) .bad = {__VA_ARGS__}
#define GOOD(...) .good = {__VA_ARGS__}

/* clang-format off */
static const RuleCase cases[] = {
    CASE(execution_size, BAD({ALU(MOV, 12, F(2), F(4))}), GOOD({COPY})),
    CASE(execution_size, BAD({OP(SYNC_NOP, 16)}), GOOD({OP(SYNC_NOP, 1)})),
    CASE(flag_register, BAD({COPY, WHERE(SET, 8)}), GOOD({COPY, WHERE(SET, 7)})),
    CASE(flag_register, BAD({ALU(MOV, 32, F(2), F(4)), WHERE(SET, 1)}),
         GOOD({ALU(MOV, 32, F(2), F(4)), WHERE(SET, 2)})),
    CASE(alu_only_modes, BAD({COPY, CHAINED}), GOOD({COPY, .mode.saturate = true})),
    CASE(swsb_range, BAD({COPY, WAIT(FLOAT, 8)}), GOOD({COPY, WAIT(FLOAT, 7)})),
    CASE(swsb_range, BAD({COPY, TOKEN(WAIT_DST, 16)}), GOOD({COPY, TOKEN(WAIT_DST, 15)})),
    CASE(swsb_range, BAD({COPY, TOKEN(WAIT_DST, 32)}), GOOD({COPY, TOKEN(WAIT_DST, 31)}), .hw = HW_XE3),
    CASE(swsb_owner, BAD({COPY, SETS}), GOOD({COPY, TOKEN(WAIT_SRC, 1)})),
    CASE(swsb_owner, BAD({OP(LOOP, 1), WAIT(ALL, 1)}),
         GOOD({OP(LOOP, 1)}, {OP(END_LOOP, 1), WHERE(SET, 0), WAIT(ALL, 1)})),
    CASE(swsb_inferred_pipe, BAD({OP(SYNC_NOP, 1), WAIT(INFERRED, 1)}), GOOD({COPY, WAIT(INFERRED, 1)})),
    CASE(swsb_pair, BAD({COPY, WAIT(ALL, 1), TOKEN(WAIT_SRC, 1)}),
         GOOD({COPY, WAIT(ALL, 1), TOKEN(WAIT_DST, 1)})),
    CASE(swsb_pair, BAD({LOAD(16, 8, 2), GATHER, WAIT(MATH, 1), SETS}),
         GOOD({LOAD(16, 8, 2), GATHER, WAIT(FLOAT, 1), SETS})),
    CASE(swsb_pair, BAD({PRODUCT(8, 8, 16, 24), WAIT(ALL, 1), SETS}),
         GOOD({PRODUCT(8, 8, 16, 24), WAIT(INFERRED, 1), SETS})),
    CASE(sync_mask, BAD({OP(SYNC_ALLRD, 1), .src = {IMM(1 << 16, UD)}}),
         GOOD({OP(SYNC_ALLRD, 1), .src = {IMM(1 << 15, UD)}})),
    CASE(control_register_wait, BAD({SET_CR0}, {COPY}), GOOD({SET_CR0}, {COPY, WAIT(ALL, 1)})),
    CASE(chain_adjacent, BAD({PRODUCT(8, 8, 16, 24), CHAINED}, {COPY}),
         GOOD({PRODUCT(8, 8, 16, 24), SETS}, {COPY})),
    CASE(barrier_pairing, BAD({OP(SYNC_BAR, 1)}), GOOD({BARRIER}, {COPY}, {OP(SYNC_BAR, 1)})),
    CASE(barrier_pairing, BAD({BARRIER}, {BARRIER}), GOOD({BARRIER}, {OP(SYNC_BAR, 1)})),
    CASE(flow_nesting, BAD({OP(LOOP, 1)}, {OP(END_IF, 1)}),
         GOOD({OP(IF, 1), WHERE(SET, 0)}, {OP(ELSE, 1)}, {OP(END_IF, 1)})),
    CASE(flow_predicate, BAD({OP(IF, 1)}, {OP(END_IF, 1)}),
         GOOD({OP(IF, 1), WHERE(CLEAR, 0)}, {OP(END_IF, 1)})),
    CASE(flow_predicate, BAD({OP(SYNC_NOP, 1), WHERE(SET, 0)}), GOOD({OP(SYNC_NOP, 1)})),
    CASE(kernel_ends, BAD({OP(LOOP, 1)}), GOOD({COPY})),
    CASE(kernel_ends, BAD({BARRIER}), GOOD({COPY})),

    CASE(operand_place, BAD({ALU(MOV, 32, F(127), F(4))}), GOOD({ALU(MOV, 32, F(126), F(4))})),
    CASE(operand_place, BAD({ALU(MOV, 1, D(2), R(4, 2, 0, D))}), GOOD({ALU(MOV, 1, D(2), R(4, 4, 0, D))})),
    CASE(operand_place, BAD({OP(MOV, 1), .dst = D(2), .src = {{.file = FILE_GRF, .vreg = 1}}}), GOOD({COPY})),
    CASE(operand_stride, BAD({ALU(MOV, 4, D(2), R(4, 0, 3, D))}), GOOD({ALU(MOV, 4, D(2), R(4, 0, 8, D))})),
    CASE(operand_stride, BAD({ALU(MOV, 4, R(2, 0, 0, D), D(4))}), GOOD({ALU(MOV, 1, R(2, 0, 0, D), D(4))})),
    CASE(operand_span, BAD({ALU(MOV, 32, D(2), R(4, 4, 1, D))}), GOOD({ALU(MOV, 16, D(2), R(4, 4, 1, D))})),
    CASE(operand_span, BAD({ALU(MOV, 32, R(2, 0, 1, Q), IMM(0, D))}),
         GOOD({ALU(MOV, 16, R(2, 0, 1, Q), IMM(0, D))})),
    CASE(split_overlap, BAD({ALU(MOV, 32, D(2), R(2, 0, 1, W))}), GOOD({ALU(MOV, 32, D(2), R(3, 0, 1, W))})),
    CASE(ternary_operands, BAD({ALU(ADD3, 16, D(2), R(4, 0, 4, B), D(6), D(8))}),
         GOOD({ALU(ADD3, 16, D(2), R(4, 0, 2, W), D(6), D(8))})),
    CASE(ternary_regions, BAD({ALU(ADD3, 4, R(2, 0, 4, D), D(4), D(6), D(8))}),
         GOOD({ALU(ADD3, 4, R(2, 0, 2, D), D(4), D(6), D(8))})),
    CASE(ternary_regions, BAD({ALU(ADD3, 8, D(2), R(4, 8, 2, D), D(6), D(8))}),
         GOOD({ALU(ADD3, 8, D(2), R(4, 16, 2, D), D(6), D(8))})),
    CASE(immediate_place, BAD({ALU(ADD, 16, D(2), IMM(1, D), D(4))}),
         GOOD({ALU(ADD, 16, D(2), D(4), IMM(1, D))})),
    CASE(immediate_place, BAD({ALU(ADD3, 16, D(2), D(4), D(6), IMM(1, D))}),
         GOOD({ALU(ADD3, 16, D(2), D(4), D(6), IMM(1, W))})),
    CASE(immediate_type, BAD({ALU(MOV, 16, F(2), IMM(1, BF))}), GOOD({ALU(MOV, 16, F(2), IMM(1, F))})),
    CASE(vector_immediate, BAD({ALU(MOV, 8, R(2, 8, 1, UW), IMM(1, UV))}),
         GOOD({ALU(MOV, 8, R(2, 16, 1, UW), IMM(1, UV))})),
    CASE(special_register, BAD({ALU(MOV, 1, F(2), SPECIAL(FLAG, 0, 0, UW))}),
         GOOD({ALU(MOV, 1, D(2), SPECIAL(FLAG, 0, 0, UW))})),
    CASE(opcode_types, BAD({ALU(AND, 16, F(2), F(4), F(6))}), GOOD({ALU(AND, 16, D(2), D(4), D(6))})),
    CASE(opcode_types, BAD({ALU(INV, 16, D(2), D(4))}), GOOD({ALU(INV, 16, F(2), F(4))})),
    CASE(opcode_condition, BAD({ALU(SEL, 16, F(2), F(4), F(6))}),
         GOOD({ALU(SEL, 16, F(2), F(4), F(6)), TESTING(GE)})),
    CASE(saturation, BAD({ALU(NOT, 16, D(2), D(4)), .mode.saturate = true}), GOOD({COPY, .mode.saturate = true})),
    CASE(logic_modifier, BAD({ALU(NOT, 16, D(2), MODIFIED(MODIFIER_ABS, 4, D))}),
         GOOD({ALU(NOT, 16, D(2), MODIFIED(MODIFIER_NEGATE, 4, D))})),
    CASE(mixed_classes, BAD({ALU(ADD, 16, F(2), F(4), D(6))}), GOOD({ALU(MOV, 16, F(2), D(6))})),
    CASE(qword_operations, BAD({ALU(AND, 8, R(2, 0, 1, Q), R(4, 0, 1, Q), IMM(1, D))}),
         GOOD({ALU(SHL, 8, R(2, 0, 1, Q), R(4, 0, 1, Q), IMM(1, D))})),
    CASE(qword_conversion, BAD({ALU(MOV, 1, R(2, 0, 0, Q), R(4, 0, 0, B))}),
         GOOD({ALU(MOV, 1, R(2, 0, 0, Q), R(4, 0, 0, W))})),
    CASE(byte_source, BAD({ALU(ADD, 16, D(2), D(4), R(6, 0, 4, B))}),
         GOOD({ALU(ADD, 16, D(2), R(6, 0, 4, B), D(4))})),
    CASE(byte_source, BAD({ALU(MOV, 16, F(2), R(6, 0, 0, B))}), GOOD({ALU(MOV, 16, F(2), R(6, 0, 4, B))})),
    CASE(packed_bytes, BAD({ALU(MOV, 16, R(2, 0, 1, B), D(4))}),
         GOOD({ALU(MOV, 16, R(2, 0, 1, B), R(4, 0, 4, B))})),
    CASE(packed_bytes, BAD({ALU(MOV, 16, R(2, 1, 1, B), R(4, 0, 1, B))}),
         GOOD({ALU(MOV, 16, R(2, 2, 1, B), R(4, 0, 1, B))})),
    CASE(hf_mixed, BAD({ALU(ADD, 16, F(2), F(4), R(6, 0, 2, HF))}),
         GOOD({ALU(MOV, 16, F(2), R(6, 0, 2, HF))})),
    CASE(hf_integer, BAD({ALU(MOV, 16, HF(2), R(4, 0, 1, W))}),
         GOOD({ALU(MOV, 16, R(2, 0, 2, HF), R(4, 0, 2, W))})),
    CASE(hf_to_integer, BAD({ALU(MOV, 16, D(2), R(4, 0, 2, HF))}), GOOD({ALU(MOV, 16, D(2), F(4))})),
    CASE(hf_packing, BAD({ALU(MOV, 8, R(2, 16, 1, HF), F(4))}),
         GOOD({ALU(MOV, 8, R(2, 48, 1, HF), R(4, 32, 1, F))})),
    CASE(hf_packing, BAD({ALU(MOV, 32, HF(2), F(4))}), GOOD({ALU(MOV, 16, R(2, 32, 1, HF), F(4))})),
    CASE(hf_math, BAD({ALU(INV, 16, HF(2), R(4, 0, 0, HF))}), GOOD({ALU(INV, 16, HF(2), HF(4))})),
    CASE(bf_mixed, BAD({ALU(ADD, 16, R(2, 0, 1, BF), R(4, 0, 1, BF), R(6, 0, 1, BF))}),
         GOOD({ALU(ADD, 16, R(2, 0, 1, BF), F(4), R(6, 0, 1, BF))})),
    CASE(bf_mixed, BAD({ALU(MUL, 16, F(2), F(4), R(6, 0, 1, BF))}),
         GOOD({ALU(MUL, 16, F(2), R(6, 0, 1, BF), F(4))})),
    CASE(bf_mixed, BAD({ALU(MOV, 32, R(2, 0, 1, BF), F(4))}), GOOD({ALU(MOV, 16, R(2, 0, 1, BF), F(4))})),
    CASE(bf_regions, BAD({ALU(MOV, 8, R(2, 16, 1, BF), F(4))}), GOOD({ALU(MOV, 8, R(2, 2, 2, BF), F(4))})),
    CASE(bf_regions, BAD({ALU(MOV, 16, F(2), R(4, 0, 0, BF))}), GOOD({ALU(MOV, 16, F(2), R(4, 32, 1, BF))})),
    CASE(tf32_conversion, BAD({ALU(MOV, 16, F(2), R(4, 0, 1, TF32))}),
         GOOD({ALU(MOV, 16, R(2, 0, 1, TF32), F(4))})),
    CASE(narrowing, BAD({ALU(MOV, 16, R(2, 0, 1, W), D(4))}), GOOD({ALU(MOV, 16, R(2, 0, 2, W), D(4))})),
    CASE(narrowing, BAD({ALU(MOV, 16, R(2, 2, 4, B), D(4))}), GOOD({ALU(MOV, 16, R(2, 4, 4, B), D(4))})),
    CASE(narrowing, BAD({ALU(CMP, 16, SPECIAL(NULL, 0, 1, W), D(4), D(6)), TESTING(LT)}),
         GOOD({ALU(CMP, 16, SPECIAL(NULL, 0, 1, D), D(4), D(6)), TESTING(LT)})),
    CASE(lane_positions, BAD({ALU(MOV, 8, F(2), R(4, 32, 1, F))}), GOOD({ALU(MOV, 8, D(2), R(4, 32, 1, D))})),
    CASE(lane_positions, BAD({ALU(ADD, 8, R(2, 0, 1, Q), R(4, 0, 1, Q), D(6))}),
         GOOD({ALU(ADD, 8, R(2, 0, 1, Q), R(4, 0, 1, Q), R(6, 0, 2, D))})),
    CASE(lane_positions, BAD({ALU(MOV, 8, F(2), R(4, 16, 1, HF))}), GOOD({ALU(MOV, 16, F(2), R(4, 32, 1, HF))})),
    CASE(packing_crossbar, BAD({ALU(MOV, 8, R(2, 16, 1, W), R(4, 0, 2, W))}),
         GOOD({ALU(MOV, 8, R(2, 16, 1, W), R(4, 34, 2, W))})),
    CASE(packing_crossbar, BAD({ALU(MOV, 8, R(2, 0, 1, W), R(4, 0, 4, W))}),
         GOOD({ALU(MOV, 8, R(2, 0, 2, W), R(4, 0, 4, W))})),
    CASE(packing_crossbar, BAD({ALU(MOV, 8, R(2, 8, 1, B), R(4, 0, 4, B))}),
         GOOD({ALU(MOV, 8, R(2, 16, 1, B), R(4, 3, 4, B))})),
    CASE(byte_from_odd_word, BAD({ALU(ADD, 16, R(2, 0, 4, B), D(4), R(6, 2, 2, W))}),
         GOOD({ALU(ADD, 16, R(2, 0, 4, B), D(4), R(6, 0, 2, W))})),
    CASE(narrowing_select, BAD({ALU(SEL, 8, R(2, 4, 2, W), D(4), D(6)), TESTING(LT)}),
         GOOD({ALU(SEL, 8, R(2, 8, 2, W), D(4), D(6)), TESTING(LT)})),
    CASE(multiply_width, BAD({ALU(MUL, 16, D(2), D(4), D(6))}),
         GOOD({ALU(MUL, 16, D(2), D(4), R(6, 0, 2, W))})),
    CASE(multiply_modifiers, BAD({ALU(MUL, 16, D(2), MODIFIED(MODIFIER_NEGATE, 4, D), IMM(3, W))}),
         GOOD({ALU(MUL, 16, D(2), D(4), IMM(-3, W))})),
    CASE(multiply_accumulator, BAD({ALU(MACL, 16, D(2), D(4), D(6))}),
         GOOD({LOW_PRODUCT}, {ALU(MACL, 16, D(2), D(4), D(6))})),
    CASE(float_source_reuse, BAD({ALU(MOV, 16, HF(2), HF(4))}, {ALU(ADD, 16, HF(6), HF(4), HF(8))}),
         GOOD({ALU(MOV, 16, HF(2), HF(4))}, {ALU(CSEL, 4, F(1), F(1), F(1), F(1)), TESTING(EQ)}, {ALU(ADD, 16, HF(6), HF(4), HF(8))})),
    CASE(multiply_source_reuse, BAD({ALU(MUL, 16, D(2), D(4), R(6, 2, 0, UW))}, {LOW_PRODUCT}),
         GOOD({ALU(MUL, 16, D(2), D(4), R(6, 2, 0, UW))}, {ALU(ADD, 1, D(1), D(1), IMM(0, W))}, {LOW_PRODUCT}), .hw = HW_XE2),
    CASE(multiply_source_reuse,
         BAD({LOW_PRODUCT}, {ALU(ADD, 16, D(8), D(4), D(6))}, {ALU(MACH, 16, D(2), D(4), D(6))}),
         GOOD({LOW_PRODUCT}, {ALU(MACH, 16, D(2), D(4), D(6))}), .hw = HW_XE3),

    CASE(send_operands, BAD({SEND(LOAD, 16), GATHER, SETS, .dst = R(8, 32, 1, UD), .src = {RAW(2)}}),
         GOOD({LOAD(16, 8, 2), GATHER, SETS})),
    CASE(send_operands, BAD({LOAD(1, 97, 2), TILE(2, NONE), LENGTHS(32, 1, 0)}),
         GOOD({LOAD(1, 96, 2), TILE(2, NONE), LENGTHS(32, 1, 0)})),
    CASE(send_direction, BAD({SLM_STORE, .dst = RAW(8)}), GOOD({SLM_STORE})),
    CASE(send_token, BAD({LOAD(16, 8, 2), GATHER}), GOOD({LOAD(16, 8, 2), GATHER, SETS})),
    CASE(signal_form, BAD({BARRIER, WHERE(SET, 0)}), GOOD({BARRIER}, {OP(SYNC_BAR, 1)})),
    CASE(end_payload, BAD({ENDING(111)}), GOOD({ENDING(112)})),
    CASE(send_overlap, BAD({LOAD(16, 3, 2), GATHER, SETS}), GOOD({LOAD(16, 4, 2), GATHER, SETS})),
    CASE(argument_access, BAD({STORE(1), ACCESS(BLOCK, ARGUMENTS, 4, 16), LENGTHS(0, 1, 1), SETS}),
         GOOD({STORE(1), ACCESS(BLOCK, GLOBAL, 4, 16), LENGTHS(0, 1, 1), SETS})),
    CASE(slm_access, BAD({SLM_STORE, .message.cache = CACHE_BOTH}), GOOD({SLM_STORE})),
    CASE(slm_order, BAD({SLM_LOAD}, {COPY, TOKEN(WAIT_SRC, 5)}, {SLM_STORE}),
         GOOD({SLM_LOAD}, {COPY, TOKEN(WAIT_DST, 5)}, {SLM_STORE})),
    CASE(slm_order, BAD({SLM_LOAD}, {OP(SYNC_ALLWR, 1), .src = {IMM(16, UD)}}, {SLM_STORE}),
         GOOD({SLM_LOAD}, {OP(SYNC_ALLWR, 1), .src = {IMM(32, UD)}}, {SLM_STORE})),
    CASE(scattered_elements, BAD({LOAD(16, 8, 2), ACCESS(SCATTERED, GLOBAL, 2, 2), LENGTHS(2, 2, 0), SETS}),
         GOOD({LOAD(16, 8, 2), ACCESS(SCATTERED, GLOBAL, 4, 2), LENGTHS(2, 2, 0), SETS})),
    CASE(scattered_lengths, BAD({LOAD(32, 8, 2), ACCESS(SCATTERED, GLOBAL, 4, 8), LENGTHS(16, 4, 0), SETS}),
         GOOD({LOAD(32, 8, 2), ACCESS(SCATTERED, GLOBAL, 4, 4), LENGTHS(8, 4, 0), SETS})),
    CASE(scattered_lengths, BAD({LOAD(32, 8, 2), GATHER, SETS}), GOOD({LOAD(16, 8, 2), GATHER, SETS})),
    CASE(scattered_lengths, BAD({LOAD(8, 8, 2), ACCESS(SCATTERED, GLOBAL, 4, 1), LENGTHS(1, 1, 0), SETS}),
         GOOD({LOAD(8, 8, 2), ACCESS(SCATTERED, GLOBAL, 4, 1), LENGTHS(1, 2, 0), SETS})),
    CASE(scattered_lengths, BAD({LOAD(1, 8, 2), ACCESS(SCATTERED, GLOBAL, 8, 1), LENGTHS(1, 2, 0), SETS}),
         GOOD({LOAD(1, 8, 2), ACCESS(SCATTERED, GLOBAL, 8, 1), LENGTHS(2, 2, 0), SETS})),
    CASE(block_elements, BAD({LOAD(1, 8, 2), ACCESS(BLOCK, GLOBAL, 2, 32), LENGTHS(1, 1, 0), SETS}),
         GOOD({LOAD(1, 8, 2), ACCESS(BLOCK, GLOBAL, 4, 16), LENGTHS(1, 1, 0), SETS})),
    CASE(block_lengths, BAD({LOAD(1, 8, 2), ACCESS(BLOCK, GLOBAL, 8, 64), LENGTHS(4, 1, 0), SETS}),
         GOOD({LOAD(1, 8, 2), ACCESS(BLOCK, GLOBAL, 8, 64), LENGTHS(8, 1, 0), SETS})),
    CASE(block_2d_form, BAD({LOAD(16, 8, 2), TILE(2, NONE), LENGTHS(8, 1, 0)}),
         GOOD({LOAD(1, 8, 2), TILE(2, NONE), LENGTHS(8, 1, 0)})),
    CASE(block_2d_transform, BAD({LOAD(1, 8, 2), TILE(2, TRANSPOSE), LENGTHS(8, 1, 0)}),
         GOOD({LOAD(1, 8, 2), TILE(4, TRANSPOSE), LENGTHS(8, 1, 0)})),
    CASE(block_2d_lengths, BAD({STORE(1), TILE(4, NONE), LENGTHS(0, 1, 9)}),
         GOOD({STORE(1), TILE(4, NONE), LENGTHS(0, 1, 8)})),

    CASE(dpas_shape, BAD({PRODUCT(9, 8, 24, 32), SETS}), GOOD({PRODUCT(8, 8, 24, 32), SETS})),
    CASE(dpas_shape, BAD({PRODUCT(8, 8, 24, 32), WHERE(SET, 0), SETS}), GOOD({PRODUCT(8, 8, 24, 32), SETS})),
    CASE(dpas_operands, BAD({PRODUCT(8, 8, 121, 32), SETS}), GOOD({PRODUCT(8, 8, 120, 32), SETS})),
    CASE(dpas_alignment, BAD({DPAS(8), SETS, .dst = F(8), .src = {NONE, HF(16), R(24, 32, 1, HF)}}),
         GOOD({DPAS(4), SETS, .dst = F(8), .src = {NONE, HF(16), R(24, 32, 1, HF)}})),
    CASE(dpas_types, BAD({DPAS(8), SETS, .dst = F(8), .src = {NONE, HF(16), R(24, 0, 1, BF)}}),
         GOOD({DPAS(8), SETS, .dst = HF(8), .src = {NONE, HF(16), HF(24)}})),
    CASE(dpas_types, BAD({DPAS(8), SETS, .dst = RAW(8), .src = {NONE, R(16, 0, 1, B), R(24, 0, 1, UB)}}),
         GOOD({DPAS(8), SETS, .dst = D(8), .src = {NONE, R(16, 0, 1, B), R(24, 0, 1, UB)}})),
    CASE(dpas_overlap, BAD({DPAS(8), SETS, .dst = F(8), .src = {F(9), HF(24), HF(32)}}),
         GOOD({DPAS(8), SETS, .dst = F(8), .src = {F(16), HF(24), HF(32)}})),
    CASE(dpas_pair, BAD({PRODUCT(8, 8, 24, 32), .shares_rows = true, SETS}), GOOD({PRODUCT(8, 8, 24, 32), SETS})),
    CASE(dummy_form, BAD({DUMMY(8, 8, 40)}, {PRODUCT(8, 8, 24, 32), SETS}), GOOD({DUMMY(8, 8, 8)}, {PRODUCT(8, 8, 24, 32), SETS})),
    CASE(dummy_successor, BAD({DUMMY(40, 8, 8)}, {PRODUCT(8, 8, 24, 32), SETS}), GOOD({DUMMY(8, 25, 25)}, {PRODUCT(8, 8, 24, 32), SETS})),
    CASE(dummy_successor, BAD({DUMMY(8, 24, 24)}, {PRODUCT(8, 8, 24, 32), SETS}), GOOD({DUMMY(8, 25, 25)}, {PRODUCT(8, 8, 24, 32), SETS})),
    CASE(dummy_successor, BAD({COPY}, {COPY}, {COPY}, {DUMMY(8, 8, 8)}, {PRODUCT(8, 8, 24, 32), SETS}),
         GOOD({COPY}, {COPY}, {DUMMY(8, 8, 8)}, {PRODUCT(8, 8, 24, 32), SETS})),
    CASE(chain_token, BAD({PRODUCT(8, 8, 24, 32), CHAINED, SETS}),
         GOOD({PRODUCT(8, 8, 24, 32), CHAINED}, {PRODUCT(8, 16, 24, 36), SETS})),
    CASE(chain_waits,
         BAD({PRODUCT(8, 8, 24, 32), CHAINED}, {PRODUCT(8, 16, 24, 36), WAIT(INFERRED, 1), SETS}),
         GOOD({PRODUCT(8, 8, 24, 32), CHAINED, WAIT(INFERRED, 1)}, {PRODUCT(8, 16, 24, 36), SETS})),
    CASE(chain_alike, BAD({PRODUCT(8, 8, 24, 32), CHAINED}, {DPAS(8), SETS, .dst = HF(16), .src = {NONE, HF(24), HF(36)}}),
         GOOD({PRODUCT(8, 8, 24, 32), CHAINED}, {DPAS(8), SETS, .dst = F(16), .src = {NONE, HF(24), HF(36)}})),
    CASE(chain_short_rows, BAD({PRODUCT(4, 8, 24, 32), CHAINED}, {PRODUCT(4, 16, 40, 36), SETS}),
         GOOD({PRODUCT(8, 8, 24, 32), CHAINED}, {PRODUCT(8, 16, 40, 36), SETS})),
    CASE(chain_independent,
         BAD({PRODUCT(8, 60, 24, 32), CHAINED}, {PRODUCT(8, 8, 24, 32), CHAINED}, {PRODUCT(8, 67, 24, 36), SETS}),
         GOOD({PRODUCT(8, 60, 24, 32), CHAINED}, {PRODUCT(8, 8, 24, 32), SETS}, {PRODUCT(8, 60, 24, 36), SETS})),
};

#define KERNEL(count, width) .name = "k", .registers = (count), .simd = 16, .threads = (width)
static const struct {
    const char *rule;
    KernelInterface bad, good;
} interface_cases[] = {
    {"register_mode", {KERNEL(192, 1)}, {KERNEL(256, 1)}},
    {"group_size", {KERNEL(256, 33)}, {KERNEL(128, 64)}},
    {"slm_size", {KERNEL(128, 1), .slm_bytes = 128 * 1024 + 1}, {KERNEL(128, 1), .slm_bytes = 128 * 1024}},
    {"argument_layout",
     {KERNEL(128, 1), .pointer_count = 1, .span_count = 1, .struct_bytes = 8, .spans = {{4, 0, 8}}},
     {KERNEL(128, 1), .pointer_count = 1, .span_count = 1, .struct_bytes = 8, .spans = {{8, 0, 8}}}},
};
/* clang-format on */

static Program *program_of(Hw hw, const Instruction instructions[LONGEST])
{
    Program *program = test_program(hw, 128);
    for (int i = 0; i < LONGEST && instructions[i].opcode != OP_NONE; i++)
        append(program, instructions[i]);
    append_end_of_thread(program);
    return program;
}

static const char *verdict(const Program *program)
{
    int index;
    const Rule *broken = find_broken_rule(program, &index);
    return broken ? broken->name : "legal";
}

static const char *verdict_on_interface(const KernelInterface *interface)
{
    Program *program = test_program(HW_XEHPC, 128);
    program->interface = *interface;
    append_end_of_thread(program);
    return verdict(program);
}

START_TEST(a_rule_tells_bad_from_good)
{
    ck_assert_str_eq(verdict(program_of(cases[_i].hw, cases[_i].bad)), cases[_i].rule);
    ck_assert_str_eq(verdict(program_of(cases[_i].hw, cases[_i].good)), "legal");
}
END_TEST

START_TEST(an_interface_rule_tells_bad_from_good)
{
    ck_assert_str_eq(verdict_on_interface(&interface_cases[_i].bad), interface_cases[_i].rule);
    ck_assert_str_eq(verdict_on_interface(&interface_cases[_i].good), "legal");
}
END_TEST

static bool has_case(const char *rule)
{
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        found |= strcmp(cases[i].rule, rule) == 0;
    for (size_t i = 0; i < COUNT_OF(interface_cases); i++)
        found |= strcmp(interface_cases[i].rule, rule) == 0;
    return found;
}

START_TEST(every_rule_has_a_case)
{
#define GROUP_ADDRESS(group) &group##_rules,
    const RuleGroup *const groups[] = {RULE_GROUPS(GROUP_ADDRESS)};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (size_t j = 0; j < groups[i]->count; j++)
            ck_assert_msg(has_case(groups[i]->rules[j].name), "no case for %s", groups[i]->rules[j].name);
}
END_TEST

START_TEST(a_fault_binds_only_its_gpus)
{
    const Instruction low_ending[LONGEST] = {{ENDING(5)}};
    ck_assert_str_eq(verdict(program_of(HW_XE2, low_ending)), "end_payload");
    ck_assert_str_eq(verdict(program_of(HW_XE3, low_ending)), "legal");
}
END_TEST

static void validate(Job *job, void *program)
{
    (void)job;
    validate_program(program);
}

START_TEST(a_breach_names_the_instruction_and_the_rule)
{
    Program *program = program_of(HW_XEHPC, (Instruction[LONGEST]){{COPY}, {ALU(MUL, 16, D(2), D(4), D(6))}});
    ck_assert_int_eq(job_try(program->job, validate, program), XEJIT_INTERNAL_ERROR);
    ck_assert_str_eq(
        program->job->reason,
        "instruction 1, `(W) mul (16|M0) r2.0<1>:d r4.0<1;1,0>:d r6.0<1;1,0>:d`, breaks the xehpc rule "
        "multiply_width: mul and mad use only 16 bits of their last source");
}
END_TEST

void add_rule_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_rule_tells_bad_from_good, 0, COUNT_OF(cases));
    tcase_add_loop_test(tests, an_interface_rule_tells_bad_from_good, 0, COUNT_OF(interface_cases));
    tcase_add_test(tests, every_rule_has_a_case);
    tcase_add_test(tests, a_fault_binds_only_its_gpus);
    tcase_add_test(tests, a_breach_names_the_instruction_and_the_rule);
}
