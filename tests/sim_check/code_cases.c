#include "sim_check/cases.h"

#define FIRST_MEMBER DPAS("r10", "r10", "r30", "r40") "{Atomic}\n"
#define ATOMIC_ADD(descriptor) "send.ugm (16|M0) null r2 r10:1 0x0 " descriptor " {$0}"
#define COPY_R0(reg) "(W) mov (8|M0) " reg ".0<1>:ud r0.0<1;1,0>:ud\n"
#define DUMMY_SELECT(at, type)                                                                              \
    "(W) csel (4|M0) (eq)f0.0 r1." at "<1>:" type " r1." at "<1;0>:" type " r1." at "<1;0>:" type " r1." at \
    "<1>:" type "\n"
#define PADDING "sync.nop null\n"
#define DUMMY_OF(source) NARROW_DPAS("dpas", "r20", source, source) "{Atomic}\n"
#define DUMMY_DPAS DUMMY_OF("r20")
#define REWRITE(reg) "(W) mov (8|M0) " reg ".0<1>:ud " reg ".0<1;1,0>:ud\nsync.nop null {A@1}\n"
#define LOAD_B(mask)                        \
    SET_FLAG("1")                           \
    "(W) mov (1|M0) r4.0<1>:ud 0:ud\n" mask \
    " send.slm (1|M0) r40 r4 null:0 0x0 0x0280F500 {A@1,$0}\nsync.nop null {$0.dst}\n"
#define ON_A_PAIR .hw = SIM_XEHPG, .threads = 2

