/* The plans that selection chooses among. docs/registry.md describes the file. */
#ifndef XEJIT_PLANNER_REGISTRY_H
#define XEJIT_PLANNER_REGISTRY_H

#include "planner/cost.h"

typedef struct Plan {
    Descriptor desc;
    Tiling tiling;
    CostModel model;
} Plan;

typedef struct Registry {
    Plan *plans;
    int count, capacity;
} Registry;

/* The result lives in the job's arena. A fault is reported with `name` and its line. */
Registry parse_registry(Job *job, const char *text, const char *name);
/* The file that XEJIT_REGISTRY names, or else the one compiled in for this GPU. */
Registry load_registry(Job *job, Hw hw);
const char *builtin_registry(Hw hw);

#endif
