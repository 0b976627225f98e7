/* Handlers that run many lanes at once on the host's vector unit. One source is compiled for each instruction
 * set. */
#ifndef XEJIT_SIM_EXEC_VECTOR_H
#define XEJIT_SIM_EXEC_VECTOR_H

#include "sim/exec/operation.h"

/* How an operand's lanes lie. Each is widened to a dword. */
typedef enum VectorShape {
    VECTOR_NONE,
    VECTOR_CONSTANT,
    VECTOR_SCALAR,
    VECTOR_DWORDS,
    VECTOR_WORDS,
    VECTOR_BYTES,
    VECTOR_ONE_PER_DWORD,
    VECTOR_STRIDED
} VectorShape;

/* What the lanes compute. */
typedef enum VectorKernel {
    KERNEL_NONE,
    KERNEL_COPY,
    KERNEL_SELECT,
    KERNEL_NOT,
    KERNEL_AND,
    KERNEL_OR,
    KERNEL_XOR,
    KERNEL_SHL,
    KERNEL_SHR,
    KERNEL_ASR,
    KERNEL_ADD,
    KERNEL_MUL,
    KERNEL_MAD,
    KERNEL_CLAMP,
    KERNEL_COMPARE,
    KERNEL_COMPARE_UNSIGNED,
    KERNEL_EXTREME,
    KERNEL_EXTREME_UNSIGNED,
    /* From here on cr0 matters. */
    KERNEL_FLOAT_COPY,
    KERNEL_FLOAT_ADD,
    KERNEL_FLOAT_MUL,
    KERNEL_FLOAT_MAD,
    KERNEL_FLOAT_COMPARE,
    KERNEL_FLOAT_EXTREME,
    KERNEL_FLOAT_ROUND_EVEN,
    KERNEL_FLOAT_CHOOSE,
    KERNEL_FLOAT_INVERSE,
    KERNEL_FLOAT_EXP,
    KERNEL_TO_FLOAT,
    KERNEL_TO_INTEGER
} VectorKernel;

typedef struct VectorHandlers {
    Handler *dpas;
    Handler *alu, *dword_alu; /* the second for packed or broadcast dwords with no modifier */
    /* Runs of f32 mad with one broadcast factor, of 16 and 32 lanes. constant[0] and [1] say where the vector
     * and the broadcast are. */
    Handler *mad16, *mad32;
} VectorHandlers;

extern const VectorHandlers sim_portable_handlers, sim_avx2_handlers, sim_avx512_handlers;

/* The widest that the host and XEJIT_SIM_VECTOR allow. `reference` is set if that asks for one lane at a
 * time. */
const VectorHandlers *sim_vector_handlers(bool *reference);
/* NULL if the operation needs the general handler. */
Handler *sim_choose_vector_handler(SimOperation *operation, const VectorHandlers *handlers);

#endif
