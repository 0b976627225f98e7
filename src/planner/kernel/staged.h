/* Tiles that several threads read, on GPUs without 2D messages. Each thread gathers a share of the tile, and
 * writes it to SLM in the order that dpas reads. There are two buffers, so one barrier a step is enough. */
#ifndef XEJIT_PLANNER_KERNEL_STAGED_H
#define XEJIT_PLANNER_KERNEL_STAGED_H

#include "planner/kernel/access.h"

/* A work-group has `tiles` different tiles, and `sharers` threads read each. */
typedef struct Sharing {
    Scalar tile, share;
    int tiles, sharers;
} Sharing;

/* Comes before the loop of `walk`. Where a guard of the site or of `exists` fails, the tile is zeros. */
StagedTile *open_stage(Generator *gen, Walk *walk, int slot, const Site *site, const Guards *exists,
                       const Sharing *sharing);
/* Sends the loads of this thread's share, unless `passes_left` is 1. */
void fetch_share(StagedTile *stage, Operand passes_left);
/* Writes what they brought to the idle buffer, which loads then read. A barrier must follow. */
void publish_share(const StagedTile *stage);

/* A load of part of the tile from SLM. The site's indices count from the tile's corner. */
Access *open_staged_load(const StagedTile *stage, Walk *walk, const Site *site, Layout layout);

#endif
