/* What a send instruction asks of a shared function. */
#ifndef XEJIT_SIM_ISA_MESSAGE_H
#define XEJIT_SIM_ISA_MESSAGE_H

#include "sim/sim.h"

typedef enum SimUnit {
    SIM_UNIT_NULL = 0,
    SIM_UNIT_SAMPLER = 2,
    SIM_UNIT_GATEWAY = 3,
    SIM_UNIT_SPAWNER = 7,
    SIM_UNIT_DC0 = 10,
    SIM_UNIT_DC1 = 12,
    SIM_UNIT_UGML = 1,
    SIM_UNIT_TGM = 13,
    SIM_UNIT_SLM = 14,
    SIM_UNIT_UGM = 15
} SimUnit;

typedef enum SimMessageKind {
    SIM_MESSAGE_UNSUPPORTED,
    SIM_MESSAGE_LOAD, /* a prefetch if dst_registers is 0 */
    SIM_MESSAGE_STORE,
    SIM_MESSAGE_ATOMIC,
    SIM_MESSAGE_LOAD_2D, /* likewise */
    SIM_MESSAGE_STORE_2D,
    SIM_MESSAGE_FENCE,
    SIM_MESSAGE_BARRIER,
    SIM_MESSAGE_END_OF_THREAD
} SimMessageKind;

typedef enum SimAddressing {
    SIM_ADDRESS_FLAT,
    SIM_ADDRESS_BINDLESS,
    SIM_ADDRESS_SURFACE_STATE, /* scratch */
    SIM_ADDRESS_BINDING_TABLE
} SimAddressing;

typedef enum SimAtomic {
    SIM_ATOMIC_INC = 8,
    SIM_ATOMIC_DEC,
    SIM_ATOMIC_LOAD,
    SIM_ATOMIC_STORE,
    SIM_ATOMIC_ADD,
    SIM_ATOMIC_SUB,
    SIM_ATOMIC_SMIN,
    SIM_ATOMIC_SMAX,
    SIM_ATOMIC_UMIN,
    SIM_ATOMIC_UMAX,
    SIM_ATOMIC_CAS,
    SIM_ATOMIC_FADD,
    SIM_ATOMIC_FSUB,
    SIM_ATOMIC_FMIN,
    SIM_ATOMIC_FMAX,
    SIM_ATOMIC_FCAS,
    SIM_ATOMIC_AND,
    SIM_ATOMIC_OR,
    SIM_ATOMIC_XOR
} SimAtomic;

typedef enum SimCaching {
    SIM_CACHE_DEFAULT,
    SIM_CACHE_UNCACHED,
    SIM_CACHE_CACHED,
    SIM_CACHE_STREAMING,
    SIM_CACHE_WRITE_THROUGH,
    SIM_CACHE_WRITE_BACK,
    SIM_CACHE_READ_INVALIDATE
} SimCaching;

typedef struct SimMessage {
    SimMessageKind kind;
    SimUnit unit; /* SLM too for a legacy message that goes there */
    /* Whole registers. dst_registers is as encoded: 31 can stand for the 32 of a 2D load. */
    uint8_t dst_registers, src0_registers, src1_registers;
    SimAddressing addressing;
    uint8_t surface;        /* the binding-table index */
    uint8_t address_bytes;  /* for each lane */
    uint8_t element_bytes;  /* in memory */
    uint8_t register_bytes; /* of an element in a register: 4 for d8u32 and d16u32 */
    uint8_t vector;         /* elements at each address */
    uint8_t component_mask; /* the quad forms: which of four elements move. Otherwise 0 */
    bool transposed, vnni;  /* transposed without 2D is a 1D block */
    /* A data-port message from before LSC. Its blocks have any execution size, and an address at byte
     * address_at of a header, or none but `offset`. Its addresses count units of 1 << address_shift bytes. */
    bool legacy;
    uint8_t address_at, address_shift;
    SimAtomic atomic;
    SimCaching l1, l3;
    int32_t offset, offset_y; /* immediate, from Xe2 on: bytes, or 2D elements and rows */
    uint8_t fence_scope;      /* 0 group, 1 local, 2 tile, 3 GPU, 4 all GPUs, 5 and 6 system */
    uint8_t fence_flush;      /* 0 none, 1 evict, 2 invalidate, 3 discard, 4 clean, 5 L3 */
    const char *problem;      /* why the kind is SIM_MESSAGE_UNSUPPORTED */
} SimMessage;

typedef struct SimSend {
    uint32_t descriptor, extended_descriptor;
    /* Then a0.0 and dword extended_index of a0 hold them, and only a step tells the whole message. */
    bool descriptor_in_register, extended_in_register;
    bool extended_is_offset; /* {ExBSO}: the register holds a surface offset and no length */
    uint8_t extended_index;
    SimUnit encoded_unit;
    /* From Xe3 on, if src[0] is s0: its bytes number this many registers, which are the addresses and then
     * the data. The message's src0_registers and src1_registers are then 0. */
    uint8_t gathered_registers;
    SimMessage message;
} SimSend;

/* Fills `message`, whose unit and src1_registers are already set. */
void sim_decode_message(SimHw hw, uint32_t descriptor, uint32_t extended_descriptor, SimMessage *message);

#endif
