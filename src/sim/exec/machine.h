/* The state of a running kernel, and how to advance it one instruction at a time. */
#ifndef XEJIT_SIM_EXEC_MACHINE_H
#define XEJIT_SIM_EXEC_MACHINE_H

#include "sim/isa/instruction.h"

#include <pthread.h>
#include <stdalign.h>

enum { SIM_MAX_LANES = 32, SIM_MAX_GRF_BYTES = 64, SIM_MAX_GRFS = 256, SIM_MAX_GROUP_THREADS = 128 };

/* What another part of the simulator keeps with a kernel. sim_kernel_forget calls `destroy`, if it is set. */
typedef struct SimAttachment {
    void *state;
    void (*destroy)(void *state);
} SimAttachment;

/* What released kernels may keep decoded between them: about 100 MiB. */
enum { SIM_IDLE_INSTRUCTIONS = 1 << 17 };

/* A kernel's place among those that are decoded and not in use. */
typedef struct SimRecency {
    SimKernel *older, *newer;
    uint32_t holders;
} SimRecency;

struct SimKernel {
    SimKernelInfo info; /* its name and code are the kernel's own copies */
    const SimGpu *gpu;
    pthread_mutex_t lock; /* launches can be concurrent: hold it to fill an attachment */
    /* Set by sim_kernel_decode. Padding and undecodable bits are SIM_OP_ILLEGAL, an error only if reached. */
    SimInstruction *instructions;
    uint32_t instruction_count;
    uint32_t *index_at; /* by offset / 8 */
    struct SimOperation *operations;
    SimAttachment checks, timing;
    SimRecency recency;
};

/* Decodes on the first call. */
bool sim_kernel_decode(SimKernel *kernel, SimReport *report);
/* Frees the decoding and the attachments of a kernel that is not in use. */
void sim_kernel_forget(SimKernel *kernel);

#define SIM_NO_INSTRUCTION UINT32_MAX

/* The index of the instruction that starts at a byte offset, or SIM_NO_INSTRUCTION. */
uint32_t sim_instruction_index(const SimKernel *kernel, uint32_t offset);

/* Whether threads 2k and 2k + 1 of each work-group run as a pair, on two EUs with one instruction pointer. */
bool sim_is_fused(const SimKernel *kernel, const SimLaunch *launch);

typedef struct SimGroup SimGroup;

/* A thread's registers are one array, so that a byte index names any of them. rN is at N * grf_bytes. */
enum {
    SIM_ACC_AT = SIM_MAX_GRFS * SIM_MAX_GRF_BYTES,
    SIM_FLAG_AT = SIM_ACC_AT + 16 * SIM_MAX_GRF_BYTES,
    SIM_ADDRESS_AT = SIM_FLAG_AT + 64,
    SIM_CONTROL_AT = SIM_ADDRESS_AT + 64,
    SIM_STATE_AT = SIM_CONTROL_AT + 64,
    SIM_SCALAR_AT = SIM_STATE_AT + 64,
    SIM_SPECIAL_AT = SIM_SCALAR_AT + 64, /* msg0, and room for the rest */
    SIM_NULL_AT = SIM_SPECIAL_AT + 64,
    SIM_PAIR_ROWS_AT = SIM_NULL_AT + 1024, /* dpasw's src2, put together from both threads */
    SIM_REGISTER_BYTES = SIM_PAIR_ROWS_AT + 256
};

typedef struct SimThread {
    alignas(64) uint8_t registers[SIM_REGISTER_BYTES];
    SimGroup *group;
    uint32_t index;             /* in the group */
    uint32_t next;              /* the index of its next instruction */
    uint32_t payload_registers; /* r0 up to this many hold the payload at entry */
    uint32_t dispatch_mask, active_mask;
    bool ended;
    void *user; /* for whoever drives or watches the group */
    /* The rest is the executor's own. */
    uint32_t resume_at[SIM_MAX_LANES]; /* where each inactive lane rejoins */
    uint32_t call_mask, call_depth;
    uint32_t barriers_pending; /* a bit for each barrier signalled and not yet complete */
    uint32_t barriers_signalled;
    uint64_t back_edges, last_state;
    int64_t wide_acc[2 * SIM_MAX_LANES]; /* integer accumulators hold more bits than they show */
    uint8_t *scratch;
} SimThread;