/* clang-format off */
static const Case items[] = {
    {RULE(REGION_SPAN), "mov (32|M0) r10.?<1>:d 1:w", "1", "0"},
    {RULE(REGION_SPAN), "mov (16|M0) r10.0<1>:d r12.0<?;1,0>:d", "4", "2"},
    {RULE(REGION_SPAN), "mov (16|M0) r10.0<1>:d r12.8<?>:d", "16;16,1", "8;8,1", "crosses"},
    {RULE(REGION_FORM), "mov (?|M0) r10.0<1>:d r12.0<8;8,1>:d", "4", "8"},
    {RULE(REGION_FORM), "mov (8|M0) r10.0<1>:d r12.0<1;1,?>:d", "1", "0"},
    {RULE(REGION_FORM), "(W) mov (16|M0) a0.0<1>:uw 768:uw\nmov (16|M0) r10.0<1>:? r[a0.0]<1,0>:?", "f", "d"},
    {RULE(REGION_ALIGNMENT), "mov (8|M0) r10.0<1>:? r12.1<1;1,0>:?", "f", "d"},
    {RULE(REGION_ALIGNMENT), "add (8|M0) r10.0<1>:f r11.0<1;1,0>:f r12.0<?;1,0>:f", "2", "0"},
    {RULE(REGION_ALIGNMENT), "mad (8|M0) r10.0<1>:f r11.0<1;0>:f r12.0<1;0>:f r13.?<1>:f", "8", "0"},
    {RULE(REGION_ALIGNMENT), "add (8|M0) r10.0<1>:q r11.0<1;1,0>:q r12.0<?;1,0>:d", "1", "2"},
    {RULE(REGION_ALIGNMENT), "mov (8|M0) r10.?<1>:d r12.0<1;1,0>:f", "8", "0"},
    {RULE(NARROWING), "mov (16|M0) r10.0<?>:b r12.0<1;1,0>:d", "1", "4"},
    {RULE(NARROWING), "mov (16|M0) r10.0<?>:w r12.0<1;1,0>:d", "1", "2"},
    {RULE(NARROWING), "mov (16|M0) r10.?<2>:w r12.0<1;1,0>:d", "1", "0"},
    {RULE(NARROWING), "mov (16|M0) ?r10.0<1>:b r12.0<1;1,0>:b", "(sat)", ""},
    {RULE(NARROWING), "cmp (16|M0) (lt)f0.0 null<1>:? r12.0<1;1,0>:d 1:w", "w", "d"},
    {RULE(PACKING), "mov (16|M0) r10.0<1>:w r12.0<?;1,0>:w", "4", "2"},
    {RULE(PACKING), "mov (8|M0) r10.?<1>:w r12.0<2;1,0>:w", "8", "16"},
    {RULE(PACKING), "mov (8|M0) r10.8<1>:b r12.?<4;1,0>:b", "0", "32"},
    {RULE(BYTE_SOURCE), "add (16|M0) r10.0<1>:w r11.0<1;1,0>:w r12.0<1;1,0>:?", "b", "w"},
    {RULE(BYTE_SOURCE), "mov (16|M0) r10.0<1>:f r12.0<?;1,0>:b", "0", "4"},
    {RULE(CONVERSION), "mov (1|M0) r10.0<1>:q r12.0<0;1,0>:?", "b", "w"},
    {RULE(CONVERSION), "mov (1|M0) r10.0<1>:? r12.0<0;1,0>:df", "hf", "f"},
    {RULE(CONVERSION), "mov (16|M0) r10.0<?>:hf r12.0<?;1,0>:w", "1", "2"},
    {RULE(MIXED_TYPES), "add (16|M0) r10.0<1>:f r11.0<1;1,0>:f r12.0<1;1,0>:?", "d", "f"},
    {RULE(MIXED_TYPES), "add (16|M0) r10.0<1>:f r11.0<1;1,0>:f r12.0<0;1,0>:?", "hf", "f"},
    {RULE(BFLOAT), "add (16|M0) r10.0<1>:bf r11.0<1;1,0>:bf r12.0<1;1,0>:?", "bf", "f"},
    {RULE(BFLOAT_LANES), "mov (?|M0) r10.0<1>:bf r12.0<1;1,0>:f", "32", "16"},
    {RULE(BFLOAT), "mov (16|M0) r10.?<1>:bf r12.0<1;1,0>:f", "8", "16"},
    {RULE(BFLOAT), "add (16|M0) r10.0<1>:f r11.0<1;1,0>:f r12.0<?;1,0>:bf", "0", "1"},
    {RULE(BFLOAT), "mul (16|M0) r10.0<1>:f ?", "r11.0<1;1,0>:f r12.0<1;1,0>:bf", "r12.0<1;1,0>:bf r11.0<1;1,0>:f"},
    {RULE(PACKED_HALF), "mov (?|M0) r10.0<1>:hf r12.0<1;1,0>:f", "32", "16"},
    {RULE(PACKED_HALF), "mov (8|M0) r10.24<1>:hf r12.?<1;1,0>:f", "0", "8"},
    {RULE(MULTIPLY), "mul (16|M0) r10.0<1>:d r11.0<1;1,0>:d r12.0<0;1,0>:?", "d", "uw"},
    {RULE(MULTIPLY), "macl (?|M0) r10.0<1>:d r12.0<1;1,0>:d r14.0<1;1,0>:d", "32", "16"},
    {RULE(MULTIPLY), "mach (16|M0) r10.0<1>:d ?r12.0<1;1,0>:d r14.0<1;1,0>:d", "-", ""},
    {RULE(QWORD), "? (8|M0) r10.0<1>:q r11.0<1;1,0>:q r12.0<1;1,0>:q", "and", "add"},
    {RULE(QWORD), "mov (4|M0) r10.0<1>:? 1:w", "q", "d", .hw = SIM_XEHPG},
    {RULE(VECTOR_IMMEDIATE), "mov (8|M0) r10.?<1>:w 0x76543210:v", "4", "8"},
    {RULE(VECTOR_IMMEDIATE), "mov (8|M0) r10.0<1>:? 0x76543210:v", "d", "w"},
    {RULE(VECTOR_IMMEDIATE), "mov (?|M0) r10.0<1>:d 0x3020100:v", "8", "4", .hw = SIM_XEHPG},
    {RULE(FLOAT_ATOMIC), "mov (16|M0) r10.0<1>:f 1.0:f ?\nmov (16|M0) r11.0<1>:f 1.0:f", "{Atomic}", ""},

    {RULE(DPAS_OPERANDS), "dpas.8x8 (16|M0) r10:f r10:f r30:hf r40.?:hf {$0}", "16", "0"},
    {RULE(DPAS_OPERANDS), "dpas.8x8 (16|M0) r10:f r10:f r30:hf r40.0:? {$0}", "bf", "hf"},
    {RULE(DPAS_OPERANDS), "dpas.8x8 (16|M0) r10:? r10:? r30:b r40.0:ub {$0}", "ud", "d"},
    {RULE(DPAS_MACRO), FIRST_MEMBER "?" DPAS("r18", "r18", "r30", "r44") "{$0}", "nop\n", ""},
    {RULE(DPAS_MACRO), FIRST_MEMBER "dpas.8x8 (16|M0) r18:f r18:f r30:? r44.0:? {$0}", "bf", "hf"},
    {RULE(DPAS_MACRO), FIRST_MEMBER DPAS("r18", "?", "r30", "r44") "{$0}", "r20", "r18"},
    {RULE(DPAS_MACRO), "dpas.8x4 (16|M0) r10:f r10:f r30:hf r40.0:hf {Atomic}\n"
                       "dpas.8x4 (16|M0) r14:f r14:f ?:hf r40.0:hf {$0}", "r20", "r30", "reuse r30"},
    {RULE(DPAS_MACRO_WAIT), FIRST_MEMBER DPAS("r18", "r18", "r30", "r44") "{?$0}", "@1,", ""},

    {RULE(MESSAGE_SHAPE), "(W) send.ugm (?|M0) r10 r2 null:0 0x0 0x0210D580 {$0}", "2", "1"},
    {RULE(MESSAGE_SHAPE), "send.ugm (16|M0) r10 r2 null:0 0x0 ? {$0}", "0x04201B80", "0x04201580"},
    {RULE(MESSAGE_SHAPE), "send.ugm (16|M0) r10 r2 null:0 0x0 ? {$0}", "0x05004780", "0x04804580"},
    {RULE(SLM_CACHING), "send.slm (16|M0) r10 r4 null:0 0x0 ? {$0}", "0x02180500", "0x02100500"},
    {RULE(ATOMIC_CACHING), ATOMIC_ADD("?"), "0x040E058C", "0x0404058C"},
    {RULE(END_OF_THREAD), COPY_R0("?") END("?") "{EOT,A@1}\nnop", "r111", "r112", .whole = true},
    {RULE(END_OF_THREAD), COPY_R0("r127") "?send.gtwy (1|M0) null r127 null:0 0x0 0x02000010 {EOT,A@1}\nnop", "", "(W) ", .whole = true},
    {RULE(LARGE_GRF_END), COPY_R0("?") END("?") "{EOT,A@1}\nnop", "r127", "r240", .whole = true, .large_grf = true},

    {RULE(DECLARED_REGISTERS), "(W) mov (32|M0) ?.0<1>:d 0:w", "r127", "r124", "r128"},
    {RULE(DECLARED_REGISTERS), DPAS("?", "r10", "r30", "r40") "{$0}", "r122", "r100"},
    {RULE(DECLARED_DPAS), DPAS("r10", "r10", "r30", "r40") "{$0}", "", "", .bad_omits = OMIT_DPAS},
    {RULE(DECLARED_BARRIER), BARRIER, "", "", .bad_omits = OMIT_BARRIER},
    {RULE(DECLARED_SLM), SLM_STORE("r4", "r10") "{$0}", "", "", .bad_omits = OMIT_SLM},
    {RULE(DECLARED_ATOMICS), ATOMIC_ADD("0x0404058C"), "", "", .bad_omits = OMIT_ATOMICS},

    {RULE(WA_SEND_OVERLAP), LOAD("?", "r2") "{$0}", "r3", "r4"},
    {RULE(WA_FIRST_INSTRUCTION), "?mov (8|M0) r127.0<1>:ud r0.0<1;1,0>:ud\n" END("r127") "{EOT,A@1}\nnop", "", "(W) ", .whole = true},
    {RULE(WA_AFTER_END), COPY_R0("r127") END("r127") "{EOT,A@1}\n?", "", "nop", .whole = true},
    {RULE(WA_HALF_MOVE), "mov (16|M0) r10.0<1>:hf r12.0<1;1,0>:hf\n?add (16|M0) r11.0<1>:hf r12.0<1;1,0>:hf r13.0<1;1,0>:hf", "",
                         "(W) csel (4|M0) (eq)f0.0 r20.0<1>:f r20.0<1;0>:f r20.0<1;0>:f r20.0<1>:f\n"},
    {RULE(WA_DOUBLE_BROADCAST), "mad (8|M0) r10.0<1>:df r11.0<1;0>:df ?", "r12.0<0;0>:df r13.0<1>:df", "r13.0<1;0>:df r12.0<0>:df"},
    {RULE(WA_ODD_WORD), "add (8|M0) r10.0<4>:b r11.0<1;1,0>:d r12.?<2;1,0>:w", "1", "0"},
    {RULE(WA_NARROW_SELECT), "sel (8|M0) (lt)f0.0 r10.?<2>:w r11.0<1;1,0>:d r12.0<1;1,0>:d", "2", "4"},
    {RULE(WA_HALF_MATH), "math.inv (16|M0) r10.0<1>:hf r12.0<?;1,0>:hf", "0", "1"},
    {RULE(WA_MULTIPLY_SOURCE), "add (16|M0) r10.0<1>:d r11.0<1;1,0>:d r?.0<1;1,0>:d\n"
                               "macl (16|M0) r14.0<1>:d r11.0<1;1,0>:d r12.0<1;1,0>:d", "12", "13", .hw = SIM_XE2},
    {RULE(WA_BLOCK_OFFSET), "(W) send.ugm (1|M0) r10 r9 null:0 ? 0x02200403 {$0}", "0xB000", "0xC000", .hw = SIM_XE2},
    {RULE(WA_DISCARD_FENCE), "(W) send.ugm (1|M0) r10 r0 null:0 0x0 ? {$0}", "0x0210361F", "0x0210161F", .hw = SIM_XE2},
    {RULE(WA_FENCE_FLUSH), "(W) send.ugm (1|M0) r10 r0 null:0 0x0 ? {$0}", "0x0210061F", "0x0210661F", .hw = SIM_XEHPG},
    {RULE(WA_END_FENCE), "(W) mov (8|M0) r10.0<1>:d 0:w\n" SET_FLAG("0") "(W&f0.0) send.ugm (1|M0) null r10 r10:1 0x0 0x0404058C {A@1,$0}\n"
                         "(W) send.ugm (1|M0) r11 r0 null:0 0x0 0x0210641F {$1}\nsync.nop null {$1.?}", "src", "dst", .hw = SIM_XEHPG},
    {RULE(WA_END_ACCUMULATOR), "(W) mov (8|M0) acc0.0<1>:f ?:f", "1.0", "0.0", .hw = SIM_XEHPG},
    {RULE(WA_END_DISTANCE), COPY_R0("r127") END("r127") "{EOT,?}\nnop", "I@1", "A@1", .hw = SIM_XEHPG, .whole = true},
    {RULE(WA_END_SELECT), COPY_R0("r255") DUMMY_SELECT("0", "w") "?" END("r255") "{EOT,A@1}\nnop", "", DUMMY_SELECT("4", "f"),
                          .hw = SIM_XEHPG, .whole = true, .large_grf = true},
    {RULE(WA_SPLIT_BARRIER), "(W) mov (8|M0) r8.0<1>:ud 0:ud\n(W) mov (1|M0) r8.5<1>:uw 0x101:uw {A@1}\nsync.nop null {A@1}\n" SIGNAL
                             "(W) mov (1|M0) ?.2<1>:ud 0:ud\n(W) sync.bar null", "r0", "r9", .hw = SIM_XEHPG},
    {RULE(WA_DPAS_MASKED_SOURCE), LOAD_B("(W&f0.0)") "?" DUMMY_DPAS NARROW_DPAS("dpas", "r20", "r40", "r60") "{$1}", "", REWRITE("r40"), ON_A_PAIR},
    {RULE(WA_DPAS_MASKED_SOURCE), LOAD_B("?") NARROW_DPAS("dpasw", "r20", "r40", "r60") "{$1}", "(W&f0.0)", "(W)", ON_A_PAIR},
    {RULE(WA_DPAS_COMPUTED_SOURCE), REWRITE("r47") "?" NARROW_DPAS("dpas", "r20", "r40", "r60") "{$1}", "", DUMMY_DPAS, "r47", ON_A_PAIR},
    {RULE(WA_DPAS_COMPUTED_SOURCE), REWRITE("r47") "?" NARROW_DPAS("dpasw", "r20", "r40", "r60") "{$1}", "", LOAD_B("(W)"), ON_A_PAIR},
    /* A member with a dst of its own is no dummy. */
    {RULE(WA_DPAS_COMPUTED_SOURCE), REWRITE("r47") REWRITE("r70") NARROW_DPAS("dpas", "?", "r70", "r70") "{Atomic}\n"
                                    NARROW_DPAS("dpas", "r20", "r40", "r60") "{$1}", "r10", "r20", "r70", ON_A_PAIR},
    {RULE(WA_DPAS_DUMMY), REWRITE("r47") "?" DUMMY_DPAS "dpas.8x8 (8|M0) r20:f r20:f r40:hf r60.0:hf {$1}", "", PADDING, "cache line", ON_A_PAIR},
    {RULE(WA_DPAS_DUMMY), NARROW_DPAS("dpas", "r10", "r70", "r60") "{$0}\n" DUMMY_OF("?") NARROW_DPAS("dpas", "r20", "r40", "r60") "{$1}",
                          "r70", "r41", "already holds r70", ON_A_PAIR},
    /* The write reaches the dpas only round the loop. */
    {RULE(WA_DPAS_COMPUTED_SOURCE), SET_FLAG("0") "LOOP:\n" NARROW_DPAS("dpas", "r20", "r40", "r60") "{$1}\nsync.nop null {$1.dst}\n" REWRITE("?")
                                    "(W&f0.0) jmpi LOOP", "r40", "r60", ON_A_PAIR},
    /* Later in a block, only a macro whose first two members share src1 is at risk. */
    {RULE(WA_DPAS_COMPUTED_SOURCE), REWRITE("r40") NARROW_DPAS("dpas", "r10", "r70", "r60") "{$0}\n" NARROW_DPAS("dpas", "r20", "r40", "r60") "{Atomic}\n"
                                    NARROW_DPAS("dpas", "r28", "?", "r60") "{$1}", "r40", "r48", ON_A_PAIR},
    {RULE(WA_LONE_DPAS), FLAG_THREADS("?") SKIP_IF_FLAGGED(NARROW_DPAS("dpas", "r20", "r40", "r60") "{$1}"), "1", "2", .hw = SIM_XEHPG, .threads = 4},
    {RULE(WA_LONE_DPAS), FLAG_THREADS("?") SKIP_IF_FLAGGED(NARROW_DPAS("dpas", "r20", "r40", "r60") "{$1}"), "0", "2", "thread 2", .hw = SIM_XEHPG, .threads = 3},
};
/* clang-format on */

DEFINE_CASES(code_cases, items);
