#include "sim/timing/l3.h"

#include "sim/timing/parameters.h"
#include "sim/timing/vector.h"

#include <pthread.h>

enum {
    MAX_HELD = 1024, /* beyond this many extents, the oldest are forgotten early */
    AGE_STEPS = 16
};

typedef struct Held {
    Extent extent;
    uint64_t visit; /* that used it last */
} Held;

struct SimL3 {
    pthread_mutex_t lock;
    uint64_t visits;
    uint32_t count;
    Held held[MAX_HELD], spare[MAX_HELD]; /* newest first */
};

SimL3 *sim_l3_create(void)
{
    SimL3 *l3 = calloc(1, sizeof *l3);
    if (l3)
        pthread_mutex_init(&l3->lock, NULL);
    return l3;
}

void sim_l3_destroy(SimL3 *l3)
{
    if (l3)
        pthread_mutex_destroy(&l3->lock);
    free(l3);
}

/* The part of an extent between two addresses, which may be empty. */
static Extent clip(Extent extent, uint64_t address, uint64_t end)
{
    address = address > extent.address ? address : extent.address;
    end = end < extent.end ? end : extent.end;
    if (address >= end)
        return (Extent){0};
    return (Extent){address, end,
                    extent.bytes * ((double)(end - address) / (double)(extent.end - extent.address))};
}

/* Where two overlap, the sparser is taken to be a part of the denser. */
static double shared_bytes(Extent a, Extent b)
{
    return smaller(clip(a, b.address, b.end).bytes, clip(b, a.address, a.end).bytes);
}

double distinct_bytes(const Extent *extents, uint32_t count)
{
    double bytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        bytes += extents[i].bytes;
        for (uint32_t j = 0; j < i; j++)
            bytes -= shared_bytes(extents[i], extents[j]);
    }
    return bytes;
}

static void append(SimL3 *l3, Extent extent, uint64_t visit)
{
    if (extent.bytes >= 1 && l3->count < MAX_HELD)
        l3->held[l3->count++] = (Held){extent, visit};
}

/* Takes an extent's bytes from wherever they are held, and holds them as the newest if `stays`. */
static void move(SimL3 *l3, Extent extent, bool stays)
{
    uint32_t count = l3->count;
    memcpy(l3->spare, l3->held, count * sizeof *l3->held);
    l3->count = 0;
    if (stays)
        append(l3, extent, l3->visits);
    for (const Held *old = l3->spare; old < l3->spare + count; old++) {
        Extent middle = clip(old->extent, extent.address, extent.end);
        middle.bytes -= shared_bytes(old->extent, extent);
        append(l3, clip(old->extent, 0, extent.address), old->visit);
        append(l3, middle, old->visit);
        append(l3, clip(old->extent, extent.end, UINT64_MAX), old->visit);
    }
}

/* The extents that one visit left are all as old as each other. Returns their end. */
static Held *same_visit(const SimL3 *l3, Held *first, double *bytes)
{
    Held *end = first;
    for (*bytes = 0; end < l3->held + l3->count && end->visit == first->visit; end++)
        *bytes += end->extent.bytes;
    return end;
}

static void evict(SimL3 *l3, double room)
{
    Held *held = l3->held;
    while (held < l3->held + l3->count && room > 0) {
        double bytes;
        for (const Held *end = same_visit(l3, held, &bytes); held < end; held++)
            held->extent.bytes *= smaller(room / bytes, 1);
        room -= bytes;
    }
    l3->count = (uint32_t)(held - l3->held);
}

/* A line stays until a cacheful of others is newer. The launch needs it at any moment, with equal odds, and
 * meanwhile brings in its other lines, of which `behind` bytes are not newer yet. */
static double odds_of_staying(double room, double behind)
{
    return behind <= room ? 1 : larger(room, 0) / behind;
}

static void find_hits(SimL3 *l3, double capacity, const Extent *extents, uint32_t count, double *hits)
{
    double room = capacity, behind = distinct_bytes(extents, count);
    memset(hits, 0, count * sizeof *hits);
    for (Held *first = l3->held, *end; first < l3->held + l3->count; first = end) {
        double bytes, wanted = 0, odds = 0;
        end = same_visit(l3, first, &bytes);
        for (const Held *held = first; held < end; held++) {
            double shared = 0;
            for (uint32_t i = 0; i < count; i++)
                shared += shared_bytes(held->extent, extents[i]);
            wanted += smaller(shared, held->extent.bytes);
        }
        for (int step = 0; step < AGE_STEPS; step++) {
            double newer = (step + 0.5) / AGE_STEPS;
            odds += odds_of_staying(room - newer * bytes, behind - newer * wanted) / AGE_STEPS;
        }
        for (const Held *held = first; held < end; held++)
            for (uint32_t i = 0; i < count; i++)
                hits[i] += odds * shared_bytes(held->extent, extents[i]);
        room -= bytes;
        behind -= wanted;
    }
}

void l3_visit(SimL3 *l3, double capacity, const Extent *extents, uint32_t count, double *hits)
{
    pthread_mutex_lock(&l3->lock);
    find_hits(l3, capacity, extents, count, hits);
    l3->visits++;
    for (uint32_t i = 0; i < count; i++)
        move(l3, extents[i], true);
    evict(l3, capacity);
    pthread_mutex_unlock(&l3->lock);
}

bool sim_l3_touch(SimL3 *l3, SimHw hw, SimAllocation memory, SimReport *report)
{
    TimingParameters parameters;
    Extent extent = {memory.address, memory.address + memory.bytes, (double)memory.bytes};
    double hits;
    if (!timing_parameters(hw, &parameters, report))
        return false;
    l3_visit(l3, l3_bytes(&parameters), &extent, 1, &hits);
    return true;
}

void sim_l3_forget(SimL3 *l3, SimAllocation memory)
{
    pthread_mutex_lock(&l3->lock);
    move(l3, (Extent){memory.address, memory.address + memory.bytes, (double)memory.bytes}, false);
    pthread_mutex_unlock(&l3->lock);
}
