/* What sampled threads do, in order, with no times yet: the bursts they issue and the lines they touch. */
#ifndef XEJIT_SIM_TIMING_TRACE_H
#define XEJIT_SIM_TIMING_TRACE_H

#include "sim/timing/burst.h"
#include "sim/timing/vector.h"

enum { LINE_BYTES = 64, MAX_BUFFERS = 64, MAX_REGIONS = 64, KNOWN_RECTANGLES = 1024 };

typedef enum AccessKind { ACCESS_LOAD, ACCESS_PREFETCH, ACCESS_STORE, ACCESS_ATOMIC, ACCESS_SLM } AccessKind;

typedef struct Access {
    uint32_t first_line, line_count; /* in Trace.lines */
    float cycles;                    /* of the core's L1 or SLM */
    uint8_t kind, buffer;
    uint8_t region; /* in Model.regions */
    uint8_t returned_registers;
    uint8_t epoch; /* how many shortened loops its thread has left */
    bool bypasses_l1;
} Access;

typedef struct TraceStep {
    uint32_t burst;
    uint32_t detail; /* a message's access; whether a branch is taken */
    float weight;    /* how many executions it stands for, as passes of a loop were left out */
} TraceStep;

typedef struct ThreadTrace {
    uint32_t first_step, end_step;
    double work; /* of the whole thread, with the passes left out */
} ThreadTrace;

/* The part of a 2D block that lies inside its surface. */
typedef struct Rectangle {
    uint64_t address;
    uint32_t bytes, rows, pitch;
} Rectangle;

/* Threads that share a tile ask for the same rectangle, whose lines are then listed once. */
typedef struct KnownRectangle {
    Rectangle rectangle;
    uint32_t first_line, line_count, generation;
} KnownRectangle;

typedef struct Trace {
    VECTOR(ThreadTrace) threads;
    VECTOR(TraceStep) steps;
    VECTOR(Access) accesses;
    VECTOR(uint32_t) lines;     /* each is an index in line_keys */
    VECTOR(uint64_t) line_keys; /* every distinct line: its place in its buffer * MAX_BUFFERS + the buffer */
    uint32_t *line_table, line_table_size;
    KnownRectangle known[KNOWN_RECTANGLES];
    uint32_t generation; /* how often it has been cleared */
    /* Buffers are numbered as they are met, and lines are counted from their starts, so that no time depends
     * on where the host put them. The first stands for arguments, scratch, and whatever finds no room. */
    SimAllocation buffers[MAX_BUFFERS];
    uint32_t buffer_count;
} Trace;

/* NULL unless the step is a message. */
static inline const Access *access_of_step(const TimedKernel *timed, const Trace *trace,
                                           const TraceStep *step)
{
    return timed->bursts[step->burst].kind == BURST_MESSAGE ? &trace->accesses.items[step->detail] : NULL;
}

/* `index` is in Trace.lines. A prefetch can reach before its buffer. */
static inline int64_t line_in_buffer(const Trace *trace, uint32_t index)
{
    uint64_t key = trace->line_keys.items[trace->lines.items[index]];
    return (int64_t)(key - key % MAX_BUFFERS) / MAX_BUFFERS;
}

/* Forgets all but the buffers. */
void trace_clear(Trace *trace);
void trace_free(Trace *trace);

/* Appends the access of a message that has just been stepped. False means no memory. */
bool trace_access(Trace *trace, const TimedKernel *timed, const SimThread *thread, const SimStep *step);

/* With this budget, loops keep every pass until it is spent. */
enum { SURVEY_EVENTS = 40000 };

typedef struct Tracer Tracer;

/* NULL comes with a report. */
Tracer *tracer_create(const TimedKernel *timed, const SimLaunch *launch, SimReport *report);
void tracer_destroy(Tracer *tracer);
uint32_t tracer_group_threads(const Tracer *tracer);
/* Appends the first `threads` threads of a work-group. The loops of each are cut to about `budget` events of
 * the scheduler. False comes with a report. */
bool trace_group(Tracer *tracer, uint64_t group, uint32_t threads, uint32_t budget, Trace *trace);

#endif
