/* The path of a message from one core: its L1 or SLM, its port to L3, and its share of L3 and of memory. Each
 * serves in order, so a message's times are known as soon as it is sent. */
#ifndef XEJIT_SIM_TIMING_MEMORY_H
#define XEJIT_SIM_TIMING_MEMORY_H

#include "sim/timing/trace.h"

/* What the rest of the GPU means to the one core that is simulated. */
typedef struct Surroundings {
    double sharers;                /* it gets one over this of L3's and memory's bandwidth */
    double l1_bytes;               /* what SLM leaves */
    double miss_rate[MAX_REGIONS]; /* in L3, of a line that the core meets for the first time */
    /* Of a line, in lines that spread evenly over the channels. */
    double l3_cost[MAX_REGIONS], memory_cost[MAX_REGIONS];
} Surroundings;

/* Something that does one thing at a time. */
typedef struct Server {
    double free_at;
    double busy;          /* in the simulated passes */
    double weighted_busy; /* with those left out */
} Server;

/* Returns when the service starts. */
static inline double serve(Server *server, double arrival, double cycles, double weight)
{
    double start = larger(arrival, server->free_at);
    server->free_at = start + cycles;
    server->busy += cycles;
    server->weighted_busy += cycles * weight;
    return start;
}

typedef struct CachedLine {
    float arrives;
    uint32_t touched_at; /* by the count of fills, from 1; 0 if it is not in L1 */
    uint16_t group;      /* that touched it last */
    uint8_t epoch;
    bool fetched : 1, stored : 1;
} CachedLine;

typedef struct Memory {
    const TimingParameters *parameters;
    const Surroundings *surroundings;
    const Trace *trace;
    Server l1, slm, l3, dram;
    double port_line_cycles, l3_line_cycles, dram_line_cycles;
    CachedLine *lines;
    uint32_t fills;
    double weighted_fills;
    const bool *group_ended;
    double misses_owed[MAX_REGIONS];
    double loaded_lines, missed_lines; /* in L1, weighted */
    double l3_lines;                   /* likewise */
} Memory;

typedef struct AccessTimes {
    double accepted; /* the message has left the EU's queue */
    double done;     /* its data is back, or a store is acknowledged */
} AccessTimes;

/* False means no memory. Release it with free(memory->lines). */
bool memory_init(Memory *memory, const TimingParameters *parameters, const Surroundings *surroundings,
                 const Trace *trace, const bool *group_ended);
AccessTimes memory_access(Memory *memory, const Access *access, uint32_t group, double now, double weight);

#endif
