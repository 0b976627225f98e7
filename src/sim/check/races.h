/* Finds SLM accesses by two threads of a work-group that no barrier orders, with vector clocks. */
#ifndef XEJIT_SIM_CHECK_RACES_H
#define XEJIT_SIM_CHECK_RACES_H

#include "sim/check/footprint.h"
#include "sim/check/rules.h"

typedef struct SimRaces SimRaces;

/* No access splits `granule` bytes, which is 1 or 4. NULL means no memory. */
SimRaces *sim_races_create(const SimGroup *group, uint32_t granule);
void sim_races_destroy(SimRaces *races);
void sim_races_start_group(SimRaces *races);

/* Every instruction of judge->thread, for the tokens that it waits for and the loaded registers that it uses.
 */
bool sim_races_follow(SimRaces *races, const SimJudge *judge, const SimInstruction *instruction,
                      const SimFootprint *footprint);
/* Then those that are sends or sync.bar. */
bool sim_races_step(SimRaces *races, const SimJudge *judge, const SimStep *step);

#endif
