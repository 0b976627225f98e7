/* Happens-before analysis of one thread. The scoreboard lists every instruction that hardware could still be
 * running, given only the waits that the code asks for. No latency is assumed. */
#ifndef XEJIT_SIM_CHECK_SCOREBOARD_H
#define XEJIT_SIM_CHECK_SCOREBOARD_H

#include "sim/check/footprint.h"
#include "sim/check/rules.h"

/* Has no padding, so that lists of them can be hashed and compared as bytes. */
typedef struct SimPending {
    uint32_t index;
    SimExtents extents;
    uint16_t unread[SIM_READ_COUNT]; /* for each source, a bit for each register that it may still read */
    uint8_t age; /* its distance in its pipe; in an open dpas macro, the rows issued from it on */
    uint8_t token;
    uint8_t queued; /* how many of a send's last payload registers .src may have released too early */
    bool behind_jump;
} SimPending;

typedef struct SimScoreboard {
    SimPending *pending; /* oldest first */
    uint32_t count, capacity;
} SimScoreboard;

/* A straight line of instructions, first to end - 1. */
typedef struct SimRun {
    uint32_t first, end;
    uint16_t jumped;    /* control did not fall through to `first` */
    uint16_t continues; /* these are further extents of the last run's instruction */
    SimExtents extents; /* then the run is one instruction */
} SimRun;

bool sim_scoreboard_load(SimScoreboard *board, const SimPending *pending, uint32_t count);
void sim_scoreboard_free(SimScoreboard *board);

/* Issues the run's instructions. False comes with a report. */
bool sim_scoreboard_run(SimScoreboard *board, const SimJudge *judge, const SimFootprint *footprints,
                        const SimRun *run);

#endif
