/* The plans that selection chooses among. docs/registry.md describes the file. */
#ifndef XEJIT_PLANNER_REGISTRY_H
#define XEJIT_PLANNER_REGISTRY_H

#include "planner/cost.h"

enum { EXTENSION_STREAM_K = 1 << 4 };

/* A plan serves one class of problem: a kind of loop nest, and a kind of multiplication. */
enum { NEST_KINDS = 4, MULTIPLY_KINDS = 4, PLAN_CLASSES = NEST_KINDS * MULTIPLY_KINDS };

typedef struct Plan Plan;

struct Plan {
    Descriptor desc;
    Tiling tiling;
    CostModel model;
    const Plan *next_in_class;
};

typedef struct Registry {
    Plan *plans;
    int count, capacity;
    const Plan *classes[PLAN_CLASSES];
    DeviceModel device; /* zeroed where it has not been measured */
} Registry;

int class_of(Operation op, xejit_direction prop, xejit_type type, bool uses_tf32);
int class_of_plan(const Descriptor *desc);
/* With an estimated model. Fails where the descriptor is no contraction's. */
Plan make_plan(Job *job, const Descriptor *desc);
/* Call index_registry after the last. */
Plan *add_plan(Job *job, Registry *registry, const Plan *plan);
void index_registry(Registry *registry);

/* The result lives in the job's arena. A fault is reported with `name` and its line. */
Registry parse_registry(Job *job, const char *text, const char *name, Hw hw);
/* The pieces of a file. Lines come without their line break. */
const char *empty_registry(Job *job);
const char *plan_line(Job *job, const Plan *plan);
const char *device_line(Job *job, const DeviceModel *device);
bool is_device_line(const char *line);
/* The file that XEJIT_REGISTRY names, or else the one compiled in for this GPU. Products of one GPU differ in
 * their L3, so a built-in registry takes the device's, unless that is 0. */
Registry load_registry(Job *job, Hw hw, int64_t l3_bytes);
const char *builtin_registry(Hw hw);
/* Fails where a file's descriptor is for another GPU. */
void require_hw(Job *job, const Descriptor *desc, Hw hw);

#endif
