#include "sim_check/cases.h"

#define STORE_R60 "sync.nop null {A@1}\nsync.allwr null\n" STORE("r2", "r60") "{$9}"
#define COPY(dst, src) "(W) mov (16|M0) " dst ".0<1>:d " src ".0<1;1,0>:d\n"
#define SETTLE "sync.nop null {A@1}\n"
#define FIRST_8_LANES SET_FLAG("0xFF")
#define SURFACE_ROW(y) "(W) mov (1|M0) r9.6<1>:d " y ":w\n" SETTLE
#define STORE_OWN SLM_STORE("r4", "r6") "{$0}\n"
#define LOAD_OTHERS SLM_LOAD("r10", "r5") "{$1}\n"
#define LOADED "sync.nop null {$1.dst}\n"
#define USE "\n" LOADED COPY("r20", "r10")
#define OVERWRITE_OWN SLM_STORE("r4", "r4") "{$2}\n"
/* Leaves the last dword of r67, and so the last depth of B's column 15, unwritten. */
#define NEARLY_ALL_OF_B \
    COPY("r60", "r10")  \
    COPY("r61", "r10")  \
    COPY("r62", "r10")  \
    COPY("r63", "r10")  \
    COPY("r64", "r10")  \
    COPY("r65", "r10") COPY("r66", "r10") SET_FLAG("0x7FFF") "(f0.0) mov (16|M0) r67.0<1>:d 0:w\n" SETTLE

