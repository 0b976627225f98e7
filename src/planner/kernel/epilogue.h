/* The fused epilogue, one for every operation: bias, scales, zero points and post-ops are all its items. */
#ifndef XEJIT_PLANNER_KERNEL_EPILOGUE_H
#define XEJIT_PLANNER_KERNEL_EPILOGUE_H

#include "planner/kernel/access.h"

/* Chooses the messages for the items' operands and for the output, SLOT_C, at the output's site. */
void plan_epilogue(Generator *gen, const Site *site);
/* Works out what the epilogues of a site's parts share, so that a loop over them need not. */
void prepare_epilogue(Generator *gen, const Site *site);
/* Applies the items, in place where `values` is f32 or s32, and stores. Its panels are whole and unpacked. */
void emit_epilogue(Generator *gen, const Site *site, const Tile *values);
/* The same for tiles whose sites differ only along AXIS_HEIGHT. They share the operands that do not. */
void emit_stacked_epilogue(Generator *gen, const Site *sites, const Tile *values, int count);

#endif