typedef enum SimMode {
    SIM_MODE_EXECUTE,
    /* Global stores and atomics leave memory alone, and no global address is checked unless it is read. */
    SIM_MODE_TIMING
} SimMode;

typedef struct SimBarrier {
    uint32_t producers, consumers; /* that have signalled */
    uint32_t expected_producers, expected_consumers;
} SimBarrier;

struct SimGroup {
    const SimKernel *kernel;
    const SimLaunch *launch;
    SimMode mode;
    uint32_t id[3];
    uint32_t thread_count;
    SimThread *threads;
    uint8_t *slm;
    uint32_t barriers_completed; /* since the group started */
    SimReport *report;           /* where a fault goes */
    /* The rest is the executor's own. */
    SimBarrier barriers[32];
    uint8_t *arguments;
    uint32_t argument_bytes, slm_bytes;
    SimAllocation recent[4];
    uint32_t first_hardware_thread;
    uint64_t memory_reads, back_edges;
};

/* Room for one work-group of a decoded kernel, to be started any number of times. NULL comes with a report.
 * `launch` and `report` must outlive it. */
SimGroup *sim_group_create(const SimKernel *kernel, const SimLaunch *launch, SimMode mode, SimReport *report);
void sim_group_destroy(SimGroup *group);
/* Puts every thread at its entry with its payload. Groups are numbered with x fastest. */
void sim_group_start(SimGroup *group, uint64_t number);
/* Likewise, for a caller that will run only the first few. */
void sim_group_start_some(SimGroup *group, uint64_t number, uint32_t threads);

typedef enum SimSpace {
    SIM_SPACE_NONE,
    SIM_SPACE_GLOBAL,
    SIM_SPACE_SLM,
    SIM_SPACE_ARGUMENTS,
    SIM_SPACE_SCRATCH
} SimSpace;

/* The payload of a 2D message, without its minus-ones and with any immediate offset added. */
typedef struct SimBlock2d {
    uint64_t base;
    uint32_t surface_width, surface_height, pitch; /* bytes, rows, bytes */
    int32_t x, y;                                  /* elements, rows */
    uint32_t width, height, count;                 /* elements, rows, blocks side by side */
} SimBlock2d;

/* What one instruction did. Only the fields that apply to it are set. */
typedef struct SimStep {
    const SimInstruction *instruction;
    uint32_t index;
    /* Bit i is the instruction's lane i, after the execution mask and the predicate (sel's only chooses). */
    uint32_t lanes;
    /* For an indirect dst (0) or source (1, 2): each lane's byte index in the registers. */
    uint16_t indirect[3][SIM_MAX_LANES];
    /* Sends. */
    SimMessage message;     /* with any descriptor in a0 resolved */
    uint32_t dst_registers; /* really written: 32 where the descriptor says 31 */
    uint8_t gathered[16];   /* the numbers of the instruction's send.gathered_registers */
    SimSpace space;
    uint32_t access_bytes;             /* at each address */
    uint64_t addresses[SIM_MAX_LANES]; /* by lane: host addresses if global, else offsets. A block has one */
    SimBlock2d block;
    uint8_t barrier; /* signalled, or awaited by sync.bar */
} SimStep;

typedef enum SimStatus {
    SIM_RAN,
    SIM_BLOCKED, /* at a sync.bar whose barrier is not complete: nothing happened, so try again later */
    SIM_ENDED,   /* it ran, and was the thread's last */
    SIM_FAULTED  /* see the group's report */
} SimStatus;

/* Runs the thread's next instruction. With skip_data, an ALU or dpas instruction computes nothing (so writes
 * no flag), and a load, store or atomic moves nothing; `step` is filled all the same. The caller knows which
 * results reach an address or a branch. */
SimStatus sim_step(SimThread *thread, bool skip_data, SimStep *step);

/* Writes "kernel, work-group, thread, offset, disassembly, rule: text". `thread` or `instruction` may be
 * NULL. Returns false. */
bool sim_report(SimReport *report, const SimKernel *kernel, const SimThread *thread,
                const SimInstruction *instruction, const char *rule, const char *format, ...)
    __attribute__((format(printf, 6, 7)));

#endif