/* clang-format off */
static const Case items[] = {
    {RULE(UNWRITTEN_DATA), STORE("r2", "?") "{$0}", "r60", "r10", "r60 (byte 0)"},
    {RULE(UNWRITTEN_DATA), "mad (16|M0) r60.0<1>:f ?.0<1;0>:f r11.0<1;0>:f r12.0<1>:f\n" STORE_R60, "r70", "r10"},
    {RULE(UNWRITTEN_DATA), "mul (16|M0) r60.0<1>:f r70.0<1;1,0>:f 0.0:f\n" SETTLE "?" STORE_R60, "", COPY("r60", "r10")},
    {RULE(UNWRITTEN_DATA), "mov (?|M0) r60.0<1>:d 1:w\n" STORE_R60, "8", "16", "r60 (byte 32)"},
    /* Lanes that a load leaves stale may be computed on, so long as they are masked off at the store. */
    {RULE(UNWRITTEN_DATA), FIRST_8_LANES "(f0.0) " LOAD("r70", "r2") "{$0}\nadd (16|M0) r60.0<1>:f r70.0<1;1,0>:f 1.0:f {$0.dst}\n"
                           "?" STORE("r2", "r60") "{F@1,$1}", "", "(f0.0) "},
    {RULE(UNWRITTEN_DATA), FIRST_8_LANES "?(f0.0) " LOAD("r60", "r2") "{I@1,$0}\n" STORE_R60, "", COPY("r60", "r10")},
    {RULE(UNWRITTEN_DATA), SET_FLAG("0xFFFF") "(?f0.0) sel (16|M0) r60.0<1>:f r10.0<1;1,0>:f r70.0<1;1,0>:f\n" STORE_R60, "~", ""},
    {RULE(UNWRITTEN_DATA), "? (16|M0) r60.0<1>:d r70.0<1;1,0>:d r10.0<1;1,0>:d\n" STORE_R60, "or", "and"},
    {RULE(UNWRITTEN_DATA), "xor (16|M0) r60.0<1>:d r70.0<1;1,0>:d ?.0<1;1,0>:d\n" STORE_R60, "r71", "r70"},
    {RULE(UNWRITTEN_DATA), "mov (16|M0) r70.0<2>:uw 1:uw\nshl (16|M0) r60.0<1>:ud r70.0<1;1,0>:ud ?:uw {I@1}\n" STORE_R60, "15", "16"},
    {RULE(UNWRITTEN_DATA), "cmp (16|M0) (lt)f0.0 null<1>:d ?.0<1;1,0>:d 1:w\n(f0.0) sel (16|M0) r60.0<1>:d r10.0<1;1,0>:d 1:w\n" STORE_R60, "r70", "r10"},
    {RULE(UNWRITTEN_DATA), "cmp (16|M0) (eq)f0.0 r60.0<1>:d r70.0<1;1,0>:d ?.0<1;1,0>:d\n" STORE_R60, "r71", "r70"},
    {RULE(UNWRITTEN_DATA), GATHERED_STORE("?"), "3C", "14", "r60", .hw = SIM_XE3},
    /* Lanes that sit a branch out keep what they had. */
    {RULE(UNWRITTEN_DATA), FIRST_8_LANES "(f0.0) goto (16|M0) JOIN JOIN\n?mov (16|M0) r60.0<1>:d 1:w\nJOIN:\njoin (16|M0) LAST\nLAST:\n" STORE_R60, "", "(W) "},
    /* The block's second row is unwritten, which is fine where the surface clips it. */
    {RULE(UNWRITTEN_DATA), COPY("r60", "r10") SURFACE_ROW("?") STORE_2D("r9", "r60") "{$0}", "2", "3", "r61"},
    {RULE(UNWRITTEN_DATA), NEARLY_ALL_OF_B DPAS("r20", "r20", "r60", "r40") "{$0}\nsync.nop null {$0.dst}\n?" STORE("r2", "r27") "{$1}", "", "(f0.0) ", "r27 (byte 60)"},
    {RULE(UNWRITTEN_DATA), NEARLY_ALL_OF_B "(W) mov (1|M0) r40.7<1>:d ?:w\n" SETTLE "dpas.8x8 (16|M0) r20:d r20:d r60:b r40.0:b {$0}\n"
                           "sync.nop null {$0.dst}\n" STORE("r2", "r20") "{$1}", "1", "0"},
    {RULE(UNWRITTEN_DATA), "?" SLM_LOAD("r60", "r4") "{$1}\n" STORE_R60, "", STORE_OWN},
    {RULE(UNWRITTEN_DATA), SLM_STORE("r4", "?") "{$0}\n" SLM_LOAD("r60", "r4") "{$1}\n" STORE_R60, "r70", "r10"},
    {RULE(UNWRITTEN_DATA), "send.ugm (16|M0) null r2 ?:1 0x0 0x0404058C {$0}", "r60", "r10"},
    /* Whatever the register holds, these addresses are in bounds. */
    {RULE(UNWRITTEN_ADDRESS), "and (16|M0) r60.0<1>:ud ?.0<1;1,0>:ud 60:uw\n" SLM_LOAD("r10", "r60") "{I@1,$0}", "r70", "r11"},
    {RULE(UNWRITTEN_ADDRESS), "(W) and (1|M0) r9.6<1>:ud ?.0<0;1,0>:ud 1:uw\n" STORE_2D("r9", "r10") "{I@1,$0}", "r70", "r11"},
    {RULE(UNWRITTEN_PREDICATE), "?(f0.0) " STORE("r2", "r10") "{$0}", "", FIRST_8_LANES},
    {RULE(UNWRITTEN_PREDICATE), "(W) cmp (1|M0) (lt)f0.0 null<1>:d ?.0<0;1,0>:d 1:w\n(W&f0.0) jmpi NEXT\nnop\nNEXT:", "r70", "r10"},
    {RULE(UNWRITTEN_DPAS), "?" NEARLY_ALL_OF_B DPAS("r20", "r20", "r60", "r40") "{$0}", "", COPY("r67", "r10"), .hw = SIM_XE3},

    {RULE(SLM_RACE), STORE_OWN "?" LOAD_OTHERS USE, "", FENCED_BARRIER, "no barrier", .threads = 2},
    {RULE(SLM_RACE), STORE_OWN FENCED_BARRIER LOAD_OTHERS USE "?" OVERWRITE_OWN, "", BARRIER, .threads = 4},
    /* Signalling is not waiting. */
    {RULE(SLM_RACE), STORE_OWN SLM_FENCE "{$13}\nsync.nop null {$13.dst}\n" SIGNAL "?" USE, LOAD_OTHERS "(W) sync.bar 0x0",
                     "(W) sync.bar 0x0\n" LOAD_OTHERS, .threads = 2},
    /* A load of two registers may overhang into a neighbour's SLM, if that register is not used. */
    {RULE(SLM_RACE), STORE_OWN "(W) send.slm (1|M0) r10 r4 null:0 0x0 0x0220E500 {$1}\n" LOADED COPY("r20", "?"), "r11", "r10", .threads = 2},
    /* Two threads may store the same value. */
    {RULE(SLM_RACE), SLM_STORE("r10", "?") "{$0}", "r6", "r11", .threads = 2},
    {RULE(SLM_RACE), "send.slm (16|M0) null r10 r6:1 0x0 ? {$0}", "0x02000504", "0x0200050C", .threads = 2},
    /* Neighbouring bytes are apart. */
    {RULE(SLM_RACE), "send.slm (1|M0) null ? r6:1 0x0 0x02000904 {$0}", "r10", "r6", .threads = 4},
    {RULE(SLM_FENCE), STORE_OWN "?" LOAD_OTHERS USE, BARRIER, FENCED_BARRIER, "SLM fence", .threads = 2},
    {RULE(SLM_FENCE), STORE_OWN SLM_FENCE "{$13}\nsync.nop null {$13.?}\n" BARRIER LOAD_OTHERS USE, "src", "dst", .threads = 2},
    {RULE(SLM_FENCE), STORE_OWN FENCED_BARRIER LOAD_OTHERS "?" BARRIER USE OVERWRITE_OWN, "", LOADED, "its load", .threads = 2},
};
/* clang-format on */

DEFINE_CASES(data_cases, items);
