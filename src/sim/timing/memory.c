#include "sim/timing/memory.h"

bool memory_init(Memory *memory, const TimingParameters *parameters, const Surroundings *surroundings,
                 const Trace *trace, const bool *group_ended)
{
    double dram_bytes_per_cycle = parameters->memory_gb_per_s / parameters->clock_ghz;
    double port = LINE_BYTES / parameters->l3_port_bytes_per_cycle;
    *memory = (Memory){.parameters = parameters,
                       .surroundings = surroundings,
                       .trace = trace,
                       .port_line_cycles = port,
                       .l3_line_cycles = LINE_BYTES * surroundings->sharers / parameters->l3_bytes_per_cycle,
                       .dram_line_cycles = LINE_BYTES * surroundings->sharers / dram_bytes_per_cycle,
                       .lines = calloc(trace->line_keys.count + 1, sizeof *memory->lines),
                       .fills = 1,
                       .weighted_fills = 1,
                       .group_ended = group_ended};
    return memory->lines != NULL;
}

/* L1 is fully associative: a line stays until a cacheful of others has come in since its last use. If that
 * was by an earlier work-group or loop, the passes that were left out have filled it too. */
static bool is_in_l1(const Memory *memory, const CachedLine *line, const Access *access)
{
    if (line->touched_at == 0)
        return false;
    double age = memory->fills - line->touched_at;
    if (memory->group_ended[line->group] || line->epoch < access->epoch)
        age *= memory->weighted_fills / memory->fills;
    return age * LINE_BYTES < memory->surroundings->l1_bytes;
}

typedef struct Lookup {
    uint32_t misses, first_uses;
    double hits_arrive;
} Lookup;

static const float ON_ITS_WAY = -1;

static Lookup look_up(Memory *memory, const Access *access, uint32_t group, double weight)
{
    const uint32_t *ids = memory->trace->lines.items + access->first_line;
    bool cached = access->kind <= ACCESS_PREFETCH && !access->bypasses_l1;
    Lookup lookup = {0};
    for (uint32_t i = 0; i < access->line_count; i++) {
        CachedLine *line = &memory->lines[ids[i]];
        if (cached && is_in_l1(memory, line, access)) {
            lookup.hits_arrive = larger(lookup.hits_arrive, line->arrives);
        } else {
            bool reads = access->kind != ACCESS_STORE, writes = access->kind > ACCESS_PREFETCH;
            lookup.misses++;
            lookup.first_uses += (unsigned)(reads && !line->fetched) + (unsigned)(writes && !line->stored);
            line->fetched |= reads;
            line->stored |= writes;
            if (!cached)
                continue;
            line->arrives = ON_ITS_WAY;
            memory->fills++;
            memory->weighted_fills += weight;
        }
        line->touched_at = memory->fills;
        line->group = (uint16_t)group;
        line->epoch = access->epoch;
    }
    if (access->kind == ACCESS_LOAD) {
        memory->loaded_lines += access->line_count * weight;
        memory->missed_lines += lookup.misses * weight;
    }
    return lookup;
}

/* Returns when the last line is back. */
static double go_to_l3(Memory *memory, const Access *access, const Lookup *lookup, double now, double weight)
{
    const TimingParameters *parameters = memory->parameters;
    double lines = lookup->misses * (access->kind == ACCESS_ATOMIC ? parameters->atomic_line_cost : 1);
    double line_cycles = larger(memory->port_line_cycles,
                                memory->l3_line_cycles * memory->surroundings->l3_cost[access->region]);
    double start = serve(&memory->l3, now, lines * line_cycles, weight);
    memory->l3_lines += lines * weight;
    double done = memory->l3.free_at + parameters->l3_latency;
    double backlog_clears = memory->l3.free_at - parameters->l1_pending_lines * line_cycles;

    /* Each message takes its share of the launch's misses from memory's bandwidth. Whole ones pay the
     * latency. */
    double from_memory = lookup->first_uses * memory->surroundings->miss_rate[access->region];
    if (from_memory > 0) {
        double cost = memory->surroundings->memory_cost[access->region] *
                      (access->kind == ACCESS_STORE ? parameters->memory_write_cost : 1);
        serve(&memory->dram, start, from_memory * cost * memory->dram_line_cycles, weight);
        backlog_clears = larger(backlog_clears, memory->dram.free_at -
                                                    parameters->l1_pending_lines * memory->dram_line_cycles);
        double *owed = &memory->misses_owed[access->region], latency = parameters->l3_latency;
        *owed += from_memory;
        if (*owed * 2 > lookup->first_uses) {
            *owed -= lookup->first_uses;
            latency += parameters->memory_latency_ns * parameters->clock_ghz;
        }
        if (access->kind != ACCESS_STORE)
            done = larger(done, memory->dram.free_at + latency);
    }
    memory->l1.free_at = larger(memory->l1.free_at, backlog_clears);
    return done;
}

AccessTimes memory_access(Memory *memory, const Access *access, uint32_t group, double now, double weight)
{
    const TimingParameters *parameters = memory->parameters;
    if (access->cycles == 0)
        return (AccessTimes){now, now};
    if (access->kind == ACCESS_SLM) {
        double start = serve(&memory->slm, now, access->cycles, weight);
        return (AccessTimes){start, memory->slm.free_at + parameters->slm_latency};
    }
    double start = serve(&memory->l1, now, access->cycles, weight);
    double done = memory->l1.free_at + parameters->l1_latency;
    Lookup lookup = look_up(memory, access, group, weight);
    if (access->kind == ACCESS_PREFETCH)
        lookup.hits_arrive = 0;
    done = larger(done, lookup.hits_arrive);
    if (lookup.misses == 0)
        return (AccessTimes){start, done};

    double arrives = go_to_l3(memory, access, &lookup, start, weight);
    if (access->kind <= ACCESS_PREFETCH) {
        const uint32_t *ids = memory->trace->lines.items + access->first_line;
        for (uint32_t i = 0; i < access->line_count; i++)
            if (memory->lines[ids[i]].arrives == ON_ITS_WAY)
                memory->lines[ids[i]].arrives = (float)arrives;
    }
    /* Nothing comes back from a prefetch or a store, so its token is free once L1 has taken it. */
    return (AccessTimes){start, access->returned_registers ? larger(done, arrives) : done};
}
