/* The simulator's core, as its OpenCL driver sees it. The core knows only machine code and a launch. */
#ifndef XEJIT_SIM_SIM_H
#define XEJIT_SIM_SIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum SimHw { SIM_XEHPC, SIM_XE2, SIM_XE3, SIM_XEHPG } SimHw;

/* One kernel of a zebin: its relocated code, and what .ze_info declares. */
typedef struct SimKernelInfo {
    const char *name;
    SimHw hw;
    const uint8_t *code;
    size_t code_bytes;
    uint32_t grf_count, simd_size, barrier_count;
    uint32_t inline_data_bytes, skip_local_id_load_offset;
    uint32_t local_id_channels; /* 0 to 3 */
    uint32_t scratch_bytes;     /* for each thread */
    bool has_dpas, has_global_atomics;
    bool disables_fusion;
    bool has_slm_arguments; /* then a launch may ask for none, and branch around the accesses */
} SimKernelInfo;

/* Memory that a launch may touch. Device addresses are host addresses. */
typedef struct SimAllocation {
    uint64_t address, bytes;
} SimAllocation;

typedef struct SimLaunch {
    uint32_t groups[3], local_size[3];
    uint32_t slm_bytes;
    const uint8_t *cross_thread_data; /* patched, with its inline part */
    uint32_t cross_thread_bytes;      /* rounded up to 32 */
    bool hardware_local_ids;          /* which of the two entries to take */
    const SimAllocation *allocations; /* sorted by address */
    size_t allocation_count;
    const SimAllocation *surfaces; /* the binding table */
    size_t surface_count;
    bool strict; /* a missing workaround is an error */
    bool audit;  /* so is a hazard on a path not taken, or what only one of Intel's generators allows */
    bool check_every_group; /* for unwritten registers and SLM races, and not just a sample */
    uint64_t shuffle_seed;  /* 0 runs work-groups in order */
    uint64_t
        loop_limit; /* the backward branches after which a work-group counts as endless; 0 for the default */
} SimLaunch;

/* Threads that run at the same time have different hardware thread ids (from sr0), all below this. */
enum { SIM_HARDWARE_THREADS = 4096 };

/* Why a launch failed: the kernel, thread, offset, disassembly and rule. */
typedef struct SimReport {
    char text[2048];
} SimReport;

typedef struct SimKernel SimKernel;

/* Copies what it needs, and leaves decoding to the first launch. NULL means no memory. */
SimKernel *sim_kernel_create(const SimKernelInfo *info);
void sim_kernel_destroy(SimKernel *kernel);

/* Bracket a launch with these to bound memory: of the released kernels, only the latest stay decoded. */
void sim_kernel_hold(SimKernel *kernel);
void sim_kernel_release(SimKernel *kernel);

/* Runs every work-group, with all checks. Warnings go to standard error, once for each kernel and rule. */
bool sim_execute(SimKernel *kernel, const SimLaunch *launch, SimReport *report);

/* What timed launches have left in a GPU's L3. It starts empty, and threads may share it. */
typedef struct SimL3 SimL3;

/* NULL means no memory. */
SimL3 *sim_l3_create(void);
void sim_l3_destroy(SimL3 *l3);
/* For a fill or a copy, which a driver does with kernels of its own. */
bool sim_l3_touch(SimL3 *l3, SimHw hw, SimAllocation memory, SimReport *report);
/* For memory that is freed, or that the host overwrites. */
void sim_l3_forget(SimL3 *l3, SimAllocation memory);

/* The modelled time, launch cost included. Updates `l3`, and leaves the launch's memory as it was. */
bool sim_time(SimKernel *kernel, const SimLaunch *launch, SimL3 *l3, double *nanoseconds, SimReport *report);

#endif
