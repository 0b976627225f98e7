/* Small kernels in pairs: one breaks a rule, and its twin, which differs in one place, breaks none. */
#ifndef XEJIT_TESTS_SIM_CHECK_CASES_H
#define XEJIT_TESTS_SIM_CHECK_CASES_H

#include "sim/check/rules.h"

typedef enum Omission { OMIT_NOTHING, OMIT_DPAS, OMIT_BARRIER, OMIT_ATOMICS, OMIT_SLM, OMIT_FUSION } Omission;

typedef struct Case {
    SimRule rule;
    /* IGA assembly, which starts with what assemble.h sets up. Each '?' becomes `bad` or `good`. */
    const char *code, *bad, *good;
    const char *says; /* part of the report, or NULL */
    SimHw hw;
    uint32_t threads;   /* in a work-group; 0 means 1 */
    Omission bad_omits; /* from its declaration */
    bool whole;         /* `code` is the whole kernel */
    bool large_grf;
} Case;

typedef struct Cases {
    const Case *items;
    int count;
} Cases;

#define RULE(name) .rule = SIM_RULE_##name
#define DEFINE_CASES(name, items) const Cases name = {items, (int)(sizeof(items) / sizeof *(items))}

extern const Cases dependency_cases, code_cases, data_cases;

/* Messages, by their descriptors. Scattered ones move a dword for each of 16 lanes. */
#define LOAD(dst, address) "send.ugm (16|M0) " dst " " address " null:0 0x0 0x04100580 "
#define STORE(address, data) "send.ugm (16|M0) null " address " " data ":1 0x0 0x04000584 "
#define LOAD_BLOCK(dst, address) "(W) send.ugm (1|M0) " dst " " address " null:0 0x0 0x0210D580 "
#define STORE_2D(header, data) "(W) send.ugm (1|M0) null " header " " data ":2 0x0 0x02000407 "
#define SLM_LOAD(dst, address) "send.slm (16|M0) " dst " " address " null:0 0x0 0x02100500 "
#define SLM_STORE(address, data) "send.slm (16|M0) null " address " " data ":1 0x0 0x02000504 "
#define SLM_FENCE "(W) send.slm (1|M0) r59 r0 null:0 0x0 0x0210001F "
#define SIGNAL "(W) send.gtwy (1|M0) null r8 null:0 0x0 0x02000004 {$14}\n"
#define BARRIER SIGNAL "(W) sync.bar 0x0\n"
#define FENCED_BARRIER SLM_FENCE "{$13}\n sync.nop null {$13.dst}\n" BARRIER
#define DPAS(dst, sum, b, a) "dpas.8x8 (16|M0) " dst ":f " sum ":f " b ":hf " a ".0:hf "
/* Stores the register with this number, in hexadecimal, at r2 and r3. */
#define GATHERED_STORE(data)            \
    "(W) mov (1|M0) s0.0<1>:ud 0x" data \
    "0302:ud\nsync.nop null {S@1}\nsend.ugm (16|M0) null r[s0.0] 0x0 0x06000584 {$0}\n"
/* For XeHPG. The first sets f0.0 in the threads whose index has any of these bits. */
#define FLAG_THREADS(bits) "(W) and (16|M0) (ne)f0.0 null<1>:uw r0.4<0;1,0>:uw " bits ":uw\n"
#define NARROW_DPAS(name, dst, b, a) name ".8x8 (8|M0) " dst ":f null:f " b ":hf " a ".0:hf "
#define SKIP_IF_FLAGGED(code) "(f0.0) goto (16|M0) JOIN JOIN\n" code "\nJOIN:\njoin (16|M0) LAST\nLAST:\n"
#define SET_FLAG(value) "(W) mov (1|M0) f0.0<1>:uw " value ":uw\n"
#define END(payload) "(W) send.gtwy (1|M0) null " payload " null:0 0x0 0x02000010 "

#endif
