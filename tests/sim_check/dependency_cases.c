#include "sim_check/cases.h"

#define INT(dst, src) "add (16|M0) " dst ".0<1>:d " src ".0<1;1,0>:d 1:w "
#define FLOAT(dst, src) "add (16|M0) " dst ".0<1>:f " src ".0<1;1,0>:f 1.0:f "
#define DOUBLE(dst, src) "add (8|M0) " dst ".0<1>:df " src ".0<1;1,0>:df " src ".0<1;1,0>:df "
#define MATH(dst, src) "math.inv (16|M0) " dst ".0<1>:f " src ".0<1;1,0>:f "
#define OTHER_INT INT("r48", "r49") "\n"
#define THRICE(code) code code code
#define COUNT_TO_3                                   \
    "(W) add (1|M0) r40.0<1>:d r40.0<0;1,0>:d 1:w\n" \
    "(W) cmp (1|M0) (lt)f0.0 null<1>:d r40.0<0;1,0>:d 3:w {I@1}\n"

/* clang-format off */
static const Case items[] = {
    /* The other arm of a branch need not wait for a masked load. */
    {RULE(READ_AFTER_WRITE), SET_FLAG("0xFF") "sync.nop null {A@1}\n(f0.0) goto (16|M0) OTHER OTHER\n"
     "? " LOAD("r10", "r2") "{$0}\ngoto (16|M0) OTHER END\nOTHER:\njoin (16|M0) END\n" INT("r12", "r10")
     "\nEND:\njoin (16|M0) AFTER\nAFTER:\n", "(W)", ""},
    /* Distances. */
    {RULE(READ_AFTER_WRITE), INT("r10", "r11") "\n" INT("r12", "r10") "?", "", "{I@1}", "wait with I@1"},
    {RULE(READ_AFTER_WRITE), INT("r10", "r11") "\n" OTHER_INT INT("r12", "r10") "?", "{I@3}", "{I@2}"},
    {RULE(READ_AFTER_WRITE), FLOAT("r10", "r11") "\n" OTHER_INT INT("r12", "r10") "?", "{F@2}", "{F@1}"},
    {RULE(READ_AFTER_WRITE), FLOAT("r10", "r11") "\n" INT("r12", "r10") "?", "{I@1}", "{A@1}"},
    {RULE(READ_AFTER_WRITE), FLOAT("r10", "r11") "\n" OTHER_INT INT("r12", "r10") "?", "{A@2}", "{A@1}"},
    {RULE(READ_AFTER_WRITE), DOUBLE("r10", "r11") "\n" FLOAT("r12", "r10") "?", "{F@1}", "{L@1}"},
    {RULE(READ_AFTER_WRITE), MATH("r10", "r11") "\n" FLOAT("r12", "r10") "?", "{F@1}", "{M@1}"},
    {RULE(READ_AFTER_WRITE), "add (8|M0) r10.0<1>:q r11.0<1;1,0>:q 1:w\n" INT("r12", "r10") "?", "{L@1}", "{I@1}"},
    /* A bare distance counts in the pipe of the sources' type. */
    {RULE(READ_AFTER_WRITE), FLOAT("r10", "r11") "\nmov (16|M0) r12.0<1>:f r10.0<1;1,0>:? {@1}", "d", "f"},
    /* Sends are not counted, and a result is out after ten more of its pipe. */
    {RULE(READ_AFTER_WRITE), INT("r10", "r11") "\n" LOAD("r20", "r2") "{$0}\n" INT("r12", "r10") "?", "{I@2}", "{I@1}"},
    {RULE(READ_AFTER_WRITE), INT("r10", "r11") "\n" THRICE(THRICE(OTHER_INT)) "?" INT("r12", "r10"), "", OTHER_INT, "I@7"},
    /* Bytes matter, not whole registers. */
    {RULE(READ_AFTER_WRITE), "mov (8|M0) r10.0<2>:d 1:w\nmov (8|M0) r12.0<1>:d r10.?<2;1,0>:d", "0", "1"},
    {RULE(READ_AFTER_WRITE), "(W) mov (32|M0) r10.0<1>:d 1:w\n" INT("r20", "?"), "r11", "r12"},
    {RULE(WRITE_AFTER_WRITE), "?\n" FLOAT("r10", "r12"), INT("r10", "r11"), FLOAT("r10", "r11")},
    {RULE(WRITE_AFTER_READ), "?\n" FLOAT("r11", "r12"), INT("r10", "r11"), FLOAT("r10", "r11")},
    {RULE(WRITE_AFTER_WRITE), INT("r10", "r11") "\n" LOAD("r10", "r2") "{?$0}", "", "I@1,"},
    {RULE(WRITE_AFTER_READ), FLOAT("r10", "r11") "\n" LOAD("r11", "r2") "{?,$0}", "I@1", "F@1"},
    {RULE(BYTE_NEIGHBOUR), "mov (16|M0) r10.0<4>:ub r11.0<1;1,0>:ud\nmov (16|M0) r10.?<4>:ub r12.0<1;1,0>:ud", "1", "2"},
    {RULE(DISTANCE_ACROSS_JUMP), INT("r10", "r11") "\n(W) jmpi NEXT\nnop\nNEXT:\n" INT("r12", "r10") "?", "", "{I@2}"},

    /* Tokens. */
    {RULE(READ_AFTER_WRITE), LOAD("r10", "r2") "{$3}\n" INT("r12", "r10") "?", "", "{$3.dst}", "wait for $3.dst"},
    {RULE(READ_AFTER_WRITE), LOAD("r10", "r2") "{$3}\n" INT("r12", "r10") "?", "{$3.src}", "{$3.dst}"},
    {RULE(READ_AFTER_WRITE), LOAD("r10", "r2") "{$3}\n" LOAD("r11", "r2") "{$4}\n" INT("r12", "r10") "?", "{$4.dst}", "{$3.dst}"},
    {RULE(READ_AFTER_WRITE), LOAD("r10", "r2") "?\n" INT("r12", "r10") "{$0.dst}", "", "{$0}", "give that a token"},
    {RULE(READ_AFTER_WRITE), LOAD("r10", "r2") "{$3}\nsync.? ($3)\n" INT("r12", "r10"), "allrd", "allwr"},
    {RULE(READ_AFTER_WRITE), LOAD("r10", "r2") "{$3}\nsync.allwr ?\n" INT("r12", "r10"), "($2,$4)", "null"},
    {RULE(WRITE_AFTER_WRITE), LOAD("r10", "r2") "{$3}\n" LOAD("r10", "r2") "?", "{$4}", "{$3}"},
    {RULE(WRITE_AFTER_READ), STORE("r2", "r10") "{$3}\n" INT("r10", "r11") "?", "", "{$3.dst}", "wait for $3.src"},
    {RULE(WRITE_AFTER_READ), STORE("r2", "r10") "{$3}\n" INT("r10", "r11") "?", "", "{$3.src}", .hw = SIM_XE2},
    {RULE(WRITE_AFTER_READ), STORE("r2", "r10") "{$3}\n?{$4}", SLM_LOAD("r10", "r4"), LOAD("r10", "r2")},
    /* The load is behind the store in line, but touches only r2 of the store's r2 and r3. */
    {RULE(WRITE_AFTER_READ), STORE("r2", "r10") "{$3}\n" LOAD_BLOCK("r2", "r9") "{$4}\n(W) mov (1|M0) ?.0<1>:d 0:w {$4.dst}", "r3", "r2"},
    /* A prefetch. */
    {RULE(WRITE_AFTER_READ), "(W) send.ugm (1|M0) null r9 null:0 0x0 0x02000403 {$3}\n"
                             "(W) mov (1|M0) r9.6<1>:d 2:w ?", "", "{$3.dst}"},
    /* A response of 32 registers says 31. */
    {RULE(READ_AFTER_WRITE), "(W) mov (1|M0) r9.7<1>:ud 0x1F0F:ud\n(W) send.ugm (1|M0) r60 r9 null:0 0x0 0x03F00403 {I@1,$3}\n"
                             INT("r12", "r91") "?", "", "{$3.dst}"},
    /* Taking a token waits for its holder, unless a predicate can cancel the send. */
    {RULE(READ_AFTER_WRITE), SET_FLAG("0") LOAD("r10", "r2") "{$3}\n?" LOAD("r11", "r2") "{$3}\n" INT("r12", "r10"), "(f0.0) ", ""},
    {RULE(TOKEN_RANGE), LOAD("r10", "r2") "{$?}", "16", "15", .hw = SIM_XE2},
    {RULE(FENCE_AT_BARRIER), SLM_FENCE "{$3}\nsync.nop null {$3.?}\n" BARRIER, "src", "dst"},
    {RULE(MISSING_TOKEN), STORE("r2", "r10") "?", "", "{$0}"},
    {RULE(SMALL_GRF_TOKENS), LOAD("r10", "r2") "{$?}", "16", "15"},
    /* Only the second round of the loop has the hazard. */
    {RULE(READ_AFTER_WRITE), "LOOP:\n" INT("r12", "r10") "?\n" LOAD("r10", "r2") "{I@1,$3}\n" COUNT_TO_3 "(W&f0.0) jmpi LOOP\n"
                             "sync.nop null {$3.dst}", "{I@1}", "{@1,$3.dst}"},
    /* a0 decides which registers are touched. */
    {RULE(READ_AFTER_WRITE), "(W) mov (1|M0) a0.0<1>:uw ?:uw\n" LOAD("r10", "r2") "{$3}\nmov (16|M0) r12.0<1>:d r[a0.0]<1;1,0>:d", "640", "704"},
    {RULE(READ_AFTER_WRITE), "(W) mov (1|M0) a0.0<1>:uw ?:uw\nmov (16|M0) r[a0.0]<1>:d 1:w\n" INT("r12", "r10"), "640", "704"},
    {RULE(READ_AFTER_WRITE), "(W) mov (1|M0) a0.0<1>:ud ?:ud\n(W) send.ugm (16|M0) r10 r2 null:0 0x0 a0.0 {$3}\n"
                             INT("r14", "r11"), "0x04201580", "0x04100580"},
    {RULE(WRITE_AFTER_READ), GATHERED_STORE("?") INT("r20", "r11"), "14", "15", .hw = SIM_XE3},

    /* dpas. */
    {RULE(READ_AFTER_WRITE), DPAS("r10", "r10", "r30", "r40") "{$0}\n" DPAS("r10", "r10", "r30", "r40") "?", "{$1}", "{$0}"},
    {RULE(WRITE_AFTER_READ), DPAS("r10", "r10", "r30", "r40") "{$0}\n" LOAD("?", "r2") "{$1}", "r43", "r44"},
    {RULE(READ_AFTER_WRITE), DPAS("r10", "r10", "r30", "r40") "{Atomic}\n" DPAS("r18", "r18", "r30", "r44") "{$0}\n"
                             FLOAT("r48", "r17") "?", "{$0.src}", "{$0.dst}"},
    {RULE(READ_AFTER_WRITE), DPAS("r10", "r10", "r30", "r40") "{Atomic}\n" DPAS("r18", "?", "r30", "r44") "{$0}", "r10", "r18", "end the macro"},
    {RULE(DPAS_MACRO_TOKEN), LOAD("r48", "r2") "{$0}\n" DPAS("r10", "r10", "r30", "r40") "{Atomic?}\n"
                             DPAS("r18", "r18", "r30", "r44") "{$0}", "", ",$0.dst"},

    /* Flags, accumulators and control registers. */
    {RULE(WA_FLAG_PIPES), "cmp (16|M0) (lt)f0.0 null<1>:f r10.0<1;1,0>:f 1.0:f\ncmp (16|M0) (lt)f0.0 null<1>:d r10.0<1;1,0>:d 1:w ?", "", "{F@1}"},
    {RULE(WRITE_AFTER_WRITE), "mov (16|M0) acc0.0<1>:f r10.0<1;1,0>:f\nmul (16|M0) acc0.0<1>:d r10.0<1;1,0>:d 3:uw ?", "", "{F@1}"},
    {RULE(WRITE_AFTER_READ), "mov (16|M0) r12.0<1>:f acc0.0<1;1,0>:f\naddc (16|M0) r13.0<1>:ud r10.0<1;1,0>:ud 3:ud ?", "", "{F@1}"},
    {RULE(CONTROL_REGISTER), FLOAT("r10", "r11") "\n(W) or (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x4C0:uw ?", "", "{A@1}"},
    {RULE(CONTROL_REGISTER), "(W) or (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x4C0:uw {A@1}\n" FLOAT("r10", "r11") "?", "", "{A@1}"},
    {RULE(WA_ADDRESS_WRITE), FLOAT("r10", "r11") "\n(W) mov (1|M0) a0.0<1>:uw 640:uw ?", "", "{A@1}"},

    /* XeHPC's early release of a payload, and each way around it. */
    {RULE(WA_SEND_SOURCE), STORE("r2", "r10") "{$3}\n" INT("r10", "r10") "?", "{$3.src}", "{$3.dst}"},
    {RULE(WA_SEND_SOURCE), STORE("r2", "r10") "{$3}\n(W) mov (1|M0) r?.0<1>:q 0:w {$3.src}", "3", "2"},
    {RULE(WA_SEND_SOURCE), STORE("r2", "r10") "{$3}\n(W) mov (1|M0) null<1>:ud 0:ud {$3.src}\n?" INT("r10", "r11"), "",
                           "(W) mov (1|M0) null<1>:ud r3.0<0;1,0>:ud\n(W) mov (1|M0) null<1>:ud r10.0<0;1,0>:ud\n"},
    {RULE(WA_SEND_SOURCE), STORE("r2", "r10") "{$3}\n" LOAD("r20", "r2") "{$4}\nsync.allrd ?\n" INT("r10", "r11"), "($3)", "($3,$4)"},
    {RULE(WA_SEND_SOURCE), LOAD("r10", "r2") "{$3}\nadd (?<1;1,0>:q 4:w {$3.src}", "8|M0) r3.0<1>:q r3.0", "16|M0) r2.0<1>:q r2.0"},
    {RULE(WA_SLM_LOAD_FENCE), SLM_LOAD("r10", "r4") "{$3}\n?" SLM_FENCE "{$4}", "", "sync.nop null {$3.dst}\n"},
    {RULE(WA_SLM_LOAD_STORE), SLM_LOAD("r10", "r4") "{$3}\n?" SLM_STORE("r4", "r11") "{$4}", "", "sync.nop null {$3.dst}\n"},
};
/* clang-format on */

DEFINE_CASES(dependency_cases, items);
