/* The driver's objects. Its entry points carry OpenCL's own names, so the compiler checks their types. */
#ifndef XEJIT_SIM_ICD_OBJECTS_H
#define XEJIT_SIM_ICD_OBJECTS_H

#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_0_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include "sim/zebin/payload.h"
#include "xejit/sim.h"

#include <CL/cl_icd.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

enum { BUFFER_ALIGNMENT = 128, MAX_PATTERN_BYTES = 128 };

typedef enum ObjectKind {
    KIND_PLATFORM = 0x78650001,
    KIND_DEVICE,
    KIND_CONTEXT,
    KIND_QUEUE,
    KIND_BUFFER,
    KIND_PROGRAM,
    KIND_KERNEL,
    KIND_EVENT
} ObjectKind;

/* A function of the application's. Its real type depends on the list that it is in. */
typedef struct Callback {
    struct Callback *next;
    void (*function)(void);
    void *data;
    cl_int status; /* an event's: the state to wait for */
} Callback;

typedef struct Object {
    const cl_icd_dispatch *dispatch; /* first: the loader reads it */
    ObjectKind kind;
    atomic_uint references;
    void (*destroy)(void *object); /* frees the parts; NULL for the platform and the device */
    cl_context context;            /* retained */
    _Atomic(Callback *) callbacks; /* newest first */
} Object;

struct _cl_platform_id {
    Object object;
};

struct _cl_device_id {
    Object object;
    const SimProduct *gpu;
    atomic_ullong load_nanoseconds;
};

struct _cl_context {
    Object object;
    cl_device_id device;
    cl_context_properties properties[8];
    size_t property_count;
    SimL3 *l3;
    pthread_mutex_t lock; /* guards the rest, and the state of the context's queues and events */
    pthread_cond_t progress;
    cl_event pending; /* commands that have not started, oldest first */
    cl_mem usm;
};

typedef struct QueueOptions {
    uint64_t timing_only, strict, audit, check_every_group, lists_launches, whole_pages, shuffle_seed;
    uint64_t loop_limit;
} QueueOptions;

struct _cl_command_queue {
    Object object;
    cl_command_queue_properties flags;
    cl_queue_properties properties[16];
    size_t property_count;
    QueueOptions options;
    uint64_t submitted, finished; /* commands run in order, so these are also tickets */
    cl_ulong clock;               /* modelled nanoseconds */
    cl_int unreported_error;
};

/* A buffer, a sub-buffer or a USM allocation. */
struct _cl_mem {
    Object object;
    cl_mem_flags flags;
    uint8_t *data;
    size_t bytes;
    uint8_t *host; /* CL_MEM_USE_HOST_PTR's; differs from `data` where it is misaligned */
    cl_mem parent;
    cl_mem_properties properties[8];
    size_t property_count;
    atomic_uint map_count;
    cl_unified_shared_memory_type_intel usm_type;
    cl_mem next_usm;
};

struct _cl_program {
    Object object;
    pthread_mutex_t lock;
    char *source, *options, *log;
    uint8_t *binary;
    size_t binary_bytes;
    cl_build_status status;
    Zebin zebin;
    SimKernel **cores; /* one for each of the zebin's kernels */
    atomic_uint kernel_objects;
};

typedef struct ArgumentState {
    bool is_set;
    cl_mem memory; /* not retained, as OpenCL specifies */
} ArgumentState;

struct _cl_kernel {
    Object object;
    cl_program program;
    const ZebinKernel *code;
    PayloadArgument *arguments;
    ArgumentState *states;
    bool reaches_all_usm;
    LIST_ENTRY(_cl_kernel) link; /* among all kernels */
};

/* The work of a command, which owns whatever `work` points to. */
typedef struct Task {
    /* Sets `nanoseconds` where the queue is profiling. NULL does nothing. */
    cl_int (*run)(void *work, cl_command_queue queue, double *nanoseconds);
    void (*discard)(void *work);
    void *work;
} Task;

struct _cl_event {
    Object object;
    cl_command_queue queue; /* NULL for a user event */
    cl_command_type type;
    cl_int status;
    cl_ulong queued, start, end;
    Task task;
    uint64_t ticket;
    cl_event *waits;
    cl_uint wait_count;
    cl_event next_pending;
};

/* The parameters that end every clEnqueue call. */
typedef struct Submission {
    cl_command_queue queue;
    cl_command_type type;
    cl_bool blocking;
    cl_uint wait_count;
    const cl_event *waits;
    cl_event *event;
} Submission;

/* The parameters that end every clGet...Info call. */
typedef struct Query {
    size_t capacity;
    void *value;
    size_t *bytes;
} Query;

extern const cl_icd_dispatch icd_dispatch;

static inline bool object_is(const void *object, ObjectKind kind)
{
    const Object *header = object;
    return header && header->dispatch == &icd_dispatch && header->kind == kind;
}

/* object.c */
void *object_create(size_t bytes, ObjectKind kind, cl_context context, void (*destroy)(void *));
void *object_retain(void *object); /* both take NULL */
void object_release(void *object);
cl_int object_add_callback(Object *object, void (*function)(void), void *data, cl_int status);
/* Stores `status` where the caller asked for it, and returns `result`. */
void *with_status(void *result, cl_int status, cl_int *out);
cl_int reply(Query query, const void *value, size_t bytes);
cl_int reply_string(Query query, const char *text);
#define REPLY(query, type, ...) reply(query, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))
/* Says on standard error why a call failed, and returns `status`. */
cl_int complain(cl_int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
uint64_t thread_nanoseconds(void);

/* platform.c */
cl_platform_id icd_platform(void);
uint64_t device_memory_bytes(const SimProduct *gpu);

/* scheduler.c. Discards the task, whatever happens. */
cl_int submit(Submission submission, Task task);
void run_ready_commands(cl_context context);
void finish_event(cl_event event, cl_int status);
void call_event_callbacks(cl_event event);
cl_int wait_for_event(cl_event event);

/* buffer.c. Pages are committed when first touched. */
uint8_t *reserve_memory(size_t bytes);
void release_memory(uint8_t *data, size_t bytes);
cl_mem buffer_create(cl_context context, size_t bytes, void *host, cl_int *status);

/* usm.c. The allocation that holds `pointer`, retained, or NULL. */
cl_mem usm_find(cl_context context, const void *pointer);

/* kernel.c */
cl_int kernel_set_pointer(cl_kernel kernel, cl_uint index, cl_mem memory, const void *address);
/* Unsets every kernel's arguments that name `memory`, which is being destroyed. */
void kernels_forget(cl_mem memory);

/* ocloc.c. Sets the program's binary or its log. */
cl_int compile_source(cl_program program);
bool compiler_is_available(void);

#endif
