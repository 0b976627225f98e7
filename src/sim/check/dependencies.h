/* Checks the dependencies along the path that each thread takes, at the cost of a look-up for each run of
 * instructions: what a run does to a scoreboard is worked out once, and remembered. */
#ifndef XEJIT_SIM_CHECK_DEPENDENCIES_H
#define XEJIT_SIM_CHECK_DEPENDENCIES_H

#include "sim/check/interner.h"
#include "sim/check/scoreboard.h"

typedef struct SimDependencies {
    const SimFootprint *footprints;
    SimInterner boards;      /* every scoreboard seen between two runs */
    SimInterner transitions; /* a scoreboard and a run; the value is the next scoreboard, plus one */
    SimScoreboard scratch;
    struct {
        uint32_t board; /* plus one, or 0 at the thread's start */
        uint32_t end;   /* of its last run */
    } threads[SIM_MAX_GROUP_THREADS];
} SimDependencies;

void sim_dependencies_start_group(SimDependencies *dependencies);
/* Follows judge->thread, and works out run.jumped itself. */
bool sim_dependencies_run(SimDependencies *dependencies, const SimJudge *judge, SimRun run);
void sim_dependencies_free(SimDependencies *dependencies);

#endif
