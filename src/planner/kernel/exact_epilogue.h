/* The epilogue's leading items where they are integer steps, which f32 would round. */
#ifndef XEJIT_PLANNER_KERNEL_EXACT_EPILOGUE_H
#define XEJIT_PLANNER_KERNEL_EXACT_EPILOGUE_H

#include "planner/kernel/access.h"

int exact_item_count(const KernelKey *key);
/* Applies those items to s32 sums, in place. Returns the results: saturated s32 if they go straight to an
 * integer output, and otherwise f32. */
Tile apply_exact_items(Generator *gen, const Site *output, const Tile *sums);

#endif
