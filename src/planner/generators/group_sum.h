/* Adding up the tiles of threads that split a reduction within a work-group. */
#ifndef XEJIT_PLANNER_GENERATORS_GROUP_SUM_H
#define XEJIT_PLANNER_GENERATORS_GROUP_SUM_H

#include "planner/kernel/tile.h"

/* The work-group has `teams` teams of `members` threads, and each team adds up one tile. */
typedef struct Team {
    Scalar team, member;
    int teams, members;
} Team;

/* How many members finish a slice of the tile's rows each. */
int finishing_members(const Team *team, int rows);
/* Every thread of the work-group must run this. It passes the tile through SLM and a barrier. */
void publish_to_team(Generator *gen, const Team *team, const Tile *partial);
/* This member's slice of the sum, which adds the members in order. */
Tile sum_of_team(Generator *gen, const Team *team, const Tile *partial);

#endif
